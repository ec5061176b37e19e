"""Parsing, formatting and durations against Python's own library, in every target."""

import datetime as dt
import re
from functools import cache
from itertools import product

import pytest

import rulegen
from rulegen.datatypes.types import to_json
from tests.conformance import executors
from tests.conformance.executors import REFUSED
from tests.dmn.test_writing import assert_drools_agrees

TEXT = {"type": "text", "normalize": False, "optional": True}
DATE, TIME, DATETIME = dt.date.fromisoformat, dt.time.fromisoformat, dt.datetime.fromisoformat
MALFORMED = dict.fromkeys([None, "", " ", "x", "-", "_", "٢٠٢٤-٠٢-٢٩", "😀"])
DAY_TIME = {
    **{text: text for text in ("P1D", "PT0S", "-P2DT3H4M5S", "PT59M", "P400DT1S", "PT10H")},
    "PT36H": "P1DT12H",
    "P0D": "PT0S",
    "-PT0S": "PT0S",
    "PT3600S": "PT1H",
    "P01D": "P1D",
    **dict.fromkeys(["P", "PT", "P1DT", "P1", "1D", "P1H", "PT1D", "PT1S1M", "PD", "P-1D", "P1M"]),
    **dict.fromkeys(["P1Y2D", "xP1D", "P1DD", "PT1HT1M", "P1D "]),
    **dict.fromkeys(["PT1.5S", "P2W", "P999999999999999D", "PT1000000000000000S"], REFUSED),
}
CASES = {
    "date(s)": {
        **{text: DATE(text) for text in ("2024-02-29", "0001-01-01", "9999-12-31", "2025-03-31")},
        **dict.fromkeys(["2025-02-29", "0000-01-01", "2025-13-01", "2025-00-10", "2025-04-31"]),
        **dict.fromkeys(["2025-04-00", "20250203", "2025-2-3", "2025/02/03"]),
        "2025-02-03T10:00": REFUSED,
        **dict.fromkeys([" 2025-02-03", "2025-0x-03", "-025-02-03", "2025-02-_3", "1900-02-29"]),
    },
    "time(s)": {
        **{text: TIME(text) for text in ("00:00:00", "23:59:59", "07:30", "07:30:01.000")},
        **dict.fromkeys(["7:30", "25:00:00", "10:60:00", "10:00:60", "10:00:", "10:00 am", "1000"]),
        **dict.fromkeys(["10:00:00Z", "10:00-01:00", "10:00:00.5", "24:00:00"], REFUSED),
    },
    "datetime(s)": {
        **{
            x: DATETIME(x) for x in ("2024-02-29T23:59:59", "0001-01-01T00:00:00.000", "1969-12-31")
        },
        **{f"9999-12-31T07:30:00{x}": DATETIME("9999-12-31T07:30") for x in ("Z", "+00:00")},
        **dict.fromkeys(["2025-02-29T10:00:00", "2025-02-03T", "2025-02-03 10:00", "10:00:00"]),
        **dict.fromkeys(
            [f"2025-02-03T10:00:00{x}" for x in ("+01:00", "@Europe/Paris", ".25")], REFUSED
        ),
    },
    "number(s)": {
        **{x: float(x) for x in ("0", "-12.5", "+7", ".5", "5.", "007", "0.1", "1234567.12345678")},
        "999999999999999": 999999999999999,
        **dict.fromkeys(["1,000", "1.2.3", "--1", ".", "1 ", "12a", "e5", "NaN", "1_0"]),
        **dict.fromkeys(["1e5", "1.5E-3", "1234567890123456"], REFUSED),
    },
    "string(number(s))": {
        **{x: x for x in ("0", "-0.5", "1200", "0.001", "1234567.12345678", "999999999999999")},
        "2.50": "2.5",
        "0.00000000000001": "0.00000000000001",
        "-0": "0",
    },
    "string(1 / number(s))": {"8": "0.125", "0": None, "3": REFUSED},
    "string(datetime(s))": {"0987-02-03T04:05": "0987-02-03T04:05:00"},
    "days and time duration(s)": DAY_TIME,
    "years and months duration(s)": {
        "P1Y": "P1Y",
        "P18M": "P1Y6M",
        "-P1Y11M": "-P1Y11M",
        "P0Y": "P0M",
        "P10M": "P10M",
        **dict.fromkeys(["P", "P1D", "P1M1Y", "PT1M", "P1YT"]),
    },
    'days and time duration(s) / 2 + duration("PT1S")': {"P1D": "PT12H1S", "PT1S": REFUSED},
    "years and months duration(s) * -2.5": {"P1Y11M": "-P4Y9M"},
    'days and time duration(s) / duration("PT8H")': {"P1D": 3, "-PT2H": -0.25},
    'days and time duration(s) > duration("PT10H")': {"P1D": True, "PT9H": False, "PT600M": False},
    'days and time duration(s) = duration("PT24H")': {"P1D": True, "PT1H": False},
    'max(abs(days and time duration(s)), duration("PT10H"))': {"-P1D": "P1D", "PT9H": "PT10H"},
    'sort([get or else(days and time duration(s), duration("P9D")), duration("P10D")])[1]': {
        "P9D": "P9D",
        "P11D": "P10D",
        **dict.fromkeys(MALFORMED, "P9D"),
    },
    "days and time duration(s).hours": {"-P2DT3H4M": -3, "PT47H": 23},
    "years and months duration(s).months": {"-P14M": -2},
    'date(s) + duration("P1M")': {"2024-01-31": DATE("2024-02-29"), "9999-12-01": REFUSED},
    'date(s) - duration("PT1H")': {"2024-03-01": DATE("2024-02-29")},
    'duration("-P1Y") + datetime(s)': {"2024-02-29T10:00": DATETIME("2023-02-28T10:00")},
    'time(s) - duration("P1DT1H")': {"00:30": TIME("23:30")},
    "(date(s) - 2024-01-01).days": {"2023-12-30": -2},
    "datetime(s) - 2024-01-01T12:00": {"2024-01-03T01:00:01": "P1DT13H1S"},
    "years and months duration(2000-02-29, date(s))": {"2001-02-28": "P11M"},
    "time(number(s), 30, 0)": {"7": TIME("07:30"), "24": None, "-1": None, "7.5": REFUSED},
    "week of year(date(s))": {
        text: DATE(text).isocalendar().week
        for text in ("0001-01-01", "9999-12-31", "2021-01-03", "2024-12-30", "2026-06-15")
    },
    'day of week(date(s)) + " " + month of year(date(s))': {"2024-12-29": "Sunday December"},
}
ORDERED_TEXTS = ["", " a", "10", "9", "B", "a", "a ", "ab", "é", "\uff5e", "😀"]


@cache
def train_formula(formula):
    return rulegen.train({"attributes": {"s": TEXT}, "decisions": {"y": formula}})


def assert_results(formula, run):
    cases = MALFORMED | CASES[formula]
    answers = run(train_formula(formula), [{"s": text} for text in cases])
    results = [answer if answer is REFUSED else answer[0] for answer in answers]
    assert dict(zip(cases, map(to_json, results), strict=True)) == {
        text: to_json(expected) for text, expected in cases.items()
    }


@pytest.mark.parametrize("formula", CASES)
def test_classify(formula):
    assert_results(formula, executors.run_reference)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["python", "javascript", "vectorised"])
def test_code(target, node):
    for formula in CASES:
        assert_results(formula, lambda *args: getattr(executors, f"run_{target}")(*args, node))


@pytest.mark.slow
def test_sql(database):
    for formula in [*CASES][:4] if database.dialect == "spark" else CASES:  # Spark plans slowly.
        assert_results(formula, lambda *args: executors.run_sql(*args, database))


@pytest.mark.slow
def test_drools(drools):
    for formula, cases in CASES.items():
        texts = [text for text, expected in (MALFORMED | cases).items() if expected is not REFUSED]
        assert_drools_agrees(drools, train_formula(formula), [{"s": text} for text in texts[5:]])


def assert_ordered_by_code_point(run):
    decisions = {"less": "a < b", "at most": "a <= b", "within": 'a in ["9".."a"]'}
    model = rulegen.train({"attributes": {"a": TEXT, "b": TEXT}, "decisions": decisions})
    pairs = [*product(ORDERED_TEXTS, repeat=2)]
    answers = run(model, [{"a": a, "b": b} for a, b in pairs])
    assert [answer[:3] for answer in answers] == [
        (a < b, a <= b, "9" <= a <= "a") for a, b in pairs
    ]


@pytest.mark.slow
@pytest.mark.parametrize("target", ["python", "javascript", "vectorised"])
def test_code_orders_text_by_code_point(target, node):
    assert_ordered_by_code_point(lambda *args: getattr(executors, f"run_{target}")(*args, node))


@pytest.mark.slow
def test_sql_orders_text_by_code_point(database):
    assert_ordered_by_code_point(lambda *args: executors.run_sql(*args, database))


def train_table(formula, *cells):
    rows = [["x", "y"], *([cell, f"r{index}"] for index, cell in enumerate(cells))]
    decisions = {"x": formula, "y": {"table": rows}}
    attributes = {"s": TEXT | {"optional": False}}
    return rulegen.train({"attributes": attributes, "decisions": decisions})


@pytest.mark.parametrize(
    ("formula", "low", "high", "text"),
    [
        ("date(s)", "< 1777-05-06", "> 1777-05-06", "1777-05-06"),
        ("number(s)", "< 77.25", "> 77.25", "77.25"),
        ("days and time duration(s)", '< duration("PT77H")', '> duration("P3DT5H")', "P3DT5H"),
        ("s", '? < "kq"', '? > "kq"', "kq"),
    ],
)
@pytest.mark.slow
def test_the_audit_finds_the_one_text_in_a_gap(formula, low, high, text):
    others = [] if formula == "s" else ["blank"]
    with pytest.raises(rulegen.RulegenError, match=re.escape(text)):
        train_table(formula, low, high, *others)
    model = train_table(formula, low.replace("<", "<="), high, *others)
    assert model.classify({"s": text}) == "r0"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("duration(s)", "the kind of this duration is not known"),
        ('duration("P1Y2D")', "this is not a duration"),
        ('duration("P1Y") < duration("P1D")', "a years and months duration on one side"),
        ('duration("P1Y").days', "has no property `days`"),
        ('duration("P1D") = "P1D"', "a days and time duration on one side and text"),
        ("date(s) + 1", "add days"),
    ],
)
def test_a_type_error_is_refused(formula, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        train_formula(formula)
