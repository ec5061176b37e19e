import pytest
from hypothesis import given

from rulegen.analysis import overlaps
from rulegen.analysis.merging import minimize_regions
from rulegen.analysis.overlaps import RegionIndex
from rulegen.datatypes import Attribute, ValueSet, regions, types
from rulegen.datatypes.regions import Budget
from tests.analysis.tables import contains_point, list_points, tables


@pytest.mark.slow
@pytest.mark.parametrize("buckets", [2, 1024])
@given(table=tables())
def test_the_index_agrees_with_brute_force_however_rough(table, buckets):
    attributes, (query, *rules) = table
    region = {**regions.build_domain(attributes), **query.region}
    inside = [point for point in list_points(attributes) if contains_point(region, point)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(overlaps, "_MAX_BUCKETS", buckets)
        # Repeated, to be too many to look at one by one.
        rules *= 40
        index = RegionIndex([rule.region for rule in rules])
        actual = list(index.find_intersecting(region, index.all_bits, Budget()))

    expected = [i for i, rule in enumerate(rules) if any(map(rule.matches, inside))]
    assert actual == expected
    if (cover := index.find_superset(region, index.all_bits)) is not None:
        assert all(map(rules[cover].matches, inside))
    pieces = list(index.iter_uncovered(region, index.all_bits, Budget()))
    assert index.covers(region, index.all_bits, Budget()) == (not pieces)
    for point in list_points(attributes):
        free = point in inside and not any(rule.matches(point) for rule in rules)
        assert sum(contains_point(piece, point) for piece in pieces) == free


def test_pieces_that_do_not_line_up_are_still_joined():
    domain = regions.build_domain(Attribute(name, types.INTEGER, min=0, max=2) for name in "xy")
    pinwheel = [(0, 2, 0, 1), (2, 3, 0, 2), (1, 3, 2, 3), (0, 1, 1, 3), (1, 2, 1, 2)]
    pieces = [
        {"x": ValueSet.from_span(a, b), "y": ValueSet.from_span(c, d)} for a, b, c, d in pinwheel
    ]
    assert minimize_regions(pieces, domain, Budget()) == [domain]
