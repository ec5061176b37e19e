"""`measure` gives written and edited rules fresh evidence, and `check` repeats that build."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score

import rulegen
from tests.driver.scorecards import draw_loans, edit_table
from tests.helpers import import_file

pytestmark = pytest.mark.slow
SPEC, POINTS = "card/card.table.yaml", "card/card.table.points.tsv"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    directory = tmp_path_factory.mktemp("exported")
    rulegen.build(draw_loans(0), directory, name="card", risk="yes", targets=["table"])
    return directory


@pytest.fixture
def card(exported, tmp_path, monkeypatch):
    """The learned model, whose exported spec is at `SPEC` in the working directory."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(exported, "card")
    draw_loans(1).to_csv("new.csv", index=False)
    return rulegen.load("card/card.model.json")


def list_bands(card, name):
    return [rule for rule in card.decisions["points"].rules if [*rule.region] == [name]]


def test_an_edited_scorecard_is_measured_signed_and_checked(cli, card, monkeypatch):
    rule = list_bands(card, "age")[0]
    edit_table(POINTS, rule.id, "points", str(rule.outcome + 3))
    assert "stale" in cli("build", SPEC).out
    unmeasured = rulegen.load("card/generated/card.model.json")
    result = cli("build", SPEC, "--measure", "new.csv")
    assert result.status == 0 and "stale" not in result.out
    model = rulegen.load("card/generated/card.model.json")
    assert model.fingerprint == unmeasured.fingerprint
    rows = model.classify_table(draw_loans(1))
    auc = roc_auc_score(rows.bad == "yes", rows.points)
    matched = rows[
        [rule.id in model.explain(x).steps["points"].rules for x in rows.to_dict("records")]
    ]
    entry = import_file(Path("card/generated/card.py")).RULES["points"][rule.id]
    assert (entry.support, entry.confidence) == (len(matched), (matched.bad == "yes").mean())
    sheet = Path("card/generated/card.rules.txt").read_text()
    assert f"ROC AUC is {auc:.3f}" in sheet and f"of {len(matched)})" in sheet
    assert "None of these rows" in sheet and "Learned:" not in sheet and "tale" not in sheet
    assert rulegen.evaluate(model, draw_loans(2, age_shift=20)).input_psi["age"] > 0.25
    monkeypatch.chdir("card")
    assert cli("check", "card.table.yaml").status == 0
    draw_loans(2).to_csv("../new.csv", index=False)
    assert cli("check", "card.table.yaml").status == 1


@pytest.mark.parametrize("language", ["ja", "zh"])
def test_the_measurement_is_translated(card, language):
    rulegen.build(SPEC, measure="new.csv", language=language)
    sheet = Path("card/generated/card.rules.txt").read_text()
    assert "ROC AUC" in sheet and "new.csv" in sheet
    assert not any(word in sheet for word in ("rows", "measured", "interval", "observed"))


def test_the_overlap_with_the_examples_is_found(card):
    old, new = draw_loans(0), draw_loans(1)
    samples = [
        ("all", old.iloc[::-1, ::-1]),
        ("all", old[:300]),
        ("some", pd.concat([old[:500], new])),
        ("none", new),
        ("unknown", new[:3]),
    ]
    for extent, rows in samples:
        assert rulegen.train(SPEC, measure=rows).measurement.overlap.extent == extent


def test_points_without_bands_and_without_one_attribute_are_measured(card):
    table = pd.read_csv(POINTS, sep="\t", dtype=str)
    table[table.job == "any"].to_csv(POINTS, sep="\t", index=False)
    spec = yaml.safe_load(Path(SPEC).read_text())
    spec |= {"outcome": "points", "decisions": {"points": spec["decisions"]["points"]}}
    del spec["attributes"]["risk"], spec["attributes"]["bad"]
    Path(SPEC).write_text(yaml.safe_dump(spec))
    model = rulegen.train(SPEC, measure=draw_loans(0), against={"bad": "yes"})
    assert "job" not in model.by_name and model.measurement.overlap.extent == "all"
    same, moved = (rulegen.evaluate(model, draw_loans(0, age_shift=years)) for years in (0, 30))
    assert same.auc == model.measurement.ranking.auc
    assert same.psi == pytest.approx(0) and moved.psi > 0.25


def test_a_workbook_keeps_the_digest(card):
    rulegen.build(card, "book", targets=["xlsx"])
    model = rulegen.train("book/card.rules.xlsx", measure=draw_loans(0))
    assert model.measurement.overlap.extent == "all"


def test_rows_that_equal_examples_by_chance_are_not_taken_for_them():
    def draw(seed):
        return draw_loans(seed).assign(age=lambda x: x.age // 10, debt=lambda x: x.debt // 10_000)

    model = rulegen.train(draw(0), risk="yes")
    assert [rulegen.evaluate(model, draw(n)).overlap.extent for n in (0, 1)] == ["all", "unknown"]


@pytest.mark.parametrize(
    ("column", "cell", "kind"),
    [("age", "< 79", "conflict"), ("age", "< 1", "gap"), ("job", "retired, none", "conflict")],
)
def test_an_edit_that_breaks_the_bands_stops_the_build(card, column, cell, kind):
    edit_table(POINTS, list_bands(card, column)[0].id, column, cell)
    with pytest.raises(rulegen.FindingsError) as error:
        rulegen.train(SPEC)
    assert kind in {finding.kind for finding in error.value.findings}
    assert f"of `{column}`" in str(error.value)


def test_a_rate_that_no_longer_holds_is_a_warning_on_the_sheet(card):
    edit_table("card/card.table.risk.tsv", "B1", "risk", "0.99")
    rulegen.build(SPEC, measure="new.csv", targets=["text"])
    assert "The stated rate of B1 is further" in Path("card/generated/card.rules.txt").read_text()


def test_a_written_table_and_its_default_get_weighted_supports(tmp_path):
    table = [["x", "y", "note"], ["< 5", "low", "agreed"]]
    keys = {"kind": "table", "default": "high", "attributes": {"x": "number"}}
    rows = pd.DataFrame({"x": [1, 2, 7], "y": ["low", "high", "high"], "n": [3, 1, 6]})
    rulegen.build(table, tmp_path, measure=rows, measure_count="n", **keys)
    model = rulegen.load(tmp_path / "rules.model.json")
    assert [(rule.support, rule.confidence) for rule in model.rules] == [(4, 0.75), (6, 1)]
    assert model.rules[-1].is_default and model.explain({"x": 1}).note == "agreed"
    assert model.measurement.evaluation.accuracy == 0.9
    assert model.fingerprint == rulegen.train(table, **keys).fingerprint
    with pytest.raises(rulegen.RulegenError, match="no column `y`"):
        rulegen.train(table, measure=rows.drop(columns="y"), **keys)
