"""The vector evaluator computes the list intrinsics as the interpreter does, refusals included."""

import math
import random

import pytest

from rulegen.datatypes.types import BOOLEAN, INTEGER, NULL_TYPE, NUMBER, TEXT, ListType
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import (
    NULL,
    TRUE,
    Intrinsic,
    IrExpression,
    compare,
    make_call,
    make_constant,
    make_variable,
)
from rulegen.runtime.vector import expressions
from rulegen.runtime.vector.columns import decode_column, encode_column

NUMBERS, TEXTS = ListType(NUMBER), ListType(TEXT)
TYPES = {
    "n": INTEGER,
    "word": TEXT,
    "prices": NUMBERS,
    "words": TEXTS,
    "flags": ListType(BOOLEAN),
    "grid": ListType(NUMBERS),
}
N, WORD, PRICES, WORDS, FLAGS, GRID = (make_variable(*pair) for pair in TYPES.items())
X, Y = (IrExpression(Intrinsic.LOCAL, NUMBER, value=name) for name in "xy")


def make_loop(names, condition, body, *lists):
    return IrExpression(Intrinsic.FOR, ListType(body.type), (condition, body, *lists), (*names,))


def refuse_if(condition, message, value):
    refusal = IrExpression(Intrinsic.REFUSE, value.type, value=message)
    return make_call("if", value.type, condition, refusal, value)


def count_items(term):
    return make_call("length", INTEGER, term)


POSITIONS = make_call("range", NUMBERS, 1, count_items(PRICES))
LETTERS = make_call("list", TEXTS, make_constant("a"), NULL)
CHECKED = refuse_if(compare(X, "<", 0), "negative", refuse_if(compare(X, ">", 50), "large", X))
TERMS = {
    "sum": make_call("sum", NUMBER, PRICES),
    "list": make_call("list", TEXTS, WORD, NULL, make_constant("z")),
    "list of lists": make_call("list", ListType(NUMBERS), PRICES, POSITIONS),
    "range": make_call("range", NUMBERS, 2, N),
    "long range": count_items(make_call("range", NUMBERS, N * -10_000, 0)),
    "flatten": make_call("flatten", NUMBERS, GRID),
    "distinct numbers": make_call("distinct", NUMBERS, make_call("flatten", NUMBERS, GRID)),
    "distinct flags": make_call("distinct", FLAGS.type, FLAGS),
    "sort by number": make_call("sort", TEXTS, PRICES, WORDS),
    "sort by text": make_call("sort", NUMBERS, WORDS, PRICES),
    "member": make_call("in", BOOLEAN, WORD, WORDS),
    "blank member": make_call("in", BOOLEAN, NULL, FLAGS),
    "member of constants": make_call("in", BOOLEAN, WORD, LETTERS),
    "member of empty": make_call("in", BOOLEAN, WORD, make_call("list", ListType(NULL_TYPE))),
    "differ": make_call("!=", BOOLEAN, PRICES, make_call("sort", NUMBERS, PRICES, PRICES)),
    "if": make_call("if", TEXTS, compare(N, ">", 1), WORDS, make_call("list", ListType(NULL_TYPE))),
    "item": make_loop("x", TRUE, make_call("item", TEXT, WORDS, X), POSITIONS),
    "filter": make_loop("xy", compare(Y, ">", N), X + Y, PRICES, POSITIONS),
    "rank": make_loop(
        "x", TRUE, count_items(make_loop("y", compare(Y, ">", X), Y, PRICES)), PRICES
    ),
    "let": IrExpression(Intrinsic.LET, NUMBERS, (N * 2, make_loop("x", TRUE, X + Y, PRICES)), "y"),
    "first refusal": make_loop("xy", compare(Y, ">", N), CHECKED, PRICES, POSITIONS),
    "unreached refusal": make_call(
        "if", NUMBERS, compare(N, ">", 1), make_loop("x", TRUE, CHECKED, PRICES), PRICES
    ),
}


def draw_record(rng):
    count = rng.randrange(6)
    numbers = [0.1, 0.2, 0.7, -3.0, 99.99, 1e-40, 1e22, -1e22, rng.random()]
    return {
        "n": rng.randrange(-1, 4),
        "word": rng.choice("abc"),
        "prices": tuple(rng.choices(numbers, k=count)),
        "words": tuple(rng.choices(["b", "a", "B", "é", ""], k=count)),
        "flags": tuple(rng.choices([True, False, None], k=count)),
        "grid": tuple(tuple(rng.choices([1, 2, None], k=rng.randrange(3))) for _ in range(count)),
    }


def evaluate_records(term, records):
    columns = {n: encode_column(type, [r[n] for r in records]) for n, type in TYPES.items()}
    evaluator = expressions.VectorEvaluator(columns, len(records))
    values = decode_column(term.type, evaluator.evaluate(term, term.type))
    return [evaluator.refusals.get(index, value) for index, value in enumerate(values)]


def interpret_record(term, record):
    try:
        return evaluate(term, record)
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize(("count", "limit"), [(0, 99), (1, 1), (20, 9), (150, 1 << 20)])
@pytest.mark.parametrize("term", TERMS.values(), ids=TERMS)
def test_a_term_has_the_interpreters_value(term, count, limit, monkeypatch):
    monkeypatch.setattr(expressions, "MAX_TABLE_ITEMS", limit)
    rng = random.Random(count)
    records = [draw_record(rng) for _ in range(count)]
    assert evaluate_records(term, records) == [interpret_record(term, r) for r in records]


def test_a_long_sum_is_correctly_rounded():
    rng = random.Random(0)
    prices = [round(rng.uniform(-1e6, 1e6), 2) for _ in range(100_000)]
    record = draw_record(rng) | {"prices": prices}
    assert evaluate_records(TERMS["sum"], [record]) == [math.fsum(prices)]
