"""Policies on documents, which between them use each form that generated code has for them."""

import datetime as dt
from functools import cache
from pathlib import Path

import rulegen

MONEY = {"type": "number", "min": 0, "places": 2}
AGE = {"type": "integer", "min": 0, "max": 120}
OPTIONAL_NUMBER = {"type": "number", "optional": True}
LINE = {"price": MONEY, "quantity": {"type": "integer", "min": 1}, "kind": ["food", "other"]}
BAND = {
    "parameters": {"amount": "number"},
    "outcome": ["grade", "weeks"],
    "table": [
        ["amount", "grade", "weeks"],
        ["< 22", "low", 0.5],
        ["[22..41)", "middle", 1],
        [">= 41", "high", 1.5],
    ],
}
RATES = [
    ["kind", "customer.tier", "rate"],
    ["food", "-", 0.07],
    ["other", "gold", 0.19],
    ["other", "basic", 0.2],
]

INVOICE = {
    "attributes": {
        "customer": {"fields": {"country": "text", "tier": ["basic", "gold"]}},
        "tags": {"items": "text"},
        "lines": {"items": {"fields": LINE}},
    },
    "functions": {
        "handling": {
            "parameters": {"amount": "number"},
            "formula": "max(5, round(amount * 0.02, 2))",
        }
    },
    "preconditions": ["count(lines) > 0", "sum(lines.net) < 1000000000"],
    "decisions": {
        "net": {"for_each": "lines", "formula": "price * quantity"},
        "rate": {"for_each": "lines", "table": RATES},
        "vat": "sum(for r in distinct values(lines.rate) "
        "return round(sum(lines[rate = r].net) * r, 2))",
        "bulk": "some line in lines satisfies line.quantity > 100",
        "cheap": "every line in lines satisfies line.price < 10",
        "meals": 'count(lines[kind = "food"])',
        "rush": 'list contains(tags, "rush")',
        "total": "sum(lines.net) + vat + handling(sum(lines.net))",
    },
    "outcome": ["total", "rate", "bulk", "cheap", "meals", "rush"],
}
ORDER = {
    "placed": "date",
    "coupon": {"type": "text", "optional": True},
    "lines": {"items": {"fields": {"price": MONEY, "sku": "text"}}, "max_items": 3},
}
ORDERS = {
    "attributes": {"orders": {"items": {"fields": ORDER}}},
    "decisions": {
        "flags": {
            "for_each": "orders.lines",
            "hit_policy": "collect",
            "table": [
                ["price", "coupon", "flags"],
                ["> 100", "-", "dear"],
                ["-", "not(blank)", "couponed"],
            ],
        },
        "subtotal": {"for_each": "orders", "formula": "sum(lines.price)"},
        "share": {"for_each": "orders", "formula": "subtotal / sum(orders.subtotal)", "places": 4},
        "part": {"for_each": "orders.lines", "formula": "price / sum(lines.price)"},
        "summary": "for o in orders[subtotal > 0] return "
        "{day: o.placed, first: o.lines[1].sku, skus: distinct values(o.lines.sku)}",
        "dearest": "sort(orders, function(a, b) a.subtotal > b.subtotal)[1].placed",
        "skus": "sort(flatten(orders.lines.sku), function(a, b) a < b)",
        "coupon": "orders[-1].coupon",
        "coupons": "orders.coupon",
    },
    "outcome": ["flags", "share", "part", "summary", "dearest", "skus", "coupon", "coupons"],
}
PERSON = {"age": AGE, "income": MONEY, "gifts": {"items": MONEY}}
HOUSEHOLD = {
    "attributes": {
        "me": {"fields": PERSON},
        "spouse": {"fields": PERSON, "optional": True},
        "service": {"type": "integer", "min": 0, "max": 60},
        "bonus": OPTIONAL_NUMBER,
    },
    "functions": {
        "band": BAND,
        "allowance": {"model": str(Path(__file__).with_name("allowance.yaml"))},
        "top": {"parameters": {"amounts": {"items": "number"}}, "formula": "max(amounts)"},
    },
    "decisions": {
        "both": "allowance(me.age, me.income) + "
        "get or else(allowance(income: spouse.income, age: spouse.age), 0)",
        "weeks": "sum(for y in 1..min(service, 20) return band(me.age - y).weeks)",
        "graded": "band(bonus)",
        "bands": "for y in 1..min(service, 2) return band(me.age - y)",
        "high": "sum(for y in 1..service "
        'return if band(y).grade = "high" then band(y).weeks else 0)',
        "gift": "top(concatenate(me.gifts, spouse.gifts))",
        "pair": "[{who: 1, age: me.age}, {who: 2, age: spouse.age}]",
    },
    "outcome": ["both", "weeks", "graded", "bands", "high", "gift", "pair"],
}
AWKWARD_KEY = 'a "{b}" `${c}`'
GRID = {
    "attributes": {
        "zip": {"items": {"items": OPTIONAL_NUMBER, "min_items": 1}, "optional": True},
        "list": {
            "items": {
                "fields": {
                    "index": "integer",
                    "constructor": {"type": "boolean", "optional": True},
                    AWKWARD_KEY: {"fields": {"item": ["x", "y"]}, "optional": True},
                }
            }
        },
    },
    "functions": {"isinstance": {"parameters": {"range": "integer"}, "formula": "range + 1"}},
    "decisions": {
        "size": {
            "for_each": "list",
            "gaps": "blank",
            "outcome": ["low", "high"],
            "table": [
                ["index", "constructor", f"{AWKWARD_KEY}.item", "low", "high"],
                ["> 0", "true", "-", 1, "= isinstance(index)"],
                ["< 0", "-", "x", 2, 3],
            ],
        },
        "highs": "sum(list.size.high[item != null])",
        "ones": {"for_each": "list", "formula": "1"},
        "rows": "for row in zip return {sum: sum(row), first: row[1]}",
    },
    "outcome": ["size", "highs", "ones", "rows"],
}
SPECS = {"invoice": INVOICE, "orders": ORDERS, "household": HOUSEHOLD, "grid": GRID}


def make_line(price, quantity=1, kind="food"):
    return {"price": price, "quantity": quantity, "kind": kind}


def make_invoice(*lines, **changes):
    return {"customer": {"tier": "gold"}, "tags": [], "lines": [*lines], **changes}


def make_order(day, *lines, **more):
    items = [{"price": price, "sku": sku} for price, sku in lines]
    return {"placed": dt.date(2031, 1, day), "lines": items, **more}


def make_household(**changes):
    me = {"age": 44, "income": 1200.5, "gifts": [3, 7.5]}
    return {"me": me, "spouse": None, "service": 25, "bonus": None, **changes}


VALID_RECORDS = {
    "invoice": [
        make_invoice(make_line(0.1, 3), make_line(19.99, 101, " Other "), tags=("a", "rush")),
        make_invoice(make_line(5, 2.0, "other"), customer={"tier": "basic", "other": 1}),
        {"customer.tier": "basic", "tags": [], "lines": [make_line(1.1, 7, "other")] * 40},
    ],
    "orders": [
        {"orders": []},
        {"orders": [make_order(1)]},
        {
            "orders": [
                make_order(1, (150, "\U0001f600"), (0.1, "\uff5e"), (0.2, "\U0001f600")),
                make_order(2, coupon=None),
                make_order(3, (150.3, "b"), coupon="spring"),
            ]
        },
    ],
    "household": [
        make_household(),
        make_household(spouse={"age": 70, "income": 10, "gifts": [99]}, service=0, bonus=30),
        make_household(service=60, me={"age": 65, "income": 0, "gifts": []}),
    ],
    "grid": [
        {"zip": None, "list": []},
        {
            "zip": [[1, 2.5], [None], [3, None]],
            "list": [
                {"index": 1, "constructor": True},
                {"index": -1, AWKWARD_KEY: {"item": "x"}},
                {"index": 0, AWKWARD_KEY: None},
            ],
        },
    ],
}
INVALID_RECORDS = {
    "invoice": [
        (make_invoice(), "the record must satisfy count(lines) > 0"),
        (make_invoice(make_line(1e9)), "the record must satisfy sum(lines.net) <"),
        (make_invoice(*[make_line(1)] * 3, make_line(0.001)), "lines[3].price must be a number"),
        (make_invoice(make_line(1, True)), "lines[0].quantity must be"),
        (make_invoice(make_line(1, kind="fuel")), "lines[0].kind must be food or other"),
        (make_invoice({"price": 1, "kind": "food"}), "lines[0].quantity must be"),
        (make_invoice(make_line(1), [1]), "lines[1] must be a record"),
        (make_invoice(None), "lines[0] must be a record"),
        (make_invoice(lines="[]"), "lines must be a list"),
        (make_invoice(lines=None), "lines must be a list"),
        (make_invoice(lines=make_line(1)), "lines must be a list"),
        (make_invoice(tags=["a", 5]), "tags[1] must be"),
        (make_invoice(customer={}), "customer.tier must be basic or gold"),
        (make_invoice(customer="gold"), "customer must be a record"),
        ({"tags": [], "lines": []}, "the record has no 'customer'"),
    ],
    "orders": [
        (
            {"orders": [make_order(1, (1, "a"), (2, "a")), make_order(2, (-1, "a"))]},
            "orders[1].lines[0].price must be",
        ),
        (
            {"orders": [make_order(1, *[(1, "a")] * 4)]},
            "orders[0].lines must have from 0 to 3 items, not 4",
        ),
    ],
    "household": [
        (make_household(spouse=5), "spouse must be a record"),
        (make_household(spouse={"age": 1, "income": 1}), "spouse.gifts must be a list"),
        (make_household(spouse={"age": 1, "gifts": []}), "spouse must be blank, or have"),
    ],
    "grid": [
        ({"zip": [[1], []], "list": []}, "zip[1] must have from 1 to 100000 items, not 0"),
        ({"zip": [[1, "2"]], "list": []}, "zip[0][1] must be"),
        (
            {"zip": [], "list": [{"index": 1, AWKWARD_KEY: {"item": "z"}}]},
            f"list[0].{AWKWARD_KEY}.item must be",
        ),
    ],
}
"""Each with how its message starts."""


@cache
def train_model(name):
    return rulegen.train({"name": name, **SPECS[name]})
