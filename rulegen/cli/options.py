"""The options that commands share, which mirror the keys of a spec."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

import click
import msgspec

from rulegen.frontend.schema import KEYS, READ_KEYS, Key
from rulegen.model.rules.ranges import End


def combine_options[Handler: Callable[..., Any]](
    *options: Callable[[Any], Any],
) -> Callable[[Handler], Handler]:
    """Return one decorator that adds all the options, in order."""

    def decorate(command: Handler) -> Handler:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _parse_costs(arguments: Sequence[str]) -> object:
    if arguments in {("balanced",), ("distance",)}:
        return arguments[0]
    pairs = (*re.sub(r"(=[\d.]+), ?(?=.*=)", r"\1\n", text).split("\n") for text in arguments)
    return {label: float(cost) for label, cost in (pair.rsplit("=", 1) for pair in pairs)}


def _parse_pair(argument: str, key: Key) -> object:
    """Parse `a=x` as a mapping, whose one name must be valid for `key`."""
    name, _, value = argument.partition("=")
    return msgspec.convert({name: value or None}, key.type)


def _parse_pairs(arguments: Sequence[str]) -> object:
    """Parse each `a=x` as an entry of one mapping. `x` may hold any character."""
    pairs = (argument.split("=", 1) for argument in arguments)
    return _build_mapping([(name.strip(), value.strip()) for name, value in pairs])


def _parse_lists(arguments: Sequence[str]) -> Mapping[str, object]:
    """Parse `a=x,y,b=z` as a mapping of lists. A repeated name extends its list."""
    lists: dict[str, list[str]] = {}
    values: list[str] | None = None
    for item in ",".join(arguments).split(","):
        name, separator, value = item.rpartition("=")
        if separator:
            values = lists.setdefault(name.strip(), [])
        elif values is None:
            raise ValueError(item)
        values.append(value.strip())
    return {name: items if items[1:] else items[0] for name, items in lists.items()}


def _parse_ranges(arguments: Sequence[str]) -> object:
    """Parse `a=from:x,below:y` as a mapping of ends, and `a=x,y` as a list of two columns."""
    ranges: list[tuple[str, object]] = []
    end = f"(?:{'|'.join(get_args(End))}):"
    for argument in arguments:
        if not re.search(f"= *{end}", argument):
            ranges += _parse_lists([argument]).items()
            continue
        for text in re.split(f",(?! *{end})(?=[^,=]+= *{end})", argument):
            name, ends = re.split(f"= *(?={end})", text, maxsplit=1)
            pairs = [pair.partition(":")[::2] for pair in re.split(f", *(?={end})", ends)]
            ranges.append((name.strip(), _build_mapping(pairs)))
    return _build_mapping(ranges)


def _build_mapping(pairs: Sequence[tuple[str, object]]) -> dict[str, object]:
    """Return `pairs` as a mapping. A repeated key raises ValueError."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError(pairs)
    return mapping


_PARSERS: dict[str, Callable[[Any, Key], object]] = {
    "value": lambda argument, _: argument,
    "list": lambda arguments, _: [*arguments],
    "one_or_list": lambda arguments, _: [*arguments] if arguments[1:] else arguments[0],
    "pair": _parse_pair,
    "pairs": lambda arguments, _: _parse_pairs(arguments),
    "lists": lambda arguments, _: _parse_lists(arguments),
    "ranges": lambda arguments, _: _parse_ranges(arguments),
    "costs": lambda arguments, _: _parse_costs(arguments),
}


def make_option(name: str, key: Key) -> Callable[[Any], Any]:
    """Return the option for the key `name`, which gives None if it is not passed."""
    flag, option = key.flag, name.replace("_", "-")
    assert flag is not None

    def parse(context: click.Context, parameter: click.Parameter, arguments: Any) -> object:
        try:
            return None if arguments in (None, ()) else _PARSERS[flag.form](arguments, key)
        except ValueError:
            raise click.BadParameter(f"write {flag.usage}") from None

    type: Any = int if flag.metavar == "N" else None
    if get_origin(key.type) is Literal and not flag.metavar:
        type = click.Choice(get_args(key.type), case_sensitive=False)
    return click.option(
        f"--{option}/--no-{option}" if key.type is bool else f"--{option}",
        type=type,
        default=None,
        multiple=flag.form not in {"value", "pair"},
        callback=parse,
        metavar=flag.metavar,
        help=flag.help or key.description,
    )


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
read_flags = combine_options(*(make_option(name, key) for name, key in READ_KEYS.items()))
spec_options = combine_options(
    click.option(
        "--as",
        "kind",
        type=click.Choice(("examples", "table"), case_sensitive=False),
        help="What a bare data file holds.",
    ),
    *(make_option(name, key) for name, key in KEYS.items() if key.flag),
)


def collect_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `options` that the user set, as the spec keys that they mirror."""
    return {key: value for key, value in options.items() if value not in (None, ())}
