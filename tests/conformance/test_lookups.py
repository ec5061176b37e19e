"""Long tables of plain keys, and long ladders, in every target, against a dict and a bisection."""

import datetime as dt
import json
import random
import runpy
import subprocess
from bisect import bisect_left
from typing import NamedTuple

import pytest

import rulegen
from tests.conformance.databases import DIALECTS

KEY_COUNT = 150
REFUSED = None


class Table(NamedTuple):
    """The keys of a spec, the SQL type of each input, and records with their outcomes."""

    keys: dict
    columns: dict
    cases: list


def make_text_table(size=1100):
    codes = [f"{number * 37:08}" for number in range(size)]
    outcomes = {code: f"BANK{code}" for code in codes} | {"a;b=c": "it's {0}; ${x} \\ é"}
    rows = [["code", "bic"], *([f'"{key}"', f'"{bic}"'] for key, bic in outcomes.items())]
    cases = [((code,), bic) for code, bic in outcomes.items()]
    return Table({"table": rows}, {"code": str}, [*cases, (("37",), REFUSED), ((None,), REFUSED)])


def make_integer_table(size=KEY_COUNT):
    rates = {number * 1009 - 5000: (number + 1) / 7 for number in range(size)}
    rows = [["zip", "rate"], *([str(key), repr(round(rate, 6))] for key, rate in rates.items())]
    cases = [((key,), round(rate, 6)) for key, rate in rates.items()]
    cases += [((key,), -1) for key in (-4999.5, -4999, 1e300)]
    return Table({"table": rows, "default": "-1"}, {"zip": float}, cases)


def make_date_table(size=KEY_COUNT):
    days = [dt.date(2030, 1, 1) + dt.timedelta(2 * number) for number in range(size)]
    rows = [["day", "open"], *([str(day), str(day.day % 2 == 0).lower()] for day in days)]
    cases = [*(((day,), day.day % 2 == 0) for day in days), ((dt.date(2030, 1, 2),), REFUSED)]
    return Table({"table": rows, "gaps": "allow"}, {"day": dt.date}, cases)


def make_composite_table(size=KEY_COUNT):
    """Two keys and two outcomes, after a row that shadows no key and before one that is no key."""
    numbers = random.Random(1).sample(range(1, 10**6), size)
    outcomes = {(f"c{number % 7}", number): (f"n{number}", number % 97) for number in numbers}
    rows = [["country", "number", "name", "fee"], ["-", "< 0", "negative", "0"]]
    rows += ([*map(str, (*key, *outcome))] for key, outcome in outcomes.items())
    rows.append(["c1", "-", "rest", "1"])
    cases = [*outcomes.items(), (("c2", -3), ("negative", 0)), (("c1", 0), ("rest", 1))]
    keys = {"table": rows, "outcome": ["name", "fee"], "hit_policy": "first", "gaps": "allow"}
    return Table(keys, {"country": str, "number": int}, [*cases, (("c2", 0), REFUSED)])


def make_ladder(size=1100):
    limits = [number / 4 for number in range(size)]
    rows = [["weight", "band"], ["blank", "unknown"]]
    rows += ([f"<= {limit}", f"b{index}"] for index, limit in enumerate(limits))
    weights = [*limits[::9], *(limit + 1e-9 for limit in limits[::11]), -1, limits[-1]]
    cases = [((weight,), f"b{bisect_left(limits, weight)}") for weight in weights]
    cases += [((None,), "unknown"), ((size,), "top")]
    return Table({"table": rows, "hit_policy": "first", "default": "top"}, {"weight": float}, cases)


TABLES = [make_text_table, make_integer_table, make_date_table, make_composite_table]
TABLES.append(pytest.param(make_ladder, marks=pytest.mark.slow))


def build_spec(keys, directory, targets):
    (spec := directory / "keys.yaml").write_text(json.dumps(keys))
    return rulegen.build(spec, directory, targets=targets).model


def try_classify(classify, record):
    try:
        return classify(record)
    except ValueError:
        return REFUSED


def list_records(table):
    return [dict(zip(table.columns, values, strict=True)) for values, _ in table.cases]


@pytest.mark.parametrize("make_table", TABLES)
def test_library_python_and_javascript(make_table, tmp_path):
    table = make_table()
    model = build_spec(table.keys, tmp_path, ["python", "javascript"])
    records, expected = list_records(table), [outcome for _, outcome in table.cases]
    module = runpy.run_path(str(tmp_path / "keys.py"))
    for classify in (model.classify, module["classify"]):
        assert [try_classify(classify, record) for record in records] == expected
    assert module["explain"](records[7])[:3] == model.explain(records[7])[:3]
    assert ("_LOOKUP_1" in module) == (make_table is not make_ladder)
    script = f"""
        import {{classify}} from "./keys.mjs";
        console.log(JSON.stringify({json.dumps(records, default=str)}.map((record) => {{
            try {{
                const outcome = classify(record);
                return typeof outcome === "object" ? Object.values(outcome) : outcome;
            }} catch {{ return null; }}
        }})));"""
    command = ["node", "--input-type=module"]
    output = subprocess.check_output(command, input=script, cwd=tmp_path, text=True)
    assert json.loads(output) == json.loads(json.dumps(expected))


@pytest.mark.slow
@pytest.mark.parametrize("make_table", TABLES)
@pytest.mark.parametrize("database", DIALECTS, indirect=True)
def test_sql_expression(make_table, database, tmp_path):
    table, dialect = make_table(), database.dialect
    build_spec(table.keys, tmp_path, [f"sql:{dialect}"])
    database.load(table.columns, [values for values, _ in table.cases])
    sql = (tmp_path / f"keys.{dialect}.sql").read_text("utf-8")
    expected = [x[0] if isinstance(x, tuple) else x for _, x in table.cases]
    assert [outcome for (outcome,) in database.select([sql])] == expected
    assert sql.count("WHEN") < 50


def make_policy(size=KEY_COUNT):
    """A lookup for each item, and one in a function whose key is computed."""
    prices = [["sku", "price"], *([f"s{number}", str(number)] for number in range(size))]
    zones = [["zip", "zone"], *([str(number * 3), f"z{number}"] for number in range(size))]
    return {
        "attributes": {"lines": {"items": {"fields": {"sku": "category"}}}, "zip": "integer"},
        "functions": {
            "zone_of": {"parameters": {"zip": "integer"}, "table": zones, "default": "far"}
        },
        "decisions": {
            "price": {"for_each": "lines", "table": prices},
            "total": {"formula": "sum(price)"},
            "zone": {"formula": "zone_of(zip + 3)"},
        },
        "outcome": ["total", "zone"],
    }


@pytest.mark.slow
@pytest.mark.parametrize("database", DIALECTS, indirect=True)
def test_lookups_for_each_item_and_in_a_function(database, tmp_path):
    dialect = database.dialect
    build_spec(make_policy(), tmp_path, ["python", f"sql:{dialect}"])
    lines = [{"sku": "s5"}, {"sku": "s120"}]
    classify = runpy.run_path(str(tmp_path / "keys.py"))["classify"]
    assert classify({"lines": lines, "zip": 27}) == (125, "z10")
    database.load({"lines": str, "zip": int}, [(json.dumps(lines), 27), ("[]", 28)], "cases")
    rows = database.query((tmp_path / f"keys.{dialect}.sql").read_text("utf-8"))
    assert [tuple(row[-2:]) for row in sorted(rows)] == [(125, "z10"), (0, "far")]


def test_a_repeated_key_is_a_finding(tmp_path):
    keys = make_integer_table().keys
    keys["table"].append(["-5000", "9.75"])
    with pytest.raises(rulegen.FindingsError, match="disagree"):
        build_spec(keys, tmp_path, ["python"])
