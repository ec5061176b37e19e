"""Every target answers every record as `Model.classify` does, on its real engine."""

import json
import string
import subprocess
from contextlib import suppress
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulegen
from rulegen import RulegenError
from rulegen.testing import boundary_records, invalid_records, valid_records
from tests.building import build_files, build_text
from tests.conformance import executors
from tests.helpers import RULES, train_table
from tests.strategies import long_texts, models

pytestmark = pytest.mark.slow
CODE = ["python", "tests", "javascript"]
TARGETS = {
    # The executor, the fixture that it runs on, and the stride with which it samples the cases.
    "python": (executors.run_python, "tmp_path", 1),
    "javascript": (executors.run_javascript, "node", 1),
    "vectorised": (executors.run_vectorised, "tmp_path", 1),
    "duckdb": (executors.run_sql, "duckdb", 1),
    "sqlite": (executors.run_sql, "sqlite", 1),
    "postgres": (executors.run_sql, "postgres", 1),
    "spark": (executors.run_sql, "spark", 4),
}


@pytest.fixture(scope="module")
def cases():
    """Models with records for each. They are drawn once, so that all targets meet the same."""
    drawn = []

    @settings(max_examples=settings().max_examples * 3 // 5)
    @given(models() | models(text=long_texts, max_values=30), st.data())
    def draw(model, data):
        kinds = [(boundary_records(model), 16), (valid_records(model), 4)]
        if model.attributes:
            kinds.append((invalid_records(model), 4))
        drawn.append((model, [data.draw(kind) for kind, count in kinds for _ in range(count)]))

    draw()
    return drawn


def normalize_answer(model, answer):
    """Return a policy's outcomes as JSON has them. Its SQL gives no rule id, so that is dropped."""
    if not model.linked or answer is executors.REFUSED:
        return answer
    return json.loads(json.dumps(answer[:-1], default=str), parse_int=float)


def is_supported(model, record, target):
    """Whether the manual promises that `target` answers `record` as the model does.

    It does not for an integer that a double cannot hold, nor in SQL for case beyond ASCII.
    """
    if not model.linked:
        return True
    values = [*record.values()]
    with suppress(ValueError):
        values += model.run(record)[0].values()
    if any(type(value) is int and abs(value) > 2**53 for value in values):
        return False
    formulas = (formula for step in model.decisions.values() for formula in step.formulas)
    changes_case = any(" case(" in formula.text for formula in formulas)
    is_ascii = all(value.isascii() for value in values if isinstance(value, str))
    return is_ascii or not changes_case or TARGETS[target][0] is not executors.run_sql


@pytest.mark.parametrize("target", TARGETS)
def test_target_answers_as_the_model_does(target, cases, request):
    execute, fixture, step = TARGETS[target]
    engine = request.getfixturevalue(fixture)
    compared = []
    for model, records in cases[::-step]:
        try:
            answers = execute(model, records, engine)
        except RulegenError as error:
            assert "cannot hold" in error.problem
            continue
        expected = executors.run_reference(model, records)
        for record, actual, expected_answer in zip(records, answers, expected, strict=True):
            if actual is not executors.UNREPRESENTABLE and is_supported(model, record, target):
                assert normalize_answer(model, actual) == normalize_answer(
                    model, expected_answer
                ), f"{record!r}\n{build_text(model, 'text')}"
                compared.append(expected_answer)
    assert len(compared) > 0.7 * sum(len(records) for _, records in cases[::-step])
    assert 0 < compared.count(executors.REFUSED) < len(compared) / 2


def build_long_name_model(length):
    """Return a model with a test of every shape, and names and values of some length."""
    text, number = "t" * length, "n" * length
    values = ["v" * length + suffix for suffix in string.ascii_letters[:28]]
    # Each list has a value that no earlier one has, so that every row is reachable.
    remaining = iter(values)
    lists = [
        [*islice(remaining, size), *blank] for size in (1, 2, 3, 7) for blank in ([], ["blank"])
    ]
    texts = [{text: ", ".join(items)} for items in (*lists, [*values[:-1], "blank"])]
    numbers = [{number: "< 0, (5..9)"}, {number: "< 0, (5..9), blank"}]
    conditions = [test | numbers[0] for test in texts]
    conditions += [test | {"f": "true"} for test in texts + numbers] + texts + numbers
    attributes = {
        text: {"values": values, "optional": True},
        number: {"type": "number", "optional": True},
        "f": "boolean",
    }
    rows = [row | {"y": i} for i, row in enumerate(conditions)]
    return train_table(rows, attributes, name=f"m{length}", outcome="y", gaps="allow")


def test_code_is_right_at_every_line_length(node):
    names = []
    for length in range(1, 90):
        files = build_files(build_long_name_model(length), *CODE)  # It proves the Python module.
        names.append(f"m{length}.test.mjs")
        for name in (f"m{length}.mjs", names[-1]):
            (node / name).write_text(files[name])
    (node / "all.mjs").write_text("".join(f'import "./{name}";\n' for name in names))
    subprocess.run(["node", node / "all.mjs"], check=True, capture_output=True)


def test_the_generated_javascript_tests_pass_and_can_fail(cases, node):
    def run(*names):
        (node / "all.mjs").write_text("".join(f'import "./{name}.test.mjs";\n' for name in names))
        return subprocess.run(["node", "--test", node / "all.mjs"], capture_output=True)

    loan = rulegen.train(RULES / "loan.yaml")
    by_name = {"loan": loan} | {f"m{i}": model for i, (model, _) in enumerate(cases)}
    for name, model in by_name.items():
        rulegen.build(model, node, name=name, targets=CODE)
    assert run(*by_name).returncode == 0
    (node / "loan.mjs").write_text((node / "loan.mjs").read_text().replace("age < 18", "age <= 18"))
    assert run("loan").returncode == 1


def test_the_generated_sql_tests_pass_and_can_fail(cases, database):
    def list_failures(model, old="", new=""):
        files = build_files(model, "tests", f"sql:{database.dialect}")
        return database.query(
            files[f"{model.name}.{database.dialect}.self-test.sql"].replace(old, new)
        )

    for model, _ in cases[:: 8 if database.dialect == "spark" else 1]:
        with suppress(RulegenError):
            assert list_failures(model) == [], build_text(model, "text")
    loan = rulegen.train(RULES / "loan.yaml")
    assert list_failures(loan) == []
    assert list_failures(loan, " < 18", " <= 18")
