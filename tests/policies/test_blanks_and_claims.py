"""Checks that could pass in silence: constant blanks, empty `expect`, inherited requirements."""

import json
from pathlib import Path

import pytest

import rulegen
from tests.helpers import import_file

INPUTS = {
    "invoiced": "date",
    "paid": "date",
    "n": {"type": "integer", "min": 0, "max": 9},
    "cap": {"type": "number", "optional": True},
}
NEVER = "date(invoiced.year, invoiced.month, invoiced.day + 31)"


def find_faults(source, **keys):
    with pytest.raises(rulegen.FindingsError) as raised:
        rulegen.train(source, **keys)
    return raised.value.findings


def build_table(*rows, **keys):
    return {"table": [["n", "out"], *rows], "hit_policy": "first", **keys}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("decisions", "subject"),
    [
        ({"due": NEVER, "fee": "if paid > due then 40 else 0"}, "`due`"),
        ({"fee": f"if paid > {NEVER} then 40 else 0"}, "the condition of the `if` at character 1"),
        ({"fee": "1 + (if 5 / (n - n) > 1 then 1 else 0)"}, "condition of the `if` at character 6"),
        ({"fee": "if cap = null then (if cap > 3 then 1 else 2) else 3"}, "input that reaches it"),
        ({"fee": f"if n > 3 or paid > {NEVER} then 40 else 0"}, "operand 2 of the `or`"),
        ({"late": f"paid > {NEVER} and n > 3"}, "operand 1 of the `and`"),
        ({"due": f"if n > 3 then {NEVER} else paid"}, "the `then` of the `if`"),
        ({"due": "max(date(2, 12 + paid.day, 1), date(paid.day, 29, paid.year))"}, "`due`"),
        ({"due": "date(paid.year, paid.month, n + 0.5)"}, "`due`"),
        ({"due": "date(1700 + 100 * min(n, 2), 2, 29)"}, "`due`"),
        ({"share": "100 / floor(n / 10)"}, "`share`"),
        ({"out": build_table([1, f"= {NEVER}"], ["-", "= paid"])}, "formula in rule R1 of `out`"),
        ({"out": build_table(["-", "= if n / 0 > 1 then 1 else 2"])}, "of rule R1 of `out`"),
        (
            {"out": build_table(["< (if cap / 0 > 1 then 1 else 2)", 1], ["-", 2])},
            "a cell of `out`",
        ),
        ({"out": build_table(["-", "blank"], ["> 3", 1], hit_policy="sum")}, "`out`"),
    ],
)
def test_what_is_always_blank_is_one_fault(either_search, decisions, subject):
    (finding,) = find_faults({"attributes": INPUTS, "decisions": decisions})
    assert finding.kind == "blank" and subject in finding.message


@pytest.mark.slow
@pytest.mark.parametrize(
    "formula",
    [
        "date(invoiced.year, invoiced.month, invoiced.day + 30)",
        "date(1700 + 100 * min(n, 3), 2, 29)",
        "date(9999 + n, 12, 15.5 * (n + 2))",
        "if invoiced.year = 1777 and n = 7 then paid else null",
        "cap = null or cap > 3 or null",
        "if cap > 3 then 1 else if cap > 2 then 2 else cap",
        "if n > 9 then (if cap > 1 then 1 else 2) else 3",
    ],
)
def test_what_has_a_value_for_some_input_builds(either_search, tmp_path, formula):
    spec = {"attributes": INPUTS, "decisions": {"out": formula}}
    assert rulegen.build(spec, tmp_path).warnings == ()


DOUBLE = "attributes: {n: integer}\ndecisions:\n  double: n * 2\n"


@pytest.mark.parametrize("expect", ["cases.csv", "[]", "[[n, double]]"])
@pytest.mark.parametrize("rows", ["n,double\n", "n,double\n,\n\n"])
def test_an_expect_without_cases_is_an_error(cli, expect, rows):
    Path("cases.csv").write_text(rows)
    Path("double.yaml").write_text(f"{DOUBLE}expect: {expect}\n")
    result = cli("check", "double.yaml")
    assert result.status == 2 and "`expect` has no cases" in result.err
    assert ("cases.csv" if expect == "cases.csv" else "double.yaml") in result.err


@pytest.mark.parametrize("command", ["build", "check"])
def test_a_build_says_how_many_cases_ran(cli, command):
    own = "  half: {formula: n / 2, expect: [{n: 1, half: 0.5}]}\noutcome: double\n"
    Path("double.yaml").write_text(f"{DOUBLE}{own}expect: [[n, double], [1, 2], [2, 4]]\n")
    assert "3 cases under `expect` ran and passed." in cli(command, "double.yaml").out
    assert json.loads(cli(command, "double.yaml", "--json").out)["case_count"] == 3


FEE = """
attributes:
  amount: {type: number, min: 0}
  discount: {type: number, min: 0}
  plan: [basic, gold]
  age: integer
decisions:
  fee: if plan = "gold" then 0 else max(0, amount * 0.1 - discount)
require:
  - {when: {plan: gold}, then: {fee: 0}, note: Gold is free}
  - {when: {age: "< 18"}, then: {amount: '>= FEE * 10'}}
  - {higher: amount, never_lowers: fee}
"""


@pytest.fixture(params=["fee.yaml", "generated/fee.model.json"])
def write_policy(request, cli):
    Path("fee.yaml").write_text(FEE)
    assert cli("build", "fee.yaml").status == 0

    def write(decisions="", keys=""):
        model = f"  late charge: {{model: {request.param}}}\n  total: late charge + 5\n"
        Path("bill.yaml").write_text(f"decisions:\n{model}{decisions}{keys}")
        return "bill.yaml"

    return write


def test_the_requirements_of_a_model_are_kept_under_its_new_name(write_policy):
    spec = write_policy(keys="attributes: {plan: [gold, basic]}\ntargets: [python, text, table]")
    model = rulegen.build(spec).model
    sentences = [
        "Whenever plan is gold, then late charge is 0.",
        "Whenever age is below 18, then amount is at least `late charge` * 10.",
        "With all else the same, raising amount never lowers late charge.",
    ]
    copies = rulegen.load("generated/bill.model.json"), rulegen.train("generated/bill.table.yaml")
    for copy in (model, *copies):
        assert [*map(str, copy.requirements)] == sentences
    assert "Gold is free" in Path("generated/bill.rules.txt").read_text()
    module = import_file(Path("generated/bill.py"))
    assert module.classify({"amount": 100, "discount": 1, "plan": "basic"}) == 14


def test_an_inherited_requirement_is_proved_of_the_policy(write_policy):
    (finding,) = find_faults(write_policy("  discount: if amount > 50 then 9 else 0\n"))
    assert finding.message == "bill.yaml:2: this requirement does not hold"
    assert finding.example["amount"] <= 50 < finding.compared_with["amount"]
    assert "fee.yaml" in finding.remedy


@pytest.mark.slow
def test_an_inherited_requirement_may_be_about_no_case(write_policy):
    assert (
        len(
            rulegen.train(
                write_policy(keys="attributes: {age: {type: integer, min: 18}}")
            ).requirements
        )
        == 3
    )


@pytest.mark.slow
def test_a_trend_in_what_the_policy_computes_is_reported(write_policy):
    build = rulegen.build(write_policy("  amount: abs(net)\n", "attributes: {net: number}"))
    (warning,) = build.warnings
    assert "`amount` is a decision here" in warning.message
    assert len(build.model.requirements) == 2


@pytest.mark.parametrize("gaps", ["allow", "error"])
@pytest.mark.parametrize(("hit_policy", "kind"), [("first", "dead"), ("any", "conflict")])
def test_the_example_of_a_fault_is_outside_the_gaps_of_earlier_tables(gaps, hit_policy, kind):
    rate = {"table": [["n", "rate"], [">= 5", 3]], "gaps": gaps}
    rows = [["> 2", "false", "low"], ["-", "true", "low"], ["-", "true", "high"]]
    fee = {"table": [["rate", "member", "fee"], *rows], "hit_policy": hit_policy}
    faults = find_faults(
        {"attributes": {"n": INPUTS["n"]}, "decisions": {"rate": rate, "fee": fee}}
    )
    (fault,) = (fault for fault in faults if fault.kind == kind)
    assert fault.example["n"] >= 5
