"""The SMT encoder and the vector evaluator implement each intrinsic as the interpreter does."""

import datetime as dt

import pytest

import rulegen
from rulegen.analysis.smt import terms
from rulegen.analysis.smt.query import ModelInstance, QueryContext
from rulegen.analysis.smt.solver import Solver
from rulegen.datatypes.types import BOOLEAN, DATE, DATETIME, INTEGER, NUMBER, TEXT, TIME, ListType
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import (
    NULL,
    Intrinsic,
    IrExpression,
    SortedList,
    compare,
    make_call,
    make_constant,
    make_variable,
    negate,
)
from rulegen.expr.scopes.functions import Callee
from rulegen.model import Function
from rulegen.runtime.vector import expressions
from rulegen.runtime.vector.columns import decode_column, encode_column
from rulegen.runtime.vector.evaluator import run_model

RECORD = {"x": -2.5, "n": 7, "d": dt.date(2024, 2, 29), "s": "Abc", "b": True}
INPUTS = {"x": "number", "n": "integer", "d": "date", "s": "text", "b": "boolean"}
TYPES = {"x": NUMBER, "n": INTEGER, "d": DATE, "s": TEXT, "b": BOOLEAN, "items": ListType(INTEGER)}
X, N, D, S, B, ITEMS = (make_variable(name, type) for name, type in TYPES.items())
IS_LOW = compare(N, "<", 3)
INTEGERS, LOCAL = ListType(INTEGER), IrExpression(Intrinsic.LOCAL, INTEGER, value="i")
MOMENT = make_call("datetime of", DATETIME, N * 100_000)
REPEATS = make_call("list", INTEGERS, 9, N, 7, 2)
DOUBLE = Function(
    "double", rulegen.train({"attributes": {"k": "integer"}, "decisions": {"twice": "k * 2"}})
)
LISTS = [
    REPEATS,
    make_call("range", INTEGERS, 3, N),
    make_call("distinct", INTEGERS, REPEATS),
    make_call("sort", INTEGERS, make_call("list", INTEGERS, 3, 2, N, 2), REPEATS),
    make_call("flatten", INTEGERS, make_call("list", ListType(INTEGERS), ITEMS, REPEATS)),
    IrExpression(Intrinsic.FOR, INTEGERS, (compare(LOCAL, "<", 9), LOCAL * N, REPEATS), ("i",)),
]
CALLS = [
    *(("item", INTEGER, items, position) for items in LISTS for position in (1, 3)),
    *(("length", INTEGER, items) for items in LISTS),
    ("is blank", BOOLEAN, make_call("item", INTEGER, make_call("list", INTEGERS, N, NULL), 2)),
    ("if", INTEGER, B, N, IrExpression(Intrinsic.REFUSE, INTEGER, value="it is refused")),
    ("timestamp", INTEGER, MOMENT),
    ("seconds of", INTEGER, make_call("time of", TIME, MOMENT)),
    ("slice", TEXT, S, 2, 1),
    ("replace", TEXT, S, make_constant("b"), make_constant("xy")),
    ("position", INTEGER, S, make_constant("c")),
    *((operator, BOOLEAN, X, N) for operator in ("==", "!=", "<", "<=", ">", ">=")),
    *((operator, NUMBER, N, X) for operator in ("+", "-", "*", "/", "min", "max")),
    *((operator, NUMBER, X) for operator in ("negate", "exact", "abs")),
    *((operator, INTEGER, D) for operator in ("year", "month", "day", "ordinal")),
    *((operator, BOOLEAN, B, IS_LOW) for operator in ("and", "or")),
    *((operator, BOOLEAN, S, make_constant("Ab")) for operator in ("starts with", "ends with")),
    *((operator, TEXT, S) for operator in ("upper case", "lower case", "trim")),
    *((operator, INTEGER, ITEMS) for operator in ("min", "max", "length", "sum", "total")),
    ("is blank", BOOLEAN, S),
    ("not", BOOLEAN, B),
    ("if", NUMBER, B, X, N),
    ("if", TEXT, IS_LOW, S, make_constant("other")),
    ("+", TEXT, S, S),
    ("!=", BOOLEAN, S, make_constant("Abc")),
    ("power", NUMBER, X, 3),
    ("ten to", INTEGER, 2),
    ("floor", INTEGER, X),
    ("date of", DATE, N),
    ("length", INTEGER, S),
    ("in", BOOLEAN, make_constant("bc"), S),
    ("in", BOOLEAN, N, ITEMS),
    ("in", BOOLEAN, 9, ITEMS),
]
TERMS = [
    X,
    make_constant(RECORD["d"]),
    *(make_call(*call) for call in CALLS),
    IrExpression(Intrinsic.LET, INTEGER, (N + 1, LOCAL * LOCAL), "i"),
    IrExpression(Intrinsic.CALL, INTEGER, (N,), Callee(DOUBLE, "twice")),
    IrExpression(Intrinsic.BISECT, INTEGER, (N,), SortedList("limits", (1, 7, 9))),
]


@pytest.fixture(scope="module")
def model():
    rows = [["n", "items"], ["> 0", 7], ["> 5", -2], ["< 0", 9]]
    decisions = {
        "items": {"table": rows, "hit_policy": "collect"},
        "uses_all": 'x > 0 and d.year > 0 and b and contains(s, "a")',
    }
    return rulegen.train({"attributes": INPUTS, "decisions": decisions})


def test_both_tables_and_the_samples_cover_the_enum():
    assert {*terms.INTRINSICS} == {*expressions.INTRINSICS} == {*Intrinsic}
    assert {node.operator for term in TERMS for node in term.walk()} == {*Intrinsic}


@pytest.mark.parametrize("term", TERMS, ids=lambda term: str(term.operator))
def test_an_intrinsic_has_the_interpreters_value(model, term):
    expected = evaluate(term, model.run(RECORD)[0])

    inputs = {name: encode_column(TYPES[name], [value]) for name, value in RECORD.items()}
    evaluator = expressions.VectorEvaluator(run_model(model, inputs, 1).columns, 1)
    assert decode_column(term.type, evaluator.evaluate(term, term.type)) == [expected]

    solver = Solver(QueryContext(model.by_name, [ModelInstance(model)], RECORD))
    is_expected = compare(term, "==", make_constant(expected))
    assert next(solver.generate_candidates(is_expected)) == RECORD
    assert next(solver.generate_candidates(negate(is_expected))) is None
