"""Holds formulas on lists and records to plain Python on exact fractions."""

import datetime as dt
import random
import statistics
from fractions import Fraction
from types import SimpleNamespace

import pyarrow as pa
import pytest

import rulegen
from rulegen.expr.ir import Intrinsic
from rulegen.model.quality.precision import describe_precision_limit
from rulegen.model.serialization import dump_model, load_model
from tests.helpers import import_file

LINE = {
    "price": {"type": "number", "min": 0, "places": 2},
    "quantity": {"type": "integer", "min": 1, "max": 9},
    "kind": ["food", "other"],
    "discount": {"type": "number", "optional": True},
    "day": "date",
}
ATTRIBUTES = {
    "n": {"type": "integer", "min": -4, "max": 4},
    "xs": {"items": "number"},
    "lines": {"items": {"fields": LINE}},
    "orders": {"items": {"fields": {"fee": "integer", "parts": {"items": "integer"}}}},
}
FUNCTIONS = {
    "third": {"parameters": {"x": "number"}, "formula": "x / 3"},
    "clamp": {"parameters": {"x": "number", "top": "number"}, "formula": "min(x, top)"},
    "worth": {
        "parameters": {"rows": {"items": {"fields": {"price": "number"}}}},
        "formula": "{size: count(rows), prices: rows.price}",
    },
}


def train_policy(decisions, attributes=ATTRIBUTES, **keys):
    """Return the policy of `decisions`, or of one formula, whose outcome is the last decision."""
    decisions = {"result": decisions} if isinstance(decisions, str) else decisions
    spec = {"attributes": attributes, "decisions": decisions, "outcome": [*decisions][-1]}
    return rulegen.train(spec | keys)


def select_functions(decisions):
    return {name: spec for name, spec in FUNCTIONS.items() if name in str(decisions)}


def draw_record(rng):
    """Return a record whose numbers are exact."""

    def draw_list(draw_item):
        return [draw_item() for _ in range(rng.choice([0, 1, 2, 3, 5]))]

    def draw_line():
        return {
            "price": Fraction(rng.choice([0, 10, 20, 110, 999]), 100),
            "quantity": rng.randint(1, 4),
            "kind": rng.choice(LINE["kind"]),
            "discount": rng.choice([None, 0, Fraction(1, 10), Fraction(7, 10)]),
            "day": dt.date(2030, 1, rng.randint(1, 3)),
        }

    return {
        "n": rng.randint(-4, 4),
        "xs": draw_list(lambda: Fraction(rng.randint(-3, 3), 10)),
        "lines": draw_list(draw_line),
        "orders": draw_list(
            lambda: {"fee": rng.randint(0, 2), "parts": draw_list(lambda: rng.randint(0, 3))}
        ),
    }


def convert(value, convert_record=dict):
    """Return `value` with floats for fractions, tuples for lists, and converted records."""
    if isinstance(value, dict):
        return convert_record(**{key: convert(field) for key, field in value.items()})
    if isinstance(value, list | tuple):
        return tuple(map(convert, value))
    return float(value) if isinstance(value, Fraction) else value


def to_namespace(value):
    if isinstance(value, dict):
        return SimpleNamespace(**{key: to_namespace(field) for key, field in value.items()})
    return [*map(to_namespace, value)] if isinstance(value, list) else value


def get_item(items, position):
    return items[position - (position > 0)] if 0 < abs(position) <= len(items) else None


def join_with_or(tests):
    return True if True in tests else None if None in tests else False


def sum_prices(lines):
    return sum(line.price for line in lines)


RECORDS = [draw_record(random.Random(seed)) for seed in range(60)]
CASES = [
    ("sum(xs)", lambda r: sum(r.xs)),
    ("sum(for x in xs return x / 3) * 3", lambda r: sum(r.xs)),
    ("sum(for x in xs return third(x)) * 3", lambda r: sum(r.xs)),
    ("mean(xs) * count(xs)", lambda r: sum(r.xs) if r.xs else None),
    ("median(xs)", lambda r: statistics.median(r.xs) if r.xs else None),
    (
        "round(stddev(xs), 6)",
        lambda r: round(statistics.stdev(r.xs), 6) if r.xs[1:] else None,
    ),
    (
        'sum(lines[kind = "food"].price)',
        lambda r: sum_prices(line for line in r.lines if line.kind == "food"),
    ),
    (
        "sum(lines[discount != null].discount)",
        lambda r: sum(line.discount or 0 for line in r.lines),
    ),
    (
        "some l in lines satisfies l.discount > 0",
        lambda r: join_with_or([None if x.discount is None else x.discount > 0 for x in r.lines]),
    ),
    (
        "every a in xs, b in xs satisfies a - b < 0.3",
        lambda r: not r.xs or max(r.xs) - min(r.xs) < Fraction(3, 10),
    ),
    ("all(for x in xs return x > 0)", lambda r: all(x > 0 for x in r.xs)),
    ("xs[n]", lambda r: get_item(r.xs, r.n)),
    ("for i in 1..3 return n ** i", lambda r: [r.n**i for i in (1, 2, 3)]),
    ("xs[-(-2)]", lambda r: get_item(r.xs, 2)),
    ("remove(xs, if 1 < 2 then 1 else -1)", lambda r: r.xs[1:]),
    ("round(n, if n > 0 then 2 else null)", lambda r: r.n if r.n > 0 else None),
    ("xs[item > 0][-1]", lambda r: get_item([x for x in r.xs if x > 0], -1)),
    ("lines[2] = null", lambda r: len(r.lines) < 2),
    ("lines[1].day.day", lambda r: r.lines[0].day.day if r.lines else None),
    ("orders[n].parts", lambda r: getattr(get_item(r.orders, r.n), "parts", [])),
    (
        "for i in 1..n, j in i..n return i * j",
        lambda r: [i * j for i in range(1, r.n + 1) for j in range(i, r.n + 1)],
    ),
    (
        "for x in xs return for x in xs[item > x] return x",
        lambda r: [[y for y in r.xs if y > x] for x in r.xs],
    ),
    (
        "for o in orders return {size: count(o.parts), due: size + o.fee}",
        lambda r: [(len(o.parts), len(o.parts) + o.fee) for o in r.orders],
    ),
    (
        "for x in xs return if n != 0 then sum(for y in xs return y / n) * n else x",
        lambda r: [sum(r.xs) if r.n else x for x in r.xs],
    ),
    (
        "for x in xs return if x > 0 then x - max(lines.price) else null",
        lambda r: [
            x - max(line.price for line in r.lines) if x > 0 and r.lines else None for x in r.xs
        ],
    ),
    ("for i in 1..2 return sort(xs)[i]", lambda r: [get_item(sorted(r.xs), i) for i in (1, 2)]),
    (
        "sort(lines, function(a, b) a.day > b.day).price",
        lambda r: [x.price for x in sorted(r.lines, key=lambda x: x.day, reverse=True)],
    ),
    (
        "sort(lines, function(a, b) b.quantity > a.quantity).kind",
        lambda r: [x.kind for x in sorted(r.lines, key=lambda x: x.quantity)],
    ),
    ("flatten(orders.parts)", lambda r: [*order.parts for order in r.orders]),
    ("reverse(append(xs, 1, n))", lambda r: [r.n, 1, *reversed(r.xs)]),
    ("concatenate(xs, [], [null], xs)", lambda r: [*r.xs, None, *r.xs]),
    ("union(xs, [0, 1])", lambda r: [*dict.fromkeys([*r.xs, 0, 1])]),
    (
        "index of(xs, max(xs))",
        lambda r: [i for i, x in enumerate(r.xs, 1) if x == max(r.xs)],
    ),
    (
        "sublist(list: xs, length: 2, start: n)",
        lambda r: [] if get_item(r.xs, r.n) is None else r.xs[r.n - (r.n > 0) :][:2],
    ),
    ("remove(insert before(xs, 1, 7), 2)", lambda r: [7, *r.xs[1:]]),
    ("count(index of(lines, lines[1]))", lambda r: sum(x == r.lines[0] for x in r.lines)),
    ("lines[n] in lines", lambda r: get_item(r.lines, r.n) is not None),
    ("lines[null].price", lambda r: []),
    (
        {
            "late": {
                "for_each": "lines",
                "table": [["quantity", "late"], ["> day.day", 1], ["<= day.day", 0]],
            }
        },
        lambda r: [int(x.quantity > x.day.day) for x in r.lines],
    ),
    ("xs = sort(xs)", lambda r: r.xs == sorted(r.xs)),
    ("{a: n, b: xs} != {a: 1, b: []}", lambda r: r.n != 1 or r.xs != []),
    ("list contains(orders.parts, [1])", lambda r: any(o.parts == [1] for o in r.orders)),
    ("if n > 0 then {a: xs} else {b: n}", lambda r: (r.xs, None) if r.n > 0 else ([], r.n)),
    (
        "for l in lines return clamp(top: 0.5, x: l.discount)",
        lambda r: [x.discount and min(x.discount, Fraction(1, 2)) for x in r.lines],
    ),
    (
        "worth(lines[quantity > 2])",
        lambda r: (len(prices := [x.price for x in r.lines if x.quantity > 2]), prices),
    ),
    (
        {
            "unit": {"for_each": "lines", "formula": "price / quantity"},
            "back": {"for_each": "lines", "formula": "unit * quantity - price"},
        },
        lambda r: [0] * len(r.lines),
    ),
    (
        {
            "share": {"for_each": "lines", "formula": "quantity / sum(lines.quantity)"},
            "rest": "1 - sum(lines.share)",
        },
        lambda r: 0 if r.lines else 1,
    ),
    (
        {
            "net": {"for_each": "lines", "formula": "price * quantity"},
            "rank": {"for_each": "lines", "formula": "count(for x in lines.net return x)"},
            "above": {"for_each": "lines", "formula": "count(lines.net[item > net]) + rank"},
        },
        lambda r: [
            len(r.lines) + sum(y.price * y.quantity > x.price * x.quantity for y in r.lines)
            for x in r.lines
        ],
    ),
    (
        {"load": {"for_each": "orders.parts", "formula": "item + fee + sum(parts) + sum(xs)"}},
        lambda r: [[p + o.fee + sum(o.parts) + sum(r.xs) for p in o.parts] for o in r.orders],
    ),
    (
        {
            "food": 'lines[kind = "food"]',
            "net": {"for_each": "lines", "formula": "price * quantity"},
            "price": "sum(food[price > 0.1].net)",
        },
        lambda r: sum(
            x.price * x.quantity for x in r.lines if x.kind == "food" and x.price > Fraction(1, 10)
        ),
    ),
]


@pytest.mark.parametrize(("decisions", "compute"), CASES, ids=range(len(CASES)))
def test_a_formula_and_its_model_file_equal_exact_arithmetic(decisions, compute):
    model = train_policy(decisions, functions=select_functions(decisions))
    copy = load_model(dump_model(model))
    assert (copy.fingerprint, dump_model(copy)) == (model.fingerprint, dump_model(model))
    for record in RECORDS:
        expected = convert(compute(to_namespace(record)))
        assert model.classify(convert(record)) == copy.classify(convert(record)) == expected


def count_operators(model, operator):
    def count(term):
        return (term.operator is operator) + sum(map(count, term.operands))

    return sum(count(term) for decision in model.decisions.values() for term in decision.terms)


def test_a_path_and_a_filter_are_one_loop_over_the_fields_that_they_read():
    model = train_policy('sum(lines[kind = "food"].price) - n')
    assert count_operators(model, Intrinsic.FOR) == 1
    assert {*model.by_name} == {"n", "lines.kind", "lines.price"}


def test_a_call_that_guards_repeat_is_made_once():
    model = train_policy("1 / clamp(lines[1].discount, n)", functions=FUNCTIONS)
    assert count_operators(model, Intrinsic.CALL) == 1


@pytest.mark.parametrize(
    "formula",
    [
        "price / sum(lines.price)",
        'if kind = "food" then price - max(lines[kind = "food"].price) else 0',
        "sort(lines.price)[quantity]",
    ],
)
def test_no_item_traverses_its_own_list(formula):
    decision = train_policy({"r": {"for_each": "lines", "formula": formula}}).decisions["r"]
    operators = {term.operator for term in decision.body.formula.term.walk()}
    assert operators.isdisjoint({Intrinsic.FOR, Intrinsic.SUM, Intrinsic.SORT, Intrinsic.MAX})


def test_a_hoisted_call_refuses_no_record_that_does_not_reach_it():
    table = [["x", "y"], ["> 0", 1]]
    functions = {"positive": {"parameters": {"x": "number"}, "table": table, "gaps": "allow"}}
    inner = "sum(for x in xs return positive(x))"
    model = train_policy(
        f"for o in orders return if o.fee > 0 then {inner} else 0", functions=functions
    )
    assert model.classify({"xs": [-1], "orders": [{"fee": 0}]}) == (0,)
    with pytest.raises(ValueError, match="no rule"):
        model.classify({"xs": [-1], "orders": [{"fee": 1}]})
    model = train_policy({"r": {"for_each": "orders", "formula": inner}}, functions=functions)
    assert model.classify({"xs": [-1], "orders": []}) == ()


@pytest.mark.slow
def test_a_sum_of_many_items_is_exact():
    model = train_policy("sum(reverse(for x in xs return x / 3)) * 3 - 2000.9")
    assert model.classify({"xs": [0.1] * 20_010}) == 0.1


@pytest.mark.parametrize(
    ("formula", "is_approximate"),
    [
        ("sum(for l in lines return l.price / 7)", False),
        ("sum(for l in lines return l.price / l.quantity)", True),
        ("clamp(n / 3, 1)", True),
    ],
)
def test_what_is_not_exact_is_stated(formula, is_approximate):
    limit = describe_precision_limit(train_policy(formula, functions=FUNCTIONS))
    assert ("approximates" in limit) == is_approximate


def test_decimal_places_are_known_through_a_sum():
    model = train_policy("sum(for l in lines return l.price * l.quantity) * 0.5")
    assert model.static_types["result"].max_places == 3


def test_the_words_of_loops_and_functions_are_not_reserved():
    names = ["for", "item", "some", "return", "sort", "for sale", "a.b"]
    formula = "if for sale in ]1..5[ then for + item * some - return + sort + a.b else 0"
    model = train_policy(formula, dict.fromkeys(names, "integer"))
    assert model.classify(dict.fromkeys(names, 2)) == 8


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("lines.pric", r"no field `pric`.*\n.*Did you mean `price`"),
        ("lines[pric > 1]", r"`pric`.*\n.*Did you mean `price`"),
        ('lines[kind = "fod"]', r"`kind` is never fod.*\n.*Did you mean `food`"),
        ("price", "It is a field"),
        ("lines.price + 1", "cannot take a list"),
        ("abs(lines[1])", "cannot take a record"),
        ("sum(orders.parts)", "flatten"),
        ('[1, "a"]', "mixes a number and text"),
        ("[1, [2]]", "mixes a number and a list"),
        ("n[1]", "takes a list, not a number"),
        ("xs[0]", "no position 0"),
        ("xs[0.5]", "must be a whole number"),
        ("lines[quantity]", "cannot depend on the item"),
        ("for i in 3..1 return i", "reverse"),
        ("for i in 1..max(orders.fee) return i", "may be blank"),
        ("for x in xs", "for x in list return"),
        ("some x in xs satisfies x", "takes a condition"),
        ("if n > 0 then xs else null", "cannot be blank"),
        ("sort(lines.discount)", "may be blank"),
        ("sort(lines, function(a, b) a.price < b.quantity)", "the same key"),
        ("sort(lines, function(a, b) a.price < a.price)", "the same key"),
        ("sort(xs, 1)", "the same key"),
        ("distinct values([[1], [2]])", "single value"),
        ("{a: 1, a: 2}", "defined twice"),
        ("clamp(1)", "takes 2 arguments, not 1"),
        ("clamp(x: 1, tops: 2)", r"no parameter `tops`.*\n.*Did you mean `top`"),
        ("clamp(x: 1)", "no argument for `top`"),
        ("clamp(1, x: 2)", "twice"),
        ('clamp("a", 2)', "must be a number, not text"),
        ("worth(orders)", "needs the field `price`"),
        ("[[[[[[[[[1]]]]]]]]]", "limit of 8 levels"),
    ],
)
def test_a_faulty_formula_is_refused_with_a_remedy(formula, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        train_policy(formula, functions=select_functions(formula))


@pytest.mark.slow
def test_a_long_chain_of_lists_of_records_is_resolved():
    chain = {f"d{index}": f"if n > 0 then d{index + 1} else orders" for index in range(300)}
    rest = {"d300": "orders", "one": {"for_each": "orders", "formula": "1"}, "sum": "sum(d0.one)"}
    assert train_policy(chain | rest).classify({"n": 1, "orders": [{"fee": 1, "parts": []}]}) == 1


@pytest.mark.parametrize(
    "template",
    ["concatenate(d{0}, d{0})", "flatten([d{0}, d{0}])", "for i in 1..2, x in d{0} return x"],
)
def test_doubling_a_list_through_many_decisions_is_refused(template):
    decisions = {"d0": "xs", **{f"d{index + 1}": template.format(index) for index in range(30)}}
    with pytest.raises(rulegen.RulegenError, match="limit of 1,000,000 items"):
        train_policy(decisions)


def build_module(model, directory):
    rulegen.build(model, out=directory, name="subject", targets=["python"])
    return import_file(directory / "subject.py")


@pytest.mark.parametrize(
    ("path", "formula", "total", "expected"),
    [
        ("lines", "mean(lines[price > n].discount)", "sum(lines.a[item > 0])", 1),
        (
            "lines",
            "mean(lines[price > n].discount)",
            "sum(distinct values(lines.a[item > item]))",
            0,
        ),
        ("orders.parts", "mean(parts[item > n])", "sum(flatten(a)) * 3", 12),
        ("orders.parts", "mean(lines[price > n].discount)", "max(flatten(a)) * 3", 1),
    ],
)
def test_denominator_can_have_names_that_the_item_does_not_read(
    path, formula, total, expected, tmp_path
):
    model = train_policy({"a": {"for_each": path, "formula": formula}, "total": total})
    lines = [{"price": 2, "discount": discount} for discount in (0, 0, 1)]
    record = {"n": 0, "lines": lines, "orders": [{"parts": [1, 1, 2]}]}
    assert model.classify(record) == build_module(model, tmp_path).classify(record) == expected


@pytest.mark.parametrize(
    "total",
    [
        "sum(counts)",
        "sum(for k in counts return k)",
        {"hit_policy": "sum", "table": [["n", "total"], *(["-", f"= {x}"] for x in "nmk")]},
    ],
)
def test_sum_of_whole_floats_is_the_same_in_the_module(total, tmp_path):
    attributes = {"counts": {"items": "integer"}, "n": "integer", "m": "integer", "k": "integer"}
    model = train_policy({"total": total}, attributes)
    module = build_module(model, tmp_path)
    for counts in ([2**57, 9, 9.0], [2**57 + 16, 1, 0.0], [2**64, 2048, 1.0], [2**57, 9, 9]):
        record = {"counts": counts, **dict(zip("nmk", counts, strict=True))}
        assert module.classify(record) == model.classify(record)


@pytest.mark.parametrize("test", ["key = k", "k = key", "key = k and quantity > 4"])
@pytest.mark.parametrize(("key_type", "make_key"), [("integer", int), ("text", "k{}".format)])
def test_grouping_by_thousands_of_values_matches_a_dict(test, key_type, make_key):
    formula = f"for k in distinct values(lines.key) return sum(lines[{test}].quantity)"
    fields = {"key": key_type, "quantity": "integer"}
    model, rng = train_policy(formula, {"lines": {"items": {"fields": fields}}}), random.Random(0)
    records, expected = [], []
    for count in (3000, 0, 50):  # No record may get the groups of another.
        pairs = [(make_key(rng.randrange(count)), rng.randint(1, 9)) for _ in range(count)]
        totals = {key: 0 for key, _ in pairs}
        for key, quantity in pairs:
            if quantity > 4 or "quantity" not in test:
                totals[key] += quantity
        records.append({"lines": [dict(zip(fields, pair, strict=True)) for pair in pairs]})
        expected.append([*totals.values()])
    assert [[*model.classify(record)] for record in records] == expected
    table = model.classify_table(pa.Table.from_pylist(records))
    assert table["result"].to_pylist() == expected


def test_a_product_of_items_is_refused_if_it_overflows():
    product = " * ".join(["part"] * 21)
    model = train_policy(f"for part in orders[1].parts return {product}")
    assert model.classify({"orders": [{"parts": [2]}]}) == (2**21,)
    with pytest.raises(ValueError, match="too large"):
        model.classify({"orders": [{"parts": [10**15]}]})


def test_a_constant_exponent_that_overflows_is_a_formula_error():
    with pytest.raises(rulegen.RulegenError, match="too large"):
        train_policy("n ** (10 ** 999)")
