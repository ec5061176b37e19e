"""Shapes of policy that are not drawn, through the tests that a build writes for each target."""

import re
import shutil
import subprocess
import sys

import pytest

import rulegen
from tests.building import build_files
from tests.helpers import RULES

pytestmark = pytest.mark.slow
INPUTS = {"x": {"type": "number", "min": 0, "max": 1000, "places": 1}, "at": "time", "n": "integer"}
SHAPES = {
    "lone_sum": {
        "table": [["x", "n", "points"], ["> 5", "-", "= x / 3"], ["-", "> x", "2"]],
        "hit_policy": "sum",
    },
    "lone_list": {
        "table": [["x", "at", "why"], ["> 5", "-", "it's big"], ["-", "< 07:30", "early"]],
        "hit_policy": "collect",
    },
    "lone_formulas": {
        "table": [
            ["x", "band", "fee"],
            ["<= n", "low", "= round(x * 0.2, 1)"],
            ["> n", "blank", "0"],
        ],
        "outcome": ["band", "fee"],
    },
    "columns": {
        "decisions": {
            "rate": {
                "table": [["x", "band", "fee"], ["< 5", "low", "1"], [">= 5", "high", "= x * 2"]],
                "outcome": ["band", "fee"],
            },
            "notes": {
                "table": [
                    ["rate.band", "n", "code", "size"],
                    ["low", "-", "a", "1"],
                    ["-", "> 2", "b", "= n"],
                ],
                "outcome": ["code", "size"],
                "hit_policy": "collect",
            },
            "total": "rate.fee + sum(notes.size)",
        },
        "outcome": ["rate", "notes", "total"],
    },
    "learned": {
        "decisions": {
            "late": {
                "examples": [
                    {"at": f"{hour:02}:15", "x": hour / 2, "late": hour > 9} for hour in range(24)
                ]
            },
            "fine": "if late then x else 0",
        }
    },
    "ranked": {
        "examples": [
            {"x": i % 50, "n": i % 7, "bad": i % 50 + i % 7 * 3 + i % 11 > 55} for i in range(900)
        ],
        "risk": True,
    },
    "long_chain": {
        "decisions": {"s0": "x", **{f"s{i}": f"abs(s{i - 1} - {i})" for i in range(1, 20)}}
    },
}


@pytest.fixture(scope="module", params=[*SHAPES, "lending", "late_fee", "warning_score"])
def model(request):
    if (name := request.param) not in SHAPES:
        return rulegen.load(RULES / "generated" / f"{name}.model.json")
    used = {
        n: declaration
        for n, declaration in INPUTS.items()
        if re.search(rf"\b{n}\b", str(SHAPES[name]))
    }
    return rulegen.train({"name": name, "attributes": used, **SHAPES[name]})


def run_command(*command, directory):
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stdout + process.stderr


def test_python_and_javascript(model, need, tmp_path):
    need(shutil.which("node"), "Node")
    rulegen.build(model, tmp_path, targets=["python", "javascript", "tests", "html", "markdown"])
    run_command("node", f"{model.name}.test.mjs", directory=tmp_path)
    run_command(sys.executable, "-m", "pytest", "-q", directory=tmp_path)
    run_command(sys.executable, "-m", "mypy", "--strict", f"{model.name}.py", directory=tmp_path)


def test_sql(model, database):
    files = build_files(model, f"sql:{database.dialect}", "tests")
    assert database.query(files[f"{model.name}.{database.dialect}.self-test.sql"]) == []
