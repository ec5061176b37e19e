"""An order of 20 lines, decided by the generated module, by zen-engine and by hand-written Python.

All three check or read the same fields, and must give the same totals before they are timed.
"""

import json
import math
import random
import tempfile
from itertools import pairwise

import rulegen
from tests.helpers import import_file

LINE_COUNT = 20
RATES = {"food": 0.07, "books": 0.0, "other": 0.2}
SPEC = {
    "name": "order",
    "attributes": {
        "customer": {"fields": {"tier": ["basic", "gold"]}},
        "lines": {
            "max_items": 500,
            "items": {
                "fields": {
                    "price": {"type": "number", "min": 0, "max": 100_000, "places": 2},
                    "quantity": {"type": "integer", "min": 1, "max": 1000},
                    "kind": [*RATES],
                }
            },
        },
    },
    "decisions": {
        "net": {"for_each": "lines", "formula": "price * quantity"},
        "rate": {"for_each": "lines", "table": [["kind", "rate"], *map(list, RATES.items())]},
        "tax": "sum(for r in distinct values(lines.rate) "
        "return round(sum(lines[rate = r].net) * r, 2))",
        "handling": 'if customer.tier = "gold" then 0 else max(5, round(sum(lines.net) * 0.02, 2))',
        "total": "sum(lines.net) + tax + handling",
    },
}


def generate_line(rng):
    price, quantity = rng.randrange(20_000) / 100, rng.randint(1, 12)
    return {"price": price, "quantity": quantity, "kind": rng.choice([*RATES])}


def generate_orders(count, rng):
    return [
        {
            "customer": {"tier": rng.choice(["basic", "gold"])},
            "lines": [generate_line(rng) for _ in range(LINE_COUNT)],
        }
        for _ in range(count)
    ]


def decide_by_hand(order):
    """Check each field, and compute in whole cents, which is the quickest way to be exact."""
    tier, lines = order["customer"]["tier"], order["lines"]
    if tier not in {"basic", "gold"} or not isinstance(lines, list) or len(lines) > 500:
        raise ValueError("invalid order")
    net_by_percent, percents = {}, {"food": 7, "books": 0, "other": 20}
    for index, line in enumerate(lines):
        price, quantity, kind = line["price"], line["quantity"], line["kind"]
        if isinstance(price, bool) or not isinstance(price, (int, float)):
            raise ValueError(f"lines[{index}].price is no number")
        if not 0 <= price <= 100_000 or (cents := round(price * 100)) / 100 != price:
            raise ValueError(f"lines[{index}].price is invalid")
        if isinstance(quantity, bool) or not isinstance(quantity, int) or not 1 <= quantity <= 1000:
            raise ValueError(f"lines[{index}].quantity is invalid")
        if kind not in percents:
            raise ValueError(f"lines[{index}].kind is invalid")
        percent = percents[kind]
        net_by_percent[percent] = net_by_percent.get(percent, 0) + cents * quantity
    net = sum(net_by_percent.values())
    tax = sum((cents * percent + 50) // 100 for percent, cents in net_by_percent.items())
    handling = 0 if tier == "gold" else max(500, (net * 2 + 50) // 100)
    return (net + tax + handling) / 100


def build_zen_graph():
    """Return the same decisions for zen-engine: a table that loops, and then expressions."""
    table = {
        "hitPolicy": "first",
        "passThrough": True,
        "executionMode": "loop",
        "inputField": "lines",
        "outputPath": "lines",
        "inputs": [{"id": "kind", "name": "kind", "field": "kind"}],
        "outputs": [{"id": "rate", "name": "rate", "field": "rate"}],
        "rules": [{"_id": k, "kind": json.dumps(k), "rate": str(r)} for k, r in RATES.items()],
    }
    net = "sum(map({}, #.price * #.quantity))"
    taxes = (f"round({net.format(f'filter(lines, #.rate == {r})')} * {r}, 2)" for r in (0.07, 0.2))
    formulas = {
        "net": net.format("lines"),
        "tax": " + ".join(taxes),
        "handling": 'customer.tier == "gold" ? 0 : max([5, round($.net * 0.02, 2)])',
        "total": "$.net + $.tax + $.handling",
    }
    expressions = [{"id": name, "key": name, "value": text} for name, text in formulas.items()]
    nodes = [
        {"type": "inputNode"},
        {"type": "decisionTableNode", "content": table},
        {"type": "expressionNode", "content": {"expressions": expressions}},
        {"type": "outputNode"},
    ]
    nodes = [{"id": str(i), "name": f"n{i}", **node} for i, node in enumerate(nodes)]
    edges = [{"id": a["id"], "sourceId": a["id"], "targetId": b["id"]} for a, b in pairwise(nodes)]
    return json.dumps({"nodes": nodes, "edges": edges})


def build_module():
    with tempfile.TemporaryDirectory() as directory:
        return import_file(rulegen.build(SPEC, directory, targets=["python"]).files[0])


def prepare_race(peer, seed):
    """Return the module's `classify`, the function of `peer`, and orders on which they agree."""
    module, decide_with_peer = build_module(), decide_by_hand
    if peer == "zen":
        import zen

        graph = zen.ZenEngine().create_decision(build_zen_graph())

        def decide_with_peer(order):
            return graph.evaluate(order)["result"]["total"]

    orders = generate_orders(200, random.Random(seed))
    assert all(math.isclose(module.classify(x), decide_with_peer(x), abs_tol=1e-9) for x in orders)
    return module.classify, decide_with_peer, orders
