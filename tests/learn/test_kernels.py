"""The kernels give the same model compiled or not, on any number of threads."""

import os
import runpy
import shutil
import signal
import subprocess
import sys
from math import log2
from types import SimpleNamespace

import pytest

import rulegen
from rulegen import kernels
from rulegen.frontend import read_spec
from rulegen.kernels.constants import DEPTH
from rulegen.learn.dataset.bins import bin_cases
from rulegen.learn.dataset.collapsing import collapse_examples
from rulegen.learn.engine import Engine
from rulegen.learn.trees import grower
from tests.helpers import ROOT
from tests.learn.tables import make_noisy_loans

needs_extension = pytest.mark.skipif(not kernels.IS_COMPILED, reason="the kernels are not compiled")


def build_models(directory):
    """Build a model by each path through the kernels, and return the model files' bytes."""
    rows = [row | {"n": 1 + i % 7 / 10} for i, row in enumerate(make_noisy_loans(70))]
    graded = [row | {"loan": row["loan"] + row["job"][0]} for row in make_noisy_loans(150, seed=1)]
    builds = [(rows, {"method": m, "weight": "n"}) for m in ("id3", "exact", "pruned", "compact")]
    builds.append((graded, {"costs": "balanced", "max_rules": 4, "min_examples": 5}))
    for index, (source, keys) in enumerate(builds):
        rulegen.build(source, directory, name=f"m{index}", targets=["text"], **keys)
    return [path.read_bytes() for path in sorted(directory.glob("*.model.json"))]


def run_python(code, cwd=ROOT, **variables):
    command, env = [sys.executable, "-c", code], os.environ | variables
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=True)


BUILD_WITH_ENDLESS_JOB = """
import signal, sys, threading
from rulegen.cli import main
from rulegen.learn import learner
from rulegen.learn.engine import Engine

def signal_and_block(*arguments):
    signal.pthread_kill(threading.main_thread().ident, {})
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
learner._choose_engine = lambda *arguments: Engine(threads=2)
learner._learn_all = signal_and_block
main()
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_build_without_waiting_for_its_threads(signal_number, tmp_path):
    code = BUILD_WITH_ENDLESS_JOB.format(signal_number)
    command = [sys.executable, "-c", code, "build", ROOT / "rules/tennis.tsv", "-o", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 128 + signal_number and "Traceback" not in result.stderr
    assert not [*tmp_path.iterdir()]


@pytest.mark.slow
@needs_extension
def test_rulegen_uncompiled_set_to_0_keeps_the_extension():
    code = "from rulegen import kernels; print(kernels.IS_COMPILED)"
    assert run_python(code, RULEGEN_UNCOMPILED="0").stdout == "True\n"


@pytest.mark.parametrize("n", [1, 2, 3, 1000, 8191, 8192, 8193, 10**6 + 3, 10**17, 2**60 - 1])
def test_xlogx_is_as_good_as_the_platforms(n):
    source = runpy.run_path(str(ROOT / "rulegen/kernels/splits.py"))
    scanner = SimpleNamespace(table=source["build_xlogx_table"](8192))
    compute_xlogx, table = source["SplitScanner"].compute_xlogx, source["build_xlogx_table"](10**5)
    assert compute_xlogx(scanner, n) == pytest.approx(n * log2(n), rel=1e-12)
    assert all(table[i] == compute_xlogx(scanner, i) for i in range(n % 997, len(table), 997))


@pytest.mark.slow
@needs_extension
def test_compiled_or_not_gives_the_same_bytes(tmp_path):
    code = "from pathlib import Path; from tests.learn.test_kernels import build_models, kernels;"
    code += f"build_models(Path({str(tmp_path)!r})); print(kernels.IS_COMPILED)"
    assert run_python(code, RULEGEN_UNCOMPILED="1").stdout == "False\n"
    uncompiled = [path.read_bytes() for path in sorted(tmp_path.glob("*.model.json"))]
    assert len(uncompiled) == 5 and uncompiled == build_models(tmp_path / "compiled")


@pytest.mark.slow
@needs_extension
def test_any_threads_give_the_same_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr("rulegen.learn.learner._MIN_THREADED_CELLS", 0)
    monkeypatch.setenv("RULEGEN_THREADS", "1")
    expected = build_models(tmp_path / "one")
    monkeypatch.setenv("RULEGEN_THREADS", "3")
    assert build_models(tmp_path / "three") == expected


@pytest.mark.slow
@needs_extension
def test_an_edited_kernel_runs_from_its_source_and_a_large_build_says_why_it_is_slow(tmp_path):
    shutil.copytree(ROOT / "rulegen", tmp_path / "rulegen", ignore=shutil.ignore_patterns("*.pyc"))
    code = "import rulegen; from rulegen.kernels import trees; print(hasattr(trees, 'EDITED'));"
    code += "rulegen.train([dict(a=i % 110, b=i // 110, y=i > 9) for i in range({})],"
    code += "attributes=dict(a='number', b='number'), method='exact')"
    unedited = run_python(code.format(11_000), tmp_path)
    with open(tmp_path / "rulegen/kernels/trees.py", "a") as file:
        file.write("EDITED = True\n")
    small, large = (run_python(code.format(row_count), tmp_path) for row_count in (100, 11_000))
    assert [run.stdout for run in (unedited, small, large)] == ["False\n", "True\n", "True\n"]
    assert unedited.stderr == small.stderr == "" and "not compiled" in large.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("depth", "attribute"), [(0, -1), (1, -1), (5, 2), (grower.UNLIMITED, -1)])
@needs_extension
def test_threads_grow_the_same_tree_as_one_does(depth, attribute, monkeypatch):
    monkeypatch.setattr(grower, "CHUNK_SIZE", 0)
    spec = read_spec(make_noisy_loans(20_000, noise=0.3))
    cases, _ = collapse_examples(spec, spec.data, Engine())
    bins, params = bin_cases(cases, Engine(), exact=False), grower.Hyperparameters(depth)
    expected = grower.Grower(bins, Engine()).grow(cases.rows, params, attribute)
    threaded = grower.Grower(bins, Engine(threads=3))
    for _ in range(2):  # The first tree must leave the buffers ready for the second.
        actual = threaded.grow(cases.rows, params, attribute)
        for field in ("nodes", "members", "gains", "rows"):
            assert getattr(actual, field).tolist() == getattr(expected, field).tolist()
    assert expected.nodes[:, DEPTH].max() == depth or len(expected.nodes) > 5000
