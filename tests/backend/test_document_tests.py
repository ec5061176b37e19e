"""The generated tests of a policy on documents pass, and their records expose a changed module."""

import subprocess
import sys

import pytest
from hypothesis import Phase, find, given, settings

import rulegen
from rulegen import testing
from tests.helpers import import_file

LINE = {"price": {"type": "number", "min": 0, "max": 9000, "places": 2}, "kind": ["food", "other"]}
SPEC = {
    "attributes": {
        "buyer": {"fields": {"age": {"type": "integer", "min": 0}}, "optional": True},
        "lines": {"items": {"fields": LINE}, "max_items": 40},
    },
    "functions": {"fee": {"parameters": {"n": "integer"}, "formula": "if n > 21 then 9 else 5"}},
    "preconditions": ["count(lines) > 1"],
    "decisions": {
        "rate": {
            "for_each": "lines",
            "table": [
                ["kind", "price", "rate"],
                ["food", "< 300", 0.07],
                ["food", ">= 300", 0.1],
                ["other", "-", 0.2],
            ],
        },
        "total": "sum(lines.price) + fee(count(lines))",
        "minor": "buyer.age < 18",
    },
    "require": [
        {"for_each": "lines", "when": {"kind": "food"}, "then": {"rate": "< 0.2"}},
        {"higher": "lines.price", "never_lowers": "total"},
        {"then": {"total": "< 20000"}, "up_to": 2},
    ],
}
MUTATIONS = {
    "threshold in an item": ("price < 300", "price <= 300"),
    "long list in a function": ("n > 21", "n > 22"),
    "precondition": ("len(lines) > 1", "len(lines) > 0"),
    "length limit": ("<= 40", "<= 41"),
}

NO_SHRINKING = settings(phases=[Phase.generate], max_examples=1000, derandomize=True)


@pytest.fixture(scope="module")
def model():
    return rulegen.train(SPEC)


@pytest.mark.slow
def test_records_are_valid_or_invalid_as_they_are_drawn(model):
    @settings(max_examples=40)
    @given(
        testing.valid_records(model) | testing.boundary_records(model),
        testing.invalid_records(model),
    )
    def check_records(valid, invalid):
        assert testing.answer(model.classify, valid) is not ValueError
        assert testing.answer(model.classify, invalid) is ValueError

    check_records()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("index", "name", "decision"),
    [
        (0, "rate", {"for_each": "lines", "formula": "if price > 299 then 0.2 else 0"}),
        (1, "total", "sum(lines.price) - 2 * lines[2].price"),
        (2, "total", "2 * sum(lines.price)"),
    ],
)
def test_a_requirement_fails_for_other_decisions(model, index, name, decision):
    incorrect = rulegen.train(
        SPEC | {"decisions": SPEC["decisions"] | {name: decision}, "require": []}
    )
    requirement = model.requirements[index]
    records = find(
        testing.requirement_cases(model, requirement),
        lambda drawn: not testing.keeps(model, requirement, incorrect.explain, drawn),
        settings=NO_SHRINKING,
    )
    assert testing.keeps(model, requirement, model.explain, records)


@pytest.fixture(scope="module")
def output_directory(model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("generated")
    rulegen.build(model, out=directory, name="order", targets=["python", "tests", "javascript"])
    return directory


@pytest.mark.slow
def test_the_generated_tests_pass(output_directory, node):
    python = sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", "test_order.py"
    for command in (python, ("node", "--test", "order.test.mjs")):
        result = subprocess.run(command, cwd=output_directory, capture_output=True, check=False)
        assert result.returncode == 0, result.stdout.decode()


@pytest.mark.slow
@pytest.mark.parametrize(("old", "new"), MUTATIONS.values(), ids=MUTATIONS)
def test_a_drawn_record_exposes_a_changed_module(model, output_directory, tmp_path, old, new):
    source = (output_directory / "order.py").read_text()
    (tmp_path / "changed.py").write_text(source.replace(old, new))
    module = import_file(tmp_path / "changed.py")
    record = find(
        testing.boundary_records(model) | testing.invalid_records(model),
        lambda x: testing.answer(module.classify, x) != testing.answer(model.classify, x),
        settings=NO_SHRINKING,
    )
    original = import_file(output_directory / "order.py")
    assert testing.answer(original.classify, record) == testing.answer(model.classify, record)
