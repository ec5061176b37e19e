"""Reading and writing JSON values, and describing those that are invalid."""

from math import inf
from typing import Any, NamedTuple

from rulegen.backend.static.runtime.numbers import MAX_INTEGER, check_finite, is_whole
from rulegen.backend.static.runtime.primitives import (
    format_number,
    is_missing,
    join_texts,
    read_field,
    to_boolean,
    to_number,
    to_record,
    to_sequence,
    to_text,
)
from rulegen.datatypes.numbers import EXACT_INTEGERS
from rulegen.model.json_documents import MAX_ERROR_COUNT, MAX_QUOTED_ERRORS


class FieldError(NamedTuple):
    path: str
    message: str


def read_integer(given: Any) -> int | None:
    number = to_number(given)
    if number is not None and is_whole(number) and abs(number) < MAX_INTEGER:
        return int(number)
    return None


def require_record(given: Any) -> dict[str, Any]:
    record = to_record(given)
    if record is None:
        raise ValueError("an object is required")
    return record


def require_items(given: Any, min_count: int, max_count: int, is_optional: bool) -> list[Any]:
    if is_optional and is_missing(given):
        return []
    items = to_sequence(given)
    if items is None or not min_count <= len(items) <= max_count:
        raise ValueError("an array of a valid length is required")
    return items


def encode_number(number: float) -> Any:
    """Return a number for JSON, as an integer if it is whole and a double holds it exactly."""
    if is_whole(check_finite(number)) and abs(number) < EXACT_INTEGERS:
        return int(number)
    return number


def encode_texts(texts: list[str]) -> Any:
    return texts


def describe_value(given: Any) -> str:
    """Return a scalar as a message quotes it."""
    text = to_text(given)
    if text is not None:
        return f'"{text}"'
    number = to_number(given)
    if number is not None and abs(number) < inf:
        return format_number(number)
    if is_missing(given):
        return "blank"
    return "that boolean" if to_boolean(given) is not None else "that value"


def read_text_field(given: Any, key: str) -> str:
    text = to_text(read_field(require_record(given), key))
    return "" if text is None else text


def collect_errors(entries: list[Any], reason: str) -> list[FieldError]:
    """Return the first of the invalid fields, or else one error with a reason and no path."""
    errors: list[FieldError] = []
    for entry in entries:
        if len(errors) < MAX_ERROR_COUNT:
            errors.append(
                FieldError(read_text_field(entry, "path"), read_text_field(entry, "message"))
            )
    return errors if len(errors) > 0 else [FieldError("", reason)]


def summarize_errors(errors: list[FieldError]) -> str:
    """Return the messages of the first few errors as one."""
    messages: list[str] = []
    for error in errors:
        if len(messages) < MAX_QUOTED_ERRORS:
            messages.append(error.message)
    return join_texts(messages, "; ")
