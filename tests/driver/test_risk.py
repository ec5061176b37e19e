"""`risk` through the public interface, on cases drawn from a known distribution."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rulegen
from rulegen.sklearn import RuleClassifier
from tests.helpers import DATA, RULES, import_file


def draw_loans(row_count, seed=0, renting=1.0):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": generator.integers(16, 80, row_count),
            "debt": generator.integers(0, 100, row_count),
            "home": generator.choice(["own", "rent", "other"], row_count),
            "late": generator.integers(0, 4, row_count),
        }
    )
    odds = -3.5 + 1.5 * (table.debt >= 60) + renting * (table.home == "rent") + 0.5 * table.late
    odds += 1.2 * ((table.age < 25) | (table.age >= 65))
    return table.assign(
        status=np.where(generator.random(row_count) < 1 / (1 + np.exp(-odds)), "bad", "good")
    )


TRAINING, UNSEEN = draw_loans(3000), draw_loans(20_000, seed=1)
BAD = (UNSEEN.status == "bad").to_numpy()


def decide(model, table=UNSEEN, **options):
    return model.classify_table(table.drop(columns="status"), **options)


def get_ranking(model, name):
    return model.decisions[name].origin.ranking


@pytest.fixture(scope="module")
def model():
    return rulegen.train(TRAINING, risk="bad", flag={"share": "10%"})


@pytest.fixture
def spec(cli):
    def write(text, table=TRAINING):
        table.to_csv("loans.csv", index=False)
        Path("loans.yaml").write_text(f"examples: loans.csv\n{text}\n")
        return "loans.yaml"

    return write


@pytest.mark.slow
def test_the_stated_figures_hold_on_new_cases(model):
    actual, line = decide(model), get_ranking(model, "status").flagging
    assert get_ranking(model, "points").auc == pytest.approx(
        roc_auc_score(BAD, actual.points), abs=0.03
    )
    flagged = (actual.status == "bad").to_numpy()
    assert (flagged == (actual.points >= line.line)).all()
    assert line.share == pytest.approx((decide(model, TRAINING).status == "bad").mean(), abs=1e-6)
    assert 0.05 < line.share <= 0.1
    assert line.precision == pytest.approx(BAD[flagged].mean(), abs=0.07)
    assert line.recall == pytest.approx(flagged[BAD].mean(), abs=0.05)
    assert np.abs(pd.Series(BAD).groupby(actual.risk).transform("mean") - actual.risk).mean() < 0.03


@pytest.mark.slow
def test_validating_by_time_shows_that_a_pattern_has_turned_round():
    early, late = draw_loans(1000, renting=3), draw_loans(1000, seed=1, renting=-3)
    table = pd.concat([early, late]).assign(day=range(2000))[["day", "home", "status"]]
    actual = get_ranking(rulegen.train(table, risk="bad", validate={"time": "day"}), "points")
    assert actual.auc < 0.5
    assert actual.measured.endswith("later ones, by day")


@pytest.mark.slow
def test_each_rule_counts_its_own_examples(model):
    counts = {rule.id: [0, 0] for rule in model.rules}
    for row in TRAINING.to_dict("records"):
        for name, step in model.explain(row).steps.items():
            for id in step.rules:
                counts[id][0] += 1
                counts[id][1] += row["status"] == (step.outcome if name == "status" else "bad")
    assert counts == {rule.id: [rule.support, rule.correct] for rule in model.rules}


NOISE = TRAINING.assign(status=np.random.default_rng(0).permutation(TRAINING.status))[:200]
KINDS = {
    "text": (TRAINING, "risk: bad"),
    "numbers": (TRAINING.assign(status=(TRAINING.status == "good") * 1), "risk: 0"),
    "booleans": (TRAINING.assign(status=TRAINING.status == "bad"), "risk: true"),
    "no rule": (NOISE[["home", "status"]], "risk: bad"),
    "all flagged": (TRAINING, "risk: bad\nflag: {share: 100%}"),
    "tiny": (TRAINING.groupby("status").head(2), "risk: bad"),
    "fixed": (TRAINING, 'risk: bad\nrequire: [{when: {age: "< 18"}, then: {status: bad}}]'),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_it_is_an_ordinary_policy(kind, spec, cli):
    table, keys = KINDS[kind]
    targets = "targets: [python, text, markdown, html, javascript, sql:sqlite, table]"
    assert cli("build", spec(f"{keys}\n{targets}", table)).status == 0
    assert cli("check", "loans.yaml").status == 0
    loaded, module = (
        rulegen.load("generated/loans.model.json"),
        import_file(Path("generated/loans.py")),
    )
    taken_over = rulegen.train("generated/loans.table.yaml")
    assert list(loaded.decisions) == ["points", "risk", "status"]
    assert loaded.fingerprint == rulegen.train("loans.yaml").fingerprint
    for row in table[:100].to_dict("records"):
        assert loaded.classify(row) == module.classify(row) == taken_over.classify(row)
    assert cli("diff", "generated/loans.model.json", "generated/loans.table.yaml").status == 0
    assert cli("evaluate", "generated/loans.model.json", "loans.csv").status == 0


@pytest.mark.slow
def test_another_policy_can_use_it(spec):
    Path("offer.yaml").write_text("decisions:\n  score: {model: loans.yaml}\n  rate: 3 + points\n")
    row = TRAINING.iloc[0].to_dict()
    points = rulegen.train(spec("risk: bad")).classify(row).points
    assert rulegen.train("offer.yaml").classify(row) == 3 + points


@pytest.mark.slow
def test_the_summary_and_the_sheets_give_the_figures(spec, cli, model):
    out = cli(
        "build", spec("targets: [text, markdown, html]"), "--risk", "bad", "--flag", "share=10%"
    ).out
    sheets = [
        Path(f"generated/loans.rules.{end}").read_text("utf-8") for end in ("txt", "md", "html")
    ]
    for text in (out, *sheets):
        assert f"ROC AUC is {get_ranking(model, 'points').auc:.3f}" in text
        for band in get_ranking(model, "risk").bands:
            assert re.search(rf"{band.share:.1%}.*{band.lift:.2f}.*{band.recall:.1%}", text)
    assert cli("check", "loans.yaml").status == 0
    gains, calibration = (
        [(float(x), float(y)) for x, y in re.findall(r'cx="(.*?)" cy="(.*?)"', chart)]
        for chart in re.findall(
            r'aria-label="(?:Gains|Calibration)".*?</svg>', sheets[2], re.DOTALL
        )
    )
    assert len(gains) == len(calibration) == len(model.decisions["risk"].rules)
    recalls = [(250 - y) / 240 for _, y in gains]
    assert recalls == pytest.approx([b.recall for b in get_ranking(model, "risk").bands], abs=0.001)


@pytest.mark.slow
def test_an_unreachable_target_is_reported(spec, cli):
    result = cli("build", spec("risk: bad\nflag: {precision: 99%}"))
    assert (
        "warning: loans.yaml:3: no line flags cases with a precision of at least 99%" in result.out
    )
    assert "which it misses" in Path("generated/loans.rules.txt").read_text("utf-8")


@pytest.mark.parametrize(
    ("keys", "table", "expected"),
    [
        ("risk: bda", TRAINING, "loans.yaml:2: `bda` is not an outcome of `status`"),
        ("risk: own\noutcome: home", TRAINING, "loans.yaml:2: `risk` needs an outcome with two"),
        ("flag: {share: 5%}", TRAINING, "loans.yaml:2: `flag` draws a line"),
        ("risk: bad\nflag: {share: 5}", TRAINING, "loans.yaml:3: the share to flag must be"),
        ("risk: bad\nflag: {share: many}", TRAINING, "loans.yaml:3: the share to flag must be"),
        ("risk: bad\nflag: 5%", TRAINING, "loans.yaml:3: `flag` must be one `share`"),
        ("risk: bad\nflag: {share: 5%, recall: 5%}", TRAINING, "loans.yaml:3: `flag` must be one"),
        (
            "risk: bad\nflag: {share: 5%}\ncosts: balanced",
            TRAINING,
            "loans.yaml:3: `flag` and `costs`",
        ),
        ("risk: bad\nmethod: id3", TRAINING, "loans.yaml:3: `method` does nothing"),
        (
            "risk: bad",
            TRAINING.rename(columns={"late": "Points"}),
            "loans.csv:1: the column `Points`",
        ),
        (
            "risk: bad",
            TRAINING.rename(columns={"status": "risk"}),
            "loans.csv:1: the column `risk`",
        ),
        (
            "risk: bad\nrequire:\n- {higher: age, never_lowers: risk}\n"
            "- {higher: age, never_raises: points}",
            TRAINING,
            "loans.yaml:5: the points cannot both rise and fall",
        ),
    ],
)
def test_mistakes_are_located(keys, table, expected, spec, cli):
    result = cli("build", spec(keys, table))
    assert result.status == 2
    assert expected in result.err


def test_risk_cannot_be_a_function():
    functions = {"status": {"examples": TRAINING, "risk": "bad"}}
    with pytest.raises(rulegen.RulegenError, match="a spec of their own"):
        rulegen.train({"functions": functions, "decisions": {"one": "1"}})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trend", "order", "sign"),
    [
        ({"never_raises": "points"}, ["good", "bad"], -1),
        ({"never_lowers": "risk"}, ["good", "bad"], 1),
        ({"never_lowers": "status"}, ["good", "bad"], 1),
        ({"never_lowers": "status"}, ["bad", "good"], -1),
    ],
)
def test_a_trend_limits_the_search(trend, order, sign, model):
    ages = pd.DataFrame({"age": range(16, 80)}).assign(debt=70, home="rent", late=1, status="")
    assert {*np.sign(np.diff(decide(model, ages).points))} == {-1, 0, 1}
    attributes = {"status": {"type": "ordered", "values": order}}
    steered = rulegen.train(
        TRAINING, risk="bad", attributes=attributes, require=[{"higher": "age", **trend}]
    )
    assert {*np.sign(np.diff(decide(steered, ages).points))} == {0, sign}


@pytest.mark.slow
def test_a_fixed_outcome_is_kept_to_and_counts_towards_the_target():
    require = [
        {"when": {"age": "< 20"}, "then": {"status": "bad"}},
        {"when": {"age": ">= 20", "home": "own"}, "then": {"status": "not bad"}},
    ]
    model = rulegen.train(TRAINING, risk="bad", flag={"share": 0.15}, require=require)
    flagged, line = decide(model).status == "bad", get_ranking(model, "status").flagging
    assert flagged[UNSEEN.age < 20].all()
    assert not flagged[(UNSEEN.age >= 20) & (UNSEEN.home == "own")].any()
    assert line.share == pytest.approx((decide(model, TRAINING).status == "bad").mean(), abs=1e-6)
    assert 0.1 < line.share <= 0.15
    assert line.precision == pytest.approx(BAD[flagged].mean(), abs=0.06)
    assert line.recall == pytest.approx(flagged[BAD].mean(), abs=0.05)
    assert line.accuracy == pytest.approx((flagged == BAD).mean(), abs=0.03)


@pytest.mark.slow
def test_a_requirement_that_cannot_constrain_learning_is_reported_and_checked(spec, cli):
    result = cli("build", spec('risk: bad\nrequire: [{when: {late: 0}, then: {risk: "< 0.01"}}]'))
    assert result.status == 1
    assert "does not hold" in result.out
    assert "loans.yaml:3: `risk` cannot learn to keep this requirement" in result.out


@pytest.mark.slow
def test_reasons_are_the_largest_parts(model):
    rows = UNSEEN[:200]
    actual = decide(model, rows, reasons=2)
    for row, *cells in zip(
        rows.to_dict("records"), actual["reason 1"], actual["reason 2"], strict=True
    ):
        explained = model.explain(row)
        step = explained.steps["points"]
        parts = sorted(zip(step.rules, step.parts, strict=True), key=lambda part: -part[1])
        assert [reason[:2] for reason in explained.reasons] == [p for p in parts if p[1] > 0]
        assert [c for c in cells if isinstance(c, str)] == [*map(str, explained.reasons[:2])]


@pytest.mark.slow
def test_reasons_on_the_command_line(spec, cli):
    cli("build", spec("risk: bad"))
    Path("new.csv").write_text("age,debt,home,late\n20,90,rent,3\n20,90,boat,3\n")
    arguments = ("new.csv", "--reasons", "2", "--invalid", "mark")
    actual = pd.read_csv(io.StringIO(cli("classify", "generated/loans.model.json", *arguments).out))
    assert actual["reason 2"].notna().tolist() == [True, False]
    assert (
        "reasons come from a points table" in cli("classify", spec("max_rules: 2"), *arguments).err
    )


@pytest.mark.slow
def test_a_few_more_rows_change_little_and_drift_is_followed(model):
    more = pd.concat([TRAINING, draw_loans(60, seed=2)])
    again = rulegen.train(more, risk="bad", flag={"share": "10%"}, start=model)
    assert [(r.id, r.condition_texts) for r in again.decisions["points"].rules] == [
        (r.id, r.condition_texts) for r in model.decisions["points"].rules
    ]
    assert (decide(again).status != decide(model).status).mean() < 0.01
    drifted = rulegen.train(draw_loans(3000, seed=3, renting=-1.5), risk="bad", start=model)
    by_home = decide(drifted).groupby("home").risk.mean()
    assert by_home["rent"] < by_home["own"]


@pytest.mark.slow
def test_check_repeats_a_build_that_replaced_its_start(spec, cli):
    path = "generated/loans.model.json"
    cli("build", spec("risk: bad"))
    spec("risk: bad", draw_loans(3000, seed=4))
    assert "note: Kept " in cli("build", "loans.yaml", "--from", path).out
    assert (
        json.loads(Path(path).read_text())["fingerprint"] != rulegen.train("loans.yaml").fingerprint
    )
    assert cli("check", "loans.yaml").status == 0
    assert cli("diff", path, "loans.yaml").status == 0
    spec("risk: bad", draw_loans(3000, seed=5))
    assert cli("check", "loans.yaml").status == 1


@pytest.mark.slow
def test_from_takes_rules_of_the_same_kind(spec, cli):
    cli("build", spec("risk: bad"), "-o", "points")
    cli("build", spec("max_rules: 3"), "-o", "list")
    assert (
        "a points table, and this spec learns none"
        in cli("build", "loans.yaml", "--from", "points/loans.model.json").err
    )
    assert (
        "a rule list, and this spec learns none"
        in cli("build", spec("risk: bad"), "--from", "list/loans.model.json").err
    )
    assert "takes a model file" in cli("build", "loans.yaml", "--from", "loans.yaml").err


@pytest.mark.slow
@pytest.mark.parametrize(("risky", "other"), [("bad", "good"), (1, 0), (False, True)])
def test_the_estimator_gives_calibrated_probabilities(risky, other, tmp_path):
    X, new = TRAINING.drop(columns="status"), UNSEEN.drop(columns="status")
    fitted = RuleClassifier(risk=risky).fit(X, np.where(TRAINING.status == "bad", risky, other))
    column, actual = list(fitted.classes_).index(risky), fitted.model_.classify_table(new)
    probabilities = fitted.predict_proba(new)[:, column]
    assert (probabilities == actual.risk).all()
    assert (
        np.abs(pd.Series(BAD).groupby(probabilities).transform("mean") - probabilities).mean()
        < 0.03
    )
    assert (fitted.predict(new) == actual.outcome).all()
    assert (fitted.classes_[(fitted.decision_function(new) > 0) * 1] == fitted.predict(new)).all()
    assert [fitted.model_.rules[i].outcome for i in fitted.apply(new[:50])] == [*probabilities[:50]]
    assert fitted.feature_importances_.sum() == pytest.approx(1)
    assert rulegen.load(rulegen.build(fitted.model_, out=tmp_path).files[-1]).final


@pytest.mark.parametrize("risky", ["bad", "good"])
def test_the_decision_function_agrees_with_a_required_class(risky):
    X = TRAINING.drop(columns="status")[:1000]
    require = [{"when": {"late": ">= 2"}, "then": {"status": risky}}]
    fitted = RuleClassifier(risk=risky, require=require).fit(X, TRAINING.status[:1000])
    assert (fitted.classes_[(fitted.decision_function(X) > 0) * 1] == fitted.predict(X)).all()


def test_overlapping_rules_of_format_2_are_kept_as_bands(tmp_path):
    earlier, rows = DATA / "format2" / "arrears.model.json", RULES / "lending" / "past.csv"
    built = rulegen.build(rows, tmp_path, risk="yes", start=earlier, targets=["table"])
    assert "Kept 6 of the earlier 6 rules." in built.notes
    old, new = (x.classify_table(pd.read_csv(rows)) for x in (rulegen.load(earlier), built.model))
    assert [*old.points] == [*new.points]


def test_the_counts_in_an_exported_table_are_not_listed_as_edits(tmp_path, cli):
    rulegen.build(RULES / "lending" / "past.csv", tmp_path, risk="yes", targets=["table"])
    table = tmp_path / "past.table.points.tsv"
    table.write_text(table.read_text().replace("\t11\t", "\t12\t", 1))
    report = cli("diff", tmp_path / "past.model.json", tmp_path / "past.table.yaml").out
    assert len(re.findall(r"^ +\+ .*→ points", report, re.MULTILINE)) == 1
