"""The modules refuse the extreme numbers that `classify` refuses."""

import math
import runpy
import subprocess

import pytest

import rulegen
from tests.conformance import executors
from tests.conformance.test_targets import TARGETS


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("type", ["integer", "number"])
def test_a_remainder_is_exact_or_refused(type, target, request):
    decisions = {"check": "modulo(bank * 10000000000 + account, 97)"}
    model = rulegen.train({"attributes": {"bank": type, "account": type}, "decisions": decisions})
    exact = [(899_999, 9_999_999_999), (-899_999, -9_999_999_999), (3, 1)]
    too_large = [(900_000, 0), (37_040_044, 532_013_001), (-99_999_999, 30_000)]
    records = [{"bank": bank, "account": account} for bank, account in exact + too_large]
    expected = [(bank * 10**10 + account) % 97 for bank, account in exact]
    expected += [executors.REFUSED] * len(too_large)
    execute, fixture, _ = TARGETS[target]
    actual = execute(model, records, request.getfixturevalue(fixture))
    for answers in (executors.run_reference(model, records), actual):
        assert [x if x is executors.REFUSED else x[0] for x in answers] == expected


@pytest.mark.parametrize("formula", ["a - b ** -2", "a - (b / a) ** -3"])
def test_a_negative_power_of_a_tiny_number_is_too_large(formula, tmp_path):
    spec = {"attributes": {"a": "number", "b": "number"}, "decisions": {"y": formula}}
    model = rulegen.build(spec, tmp_path, name="power", targets=["python"]).model
    for classify in (model.classify, runpy.run_path(str(tmp_path / "power.py"))["classify"]):
        assert classify({"a": 1, "b": 0.5}) == (-3 if "-2" in formula else -7)
        with pytest.raises(ValueError, match="too large"):
            classify({"a": 1, "b": 1e-200})


def test_infinity_is_refused_where_an_input_has_places(node):
    spec = {"attributes": {"a": {"places": 2}}, "table": [["a", "y"], ["< 5", 1], [">= 5", 2]]}
    model = rulegen.build(spec, node, name="cents", targets=["javascript"]).model
    with pytest.raises(ValueError, match="a must be"):
        model.classify({"a": math.inf})
    (node / "run.mjs").write_text("""
        import assert from "node:assert";
        import { classify } from "./cents.mjs";
        assert.equal(classify({ a: 5.25 }), 2);
        assert.throws(() => classify({ a: Infinity }), RangeError);
    """)
    subprocess.run(["node", node / "run.mjs"], check=True)
