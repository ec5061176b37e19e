"""FEEL's dates, durations and text functions in DMN files, and Camunda's loose columns."""

import datetime as dt
import re

import pytest

import rulegen
from tests.dmn.test_writing import assert_drools_agrees, matches_json, read_back
from tests.dmn.writing import (
    AS_ENGINE,
    CAMUNDA,
    CAMUNDA_8,
    make_decision,
    make_element,
    make_input,
    make_item,
    make_table,
    write_dmn,
)

INPUTS = {
    "d": ("date", dt.date(2024, 1, 31)),
    "t": ("date and time", dt.datetime(2024, 2, 29, 23, 30)),
    "s": ("string", "2025-02-03"),
    "p": ("string", "P1M"),
    "n": ("number", 2.5),
    "wait": ("days and time duration", "PT36H"),
    "term": ("yearMonthDuration", "P18M"),
}
RECORD = {name: value for name, (_, value) in INPUTS.items()}
EXPRESSIONS = {
    "date(s).year": 2025,
    'date(from: s) > @"2025-01-01"': True,
    "date and time(s)": dt.datetime(2025, 2, 3),
    'date and time(d, @"07:30:00") - t': "-P29DT16H",
    "time(hour: 7, minute: 30, second: 0)": dt.time(7, 30),
    'd + duration("P1M")': dt.date(2024, 2, 29),
    'd - @"P1Y" + @"P2D"': dt.date(2023, 2, 2),
    "d + duration(p)": dt.date(2024, 2, 29),
    'duration(p) < @"P1Y"': True,
    "duration(p).months": 1,
    "t + wait": dt.datetime(2024, 3, 2, 11, 30),
    "time(t) + wait": dt.time(11, 30),
    "wait * n": "P3DT18H",
    'wait / @"PT8H"': 4.5,
    "wait.hours + term.years": 13,
    "-term": "-P1Y6M",
    'wait in [@"P1D"..@"P2D")': True,
    "(date(s) - d).days": 369,
    '(t - date and time("2024-01-01T00:00:00")).days': 59,
    "years and months duration(from: d, to: date(s))": "P1Y",
    "years and months duration(d, date(s)).years": 1,
    "for x in [term] return x.months": (6,),
    'day of week(d) + " " + month of year(t)': "Wednesday February",
    "week of year(d)": 5,
    'string(n) + " " + string(wait) + " " + string(t)': "2.5 P1DT12H 2024-02-29T23:30:00",
    'number(substring(s, 1, 1) + ".000,5", ".", ",")': 2000.5,
    'substring before(string: s, match: "-")': "2025",
    "floor(n: n / 3, scale: 2)": 0.83,
    'matches(s, "^[0-9]{4}-")': True,
    'replace(s, "-", "")': "20250203",
    'split(s, "-")[2]': "02",
    's < "2025-1"': True,
    "exp(log(n))": 2.5,
}


def write_model(directory, *expressions):
    inputs = [make_input(name, type) for name, (type, _) in INPUTS.items()]
    requirements = "".join(
        make_element("informationRequirement", make_element("requiredInput", href=f"#{name}"))
        for name in INPUTS
    )
    decisions = (
        make_decision(f"y{index}", text).replace(
            "<literalExpression", f'<variable name="y{index}"/>{requirements}<literalExpression'
        )
        for index, text in enumerate(expressions)
    )
    return write_dmn(directory, *inputs, *decisions)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("scalars"), *EXPRESSIONS)


@pytest.fixture(scope="module")
def model(path):
    return rulegen.train(path)


def test_expressions(model):
    assert dict(zip(EXPRESSIONS, model.classify(RECORD), strict=True)) == EXPRESSIONS


@pytest.mark.slow
def test_drools_reads_the_file_alike(path, drools):
    results = drools.evaluate(path.read_text("utf-8"), RECORD)
    for index, (text, expected) in enumerate(EXPRESSIONS.items()):
        assert matches_json(results[f"y{index}"], expected), text


@pytest.mark.slow
def test_drools_runs_the_export(model, drools):
    assert_drools_agrees(drools, model, [RECORD, RECORD | {"s": "2025-02-30", "p": "P1D"}])


@pytest.mark.slow
def test_init_keeps_the_meaning(path, model, cli):
    assert cli("init", path).status == 0
    assert rulegen.train(path.with_suffix(".yaml")).classify(RECORD) == model.classify(RECORD)


@pytest.mark.slow
def test_the_export_reads_back(tmp_path):
    texts = [text for text in EXPRESSIONS if not re.search(r"wait|term|split", text)]
    model = rulegen.train(write_model(tmp_path, *texts))
    assert [*read_back(model, tmp_path).classify(RECORD)] == [EXPRESSIONS[x] for x in texts]


def test_text_that_is_no_date_is_null(tmp_path):
    model = rulegen.train(write_model(tmp_path, "date(s)", "date(s) = d", "date(s) != d"))
    assert model.classify(RECORD | {"s": "2025-02-30"}) == (None, False, True)


def test_an_input_that_is_no_duration_is_invalid(tmp_path):
    path = write_model(tmp_path, "wait.days")
    with pytest.raises(ValueError, match="wait"):
        rulegen.train(path).classify({"wait": "P1M"})
    assert rulegen.train(path, **AS_ENGINE).classify({"wait": "P1M"}) is None


@pytest.mark.parametrize(
    ("text", "construct"),
    [
        ('t > @"2024-01-01T10:00:00@Europe/Paris"', "the named time zone"),
        ('date and time("2024-01-01T10:00:00+01:00").hour', "the offset"),
        ('string(@"2024-01-01T10:00:00Z" + wait)', "the offset"),
        ('for x in [@"2024-01-01T10:00:00Z" + wait] return string(x)', "the offset"),
        ('time(t) > time("10:00:00Z")', "the offset"),
        ('t + @"PT0.5S"', "the fraction of a second"),
        ("time(1, 2, 3, wait)", "a time with an offset"),
        ("t.time offset", "`.time offset`"),
        ("duration(p)", "the kind of this duration is not known"),
        ("wait.years", "has no property `years`"),
        ('matches(s, "(a+)+b")', "after a group"),
    ],
)
def test_what_would_be_lost_is_refused_by_name(tmp_path, text, construct):
    with pytest.raises(rulegen.RulegenError, match=re.escape(construct)):
        rulegen.train(write_model(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        'string(date and time(s) + @"P1D")',
        "for x in [s] return string(date and time(x))",
    ],
)
def test_a_record_is_refused_where_parsed_text_would_lose_its_offset(tmp_path, text):
    model = rulegen.train(write_model(tmp_path, text))
    assert model.classify({"s": "2024-01-01T10:00:00"})
    with pytest.raises(ValueError, match="must satisfy"):
        model.classify({"s": "2024-01-01T10:00:00Z"})


def test_a_datetime_is_converted_to_utc(tmp_path):
    model = rulegen.train(write_model(tmp_path, "string(t)"))
    moment = dt.datetime.fromisoformat("2024-01-01T10:00:05+01:00")
    assert model.classify({"t": moment}) == "2024-01-01T09:00:05"
    model = rulegen.train(write_model(tmp_path, "date and time(s)"))
    assert model.classify({"s": "2024-01-01T10:00:00Z"}) == dt.datetime(2024, 1, 1, 10)


def test_a_record_is_refused_where_a_year_is_out_of_range(tmp_path):
    model = rulegen.train(write_model(tmp_path, "if n > 0 then date(n, 1, 1) else null"))
    assert [model.classify({"n": n}) for n in (0, 9999)] == [None, dt.date(9999, 1, 1)]
    with pytest.raises(ValueError, match="9999"):
        model.classify({"n": 10000})


def test_an_instant_with_an_offset_can_be_compared(tmp_path):
    model = rulegen.train(write_model(tmp_path, 't = @"2024-03-01T00:30:00+01:00"'))
    assert model.classify(RECORD) is True


def train_table(directory, table, *parts, namespaces="", **options):
    path = write_dmn(directory, *parts, make_decision("y", table), namespaces=namespaces)
    return rulegen.train(path, **options)


@pytest.mark.slow
def test_durations_in_cells(tmp_path):
    rules = ['< @"P1D" | @"PT1H"', '[@"P1D"..duration("P7D")) | wait * 2', '@"P7D" | @"P1D"']
    table = make_table({"wait": "tWait"}, {"y": "dayTimeDuration"}, *rules, '> @"P7D" | null')
    parts = make_item("tWait", "dayTimeDuration", '>= @"PT0S"'), make_input("wait", "tWait")
    model = train_table(tmp_path, table, *parts)
    results = [model.classify({"wait": x}) for x in ("PT23H", "PT24H", "PT168H", "P8D")]
    assert results == ["PT1H", "P2D", "P1D", None]
    with pytest.raises(ValueError, match="wait"):
        model.classify({"wait": "-P1D"})
    table = make_table({"wait": "tWait"}, {"y": "dayTimeDuration"}, *rules)
    with pytest.raises(rulegen.RulegenError, match=r"no rule|gap"):
        train_table(tmp_path, table, *parts)


@pytest.mark.parametrize("allowed", [None, '"09999", "15000", "2"'])
def test_text_is_ordered_by_code_point(tmp_path, allowed):
    rules = '["10000".."19999"] | 1', '< "10000" | 0', '> "19999" | 2'
    table = make_table({"zip": "string"}, {"y": "number"}, *rules)
    model = train_table(
        tmp_path, table, make_item("tZip", "string", allowed), make_input("zip", "tZip")
    )
    assert [model.classify({"zip": x}) for x in ("09999", "15000", "2")] == [0, 1, 2]


def test_the_clock_is_an_input(tmp_path, cli):
    decisions = make_decision("today", "today()"), make_decision("y", "now().hour + today().day")
    path = write_dmn(tmp_path, *decisions)
    record = {"today": dt.date(2030, 1, 2), "now": dt.datetime(2030, 1, 2, 7)}
    assert tuple(rulegen.train(path).classify(record)) == (dt.date(2030, 1, 2), 9)
    result = cli("check", path)
    assert "`now()` is the input `now`" in result.out + result.err


def test_the_clock_is_not_a_declared_input_of_its_name(tmp_path):
    parts = make_input("today", "date"), make_decision("y", "(today() - today).days")
    record = {"today": dt.date(2030, 1, 2), "clock today": dt.date(2030, 1, 5)}
    assert rulegen.train(write_dmn(tmp_path, *parts)).classify(record) == 3


@pytest.mark.parametrize(
    ("text", "record", "expected"),
    [
        ("`profit and loss` * 1 + `a-b`.`c d`", {"profit and loss": 1, "a-b.c d": 2}, 3),
        ("born.year < 2000", {"born": dt.date(1999, 1, 1)}, True),
        ("stay.days > 2", {"stay.days": 3}, True),
        ('bought + @"P2Y"', {"bought": dt.date(2024, 3, 10)}, dt.date(2026, 3, 10)),
        ('sent + @"PT2H"', {"sent": dt.datetime(2024, 3, 1, 9)}, dt.datetime(2024, 3, 1, 11)),
        ("(b - a).days", {"a": dt.date(2024, 3, 1), "b": dt.date(2024, 3, 3)}, 2),
        ("last day of month(date(s))", {"s": "2024-02-03"}, dt.date(2024, 2, 29)),
        ('[is defined(s), is blank(s), is blank(trim(s) + "x")]', {"s": " "}, (True, True, False)),
        ("is defined(s)", {"s": None}, False),
        ("number(s) + 1", {"s": "1.5"}, 2.5),
    ],
)
def test_camunda_8_expressions(tmp_path, text, record, expected):
    path = write_dmn(tmp_path, make_decision("y", text), namespaces=CAMUNDA_8)
    assert rulegen.train(path).classify(record) == expected


def test_camunda_8_ignores_the_types_of_columns(tmp_path):
    inputs, outputs = {"n": "string", "m + 1": "string"}, {"cap": "string", "ok": "number"}
    table = make_table(
        inputs, outputs, "> 5 | 2 | 120 | true", "- | - | n / 2 | false", policy="FIRST"
    )
    model = train_table(tmp_path, table, namespaces=CAMUNDA_8)
    assert [model.classify({"n": n, "m": 1}) for n in (6, 5)] == [(120, True), (2.5, False)]


def test_camunda_7_converts_the_outputs_of_a_string_column(tmp_path):
    cells = ["'a'", "1.50", "true", 'time("16:00")', "now()", 'if n > 9 then "many" else n * 2']
    rules = (f"> 0 | {cell}" for cell in cells)
    table = make_table({"n": "integer"}, {"y": "string"}, *rules, policy="RULE ORDER")
    model = train_table(tmp_path, table, namespaces=CAMUNDA)
    result = model.classify({"n": 4, "now": dt.datetime(2030, 1, 2, 7, 30, 5)})
    assert result == ("a", "1.5", "true", "16:00", "2030-01-02T07:30:05", "8")


def test_camunda_7_searches_the_text_of_a_list_in_a_string_column(tmp_path):
    inputs, rules = {"if true then kinds else []": "string"}, ['contains(?, "audio") | 1', "- | 0"]
    table = make_table(inputs, {"y": "number"}, *rules, policy="FIRST")
    model = train_table(tmp_path, table, namespaces=CAMUNDA)
    assert [model.classify({"kinds": x}) for x in (["a", "audio file"], ["a"], [])] == [1, 0, 0]


@pytest.mark.parametrize("key", ["{}.at", "date and time({}.at)"])
def test_text_that_is_parsed_can_be_sorted(tmp_path, key):
    order = f"function(a, b) {key.format('a')} > {key.format('b')}"
    text = f'sort(events[date and time(item.at) > @"2020-01-01T00:00:00"], {order})[1].at'
    model = rulegen.train(write_dmn(tmp_path, make_decision("y", text), namespaces=CAMUNDA_8))
    times = ["2024-05-01T10:00:00.000", "2024-05-01T11:00:00.000", "2019-01-01T00:00:00"]
    assert model.classify({"events": [{"at": time} for time in times]}) == times[1]
