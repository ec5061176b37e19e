"""The functions that give a part of a text, defined in the IR like those in `prelude`."""

from rulegen.datatypes.types import BOOLEAN, INTEGER, TEXT, ListType
from rulegen.expr import ir
from rulegen.expr.ir import Intrinsic, IrExpression, compare, make_call, make_constant, make_if
from rulegen.expr.library import numeric
from rulegen.expr.library.prelude import call_prelude, define
from rulegen.expr.typed_ast import StaticType, TypedExpression, propagate_blanks


def lower_substring(text: TypedExpression, *numbers: TypedExpression) -> TypedExpression:
    """Return `substring(text, start)`, or `substring(text, start, length)`."""
    start, *lengths = (numeric.round_to_integer("truncate", number).value for number in numbers)
    size = measure_text(text.value)
    undefined = ir.make_or(
        compare(start, "==", 0),
        compare(size, "<", _make_magnitude(start)),
        *(compare(length, "<", 1) for length in lengths),
    )
    value = call_prelude("substring", text.value, start, *lengths or [size])
    kind = StaticType(TEXT, bound=text.kind.bound)
    return propagate_blanks(kind, value, text, *numbers, undefined=undefined)


def lower_partition(function: str, text: TypedExpression, part: TypedExpression) -> TypedExpression:
    """Return the result of `function`, which is `substring before` or `substring after`."""
    value = call_prelude(function, text.value, part.value)
    return propagate_blanks(StaticType(TEXT, bound=text.kind.bound), value, text, part)


def measure_text(text: IrExpression) -> IrExpression:
    return make_call(Intrinsic.LENGTH, INTEGER, text)


def slice_text(
    text: IrExpression, start: IrExpression | int, length: IrExpression | int | None = None
) -> IrExpression:
    """Return `length` code points of `text`, or all the rest, from the position `start`."""
    count = measure_text(text) if length is None else length
    return make_call(Intrinsic.SUBSTRING, TEXT, text, start, count)


def find_text(whole: str, part: IrExpression) -> IrExpression:
    return make_call(Intrinsic.POSITION, INTEGER, make_constant(whole), part)


def is_text(text: IrExpression, other: IrExpression | str) -> IrExpression:
    return compare(text, "==", _to_term(other))


def has_text(text: IrExpression, part: IrExpression | str) -> IrExpression:
    return make_call(Intrinsic.IN, BOOLEAN, _to_term(part), text)


def has_prefix(text: IrExpression, part: IrExpression | str) -> IrExpression:
    return make_call(Intrinsic.STARTS_WITH, BOOLEAN, text, _to_term(part))


def has_suffix(text: IrExpression, part: IrExpression | str) -> IrExpression:
    return make_call(Intrinsic.ENDS_WITH, BOOLEAN, text, _to_term(part))


def _to_term(text: IrExpression | str) -> IrExpression:
    return make_constant(text) if isinstance(text, str) else text


def _make_magnitude(number: IrExpression) -> IrExpression:
    if number.operator is Intrinsic.CONSTANT:
        return make_constant(abs(number.value))
    return make_call(Intrinsic.ABS, INTEGER, number)


def _clamp(number: IrExpression, low: int, high: IrExpression) -> IrExpression:
    """SQL computes every branch, so an operand of `SUBSTRING` must be valid on each."""
    return make_call(Intrinsic.MAX, INTEGER, make_call(Intrinsic.MIN, INTEGER, number, high), low)


@define("substring", text=TEXT, start=INTEGER, length=INTEGER)
def _build_substring(text: IrExpression, start: IrExpression, length: IrExpression) -> IrExpression:
    """Return some code points from a position, which counts from 1, or from the end if negative."""
    size = measure_text(text)
    first = _clamp(make_if(compare(start, "<", 0), size + start + 1, start), 1, size)
    return make_call(Intrinsic.SUBSTRING, TEXT, text, first, _clamp(length, 0, size))


@define("substring before", text=TEXT, part=TEXT)
def _build_substring_before(text: IrExpression, part: IrExpression) -> IrExpression:
    """Return the text before the first occurrence of a part, or "" if there is none."""
    length = make_call(Intrinsic.POSITION, INTEGER, text, part) - 1
    return make_call(Intrinsic.SUBSTRING, TEXT, text, 1, make_call("max", INTEGER, length, 0))


@define("substring after", text=TEXT, part=TEXT)
def _build_substring_after(text: IrExpression, part: IrExpression) -> IrExpression:
    """Return the text after the first occurrence of a part, or "" if there is none."""
    position = make_call(Intrinsic.POSITION, INTEGER, text, part)
    start = position + measure_text(part)
    rest = make_call(Intrinsic.SUBSTRING, TEXT, text, start, measure_text(text))
    return make_if(compare(position, "==", 0), make_constant(""), rest)


@define("precedes", first=TEXT, second=TEXT)
def _build_precedes(first: IrExpression, second: IrExpression) -> IrExpression:
    """Return whether one text comes before another, by code point."""
    texts = make_call(Intrinsic.LIST, ListType(TEXT), second, first)
    ordered = make_call(Intrinsic.SORT, ListType(TEXT), texts, texts)
    return compare(make_call(Intrinsic.ITEM, TEXT, ordered, 1), "!=", second)
