"""A division that does not terminate changes no decision, in a formula or across several."""

import json
import math
import subprocess
import sys
from contextlib import suppress
from fractions import Fraction
from functools import reduce

import pytest
from hypothesis import assume, find, given

import rulegen
from rulegen import testing
from tests.helpers import import_file
from tests.policies import oracle
from tests.policies.drawing import as_record
from tests.policies.quotients import draw_quotient_policies

INTEGER = {"type": "integer", "min": 1, "max": 1000}


def build_module(directory, attributes, decisions, **keys):
    spec = {"name": "policy", "attributes": attributes, "decisions": decisions, **keys}
    rulegen.build(spec, directory, targets=["python"])
    return import_file(directory / "policy.py")


@pytest.mark.slow
@given(draw_quotient_policies())
def test_results_on_a_limit_equal_exact_fractions(drawn):
    assume(drawn.records)
    model = drawn.train()
    for record in drawn.records:
        with suppress(oracle.TooLongError):
            expected = oracle.run(drawn.decisions, record)[0]
            steps = model.explain(as_record(record)).steps
            for name in ("scaled", "rounded down", "rounded half", "equal"):
                assert steps[name].outcome == expected[name], (name, record)


def test_a_proved_requirement_holds_of_the_module(tmp_path):
    decisions = {
        "margin": "1 - cost / price",
        "profit": "price * margin",
        "sale": {"table": [["profit", "sale"], [">= 1", "accept"], ["< 1", "reject"]]},
    }
    require = [{"when": {"cost": "< price"}, "then": {"sale": "accept"}}]
    module = build_module(tmp_path, {"cost": INTEGER, "price": INTEGER}, decisions, require=require)
    for price in range(2, 1001):
        explanation = module.explain({"cost": price - 1, "price": price})
        assert (explanation.steps["profit"].outcome, explanation.outcome) == (1, "accept")


def test_half_cents_round_away_from_zero(tmp_path):
    decisions = {"rise": {"formula": "rent * (new / old - 1)", "places": 2}}
    module = build_module(tmp_path, dict.fromkeys(["rent", "old", "new"], INTEGER), decisions)
    assert module.decide(rent=323, old=152, new=153) == 2.13
    for old in range(104, 400, 8):
        for rent in range(1, 1000):
            cents = math.floor(Fraction(100 * rent, old) + Fraction(1, 2))
            assert module.decide(rent=rent, old=old, new=old + 1) == cents / 100


@pytest.mark.slow
@pytest.mark.parametrize("hit_policy", ["first", "sum", "max"])
def test_a_long_table_of_quotients_stays_exact(tmp_path, hit_policy):
    rows = [[f"= {i}", f"= 1 - {i + 1} / {'days' if i % 2 else 'weeks'}"] for i in range(300)]
    attributes = {
        "band": {"type": "integer", "min": 0, "max": 299},
        "days": {"type": "integer", "optional": True},
        "weeks": {"type": "integer"},
    }
    decisions = {
        "share": {"hit_policy": hit_policy, "table": [["band", "share"], *rows]},
        "rest": "floor((share - 1 / 3) * 3 * (if modulo(band, 2) = 1 then days else weeks))",
    }
    module = build_module(tmp_path, attributes, decisions)
    for band in range(0, 300, 2):
        for weeks in range(band + 1, band + 12):
            assert module.decide(band=band, days=None, weeks=weeks) == 2 * weeks - 3 * (band + 1)


def test_a_collected_list_of_quotients_is_summed_exactly(tmp_path):
    table = [["a", "parts"], ["-", "= a / b"], ["> 1", "= -1"]]
    decisions = {"parts": {"hit_policy": "collect", "table": table}, "gain": "sum(parts) * b"}
    module = build_module(tmp_path, {"a": INTEGER, "b": INTEGER}, decisions)
    assert {module.decide(a=b + 1, b=b) for b in range(1, 1000)} == {1}


DIVISORS = [9973, 7919, 3571, 6133, 1297, 4421]


@pytest.mark.slow
@pytest.mark.parametrize("function", [min, max])
@pytest.mark.parametrize("form", ["formula", "nested", "table"])
@pytest.mark.parametrize("is_constant", [True, False])
def test_min_and_max_count_only_the_selected_denominator(tmp_path, function, form, is_constant):
    keys, operator = [f"b{i}" for i in range(len(DIVISORS))], function.__name__
    quotients = [f"a / {divisor}" for divisor in (DIVISORS if is_constant else keys)]
    rows = [["-", f"= {quotient}"] for quotient in quotients]
    share = {
        "formula": f"{operator}({', '.join(quotients)})",
        "nested": reduce(lambda left, right: f"{operator}({left}, {right})", quotients[:5]),
        "table": {"hit_policy": operator, "table": [["a", "share"], *rows]},
    }[form]
    divisor = function(DIVISORS, key=lambda value: Fraction(1, value))
    rest = f"(1 - share) * {divisor}"
    decisions = {"share": share, "down": f"floor({rest})", "up": f"ceiling({rest})"}
    attributes = {"a": "integer"} | dict.fromkeys([] if is_constant else keys, "integer")
    module = build_module(tmp_path, attributes, decisions)
    for shift in range(len(DIVISORS) if form != "nested" else 1):
        record = dict(zip(keys, DIVISORS[shift:] + DIVISORS[:shift], strict=True))
        for a in range(divisor - 300, divisor + 300):
            assert module.classify({"a": a, **record}) == (divisor - a, divisor - a)


@pytest.mark.slow
def test_expected_quotients_ignore_rounding_error(tmp_path):
    attributes = dict.fromkeys("abc", INTEGER) | {"flag": "boolean"}
    spec = {"attributes": attributes, "decisions": {"r": "if flag then a / b * c else c / b * a"}}
    rows = [{"a": 668, "b": b, "c": 808, "flag": True, "r": 668 * 808 / b} for b in range(380, 400)]
    model = rulegen.train(spec)
    assert any(model.classify(row) != row["r"] for row in rows)
    assert rulegen.evaluate(model, rows).accuracy == 1
    incorrect = [row | {"r": row["r"] + 1e-9} for row in rows]
    assert rulegen.evaluate(model, incorrect).accuracy == 0
    partial = [{key: row[key] for key in "abcr"} for row in rows]
    rulegen.build(spec | {"expect": rows + partial}, tmp_path, targets=["python", "tests"])
    run_generated_tests(tmp_path, "test_expected_cases")
    with pytest.raises(rulegen.FindingsError, match="expected r"):
        rulegen.train(spec | {"expect": incorrect[:1]})
    rare = {"r": "if flag and a = 668 then 0 else a / b * c"}
    with pytest.raises(rulegen.FindingsError, match="gives 0"):
        rulegen.train(spec | {"decisions": rare, "expect": partial[9:10]})


def run_generated_tests(directory, keyword):
    command = [sys.executable, "-m", "pytest", "-q", "-k", keyword]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout


TAX = {
    "attributes": {"x": {"type": "number", "min": 0}},
    "decisions": {"tax": "max(0, x - 12570) * 0.2"},
    "require": [{"when": {"x": "> 12570"}, "then": {"tax": "> 0"}}],
}
ARITHMETIC_IN_REQUIREMENT = {
    "attributes": {"x": "number", "y": "number"},
    "table": [["x", "y", "s"], ["< 1", "-", "a"], [">= 1", "> 0", "b"], [">= 1", "<= 0", "a"]],
    "require": [{"when": {"s": "b"}, "then": {"x": "< x + y"}}],
}


@pytest.mark.slow
@pytest.mark.parametrize("spec", [TAX, ARITHMETIC_IN_REQUIREMENT])
def test_generated_tests_keep_to_the_limit_of_a_proved_requirement(cli, tmp_path, spec):
    (tmp_path / "spec.yaml").write_text(json.dumps(spec))
    report = json.loads(cli("check", "spec.yaml", "--json").out)
    assert "12 significant digits" in report["precision_limit"]
    assert report["precision_limit"] in cli("check", "spec.yaml").out
    rulegen.build(spec, tmp_path / "out", targets=["python", "tests"])
    run_generated_tests(tmp_path / "out", "test_requirements")


def test_drawn_cases_of_a_requirement_still_detect_a_moved_threshold():
    model, moved = rulegen.train(TAX), {"tax": "max(0, x - 12570.01) * 0.2"}
    incorrect = rulegen.train(TAX | {"decisions": moved, "require": []})
    (requirement,) = model.requirements
    records = find(
        testing.requirement_cases(model, requirement),
        lambda drawn: not testing.keeps(model, requirement, incorrect.explain, drawn),
    )
    assert records == [{"x": 12570.01}]


@pytest.mark.slow
def test_a_long_chain_of_divisions_gives_code_of_linear_size(tmp_path):
    def measure_size(count):
        decisions = {"x0": "a / b", "x1": "b / 7"}
        decisions |= {f"x{i}": f"1 + x{i - 1} / (1 + x{i - 2})" for i in range(2, count)}
        directory = tmp_path / str(count)
        module = build_module(directory, {"a": INTEGER, "b": INTEGER}, decisions)
        assert module.decide(a=998, b=997) == pytest.approx((1 + math.sqrt(5)) / 2)
        return (directory / "policy.py").stat().st_size

    assert measure_size(120) < 4 * measure_size(40)


@pytest.mark.slow
def test_a_module_with_an_optional_divisor_passes_mypy(tmp_path):
    attributes = {key: {"type": "number", "optional": True} for key in ["debt", "income"]}
    build_module(tmp_path, attributes, {"ratio": "debt / income", "rest": "1 - ratio"})
    subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "policy.py"], cwd=tmp_path, check=True
    )


def test_an_integer_past_the_largest_double_is_refused(tmp_path):
    decisions = {"x0": "a", **{f"x{i + 1}": f"x{i} * x{i}" for i in range(34)}}
    module = build_module(tmp_path, {"a": INTEGER}, decisions)
    assert module.decide(a=1) == 1
    with pytest.raises(ValueError, match="too large"):
        module.decide(a=2)


def test_text_that_doubles_in_each_decision_is_refused():
    decisions = {"x0": "word", **{f"x{i + 1}": f"x{i} + upper case(x{i})" for i in range(34)}}
    with pytest.raises(rulegen.RulegenError, match=r"`x10`.*100,000 characters"):
        rulegen.train({"attributes": {"word": "text"}, "decisions": decisions})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "is_limited", "is_approximate"),
    [("x", False, False), ("x + 1", True, False), ("x ** 0.5", True, True)],
)
@pytest.mark.parametrize("require", [[], [{"then": {"y": ">= 0"}}]])
def test_each_verdict_states_the_precision_limit(
    cli, tmp_path, formula, is_limited, is_approximate, require
):
    for name, text in {"old": f"max(0, {formula})", "new": formula}.items():
        spec = {"attributes": {"x": {"type": "number", "min": 0}}, "decisions": {"y": text}}
        (tmp_path / f"{name}.yaml").write_text(json.dumps(spec | {"require": require}))
    commands = ["build", "new.yaml"], ["check", "new.yaml"], ["diff", "old.yaml", "new.yaml"]
    outputs = [cli(*command).out for command in commands]
    outputs += (path.read_text("utf-8") for path in tmp_path.glob("generated/new.rules.*"))
    assert len(outputs) == 5
    for output in (" ".join(text.split()) for text in outputs):
        assert output.count("12 significant digits") == is_limited
        assert ("only approximates y" in output) == is_approximate


@pytest.mark.parametrize("form", ["(if k = {0} then a / {1} else 0)", "min(a / {1}, {2})"])
def test_a_divisor_that_is_not_selected_uses_no_exact_digits(form):
    divisors = [9973, 7919, 3571, 6133, 1297, 4421]
    parts = (form.format(i, divisor, 0 if i else 1) for i, divisor in enumerate(divisors))
    decisions = {"share": " + ".join(parts), "rest": "floor((1 - share) * 9973)"}
    model = rulegen.train({"attributes": {"a": "integer", "k": "integer"}, "decisions": decisions})
    assert [model.classify({"a": 9973 - n, "k": 0}) for n in range(300)] == [*range(300)]
