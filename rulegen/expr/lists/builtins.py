"""The entries of the table of builtins that are on lists, except aggregates such as `sum`."""

from rulegen.datatypes.types import BOOLEAN, INTEGER, NUMBER, ListType
from rulegen.expr.library.overloads import ANY, Builtin, Overload
from rulegen.expr.lists import construction, functions

_LIST, _NUMBERS = ListType(ANY), {"list": ListType(NUMBER)}
_ITEMS, _CONDITIONS = {"list": _LIST}, {"list": ListType(BOOLEAN)}
_START = _ITEMS | {"start": NUMBER}
_MEDIAN = "(sort(list)[floor((count(list) + 1) / 2)] + sort(list)[floor(count(list) / 2) + 1]) / 2"
_VARIANCE = "sum(for number in list return (number - mean(list)) ** 2) / (count(list) - 1)"
_STDDEV = f"if count(list) < 2 then null else sqrt({_VARIANCE})"


def _define(name: str, description: str, *overloads: Overload) -> Builtin:
    """Return a function that treats a blank as any other item."""
    return Builtin(name, description, *overloads, handles_null=True)


LIST_FUNCTIONS = (
    Builtin(
        "median",
        "the middle number, or the average of the two; blank for an empty list",
        Overload(_NUMBERS, NUMBER, _MEDIAN, ["count(list) = 0"], is_variadic=True),
    ),
    Builtin(
        "stddev",
        "the sample standard deviation; blank for fewer than two numbers",
        Overload(_NUMBERS, NUMBER, _STDDEV, ["count(list) < 2"], is_variadic=True),
    ),
    _define(
        "all",
        "the `and` of some conditions; true for an empty list",
        Overload(_CONDITIONS, BOOLEAN, "every test in list satisfies test", is_variadic=True),
    ),
    _define(
        "any",
        "the `or` of some conditions; false for an empty list",
        Overload(_CONDITIONS, BOOLEAN, "some test in list satisfies test", is_variadic=True),
    ),
    _define(
        "index of",
        "the list of the positions at which `x` is",
        Overload(_ITEMS | {"x": ANY}, ListType(INTEGER), functions.lower_index_of),
    ),
    _define(
        "sublist",
        "the items from the position `start` on, at most `length` of them",
        Overload(_START, _LIST, functions.lower_sublist),
        Overload(_START | {"length": NUMBER}, _LIST, functions.lower_sublist),
    ),
    _define(
        "append",
        "the list with one or more items after it",
        Overload(_ITEMS | {"item": ANY}, _LIST, functions.lower_append, repeats_last=True),
    ),
    _define(
        "insert before",
        "the list with `item` at `position`, or at the nearer end if there is no such position",
        Overload(_ITEMS | {"position": NUMBER, "item": ANY}, _LIST, functions.lower_insert_before),
    ),
    _define(
        "remove",
        "the list without the item at `position`, if it has one",
        Overload(_ITEMS | {"position": NUMBER}, _LIST, functions.lower_remove),
    ),
    _define(
        "concatenate",
        "the items of each list in turn",
        Overload(_ITEMS, _LIST, construction.concatenate_lists, repeats_last=True),
    ),
    _define(
        "union",
        "the distinct values of all the lists",
        Overload(_ITEMS, _LIST, functions.lower_union, repeats_last=True),
    ),
    _define(
        "distinct values",
        "each value once, in the order in which they first appear",
        Overload(_ITEMS, _LIST, functions.lower_distinct_values),
    ),
    _define(
        "flatten",
        "the items of the lists in a list, at any depth",
        Overload(_ITEMS, _LIST, functions.lower_flatten),
    ),
    _define(
        "reverse", "the items from last to first", Overload(_ITEMS, _LIST, functions.lower_reverse)
    ),
    _define(
        "sort",
        "the items in ascending order, or by one key: `function(a, b) a.price > b.price`",
        Overload(_ITEMS, _LIST, functions.lower_sort),
        Overload(_ITEMS | {"precedes": ANY}, _LIST, functions.sort_by_key),
    ),
)
