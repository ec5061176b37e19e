"""Files from Camunda's modeler, which declare no inputs and have habits of their own."""

import pytest

import rulegen
from tests.dmn.writing import AS_ENGINE, CAMUNDA, make_decision, make_table, write_dmn


@pytest.fixture
def train_dmn(tmp_path):
    return lambda *parts, **keys: rulegen.train(
        write_dmn(tmp_path, *parts, namespaces=CAMUNDA), **keys
    )


def test_names_are_inputs_or_the_outputs_of_required_tables(train_dmn):
    rules = "< 18 | - | 'minor'", '>= 18 | true | "local"', '>= 18 | false | "visitor"'
    inputs = {"${guest.age}": "integer", "guest.town == town": "boolean"}
    first = make_table(inputs, {"group": "string"}, *rules)
    rules = '"visitor" | > 0 | price * 2', " |  | price"
    inputs = {"group": "string", "price": "double"}
    second = make_table(inputs, {"price": "double"}, *rules, policy="FIRST")
    model = train_dmn(make_decision("Who", first), make_decision("price", second, "Who"))
    record = {"guest.age": 30, "guest.town": "Ely", "town": "Rye", "price": 2.5}
    assert [model.classify(record), model.classify(record | {"town": "Ely"})] == [5, 2.5]
    assert model.by_name["guest.age"].type.name == "integer"


def test_a_structure_may_be_guarded_before_its_part(train_dmn):
    model = train_dmn(
        make_decision("d", 'if case != null and case.kind != null then case.kind else "none"')
    )
    assert [model.classify({"case.kind": kind}) for kind in (None, "a")] == ["none", "a"]


def test_an_input_variable_stands_for_an_empty_expression(train_dmn):
    logic = make_table({"": "string"}, {"code": "string"}, 'starts with(kind, "a") | 368')
    model = train_dmn(
        make_decision("d", logic.replace("<input>", '<input camunda:inputVariable="kind">')),
        gaps="blank",
    )
    assert [model.classify({"kind": kind}) for kind in ("ab", "b")] == ["368", None]


def test_listed_values_bind_callers_but_not_the_engine(train_dmn):
    rules = '"a" | 1', "not(null) | 2"
    logic = make_table(
        {"s": "string"}, {"n": "long"}, *rules, policy="FIRST", values={"s": '"a", "b"'}
    )
    assert train_dmn(make_decision("d", logic), **AS_ENGINE).classify({"s": "z"}) == 2
    with pytest.raises(ValueError, match="must be"):
        train_dmn(make_decision("d", logic), gaps="blank").classify({"s": "z"})


def test_rules_that_never_apply_do_not_stop_an_engine(cli, tmp_path):
    first = make_decision(
        "first", make_table({"n": "long"}, {"a": "string"}, '< 0 | "x"', '>= 0 | "y"')
    )
    rules = '"x" | > 0 | 2', "- | - | 3", '"y" | - | 4'
    second = make_table({"a": "string", "n": "long"}, {"b": "long"}, *rules, policy="FIRST")
    path = write_dmn(tmp_path, first, make_decision("second", second, "first"), namespaces=CAMUNDA)
    assert cli("build", path).status == 1
    targets = [
        f"--target={target}" for target in ("tests", "html", "javascript", "sql:sqlite", "dmn")
    ]
    result = cli("build", path, "--gaps", "blank", *targets)
    assert (result.status, (result.out + result.err).count("can never apply")) == (0, 2)
    assert rulegen.load("generated/rules.model.json").classify({"n": 1}) == 3
