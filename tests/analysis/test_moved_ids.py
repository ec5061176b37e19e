"""A logged rule id must not change its meaning without notice."""

import json
from pathlib import Path

import pytest

import rulegen

ROWS = ["< 18,decline", "[18..65),approve", ">= 65,refer"]
SPLIT_ROWS = ["< 10,decline", "[10..18),decline", *ROWS[1:]]


def write_table(name, rows, ids=()):
    lines = [f"{id},{row}" for id, row in zip(["id", *ids], ["age,decision", *rows], strict=False)]
    Path(name).write_text("\n".join(lines if ids else ["age,decision", *rows]))


def test_every_format_lists_moved_ids(cli):
    write_table("old.csv", ROWS)
    write_table("new.csv", SPLIT_ROWS)
    arguments = ("diff", "old.csv", "new.csv", "--as", "table")
    for flags in ((), ("--markdown",), ("--html",)):
        result = cli(*arguments, *flags)
        assert result.status == 0
        assert "Rule ids moved in decision: R2 → R3 and R3 → R4." in result.out
    moved = json.loads(cli(*arguments, "--json").out)["moved_ids"]
    assert [(x["old"], x["new"]) for x in moved] == [("R2", "R3"), ("R3", "R4")]


def test_written_ids_move_only_if_they_are_exchanged(cli):
    write_table("old.csv", ROWS, ["a", "b", "c"])
    write_table("new.csv", SPLIT_ROWS, ["a", "z", "b", "c"])
    assert not rulegen.diff("old.csv", "new.csv", kind="table").moved_ids
    write_table("new.csv", ROWS, ["a", "c", "b"])
    moved = rulegen.diff("old.csv", "new.csv", kind="table").moved_ids
    assert [(x.old, x.new) for x in moved] == [("b", "c"), ("c", "b")]


def test_ids_move_in_a_function():
    def make_spec(rows):
        table = [["age", "band"], *(row.split(",") for row in rows)]
        return {
            "attributes": {"years": "integer"},
            "functions": {"grade": {"parameters": {"age": "integer"}, "table": table}},
            "decisions": {"result": "grade(years)"},
        }

    moved = rulegen.diff(make_spec(ROWS), make_spec(ROWS[::-1])).moved_ids
    assert {(x.function, x.old, x.new) for x in moved} == {
        ("grade", "R1", "R3"),
        ("grade", "R3", "R1"),
    }


@pytest.mark.slow
@pytest.mark.parametrize("column", ["age", "id", "rule id"])
@pytest.mark.parametrize("file", ["bands.table.yaml", "bands.rules.xlsx", "bands.yaml"])
def test_exported_ids_read_back(tmp_path, cli, column, file):
    heading = "id" if column == "rule id" else "rule id"
    rows = [[heading, column, "decision"], ["minor", "< 18", "decline"], ["adult", ">= 18", "ok"]]
    spec = {"name": "bands", "attributes": {column: "integer"}, "table": rows}
    rulegen.build(spec, tmp_path, targets=["table", "xlsx", "dmn"])
    assert cli("init", "bands.dmn").status == 0
    assert [rule.id for rule in rulegen.train(tmp_path / file).rules] == ["minor", "adult"]
