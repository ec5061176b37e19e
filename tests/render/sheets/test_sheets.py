"""The text and Markdown sheets."""

import re

import pytest
from hypothesis import given
from markdown_it import MarkdownIt

from rulegen.language import use_locale
from tests import shapes
from tests.building import build_text
from tests.internals import get_sheet
from tests.strategies import models, tree_models


@pytest.mark.slow
@given(models())
def test_markdown_shows_users_text_as_text(model):
    text = build_text(model, "markdown")
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    inlines = [token.children for token in tokens if token.type == "inline"]
    kinds = {child.type for children in inlines for child in children}
    assert kinds <= {"text", "softbreak", "strong_open", "strong_close", "code_inline"}
    cells = ["".join(child.content for child in children) for children in inlines]
    words = get_sheet(model)
    formulas = [section.rules[0] for section in words.decisions if section.formula]
    blocks = [token.content.strip() for token in tokens if token.type == "code_block"]
    assert all(formula.outcome in blocks for formula in formulas)
    for rule in (rule for rule in words.rules if rule not in formulas):
        row = [rule.id, " AND ".join(rule.conditions) or rule.keyword, rule.outcome, rule.evidence]
        assert any(cells[i : i + 4] == row for i in range(len(cells)))


@pytest.mark.slow
@given(tree_models())
def test_each_condition_has_one_line_of_the_text_sheet(model):
    text = build_text(model, "text")
    margin = max(len(rule.id) for rule in model.rules) + 2
    listed = text[text.index("\nR1 ") : text.rindex("\nAttributes\n")].splitlines()
    conditions = [
        line[margin + 5 :] for line in listed if line[margin:].startswith(("IF  ", "AND "))
    ]
    with use_locale("en"):
        assert conditions == [str(test) for rule in model.rules for test in rule.conditions]
    assert text.endswith(f"Fingerprint: {model.fingerprint}\n")


def test_a_rule_with_exceptions_never_looks_perfect():
    model = shapes.build_learned_model(("a", "b"), ((5, 0), (0, 5)), [(1000, 999), (0, 0)])
    text = build_text(model, "text")
    assert "999 of 1,000 examples (99%)" in text and "no examples" in text


def test_the_sheet_says_when_the_rules_do_not_beat_the_baseline():
    def get_verdict(*confusion):
        """Return the line of the Accuracy section that compares the rules with the baseline."""
        text = build_text(shapes.build_learned_model(("a", "b"), confusion), "text")
        return text.split("\nAccuracy\n")[1].splitlines()[1]

    assert get_verdict((90, 0), (10, 0)).endswith("90.0%. The rules do not beat that baseline.")
    assert get_verdict((90, 0), (9, 1)).endswith("by more than chance could explain.")
    assert get_verdict((90, 0), (0, 10)).endswith("scores 90.0%.")


def test_a_learned_sheet_opens_with_what_to_expect_and_labels_every_figure():
    confusion, rule_counts = ((12, 20), (19, 104)), [(29, 25), (9, 9)]
    model = shapes.build_learned_model(("die", "live"), confusion, rule_counts, error_count=11)
    text = build_text(model, "text")
    top, rest = " ".join(text.split()).split(" R1 ", 1)
    assert "expect about 74.8%" in top and "do not beat that baseline" in top
    assert "found 37.5%" in top and "right 38.7%" in top and "R2 rests on fewer than 10" in top
    assert "miss 11" not in top and "learned from, the rules reproduce 144 and miss 11" in rest
    assert [rule.thin for rule in get_sheet(model).rules] == [False, True]
    assert all(
        re.search(r"held-out|learned from", panel.title) for panel in get_sheet(model).figures
    )
    assert not re.search("method|hit policy", text)
