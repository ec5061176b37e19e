"""The rounding error of hundreds of decimal addends changes no decision, in any target."""

import pytest

import rulegen
from tests.conformance import executors
from tests.conformance.test_targets import TARGETS

pytestmark = pytest.mark.slow
ROW_COUNT = 700


@pytest.fixture(scope="module")
def model():
    rows = [[f">= {index + 1}", "0.1"] for index in range(ROW_COUNT)]
    decisions = {
        "total": {"hit_policy": "sum", "table": [["count", "total"], *rows]},
        "is exact": "total = count / 10",
    }
    attributes = {"count": {"type": "integer", "min": 0, "max": ROW_COUNT}}
    return rulegen.train({"attributes": attributes, "decisions": decisions})


@pytest.mark.parametrize("target", TARGETS)
def test_a_sum_of_many_tenths_is_exact(model, target, request):
    execute, fixture, _ = TARGETS[target]
    records = [{"count": count} for count in range(0, ROW_COUNT + 1, 7)]
    expected = [True] * len(records)
    assert [answer[0] for answer in executors.run_reference(model, records)] == expected
    answers = execute(model, records, request.getfixturevalue(fixture))
    assert [answer[0] for answer in answers] == expected
