"""The generated module, imported from disk and run."""

import datetime as dt
import inspect
import random
import re
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from itertools import product
from math import inf, nan
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulegen
from rulegen import testing
from rulegen.expr.arithmetic import snap_to_decimal
from tests.building import build_text
from tests.helpers import import_file, train_table
from tests.internals import emit_source, prove_module
from tests.strategies import models


def import_module(model, directory):
    """Build the Python module of `model`, which also proves it, and import it."""
    rulegen.build(model, directory, targets=["python"])
    return import_file(directory / f"{model.name}.py")


def get_error_message(function, record):
    with pytest.raises(ValueError) as error:
        function(record)
    return str(error.value)


@pytest.mark.slow
@given(models(), st.data())
def test_the_module_matches_classify(tmp_path_factory, model, data):
    module = import_module(model, tmp_path_factory.mktemp("module"))
    records = testing.valid_records(model) | testing.boundary_records(model)
    for record in data.draw(st.lists(records, min_size=5, max_size=10)):
        assert testing.answer(module.classify, record) == testing.answer(model.classify, record)
        assert testing.answer(module.explain, record) == testing.answer(model.explain, record)
    if model.attributes:
        record = data.draw(testing.invalid_records(model))
        functions = module.classify, module.explain, model.classify
        assert len({get_error_message(function, record) for function in functions}) == 1


def build_one_test_model(keys, cell):
    """Return a table that tests `x` against `cell`. `keys` declares `x`, and may set `unknown`."""
    declaration = dict(keys)
    unknown = declaration.pop("unknown", "error")
    rows = [["x", "unused", "o"], [cell, "-", "in"]]
    return train_table(rows, {"x": declaration, "unused": "number"}, default="out", unknown=unknown)


NUMBER = {"type": "number", "optional": True}
INTEGER = {"type": "integer", "min": 0}
DATE = {"type": "date", "optional": True}
FLAG = {"type": "boolean"}
LENIENT = {"values": ["a", "b"], "unknown": "blank"}
CODES = [f"c{i}" for i in range(40)]
NOON = dt.datetime(2024, 1, 31, 12)


@pytest.mark.parametrize(
    ("declaration", "cell", "inside", "outside", "refused"),
    [
        (
            NUMBER,
            "<= 0.3",
            [0.3, Decimal("0.3"), Fraction(3, 10), np.float64(0.3), np.int64(0), -inf, -(10**400)],
            [0.1 + 0.2, np.float32(0.3), inf, 10**400, None, nan, pd.NA, np.float32("nan")],
            ["0.3", True, np.True_, 1j, [0.3], np.array([0.3])],
        ),
        (NUMBER, "<= 1e17", [10**17 + 1, 1e17], [10**17 + 16, 10**400], []),
        (INTEGER, "< 5", [3.0, np.uint8(4)], [5, 10**400], [2.5, -1, inf, nan]),
        (
            DATE,
            "<= 2024-01-31",
            [NOON.date(), NOON, pd.Timestamp(NOON), np.datetime64("2024-01-31")],
            [dt.date(2024, 2, 1), pd.NaT, None, nan],
            ["2024-01-31", 738916],
        ),
        (FLAG, "true", [True, np.True_], [False], [1, 0.0, "true", None, pd.NA]),
        (
            LENIENT,
            "a, blank",
            ["a", np.str_("a"), "A", "", nan, pd.NA, np.ma.masked],
            ["b"],
            [1, []],
        ),
    ],
)
def test_odd_values(tmp_path, declaration, cell, inside, outside, refused):
    model = build_one_test_model(declaration, cell)
    module = import_module(model, tmp_path)
    for classify in (model.classify, module.classify, lambda row: module.explain(row).outcome):
        assert [classify({"x": value}) for value in inside] == ["in"] * len(inside)
        assert [classify({"x": value}) for value in outside] == ["out"] * len(outside)
        for value in refused:
            assert get_error_message(classify, {"x": value}).startswith("x must be ")
        assert get_error_message(classify, {"X": inside[0]}) == "the record has no 'x'"


def test_decide_takes_keywords_and_accepts_unused_attributes_unchecked(tmp_path):
    module = import_module(build_one_test_model(FLAG, "true"), tmp_path)
    assert module.decide(x=True) == module.decide(x=True, unused="anything") == "in"
    kinds = {parameter.kind for parameter in inspect.signature(module.decide).parameters.values()}
    assert kinds == {inspect.Parameter.KEYWORD_ONLY}


@pytest.fixture(scope="module")
def module_directory(tmp_path_factory):
    """A directory of many generated modules, and the generated tests of a few."""
    directory, count = tmp_path_factory.mktemp("drawn"), iter(range(1000))

    @settings(max_examples=60)
    @given(models())
    def collect(model):
        number = next(count)
        targets = ["python", "tests"] if number % 10 == 9 else ["python"]
        rulegen.build(model, directory, name=f"drawn{number}", targets=targets)

    collect()
    model = build_lookup_model(random.Random(0), optional=True)
    rulegen.build(model, directory, name="looking_up", targets=["python"])
    return directory


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ["ruff", "check", "--isolated", "--no-cache", "--target-version", "py39", "."],
        ["mypy", "--strict", "--config-file=", "--exclude", "test_", "."],
    ],
    ids=["ruff", "mypy"],
)
def test_any_module_passes_the_linters(module_directory, command):
    process = subprocess.run(
        [sys.executable, "-m", *command], cwd=module_directory, capture_output=True
    )
    assert process.returncode == 0, process.stdout.decode()


def build_lookup_model(rng, **declaration):
    """Return rules that each name a code or two, of which some also test a number."""
    codes, rows = rng.sample(CODES, 40), [["code", "x", "o"]]
    for i, code in enumerate(codes[:36]):
        # The second code is not that of a later row, which would then be unreachable.
        cell = f"{code}, {rng.choice(codes[:i] + codes[36:])}" if i % 9 == 0 else code
        rows.append([cell, "< 5" if rng.random() < 0.1 else "-", rng.choice("abc")])
    keys = {"default": "a"} if rng.random() < 0.5 else {"gaps": "allow"}
    return train_table(rows, {"code": {"values": CODES, **declaration}, "x": INTEGER}, **keys)


@pytest.mark.parametrize("declaration", [{}, {"optional": True}, {"open": True}])
@pytest.mark.parametrize("seed", [0, *(pytest.param(i, marks=pytest.mark.slow) for i in (1, 2, 3))])
def test_many_codes_are_looked_up_in_a_dict(tmp_path, declaration, seed):
    model = build_lookup_model(random.Random(seed), **declaration)
    module = import_module(model, tmp_path)
    assert "return _LOOKUP_1[code]" in Path(module.__file__).read_text("utf-8")
    for code, x in product([*CODES, "new", None], [0, 9]):
        for function in ("classify", "explain"):
            functions = (getattr(implementation, function) for implementation in (module, model))
            actual, expected = (
                testing.answer(implementation, {"code": code, "x": x})
                for implementation in functions
            )
            assert actual == expected


def test_an_edit_of_a_lookup_fails_the_proof():
    source = build_text(model := build_lookup_model(random.Random(0)), "python")
    entry, code, outcome, rule = re.search(
        r'(    "(c\d+)": \("(.)", "(R\d+)"\),\n)', source
    ).groups()
    other = entry.replace(f'("{outcome}"', '("z"')
    for edit in (other, entry + other, "", entry.replace(rule, "R99")):
        assert prove_module(source.replace(entry, edit).encode(), model).record["code"] == code
    assert prove_module(source.replace(entry, other + entry).encode(), model) is None
    for edit in ('_LOOKUP_1["c0"]', "_LOOKUP_1[x]", "RULES[code]"):
        assert prove_module(source.replace("_LOOKUP_1[code]", edit).encode(), model)


def test_a_wide_module_is_proved_and_keeps_its_keywords(tmp_path):
    flags = [f"flag {i}" for i in range(40)]
    rows = [{flag: "true", "first": i} for i, flag in enumerate(flags)]
    model = train_table(rows, dict.fromkeys(flags, "boolean"), outcome="first", gaps="allow")
    module = import_module(model, tmp_path)
    source = Path(module.__file__).read_bytes()
    assert prove_module(source, model) is None
    assert prove_module(source.replace(b"  flag_7,", b"  flag_8,"), model)
    assert module.decide(**{f"flag_{i}": i >= 7 for i in range(40)}) == 7
    assert module.classify({f"flag {i}": i >= 33 for i in range(40)}) == 33


def test_the_short_cut_for_short_decimals_changes_no_result():
    spec = {"attributes": {"x": "number"}, "decisions": {"y": "x * 1.1"}}
    module, rng = {"__name__": "snapping"}, random.Random(0)
    exec(emit_source(rulegen.train(spec)), module)
    for _ in range(20_000):
        decimal = rng.randrange(-9, 10 ** rng.randint(1, 14)) / 10 ** rng.randint(0, 6)
        number = rng.choice([decimal, int(decimal), decimal * (1 + rng.uniform(-6e-15, 6e-15))])
        operands = number, rng.choice([0, number * 3, 10.0 ** rng.randint(-3, 12)])
        assert repr(module["_exact"](*operands)) == repr(snap_to_decimal(*operands))
