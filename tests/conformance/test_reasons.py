"""Generated code gives the reasons that `Model.explain` gives."""

import itertools
import json
import random
import shutil
import subprocess

import pytest

import rulegen
from tests.helpers import import_file, train_table

NAMES = ["a", "b", "c", "d"]
RECORDS = [dict(zip(NAMES, x, strict=True)) for x in itertools.product(range(3), repeat=4)]
GO_MAIN = """package main

import (
	"encoding/json"
	"os"

	"reasons/go/card"
)

func main() {
	results := [][]card.PointsReason{}
	for n := int64(0); n < 81; n++ {
		explanation, _ := card.Explain(card.Input{A: n / 27, B: n / 9 % 3, C: n / 3 % 3, D: n % 3})
		results = append(results, explanation.Reasons)
	}
	json.NewEncoder(os.Stdout).Encode(results)
}
"""


def build_card(directory, seed, rule_count, target):
    """Build a random table of overlapping rules. An odd `seed` gives it fractional points."""
    generator, rows = random.Random(seed), [[*NAMES, "points"]]
    for index in range(rule_count):
        tested = {NAMES[index % 4], generator.choice(NAMES[: 2 + seed % 3])}
        cells = ["< 1", "< 2", "> 0", "> 1", "1"]
        conditions = [generator.choice(cells) if name in tested else "-" for name in NAMES]
        points = generator.randint(-9, 9)
        rows.append([*conditions, points / 10 if seed % 2 else points])
    attributes = {name: {"type": "integer", "min": 0, "max": 2} for name in NAMES}
    keys = {"kind": "table", "hit_policy": "sum", "attributes": attributes, "name": "card"}
    return rulegen.build(rows, directory, targets=[target], **keys).model


def list_expected(model):
    reasons = (model.explain(record).reasons for record in RECORDS)
    return [[[x.rule, x.points, [*x.conditions]] for x in group] for group in reasons]


def read_reasons(output):
    return [[[*reason.values()] for reason in group or ()] for group in json.loads(output)]


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 9))]
)
def test_python_module_gives_the_reasons(tmp_path, seed):
    model = build_card(tmp_path, seed, 4 + 2 * seed, "python")
    module = import_file(tmp_path / "card.py")
    assert any(model.explain(record).reasons for record in RECORDS)
    for record in RECORDS:
        actual, expected = module.explain(record), model.explain(record)
        assert actual == expected and actual.reasons == expected.reasons
        assert [*map(str, actual.reasons)] == [*map(str, expected.reasons)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_javascript_module_gives_the_reasons(tmp_path, need, seed):
    need(shutil.which("node"), "Node.js")
    model = build_card(tmp_path, seed, 6 + 4 * seed, "javascript")
    script = (
        'import {explain} from "./card.mjs";'
        f"console.log(JSON.stringify({json.dumps(RECORDS)}.map((row) => explain(row).reasons)));"
    )
    output = subprocess.check_output(["node", "--input-type=module", "-e", script], cwd=tmp_path)
    assert read_reasons(output) == list_expected(model)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "rule_count"), [(0, 10), (5, 60)])
def test_go_package_gives_the_reasons(tmp_path, need, seed, rule_count):
    need(shutil.which("go"), "Go")
    model = build_card(tmp_path, seed, rule_count, "go")
    (tmp_path / "go.mod").write_text("module reasons\n\ngo 1.22\n")
    (tmp_path / "main.go").write_text(GO_MAIN)
    output = subprocess.check_output(["go", "run", "."], cwd=tmp_path)
    assert read_reasons(output) == list_expected(model)


def test_a_module_without_a_points_table_has_no_code_for_reasons(tmp_path):
    model = train_table([["x", "y"], ["true", "a"], ["false", "b"]], {"x": "boolean"})
    rulegen.build(model, tmp_path, name="plain", targets=["python", "javascript"])
    assert all("Deviation" not in x.read_text().title() for x in tmp_path.glob("plain.[pm][yj]*"))
