import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import RULES

LOAN = RULES / "loan.yaml"


@pytest.fixture
def consult(cli, monkeypatch):
    def run(model, answers, *flags):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{answer}\n" for answer in answers)))
        return cli("consult", model, *flags)

    return run


def write_table(text):
    Path("t.csv").write_text(text)
    return "t.csv"


@pytest.mark.slow
def test_a_whole_dialogue_in_a_real_terminal():
    pexpect = pytest.importorskip("pexpect")
    arguments = ["-m", "rulegen", "consult", str(LOAN)]
    with pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=60) as terminal:
        for expected, answer in [
            ("flagged for fraud?", "back"),
            ("no answer to undo", "no"),
            ("How old", "forty"),
            ("Type a whole number from 0 to 120", "41"),
            ("credit score?", "back"),
            ("How old", "40"),
            ("credit score?", "why"),
            ("credit score is below 500", "720"),
            ("1. salaried", "1"),
            ("goes on debt?", "0.5"),
        ]:
            terminal.expect_exact(expected)
            terminal.expect_exact("> ")
            terminal.sendline(answer)
        terminal.expect_exact("decision = refer")
        terminal.expect_exact("G2 (line 19)")
        terminal.expect_exact("If debt to income were at most 0.45: decision = approve (G1)")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0


def test_it_stops_as_soon_as_it_can_decide(consult):
    result = consult(LOAN, ["yes"], "--json")
    verdict = json.loads(result.out)
    assert (result.status, verdict["outcome"], verdict["answers"]) == (
        0,
        "decline",
        {"fraud": True},
    )
    assert result.err.count("\n> ") == 1


@pytest.mark.parametrize("shrug", ["?", "don't know", "Don’t know"])
def test_not_knowing_goes_on_and_ends_with_what_is_possible(consult, shrug):
    result = consult(LOAN, ["no", "40", "720", "retired", shrug])
    assert result.out.endswith(
        "Without debt to income, these outcomes are still possible:\n"
        "  decision = approve, by G3\n"
        "  decision = refer, by G4\n"
    )


def test_blank_is_an_answer_but_an_empty_line_is_not(consult):
    result = consult(LOAN, ["no", "40", "", "blank", "None"], "--json")
    assert "That is no answer" in result.err
    assert json.loads(result.out)["answers"] == {
        "fraud": False,
        "age": 40,
        "score": None,
        "job": "none",
    }


def test_answers_that_run_out_are_an_error(consult):
    result = consult(LOAN, ["no"])
    assert result.status == 2
    assert "ended before one was given for `age`" in result.err


def test_a_value_wins_over_a_command_or_a_number_of_the_same_name(consult):
    model = write_table('side,out\nback,a\n"""2""",b\nfront,c\n')
    assert "out = a" in consult(model, ["back"], "--as", "table").out
    result = consult(model, ["/back", "2"], "--as", "table")
    assert "no answer to undo" in result.out
    assert "\nout = b" in result.out


def test_dates_and_decimal_commas_are_read_as_files_are(consult):
    model = write_table("day;x;out\n< 2020-02-01;< 1,5;a\n")
    flags = ("--as", "table", "--default", "b", "--decimal", ",", "--json")
    result = consult(model, ["01/02/2020", "31 Jan 2020", "1,25"], *flags)
    assert "Write a date as" in result.err
    assert json.loads(result.out)["answers"] == {"day": "2020-01-31", "x": 1.25}


def test_a_case_in_a_gap_is_a_finding(consult):
    result = consult(write_table("x,out\n<1,a\n>5,b\n"), ["2"], "--as", "table", "--gaps", "allow")
    assert result.status == 1
    assert "No rule covers the case." in result.out
    assert "If x were below 1: out = a (R1)" in result.out


@pytest.mark.parametrize("answers", [["3", "y"], ["?", "y"], ["7"]])
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_the_form_of_a_table_does_not_change_its_consultation(consult, answers, flags):
    rows = [["flag", "x", "out"], ["true", "< 5", "a"], ["false", "< 5", "b"], ["-", ">= 5", "c"]]
    table, results = {"table": rows}, set()
    for spec in (table, table | {"gaps": "blank"}, {"decisions": {"out": table}}):
        Path("spec.yaml").write_text(json.dumps(spec))
        results.add(consult("spec.yaml", ["why", *answers], *flags))
    (result,) = results
    assert result.status == 0


def test_a_table_and_a_policy_have_the_same_json_keys(consult):
    table = json.loads(consult(LOAN, ["no", "40", "720", "retired", "0.5"], "--json").out)
    answers = ["1990-02-01", "2030-05-31", "14000", "30000", "salaried", "10000"]
    policy = json.loads(consult(RULES / "generated/lending.model.json", answers, "--json").out)
    assert table.keys() == policy.keys()
    assert table["otherwise"].keys() == policy["otherwise"].keys()
    assert table["steps"] == {"decision": {"outcome": "refer", "rules": ["G4"]}}
    assert table["otherwise"]["conditions"] == ["debt to income is at most 0.4"]
    assert policy["otherwise"]["changed"] == {"debt": 13500}


def test_a_settled_column_of_an_open_decision_is_an_outcome(consult):
    rows = [["x", "a", "b"], ["< 5", "same", "= x"], [">= 5", "same", "= x * 2"]]
    spec = {"decisions": {"y": {"table": rows, "outcome": ["a", "b"]}}, "outcome": "y.a"}
    Path("spec.yaml").write_text(json.dumps(spec))
    assert json.loads(consult("spec.yaml", [], "--json").out)["outcome"] == "same"


def test_a_quotient_is_settled_without_an_input_that_no_longer_matters(consult):
    attributes = {"x": {"type": "integer", "min": 1}, "z": "integer"}
    spec = {"attributes": attributes, "decisions": {"y": "if x > 5 then 3 / x else z"}}
    Path("spec.yaml").write_text(json.dumps(spec))
    assert json.loads(consult("spec.yaml", ["7"], "--json").out)["outcome"] == 3 / 7


@pytest.mark.slow
def test_a_table_does_not_load_the_solver():
    code = "import sys, rulegen.cli; sys.exit(rulegen.cli.run(sys.argv[1:]) or 'z3' in sys.modules)"
    command = [sys.executable, "-c", code, "consult", LOAN]
    subprocess.run(command, input=b"no\nwhy\n40\n720\nretired\n0.5\n", check=True)
