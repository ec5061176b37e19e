"""The `dmn` target on records, lists, functions and calendars, as Drools evaluates it."""

import datetime as dt
from functools import cache

import pytest

import rulegen
from tests.dmn.test_writing import export_xml, get_feel_names, matches_json, read_back
from tests.export.test_documents import ORDERS, TEAM
from tests.helpers import RULES

pytestmark = pytest.mark.slow

LINE = {"price": "number", "item": "text", "size": {"type": "integer", "optional": True}}
ATTRIBUTES = {
    "n": {"type": "integer", "min": -5, "max": 5},
    "price": "number",
    "numbers": {"items": {"type": "number", "optional": True}},
    "grades": {"items": {"type": "ordered", "values": ["low", "high"]}},
    "lines": {"items": {"fields": LINE}},
}
FORMULAS = [
    "for i in 1..n return i",
    "sum(lines.price) + sum([]) + count(lines)",
    "sum(numbers)",
    "mean(lines[size > 1].price)",
    'lines[item = "a"]',
    "lines[price > n].size",
    "lines[n].price",
    "lines[-1].item",
    "numbers[item > n]",
    "numbers[2]",
    "-lines[1].price",
    "lines[1] = lines[-1]",
    "lines[2] = null",
    "some x in numbers satisfies x > 1",
    "every x in lines satisfies x.price > 1",
    "all(for x in lines return x.size > 1)",
    "any(n > 1, numbers[1] > 1)",
    "for x in lines, y in 1..n return x.price * y",
    "for x in lines return for y in numbers return y / x.price",
    "for x in lines, y in numbers return [x.price, y]",
    "(for x in lines return [x.price])[item[1] > 1]",
    "distinct values(for x in numbers return x * 1.0)",
    "union(lines.price, [0.20, 2])",
    "index of(numbers, 2)",
    "index of(lines, lines[1])",
    "sublist(numbers, n)",
    "sublist(numbers, n, 2)",
    "remove(numbers, n)",
    "insert before(numbers, n, 7)",
    "append(reverse(numbers), n, 1)",
    "flatten([numbers, [n]])",
    "sort(grades)",
    "sort(lines[price > 0], function(a, b) a.item > b.item).size",
    "sort(lines, function(a, b) a.price > b.price).item",
    "{price: price + 1, n: price, more: [{a: 1}, {b: [n]}]}",
    "if n > 0 then numbers else []",
    "(if n > 0 then {a: numbers} else null).a",
    "n in numbers",
    "list contains(lines.size, n)",
    "median(lines.price) + get or else(stddev(lines.price), 0)",
    "numbers = [2]",
    "numbers[1] != null and count(for i in 1..n return i) > 1",
]
LINES = [
    {"price": 2, "item": "a", "size": None, "n": 9},
    {"price": 0, "item": "b", "size": 3, "n": 9},
    {"price": 2.0, "item": "c", "size": 1, "n": 9},
    {"price": 2, "item": "a", "size": None, "n": 8},
]
RECORDS = [
    {"n": n, "price": 1.5, "numbers": numbers, "grades": grades, "lines": LINES[:line_count]}
    for n, numbers, grades, line_count in [
        (0, [], [], 0),
        (1, [2], ["low"], 1),
        (-1, [0.2, None, 2, 2.0], ["high", "low", "high"], 4),
        (3, [1, 0, None], ["low", "high"], 3),
        (5, [3, 1], [], 2),
        (-4, [None], [], 2),
    ]
]


def assert_drools_classifies(drools, model, records, rename=lambda record: record):
    """Assert that Drools gives each outcome of `model`, or null if that refuses the record."""
    xml = export_xml(model)
    names = get_feel_names(xml)
    for record in records:
        try:
            values = model.run(record)[0]
        except ValueError:
            values = None
        inputs = rename({names[name]: value for name, value in record.items() if name in names})
        actual = drools.evaluate(xml, inputs, allow_errors=values is None)
        for name in model.final:
            expected = values and values[name]
            assert matches_json(actual[names[name]], expected), (name, record, actual[names[name]])


@cache
def train_formulas():
    decisions = {f"result{index}": text for index, text in enumerate(FORMULAS)}
    spec = {"attributes": ATTRIBUTES, "decisions": decisions, "outcome": [*decisions]}
    return rulegen.train(spec)


def test_drools_agrees_on_formulas_of_lists(drools):
    assert_drools_classifies(drools, train_formulas(), RECORDS)


def make_order(id, placed, coupon, *prices):
    lines = [{"price": price, "item": f"item {price}"} for price in prices]
    return {
        "id": id,
        "placed": dt.date.fromisoformat(placed),
        "coupon code": coupon,
        "lines": lines,
    }


def test_drools_agrees_on_loops_functions_and_refusals(drools):
    def rename(record):
        return record | {
            "orders": [x | {"coupon_code": x["coupon code"]} for x in record["orders"]]
        }

    first, empty = (
        make_order(2, "2030-12-23", "x", 120, 5.5, 5.5),
        make_order(0, "2031-05-01", None),
    )
    base = {"me": {"age": 43, "income": 301}, "spouse": None, "service": 0, "tags": None}
    changes = [
        {"orders": []},
        {"orders": [first], "service": 30, "tags": ["engaged"]},
        {"orders": [empty, first, make_order(-3, "2031-01-09", None, 9)]},
        {"orders": [empty], "spouse": {"age": 70, "income": 30}},
        {"orders": [], "spouse": {"age": None, "income": None}},
        # Each of these is refused.
        {"orders": [], "spouse": {"age": 70, "income": None}},
        {"orders": [], "service": 50},
        {"orders": [empty] * 4},
        {"orders": [make_order(13, "2030-05-01", None)]},
        {"orders": [make_order(5, "2031-12-30", None)]},
    ]
    assert_drools_classifies(drools, rulegen.train(ORDERS), [base | x for x in changes], rename)


def test_drools_refuses_a_gap_in_a_loop_or_a_function(drools):
    rows = [["item", "rate"], ["< 1", "blank"], ["1..2", "= checked(item)"]]
    spec = {
        "attributes": {"numbers": {"items": "number"}},
        "functions": {
            "checked": {
                "parameters": {"x": "number"},
                "table": [["x", "checked"], ["< 2", 1]],
                "gaps": "allow",
            }
        },
        "decisions": {
            "rate": {"for_each": "numbers", "table": rows, "gaps": "allow"},
            "gross": {"for_each": "numbers", "formula": "item + get or else(rate, 0)"},
            "size": "count(gross)",
        },
        "outcome": ["gross", "size"],
    }
    records = [{"numbers": numbers} for numbers in ([], [0], [0, 1], [1, 2], [3])]
    assert_drools_classifies(drools, rulegen.train(spec), records)


def test_drools_agrees_on_records_as_arguments_and_loops_over_results(drools):
    members = [{"age": 70, "income": 30}, {"age": 9, "income": 0}, {"age": 30, "income": 600}]
    records = [{"members": members[:count]} for count in range(4)]
    assert_drools_classifies(drools, rulegen.train(TEAM), records)


def test_drools_agrees_on_the_invoice(drools):
    lines = [{"price": 2.35, "quantity": 3, "kind": kind} for kind in ("food", "other", "food")]
    base = {"issued": dt.date(2030, 12, 11), "customer": {"terms": "standard", "exempt": False}}
    records = [base | {"lines": lines[:count]} for count in (0, 1, 3)]
    assert_drools_classifies(drools, rulegen.train(RULES / "invoice.yaml"), records)


STEPS = {
    "attributes": {"sizes": {"items": "integer"}},
    "functions": {
        "fee": {
            "parameters": {"size": "integer"},
            "decisions": {
                "base": {"table": [["size", "base"], ["< 3", 1], [">= 3", "= size * 2"]]},
                "total": {"formula": "base / 3", "places": 2},
            },
            "outcome": "total",
        }
    },
    "decisions": {"fees": {"for_each": "sizes", "formula": "fee(item)"}},
}


@pytest.mark.parametrize(
    "spec", [ORDERS, TEAM, STEPS, RULES / "invoice.yaml", RULES / "household.yaml"]
)
def test_an_exported_document_reads_back(cli, tmp_path, spec):
    model = rulegen.train(spec)
    back = read_back(model, tmp_path)
    assert not rulegen.diff(model, back)
    assert cli("init", "back.dmn").status == 0
    assert rulegen.train(tmp_path / "back.yaml").fingerprint == back.fingerprint


def test_an_edited_export_is_read_from_its_feel(tmp_path):
    decisions = {"fees": {"for_each": "sizes", "formula": "item * 2"}}
    xml = export_xml(rulegen.train({"attributes": STEPS["attributes"], "decisions": decisions}))
    assert xml.count(" * 2</text>") == 1
    (path := tmp_path / "edited.dmn").write_text(xml.replace(" * 2</text>", " * 5</text>"))
    assert rulegen.train(path).classify({"sizes": [1, 3]}) == (5, 15)


def test_the_feel_of_an_exported_document_gives_its_answers(tmp_path):
    model = train_formulas()
    (path := tmp_path / "bare.dmn").write_text(export_xml(model).replace('digest="', 'digest="0'))
    bare = rulegen.train(path, unknown="blank")
    for record in RECORDS:
        actual, expected = bare.run(record)[0], model.run(record)[0]
        for name in (name for name in model.final if name in bare.final):
            assert actual.get(name) == expected.get(name), (name, record)
    assert {*model.final} - {*bare.final} == {"result34"}  # Each entry of a context is an outcome.


def test_drools_agrees_on_a_range_test_before_and_or_or(drools):
    formulas = ["n in [1..3] or flag", "n in (1..3] and flag", "n in [1..3] and n in [2..4]"]
    decisions = {f"result{index}": text for index, text in enumerate(formulas)}
    spec = {"attributes": {"n": "integer", "flag": "boolean"}, "decisions": decisions}
    records = [{"n": n, "flag": flag} for n in (0, 1, 2, 4) for flag in (False, True)]
    assert_drools_classifies(drools, rulegen.train(spec), records)
