"""The effects of edits that cancel each other, or that change what an unedited cell means."""

import pytest

import rulegen
from tests.analysis.diff.test_edits import make_variant, run_diff

ATTRIBUTES = {"x": {"type": "integer", "min": 0, "max": 20}}
ROWS = [{"x": x} for x in range(21)]


def make_fees(low, high):
    bands = [["x", "band"], ["< 5", low], [">= 5", high]]
    fees = [["band", "fee"], [low, 1], [high, 4]]
    decisions = {"band": {"table": bands}, "fee": {"table": fees}}
    return {"attributes": ATTRIBUTES, "decisions": decisions}


@pytest.mark.parametrize("labels", [("small", "high"), ("high", "low")])
def test_a_label_that_is_replaced_in_two_tables_is_cancelled(cli, labels):
    old, new = make_fees("low", "high"), make_fees(*labels)
    diff = rulegen.diff(old, new)
    assert not diff and {edit.effect for edit in diff.edits} == {"cancelled"}
    assert "but other edits cancel that" in run_diff(cli, old, new).out


def test_an_edit_that_no_outcome_depends_on_is_masked_beside_cancelled_ones():
    def make_policy(p, q, r):
        decisions = {"p": f"x * {p}", "q": f"x * {q}", "r": f"x + {r}", "y": "p + q + min(r, 1)"}
        return {"attributes": ATTRIBUTES, "decisions": decisions}

    diff = rulegen.diff(make_policy(2, 3, 1), make_policy(4, 1, 2))
    effects = {edit.decision: edit.effect for edit in diff.edits}
    assert effects == {"p": "cancelled", "q": "cancelled", "r": "masked"}


def test_a_new_priority_is_no_move_of_rules():
    old = {
        "attributes": ATTRIBUTES | {"y": ["bad", "good"]},
        "hit_policy": "priority",
        "table": [["x", "y"], ["< 10", "bad"], ["> 5", "good"]],
    }
    new = make_variant(old, ("attributes", "y", ["good", "bad"]))
    (edit,) = rulegen.diff(old, new, ROWS).edits
    assert edit.new.lines == ("From the highest, the rules' outcomes are: good > bad.",)
    assert edit.rows == 4


def test_a_cell_that_stands_for_other_values_is_an_edit_with_a_count():
    old = {
        "attributes": {"size": {"type": "ordered", "values": ["s", "m", "l"]}},
        "table": [["size", "y"], ["<= m", "cheap"]],
        "default": "dear",
    }
    new = make_variant(old, ("attributes", "size", "values", ["l", "m", "s"]))
    diff = rulegen.diff(old, new, [{"size": size} for size in "sml"])
    assert [(edit.kind, edit.rows) for edit in diff.edits] == [("input", None), ("rule", 2)]
    assert diff.data.unattributed == 0


def test_a_number_that_becomes_text_is_quoted():
    old = {"attributes": ATTRIBUTES, "decisions": {"y": "x * 2"}}
    (edit,) = rulegen.diff(old, make_variant(old, ("decisions", "y", "string(x * 2)"))).edits
    assert edit.through == ('y: 0 → "0"',)
    old = {"table": [["c", "y"], ["a", 1]]}
    edit = rulegen.diff(old, old | {"attributes": {"y": "category"}}).edits[-1]
    assert (edit.old.lines[-1], edit.new.lines[-1]) == ("→ y: 1", '→ y: "1"')


def test_an_item_that_a_long_list_loses_is_not_shown_as_replaced():
    def make_table(indexes):
        rows = [[">= 0", f"r{index}"] for index in indexes]
        return {"table": [["n", "right"], *rows], "hit_policy": "collect"}

    (edit,) = rulegen.diff(make_table(range(6)), make_table([0, 1, 3, 4, 5])).edits
    assert edit.through[0].startswith("right: …, r2, …, by R3")
    assert edit.through[0].endswith("→ …, by 5 rules")


def test_the_change_sheet_marks_only_the_edited_part_of_a_long_cell(cli):
    def make_table(*codes):
        codes = ", ".join([*codes, *(f"code{index}" for index in range(9))])
        table = [["c", "y"], [codes, "yes"]]
        return {"attributes": {"c": {"open": True}}, "table": table, "default": "no"}

    page = run_diff(cli, make_table("first", "old"), make_table("first", "new"), "--html").out
    assert "<mark> old</mark>" in page and "<mark> new</mark>" in page
    assert page.count("<mark>") == 2


@pytest.mark.parametrize("is_policy", [False, True])
def test_a_gap_belongs_to_the_deleted_row_and_not_to_the_setting(is_policy):
    def make_spec(rows, gaps):
        table = {"table": [["x", "y"], *rows], "gaps": gaps}
        return {"attributes": ATTRIBUTES} | ({"decisions": {"y": table}} if is_policy else table)

    rows = [["< 5", "low"], [">= 5", "high"]]
    diff = rulegen.diff(make_spec(rows, "error"), make_spec(rows[:1], "allow"), ROWS)
    assert [(edit.effect, edit.rows) for edit in diff.edits] == [("none", None), ("matters", 16)]


def test_a_relearned_risk_model_claims_no_count_of_misses():
    rows = [{"x": i % 20, "y": "bad" if i % 20 > 14 or i % 7 == 0 else "good"} for i in range(400)]
    old, new = (rulegen.train(examples, risk="bad") for examples in (rows[:300], rows))
    lines = [line for edit in rulegen.diff(old, new).edits if edit.new for line in edit.new.lines]
    assert "learned by `points` from 400 examples" in lines
