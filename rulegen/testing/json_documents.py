"""Passes a drawn record to `decide_json`."""

import datetime as dt
from collections.abc import Callable
from typing import Any


def call_with_json(decide_json: Callable[[Any], dict[str, Any]], record: object) -> Any:
    """Return the audit record of `record` as a JSON document, or the `errors` that refuse it."""
    try:
        return decide_json(_convert_to_json(record))
    except ValueError as error:
        return vars(error)["errors"]


def _convert_to_json(value: object) -> object:
    if isinstance(value, dict):
        return {key: _convert_to_json(field) for key, field in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_convert_to_json, value)]
    return value.isoformat() if isinstance(value, dt.date | dt.time) else value
