"""A long module is split into parts, and is verified without being parsed whole."""

import ast
import json
import random
import re
import shutil
import subprocess
import sys
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import rulegen
from rulegen import testing
from rulegen.backend.python import module as python
from rulegen.verify import prover
from tests.benchmarks import tables
from tests.building import build_text
from tests.helpers import RULES
from tests.internals import emit_source, prove_module
from tests.strategies import models


@pytest.fixture(scope="module")
def long_table(tmp_path_factory):
    rows, _ = tables.generate_sparse(800, rng := random.Random(0))
    rows = [(f"{first}, {first}x", *others) for first, *others in rows]  # So it is no lookup.
    outcomes = rng.choices(tables.OUTCOMES, k=len(rows))
    path = tables.write_table(tmp_path_factory.mktemp("long") / "long.tsv", rows, outcomes)
    model = rulegen.train(path, kind="table", default="other")
    return model, emit_source(model)


@pytest.mark.slow
def test_a_long_module_is_never_parsed_whole(long_table, monkeypatch):
    (model, text), lengths, parse = long_table, [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda piece: lengths.append(len(piece)) or parse(piece))
    assert prove_module(text.encode(), model) is None
    assert max(lengths) < len(text) / 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('c6 == "v5"', 'c6 == "v4"', "but the spec gives"),
        ('"R300": _explain("', '"R300": _explain("x', "`explain` gives R300, x"),
        ('"R300"  #', '"R301"  #', "`explain` gives R301"),
        ('c6 == "v5"', "c6 == c5", "line {line} is not code that rulegen writes"),
    ],
)
def test_an_edit_of_a_long_module_is_found(long_table, old, new, message):
    model, text = long_table
    line = text[: text.index(old)].count("\n") + 1
    failure = prove_module(text.replace(old, new, 1).encode(), model)
    assert message.format(line=line) in str(failure)


@pytest.mark.slow
@pytest.mark.parametrize(("old", "new"), [("    ", "\t"), (":\n", ":\n\n\n"), ("\n", "\r\n")])
def test_a_long_module_that_is_laid_out_oddly_is_still_proved(long_table, old, new):
    model, text = long_table
    assert prove_module(text.replace(old, new).encode(), model) is None


@pytest.mark.slow
def test_a_long_javascript_module_decides_as_the_model(long_table, need, tmp_path):
    need(shutil.which("node"), "Node")
    model, _ = long_table
    source = build_text(model, "javascript")
    rows, _ = tables.generate_sparse(900, random.Random(0))
    records = [dict(zip(model.inputs, row, strict=True)) for row in rows]
    script = f"console.log(JSON.stringify({json.dumps(records)}.map((r) => explain(r).rule)));"
    (tmp_path / "main.mjs").write_text(source + script)
    rules = json.loads(subprocess.check_output(["node", tmp_path / "main.mjs"]))
    assert "_part_1(" in source and rules == [model.explain(record).rule for record in records]


def emit_in_parts(model, max_size=4):
    """Return the Python module of `model`, with even its small functions split."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(python, "_OPTIONS", replace(python._OPTIONS, max_function_size=max_size))
        return python.emit(model)[f"{model.name}.py"]


@pytest.mark.slow
@given(models(), st.integers(2, 12), st.data())
def test_any_module_is_proved_and_decides_alike_when_split(model, max_size, data):
    source = emit_in_parts(model, max_size)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prover, "_parse", None)  # The pieces alone must suffice.
        patch.setattr(prover, "_MIN_COMPACT_SIZE", 0)
        assert prove_module(source.encode(), model) is None
    exec(source, namespace := {"__name__": "split"})
    for record in data.draw(st.lists(testing.boundary_records(model), min_size=5, max_size=5)):
        assert testing.answer(namespace["explain"], record) == testing.answer(model.explain, record)


@pytest.mark.slow
def test_split_modules_pass_strict_mypy(tmp_path):
    for name, max_size in product(["loan", "lending", "warning_score"], [4, 12]):
        model = rulegen.load(RULES / "generated" / f"{name}.model.json")
        (tmp_path / f"{name}{max_size}.py").write_text(emit_in_parts(model, max_size), "utf-8")
    command = [sys.executable, "-m", "mypy", "--strict", "--config-file=", "."]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout


@pytest.mark.parametrize("name", ["loan", "lending"])
@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"return _part_1\((\w+), (\w+)", r"return _part_1(\2, \1"),
        (r"def _part_1\((\s*)(\w+)", r"def _part_1(\1other"),
        (r"return _part_1\(", "return _part_2("),
        (r"return _part_2\(", "return _part_1("),
        (r"return (_part_1\()", r"\1"),
        (r"def _part_1\(", "@staticmethod\ndef _part_1("),
        (r"(?s)(def _part_1\(.*?)\n    return [^\n]*", r"\1"),
    ],
)
def test_an_edit_of_a_part_or_of_its_call_fails_the_proof(name, pattern, replacement):
    model = rulegen.load(RULES / "generated" / f"{name}.model.json")
    source = emit_in_parts(model)
    edited, count = re.subn(pattern, replacement, source, count=1)
    assert prove_module(source.encode(), model) is None
    assert count == 1 and prove_module(edited.encode(), model)
