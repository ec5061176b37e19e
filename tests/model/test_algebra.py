"""Value sets and regions against Python's own sets."""

import itertools
import operator
from math import inf, nextafter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulegen.datatypes import Attribute, ValueSet, regions, types
from rulegen.datatypes.numbers import find_roundest
from tests.strategies import LIMITS, attributes, value_sets

CODES = [None, *range(-1, 8)]
sets = st.builds(
    ValueSet,
    st.sets(st.sampled_from([-inf, *range(7)])).map(lambda edges: tuple(sorted(edges))),
    st.booleans(),
)
boxes = st.dictionaries(st.sampled_from("xyz"), sets.filter(bool))
OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
}


def list_members(values):
    inside = {c for c in CODES[1:] if sum(edge <= c for edge in values.edges) % 2}
    return inside | ({None} if values.blank else set())


def list_points(region):
    return set(
        itertools.product(*(list_members(region[n]) if n in region else CODES for n in "xyz"))
    )


def union_disjoint(pieces):
    point_sets = [list_points(piece) for piece in pieces]
    union = set().union(*point_sets)
    assert all(point_sets) and sum(map(len, point_sets)) == len(union)
    return union


@given(sets, sets, sets)
def test_set_operations(a, b, c):
    assert {code for code in CODES if code in a} == list_members(a)
    assert list_members(a & b) == list_members(a) & list_members(b)
    assert list_members(a | b) == list_members(a) | list_members(b)
    assert list_members(a - b) == list_members(a) - list_members(b)
    assert list_members(~a) == set(CODES) - list_members(a)
    assert (a <= b) == (list_members(a) <= list_members(b))
    assert bool(a) == bool(list_members(a))
    assert ValueSet.union([a, b, c]) == a | b | c


@pytest.mark.slow
@given(sets, sets)
def test_equal_sets_have_equal_edges(a, b):
    assert (a - b) | (a & b) == a
    assert a & b == b & a


@pytest.mark.slow
@given(st.sets(st.integers(0, 9)))
def test_categories_by_index(indexes):
    assert ValueSet.from_indexes(indexes).list_indexes() == sorted(indexes)


@pytest.mark.slow
@given(boxes, boxes)
def test_region_operations(a, b):
    both, tests = regions.intersect(a, b), regions.find_open_tests(b, a)
    assert (list_points(both) if both is not None else set()) == list_points(a) & list_points(b)
    assert union_disjoint(regions.subtract(a, b)) == list_points(a) - list_points(b)
    assert (tests is None) == (both is None)
    assert (tests == {}) == (list_points(a) <= list_points(b))


@pytest.mark.slow
@given(boxes, st.lists(boxes, max_size=5))
def test_uncovered_and_merge(region, others):
    expected = list_points(region).difference(*map(list_points, others))
    pieces = list(regions.iter_uncovered(region, others, regions.Budget()))
    assert union_disjoint(pieces) == expected
    merged = regions.merge(pieces)
    assert union_disjoint(merged) == expected
    assert len(merged) <= len(pieces)


def test_a_search_stops_at_its_budget():
    half = ValueSet.from_span(0)
    pairs = [{f"a{i}": half, f"b{i}": half} for i in range(40)]
    assert next(regions.iter_uncovered({}, pairs, regions.Budget(10_000)))
    with pytest.raises(regions.StepLimitExceededError, match="10,000 steps"):
        list(regions.iter_uncovered({}, pairs, regions.Budget(10_000)))


@pytest.mark.parametrize("kind", LIMITS)
@pytest.mark.parametrize("symbol", OPERATORS)
def test_where_means_what_python_means(kind, symbol):
    attribute = Attribute("x", types.ATTRIBUTE_TYPES[kind])
    codes = [attribute.encode(limit) for limit in LIMITS[kind]]
    near = [c for code in codes for c in (attribute.step_down(code), code, attribute.step_up(code))]
    for limit, code in itertools.product(LIMITS[kind], near):
        expected = OPERATORS[symbol](attribute.decode(code), limit)
        assert (code in attribute.select(symbol, limit)) == expected


@pytest.mark.slow
@given(st.data())
def test_an_example_is_a_member(data):
    attribute = data.draw(attributes("x"))
    values = data.draw(value_sets(attribute))
    assert attribute.encode(attribute.generate_example(values)) in values


def test_integers_leave_no_gap_between_neighbours_but_numbers_do():
    for kind, gapless in [("integer", True), ("number", False)]:
        x = Attribute("x", types.ATTRIBUTE_TYPES[kind])
        assert (x.select("<=", 5) | x.select(">=", 6) == x.domain) == gapless


def test_a_limit_keeps_its_spelling():
    age = Attribute("age", types.INTEGER)
    assert age.select("<", 18) == age.select("<=", 17)
    assert list(age.iter_limits(age.select("<", 18))) == [[("<", 18)]]
    assert list(age.iter_limits(age.domain - age.select("<=", 17))) == [[(">", 17)]]


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(0.44, 0.51, 0.5), (639, 652, 650), (11, 16, 15), (-3, 8, 0), (-37.2, -29, -30), (7, 7, 7)],
)
def test_roundest(low, high, expected):
    assert find_roundest(low, high) == expected


@pytest.mark.slow
@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(0, 1))
def test_roundest_stays_in_range(low, width):
    high = min(low + width * abs(low), nextafter(inf, 0))
    assert low <= find_roundest(low, high) <= high
