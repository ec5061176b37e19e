from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulegen.model import Leaf
from rulegen.render.diagram.layout import lay_out_tree
from rulegen.render.diagram.nodes import MAX_OVERVIEW_NODES
from rulegen.render.diagram.text_metrics import Font, wrap_text
from rulegen.testing import answer, boundary_records
from rulegen.text import escape_controls
from tests import shapes
from tests.strategies import make_rule, tree_models

SHAPES = st.sampled_from(["tree", "outline"])


def lay_out_model(model, **options):
    return lay_out_tree(model.rulesets[0], **options)


def measure_one_em(character, bold):
    return 1


def has_overlap(a, b):
    across = a.x < b.x + b.width and b.x < a.x + a.width
    return across and a.y < b.y + b.height and b.y < a.y + a.height


def is_crossing(line, box):
    return any(
        min(x1, x2) < box.x + box.width
        and max(x1, x2) > box.x
        and min(y1, y2) < box.y + box.height
        and max(y1, y2) > box.y
        for (x1, y1), (x2, y2) in pairwise(line)
    )


def assert_no_overlaps(drawing):
    boxes = [(mark, box) for mark in drawing.marks for box in mark.boxes if box.width]
    assert all(box.x >= 0 and box.y >= 0 for _, box in boxes)
    assert not [(a, b) for (_, a), (_, b) in combinations(boxes, 2) if has_overlap(a, b)]
    for mark in drawing.marks:
        assert not [
            box for other, box in boxes if other is not mark and is_crossing(mark.line, box)
        ]


@pytest.mark.slow
@settings(max_examples=60)
@given(tree_models(), SHAPES)
def test_no_box_meets_another_or_is_crossed_by_a_stray_line(model, shape):
    assert_no_overlaps(lay_out_model(model, shape=shape))


@pytest.mark.slow
@settings(max_examples=40)
@given(st.integers(1, 30), st.randoms(), SHAPES)
def test_lopsided_trees_are_tidy_too(count, random, shape):
    model = shapes.build_binary_tree(count, lambda band: random.randrange(1, len(band)))
    assert_no_overlaps(lay_out_model(model, shape=shape))


@pytest.mark.slow
@settings(max_examples=60)
@given(st.data())
def test_following_the_drawing_reaches_the_rule_that_decides(data):
    model = data.draw(tree_models())
    nodes = [mark.node for mark in lay_out_model(model).marks]
    for record in data.draw(st.lists(boundary_records(model), min_size=3, max_size=3)):
        codes = {
            attribute.name: attribute.encode(record[attribute.name])
            for attribute in model.attributes
        }
        current = 0
        for i, node in enumerate(nodes):
            if node.parent == current and all(
                codes[n] in values for n, values in node.tests.items()
            ):
                current = i
        explanation = answer(model.explain, record)
        if explanation is ValueError:
            assert nodes[current].kind == "gap"
        else:
            assert nodes[current].kind == "outcome"
            note = " ".join(nodes[current].note)
            assert escape_controls(explanation.rule) in note or "more" in note


def test_a_small_tree_is_drawn_top_down_and_a_wide_one_or_a_chain_as_an_outline():
    drawn = [
        lay_out_model(model)
        for model in (
            shapes.build_balanced_tree(4),
            shapes.build_balanced_tree(40),
            shapes.build_chain(3),
        )
    ]
    assert [drawing.shape for drawing in drawn] == ["tree", "outline", "outline"]
    rungs = [mark.node.clauses for mark in drawn[2].marks[1:]]
    assert rungs == [("if x is 0",), ("else if x is 1",), ("else",)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        shapes.build_deep_tree,
        shapes.build_balanced_tree,
        shapes.build_wide_tree,
        shapes.build_chain,
    ],
)
def test_a_large_tree_is_folded_and_every_rule_is_accounted_for(make):
    drawing = lay_out_model(make(3000))
    nodes = [mark.node for mark in drawing.marks]
    folded = [int(n.title[0].split()[1].replace(",", "")) for n in nodes if n.kind == "fold"]
    assert len(nodes) <= MAX_OVERVIEW_NODES
    assert drawing.width < 900
    assert sum(folded) + sum(node.kind == "outcome" for node in nodes) == 3000
    assert "not drawn in full" in drawing.caption


def test_an_outline_puts_a_short_branch_before_its_long_sibling():
    model = shapes.build_binary_tree(3, lambda band: len(band) - 1)
    nodes = [mark.node for mark in lay_out_model(model, shape="outline").marks]
    assert ["".join(node.note) for node in nodes] == ["", "R3", "", "R1", "R2"]
    assert [node.parent for node in nodes] == [None, 0, 0, 2, 2]


def test_a_depth_folds_sooner_or_later_than_the_default():
    assert len(lay_out_model(shapes.build_balanced_tree(128), depth=2).marks) == 7
    assert len(lay_out_model(shapes.build_balanced_tree(128)).marks) == 63
    assert len(lay_out_model(shapes.build_balanced_tree(100)).marks) == 199
    assert len(lay_out_model(shapes.build_balanced_tree(128), depth=99).marks) == 255


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("one two three", ("one two", "three")),
        ("年齢が六十五歳以上です", ("年齢が六十五歳以", "上です")),
        ("exactly8 next", ("exactly8", "next")),
        ("aaaa bbbb cccc dddd eeee", ("aaaa", "bbbb", "cccc …")),
    ],
)
def test_text_breaks_at_spaces_or_else_anywhere_and_says_when_it_is_cut(text, lines):
    assert wrap_text([text], Font(10), 80, 3, measure_one_em).lines == lines


def test_a_ladder_ends_at_the_first_rule_that_always_applies():
    x, rules = shapes.build_bands(3)
    rules[1] = make_rule("R2", (), "refer")
    model = shapes.build_model([x], rules, Leaf(tuple(rules), gap=True))
    assert ["".join(mark.node.note) for mark in lay_out_model(model).marks] == ["", "R1", "R2"]
