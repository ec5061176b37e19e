"""Formulas compute exact decimals, and an invalid one is refused with its source location."""

import datetime as dt
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulegen
from tests.policies import oracle

INPUTS = {
    "a": "number",
    "b": {"type": "number", "optional": True},
    "day": "date",
    "net pay": "number",
    "word": "text",
}
RECORD = {"a": 0.1, "b": None, "day": dt.date(2000, 2, 29), "net pay": 9.8, "word": "Abc"}


def train_formula(formula):
    return rulegen.train({"attributes": INPUTS, "decisions": {"result": formula}})


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("a + 0.2 <= 0.3", True),
        ("0.3 / a >= 3", True),
        ("net pay * 3", 29.4),
        ("round(a + 2.575, 2)", 2.68),
        ("round(-a - 2.4)", -3),
        ("decimal(a + 2.4, 0)", 2),
        ("modulo(net pay, 0.2)", 0),
        ("floor(net pay / 1.4)", 7),
        ("a + b", None),
        ("a / (a - 0.1)", None),
        ("b > 1 or a < 1", True),
        ("b > 1 and a < 1", None),
        ("if b > 1 then 1 else a", 0.1),
        ("a in (0.1..1]", False),
        ("a between 0.1 and 1", True),
        ('years(day, date("2001-02-28"))', 0),
        ('years(day, date("2001-03-01"))', 1),
        ('months(day, date("1999-12-30"))', -1),
        ("day.weekday", 2),
        ('upper case(word) + "!"', "ABC!"),
        ('starts with(word, "a")', False),
    ],
)
def test_values(formula, value):
    assert train_formula(formula).classify(RECORD) == value


@pytest.mark.parametrize(
    ("formula", "says"),
    [
        ("a + nett pay", ["column 15", "net pay"]),
        ("a + word", ["`result`", "text"]),
        ("day + 1", ["add days(d, n)"]),
        ("a + * 2", ["column 15"]),
        ("round(a, 13)", ["12"]),
        ("a = 123456789012345679", ["held exactly", "`text`"]),
        ("a ** 1001", ["1,000"]),
        ("a ** 2 ** 3", ["two ways"]),
        ("result + 1", ["result"]),
        ("today()", ["today"]),
        ("__import__(word)", ["__import__"]),
        ("abs(" * 70 + "a" + ")" * 70, ["64"]),
        ("a" + " + 1" * 3000, ["10,000"]),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_faulty_formula_is_refused_at_its_line(cli, tmp_path, formula, says):
    declared = "attributes: {a: number, day: date, net pay: number, word: text}"
    (tmp_path / "spec.yaml").write_text(f"{declared}\ndecisions:\n  result: {formula}\n")
    result = cli("build", "spec.yaml")
    assert result.status == 2 and "spec.yaml:3" in result.err
    assert [fragment for fragment in says if fragment not in result.err] == [], result.err


def test_a_cycle_is_named():
    with pytest.raises(rulegen.RulegenError, match="cycle") as error:
        rulegen.train({"attributes": INPUTS, "decisions": {"p": "q + a", "q": "r", "r": "p"}})
    assert all(name in error.value.problem for name in "pqr")


@pytest.fixture(scope="module")
def limits():
    decisions = {
        f"{name} {sign}": f"x {operator} y {sign} z"
        for name, operator in {"sum": "+", "rest": "-", "product": "*"}.items()
        for sign in ("<=", ">=")
    }
    decisions = {f"test {i}": formula for i, formula in enumerate(decisions.values())}
    return rulegen.train({"attributes": dict.fromkeys("xyz", "number"), "decisions": decisions})


@given(st.integers(-999_999, 999_999), st.integers(-99_999, 99_999), st.integers(-5, 1), st.data())
def test_twelve_digits_are_exact_on_and_beside_a_limit(limits, m, n, scale, data):
    x, y = (number * Fraction(10) ** scale for number in (m, n))
    results = x + y, x - y, x * y
    z = data.draw(st.sampled_from(results)) * (1 + Fraction(data.draw(st.integers(-1, 1)), 10**11))
    z = Fraction(f"{float(z):.11e}")
    assert all(map(oracle.is_short, results))
    actual = limits.classify({"x": float(x), "y": float(y), "z": float(z)})
    assert [*actual] == [test for number in results for test in (number <= z, number >= z)]
