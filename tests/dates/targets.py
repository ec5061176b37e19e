"""Runs a policy on a target, and compares its answers with those of an oracle."""

import datetime as dt
from contextlib import suppress

import pytest

from tests.conformance import executors

CODE_TARGETS = pytest.mark.parametrize(
    "target",
    [
        "reference",
        *(pytest.param(x, marks=pytest.mark.slow) for x in ("python", "javascript", "vectorised")),
    ],
)


def normalize_answer(answer):
    """Return `answer` with each temporal value as ISO text, as JavaScript and SQLite have it."""
    if answer is executors.REFUSED:
        return answer
    return tuple(x.isoformat() if isinstance(x, dt.date | dt.time) else x for x in answer)


def assert_answers(answers, oracle, records):
    """`oracle` raises ValueError or OverflowError for a record that is to be refused."""
    for answer, record in zip(answers, records, strict=True):
        expected = executors.REFUSED
        with suppress(ValueError, OverflowError):
            expected = oracle(**record)
        actual = answer if answer is executors.REFUSED else answer[:-1]
        assert normalize_answer(actual) == normalize_answer(expected), record


def run_code(target, model, records, directory):
    if target == "reference":
        return executors.run_reference(model, records)
    return getattr(executors, f"run_{target}")(model, records, directory)


def run_sql(model, records, database, **column_types):
    """`column_types` has the SQL type of each input whose values do not imply one."""
    columns = {
        name: column_types.get(name) or executors.COLUMN_TYPES.get(attribute.type.name, str)
        for name, attribute in model.by_name.items()
    }
    rows = [[record[name] for name in columns] for record in records]
    return executors.select_records(model, database, columns, rows)
