"""Every engine decides records, lists, loops, functions and preconditions as `classify` does."""

import datetime as dt
import json
import random
from functools import cache

import pytest

import rulegen
from rulegen import RulegenError
from tests.building import build_files
from tests.conformance import executors
from tests.conformance.test_sql_extremes import run_sql

MONEY = {"type": "number", "min": 0, "places": 2}
LINE = {"price": MONEY, "quantity": {"type": "integer", "min": 1}, "kind": ["food", "other"]}
PERSON = {"age": {"type": "integer", "min": 0, "max": 120}, "income": MONEY}
ODD_KEY = 'it\'s "é" {0} $x\\'
LIST_FORMULAS = [
    *("reverse(words)", "sublist(xs, n, 2)", "remove(words, n)", "insert before(xs, n, 9)"),
    *("union(xs, [1, null])", "index of(xs, n)", "median(xs)", "mean(xs)", "xs[n]", "[]", "[null]"),
    *("list contains(xs, null)", "if n > 1 then [] else words", "[[], [n], [n, null]][n]"),
    *("all(for x in xs return x > 0)", "for x in xs return x > n", "for w in words return null"),
    "sort(words, function(a, b) a > b)",
    "for i in 1..n, j in i..n return i * j",
    "for x in xs return for w in words return [w + string(x)]",
    "for x in xs return if x < 1000 then add days(day, x) else day",
    "every x in xs satisfies x * 1e299 < 1e300 or n = 1",
    "{size: count(xs), inner: {first: words[1], rest: sublist(words, 2)}}",
    f"list contains({[*range(0, 360, 3)]}, n)",
]
SPECS = {
    "formulas": {
        "attributes": {
            "xs": {"items": {"type": "integer", "optional": True}},
            "words": {"items": "text"},
            "n": {"type": "integer", "min": -9, "max": 9},
            "day": "date",
        },
        "decisions": {f"result{i}": formula for i, formula in enumerate(LIST_FORMULAS)},
    },
    "invoice": {
        "attributes": {
            "customer": {"fields": {"tier": ["basic", "gold"]}},
            "tags": {"items": "text", "optional": True},
            "lines": {"items": {"fields": LINE}, "max_items": 10_000},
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
                    ["kind", "customer.tier", "quantity", "rate"],
                    ["food", "-", "-", 0.07],
                    ["other", "gold", "-", 0.19],
                    ["other", "basic", "< 50", 0.2],
                ],
                "gaps": "allow",
            },
            "vat": "sum(for r in distinct values(lines.rate)"
            " return round(sum(lines[rate = r].net) * r, 2))",
            "bulk": "some line in lines satisfies line.quantity > 100",
            "rush": 'list contains(tags, "rush")',
            "total": "sum(lines.net) + vat + handling(sum(lines.net))",
        },
        "outcome": ["net", "bulk", "rush", "total"],
    },
    "orders": {
        "attributes": {
            "me": {"fields": PERSON},
            "spouse": {"fields": PERSON, "optional": True},
            "service": {"type": "integer", "min": 0, "max": 60},
            "orders": {
                "items": {
                    "fields": {
                        "placed": "date",
                        "coupon": {"type": "text", "optional": True},
                        "lines": {"items": {"fields": {"price": MONEY, "sku": "text"}}},
                    }
                }
            },
        },
        "functions": {
            "band": {
                "parameters": {"amount": "number"},
                "outcome": ["grade", "weeks"],
                "table": [["amount", "grade", "weeks"], ["< 22", "low", 0.5], [">= 22", "high", 1]],
            }
        },
        "decisions": {
            "other": "band(spouse.age)",
            "weeks": "sum(for y in 1..min(service, 20) return band(me.age - y).weeks)",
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
            "share": {
                "for_each": "orders",
                "formula": "subtotal / sum(orders.subtotal)",
                "places": 4,
            },
            "summary": "for o in orders[subtotal > 0] return"
            " {day: o.placed, first: o.lines[1].sku, skus: distinct values(o.lines.sku)}",
            "dearest": "sort(orders, function(a, b) a.subtotal > b.subtotal)[1].placed",
            "skus": "sort(flatten(orders.lines.sku), function(a, b) a < b)",
            "flag_count": "count(flatten(flags))",
            "latest": "max(orders.placed)",
        },
        "outcome": [
            *("other", "weeks", "flags", "share", "summary", "dearest", "skus", "flag_count"),
            "latest",
        ],
    },
    "doubles": {
        "attributes": {"values": {"items": "number"}},
        "decisions": {
            "copy": "values",
            "distinct": "distinct values(values)",
            "last": "values[-1]",
            "squares": "for x in values return if abs(x) < 1e100 then x * x else 0",
        },
        "outcome": ["copy", "distinct", "last", "squares"],
    },
    "total": {"attributes": {"values": {"items": "number"}}, "decisions": {"total": "sum(values)"}},
    "typed": {
        "attributes": {
            "rows": {
                "items": {
                    "fields": {
                        name: {"type": name, "optional": True}
                        for name in ("boolean", "integer", "text", "date", "time", "datetime")
                    }
                }
            }
        },
        "decisions": {"copy": "rows"},
    },
    "odd_keys": {
        "attributes": {"rows": {"items": {"fields": {ODD_KEY: "text", "value": "integer"}}}},
        "decisions": {"copy": "rows"},
    },
}
TEXTS = ["a", "B", "", 'q"\\', "{x}, y", "NULL", "[1]", "é\n😀", "\uffff", " pad "]


@cache
def train_model(name):
    return rulegen.train({"name": name, **SPECS[name]})


@pytest.fixture(autouse=True)
def disable_jit(request):
    """Do as the manual says for PostgreSQL."""
    database = request.getfixturevalue("database") if "database" in request.fixturenames else None
    if database and database.dialect == "postgres":
        database.connection.execute("SET jit = off")
        request.addfinalizer(lambda: database.connection.execute("RESET jit"))


def assert_agrees(name, records, database):
    model = train_model(name)

    def classify(record):
        try:
            outcome = model.classify(record)
        except ValueError:
            return executors.REFUSED
        outcomes = outcome if model.final[1:] else [outcome]
        if database.dialect == "sqlite":
            outcomes = [str(x) if isinstance(x, dt.date) else x for x in outcomes]
        return (*outcomes, None)

    assert executors.run_sql(model, records, database) == [*map(classify, records)]


def select_for_texts(name, texts, database, suffix="sql"):
    """Return the answers for each of `texts`, as the only input of the model `name`."""
    model = train_model(name)
    database.load({model.inputs[0]: str}, [[text] for text in texts], "cases")
    return run_sql(model, database, suffix)


def make_invoice(generator, line_count):
    lines = [
        {
            "price": generator.randrange(100_000) / 100,
            "quantity": generator.choice([1, 2, 7, 49]),
            "kind": generator.choice(LINE["kind"]),
        }
        for _ in range(line_count)
    ]
    tags = generator.choice([None, [], ["gift", "rush"], ["rush hour"]])
    return {"customer": {"tier": generator.choice(["basic", "gold"])}, "tags": tags, "lines": lines}


@pytest.mark.slow
def test_invoices(database):
    generator = random.Random(1)
    records = [make_invoice(generator, count) for count in [*range(12), 10_000, 10_001]]
    large = {"price": 1.5, "quantity": 101, "kind": "other"}
    records += [
        {"customer": {"tier": tier}, "tags": [], "lines": [*records[2]["lines"], large | change]}
        for tier in ("basic", "gold")
        for change in ({}, {"kind": "food"}, {"price": 1e299}, {"price": 0.001}, {"kind": "toy"})
    ]
    assert_agrees("invoice", records, database)


@pytest.mark.slow
def test_nested_lists_and_functions(database):
    generator = random.Random(2)

    def make_order():
        lines = [
            {"price": generator.choice([0, 0.1, 0.2, 100.01]), "sku": generator.choice(TEXTS)}
            for _ in range(generator.randrange(5))
        ]
        placed = dt.date(2030, 1, 1) + dt.timedelta(generator.randrange(400))
        return {"placed": placed, "lines": lines} | generator.choice([{}, {"coupon": "c"}])

    records = [
        {
            "me": {"age": generator.randrange(18, 45), "income": 1},
            "spouse": generator.choice([None, {"age": 30, "income": 2.5}]),
            "service": generator.choice([0, 1, 7, 60]),
            "orders": [make_order() for _ in range(generator.randrange(5))],
        }
        for _ in range(60)
    ]
    assert_agrees("orders", records, database)


@pytest.mark.slow
def test_list_functions(database):
    generator = random.Random(4)
    records = [
        {
            "xs": generator.choices([-2, 0, 1, 1, 3, 8, None, 10**7], k=generator.randrange(5)),
            "words": generator.choices(TEXTS, k=generator.randrange(5)),
            "n": generator.randrange(-3, 5),
            "day": generator.choice([dt.date(2030, 1, 31), dt.date(9999, 12, 29)]),
        }
        for _ in range(80)
    ]
    assert_agrees("formulas", records, database)


def test_the_rule_ids_and_the_path_of_an_invalid_item(database):
    food, other = ({"price": 1, "quantity": 1, "kind": kind} for kind in LINE["kind"])
    lists = [
        [other, food],
        [*[food] * 3, food | {"price": "12"}, *[food] * 6, {}],
        [food, {"price": 1, "kind": "food"}],
        [food, 7],
        food,
        [],
        [food, other | {"quantity": 50}],
    ]
    rows = [["basic", None, json.dumps(lines)] for lines in lists]
    database.load(dict.fromkeys(["customer.tier", "tags", "lines"], str), rows, "cases")
    model = train_model("invoice")
    assert run_sql(model, database, "rule-id.sql") == [('[["R3"], ["R1"]]',), *[(None,)] * 6]
    valid, *reasons = (reason for (reason,) in run_sql(model, database, "why-invalid.sql"))
    assert valid is None
    assert [reason.split(" must ")[0] for reason in reasons] == [
        *("lines[3].price", "lines[1].quantity", "lines[1]", "lines", "the record"),
        "no rule of rate covers this row",
    ]
    assert [reason.split(", not ")[-1] for reason in reasons[:3]] == ['"12"', "blank", "7"]


def test_malformed_json_spoils_only_its_row(database):
    texts = [
        *("", " ", "[", "]", "[1,]", "[,1]", "[1 2]", "[01]", "[1.]", "[+1]", "[NaN]", "[1] x"),
        *("[1]]", "[1],[2]", "{}", "1", "null", "[true]", '["1"]', "[[1]]", "[null]", "['a']"),
        *('["\\x"]', '["\\ud800"]', '["\\u0000"]', '["\n"]', '[{"a"}]', "[\x02]", "[1e99999999]"),
        *("[" * 5000 + "]" * 5000, "[1 /* one */]", None),
    ]
    valid = [" [ 1 ,\t2.5E0\r\n] ", "[]", "[-0, 1e-999]"]
    answers = select_for_texts("total", [*valid, *texts], database)
    assert answers == [(3.5,), (0,), (0,), *[(None,)] * len(texts)]


def test_a_list_can_have_a_type_of_the_engine(database):
    columns = {
        "duckdb": ["'[1, 2.5]'::JSON", "[1, 2.5]"],
        "sqlite": ["jsonb('[1, 2.5]')"],
        "postgres": ["'[1, 2.5]'::json", "'[1, 2.5]'::jsonb"],
        "spark": ["parse_json('[1, 2.5]')"],
    }
    dialect = database.dialect
    query = executors.build_sql(train_model("total"), dialect)[f"total.{dialect}.sql"]
    name = "`values`" if dialect == "spark" else '"values"'
    for column in columns[dialect]:
        cases = f"WITH cases AS (SELECT {column} AS {name})"
        assert [*database.query(f"{cases} SELECT total FROM ({query}) AS answers")[0]] == [3.5]


@pytest.mark.slow
def test_doubles_keep_every_digit(database):
    generator = random.Random(3)
    values = [generator.uniform(-1, 1) * 10.0 ** generator.randrange(-60, 60) for _ in range(300)]
    lists = [values, [7.798651, 0.1, 0.1, 1 / 3], [5e-324, 1.7976931348623157e308, 2**53], []]
    assert_agrees("doubles", [{"values": x} for x in lists], database)


@pytest.mark.slow
def test_a_long_sum_is_exact(database):
    lists = [[0.1] * 100_000, [1e9, *[0.01] * 9_999, -1e9], [1e308, 1e308]]
    answers = select_for_texts("total", [*map(json.dumps, lists)], database)
    assert answers == [(10_000,), (99.99,), (None,)]


def test_each_type_of_item(database):
    valid = {
        "boolean": [True, False, None],
        "integer": [-3, 2.0, 10**15],
        "text": [text for text in TEXTS if text],
        "date": [dt.date.min, dt.date(2028, 2, 29), dt.date.max],
        "time": [dt.time(0), dt.time(23, 59, 59)],
        "datetime": [
            dt.datetime(1, 1, 1),
            dt.datetime(2030, 3, 31, 2, 30, 5, 999_999),
            dt.datetime.fromisoformat("2030-01-01T00:30+05:30"),
            dt.datetime.fromisoformat("1969-12-31T23:30-01:00"),
        ],
    }
    records = [{"rows": [{key: x} for x in values]} for key, values in valid.items()]
    assert_agrees("typed", records, database)


def test_each_spelling_of_an_offset(database):
    times = "09:30Z", "10:30+01", "10:30:00.5+01:", "04:00-0530", "15:00:00+05:30"
    texts = [json.dumps([{"datetime": f"2030-01-01T{time}"}]) for time in times]
    answers = select_for_texts("typed", texts, database)
    assert [x and json.loads(x)[0]["datetime"] for (x,) in answers] == ["2030-01-01T09:30:00"] * 5


def test_an_item_of_another_type_is_invalid(database):
    invalid = {
        "boolean": [1, "true", []],
        "integer": [0.5, "1", True, {}],
        "text": [1, False, ["a"]],
        "date": ["2030-02-29", "0000-01-01", "2030-13-01", "2030-1-1", "2030-01-00", 20300101, "x"],
        "time": ["24:00", "7:30", 730, "noon"],
        "datetime": [
            "2030-01-01T24:00",
            "2030-01-01T",
            "2030-01-01x10:00",
            "2030-01-01T10:00+1",
            "2030-01-01T10:00+0160",
            "9999-12-31T23:00-02:00",
        ],
    }
    rows = [{key: x} for key, values in invalid.items() for x in values]
    reasons = select_for_texts(
        "typed", [json.dumps([x]) for x in rows], database, "why-invalid.sql"
    )
    assert [str(x).split(" ")[0] for (x,) in reasons] == [f"rows[0].{key}" for (key,) in rows]


def test_keys_stay_text(database):
    row = {ODD_KEY: "a", "value": 1, "rows.value": 2, "Value": 3}
    assert_agrees("odd_keys", [{"rows": [row]}, {"rows": [{"value": 1}]}], database)


def test_a_repeated_key_never_gives_its_first_value(database):
    ((answer,),) = select_for_texts("typed", ['[{"integer": 1, "integer": 2}]'], database)
    assert answer is None if database.dialect == "spark" else '"integer": 2' in answer


@pytest.mark.slow
def test_the_self_test_passes(database):
    files = build_files(train_model("orders"), f"sql:{database.dialect}", "tests")
    assert database.query(files[f"orders.{database.dialect}.self-test.sql"]) == []


def test_the_self_test_finds_a_wrong_item(sqlite):
    decisions = {"scaled": {"for_each": "counts", "formula": "item + 4321"}}
    counts = {"items": {"type": "integer", "min": 0, "max": 9}}
    spec = {"name": "scale", "attributes": {"counts": counts}, "decisions": decisions}
    query = build_files(spec, "sql:sqlite", "tests")["scale.sqlite.self-test.sql"]
    assert sqlite.query(query) == []
    assert sqlite.query(query.replace("+ 4321.0", "+ 4322.0"))


def make_nested_functions(depth, template):
    functions = {"f0": {"parameters": {"n": "integer"}, "formula": "abs(n)"}}
    for i in range(depth):
        formula = template.format(f=f"f{i}")
        functions[f"f{i + 1}"] = {"parameters": {"n": "integer"}, "formula": formula}
    decisions = {"result": f"f{depth}(x)"}
    return {"attributes": {"x": "integer"}, "functions": functions, "decisions": decisions}


@pytest.mark.slow
def test_a_repeated_call_is_written_once(sqlite):
    model = rulegen.train(make_nested_functions(16, "max({f}(n), {f}(n) - 1) + 1"))
    assert executors.run_sql(model, [{"x": -3}], sqlite) == [(19, None)]
    assert max(map(len, executors.build_sql(model, "sqlite").values())) < 20_000


@pytest.mark.slow
def test_exponentially_many_calls_are_refused():
    spec = make_nested_functions(9, "max({f}(n + 1), {f}(n * 2))")
    model = rulegen.train(spec | {"decisions": {"result": "f9(x) + f9(x * 3) + f9(x * 5)"}})
    with pytest.raises(RulegenError, match="more than 2,000 calls"):
        build_files(model, "sql:duckdb")
