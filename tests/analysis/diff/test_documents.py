"""Diffs of policies with records, lists, functions, preconditions and calendars."""

import datetime as dt
import json

import pytest
import yaml

import rulegen
from rulegen.cli import run

pytestmark = pytest.mark.slow

SPEC = """
attributes:
  issued: {type: date, min: 2030-01-02, max: 2030-11-30}
  customer: {fields: {exempt: boolean, tier: [basic, gold]}}
  lines:
    max_items: 50
    items: {fields: {price: {type: integer, min: 0, max: 100}, kind: [food, other], gift: boolean}}
calendars:
  bank: {holidays: [2030-01-01, 2030-05-01], weekend: [6, 7]}
functions:
  handling: {parameters: {amount: number}, formula: "max(5, amount * 0.02)"}
  discount:
    parameters: {tier: [basic, gold]}
    table: [[tier, discount], [basic, 0], [gold, 3]]
preconditions: [count(lines) > 0]
decisions:
  rate:
    for_each: lines
    table:
      - [customer.exempt, kind, rate]
      - [true, "-", 0]
      - [false, food, 0.07]
      - [false, other, 0.2]
  tax: sum(for line in lines return line.price * line.rate)
  total: tax + handling(sum(lines.price)) - discount(customer.tier)
  due: add working days(issued, 1, bank)
outcome: [total, due]
"""
FOOD_ROW, OTHER_ROW = "      - [false, food, 0.07]\n", "      - [false, other, 0.2]\n"
EDITS = {
    "row": ("0.07", "0.08"),
    "other row": ("other, 0.2]", "other, 0.25]"),
    "formula": ("line.price * line.rate", "line.price * line.rate * 2"),
    "function": ("max(5,", "max(6,"),
    "function row": ("gold, 3", "gold, 4"),
    "precondition": ("count(lines) > 0", "count(lines) > 1"),
    "holiday": ("2030-05-01", "2030-05-02"),
    "weekend": ("[6, 7]", "[7]"),
}
ROWS = [
    {
        "issued": dt.date.fromisoformat(issued),
        "customer": {"exempt": exempt, "tier": tier},
        "lines": [{"price": price, "kind": kind, "gift": False} for price, kind in lines],
    }
    for issued in ("2030-04-30", "2030-06-07", "2030-06-10")
    for exempt, tier in ((True, "gold"), (False, "basic"))
    for lines in ([(10, "food")], [(10, "food"), (90, "food")], [(100, "other")] * 4)
]


def edit_spec(*edits):
    text = SPEC
    for before, after in edits:
        assert before in text
        text = text.replace(before, after)
    return text


def train_edited(*edits):
    return rulegen.train(yaml.safe_load(edit_spec(*edits)))


def classify_or_none(model, row):
    try:
        return model.classify(row)
    except ValueError:
        return None


def count_changed(old, new):
    return sum(classify_or_none(old, row) != classify_or_none(new, row) for row in ROWS)


@pytest.fixture(scope="module")
def old():
    return train_edited()


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_listed_once_with_an_example_and_a_count(old, name):
    new = train_edited(EDITS[name])
    diff = rulegen.diff(old, new, ROWS)
    (edit,) = diff.edits
    assert edit.effect == "matters" and len(edit.example["lines"]) == 1
    assert classify_or_none(old, edit.example) != classify_or_none(new, edit.example)
    assert edit.rows == diff.data.changed == count_changed(old, new) > 0


def test_each_of_several_edits_counts_its_own_rows(old):
    edits = [EDITS[name] for name in ("holiday", "function row", "row", "other row")]
    new = train_edited(*edits)
    diff = rulegen.diff(old, new, ROWS)
    assert [edit.kind for edit in diff.edits] == ["holidays", "rule", "rule", "rule"]
    for edit, alone in zip(diff.edits, map(train_edited, edits), strict=True):
        assert edit.rows == count_changed(old, alone)
        assert old.classify(edit.example) != alone.classify(edit.example)
    assert diff.data.unattributed == 0


def test_records_that_become_invalid_beside_another_edit(old):
    new = train_edited(EDITS["precondition"], EDITS["function"])
    diff = rulegen.diff(old, new, ROWS)
    (change,) = (change for change in diff.changes if change.gap == "new")
    assert change.kind == "some records become invalid" and change.rows == 6
    assert "This precondition fails: count(lines) > 1" in change.through
    assert [(x.effect, x.rows) for x in diff.edits if x.kind == "precondition"] == [("matters", 6)]
    assert "some records become valid" in [x.kind for x in rulegen.diff(new, old).changes]


def test_an_edit_that_only_21_items_show_is_found(old):
    new = train_edited(("total: tax", "total: (if count(lines) > 20 then 0 else tax)"))
    (change,) = rulegen.diff(old, new).changes
    assert len(change.example["lines"]) == 21
    assert old.classify(change.example) != new.classify(change.example)


@pytest.mark.parametrize(
    "edits",
    [
        [],
        [(FOOD_ROW + OTHER_ROW, OTHER_ROW + FOOD_ROW)],
        [("line in lines return line.price * line.rate", "x in lines return x.price * x.rate")],
        [("amount", "value"), ("handling", "fee")],
    ],
)
def test_rewording_is_no_difference_without_the_solver(old, edits, monkeypatch):
    new = train_edited(*edits)
    monkeypatch.setattr("rulegen.analysis.smt.search.Search._solver", None)
    diff = rulegen.diff(old, new)
    assert not diff and diff.complete


@pytest.mark.parametrize(
    ("edit", "path", "row_count"),
    [
        (("max_items: 50", "max_items: 3"), "lines", 6),
        (("max: 100}", "max: 50}"), "lines.price", 12),
        (("total: tax", "total: count(lines[gift]) * 0 + tax"), "lines.gift", 0),
    ],
)
def test_documents_that_only_the_old_model_accepts(old, edit, path, row_count):
    new = train_edited(edit)
    diff = rulegen.diff(old, new, ROWS)
    (change,) = diff.inputs
    assert (change.attribute, change.accepted_by, change.rows) == (path, "old", row_count)
    assert classify_or_none(old, change.example) and not classify_or_none(new, change.example)
    assert [x.subject for x in diff.edits if x.kind == "input"] == [path]
    assert not diff.changes


def train_formula(formula, **attributes):
    return rulegen.train({"attributes": attributes, "decisions": {"result": formula}})


def test_a_record_replaces_flat_inputs():
    flat = train_formula("person.age > 17", **{"person.age": "integer"})
    person = {"fields": {"age": "integer"}}
    assert not rulegen.diff(flat, train_formula("person.age >= 18", person=person))
    nested = train_formula("person.age > 18", person=person)
    diff = rulegen.diff(flat, nested, [{"person.age": 18}, {"person.age": 19}])
    (change,) = diff.changes
    assert flat.classify(change.example) != nested.classify(change.example) and change.rows == 1


def test_a_list_is_added_or_replaces_a_scalar():
    scalar = train_formula("size + 1", size="integer")
    added = train_formula("size + count(tags)", size="integer", tags={"items": "text"})
    diff = rulegen.diff(scalar, added)
    assert [x.attribute for x in diff.inputs] == ["tags"] and diff.changes
    diff = rulegen.diff(
        scalar, train_formula("sum(size)", size={"items": "integer"}), [{"size": 1}]
    )
    assert [(x.accepted_by, x.rows) for x in diff.inputs] == [("old", 1), ("new", 0)]


def test_the_fields_of_an_outcome_are_paired_by_name():
    before = train_formula("{low: x, high: x > 1}", x="integer")
    assert not rulegen.diff(before, train_formula("{high: x > 1, low: x}", x="integer"))
    diff = rulegen.diff(before, train_formula("{low: x, top: x > 1}", x="integer"))
    assert diff.outcomes == ("result.high is no longer an outcome", "result.top is now an outcome")


def test_each_format(tmp_path, capsys):
    paths = [tmp_path / "old.yaml", tmp_path / "new.yaml"]
    paths[0].write_text(SPEC)
    paths[1].write_text(edit_spec(*(EDITS[x] for x in ("row", "function", "formula", "holiday"))))

    def run_diff(*flags):
        assert run(["diff", *map(str, paths), *flags]) == 1
        return capsys.readouterr().out

    text = run_diff()
    assert "Function handling" in text and "+ holidays: 2030-05-02" in text
    assert "rate of line 1: 0.07, by R2" in text
    assert "| Calendar bank |" in run_diff("--markdown")
    assert "the sum of" in run_diff("--html")
    edits = json.loads(run_diff("--json"))["decisions"]
    assert [edit.get("function") for edit in edits] == [None, "handling", None, None]


@pytest.mark.parametrize(
    ("weekend", "expected"), [("[7]", "weekend: Sunday"), ("none", "no weekend")]
)
def test_a_weekend_is_shown_by_its_weekdays(old, weekend, expected):
    (edit,) = rulegen.diff(old, train_edited(("[6, 7]", weekend))).edits
    assert (edit.old.lines, edit.new.lines) == (("weekend: Saturday and Sunday",), (expected,))


def test_the_export_of_an_optional_record_has_no_edit(tmp_path):
    spouse = {"optional": True, "fields": {"age": "integer", "income": "number"}}
    spec = {"attributes": {"spouse": spouse}, "decisions": {"total": "spouse.age + spouse.income"}}
    rulegen.build(spec, out=tmp_path, name="couple", targets=["table", "text"])
    (exported,) = tmp_path.glob("*.yaml")
    assert rulegen.diff(rulegen.load(tmp_path / "couple.model.json"), exported).edits == ()
    assert "(spouse.age) a whole number income of spouse" in " ".join(
        (tmp_path / "couple.rules.txt").read_text().split()
    )
    assert rulegen.load(tmp_path / "couple.model.json").required_fields == {
        "spouse.age",
        "spouse.income",
    }
