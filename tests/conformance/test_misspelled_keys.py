"""An optional key in another spelling is an error, as it would otherwise be blank."""

import json
import re
from functools import cache

import pyarrow as pa
import pytest

import rulegen
from rulegen.errors import RulegenError
from tests.conformance import executors
from tests.conformance.json_executors import assert_targets_agree
from tests.conformance.misspelled_keys import CASES, LINES, SPEC


@cache
def train_model():
    return rulegen.train(SPEC)


def make_record(line):
    return {"late fee": None, "buyer.age": None, "lines": [line]}


def test_each_target_names_the_path(node):
    answers = assert_targets_agree(train_model(), [json.dumps(x) for x, _ in CASES], node)
    actual = [x["outcome"]["total"] if "outcome" in x else x["errors"][0]["path"] for x in answers]
    assert actual == [expected for _, expected in CASES]


def test_json_rows_are_refused_one_by_one(cli, tmp_path):
    rulegen.build(train_model(), tmp_path, name="fees", targets=["python"])
    rows, output = tmp_path / "rows.jsonl", tmp_path / "totals.jsonl"
    rows.write_text("\n".join(json.dumps(x) for x, _ in CASES))
    cli("classify", tmp_path / "fees.model.json", rows, "-o", output, "--invalid", "mark")
    totals = [json.loads(line).get("total") for line in output.read_text().splitlines()]
    assert totals == [None if isinstance(expected, str) else expected for _, expected in CASES]


def test_a_struct_with_a_misspelled_field_is_refused():
    table = pa.Table.from_pylist([make_record({"price": 1, "Rate": 2})])
    with pytest.raises((RulegenError, ValueError), match=re.escape("lines[0].rate is absent")):
        train_model().classify_table(table)


def assert_totals(answers):
    expected = [executors.REFUSED if isinstance(x, str) else x for _, x in LINES]
    assert [x if x is executors.REFUSED else x[0] for x in answers] == expected


@pytest.mark.parametrize("target", ["reference", "python", "javascript", "vectorised"])
def test_classify_refuses_a_misspelled_field(target, node):
    arguments = [train_model(), [make_record(line) for line, _ in LINES]]
    run = getattr(executors, f"run_{target}")
    assert_totals(run(*arguments) if target == "reference" else run(*arguments, node))


@pytest.mark.slow
def test_sql_refuses_a_misspelled_field(database):
    records = [make_record(line) for line, _ in LINES]
    assert_totals(executors.run_sql(train_model(), records, database))
