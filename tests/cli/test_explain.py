"""`rulegen explain` and `rulegen.explain`."""

import io
import json

import pytest

import rulegen
from rulegen.analysis.cases.witnesses import find_witnesses
from rulegen.cli import run
from tests.helpers import ROOT, RULES

LOAN, INVOICE = (RULES / "generated" / f"{name}.model.json" for name in ("loan", "invoice"))
APPLICANT = {"fraud": False, "age": 40, "score": 650, "debt": 0.4, "job": "salaried"}
ORDER = {
    "issued": "2030-12-11",
    "customer": {"terms": "standard", "exempt": False},
    "lines": [
        {"price": 2.35, "quantity": 3, "kind": "food"},
        {"price": 19.99, "quantity": 2, "kind": "other"},
    ],
}


@pytest.fixture
def run_explain(tmp_path, capsys):
    def run_command(model, case, *options):
        path = tmp_path / "case.json"
        path.write_text(case if isinstance(case, str) else json.dumps(case), encoding="utf-8")
        status = run(["explain", str(model), str(path), *options])
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run_command


def ask_why_not(spec, case, goal):
    return rulegen.explain(rulegen.train(spec), case, why_not=goal).to_json()["why_not"]


def test_text_has_the_rule_the_failed_condition_and_the_change(run_explain):
    status, text = run_explain(LOAN, APPLICANT, "--why-not", "approve")
    assert status == 0
    assert "    F3 (line 13)\n      IF   fraud flag is no\n" in text
    assert "Not met: debt to income is at most 0.35 (here debt to income = 0.4)" in text
    assert text.endswith("that gets it:\n  credit score: 650 → 700 (at least 700)\n")


@pytest.mark.parametrize(("language", "expected"), [("ja", "不成立: "), ("zh", "不满足：")])
def test_languages(run_explain, language, expected):
    text = run_explain(LOAN, APPLICANT, "--why-not", "approve", "--language", language)[1]
    assert expected in text
    assert " is " not in text.replace("income varies", "")


def test_json_holds_the_audit_record_each_item_and_each_call(run_explain):
    result = json.loads(run_explain(INVOICE, ORDER, "--json")[1])
    assert result.items() >= rulegen.load(INVOICE).decide_json(ORDER).items()
    trace = {(entry["decision"], entry["item"]): entry for entry in result["trace"]}
    assert trace["rate", "lines[1]"]["rules"][0]["conditions"][1] == "kind is other"
    (call,) = trace["total", None]["calls"]
    assert (call["arguments"], call["trace"][0]["outcome"]) == ({"amount": 47.03}, 5)


def test_logged_line_from_standard_input(monkeypatch, capsys):
    entry = {"time": "noon", "input": APPLICANT, **rulegen.load(LOAN).decide_json(APPLICANT)}
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(entry).encode())))
    assert run(["explain", str(LOAN), "-"]) == 0
    assert "\ndecision = refer\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("case", "options", "expected"),
    [
        ({"input": APPLICANT, "fingerprint": "0123"}, (), "rules with fingerprint 0123"),
        (APPLICANT | {"fingerprint": "0123"}, (), "rules with fingerprint 0123"),
        (APPLICANT, ("--fingerprint", "0123"), "rules with fingerprint 0123"),
        (APPLICANT | {"age": -1, "job": "x"}, (), "job must be"),
        ("[1]", (), "one JSON object"),
        ("{}\n{}", (), "select one line"),
        (APPLICANT, ("--why-not", "aprove"), "decision is approve, refer or decline"),
        (APPLICANT, ("--why-not", "decison=refer"), "Did you mean `decision`?"),
        (APPLICANT, ("--why-not", "lines[0].decision=refer"), "not decided for `lines[0]`"),
    ],
)
def test_refusals(run_explain, case, options, expected):
    status, text = run_explain(LOAN, case, *options)
    assert status == 2
    assert expected in text


def test_inputs_named_as_the_keys_of_a_log():
    numbers = {name: {"type": "number"} for name in ("input", "fingerprint")}
    scalars = rulegen.train({"attributes": numbers, "decisions": {"total": "input + fingerprint"}})
    case = {"input": 1, "fingerprint": 2}
    for entry in (case, {"input": case, "fingerprint": scalars.fingerprint}):
        assert rulegen.explain(scalars, entry).to_json()["outcome"] == {"total": 3}
    attributes = {"input": {"fields": {"x": {"type": "number"}}}}
    record = rulegen.train({"attributes": attributes, "decisions": {"total": "input.x"}})
    assert rulegen.explain(record, {"input": {"x": 1}}).ok
    with pytest.raises(rulegen.RulegenError, match="--fingerprint"):
        rulegen.explain(record, {"input": {"x": 1}, "fingerprint": record.fingerprint})


def test_gap_has_status_1_and_a_way_out(run_explain, tmp_path):
    spec = tmp_path / "ages.yaml"
    table = [["age", "group"], ["< 18", "child"], ["> 64", "senior"]]
    spec.write_text(f"version: 1.10\nsource: Act 4\ngaps: allow\ntable: {table}")
    status, text = run_explain(spec, {"age": 30}, "--why-not", "senior")
    assert status == 1
    assert "Version: 1.10\nSource document: Act 4\n" in text
    assert "No rule covers the case." in text
    assert "age: 30 → 64.01 (above 64)" in text


def test_failed_precondition(run_explain):
    status, text = run_explain(INVOICE, ORDER | {"lines": []})
    assert status == 1
    assert "It requires that the number of lines is above 0." in text


@pytest.mark.parametrize(
    ("hit_policy", "goal", "expected", "changed"),
    [
        ("first", "5", {"R2": ["R1"]}, {"x": 10}),
        ("max", "3", {"R1": ["R2"]}, {"x": 1}),
        ("min", "5", {"R2": ["R1"]}, {"x": 10}),
        ("sum", "12", {"R3": []}, {"x": 20}),
        ("count", "1", {"R3": []}, {"x": 1}),
        ("collect", "7", {"R3": []}, {"x": 20}),
    ],
)
def test_hit_policies(hit_policy, goal, expected, changed):
    table = [["x", "y"], ["< 10", 3], [">= 2", 5], [">= 20", 7]][
        : 3 if hit_policy == "first" else 4
    ]
    spec = {"attributes": {"x": {"type": "integer"}}, "table": table, "hit_policy": hit_policy}
    answer = ask_why_not(spec, {"x": 4}, goal)
    assert {rule["id"]: rule["overridden_by"] for rule in answer["rules"]} == expected
    assert answer["change"]["changed"] == changed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "goal", "expected"),
    [
        ("age >= 18 and income > 100 and debt < 5", "true", [[{"age": 17}, {"debt": 9}]]),
        ("not(age < 18 or income < 100)", "true", [[{"age": 17}]]),
        ("age < 18 or income < 100", "false", [[{"age": 17}]]),
        (
            'if age < 18 then "no" else if debt < 5 and income > 0 then "yes" else "no"',
            "yes",
            [[{"age": 17}, {"debt": 9}]],
        ),
        ("if debt < 5 then 1 else if age > 17 then 1 else 0", "1", [[{"debt": 9}], [{"age": 17}]]),
    ],
)
def test_failed_conditions_of_a_formula(formula, goal, expected):
    case = {"age": 17, "income": 200, "debt": 9}
    attributes = {name: {"type": "integer"} for name in case}
    flat = {"attributes": attributes, "decisions": {"result": formula}}
    nested = {
        "attributes": {"people": {"items": {"fields": attributes}}},
        "decisions": {"result": {"for_each": "people", "formula": formula}},
    }
    for spec, document in [(flat, case), (nested, {"people": [case]})]:
        branches = ask_why_not(spec, document, goal)["branches"]
        assert [[x["values"] for x in branch["failed"]] for branch in branches] == expected


def test_dates_and_blanks_as_outcomes():
    table = [["day", "due"], ["< 2030-01-01", "2030-02-01"], ["> 2030-06-01", "2031-02-01"]]
    for keys, goal in [({"default": "2032-01-01"}, "2032-01-01"), ({"gaps": "blank"}, "blank")]:
        answer = ask_why_not({"table": table, **keys}, {"day": "2029-05-05"}, goal)
        assert answer["change"]["changed"] == {"day": "2030-01-01"}


@pytest.mark.slow
def test_one_item_and_an_intermediate_decision():
    model = rulegen.load(INVOICE)
    answer = rulegen.explain(model, ORDER, why_not="lines[1].rate=0.07").to_json()["why_not"]
    assert answer["rules"][0]["failed"] == [
        {"condition": "kind is food", "values": {"kind": "other"}}
    ]
    assert answer["change"]["changed"] == {"lines[1].kind": "food"}
    change = rulegen.explain(model, ORDER, why_not="days to pay=45").to_json()["why_not"]["change"]
    assert len(change["changed"]) == 2
    assert model.decide_json(change["case"])["steps"]["days to pay"]["outcome"] == 45


@pytest.mark.slow
@pytest.mark.parametrize(
    "path",
    sorted([*ROOT.glob("tests/inputs/format*/**/*.model.json"), *RULES.glob("*/*.model.json")]),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_every_stored_model_explains_its_outcomes(path):
    model = rulegen.load(path)
    cases = [json.loads(json.dumps(x, default=str)) for _rule, x in find_witnesses(model)] or [{}]
    first, last = (rulegen.explain(model, case).to_json() for case in (cases[0], cases[-1]))
    assert first["steps"] == model.decide_json(cases[0])["steps"]
    name, value = next(iter(last["outcome"].items()))
    report = rulegen.explain(model, cases[0], why_not=f"{name}={value}")
    answer = report.to_json()["why_not"]
    assert model.fingerprint in str(report)
    if first["outcome"][name] == value:
        assert answer["status"] == "already"
    elif answer["change"]:
        assert model.decide_json(answer["change"]["case"])["outcome"][name] == value
    else:
        assert not all(attribute.changeable for attribute in model.attributes) or model.shapes


def test_a_change_starts_from_the_value_that_the_rules_read():
    table = [["filed", "fee"], ["< 2030-01-02T00:00", 0], [">= 2030-01-02T00:00", 100]]
    model = rulegen.train({"attributes": {"filed": "datetime"}, "table": table})
    text = str(rulegen.explain(model, {"filed": "2030-01-02T09:30:15.999"}, why_not="0"))
    assert "filed: 2030-01-02T09:30:15 → 2030-01-01T23:59:59" in text
