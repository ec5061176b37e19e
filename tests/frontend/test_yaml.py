"""Spec files: their keys, their rows in place, and the traps of YAML."""

import datetime as dt
import json

import jsonschema
import pytest
import yaml

import rulegen
from rulegen.datatypes import Attribute, types
from rulegen.driver.building.plan import BuildPlan
from rulegen.driver.compilation.decisions import compile_decisions
from rulegen.driver.models import analyze_spec
from rulegen.frontend import read_spec
from rulegen.frontend.cases.expectations import read_expectations
from rulegen.frontend.settings import Settings
from tests.data.reading import expect_error, read_columns, read_line_numbers, write_file
from tests.helpers import RULES

ROWS = "examples:\n  - [x, out]\n  - [a, y]\n  - [b, n]\n"

EVERY_KEY = """\
name: Loans
title: Who gets a loan
outcome: Decision
attributes:
  Grade: {type: ordered, values: [low, high], label: Credit grade, question: "Which grade?"}
  age: {type: integer, min: 18, max: 120, optional: true}
  day: {min: 2020-01-01}
  job: {open: true}
  owner: [true, false]
ignore: [ref]
weight: n
costs: {"yes": 3}
method: id3
max_depth: 3
max_rules: 10
min_examples: 2
targets: [python, "sql:duckdb"]
decimal: ","
date_format: "%d/%m/%Y"
examples: data/past.csv
expect:
  - {grade: HIGH, age: 30, day: 2024-05-01, ref: x, decision: "Yes"}
  - {age: null, job: pilot, owner: false, decision: refer}
"""
PAST = """\
ref;decision;grade;age;day;job;owner;n
r1;yes;high;30;01/02/2024;clerk;true;1,5
r2;no;low;20;02/02/2024;cook;false;2
r3;no;low;21;02/02/2024;judge;false;0
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text, name="s.yaml", by=rulegen.train, **keys: by(
        write_file(tmp_path, text, name).name, **keys
    )


def test_every_key_of_a_spec_of_examples(read, tmp_path):
    (tmp_path / "data").mkdir()
    write_file(tmp_path, PAST, "data/past.csv")
    spec = read(EVERY_KEY, by=read_spec, max_rules=5, method=None)
    assert (spec.name, spec.title, spec.source) == ("Loans", "Who gets a loan", "past.csv")
    typed = analyze_spec("s.yaml", {}, evaluate=False)
    assert [path.as_posix() for path in typed.parsed.files] == ["s.yaml", "data/past.csv"]
    assert spec.attributes == (
        Attribute(
            "Grade", types.ORDERED, ("low", "high"), label="Credit grade", question="Which grade?"
        ),
        Attribute("age", types.INTEGER, min=18, max=120, optional=True),
        Attribute("day", types.DATE, min=dt.date(2020, 1, 1)),
        Attribute("job", types.CATEGORY, ("clerk", "cook"), unknown="other"),
        Attribute("owner", types.BOOLEAN),
    )
    assert spec.inputs == ("Grade", "age", "day", "job", "owner")
    assert read_columns("s.yaml")["day"] == [dt.date(2024, 2, 1), dt.date(2024, 2, 2)]
    assert read_columns("s.yaml")["Decision"] == ["yes", "no"]
    assert (spec.data.weights.tolist(), spec.data.costs) == ([1.5, 2], (1, 3))
    assert spec.settings == Settings(
        method="id3",
        max_depth=3,
        max_rules=5,
        min_examples=2,
        costs={"yes": 3},
    )
    assert BuildPlan.from_spec(typed.parsed).targets == ["python", "sql:duckdb"]
    model = compile_decisions(typed, evaluate=False, progress=None, start=None).model
    cases = read_expectations(typed, model)
    assert [(case.record, *case.results.values(), case.location.line) for case in cases] == [
        ({"Grade": "high", "age": 30, "day": dt.date(2024, 5, 1)}, "yes", 22),
        ({"age": None, "job": "pilot", "owner": False}, "refer", 23),
    ]


def test_unknown_blank_makes_every_attribute_optional(read):
    (attribute,) = read(ROWS + "unknown: blank\n").attributes
    assert (attribute.optional, attribute.unknown) == (True, "blank")


def test_cells_stay_text_and_quotes_change_nothing(read):
    cells = ["no", "NO.", "on", "010", "12:30", "0x1F", "null"]
    for mark in ("", '"', "'"):
        rows = "".join(f"  - x: {mark}{c}{mark}\n    out: {mark}true{mark}\n" for c in cells)
        columns = read(f"examples:\n{rows}  - {{x: 'no', out: false}}\n", by=read_columns)
        assert columns == {"x": [*cells, "no"], "out": [True] * 7 + [False]}
        assert read_line_numbers("s.yaml") == [2, 4, 6, 8, 10, 12, 14, 16]
    assert "`null` is a value" in rulegen.check("s.yaml").notes[0]


def test_a_key_left_out_of_a_row_is_blank_and_never_the_outcome(read):
    text = "examples:\n  - {a: 1, out: y}\n  - {out: n, size: 2}\n  - {a: 3, out: n}\n"
    columns = read(text, by=read_columns)
    assert columns == {
        "a": [1, None, 3],
        "size": [None, 2, None],
        "out": ["y", "n", "n"],
    }


def test_null_is_blank_where_it_cannot_be_a_value(read):
    text = "attributes: {a: [p]}\nexamples: [[a, b, out], [null, ~, y], [p, 1, n]]\n"
    columns = read(text, by=read_columns)
    assert columns == {"a": [None, "p"], "b": [None, 1], "out": ["y", "n"]}


def test_anchors_and_merges(read):
    columns = read(
        "attributes: {a: &levels [low, high], b: *levels}\n"
        "examples:\n  - &base {a: low, b: low, out: y}\n  - {<<: *base, b: high, out: n}\n",
        by=read_columns,
    )
    assert columns == {"a": ["low", "low"], "b": ["low", "high"], "out": ["y", "n"]}


@pytest.mark.parametrize(
    "cell", [">5", ">= 5", "> 5", "!= 5", "!red", "[1..5]", "[1..5)", "*", "-", "&a", "#1", "*x"]
)
def test_a_cell_that_yaml_takes_for_syntax_must_be_quoted(read, cell):
    error = expect_error(
        read, f"title: 日本語 é\ntable:\n  - x: 1\n    out: y\n  - x: {cell}\n    out: n\n"
    )
    assert "in quotes" in error.remedy
    assert "column" in error.problem
    assert error.place.line in ({5, 6} if cell == "[1..5)" else {5})


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [
        ("title: 日本語\ntable:\n  - {é: , x: red, green, out: y}\n", 3, "comma before `green`"),
        ("table:\n  - {x: 0,45, out: y}\n", 2, "comma before `45`"),
        ("table:\n  - [x, out]\n  - [red, green, y]\n", 3, "3 cells"),
        ("table:\n  - {x: 1, x: 2, out: y}\n", 2, "`x` is here twice"),
        (ROWS + "title: !!python/object/apply:os.getcwd []\n", 5, "tag"),
        (ROWS + "---\nname: b\n", 6, "second YAML document"),
        (ROWS + "attributes:\n\tx: number\n", 6, "not tabs"),
        (ROWS + "title: a\x00b\n", 5, "control character"),
        (ROWS + "metod: id3\n", 5, "Did you mean `method`?"),
        (ROWS + "method: id4\n", 5, "Did you mean `id3`?"),
        (ROWS + "max_rules: 0\n", 5, "above 0"),
        (ROWS + "outcome: outt\n", 5, "Did you mean `out`?"),
        (ROWS + "outcome: [x, out]\n", 5, "one outcome"),
        (ROWS + "outcome: out\nignore: [OUT]\n", 5, "both"),
        (ROWS + "hit_policy: first\n", 5, "goes with `table`"),
        (ROWS + "table: t.tsv\n", 5, "exactly one"),
        (ROWS + "costs: {yes: 2}\n", 5, "not an outcome"),
        (ROWS + "costs: {y: -2}\n", 5, "above 0"),
        (ROWS + "weight: x\n", 2, "two columns"),
        (ROWS + "encoding: klingon\n", 5, "`encoding`"),
        (ROWS + "encoding: hex\n", 5, "`encoding`"),
        (ROWS + "date_format: '%d/%m'\n", 5, "`date_format`"),
        (ROWS + "name: random\n", 5, "shadow"),
        (ROWS + "attributes:\n  xx: number\n", 6, "Did you mean `x`?"),
        (ROWS + "attributes:\n  x:\n    typ: number\n", 7, "Did you mean `type`?"),
        (ROWS + "attributes:\n  x: [a, b, a]\n", 6, "twice"),
        (ROWS + "attributes:\n  x: ordered\n", 6, "no `values`"),
        (ROWS + "attributes:\n  x: {min: 5, max: 1}\n", 6, "no value from"),
        (ROWS + "attributes:\n  x: {type: integer, max: 1e17}\n", 6, "too large"),
        (ROWS + "attributes:\n  x: {type: number, values: [1]}\n", 6, "cannot list"),
        (ROWS + "attributes:\n  x: {type: date, open: true}\n", 6, "cannot be `open`"),
        (ROWS + "expect:\n  - {x: a}\n", 6, "has no `out`"),
        (ROWS + "expect:\n  - {x: c, out: y}\n", 6, "must be a or b"),
        (ROWS + "expect:\n  - {x: a, out: y}\n  - {xx: a, out: y}\n", 7, "Did you mean `x`?"),
        ("examples:\n- {colour: a, o: y}\n- {colour: b, o: n}\n- {color: a, o: y}\n", 4, "mean"),
        ("table:\n- {age: 1, o: a}\n- {Age: 2, o: b}\n", 3, "Did you mean `age`?"),
        (
            "table:\n" + "- {income: 1, o: a}\n- {x: 1, o: a}\n" * 2 + "- {incme: 2, o: b}\n",
            6,
            "Did you mean `income`?",
        ),
        ("table:\n- x: a\n  out: Class #1\n", 3, "`#1` for a comment"),
        ("examples: nowhere.tsv\n", 1, "no file"),
        ("examples: []\n", 1, "must be the path"),
        ("- a\n- b\n", None, "mapping"),
        ("# nothing\n", None, "empty"),
    ],
)
def test_a_fault_names_its_line_and_a_remedy(read, text, line, expected):
    error = expect_error(read, text)
    assert expected in str(error)
    assert (error.place.file, error.place.line, bool(error.remedy)) == ("s.yaml", line, True)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("random.yaml", "random_rules"),
        ("pytest.yaml", "pytest_rules"),
        ("class.yml", "class_"),
        ("2024 Loans (final).YAML", "rules_2024_loans_final"),
        ("融資.yaml", "融資"),
    ],
)
def test_the_name_is_safe_to_import(read, file, name):
    assert read(ROWS, file).name == name


def test_a_name_cannot_leave_the_directory(read):
    assert read(ROWS + "name: ../../x\n").name == "x"


def test_a_real_validator_tells_good_specs_from_bad(cli):
    schema = json.loads(cli("init", "--schema").out)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)

    def is_valid(text):
        return validator.is_valid(json.loads(json.dumps(yaml.safe_load(text), default=str)))

    shipped = [path.read_text(encoding="utf-8") for path in RULES.glob("*.yaml")]
    assert all(map(is_valid, [ROWS, EVERY_KEY, *shipped]))
    faults = ["metod: id3", "method: id4", "table: t.tsv", "attributes: {x: {typ: number}}"]
    assert not any(is_valid(ROWS + fault) for fault in faults)
