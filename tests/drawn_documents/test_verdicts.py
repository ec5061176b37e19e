"""No verdict on a drawn policy contradicts brute force, and each example is a true one.

With at most 2 lines, brute force tries every document, so the verdicts must be the same. With more,
it tries long lists that repeat a line, which a proof that unrolls a few items would miss.
"""

import copy
import itertools
from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rulegen
from tests.drawn_documents.drawing import SMALL, convert_numbers, list_small_documents, policies
from tests.internals import StepLimitExceededError
from tests.policies import oracle

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("max_items", [2, 40])]
fewer = settings(max_examples=settings().max_examples // 4)
MIN_SETTLED_SHARE = 0.7


@pytest.fixture
def verdicts():
    """Whether each question was settled. A solver that always gave up must not pass."""
    yield (settled := [])
    assert sum(settled) >= MIN_SETTLED_SHARE * len(settled) > 0


def draw_policy(data, max_items):
    policy = data.draw(policies(SMALL, max_items, max_decisions=3, depth=2))
    policy.train_or_discard()
    return policy


def draw_numeric_decision(data, policy, among):
    names = [name for name in among if policy.types[name] == "number"]
    assume(names)
    return data.draw(st.sampled_from(names[::-1]))


def list_cases(policy):
    cases = [*filter(None, map(policy.run, list_small_documents(policy.max_items)))]
    assume(cases)
    return cases


def run_example(policy, example):
    """Return every value for a record that rulegen made up, which must be valid."""
    exact = convert_numbers(example, lambda number: Fraction(str(number)))
    lines = tuple({"price": 0, "kind": "food"} | line for line in exact.get("lines", ()))
    document = {"level": exact.get("level", 0), "lines": lines}
    assert len(lines) <= policy.max_items and document["level"] in SMALL["level"].values
    assert all(x[n] in field.values for x in lines for n, field in SMALL["lines"][0].items())
    return policy.run(document)


def find_faults(policy, verdicts, **keys):
    try:
        rulegen.train(policy.to_spec(**keys))
        findings = ()
    except rulegen.FindingsError as error:
        findings = error.findings
    except StepLimitExceededError:
        findings = None
    verdicts.append(findings is not None and all(x.kind != "unproved" for x in findings))
    assume(verdicts[-1])
    return findings


def assert_same_verdict(is_reported, is_found, max_items):
    assert is_reported == is_found or (is_reported and max_items > 2)


@fewer
@given(st.data())
def test_bounds(max_items, verdicts, data):
    policy = draw_policy(data, max_items)
    name, cases = draw_numeric_decision(data, policy, policy.decisions), list_cases(policy)

    def list_results(case):
        return case[name] if name in policy.for_each else [case[name]]

    seen = sorted({x for case in cases for x in list_results(case) if x is not None})
    assume(seen)
    # The extreme value is a true bound, and the one beside it is broken only by rare documents.
    sign, limits = data.draw(st.sampled_from([("<=", seen[-2:]), (">=", seen[:2])]))
    limit = data.draw(st.sampled_from(limits))
    assume(oracle.is_short(limit))
    requirement = {"then": {name: f"{sign} {oracle.format_cell(limit)}"}}
    requirement |= {"for_each": "lines"} if name in policy.for_each else {}

    def is_violation(case):
        return any(x is None or not oracle.COMPARE[sign](x, limit) for x in list_results(case))

    findings = find_faults(policy, verdicts, require=[requirement])
    assert_same_verdict(bool(findings), any(map(is_violation, cases)), max_items)
    assert all(is_violation(run_example(policy, finding.example)) for finding in findings)


@fewer
@given(st.booleans(), st.data())
def test_trends_in_one_item(max_items, verdicts, rising, data):
    policy = draw_policy(data, max_items)
    name = draw_numeric_decision(data, policy, policy.decisions.keys() - policy.for_each)

    def is_violation(low, high):
        pair = [case and case[name] for case in (low, high)][:: 1 if rising else -1]
        return None not in pair and pair[0] > pair[1]

    def iter_raised(document):
        lines = document["lines"]
        indexes = {0, len(lines) - 1} if lines else ()
        for index, price in itertools.product(indexes, SMALL["lines"][0]["price"].values):
            if price > lines[index]["price"]:
                raised = (*lines[:index], lines[index] | {"price": price}, *lines[index + 1 :])
                yield document | {"lines": raised}

    is_found = any(
        is_violation(low, policy.run(raised))
        for document in list_small_documents(max_items)
        if (low := policy.run(document))
        for raised in iter_raised(document)
    )
    trend = {"higher": "lines.price", "never_lowers" if rising else "never_raises": name}
    findings = find_faults(policy, verdicts, require=[trend])
    assert_same_verdict(bool(findings), is_found, max_items)
    for finding in findings:
        low, high = (run_example(policy, x) for x in (finding.example, finding.compared_with))
        pairs = zip(low["lines"], high["lines"], strict=True)
        changes = [(b["price"] - a["price"], a["kind"] == b["kind"]) for a, b in pairs]
        ((increase, is_same_kind),) = (change for change in changes if change != (0, True))
        assert increase > 0 and is_same_kind and is_violation(low, high)


@fewer
@given(st.data())
def test_gaps_and_dead_rows(max_items, verdicts, data):
    policy = draw_policy(data, max_items)
    column, cases = draw_numeric_decision(data, policy, policy.decisions), list_cases(policy)
    limits = st.lists(st.integers(-1, 45), min_size=2, max_size=2, unique=True)
    low, high = (("constant", Fraction(limit)) for limit in sorted(data.draw(limits)))
    tests = [("<=", low), (">=", high), *data.draw(st.sampled_from([[], [(">", low)]]))]
    rows = [{"id": f"row-{i}", "when": {column: x}, "then": low} for i, x in enumerate(tests)]
    audited = copy.deepcopy(policy)
    table = {"columns": [column], "rows": rows, "hit_policy": "first", "gaps": "error"}
    audited.decisions["band"] = table
    audited.for_each |= {"band"} if column in policy.for_each else set()

    def list_first_rows(case):
        items = case["lines"] if column in policy.for_each else [case]
        return [next((r["id"] for r in rows if oracle.matches(r, item)), None) for item in items]

    reached, findings = {*list_first_rows(case) for case in cases}, find_faults(audited, verdicts)
    gaps = [finding for finding in findings if finding.kind == "gap"]
    assert_same_verdict(bool(gaps), None in reached, max_items)
    assert all(None in list_first_rows(run_example(policy, gap.example)) for gap in gaps)
    dead = {rows[x.places[0].line - 2]["id"] for x in findings if x.kind == "dead"}
    assert not dead & reached
    assert max_items > 2 or dead == {row["id"] for row in rows} - reached


def mutate(draw, part):
    """Return a decision with some of its constants and operators changed."""
    if isinstance(part, dict):
        return {key: mutate(draw, child) for key, child in part.items()}
    if isinstance(part, tuple) and part[0] in {"round", "/", "item", "sort"}:
        return part[0], mutate(draw, part[1]), *part[2:]
    if isinstance(part, list | tuple):
        return type(part)(mutate(draw, child) for child in part)
    others = {"<": "<=", ">=": ">", "some": "every", "least": "greatest", "and": "or"}
    other = part + 20 if isinstance(part, Fraction) else others.get(part, part)
    return other if other != part and draw(st.booleans()) else part


@fewer
@given(st.data())
def test_diff(max_items, verdicts, data):
    old = draw_policy(data, max_items)
    new = copy.deepcopy(old)
    name = data.draw(st.sampled_from([*old.decisions, *old.functions]))
    edited = new.functions if name in old.functions else new.decisions
    edited[name] = mutate(data.draw, edited[name])
    models = [policy.train_or_discard() for policy in (old, new)]
    try:
        diff = rulegen.diff(*models)
    except StepLimitExceededError:
        diff = None
    verdicts.append(diff is not None)
    assume(verdicts[-1])

    def is_changed(old_values, new_values):
        outcomes = [x and [x[name] for name in old.decisions] for x in (old_values, new_values)]
        return outcomes[0] != outcomes[1]

    is_found = any(is_changed(old.run(x), new.run(x)) for x in list_small_documents(max_items))
    assert_same_verdict(bool(diff.changes), is_found, max_items)
    for change in diff.changes:
        assert is_changed(run_example(old, change.example), run_example(new, change.example))
