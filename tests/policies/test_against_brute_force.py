"""Each verdict on a drawn policy is the one that trying every record gives."""

import copy
import datetime as dt
import itertools
from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rulegen
from rulegen.analysis.consult.consultation import Consultation
from tests.internals import StepLimitExceededError
from tests.policies import oracle
from tests.policies.brute import (
    RECORDS,
    build_small_policy_strategy,
    draw_subset,
    find_exact_record,
    limit_solver_unknowns,
    run,
    train_or_discard,
)
from tests.policies.drawing import LABELS, SMALL, as_record

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("either_search")]
fewer = settings(max_examples=settings().max_examples // 2)


def collect_findings(spec):
    try:
        rulegen.train(spec)
    except rulegen.FindingsError as error:
        assume(all(finding.kind != "unproved" for finding in error.findings))
        return error.findings
    except StepLimitExceededError:
        assume(False)
    return ()


def list_decided_cases(drawn):
    cases = [values for record in RECORDS if (values := run(drawn.decisions, record))]
    assume(cases)
    return cases


def draw_test(draw, name, cases):
    """Return a cell on a value that some record has, and a function that says where it holds."""
    seen = {case[name] for case in cases}
    seen = [x for x in seen if not isinstance(x, Fraction) or oracle.is_short(x)]
    assume(seen and all(x in [*LABELS, *SMALL["job"][2]] for x in seen if isinstance(x, str)))
    value = draw(st.sampled_from(sorted(seen, key=str)))
    if value is None:
        return "blank", lambda values: values[name] is None
    ordered = isinstance(value, Fraction | dt.date)
    sign = draw(st.sampled_from([*oracle.COMPARE] if ordered else ["=", "!="]))
    holds = oracle.COMPARE[sign]
    return (
        f"{sign} {oracle.format_cell(value)}",
        lambda v: v[name] is not None and holds(v[name], value),
    )


@limit_solver_unknowns
@fewer
@given(build_small_policy_strategy(), st.data())
def test_when_and_then(drawn, data):
    train_or_discard(drawn)
    cases = list_decided_cases(drawn)
    names = [name for name, value in cases[0].items() if not isinstance(value, tuple)][::-1]
    when, then = (
        {
            name: draw_test(data.draw, name, cases)
            for name in draw_subset(data.draw, names, min_size)
        }
        for min_size in (0, 1)
    )
    cells = [{name: cell for name, (cell, _) in part.items()} for part in (when, then)]
    findings = collect_findings(drawn.to_spec(require=[{"when": cells[0], "then": cells[1]}]))

    applicable = [case for case in cases if all(holds(case) for _, holds in when.values())]
    violations = [case for case in applicable if not all(holds(case) for _, holds in then.values())]
    assert [finding.kind for finding in findings] == ["requirement"] * bool(
        violations or not applicable
    )
    if violations:
        assert run(drawn.decisions, find_exact_record(findings[0].example)) in violations


@limit_solver_unknowns
@fewer
@given(
    build_small_policy_strategy(),
    st.sampled_from(["x", "y", "due", "member"]),
    st.booleans(),
    st.data(),
)
def test_trends(drawn, name, rising, data):
    model, cases = train_or_discard(drawn), list_decided_cases(drawn)
    types = {name: model.decisions[name].data_type.name for name in drawn.decisions}
    ordered = [name for name, type in types.items() if type in {"number", "date", "boolean"}]
    assume(ordered)
    result = data.draw(st.sampled_from(ordered[::-1]))
    trend = {"higher": name, "never_lowers" if rising else "never_raises": result}
    findings = collect_findings(drawn.to_spec(require=[trend]))

    def is_violation(low, high):
        pair = [case[result] for case in (low, high)][:: 1 if rising else -1]
        known = None not in (*pair, low[name], high[name])
        return known and low[name] < high[name] and pair[0] > pair[1]

    groups = {}
    for case in cases:
        groups.setdefault(tuple(case[n] for n in SMALL if n != name), []).append(case)
    broken = any(
        is_violation(*pair) for x in groups.values() for pair in itertools.permutations(x, 2)
    )
    assert len(findings) == broken
    for finding in findings:
        low, high = find_exact_record(finding.example), find_exact_record(finding.compared_with)
        assert low | {name: high[name]} == high
        assert is_violation(run(drawn.decisions, low), run(drawn.decisions, high))


@limit_solver_unknowns
@fewer
@given(build_small_policy_strategy())
def test_gaps_and_dead_rows_in_context(drawn):
    *earlier, last = drawn.decisions
    table = drawn.decisions[last]
    assume(isinstance(table, dict) and table["hit_policy"] == "first")
    train_or_discard(drawn)
    table.pop("default", None)
    table["gaps"] = "error"
    table["rows"].append({**table["rows"][0], "id": f"{last}-again", "when": {}})
    table["rows"][-1]["when"] = dict([*table["rows"][0]["when"].items()][:1])
    before = {name: drawn.decisions[name] for name in earlier}
    arriving = [values for record in RECORDS if (values := run(before, record))]
    assume(len(arriving) == len(RECORDS))

    def find_first_row(values):
        return next((row["id"] for row in table["rows"] if oracle.matches(row, values)), None)

    try:
        reached = {find_first_row(values) for values in arriving}
    except oracle.TooLongError:
        assume(False)
    findings = collect_findings(drawn.to_spec())
    gaps = [finding for finding in findings if finding.kind == "gap"]
    dead = {table["rows"][x.places[0].line - 2]["id"] for x in findings if x.kind == "dead"}
    assert bool(gaps) == (None in reached)
    assert dead == {row["id"] for row in table["rows"]} - reached
    for gap in gaps:
        assert find_first_row(run(before, find_exact_record(gap.example))) is None


@limit_solver_unknowns
@fewer
@given(build_small_policy_strategy(max_decisions=1))
def test_always_blank_decisions(drawn):
    ((name, formula),) = drawn.decisions.items()
    assume(not isinstance(formula, dict))
    values = [case[name] for case in list_decided_cases(drawn)]
    messages = [finding.message for finding in collect_findings(drawn.to_spec())]
    reported = any(message.endswith(f": `{name}` is blank for every input") for message in messages)
    assert reported == all(value is None for value in values)


def mutate(draw, part):
    """Return a decision with some of its numbers and signs changed."""
    if isinstance(part, dict):
        return {key: mutate(draw, child) for key, child in part.items()}
    if isinstance(part, tuple) and part[0] in {"round", "decimal", "**", "date"}:
        return part
    if isinstance(part, list | tuple):
        return type(part)(mutate(draw, child) for child in part)
    others = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "and": "or", "floor": "ceiling"}
    other = part + 1 if isinstance(part, Fraction) else others.get(part, part)
    return other if other != part and draw(st.booleans()) else part


@limit_solver_unknowns
@fewer
@given(build_small_policy_strategy(), st.data())
def test_diff(old, data):
    keys = {"outcome": draw_subset(data.draw, [*old.decisions][::-1], 1)}
    train_or_discard(old)
    name = data.draw(st.sampled_from([*old.decisions]))
    new = copy.deepcopy(old)
    new.decisions[name] = mutate(data.draw, new.decisions[name])
    models = [train_or_discard(policy, **keys) for policy in (old, new)]
    assume(models[0].decisions.keys() == models[1].decisions.keys())
    try:
        diff = rulegen.diff(*models)
    except StepLimitExceededError:
        assume(False)

    def is_changed(record):
        sliced = ({n: policy.decisions[n] for n in models[0].decisions} for policy in (old, new))
        old_values, new_values = (run(policy, record) for policy in sliced)
        return (old_values and [old_values[n] for n in keys["outcome"]]) != (
            new_values and [new_values[n] for n in keys["outcome"]]
        )

    changed = sum(map(is_changed, RECORDS))
    assert bool(diff.changes) == bool(changed)
    assert all(is_changed(find_exact_record(change.example)) for change in diff.changes)
    assert rulegen.diff(*models, [*map(as_record, RECORDS)]).data.changed == changed


@limit_solver_unknowns
@fewer
@given(build_small_policy_strategy(), st.sampled_from(RECORDS))
def test_consult(drawn, record):
    train_or_discard(drawn)
    *_, last = drawn.decisions
    model = train_or_discard(drawn, outcome=[last])
    decisions = {name: drawn.decisions[name] for name in drawn.decisions if name in model.decisions}
    outcomes = [
        (candidate, (v := run(decisions, candidate)) and [v[last]]) for candidate in RECORDS
    ]

    def filter_outcomes(names):
        return [(x, outcome) for x, outcome in outcomes if all(x[n] == record[n] for n in names)]

    case = Consultation(model)
    while question := case.find_next_question():
        groups = {}
        for candidate, outcome in filter_outcomes(case.asked):
            others = tuple(candidate[n] for n in SMALL if n != question.name)
            groups.setdefault(others, set()).add(repr(outcome))
        assert any(len(group) > 1 for group in groups.values()), f"{question.name} cannot matter"
        case = case.with_answer(question.name, as_record(record)[question.name])
    (only,) = {repr(outcome) for _, outcome in filter_outcomes(case.asked)}
    conclusions = case.conclude()
    assert (conclusions.record is None) == (only == "None") and not conclusions.open_columns
    if conclusions.search == "finished":
        others = [x for x, outcome in outcomes if outcome and repr(outcome) != only]
        sizes = [sum(x[n] != record[n] for n in case.asked) for x in others]
        assert (conclusions.counterfactual and len(conclusions.counterfactual.changed)) == min(
            sizes, default=None
        )
        assert (
            not conclusions.counterfactual
            or find_exact_record(conclusions.counterfactual.record) in others
        )
