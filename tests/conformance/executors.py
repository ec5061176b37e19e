"""One executor for each target: a model and records in, an answer for each record out.

An answer is the outcomes followed by the rule id, or REFUSED. It is UNREPRESENTABLE for a record
that cannot be passed to the target, such as one with a list in place of a scalar for SQL.
"""

import datetime as dt
import json
import runpy
import subprocess
from collections import defaultdict
from operator import itemgetter

import numpy as np
import pandas as pd

from rulegen.datatypes.shapes import ListShape, RecordShape
from rulegen.testing import answer
from tests.building import build_files

REFUSED = ValueError
UNREPRESENTABLE = object()
COLUMN_TYPES = {
    "number": float,
    "integer": float,
    "boolean": bool,
    "date": dt.date,
    "datetime": dt.datetime,
}
TEXT_TYPES = {"category", "ordered"}
_NODE = """
import {{ classify, explain }} from "./{module}";
function answer(row) {{
    try {{
        const names = {names}, outcome = classify(row);
        const outcomes = names.length > 1 ? names.map((name) => outcome[name]) : [outcome];
        console.log(JSON.stringify([...outcomes, explain(row).rule]));
    }} catch (error) {{
        if (!(error instanceof RangeError)) throw error;
        console.log("null");
    }}
}}
"""


def run_reference(model, records):
    return [
        answer(_make_answer_function(model, model.classify, model.explain), record)
        for record in records
    ]


def _make_answer_function(model, classify, explain):
    def get_answer(record):
        outcome = classify(record)
        return (*(outcome if len(model.outcomes) > 1 else [outcome]), explain(record).rule)

    return get_answer


def write_target(model, target, directory):
    (name, text), *_ = build_files(model, target).items()
    (directory / name).write_bytes(text.encode())
    return directory / name


def run_python(model, records, directory):
    module = runpy.run_path(str(write_target(model, "python", directory)))
    decide = _make_answer_function(model, module["classify"], module["explain"])
    return [answer(decide, record) for record in records]


def run_javascript(model, records, directory):
    module = write_target(model, "javascript", directory)
    calls = "".join(f"answer({_format_javascript(record)});\n" for record in records)
    names = json.dumps([outcome.name for outcome in model.outcomes])
    (directory / "run.mjs").write_text(_NODE.format(module=module.name, names=names) + calls)
    printed = subprocess.check_output(["node", directory / "run.mjs"]).splitlines()
    answers = [_read_answer(model, row) if row else REFUSED for row in map(json.loads, printed)]
    # A date is text here, so it cannot be the wrong type for text.
    texts = [attribute.name for attribute in model.attributes if attribute.type.name in TEXT_TYPES]
    return [
        UNREPRESENTABLE
        if any(isinstance(value, dt.date) for name in texts for value in _find_values(record, name))
        else result
        for record, result in zip(records, answers, strict=True)
    ]


def _read_answer(model, row):
    *outcomes, rule = row
    if model.linked:
        outcomes = map(convert_to_tuples, map(model.get_shape, model.final), outcomes, strict=True)
    return (*outcomes, rule)


def convert_to_tuples(shape, value):
    """Return a JavaScript outcome of `shape` with a tuple for each array and each object."""
    if isinstance(shape, str) or value is None:
        return value
    if isinstance(shape, ListShape):
        return tuple(convert_to_tuples(shape.item, item) for item in value)
    assert value.keys() == shape.fields.keys()
    return tuple(convert_to_tuples(field, value[key]) for key, field in shape.fields.items())


def _format_javascript(value):
    match value:
        case dict():
            pairs = (
                f"[{json.dumps(key)}]: {_format_javascript(item)}" for key, item in value.items()
            )
            return f"{{{', '.join(pairs)}}}"
        case list() | tuple():
            return f"[{', '.join(map(_format_javascript, value))}]"
        case bytes():
            return "new Uint8Array()"
    return json.dumps(value, default=str)


def run_vectorised(model, records, directory):
    """The same records go in as mappings and, those that have every key, as a pandas table."""
    answers = _read_marked_rows(model, model.classify_table(records, invalid="mark"))
    complete = [i for i, record in enumerate(records) if model.by_name.keys() <= record.keys()]
    frame = pd.DataFrame([records[i] for i in complete], index=complete, dtype=object)
    result = model.classify_table(frame, invalid="mark").to_dict("records")
    assert _read_marked_rows(model, result) == [answers[i] for i in complete]
    return answers


def _read_marked_rows(model, rows):
    added = ([*row.values()][-len(model.outcomes) - 2 :] for row in rows)
    if model.linked:  # It may end in a formula, which has no column for a rule id.
        added = (
            [*(_to_builtin(row[n]) for n in model.final), None, row["invalid"]] for row in rows
        )
    return [tuple(answer) if pd.isna(reason) else REFUSED for *answer, reason in added]


def _to_builtin(value):
    """Return a pandas cell as a Python value, and a missing one as None."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    return value.item() if isinstance(value, np.generic) else value


def run_sql(model, records, database):
    """Records whose values have the same types share a table."""
    tables = defaultdict(dict)
    for i, record in enumerate(records):
        cells = _convert_record(model, record, database.dialect)
        if UNREPRESENTABLE not in cells.values():
            columns = tuple((name, kind) for name, (kind, _) in cells.items())
            tables[columns][i] = [value for _, value in cells.values()]
    answers = [UNREPRESENTABLE] * len(records)
    for columns, rows in tables.items():
        try:
            results = select_records(model, database, dict(columns), list(rows.values()))
        except database.error:
            if all(kind == _get_column_type(model, name) for name, kind in columns):
                raise
            results = [REFUSED] * len(
                rows
            )  # An engine may refuse a column of the wrong type whole.
        for i, result in zip(rows, results, strict=True):
            misspelled = any(
                is_misspelled(attribute, value)
                for attribute in model.attributes
                for value in _find_values(records[i], attribute.name)
            )
            answers[i] = UNREPRESENTABLE if misspelled and result is REFUSED else result
    return answers


def _convert_record(model, record, dialect):
    """Return the type and the value of each column. A list is JSON text."""

    def convert(shape, value):
        if isinstance(shape, str):
            return {shape: _convert_value(model.by_name[shape], value, dialect)}
        if isinstance(shape, ListShape):
            return {shape.name: (str, None if value is None else format_json(value))}
        if not (isinstance(value, dict) or (value is None and shape.optional)):
            return {shape.name: UNREPRESENTABLE}
        return {**convert(field, (value or {}).get(key)) for key, field in shape.fields.items()}

    flat = {name: name for name in model.by_name if name not in model.input_columns}
    return {
        **(convert(shape, record[name]) if name in record else {name: UNREPRESENTABLE})
        for name, shape in (flat | model.shapes).items()
    }


def format_json(value):
    return json.dumps(value, default=lambda moment: moment.isoformat())


def _get_column_type(model, name):
    is_list = model.input_types[name].is_list if name in model.input_types else True
    return str if is_list else COLUMN_TYPES.get(model.by_name[name].type.name, str)


def _find_values(value, path):
    """Return the scalars at `path` in `value`, through any lists."""
    if isinstance(value, list | tuple):
        return [*_find_values(item, path) for item in value]
    if not isinstance(value, dict):
        return [value]
    keys = [key for key in value if f"{path}.".startswith(f"{key}.")]
    return [*_find_values(value[key], path[len(key) + 1 :]) for key in keys]


def is_misspelled(attribute, value):
    """Whether `value` is another spelling of a listed value or of blank, which SQL may refuse."""
    if not (attribute.values and value and isinstance(value, str)) or value in attribute.index:
        return False
    return bool(attribute.spelling_index.find_matches(value)) or not attribute.read_text(value)


def build_sql(model, dialect):
    """Return the SQL files of `model` by name. They are built once for each dialect."""
    if (target := f"sql:{dialect}") not in model.memo:
        model.memo[target] = build_files(model, target)
    return model.memo[target]


def select_records(model, database, columns, rows):
    """Return the answers of a model's SQL for the rows of one table."""
    files = build_sql(model, database.dialect)
    if model.linked:
        return _select_policy(model, database, columns, rows, files)
    parts = [f".{field}" for field in model.rulesets[0].fields] if model.outcomes[1:] else [""]
    parts += [".rule-id", ".why-invalid"]
    database.load(columns, rows)
    results = database.select(
        [files[f"{model.name}.{database.dialect}{part}.sql"] for part in parts]
    )
    assert all((set(row) == {None}) == (reason is not None) for *row, reason in results)
    return [REFUSED if reason else tuple(row) for *row, reason in results]


def _select_policy(model, database, columns, rows, files):
    """Return the answers of a policy's queries. They have no rule id, so each ends in None."""
    database.load(columns, rows, "cases")
    results, reasons = (
        sorted(
            database.query(files[f"{model.name}.{database.dialect}{part}.sql"]), key=itemgetter(0)
        )
        for part in ("", ".why-invalid")
    )
    answers = []
    for row, (*_, reason) in zip(results, reasons, strict=True):
        cells = row[len(columns) + 1 :]
        assert reason is None or all(cell is None for cell in cells)
        answers.append(REFUSED if reason else (*_read_outcomes(model, cells), None))
    return answers


def _read_outcomes(model, cells):
    """Return the value of each final decision, with a tuple for each record and list."""
    remaining = iter(cells)

    def read_columns(shape):
        if isinstance(shape, RecordShape):
            return tuple(map(read_columns, shape.fields.values()))
        cell = next(remaining)
        return read_json(shape, json.loads(cell)) if isinstance(shape, ListShape) else cell

    def read_json(shape, value):
        if isinstance(shape, str) or value is None:
            return value and model.static_types[shape].type.from_json(value)
        if isinstance(shape, ListShape):
            return tuple(read_json(shape.item, item) for item in value)
        assert [*value] == [*shape.fields]
        return tuple(read_json(field, value[key]) for key, field in shape.fields.items())

    outcomes = [read_columns(model.get_shape(name)) for name in model.final]
    assert not [*remaining]
    return outcomes


def _convert_value(attribute, value, dialect):
    """Return the type of a column for the value, and the value as that column holds it."""
    default_type, kind = COLUMN_TYPES.get(attribute.type.name, str), type(value)
    if value is None or (value != value and default_type is not float):
        return default_type, None
    if kind is dt.time and attribute.type.name == "time":
        return str, str(value)
    if kind is int and default_type is float:
        return float, float(value)
    # SQLite has no types of its own for booleans and dates.
    is_ambiguous = dialect == "sqlite" and {kind, default_type} in [
        {int, bool},
        {float, bool},
        {str, dt.date},
        {str, dt.datetime},
    ]
    if (
        kind in {bytes, list}
        or (kind is str and "\0" in value)
        or (is_ambiguous and kind is not str)
    ):
        return UNREPRESENTABLE
    return kind, value
