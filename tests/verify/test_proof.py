"""The proof passes a module exactly when running it gives the model's answers."""

import ast
import copy

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import rulegen
from rulegen.testing import answer
from tests.helpers import RULES, enumerate_records, replace_decision
from tests.internals import emit_source, prove_module, prove_rules
from tests.strategies import models, tree_models

SWAPS = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.And: ast.Or,
    ast.Or: ast.And,
}


def iter_edits(node):
    """Yield (field, value) for each way to change one operator, constant or outcome in a node."""
    if isinstance(node, ast.Compare):
        for i, operator in enumerate(node.ops):
            yield "ops", [*node.ops[:i], SWAPS[type(operator)](), *node.ops[i + 1 :]]
    elif isinstance(node, ast.BoolOp):
        yield "op", SWAPS[type(node.op)]()
    elif isinstance(node, ast.Constant) and node.value is not None:
        value = node.value
        yield "value", (not value if type(value) is bool else value + type(value)(1))


def generate_mutants(model):
    """Yield the module's source with one change made to its tree."""
    module = ast.parse(emit_source(model))
    (definition,) = (node for node in module.body if getattr(node, "name", "") == "_decide")
    for statement in definition.body[1 + len(model.attributes) :]:
        for node in ast.walk(statement):
            for field, value in list(iter_edits(node)):
                original = copy.copy(getattr(node, field))
                setattr(node, field, value)
                yield ast.unparse(module)
                setattr(node, field, original)


def has_mismatch(source, model, function, records):
    namespace = {"__name__": "mutant"}
    exec(source, namespace)
    try:
        return any(
            answer(namespace[function], record) != answer(getattr(model, function), record)
            for record in records
        )
    except TypeError, KeyError:
        return True


@given(models())
def test_every_emitted_module_is_proved(model):
    assert prove_rules(model) is None
    assert prove_module(emit_source(model).encode(), model) is None


def has_any_mismatch(source, model, records):
    return any(
        has_mismatch(source, model, function, records) for function in ("classify", "explain")
    )


@pytest.mark.parametrize(
    "name", ["lenses", pytest.param("heatstroke", marks=pytest.mark.slow), "tennis"]
)
def test_every_mutation_of_an_example_module_fails_with_a_true_counterexample(name):
    model = rulegen.load(RULES / "generated" / f"{name}.model.json")
    sources = list(generate_mutants(model))
    assert len(sources) > 10
    for source in sources:
        failure = prove_module(source.encode(), model)
        called = "explain" if "`explain`" in failure.message else "classify"
        assert has_mismatch(source, model, called, [failure.record])


@pytest.mark.slow
@settings(max_examples=80)
@given(tree_models(), st.data())
def test_a_mutant_passes_only_if_it_behaves_the_same(model, data):
    sources = list(generate_mutants(model))
    assume(sources)
    source = data.draw(st.sampled_from(sources))
    failure = prove_module(source.encode(), model)
    if failure is None:
        assert not has_any_mismatch(source, model, enumerate_records(model.attributes, model))
    elif failure.record is not None:
        assert has_any_mismatch(source, model, [failure.record])


LENSES = rulegen.load(RULES / "generated" / "lenses.model.json")
FIRST_TEST = '    if tear_rate == "reduced":\n        return "none", "R1"'
FIRST_CHECK = "    if type(age) is not str"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('row["age"]', 'row["prescription"]', "cannot be proved"),
        ('= _decide(\n            row["age"]', '= _decide(row["astigmatic"]', "cannot be proved"),
        ("_decide(age, prescription", "_decide(prescription, age", "cannot be proved"),
        ("tear_rate)[0]", "tear_rate)[1]", "cannot be proved"),
        ("        )[0]", "        )[1]", "cannot be proved"),
        ("_, rule =", "rule, _ =", "cannot be proved"),
        ("RULES[rule]", 'RULES["R1"]', "cannot be proved"),
        ("_check_age(age)", "_check_tear_rate(age)", "cannot be proved"),
        ("except KeyError", "except ValueError", "cannot be proved"),
        ("\n_AGE =", '\nRULES["R2"] = {}\n_AGE =', "cannot be proved"),
        ("\n_AGE =", '\nRULES |= {"R2": _explain("hard", "R2")}\n_AGE =', "gives R2, hard"),
        ("def explain(row", "def explain(record", "cannot be proved"),
        ("def classify", "decide = print\ndef classify", "cannot be proved"),
        ("def decide", "@staticmethod\ndef decide", "cannot be proved"),
        ("def decide", "print()\ndef decide", "cannot be proved"),
        ("def decide", "def decide decide", "cannot be proved"),
        (FIRST_TEST, f'    age = "young"\n{FIRST_TEST}', "cannot be proved"),
        (FIRST_CHECK, f"{FIRST_TEST}\n{FIRST_CHECK}", "before the inputs have been checked"),
        ('Literal["reduced", "normal"]', 'Literal["reduced"]', "different values of tear rate"),
        ('return "soft", "R2"', 'return "soft", "R4"', "`explain` gives R4"),
        ('_explain("soft", "R2"', '_explain("hard", "R2"', "`explain` gives R2, hard"),
        ('_explain("soft", "R2"', '_explain("soft", "R4"', "`explain` gives R4"),
        ('"R2": _explain', '"R9": _explain', "`explain` fails"),
        (
            FIRST_TEST,
            f'    if age == "young" and astigmatic == "no": return "soft", "R2"\n{FIRST_TEST}',
            "astigmatic=no tear rate=reduced, the module gives soft but the spec gives none",
        ),
    ],
)
def test_hand_edits(old, new, message):
    source = emit_source(LENSES)
    assert old in source
    failure = prove_module(source.replace(old, new, 1).encode(), LENSES)
    assert message in str(failure)


def test_a_tree_that_disagrees_with_the_list_fails():
    catch_all = replace(LENSES.rules[-1], id="R0", conditions=())
    failure = prove_rules(replace_decision(LENSES, rules=(catch_all, *LENSES.rules)))
    assert failure.message == f"the tree finds {LENSES.explain(failure.record).rule}, the list R0"
