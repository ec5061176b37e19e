"""Reads the inputs of a case under `expect`, which may be records and lists."""

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, NoReturn

from rulegen.data.cells.scalars import YAML_NULLS, quote, to_text
from rulegen.data.cells.typos import is_one_edit_apart, strip_punctuation
from rulegen.data.columns.encoding import CellEncoder, JsonEncoder
from rulegen.data.columns.outcomes import parse_spec_cell
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.row_source import ABSENT, is_blank
from rulegen.datatypes import Attribute, Value
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name, iter_columns
from rulegen.errors import RulegenError, SourceLocation, suggest_match

_VALID_RECORD = "A case under `expect` must be a valid record."
_NULL_WORDS = {*YAML_NULLS, "blank"}


class CaseReader:
    """Reads the inputs `shapes` of each case. `options` has those of each scalar in `encoders`.

    With `is_standalone`, an absent optional input is blank. An unknown field is left out, unless
    it resembles an absent one. Unless `is_json`, an empty cell omits a required input.
    """

    def __init__(
        self,
        encoders: Mapping[str, CellEncoder],
        options: Mapping[str, ReadOptions],
        shapes: Iterable[Shape],
        is_standalone: bool,
        is_json: bool,
    ) -> None:
        self.encoders, self.options, self.is_standalone = encoders, options, is_standalone
        self.is_json = is_json
        self.shapes = {get_shape_name(shape): shape for shape in shapes}
        self.cells: Mapping[str, Any] = {}
        self.needed: Collection[str] = ()
        self.ignored_fields: set[str] = set()
        """The path of each unknown field that was left out."""
        self._scalars: dict[tuple[str, type, Any], Value] = {}
        """The value of each cell that has been read in a column of scalars."""

    def read_inputs(
        self, cells: Mapping[str, Any], needed: Collection[str], location: SourceLocation
    ) -> dict[str, Any]:
        """Return each input that `cells` give, as `classify` takes it. It must be valid.

        A record must have each required field that is among the variables `needed`.
        """
        self.cells, self.needed, record = cells, needed, {}
        for name, shape in self.shapes.items():
            cell = cells.get(name, ABSENT)
            is_cacheable = isinstance(shape, str) and isinstance(cell, str | int | float)
            key = name, type(cell), cell
            if is_cacheable and key in self._scalars:
                record[name] = self._scalars[key]
            elif self._is_given(shape, cell := self._find_cell(shape, location)):
                record[name] = self._read_value(shape, cell, name, location)
                if is_cacheable:
                    self._scalars[key] = record[name]
        return record

    def read_unchecked(self, cells: Mapping[str, Any], location: SourceLocation) -> dict[str, Any]:
        """Return each input that `cells` give, valid or not. An empty cell is a blank."""
        self.cells, record = cells, {}
        for name, shape in self.shapes.items():
            cell = self._find_cell(shape, location)
            if self._is_given(shape, cell) or name in cells:
                record[name] = self._convert_unchecked(shape, cell)
        return record

    def _is_given(self, shape: Shape, cell: Any) -> bool:
        return cell is not ABSENT or (self.is_standalone and self._is_optional(shape))

    def _convert_unchecked(self, shape: Shape, cell: Any) -> Any:
        if cell is ABSENT or (not isinstance(shape, str) and _is_null(cell)):
            return None
        if isinstance(shape, str):
            is_scalar = not isinstance(cell, Mapping | list | tuple)
            return self._parse_scalar(shape, cell) if is_scalar else _to_plain_value(cell)
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell) if isinstance(cell, str) else cell
        if isinstance(shape, ListShape) and isinstance(cell, list | tuple):
            return [self._convert_unchecked(shape.item, item) for item in cell]
        if isinstance(shape, RecordShape) and isinstance(cell, Mapping):
            fields = shape.fields.items()
            return {key: self._convert_unchecked(x, cell.get(key, ABSENT)) for key, x in fields}
        return _to_plain_value(cell)

    def _find_cell(self, shape: Shape, location: SourceLocation) -> Any:
        """Return the cell of `shape`, or a record of those of its fields, or else ABSENT."""
        cell = self.cells.get(get_shape_name(shape), ABSENT)
        if isinstance(shape, RecordShape):
            cells = {key: self._find_cell(field, location) for key, field in shape.fields.items()}
            fields = {key: value for key, value in cells.items() if value is not ABSENT}
            if fields and is_blank(cell):
                return None if shape.optional and all(map(_is_null, fields.values())) else fields
            if not all(map(is_blank, fields.values())):
                problem = f"this case gives {quote(shape.name)} both as a whole and by its fields"
                raise RulegenError(problem, "Keep one of the two.", location)
        is_empty = isinstance(cell, str) and not cell and not self.is_json
        return ABSENT if is_empty and not self._is_optional(shape) else cell

    def _is_optional(self, shape: Shape) -> bool:
        return self.encoders[shape].attribute.optional if isinstance(shape, str) else shape.optional

    def _read_value(self, shape: Shape, cell: Any, path: str, location: SourceLocation) -> Any:
        location = SourceLocation(location.file, getattr(cell, "line", location.line))
        if cell is ABSENT:
            if self._is_optional(shape):
                return None
            if all(column.name not in self.needed for column in iter_columns(shape)):
                return self._generate_example(shape)
            problem = f"this case has no {quote(path)}"
            raise RulegenError(problem, f"Add it. {_VALID_RECORD}", location)
        if isinstance(shape, str):
            return self._read_scalar(shape, cell, path, location)
        if shape.optional and _is_null(cell):
            return None
        value = _parse_json(cell, path, location)
        if isinstance(shape, RecordShape):
            return self._read_record(shape, value, path, location)
        if not isinstance(value, list | tuple):
            _refuse_cell(path, "a list", value, "Write its items in square brackets.", location)
        if not shape.min_items <= len(value) <= shape.max_items:
            counts = f"from {shape.min_items:,} to {shape.max_items:,} items, not {len(value):,}"
            raise RulegenError(f"{quote(path)} must have {counts}", _VALID_RECORD, location)
        return [
            self._read_value(shape.item, x, f"{path}[{i}]", location) for i, x in enumerate(value)
        ]

    def _read_record(
        self, shape: RecordShape, value: Any, path: str, location: SourceLocation
    ) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            _refuse_cell(path, "a record", value, "Write its fields in curly brackets.", location)
        absent = [key for key in shape.fields if key not in value]
        for key in (to_text(key) for key in value if key not in shape.fields):
            problem = f"{quote(path)} has no field {quote(key)}"
            if not self.is_standalone:
                remedy = f"{suggest_match(key, shape.fields)}A case has only declared fields."
                raise RulegenError(problem, remedy, location)
            if intended := next((name for name in absent if _is_misspelling(key, name)), None):
                problem += f". Rename it to {quote(intended)}, or give that field too"
                raise RulegenError(problem, "", location)
            self.ignored_fields.add(f"{shape.name}.{key}")
        return {
            key: self._read_value(field, value.get(key, ABSENT), f"{path}.{key}", location)
            for key, field in shape.fields.items()
        }

    def _read_scalar(self, name: str, cell: Any, path: str, location: SourceLocation) -> Value:
        encoder, options = self.encoders[name], self.options[name]
        if isinstance(cell, Mapping | list | tuple):
            _refuse_cell(path, "one value", cell, "Put text with brackets in quotes.", location)
        value = self._parse_scalar(name, cell)
        try:
            code = encoder.attribute.encode(value)
        except ValueError:
            cell = None if value is None and _is_null(cell) else cell
            problem = quote(path) + encoder.describe_problem(cell).removeprefix(quote(name))
            remedy = encoder.suggest_cause(cell, options) + _VALID_RECORD
            raise RulegenError(problem, remedy, location) from None
        return value if isinstance(value, str) else encoder.attribute.decode(code)

    def _parse_scalar(self, name: str, cell: Any) -> Any:
        """Return `cell` as a value of the input `name`, or unchanged if it cannot be parsed."""
        encoder, options = self.encoders[name], self.options[name]
        if isinstance(encoder, JsonEncoder):
            return encoder.parse_cell(cell, options)
        null_words = YAML_NULLS if encoder.is_text else _NULL_WORDS
        if isinstance(cell, str) and cell in null_words and encoder.find_value(cell) is None:
            cell = None
        return encoder.parse_cell(parse_spec_cell(cell, encoder, options), options)

    def _generate_example(self, shape: Shape) -> Any:
        if isinstance(shape, RecordShape):
            return {key: self._generate_example(field) for key, field in shape.fields.items()}
        if isinstance(shape, ListShape):
            return [self._generate_example(shape.item)] * shape.min_items
        attribute: Attribute = self.encoders[shape].attribute
        return attribute.generate_example(attribute.domain)


def list_headings(shape: Shape) -> list[str]:
    """Return the columns in which a case can give the input `shape`, or a part of it."""
    fields = shape.fields.values() if isinstance(shape, RecordShape) else ()
    return [get_shape_name(shape), *(*list_headings(field) for field in fields)]


def _to_plain_value(cell: Any) -> Any:
    """Return `cell` without the subclasses that keep a spec's lines."""
    if isinstance(cell, Mapping):
        return {str(key): _to_plain_value(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple):
        return [*map(_to_plain_value, cell)]
    return str(cell) if isinstance(cell, str) else cell


def _is_misspelling(key: str, name: str) -> bool:
    """Whether `key` is at most one edit from `name`, ignoring letter case and punctuation."""
    first, second = strip_punctuation(key), strip_punctuation(name)
    return first == second or (len(second) > 2 and is_one_edit_apart(first, second))


def _is_null(cell: Any) -> bool:
    return is_blank(cell) or (isinstance(cell, str) and cell in _NULL_WORDS)


def _parse_json(cell: Any, path: str, location: SourceLocation) -> Any:
    """Return `cell`, parsed if it is the JSON text of a list or a record."""
    if not (isinstance(cell, str) and cell.lstrip().startswith(("[", "{"))):
        return cell
    try:
        return json.loads(cell)
    except (ValueError, RecursionError) as error:
        remedy = 'Write it as in [{"price": 2.5}], with double quotes around each key and text.'
        raise RulegenError(f"{quote(path)} is not valid JSON: {error}", remedy, location) from None


def _refuse_cell(
    path: str, expected: str, cell: Any, remedy: str, location: SourceLocation
) -> NoReturn:
    actual = "blank" if _is_null(cell) else quote(cell)
    if isinstance(cell, Mapping | list | tuple):
        actual = "a record" if isinstance(cell, Mapping) else "a list"
    raise RulegenError(f"{quote(path)} must be {expected}, not {actual}", remedy, location)
