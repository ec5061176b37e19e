"""The Python and JavaScript modules decide, explain and refuse documents as the library does."""

import json
import math
import random
import subprocess
import sys
from collections import Counter
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pytest

import rulegen
from rulegen.datatypes.types import to_json
from tests.conformance import executors
from tests.conformance.documents import (
    INVALID_RECORDS,
    SPECS,
    VALID_RECORDS,
    make_household,
    make_invoice,
    make_line,
    train_model,
)
from tests.helpers import import_file

POLICIES = pytest.mark.parametrize("name", SPECS)
EXPLAIN = """
import {{ readFileSync }} from "node:fs";
import {{ explain }} from "./{module}";
console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map((row) => {{
    try {{
        return explain(row);
    }} catch (error) {{
        if (!(error instanceof RangeError)) throw error;
        return error.message;
    }}
}})));
"""


def import_module(model, directory):
    return import_file(executors.write_target(model, "python", directory))


def explain_in_javascript(model, records, directory):
    """Return the explanation of each of `records`, or the message that refuses it."""
    module = executors.write_target(model, "javascript", directory)
    (directory / "explain.mjs").write_text(EXPLAIN.format(module=module.name))
    command, text = ["node", directory / "explain.mjs"], executors.format_json(records)
    return json.loads(subprocess.check_output(command, input=text, encoding="utf-8"))


def convert_to_json(value):
    """Return an outcome as the JavaScript module gives it."""
    if hasattr(value, "_fields"):
        return {key: convert_to_json(item) for key, item in value._asdict().items()}
    return [*map(convert_to_json, value)] if isinstance(value, tuple) else to_json(value)


def get_message(function, record):
    with pytest.raises(ValueError) as caught:
        function(record)
    return str(caught.value)


@POLICIES
def test_python_gives_the_same_outcomes_steps_and_messages(name, tmp_path):
    model = train_model(name)
    module = import_module(model, tmp_path)
    for record in VALID_RECORDS[name]:
        assert repr(module.classify(record)) == repr(model.classify(record))
        assert module.explain(record) == model.explain(record)
    for record, start in INVALID_RECORDS[name]:
        assert (message := get_message(module.classify, record)).startswith(start)
        assert message == get_message(model.classify, record)


@POLICIES
def test_javascript_gives_the_same_steps_and_paths(name, node):
    model, (invalid, starts) = train_model(name), zip(*INVALID_RECORDS[name], strict=True)
    answers = explain_in_javascript(model, [*invalid, *VALID_RECORDS[name]], node)
    assert [text[: len(start)] for text, start in zip(answers, starts, strict=False)] == [*starts]
    for record, answer in zip(VALID_RECORDS[name], answers[len(invalid) :], strict=True):
        expected = model.explain(record)
        assert answer["outcome"] == convert_to_json(expected.outcome)
        assert answer["rule"] == expected.rule
        assert answer["steps"] == {k: convert_to_json(step) for k, step in expected.steps.items()}


def test_an_invoice_has_the_total_and_the_rules_that_are_worked_out_by_hand(tmp_path):
    module = import_module(train_model("invoice"), tmp_path)
    record = make_invoice(make_line(0.1, 3), make_line(19.99, 2, "other"))
    # 0.30 + 39.98, then tax of 0.02 and 7.60, and the least handling fee.
    assert module.decide(**record) == (52.9, (0.07, 0.19), False, False, 1, False)
    assert module.explain(record).steps["rate"].rules == (("R1",), ("R2",))


def test_python_takes_any_mapping_and_any_array(tmp_path):
    model = train_model("invoice")
    line = MappingProxyType(make_line(Decimal("2.50"), np.int64(4)))
    record = make_invoice(tags=np.array(["rush"]), lines=(line,))
    assert import_module(model, tmp_path).decide(**record) == model.classify(record)


def test_two_fields_of_one_call_make_one_call(tmp_path):
    module, calls = import_module(train_model("household"), tmp_path), Counter()
    band = module.band
    module.band = lambda amount: calls.update([amount]) or band(amount)
    module.classify(make_household(service=1, bonus=99))
    assert calls == {43: 2, 99: 1, 1: 1}  # `weeks` and `bands` each ask about 43.


def test_positions_are_made_only_if_they_are_read(tmp_path):
    spec = {"attributes": {"lines": {"items": {"fields": {"price": "number"}}}}}
    decisions = {"net": {"for_each": "lines", "formula": "price * 2"}}
    model = rulegen.train({**spec, "decisions": decisions})
    assert "range(" not in executors.write_target(model, "python", tmp_path).read_text()


def test_a_sum_is_correctly_rounded_in_javascript(node):
    spec = {"attributes": {"xs": {"items": "number"}}, "decisions": {"total": "sum(xs)"}}
    module = executors.write_target(rulegen.train(spec), "javascript", node)
    rng = random.Random(0)
    lists = [[1e16, 1, 1e-16], [1e16, 1, -1e-16], [1e100, 0.1, -1e100], []]
    lists += (
        [rng.uniform(-1, 1) * 10 ** rng.randint(-9, 18) for _ in range(30)] for _ in range(99)
    )
    module.write_text(f"{module.read_text()}console.log(JSON.stringify({lists}.map(_sum)));")
    totals = json.loads(subprocess.check_output(["node", module]), parse_int=float)
    assert totals == [*map(math.fsum, lists)]


@pytest.mark.slow
def test_the_longest_list_is_decided_and_a_longer_one_refused(node):
    spec = SPECS["invoice"]
    extremes = "max(lines.price) - min(lines.price) + sort(lines.net, function(a, b) a > b)[1]"
    decisions = {**spec["decisions"], "extremes": extremes}
    model = rulegen.train({**spec, "decisions": decisions, "outcome": ["total", "extremes"]})
    lines = [make_line(index % 997 / 100, index % 5 + 1) for index in range(100_001)]
    records = [make_invoice(*lines[1:]), make_invoice(*lines)]
    expected = executors.run_reference(model, records)
    assert expected[1] is executors.REFUSED
    assert executors.run_python(model, records, node) == expected
    assert executors.run_javascript(model, records, node) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ["ruff", "check", "--isolated", "--no-cache", "--target-version", "py39", "."],
        ["mypy", "--strict", "--config-file=", "."],
    ],
    ids=["ruff", "mypy"],
)
def test_the_modules_pass_the_linters(command, tmp_path):
    for name in SPECS:
        executors.write_target(train_model(name), "python", tmp_path)
    process = subprocess.run([sys.executable, "-m", *command], cwd=tmp_path, capture_output=True)
    assert process.returncode == 0, process.stdout.decode()
