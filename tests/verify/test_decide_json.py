"""The proof catches each slip in the wiring of `decide_json`."""

import ast
import copy
import random

import pytest

import rulegen
from tests.helpers import RULES
from tests.internals import emit_source, prove_module
from tests.verify.test_documents import iter_edits

pytestmark = pytest.mark.slow
VISITS = {
    "attributes": {
        "visits": {
            "items": {
                "fields": {
                    "start": "date",
                    "end": "date",
                    "guests": "integer",
                    "room": ["single", "suite"],
                }
            }
        }
    },
    "decisions": {
        "rate": {"for_each": "visits", "table": [["room", "rate"], ["single", 80], ["suite", 200]]},
        "total": "sum(for v in visits return days(v.start, v.end) * v.guests * v.rate)",
    },
}
SLIPS = {
    "fingerprint": ("loan", 'FINGERPRINT = "', 'FINGERPRINT = "0', "FINGERPRINT is not"),
    "other constant": ("loan", ": FINGERPRINT", ': "0"', "the result of decide_json"),
    "key": ("loan", '  document.get("age")', '  document.get("score")', "decide_json"),
    "default": ("loan", 'document.get("fraud"),', 'document.get("fraud", False),', "decide_json"),
    "rule": ("loan", '"rules": [rule]', '"rules": ["K1"]', "the result of decide_json"),
    "field": ("invoice", "(outcome.tax)", "(outcome.total)", "the result of decide_json"),
    "step": ("invoice", "_number_to_json(tax)", "_number_to_json(total)", "steps of decide_json"),
    "item's rule": ("invoice", "[item[1]]", "[item[0]]", "the steps of decide_json"),
    "handler": (
        "invoice",
        "except ValueError as error:\n        raise _make",
        "except KeyError as error:\n        raise _make",
        "decide_json",
    ),
    "looked-up rule": ("visits", '"suite": "R2"', '"suite": "R1"', "each item's rule"),
    "decoded key": ("visits", 'date(given.get("end"))', 'date(given.get("start"))', "visits"),
    "decoded items": ("visits", "for item in given]", "for item in given[1:]]", "visits"),
}


@pytest.fixture(scope="module")
def modules():
    """Each model and its source, by name."""
    specs = {"loan": RULES / "loan.yaml", "invoice": RULES / "invoice.yaml", "visits": VISITS}
    models = {name: rulegen.train(spec) for name, spec in specs.items()}
    return {name: (model, emit_source(model)) for name, model in models.items()}


@pytest.mark.parametrize(("name", "old", "new", "message"), SLIPS.values(), ids=SLIPS)
def test_a_slip_fails_the_proof(modules, name, old, new, message):
    model, source = modules[name]
    assert old in source
    assert message in str(prove_module(source.replace(old, new).encode(), model))


@pytest.mark.parametrize("name", ["loan", "invoice", "visits"])
def test_every_mutant_fails_the_proof(modules, name):
    model, source = modules[name]
    module = ast.parse(source)
    function = next(node for node in module.body if getattr(node, "name", "") == "decide_json")
    del function.body[0]  # Its docstring
    assert prove_module(ast.unparse(module).encode(), model) is None
    # The test for a misspelled key is an input check, whose body the proof does not cover.
    statements = (node for node in function.body[1].body if isinstance(node, ast.If))
    key_check = {*ast.walk(node) for node in statements if "_misspelled_" in ast.unparse(node)}
    edits = [edit for edit in iter_edits(ast.Module(function.body, [])) if edit[0] not in key_check]
    for node, field, value in random.Random(0).sample(edits, 25):
        original = copy.copy(getattr(node, field))
        setattr(node, field, value)
        mutant = ast.unparse(module)
        setattr(node, field, original)
        assert prove_module(mutant.encode(), model) or mutant == ast.unparse(module), (field, value)
