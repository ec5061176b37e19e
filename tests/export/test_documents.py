"""The `table` and `xlsx` targets on records, lists, functions and calendars."""

from pathlib import Path

import pytest

import rulegen

ORDERS = Path(__file__).parent / "documents/orders.yaml"
TEAM = ORDERS.with_name("team.yaml")


def rebuild_export(source, target, directory):
    """Export `source` to `directory`, and return the build of what was written."""
    name = rulegen.build(source, directory, targets=[target]).model.name
    path = directory / f"{name}.{'table.yaml' if target == 'table' else 'rules.xlsx'}"
    return rulegen.build(path, directory / "rebuilt", targets=["text"])


def summarize_wording(model):
    return (
        model.title,
        model.shapes,
        [(x.name, x.label, x.note) for x in (*model.decisions.values(), *model.functions.values())],
        [(str(requirement), requirement.note) for requirement in model.requirements],
        [precondition.note or precondition.problem for precondition in model.preconditions],
        [[*map(str, function.model.requirements)] for function in model.functions.values()],
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "files"),
    [
        (
            "table",
            {
                "orders.table.calendar.bank.tsv",
                "orders.table.function.band.tsv",
                "orders.table.function.allowance.yaml",
            },
        ),
        ("xlsx", {"orders.rules.xlsx", "orders.rules.allowance.xlsx"}),
    ],
)
def test_an_export_builds_again_with_its_wording_and_its_cases(target, files, tmp_path):
    original, rebuilt = rulegen.train(ORDERS), rebuild_export(ORDERS, target, tmp_path)
    assert rebuilt.model.fingerprint == original.fingerprint
    assert summarize_wording(rebuilt.model) == summarize_wording(original)
    assert rebuilt.case_count == 2
    assert not rebuilt.warnings
    assert files <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize("target", ["table", "xlsx"])
def test_records_as_parameters_and_loops_over_results_build_again(target, tmp_path):
    rebuilt = rebuild_export(TEAM, target, tmp_path)
    assert rebuilt.model.fingerprint == rulegen.train(TEAM).fingerprint
