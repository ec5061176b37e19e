"""An explanation keeps its steps however it is copied or stored."""

import copy
import json
import pickle
import shutil
import subprocess
import sys

import pytest

import rulegen
from tests.helpers import import_file

TABLE = [["x", "band", "rate"], ["< 5", "low", 1], [">= 5", "high", 2]]
POINTS = {"hit_policy": "sum", "table": [["x", "points"], ["> 1", 3], ["> 2", 4]]}
SPECS = {
    "table": {"table": TABLE, "outcome": ["band", "rate"]},
    "policy": {
        "decisions": {
            "tariff": {"table": TABLE, "outcome": ["band", "rate"]},
            "points": POINTS,
            "fee": "tariff.rate * points",
        },
        "outcome": ["fee", "tariff"],
    },
}
RECORD = {"x": 7}


@pytest.fixture(params=SPECS)
def built(request, tmp_path):
    return rulegen.build(
        SPECS[request.param], tmp_path, name="explained", targets=["python", "javascript"]
    )


@pytest.mark.parametrize("source", ["library", "module"])
def test_steps_survive_copying_and_storing(built, source, tmp_path, monkeypatch):
    module = import_file(tmp_path / "explained.py")
    monkeypatch.setitem(sys.modules, "explained", module)
    explanation = (module if source == "module" else built.model).explain(RECORD)
    steps = built.model.explain(RECORD).steps
    assert next(iter(steps.values())) == (("high", 2), ("R2",), (("high", 2),))

    copies = [
        copy.copy(explanation),
        copy.deepcopy(explanation),
        copy.replace(explanation, note=""),
        explanation._replace(note=""),
        pickle.loads(pickle.dumps(explanation)),
    ]
    for duplicate in copies:
        assert duplicate.steps == duplicate._asdict()["steps"] == steps
        assert duplicate._asdict() == explanation._asdict()
    assert len({explanation, *copies}) == 1
    assert json.loads(json.dumps(explanation))[-1] == json.loads(json.dumps(steps))


def test_the_library_keeps_the_reasons_too():
    explanation = rulegen.train(SPECS["policy"]).explain(RECORD)
    assert [reason.points for reason in explanation.reasons] == [4, 3]
    for duplicate in (explanation._replace(note="x"), pickle.loads(pickle.dumps(explanation))):
        assert duplicate.reasons == duplicate._asdict()["reasons"] == explanation.reasons


@pytest.mark.slow
def test_steps_survive_json_in_javascript(built, tmp_path, need):
    need(shutil.which("node"), "Node")
    script = f"""
        import {{ explain }} from "./explained.mjs";
        console.log(JSON.stringify(explain({json.dumps(RECORD)})));
    """
    printed = subprocess.check_output(["node", "--input-type=module", "-e", script], cwd=tmp_path)
    rules = {name: tuple(step["rules"]) for name, step in json.loads(printed)["steps"].items()}
    assert rules == {name: step.rules for name, step in built.model.explain(RECORD).steps.items()}
