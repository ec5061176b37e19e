"""A DMN file has the semantics of the engine that it names."""

import pytest

import rulegen
from tests.dmn.writing import (
    AS_ENGINE,
    CAMUNDA,
    CAMUNDA_8,
    DROOLS,
    make_decision,
    make_element,
    make_input,
    make_literal,
    make_table,
    write_dmn,
)

STANDARD = ""
X = {"x": "integer"}
TIERS = make_table(X, {"tier": "string"}, '>= 1000 | "gold"', '<= 999 | "basic"')


@pytest.fixture
def build_model(tmp_path):
    def build(marker, *parts, **options):
        return rulegen.train(write_dmn(tmp_path, *parts, namespaces=marker), **options)

    return build


def classify_each(model, *values, **other_inputs):
    return [model.classify({"x": value, **other_inputs}) for value in values]


def add_variable(name, logic):
    return make_element("variable", name=name) + logic


# Engine detection


@pytest.mark.parametrize(
    ("marker", "expected"),
    [
        (STANDARD, "none"),
        (DROOLS, "none"),
        (f"{CAMUNDA} {CAMUNDA_8}", "none"),
        (CAMUNDA, None),
        ('xmlns:operaton="http://operaton.org/schema/1.0/dmn"', None),
        ('xmlns:fluxnova="http://fluxnova.finos.org/schema/1.0/dmn"', None),
        (CAMUNDA_8.replace("Cloud", "Platform"), None),
    ],
)
def test_only_camunda_7_and_its_forks_ignore_defaults(build_model, marker, expected):
    logic = make_table(X, {"y": "string"}, '> 5 | "big"', defaults={"y": '"none"'})
    model = build_model(marker, make_decision("A", logic), gaps="blank")
    assert classify_each(model, 1, 6) == [expected, "big"]


# Binding


@pytest.mark.parametrize("alias", ["A", "variable"])
def test_camunda_7_binds_only_output_names(build_model, alias):
    fees = add_variable("variable", make_table(X, {"fee": "integer"}, "- | 20"))
    model = build_model(
        CAMUNDA, make_decision("A", fees), make_decision("B", f"{alias} + fee", "A")
    )
    assert model.classify({alias: 5000}) == 5020


def test_camunda_7_binds_the_variable_of_a_literal_expression(build_model):
    parts = (
        make_decision("A", add_variable("twice", make_literal("x * 2"))),
        make_decision("B", "twice + A", "A"),
    )
    assert build_model(CAMUNDA, *parts).classify({"x": 4, "A": 100}) == 108


def test_camunda_8_binds_the_variable_or_else_the_id(build_model):
    prices = make_table(X, {"price": "number"}, "- | 5")
    by_id = make_decision("base", prices).replace('name="base"', 'name="title"')
    model = build_model(CAMUNDA_8, by_id, make_decision("total", "price + base + title", "base"))
    assert model.classify({"price": 100, "title": 1000}) == 1105
    by_variable = make_decision("base", add_variable("fee", prices))
    model = build_model(CAMUNDA_8, by_variable, make_decision("total", "fee + base", "base"))
    assert model.classify({"base": 100}) == 105


@pytest.mark.parametrize("marker", [STANDARD, DROOLS])
def test_other_engines_refuse_an_output_name(build_model, marker):
    with pytest.raises(rulegen.RulegenError, match="write `A`"):
        build_model(marker, make_decision("A", TIERS), make_decision("B", "tier", "A"))


@pytest.mark.parametrize("options", [{}, AS_ENGINE])
def test_camunda_7_sees_transitive_requirements(build_model, options):
    rates = make_table({"tier": "string"}, {"rate": "integer"}, '"gold" | 10', '"basic" | 0')
    last = make_decision("C", 'tier = "gold" and rate > 5', "B")
    parts = make_decision("A", TIERS), make_decision("B", rates, "A"), last
    model = build_model(CAMUNDA, *parts, **options)
    assert model.inputs == ("x",)
    assert classify_each(model, 5000, 5) == [True, False]


def test_camunda_7_sees_the_siblings_that_were_evaluated_earlier(build_model):
    parts = make_decision("B", 'tier + "!"'), make_decision("A", TIERS)
    model = build_model(CAMUNDA, *parts, make_decision("C", "B", "A", "B"))
    assert (model.inputs, model.classify({"x": 1})) == (("x",), "basic!")
    both = make_decision("C", "B", "A", "B"), make_decision("D", "B", "B", "A")
    model = build_model(CAMUNDA, *parts, *both)
    assert model.classify({"x": 1, "tier": "own"}) == ("basic!", "own!")


@pytest.mark.parametrize(
    ("rules", "table_options", "expected"),
    [
        (["> 5 | 900"], {}, [100, 900]),
        (["> 5 | null"], {}, [100, None]),
        (["> 5 | 1 / (x - 6)"], {}, [100, None]),
        (["< 5 | ", "- | x * 2"], {"policy": "FIRST"}, [100, 12]),
        (["> 5 | 7", "> 4 | 8"], {"policy": "COLLECT", "aggregation": "SUM"}, [100, 15]),
        (["> 5 | 7", "> 0 | "], {"policy": "COLLECT", "aggregation": "COUNT"}, [100, 1]),
    ],
)
def test_camunda_7_keeps_a_variable_that_no_rule_sets(build_model, rules, table_options, expected):
    limits = make_table(X, {"limit": "integer"}, *rules, **table_options)
    parts = make_decision("A", limits), make_decision("B", "limit + 0", "A")
    model = build_model(CAMUNDA, *parts, gaps="blank")
    assert classify_each(model, 1, 6, limit=100) == expected
    assert model.classify({"x": 1, "limit": None}) is None


def test_camunda_7_lets_the_last_matching_writer_win(build_model):
    overrides = make_decision("B", make_table(X, {"tier": "string"}, '7 | "staff"'))
    model = build_model(
        CAMUNDA,
        make_decision("A", TIERS),
        overrides,
        make_decision("C", "tier", "A", "B"),
        gaps="blank",
    )
    assert classify_each(model, 1, 7, 1000) == ["basic", "staff", "gold"]


@pytest.mark.parametrize(
    ("column_type", "cells", "has_gap"),
    [
        ("integer", ["<= 9", ">= 10"], False),
        ("double", ["<= 9", ">= 10"], True),
        ("double", ["< 0, > 9", "[0..9]"], False),
        ("boolean", ["true", "false"], False),
        ("string", ['"a"', 'not("a")'], False),
        ("string", ['"a"', '"b"'], True),
        ("date", ['<= date("2030-01-01")', '>= date("2030-01-02")'], False),
    ],
)
def test_a_variable_is_an_input_only_after_a_gap(build_model, column_type, cells, has_gap):
    logic = make_table({"x": column_type}, {"y": "integer"}, *(f"{cell} | 1" for cell in cells))
    model = build_model(
        CAMUNDA, make_decision("A", logic), make_decision("B", "y", "A"), gaps="blank"
    )
    assert ("y" in model.inputs) == has_gap


# Empty results


@pytest.mark.parametrize(
    ("marker", "name", "policy", "is_null"),
    [
        (STANDARD, "A", "RULE ORDER", False),
        (DROOLS, "A", "COLLECT", False),
        (DROOLS, "A", "RULE ORDER", True),
        (CAMUNDA, "y", "COLLECT", True),
        (CAMUNDA_8, "A", "COLLECT", True),
    ],
)
def test_a_list_without_a_match(build_model, marker, name, policy, is_null):
    cells = make_table({f"count({name})": None}, {"z": None}, "0 | 1", "- | 2", policy="FIRST")
    model = build_model(
        marker,
        make_decision("A", make_table(X, {"y": "string"}, '> 5 | "big"', policy=policy)),
        make_decision("size", f"count({name})", "A"),
        make_decision("has", f'list contains({name}, "big")', "A"),
        make_decision("cell", cells, "A"),
        gaps="blank",
    )
    expected = (None, None, 2) if is_null else (0, False, 1)
    assert classify_each(model, 1, 6) == [expected, (1, True, 2)]


def test_a_null_list_can_be_tested(build_model):
    model = build_model(
        CAMUNDA_8,
        make_decision("A", make_table(X, {"y": "string"}, '> 5 | "big"', policy="COLLECT")),
        make_decision("formula", "A = null", "A"),
        make_decision("negation", "null != A", "A"),
    )
    assert classify_each(model, 1, 6) == [(True, False), (False, True)]


@pytest.mark.parametrize("outputs", [["y"], ["y", "z"]])
def test_camunda_7_skips_empty_outputs(build_model, outputs):
    suffix = " | 1" if outputs[1:] else ""
    rules = f'> 5 | "big"{suffix}', f"> 0 | {suffix}"
    logic = make_table(X, dict.fromkeys(outputs), *rules, policy="COLLECT")
    model = build_model(CAMUNDA, make_decision("A", logic), make_decision("B", "count(y)", "A"))
    assert classify_each(model, 1, 6) == [None, 1]


@pytest.mark.parametrize(
    ("marker", "expected"),
    [(STANDARD, [0, 1, 3]), (DROOLS, [0, 1, 2]), (CAMUNDA, [0, 1, 3]), (CAMUNDA_8, [None, 1, 3])],
)
def test_count(build_model, marker, expected):
    rules = '> 0 | "a"', '> 5 | "a"', '> 5 | "b"'
    logic = make_table(X, {"y": "string"}, *rules, policy="COLLECT", aggregation="COUNT")
    assert classify_each(build_model(marker, make_decision("A", logic)), 0, 1, 6) == expected


def test_camunda_8_refuses_a_sole_default_of_several_outputs(build_model):
    logic = make_table(X, {"y": None, "z": None}, "> 5 | 1 | 2", defaults={"y": "0"})
    with pytest.raises(rulegen.RulegenError, match="Give every output a default"):
        build_model(CAMUNDA_8, make_decision("A", logic))


@pytest.mark.parametrize(("marker", "expected"), [(STANDARD, 2), (CAMUNDA_8, 10)])
def test_camunda_8_compares_priorities_as_text(build_model, marker, expected):
    values = {"y": ", ".join(map(str, range(11)))}
    logic = make_table(X, {"y": "number"}, "> 0 | 2", "> 5 | 10", policy="PRIORITY", values=values)
    assert (
        build_model(marker, make_decision("A", logic), gaps="blank").classify({"x": 6}) == expected
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outputs", "table_options"),
    [
        (["y"], {"policy": "COLLECT", "aggregation": "COUNT"}),
        (["y"], {"policy": "COLLECT", "aggregation": "COUNT", "defaults": {"y": "7"}}),
        (["y"], {"policy": "COLLECT", "aggregation": "SUM"}),
        (["y", "z"], {"policy": "FIRST", "defaults": {"y": "7"}}),
        (["y", "z"], {"policy": "FIRST", "defaults": {"y": "7", "z": "8"}}),
        (["y"], {"policy": "COLLECT"}),
        (["y"], {"policy": "RULE ORDER"}),
    ],
)
def test_drools_itself_agrees(drools, tmp_path, outputs, table_options):
    suffix = " | 9" if outputs[1:] else ""
    rules = (f"{rule}{suffix}" for rule in ("> 5 | 1", "> 4 | 2", "> 0 | 1"))
    logic = make_table({"x": "number"}, dict.fromkeys(outputs, "number"), *rules, **table_options)
    requirement = make_element("informationRequirement", make_element("requiredInput", href="#x"))
    is_list = table_options["policy"] != "FIRST" and "aggregation" not in table_options
    reader = "count(A)" if is_list else "A.y" if outputs[1:] else "A"
    path = write_dmn(
        tmp_path,
        make_input("x", "number"),
        make_decision("A", add_variable("A", requirement + logic)),
        make_decision("B", make_literal(reader), "A").replace(">", '><variable name="B"/>', 1),
        namespaces=DROOLS,
    )
    xml = path.read_text(encoding="utf-8")
    expected = [drools.evaluate(xml, {"x": x}, allow_errors=True)["B"] for x in (0, 1, 6)]
    assert classify_each(rulegen.train(path, gaps="blank"), 0, 1, 6) == expected


# Names that are not inputs


def test_capitalized_literals_are_constants(build_model):
    logic = make_table({"x": "boolean"}, {"y": "string"}, 'True | "yes"', "FALSE | Null")
    model = build_model(CAMUNDA, make_decision("A", logic))
    assert (model.inputs, classify_each(model, True, False)) == (("x",), ["yes", None])


@pytest.mark.parametrize(
    ("text", "remedy"),
    [("None", "Write `null`"), ("a AND b", "Write `and`"), ("If a Then 1 Else 2", "Write `if`")],
)
def test_miscased_keywords_are_refused(build_model, text, remedy):
    with pytest.raises(rulegen.RulegenError, match=remedy):
        build_model(CAMUNDA, make_decision("A", text))


@pytest.mark.parametrize("reference", ["B", "own.B"])
def test_a_file_may_import_itself(build_model, reference):
    imported = make_element("import", name="own", namespace="urn:rules")
    parts = imported, make_decision("A", reference, "urn:rules#B"), make_decision("B", '"value"')
    assert build_model(STANDARD, *parts).classify({}) == "value"


def test_a_decision_without_a_requirement_is_refused(build_model):
    with pytest.raises(rulegen.RulegenError, match="Require that decision"):
        build_model(STANDARD, make_decision("A", "B + 1"), make_decision("B", "1"))


def test_a_text_that_spells_a_name_stays_text(build_model):
    logic = make_table(
        {"x": "string"}, {"y": None}, 'not("other") | 1', "- | other", policy="FIRST"
    )
    model = build_model(CAMUNDA, make_decision("A", logic))
    assert classify_each(model, "a", "other", other=2) == [1, 2]


# Messages


def test_a_syntax_error_quotes_the_name(build_model):
    with pytest.raises(rulegen.RulegenError, match=r"`guest` cannot stand here"):
        build_model(CAMUNDA, make_decision("A", "x > 5 guest.age"))


@pytest.mark.parametrize(("second_output", "hit_policy"), [("fail", "FIRST"), ("pass", "ANY")])
def test_the_remedy_for_an_overlap_leads_to_a_build(cli, tmp_path, second_output, hit_policy):
    logic = make_table(
        X, {"y": "string"}, '> 50 | "pass"', f'- | "{second_output}"', policy="UNIQUE"
    )
    path = write_dmn(tmp_path, make_decision("A", logic), namespaces=CAMUNDA)
    output = cli("check", path).out
    assert f'`hitPolicy="{hit_policy}"`' in output
    assert "hit_policy" not in output
    path.write_text(path.read_text().replace("UNIQUE", hit_policy))
    assert cli("build", path).status == 0


def test_the_remedy_for_a_sum_of_text_names_no_spec_key(build_model):
    logic = make_table(X, {"y": "string"}, '> 5 | "big"', policy="COLLECT", aggregation="SUM")
    with pytest.raises(rulegen.RulegenError, match="remove the table's `aggregation`"):
        build_model(CAMUNDA, make_decision("A", logic))


def test_the_remedy_for_a_gap_names_no_default(cli, tmp_path):
    logic = make_table(X, {"y": "string"}, '> 5 | "big"', defaults={"y": '"none"'})
    path = write_dmn(tmp_path, make_decision("A", logic), namespaces=CAMUNDA)
    assert "Add a rule, or pass `--gaps blank`" in cli("check", path).out
    result = cli("build", path, "--gaps", "blank")
    assert "Ignored the default outputs of `A`" in result.out + result.err
