"""The `dmn` target, and `init` on a DMN file: read back, and judged by software of others."""

import datetime as dt
import re
import shutil
import sqlite3
from contextlib import closing
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import pytest
from hypothesis import Phase, assume, given, settings

import rulegen
from rulegen.data.cells.scalars import clean_text
from rulegen.datatypes.regions import StepLimitExceededError
from rulegen.expr.library.durations import find_duration_type
from rulegen.testing import boundary_records
from tests.dmn.writing import CAMUNDA_8, DROOLS
from tests.export.test_documents import ORDERS
from tests.helpers import RULES, import_file
from tests.policies.drawing import as_record, policies
from tests.strategies import models, texts

HERE = Path(__file__).parent
SPECS = [
    HERE / "awkward.yaml",
    HERE / "no_match.yaml",
    *(
        RULES / f"{name}.yaml"
        for name in ("lenses", "loan", "late_fee", "warning_score", "lending")
    ),
]
TEXTS = texts.filter(lambda text: text == clean_text(text) and min(text) >= " ")
"""No spec gives a name or a value that is not clean, and XML has no control characters."""
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
DRAW = """async (xml) => {
    document.body.innerHTML = '<div id="canvas" style="height: 800px"></div>';
    const viewer = new DmnJS({container: "#canvas"});
    const {warnings} = await viewer.importXML(xml);
    const count = (selector) => document.querySelectorAll(selector).length;
    const drawn = {shapes: count(".djs-shape"), edges: count(".djs-connection"), rules: 0};
    for (const view of viewer.getViews().filter((each) => each.type === "decisionTable")) {
        warnings.push(...(await viewer.open(view)).warnings);
        drawn.rules += count("tbody tr");
    }
    return {...drawn, warnings: warnings.map((each) => each.message)};
}"""

train_cached = cache(rulegen.train)


def export_xml(model):
    with TemporaryDirectory() as directory:
        rulegen.build(model, directory, targets=["dmn"])
        return Path(directory, f"{model.name}.dmn").read_bytes().decode()


def read_back(model, directory):
    (path := directory / "back.dmn").write_text(export_xml(model), encoding="utf-8")
    return rulegen.train(path)


def compute_outcomes(model, record):
    try:
        return {name: step.outcome for name, step in model.explain(record).steps.items()}
    except ValueError:
        return None


def measure_duration(text):
    """Return the months or the seconds of `text`. Java gives a sign to each of its fields."""
    sizes = {"D": 86400, "H": 3600, "M": 60, "S": 1}
    sizes = sizes if re.search("[DT]", text) else {"Y": 12, "M": 1}
    total = sum(int(count) * sizes[unit] for count, unit in re.findall(r"(-?\d+)(\D)", text))
    return -total if text.startswith("-") else total


def matches_json(actual, expected):
    """Compare an engine's JSON value, with its 34-digit decimals, to rulegen's `expected`."""
    if isinstance(expected, tuple):
        items = actual
        if isinstance(actual, dict):
            fields = {key.lower(): value for key, value in actual.items()}
            items = [fields[field] for field in expected._fields]
        elif actual is None and hasattr(expected, "_fields"):  # A blank record is null in FEEL.
            return all(field == () or matches_json(None, field) for field in expected)
        return (
            isinstance(items, list)
            and len(items) == len(expected)
            and all(map(matches_json, items, expected, strict=True))
        )
    if type(expected) in {int, float}:
        return actual == pytest.approx(expected, rel=1e-9)
    if isinstance(expected, str) and find_duration_type(expected):
        return isinstance(actual, str) and measure_duration(actual) == measure_duration(expected)
    if isinstance(expected, dt.datetime):  # Java omits the seconds if they are 0.
        return isinstance(actual, str) and dt.datetime.fromisoformat(actual) == expected
    return actual == (expected.isoformat() if hasattr(expected, "isoformat") else expected)


def get_feel_names(xml):
    """Return the FEEL name of each input and decision in `xml`, by its name in the model."""
    return {
        element.get("{urn:rulegen:dmn:1}name", element.get("name")): element.get("name")
        for element in ElementTree.fromstring(xml)
        if element.tag.endswith(("}inputData", "}decision"))
    }


def assert_drools_agrees(drools, model, records):
    """Assert that Drools computes every result of `model` from its DMN export, for `records`."""
    xml = export_xml(model)
    names = get_feel_names(xml)
    for record in records:
        actual = drools.evaluate(xml, {names[name]: value for name, value in record.items()})
        expected = model.run(record)[0]
        for decision_name, decision in model.decisions.items():
            # A table that aggregates several outputs has one DMN decision for each.
            result_names = [result.name for result in decision.results]
            for name in [decision_name] if decision_name in names else result_names:
                assert matches_json(actual[names[name]], expected[name]), (name, record, actual)


def draw_records(model, count):
    """Return up to `count` valid boundary records of `model`."""
    records = []

    @settings(max_examples=count)
    @given(boundary_records(model))
    def append_record(record):
        if compute_outcomes(model, record):
            records.append(record)

    append_record()
    return records


@pytest.mark.parametrize(
    "spec",
    [*(pytest.param(spec, marks=pytest.mark.slow) for spec in SPECS[:-1]), SPECS[-1]],
    ids=lambda spec: spec.stem,
)
def test_it_reads_back_with_no_difference(spec, tmp_path):
    model = train_cached(spec)
    back = read_back(model, tmp_path)
    assert not rulegen.diff(model, back)
    assert (back.title, back.linked) == (model.title, model.linked)
    assert {rule.id for rule in back.rules} == {rule.id for rule in model.rules}


@pytest.mark.slow
def test_unknown_text_counts_as_blank_in_an_engine_too(drools, tmp_path):
    rows = [["job", "band"], ["clerk", "low"], ["cook, blank", "high"]]
    model = rulegen.train({"table": rows, "unknown": "blank"})
    records = [{"job": job} for job in ("clerk", "pilot", None)]
    answers = [drools.evaluate(export_xml(model), record) for record in records]
    assert [answer["band"] for answer in answers] == ["low", "high", "high"]
    assert not rulegen.diff(model, read_back(model, tmp_path))


@pytest.mark.slow
@settings(max_examples=25)
@given(models(text=TEXTS))
def test_drawn_tables_read_back(tmp_path_factory, model):
    assume(
        all(attribute.unknown != "blank" for attribute in model.attributes)
    )  # In a spec, all or none are.
    try:
        back = read_back(model, tmp_path_factory.mktemp("table"))
    except rulegen.FindingsError as error:  # These rules were never audited.
        assume({finding.kind for finding in error.findings} - {"dead", "gap"})
        raise
    assert not rulegen.diff(model, back)


@pytest.mark.slow
@settings(max_examples=15)
@given(policies())
def test_drawn_policies_read_back(tmp_path_factory, drawn):
    try:
        model = drawn.train()
        back = read_back(model, tmp_path_factory.mktemp("policy"))
    except StepLimitExceededError:
        assume(False)
    for record in map(as_record, drawn.records):
        expected, actual = compute_outcomes(model, record), compute_outcomes(back, record)
        assert (actual and {name: actual[name] for name in model.decisions}) == expected


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.stem)
def test_drools_decides_the_same(spec, drools):
    model = train_cached(spec)
    records = draw_records(model, 40)
    assert len(records) > 5
    assert_drools_agrees(drools, model, records)


@pytest.mark.slow
def test_drools_decides_the_same_when_no_rule_or_equal_rules_match(drools):
    records = [{"age": age, "base fare": 2.5} for age in (5, 6, 40, 95)]
    assert_drools_agrees(drools, train_cached(HERE / "no_match.yaml"), records)


@pytest.mark.slow
def test_drools_negates_a_part_of_a_computed_date(drools):
    model = rulegen.train(
        {"attributes": {"n": "integer"}, "decisions": {"y": "-date(2000 + n, 2, 2).year"}}
    )
    assert_drools_agrees(drools, model, [{"n": 31}])


@pytest.mark.slow
@settings(max_examples=60, phases=[Phase.generate])
@given(policies())
def test_drools_decides_drawn_policies_the_same(drools, drawn):
    try:
        model = drawn.train()
    except StepLimitExceededError:
        assume(False)
    records = [
        record for record in map(as_record, drawn.records) if compute_outcomes(model, record)
    ]
    assert_drools_agrees(drools, model, records[:10])


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.stem)
def test_names_are_identifiers_as_camunda_requires(spec):
    names = get_feel_names(export_xml(train_cached(spec))).values()
    assert [name for name in names if not re.fullmatch(r"[^\W\d]\w*", name)] == []


@pytest.mark.slow
@pytest.mark.parametrize("marker", [DROOLS, CAMUNDA_8], ids=["drools", "camunda8"])
@pytest.mark.parametrize("spec", SPECS[:2], ids=lambda spec: spec.stem)
def test_it_reads_back_the_same_with_an_engines_semantics(spec, marker, tmp_path):
    model, path = train_cached(spec), tmp_path / "back.dmn"
    path.write_text(export_xml(model).replace("<definitions ", f"<definitions {marker} "), "utf-8")
    assert not rulegen.diff(model, rulegen.train(path))


def test_a_ranking_that_camunda_8_would_misread_is_written_as_first():
    grades = [f"grade {index}" for index in range(12)]
    rows = [["score", "grade"], ["> 0", grades[10]], ["> 5", grades[2]], ["<= 0", grades[11]]]
    spec = {"table": rows, "hit_policy": "priority", "attributes": {"grade": grades}}
    assert 'hitPolicy="FIRST"' in export_xml(rulegen.train(spec))


@pytest.mark.slow
def test_it_is_valid_against_the_schema(need, find_npm_package):
    need(find_spec("lxml"), "lxml")
    from lxml import etree

    schema = etree.XMLSchema(
        file=str(find_npm_package("dmn-moddle") / "resources/dmn/xsd/DMN13.xsd")
    )
    for spec in (*SPECS, ORDERS):
        assert schema.validate(etree.fromstring(export_xml(train_cached(spec)).encode())), (
            schema.error_log
        )


@pytest.mark.slow
def test_dmn_js_draws_it(need, find_npm_package):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium and find_spec("playwright"), "Chromium with Playwright")
    script = find_npm_package("dmn-js") / "dist/dmn-viewer.production.min.js"
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.add_script_tag(path=script)
        for xml in (export_xml(train_cached(spec)) for spec in (*SPECS[:3], SPECS[-1])):
            tags = {"shapes": "<variable ", "edges": "Requirement id=", "rules": "<rule "}
            expected = {what: xml.count(tag) for what, tag in tags.items()}
            assert page.evaluate(DRAW, xml) == expected | {"warnings": []}


def test_init_converts_a_file_that_has_a_fault(cli):
    shutil.copy(HERE / "shipping.dmn", ".")
    assert "Wrote shipping.yaml and 1 table." in cli("init", "shipping.dmn").out
    assert "shipping.carriage.tsv has a gap" in cli("build", "shipping.yaml").out
    assert cli("diff", "shipping.dmn", "shipping.yaml", "--gaps", "blank").status == 0


def test_init_keeps_its_flags_and_the_files_that_are_there(cli):
    table = Path("own.carriage.tsv")
    table.write_text("mine")
    command = (
        "init",
        HERE / "shipping.dmn",
        "-o",
        "own.yaml",
        "--gaps",
        "blank",
        "--unknown",
        "blank",
    )
    assert (cli(*command).status, table.read_text(), Path("own.yaml").exists()) == (
        2,
        "mine",
        False,
    )
    assert cli(*command, "--force").status == 0
    assert not rulegen.diff(
        rulegen.train(HERE / "shipping.dmn", gaps="blank", unknown="blank"), "own.yaml"
    )


@pytest.mark.slow
@pytest.mark.parametrize("out", ["back.yaml", "-"])
def test_init_gives_back_what_the_target_wrote(cli, out):
    Path("all.dmn").write_text(export_xml(train_cached(SPECS[0])), encoding="utf-8")
    result = cli("init", "all.dmn", "-o", out)
    if out == "-":
        Path("back.yaml").write_text(result.out, encoding="utf-8")
    assert rulegen.train("back.yaml").fingerprint == rulegen.train("all.dmn").fingerprint


def test_a_whole_number_as_text_is_alike_in_the_module_and_in_sql(tmp_path):
    model = rulegen.train({"attributes": {"n": "integer"}, "decisions": {"text": "string(n)"}})
    numbers = [0, 7, -10, 1_000_203, 10**15 - 1, 10**15]
    expected = [*map(str, numbers[:-1]), None]
    rulegen.build(model, tmp_path, targets=["python", "sql:sqlite"])
    module = import_file(tmp_path / "rules.py")
    assert [module.decide(n=n) for n in numbers] == expected
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table cases (n integer)")
        database.executemany("insert into cases values (?)", zip(numbers))
        query = (tmp_path / "rules.sqlite.sql").read_text("utf-8")
        assert dict(database.execute(query)) == dict(zip(numbers, expected, strict=True))
