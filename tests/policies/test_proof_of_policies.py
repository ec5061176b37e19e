"""A changed operator, constant or link in a policy's module fails the proof."""

import ast
import copy

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rulegen
from rulegen.testing import answer
from tests.helpers import RULES
from tests.internals import emit_source, prove_module
from tests.policies.brute import RECORDS, build_small_policy_strategy, train_or_discard
from tests.policies.drawing import as_record
from tests.verify.test_proof import iter_edits

ARITHMETIC = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult}
FUNCTIONS = {"min": "max", "max": "min", "sum": "len", "_years": "_months", "_exact": "abs"}


def iter_policy_edits(node):
    yield from iter_edits(node)
    if isinstance(node, ast.BinOp) and type(node.op) in ARITHMETIC:
        yield "op", ARITHMETIC[type(node.op)]()
    elif isinstance(node, ast.Name) and node.id in FUNCTIONS:
        yield "id", FUNCTIONS[node.id]
    elif (
        isinstance(node, ast.Call)
        and getattr(node.func, "id", "").startswith("_decide_")
        and len(node.args) > 1
    ):
        yield "args", node.args[::-1]


def generate_mutants(model):
    """Yield the module with one change to a decision, or to the links between them."""
    module = ast.parse(emit_source(model))
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    statements = [
        *(part for n, f in functions.items() if n.startswith("_decide_") for part in f.body[1:]),
        *functions["_decide"].body[1 + len(model.attributes) :],
        *functions["explain"].body[1:],
    ]
    for statement in statements:
        in_raise = {
            id(x) for part in ast.walk(statement) if type(part) is ast.Raise for x in ast.walk(part)
        }
        for node in (part for part in ast.walk(statement) if id(part) not in in_raise):
            for field, value in list(iter_policy_edits(node)):
                original = copy.copy(getattr(node, field))
                setattr(node, field, value)
                yield ast.unparse(statement), ast.unparse(module)
                setattr(node, field, original)


@pytest.mark.parametrize(
    "name",
    ["late_fee", *(pytest.param(n, marks=pytest.mark.slow) for n in ("lending", "warning_score"))],
)
def test_every_mutation_of_an_example_fails(name):
    model = rulegen.load(RULES / "generated" / f"{name}.model.json")
    sources = [*generate_mutants(model)]
    assert len(sources) > 40
    passing = [edit for edit, source in sources if not prove_module(source.encode(), model)]
    # This one changes nothing, as the line before it has returned for `missed > 2`.
    assert [edit for edit in passing if "0 < missed <= 3 and" not in edit] == []


def test_an_elif_that_hides_a_row_fails():
    model = rulegen.load(RULES / "generated" / "lending.model.json")
    source = emit_source(model)
    for old, new in (
        ("    if ratio <= 0.2", "    elif ratio <= 0.2"),
        ("elif age <= 64", "if age <= 64"),
    ):
        assert old in source and prove_module(source.replace(old, new).encode(), model)


@pytest.mark.slow
@settings(max_examples=40)
@given(build_small_policy_strategy(), st.data())
def test_a_mutant_passes_only_if_it_behaves_the_same(policy, data):
    model = train_or_discard(policy)
    assume(sources := [*generate_mutants(model)])
    for _, source in data.draw(st.lists(st.sampled_from(sources), min_size=5, max_size=5)):
        if prove_module(source.encode(), model) is None:
            exec(source, namespace := {"__name__": "mutant"})
            for record in map(as_record, RECORDS):
                assert answer(namespace["classify"], record) == answer(model.classify, record)
