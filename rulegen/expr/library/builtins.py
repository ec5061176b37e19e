"""The table of the functions and operators of formulas.

The lexer's function names, type checking, lowering, DMN import and export, and the table of
functions in docs/formulas.md all come from it.
"""

import math
from collections.abc import Sequence
from functools import partial

from rulegen.datatypes.durations import DURATIONS
from rulegen.datatypes.types import BOOLEAN, DATE, DATETIME, INTEGER, NUMBER, TEXT, TIME, ListType
from rulegen.expr.library import durations, logarithm, numeric, operations
from rulegen.expr.library.overloads import ANY, Builtin, Overload, T
from rulegen.expr.library.temporal_builtins import TEMPORAL_FUNCTIONS, TEMPORAL_OPERATORS
from rulegen.expr.library.text_builtins import TEXT_FUNCTIONS
from rulegen.expr.lists import aggregates
from rulegen.expr.lists.builtins import LIST_FUNCTIONS

_X, _XY = {"x": NUMBER}, {"x": NUMBER, "y": NUMBER}
_NUMBERS, _IF_EMPTY = {"list": ListType(NUMBER)}, ["count(list) = 0"]
_PLACES = _X | {"places": NUMBER}


def _define_rounding(name: str, description: str, feel: Sequence[str] | None = None) -> Builtin:
    lower = partial(numeric.round_number, name)
    overloads = Overload(_X, INTEGER, lower), Overload(_PLACES, NUMBER, lower)
    return Builtin(name, description, *overloads, feel=feel)


_OPERATORS = (
    Builtin(
        "+",
        "the sum, or the concatenation",
        Overload(_XY, NUMBER, numeric.add_numbers),
        Overload({"x": TEXT, "y": TEXT}, TEXT, operations.concatenate_texts),
        *TEMPORAL_OPERATORS["+"],
    ),
    Builtin(
        "-",
        "the difference",
        Overload(_XY, NUMBER, numeric.subtract_numbers),
        *TEMPORAL_OPERATORS["-"],
    ),
    Builtin(
        "negate",
        "the negative",
        Overload(_X, NUMBER, numeric.negate_number),
        *TEMPORAL_OPERATORS["negate"],
    ),
    Builtin(
        "*",
        "the product",
        Overload(_XY, NUMBER, numeric.multiply_numbers),
        *TEMPORAL_OPERATORS["*"],
    ),
    Builtin(
        "/",
        "the quotient",
        Overload(_XY, NUMBER, numeric.divide_numbers, ["y = 0"]),
        *TEMPORAL_OPERATORS["/"],
    ),
    Builtin(
        "**",
        "the power",
        Overload(
            _XY, NUMBER, numeric.raise_to_power, ["x = 0 and y < 0", "x < 0 and floor(y) < y"]
        ),
    ),
    *(
        Builtin(
            sign,
            "the comparison",
            Overload({"x": T, "y": T}, BOOLEAN, partial(operations.lower_comparison, sign)),
            handles_null=True,
        )
        for sign in ("=", "!=", "<", "<=", ">", ">=")
    ),
)

_FUNCTIONS = (
    Builtin(
        "not",
        "the opposite of a condition",
        Overload({"c": BOOLEAN}, BOOLEAN, operations.lower_not),
        handles_null=True,
    ),
    Builtin(
        "get or else",
        "`x`, or `default` if `x` is blank",
        Overload({"x": T, "default": T}, T, "if x = null then default else x"),
        handles_null=True,
    ),
    # Numbers
    Builtin(
        "abs",
        "the absolute value",
        Overload(_X, NUMBER, numeric.take_absolute_value),
        *(
            Overload({"x": type}, type, durations.take_absolute_value)
            for type in DURATIONS.values()
        ),
    ),
    _define_rounding("floor", "the nearest at or below"),
    _define_rounding("ceiling", "the nearest at or above"),
    _define_rounding("round down", "the nearest toward zero"),
    _define_rounding("round up", "the nearest away from zero"),
    _define_rounding("round half down", "the nearest, with a half going toward zero"),
    _define_rounding("round", "the nearest, with a half going away from zero", ["round half up"]),
    _define_rounding(
        "decimal",
        "the nearest, with a half going to the even digit",
        ["decimal", "round half even"],
    ),
    Builtin(
        "modulo",
        "the remainder, with the divisor's sign: `modulo(-7, 3)` is 2",
        Overload(_X | {"divisor": NUMBER}, NUMBER, numeric.compute_modulo, ["divisor = 0"]),
    ),
    Builtin(
        "sqrt",
        "the square root; blank if `x` is negative",
        Overload(_X, NUMBER, "x ** 0.5", ["x < 0"]),
    ),
    Builtin("exp", "e to the power of `x`", Overload(_X, NUMBER, f"{math.e} ** x")),
    Builtin(
        "log",
        "the natural logarithm; blank unless `x` is positive",
        Overload(_X, NUMBER, logarithm.lower_logarithm, ["x <= 0"]),
    ),
    *(
        Builtin(
            name,
            f"whether a whole number is {name}; blank if `x` has a fraction",
            Overload({"x": INTEGER}, BOOLEAN, f"modulo(x, 2) = {remainder}"),
            Overload(
                _X, BOOLEAN, f"if floor(x) < x then null else {name}(floor(x))", ["floor(x) < x"]
            ),
        )
        for name, remainder in (("odd", 1), ("even", 0))
    ),
    # Lists
    *(
        Builtin(
            name,
            f"the {superlative} of some numbers, dates, times or durations; "
            "blank for an empty list",
            *(
                Overload({"list": ListType(type)}, type, lower, _IF_EMPTY, is_variadic=True)
                for type in (NUMBER, DATE, TIME, DATETIME, *DURATIONS.values())
            ),
        )
        for name, superlative, lower in (
            ("min", "least", partial(aggregates.lower_extremum, "min")),
            ("max", "greatest", partial(aggregates.lower_extremum, "max")),
        )
    ),
    Builtin(
        "sum",
        "the total; 0 for an empty list",
        Overload(_NUMBERS, NUMBER, aggregates.lower_sum, is_variadic=True),
    ),
    Builtin(
        "mean",
        "the average; blank for an empty list",
        Overload(_NUMBERS, NUMBER, "sum(list) / count(list)", _IF_EMPTY, is_variadic=True),
    ),
    Builtin(
        "count",
        "the number of items",
        Overload({"list": ListType(ANY)}, INTEGER, aggregates.lower_count),
        handles_null=True,
    ),
    Builtin(
        "list contains",
        "whether `x` is an item",
        Overload({"list": ListType(T), "x": T}, BOOLEAN, aggregates.lower_list_contains),
        handles_null=True,
    ),
    *TEMPORAL_FUNCTIONS,
    *TEXT_FUNCTIONS,
)

FUNCTIONS = {function.name: function for function in (*_FUNCTIONS, *LIST_FUNCTIONS)}
BUILTINS = {operator.name: operator for operator in _OPERATORS} | FUNCTIONS
FEEL_NAMES = {
    alias: function.name for function in FUNCTIONS.values() for alias in function.feel_names
}
"""The function that each name of FEEL's stands for, in a DMN file that is read."""
PROPERTIES = [alias[1:] for alias in FEEL_NAMES if alias.startswith(".")]
"""The functions that are also written after a dot, as in `d.year`."""
