"""The `tests` target: pytest and Hypothesis tests that run the generated module itself."""

from collections.abc import Iterator, Sequence
from typing import Any

from rulegen.analysis.cases.expectations import align_expected_results
from rulegen.analysis.cases.witnesses import explain_witness, find_witnesses, iter_expected_records
from rulegen.analysis.documents import Record
from rulegen.backend.pretty_printer import BracketDoc, Doc, fill, format_inline
from rulegen.backend.python.literals import build_tuple, format_literal, format_text
from rulegen.model import Model
from rulegen.model.expectation import Expectation
from rulegen.templating import render


def emit(model: Model, expect: Sequence[Expectation] = ()) -> dict[str, str]:
    cases = [
        _format_case(answer.rule, answer.outcome, record)
        for rule, record in find_witnesses(model)
        if (answer := explain_witness(model, rule, record))
    ]
    records = [*iter_expected_records(model, expect)]
    expected = dict.fromkeys(_format_expectations(model, records))
    refused = dict.fromkeys(_format_row(x) for case, x in records if case.expects_refusal)
    has_dates = any(static_type.type.is_temporal for static_type in model.static_types.values())
    has_dates &= any("datetime." in case for case in (*cases, *expected, *refused))
    context = {"model": model, "cases": cases, "expected": expected, "has_dates": has_dates}
    return {f"test_{model.name}.py": render("test_module.py.j2", refused=refused, **context)}


def _format_expectations(
    model: Model, records: Sequence[tuple[Expectation, Record]]
) -> Iterator[str]:
    for case, record in records:
        if not case.expects_refusal:
            results = align_expected_results(model, case.results, model.run(record)[0])
            yield _format_case(results, record)


def _format_case(*parts: Any) -> str:
    return _format_row(parts)


def _format_row(value: Any) -> str:
    return fill(_format_value(value), 1, "", ",")


def _format_value(value: Any) -> Doc:
    if isinstance(value, dict):
        items = [f"{format_text(k)}: {format_inline(_format_value(v))}" for k, v in value.items()]
        return BracketDoc("{", items, "}")
    if isinstance(value, list):
        return BracketDoc("[", [*map(_format_value, value)], "]")
    if isinstance(value, tuple):
        return build_tuple([*map(_format_value, value)])
    return format_literal(value)
