"""Cases whose inputs or expected results are nested under one key, as in a log of audit records."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from rulegen.data.sources.row_source import ABSENT, Batch, RowSource
from rulegen.datatypes.shapes import get_nested_value
from rulegen.model import Model

_INPUT_KEYS = {"input", "inputs", "given"}
_RESULT_KEYS = {"expected", "expect", "outcome", "result", "output"}
_AUDIT_KEYS = {"fingerprint", "steps"}
_LOG_KEYS = {"input", "outcome", *_AUDIT_KEYS}


def flatten_envelopes(source: RowSource, model: Model) -> RowSource:
    """Return `source` with the members of each such key as columns of their own.

    An input with dots in its name is read along that path too, as `decide_json` reads it.
    """
    variables = {*model.inputs, *model.owners, *model.columns}
    if source.keyed and _LOG_KEYS.issubset(source.header):
        # A log that a program has parsed is still JSON, and its keys are never the rules' own.
        source, variables = replace(source, json_format="jsonl"), variables - _LOG_KEYS
    envelopes = (_INPUT_KEYS | _RESULT_KEYS).intersection(source.header) - variables
    paths = {name: name.split(".") for name in model.inputs if "." in name}
    roots = {path[0] for path in paths.values()} - variables
    if not (source.is_json and (envelopes or roots)):
        return source
    results = {*model.owners, *model.columns}
    skipped_keys = _AUDIT_KEYS - variables

    def flatten_row(cells: Mapping[str, Any]) -> dict[str, Any]:
        row: dict[str, Any] = {}
        for key, cell in cells.items():
            is_envelope = key in envelopes and isinstance(cell, Mapping)
            if is_envelope and key in _INPUT_KEYS:
                row |= {name: value for name, value in cell.items() if name not in results}
            elif is_envelope and not results.isdisjoint(cell):
                row |= cell
            elif cell is not ABSENT and key not in skipped_keys:
                row[key] = cell
        for name, path in paths.items():
            if row.get(name) is None and path[0] in row:
                row[name] = get_nested_value(row, path, None)
        return {key: cell for key, cell in row.items() if key not in roots}

    rows = [
        (line, flatten_row(dict(zip(source.header, cells, strict=True))))
        for columns, lines in source.batches()
        for line, *cells in zip(lines.tolist(), *columns, strict=True)
    ]
    header = tuple(dict.fromkeys(*row for _, row in rows))
    numbered = [(line, [row.get(key, ABSENT) for key in header]) for line, row in rows]
    batches = [Batch.from_rows(numbered, len(header))]
    return replace(source, header=header, batches=lambda: iter(batches))
