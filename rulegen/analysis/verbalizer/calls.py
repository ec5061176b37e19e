"""The words for a call of a builtin or of a function of the spec."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from string import ascii_lowercase

from msgspec.structs import replace

from rulegen.analysis.verbalizer.builtin_phrases import (
    BACKWARD_SHIFTS,
    BUILTIN_PHRASES,
    NTH_WORKING_DAY,
)
from rulegen.analysis.verbalizer.phrase import (
    Phrase,
    Precedence,
    apply_template,
    enumerate_phrases,
    fill_template,
    group,
    join_phrases,
    make_atom,
    make_name,
)
from rulegen.analysis.verbalizer.symbols import Symbol
from rulegen.datatypes.types import BOOLEAN, NULL_TYPE, DataType, ListType
from rulegen.expr.library.builtins import FUNCTIONS
from rulegen.expr.library.overloads import Overload, TypeVariable
from rulegen.language import _, is_english

_NONZERO_INTEGER = re.compile(r"(?P<sign>−?)(?P<digits>[1-9][0-9]*)")
_FINAL_PREPOSITION = re.compile(r"[ _](after|at|before|by|for|from|in|of|on|per|to|with)$")
_UNITS = "character|item|decimal|year|month|day|hour|minute"
"""The English nouns that follow a count, and are singular after 1."""


def select_overload(name: str, arguments: Sequence[Symbol]) -> Overload:
    """Return the overload of the builtin `name` that best fits the known types of `arguments`."""
    return _select_overload_by_types(name, tuple(map(_get_type, arguments)))


@lru_cache
def _select_overload_by_types(name: str, arguments: tuple[DataType, ...]) -> Overload:
    def count_matches(overload: Overload) -> int:
        types = [*overload.parameters.values()]
        if overload.is_variadic and arguments[1:] and isinstance(types[0], ListType):
            types = [types[0].item_type] * len(arguments)
        elif overload.repeats_last:
            types += types[-1:] * (len(arguments) - len(types))
        if len(types) != len(arguments):
            return -1
        return sum(map(_has_type, arguments, types, strict=True))

    return max(FUNCTIONS[name].overloads, key=count_matches)


def _get_type(symbol: Symbol) -> DataType:
    return ListType(_get_type(symbol.item)) if symbol.item else symbol.type or NULL_TYPE


def _has_type(actual: DataType, expected: DataType) -> bool:
    if isinstance(expected, ListType):
        return isinstance(actual, ListType) and _has_type(actual.item_type, expected.item_type)
    if isinstance(expected, TypeVariable):
        return True
    return actual.expression_type.base_type is expected.base_type


def infer_result(name: str, overload: Overload, arguments: Sequence[Symbol]) -> Symbol:
    """Return what the builtin `name` gives. A generic result is like the first argument."""
    result = overload.result
    if name == "flatten":
        return Symbol(item=arguments[0].innermost)
    if isinstance(result.item_type if isinstance(result, ListType) else result, TypeVariable):
        return arguments[0]
    if isinstance(result, ListType):
        return Symbol(item=Symbol(type=result.item_type))
    return Symbol(type=result)


def find_template(name: str, argument_count: int) -> str | None:
    """Return the message for a call of the builtin `name` with `argument_count` arguments."""
    templates = BUILTIN_PHRASES.get(name, ())
    return next((x for x in templates if x.count("{") == argument_count), None)


def describe_builtin_call(name: str, overload: Overload, arguments: Sequence[Phrase]) -> Phrase:
    """Return the words for a call of `overload` of the builtin `name`."""
    last = len(overload.parameters) - 1
    if (overload.is_variadic or overload.repeats_last) and arguments[last + 1 :]:
        arguments = [*arguments[:last], enumerate_phrases(arguments[last:])]
        phrase = describe_builtin_call(name, overload, arguments)
        return replace(phrase, precedence=Precedence.CLAUSE)
    if (template := find_template(name, len(arguments))) is None:
        named = dict(zip(overload.parameters, arguments, strict=False))
        return describe_function_call(make_atom(name), named)
    fields = dict(zip(ascii_lowercase, arguments, strict=False))
    count = _NONZERO_INTEGER.fullmatch(str(fields.get("b")))
    if count and count["sign"] and name in BACKWARD_SHIFTS:
        template, fields["b"] = BACKWARD_SHIFTS[name], make_atom(count["digits"])
    elif count and name == "add working days":
        template = NTH_WORKING_DAY[not count["sign"]]
        fields["b"] = make_atom(format_ordinal(int(count["digits"])))
    template = _(template)
    for key in (key for key, argument in fields.items() if str(argument) == "1"):
        template = re.sub(rf"(\{{{key}\}} (?:{_UNITS}))s\b", r"\1", template)
    phrase = apply_template(template, **fields)
    if overload.result is BOOLEAN:
        is_simple = all(argument.precedence is Precedence.ATOM for argument in arguments)
        precedence = Precedence.PREDICATE if is_simple else Precedence.CLAUSE
        return Phrase(phrase.parts, precedence, is_condition=True)
    return phrase


def describe_function_call(title: Phrase, arguments: Mapping[str, Phrase]) -> Phrase:
    """Return "handling of x", or for several `arguments` "band with x as age and y as income"."""
    if not arguments:
        return title
    has_preposition = is_english() and _FINAL_PREPOSITION.search(str(title))
    if len(arguments) > 1:
        if has_preposition:
            title = fill_template("“{title}”", Precedence.ATOM, title=title)
        return describe_named_values(title, arguments)
    (argument,) = arguments.values()
    template = "{function} {argument}" if has_preposition else _("{function} of {argument}")
    phrase = apply_template(template, function=title, argument=argument)
    return replace(phrase, is_prefix=True)


def describe_named_values(title: Phrase, arguments: Mapping[str, Phrase]) -> Phrase:
    """Return the `arguments` of a call, or the fields of a record, after `title`."""
    repeated = {name for name, value in arguments.items() if _is_named(value, name)}
    # A bare name after "x as y and" would read as a second name for x.
    same = "{x}" if len(repeated) == len(arguments) else _("the same {name}")
    named = {
        name: fill_template(
            same if name in repeated else _("{x} as {name}"),
            Precedence.ATOM,
            x=group(value),
            name=make_name(name),
        )
        for name, value in arguments.items()
    }
    heading = fill_template(_("{function}, with:"), Precedence.ATOM, function=title)
    items = (
        named[name]
        if name in repeated
        else fill_template(_("{name}: {x}"), Precedence.CLAUSE, x=value, name=make_name(name))
        for name, value in arguments.items()
    )
    template, listed = _("{function} with {arguments}"), enumerate_phrases([*named.values()])
    phrase = fill_template(template, Precedence.CLAUSE, function=title, arguments=listed)
    return Phrase(phrase.parts, Precedence.CLAUSE, outline=(heading, *items))


def outline_records(records: Sequence[Phrase]) -> tuple[Phrase, ...]:
    """Return the outline of a list of `records`, with one line for each that has plain values."""
    items = (
        join_phrases(record.outline[1:], _("; "), Precedence.CLAUSE)
        if record.outline and not record.nesting
        else record
        for record in records
    )
    return make_atom(_("the list of these records:")), *items


def _is_named(value: Phrase, name: str) -> bool:
    """Return whether `value` is only `name`, with or without the article of a list."""
    text = str(make_name(name))
    return str(value) in {text, _("the {list}", list=text)}


def format_ordinal(number: int) -> str:
    """Return "21st". In other languages, the message around the numeral makes it an ordinal."""
    if not is_english():
        return str(number)
    suffixes = {} if number % 100 in {11, 12, 13} else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{suffixes.get(number % 10, 'th')}"
