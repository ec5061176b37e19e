"""What the commands say of a whole policy."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

import rulegen
from tests.helpers import RULES

TAX = """\
attributes:
  income: {type: number, min: 0, places: 2}
decisions:
  allowance: max(0, 12570 - floor(max(0, income - 100000) / 2))
  taxable: max(0, income - allowance)
  tax:
    places: 2
    table:
      - [taxable, tax]
      - ["<= 37700", "= taxable * 0.2"]
      - ["> 37700", "= 7540 + (taxable - 37700) * 0.4"]
  net: income - tax
outcome: [tax, net]
"""
APPLICATIONS = """\
born,applied,income,debt,amount,job,missed,decision,reasons
1990-02-01,2030-05-31,48000,9600,15000,salaried,0,approve,[]
2015-02-01,2030-05-31,48000,9600,15000,none,0,decline,"[""under age"", ""no income from work""]"
"""


def write(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def edit(name, old, new):
    text = Path(name).read_text("utf-8")
    assert old in text
    write(name, text.replace(old, new))


@pytest.fixture
def lending(cli):
    shutil.copytree(RULES / "lending", "lending")
    shutil.copy(RULES / "generated" / "lending.model.json", "old.model.json")
    return shutil.copy(RULES / "lending.yaml", "lending.yaml")


def test_a_result_that_was_respelled_upstream_is_found(cli):
    write("a.tsv", "x\tband\n< 5\tlow\n>= 5\thihg\n")
    write("b.tsv", "band\tprice\nlow\t1\nhigh\t2\n")
    spec = "decisions: {band: {table: a.tsv}, price: {table: b.tsv}}"
    result = cli("build", write("spec.yaml", spec))
    assert result.status and "high" in result.out + result.err
    edit("a.tsv", "hihg", "high")
    assert cli("build", "spec.yaml").status == 0


def test_a_hole_between_points_and_an_unused_decision_are_warnings(cli):
    points = '{hit_policy: sum, table: [[x, points], ["< 5", 1], ["> 7", 2]]}'
    spec = (
        f"decisions: {{score: {points}, spare: x + 1}}\noutcome: score\nattributes: {{x: number}}"
    )
    report = json.loads(cli("build", write("spec.yaml", spec), "--json").out)
    assert report["ok"] and len(report["warnings"]) == 2
    assert "5..7" in str(report["warnings"]) and "spare" in str(report["warnings"])


@pytest.mark.parametrize(
    ("type", "below", "above", "is_fault"),
    [
        ("number", "< 5", "> 5", True),
        ("integer", "< 5", "> 5", True),
        ("integer", "< 5", ">= 6", True),
        ("number", "1..5", "6..10", True),
        ("number", "0", "1..10", True),
        ("number", "<= 99.99", ">= 100", True),
        ("date", "< 2030-01-01", "> 2030-01-01", True),
        ("time", "<= 11:59", ">= 12:00", True),
        ("integer", "<= 2", ">= 4", False),
        ("number", "< 1", "> 2", False),
        ("number", "<= 100", ">= 200", False),
        ("number", "<= 0.25", ">= 0.75", False),
        ("number", "1", "2", False),
        ("time", "<= 06:00", ">= 22:00", False),
    ],
)
def test_a_hole_between_adjacent_limits_is_a_fault(type, below, above, is_fault):
    table = [["x", "points"], [below, 1], [above, 2]]
    spec = {"attributes": {"x": type}, "hit_policy": "sum", "table": table}
    if is_fault:
        with pytest.raises(rulegen.FindingsError, match="leave a hole"):
            rulegen.train(spec)
        spec["partial_bands"] = "x"
    assert "leave a hole" in str(rulegen.train(spec).warnings)


def test_a_broken_requirement_is_traced_through_its_rows(cli, lending):
    edit("lending/reasons.tsv", "< 18", "< 17")
    edit(lending, "2013-06-01", "2015-06-01")
    result = cli("check", lending)
    assert result.status == 1
    for words in ("A minor cannot sign a loan", "age = 17", "(final.tsv:", "born="):
        assert words in result.out + result.err


def test_a_trend_is_proved_through_rounding_or_broken_by_one_penny(cli):
    rises = "require:\n  - {higher: income, never_lowers: %s}\n"
    assert cli("build", write("tax.yaml", TAX + rises % "tax")).status == 0
    model = rulegen.load("generated/tax.model.json")
    assert "never lowers tax" in str(model.requirements[0])
    assert "never lowers tax" in Path("generated/tax.rules.txt").read_text("utf-8")
    (finding,) = json.loads(cli("check", write("tax.yaml", TAX + rises % "net"), "--json").out)[
        "findings"
    ]
    low, high = finding["example"], finding["compared_with"]
    assert low["income"] < high["income"] and model.classify(low).net > model.classify(high).net


def test_a_requirement_that_cannot_be_settled_fails(cli, monkeypatch):
    monkeypatch.setattr("rulegen.analysis.smt.solver.BUDGET", 200)
    spec = write("tax.yaml", TAX + "require: [{higher: income, never_lowers: tax}]")
    result = cli("build", spec, "--json")
    assert result.status == 1 and not Path("generated").exists()
    assert [finding["kind"] for finding in json.loads(result.out)["findings"]] == ["unproved"]


def test_a_single_table_is_held_to_its_requirements():
    minors = {"when": {"age": "< 18"}, "then": {"decision": "decline"}}
    assert rulegen.train(RULES / "loan.yaml", require=[minors]).requirements
    with pytest.raises(rulegen.FindingsError, match="does not hold"):
        rulegen.train(RULES / "loan.yaml", require=[minors | {"then": {"decision": "refer"}}])


@pytest.mark.slow
def test_the_generated_tests_fail_if_the_module_breaks_a_requirement(cli, lending):
    assert cli("build", lending).status == 0
    edit("generated/lending.py", "if age < 18:", "if age < -1000:")
    command = [sys.executable, "-m", "pytest", "-q", "-k", "require", "generated"]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 1


@pytest.mark.slow
def test_a_spec_that_needs_no_solver_never_imports_it(cli):
    spec = write("fee.yaml", "attributes: {x: number}\ndecisions: {fee: x * 2}")
    builds = f"[rulegen.build(s, 'out') for s in ({spec!r}, {str(RULES / 'loan.yaml')!r})]"
    code = f"import rulegen, sys; {builds}; sys.exit('z3' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_a_policy_that_was_split_and_renamed_is_no_different(cli):
    merged = "min(base, 37700) * 0.2 + max(0, base - 37700) * 0.4"
    other = TAX[: TAX.index("  allowance")] + (
        "  taper: floor(max(0, income - 100000) / 2)\n"
        "  base: max(0, income - max(0, 12570 - taper))\n"
        f"  tax: round({merged}, 2)\n  net: income - tax\noutcome: [tax, net]\n"
    )
    result = cli("diff", write("old.yaml", TAX), write("new.yaml", other))
    assert result.status == 0 and "No difference" in result.out, result
    edit("new.yaml", "12570", "13070")
    result = cli(
        "diff", "old.yaml", "new.yaml", "--data", write("pay.csv", "income\n20000\n9000\n")
    )
    assert result.status == 1
    assert "1 of 2 rows" in result.out and "Total tax: 1,486 → 1,386 (-100)" in result.out


@pytest.mark.slow
def test_diff_tells_an_edit_that_matters_from_one_that_is_masked(cli, lending):
    edit("lending/points.tsv", "A1\t< 25", "A0\t< 18\tany\tany\tany\t-0\nA1\t18..24")
    edit("lending/points.tsv", "-0", "1")
    result = cli("diff", "old.model.json", lending)
    assert result.status == 0 and "masked" in result.out and "points.tsv:2" in result.out
    edit("lending/final.tsv", "2..4\trefer\n0\t>= 5", "2..5\trefer\n0\t>= 6")
    report = json.loads(cli("diff", "old.model.json", lending, "--json").out)
    assert [change["when"] for change in report["changes"]] == ["decision: approve → refer"]
    effects = {decision["decision"]: decision["effect"] for decision in report["decisions"]}
    assert effects == {"score": "masked", "decision": "matters"}


def test_consult_asks_for_inputs_and_closes_with_the_least_change(cli, lending, monkeypatch):
    answers = "1990-02-01\n2030-05-31\nwhy\n14000\n30000\nsalaried\n10000\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(answers))
    output = cli("consult", "old.model.json").out
    assert "debt goes into ratio = debt / income" in output and "payments missed?" not in output
    assert "decision = decline" in output and "age = 40" in output
    assert "If yearly debt service were 13500" in output


@pytest.mark.parametrize(
    "decisions",
    [
        {"fee": 'if n * 2 < 10 then "none" else if member then "low" else "high"'},
        {
            "double": "n * 2",
            "fee": {
                "table": [
                    ["double", "member", "fee"],
                    ["< 10", "-", "none"],
                    [">= 10", "true", "low"],
                ],
                "gaps": "allow",
            },
        },
    ],
)
def test_the_smallest_change_assumes_each_input_that_its_outcome_needs(cli, monkeypatch, decisions):
    spec = {"attributes": {"n": "integer", "member": "boolean"}, "decisions": decisions}
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n?\n"))
    result = cli("consult", write("spec.yaml", json.dumps(spec)), "--json")
    otherwise = json.loads(result.out)["otherwise"]
    assert otherwise["changed"] == {"n": 5}
    assert rulegen.train(spec).classify({"n": 5, **otherwise["assumed"]}) == otherwise["outcome"]


def test_a_default_title_is_no_edit(cli):
    rows = "age,ticket\n< 18,child\n>= 18,adult\n"
    assert not rulegen.diff(
        write("fares-1.csv", rows), write("fares-2.csv", rows), kind="table"
    ).edits


def test_consult_never_advises_a_change_to_what_cannot_change(cli, monkeypatch):
    table = '[[age, pay, ok], ["< 18", "-", no], [">= 18", "< 5", no], [">= 18", ">= 5", yes]]'
    spec = f"table: {table}\nattributes: {{age: {{type: integer, changeable: false}}}}"
    monkeypatch.setattr("sys.stdin", io.StringIO("17\n9\n"))
    result = cli("consult", write("spec.yaml", spec))
    assert result.status == 0 and "If age" not in result.out


def test_files_frames_and_evaluate(cli, lending):
    data = write("past.csv", APPLICATIONS)
    assert cli("classify", "old.model.json", data, "--steps", "-o", "out.csv").status == 0
    rows = pandas.read_csv("out.csv")
    assert rows["decided_reasons"].tolist() == rows["reasons"].tolist()
    assert rows["age"].tolist() == [40, 15]
    frame = pandas.read_csv(data, parse_dates=["born", "applied"]).iloc[:, :7]
    decided = rulegen.load("old.model.json").classify_table(frame)
    assert decided["decision"].tolist() == ["approve", "decline"]
    assert "100.0%" in cli("evaluate", "old.model.json", data).out


@pytest.mark.slow
def test_a_policy_can_use_another_whole(cli, lending):
    decisions = {
        "loan": {"model": "old.model.json"},
        "clean": 'loan.decision = "approve" and count(reasons) = 0',
    }
    alone = rulegen.train({"decisions": {"loan": decisions["loan"]}})
    assert alone.final == ("loan.decision", "reasons")
    model = rulegen.train({"decisions": decisions})
    records = pandas.read_csv(write("past.csv", APPLICATIONS), parse_dates=["born", "applied"])
    assert [model.classify(record) for record in records.to_dict("records")] == [True, False]


@pytest.mark.slow
def test_a_staircase_of_two_thousand_rows_is_checked():
    rows = [[f"<= {i}", f"<= {2000 - i}", f"step {i % 7}"] for i in range(2000)]
    spec = {"table": [["a", "b", "step"], *rows], "hit_policy": "first", "default": "off"}
    assert rulegen.train(spec).classify({"a": 9.5, "b": 100}) == "step 3"


@pytest.mark.parametrize("formula", ["= null", 'if x > 1 then "" else "padded "'])
def test_the_table_target_keeps_results_that_yaml_would_lose(cli, formula):
    decisions = {"odd": formula, "y": "x + 1"}
    model = rulegen.train({"attributes": {"x": "number"}, "decisions": decisions})
    rulegen.build(model, "out", targets=["table"])
    again = rulegen.train("out/rules.table.yaml")
    assert [again.classify({"x": x}) for x in (1, 2)] == [model.classify({"x": x}) for x in (1, 2)]


def test_a_gap_of_blanks_gets_no_advice_on_decimals(cli):
    spec = "{attributes: {n: {type: number, optional: true}}, table: [[n, o], [not blank, a]]}"
    result = cli("check", write("spec.yaml", spec))
    assert result.status == 1 and "places" not in result.out + result.err
