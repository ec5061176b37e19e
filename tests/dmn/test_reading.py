"""A DMN file decides as the standard says that it does."""

import datetime as dt
from pathlib import Path

import pytest

import rulegen
from tests.dmn.writing import (
    AS_ENGINE,
    make_component,
    make_context,
    make_decision,
    make_element,
    make_input,
    make_invocation,
    make_item,
    make_knowledge,
    make_literal,
    make_table,
    write_dmn,
)

SHIPPING = Path(__file__).with_name("shipping.dmn")
N = make_input("n", "number")


@pytest.fixture
def train_dmn(tmp_path):
    return lambda *parts, more="", **keys: rulegen.train(
        write_dmn(tmp_path, *parts, namespaces=more), **keys
    )


def classify_each(model, name, *values):
    return [model.classify({name: value}) for value in values]


@pytest.mark.parametrize(
    "xmlns",
    [
        "http://www.omg.org/spec/DMN/20151101/dmn.xsd",
        "http://www.omg.org/spec/DMN/20180521/MODEL/",
        "https://www.omg.org/spec/DMN/20191111/MODEL/",
        "https://www.omg.org/spec/DMN/20211108/MODEL/",
        "https://www.omg.org/spec/DMN/20230324/MODEL/",
        "https://www.omg.org/spec/DMN/20240513/MODEL/",
        "https://www.omg.org/spec/DMN/",
    ],
)
def test_every_version(tmp_path, xmlns):
    path = write_dmn(
        tmp_path, make_input("n", "feel:number"), make_decision("twice", "n * 2"), xmlns=xmlns
    )
    assert rulegen.train(path).classify({"n": 4}) == 8


@pytest.mark.parametrize(
    ("policy", "aggregation", "expected"),
    [
        ("FIRST", None, [None, 20, 20, 10]),
        ("PRIORITY", None, [None, 20, 30, 10]),
        ("RULE ORDER", None, [(), (20,), (20, 30), (10,)]),
        ("COLLECT", None, [(), (20,), (20, 30), (10,)]),
        ("OUTPUT ORDER", None, [(), (20,), (30, 20), (10,)]),
        ("COLLECT", "SUM", [None, 20, 50, 10]),
        ("COLLECT", "COUNT", [0, 1, 2, 1]),
        ("COLLECT", "MIN", [None, 20, 20, 10]),
        ("COLLECT", "MAX", [None, 20, 30, 10]),
    ],
)
def test_hit_policies(train_dmn, policy, aggregation, expected):
    rules = "[1..2] | 20", "[2..3] | 30", "> 3 | 10"
    keys = {"policy": policy, "aggregation": aggregation, "values": {"out": "30, 10, 20"}}
    logic = make_table({"n": "number"}, {"out": "number"}, *rules, **keys)
    assert (
        classify_each(train_dmn(N, make_decision("d", logic), **AS_ENGINE), "n", 0, 1, 2, 4)
        == expected
    )


@pytest.mark.parametrize(("policy", "kinds"), [("UNIQUE", {"overlap"}), ("ANY", set())])
def test_only_unique_forbids_rules_that_agree(train_dmn, policy, kinds):
    logic = make_table({"n": "number"}, {"out": None}, "<= 1 | true", ">= 1 | true", policy=policy)
    try:
        assert train_dmn(N, make_decision("d", logic)).classify({"n": 1}) is True
        actual = set()
    except rulegen.FindingsError as error:
        actual = {finding.kind for finding in error.findings}
    assert actual == kinds


def test_priority_goes_by_the_outputs_that_list_values(train_dmn):
    rules = '> 0 | "a" | false', '> 5 | "b" | true'
    keys = {"policy": "PRIORITY", "values": {"ok": "true, false"}, "defaults": {"tag": '"none"'}}
    model = train_dmn(
        N, make_decision("d", make_table({"n": None}, {"tag": None, "ok": None}, *rules, **keys))
    )
    assert classify_each(model, "n", 0, 1, 6) == [("none", None), ("a", False), ("b", True)]


def test_text_is_kept_to_the_letter(train_dmn):
    texts = [
        "Yes",
        "yes",
        " padded ",
        "",
        "blank",
        "N/A",
        "007",
        "= 1",
        "-",
        "a, b",
        "x\u00a0y",
        "Yess",
    ]
    rules = (f'"{text}" | "{text}"' for text in texts)
    first = make_decision("first", make_table({"s": "string"}, {"out": "string"}, *rules))
    second = make_decision(
        "second", make_table({"first": None}, {"out": None}, '"yes" | 1', '"N/A" | 2'), "first"
    )
    model = train_dmn(
        make_input("s", "string"), first, second, outcome=["first", "second"], **AS_ENGINE
    )
    expected = [(text, {"yes": 1, "N/A": 2}.get(text)) for text in texts]
    assert classify_each(model, "s", *texts, "YES") == [*expected, (None, None)]


def test_a_list_is_not_taken_for_a_text_that_looks_like_it(train_dmn):
    second = make_decision(
        "second", make_table({"first": None}, {"out": None}, '"a", "b" | 1'), "first"
    )
    parts = (
        make_input("s", "string"),
        make_decision("first", 'if s = "" then "a, b" else s'),
        second,
    )
    assert classify_each(train_dmn(*parts, gaps="blank"), "s", "", "a") == [None, 1]


def test_letter_case_matters_between_decisions(train_dmn):
    first = make_decision(
        "first", make_table({"n": None}, {"out": None}, '< 0 | "Low"', '>= 0 | "High"')
    )
    logic = make_table({"first": None}, {"out": None}, '"low", "High" | 1')
    model = train_dmn(N, first, make_decision("second", logic, "first"), gaps="blank")
    assert classify_each(model, "n", -1, 1) == [None, 1]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("not(1)", [True, None, True]),
        ("!= 1", [True, None, True]),
        ("not(< 2)", [None, None, True]),
        ("not(null)", [None, True, True]),
        ("null, 3", [True, None, True]),
        ("]1..3]", [None, None, True]),
        ("[1..3[", [None, True, None]),
        ("1,300", [None, True, None]),
        ("? * 2 > 4 or ? = null", [True, None, True]),
        ("< 1 + 1", [None, True, None]),
        ("[limit..limit * 2]", [None, None, True]),
        ("< limit", [None, True, None]),
        ("limit + 1", [None, None, True]),
        ("not(limit - 1)", [True, None, True]),
        ("limit > 1", [True, True, True]),
    ],
)
def test_cells_on_null_one_and_three(train_dmn, cell, expected):
    logic = make_table({"n": "number"}, {"out": "boolean"}, f"{cell} | true")
    model = train_dmn(N, make_input("limit", "number"), make_decision("d", logic), **AS_ENGINE)
    assert [model.classify({"n": n, "limit": 2}) for n in (None, 1, 3)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n = 2", [False, True]),
        ("n != 2", [True, False]),
        ("n = n + 0", [True, True]),
        ("n in (1, 2)", [False, True]),
        ("not(n = 3)", [True, True]),
        ("n > 1", [None, True]),
        ("-n ** 2", [None, 4]),
        ("n ** 3 ** 2", [None, 64]),
        ("n ** -1 ** 2", [None, 0.25]),
        ("max(n,100)", [None, 100]),
        ("round half up(n * 1.25, 0) + decimal(n * 1.25, 0)", [None, 5]),
        ("mean([n, 4]) + sqrt(n * 8)", [None, 7]),
        ("even(n)", [None, True]),
        ("get or else(n, 7)", [7, 2]),
        ("if n > 1 then n else 1", [1, 2]),
        ("null", [None, None]),
        ('"n is " + string(floor(n) - 1204)', [None, "n is -1202"]),
        ('(date(2030, 3, n) - @"2030-02-01").days', [None, 29]),
        ('years and months duration(date("2000-03-03"), date(2030, 3, n)).years', [None, 29]),
        ('years and months duration(date("2000-03-03"), date(2030, 3, n)).months', [None, 11]),
    ],
)
def test_formulas_on_null_and_two(train_dmn, text, expected):
    assert (
        classify_each(train_dmn(N, make_decision("d", text), **AS_ENGINE), "n", None, 2) == expected
    )


def test_the_sum_of_an_empty_list_is_null(train_dmn):
    listed = make_decision(
        "all", make_table({"n": None}, {"out": None}, "> 0 | 1", "> 1 | 2", policy="COLLECT")
    )
    assert classify_each(
        train_dmn(N, listed, make_decision("d", "sum(all)", "all")), "n", 0, 2
    ) == [None, 3]


def test_an_input_is_required_unless_it_is_tested_for_null():
    model = rulegen.train(SHIPPING, gaps="allow")
    record = {"Parcel.Zone": "abroad", "Parcel.Weight": 40, "Parcel.Declared value": None}
    assert model.classify(record) == 30
    assert model.classify(record | {"Parcel.Declared value": 300}) == 32
    for invalid in ({"Parcel.Weight": None}, {"Parcel.Weight": 0}, {"Parcel.Zone": "moon"}):
        with pytest.raises(ValueError, match="must be"):
            model.classify(record | invalid)


def test_a_gap_is_found_with_its_lines():
    with pytest.raises(rulegen.FindingsError) as caught:
        rulegen.train(SHIPPING)
    (gap,) = caught.value.findings
    assert (gap.example["Parcel.Weight"], gap.example["Parcel.Zone"]) == (20, "abroad")
    assert {32, 38} <= {location.line for location in gap.places}


def test_ids_and_annotations_reach_the_sheet(cli):
    assert cli("build", SHIPPING, "--gaps", "blank", "-o", "out").status == 0
    sheet = Path("out/shipping.rules.txt").read_text(encoding="utf-8")
    assert "One price & no scales" in sheet
    assert "heavy" in sheet
    assert cli("check", SHIPPING, "-o", "out").status == 0


@pytest.mark.parametrize(
    ("description", "note"),
    [
        ("<p><b>Fees</b>&nbsp;&amp; tax</p><p>per parcel</p>", "Fees & tax per parcel"),
        ("a <b and c> d", "a <b and c> d"),
    ],
)
def test_notes_have_no_markup_and_no_generated_ids(description, note, tmp_path):
    decision, long_id = '<decision id="carriage" name="Carriage">', "_" + "A" * 36
    text = SHIPPING.read_text("utf-8").replace('id="heavy"', f'id="{long_id}"')
    text = text.replace(decision, f"{decision}<description><![CDATA[{description}]]></description>")
    (path := tmp_path / "shipping.dmn").write_text(text, "utf-8")
    carriage = rulegen.train(path, gaps="blank").decisions["Carriage"]
    assert carriage.note == note
    assert long_id in text and not any(long_id in rule.note for rule in carriage.rules)


def test_contexts_invocations_and_calls(train_dmn):
    band = make_knowledge(
        "band", ["x"], make_table({"x": None}, {"out": None}, "< 10 | 1", ">= 10 | 2")
    )
    scale = make_knowledge("scale", ["x", "by"], make_context("scaled + band(x)", scaled="x * by"))
    logic = make_context(
        a=make_invocation("scale", x="n + 1", by="100"),
        b=make_context(c="scale(by: 2, x: a)", d="band(n)"),
    )
    model = train_dmn(
        N,
        band,
        scale,
        make_decision("parts", logic),
        make_decision("sum", "parts.a + parts.b.c", "parts"),
        outcome=["parts", "sum"],
    )
    assert model.final == ("parts.a", "parts.b.c", "parts.b.d", "sum")
    assert model.classify({"n": 9}) == (1002, 2006, 1, 3008)


def test_a_boxed_conditional(train_dmn):
    parts = (
        make_element(tag, make_literal(text))
        for tag, text in {"if": "n > 0", "then": "1", "else": "2"}.items()
    )
    assert classify_each(
        train_dmn(N, make_decision("d", make_element("conditional", *parts))), "n", 5, -5
    ) == [1, 2]


def test_names_with_signs_in_them(train_dmn):
    inputs = (
        make_input("a", "number"),
        make_input("b", "number"),
        make_input("a-b", "number"),
        make_input("A", "number"),
    )
    model = train_dmn(*inputs, make_decision("Is it?", "a-b + (a - b) * A"))
    assert model.classify({"a": 5, "b": 3, "a-b": 100, "A": 7}) == 114


def test_imports_from_beside_the_file(tmp_path):
    person = make_item("tPerson", None, None, make_component("born", "date"))
    shared = person, make_input("today", "date"), make_knowledge("double", ["x"], "x * 2")
    write_dmn(tmp_path, *shared, make_decision("year", "today.year"), name="shared")
    imported = make_element("import", name="lib", namespace="urn:shared")
    needs = make_element(
        "knowledgeRequirement", make_element("requiredKnowledge", href="urn:shared#double")
    )
    age = make_decision(
        "age", needs + make_literal("lib.double(lib.year - who.born.year)"), "urn:shared#year"
    )
    model = rulegen.train(write_dmn(tmp_path, imported, make_input("who", "lib.tPerson"), age))
    assert model.classify({"who.born": dt.date(2000, 5, 1), "lib.today": dt.date(2030, 1, 1)}) == 60


def test_an_output_may_have_an_inputs_name(train_dmn):
    logic = make_table(
        {"rate": None, "id": None},
        {"Rate": None, "id": None},
        "> 1 | - | 1 | id",
        "<= 1 | 7 | 2 | 0",
    )
    model = train_dmn(
        make_input("rate", "number"),
        make_input("id", "number"),
        make_decision("d", logic),
        gaps="blank",
    )
    assert [model.classify({"rate": rate, "id": 7}) for rate in (2, 1)] == [(1, 7), (2, 0)]


def test_a_table_that_tests_nothing(train_dmn):
    logic = make_table({"": "string"}, {"kind": "string"}, ' | "a"', '- | "b"', policy="COLLECT")
    assert train_dmn(make_decision("kinds", logic)).classify({}) == ("a", "b")


def test_exact_numbers_are_not_taken_for_the_ends_of_a_range(train_dmn):
    logic = make_table(
        {"from": "number", "to": "number"}, {"fare": "number"}, "1 | 5 | 10", "6 | 9 | 20"
    )
    model = train_dmn(make_decision("fare", logic), gaps="blank")
    assert [model.classify({"from": 1, "to": to}) for to in (5, 4)] == [10, None]


def test_findings_give_the_decision_the_rule_and_the_line(cli, tmp_path):
    gap = cli("check", SHIPPING).out
    assert "has a gap in `Carriage`, next to lines 32 and 38 (rules 2 and 3)" in gap
    logic = make_table({"n": "number"}, {"out": "number"}, "<= 1 | 1", ">= 1 | 2")
    clash = cli("check", write_dmn(tmp_path, N, make_decision("d", logic))).out
    assert "rules.dmn:8 (rule 2 of `d`) disagree" in clash


def test_a_sum_that_always_has_a_rule_gets_no_warning(cli, tmp_path):
    keys = {"policy": "COLLECT", "aggregation": "SUM"}
    logic = make_table({"n": "number"}, {"out": "number"}, "<= 1 | 1", ">= 1 | 2", **keys)
    result = cli("build", write_dmn(tmp_path, N, make_decision("d", logic)))
    assert (result.status, "warning" in result.out + result.err) == (0, False)
