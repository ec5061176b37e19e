"""`distinct values` and `union` of records on every target, against a plain dictionary."""

import random
from functools import cache

import pytest

import rulegen
from tests.conformance import executors
from tests.dates.targets import CODE_TARGETS, run_code

FIELDS = {"kind": ["a", "b"], "rate": {"type": "number", "optional": True}, "net": "integer"}
SPEC = {
    "attributes": {"lines": {"items": {"fields": FIELDS}}},
    "decisions": {
        "groups": "distinct values(for x in lines[net > 0] return {kind: x.kind, share: x.rate})",
        "kinds": {"for_each": "groups", "formula": "kind"},
        "shares": "groups.share",
        "line count": "count(union(lines, lines))",
    },
    "outcome": ["kinds", "shares", "line count"],
}


@cache
def train_model():
    return rulegen.train(SPEC)


def make_records():
    rng = random.Random(0)
    choices = {"kind": "ab", "rate": [None, 0.1, 2], "net": [0, 1, 2]}
    return [
        {"lines": [{key: rng.choice(x) for key, x in choices.items()} for _ in range(length)]}
        for length in range(12)
    ]


def compute_expected(lines):
    groups = dict.fromkeys((line["kind"], line["rate"]) for line in lines if line["net"] > 0)
    line_count = len({tuple(line.values()) for line in lines})
    return tuple(kind for kind, _ in groups), tuple(rate for _, rate in groups), line_count


def assert_answers(answers, records):
    actual = [(tuple(kinds), tuple(shares), count) for kinds, shares, count, _ in answers]
    assert actual == [compute_expected(**record) for record in records]


@CODE_TARGETS
def test_each_record_stands_once_in_the_order_of_first_appearance(target, tmp_path):
    records = make_records()
    answers = run_code(target, train_model(), records, tmp_path)
    assert_answers(answers, records)


@pytest.mark.slow
def test_sql_agrees(database):
    records = make_records()
    answers = executors.run_sql(train_model(), records, database)
    assert_answers(answers, records)
