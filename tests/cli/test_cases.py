"""`rulegen test`, and the spec's cases in generated tests and on the sheets."""

import json
import sqlite3
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import rulegen
from tests.helpers import RULES

LOAN = """\
attributes:
  age: {type: integer, min: 0, max: 120}
  debt: {type: number, min: 0}
  job: {values: [salaried, none], optional: true}
hit_policy: first
table:
  - [id, age, debt, job, decision]
  - [young, "< 18", "-", "-", decline]
  - [indebted, "-", "> 0.5", "-", refer]
  - [employed, "-", "-", salaried, approve]
  - [other, "-", "-", "-", refer]
"""
ORDER = """\
attributes:
  customer: {fields: {tier: {values: [gold, plain]}, since: date}}
  lines: {items: {fields: {price: {type: number, min: 0, max: 1000, places: 2}}}, max_items: 5}
functions:
  postage:
    parameters: {amount: number}
    table:
      - [amount, fee]
      - ["< 0", 99]
      - ["[0..50)", 5]
      - [">= 50", 0]
  with postage:
    parameters: {amount: number}
    formula: amount + postage(amount)
decisions:
  rate:
    for_each: lines
    table:
      - [price, share]
      - ["< 100", 1]
      - [">= 100", 0.5]
  net: sum(for line in lines return line.price * line.rate)
  total: if customer.tier = "gold" and year(customer.since) < 2020 then net else with postage(net)
outcome: total
"""
PLAIN = {"tier": "plain", "since": "2021-01-01"}


@pytest.fixture
def run(cli):
    Path("loan.yaml").write_text(LOAN)
    Path("order.yaml").write_text(ORDER)

    def run_with_json(*arguments):
        result = cli("test", *arguments, "--json")
        return result.status, json.loads(result.out)

    return run_with_json


def list_uncovered(report):
    return [(entry["decision"], entry["rule"]) for entry in report["uncovered"]]


def list_suggested_lines(output):
    return output.partition("Check each")[2].splitlines()[1:]


def test_failure_has_location_expectation_and_rule(run, cli):
    Path("cases.csv").write_text(
        "id,age,debt,job,decision,invalid\n"
        "minor,17,0,none,decline,\n"
        "wrong,30,0.9,salaried,approve,\n"
        "negative,-1,0,none,,true\n"
        "accepted,30,0,,,yes\n"
        "too old,130,0,,refer,\n"
    )
    status, report = run("loan.yaml", "cases.csv", "--junit", "out.xml")
    assert (status, report["passed"], report["failed"]) == (1, 2, 3)
    assert list_uncovered(report) == [("decision", "employed"), ("decision", "other")]
    wrong, accepted, too_old = report["failures"]
    assert (wrong["line"], wrong["expected"]) == (3, {"decision": "approve"})
    assert (wrong["actual"], wrong["rules"]) == ({"decision": "refer"}, {"decision": ["indebted"]})
    assert (accepted["expected"], too_old["actual"]) == (None, None)
    expected = (
        "cases.csv:3: case `wrong` expected decision = approve, but rule indebted gives refer"
    )
    assert expected in cli("test", "loan.yaml", "cases.csv").out
    tests = ElementTree.parse("out.xml").findall(".//testcase")
    assert [x.get("name") for x in tests if len(x)] == ["wrong", "accepted", "too old"]
    assert run("loan.yaml", "cases.csv", "--junit", "cases.csv")[0] == 2


@pytest.mark.parametrize(
    "text",
    [
        "Test case;Age;Debt;Job;Expected result;Comments\nA;30;0,75;;refer;x\nB;17;0;;decline;\n",
        "Cases\n\nNo.,age,debt,decision (expected),owner\nAdults,,,,\n1,30,0.75,refer,Q\n"
        "2,17,0,decline,Q\n",
        ",Inputs,,Expected results\nid,age,debt,decision\nA,30,0.75,refer\nB,17,0,decline\n",
        "case,A,B\nage,30,17\ndebt,0.75,0\nexpected,refer,decline\n",
    ],
)
def test_layouts(run, text):
    Path("cases.csv").write_text(text)
    status, report = run("loan.yaml", "cases.csv")
    assert (status, report.get("passed"), report.get("coverage")) == (0, 2, 50), report


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,debt,decision\n", "has no cases"),
        ("age,debt,decison\n17,0,approve\n", "`decison` is no input or decision"),
        ("age,debt,verdict\n17,0,approve\n", "no column holds an expected result"),
        ("age,debt,jobb,decision\n17,0,none,decline\n", "`jobb` is no input"),
        ("age,debt,decision\n17,0,\n", "expects nothing"),
        ("age,debt,decision,invalid\n17,0,decline,true\n", "both a refusal and a result"),
    ],
)
def test_vacuous_run_is_an_error(run, text, message):
    Path("cases.csv").write_text(text)
    status, report = run("loan.yaml", "cases.csv")
    assert status == 2 and message in report["error"]["message"]
    assert run("loan.yaml")[0] == 2


def test_refusal_must_hold_for_inputs_that_are_left_out(run):
    spec = LOAN + "preconditions: [age > 0 or debt > 1]\nexpect:\n"
    Path("loan.yaml").write_text(spec + "  - {age: 0, debt: 1, invalid: true}\n")
    assert run("loan.yaml")[0] == 0
    Path("loan.yaml").write_text(spec + "  - {age: 0, invalid: true}\n")
    assert run("loan.yaml")[1]["failures"][0]["input"]["debt"] > 1
    with pytest.raises(rulegen.FindingsError, match="expected a refusal"):
        rulegen.train("loan.yaml")


def test_json_values_keep_their_types(run):
    rows = [{"age": "30", "debt": 0, "invalid": True}, {"age": 30, "debt": 0, "outcome": "refer"}]
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert run("loan.yaml", "cases.jsonl")[1]["passed"] == 2
    assert run("loan.yaml", "cases.jsonl", "--min-coverage", "25%")[0] == 0
    assert run("loan.yaml", "cases.jsonl", "--min-coverage", "25.1")[0] == 1


def test_coverage_counts_only_what_expected_results_depend_on(run):
    model = rulegen.train("order.yaml")

    def list_missed(**case):
        report = rulegen.test(model, [{"lines": [{"price": 10}], **case}])
        assert report
        return [f"{decision} {rule}" for decision, rule in report.uncovered]

    no_postage = ["rate R2", "postage R1", "postage R2", "postage R3"]
    assert list_missed(customer=PLAIN, total=15) == ["rate R2", "postage R1", "postage R3"]
    assert list_missed(customer=PLAIN, net=10) == no_postage
    assert list_missed(customer={"tier": "gold", "since": "2001-01-01"}, total=10) == no_postage


def test_failing_case_of_a_function_is_counted(run):
    spec = ORDER.replace("    table:", "    expect: [{amount: -1, fee: 98}]\n    table:", 1)
    Path("order.yaml").write_text(spec)
    status, report = run("order.yaml")
    assert (status, report["failed"], report["failures"][0]["rules"]) == (1, 1, {"postage": ["R1"]})
    with pytest.raises(rulegen.FindingsError, match="expected postage = 98"):
        rulegen.train("order.yaml")


@pytest.mark.slow
@pytest.mark.parametrize("file", ["order.yaml", "cases.jsonl", "cases.csv"])
def test_suggestions_cover_the_reachable_rules(run, cli, file):
    case = json.dumps({"customer": PLAIN, "lines": [], "total": 5})
    text = {
        "order.yaml": f"{ORDER}expect:\n  - {case}\n",
        "cases.jsonl": f"{case}\n",
        "cases.csv": "id,customer.tier,customer.since,lines,expected\nA,plain,2021-01-01,[],5\n",
    }[file]
    Path(file).write_text(text)
    arguments = dict.fromkeys(("order.yaml", file))
    output = cli("test", *arguments, "--suggest").out
    assert "Rule R1 of postage is unreachable" in output
    Path(file).write_text(text + "\n".join(list_suggested_lines(output)))
    status, report = run(*arguments)
    assert (status, report["passed"], list_uncovered(report)) == (0, 4, [("postage", "R1")])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["loan", "invoice", "late_fee", "household", "warning_score"])
def test_suggestions_for_the_examples_pass_and_cover(run, name):
    report = run(str(RULES / f"{name}.yaml"), "--suggest")[1]
    found = [x for x in report["suggestions"] if not x["unreachable"]]
    assert report["ok"] and len(report["suggestions"]) == len(report["uncovered"])
    model = rulegen.train(RULES / f"{name}.yaml")
    for suggestion in found:
        result = rulegen.test(model, [suggestion["case"]])
        assert result and (suggestion["decision"], suggestion["rule"]) not in result.uncovered


@pytest.mark.slow
def test_suggestions_keep_to_the_columns_and_conventions_of_the_file(run, cli):
    Path("order.yaml").write_text(ORDER.replace("outcome: total", "outcome: [net, total]"))
    text = "lines;customer.since;customer.tier;total\n[];13.02.2021;plain;5,0\n"
    Path("cases.csv").write_text(text)
    output = cli("test", "order.yaml", "cases.csv", "--suggest").out
    Path("cases.csv").write_text(text + "\n".join(list_suggested_lines(output)))
    status, report = run("order.yaml", "cases.csv")
    assert status == 0 and list_uncovered(report) == [("postage", "R1")], report


EXPECT = """\
expect:
  - {id: typical, age: 77, debt: 0.125, job: salaried, decision: approve}
  - {id: too old, age: 777, debt: 0, job: none, invalid: true}
  - {age: many, debt: 0, job: none, invalid: true}
  - {age: [1], debt: "", invalid: true}
"""


@pytest.mark.slow
def test_generated_tests_run_the_cases(run):
    Path("loan.yaml").write_text(LOAN + EXPECT)
    rulegen.build("loan.yaml", "out", targets=["tests", "javascript", "sql:sqlite"])
    for name in ("test_loan.py", "loan.test.mjs", "loan.sqlite.self-test.sql"):
        text = Path("out", name).read_text()
        assert "0.125" in text and "777" in text
    assert sqlite3.connect(":memory:").execute(text).fetchall() == []
    subprocess.run([sys.executable, "-m", "pytest", "-k", "expected"], cwd="out", check=True)


@pytest.mark.slow
@pytest.mark.parametrize("file", ["loan.table.yaml", "loan.rules.xlsx"])
def test_exports_keep_ids_and_refusals(run, file):
    Path("loan.yaml").write_text(LOAN + EXPECT)
    rulegen.build("loan.yaml", "out", targets=["table", "xlsx"])
    report = rulegen.test(f"out/{file}")
    assert report and [case.id for case in report.cases] == ["typical", "too old", "", ""]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "summary"),
    [("en", "4 of 4. Rules that they cover: 1 of 4."), ("ja", "4件中1件"), ("zh", "1 条")],
)
def test_sheets_state_the_cases_and_their_rules(run, language, summary):
    Path("loan.yaml").write_text(LOAN + EXPECT)
    rulegen.build("loan.yaml", "out", targets=["text", "markdown", "html"], language=language)
    for suffix in ("txt", "md", "html"):
        section = Path(f"out/loan.rules.{suffix}").read_text().partition(summary)[2]
        assert 0 < section.index("employed") < section.index("young")


LEASE = """\
attributes:
  signed: date
  lease: {optional: true, fields: {rent: number, is_new: {type: boolean, optional: true}}}
decisions:
  rate: if lease.is_new and year(signed) > 2000 then 0.094 else 0
  tax: 2250.5 + rate
outcome: [rate, tax]
"""


def run_lease_cases(run, file, text):
    Path("lease.yaml").write_text(LEASE)
    Path(file).write_text(text, encoding="utf-8")
    return run("lease.yaml", file)[1]


@pytest.mark.parametrize("key", ["isNew", "is_nwe", "Is New", "is_ne"])
def test_misspelt_optional_field_fails_its_case(run, key):
    case = {"signed": "2030-01-01", "lease": {"rent": 1, key: True}, "rate": 0}
    (failure,) = run_lease_cases(run, "cases.jsonl", json.dumps(case))["failures"]
    assert f"has no field `{key}`. Rename it to `is_new`" in failure["message"]


def test_unknown_field_is_reported_in_a_note(run):
    case = {"signed": "2030-01-01", "lease": {"rent": 1, "landlord": "A"}, "rate": 0}
    report = run_lease_cases(run, "cases.jsonl", json.dumps(case))
    assert report["passed"] == 1
    assert "`lease.landlord`" in report["notes"][0]


def test_expected_result_may_have_a_unit(run):
    text = """\
signed,lease.rent,lease.is_new,rate,tax
2030-01-01,1,true,9.4%,
2030-01-01,1,false,0%,"£2,250.50"
2030-01-01,1,true,0.094%,
"""
    report = run_lease_cases(run, "cases.csv", text)
    assert (report["passed"], [x["line"] for x in report["failures"]]) == (2, [4])


def test_json_case_is_refused_as_decide_json_refuses_it(run):
    case = {"signed": "2030-01-01T00:00:00", "invalid": True}
    assert run_lease_cases(run, "cases.jsonl", json.dumps(case))["passed"] == 1


def test_log_lines_and_nested_results_are_cases(run):
    Path("lease.yaml").write_text(LEASE)
    document = {"signed": "2030-01-01", "lease": {"rent": 1, "is_new": True}, "tax": 1}
    cases = [
        {"input": document, **rulegen.train("lease.yaml").decide_json(document)},
        {"id": "old", "signed": "1999-01-01", "expected": {"rate": 0.094}},
    ]
    report = run_lease_cases(run, "cases.jsonl", "\n".join(map(json.dumps, cases)))
    (failure,) = report["failures"]
    assert (report["passed"], report["notes"]) == (1, [])
    assert (failure["id"], failure["line"], failure["actual"]) == ("old", 2, {"rate": 0})


ECHO = """\
attributes:
  input: {fields: {code: {type: text, normalize: false}}}
  name: {type: text, normalize: false}
  steps: {items: text}
decisions:
  outcome: name + input.code
  size: string length(name)
  parts: 'for step in steps return {head: substring before(step, "-")}'
"""


@pytest.mark.parametrize("is_parsed", [False, True])
def test_rules_pass_their_own_log_and_fail_an_edited_line(tmp_path, is_parsed):
    (spec := tmp_path / "echo.yaml").write_text(ECHO)
    model, lines = rulegen.train(spec), []
    for text in ("", " ", " a ", "null", "blank", "a\r\nb", "e\u0301", "x"):
        document = {"input": {"code": ""}, "name": text, "steps": [text, f"{text}-1"]}
        lines.append({"input": document, **model.decide_json(document)})
    lines.append(lines[0] | {"outcome": lines[0]["outcome"] | {"outcome": None}})
    (log := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    report = rulegen.test(model, lines if is_parsed else log)
    assert (report.passed, [failure.line for failure in report.failures]) == (8, [9])


def test_padding_counts_in_a_cell_of_an_input_that_is_not_normalized(tmp_path):
    (spec := tmp_path / "echo.yaml").write_text(ECHO)
    (cases := tmp_path / "cases.csv").write_text('name,size\n" a ",3\na,1\n')
    assert rulegen.test(spec, cases).passed == 2


def test_failure_names_the_inputs_that_the_case_omits(run, cli):
    Path("lease.yaml").write_text(LEASE + "expect: [{signed: 2030-01-01, rate: 0}]")
    assert run("lease.yaml")[1]["failures"][0]["omitted"] == ["lease"]
    for command in ("test", "check"):
        result = cli(command, "lease.yaml")
        assert "The case omits `lease`" in result.out + result.err


def test_show_prints_the_cases_as_the_sheet_does(cli):
    Path("loan.yaml").write_text(LOAN + "expect: [{age: 9, decision: decline}]")
    assert cli("build", "loan.yaml", "--target", "text").status == 0
    output = cli("show", "loan.yaml").out
    assert "Test cases that passed: 1 of 1." in output
    assert output == Path("generated/loan.rules.txt").read_text(encoding="utf-8")


def test_an_input_with_dots_is_read_from_nested_objects(run):
    attributes = "attributes: {loan.amount: {type: number, optional: true}}"
    Path("fee.yaml").write_text(f"{attributes}\ndecisions:\n  fee: loan.amount * 2")
    cases = [
        {"loan": {"amount": 2}, "fee": 4},
        {"input": {"loan": {"amount": 3}}, "outcome": {"fee": 6}},
        {"loan.amount": 4, "fee": 8},
    ]
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    report = run("fee.yaml", "cases.jsonl")[1]
    assert (report["passed"], report["failed"], report["notes"]) == (3, 0, [])
