"""The cells of a decision table, such as `[18..25), blank`, to value sets and back.

`read_cell` knows the syntax alone, which is enough to infer a column's type. `parse_cell` gives a
cell its meaning for an attribute, and `format_cell` is its inverse. A cell that cannot be read
raises RulegenError, to which the caller adds the location.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from rulegen.datatypes.attribute import Attribute, Limit, Operator, Value
from rulegen.datatypes.formatting import describe_domain, format_value
from rulegen.datatypes.types import CATEGORY, ORDERED
from rulegen.datatypes.value_set import BLANK, ValueSet
from rulegen.errors import RulegenError, suggest_match
from rulegen.text import escape_controls, is_printable

WILDCARDS = ("-", "*", "any")
QUOTING_HINT = 'If it is plain text, put it in quotes within the cell: `"like this"`.'


class Word(NamedTuple):
    """A value as it was written."""

    text: str
    quoted: bool = False


CellItem = tuple[tuple[Operator, Word], ...]
"""One item of a cell's list, as the one or two limits that a value must satisfy."""


class CellSyntax(NamedTuple):
    """The values that satisfy one of `items` or, if `negated`, none of them."""

    items: tuple[CellItem, ...] = ()
    negated: bool = False
    blank: bool = False
    names_blank: bool = False

    @property
    def words(self) -> list[Word]:
        return [word for item in self.items for _, word in item]

    @property
    def compares(self) -> bool:
        """Whether the cell only makes sense for values that have an order."""
        return any(item[0][0] != "==" for item in self.items)


ANY = CellSyntax(negated=True, blank=True)

# A spreadsheet's autocorrection lengthens dashes and capitalises words.
_ANY = {*WILDCARDS, "", "–", "—", "−", "‐", "―", "－", "＊"}
_OPERATORS: dict[str, Operator] = {
    "<=": "<=", ">=": ">=", "≤": "<=", "≥": ">=", "≦": "<=", "≧": ">=",
    "<": "<", ">": ">", "=": "==",
}  # fmt: skip
_OPERATOR_TYPOS = {"=<": "<=", "=>": ">=", "==": "=", "<>": "!=", "=!": "!=", "<<": "<", ">>": ">"}
_QUOTED = r'"(?:[^"]|"")*+"'
_NEGATION = re.compile(
    r"(?P<before>blank\s*,\s*)?(?:not\s*\((?P<listed>.*)\)|(?:not\s|!=|≠)(?P<one>.*?))"
    r"(?P<after>,\s*blank)?",
    re.IGNORECASE | re.DOTALL,
)
_FORMS = "A cell is `-`, a value, a list `a, b`, `not a`, a limit `<= 5` or a range `[1..5)`. "


def _compile_item_pattern(comma: str) -> re.Pattern[str]:
    """Return the pattern of one item of a list, given that of the comma which ends it."""
    word = rf'{_QUOTED}|[^\s,"“”„<>=!≤≥≦≧≠\[\]](?:\s*+(?!{comma}).)*?'
    span = rf"(?P<open>[\[(])?\s*+(?P<low>{word})\s*+\.\.\s*+(?P<high>{word})\s*+(?P<close>[\])])?"
    single = rf"(?P<operator>{'|'.join(_OPERATORS)})?\s*+(?P<word>{word})"
    return re.compile(rf"\s*+(?:{span}|{single})\s*+(?:(?P<more>{comma})|\Z)")


_ITEM = {False: _compile_item_pattern(","), True: _compile_item_pattern(r"(?!(?<=\d),\d),")}


# From text to syntax


@lru_cache(1 << 17)  # It holds a column of the longest table, which is read several times.
def read_cell(text: str, digit_commas: bool = False) -> CellSyntax:
    """Return a cell's syntax. With `digit_commas`, a comma between digits is part of a number."""
    text = text.strip()
    if text.lower() in _ANY:
        return ANY
    if text.isalnum() and text.lower() != "blank":  # Most keys need no regular expression.
        return CellSyntax(((("==", Word(text)),),))
    if not (negation := _NEGATION.fullmatch(text)):
        items = list(_parse_items(text, digit_commas))
        return CellSyntax(tuple(filter(None, items)), False, () in items, () in items)
    listed, blank = negation["listed"], bool(negation["before"] or negation["after"])
    items = list(_parse_items(negation["one"] if listed is None else listed, digit_commas))
    if listed is None and len(items) > 1:
        remedy = "Write `not(a, b)`. " + QUOTING_HINT
        raise RulegenError("it is unclear how far `not` reaches", remedy)
    if re.fullmatch(r"(?i)not\s+\([^(\[,]*\.\.[^,]*\)", text):
        remedy = "Write `not([1..5])` to leave out both ends, or `not((1..5))` to keep them."
        raise RulegenError("it is unclear whether the brackets belong to the range", remedy)
    return CellSyntax(tuple(filter(None, items)), True, blank, blank or () in items)


def try_read_cell(text: str, digit_commas: bool = False) -> CellSyntax | None:
    """Return the syntax of `text`, or None if it is invalid. `digit_commas` is tried first."""
    if digit_commas and "," in text:
        with suppress(RulegenError):
            return read_cell(text, True)
    try:
        return read_cell(text, False)
    except RulegenError:
        return None


def is_comparison(text: str) -> bool:
    """Whether `text` is a valid cell that has a limit or a range."""
    return (cell := try_read_cell(text)) is not None and cell.compares


def is_any(text: str) -> bool:
    """Whether a cell is empty or is a mark for any value."""
    return text.lower() in _ANY


def unquote(text: str) -> Word:
    """Return text without the quotes that make it literal, if it is wholly within them."""
    if text.startswith('"') and re.fullmatch(_QUOTED, text):
        return Word(text[1:-1].replace('""', '"'), quoted=True)
    return Word(text)


def _parse_items(text: str, digit_commas: bool) -> Iterator[CellItem]:
    """Yield each item of a list. `blank` has no limits."""
    position, more = 0, True
    while more:
        if not (match := _ITEM[digit_commas].match(text, position)):
            start = text[position:].lstrip()[:2]
            intended = _OPERATOR_TYPOS.get(start)
            hint = f"Did you mean `{intended}`? " if intended else _FORMS
            raise RulegenError("it is not a form that a cell can take", hint + QUOTING_HINT)
        position, more = match.end(), bool(match["more"])
        if match["low"] is not None:
            yield _parse_range(match)
        elif match["word"].lower() == "blank" and match["operator"] in {None, "="}:
            yield ()
        else:
            yield ((_OPERATORS[match["operator"] or "="], _parse_word(match["word"])),)


def _parse_range(match: re.Match[str]) -> CellItem:
    if bool(match["open"]) != bool(match["close"]) or match["high"].startswith("."):
        remedy = "Write `1..5`, `[1..5)` or `(1..5]`: a round bracket leaves that end out. "
        raise RulegenError("it is not a well-formed range", remedy + QUOTING_HINT)
    return (
        (">" if match["open"] == "(" else ">=", _parse_word(match["low"])),
        ("<" if match["close"] == ")" else "<=", _parse_word(match["high"])),
    )


@lru_cache(1 << 15)
def _parse_word(text: str) -> Word:
    word = unquote(text)
    if word.quoted:
        return word
    balanced = text.count("(") == text.count(")") and text.count("[") == text.count("]")
    if not balanced or ".." in text or text.lower() in _ANY or _NEGATION.fullmatch(text):
        problem = f"`{escape_controls(text[:80])}` cannot stand there"
        raise RulegenError(problem, _FORMS + QUOTING_HINT)
    return word


# From syntax to values


def parse_cell(
    attribute: Attribute, text: str, parse_word: Callable[[str], Value], digit_commas: bool = False
) -> ValueSet:
    """Return the valid values that a cell stands for. `parse_word` turns a word into a value."""
    if is_listed_value(text, attribute):
        return ValueSet.from_indexes([attribute.index[text]])
    cell = read_cell(text, digit_commas)
    if cell.names_blank and not attribute.optional:
        remedy = "Declare it `optional: true`. " + QUOTING_HINT
        raise RulegenError("this column is never blank", remedy)
    if cell.compares and not attribute.type.is_ordered:
        remedy = "Declare it `type: ordered`, with its `values` in order, or declare the input"
        remedy += " that it is compared with. " + QUOTING_HINT
        raise RulegenError("the values of this column have no order", remedy)
    spans = {item: _resolve_item(attribute, item, parse_word) for item in cell.items}
    if len(spans) > 1:
        limits = [(item[0][0][0], span) for item, span in spans.items() if len(item) == 1]
        below, above = (
            ValueSet.union(x for operator, x in limits if operator == side) for side in "<>"
        )
        if below & above:
            remedy = "For the values between two limits, write a range such as `[5..10)`."
            raise RulegenError("a comma means `or`, so these limits rule nothing out", remedy)
    values = ValueSet.union(spans.values())
    if cell.negated:
        values = attribute.domain - values
    return ValueSet(values.edges, cell.blank and attribute.optional)


def is_listed_value(text: str, attribute: Attribute) -> bool:
    """Whether a cell is just one of the listed values, though it may read as `not x` or `< 18`."""
    if text not in attribute.index or text in {*WILDCARDS, "", "blank"}:
        return False
    if (cell := try_read_cell(text)) is None:
        return True
    named = cell.words and all(word.text in attribute.index for word in cell.words)
    return cell.negated or not named


def _resolve_item(
    attribute: Attribute, item: CellItem, parse_word: Callable[[str], Value]
) -> ValueSet:
    operator, value = item[0][0], _read_word(attribute, item[0][1], parse_word)
    values = attribute.select(operator, value)
    if len(item) == 2:
        end_operator, end = item[1][0], _read_word(attribute, item[1][1], parse_word)
        low, high = _get_rank(attribute, value), _get_rank(attribute, end)
        if low > high or (low == high and (operator, end_operator) != (">=", "<=")):
            raise RulegenError("the range holds nothing", "Write its lower end first.")
        values &= attribute.select(end_operator, end)
    return values


def _get_rank(attribute: Attribute, value: Any) -> Any:
    return attribute.index[value] if attribute.is_enumerated else value


def _read_word(attribute: Attribute, word: Word, parse_word: Callable[[str], Value]) -> Value:
    value = parse_word(word.text)
    if attribute.is_enumerated and value not in attribute.index:
        known = describe_domain(Attribute(attribute.name, CATEGORY, attribute.values))
        problem = f"`{escape_controls(word.text[:80])}` is not one of this column's values"
        suggestion = suggest_match(word.text, attribute.values)
        raise RulegenError(problem, f"{suggestion}Write {known}, or add it to `values`.")
    return value


# From values to text


def format_cell(
    attribute: Attribute,
    values: ValueSet,
    wildcard: str = "-",
    format_item: Callable[[Value], str] | None = None,
) -> str:
    """Return the cell for non-empty `values`. `format_item` replaces `format_literal`."""
    values &= attribute.domain
    if values == attribute.domain:
        return wildcard
    rest = attribute.domain - values - BLANK
    if not rest:
        return "not blank"
    format_item = format_item or format_literal
    if not _should_negate(attribute, values, rest):
        items = _format_items(attribute, values, format_item)
        return ", ".join([*items, "blank"] if values.blank else items)
    items = _format_items(attribute, rest, format_item)
    if len(items) == 1 and not values.blank and items[0][0] not in "<>[(":
        text = f"not {items[0]}"
    else:
        text = f"not({', '.join(items)})" + (", blank" if values.blank else "")
    while text in attribute.index:
        text = text[:4] + " " + text[4:]
    return text


def format_literal(value: Value) -> str:
    """Return a value as a cell that means just that value."""
    if not isinstance(value, str):
        return format_value(value)
    is_plain = try_read_cell(value) == CellSyntax(((("==", Word(value)),),))
    return value if is_plain and value[0] != "(" and is_printable(value) else quote(value)


def quote(text: str) -> str:
    """Return text in the quotes that make it literal."""
    return '"' + text.replace('"', '""') + '"'


def _should_negate(attribute: Attribute, values: ValueSet, rest: ValueSet) -> bool:
    if not attribute.is_enumerated:
        holes = list(attribute.iter_limits(rest))
        return len(values.edges) > 2 and all(hole[0].operator == "==" for hole in holes)
    other = len(attribute.choices)
    if other in values or other in rest or attribute.type is ORDERED:
        return other in values
    return len(values.list_indexes()) > 2 * len(rest.list_indexes()) + 1


def _format_items(
    attribute: Attribute, values: ValueSet, format_item: Callable[[Value], str]
) -> list[str]:
    if not attribute.is_enumerated:
        return [_format_span(limits, format_item) for limits in attribute.iter_limits(values)]
    choices = [attribute.choices[code] for code in values.list_indexes()]
    if attribute.type is ORDERED and len(values.edges) == 2 and len(choices) > 2:
        # Dots or brackets in an end of a range would run into those of the range.
        low, high = (
            quote(str(v)) if re.search(r"[.()\[\]]", str(v)) else format_item(v)
            for v in (choices[0], choices[-1])
        )
        span = f"[{low}..{high}]"
        if span not in attribute.index:
            return [span]
    return [format_item(choice) for choice in choices]


def _format_span(limits: Sequence[Limit], format_item: Callable[[Value], str]) -> str:
    match limits:
        case [("==", value)]:
            return format_item(value)
        case [(operator, value)]:
            return f"{operator} {format_value(value)}"
    (above, low), (below, high) = limits
    opening, closing = "(" if above == ">" else "[", ")" if below == "<" else "]"
    return f"{opening}{format_value(low)}..{format_value(high)}{closing}"
