"""Requirements over lists are proved for every length, or broken by a short, real example."""

import pytest

import rulegen
from rulegen.analysis.smt.difference import DifferenceQuery
from rulegen.analysis.smt.query import ModelInstance
from rulegen.analysis.smt.relations import OTHER_TAG, find_shared_variables
from rulegen.language import use_locale

slow = pytest.mark.slow
PRICE = {"type": "number", "min": 0, "places": 2}
LINE = {"price": PRICE, "quantity": {"type": "integer", "min": 1}, "kind": ["food", "other"]}
INVOICE = {
    "attributes": {
        "customer": {"fields": {"tier": ["basic", "gold"]}},
        "lines": {"items": {"fields": LINE}, "max_items": 500},
    },
    "functions": {
        "handling": {
            "parameters": {"amount": "number"},
            "formula": "max(5, round(amount * 0.02, 2))",
        }
    },
    "preconditions": ["count(lines) > 0"],
    "decisions": {
        "net": {"for_each": "lines", "formula": "price * quantity"},
        "rate": {
            "for_each": "lines",
            "table": [
                ["kind", "customer.tier", "rate"],
                ["food", "-", 0.07],
                ["other", "gold", 0.19],
                ["other", "basic", 0.2],
            ],
        },
        "subtotal": "sum(lines.net)",
        "food": 'sum(lines[kind = "food"].net)',
        "vat": "sum(for r in distinct values(lines.rate) "
        "return round(sum(lines[rate = r].net) * r, 2))",
        "total": "subtotal + vat + handling(subtotal)",
    },
    "outcome": ["total", "food"],
}
SCORES = {
    "limit": {"type": "integer", "min": 0, "max": 9},
    "xs": {"items": {"type": "integer", "min": 0, "max": 10}, "max_items": 500},
    "words": {"items": "text"},
    "orders": {"items": {"fields": {"lines": {"items": {"fields": {"price": PRICE}}}}}},
    "years": {"type": "integer", "min": 0, "max": 5000},
}


def find_faults(spec, *requirements):
    try:
        rulegen.train(spec | {"require": [*requirements]})
    except rulegen.FindingsError as error:
        return error.findings
    return ()


def make_spec(formula, **keys):
    return {"attributes": SCORES, "decisions": {"result": formula}, **keys}


@pytest.mark.parametrize(
    "requirement",
    [
        {"for_each": "lines", "then": {"rate": "0..0.2"}},
        pytest.param({"then": {"total": ">= 0"}}, marks=slow),
        {"then": {"food": "<= subtotal"}},
        pytest.param({"for_each": "lines", "then": {"net": "<= subtotal"}}, marks=slow),
        pytest.param({"higher": "lines.price", "never_lowers": "total"}, marks=slow),
        pytest.param({"higher": "lines.quantity", "never_lowers": "total"}, marks=slow),
        pytest.param({"then": {"vat": "<= 0.2 * subtotal + 0.02"}}, marks=slow),
        pytest.param({"then": {"vat": ">= 0.07 * subtotal - 0.02"}}, marks=slow),
    ],
    ids=str,
)
def test_a_true_requirement_of_an_invoice_is_proved(requirement):
    assert find_faults(INVOICE, requirement) == ()


def test_a_broken_trend_names_the_item_and_gives_both_records():
    (finding,) = find_faults(INVOICE, {"higher": "lines.price", "never_raises": "total"})
    model = rulegen.train(INVOICE)
    assert model.classify(finding.compared_with).total > model.classify(finding.example).total
    assert len(finding.example["lines"]) == 1
    assert "raising lines[0].price to" in str(finding)


@pytest.mark.parametrize("holidays", [["2026-12-25"], ["2030-01-01", "2030-12-25", "2031-01-01"]])
def test_a_broken_trend_is_found_although_a_calendar_refuses_most_dates(holidays):
    lines = {"items": {"fields": LINE | {"quantity": "integer"}}, "max_items": 500}
    due = "add working days(add days(ordered, 30), 1, bank)"
    spec = INVOICE | {
        "attributes": {"ordered": "date", **INVOICE["attributes"], "lines": lines},
        "calendars": {"bank": {"holidays": holidays}},
        "decisions": INVOICE["decisions"] | {"due": due},
        "outcome": ["total", "food", "due"],
    }
    (finding,) = find_faults(spec, {"higher": "lines.price", "never_lowers": "total"})
    assert finding.kind == "requirement"
    assert min(line["quantity"] for line in finding.example["lines"]) < 0
    model = rulegen.train(spec)
    assert model.classify(finding.compared_with).total < model.classify(finding.example).total


def test_a_broken_requirement_of_each_item_names_the_item():
    (finding,) = find_faults(INVOICE, {"for_each": "lines", "then": {"rate": "< 0.2"}})
    assert [line["kind"] for line in finding.example["lines"]] == ["other"]
    assert finding.example["customer"] == {"tier": "basic"}
    assert "For each item of lines: " in str(finding) and "it fails for lines[0]" in str(finding)


CLAIMS = [
    # A true claim, and a false one that is close to it.
    ("sum(xs) <= 10 * count(xs)", "sum(xs) < 5000"),
    ("sum(xs) <= 5000", "sum(xs) <= 200"),
    ("sum(xs[item > limit]) <= sum(xs)", "sum(xs[item > limit]) >= sum(xs) - 300"),
    ("sum(xs[item > 5]) + sum(xs[item <= 5]) = sum(xs)", "count(xs[item > 5]) != 77"),
    ("sum(for x in xs return 2 * x) = 2 * sum(xs)", "sum(for x in xs return x * x) <= 9 * sum(xs)"),
    ("count(xs) = 0 or max(xs) <= sum(xs)", "count(xs) = 0 or 30 * max(xs) >= sum(xs)"),
    ("count(xs) = 0 or min(xs) <= max(xs)", "count(xs) < 40 or min(xs) = max(xs)"),
    ("count(xs) = 0 or sum(xs) / count(xs) <= 10", "count(xs) < 25 or sum(xs) / count(xs) < 10"),
    ("not(some x in xs satisfies x > 7) or sum(xs) > 7", "count(xs) < 30 or sum(xs) > 0"),
    ("not(every x in xs satisfies x = 0) or sum(xs) = 0", "count(xs) < 9 or xs[9] = xs[8]"),
    ("count(xs) < 3 or xs[1] + xs[3] <= sum(xs)", "count(xs) < 12 or xs[1] + xs[-1] < 20"),
    ("count(xs) = 0 or mean(xs) <= max(xs)", "count(xs) < 2 or mean(xs) < max(xs)"),
    ("count(distinct values(xs)) <= 11", "count(distinct values(xs)) <= 10"),
    ("count(distinct values(words)) <= count(words)", "count(distinct values(words)) <= 20"),
    ("sum(flatten(orders.lines.price)) >= 0", "count(flatten(orders.lines.price)) <= 50"),
    ("sum(for y in 1..years return y) >= 0", "sum(for y in 1..years return y) != 4950"),
    (
        "count(xs) = 0 or sort(xs, function(a, b) a < b)[1] <= max(xs)",
        "count(xs) < 7 or sort(xs, function(a, b) a < b)[1] = xs[1]",
    ),
]


@slow
@pytest.mark.parametrize(("true_claim", "false_claim"), CLAIMS)
def test_a_claim_is_proved_only_if_it_holds(true_claim, false_claim):
    requirement = {"then": {"result": True}}
    assert find_faults(make_spec(true_claim), requirement) == ()
    (finding,) = find_faults(make_spec(false_claim), requirement)
    assert finding.kind == "requirement"
    assert rulegen.train(make_spec(false_claim)).classify(finding.example) is False


@pytest.mark.parametrize("count", [21, pytest.param(400, marks=slow)])
def test_only_a_long_list_breaks_it(count):
    spec, requirement = make_spec("sum(xs)"), {"then": {"result": f"<= {10 * (count - 1)}"}}
    (finding,) = find_faults(spec, requirement)
    assert len(finding.example["xs"]) == count
    assert len(str(finding)) < 400
    assert find_faults(spec, requirement | {"up_to": count - 1}) == ()
    assert find_faults(spec, requirement | {"up_to": count})[0].kind == "requirement"


@slow
def test_an_unproved_requirement_offers_up_to():
    spec = make_spec(
        "count(xs) < 2 or sort(xs, function(a, b) a < b)[2] >= sort(xs, function(a, b) a < b)[1]"
    )
    requirement = {"then": {"result": True}}
    (finding,) = find_faults(spec, requirement)
    assert finding.kind == "unproved" and "`up_to: 3`" in finding.remedy
    (proved,) = rulegen.train(spec | {"require": [requirement | {"up_to": 3}]}).requirements
    assert str(proved).endswith("only for lists of up to 3 items.")
    for language in ("ja", "zh"):
        with use_locale(language):
            assert "3" in str(proved) and "lists" not in str(proved)


@slow
@pytest.mark.parametrize("years", ["min(service, 20)", "service"])
def test_redundancy_pay_never_falls_with_service(years):
    table = [["age", "weeks"], ["< 22", 0.5], ["[22..41)", 1], [">= 41", 1.5]]
    spec = {
        "attributes": {
            "age": {"type": "integer", "min": 16, "max": 100},
            "service": {"type": "integer", "min": 0, "max": 900},
            "wage": PRICE,
        },
        "functions": {"weeks": {"parameters": {"age": "integer"}, "table": table}},
        "decisions": {"pay": f"min(wage, 700) * sum(for y in 1..{years} return weeks(age - y))"},
    }
    trends = ({"higher": name, "never_lowers": "pay"} for name in ("service", "age", "wage"))
    assert find_faults(spec, *trends) == ()
    assert find_faults(spec, {"higher": "service", "never_raises": "pay"})[0].example


@slow
def test_a_requirement_of_each_inner_item_sees_the_outer_item():
    decisions = {
        "tax": {"for_each": "orders.lines", "formula": "round(price * 0.2, 2)"},
        "subtotal": {"for_each": "orders", "formula": "sum(lines.price)"},
        "share": {"for_each": "orders", "formula": "subtotal / sum(orders.subtotal)"},
    }
    spec = {"attributes": SCORES, "decisions": decisions, "outcome": ["tax", "share"]}
    requirement = {"for_each": "orders.lines", "then": {"tax": "<= subtotal"}}
    assert not find_faults(
        spec, requirement, {"for_each": "orders", "then": {"share": "0..1, blank"}}
    )
    (finding,) = find_faults(spec, requirement | {"then": {"tax": "< 100"}})
    assert "it fails for orders[0].lines[0]" in str(finding)


def find_difference(old_formula, new_formula):
    old, new = (rulegen.train(make_spec(formula)) for formula in (old_formula, new_formula))
    other = ModelInstance(new, OTHER_TAG, aliases=find_shared_variables(old, new))
    instances, compared = (ModelInstance(old), other), [("result", "result")]
    record = DifferenceQuery(old.by_name | new.by_name, instances, compared).find_difference()
    assert record is None or old.classify(record) != new.classify(record)
    return record


@slow
@pytest.mark.parametrize(
    ("old", "equivalent", "different"),
    [
        ("sum(xs[item > 5])", "sum(xs[item >= 6])", "min(sum(xs[item > 5]), 4000)"),
        ("max(xs)", "max(for x in xs return x + 1) - 1", "max(xs[item < 10])"),
        ("xs[item > 5]", "xs[not(item <= 5)]", "if count(xs) > 30 then xs else xs[item > 5]"),
        (
            "for x in xs return x * 2",
            "for x in xs return x + x",
            "reverse(for x in xs return x * 2)",
        ),
        (
            "sum(flatten(orders.lines.price))",
            "sum(for o in orders return sum(o.lines.price))",
            "sum(for o in orders return min(sum(o.lines.price), 123456))",
        ),
    ],
)
def test_only_equivalent_models_compare_as_equal(old, equivalent, different):
    assert find_difference(old, equivalent) is None
    assert find_difference(old, different) is not None


TIED_TO_A_TOTAL = {
    "attributes": {"stated": "number", "lines": {"items": {"fields": {"price": PRICE}}}},
    "preconditions": ["stated = sum(lines.price)"],
    "decisions": {"total": "sum(lines.price) * 1.2"},
}
TIED_TO_A_SHARE = {
    "attributes": {"share": "integer", "rest": "integer"},
    "preconditions": ["share + rest = 100"],
    "decisions": {"total": "share * 2"},
}
TIED_IN_A_FUNCTION = {
    "attributes": {"share": "integer", "rest": "integer"},
    "functions": {
        "divide": {
            "parameters": {"a": "integer", "b": "integer"},
            "preconditions": ["a + b = 100"],
            "formula": "a * 2",
        }
    },
    "decisions": {"total": "divide(share, rest)"},
}


@pytest.mark.parametrize(
    ("spec", "name"),
    [(TIED_TO_A_TOTAL, "lines.price"), (TIED_TO_A_SHARE, "share"), (TIED_IN_A_FUNCTION, "share")],
)
def test_a_trend_is_not_proved_if_the_preconditions_allow_no_rise(spec, name):
    (finding,) = find_faults(spec, {"higher": name, "never_raises": "total"})
    assert finding.kind == "requirement"
    assert f"no valid record stays valid if only `{name}` rises" in finding.message


def test_a_trend_is_proved_if_the_preconditions_allow_some_rise():
    spec = TIED_TO_A_TOTAL | {"preconditions": ["stated >= sum(lines.price)"]}
    assert find_faults(spec, {"higher": "lines.price", "never_lowers": "total"}) == ()


@slow
@pytest.mark.parametrize("formula", ["sum(weights)", "sum(parcels.weight)"])
def test_an_example_of_a_large_sum_has_few_items(formula):
    weight = {"type": "integer", "min": 0, "max": 1000}
    attributes = {
        "weights": {"items": weight},
        "parcels": {"items": {"fields": {"weight": weight}}},
    }
    spec = {"attributes": attributes, "decisions": {"total": formula}}
    (finding,) = find_faults(spec, {"then": {"total": "!= 41701"}})
    assert rulegen.train(spec).classify(finding.example) == 41701
    assert max(map(len, finding.example.values())) < 100
