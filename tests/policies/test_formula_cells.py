"""Tables whose cells compare a column with formulas."""

import datetime as dt

import pytest
import z3

import rulegen

INPUTS = {"x": {"type": "number", "min": 0, "max": 1000}, "y": {"type": "number", "min": 1}}


def build_bands(count):
    bands = [[f"[y * {i}..y * {i + 1})", i] for i in range(1, count)]
    return [["x", "band"], ["< y", 0], *bands, [f">= y * {count}", count]]


def train_table(table, attributes=INPUTS, **keys):
    return rulegen.train(
        {"attributes": attributes, "decisions": {"band": {"table": table}}}, **keys
    )


def test_bands_take_fewer_solver_checks_than_they_have_rows(monkeypatch):
    checks, check = [], z3.Solver.check
    monkeypatch.setattr(z3.Solver, "check", lambda solver: checks.append(solver) or check(solver))
    assert train_table(build_bands(40)).classify({"x": 70, "y": 2}) == 35
    assert 0 < len(checks) < 40


@pytest.mark.slow
@pytest.mark.parametrize("hit_policy", ["any", "unique"])
def test_every_overlap_among_bands_is_found(either_search, hit_policy):
    table = build_bands(12)
    table[10][0] = "[y * 6.999..y * 10)"
    table.append(["[y * 2.5..y * 2.6)", 2])
    with pytest.raises(rulegen.FindingsError) as raised:
        train_table(table, hit_policy=hit_policy)
    actual = [(f.kind, *(location.line for location in f.places)) for f in raised.value.findings]
    conflicts = [("conflict", line, 11) for line in (8, 9, 10)]
    assert actual == ([*conflicts, ("overlap", 4, 15)] if hit_policy == "unique" else conflicts)


@pytest.mark.parametrize(
    ("kind", "cell", "start"),
    [
        ("date", "[2030-01-01..limit]", dt.date(2030, 1, 1)),
        ("date", "(2029-12-31..limit]", dt.date(2030, 1, 1)),
        ("date", "[2030-01-01..min(limit, 2040-01-01)]", dt.date(2030, 1, 1)),
        ("date", "? >= 2030-01-01 and ? <= limit", dt.date(2030, 1, 1)),
        ("time", "[09:00..limit]", dt.time(9)),
        ("time", "[9:00:30..limit]", dt.time(9, 0, 30)),
    ],
)
def test_a_bare_date_or_time_can_stand_beside_a_name(tmp_path, kind, cell, start):
    table = [["at", "band"], [cell, "inside"], ["-", "outside"]]
    model = train_table(table, {"at": kind, "limit": kind}, hit_policy="first")
    before, limit, after = {
        "date": (dt.date(2029, 12, 31), dt.date(2030, 6, 1), dt.date(2030, 6, 2)),
        "time": (dt.time(8, 59, 59), dt.time(17), dt.time(17, 0, 1)),
    }[kind]
    rulegen.build(model, tmp_path, targets=["python", "dmn"])
    reloaded = rulegen.load(tmp_path / "rules.model.json"), rulegen.train(tmp_path / "rules.dmn")
    for copy in (model, *reloaded):
        bands = [copy.classify({"at": at, "limit": limit}) for at in (before, start, limit, after)]
        assert bands == ["outside", "inside", "inside", "outside"]


def test_a_bare_date_in_a_formula_is_no_subtraction():
    decisions = {"start": "if x > 0 then 2030-01-01 else 2031-12-31", "rest": "2030-1-1"}
    model = rulegen.train({"attributes": INPUTS, "decisions": decisions})
    assert model.classify({"x": 1}) == (dt.date(2030, 1, 1), 2028)


def test_an_unreachable_row_with_an_always_blank_limit_builds(tmp_path):
    rows = [["x", "y"], ["-", 1], ["< (if false then limit else null)", 2]]
    attributes = {"x": "number", "limit": {"type": "number", "optional": True}}
    spec = {"table": rows, "attributes": attributes, "hit_policy": "first", "gaps": "blank"}
    built = rulegen.build(spec, tmp_path, targets=["python"])
    assert built.model.classify({"x": 0, "limit": 1}) == 1
