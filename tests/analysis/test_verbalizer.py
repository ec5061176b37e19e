"""Formulas in words."""

from itertools import product

import pytest

import rulegen
from rulegen.analysis.verbalizer import lay_out_phrase, verbalize_formula
from rulegen.analysis.verbalizer.builtin_phrases import BUILTIN_PHRASES
from rulegen.analysis.verbalizer.nouns import find_singular
from rulegen.expr.library.builtins import FUNCTIONS
from rulegen.language import LANGUAGES, use_locale
from rulegen.model.scopes import build_scope
from tests.render.sheets.documents import DEADLINE

LINE = {"price": "number", "quantity": "integer", "kind": ["food", "other"], "taxed": "boolean"}
SPEC = {
    "attributes": {
        "lines": {"items": {"fields": LINE}},
        "baggage": {"items": {"fields": {"kg": "number", "year": "integer"}}},
        "staff": {"items": {"fields": {"age": "integer"}, "label": "employee"}},
        "customer": {
            "fields": {"tier": ["basic", "gold"], "since": {"type": "date", "label": "start"}}
        },
        "tags": {"items": "text"},
        "n": {"type": "integer", "min": 0, "max": 40},
        "x": "number",
        "other": "text",
    },
    "functions": {
        "handling": {"parameters": {"amount": "number"}, "formula": "amount * 0.02"},
        "share": {"parameters": {"part": "number", "whole": "number"}, "formula": "part / whole"},
    },
    "decisions": {
        "net": {
            "for_each": "lines",
            "formula": 'if taxed and kind = "food" then price * quantity else 0',
        },
        "a": "sum(baggage.kg) + sum(baggage.year) + sum(staff.age) + handling(x) + share(x, n)",
        "b": 'customer.tier = "gold" and customer.since > 2030-01-01 and other in tags',
    },
}


@pytest.fixture(scope="module")
def model():
    return rulegen.train(SPEC)


def verbalize(model, text, language="en"):
    _shape, parts = build_scope(model).compile_value(text, "result", None)
    with use_locale(language):
        return verbalize_formula(model, next(iter(parts.values())))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('sum(lines[kind = "food"].net)', "the sum of net over the lines whose kind is food"),
        ('count(lines[kind = "other"])', 'the number of lines whose kind is "other"'),
        ("count(lines[taxed])", "the number of lines whose taxed is yes"),
        ("count(lines[2 * price > x])", "the number of lines for which 2 × price is above x"),
        ("count(lines) > 0", "whether the number of lines is above 0"),
        ("some l in lines satisfies l.quantity > 100", "whether some line has quantity above 100"),
        ("every s in staff satisfies s.age >= 18", "whether every employee has age at least 18"),
        ("some b in baggage satisfies b.kg = x", "whether for some b in baggage, b’s kg is x"),
        ("baggage[kg > 5]", "the items of baggage whose kg is above 5"),
        ("lines.price", "the price of each line"),
        ("baggage.year", "the year of each of baggage"),
        ("lines[1].price", "the price of the 1st of the lines"),
        ("lines[-1].price", "the price of the last of the lines"),
        ("tags[-22]", "the 22nd from the end of the tags"),
        ("tags[n]", "the item at position n of the tags"),
        (
            "sum(for i in 1..n return i * x)",
            "the sum of (i × x) for each whole number i from 1 up to n",
        ),
        (
            "sum(for l in lines[price > 5] return l.net)",
            "the sum of the line’s net for each line whose price is above 5",
        ),
        ("handling(sum(lines.net))", "handling of the sum of net over the lines"),
        ("handling(x) + 1", "(handling of x) + 1"),
        ("handling(x + 1)", "handling of (x + 1)"),
        ("share(whole: x, part: n)", "share with n as part and x as whole"),
        ("x - (n - 1) / -x", "x − (n − 1) ÷ −x"),
        ("max(5, round(x, 1))", "the greatest of 5 and (x rounded to 1 decimal)"),
        ("customer.since < 2030-01-01", "whether customer’s start is before 2030-01-01"),
        ("x in (< 0, [5..9))", "whether x is below 0 or (x is at least 5 and below 9)"),
        ("other in tags", "whether other is among the tags"),
        (
            "if x > 1 then 1 else if b then 2 else 3",
            "if x is above 1, then 1; otherwise, if b is yes, then 2; otherwise 3",
        ),
        (
            "sort(lines, function(p, q) p.price > q.price).net",
            "the net of each of (the lines in descending order of price)",
        ),
        ("{low: x, high: n}", "a record with x as low and n as high"),
    ],
)
def test_formula_in_english(model, text, expected):
    assert str(verbalize(model, text)) == expected


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("ja", "lines のうち「kind が food」を満たすもの の各 net の合計"),
        ("zh", "lines 中满足“kind 为 food”的项 的各 net 的总和"),
    ],
)
def test_formula_in_other_language(model, language, expected):
    assert str(verbalize(model, 'sum(lines[kind = "food"].net)', language)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "add working days(add days(filed, 30), 1, bank)",
            "the 1st working day after (30 days after filed) in the calendar bank",
        ),
        (
            "add working days(filed, -12, bank)",
            "the 12th working day before filed in the calendar bank",
        ),
        ("add months(end of month(filed), 1)", "1 month after the last day of the month of filed"),
    ],
)
def test_date_arithmetic_in_english(text, expected):
    model = rulegen.train({**DEADLINE, "decisions": {"due": text}})
    assert str(verbalize_formula(model, model.decisions["due"].formula)) == expected


def test_each_overload_of_each_builtin_has_a_phrase():
    expected = {(name, len(x.parameters)) for name, f in FUNCTIONS.items() for x in f.overloads}
    actual = {(name, x.count("{")) for name, phrases in BUILTIN_PHRASES.items() for x in phrases}
    assert actual == expected


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
def test_differently_nested_formulas_have_different_words(model, language):
    wrappers = [
        "abs(_)", "round(_)", "round(_, 2)", "(_) + x", "x * (_)", "-(_)", "(_) ** 2",
        "max(_, n)", "max(n, _)", "share(_, n)", "get or else(_, n)", "get or else(n, _)",
        "count(lines[price > (_)])", "sum(for bag in baggage return _)",
        "if (_) > 1 then 1 else 0", "if b then n else _", "handling(_)",
    ]  # fmt: skip
    texts = {}
    for outer, inner in product(wrappers, repeat=2):
        text = outer.replace("_", inner.replace("_", "x"))
        assert texts.setdefault(str(verbalize(model, text, language)), text) == text


def test_long_formula_is_an_outline(model):
    text = (
        "sum(for k in distinct values(lines.kind) return "
        "round(sum(lines[kind = k and price > 0].net) * handling(x), 2))"
    )
    assert [(line.depth, line.text) for line in lay_out_phrase(verbalize(model, text))] == [
        (0, "the sum of [A] for each k in (the distinct values of kind over the lines)"),
        (1, "[A]: [B] rounded to 2 decimals"),
        (
            2,
            "[B]: (the sum of net over the lines whose kind is k and price is above 0) "
            "× (handling of x)",
        ),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lines", "line"), ("members", "member"), ("children", "child"),
        ("Deliveries", "Delivery"), ("addresses", "address"), ("taxes", "tax"), ("days", "day"),
        ("lateFees", "lateFee"), ("payments", "payment"), ("dependants", "dependant"),
        ("line_items", "line_item"),
        *((name, None) for name in ("status", "address", "series", "news", "staff", "earnings")),
        *((name, None) for name in ("analysis", "gas", "years of service", "movies", "明細")),
    ],
)  # fmt: skip
def test_singular_is_conservative(name, expected):
    assert find_singular(name) == expected
