"""What cannot be compiled to the same meaning is refused, with its name and its line."""

import re

import pytest

from rulegen.data import limits
from tests.dmn.writing import (
    DMN_13,
    make_component,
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

B_FEEL = "https://www.omg.org/spec/DMN/20240513/B-FEEL/"
N = make_input("n", "number")


def make_simple_table(*rules, **keys):
    return make_table({"n": "number"}, {"out": "string"}, *rules, **keys)


@pytest.mark.parametrize(
    ("logic", "said"),
    [
        ("for i in 1..3 return partial", "`partial`"),
        ("for x in numbers return product(numbers[item > x])", "`product()` in a loop"),
        ("sort(numbers, function(a, b) a + b > 0)", "does not compare keys"),
        ('[1, "a"]', "this mixes a number and text"),
        ("random number()", "`random number()`"),
        ("{a: 1}.b", "there is no field `b`"),
        ("n instance of number", "`instance of`"),
        ("[n..2]", "a range or a unary test as a value"),
        ("12345678901234567890", "a number as long as"),
        ("N + 1", "Did you mean `n`?"),
        ("n +", "ends too soon"),
        ("n == 1", "`==`"),
        ("f(1, 2)", "`f` takes 1 argument"),
        ("loop(1)", "recursion"),
        ("java(1)", "the Java function"),
        ("f", "no decision here gives a value"),
        ("numbers + 1", "cannot take a list"),
        ("pair * 2", "cannot take a record"),
        ("pair.rihgt", "Did you mean `right`?"),
        (make_literal("n * 2", expressionLanguage="javascript"), "a script in `javascript`"),
        (make_literal("n", expressionLanguage=B_FEEL), "does not support B-FEEL"),
        (make_element("relation", make_element("row", make_literal("1"))), "has 1 cell, not 0"),
        (make_element("description"), "has no logic"),
        (make_invocation("f", y="1"), "no parameter `y`"),
        (make_simple_table('"1" | "a"'), "this is text, but `n` is a number"),
        (make_simple_table("1 | 2"), "this is a number, but `d` is text"),
        (make_simple_table("1"), "rule 1 has 0 output cells"),
        (make_simple_table(), "has no rule"),
        (make_simple_table('1 | "a"', policy="LAST"), "no hit policy `LAST`"),
        (make_simple_table('1 | "a"', policy="PRIORITY"), "lists its values"),
    ],
)
def test_constructs(cli, tmp_path, logic, said):
    parts = [
        make_item("tNumbers", "number", isCollection="true"),
        make_item(
            "tPair", None, None, make_component("left", "number"), make_component("right", "number")
        ),
        make_input("numbers", "tNumbers") + make_input("pair", "tPair") + N,
        make_knowledge("f", ["x"], "x") + make_knowledge("loop", ["x"], "loop(x)"),
        make_knowledge("java", ["x"], "x", kind="Java"),
    ]
    result = cli("build", write_dmn(tmp_path, *parts, make_decision("d", logic)))
    assert result.status == 2
    assert said in result.err
    assert re.search(r"rules\.dmn:\d+: ", result.err)


def test_all_are_named_at_once_and_outcome_goes_around_them(cli, tmp_path):
    path = write_dmn(
        tmp_path,
        N,
        make_decision("clock", "random number()"),
        make_decision("d", "n + 1"),
        make_decision("each", "n instance of number"),
    )
    refused = cli("build", path)
    assert re.findall(r"dmn:(\d+): in `(\w+)`", refused.err) == [("4", "clock"), ("8", "each")]
    assert cli("build", path, "--outcome", "d").status == 0
    assert "Did you mean `clock`?" in cli("build", path, "--outcome", "clok").err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "not valid XML"),
        ("<definitions><decision></definitions>", "mismatched tag"),
        ("<html/>", "not DMN"),
        ('<?xml version="1.0" encoding="nonesuch"?><a/>', "encoding"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "no DOCTYPE"),
        ("<a>" * 200, "levels of nesting"),
        (f'<definitions xmlns="{DMN_13}"/>', "no decision"),
    ],
)
def test_files_that_are_no_model(cli, tmp_path, text, said):
    (tmp_path / "rules.dmn").write_text(text)
    result = cli("build", "rules.dmn")
    assert (result.status, said in result.err) == (2, True), result.err


def test_a_cycle(cli, tmp_path):
    path = write_dmn(tmp_path, make_decision("a", "b", "b"), make_decision("b", "a", "a"))
    assert "there is a cycle" in cli("build", path).err


def test_calls_that_double_at_each_level_meet_a_limit(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DECISIONS", limits.DECISIONS._replace(maximum=50))
    # A function that takes a function is inlined at each call.
    bodies = [*(f"f{i + 1}(g, x) + f{i + 1}(g, x)" for i in range(18)), "g(x)"]
    functions = (make_knowledge(f"f{i}", ["g", "x"], body) for i, body in enumerate(bodies))
    path = write_dmn(tmp_path, N, *functions, make_decision("d", "f0(function(y) y, n)"))
    assert "past rulegen's limit" in cli("build", path).err


def test_a_flag_that_would_change_the_files_meaning(cli, tmp_path):
    result = cli("build", write_dmn(tmp_path, N, make_decision("d", "n")), "--hit-policy", "first")
    assert "`hit_policy` does not apply to a DMN file" in result.err


def test_a_dmn_file_is_no_table_of_rows(cli, tmp_path):
    write_dmn(tmp_path, N, make_decision("d", "n"))
    (tmp_path / "spec.yaml").write_text("table: rules.dmn")
    assert "It is a spec by itself" in cli("build", "spec.yaml").err
