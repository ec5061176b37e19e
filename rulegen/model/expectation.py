"""A test case from a spec's `expect`: a record and its expected results."""

from typing import Any

from msgspec import Struct

from rulegen.datatypes.attribute import Value
from rulegen.errors import SourceLocation


class Expectation(Struct, frozen=True):
    record: dict[str, Value]
    """An input that is left out may have any value."""
    results: dict[str, Any]
    """By the name of a decision, or of one of its results."""
    location: SourceLocation
    id: str = ""
    expects_refusal: bool = False
    """Whether it has `invalid: true`. It then has no `results`, and `record` may hold any value."""
    problem: str = ""
    """Why `record` is invalid, if the case expects results all the same. Such a case fails."""
