"""Working days on every target, against a plain loop and NumPy, and how holidays are read."""

import datetime as dt
import json
import random
import re
from functools import cache, partial

import numpy as np
import openpyxl
import pandas as pd
import pytest

import rulegen
from rulegen.errors import RulegenError
from rulegen.verify.prover import prove_module
from tests.building import build_files
from tests.dates.targets import CODE_TARGETS, assert_answers, run_code, run_sql

FIRST_DAY, LAST_DAY = dt.date(2030, 1, 1), dt.date(2031, 12, 31)
HOLIDAYS = {FIRST_DAY + dt.timedelta(n) for n in random.Random(1).sample(range(730), 90)}
HOLIDAYS |= {FIRST_DAY, LAST_DAY}
FORMULAS = {
    "add": "add working days(d, n, bank)",
    "count": "working days(d, add days(d, n), bank)",
    "test": "is working day(d, bank)",
    "nested": "add working days(add working days(d, 2, bank), working days(add days(d, 1), "
    "add days(d, n), bank), bank)",
}


def make_spec(decisions, **calendar):
    calendar = {"holidays": [*map(str, sorted(HOLIDAYS))], **calendar}
    attributes = {"d": "date", "n": "integer", "function": [*FORMULAS]}
    return {"attributes": attributes, "calendars": {"bank": calendar}, "decisions": decisions}


@cache
def train_policy(weekend=(6, 7)):
    """A record is refused as a whole, so it selects one function."""
    decisions = {k: f'if function = "{k}" then {text} else null' for k, text in FORMULAS.items()}
    return rulegen.train(make_spec(decisions, weekend=[*weekend]))


def is_working_day(day, weekend):
    if not FIRST_DAY <= day <= LAST_DAY:
        raise ValueError(day)
    return day not in HOLIDAYS and day.isoweekday() not in weekend


def add_working_days(day, count, weekend):
    step, remaining = dt.timedelta(1 if count > 0 else -1), abs(count)
    while remaining:
        day += step
        remaining -= is_working_day(day, weekend)
    return day


def count_working_days(start, offset, weekend):
    sign = 1 if offset > 0 else -1
    days = (start + dt.timedelta(n) for n in range(sign, int(offset) + sign, sign))
    return sign * sum(is_working_day(day, weekend) for day in days)


def compute_expected(d, n, function, weekend=(6, 7)):
    match function:
        case "add":
            value = add_working_days(d, n, weekend)
        case "count":
            value = count_working_days(d, n, weekend)
        case "test":
            value = is_working_day(d, weekend)
        case _:
            count = count_working_days(d + dt.timedelta(1), n - 1, weekend)
            value = add_working_days(add_working_days(d, 2, weekend), count, weekend)
    return tuple(value if name == function else None for name in FORMULAS)


def list_records():
    days = [end + dt.timedelta(n) for end in (FIRST_DAY, LAST_DAY) for n in range(-2, 3)]
    days += [dt.date(2030, 6, 1) + dt.timedelta(n) for n in range(7)]
    counts = [0, 1, -1, 2.0, -3, 200, -200, 10**9]
    return [{"d": d, "n": n, "function": f} for d in days for n in counts for f in FORMULAS]


@CODE_TARGETS
def test_code_agrees_with_a_loop(target, node):
    records = list_records()
    assert_answers(run_code(target, train_policy(), records, node), compute_expected, records)


@pytest.mark.slow
def test_sql_agrees_with_a_loop(database):
    records = list_records()
    assert_answers(run_sql(train_policy(), records, database), compute_expected, records)


@pytest.mark.slow
@pytest.mark.parametrize("weekend", [(), (5, 6), (1, 7), (2, 4, 5), (1, 2, 3, 5, 6, 7)])
def test_any_weekend_agrees_with_a_loop(weekend):
    records, oracle = list_records(), partial(compute_expected, weekend=weekend)
    assert_answers(run_code("reference", train_policy(weekend), records, None), oracle, records)


def test_adding_agrees_with_numpy_and_counting_inverts_it():
    decisions = {"due": FORMULAS["add"], "back": "working days(d, due, bank)"}
    model = rulegen.train(make_spec(decisions) | {"outcome": [*decisions]})
    generator = random.Random(2)
    for _ in range(300):
        day = dt.date(2030, 7, 1) + dt.timedelta(generator.randrange(365))
        count = generator.choice([-1, 1]) * generator.randint(1, 90)
        roll = "backward" if count > 0 else "forward"
        expected = np.busday_offset(day, count, roll, holidays=sorted(HOLIDAYS)).item()
        assert model.classify({"d": day, "n": count}) == (expected, count)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["python", "javascript", "sql:duckdb", "sql:sqlite"])
def test_the_holidays_stand_once_in_a_file(target):
    day = min(day for day in HOLIDAYS if day.month == 3 and day.isoweekday() < 6)
    literal = repr(day) if target == "python" else str(day)
    files = build_files(train_policy(), target)
    assert {text.count(literal) for name, text in files.items() if ".d." not in name} == {1}


def write_workbook(path):
    workbook = openpyxl.Workbook()
    for row in (["Holidays 2030"], [], ["Name", "Date"], *zip("ab", CHRISTMAS, strict=True)):
        workbook.active.append(row)
    workbook.save(path)


CHRISTMAS = dt.date(2030, 12, 25), dt.date(2030, 12, 26)
FILES = {
    "bare.txt": "2030-12-26\n2030-12-25\n2030-12-25\n",
    "header.csv": "\ufeffdate\r\n2030-12-25\r\n\r\n2030-12-26\r\n",
    "named.csv": '2030-12-25,Christmas\n2030-12-26,"Boxing Day, 2nd"\n',
    "european.csv": "Feiertag;Datum\nWeihnachten;25.12.2030\nStephanstag;26.12.2030\n",
    "words.tsv": "Day\tName\nWednesday 25 December 2030\ta\nThu, Dec 26, 2030\tb\n",
    "compact.csv": "# From the bank, 2029-01-01\n20301225\n20301226\n",
    "weekdays.csv": "日付,名称\n2030/12/25(水),a\n2030/12/26 (Thu),b\n",
    "book.xlsx": write_workbook,
    "frame.parquet": lambda path: pd.DataFrame({"day": pd.to_datetime(CHRISTMAS)}).to_parquet(path),
}


REGIONS = """division,title,date
Wales,New Year,2030-01-01
Wales,Summer,2030-08-26
Wales,Christmas,2030-12-25
Scotland,New Year,2030-01-01
Scotland,2nd January,2030-01-02
Scotland,Summer,2030-08-05
Scotland,Christmas,2030-12-25
"""
COINCIDING = """date,weekday,year,name,type,notes
2030-01-01,Tue,2030,New Year,public,
2030-04-21,Sun,2030,Easter,religious,movable
2030-10-14,Mon,2030,Columbus Day,public,movable
2030-12-25,Wed,2030,Christmas,public,
2030-12-25,Wed,2030,Hanukkah,religious,movable
2030-12-26,Thu,2030,Hanukkah,religious,movable
2031-10-13,Mon,2031,Columbus Day,public,movable
2031-10-13,Mon,2031,Indigenous Peoples' Day,public,movable
2032-10-11,Mon,2032,Columbus Day,public,movable
2032-10-11,Mon,2032,Indigenous Peoples' Day,public,movable
"""


def train_with_file(directory, name, content, **keys):
    if callable(content):
        content(directory / name)
    else:
        (directory / name).write_text(content, newline="")
    spec = make_spec({"due": FORMULAS["add"]}, holidays=name, **keys)
    (directory / "due.yaml").write_text(json.dumps(spec))
    return rulegen.train(directory / "due.yaml")


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_holidays_are_read_as_they_were_saved(name, tmp_path):
    assert train_with_file(tmp_path, name, FILES[name]).calendars["bank"].holidays == CHRISTMAS


@pytest.mark.parametrize(
    ("content", "expected_count"),
    [
        (COINCIDING, 7),
        (re.sub(r"Scotland.*\n", "", REGIONS), 3),
        (re.sub(r"(?m)^\w+,", "", REGIONS), 5),
        (re.sub(r".*(Summer|2nd).*\n", "", REGIONS), 2),
        ("2020-01-01\n2026-12-25\n", 2),
    ],
    ids=["coinciding", "one region", "no region", "equal regions", "short list"],
)
def test_a_single_calendar_is_accepted(content, expected_count, tmp_path):
    model = train_with_file(tmp_path, "h.csv", content)
    assert len(model.calendars["bank"].holidays) == expected_count


def test_a_column_and_a_weekend_are_named(tmp_path):
    content = "date,observed\n2030-12-21,2030-12-25\n2030-12-22,2030-12-26\n"
    model = train_with_file(
        tmp_path, "h.csv", content, column="Observed", weekend=["Friday", "sat"]
    )
    assert (model.calendars["bank"].holidays, model.calendars["bank"].weekend) == (
        CHRISTMAS,
        (5, 6),
    )


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("2030-12-2x\n2030-12-26\n", {}, r"h.csv:1: .* must be a date, not `2030-12-2x`"),
        ("day,name\n2030-12-25,a\n,b\n", {}, r"h.csv:3: .* not blank"),
        ("01/05/2030\n", {}, "the day or the month first"),
        ("2030-12-25,2030-12-27\n", {}, "several columns"),
        (
            "".join(f"2030-0{month}-01\n" for month in range(1, 6)) + "2003-12-26\n",
            {},
            "no holiday in 2004, between 2003-12-26 and 2030-01-01",
        ),
        (REGIONS, {}, "h.csv:6: .* for `Wales` and for `Scotland`, which differ on 2030-01-02"),
        pytest.param(
            "".join(f"{FIRST_DAY + dt.timedelta(n)},{n == 0}\n" for n in range(365)),
            {},
            "has 365 holidays in 2030",
            id="every day",
        ),
        ("date\n", {}, "no column of these holidays has dates"),
        ("2030-12-25\n", {"weekend": [0]}, "`0` in `weekend` is no weekday"),
        ("2030-12-25\n", {"weekend": [*range(1, 8)]}, "no working day"),
    ],
)
def test_a_faulty_calendar_is_refused(content, keys, message, tmp_path):
    with pytest.raises(RulegenError, match=message):
        train_with_file(tmp_path, "h.csv", content, **keys)


@pytest.mark.parametrize("formula", ["bank", "[bank]", "is working day(d, n)"])
def test_a_calendar_is_no_value(formula):
    with pytest.raises(RulegenError, match="calendar"):
        rulegen.train(make_spec({"y": formula}))


@pytest.mark.slow
def test_the_holidays_are_part_of_the_build(cli, tmp_path):
    model = train_with_file(tmp_path, "h.csv", FILES["named.csv"])
    assert cli("build", "due.yaml").status == cli("check", "due.yaml").status == 0
    (stored,) = tmp_path.rglob("due.model.json")
    assert stored.read_text().count("2030-12-26") == 1
    assert rulegen.load(stored).classify({"d": CHRISTMAS[0], "n": 1}) == dt.date(2030, 12, 27)

    assert train_with_file(tmp_path, "h.csv", "2030-12-25\n").fingerprint != model.fingerprint
    assert cli("check", "due.yaml").status == 1


@pytest.mark.slow
def test_a_diff_finds_a_changed_holiday():
    old, new = (
        rulegen.train(make_spec({"due": "add working days(d, 1, bank)"}, holidays=holidays))
        for holidays in (CHRISTMAS, CHRISTMAS[:1])
    )
    assert rulegen.diff(old, new).changes
    assert not rulegen.diff(old, old).changes


def build_billing_spec(*added_holidays, **keys):
    """Its calendar is as long as a national one, with 14 holidays in each of 70 years."""
    first_days = (dt.date(year, 1, 1) for year in range(1961, 2031))
    holidays = [day + dt.timedelta(26 * n) for day in first_days for n in range(14)]
    fields = {"issued": "date", "paid": "date", "amount": {"type": "integer", "min": 0}}
    interest = "floor(amount * 0.1 * max(0, days(due, paid)) / 365)"
    return {
        "attributes": {"bills": {"items": {"fields": fields}}},
        "calendars": {"bank": {"holidays": [*map(str, (*holidays, *added_holidays))]}},
        "decisions": {
            "due": {
                "for_each": "bills",
                "formula": "add working days(add days(issued, 29), 1, bank)",
            },
            "interest": {"for_each": "bills", "formula": interest},
        },
        "outcome": ["due", "interest"],
        **keys,
    }


@pytest.mark.slow
def test_a_diff_over_lists_finds_one_new_holiday_in_a_long_calendar():
    holiday = dt.date(2030, 8, 14)
    old, new = rulegen.train(build_billing_spec()), rulegen.train(build_billing_spec(holiday))
    (change,) = rulegen.diff(old, new).changes
    assert holiday in old.classify(change.example).due
    assert holiday not in new.classify(change.example).due


@pytest.mark.slow
def test_a_diff_over_lists_finds_that_another_year_only_accepts_more_records():
    old = rulegen.train(build_billing_spec())
    new = rulegen.train(build_billing_spec(dt.date(2031, 1, 1), dt.date(2031, 12, 25)))
    (change,) = rulegen.diff(old, new).changes
    assert change.gap == "old"
    assert max(new.classify(change.example).due).year == 2031


@pytest.mark.slow
def test_a_diff_separates_another_year_from_a_simultaneous_edit():
    old, new = build_billing_spec(), build_billing_spec(dt.date(2031, 1, 1))
    new["decisions"]["interest"]["formula"] = f"({new['decisions']['interest']['formula']}) * 2"
    assert [edit.effect for edit in rulegen.diff(old, new).edits] == ["matters", "matters"]


@pytest.mark.slow
def test_a_diff_that_reaches_the_script_limit_still_reports_new_refusals(monkeypatch):
    monkeypatch.setattr("rulegen.analysis.smt.solver.MAX_SCRIPT_LENGTH", 300_000)
    diff = rulegen.diff(build_billing_spec(), build_billing_spec(dt.date(2030, 12, 31)))
    assert diff.is_abandoned and [change.gap for change in diff.changes] == ["new"]
    assert [edit.effect for edit in diff.edits] == ["matters"]


@pytest.mark.slow
def test_a_requirement_that_needs_each_holiday_of_a_long_calendar_is_proved():
    # No two holidays are within a week, so at most a weekend and one holiday are skipped.
    when, then = {"issued": "[2028-01-01..2030-01-01)"}, {"due": "<= add days(issued, 33)"}
    requirement = {"for_each": "bills", "when": when, "then": then}
    assert rulegen.train(build_billing_spec(require=[requirement])).requirements


@pytest.mark.slow
@pytest.mark.parametrize("weekend", [[], [5], [6, 7]])
@pytest.mark.parametrize("file", ["due.rules.xlsx", "due.table.yaml", "due.dmn"])
def test_an_export_keeps_the_calendar(file, weekend, cli, tmp_path):
    model = train_with_file(tmp_path, "h.csv", "2030-12-25\n", weekend=weekend)
    assert cli("build", "due.yaml", "--target", "xlsx,table,dmn").status == 0
    (path,) = tmp_path.rglob(file)
    assert rulegen.train(path).calendars == model.calendars


def test_a_calendar_reaches_functions_loops_and_included_models(tmp_path):
    train_with_file(tmp_path, "h.csv", FILES["named.csv"])
    spec = make_spec(
        {
            "included": {"model": str(tmp_path / "due.yaml")},
            "called": "next(d)",
            "looped": {"for_each": "days", "formula": "add working days(item, 1, short)"},
            "latest": "max(for day in days return add working days(day, n, short))",
        }
    )
    spec["attributes"]["days"] = {"items": "date"}
    spec["calendars"] = {"short": ["2030-12-25"]}
    spec["functions"] = {
        "next": {"parameters": {"x": "date"}, "formula": "add working days(x, 1, short)"}
    }
    eve = dt.date(2030, 12, 24)
    outcome = rulegen.train(spec).classify({"d": eve, "n": 1, "days": [eve]})
    assert outcome == (dt.date(2030, 12, 27), CHRISTMAS[1], (CHRISTMAS[1],), CHRISTMAS[1])


@pytest.mark.slow
@pytest.mark.parametrize("target", ["python", "javascript"])
def test_each_calendar_has_its_own_helpers_which_stand_once(target, tmp_path):
    spec = {
        "attributes": {"start": "date"},
        "calendars": {"bank": {"holidays": ["2030-01-02"]}, "post": {"holidays": ["2030-01-03"]}},
        "decisions": {
            "paid": "add working days(add working days(start, 1, bank), 1, bank)",
            "sent": "add working days(start, 1, post)",
        },
    }
    built = rulegen.build(spec, out=tmp_path, name="deadline", targets=[target])
    source = built.files[0].read_text("utf-8")
    assert source.count("calendar bank covers") == source.count("calendar post covers") == 2
    records = [{"start": dt.date(2030, 1, 1)}]
    (answer,) = run_code(target, built.model, records, tmp_path)
    assert [str(day) for day in answer[:2]] == ["2030-01-04", "2030-01-02"]


@pytest.mark.slow
def test_the_proof_reads_the_helpers_of_a_calendar(tmp_path):
    spec = tmp_path / "deadline.yaml"
    spec.write_text(
        "attributes: {start: date}\n"
        "calendars: {bank: {holidays: [2030-01-02]}}\n"
        "decisions:\n  due: add working days(start, 1, bank)\n"
    )
    built = rulegen.build(spec, out=tmp_path, targets=["python"])
    source = built.files[0].read_bytes()
    assert prove_module(source, built.model) is None
    assert prove_module(source.replace(b"(day + 1) / 7", b"(day + 2) / 7"), built.model)


def test_a_json_file_of_holidays_without_a_column_of_dates_is_refused(tmp_path):
    (tmp_path / "holidays.json").write_text('{\n  "events": [{"date": "2030-01-02"}]\n}\n')
    spec = {
        "attributes": {"start": "date"},
        "calendars": {"bank": {"holidays": str(tmp_path / "holidays.json")}},
        "decisions": {"due": "add working days(start, 1, bank)"},
    }
    with pytest.raises(RulegenError, match="no column of these holidays has dates"):
        rulegen.train(spec)


def test_a_blank_calendar_gives_a_blank():
    formula = "is working day(d, if n > 0 then bank else null)"
    model = rulegen.train(make_spec({"result": formula}))
    assert [model.classify({"d": FIRST_DAY, "n": n}) for n in (1, 0)] == [False, None]
