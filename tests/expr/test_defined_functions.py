"""`sqrt`, `mean`, `odd` and `even` against exact arithmetic, in every target and in the checks."""

from decimal import Decimal
from fractions import Fraction
from itertools import product

import pytest

import rulegen
from tests.conformance import executors
from tests.dmn.test_writing import export_xml
from tests.dmn.writing import CAMUNDA, CAMUNDA_8, DROOLS, make_decision, make_input, write_dmn

OPTIONAL = {"type": "number", "optional": True}
SCORES = [["n", "scores"], ["> 0", "= x"], ["> 1", "0.1"], ["> 2", "= n"]]
DECISIONS = {
    "scores": {"table": SCORES, "hit_policy": "collect"},
    "root": "sqrt(x)",
    "average": "mean(x, n, 0.1)",
    "list average": "mean(scores)",
    "scaled": "floor((1 - average) * 30)",
    "is odd": "odd(x)",
    "is even": "even(x)",
    "integer is odd": "odd(n)",
    "quotient is even": "even(x / 3 * 0.3 * 10)",
}
NUMBERS = [None, "-7", "-2.5", "0", "0.09", "0.2", "1", "2", "6.25", "152.2756", "999999999"]
ROWS = [*product(NUMBERS, [-3, 0, 1, 2, 3, 10**6 + 1])]
RECORDS = [{"x": x and float(x), "n": n} for x, n in ROWS]


def compute_expected(text, n):
    """Return the outcomes in exact fractions, and the root in 28 decimal digits."""
    if text is None:
        return None, None, None, None, None, None, n % 2 == 1, None
    x, tenth = Fraction(text), Fraction(1, 10)
    scores, average = [x, tenth, n][: max(n, 0)], (x + n + tenth) / 3
    is_odd, is_even = (x % 2 == 1, x % 2 == 0) if x.denominator == 1 else (None, None)
    root = float(Decimal(text).sqrt()) if x >= 0 else None
    list_average = float(sum(scores) / len(scores)) if scores else None
    scaled = (1 - average) * 30 // 1
    return root, float(average), list_average, scaled, is_odd, is_even, n % 2 == 1, is_even


@pytest.fixture(scope="module")
def model():
    spec = {"attributes": {"x": OPTIONAL, "n": "integer"}, "decisions": DECISIONS}
    return rulegen.train(spec | {"outcome": [*DECISIONS][1:]})


def with_tolerance(number):
    """Allow for the rounding of a value that does not terminate."""
    return number and pytest.approx(number, rel=1e-14, abs=0)


def assert_exact(answers):
    for row, answer in zip(ROWS, answers, strict=True):
        expected = compute_expected(*row)
        assert [*answer[:3]] == [*map(with_tolerance, expected[:3])], row
        assert answer[3 : len(expected)] == expected[3:], row


def test_classify(model):
    assert_exact([tuple(model.classify(record)) for record in RECORDS])


@pytest.mark.parametrize("target", ["python", "javascript", "vectorised"])
def test_code(model, target, node):
    assert_exact(getattr(executors, f"run_{target}")(model, RECORDS, node))


@pytest.mark.slow
def test_sql(model, database):
    assert_exact(executors.run_sql(model, RECORDS, database))


@pytest.mark.slow
def test_drools(model, drools):
    xml, names = export_xml(model), [name.replace(" ", "_") for name in [*DECISIONS][1:]]
    results = [drools.evaluate(xml, record) for record in RECORDS]
    for row, result in zip(ROWS, results, strict=True):
        actual, expected = [result[name] for name in names], compute_expected(*row)
        assert actual[:3] == [*map(with_tolerance, expected[:3])], row
        assert actual[4:7] == [*expected[4:7]], row  # An engine rounds a third to 34 digits.


def test_the_mean_of_a_column_stays_exact_in_a_later_decision(tmp_path, sqlite):
    rows = [["n", "name", "score"], ["> 0", "a", "= n"], ["> 1", "b", "1"], ["> 2", "c", "0"]]
    marks = {"table": rows, "outcome": ["name", "score"], "hit_policy": "collect"}
    decisions = {"marks": marks, "average": "mean(marks.score)", "y": "floor((average - 1) * 3)"}
    model = rulegen.train({"attributes": {"n": "integer"}, "decisions": decisions})
    records, expected = [{"n": n} for n in (0, *range(3, 60))], [None, *range(1, 58)]
    assert [answer[0] for answer in executors.run_python(model, records, tmp_path)] == expected
    assert [answer[0] for answer in executors.run_sql(model, records, sqlite)] == expected


def test_dmn_keeps_the_functions_by_name(model, tmp_path):
    (path := tmp_path / "back.dmn").write_text(export_xml(model), encoding="utf-8")
    copy = rulegen.train(path)
    names = ["root", "average", "list average", "is odd", "is even"]
    assert [copy.decisions[name].formula.text for name in names] == [DECISIONS[n] for n in names]


@pytest.mark.parametrize(
    ("marker", "expected"), [("", None), (DROOLS, None), (CAMUNDA, False), (CAMUNDA_8, False)]
)
def test_the_parity_of_a_fraction_is_that_of_the_engine(tmp_path, marker, expected):
    decisions = make_decision("a", "odd(x)"), make_decision("b", "even(x)")
    model = rulegen.train(
        write_dmn(tmp_path, make_input("x", "number"), *decisions, namespaces=marker)
    )
    assert [model.classify({"x": x}) for x in (2.5, -3)] == [(expected, expected), (True, False)]


def test_a_chain_of_fallbacks_reads_back_from_dmn(tmp_path):
    formula, *fallbacks = names = [f"x{index}" for index in range(12)]
    for name in fallbacks:
        formula = f"get or else({formula}, {name})"
    spec = {"attributes": dict.fromkeys(names, OPTIONAL), "decisions": {"y": formula}}
    (path := tmp_path / "back.dmn").write_text(export_xml(rulegen.train(spec)), encoding="utf-8")
    copy = rulegen.train(path)
    records = [{x: i if i >= first else None for i, x in enumerate(names)} for first in range(13)]
    assert [*map(copy.classify, records)] == [*range(12), None]


def test_an_input_keeps_its_name_in_dmn_unless_a_function_of_that_name_is_called():
    def export(formula):
        return export_xml(
            rulegen.train({"attributes": {"mean": "number"}, "decisions": {"y": formula}})
        )

    assert "abs(mean)" in export("abs(mean)")
    assert "mean(mean_, 1)" in export("mean(mean, 1)")


def list_findings(attribute, formula, requirement):
    spec = {"attributes": {"x": attribute}, "decisions": {"y": formula}, "require": [requirement]}
    try:
        rulegen.train(spec)
    except rulegen.FindingsError as error:
        return error.findings
    return []


NON_NEGATIVE = {"type": "number", "min": 0}
RISES = {"higher": "x", "never_lowers": "y"}


@pytest.mark.parametrize(
    ("attribute", "formula", "requirement"),
    [
        (NON_NEGATIVE, "sqrt(x)", {"then": {"y": ">= 0"}}),
        (NON_NEGATIVE, "sqrt(x)", RISES),
        ({"min": 30, "max": 100000}, "round(sqrt(x / 3600), 2)", {"then": {"y": "[0.09..5.27]"}}),
        ("number", "mean(x, 1, 2)", RISES),
        ("number", "mean(x, x + 2)", {"then": {"y": "= x + 1"}}),
        ("integer", "odd(x) != even(x)", {"then": {"y": True}}),
        ("integer", "even(x * 2)", {"then": {"y": True}}),
    ],
)
def test_a_true_requirement_is_proved(attribute, formula, requirement):
    assert not list_findings(attribute, formula, requirement)


@pytest.mark.parametrize(
    ("attribute", "formula", "cell", "breaks"),
    [
        ("number", "sqrt(x)", ">= 0", lambda x: x < 0),
        (NON_NEGATIVE, "sqrt(x)", "<= x", lambda x: 0 < x < 1),
        ("integer", "sqrt(x)", "not(237), blank", lambda x: x == 237**2),
        ("number", "mean(x, 1)", "<= x", lambda x: x < 1),
        ("number", "odd(x) or even(x)", True, lambda x: x % 1 != 0),
        ("integer", "odd(x * 3)", True, lambda x: x % 2 == 0),
    ],
)
def test_a_false_requirement_gets_a_true_counterexample(attribute, formula, cell, breaks):
    (finding,) = list_findings(attribute, formula, {"then": {"y": cell}})
    assert finding.kind == "requirement"
    assert breaks(finding.example["x"])


def test_a_bound_on_a_root_that_fails_is_never_proved():
    attribute = {"type": "number", "min": 0, "max": 100.01}
    (finding,) = list_findings(attribute, "sqrt(x)", {"then": {"y": "<= 10"}})
    assert finding.kind == "unproved" or finding.example["x"] > 100


def test_a_requirement_that_only_rounding_breaks_is_not_proved():
    x, limit = 99.9999999998, 9.99999999999  # The exact root is below `limit` by 5e-24.
    assert (
        rulegen.train({"attributes": {"x": "number"}, "decisions": {"y": "sqrt(x)"}}).classify(
            {"x": x}
        )
        == limit
    )
    requirement = {"when": {"x": "> 99.9"}, "then": {"y": f"< {limit}"}}
    assert list_findings({"min": 0}, f"sqrt(min(x, {x}))", requirement)


def test_the_verdict_names_a_root_as_with_tolerance(cli, tmp_path):
    spec = "attributes: {x: number}\ndecisions:\n  root: sqrt(x)\n  average: mean(x, 1, 2)\n"
    (tmp_path / "spec.yaml").write_text(spec)
    assert "only approximates root, so" in " ".join(cli("check", "spec.yaml").out.split())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("sqrt(word)", "`sqrt` takes a number, not text"),
        ("sqrt(x, 2)", "`sqrt` takes 1 argument, not 2"),
        ("odd(word)", "`odd` takes a number, not text"),
        ("mean(x, word)", "`mean` takes a number, not text"),
        ("mean(words)", "`mean` takes a number, not text"),
        ("even(words)", "`even` cannot take a list"),
        ("count(x)", "`count` takes a list, not a number"),
        ("x + word", "`\\+` has a number on one side and text on the other"),
        ("get or else(x, word)", "has a number on one side and text on the other"),
        ("if x then 1 else 2", "`if` takes true or false, not a number"),
        ("number(x)", "`number` takes text, not a number"),
    ],
)
def test_a_type_error_names_the_function_that_was_written(formula, message):
    words = {"table": [["x", "words"], ["> 0", "a"]], "hit_policy": "collect"}
    spec = {
        "attributes": {"x": "number", "word": "text"},
        "decisions": {"words": words, "y": formula},
    }
    with pytest.raises(rulegen.RulegenError, match=message):
        rulegen.train(spec)
