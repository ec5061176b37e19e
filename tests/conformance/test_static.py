"""The statically typed targets answer as `Model.decide_json` does, on their real toolchains."""

import json
from collections import defaultdict
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulegen
from rulegen.testing import boundary_records, invalid_records, valid_records
from tests.conformance import large_integers, static_cases
from tests.conformance.toolchains import TOOLCHAINS, harness
from tests.drawn_documents import drawing
from tests.expr import test_conversions, test_patterns
from tests.helpers import RULES
from tests.strategies import models

pytestmark = pytest.mark.slow
TOO_LARGE = {"errors": [{"path": "", "message": "a formula's result is too large to compute"}]}


@pytest.fixture(params=TOOLCHAINS)
def toolchain(request, need):
    toolchain = TOOLCHAINS[request.param]
    need(toolchain.is_installed(), toolchain.NAME)
    return toolchain


def draw_flat_cases():
    """Return tables, trees and policies on scalars, with records for each."""
    cases = []

    @settings(max_examples=settings().max_examples // 5)
    @given(models(), st.data())
    def draw(model, data):
        kinds = [(boundary_records(model), 16), (valid_records(model), 4)]
        kinds += [(invalid_records(model), 4)] if model.attributes else []
        cases.append((model, [data.draw(kind) for kind, count in kinds for _ in range(count)]))

    draw()
    return cases


def draw_document_cases():
    cases, documents = [], st.lists(drawing.documents(drawing.WIDE), min_size=8, max_size=8)

    @settings(max_examples=settings().max_examples // 7)
    @given(drawing.policies(drawing.WIDE, max_items=50), documents)
    def draw(policy, drawn):
        cases.append((policy.train_or_discard(), [*map(drawing.to_record, drawn)]))

    draw()
    return cases


def list_conversion_cases():
    """Return the formulas that parse and format text, and those with patterns."""
    cases = [(test_patterns.train_formulas(*test_patterns.ORACLES), test_patterns.RECORDS)]
    for formula, texts in test_conversions.CASES.items():
        records = [{"s": text} for text in test_conversions.MALFORMED | texts]
        cases.append((test_conversions.train_formula(formula), records))
    return cases


SUITES = {
    "conversions": list_conversion_cases,
    "examples": static_cases.list_example_cases,
    "documents": static_cases.list_document_cases,
    "paths": static_cases.list_path_cases,
    "text": static_cases.list_text_cases,
    "scalars": static_cases.list_scalar_cases,
    "conditions": static_cases.list_condition_cases,
    "FEEL": static_cases.list_feel_cases,
    "names": static_cases.list_name_cases,
    "lookups": static_cases.list_lookup_cases,
    "drawn flat": draw_flat_cases,
    "drawn documents": draw_document_cases,
}


@cache
def get_cases(suite):
    return SUITES[suite]()


def normalize_answer(answer):
    """Return `answer` as text in which `true` is not 1, and 1 is 1.0."""
    return json.dumps(json.loads(json.dumps(answer), parse_int=float), sort_keys=True)


def has_huge_integer(value):
    """Whether `value` holds a whole number that 64 bits may not, for which code may refuse."""
    if isinstance(value, dict | list):
        return any(map(has_huge_integer, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float) and abs(value) > 9.2e18


@pytest.mark.parametrize("suite", SUITES)
def test_code_answers_as_the_model_does(toolchain, suite, tmp_path):
    typed_count = decided_count = 0
    for model, document, actual in harness.run_cases(toolchain, get_cases(suite), tmp_path):
        expected = harness.decide_reference(model, document)
        if (
            suite.startswith("drawn")
            and "result" not in actual
            and has_huge_integer([document, expected])
        ):
            continue
        assert normalize_answer(actual) == normalize_answer(expected), (model.name, document)
        typed_count += harness.TYPED_KEY in document
        decided_count += "result" in actual
    assert typed_count > 10 and decided_count > 20


def test_an_integer_beyond_64_bits_is_refused(toolchain, tmp_path):
    formulas = {"product": "i * i", "floored": "floor(x)", "total": "sum(js)"}
    attributes = {"i": "integer", "x": "number", "js": {"items": "integer"}}
    model = rulegen.train({"attributes": attributes, "decisions": formulas, "outcome": [*formulas]})
    changes = [{"i": 2**32}, {"x": -1e19}, {"js": [2**52] * 2048}]
    records = [{"i": 1, "x": 1, "js": []} | change for change in changes]
    answers = [answer for *_, answer in harness.run_cases(toolchain, [(model, records)], tmp_path)]
    assert answers == [TOO_LARGE] * 3 + [harness.REFUSED] * 3


def test_an_integer_beyond_the_safe_range_is_exact_only_in_a_typed_call(toolchain, tmp_path):
    pairs = [(base + 1, base + step) for base in (2**53, 2**60, -(2**61)) for step in (0, 1, 2)]
    records = [
        {"a": _split_integer(a), "b": _split_integer(b), "ids": [_split_integer(b), 1]}
        for a, b in pairs
    ]
    cases = [
        (rulegen.train(large_integers.SPEC), large_integers.DOCUMENTS),
        (rulegen.train(large_integers.ARITHMETIC_SPEC), records),
    ]
    answers = defaultdict(list)
    for model, document, answer in harness.run_cases(toolchain, cases, tmp_path):
        answers[model.name, harness.TYPED_KEY in document].append(answer)
    in_json = [x.get("errors") or x["result"]["outcome"] for x in answers["model0", False]]
    assert in_json == large_integers.EXPECTED
    typed = [answer["result"]["outcome"] for answer in answers["model1", True]]
    assert typed == [large_integers.compute_arithmetic(a, b) for a, b in pairs]


def _split_integer(number):
    """Return `number` as addends that each fit a double."""
    return {harness.ADDENDS_KEY: [number - number % 2**32, number % 2**32]}


def test_the_self_tests_pass_and_can_fail(toolchain, tmp_path):
    loan, invoice = (
        rulegen.load(RULES / "generated" / f"{x}.model.json") for x in ("loan", "invoice")
    )
    for model in (loan, invoice):
        harness.write_files(toolchain.emit(model) | toolchain.emit_tests(model), tmp_path)
    assert toolchain.run_self_tests([loan, invoice], tmp_path)
    edited = {
        name: text.replace("age < 18", "age <= 18") for name, text in toolchain.emit(loan).items()
    }
    harness.write_files(edited, tmp_path)
    assert not toolchain.run_self_tests([loan], tmp_path)
