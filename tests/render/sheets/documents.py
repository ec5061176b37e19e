"""Policies with records, lists, functions and calendars, as specs."""

MONEY = {"type": "number", "min": 0, "places": 2}
LINE = {"price": MONEY, "quantity": {"type": "integer", "min": 1}, "kind": ["food", "other"]}
INVOICE = {
    "title": "Invoice",
    "attributes": {
        "customer": {"fields": {"tier": ["basic", "gold"]}},
        "lines": {"items": {"fields": LINE}, "max_items": 3},
    },
    "functions": {
        "handling": {
            "parameters": {"amount": "number"},
            "formula": "max(5, round(amount * 0.02, 2))",
            "require": [{"then": {"handling": ">= 5"}}],
        }
    },
    "preconditions": [{"formula": "count(lines) > 0", "note": "An invoice is never empty."}],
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
        "taxes": "for r in distinct values(lines.rate) return "
        "{rate: r, tax: round(sum(lines[rate = r].net) * r, 2)}",
        "total": "sum(lines.net) + sum(taxes.tax) + handling(sum(lines.net))",
    },
    "outcome": ["total", "taxes"],
    "require": [
        {"for_each": "lines", "then": {"rate": "0..0.2"}},
        {"higher": "lines.price", "never_lowers": "total", "up_to": 2},
    ],
    "expect": [
        {
            "customer": {"tier": "gold"},
            "lines": [
                {"price": 10, "quantity": 2, "kind": "food"},
                {"price": 100, "quantity": 1, "kind": "other"},
            ],
            "total": 145.4,
        }
    ],
}
HOUSEHOLD = {
    "attributes": {
        "spouse": {"fields": {"income": MONEY}, "optional": True},
        "children": {
            "items": {"fields": {"age": "integer", "fees": {"items": MONEY, "min_items": 1}}}
        },
    },
    "decisions": {
        "cost": {"for_each": "children", "formula": "if age < 12 then sum(fees) else 0"},
        "grant": "sum(children.cost) - get or else(spouse.income, 0) / 10",
    },
}
DEADLINE = {
    "attributes": {"filed": "date"},
    "calendars": {
        "bank": {"holidays": ["2030-01-01", "2030-12-25", "2032-01-01"], "weekend": [5, 6]}
    },
    "decisions": {"due": "add working days(add days(filed, 30), 1, bank)"},
}
