"""What a diff says of each kind of edit."""

import copy
import json
import re
from pathlib import Path

import pytest

import rulegen

RATES = {
    "attributes": {
        "day": {"type": "date", "min": "2028-01-01", "max": "2030-12-31"},
        "nights": {"type": "integer", "min": 1, "max": 30},
    },
    "decisions": {
        "rate": {
            "ranges": {"day": ["from", "to"]},
            "table": [
                ["from", "to", "rate"],
                ["2028-01-01", "2028-12-31", "81"],
                ["2029-01-01", "2029-12-31", "84"],
                ["2030-01-01", "2030-12-31", "88"],
            ],
        },
        "allowance": "rate * nights",
    },
}
STAYS = [{"day": f"{year}-06-01", "nights": 2} for year in (2028, 2028, 2029, 2030, 2031)]
FEES = {
    "title": "Fees",
    "attributes": {"n": {"type": "integer", "min": 0, "max": 9}, "fee": {"label": "the fee"}},
    "decisions": {
        "fee": {"table": [["n", "fee", "note"], ["< 5", "8.60", "small"]], "default": "9.50"},
        "double": {"formula": "fee * 2", "places": 2},
        "big": "double > 18",
    },
    "outcome": ["fee", "double"],
    "require": [{"when": {"n": ">= 5"}, "then": {"big": "true"}, "note": "by law"}],
}


def make_variant(spec, *assignments):
    """Return a copy of `spec` in which each path of keys has a new value."""
    spec = copy.deepcopy(spec)
    for *path, key, value in assignments:
        parent = spec
        for step in path:
            parent = parent[step]
        parent[key] = value
    return spec


def run_diff(cli, old, new, *flags):
    for name, spec in (("old.yaml", old), ("new.yaml", new)):
        Path(name).write_text(json.dumps(spec))
    return cli("diff", "old.yaml", "new.yaml", *flags)


def list_outcome_notes(diff):
    return [note for note in diff.notes if not note.startswith("The checks use exact arithmetic")]


def test_a_typo_has_its_own_example_and_count(cli):
    table = "decisions", "rate", "table"
    new = make_variant(RATES, (*table, 1, 2, "18"), (*table, 3, 2, "90"))
    edits = rulegen.diff(RATES, new, STAYS).edits
    assert [(e.new.rule, e.rows, e.example["day"].year) for e in edits] == [
        ("R1", 2, 2028),
        ("R3", 1, 2030),
    ]
    kinds = run_diff(cli, RATES, new, "--markdown").out.split("**")[0]
    assert "| Change | For example |" in kinds
    changes = rulegen.diff(RATES, new).changes
    assert [(change.is_exact, change.example["day"].year) for change in changes] == [
        (True, 2028),
        (True, 2030),
    ]
    assert all(change.old == change.new == {} for change in changes)


def test_a_wider_input_leaves_the_last_row_unedited():
    new = make_variant(RATES, ("attributes", "day", "max", "2031-12-31"))
    new["decisions"]["rate"]["table"].append(["2031-01-01", "2031-12-31", "93"])
    diff = rulegen.diff(RATES, new, STAYS)
    assert [(edit.kind, edit.old is None) for edit in diff.edits] == [
        ("input", False),
        ("rule", True),
    ]
    assert diff.data.newly_accepted == diff.inputs[0].rows == 1


def test_a_limit_beyond_the_maximum_is_an_edit_without_effect():
    new = make_variant(RATES, ("decisions", "rate", "table", 3, 1, "2035-12-31"))
    diff = rulegen.diff(RATES, new)
    (edit,) = diff.edits
    assert not diff and edit.effect == "none" and "to: 2035-12-31" in edit.new.lines


@pytest.mark.slow
@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        (("title", "Charges"), "title: Charges"),
        (("attributes", "n", "max", 8), "a whole number from 0 to 8"),
        (("attributes", "n", "label", "count"), "label: count"),
        (("attributes", "n", "question", "How many?"), "question: How many?"),
        (("attributes", "fee", "label", "the charge"), "the charge"),
        (("decisions", "fee", "table", 1, 2, "tiny"), "Note: tiny"),
        (("decisions", "fee", "default", "9.70"), "fee: 9.7"),
        (("decisions", "fee", "hit_policy", "first"), "policy: first"),
        (("decisions", "fee", "title", "Basic fee"), "title: Basic fee"),
        (("decisions", "double", "note", "for two"), "Note: for two"),
        (("decisions", "double", "places", 1), "rounded to 1 decimal"),
        (("require", 0, "note", "by custom"), "Note: by custom"),
        (("require", 0, "when", "n", ">= 6"), "n is at least 6"),
        (("outcome", ["double", "fee"]), "outcome: double and fee"),
    ],
)
def test_one_edit_is_listed_once_in_every_format(cli, assignment, expected):
    new = make_variant(FEES, assignment)
    assert len(rulegen.diff(FEES, new).edits) == 1
    for flags in ([], ["--markdown"], ["--html"], ["--json"]):
        assert expected in re.sub("</?mark>", "", run_diff(cli, FEES, new, *flags).out)


def test_a_model_file_has_no_edit_against_its_spec(cli):
    Path("fees.yaml").write_text(json.dumps(FEES))
    cli("build", "fees.yaml", "--target", "text")
    assert rulegen.diff("generated/fees.model.json", "fees.yaml").edits == ()


@pytest.mark.parametrize("outcome", [["fee"], []])
def test_a_dropped_and_an_added_outcome_is_no_rename(outcome):
    old = make_variant(FEES, ("outcome", [*outcome, "double"]))
    diff = rulegen.diff(old, make_variant(FEES, ("outcome", [*outcome, "big"])))
    assert diff.outcomes == ("double is no longer an outcome", "big is now an outcome")
    assert diff and not list_outcome_notes(diff) and not diff.changes


def test_a_table_column_is_renamed_only_if_its_values_stay():
    def compare(rows):
        old = [["x", "p", "q"], ["a", 1, 5], ["b", 2, 6]]
        new = [["x", "p", "r"], *rows]
        return rulegen.diff(*(rulegen.train(t, kind="table", outcome=t[0][1:]) for t in (old, new)))

    renamed, replaced = compare([["a", 1, 5], ["b", 2, 6]]), compare([["a", 1, 7], ["b", 2, 8]])
    assert not renamed and renamed.notes == ("The outcome q is now called r.",)
    assert replaced.outcomes == ("q is no longer an outcome", "r is now an outcome")
    assert not replaced.notes and not replaced.changes


def test_an_only_outcome_with_another_name_and_formula_is_compared_but_not_renamed():
    old = {"attributes": {"n": "integer"}, "decisions": {"fee": "n * 2"}}
    diff = rulegen.diff(old, old | {"decisions": {"tax": "n * 3"}})
    assert diff.changes and len(diff.outcomes) == 2
    assert list_outcome_notes(diff) == ["The old outcome fee is compared with the new outcome tax."]


def test_numbers_keep_their_trailing_zeros(cli):
    Path("rows.csv").write_text("n\n1\n")
    new = make_variant(FEES, ("decisions", "fee", "table", 1, 1, "8.90"))
    output = run_diff(cli, FEES, new, "--data", "rows.csv").out
    assert "fee: 8.60, by R1" in output and "double: 17.20 → 17.80" in output
    assert "Total fee: 8.60 → 8.90 (+0.30)." in output
    old, new = ({"table": [["n", "fee"], ["< 5", fee], [">= 5", 1]]} for fee in ("8.60", "8.90"))
    assert "n is below 5: 8.60 → 8.90" in run_diff(cli, old, new).out


def test_a_row_is_newly_accepted_only_if_the_new_model_accepts_all_of_it():
    old = {"attributes": {"a": {"max": 5}, "b": {"max": 5}}, "decisions": {"sum": "a + b"}}
    new = make_variant(old, ("attributes", "a", "max", 9), ("attributes", "b", "max", 3))
    rows = [{"a": a, "b": b} for a, b in ((7, 1), (7, 4), (7, 8), (1, 4), (1, 4), (1, 1))]
    diff = rulegen.diff(old, new, iter(rows))
    assert [(change.attribute, change.rows) for change in diff.inputs] == [("b", 2), ("a", 1)]
    assert (diff.data.newly_refused, diff.data.newly_accepted, diff.data.skipped) == (2, 1, 5)


def test_a_cell_that_only_the_new_model_reads_can_refuse_a_row():
    old = {"attributes": {"a": "number"}, "decisions": {"sum": "a + 1"}}
    new = {"attributes": {"a": "number", "b": "number"}, "decisions": {"sum": "a + b"}}
    rows = [{"a": 1, "b": "unknown"}, {"a": 1, "b": None}, {"a": 1, "b": 1}]
    assert rulegen.diff(old, new, rows).data.newly_refused == 2


def test_an_edit_that_reaches_no_outcome_of_a_changed_row_does_not_count_it():
    def make_policy(share, ceiling):
        decisions = {
            "limit": f"income * {share}",
            "ratio": "debt / income",
            "approve": f"amount <= limit and ratio <= {ceiling}",
        }
        attributes = {"income": {"min": 1}, "debt": {"min": 0}, "amount": {"min": 0}}
        return {"attributes": attributes, "decisions": decisions}

    cases = (42, 10), (42, 10), (10, 38), (42, 38), (10, 10)
    rows = [{"income": 100, "debt": debt, "amount": amount} for debt, amount in cases]
    diff = rulegen.diff(make_policy(0.4, 0.45), make_policy(0.35, 0.4), rows)
    assert [(edit.decision, edit.rows) for edit in diff.edits] == [("limit", 2), ("approve", 3)]
    assert (diff.data.changed, diff.data.unattributed) == (4, 0)


def test_the_trace_of_a_long_list_shows_only_the_items_that_differ():
    def make_table(edited):
        rows = [[">= 0", edited if index == 5 else f"r{index}"] for index in range(9)]
        return {"table": [["n", "right"], *rows], "hit_policy": "collect"}

    (edit,) = rulegen.diff(make_table("read"), make_table("write")).edits
    assert edit.through[0].startswith("right: …, read, …, by R6")
    assert "and 8 more rules → …, write, …, by R6" in edit.through[0]


@pytest.mark.parametrize("is_policy", [False, True])
def test_each_of_many_edited_rows_has_its_own_example(is_policy):
    def make_spec(increase):
        rows = [[index, "a", index + increase] for index in range(120)]
        rows.append(["-", "b", increase])
        table = {"table": [["n", "zone", "fee"], *rows]}
        attributes = {"n": {"type": "integer", "min": 0, "max": 119}}
        return {"attributes": attributes} | ({"decisions": {"fee": table}} if is_policy else table)

    *edits, last = rulegen.diff(make_spec(0), make_spec(1)).edits
    assert [edit.example for edit in edits] == [{"n": n, "zone": "a"} for n in range(120)]
    assert last.example["zone"] == "b"
