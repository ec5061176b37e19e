"""A JSON document holds an input with dots in its name under that key, or else at that path."""

import json

import pytest

import rulegen
from tests.backend.test_json_schema import assert_same_documents
from tests.conformance.json_executors import assert_targets_agree
from tests.conformance.static_cases import make_path_case
from tests.internals import emit_source, prove_module

TOTALS = [2031, 2031, 2032, 3, 3, 3, 4]
ERROR_PATHS = ["order.count", "order.count", "order.count", "order.delivery.day"]


def test_each_target_reads_the_key_or_else_the_path(tmp_path):
    model, documents = make_path_case()
    answers = assert_targets_agree(model, [*map(json.dumps, documents)], tmp_path)
    assert [x["outcome"]["total"] for x in answers[: len(TOTALS)]] == TOTALS
    assert [error["path"] for x in answers[len(TOTALS) :] for error in x["errors"]] == ERROR_PATHS


def test_the_schema_accepts_the_same_documents():
    assert_same_documents(*make_path_case())


def test_json_rows_are_read_as_documents(cli, tmp_path):
    model, documents = make_path_case()
    rulegen.build(model, out=tmp_path, name="order", targets=["python"])
    rows, output = tmp_path / "rows.jsonl", tmp_path / "totals.jsonl"
    rows.write_text("\n".join(map(json.dumps, documents[: len(TOTALS)])))
    cli("classify", tmp_path / "order.model.json", rows, "-o", output)
    assert [json.loads(line)["total"] for line in output.read_text().splitlines()] == TOTALS


@pytest.mark.slow
def test_a_wrong_path_fails_the_proof():
    model, _ = make_path_case()
    source = emit_source(model).replace('.get("delivery")', '.get("count")')
    assert "the path of order.delivery.day" in str(prove_module(source.encode(), model))
