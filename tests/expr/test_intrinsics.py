"""Every consumer of the IR covers every intrinsic: by its table, and on a policy that uses all."""

import datetime as dt
import json

import pytest

import rulegen
from rulegen.analysis.smt import terms
from rulegen.backend.emitter import LOWERED_INTRINSICS
from rulegen.backend.javascript.emitter import JavaScriptEmitter
from rulegen.backend.python.emitter import PythonEmitter
from rulegen.backend.sql import formulas
from rulegen.expr import interpreter
from rulegen.expr.ir import Intrinsic
from rulegen.expr.library.prelude import get_definition
from rulegen.runtime.vector import expressions
from tests.conformance import executors

LEAVES = {Intrinsic.NAME, Intrinsic.CONSTANT}
SPECIAL_FORMS = {*map(Intrinsic, ["and", "or", "if", "local", "let", "for", "call", "refuse"])}
SPECIAL_FORMS |= {Intrinsic.BISECT}
TABLES = {
    "interpreter": (interpreter.OPERATORS, {*LEAVES, *SPECIAL_FORMS}),
    "vector": (expressions.INTRINSICS, set()),
    "smt": (terms.INTRINSICS, set()),
    "sql": (formulas.INTRINSICS, set()),
    "python": (PythonEmitter.forms, LOWERED_INTRINSICS),
    "javascript": (JavaScriptEmitter.forms, LOWERED_INTRINSICS),
}
"""Each consumer's table, and the intrinsics that it handles before it looks there.

The verifier lifts source to intrinsics, so it has no such table. FEEL is written from the AST.
"""
INPUTS = {"x": {"type": "number", "optional": True}, "n": "integer", "d": "date", "s": "text"}
INPUTS |= {"at": "datetime", "items": {"items": "integer"}}
DECISIONS = {
    "wholes": {"table": [["n", "wholes"], ["> 0", 7], ["> 5", -2]], "hit_policy": "collect"},
    "tenths": {"table": [["n", "tenths"], ["> 0", 0.1], ["> 5", 0.2]], "hit_policy": "collect"},
    "total": {"table": [["n", "total"], ["> 0", 0.1], ["> 5", 0.2]], "hit_policy": "sum"},
    "sums": "sum(wholes) + sum(tenths) + count(wholes)",
    "numbers": "round(min(abs(x), -n) / 4 + max(x, 1) ** 2, 1)",
    "order": "if n < 1 or n > 7 then n <= 3 and n >= -9 else n != 6",
    "dates": "days(d, date(d.year, d.month, 1)) + d.day",
    "text": 'starts with(upper case(trim(s)), "A") and not(ends with(lower case(s), "z"))',
    "replaced": 'replace(s, "b", "$0$0")',
    "member": 'contains(s, "b") = (string length(s) = 3)',
    "parts": 'substring before(substring(s, 2), "c")',
    "moments": "hours(add days(at, 1), at) + minutes(time(at), time(at))",
    "due": "days(d, add working days(d, n, bank))",
    "sorted": "sort(distinct values(concatenate(items, [n, 2])), function(a, b) a < b)[2]",
    "loop": "sum(for i in 1..3 return double(i) * count(items[item > n]))",
}
SPEC = {
    "attributes": INPUTS,
    "calendars": {"bank": {"holidays": ["2024-01-01", "2024-03-04"]}},
    "functions": {"double": {"parameters": {"a": "integer"}, "formula": "a * 2"}},
    "decisions": DECISIONS,
}
RECORDS = [
    {
        "x": x,
        "n": n,
        "d": dt.date(2024, 2, 29),
        "s": s,
        "at": dt.datetime(2024, 2, 28, n),
        "items": [7, n, 1, 7],
    }
    for x, n, s in [(None, 0, "Abc"), (-2.5, 6, "az"), (3.0, 8, "xyz"), (0.1, 2, "abcd")]
]


@pytest.mark.parametrize(("table", "handled"), TABLES.values(), ids=TABLES)
def test_a_table_has_every_intrinsic(table, handled):
    assert {key for key in table if isinstance(key, Intrinsic)} == {*Intrinsic} - handled


@pytest.fixture(scope="module")
def model():
    return rulegen.train(SPEC)


def find_operators(term):
    for node in term.walk():
        if isinstance(node.operator, Intrinsic):
            yield node.operator
        else:
            yield from find_operators(get_definition(node).body)


def test_the_policy_uses_every_intrinsic(model):
    all_terms = (*decision.code_terms for decision in model.decisions.values())
    assert {*find_operators(term) for term in all_terms} == {*Intrinsic}


def test_the_verifier_proves_the_policy(cli, tmp_path):
    (tmp_path / "rules.yaml").write_text(json.dumps(SPEC))
    result = cli("build", "rules.yaml", "--target", "python")
    assert (result.status, "Proved: the rules in rules.py" in result.out) == (0, True), result


def assert_agrees(model, answers):
    assert [answer[:-1] for answer in answers] == [*map(model.classify, RECORDS)]


@pytest.mark.parametrize("target", ["python", "javascript", "vectorised"])
def test_code_agrees_with_the_interpreter(model, target, node):
    assert_agrees(model, getattr(executors, f"run_{target}")(model, RECORDS, node))


@pytest.mark.slow
def test_sql_agrees_with_the_interpreter(model, database):
    assert_agrees(model, executors.run_sql(model, RECORDS, database))
