"""`classify` and `explain` evaluate one table and a policy in the same way."""

import datetime as dt
import pickle

import pytest

import rulegen
from rulegen.datatypes.types import BOOLEAN
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import make_and, make_if, make_or, make_variable
from tests.helpers import RULES

DEADLINES = [["x", "day", "hour"], ["< 5", "2030-01-01", "07:30"], [">= 5", "2031-01-01", "18:00"]]
KEYS = {"table": DEADLINES, "outcome": ["day", "hour"], "attributes": {"hour": "time"}}


def test_a_special_form_skips_the_operands_that_it_does_not_need():
    yes, no, unbound = (make_variable(name, BOOLEAN) for name in ("yes", "no", "unbound"))
    special_forms = [yes, make_or(yes, unbound), make_and(no, unbound), make_if(no, unbound, yes)]
    results = [evaluate(term, {"yes": True, "no": False}) for term in special_forms]
    assert results == [True, True, False, True]


@pytest.mark.parametrize("gaps", ["error", "blank"])
def test_a_table_of_labels_gives_dates_and_times_as_text(gaps):
    model = rulegen.train(KEYS, gaps=gaps)
    explanation = model.explain({"x": 1})
    assert model.classify({"x": 1}) == explanation.outcome == ("2030-01-01", "07:30")
    assert explanation.steps["outcome"].parts == (explanation.outcome,)


def test_a_policy_gives_dates_and_times_as_objects():
    model = rulegen.train({"decisions": {"due": KEYS}})
    assert model.classify({"x": 1}) == (dt.date(2030, 1, 1), dt.time(7, 30))


@pytest.mark.parametrize(
    ("hit_policy", "labels"),
    [*((name, (10, 20)) for name in ("any", "collect", "min", "max")), ("sum", ()), ("count", ())],
)
def test_a_table_has_the_same_outcomes_alone_and_in_a_policy(hit_policy, labels):
    table = {"table": [["x", "fee"], ["< 5", 10], [">= 5", 20]], "hit_policy": hit_policy}
    alone, policy = rulegen.train(table), rulegen.train({"decisions": {"fee": table}})
    assert alone.outcomes == policy.outcomes
    assert policy.outcomes[0].values == labels


def test_a_model_can_be_pickled_after_it_has_compiled_its_decisions():
    model = rulegen.load(RULES / "generated" / "lending.model.json")
    record = {a.name: a.generate_example(a.domain) for a in model.attributes}
    expected = model.explain(record)
    assert pickle.loads(pickle.dumps(model)).explain(record) == expected
    assert pickle.loads(pickle.dumps(model.decisions)) == model.decisions
