"""Reads and checks the columns of `cases`: a scalar as it is, and a list from its JSON text."""

import datetime as dt
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from rulegen.backend.sql.arithmetic import Value
from rulegen.backend.sql.bounds import Bounds
from rulegen.backend.sql.columns import InputColumn, ItemColumn
from rulegen.backend.sql.formulas import FormulaCompiler
from rulegen.backend.sql.graph import OR, Node, escape_braces
from rulegen.backend.sql.lists.loops import PLACEHOLDER
from rulegen.backend.sql.lists.syntax import JSON
from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import describe_domain
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name
from rulegen.datatypes.types import (
    BOOLEAN,
    DATE,
    DATETIME,
    INTEGER,
    NUMBER,
    SECONDS_PER_DAY,
    TEXT,
    TIME,
    DataType,
    ListType,
)
from rulegen.expr.ir import Intrinsic
from rulegen.model import Model
from rulegen.model.optional_keys import KEY_SEPARATORS, MISSPELLED, collect_keys, fold_key
from rulegen.text import escape_controls

_MAX_QUOTED_LENGTH = 60
"""The most characters of a value in a message."""
_FULL_OFFSETS = {
    len("+01"): "{0} || ':00'",
    len("+01:"): "{0} || '00'",
    len("+0100"): "substr({0}, 1, length({0}) - 2) || ':' || substr({0}, length({0}) - 1)",
    len("+01:00"): "{0}",
}
"""By the length of the offset that ends the text `{0}`, that text with the offset as `+01:00`."""


class Reading(NamedTuple):
    variables: dict[str, Value]
    errors: Sequence[Node]


def list_fields(model: Model) -> dict[str, Attribute | ListShape]:
    """Return what each column of `cases` holds that `model` reads. A record has one per field."""
    flat = (a.name for a in model.attributes if a.name not in model.input_columns)
    fields = (*flat, *(*_iter_fields(shape) for shape in model.shapes.values()))
    return {get_shape_name(x): model.by_name[x] if isinstance(x, str) else x for x in fields}


def list_input_names(model: Model) -> list[str]:
    """Return the columns that `cases` is known to have, used or not."""
    return [*dict.fromkeys((*model.inputs, *list_fields(model)))]


def _iter_fields(shape: Shape) -> Iterator[str | ListShape]:
    if isinstance(shape, RecordShape):
        for field in shape.fields.values():
            yield from _iter_fields(field)
    else:
        yield shape


def _get_bounds(attribute: Attribute) -> Bounds:
    return Bounds.from_attribute(attribute) if attribute.type.is_numeric else Bounds()


class InputReader:
    """Builds the variables of the inputs, and the errors of those that are invalid."""

    def __init__(self, compiler: FormulaCompiler, attributes: Mapping[str, Attribute]) -> None:
        self.compiler, self.attributes = compiler, attributes
        self.graph, self.dialect, self.lists = compiler.graph, compiler.dialect, compiler.lists
        self.syntax = compiler.lists.syntax

    def read_scalars(self, columns: Sequence[InputColumn]) -> Reading:
        checks = "".join(
            f"\n      WHEN {x.format_invalid_test()}\n        THEN {x.format_reason()}"
            for x in columns
        )
        sql, comment = f"CASE{checks}\n    END", "Values that are not allowed"
        errors = [self.graph.add_input("invalid", sql, TEXT, comment)] if columns else []
        variables = {}
        for column in columns:
            name, type = column.attribute.name, column.attribute.type.expression_type
            node = self.graph.add_input(name, column.format_value(), type)
            variables[name] = Value(node, _get_bounds(column.attribute))
        return Reading(variables, errors)

    def read_lists(self, shape: Shape, references: Mapping[str, str]) -> Reading:
        """Read the lists in the input `shape`. `references` has the SQL for each column."""
        if isinstance(shape, str):
            return Reading({}, ())
        if isinstance(shape, ListShape):
            text, value = self.parse_column(shape.name, references[shape.name])
            error = self._build_error(
                self._test("{0} IS NULL AND {1} NOT IN ('', 'null')", value, text),
                f"{shape.name} must be a JSON array, not ",
                self._truncate(text),
            )
            variables, errors = self._read_list(shape, value, shape.name)
            return Reading(variables, [error, *errors])
        variables, errors = _merge([self.read_lists(x, references) for x in shape.fields.values()])
        if not (shape.optional and errors):
            return Reading(variables, errors)
        tests = (f"{references[get_shape_name(x)]} IS NOT NULL" for x in _iter_fields(shape))
        is_present = self.graph.add_input(f"has {shape.name}", " OR ".join(tests), BOOLEAN)
        error = self.compiler.build_if(is_present, self.compiler.combine_errors(errors))
        return Reading(variables, [error])

    def parse_column(self, name: str, reference: str) -> tuple[Node, Node]:
        """Return the text of a column, and its JSON value."""
        text = self.graph.add_input(f"{name} text", self.syntax.json_text.format(x=reference), TEXT)
        operands = [text]
        if is_json := self.syntax.is_json_column.format(x=reference):
            operands.append(self.graph.add_input(f"{name} is json", is_json, BOOLEAN))
        value = self.graph.add(self.syntax.parse_json, JSON, *operands, loop_depth=1)
        value.hint = "document"
        return text, value

    # JSON values. `path` starts at the list around them, which puts its own before each error.

    def read_value(self, shape: Shape, value: Node, path: str) -> Reading:
        if isinstance(shape, str):
            return self._read_scalar(self.attributes[shape], value, path)
        if isinstance(shape, ListShape):
            return self._read_list(shape, value, path)
        return self._read_record(shape, value, path)

    def _read_record(self, shape: RecordShape, value: Node, path: str) -> Reading:
        graph, compiler, readings = self.graph, self.compiler, []
        keys, key_errors = collect_keys(shape.fields, self.attributes), []
        for key, field in shape.fields.items():
            literal = compiler.build_constant(key).node
            entry = graph.add(self.syntax.json_field, JSON, value, literal)
            entry = graph.add_column(f"{key} json", entry, JSON)
            if key in keys.optional:
                is_misspelled = self._test_misspelling(value, entry, key, keys.known)
                key_errors.append(self._build_error(is_misspelled, f"{path}.{key} {MISSPELLED}"))
            readings.append(self.read_value(field, entry, f"{path}.{key}"))
        variables, errors = _merge(readings)
        is_object = self._test(self.syntax.is_json_object, value)
        is_invalid = graph.add_test(f"{{0}} IS NOT {self.dialect.true}", is_object)
        mismatch = self._describe_mismatch(is_invalid, f"{path} must be a record", value)
        errors = [mismatch, *key_errors, *errors]
        if shape.optional:
            errors = [
                compiler.build_if(self._test_presence(value), compiler.combine_errors(errors))
            ]
        return Reading(variables, errors)

    def _test_misspelling(self, record: Node, entry: Node, key: str, known: Iterable[str]) -> Node:
        """Return whether `record` lacks `key`, whose value is `entry`, but has another spelling."""

        def format_text(text: str) -> str:
            return escape_braces(self.dialect.format_text(text))

        def test_keys(test: str) -> Node:
            return self._test(self.syntax.any_json_key.replace("TEST", test), record)

        folded, sql = fold_key(key), "lower(json_key)"
        # Not every engine's `lower` converts letters beyond ASCII.
        capitals = {x.upper(): x for x in folded if not x.isascii() and x.upper().lower() == x}
        for old, new in (capitals | dict.fromkeys(KEY_SEPARATORS, "")).items():
            if old != new:
                sql = f"replace({sql}, {format_text(old)}, {format_text(new)})"
        exact = ", ".join(format_text(other) for other in known if fold_key(other) == folded)
        is_similar = test_keys(f"{sql} = {format_text(folded)} AND json_key NOT IN ({exact})")
        is_absent = self.graph.negate(test_keys(f"json_key = {format_text(key)}"))
        is_blank = self.graph.add_test("{0} IS NULL", entry)
        return self.graph.join("AND", BOOLEAN, [is_blank, is_similar, is_absent])

    def _read_list(self, shape: ListShape, value: Node, path: str) -> Reading:
        graph, compiler, lists = self.graph, self.compiler, self.lists
        given = graph.add_column(f"{shape.name} array", self.get_items(value), ListType(JSON))
        is_missing, length = graph.add_test("{0} IS NULL", given), lists.count_items(given)
        if shape.optional:
            is_missing = graph.join("AND", BOOLEAN, [is_missing, self._test_presence(value)])
        fits = graph.add_test(f"{{0}} BETWEEN {shape.min_items} AND {shape.max_items}", length)
        limits = f"{path} must have from {shape.min_items} to {shape.max_items} items, not "
        errors = [
            self._describe_mismatch(is_missing, f"{path} must be a list", value),
            self._build_error(graph.negate(fits), limits, self._format_integer(length)),
        ]
        items = compiler.build_if(fits, given, lists.build_list([], JSON))
        items.hint = "items"
        loop = lists.open_loop(items)
        entries, item_errors = self.read_value(shape.item, loop.bind(items), "")
        if isinstance(shape.item, RecordShape):
            position = graph.join("+", INTEGER, [loop.index, compiler.build_constant(1).node])
            entries[shape.name] = Value(position, Bounds(1, shape.max_items))
        index, error = self._format_integer(loop.index), compiler.combine_errors(item_errors)
        located = self._concatenate(f"{path}[", index, "]", error)
        located.hint = "error"
        errors += compiler.find_first_error(loop, [located])
        variables = {
            name: Value(compiler.set_list_name(loop.collect(entry.node), name), entry.bounds)
            for name, entry in entries.items()
        }
        return Reading(variables, errors)

    def get_items(self, value: Node) -> Node:
        return self.graph.add(self.syntax.json_items, ListType(JSON), value)

    def _read_scalar(self, attribute: Attribute, value: Node, path: str) -> Reading:
        graph, type = self.graph, attribute.type.expression_type
        typed = graph.add_column(attribute.name, self.convert_scalar(attribute.type, value), type)
        is_invalid = self._test(self._fill(attribute, ItemColumn.format_invalid_test), typed)
        if attribute.optional:  # Another JSON type has become NULL too.
            template = "{0} IS NULL AND {1:2} OR {2:1}"
            is_invalid = self._test(template, typed, self._test_presence(value), is_invalid)
        must = f"{path} must be {describe_domain(attribute)}"
        node = graph.add(self._fill(attribute, ItemColumn.format_value), type, typed)
        variables = {attribute.name: Value(node, _get_bounds(attribute))}
        return Reading(variables, [self._describe_mismatch(is_invalid, must, value)])

    def _fill(self, attribute: Attribute, write: Callable[[ItemColumn], str]) -> str:
        """Return the SQL that `write` gives for a column of `attribute`, as a template."""
        sql = write(ItemColumn(attribute, self.dialect, PLACEHOLDER))
        return f"({escape_braces(sql).replace(PLACEHOLDER, '{0}')})"

    def convert_scalar(self, type: DataType, value: Node) -> Node:
        """Return the JSON `value` as `type`, or NULL if it is not written as one."""
        stored = type.base_type if type.base_type in {NUMBER, BOOLEAN} else TEXT
        node = self.graph.add(self.syntax.json_scalars[stored], stored, value)
        if type is DATE:
            return self.graph.add(self.syntax.parse_date, DATE, node)
        return self._parse_datetime(node) if type is DATETIME else node

    def _parse_datetime(self, text: Node) -> Node:
        """Return `YYYY-MM-DD`, with any time and offset after it, as a datetime in UTC."""
        graph, dialect, functions = self.graph, self.dialect, self.dialect.functions

        def count_seconds(template: str, *operands: Node) -> Node:
            clock = graph.add(template, TEXT, *operands)
            time = graph.add(self._fill(Attribute("", TIME), ItemColumn.format_value), TIME, clock)
            return graph.add(functions[Intrinsic.TO_SECONDS], INTEGER, time)

        day = graph.add(self.syntax.parse_date, DATE, graph.add("substr({0}, 1, 10)", TEXT, text))
        rest = graph.add(
            "CASE WHEN length({0}) = 10 THEN '00:00' WHEN substr({0}, 11, 1) IN ('T', ' ')"
            " THEN replace(substr({0}, 12), 'Z', '+00:00') END",
            TEXT,
            text,
        )
        branches = "".join(
            f" WHEN substr({{0}}, length({{0}}) - {length - 1}, 1) IN ('+', '-') THEN {text}"
            for length, text in _FULL_OFFSETS.items()
        )
        template = f"CASE WHEN length({{0}}) < 5 THEN NULL{branches} ELSE {{0}} || '+00:00' END"
        zoned = graph.add(template, TEXT, rest)
        seconds = graph.add(
            f"(({{0}} - {DATE.arrow_epoch}) * {SECONDS_PER_DAY} + {{1}} + {{2}}"
            " * CASE substr({3}, length({3}) - 5, 1) WHEN '-' THEN 1 ELSE -1 END)",
            INTEGER,
            graph.add(functions[Intrinsic.TO_ORDINAL], INTEGER, day),
            count_seconds("substr({0}, 1, length({0}) - 6)", zoned),
            count_seconds("substr({0}, length({0}) - 4)", zoned),
            zoned,
        )
        first, last = (
            dialect.format_literal(DATETIME.encode(x)) for x in (dt.datetime.min, dt.datetime.max)
        )
        seconds = graph.add(
            f"CASE WHEN {{0}} BETWEEN {first} AND {last} THEN {{0}} END", INTEGER, seconds
        )
        return graph.add(functions[Intrinsic.FROM_TIMESTAMP], DATETIME, seconds)

    # Messages

    def _describe_mismatch(self, condition: Node, requirement: str, value: Node) -> Node:
        source = self._truncate(self.graph.add(self.syntax.json_source, TEXT, value))
        actual = self.graph.add("coalesce(nullif({0:0}, 'null'), 'blank')", TEXT, source)
        return self._build_error(condition, f"{requirement}, not ", actual)

    def _build_error(self, condition: Node, *parts: str | Node) -> Node:
        error = self.compiler.build_if(condition, self._concatenate(*parts))
        error.hint = "error"
        return error

    def _concatenate(self, *parts: str | Node) -> Node:
        build = self.compiler.build_constant
        nodes = [build(escape_controls(x)).node if isinstance(x, str) else x for x in parts]
        return self.graph.join("||", TEXT, nodes)

    def _truncate(self, text: Node) -> Node:
        return self.graph.add(f"substr({{0:0}}, 1, {_MAX_QUOTED_LENGTH})", TEXT, text)

    def _format_integer(self, number: Node) -> Node:
        return self.graph.add(self.dialect.cast_to_text(self.dialect.as_integer), TEXT, number)

    def _test_presence(self, value: Node) -> Node:
        return self.graph.negate(self._test(self.syntax.is_json_null, value))

    def _test(self, template: str, *operands: Node) -> Node:
        """Return a condition whose template may have any operator."""
        return self.graph.add(template, BOOLEAN, *operands, precedence=OR)


def _merge(readings: Sequence[Reading]) -> Reading:
    return Reading({**x.variables for x in readings}, [*x.errors for x in readings])
