"""A table or some examples mean the same as a whole spec and as a decision of a policy."""

import json
from pathlib import Path

import pytest

import rulegen
from rulegen.driver.models import analyze_spec, compile_spec
from rulegen.frontend.passes.infer import infer_types
from rulegen.frontend.passes.parse import parse_spec
from rulegen.frontend.passes.resolve import resolve_names
from rulegen.frontend.schema import KEYS
from tests.data.reading import expect_error
from tests.helpers import RULES

X = {"x": {"type": "integer", "min": 0, "max": 100}}
DOUBLED = [["x", "fee"], ["< 5", 1], [">= 5", "= x * 2"]]
EXAMPLES = [["x", "fee"], *([x, "low" if x < 8 else "high"] for x in range(0, 20, 2))]


@pytest.fixture(params=["whole spec", "decision"])
def train(request):
    def train_rows(start=None, **keys):
        spec = keys if request.param == "whole spec" else {"decisions": {"fee": keys}}
        return rulegen.train(spec, start=start)

    return train_rows


def test_the_declared_bounds_of_an_outcome_are_proved(train):
    assert train(table=DOUBLED, attributes=X | {"fee": {"max": 200}}).classify({"x": 100}) == 200
    error = expect_error(train, table=DOUBLED, attributes=X | {"fee": {"max": 199}})
    assert [(finding.kind, finding.example) for finding in error.findings] == [
        ("range", {"x": 100})
    ]


@pytest.mark.parametrize("kind", ["table", "examples"])
def test_a_label_beyond_the_declared_bounds_is_refused(train, kind):
    rows = [["x", "fee"], ["a", 1], ["b", 7]]
    assert train(attributes={"fee": {"max": 7}}, **{kind: rows}).classify({"x": "b"}) == 7
    assert "`7`" in str(expect_error(train, attributes={"fee": {"max": 6}}, **{kind: rows}))


def test_a_table_may_declare_only_what_it_uses(train):
    table = [["x", "fee"], ["<= limit", 1], ["> limit", 2]]
    attributes = {"x": "integer", "limit": "integer"}
    assert train(table=table, attributes=attributes).classify({"x": 3, "limit": 2}) == 2
    error = expect_error(train, table=table, attributes=attributes | {"other": "integer"})
    assert "has no column `other`" in error.problem


def test_two_declarations_of_one_column_are_refused(train):
    error = expect_error(train, table=DOUBLED, attributes=X | {"X": "number"})
    assert "are the same column" in error.problem


def test_the_only_learned_decision_starts_from_one_of_another_name(train, tmp_path):
    earlier = rulegen.train({"decisions": {"charge": {"examples": EXAMPLES}}})
    notes = rulegen.build({"examples": EXAMPLES}, tmp_path, start=earlier, targets="text").notes
    assert "Kept 2 of the earlier 2 rules." in notes
    assert train(examples=EXAMPLES, start=earlier).classify({"x": 0}) == "low"


def test_scores_count_costs_and_name_unknown_labels(train):
    model = train(examples=EXAMPLES, costs={"high": 3})
    scores = rulegen.evaluate(model, [*EXAMPLES, [1, "none"]])
    assert dict(zip(scores.labels, scores.costs, strict=True)) == {"high": 3, "low": 1, "none": 1}
    assert "The rules never decide none, so those rows count as wrong." in scores.notes


@pytest.mark.parametrize("name", ["loan.yaml", "warning_score.yaml"])
def test_no_pass_changes_its_input(name):
    with parse_spec(RULES / name) as parsed:
        before = [repr((decision, decision.keys.values)) for decision in parsed.decisions]
        resolved = [resolve_names(parsed, {}, {}) for _ in range(2)][-1]
        typed = [infer_types(resolved) for _ in range(2)][-1]
    first, second = (compile_spec(typed, evaluate=False) for _ in range(2))
    assert first == second == compile_spec(analyze_spec(RULES / name, {}, False), evaluate=False)
    assert before == [repr((decision, decision.keys.values)) for decision in parsed.decisions]
    assert not typed.names.attributes


def test_the_flags_and_the_manual_follow_the_key_schema(cli):
    help_text, manual = (
        cli("build", "--help").out,
        (RULES.parent / "docs/spec.md").read_text("utf-8"),
    )
    for name, key in KEYS.items():
        assert (f"--{name.replace('_', '-')} " in help_text) == bool(key.flag), name
        assert f"`{name}`" in manual


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (
            ["--outcome", "fee", "--no-header", "--columns", "x,fee"],
            {"outcome": "fee", "header": False},
        ),
        (
            ["--keep", "x", "--max-rules", "3", "--method", "ID3"],
            {"keep": ["x"], "max_rules": 3, "method": "id3"},
        ),
        (["--costs", "low=2,high=3"], {"costs": {"low": 2, "high": 3}}),
    ],
)
def test_flags_are_recorded_as_keys(cli, flags, expected):
    rows = EXAMPLES[1:] if "--no-header" in flags else EXAMPLES
    Path("fees.csv").write_text("".join(f"{x},{fee}\n" for x, fee in rows))
    assert cli("build", "fees.csv", "--target", "text", *flags).status == 0
    recorded = json.loads(Path("generated/fees.model.json").read_text())["build"]["flags"]
    assert {key: recorded[key] for key in expected} == expected
