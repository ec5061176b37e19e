"""A sheet has every warning of its build, and no evidence that is not true of its rules."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulegen
from tests.building import build_text
from tests.driver.test_risk import draw_loans
from tests.render.sheets.test_html import ParsedHtml
from tests.render.sheets.test_languages import find_english_words

LOANS = draw_loans(1500)


def add_leak(rows):
    is_bad = (rows.status == "bad").to_numpy()
    fee = np.where(is_bad & (is_bad.cumsum() % 25 > 0), 100 + rows.debt, 0)
    return pd.concat([pd.Series(fee, name="fee"), rows], axis=1)


def draw_rare_outcome():
    generator = np.random.default_rng(0)
    debt = generator.integers(0, 50, 1500)
    is_bad = generator.random(1500) < np.where(debt > 25, 0.15, 0.01)
    return pd.DataFrame({"debt": debt, "status": np.where(is_bad, "bad", "good")})


BUILDS = {
    "leak in a list": (add_leak(LOANS), {}, "`fee` all but gives the outcome away"),
    "leak in points": (add_leak(LOANS), {"risk": "bad"}, "`fee` all but gives the outcome away"),
    "rare outcome": (draw_rare_outcome(), {}, "The rules find no example of bad"),
    "nobody flagged": (draw_rare_outcome(), {"risk": "bad"}, "No case is flagged"),
    "target": (LOANS, {"risk": "bad", "flag": {"precision": 0.99}}, "precision of at least 99%"),
    "redundant row": (
        [["age", "fee"], ["< 30", 1], ["< 20", 1], [">= 30", 2]],
        {"kind": "table"},
        "only repeats",
    ),
    "unused decision": (
        {"attributes": {"x": "number"}, "outcome": "a", "decisions": {"a": "x + 1", "b": "x + 2"}},
        {},
        "nothing uses the decision `b`",
    ),
}


def render_sheet(model, target="text"):
    text = build_text(model, target)
    return " ".join((ParsedHtml(text).text if target == "html" else text).split())


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILDS)
def test_a_warning_of_the_terminal_is_on_the_sheets(name, tmp_path):
    source, keys, expected = BUILDS[name]
    build = rulegen.build(source, tmp_path, targets=["text"], **keys)
    remarks = [*build.notes, *(finding.message for finding in build.warnings)]
    (remark,) = (text for text in remarks if expected in text)
    for model in (build.model, rulegen.load(build.files[-1])):
        assert remark in pickle.loads(pickle.dumps(model)).warnings
        quoted = re.sub(r"`(.*?)`", r"“\1”", remark)
        assert quoted in render_sheet(model)
        assert quoted in render_sheet(model, "html")


@pytest.mark.slow
@pytest.mark.parametrize("language", ["ja", "zh"])
@pytest.mark.parametrize("name", [*BUILDS][:5])
def test_a_learner_warning_is_translated(name, language, tmp_path):
    source, keys, _ = BUILDS[name]
    path = rulegen.build(source, tmp_path, targets=["text"], language=language, **keys).files[-1]
    words = set(find_english_words(render_sheet(rulegen.load(path)).replace("<data>", "")))
    names = {*source, *LOANS.home, "bad", "good", "points", "risk", "rules", "flag", "ROC", "AUC"}
    assert words <= names | {"ignore", "share", "costs", "balanced"}


@pytest.mark.parametrize("language", ["ja", "zh"])
def test_an_unused_decision_is_reported_in_the_language_of_the_sheet(language):
    sheet = render_sheet(rulegen.train(BUILDS["unused decision"][0], language=language, title="題"))
    assert "“b”" in sheet
    assert find_english_words(sheet.replace("<data>", "")) == []


def test_a_warning_does_not_depend_on_the_working_directory(cli):
    Path("tables").mkdir()
    Path("tables/fee.csv").write_text("age,fee\n< 30,1\n< 20,1\n>= 30,2\n")
    assert "only repeats" in cli("build", "tables/fee.csv", "--as", "table").out
    assert "Warning: fee.csv:3" in Path("tables/generated/fee.rules.txt").read_text("utf-8")
    assert cli("check", Path("tables/fee.csv").resolve()).status == 0


@pytest.mark.slow
def test_an_included_model_keeps_its_warnings(tmp_path):
    path = rulegen.build(add_leak(LOANS), tmp_path, risk="bad", targets=["text"]).files[-1]
    policy = rulegen.train({"decisions": {"score": {"model": str(path)}, "rate": "3 + points"}})
    assert "score: “fee” all but gives the outcome away" in render_sheet(policy)


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{}, {"risk": "bad"}], ids=["list", "points"])
def test_a_warm_start_does_not_claim_the_figure_of_fresh_rules(keys):
    drifted = draw_loans(1500, seed=1, renting=0.5)
    model = rulegen.train(drifted, start=rulegen.train(LOANS, **keys), evaluate=True, **keys)
    accuracy = (
        model.classify_table(drifted.drop(columns="status")).status == drifted.status
    ).mean()
    sheet = render_sheet(model)
    assert "not for the rules on this sheet" in sheet
    assert f"The rules on this sheet score {accuracy:.1%} on the examples" in sheet
    assert "expect about" not in sheet
    assert "Expect " not in sheet


def export_table(directory, **keys):
    model = rulegen.build(LOANS, directory, name="loans", targets=["table", "xlsx"], **keys).model
    return model, directory / "loans.table.yaml"


def edit_file(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text("utf-8"), count=1)
    assert count == 1
    path.write_text(text, "utf-8")


def list_stale_ids(model):
    assert all(rule.note.startswith(("Learned: ", "Stale: ")) for rule in model.rules)
    return [rule.id for rule in model.rules if rule.note.startswith("Stale: ")]


METHODS = [{"risk": "bad"}, {"method": "compact"}, {"method": "id3", "max_depth": 3}]


@pytest.mark.slow
@pytest.mark.parametrize("keys", METHODS, ids=str)
def test_evidence_survives_exports_without_edits(keys, tmp_path):
    _, spec = export_table(tmp_path, **keys)
    for source in (spec, tmp_path / "loans.rules.xlsx"):
        rebuilt = rulegen.build(source, tmp_path / source.suffix[1:], targets=["table"])
        assert list_stale_ids(rebuilt.model) == []
        assert list_stale_ids(rulegen.train(rebuilt.files[0])) == []
        assert "[check" not in render_sheet(rebuilt.model, "html")


@pytest.mark.slow
def test_an_edited_limit_makes_its_rule_the_bands_and_the_line_stale(tmp_path):
    learned, spec = export_table(tmp_path, risk="bad")
    edit_file(tmp_path / "loans.table.points.tsv", r">=? (59|60)", "> 75")
    model = rulegen.train(spec)
    edited = [rule.id for rule in model.rules if "debt is above 75" in rule.condition_texts]
    downstream = [*learned.decisions["risk"].rules, *learned.decisions["status"].rules]
    assert list_stale_ids(model) == edited + [rule.id for rule in downstream]
    for target in ("text", "markdown", "html"):
        sheet = render_sheet(model, target)
        assert "any rate that they give is not measured" in sheet
        assert f"{downstream[0].correct} of {downstream[0].support} " not in sheet


@pytest.mark.slow
@pytest.mark.parametrize("keys", METHODS[1:], ids=str)
def test_a_deleted_row_makes_the_later_rows_stale(keys, tmp_path):
    learned, spec = export_table(tmp_path, **keys)
    edit_file(tmp_path / "loans.table.tsv", r"\nR2\t.*", "")
    stale_ids = list_stale_ids(rulegen.train(spec, gaps="allow"))
    assert stale_ids == [rule.id for rule in learned.rules[2:]] != []


def test_a_count_without_a_checksum_is_marked_unverified(tmp_path):
    _, spec = export_table(tmp_path)
    edit_file(tmp_path / "loans.table.tsv", r" \[check \w+\]", "")
    assert rulegen.train(spec).rules[0].note.startswith("Unverified")
