"""Hypothesis strategies for a model's records, which generated tests draw from.

Needs the `test` extra.
"""

from rulegen.testing.json_documents import call_with_json
from rulegen.testing.records import boundary_records, invalid_records, valid_records
from rulegen.testing.requirements import answer, keeps, requirement_cases, results

__all__ = [
    "answer",
    "boundary_records",
    "call_with_json",
    "invalid_records",
    "keeps",
    "requirement_cases",
    "results",
    "valid_records",
]
