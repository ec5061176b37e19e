"""Panel keys and timestamps are not tested, and the measurements that resemble them are."""

import datetime as dt
import itertools
import random

import pytest

import rulegen
from tests.data.reading import list_notes, list_offered_attributes
from tests.frontend.examples.test_holdout import KEYS, make_panel
from tests.learn.tables import measure_accuracy


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["name", "number", "fraction"])
@pytest.mark.parametrize(("key_count", "size"), [(25, 60), (40, 60), (50, 100)])
def test_the_key_of_a_balanced_panel_is_excluded_at_any_size(kind, key_count, size):
    rows = make_panel(KEYS[kind], key_count, (size, size))[:-1]
    assert list_offered_attributes(rows) == ["balance"]
    assert "--validate group=key" in list_notes(rows)[-1]
    assert "key" in list_offered_attributes(rows, "--keep=key")


def test_the_key_of_a_complete_table_is_kept():
    rng = random.Random(0)
    zones = {f"Country {index}": rng.choice("abc") for index in range(30)}
    cases = itertools.product(zones, "ABCDEFGH", "STUVWXYZ")
    rows = [{"country": c, "a": a, "b": b, "y": zones[c]} for c, a, b in cases]
    assert measure_accuracy(rulegen.train(rows), rows) == 1


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["name", "number"])
def test_a_possible_key_that_stays_is_named_on_the_sheet(kind, tmp_path):
    rows = make_panel(KEYS[kind], 30, (55, 100))
    rulegen.build(rows, tmp_path, name="panel", targets=["text"], max_rules=2)
    sheet = " ".join((tmp_path / "panel.rules.txt").read_text().split())
    assert "Most rows share their “key” with others" in sheet
    assert list_notes(rows, "--keep=key") == []
    assert "key" not in list_offered_attributes(rows, "--validate=group=key")


@pytest.mark.parametrize("balanced", [True, False])
def test_subjects_that_are_numbered_in_the_order_of_the_outcome_are_not_tested(balanced):
    rng, rows = random.Random(0), []
    for subject in range(300):
        group = subject >= 150 if balanced else rng.random() < 0.5
        for _ in range(4 if balanced else rng.randint(1, 7)):
            row = {"subject": subject, "group": group, "dose": rng.randrange(9)}
            rows.append(row | {"y": subject % 150 > 110})
    assert list_offered_attributes(rows) == ["group", "dose"]


def test_a_measurement_with_a_derived_band_is_kept():
    rng = random.Random(0)
    scores = [rng.randrange(550, 850) for _ in range(3000)]
    rows = [{"score": s, "band": "DBACE"[s // 60 - 10], "y": s > 633} for s in scores]
    assert list_offered_attributes(rows) == ["score", "band"]


@pytest.mark.parametrize(
    ("cycle", "peaks"),
    [
        (range(24), (8, 17)),
        (range(1, 32), (1, 15)),
        ([f"{hour:02}:00" for hour in range(24)], ("08:00", "17:00")),
    ],
)
def test_peaks_in_a_calendar_cycle_are_learned(cycle, peaks):
    rng = random.Random(0)
    size = 60 if isinstance(cycle, list) else 30
    values = [*cycle] * size
    rows = [{"when": value, "load": rng.randrange(999), "y": value in peaks} for value in values]
    assert measure_accuracy(rulegen.train(rows), rows) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "format_time",
    [
        lambda time: int(time.timestamp()),
        lambda time: time.timestamp() + 0.25,
        lambda time: int(time.timestamp()) * 1000,
        *(
            lambda time, pattern=pattern: time.strftime(pattern)
            for pattern in ["%Y%m%d%H%M%S", "%Y%m%d%H", "%Y%m", "%m/%Y", "%Y/%m", "%G-W%V"]
        ),
        lambda time: f"{time.year}Q{(time.month + 2) // 3}",
    ],
)
def test_past_times_are_not_tested_however_they_are_written(format_time, tmp_path):
    rng, start = random.Random(0), dt.datetime(2024, 1, 1, tzinfo=dt.UTC)
    times = [start + dt.timedelta(seconds=rng.randrange(30_000_000)) for _ in range(600)]
    lines = [f"{format_time(time)},{rng.randrange(9)},{time.month in {4, 5, 6}}" for time in times]
    (path := tmp_path / "past.csv").write_text("\n".join(["when,items,y", *lines]))
    assert list_offered_attributes(path) == ["items"]
    assert "when" in list_offered_attributes(path, "--keep=when")
    if any("--validate time=when" in note for note in list_notes(path)):
        assert list_offered_attributes(path, "--validate=time=when") == ["items"]


def test_large_amounts_are_not_timestamps():
    rng = random.Random(0)
    amounts = [rng.randrange(10**8, 3 * 10**9) for _ in range(200)]
    rows = [{"revenue": a, "sector": rng.choice("ab"), "y": a > 10**9} for a in amounts]
    assert "revenue" in list_offered_attributes(rows)
