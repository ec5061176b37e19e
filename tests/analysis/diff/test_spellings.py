"""A diff of two models that read the spellings of a text differently."""

import pytest

import rulegen

TEXTS = ["ab", "AB", "Ab", "aB", "cd", "z"]
ROWS = [{"x": text} for text in TEXTS]


def make_table(declaration, cell, is_policy):
    table = {"table": [["x", "y"], [cell, "hit"]], "default": "miss"}
    body = {"decisions": {"y": table}} if is_policy else table
    return rulegen.train({"attributes": {"x": declaration}} | body)


@pytest.mark.parametrize("is_policy", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_ignoring_letter_case_is_a_difference(is_policy, step):
    declarations = ["text", {"values": ["ab"], "open": True}][::step]
    old, new = (make_table(declaration, "ab", is_policy) for declaration in declarations)
    diff = rulegen.diff(old, new, ROWS)
    (change,) = diff.changes
    assert old.classify(change.example) != new.classify(change.example)
    assert change.rows == diff.data.changed == 3
    assert [edit.kind for edit in diff.edits] == ["input"]


@pytest.mark.parametrize("is_policy", [False, True])
@pytest.mark.parametrize("is_open", [False, True])
def test_a_respelled_value_is_an_edit_but_no_difference(is_policy, is_open):
    old, new = (
        make_table({"values": [text, "cd"], "open": is_open}, text, is_policy)
        for text in ("ab", "AB")
    )
    diff = rulegen.diff(old, new, ROWS)
    assert not diff and diff.data.changed == 0
    assert [edit.effect for edit in diff.edits if edit.kind == "rule"] == ["none"]


@pytest.mark.parametrize("is_policy", [False, True])
def test_a_respelled_value_is_still_compared(is_policy):
    old = make_table(["ab", "cd"], "ab", is_policy)
    new = make_table(["AB", "cd"], "AB, cd", is_policy)
    diff = rulegen.diff(old, new, ROWS)
    assert [(change.example, change.rows) for change in diff.changes] == [({"x": "cd"}, 1)]
    assert not diff.inputs


@pytest.mark.parametrize("formula", ['x + "!" = "ab!"', 'starts with(x, "a")'])
def test_a_formula_reads_the_declared_spelling(formula):
    old, new = (
        rulegen.train(
            {"attributes": {"x": {"values": [text], "open": True}}, "decisions": {"y": formula}}
        )
        for text in ("ab", "AB")
    )
    diff = rulegen.diff(old, new, ROWS)
    assert diff.data.changed == sum(change.rows for change in diff.changes) == 4
    assert [edit.kind for edit in diff.edits] == ["input"]


@pytest.mark.parametrize("is_policy", [False, True])
def test_ignoring_padding_is_a_difference(is_policy):
    declarations = {"type": "text"}, {"type": "text", "normalize": False}
    old, new = (make_table(declaration, "ab", is_policy) for declaration in declarations)
    diff = rulegen.diff(old, new, [{"x": text} for text in ("ab", " ab", "ab  ", "AB", " z")])
    (change,) = diff.changes
    assert old.classify(change.example) != new.classify(change.example)
    assert change.rows == diff.data.changed == 2


@pytest.mark.parametrize("formula", ['x = "ab"', "string length(x)"])
def test_a_formula_reads_the_padding_that_is_kept(formula):
    old, new = (
        rulegen.train(
            {
                "attributes": {"x": {"type": "text", "normalize": normalize}},
                "decisions": {"y": formula},
            }
        )
        for normalize in (True, False)
    )
    change = rulegen.diff(old, new).changes[0]
    assert old.classify(change.example) != new.classify(change.example)


def test_a_later_table_reads_the_padding_that_is_kept():
    decisions = {
        "copy": 'if x = "" then "none" else x',
        "y": {"table": [["copy", "y"], ["ab", "hit"]], "default": "miss"},
    }
    old, new = (
        rulegen.train(
            {"attributes": {"x": {"type": "text", "normalize": normalize}}, "decisions": decisions}
        )
        for normalize in (True, False)
    )
    assert [change.example for change in rulegen.diff(old, new).changes] == [{"x": " ab"}]
