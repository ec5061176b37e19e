"""Diffs for which the solver finds neither an example nor a proof."""

import json

import pytest

import rulegen
from rulegen.analysis.smt.solver import Solver
from rulegen.cli import run

ATTRIBUTES = {"prices": {"items": {"type": "integer", "min": 0}, "max_items": 500}}
OLD = {"attributes": ATTRIBUTES, "decisions": {"total": "sum(prices)"}}


@pytest.fixture(autouse=True)
def exhaust_solver(monkeypatch):
    """Skip the many seconds in which the solver would spend its budget."""
    monkeypatch.setattr(Solver, "generate_candidates", lambda self, term: iter(["no budget"]))


def test_an_example_is_found_among_long_lists():
    new = OLD | {"decisions": {"total": "sum(sublist(prices, 1, 21))"}}
    (change,) = rulegen.diff(OLD, new).changes
    prices = change.example["prices"]
    assert len(prices) == 22 and prices[-1] > 0


def test_a_changed_row_of_the_data_is_a_difference(tmp_path, capsys):
    new = OLD | {"decisions": {"total": "if sum(prices) + 1 = 7 * 7919 then 0 else sum(prices)"}}
    paths = [tmp_path / name for name in ("old.yaml", "new.yaml", "rows.csv")]
    paths[0].write_text(json.dumps(OLD))
    paths[1].write_text(json.dumps(new))
    command = ["diff", str(paths[0]), str(paths[1]), "--data", str(paths[2])]
    paths[2].write_text('prices\n"[1]"\n')
    assert run(command) == 2
    assert "No difference was found" in capsys.readouterr().err
    paths[2].write_text('prices\n"[1]"\n"[55000, 432]"\n')
    assert run(command) == 1
    output = capsys.readouterr().out
    assert output.startswith("The outcome differs for some rows of the data.")
    assert "1 of 2 rows" in output and "No difference" not in output
