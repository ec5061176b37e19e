"""The solver's model of text agrees with `classify`, and a proof can be stopped."""

import json
import os
import signal
import threading
from pathlib import Path

import pytest
import z3

import rulegen

pytestmark = pytest.mark.usefixtures("either_search")
INPUTS = {
    "s": "text",
    "t": "text",
    "x": "integer",
    "y": "integer",
    "d": "date",
    "n": {"type": "integer", "min": -120, "max": 120},
}


def find_example(formula):
    """Return a record for which `formula` is true, or None if it is proved that there is none."""
    spec = {"attributes": INPUTS, "decisions": {"test": formula}}
    try:
        rulegen.train(spec, require=[{"then": {"test": "false, blank"}}])
    except rulegen.FindingsError as error:
        (finding,) = error.findings
        assert finding.kind == "requirement", finding
        assert rulegen.train(spec).classify(finding.example) is True
        return finding.example
    return None


@pytest.mark.slow
@pytest.mark.parametrize(
    "formula",
    [
        'starts with(s, "𰻞") and ends with(s, "面") and string length(s) < 5',
        'contains(s, "\U0010ffff") and contains(s, "\U0002ffff") and string length(s) = 2',
        's + "\U000e0067" = "\U0002ffff" + t and string length(t) = 1',
        'starts with(s, "\U00030000") and not(starts with(s, "\U00030001")) and s != "\U00030000"',
        r'starts with(s, "\\u{41}") and string length(s) = 7',
        r'ends with(s, "\u0000a") and string length(s) = 3',
        'upper case(s) = "SS" and string length(s) = 1 and s != "x" and contains("aß", s)',
        'upper case(s) = "𐐀É" and s != "𐐀É"',
        'string(x) + "a" = "12345a"',
        'string(x) + "a" = "-98765432101a"',
        'string(x) + "-" + string(y) = "2031-12"',
        'string(month(d)) = "12" and year(d) = 1777',
        '"INV" + string(x) = s and string length(s) > 12',
        'ends with(string(x), "077") and x < -100000',
        'starts with(string(x), "73") and x > 74000',
        'contains(string(x), "404") and x > 5000',
    ],
)
def test_an_example_is_found(formula):
    assert find_example(formula) is not None


@pytest.mark.slow
@pytest.mark.parametrize(
    "formula",
    [
        'starts with(s, "𰻞") and starts with(s, "\U0002ffff")',
        's = "𰻞" and string length(s) != 1',
        'string(x) + "a" = "12345a" and x != 12345',
        'string(x) = "007"',
        "string(x) = string(y) and x != y",
        "string length(string(month(d))) > 2",
        'string(month(d)) = "13"',
        'starts with(string(x), "20") and x between 2100 and 2200',
        'ends with(string(x), "0") and modulo(x, 10) != 0',
    ],
)
def test_it_is_proved_that_there_is_no_example(formula):
    assert find_example(formula) is None


@pytest.mark.slow
@pytest.mark.parametrize("digits", ["0", "1", "00", "01", "12", "120", "121", "-", "-0", "-1"])
@pytest.mark.parametrize(
    ("function", "oracle"),
    [("starts with", str.startswith), ("ends with", str.endswith), ("contains", str.__contains__)],
)
def test_substrings_of_a_numeral_agree_with_python(function, oracle, digits):
    expected = [n for n in range(-120, 121) if oracle(str(n), digits)]
    test = f'{function}(string(n), "{digits}")'
    for n in {*expected[:1], *expected[-1:]}:
        assert find_example(f"{test} and n = {n}") is not None
    others = f"not(n in {expected})" if expected else "true"
    assert find_example(f"{test} and {others}") is None


def test_a_table_can_test_a_numeral():
    table = [["period", "kind"], ['"12"', "peak"], ['not("12")', "normal"]]
    decisions = {"period": "string(month(d))", "kind": {"table": table}}
    model = rulegen.train({"attributes": {"d": "date"}, "decisions": decisions})
    assert [rule.outcome for rule in model.rules] == ["peak", "normal"]


def test_an_input_that_can_only_be_blank_does_not_prove_everything():
    def train(values, target):
        attributes = {"n": "integer", "c": {"values": values, "optional": True}}
        formula = f"n * 7 = (if c = null then {target} else string length(c))"
        return rulegen.train({"attributes": attributes, "decisions": {"test": formula}})

    changes = rulegen.diff(train(["a", "b"], 8638), train(["y", "z"], 8639)).changes
    assert [change.example for change in changes] == [{"n": 1234, "c": None}]


CUBES = {
    "attributes": {"x": "integer", "y": "integer", "z": "integer"},
    "decisions": {"total": "x * x * x + y * y * y + z * z * z"},
    "require": [{"then": {"total": "not(33)"}}],
}


def test_an_error_in_z3_leaves_the_requirement_unproved(monkeypatch):
    monkeypatch.setattr("rulegen.analysis.smt.solver.PRELUDE", "(no such command")
    with pytest.raises(rulegen.FindingsError, match="could not be proved: the solver failed"):
        rulegen.train(CUBES)


def test_the_timeout_ends_all_the_tries_of_a_question(monkeypatch):
    monkeypatch.setattr("rulegen.analysis.smt.solver.BUDGET", 2**31)
    monkeypatch.setattr("rulegen.analysis.smt.solver.TIMEOUT_SECONDS", 0.3)
    with pytest.raises(rulegen.FindingsError, match=r"reached its timeout of 0\.3 seconds"):
        rulegen.train(CUBES)


def test_ctrl_c_interrupts_a_proof(cli, monkeypatch):
    monkeypatch.setattr("rulegen.analysis.smt.solver.BUDGET", 2**31)
    check = z3.Solver.check

    def interrupt_precise_check(solver):
        if "(* v" in solver.sexpr():
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        return check(solver)

    monkeypatch.setattr(z3.Solver, "check", interrupt_precise_check)
    Path("cubes.json").write_text(json.dumps(CUBES))
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert cli("build", "cubes.json") == (130, "", "Interrupted.\n")
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert not Path("generated").exists()


def test_an_example_is_printable_if_it_can_be():
    attributes = {"s": "text"}
    old, new = (
        {"attributes": attributes, "decisions": {"y": f"if {test} then 1 else 2"}}
        for test in ('s = "ab"', 'starts with(s, "ab")')
    )
    (change,) = rulegen.diff(old, new).changes
    assert change.example["s"].isprintable()
