"""Reads a row source of past decisions as typed attributes, an outcome and coded Examples."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from rulegen.data.cells.scalars import YAML_NULLS, is_missing, quote
from rulegen.data.columns.attributes import read_attribute
from rulegen.data.columns.column import Column, read_columns
from rulegen.data.columns.conventions import ColumnContext, find_proven_marks
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.columns.inference import infer_type
from rulegen.data.columns.outcomes import LabelEncoder, read_outcome
from rulegen.data.columns.weights import read_counts, read_weights
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.row_source import PASS_SEPARATOR, RowSource, is_blank
from rulegen.datatypes import Attribute, Outcome
from rulegen.datatypes.formatting import format_count, format_list
from rulegen.datatypes.types import CATEGORY, DATETIME, NUMBER, DataType
from rulegen.errors import RulegenError
from rulegen.frontend.column_roles import ColumnRoles, make_unnamed_column_error
from rulegen.frontend.examples.screening import Input, Screen
from rulegen.frontend.examples.validation import read_groups, read_times
from rulegen.frontend.keys import Keys
from rulegen.frontend.lint import examples as lint
from rulegen.frontend.rule_set_spec import Examples, TypedRows, Validation


def read_examples(
    source: RowSource, roles: ColumnRoles, keys: Keys, is_kind_guessed: bool
) -> TypedRows:
    """Read every example. With `is_kind_guessed`, first refuse rows that look like a table."""
    (outcome_name,), options = roles.outcomes, keys.build_read_options()
    context = ColumnContext(options, source.delimiter, keys.get("unknown", "error"))
    reader = _ExampleColumns(source, roles, context)
    inputs = roles.list_inputs()
    if is_kind_guessed:
        columns = [reader.columns[name] for name in inputs]
        lint.refuse_rule_table(columns, reader.columns[outcome_name], source.location)
    if not source.typed:
        lint.refuse_repeated_header(reader.columns.values())
        if not is_blank(reader.columns[outcome_name].get_cell(-1)):
            lint.refuse_total(reader.columns.values())

    outcome, labels = reader.read_outcome(outcome_name)
    weights = counts = None
    if weight := roles.metadata.get("weight"):
        weights = read_weights(*reader.resolve_numbers(weight))
        reader.filter_rows(mask := weights > 0, "a weight of 0")
        labels, weights = labels[mask], weights[mask]
    if count := roles.metadata.get("count"):
        counts = read_counts(*reader.resolve_numbers(count))
        reader.filter_rows(mask := counts > 0, "a count of 0")
        labels, counts = labels[mask], counts[mask]
        weights = None if weights is None else weights[mask]
    declaration = reader.declared[outcome_name]
    lint.refuse_uninformative_outcome(outcome, labels, declaration, source.location)
    screen = Screen(labels, counts, reader.context, roles.operands)
    candidates = [*map(reader.build_input, inputs)]
    typed, notes = screen.select_attributes(candidates, keys.get("method"), source.location)
    reader.notes += notes
    examples = Examples(
        file=source.file,
        columns=[column.codes for column in typed],
        labels=labels,
        weights=weights,
        counts=counts,
        weight=weight or "",
        count=count or "",
        lines=reader.columns[outcome_name].lines,
        row_mask=reader.row_mask,
        costs=_read_costs(keys, outcome, options),
        excluded_columns=screen.withheld,
        pooled_attributes=frozenset(column.attribute.name for column in typed if column.pooled),
        validation=reader.read_validation(keys),
    )
    if not examples.validation:
        reader.notes += screen.advice
    attributes = tuple(column.attribute for column in typed)
    tested = {attribute.name for attribute in attributes}
    operands = tuple(reader.read_operand(name) for name in roles.operands if name not in tested)
    return TypedRows(tuple(inputs), attributes, (outcome,), examples, reader.notes, operands)


def find_outcome_name(source: RowSource, roles: ColumnRoles, keys: Keys) -> str:
    if len(roles.outcomes) > 1:
        problem = "examples have one outcome, and only a table may list several"
        remedy = "Make a spec for each, that ignores the others."
        raise RulegenError(problem, remedy, keys.locations["outcome"])
    names = [*roles.list_inputs(), *roles.outcomes]
    if len(names) < (1 if keys.get("derive") else 2):
        raise RulegenError(
            "examples need two columns or more: an outcome, and something to decide it by",
            PASS_SEPARATOR if len(source.header) == 1 else "Add a column, or `ignore` fewer.",
            source.location,
        )
    return names[-1]


class _ExampleColumns:
    """The columns of some examples as they are typed one by one, and the notes so far."""

    def __init__(self, source: RowSource, roles: ColumnRoles, context: ColumnContext) -> None:
        self.roles, self.is_json = roles, source.is_json
        self.declared = {
            name: replace(source.declared.get(index, ColumnDeclaration(name)), name=name)
            for name, index in roles.indexes.items()
        } | roles.declarations
        self.context = replace(context, proven_marks=cache(self._find_proven_marks))
        self.notes: list[str] = []
        self.row_mask: NDArray[np.bool_] | None = None
        requested = {name: (i, self._get_decimal_mark(name)) for name, i in roles.indexes.items()}
        # No clean name starts with a space.
        requested |= {f" {index}": (index, ".") for index in roles.unnamed_indexes}
        datetime_names = {name for name, stated in self.declared.items() if stated.type is DATETIME}
        self.columns = read_columns(source, requested, datetime_names)
        if not len(next(iter(self.columns.values())).lines):
            problem = "there is a header, but no examples"
            raise RulegenError(problem, "Add a row for each past decision.", source.location)
        if source.in_spec:
            self._read_nulls_as_blanks()
        for index in roles.unnamed_indexes:
            self._drop_unnamed(index, self.columns.pop(f" {index}"))

    def _get_decimal_mark(self, name: str) -> str | None:
        """Return the decimal mark to expect in a column, or None to keep its digits as text."""
        type = self.declared[name].type
        digits_may_be_dates = re.fullmatch("(%.)+", self.context.options.date_format or "")
        numeric = type.is_numeric if type else not digits_may_be_dates
        return self.context.likely_mark if numeric else None

    def _infer_type(self, name: str) -> DataType:
        return self.declared[name].type or infer_type(self.columns[name], self.context.options)

    def _find_proven_marks(self) -> set[str]:
        numeric = (c for name, c in self.columns.items() if self._infer_type(name).is_numeric)
        return find_proven_marks(numeric)

    def resolve_numbers(self, name: str) -> tuple[Column, ReadOptions]:
        return self.context.resolve_conventions(self.columns[name], NUMBER)

    def _read_nulls_as_blanks(self) -> None:
        """Read YAML's `null` as blank wherever the declared values show that it is not text."""
        for name, column in self.columns.items():
            if listed := self.declared[name].values:
                self.columns[name] = column.with_blanks(YAML_NULLS.difference(listed).__contains__)

    def _drop_unnamed(self, position: int, column: Column) -> None:
        """Skip a column with no name if it is an exported index, or a few remarks."""
        filled = column.map_to_rows([not is_blank(cell) for cell in column.cells], True, bool)
        if not filled.any():
            return
        if position and filled.mean() > 0.5:
            row = int(filled.argmax())
            raise make_unnamed_column_error(position, column.get_cell(row), column.locate_row(row))
        self.notes.append(f"Left out column {position + 1}, which has no name.")

    def filter_rows(self, mask: NDArray[np.bool_], reason: str) -> None:
        if mask.all():
            return
        first = next(iter(self.columns.values()))
        if not mask.any():
            remedy = "Check that the spec names the right column."
            raise RulegenError(f"every row has {reason}", remedy, first.locate_row(0))
        lines = first.lines[~mask]
        numbers = [*map(str, lines[:5].tolist())]
        shown = format_list([*numbers, "others"] if len(lines) > 5 else numbers, "and")
        where = f"{'lines' if len(lines) > 1 else 'line'} {shown} of {first.file}"
        self.notes.append(f"Left out {format_count(len(lines), 'row')} with {reason}: {where}.")
        for name, column in self.columns.items():
            self.columns[name] = column.select_rows(mask)
        if self.row_mask is None:
            self.row_mask = mask.copy()
        else:
            self.row_mask[np.flatnonzero(self.row_mask)] = mask

    def read_outcome(self, name: str) -> tuple[Outcome, NDArray[Any]]:
        """Return the outcome and its labels, having left out the rows that have none."""
        column, declared = self.columns[name], self.declared[name]
        if listed := declared.values:
            column = column.with_blanks(lambda text: text not in listed and is_missing(text))
        type = self._infer_type(name)
        outcome, labels, notes = read_outcome(column, declared, type, self.context, learned=True)
        words = () if declared.values else outcome.values
        if missing := [quote(word) for word in words if isinstance(word, str) and is_missing(word)]:
            self.notes.append(
                f"In {quote(name)}, took {format_list(missing, 'and')} for an outcome. If it means "
                "that a row has none, list the real outcomes under `values`."
            )
        if outcome.type is CATEGORY and not declared.type and not declared.values:
            lint.refuse_formatted_amounts(outcome, column.locate_row(0))
        self.notes += notes
        self.filter_rows(labels >= 0, f"no outcome in {quote(name)}")
        return outcome, labels[labels >= 0]

    def read_validation(self, keys: Keys) -> Validation | None:
        if (name := self.roles.metadata.get("validate")) is None:
            return None
        if "group" in keys.get("validate"):
            return read_groups(self.columns[name])
        column, type = self.columns[name], self._infer_type(name)
        return read_times(column, self.declared[name], type, self.context)

    def build_input(self, name: str) -> Input:
        is_stated = name in self.roles.declarations
        column, type = self.columns[name], self._infer_type(name)
        # The model must accept its own examples, and in JSON "5" is no number.
        may_be_text = self.is_json and not self.declared[name].type and not type.is_temporal
        if may_be_text and not type.is_categorical and _has_only_strings(column):
            type = CATEGORY
            self.notes.append(f"Read {quote(name)} as a category, since its values are in quotes.")
        return Input(column, type, self.declared[name], is_stated)

    def read_operand(self, name: str) -> Attribute:
        """Type a column that no rule tests. Unless it lists its values, text can be any text."""
        column, type, declared, _ = self.build_input(name)
        if type is CATEGORY and not declared.values:
            has_blanks = column.map_to_rows([*map(is_blank, column.cells)], True, bool).any()
            return replace(declared, open=True).to_attribute(
                type, blanks=bool(has_blanks), unknown=self.context.unknown
            )
        return read_attribute(column, declared, type, self.context).attribute


def _has_only_strings(column: Column) -> bool:
    values = (cell for cell in column.cells if not is_blank(cell))
    return column.numbers is None and all(isinstance(cell, str) for cell in values)


def _read_costs(keys: Keys, outcome: Outcome, options: ReadOptions) -> tuple[float, ...] | None:
    """Return the cost of missing each outcome, which is 1 unless the spec lists it."""
    if keys.get("costs") == "distance" and not outcome.type.is_ordered:
        name = quote(outcome.name)
        problem = f"`costs: distance` needs grades, and the values of {name} have no order"
        remedy = "Declare it `type: ordered`, with its `values` from lowest to highest."
        raise RulegenError(problem, remedy, keys.locations["costs"])
    if not isinstance(listed := keys.get("costs"), Mapping):
        return None
    encoder, location = LabelEncoder(outcome), keys.locations["costs"]
    costs = {encoder.encode_known(text, options, location): listed[text] for text in listed}
    return tuple(costs.get(i, 1.0) for i in range(len(outcome.values)))
