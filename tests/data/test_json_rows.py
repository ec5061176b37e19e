"""JSON arrays and JSON Lines as sources of rows, and as the output of `classify`."""

import csv
import gzip
import io
import json
import re
import sys
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import rulegen
from rulegen.data import limits
from rulegen.data.sources import json_rows

SPEC = {
    "attributes": {
        "age": {"type": "integer", "min": 0},
        "bonus": {"type": "number", "optional": True},
        "customer": {"fields": {"tier": ["basic", "gold"]}, "optional": True},
        "lines": {"items": {"fields": {"price": "number"}}, "optional": True},
    },
    "decisions": {
        "extra": "if bonus = null then 0 else bonus",
        "total": 'age + extra + sum(lines.price) + (if customer.tier = "gold" then 100 else 0)',
    },
}
ROWS = [
    {"age": 1},
    {"age": 2.0, "id": "a\u2028é\n"},
    {"age": 3, "customer": {"tier": "gold", "since": [1, {}]}, "lines": []},
    {"bonus": 0.5, "age": 4, "lines": [{"price": 1}, {"price": 2.5}], "id": 10**30},
]
TOTALS = [1, 2, 103, 8]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
FILES = {
    "plain.jsonl": LINES.encode(),
    "lines.json": LINES.rstrip().encode(),
    "windows.ndjson": ("\n" + LINES.replace("\n", " \r\n\r\n")).encode("utf-8-sig"),
    "powershell.jsonl": LINES.encode("utf-16"),
    "packed.jsonl.gz": gzip.compress(LINES.encode()),
    "jq.json": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "minified.json": json.dumps(ROWS, separators=(",", ":")).encode(),
    "indented.json": json.dumps(ROWS, indent="\t").replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    rulegen.build(SPEC, name="order", out=directory, targets=["python"])
    return directory / "order.model.json"


@pytest.fixture(params=[1 << 20, pytest.param(30, marks=pytest.mark.slow)])
def either_block_size(request, monkeypatch):
    monkeypatch.setattr(json_rows, "BLOCK_SIZE", request.param)


def read_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


@pytest.mark.parametrize("name", FILES)
def test_each_way_of_saving_rows_gives_the_same_output(cli, model_file, name, either_block_size):
    Path(name).write_bytes(FILES[name])
    expected = [row | {"total": total} for row, total in zip(ROWS, TOTALS, strict=True)]
    assert read_lines(cli("classify", model_file, name, "--format", "jsonl").out) == expected
    assert json.loads(cli("classify", model_file, name, "--format", "json").out) == expected


@pytest.mark.parametrize(
    ("name", "parse"), [("plain.jsonl", read_lines), ("indented.json", json.loads)]
)
def test_standard_input_is_written_in_its_own_format(cli, model_file, monkeypatch, name, parse):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES[name])))
    assert [row["total"] for row in parse(cli("classify", model_file, "-").out)] == TOTALS


def test_utf16_array_is_rows_and_no_spec(tmp_path):
    rows = [{"sky": "clear", "play": "yes"}, {"sky": "rain", "play": "no"}]
    (path := tmp_path / "games.json").write_text(json.dumps(rows), encoding="utf-16")
    assert rulegen.train(path).classify({"sky": "rain"}) == "no"


def test_input_is_written_back_as_it_was_spelled(cli, model_file):
    start = '{"z":1.50,"y":9,"x":{"b":1E2,"a":[-0,1e999]},"age":1.0e0,"s":"\\u00e9\\ud83d"'
    Path("in.jsonl").write_text(start + '}\n{"age": 2, "total": null}\n')
    assert cli("classify", model_file, "in.jsonl").out.splitlines() == [
        start + ', "decided_total": 1}',
        '{"age": 2, "total": null, "decided_total": 2}',
    ]


def test_a_wrong_value_makes_only_its_own_row_invalid(cli, model_file, either_block_size):
    reasons = {
        '{"age": "1"}': "`age` must be",
        '{"age": true}': "`age` must be",
        '{"age": [1]}': "`age` must be",
        '{"age": null}': "`age` must be",
        '{"age": 1.5}': "`age` must be",
        "{ }": "the record has no `age`",
        '{"Age": 1}': "the record has no `age`",
        '{"age": 1, "customer": "{}"}': "`customer` must be a record",
        '{"age": 1, "lines": [{"price": 1}, {}]}': "`lines[1].price` must be",
    }
    Path("in.jsonl").write_text("".join(f'{text}\n{{"age": 7}}\n' for text in reasons))
    rows = read_lines(cli("classify", model_file, "in.jsonl", "--invalid", "mark").out)
    assert [row["total"] for row in rows] == [None, 7] * len(reasons)
    for row, reason in zip(rows[::2], reasons.values(), strict=True):
        assert row["invalid"].startswith(reason)


def test_an_invalid_row_is_reported_at_its_first_line(cli, model_file, either_block_size):
    Path("in.json").write_text(json.dumps([{"age": 1}, {"age": -1}], indent=2))
    assert "in.json:5: `age` must be" in cli("classify", model_file, "in.json").err
    Path("in.jsonl").write_text('\n{"age": 1}\n\n{"age": -1}\n')
    assert "in.jsonl:4: `age` must be" in cli("classify", model_file, "in.jsonl").err


def test_an_input_that_no_row_has_is_reported_with_the_keys_of_the_file(cli, model_file):
    Path("in.json").write_text('{"data": [{"age": 1}], "\\ud83d": 1}')
    assert "no `age`. The file's keys are `data`" in cli("classify", model_file, "in.json").err
    assert cli("classify", model_file, "in.json", "--invalid=mark", "-o", "out.csv").status == 0


def test_a_key_in_another_case_is_refused(cli, model_file):
    Path("in.jsonl").write_text('{"age": 1, "Bonus": 5}\n')
    result = cli("classify", model_file, "in.jsonl")
    assert (result.status, result.out) == (2, "")
    assert "the key `Bonus`, but the input is `bonus`" in result.err


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ('{"age": 1}\n{"age": 2\n', 2, "expecting ',' delimiter at the end of the line"),
        ("{\"age\": 1}\n\n{'age': 2}\n", 3, "double quotes at `'age': 2}`"),
        ('{"age": 1}\n[2]\n', 2, "a row must be a JSON object, not `[2]`"),
        ('{"age": 1}\n{"age": ' + "1" * 5000 + "}", 2, "too many digits"),
        ('[{"age": 1},\n2]', 2, "a row must be a JSON object, not `2`"),
        ('[{"age": 1},\n]', 2, "a comma after its last row"),
        ('[{"age": 1}\n{"age": 2}]', 2, "must be followed by `,` or `]`"),
        ('[{"age": 1},\n{"age":\nTrue}]', 3, "expecting value at `True}]`"),
        ('[{"age": 1}]\n[{"age": 2}]', 2, "text after the array"),
        ('{"age": 1}\n{"age": 1, "age": 2}\n', 2, "the key `age` twice"),
        ('[{"age": 1},\n{"age": 1, "id": {"a": 1, "a": 1}}]', 2, "the key `a` twice"),
    ],
    ids=range(11),
)
def test_malformed_json_is_refused_at_its_line(
    cli, model_file, either_block_size, text, line, problem
):
    Path("in.json").write_text(text)
    result = cli("classify", model_file, "in.json", "-o", "out.jsonl")
    assert result.status == 2
    assert f"in.json:{line}: " in result.err and problem in result.err
    assert not Path("out.jsonl").exists()


@pytest.mark.parametrize("template", ['{"age": 1}\n{"id": "%s"}\n', '[{"age": 1},\n{"id": "%s"}]'])
def test_a_row_past_the_limit_is_refused(cli, model_file, monkeypatch, template):
    monkeypatch.setattr(json_rows, "BLOCK_SIZE", 30)
    monkeypatch.setattr(limits, "JSON_ROW", limits.JSON_ROW._replace(maximum=100))
    Path("in.json").write_text(template % ("x" * 500))
    assert "in.json:2: this is past rulegen's limit" in cli("classify", model_file, "in.json").err


@pytest.mark.parametrize(("name", "text"), [("in.jsonl", ""), ("in.json", " [ ]\n")])
def test_a_file_of_no_rows_gives_no_rows(cli, model_file, name, text):
    Path(name).write_text(text)
    assert json.loads(cli("classify", model_file, name, "--format", "json").out) == []
    assert cli("classify", model_file, name).out.split() == re.findall(r"\S", text)


def test_json_is_written_to_csv_and_parquet_with_every_key(cli, model_file, either_block_size):
    Path("in.jsonl").write_bytes(FILES["plain.jsonl"])
    cli("classify", model_file, "in.jsonl", "-o", "out.csv")
    cli("classify", model_file, "in.jsonl", "-o", "out.parquet")
    with open("out.csv", newline="", encoding="utf-8") as file:
        tables = [*csv.DictReader(file)], pq.read_table("out.parquet").to_pylist()
    for rows in tables:
        assert {*rows[0]} == {"age", "bonus", "customer", "id", "lines", "total"}
        assert json.loads(rows[2]["customer"]) == ROWS[2]["customer"]
        assert rows[3]["id"] == str(10**30)
        assert [float(row["total"]) for row in rows] == TOTALS


def test_csv_is_written_as_json_lines(cli, model_file):
    Path("in.csv").write_text("age,bonus,customer.tier,lines\n1,2,gold,[]\n")
    cli("classify", model_file, "in.csv", "-o", "out.ndjson")
    assert [row["total"] for row in read_lines(Path("out.ndjson").read_text())] == [103]


@pytest.mark.parametrize("name", ["past.json", "past.jsonl"])
def test_examples_are_learned_evaluated_and_compared(cli, name):
    rows = [{"size": size + 0.5 * (size % 2), "big": size > 20} for size in range(40)]
    rows[30] = {"size": 30, "colour": "red", "big": True}
    Path(name).write_text(
        json.dumps(rows) if name == "past.json" else "\n".join(map(json.dumps, rows))
    )
    assert rulegen.train(name).fingerprint == rulegen.train(rows).fingerprint
    assert json.loads(cli("evaluate", name, name, "--json").out)["accuracy"] == 1
    assert "0 of 40 rows" in cli("diff", name, name, "--data", name).out


def test_a_table_is_read_from_json(tmp_path):
    rows = [{"age": "< 18", "fee": 0}, {"age": ">= 18", "member": True, "fee": 5}]
    rows.append({"age": ">= 18", "member": False, "fee": 7.5})
    (tmp_path / "fees.json").write_text(json.dumps(rows, indent=1))
    model = rulegen.train(tmp_path / "fees.json", kind="table")
    records = [{"age": 3, "member": True}, {"age": 30, "member": False}]
    assert [*map(model.classify, records)] == [0, 7.5]


def test_a_model_accepts_the_strings_that_it_was_learned_from(cli):
    days = [f"2030-01-{day:02}" for day in range(1, 21)]
    rows = [
        {"zone": zone, "day": day, "ok": zone == "20" or day > days[14]}
        for zone in ("10", "20", "30")
        for day in days
    ]
    Path("past.json").write_text(json.dumps(rows))
    cli("build", "past.json", "--keep", "day", "--target", "text")
    model = "generated/past.model.json"
    types = {a.name: a.type.name for a in rulegen.load(model).attributes}
    assert types == {"zone": "category", "day": "date"}
    assert json.loads(cli("evaluate", model, "past.json", "--json").out)["accuracy"] == 1


VALUES = [None, True, 0, -1, 2.0, 2.5, 2**53 + 1, 10**400, float("nan"), [], [1], {}, "", " ", "1"]
VALUES += ["a", " A ", "NA", "2030-01-02", "20300102", "2030-02-30", "07:30", "0730", "07:30Z"]
VALUES += ["2030-01-02T07:30", "2030-01-02 23:30:00.5-02:00", "2030-01-02T07", "2030-W01-1"]


@pytest.mark.parametrize(
    "declaration",
    [
        *({"type": name} for name in ("boolean", "integer", "text", "date", "time", "datetime")),
        {"type": "number", "min": 0, "max": 1e20, "places": 0},
        {"values": ["a", "1"]},
        {"values": ["a", "1"], "open": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("is_optional", [False, True])
@pytest.mark.slow
def test_each_row_is_decided_as_decide_json_decides_it(cli, declaration, is_optional):
    scalar = declaration | {"optional": is_optional}
    items = {"items": {"fields": {"y": scalar}}, "optional": True}
    spec = {"attributes": {"x": scalar, "list": items}, "decisions": {"a": "x", "b": "list.y"}}
    model = rulegen.build(spec, name="echo", out="out", targets=["text"]).model
    objects = [{}, *({"x": value} for value in VALUES)]
    rows = [*objects, *({"list": value} for value in VALUES)]
    rows += (
        row | {"list": [{"y": value}, {"y": row.get("x")}]} for row in objects for value in VALUES
    )
    Path("in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    output = read_lines(cli("classify", "out/echo.model.json", "in.jsonl", "--invalid=mark").out)
    for row, written in zip(rows, output, strict=True):
        try:
            expected = model.decide_json(row)["outcome"]
        except ValueError:
            expected = None
        assert (None if written["invalid"] else {k: written[k] for k in "ab"}) == expected, row


def test_an_integer_beyond_the_safe_range_makes_its_row_invalid(cli, model_file):
    Path("in.jsonl").write_text(f'{{"age": {2**53 - 1}}}\n{{"age": {2**53 + 1}}}')
    valid, invalid = read_lines(cli("classify", model_file, "in.jsonl", "--invalid=mark").out)
    assert valid["total"] == 2**53 - 1
    assert invalid["invalid"] == (
        "`age` must be at most 9007199254740991 in magnitude (declare a longer id as text),"
        " not 9007199254740993"
    )


def test_json_keeps_its_types_in_parquet(cli, model_file, either_block_size):
    rows = [
        {"age": 1, "bonus": 1, "id": 2**60, "lines": [], "customer": None, "is_new": None},
        {"age": 2, "bonus": 0.5, "id": 7, "lines": [{"price": 1, "tags": ["a"]}], "is_new": True},
        {"age": 3, "bonus": None, "id": None, "lines": None, "customer": {"tier": "gold"}},
    ]
    Path("in.json").write_text(json.dumps(rows))
    assert cli("classify", model_file, "in.json", "-o", "out.parquet").status == 0
    table = pq.read_table("out.parquet")
    expected = [{"customer": None, "is_new": None, **row} for row in rows]
    assert table.drop_columns("total").to_pylist() == expected
    assert [str(table[key].type) for key in ("age", "bonus")] == ["int64", "double"]
    assert rulegen.load(model_file).classify_table("in.json").to_pylist() == table.to_pylist()


@pytest.mark.parametrize(
    "values", [[1, True], [0.5, 2**60], [{}, {}], [[1], ["a"]], [["\ud83d"], []], [{"a": 1}, [1]]]
)
def test_values_with_no_common_type_are_json_text_in_parquet(cli, model_file, values):
    Path("in.json").write_text(json.dumps([{"age": 1, "x": value} for value in values]))
    assert cli("classify", model_file, "in.json", "-o", "out.parquet").status == 0
    assert json.loads(pq.read_table("out.parquet")["x"][1].as_py()) == values[1]


@pytest.mark.parametrize(
    ("name", "text"), [("in.jsonl", '{"x": 1}\n{"x": 1e999}'), ("in.tsv", "x\n1\ninf")]
)
@pytest.mark.parametrize("formula", ["x", "[0, x]"])
def test_an_infinite_result_is_not_written_to_json(cli, name, text, formula):
    Path("s.yaml").write_text(f'attributes: {{x: number}}\ndecisions: {{y: "{formula}"}}')
    Path(name).write_text(text)
    result = cli("classify", "s.yaml", name, "--format=jsonl", "--invalid=mark")
    with pytest.raises(ValueError, match="too large") as refusal:
        rulegen.train("s.yaml").decide_json({"x": float("inf")})
    assert [row["invalid"] for row in read_lines(result.out)] == [None, str(refusal.value)]


def test_a_list_that_no_row_has_is_reported_with_the_keys_of_the_file(cli):
    Path("s.yaml").write_text("attributes: {xs: {items: number}}\ndecisions: {y: sum(xs)}")
    Path("in.json").write_text('{"data": [{"xs": [1]}]}')
    assert "no `xs`. The file's keys are `data`" in cli("classify", "s.yaml", "in.json").err


def write_nested_examples():
    """Write 60 orders that are approved if they are placed within 30 days of signing up."""
    rows = [
        {
            "customer": {"tier": ("basic", "gold")[index % 2], "since": f"2030-0{month}-15"},
            "lines": [{"price": 1}] * month,
            "placed": "2030-03-01",
            "result": {"approved": month == 2},
        }
        for index, month in enumerate([1, 1, 2, 2] * 15)
    ]
    Path("orders.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return rows


def test_fields_of_nested_examples_are_columns_and_lists_are_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = write_nested_examples()
    derive = {"wait": "days(customer.since, placed)"}
    built = rulegen.build("orders.jsonl", derive=derive, targets=["python"])
    assert any("Left out `lines`, as it holds lists or records" in note for note in built.notes)
    for row in rows[:4]:
        outcome = built.model.decide_json(row)["outcome"]
        assert outcome == {"result.approved": row["result"]["approved"]}
    assert rulegen.evaluate(built.model, "orders.jsonl").accuracy == 1


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_other_layouts_of_pandas_name_the_one_that_is_read(tmp_path, orient):
    frame = pd.DataFrame({"name": ["a", "b"], "y": ["yes", "no"]})
    frame.to_json(path := tmp_path / "rows.json", orient=orient)
    with pytest.raises(rulegen.RulegenError) as raised:
        rulegen.train(path)
    assert 'orient="records"' in raised.value.remedy


def test_a_timestamp_for_a_date_names_the_type_that_accepts_it(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text('{"at": "2030-01-31T07:30:00.000"}\n')
    model = rulegen.train({"attributes": {"at": "date"}, "decisions": {"due": "add days(at, 1)"}})
    with pytest.raises(ValueError, match="declare it `datetime`"):
        model.classify_table(path)


def test_a_declared_record_is_read_from_nested_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = write_nested_examples()
    fields = {"tier": ["basic", "gold"], "since": "date"}
    learned = {"examples": "orders.jsonl", "derive": {"wait": "days(customer.since, placed)"}}
    learned["ignore"] = ["customer.since"]
    spec = {"attributes": {"customer": {"fields": fields}}, "decisions": {"approved": learned}}
    model = rulegen.train(spec)
    assert [model.decide_json(row)["outcome"]["approved"] for row in rows[1:3]] == [False, True]
