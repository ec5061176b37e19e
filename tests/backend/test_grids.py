"""Where static types give a number's decimals, generated code computes less, to the same result."""

import random
from collections import ChainMap, Counter, defaultdict
from functools import partial

import pytest

import rulegen
from tests.helpers import import_file
from tests.internals import emit_source, prove_module

LINE = {
    "price": {"type": "number", "min": 0, "max": 90_000_000, "places": 2},
    "quantity": {"type": "integer", "min": 1, "max": 1000},
    "kind": ["food", "books", "other"],
}
RATES = [["kind", "rate"], ["food", 0.07], ["books", 0], ["other", 0.2]]
TAX = "sum(for r in distinct values(lines.rate) return round(sum(lines[rate = r].net) * r, 2))"


def make_spec(total):
    decisions = {
        "net": {"for_each": "lines", "formula": "price * quantity"},
        "rate": {"for_each": "lines", "table": RATES},
        "tax": TAX,
        "total": total,
    }
    attributes = {"lines": {"items": {"fields": LINE}}}
    return {"name": "order", "attributes": attributes, "decisions": decisions, "outcome": "total"}


def generate_order(rng):
    """Return an order whose prices are ints or floats, and whose total may pass 13 digits."""
    limit, unit = rng.choice([30, 2000, 90_000_000]), rng.choice([1, 10, 100])
    prices = (rng.randrange(limit * unit) for _ in range(rng.choice([0, 1, 2, 20, 150])))
    lines = [
        {
            "price": price / unit if unit > 1 else price,
            "quantity": rng.choice([1, 3, 7, 999]),
            "kind": rng.choice(LINE["kind"]),
        }
        for price in prices
    ]
    return {"lines": lines}


@pytest.mark.slow
@pytest.mark.parametrize(
    "total",
    [
        "sum(lines.net) + tax",
        "tax + sum(for line in lines return line.price * line.quantity)",
        "tax + count(distinct values(lines.net))",
        "tax + sum(lines[net = 2.1].net)",
        "if count(lines) > 0 and tax >= 0 then max(lines.net) else 0",
        "decimal(sum(lines.net) * 0.5, 2) - tax",
    ],
)
def test_the_module_gives_what_the_library_gives(total, tmp_path):
    built, rng = rulegen.build(make_spec(total), tmp_path, targets=["python"]), random.Random(1)
    module = import_file(built.files[0])
    noisy = {"lines": [{"price": 0.7, "quantity": 3, "kind": "food"}]}
    for order in (noisy, *(generate_order(rng) for _ in range(60))):
        actual, expected = module.explain(order), built.model.explain(order)
        assert repr(actual.outcome) == repr(expected.outcome)
        for name, step in expected.steps.items():
            assert repr(tuple(actual.steps[name])) == repr(tuple(step))


@pytest.mark.parametrize(
    ("text", "replacement"),
    [
        ("_sum_on_grid(lines_net, 100)", "_sum_on_grid(lines_net, 10)"),
        ("_sum_on_grid(lines_net, 100)", "_exact(_sum(lines_net))"),
        ("_snap(item, 100)", "item"),
        ('"food": 0.07,', '"food": 0.7,'),
        ("import mul as _mul", "import add as _mul"),
        ('price = item["price"]', 'price = item["quantity"]'),
        ("< 0.49", "< 0.5"),
    ],
)
def test_the_proof_covers_each_short_cut(text, replacement):
    model = rulegen.train(make_spec("sum(lines.net) + tax"))
    source = emit_source(model)
    assert text in source
    assert prove_module(source.encode(), model) is None
    assert prove_module(source.replace(text, replacement).encode(), model)


@pytest.mark.parametrize("make_record", [dict, partial(defaultdict, int), Counter, ChainMap])
def test_an_absent_field_is_refused_whatever_default_its_mapping_has(make_record, tmp_path):
    built = rulegen.build(make_spec("tax"), tmp_path, targets=["python"])
    line = make_record({"quantity": 1, "kind": "food"})
    with pytest.raises(ValueError, match=r"lines\[0\]\.price must be .* not None"):
        import_file(built.files[0]).classify({"lines": [line]})
