"""Fixtures that every test can use."""

import os
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis.internal.conjecture import providers

from rulegen.cli import run
from rulegen.data.sources import delimited

pytest_plugins = ["tests.engines"]

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "thorough", parent=settings.get_profile("quick"), derandomize=False, max_examples=3000
)
settings.register_profile(
    "hunt", parent=settings.get_profile("thorough"), max_examples=600, phases=[Phase.generate]
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
if settings().derandomize:
    # Hypothesis draws constants from the modules loaded so far, which vary with the test order.
    providers.is_local_module_file = lambda path: False


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a rulegen command in this process, in an empty directory."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return invoke


@pytest.fixture(scope="session")
def need():
    """Skip a test whose engine is missing, or fail it where all engines must be there."""

    def check(present, engine):
        if not present:
            stop = pytest.fail if os.environ.get("RULEGEN_ALL_ENGINES") == "1" else pytest.skip
            stop(f"{engine} is not installed")

    return check


_SLOW_PARSERS = [pytest.param(name, marks=pytest.mark.slow) for name in ("arrow", "batches")]


@pytest.fixture(params=["python", "kernel", *_SLOW_PARSERS])
def either_parser(request, monkeypatch):
    """Read a small file in each of the ways that files of different sizes are read."""
    if request.param != "python":
        monkeypatch.setattr(delimited, "MIN_ARROW_SIZE", 0)
        monkeypatch.setattr("rulegen.data.columns.chunks.SAMPLE_SIZE", 1)
    if request.param == "arrow":
        monkeypatch.setattr(delimited, "IS_COMPILED", False)
    if request.param == "batches":
        monkeypatch.setattr(delimited, "BLOCK_SIZE", 40)
