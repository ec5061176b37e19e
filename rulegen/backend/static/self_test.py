"""The cases of a generated self-test, which every language reads from the same JSON text."""

import json
from collections.abc import Iterator, Sequence

from rulegen.analysis.cases.witnesses import generate_boundary_cases
from rulegen.backend.static.library import split_text
from rulegen.backend.static.runtime.numbers import MAX_INTEGER
from rulegen.datatypes.types import to_json
from rulegen.model import Model
from rulegen.model.expectation import Expectation
from rulegen.model.json_documents import DocumentError, decide_document

_MAX_CASE_COUNT = 2000


def list_test_cases(model: Model, expect: Sequence[Expectation]) -> list[list[str]]:
    """Return each case as ASCII JSON, in parts that any language takes as literals.

    A case has a `document`, and either the `result` of `decide_json` or its `errors`.
    """
    records = [record for _, record in generate_boundary_cases(model, expect)]
    others = records[len(expect) :]
    cases = []
    for record in (*records[: len(expect)], *others[:: len(others) // _MAX_CASE_COUNT + 1]):
        case = {"document": (document := json.loads(json.dumps(record, default=to_json)))}
        try:
            case["result"] = decide_document(model, document)
        except DocumentError as error:
            case["errors"] = error.errors
        if all(abs(number) < MAX_INTEGER for number in _iter_numbers(case)):
            cases.append(split_text(json.dumps(case, separators=(",", ":"))))
    return cases


def _iter_numbers(value: object) -> Iterator[float]:
    if isinstance(value, dict | list):
        yield from (
            *_iter_numbers(x) for x in (value.values() if isinstance(value, dict) else value)
        )
    elif isinstance(value, int | float):
        yield value
