"""Selects a field of a record, or of each record in a list."""

from msgspec.structs import replace

from rulegen.datatypes.formatting import format_truncated
from rulegen.errors import suggest_match
from rulegen.expr.errors import FormulaError
from rulegen.expr.library.durations import select_property
from rulegen.expr.lists.values import ListValue, RecordValue, Value, get_data_type, is_null
from rulegen.expr.parsing.syntax import find_key, split_path
from rulegen.text import escape_controls


def has_fields(value: Value) -> bool:
    """Return whether `value` is a record, or holds records in lists."""
    return (
        has_fields(value.item) if isinstance(value, ListValue) else isinstance(value, RecordValue)
    )


def select_path(value: Value, path: str) -> Value:
    """Return the part of `value` at `path`, which has any number of keys with dots between."""
    if not path or is_null(value):
        return value
    if isinstance(value, ListValue):
        return replace(value, item=select_path(value.item, path))
    if not isinstance(value, RecordValue):
        if value.kind.duration:
            return select_property(value, path.lower())
        problem = f"{get_data_type(value).base_type.noun} has no field `{escape_controls(path)}`"
        raise FormulaError(problem, "Only a record has fields. Declare one with `fields`.")
    key, rest = split_path(path, value.fields) or (find_key(path, value.fields), "")
    if key is None:
        known = format_truncated([f"`{escape_controls(key)}`" for key in value.fields], 20, "and")
        remedy = f"{suggest_match(path, value.fields)}The fields are {known}."
        raise FormulaError(f"there is no field `{escape_controls(path)}`", remedy)
    return select_path(value.fields[key], rest)
