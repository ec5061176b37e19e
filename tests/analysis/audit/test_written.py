"""Tables as text, through the whole build, against a reading of each cell that shares no code."""

import random
from itertools import product

import pytest

import rulegen
from tests.helpers import import_file

CELLS = {
    "colour": {
        "red": lambda v: v == "red",
        "red, blue": lambda v: v in {"red", "blue"},
        "not blue": lambda v: v not in {"blue", None},
        "red, blank": lambda v: v in {"red", None},
    },
    "size": {
        "< 2": lambda v: v is not None and v < 2,
        "(1..3]": lambda v: v is not None and 1 < v <= 3,
        "!= 3": lambda v: v not in {3, None},
        ">= 2, blank": lambda v: v is None or v >= 2,
    },
    "paid": {"true": lambda v: v is True, "true, false": lambda v: v is not None},
}
VALUES = {
    "colour": ["red", "blue", "green", None],
    "size": [0, 1, 1.5, 2, 3, 4, None],
    "paid": [True, False, None],
}
RECORDS = [dict(zip(VALUES, values, strict=True)) for values in product(*VALUES.values())]
REFUSED = "refused"
SLOW_SEEDS = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 30)]


def generate_table(draw):
    return [
        {name: draw.choice([*cells, "-", "-"]) for name, cells in CELLS.items()}
        | {"out": draw.choice("ab")}
        for _ in range(draw.randint(1, 3))
    ]


def is_valid(rows, name, value):
    cells = " ".join(row[name] for row in rows)
    if not cells.strip("- "):
        return True
    return "blank" in cells if value is None else name != "colour" or value in cells


def decide_by_oracle(rows, record):
    if not all(is_valid(rows, *item) for item in record.items()):
        return REFUSED
    for row in rows:
        if all(row[name] == "-" or CELLS[name][row[name]](v) for name, v in record.items()):
            return row["out"]
    return "neither"


def classify_records(decider):
    for record in RECORDS:
        try:
            yield decider.classify(record)
        except ValueError:
            yield REFUSED


def build_random_table(draw, output_directory):
    """Return the first table drawn that has no dead row, and its model."""
    keys = {"kind": "table", "hit_policy": "first", "default": "neither"}
    while True:
        rows = generate_table(draw)
        try:
            return rows, rulegen.build(
                rows, out=output_directory, targets=["python", "table"], **keys
            ).model
        except rulegen.FindingsError:
            continue


@pytest.mark.parametrize("seed", [0, 1, 2, *SLOW_SEEDS])
def test_the_module_the_written_table_and_the_diff_agree_with_the_cells(seed, tmp_path):
    draw = random.Random(seed)
    rows, model = build_random_table(draw, tmp_path)
    expected = [decide_by_oracle(rows, record) for record in RECORDS]
    again = rulegen.train(tmp_path / "rules.table.yaml")
    for decider in (model, import_file(tmp_path / "rules.py"), again):
        assert list(classify_records(decider)) == expected
    assert not rulegen.diff(model, again)

    other_rows, other = build_random_table(draw, tmp_path / "other")
    pairs = zip(expected, (decide_by_oracle(other_rows, record) for record in RECORDS), strict=True)
    changed = sum(old != new and REFUSED not in {old, new} for old, new in pairs)
    diff = rulegen.diff(model, other, RECORDS)
    assert diff.data.changed == sum(change.rows for change in diff.changes) == changed
