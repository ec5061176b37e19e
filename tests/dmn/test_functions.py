"""Business knowledge models, functions within FEEL, and decision services."""

import re

import pytest

import rulegen
from tests.dmn.writing import (
    AS_ENGINE,
    DROOLS,
    make_box,
    make_component,
    make_context,
    make_decision,
    make_element,
    make_input,
    make_invocation,
    make_item,
    make_literal,
    make_table,
    write_dmn,
)
from tests.helpers import import_file


def make_function(name, logic, *required, **parameters):
    """`parameters` has the type of each, or None."""
    formal = (make_element("formalParameter", name=k, typeRef=v) for k, v in parameters.items())
    parts = (
        make_element("variable", name=name),
        make_element("encapsulatedLogic", *formal, make_box(logic)),
    )
    return make_element(
        "businessKnowledgeModel", *parts, *map(require, required), name=name, id=name
    )


def require(name):
    """Return a requirement: a function's name starts with `f`, and a decision's with `d`."""
    if name.startswith("f"):
        return make_element(
            "knowledgeRequirement", make_element("requiredKnowledge", href=f"#{name}")
        )
    tag = "requiredDecision" if name.startswith("d") else "requiredInput"
    return make_element("informationRequirement", make_element(tag, href=f"#{name}"))


def make_node(name, logic, *required, type=None):
    variable = make_element("variable", name=name, typeRef=type)
    return make_element(
        "decision", variable, *map(require, required), logic and make_box(logic), name=name, id=name
    )


def make_service(name, outputs, inputs=(), decisions=(), encapsulated=()):
    tags = "outputDecision", "encapsulatedDecision", "inputDecision", "inputData"
    members = zip(tags, (outputs, encapsulated, decisions, inputs), strict=True)
    parts = (make_element(tag, href=f"#{x}") for tag, names in members for x in names)
    return make_element(
        "decisionService", make_element("variable", name=name), *parts, name=name, id=name
    )


NUMBERS = make_input("a", "number"), make_input("b", "number")
BANDS = make_table({"x": "number"}, {"rate": "number"}, "< 10 | 7301", ">= 10 | 2")
PERSON = make_item(
    "tPerson", None, None, make_component("age", "number"), make_component("pay", "number")
)
SERVICE = (
    *NUMBERS,
    make_node("dBase", "b * 100", "b", type="number"),
    make_node("dSum", "a + dBase + 7301", "a", "dBase", type="number"),
    make_node("dLarge", "dSum > 7400", "dSum", type="boolean"),
    make_service("fOne", ["dLarge"], ["a"], ["dBase"], ["dSum"]),
    make_service("fBoth", ["dSum", "dLarge"], ["a"], ["dBase"]),
)
ROW = {"a": 3, "b": 20}

# Each has a decision `d`, and the constant 7301 in a function that is called more than once.
MODELS = {
    "table": (
        [
            *NUMBERS,
            make_function("f", BANDS, x="number"),
            make_node("d", "f(a) + f(x: b)", "a", "b", "f"),
        ],
        ROW,
        7303,
    ),
    "untyped, boxed invocation": (
        [
            *NUMBERS,
            make_function("f", "x * 7301 - y", x=None, y=None),
            make_node("d1", make_invocation("f", y="a", x="1"), "a", "f"),
            make_node("d", "f(0, b) + d1", "b", "f", "d1"),
        ],
        ROW,
        7278,
    ),
    "context, and a function that calls another": (
        [
            *NUMBERS,
            make_function("f1", "x + 7301", x="number"),
            make_function(
                "f", make_context("u - v", u="f1(x * 2)", v="f1(y)"), "f1", x="number", y="number"
            ),
            make_node("d", "f(a, b) * f(b, a)", "a", "b", "f"),
        ],
        ROW,
        -14 * 37,
    ),
    "record result": (
        [
            *NUMBERS,
            make_function("f", make_context(rate=BANDS, due="rate * x"), x="number"),
            make_node("d1", "f(a)", "a", "f"),
            make_node("d", "d1.rate + d1.due + f(b).due", "b", "f", "d1"),
        ],
        ROW,
        7301 * 4 + 40,
    ),
    "table of two outputs": (
        [
            *NUMBERS,
            make_function(
                "f",
                make_table(
                    {"x": "number"},
                    {"rate": "number", "band": "string"},
                    '< 10 | 7301 | "low"',
                    '>= 10 | 2 | "high"',
                ),
                x="number",
            ),
            make_node("d", 'if f(b).band = "high" then f(a).rate else 0', "a", "b", "f"),
        ],
        ROW,
        7301,
    ),
    "record parameters": (
        [
            PERSON,
            make_input("p", "tPerson"),
            make_function("f", "if who.age < 65 then who.pay else 7301", who="tPerson"),
            make_node("d", "f(p) + f({age: 70, pay: 1})", "p", "f"),
        ],
        {"p": {"age": 30, "pay": 9}, "p.age": 30, "p.pay": 9, "p_age": 30, "p_pay": 9},
        7310,
    ),
    "lists, in a loop": (
        [
            PERSON,
            make_item("tPeople", "tPerson", isCollection="true"),
            make_input("people", "tPeople"),
            make_function("f1", BANDS, x="number"),
            make_function(
                "f", "sum(for who in group return f1(who.age) + who.pay)", "f1", group=None
            ),
            make_node("d", "f(people) + f(people[age > 10])", "people", "f"),
        ],
        {"people": [{"age": 5, "pay": 1}, {"age": 50, "pay": 10}]},
        7302 + 12 + 12,
    ),
    "null argument": (
        [
            *NUMBERS,
            make_function("f", "if x = null then 7301 else x", x="number"),
            make_node("d", "f(if a > 5 then a else null) + f(b)", "a", "b", "f"),
        ],
        ROW,
        7321,
    ),
    "function as an argument": (
        [
            *NUMBERS,
            make_function("f1", "x + 7301", x="number"),
            make_function("f", "step(step(x))", step=None, x=None),
            make_node("d", "f(f1, a) + f(function(n) n * a, b)", "a", "b", "f", "f1"),
        ],
        ROW,
        3 + 2 * 7301 + 180,
    ),
    "function in a context": (
        [*NUMBERS, make_node("d", make_context("g(a) - g(b)", g="function(n) n * 7301"), "a", "b")],
        ROW,
        -17 * 7301,
    ),
    "service": (
        [
            *SERVICE,
            make_node("d", "fBoth(a, 1).dSum + fBoth(dBase: b, a: 0).dSum", "a", "b", "fBoth"),
        ],
        ROW,
        2 * 7301 + 24,
    ),
}


@pytest.mark.parametrize("key", MODELS)
def test_a_function_stands_once(cli, tmp_path, key):
    parts, row, expected = MODELS[key]
    path, out = write_dmn(tmp_path, *parts), tmp_path / "out"
    build = rulegen.build(path, out, outcome="d", targets=["python", "text", "dmn"])
    assert build.model.classify(row) == import_file(out / "rules.py").classify(row) == expected
    sheet = re.sub(r"In words:\n(.+\n)+", "", (out / "rules.rules.txt").read_text("utf-8"))
    assert sheet.replace(",", "").count("7301") == 1
    assert len(re.findall(r"<text>[^<]*7301", (out / "rules.dmn").read_text("utf-8"))) == 1
    assert cli("init", path, "--outcome", "d").status == 0
    assert rulegen.train(path.with_suffix(".yaml")).fingerprint == build.model.fingerprint


@pytest.mark.slow
@pytest.mark.parametrize("key", MODELS)
def test_drools_agrees_on_the_file_and_on_its_export(drools, tmp_path, key):
    parts, row, expected = MODELS[key]
    path = write_dmn(tmp_path, *parts, namespaces=DROOLS)
    assert drools.evaluate(path.read_text("utf-8"), row)["d"] == expected
    model = rulegen.build(path, tmp_path / "out", outcome="d", targets=["dmn"], **AS_ENGINE).model
    assert model.classify(row) == expected
    export = (tmp_path / "out" / "rules.dmn").read_text("utf-8")
    assert drools.evaluate(export, row)["d"] == expected


def test_a_result_has_its_declared_type(tmp_path):
    def train_model(body, call):
        function = make_function("f", make_literal(body, typeRef="number"), x=None, who="tPerson")
        return rulegen.train(write_dmn(tmp_path, PERSON, function, make_decision("d", call)))

    assert train_model("[x]", "f(4, null)").classify({}) == 4
    with pytest.raises(rulegen.RulegenError, match="this is text, but `f` is a number"):
        train_model("x", 'f("4", null)')
    with pytest.raises(rulegen.RulegenError, match="this context has no `pay`"):
        train_model("x", "f(4, {age: 1})")
    with pytest.raises(rulegen.RulegenError, match="this is text, but `n` is a number"):
        train_model("x", '{g: function(m, n: number) n, r: g(1, "4")}.r')


def test_an_untyped_function_takes_arguments_of_different_types(tmp_path):
    logic = make_context(number="f(a, b)", text='f("x", "y")')
    parts = *NUMBERS, make_function("f", "x + y", x=None, y=None), make_node("d", logic, "a", "b")
    assert rulegen.train(write_dmn(tmp_path, *parts)).classify(ROW) == (23, "xy")


def test_a_parameter_has_only_the_values_that_are_passed(tmp_path):
    table = make_table(
        {"x": "string", "y": "number"}, {"fee": "number"}, '"low" | >= 0 | 1', '"high" | >= 0 | 2'
    )
    parts = (
        make_item("tBand", "string", '"low", "high"'),
        make_item("tCount", "number", ">= 0"),
        make_input("band", "tBand"),
        make_input("n", "tCount"),
        make_function("f", table, x="string", y="number"),
    )
    model = rulegen.train(write_dmn(tmp_path, *parts, make_node("d", 'f(band, n) + f("low", 5)')))
    assert [*model.functions] == ["f"]
    assert model.classify({"band": "high", "n": 0}) == 3
    with pytest.raises(rulegen.FindingsError, match="x = none"):
        rulegen.train(write_dmn(tmp_path, *parts, make_node("d", 'f(band, n) + f("none", 5)')))


def test_a_service_is_the_outcome(tmp_path):
    path = write_dmn(tmp_path, *SERVICE)
    assert rulegen.train(path, outcome="fOne").classify({"a": 1, "dBase": 99}) is True
    assert rulegen.train(path, outcome="fBoth").classify({"a": 1, "dBase": 0}) == (7302, False)
    with pytest.raises(rulegen.RulegenError, match="Build the service by itself"):
        rulegen.train(path, outcome=["fOne", "dBase"])


def test_a_call_of_a_service_leaves_the_decisions_of_the_file(tmp_path):
    logic = make_context(called="fOne(a, 0)", own="dLarge")
    path = write_dmn(tmp_path, *SERVICE, make_node("d", logic, "a", "fOne", "dLarge"))
    assert rulegen.train(path).classify(ROW) == (False, True)


def test_a_decision_without_logic_is_an_input(cli, tmp_path):
    parts = (
        *NUMBERS,
        make_node("dReview", None, "b", type="number"),
        make_node("d", "a + dReview", "a", "dReview"),
    )
    path = write_dmn(tmp_path, *parts)
    assert rulegen.train(path).classify({"a": 1, "dReview": 5}) == 6
    assert "`dReview` has no logic, so it is an input" in str(cli("check", path))
    assert "has no logic" in cli("check", path, "--outcome", "dReview").err


@pytest.mark.parametrize(
    ("parts", "problem"),
    [
        ([make_node("d", "fOne(a)", "a", "fOne")], "`fOne` takes 2 arguments"),
        ([make_node("d", "fOne(a: 1, base: 2)", "fOne")], "`fOne` has no parameter `base`"),
        ([make_node("d", 'fOne("1", 2)', "fOne")], "this is text, but `a` is a number"),
        ([make_function("f", "x = null", x="string"), make_decision("d", "f(1)")], "`x` is text"),
        (
            [make_function("f", "x = null", x="string"), make_decision("d", 'f("") or f(1)')],
            "`x` is text",
        ),
        (
            [
                make_function("f", "f1(x)", "f1", x=None),
                make_function("f1", "f(x)", "f", x=None),
                make_decision("d", "f(1) + f(2)"),
            ],
            "recursion, as in `f`",
        ),
        ([make_node("d", "f()", "f"), make_service("f", ["d"])], "recursion, as in `f`"),
        (
            [make_node("d", "f(1)", "f"), make_service("f", ["dSum"], ["a"])],
            "`b`, which is not among its inputs",
        ),
        (
            [make_decision("d", "{g: if a > 1 then function(x) x else function(x) 2, r: g(1)}.r")],
            "as a value",
        ),
    ],
)
def test_a_call_is_refused(tmp_path, parts, problem):
    with pytest.raises(rulegen.RulegenError) as error:
        rulegen.train(write_dmn(tmp_path, *SERVICE, *parts), outcome="d")
    assert problem in str(error.value)
