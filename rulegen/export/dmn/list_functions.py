"""The builtins on lists that FEEL's own functions do not match, as FEEL text.

FEEL fails on a position outside a list, and Drools takes 0.2 and 0.20 for distinct values. Its
`sort` need not keep the order of equal keys. So these are written as loops over positions.
"""

from collections.abc import Callable

from rulegen.export.dmn.snippets import Locals, enclose, format_context, format_positions


def format_item(scope: Locals, items: str, position: str, blank: str) -> str:
    """Return the item at `position`, or `blank` if `items` has none there."""

    def select(name: str, index: str) -> str:
        if index.isdecimal():
            return f"if count({name}) < {index} then {blank} else {name}[{index}]"
        is_missing = f"{index} = 0 or abs({index}) > count({name})"
        item = f"{name}[{index} + 0]"
        return f"if {index} = null then {blank} else if {is_missing} then {blank} else {item}"

    return scope.bind(items, lambda inner, x: inner.bind(position, lambda _, i: select(x, i)))


def format_sort(scope: Locals, items: str, item: str, key: str, sign: str) -> str:
    """Return `items` in the order `sign` of `key`, an expression of the local `item`."""

    def sort(inner: Locals, name: str) -> str:
        _, index = inner.add("i")
        entry = format_context(
            {item: f"{name}[{index}]", "key": key, "position": index, "entry": item}
        )
        precedes = f"a.key {sign} b.key or a.key = b.key and a.position < b.position"
        return f"sort({format_positions(index, name, entry)}, function(a, b) {precedes}).entry"

    return scope.bind(items, sort)


def _bind_start(
    scope: Locals, items: str, position: str, build: Callable[[Locals, str, str], str]
) -> str:
    """Return `build` of a name for `items`, and one for `position` as counted from the start."""

    def count_from_start(inner: Locals, name: str) -> str:
        start = position
        if not position.isdecimal():
            start = inner.bind(
                position, lambda _, x: f"if {x} < 0 then count({name}) + {x} + 1 else {x}"
            )
        return inner.bind(start, lambda innermost, first: build(innermost, name, first))

    return scope.bind(items, count_from_start)


def _select_positions(scope: Locals, items: str, build_condition: Callable[[str], str]) -> str:
    return scope.filter_positions(items, lambda name, i: (build_condition(i), f"{name}[{i}]"))


def _format_sublist(scope: Locals, items: str, position: str, length: str = "") -> str:
    def select(inner: Locals, name: str, first: str) -> str:
        def build_condition(index: str) -> str:
            end = f" and {index} < {first} + {enclose(length)}" if length else ""
            return f"{first} >= 1 and {index} >= {first}{end}"

        return _select_positions(inner, name, build_condition)

    return _bind_start(scope, items, position, select)


def _format_remove(scope: Locals, items: str, position: str) -> str:
    def select(inner: Locals, name: str, first: str) -> str:
        return _select_positions(inner, name, lambda index: f"{index} != {first}")

    return _bind_start(scope, items, position, select)


def _format_insert_before(scope: Locals, items: str, position: str, item: str) -> str:
    def join(inner: Locals, name: str, first: str) -> str:
        before = _select_positions(inner, name, lambda index: f"{index} < {first}")
        after = _select_positions(inner, name, lambda index: f"{index} >= {first}")
        return f"concatenate({before}, [{item}], {after})"

    return _bind_start(scope, items, position, join)


def _format_index_of(scope: Locals, items: str, item: str) -> str:
    return scope.filter_positions(items, lambda name, i: (f"{name}[{i}] = {enclose(item)}", i))


def _format_distinct_values(scope: Locals, items: str) -> str:
    return scope.filter_positions(
        items, lambda name, i: (f"index of({name}, {name}[{i}])[1] = {i}", f"{name}[{i}]")
    )


def _format_union(scope: Locals, *lists: str) -> str:
    return _format_distinct_values(scope, f"concatenate({', '.join(lists)})")


def _format_append(_: Locals, items: str, *added: str) -> str:
    return f"concatenate({items}, [{', '.join(added)}])"


FORMATTERS: dict[str, Callable[..., str]] = {
    "sublist": _format_sublist,
    "remove": _format_remove,
    "insert before": _format_insert_before,
    "index of": _format_index_of,
    "distinct values": _format_distinct_values,
    "union": _format_union,
    "append": _format_append,
    "concatenate": lambda _, *lists: f"concatenate({', '.join(lists)})",
    "flatten": lambda _, items: f"flatten({items})",
    "reverse": lambda _, items: f"reverse({items})",
}
"""Each takes the locals in scope, and the text of each argument."""
