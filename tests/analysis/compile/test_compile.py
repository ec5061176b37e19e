import random
from itertools import product

import pytest
from hypothesis import given

from rulegen.analysis.compile.compiler import compile_rules
from rulegen.datatypes import Attribute, ValueSet, regions, types
from rulegen.model import Condition, Leaf, Split
from rulegen.model.rules.tree import iter_nodes, walk
from tests.analysis.tables import contains_point, find_first_match, list_points, tables
from tests.strategies import make_rule


def list_leaves(tree):
    return [node for node in iter_nodes(tree) if isinstance(node, Leaf)]


def measure_rules(rules):
    return sum(len(rule.conditions) + 1 for rule in rules)


def measure_tree(tree, domain):
    steps = (
        step
        for node, region, *_ in walk(tree, domain)
        if isinstance(node, Leaf)
        for step in node.list_branches(region)
    )
    return sum(len(step.tests) + 1 for step in steps) + len(list_leaves(tree))


def check_against_brute_force(attributes, rules):
    domain = regions.build_domain(attributes)
    tree = compile_rules(rules, domain)
    all_points = list_points(attributes)
    reached = 0
    for node, region, *_ in walk(tree, domain):
        if isinstance(node, Leaf):
            firsts = [
                find_first_match(rules, point)
                for point in all_points
                if contains_point(region, point)
            ]
            assert firsts
            assert node.gap == (None in firsts)
            assert {rule.id for rule in firsts if rule} <= {rule.id for rule in node.rules}
            assert list(node.rules) == sorted(node.rules, key=rules.index)
            reached += len(firsts)
        else:
            own = {e for r in rules for e in r.region.get(node.attribute, ValueSet()).edges}
            own.update(domain[node.attribute].edges)
            assert {edge for values in node.values for edge in values.edges} <= own
            assert len({(leaf.rules, leaf.gap) for leaf in list_leaves(node)}) > 1 or any(
                len(leaf.rules) + leaf.gap > 1 for leaf in list_leaves(node)
            )
    assert reached == len(all_points)


@pytest.mark.slow
@given(tables())
def test_each_leaf_holds_its_first_matches_and_knows_its_gap(table):
    check_against_brute_force(*table)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_long_lists_agree_with_brute_force(seed):
    draw = random.Random(seed)
    columns = [Attribute(name, types.CATEGORY, ("a", "b", "c", "d", "e")) for name in "xyzw"]

    def make_condition(column):
        return Condition(
            column, ValueSet.from_indexes(draw.sample(range(5), draw.choice([1, 1, 2])))
        )

    rules = [
        make_rule(
            f"R{i}", tuple(map(make_condition, draw.sample(columns, draw.choice([3, 4])))), i % 3
        )
        for i in range(40 * (seed + 1))
    ]
    check_against_brute_force(columns, rules)


def test_rows_on_unrelated_columns_stay_one_chain():
    columns = [Attribute(f"c{i}", types.BOOLEAN) for i in range(60)]
    yes = [Condition(column, ValueSet.from_indexes([1])) for column in columns]
    rules = [make_rule(f"R{i}", (yes[2 * i], yes[2 * i + 1]), i) for i in range(30)]
    assert compile_rules(rules, regions.build_domain(columns)) == Leaf(tuple(rules), gap=True)


@pytest.mark.parametrize("count", [10, 600])
def test_overlapping_rules_stay_linear_in_size(count):
    draw = random.Random(count)
    columns = [Attribute(f"c{i}", types.NUMBER) for i in range(8)]

    def make_condition(column):
        return Condition(column, column.select(draw.choice(["<", ">="]), draw.randrange(100)))

    rules = [
        make_rule(f"R{i}", tuple(map(make_condition, draw.sample(columns, 4))), i)
        for i in range(count)
    ]
    rules.append(make_rule("else", (), -1))
    domain = regions.build_domain(columns)
    assert measure_tree(compile_rules(rules, domain), domain) <= 2.2 * measure_rules(rules)


def build_grid(columns, decide):
    cells = [
        [Condition(c, ValueSet.from_indexes([i])) for i in range(len(c.values))] for c in columns
    ]
    return [
        make_rule(f"R{i}", row, decide(i, *(cell.values.list_indexes()[0] for cell in row)))
        for i, row in enumerate(product(*cells))
    ]


def test_a_complete_table_becomes_a_tree_with_a_leaf_a_row():
    columns = [Attribute(name, types.CATEGORY, ("a", "b", "c")) for name in "xyzw"]
    tree = compile_rules(build_grid(columns, lambda i, *_: i), regions.build_domain(columns))
    assert [(len(leaf.rules), leaf.gap) for leaf in list_leaves(tree)] == [(1, False)] * 81


def test_the_most_telling_column_comes_first_and_alike_branches_are_joined():
    columns = [Attribute(name, types.CATEGORY, ("a", "b", "c")) for name in "xy"]
    tree = compile_rules(build_grid(columns, lambda _, x, y: y == 1), regions.build_domain(columns))
    assert (tree.attribute, tree.values) == (
        "y",
        (ValueSet.from_indexes([0, 2]), ValueSet.from_indexes([1])),
    )
    assert not any(isinstance(child, Split) for child in tree.children)


def test_a_ladder_of_first_match_limits_is_one_split():
    score = Attribute("score", types.NUMBER)
    rules = [make_rule(f"R{i}", (Condition(score, score.select("<", i)),), i) for i in range(500)]
    tree = compile_rules(rules, regions.build_domain([score]))
    assert tree.children == (*(Leaf((rule,)) for rule in rules), Leaf((), gap=True))
