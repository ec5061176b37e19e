"""`classify`, `classify_table` and `evaluate` on records and lists, against `Model.classify`."""

import csv
import datetime as dt
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulegen

PRICE = {"type": "number", "min": 0, "places": 2}
LINE = {"price": PRICE, "kind": ["food", "other"], "sent": {"type": "date", "optional": True}}
SPEC = {
    "attributes": {
        "customer": {"fields": {"tier": ["basic", "gold"]}},
        "lines": {"items": {"fields": LINE}, "max_items": 4},
        "grid": {"items": {"items": "integer"}, "optional": True},
    },
    "preconditions": ["sum(lines.price) < 1000"],
    "decisions": {
        "rate": {
            "for_each": "lines",
            "gaps": "allow",
            "table": [
                ["kind", "customer.tier", "price", "rate"],
                ["food", "-", "< 500", 0.07],
                ["other", "gold", "-", 0.19],
                ["other", "basic", "-", 0.2],
            ],
        },
        "total": "sum(for line in lines return line.price * (1 + line.rate)) + sum(flatten(grid))",
        "first": "{sent: lines[1].sent, tier: customer.tier}",
    },
    "outcome": ["total", "rate", "first"],
}
DAY = dt.date(2030, 1, 31)
FOOD = {"price": 2.5, "kind": "food", "sent": DAY, "note": 'a "b", c'}
OTHER = {"price": 10.1, "kind": "other", "sent": None, "note": None}
ROWS = [
    {"customer": {"tier": "gold"}, "lines": [FOOD, OTHER], "grid": [[1, 2], []]},
    {"customer": {"tier": "basic"}, "lines": [], "grid": None},
    {"customer": {"tier": "basic"}, "lines": [OTHER], "grid": [[3]]},
]
ANSWERS = [
    {"total": 17.694, "rate": [0.07, 0.19], "first": {"sent": DAY, "tier": "gold"}},
    {"total": 0, "rate": [], "first": {"sent": None, "tier": "basic"}},
    {"total": 15.12, "rate": [0.2], "first": {"sent": None, "tier": "basic"}},
]


def dump_json(value):
    return json.dumps(value, default=str)


def write_cells(rows, name="rows.csv", header=("customer.tier", "lines", "grid"), **dialect):
    with open(name, "w", newline="") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return name


CELLS = [
    [row["customer"]["tier"], dump_json(row["lines"]), dump_json(row["grid"] or [])] for row in ROWS
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return rulegen.build(SPEC, out=tmp_path_factory.mktemp("out"), name="m", targets=["text"])


@pytest.fixture
def model(built, cli):
    Path("m.model.json").write_bytes(built.files[-1].read_bytes())
    return built.model


def select_records(rows):
    return [{name: row[name] for name in SPEC["outcome"]} for row in rows]


def test_the_answers_are_those_of_classify(model):
    expected = [(x["total"], (*x["rate"],), (*x["first"].values(),)) for x in ANSWERS]
    assert [*map(model.classify, ROWS)] == expected


def convert_to_arrays(frame):
    return frame.assign(lines=[np.array(items, object) for items in frame["lines"]])


TABLES = {
    "dicts": (lambda: ROWS, list),
    "dotted or nested": (lambda: [{"customer.tier": "gold", **ROWS[0], "id": 1}, *ROWS[1:]], list),
    "arrow": (lambda: pa.Table.from_pylist(ROWS), pa.Table.to_pylist),
    "arrow slice": (lambda: pa.Table.from_pylist(ROWS * 2)[3:], pa.Table.to_pylist),
    "arrow dotted": (lambda: pa.Table.from_pylist(ROWS).flatten(), pa.Table.to_pylist),
    "polars": (lambda: pl.DataFrame(ROWS), pl.DataFrame.to_dicts),
    "pandas": (lambda: pd.DataFrame(ROWS), lambda frame: frame.to_dict("records")),
    "pandas arrays": (
        lambda: convert_to_arrays(pd.DataFrame(ROWS)),
        lambda x: x.to_dict("records"),
    ),
    "pandas text": (lambda: pd.read_csv(write_cells(CELLS)), lambda x: x.to_dict("records")),
    "csv": (lambda: write_cells(CELLS), pa.Table.to_pylist),
    "tsv": (
        lambda: write_cells(CELLS, "a.tsv", delimiter="\t", quoting=csv.QUOTE_NONE, quotechar=None),
        pa.Table.to_pylist,
    ),
}


@pytest.mark.parametrize(("make_table", "list_rows"), TABLES.values(), ids=TABLES)
def test_each_kind_of_table_gives_the_answers(model, make_table, list_rows):
    assert select_records(list_rows(model.classify_table(make_table()))) == ANSWERS


def test_each_row_may_have_a_record_or_its_fields(model):
    dotted = {"customer.tier": "gold", "lines": ROWS[0]["lines"], "grid": ROWS[0]["grid"]}
    assert select_records(model.classify_table([dotted, *ROWS[1:]])) == ANSWERS


def test_a_column_beside_the_fields_is_not_the_record(model):
    path = write_cells(
        [["Ltd", *x] for x in CELLS], header=("customer", "customer.tier", "lines", "grid")
    )
    assert select_records(model.classify_table(path).to_pylist()) == ANSWERS


def test_a_workbook_holds_lists_as_json(model):
    workbook = openpyxl.Workbook()
    for row in [["customer.tier", "lines", "grid"], *CELLS]:
        workbook.active.append(row)
    workbook.save("rows.xlsx")
    assert select_records(model.classify_table("rows.xlsx").to_pylist()) == ANSWERS


def test_nested_input_is_written_back_whole(model, cli):
    pq.write_table(pa.Table.from_pylist(ROWS), "rows.parquet")
    for name in ("a.parquet", "a.json", "a.csv"):
        assert cli("classify", "m.model.json", "rows.parquet", "-o", name).status == 0
    expected = [row | answer for row, answer in zip(ROWS, ANSWERS, strict=True)]
    assert pq.read_table("a.parquet").to_pylist() == expected
    expected = json.loads(dump_json(expected))
    assert json.loads(Path("a.json").read_text()) == expected
    rows = csv.DictReader(io.StringIO(Path("a.csv").read_text()))
    assert [{k: json.loads(cell or "null") for k, cell in row.items()} for row in rows] == expected
    for name in ("a.parquet", "a.csv"):
        scores = rulegen.evaluate(model, name)
        assert (scores.total, scores.accuracy) == (3, 1)


def test_steps_have_the_rules_of_each_item(model):
    rows = model.classify_table(ROWS, steps=True)
    assert [row["rate rules"] for row in rows] == [["R1", "R2"], [], ["R3"]]


def test_evaluate_counts_items_and_compares_whole_lists(model):
    rates = [0.07, 0.19], [], [0.19]
    scores = rulegen.evaluate(
        model, [x | {"rate": r} for x, r in zip(ROWS * 2, rates * 2, strict=True)]
    )
    assert scores.accuracy == pytest.approx(2 / 3)
    assert [(use.rows, use.share) for use in scores.rules] == [(2, pytest.approx(1 / 3))] * 3


FAULTS = [
    ({"lines": [FOOD, OTHER | {"price": -1}]}, "lines[1].price must be"),
    ({"lines": [FOOD, {"price": 1.0}]}, "lines[1].kind must be"),
    ({"lines": [FOOD, None]}, "lines[1] must be a record"),
    ({"lines": [FOOD] * 5}, "lines must have"),
    ({"lines": None}, "lines must be a list"),
    ({"grid": [[1], [2, None]]}, "grid[1][1] must be"),
    ({"customer": None}, "customer must be a record"),
    ({"lines": [OTHER | {"price": 1000.0}]}, "the record must satisfy sum(lines.price) < 1000"),
]


@pytest.mark.parametrize(("change", "start"), FAULTS)
@pytest.mark.parametrize("convert", [list, pa.Table.from_pylist])
def test_a_fault_refuses_only_its_row_and_names_its_path(model, change, start, convert):
    rows = [ROWS[0], ROWS[2] | change, ROWS[2]]
    with pytest.raises(ValueError) as raised:
        model.classify(rows[1])
    table = model.classify_table(convert(rows), invalid="mark")
    first, refused, last = table if isinstance(table, list) else table.to_pylist()
    assert str(raised.value).startswith(start)
    assert refused["invalid"].startswith(start)
    assert select_records([first, refused, last]) == [
        ANSWERS[0],
        dict.fromkeys(ANSWERS[0]),
        ANSWERS[2],
    ]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ('[{"price": "2", "kind": "food"}]', "`lines[0].price` must be a number"),
        ('[{"price": [2], "kind": "food"}]', "`lines[0].price` must be a single value, not a list"),
        ('[{"price": 2, "kind": "food", "sent": "31/01/2030"}]', "ISO 8601 text (YYYY-MM-DD)"),
        ('[{"price": 1, "kind": "food"}, {"price": 600, "kind": "food"}]', "lines[1]: no rule of"),
        ('[{"price": 2', "`lines` is not valid JSON"),
        ("[{'price': 2}]", "straight double quotes"),
        ("2 apples", "`lines` must be a JSON array"),
        ('{"price": 2}', "`lines` must be a list, not a record"),
        ("", "Write [] for no items"),
        ("[" * 90_000, "`lines`"),
        ("[" + "0," * 40_000 + "0]", "`lines` must have at most 4 items, not 40,001"),
        ("[" + "0," * 90_000 + "0]", "limit of 100,000 characters in a cell"),
    ],
    ids=lambda text: text[:30],
)
def test_a_faulty_cell_is_refused_with_its_line(model, cli, cell, message):
    result = cli("classify", "m.model.json", write_cells([CELLS[0], ["gold", cell, ""]]))
    assert (result.status, "rows.csv:3: " in result.err, message in result.err) == (2, True, True)


def test_a_table_with_no_rows_gets_the_columns(model):
    for table in (pa.Table.from_pylist(ROWS)[:0], write_cells([])):
        assert model.classify_table(table).column_names[-3:] == SPEC["outcome"]
