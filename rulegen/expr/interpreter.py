"""Evaluates the IR for one record. These are the semantics that every target must match."""

import datetime as dt
import math
import operator
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import permutations
from typing import Any, NoReturn

from rulegen.datatypes.types import DATETIME, TEXT, TIME
from rulegen.expr import arithmetic
from rulegen.expr.equivalences import NATIVE_SPLIT
from rulegen.expr.errors import FormulaError
from rulegen.expr.ir import (
    COMPARISONS,
    POSITIONS,
    TRIMMED_CHARACTERS,
    Intrinsic,
    IrExpression,
    split_operands,
)
from rulegen.expr.library.prelude import DEFINITIONS, Definition, get_definition

Values = Mapping[Any, Any]
type Evaluator = Callable[[Values], Any]

OPERATORS: dict[str, Callable[..., Any]] = {
    **{Intrinsic(sign): function for sign, function in COMPARISONS.items()},
    Intrinsic.ADD: operator.add,
    Intrinsic.SUBTRACT: operator.sub,
    Intrinsic.MULTIPLY: operator.mul,
    Intrinsic.DIVIDE: operator.truediv,
    Intrinsic.NEGATE: operator.neg,
    Intrinsic.NOT: operator.not_,
    Intrinsic.IS_BLANK: operator.is_none,
    Intrinsic.POWER: arithmetic.compute_power,
    Intrinsic.SNAP: arithmetic.snap_to_decimal,
    Intrinsic.SUM_DECIMALS: arithmetic.sum_decimals,
    Intrinsic.SUM: arithmetic.sum_exactly,
    Intrinsic.LIST: lambda *items: items,
    Intrinsic.RANGE: arithmetic.list_integers,
    Intrinsic.ITEM: lambda items, position: items[int(position) - 1],
    Intrinsic.FLATTEN: lambda lists: tuple(*items for items in lists),
    Intrinsic.DISTINCT: lambda items: tuple(dict.fromkeys(items)),
    Intrinsic.SORT: lambda keys, items: tuple(
        items[index] for index in sorted(range(len(keys)), key=keys.__getitem__)
    ),
    Intrinsic.ABS: abs,
    Intrinsic.FLOOR: math.floor,
    Intrinsic.MIN: min,
    Intrinsic.MAX: max,
    Intrinsic.POWER_OF_TEN: lambda places: 10**places,
    Intrinsic.YEAR: operator.attrgetter("year"),
    Intrinsic.MONTH: operator.attrgetter("month"),
    Intrinsic.DAY: operator.attrgetter("day"),
    Intrinsic.TO_ORDINAL: dt.date.toordinal,
    Intrinsic.FROM_ORDINAL: dt.date.fromordinal,
    Intrinsic.TO_TIMESTAMP: DATETIME.encode,
    Intrinsic.FROM_TIMESTAMP: DATETIME.decode,
    Intrinsic.TIME_OF_DAY: dt.datetime.time,
    Intrinsic.TO_SECONDS: TIME.encode,
    Intrinsic.SUBSTRING: lambda text, start, length: text[int(start) - 1 : int(start + length) - 1],
    Intrinsic.POSITION: lambda text, part: text.find(part) + 1,
    Intrinsic.REPLACE: str.replace,
    Intrinsic.TRIM: lambda text: text.strip(TRIMMED_CHARACTERS),
    NATIVE_SPLIT: lambda text, separator: tuple(text.split(separator)),
    Intrinsic.STARTS_WITH: str.startswith,
    Intrinsic.ENDS_WITH: str.endswith,
    Intrinsic.UPPER_CASE: str.upper,
    Intrinsic.LOWER_CASE: str.lower,
    Intrinsic.IN: lambda part, whole: part in whole,
    Intrinsic.LENGTH: len,
}
"""The intrinsics that evaluate all their operands. `_compile` has a case for each other one."""


def evaluate(term: IrExpression, values: Values) -> Any:
    """Return the value of `term` for the variables in `values`. Raise ValueError on overflow."""
    return compile_expression(term)(values)


def evaluate_constant(term: IrExpression) -> Any:
    """Return the value of `term`, which has no variables. Raise FormulaError if it has none."""
    try:
        return evaluate(term, {})
    except ValueError as error:
        is_too_large = str(error) == arithmetic.TOO_LARGE
        remedy = "Write smaller numbers." if is_too_large else "Correct the formula."
        raise FormulaError(str(error), remedy) from None


def compile_expression(term: IrExpression) -> Evaluator:
    """Return a function from `values` to `evaluate(term, values)`."""
    compute = _compile(term)

    def compute_checked(values: Values) -> Any:
        try:
            return compute(values)
        except ArithmeticError:
            raise ValueError(arithmetic.TOO_LARGE) from None

    return compute_checked if term.operands else compute


@lru_cache(1 << 14)
def _compile(term: IrExpression) -> Evaluator:
    value, operands = term.value, [_compile(operand) for operand in term.operands]
    match term.operator, operands:
        case Intrinsic.CONSTANT, _:
            return lambda _: value
        case Intrinsic.NAME, _:
            return operator.itemgetter(value)
        case Intrinsic.AND, _:
            return lambda values: all(operand(values) for operand in operands)
        case Intrinsic.OR, _:
            return lambda values: any(operand(values) for operand in operands)
        case Intrinsic.IF, [condition, then, otherwise]:
            return lambda values: then(values) if condition(values) else otherwise(values)
        case Intrinsic.LOCAL, _:
            return operator.itemgetter((Intrinsic.LOCAL, value))
        case Intrinsic.LET, [bound, body]:
            return lambda values: body({**values, (Intrinsic.LOCAL, value): bound(values)})
        case Intrinsic.FOR, [condition, body, *lists]:
            return _compile_loop(value, condition, body, _compile_entries(term, lists))
        case Intrinsic.CALL, _:
            call, result = value.function.evaluate, value.result
            return lambda values: call([operand(values) for operand in operands])[result]
        case Intrinsic.BISECT, [key]:
            return lambda values: bisect_right(value.entries, key(values))
        case Intrinsic.RANGE, [_, length] if value == POSITIONS:
            return lambda values: tuple(range(1, length(values) + 1))
        case Intrinsic.REFUSE, _:
            return lambda _: _refuse_record(value)
        case name, [text] if name in DEFINITIONS and term.operands[0].type is TEXT:
            read = _compile_reader(name)
            return lambda values: read(text(values))
    function = OPERATORS.get(term.operator) or _compile_definition(get_definition(term))
    match operands:
        case [only]:
            return lambda values: function(only(values))
        case [left, right]:
            return lambda values: function(left(values), right(values))
    return lambda values: function(*[operand(values) for operand in operands])


def _compile_loop(
    names: Sequence[str], condition: Evaluator, body: Evaluator, iter_entries: Evaluator
) -> Evaluator:
    keys = [(Intrinsic.LOCAL, name) for name in names]

    def compute_items(values: Values) -> tuple[Any, ...]:
        scope, items = dict(values), []
        for entries in iter_entries(values):
            scope.update(zip(keys, entries, strict=True))
            if condition(scope):
                items.append(body(scope))
        return tuple(items)

    return compute_items


def _compile_entries(loop: IrExpression, lists: Sequence[Evaluator]) -> Evaluator:
    """Return a function that yields the entries of `lists` at each index that `loop` may keep.

    A filter such as `lines[kind = k]` searches an index, so that grouping takes linear time.
    """
    if (found := find_key_test(loop)) is None:
        return lambda values: zip(*[compute(values) for compute in lists], strict=True)
    key_column, get_key = found[0], _compile(found[1])
    latest: tuple[Sequence[Any], dict[Any, list[int]]] = (), {}

    def iter_entries(values: Values) -> Iterator[list[Any]]:
        nonlocal latest
        columns = [compute(values) for compute in lists]
        keys, indexes_by_key = latest
        if keys is not columns[key_column]:
            keys, indexes_by_key = tuple(columns[key_column]), {}
            for index, key in enumerate(keys):
                indexes_by_key.setdefault(key, []).append(index)
            latest = keys, indexes_by_key
        indexes = indexes_by_key.get(get_key(values), ()) if keys else ()
        return ([column[index] for column in columns] for index in indexes)

    return iter_entries


def find_key_test(loop: IrExpression) -> tuple[int, IrExpression] | None:
    """Return the index of the list that `loop` first tests for equality, and the other operand."""
    test = split_operands(loop.operands[0], Intrinsic.AND)[0]
    if test.operator is not Intrinsic.EQUAL:
        return None
    for entry, key in permutations(test.operands):
        is_entry = entry.operator is Intrinsic.LOCAL and entry.value in loop.value
        if is_entry and not key.operands and key.free_locals.isdisjoint(loop.value):
            return loop.value.index(entry.value), key
    return None


def _refuse_record(message: str) -> NoReturn:
    raise ValueError(message)


@cache
def _compile_reader(name: str) -> Callable[[str], Any]:
    """Return the prelude function `name` of one text. A formula often parses a text many times."""
    return lru_cache(256)(_compile_definition(DEFINITIONS[name]))


def _compile_definition(definition: Definition) -> Callable[..., Any]:
    body = _compile(definition.body)
    return lambda *operands: body(dict(zip(definition.parameters, operands, strict=True)))
