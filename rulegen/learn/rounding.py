"""Moves each threshold to the roundest number that partitions the examples identically."""

import datetime as dt
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from math import floor, inf, nextafter

import numpy as np

from rulegen.datatypes import Attribute, Region, ValueSet
from rulegen.datatypes.numbers import find_roundest
from rulegen.datatypes.types import DATE, DATETIME, INTEGER, NUMBER, TIME
from rulegen.learn.dataset.cases import Cases
from rulegen.learn.trees.hypotheses import Clause, UnmatchedRows
from rulegen.model import Node, Split
from rulegen.model.rules.tree import assemble
from rulegen.runtime.vector.row_routing import Array, mask_values


def round_tree(cases: Cases, tree: Node) -> Node:
    """Round each threshold between the neighbouring examples at its node."""
    rounded = []
    for node, rows in cases.route_rows(tree):
        if isinstance(node, Split) and not cases.attributes[node.attribute].is_enumerated:
            attribute = cases.attributes[node.attribute]
            first = _round_interval(attribute, node.values[0], cases.columns[node.attribute][rows])
            node = Split(node.attribute, (first, attribute.domain - first))
        rounded.append(node)
    return assemble(rounded)


def round_list(cases: Cases, clauses: Sequence[Clause], seen: Region) -> list[Clause]:
    """Round each limit between the neighbouring examples that only it lets in or keeps out.

    If an attribute's blanks were never `seen`, they go the way that most of those examples go.
    """
    rounded, unmatched = [], UnmatchedRows(cases)
    get_integer_values = cache(lambda name: _list_integer_values(cases.columns[name], cases.rows))
    for clause in clauses:
        tests = dict(clause.tests)
        for name, values in clause.tests.items():
            attribute = cases.attributes[name]
            unrouted = attribute.optional and not seen[name].blank
            if unrouted or not attribute.is_enumerated:
                rows = unmatched.find_matches({n: other for n, other in tests.items() if n != name})
                codes = cases.columns[name].take(rows)
                if unrouted:
                    counts = cases.counts[rows]
                    is_majority = 2 * (counts @ mask_values(codes, values)) > counts.sum()
                    tests[name] = ValueSet(values.edges, bool(is_majority))
                if not attribute.is_enumerated:
                    tests[name] = _round_interval(attribute, tests[name], codes)
                if attribute.type is NUMBER:
                    integers = get_integer_values(name)
                    tests[name] = _simplify_to_equality(attribute, tests[name], integers)
        unmatched.remove_matches(tests)
        rounded.append(Clause(tests, clause.label))
    return rounded


def _list_integer_values(column: Array, rows: Array) -> list[float]:
    """Return the distinct values of `column` in `rows` if all are integers, and otherwise none."""
    if any((column.take(part) % 1 > 0).any() for part in (rows[:1000], rows)):
        return []
    values = np.unique(column.take(rows))
    finite: list[float] = values[np.isfinite(values)].tolist()
    return finite


def _simplify_to_equality(
    attribute: Attribute, values: ValueSet, seen: Sequence[float]
) -> ValueSet:
    """Return "is 7" for "above 6 and below 8", and "is 0" for "at most 0" if none is lower."""
    if len(values.edges) != 2:
        return values
    start, stop = (bisect_left(seen, edge) for edge in values.edges)
    if stop - start != 1:
        return values
    value, (low, high) = seen[start], values.edges
    is_isolated = (low > value - 1 or (value == 0 and start == 0)) and high <= value + 1
    return ValueSet(attribute.select("==", value).edges, values.blank) if is_isolated else values


def _round_interval(attribute: Attribute, values: ValueSet, codes: Array) -> ValueSet:
    """Return an interval with round limits that contains the same `codes` as `values` does."""
    edges = []
    for edge in values.edges:
        if edge not in attribute.domain.edges:
            below = float(codes.compress(codes < edge).max(initial=-inf))
            above = float(codes.compress(codes >= edge).min(initial=inf))
            if -inf < below and above < inf:
                edge = find_round_edge(attribute, below, above)
            else:  # No example is on one side, so only keep the limit where it is.
                edge = find_round_edge(attribute, attribute.step_down(edge), edge)
        edges.append(edge)
    if len(edges) == 2 and edges[0] >= edges[1]:
        return values
    return ValueSet(tuple(edges), values.blank)


def find_round_edge(attribute: Attribute, below: float, above: float) -> float:
    """Return the edge of the roundest limit, `<=` or `<`, between codes `below` and `above`."""
    if attribute.type is DATE:
        return _find_date_edge(attribute, below, above)
    if attribute.type in {TIME, DATETIME}:
        middle = (below + above + 1) // 2
        steps = 86_400, 3600, 900, 60, 1
        starts = (start // step * step for step in steps for start in (middle, above))
        return next(start for start in starts if start > below)
    # A float32 0.3 is 0.30000001, and a limit must part the numbers as they print, too.
    printed = max(below, _round_float32(below)), min(above, _round_float32(above))
    if printed[0] < printed[1]:
        below, above = printed
    number = find_roundest(below, above)
    # The neighbours themselves are the last resort: a limit there leaves no margin on one side.
    if nextafter(below, inf) < above:
        inner = find_roundest(nextafter(below, inf), nextafter(above, -inf))
        number = inner if _count_digits(inner) <= _count_digits(number) else number
    if attribute.type is INTEGER:
        number = floor(number)
    operator = ">=" if number == above else ">"
    return attribute.select(operator, number).edges[0]  # type: ignore[arg-type]


def _round_float32(number: float) -> float:
    """Return the shortest decimal of `number` as a float32, or `number` if it is no float32."""
    with np.errstate(over="ignore"):
        narrow = np.float32(number)
    return float(str(narrow)) if float(narrow) == number else number


def _count_digits(number: float) -> int:
    return len(f"{abs(number):.14e}".partition("e")[0].replace(".", "").rstrip("0"))


def _find_date_edge(attribute: Attribute, below: float, above: float) -> float:
    """Return the first of a year if one parts the dates, or of a month, or else the middle day."""
    middle, last = (dt.date.fromordinal(int(day)) for day in ((below + above + 1) // 2, above))
    firsts = [day.replace(month=1, day=1) for day in (middle, last)]
    firsts += [day.replace(day=1) for day in (middle, last)]
    first = next(day for day in (*firsts, middle) if day.toordinal() > below)
    return attribute.select(">=", first).edges[0]
