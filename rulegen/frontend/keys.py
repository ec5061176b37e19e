"""The keys of one spec, checked and typed, whether from YAML, flags or keywords."""

import csv
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, get_args

import msgspec
from msgspec.structs import asdict, replace

from rulegen.data.cells import dates
from rulegen.data.cells.scalars import (
    YAML_NULLS,
    build_name_matcher,
    clean_text,
    fold_text,
    quote,
    to_clean_text,
    to_text,
)
from rulegen.data.read_options import ReadOptions
from rulegen.errors import RulegenError, SourceLocation, suggest_match
from rulegen.frontend.schema import KEYS, ROW_KEYS, Key, RowKind
from rulegen.frontend.settings import Settings
from rulegen.model import Conventions

_MAX_LISTED_KEY_COUNT = 12
_BOOLEAN_WORDS = {"yes": "true", "on": "true", "no": "false", "off": "false"}
_SEPARATORS = {"space": " ", "tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}


class Keys:
    """Validated values by key, each with its source location if it came from a file."""

    def __init__(self, schema: Mapping[str, Key] = KEYS) -> None:
        self.schema = schema
        self.values: dict[str, Any] = {}
        self.locations: dict[str, SourceLocation | None] = {}
        self.inherited: set[str] = set()
        """The keys that a decision has only because its policy does."""

    def update(self, entries: Mapping[str, Any], start: SourceLocation | None = None) -> Keys:
        """Validate `entries` and store them over any earlier values. `start` locates them."""
        for name, value in entries.items():
            location = locate_key(entries, name, start)
            if name not in self.schema:
                remedy = suggest_match(to_text(name), self.schema).strip() or self._describe_keys()
                raise RulegenError(f"there is no key {quote(name)}", remedy, location)
            null_words = {""} if name == "default" else {"", *YAML_NULLS}
            if value is None or (isinstance(value, str) and value in null_words):
                continue
            self.locations[name] = location
            is_raw = name in {*ROW_KEYS, "measure", "require", "preconditions", "items", "holidays"}
            self.values[name] = value if is_raw else self._convert_value(name, value)
        return self

    def copy(self, without: Collection[str] = ()) -> Keys:
        keys = Keys(self.schema)
        keys.values = {name: value for name, value in self.values.items() if name not in without}
        keys.locations = {name: self.locations[name] for name in keys.values}
        return keys

    def set_default_outcome(self, columns: Sequence[str]) -> None:
        """Set `outcome` to the `columns` that a header shows, unless it is set already."""
        if columns and not self.get_names("outcome"):
            self.update({"outcome": columns})

    def _describe_keys(self) -> str:
        if len(self.schema) <= _MAX_LISTED_KEY_COUNT:
            return f"The keys are {', '.join(self.schema)}."
        return "Remove it, or look up the key that you need in the manual's spec.md."

    def _convert_value(self, name: str, value: Any) -> Any:
        value_type = self.schema[name].type
        if dict in (value_type, *get_args(value_type)) and isinstance(value, Mapping):
            return value
        text = value if name == "separator" and isinstance(value, str) else _as_text(value)
        if value_type is bool and isinstance(text, str):
            text = _BOOLEAN_WORDS.get(fold_text(text), text)
        try:
            return msgspec.convert(text, value_type, strict=False)
        except msgspec.ValidationError, UnicodeError:
            raise self.make_value_error(name, value) from None

    def make_value_error(self, name: str, value: Any) -> RulegenError:
        """Return the error for a value that a key does not take."""
        key = self.schema[name]
        problem, remedy = f"`{name}` must be {key.expected}", "Correct it, or remove the key."
        if isinstance(value, str | int | float):
            problem += f", not {quote(value)}"
            choices = [choice for choice in get_args(key.type) if isinstance(choice, str)]
            remedy = suggest_match(to_text(value), choices) + remedy
        return RulegenError(problem, remedy, self.locations.get(name))

    def get(self, name: str, default: Any = None) -> Any:
        return self.values.get(name, default)

    def get_names(self, name: str) -> tuple[str, ...]:
        """Return a key that takes one name or a list of them."""
        value = self.values.get(name, ())
        value = value.values() if name == "validate" and value else value
        return (value,) if isinstance(value, str) else tuple(dict.fromkeys(value))

    def split_names(self, name: str, known_names: Iterable[str]) -> None:
        """Split each `a,b` under the key `name` into two, unless it is one of `known_names`."""
        match = build_name_matcher(known_names)
        parts = ([item] if match(item) else _split_names(item) for item in self.get_names(name))
        if name in self.values:
            self.values[name] = tuple(part for item in parts for part in item)

    def check_kind(self, kind: RowKind) -> None:
        """Refuse the keys that would do nothing for this kind of spec."""
        for name, location in self.locations.items():
            if (other := self.schema[name].row_kind) not in {None, kind}:
                problem = f"`{name}` goes with `{other}`, but these rows are read as `{kind}`"
                remedy = f"Remove it, or read the rows with `{other}:` or `--as {other}`."
                raise RulegenError(problem, remedy, location)

    def build_settings(self) -> Settings:
        return Settings(**{n: v for n, v in self.values.items() if n in Settings.__struct_fields__})

    def build_conventions(self) -> Conventions:
        options = self.build_read_options()
        return Conventions(options.decimal, options.date_format)

    def build_read_options(self) -> ReadOptions:
        options = ReadOptions(**{name: self.get(name) for name in ReadOptions.__struct_fields__})
        if options.encoding:
            try:
                "a".encode(options.encoding, "replace")
            except LookupError, ValueError:
                raise self.make_value_error("encoding", options.encoding) from None
        separator = _SEPARATORS.get(fold_text(options.separator or ""), options.separator)
        if separator and (len(separator) > 1 or separator in '"\r\n'):
            raise self.make_value_error("separator", options.separator)
        columns = _split_names(names) if isinstance(names := self.get("columns"), str) else names
        if columns is not None and ("" in columns or not 0 < len({*columns}) == len(columns)):
            raise self.make_value_error("columns", columns)
        date_format = options.date_format and dates.to_strptime_format(options.date_format)
        if options.date_format and not date_format:
            raise self.make_value_error("date_format", options.date_format)
        return replace(options, separator=separator, columns=columns, date_format=date_format)


def merge_read_options(conventions: Conventions, overrides: Mapping[str, Any]) -> ReadOptions:
    """Return the options for reading a model's data: its `conventions`, then `overrides`."""
    return Keys().update(asdict(conventions)).update(overrides).build_read_options()


def _split_names(text: str) -> tuple[str, ...]:
    """Return the names in `a, b`. A name that contains a comma must be quoted."""
    (names,) = csv.reader([" ".join(text.splitlines())], skipinitialspace=True)
    return tuple(map(clean_text, names))


def locate_key(
    mapping: Mapping[str, Any], key: str, start: SourceLocation | None
) -> SourceLocation | None:
    """Return the location of `key` in `mapping`, which begins at `start`."""
    return start and SourceLocation(start.file, getattr(mapping, "lines", {}).get(key, start.line))


def locate_item(item: Any, start: SourceLocation | None) -> SourceLocation | None:
    """Return the location of an `item` of the list that begins at `start`."""
    return start and SourceLocation(start.file, getattr(item, "line", start.line))


def _as_text(value: Any, depth: int = 2) -> Any:
    """Return Python's values as YAML would give them, so that both are checked the same way."""
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return to_clean_text(value)
    if not depth:
        return None
    if isinstance(value, Mapping):
        return {_as_text(key, 0): _as_text(item, depth - 1) for key, item in value.items()}
    items = sorted(value, key=to_text) if isinstance(value, set | frozenset) else value
    return [_as_text(item, depth - 1) for item in items]
