"""What is particular to the JavaScript. Its answers are checked in tests/conformance."""

import json
import shutil
import subprocess

import pytest

import rulegen
from tests import shapes
from tests.building import build_files
from tests.helpers import train_table
from tests.strategies import EDGE_CASE_TEXTS


@pytest.fixture
def run(need, tmp_path):
    """Evaluate expressions beside a model's module. An error comes back as "Name: message"."""
    need(shutil.which("node"), "Node")

    def evaluate(model, *expressions):
        (name, source), _ = build_files(model, "javascript").items()
        (tmp_path / name).write_text(source, encoding="utf-8")
        calls = ", ".join(f"() => {expression}" for expression in expressions)
        script = f"""
            import {{classify, explain, RULES}} from "./{name}";
            const attempt = (call) => {{ try {{ return call() }} catch (e) {{ return `${{e}}` }} }};
            console.log(JSON.stringify([{calls}].map(attempt)));
        """
        (tmp_path / "main.mjs").write_text(script, encoding="utf-8")
        process = subprocess.run(["node", tmp_path / "main.mjs"], capture_output=True)
        assert process.returncode == 0, process.stderr.decode()
        return json.loads(process.stdout)

    return evaluate


def build_yes_no_model(declaration, cell):
    return train_table([["x", "ok"], [cell, "yes"]], {"x": declaration}, default="no")


def classify_values(run, model, cases):
    """Return what classify says of each value of x, given as source, or "refused"."""
    results = run(model, *(f"classify({{x: {source}}})" for source in cases))
    outcomes = ["refused" if result.startswith("RangeError") else result for result in results]
    return dict(zip(cases, outcomes, strict=True))


def test_nothing_is_coerced_to_a_number(run):
    model = build_yes_no_model({"type": "integer", "min": 0, "optional": True}, "<= 5")
    cases = {"5": "yes", "5n": "yes", "-0": "yes", "6": "no", "null": "no", "NaN": "no"}
    wrong = ['""', '"5"', "true", "[]", "[5]", "2.5", "-1", "Infinity", "undefined", "Symbol()"]
    cases |= dict.fromkeys([*wrong, "Object.create(null)"], "refused")
    assert classify_values(run, model, cases) == cases


def test_a_date_is_text_that_names_a_real_day(run):
    model = build_yes_no_model("date", "< 2024-03-01")
    cases = {'"2024-02-29"': "yes", '"0001-01-01"': "yes", '"2024-03-01"': "no"}
    wrong = ["2023-02-29", "2024-2-9", "2024-13-01", "0000-01-01", "2024-02-29T00:00", "2024", ""]
    wrong += ["2024-02-29 ", "+010000-01-01", "-000001-01-01"]
    cases |= dict.fromkeys([*map(json.dumps, wrong), "new Date(0)", "20240229"], "refused")
    assert classify_values(run, model, cases) == cases


def test_errors_name_the_attribute_the_value_and_what_is_allowed(run):
    model = build_yes_no_model(["red", "green"], "red")
    assert run(model, 'classify({x: "rid"})', 'explain({X: "red"})') == [
        'RangeError: x must be red or green, not "rid"',
        "RangeError: the record has no 'x'",
    ]


def test_names_that_javascript_uses_itself_are_ordinary_columns(run):
    names = ["__proto__", "constructor", "toString", "row", "new", "undefined", "explain", "RULES"]
    attributes = {name: {"values": ["__proto__", "b"], "optional": True} for name in names}
    model = train_table([[*names, "y"], [*["__proto__"] * len(names), 1]], attributes, default=2)
    rows = [{name: "__proto__" for name in names if name != omitted} for omitted in (None, *names)]
    results = run(model, *(f"classify(JSON.parse({json.dumps(json.dumps(r))}))" for r in rows))
    missing = [f"RangeError: the record has no '{name}'" for name in names]
    assert results == [1, *missing]


def test_names_that_javascript_uses_itself_are_ordinary_outcomes(run):
    rows = [["x", "__proto__", "b c"], ["true", 1, "u"], ["false", 2, "v"]]
    model = train_table(rows, {"x": "boolean"}, outcome=["__proto__", "b c"])
    assert run(model, "classify({x: true})") == [{"__proto__": 1, "b c": "u"}]


def test_a_getter_serves_as_a_key(run):
    row = "new (class { get x() { return true } })()"
    assert run(build_yes_no_model("boolean", "true"), f"classify({row})") == ["yes"]


def test_awkward_text_comes_back_unchanged(run):
    texts = (*EDGE_CASE_TEXTS, "\U000e0001", "<!--<script>")
    model = shapes.build_verbatim_model("x", texts, title="*/ </script>\n\u2028 oops()")
    results = run(model, *(f"explain({{x: {json.dumps(text)}}})" for text in texts))
    expected = [model.explain({"x": text})._asdict() for text in texts]
    steps = [explanation.pop("steps") for explanation in results]
    assert [explanation.pop("steps") for explanation in expected] == [
        {"y": (t, (t,), (t,))} for t in texts
    ]
    assert results == json.loads(json.dumps(expected))
    assert steps == [{"y": {"outcome": t, "rules": [t], "parts": [t]}} for t in texts]


@pytest.mark.slow
def test_long_lists_of_values_are_looked_up(run):
    values = [f"v{i}" for i in range(60)]
    for members in (range(0, 60, 2), range(5), range(45), range(55)):
        cell = ", ".join(values[i] for i in members)
        model = build_yes_no_model({"values": values, "optional": True}, cell)
        cases = {json.dumps(v): model.classify({"x": v}) for v in (*values, None)}
        assert classify_values(run, model, cases) == cases


@pytest.mark.parametrize("outcomes", [["rate"], ["rate", "zone"]])
def test_a_rule_for_each_code_gives_every_caller_its_own_outcome(run, outcomes):
    rows = [{"code": f"c{i}", **dict.fromkeys(outcomes, f"r{i % 7}")} for i in range(40)]
    model = rulegen.train(rows, kind="table", outcome=outcomes)
    calls = [f'explain({{code: "c{i}"}}).rule' for i in range(40)]
    assert run(model, *calls) == [model.explain(row).rule for row in rows]
    change = 'Object.assign(Object(classify({code: "c3"})), {rate: "changed"})'
    _, outcome = run(model, change, 'classify({code: "c3"})')
    assert outcome == ({"rate": "r3", "zone": "r3"} if outcomes[1:] else "r3")


def test_a_caller_cannot_change_the_rules(run):
    changes = ["explain({x: true}).outcome = 1", "RULES[0].conditions.pop()", "RULES.pop()"]
    assert all(
        "TypeError" in error for error in run(build_yes_no_model("boolean", "true"), *changes)
    )


@pytest.mark.slow
def test_a_tree_thousands_deep_runs(run):
    assert run(shapes.build_deep_tree(3000), "classify({x: 2998})", "explain({x: 2998}).rule") == [
        "refer",
        "R2999",
    ]
