"""The solver never refutes what a real document does. No sample is tried here, to hide that."""

from unittest import mock

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from rulegen.analysis.smt.inputs import Layout
from rulegen.analysis.smt.query import ModelInstance, QueryContext
from rulegen.analysis.smt.solver import Solver
from rulegen.datatypes.types import BOOLEAN, INTEGER, NUMBER
from rulegen.expr.ir import TRUE, compare, make_and, make_call, make_constant, make_variable, negate
from tests.drawn_documents.drawing import WIDE, documents, policies, to_record

pytestmark = pytest.mark.slow


def build_equality(term, kind, value):
    """Return that `term` is `value`, up to the rounding error of a quotient."""
    if kind.is_list:
        kind = replace(kind, depth=kind.depth - 1)
        items = (make_call("item", kind.data_type, term, i + 1) for i in range(len(value)))
        tests = (build_equality(item, kind, x) for item, x in zip(items, value, strict=True))
        return make_and(compare(make_call("length", INTEGER, term), "==", len(value)), *tests)
    is_blank = make_call("is blank", BOOLEAN, term)
    if value is None:
        return is_blank
    is_equal = compare(term, "==", make_constant(value))
    if kind.type is NUMBER:
        is_equal = compare(make_call("abs", NUMBER, term - value), "<=", 1e-9 * max(abs(value), 1))
    return make_and(negate(is_blank) if kind.optional else TRUE, is_equal)


@settings(max_examples=settings().max_examples // 4)
@given(policies(WIDE, max_items=50, max_decisions=3), documents(WIDE), st.data())
@pytest.mark.parametrize("lengths", ["any", "unrolled", "fixed"])
def test_a_real_document_is_never_refuted(lengths, policy, document, data):
    model, record = policy.train_or_discard(), to_record(document)
    assume(policy.run(document))
    terms = (*decision.code_terms for decision in model.decisions.values())
    assume(not any(node.approximate for term in terms for node in term.walk()))
    values, types = model.run(record)[0], model.static_types
    # Scalar results must hold whatever else is stated, which decides the items that are explicit.
    names = [
        n for n in types if (n in model.owners and not types[n].is_list) or data.draw(st.booleans())
    ]
    variables = {name: make_variable(name, types[name].data_type) for name in names}
    term = make_and(*(build_equality(variables[n], types[n], values[n]) for n in names))
    fixed = {name: record[name] for name in model.shapes} if lengths == "fixed" else {}
    instances = [ModelInstance(model, must_decide=True)]
    context = QueryContext(
        model.by_name, instances, fixed, max_items=5 if lengths == "unrolled" else None
    )
    layouts = [Layout(25)] if lengths == "unrolled" else []
    with mock.patch.multiple(
        "rulegen.analysis.smt.solver", BOUNDED_LAYOUTS=layouts, BUDGET=400_000
    ):
        for answer in Solver(context).generate_candidates(term):
            assert answer is not None and "failed" not in str(answer)
