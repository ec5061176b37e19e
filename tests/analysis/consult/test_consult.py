from hypothesis import given
from hypothesis import strategies as st

from rulegen.analysis.consult.consultation import Consultation
from rulegen.datatypes import Outcome
from tests.analysis.tables import find_first_match, list_points, tables
from tests.strategies import make_list_model


def get_outcome(model, point):
    rule = find_first_match(model.rules, point)
    return rule and rule.outcome


@given(tables(), st.data())
def test_a_consultation_agrees_with_brute_force(table, data):
    attributes, rules = table
    model = make_list_model(attributes, [Outcome("out", ("yes", "no", "maybe"))], rules)
    all_points = matching_points = list_points(model.attributes)
    truth = data.draw(st.sampled_from(all_points))
    case = Consultation(model)
    while attribute := case.find_next_question():
        name = attribute.name
        by_rest = {}
        for point in matching_points:
            rest = tuple(code for other, code in point.items() if other != name)
            by_rest.setdefault(rest, set()).add(get_outcome(model, point))
        assert any(len(outcomes) > 1 for outcomes in by_rest.values()), "a needless question"
        assert next(case.list_open_rules(model.rulesets[0], name))
        before = case
        if data.draw(st.integers(0, 4)) == 4:
            case = case.skip_question(name)
        else:
            case = case.with_answer(name, attribute.decode(truth[name]))
            matching_points = [point for point in matching_points if point[name] == truth[name]]
        assert case.undo_answer() == before

    conclusions = case.conclude()
    outcomes = {candidate.values["out"] for candidate in conclusions.candidates}
    if conclusions.record is not None:
        outcomes.add(model.classify(conclusions.record))
    if conclusions.may_be_refused:
        outcomes.add(None)
    assert outcomes == {get_outcome(model, point) for point in matching_points}
    deciding = [find_first_match(rules, point) for point in matching_points]
    assert list(conclusions.rule_ids) == [rule.id for rule in rules if rule in deciding]
    if len(case.answers) == len(case.asked):
        assert len(outcomes) == 1
    if len(outcomes) == 1:
        check_counterfactual(case, conclusions.counterfactual, outcomes, all_points)


def check_counterfactual(case, other, outcomes, all_points):
    model = case.model
    codes = {name: model.by_name[name].encode(value) for name, value in case.answers.items()}
    changes = [
        sum(point[name] != code for name, code in codes.items())
        for point in all_points
        if get_outcome(model, point) not in {None, *outcomes}
    ]
    assert (len(other.changed) if other else None) == min(changes, default=None)
    if other:
        needs = {name: other.region[name] for name in (*other.changed, *other.assumed)}
        described = [
            point
            for point in all_points
            if all(point[name] in values for name, values in needs.items())
            and all(point[name] == codes[name] for name in codes.keys() - needs.keys())
        ]
        expected = model.explain(other.record).rule
        assert {find_first_match(model.rules, point).id for point in described} == {expected}
