from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulegen
from rulegen.analysis.diff import changes as logic
from rulegen.analysis.diff import edited_rules
from rulegen.datatypes import Attribute, Outcome, types
from rulegen.errors import RulegenError
from tests.analysis.tables import is_valid, list_candidates, rule_list
from tests.strategies import make_list_model

OUTCOME = Outcome("out", ("yes", "no", "maybe"))
TEXTS = [None, "a", "b", "c", "d", "something else"]
NUMBERS = list_candidates(Attribute("", types.NUMBER))
VALUES = {"c": TEXTS, "n": NUMBERS, "b": [None, False, True]}


@st.composite
def columns(draw):
    """Draw some of three columns, each in one of the ways that a model could declare it."""
    unknown = draw(st.sampled_from(["error", "error", "other", "blank"]))
    text = Attribute(
        "c",
        types.ATTRIBUTE_TYPES[draw(st.sampled_from(["category", "ordered"]))],
        tuple(draw(st.lists(st.sampled_from("abcd"), min_size=2, unique=True))),
        optional=unknown == "blank" or draw(st.booleans()),
        unknown=unknown,
    )
    number = Attribute(
        "n",
        types.ATTRIBUTE_TYPES[draw(st.sampled_from(["number", "integer"]))],
        min=draw(st.sampled_from([None, 0, 1])),
        max=draw(st.sampled_from([None, 3])),
        optional=draw(st.booleans()),
    )
    flag = Attribute("b", types.BOOLEAN, optional=draw(st.booleans()))
    return draw(st.lists(st.sampled_from([text, number, flag]), min_size=1, unique=True))


@st.composite
def models(draw):
    attributes = draw(columns())
    return make_list_model(attributes, [OUTCOME], draw(rule_list(attributes, max_count=5)))


def is_accepted(model, record):
    return all(is_valid(attribute, record[attribute.name]) for attribute in model.attributes)


def decide(model, record):
    try:
        return model.classify(record)
    except ValueError:
        return None


def is_in_region(change, record):
    return all(c.attribute.encode(record[c.attribute.name]) in c.values for c in change.conditions)


RECORDS = [dict(zip(VALUES, values, strict=True)) for values in product(*VALUES.values())]


@pytest.mark.slow
@given(models(), models())
def test_the_changes_are_exactly_the_records_decided_differently(old, new):
    check_against_brute_force(old, new)


@pytest.mark.slow
@given(columns(), st.data())
def test_so_are_those_of_a_list_with_rows_added_dropped_and_moved(attributes, data):
    rules = data.draw(rule_list(attributes))
    edited = data.draw(st.lists(st.sampled_from(rules), min_size=1, unique_by=id))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edited_rules, "_MAX_EDITED_FRACTION", 1)
        check_against_brute_force(
            *(make_list_model(attributes, [OUTCOME], r) for r in (rules, edited))
        )


def check_against_brute_force(old, new):
    diff = rulegen.diff(old, new, RECORDS)
    shared = [record for record in RECORDS if is_accepted(old, record) and is_accepted(new, record)]
    for record in shared:
        decisions = decide(old, record), decide(new, record)
        listed = [
            (change.old, change.new) for change in diff.changes if is_in_region(change, record)
        ]
        assert listed == ([decisions] if decisions[0] != decisions[1] else [])
    for change in diff.changes:
        assert is_accepted(old, change.example) and is_accepted(new, change.example)
        assert (decide(old, change.example), decide(new, change.example)) == (
            change.old,
            change.new,
        )
        assert change.rows == sum(is_in_region(change, record) for record in shared)
    counts = [change.rows for change in diff.changes]
    assert counts == sorted(counts, reverse=True)
    assert (diff.data.changed, diff.data.skipped) == (sum(counts), len(RECORDS) - len(shared))

    def is_valid_value(model, name, value):
        return name not in model.by_name or is_valid(model.by_name[name], value)

    one_sided = {
        (name, "old" if is_valid_value(old, name, value) else "new")
        for name in old.by_name.keys() | new.by_name.keys()
        for value in VALUES[name]
        if is_valid_value(old, name, value) != is_valid_value(new, name, value)
    }
    assert {(change.attribute, change.accepted_by) for change in diff.inputs} == one_sided


def train_table(*lines, **keys):
    header, *rows = (line.split("|") for line in lines)
    return rulegen.train(
        [dict(zip(header, row, strict=True)) for row in rows], kind="table", **keys
    )


def test_wording_changes_nothing_and_a_needless_attribute_only_what_is_accepted():
    old = train_table(
        "x|c|out", "<= 17|-|no", "> 17|a|yes", "> 17|b|no", attributes={"x": {"type": "integer"}}
    )
    new = train_table(
        "c|z|x|result", "b|-|-|no", "-|p|>= 18|yes", "-|q|>= 18|yes", "-|-|-|no",
        attributes={"x": {"type": "integer"}, "c": ["b", "a"]}, hit_policy="first",
    )  # fmt: skip
    diff = rulegen.diff(old, new)
    assert not diff.changes
    assert [*map(str, diff.inputs)] == ["z no longer accepts text that is not listed, or blank"]
    assert "now needs z" in diff.notes[0]
    assert "now called result" in diff.notes[1]


def test_a_moved_limit_is_one_line_however_the_rows_are_cut():
    def make_policy(limit):
        rows = [
            f"{s} {limit}|{job}|{o}"
            for s, o in [("<", "refer"), (">=", "approve")]
            for job in "abc"
        ]
        return train_table("score|job|out", *rows)

    (change,) = rulegen.diff(make_policy(640), make_policy(680)).changes
    assert [str(condition) for condition in change.conditions] == ["score is from 640 to below 680"]
    assert (change.old, change.new) == ("approve", "refer")


def test_true_is_not_one_but_one_is_one_point_zero():
    one = train_table("x|out", "a|1", "b|0")
    assert len(rulegen.diff(one, train_table("x|out", "a|true", "b|false")).changes) == 2
    assert not rulegen.diff(one, train_table("x|out", "a|1.0", "b|0.0"))


def test_outcomes_are_matched_by_name():
    old = train_table("x|p|q", "a|1|u", "b|2|v", outcome=["p", "q"])
    assert not rulegen.diff(old, train_table("x|q|p", "a|u|1", "b|v|2", outcome=["q", "p"]))
    fewer = rulegen.diff(old, train_table("x|q", "a|u", "b|u"))
    assert fewer.outcomes == ("p is no longer an outcome",)
    assert [(change.old, change.new) for change in fewer.changes] == [("v", "u")]
    with pytest.raises(RulegenError, match="different things"):
        rulegen.diff(old, train_table("x|r", "a|u", "b|u"))


def test_a_column_of_another_type_is_a_change_of_inputs():
    old, new = train_table("x|out", "<1|a", ">=1|b"), train_table("x|out", "low|a", "high|b")
    diff = rulegen.diff(old, new, [{"x": "low"}])
    assert [(str(change), change.rows) for change in diff.inputs] == [
        ("x now also accepts low or high", 1),
        ("x no longer accepts a number", 0),
    ]
    assert (diff.changes, diff.data.skipped) == ((), 1)
    assert "no decision can be compared" in diff.notes[0]


def test_too_many_changes_are_cut_short_but_the_rows_are_all_counted(monkeypatch):
    monkeypatch.setattr(logic, "MAX_REGION_COUNT", 2)
    old, new = (train_table("x|out", *(f"v{i}|{i + shift}" for i in range(9))) for shift in (0, 1))
    diff = rulegen.diff(old, new, [{"x": f"v{i}"} for i in range(9)])
    assert (diff.complete, diff.data.changed) == (False, 9)
    assert len(diff.changes) < 9
