"""Whole specs, from the file that a user writes to the module that they import."""

import csv
import io
import json
import random
import subprocess
import sys

import pytest
import yaml
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import rulegen
from rulegen import testing
from tests.building import list_targets
from tests.helpers import DATA, import_file
from tests.strategies import texts

CELLS = {
    "category": texts,
    "number": st.floats(-1e6, 1e6) | st.sampled_from([0.1, 0.3, 0.1 + 0.2, 1e-9, 1e22]),
    "integer": st.integers(-5, 100),
    "boolean": st.booleans(),
    "date": st.dates(),
}


@st.composite
def specs(draw):
    *names, outcome = draw(st.lists(texts, min_size=2, max_size=5, unique_by=str.casefold))
    types = {name: draw(st.sampled_from(list(CELLS))) for name in names}
    pools = [draw(st.lists(CELLS[kind], min_size=2, max_size=4)) for kind in types.values()]
    columns = [st.sampled_from([*map(str, pool), *[""] * draw(st.booleans())]) for pool in pools]
    labels = st.sampled_from(draw(st.lists(texts, min_size=2, max_size=3, unique=True)))
    rows = draw(st.lists(st.tuples(*columns, labels).map(list), min_size=4, max_size=20))
    return {
        "title": draw(texts),
        "method": draw(st.sampled_from(["id3", "exact", "pruned", "compact"])),
        "unknown": draw(st.sampled_from(["error", "blank"])),
        "attributes": {name: {"type": kind} for name, kind in types.items()},
        "examples": [[*names, outcome], *rows],
    }


@pytest.mark.slow
def test_drawn_specs_build_to_modules_that_match_classify(tmp_path_factory):
    rule_counts = []

    @settings(max_examples=60)
    @given(specs(), st.data())
    def check(spec, data):
        path = tmp_path_factory.mktemp("spec") / "drawn.yaml"
        path.write_text(yaml.safe_dump(spec, sort_keys=False, default_style='"'), "utf-8")
        try:
            model = rulegen.build(path).model
        except rulegen.FindingsError:
            raise
        except rulegen.RulegenError:
            reject()  # Such as two names that are one once their spaces are trimmed.
        rule_counts.append(len(model.rules))
        module = import_file(path.parent / "generated" / "drawn.py")
        stored = rulegen.load(path.parent / "generated" / "drawn.model.json")
        records = testing.valid_records(model) | testing.boundary_records(model)
        for record in data.draw(st.lists(records, min_size=5, max_size=10)):
            assert module.classify(record) == stored.classify(record) == model.classify(record)
            assert module.explain(record) == stored.explain(record) == model.explain(record)

    check()
    assert sum(count > 1 for count in rule_counts) >= 15


def build(tmp_path, rows, **keys):
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(rows)
    (tmp_path / "made.tsv").write_text(text.getvalue(), "utf-8", newline="")
    model = rulegen.build(tmp_path / "made.tsv", **{"method": "id3", **keys}).model
    return model, import_file(tmp_path / "generated" / "made.py")


def read_output(tmp_path, suffix):
    return (tmp_path / "generated" / f"made{suffix}").read_text("utf-8")


def list_subtrees(tmp_path):
    """Return the height and the rule ids of each subtree in the model file. The root is last."""
    (decision,) = json.loads(read_output(tmp_path, ".model.json"))["decisions"]
    subtrees, stack = [], []
    for node in reversed(decision["tree"]):  # The file lists each node before its children.
        children = [stack.pop() for _ in node.get("branches", ())]
        height = max((child_height + 1 for child_height, _ in children), default=0)
        rule_ids = set(node.get("rules", ())).union(*(ids for _, ids in children))
        stack.append((height, rule_ids))
        subtrees.append((height, rule_ids))
    return subtrees


@pytest.mark.parametrize(("low", "high"), [(0.3, 0.1 + 0.2), (16777216, 16777217), (0.44, 0.51)])
def test_a_threshold_is_printed_as_it_is_tested(tmp_path, low, high):
    model, module = build(tmp_path, [["x", "y"], [low, "low"], [high, "high"]])
    assert [module.decide(x=x) for x in (low, high)] == ["low", "high"]
    limit = model.rules[0].condition_texts[0].split()[-1]
    assert f" {limit}:" in read_output(tmp_path, ".py") and limit in read_output(
        tmp_path, ".rules.txt"
    )


def test_blanks_take_one_route_everywhere(tmp_path):
    rows = [["x", "y"], [1, "known"], [2, "known"], ["", "missing"]]
    model, module = build(tmp_path, rows)
    for blank in (None, float("nan")):
        assert module.decide(x=blank) == model.classify({"x": blank}) == "missing"
    assert {rule.condition_texts for rule in model.rules} == {("x is blank",), ("x is not blank",)}


def test_an_unseen_category_is_refused_or_counts_as_blank(tmp_path):
    rows = [["job", "y"], ["a", "no"], ["b", "yes"], ["b", "yes"]]
    with pytest.raises(ValueError, match="job must be a or b, not 'c'"):
        build(tmp_path, rows)[1].decide(job="c")
    assert build(tmp_path, rows, unknown="blank")[1].decide(job="c") == "yes"


def test_numeric_labels_are_labels(tmp_path):
    _, module = build(tmp_path, [["x", "y"], ["a", 10], ["b", -1], ["c", 7]])
    assert [repr(module.decide(x=x)) for x in "abc"] == ["10", "-1", "7"]


@pytest.mark.slow
def test_the_order_of_rows_and_columns_does_not_change_the_rules():
    rows = list(csv.DictReader((DATA / "lenses.tsv").read_text().splitlines(), delimiter="\t"))
    rows = [{"twin": row["astigmatic"], **row} for row in rows]
    expected, shuffle = rulegen.train(rows).fingerprint, random.Random(0)
    for _ in range(5):
        names = shuffle.sample(list(rows[0]), len(rows[0]))
        mixed = [{name: row[name] for name in names} for row in shuffle.sample(rows, len(rows))]
        assert rulegen.train(mixed, outcome="lenses").fingerprint == expected


@pytest.mark.slow
def test_no_split_is_idle_and_no_rule_tests_an_attribute_twice(tmp_path):
    draw = random.Random(1).randrange
    model, _ = build(tmp_path, [["a", "b", "y"], *([draw(5), draw(5), draw(2)] for _ in range(45))])
    outcomes = {rule.id: rule.outcome for rule in model.rules}
    splits = [rule_ids for height, rule_ids in list_subtrees(tmp_path) if height > 0]
    assert splits
    for rule_ids in splits:
        assert len({outcomes[rule_id] for rule_id in rule_ids}) > 1
    assert all(len(rule.conditions) == len(rule.region) for rule in model.rules)


@pytest.mark.slow
def test_a_tree_deeper_than_python_can_nest_builds_every_target(tmp_path):
    # Points that alternate along a diagonal, which each split can only peel one from.
    rows = [[i, i + i % 4 // 2 * 5, "ab"[i % 2]] for i in range(160)]
    _, module = build(tmp_path, [["x", "z", "y"], *rows], keep="x", targets=list_targets())
    assert max(height for height, _ in list_subtrees(tmp_path)) > 100
    assert all(module.classify({"x": x, "z": z}) == y for x, z, y in rows)


@pytest.mark.slow
def test_no_output_holds_the_values_of_an_unused_attribute(tmp_path):
    rows = [[f"secret{i % 3}", "ab"[i % 2], "pq"[i % 2]] for i in range(12)]
    build(tmp_path, [["name", "x", "y"], *rows], targets=list_targets())
    files = [path for path in (tmp_path / "generated").rglob("*") if path.is_file()]
    assert not [path.name for path in files if b"secret" in path.read_bytes()]


@pytest.mark.slow
def test_the_generated_tests_catch_a_moved_threshold(tmp_path):
    build(tmp_path, [["x", "y"], [0.44, "low"], [0.51, "high"], ["", "low"]])
    command = [sys.executable, "-B", "-m", "pytest", "-qx", "-p", "no:cacheprovider", "generated"]
    source = read_output(tmp_path, ".py")
    assert "x <= 0.5" in source
    (tmp_path / "generated" / "made.py").write_text(source.replace("x <= 0.5", "x < 0.5"))
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 1 and "'x': 0.5" in process.stdout
