"""Every target decides a drawn document as the exact interpreter does."""

import datetime as dt

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rulegen
from tests.conformance import executors
from tests.dmn.test_documents import assert_drools_classifies
from tests.drawn_documents import interpreter
from tests.drawn_documents.drawing import WIDE, convert_numbers, documents, policies, to_record
from tests.export.test_documents import rebuild_export

CASES = policies(WIDE, max_items=50), st.lists(documents(WIDE), min_size=8, max_size=8)
pytestmark = pytest.mark.slow


def limit_examples(share):
    return settings(max_examples=int(settings().max_examples * share))


def normalize(value):
    """Return an outcome with dates as text, and numbers to the 12 digits that are promised."""
    if isinstance(value, list | tuple):
        return tuple(map(normalize, value))
    if isinstance(value, dt.date):
        return value.isoformat()
    return convert_numbers(value, lambda number: float(f"{float(number):.11e}"))


def assert_agrees(policy, drawn, run_target):
    expected = [
        (values := policy.run(document)) and normalize([values[n] for n in policy.decisions])
        for document in drawn
    ]
    model = policy.train_or_discard()
    terms = (*decision.code_terms for decision in model.decisions.values())
    assume(not any(node.approximate for term in terms for node in term.walk()))
    answers = run_target(model, [*map(to_record, drawn)])
    assert [None if x is executors.REFUSED else normalize(x[:-1]) for x in answers] == expected


@given(*CASES)
def test_the_library(policy, drawn):
    assert_agrees(policy, drawn, executors.run_reference)


@limit_examples(0.5)
@given(*CASES)
def test_each_item_has_its_rules(policy, drawn):
    tables = [name for name, decision in policy.decisions.items() if isinstance(decision, dict)]
    assume(tables)
    model = policy.train_or_discard()
    for document in filter(policy.run, drawn):
        steps, applied = model.explain(to_record(document)).steps, interpreter.run(policy, document)
        assert [steps[name].rules for name in tables] == [applied[1][name] for name in tables]


@pytest.mark.parametrize("target", ["python", "javascript", "vectorised"])
@limit_examples(0.4)
@given(*CASES)
def test_generated_code(target, node, policy, drawn):
    run_target = getattr(executors, f"run_{target}")
    assert_agrees(policy, drawn, lambda model, records: run_target(model, records, node))


@limit_examples(0.15)
@given(*CASES)
def test_sql(database, policy, drawn):
    assert_agrees(policy, drawn, lambda model, records: executors.run_sql(model, records, database))


@limit_examples(0.3)
@given(*CASES)
def test_the_model_file(tmp_path, policy, drawn):
    def run_stored(model, records):
        files = rulegen.build(policy.to_spec(name="drawn"), tmp_path, targets=["text"]).files
        stored = rulegen.load(next(path for path in files if path.name.endswith(".model.json")))
        assert stored.fingerprint == model.fingerprint
        return executors.run_reference(stored, records)

    assert_agrees(policy, drawn, run_stored)


@pytest.mark.parametrize("target", ["table", "xlsx"])
@limit_examples(0.15)
@given(*CASES)
def test_an_exported_spec(tmp_path_factory, target, policy, drawn):
    def run_rebuilt(model, records):
        rebuilt = rebuild_export(model, target, tmp_path_factory.mktemp(target)).model
        assert rebuilt.fingerprint == model.fingerprint
        return executors.run_reference(rebuilt, records)

    assert_agrees(policy, drawn, run_rebuilt)


@limit_examples(0.15)
@given(*CASES)
def test_dmn(drools, policy, drawn):
    model = policy.train_or_discard()
    terms = (*decision.code_terms for decision in model.decisions.values())
    assume(not any(node.approximate for term in terms for node in term.walk()))
    assert_drools_classifies(drools, model, [*map(to_record, drawn[:4])])
