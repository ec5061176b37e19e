"""Allowed values are held exactly: exclusive limits, and values that are missing in between."""

import datetime as dt
import json
from math import nextafter

import pytest

import rulegen
from tests.dmn.test_lists import make_typed_decision
from tests.dmn.writing import (
    CAMUNDA,
    make_component,
    make_context,
    make_decision,
    make_element,
    make_input,
    make_item,
    make_knowledge,
    make_table,
    write_dmn,
)
from tests.helpers import import_file

ABOVE_ZERO, BELOW_ONE = nextafter(0, 1), nextafter(1, 0)


def write_model(directory, type, allowed, logic="x"):
    parts = make_item("tX", type, allowed), make_input("x", "tX"), make_decision("y", logic)
    return write_dmn(directory, *parts)


@pytest.mark.parametrize(
    ("type", "allowed", "valid", "invalid"),
    [
        ("number", "> 0", [ABOVE_ZERO, 1e-20, 5], [0, -1]),
        ("number", "(0..1)", [ABOVE_ZERO, BELOW_ONE], [0, 1]),
        ("number", "not(<= 0)", [1e-20], [0]),
        ("number", "[1..5), [5..7]", [1, 5, 7], [0.5, 7.5]),
        ("number", "[1..5], (10..20]", [5, 10.5], [7, 10, 21]),
        ("number", "1, 2, 5", [1, 5], [1.5, 3]),
        ("number", "0.5, 1.5", [0.5, 1.5], [1]),
        ("number", "!= 0", [-1, 1], [0]),
        ("number", "modulo(?, 5) = 0", [10], [11]),
        ("integer", "(0.5..3)", [1, 2], [0, 3]),
        ("date", '> date("2030-01-01")', [dt.date(2030, 1, 2)], [dt.date(2030, 1, 1)]),
        ("time", '< time("12:00:00")', [dt.time(11, 59, 59)], [dt.time(12)]),
        ("string", 'not("none")', ["some"], ["none"]),
    ],
)
def test_allowed_values_are_exact(tmp_path, type, allowed, valid, invalid):
    path = write_model(tmp_path, type, allowed)
    model = rulegen.build(path, tmp_path, targets=["python"]).model
    for decider in (model, import_file(tmp_path / "rules.py")):
        assert [decider.classify({"x": x}) for x in valid] == valid
        for x in invalid:
            with pytest.raises(ValueError, match="x"):
                decider.classify({"x": x})


@pytest.mark.parametrize(("allowed", "cell"), [("> 0", "> 5"), ("(0..5], [10..20)", "[10..20)")])
def test_a_value_that_is_not_allowed_is_no_gap(tmp_path, allowed, cell):
    table = make_table({"x": "number"}, {"y": "number"}, "(0..5] | 1", f"{cell} | 2")
    assert (
        rulegen.train(write_model(tmp_path, "number", allowed, table)).classify({"x": 1e-30}) == 1
    )


def make_digit_function(name):
    untyped = make_element("formalParameter", name="digit")
    typed = make_element("formalParameter", name="digit", typeRef="tDigit")
    return make_knowledge(name, ["digit"], "digit * 2").replace(untyped, typed)


@pytest.mark.parametrize(
    ("logic", "type"),
    [
        ("x", "tDigit"),
        ("[0, x]", "tDigits"),
        (make_context(digit="x"), "tPair"),
        ("f(x)", None),
        ("if x > 0 then f(x) else 0", None),
        ("if x > 0 then f(x) else f(1)", None),
        ("for i in [1, x] return if i > 0 then f(i) else 0", None),
        (make_table({"x": "number"}, {"y": None}, "- | x", values={"y": "< 10"}), None),
    ],
    ids=range(8),
)
def test_a_result_outside_its_allowed_values_refuses_the_record(tmp_path, logic, type):
    parts = (
        make_item("tDigit", "number", "[0..9]"),
        make_item("tDigits", "tDigit", isCollection="true"),
        make_item("tPair", None, None, make_component("digit", "tDigit")),
        make_input("x", "number"),
        make_digit_function("f"),
    )
    model = rulegen.train(write_dmn(tmp_path, *parts, make_typed_decision("y", logic, type)))
    for x in (9, -1) if "if" in logic else (9,):
        assert model.classify({"x": x}) is not None
    with pytest.raises(ValueError, match="must satisfy"):
        model.classify({"x": 10})


def test_a_constant_outside_the_output_values_is_refused_unless_the_engine_ignores_them(tmp_path):
    rules = '< 0 | "low"', '>= 0 | "hihg"'
    table = make_table({"x": "number"}, {"y": "string"}, *rules, values={"y": '"low", "high"'})
    with pytest.raises(rulegen.RulegenError, match=r"dmn:\d+: .* not among the allowed values"):
        rulegen.train(write_dmn(tmp_path, make_decision("y", table)))
    path = write_dmn(tmp_path, make_decision("y", table), namespaces=CAMUNDA)
    assert rulegen.train(path).classify({"x": 1}) == "hihg"


def test_exclusive_limits_survive_each_export(cli, tmp_path):
    path = write_model(tmp_path, "number", "(0..1)", "x * 2")
    rulegen.build(path, tmp_path / "out", targets=["dmn", "xlsx"])
    assert "above: " in cli("init", path, "-o", "-").out
    for name in ("rules.dmn", "rules.rules.xlsx", "rules.model.json"):
        assert cli("diff", path, tmp_path / "out" / name).status == 0
    (other := tmp_path / "other").mkdir()
    assert cli("diff", path, write_model(other, "number", "[0..1)", "x * 2")).status == 1


def test_the_json_schema_has_exclusive_limits(tmp_path):
    rulegen.build(write_model(tmp_path, "number", "(0..1]"), tmp_path, targets=["jsonschema"])
    schema = json.loads((tmp_path / "rules.input.schema.json").read_text("utf-8"))
    validator = pytest.importorskip("jsonschema").Draft202012Validator(schema)
    assert [validator.is_valid({"x": x}) for x in (0, 1e-20, 1, 2)] == [False, True, True, False]


def test_a_spec_declares_exclusive_limits():
    def train_model(declaration, **keys):
        return rulegen.train({"attributes": {"x": declaration}, "decisions": {"y": "x"}, **keys})

    train_model({"above": 0}, require=[{"then": {"y": "> 0"}}])
    with pytest.raises(rulegen.FindingsError):
        train_model({"min": 0}, require=[{"then": {"y": "> 0"}}])
    (cents,) = train_model({"above": 0, "below": 1, "places": 2}).attributes
    assert (cents.min, cents.max) == (0.01, 0.99)
    with pytest.raises(rulegen.RulegenError, match="both `min` and `above`"):
        train_model({"min": 0, "above": 0})
    with pytest.raises(rulegen.RulegenError, match="no value from its `above` to its `max`"):
        train_model({"above": 1, "max": 1})


@pytest.mark.parametrize(
    ("type", "allowed", "valid", "invalid"),
    [
        ("yearMonthDuration", '[@"P1Y"..@"P25Y"]', "P2Y", "P26Y"),
        ("string", 'not("none")', "some", "none"),
        ("string", "string length(?) = 2", "NL", "NLD"),
    ],
)
def test_unknown_blank_keeps_the_allowed_values(tmp_path, type, allowed, valid, invalid):
    model = rulegen.train(write_model(tmp_path, type, allowed), unknown="blank")
    assert [model.classify({"x": x}) for x in (valid, None)] == [valid, None]
    with pytest.raises(ValueError, match="x"):
        model.classify({"x": invalid})
