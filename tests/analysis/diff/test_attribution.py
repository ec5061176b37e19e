"""Each edit counts only the rows whose outcome it changes, whatever else was edited."""

import pytest

import rulegen
from tests.analysis.diff.test_edits import make_variant, run_diff

pytestmark = pytest.mark.slow

ATTRIBUTES = {"x": {"type": "integer", "min": 0, "max": 20}, "c": ["a", "b"]}
ROWS = [{"x": x, "c": c} for x in range(21) for c in "ab"]


def make_table(hit_policy, rows, is_policy=False, **keys):
    table = {"table": [["x", "c", "y"], *rows], "hit_policy": hit_policy, **keys}
    return {"attributes": ATTRIBUTES} | ({"decisions": {"y": table}} if is_policy else table)


def make_fees(name="band", limit=5, label="mid", fee=2):
    bands = [["x", name], [f"< {limit}", "low"], [f">= {limit}", label]]
    fees = [[name, "c", "fee"], ["low", "-", 1], [label, "a", fee], [label, "b", 3]]
    return {"attributes": ATTRIBUTES, "decisions": {name: {"table": bands}, "fee": {"table": fees}}}


def count_rows_by_edit(old, new):
    """Return the counts above 0, after checking them against the effects found without data."""
    diff = rulegen.diff(old, new, ROWS)
    assert diff.data.unattributed == 0
    searched = rulegen.diff(old, new).edits
    assert [edit.effect == "matters" for edit in searched] == [bool(e.rows) for e in diff.edits]
    return {(e.decision, (e.new or e.old).rule): e.rows for e in diff.edits if e.rows}


@pytest.mark.parametrize("hit_policy", ["sum", "collect"])
def test_the_halves_of_a_split_rule_count_no_rows(hit_policy):
    old = make_table(hit_policy, [["< 10", "-", 1], ["-", "a", 2]])
    new = make_table(hit_policy, [["< 10", "-", 7], ["< 5", "a", 2], [">= 5", "a", 2]])
    assert count_rows_by_edit(old, new) == {("y", "R1"): 20}


def test_overlapping_halves_count_the_rows_of_their_overlap():
    old = make_table("sum", [["-", "a", 2]])
    new = make_table("sum", [["<= 5", "a", 2], [">= 5", "a", 2], ["5", "a", 2]])
    assert set(count_rows_by_edit(old, new).values()) == {1}


@pytest.mark.parametrize("is_policy", [False, True])
def test_a_default_that_becomes_a_rule_counts_no_rows(is_policy):
    old = make_table("first", [["< 10", "a", "p"]], is_policy, default="q")
    new = make_table("first", [["< 11", "a", "p"], ["-", "-", "q"]], is_policy)
    assert count_rows_by_edit(old, new) == {("y", "R1"): 1}


@pytest.mark.parametrize("is_policy", [False, True])
def test_offset_rules_count_if_their_order_changes_the_outcome(is_policy):
    old = make_table("first", [["< 5", "-", "p"], ["< 9", "a", "q"]], is_policy, default="r")
    rows = [["< 9", "a", "q"], ["-", "b", "p"], ["< 30", "a", "p"]]
    new = make_table("first", rows, is_policy, gaps="allow")
    assert count_rows_by_edit(old, new)


def test_a_replaced_label_does_not_count_the_rows_of_an_edited_value():
    assert count_rows_by_edit(make_fees(), make_fees(label="medium", fee=9)) == {("fee", "R2"): 16}


def test_a_renamed_decision_has_the_count_of_its_moved_limit():
    old, new = make_fees(), make_fees("tier", limit=6)
    assert count_rows_by_edit(old, new) == {("tier", "R1"): 2, ("tier", "R2"): 2}
    (rename,) = (edit for edit in rulegen.diff(old, new).edits if edit.kind == "decision")
    assert (rename.old.lines, rename.new.lines) == (("name: band",), ("name: tier",))


def test_a_chain_of_renamed_formulas_is_paired():
    def make_policy(first, second, addend):
        decisions = {first: f"x + {addend}", second: f"{first} * 2", "y": f"{second} + 1"}
        return {"attributes": ATTRIBUTES, "decisions": decisions}

    counts = count_rows_by_edit(make_policy("p", "q", 1), make_policy("r", "s", 2))
    assert counts == {("r", None): len(ROWS)}


def test_edits_that_change_the_outcome_only_together_are_not_masked(cli):
    def make_policy(limit):
        decisions = dict.fromkeys("pqrs", f"x > {limit}") | {"y": "(p and q) or (r and s)"}
        return {"attributes": ATTRIBUTES, "decisions": decisions}

    old, new = make_policy(10), make_policy(5)
    edits = rulegen.diff(old, new, ROWS).edits
    assert [edit.effect for edit in edits] == ["joint"] * 4
    assert all(5 < edit.example["x"] <= 10 for edit in edits)
    output = run_diff(cli, old, new).out
    assert output.count("together with other edits") == 4 and "masked" not in output


def test_a_new_model_name_is_an_edit():
    (edit,) = rulegen.diff(make_fees() | {"name": "aa"}, make_fees() | {"name": "bb"}).edits
    assert (edit.old.lines, edit.new.lines) == (("name: aa",), ("name: bb",))


def test_example_text_with_spaces_is_quoted(cli):
    old = {"attributes": {"x": "text"}, "decisions": {"y": 'if x = "a  b" then 1 else 0'}}
    new = make_variant(old, ("decisions", "y", 'if x = "a  b" then 2 else 0'))
    assert 'for example x="a  b"' in run_diff(cli, old, new).out
