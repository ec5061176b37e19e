"""An outcome column, typed like any other and then taken as a set of labels."""

import datetime as dt
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from rulegen.data import limits
from rulegen.data.cells.scalars import parse_spec_number, quote, to_half_width, to_text
from rulegen.data.columns.attributes import read_attribute
from rulegen.data.columns.chunks import choose_code_dtype
from rulegen.data.columns.column import Column
from rulegen.data.columns.conventions import ColumnContext
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.columns.encoding import CellEncoder
from rulegen.data.columns.inference import infer_type
from rulegen.data.read_options import ReadOptions
from rulegen.datatypes import Attribute, Label, Outcome
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.datatypes.types import CATEGORY, DATE, DATETIME, INTEGER, DataType
from rulegen.errors import RulegenError, SourceLocation, suggest_match
from rulegen.model import Result

MAX_NUMERIC_LABELS = 20


def read_outcome(
    column: Column,
    declaration: ColumnDeclaration,
    type: DataType,
    context: ColumnContext,
    *,
    learned: bool,
) -> tuple[Outcome, NDArray[Any], list[str]]:
    """Return the outcome, each row's index into its values or -1 for none, and notes."""
    closed = replace(declaration, open=False, optional=learned)
    typed = read_attribute(column, closed, type, replace(context, unknown="error"))
    attribute, codes, notes, _ = typed
    labels: Sequence[Label] = attribute.choices
    if type.is_numeric and declaration.type is None and not declaration.values:
        _check_spellings(column.unparsed)
    if not attribute.is_enumerated:
        distinct_codes = np.unique(codes[~typed.blanks])
        if learned and not declaration.values and type.is_numeric:
            _check_discrete(column, distinct_codes, declaration)
        if learned and type is DATE and declaration.type is None:
            _check_date_count(column, len(distinct_codes))
        if learned:
            limits.OUTCOMES.check(len(distinct_codes), column.locate_row(0), column.name)
        present = [_to_label(attribute.decode(code)) for code in distinct_codes.tolist()]
        labels = _parse_declared_labels(declaration, attribute, context.options) or present
        label_indexes = {label: i for i, label in enumerate(labels)}
        for code, label in zip(distinct_codes, present, strict=True):
            if label not in label_indexes:
                problem = f"{quote(label)} is not among the `values` of {quote(column.name)}"
                location = column.locate_row(int((codes == code).argmax()))
                raise RulegenError(problem, "Correct the cell, or add it to them.", location)
        # NaN sorts last, where the -1 is.
        indexes = np.array([*map(label_indexes.get, present), -1], choose_code_dtype(len(labels)))
        codes = indexes.take(distinct_codes.searchsorted(codes))
    if learned:  # A table may have an outcome of its own in every row.
        limits.OUTCOMES.check(len(labels), column.locate_row(0), column.name)
    outcome = Outcome(column.name, tuple(labels), declaration.label)
    return outcome if outcome.type == type else replace(outcome, stated_type=type), codes, notes


def read_labels(
    column: Column, declaration: ColumnDeclaration, context: ColumnContext, *, literal: bool
) -> tuple[Outcome, list[Label], list[str]]:
    """Type the outcome cells of a table. If undeclared and `literal`, they are text."""
    type = declaration.type or (CATEGORY if literal else infer_type(column, context.options))
    if type.is_numeric and context.options.decimal is None and "," in "".join(column.iter_texts()):
        cell, location = column.find_first(lambda text: "," in text)
        problem = f"{quote(cell)} in {quote(declaration.name)} could be a list or a number"
        raise RulegenError(problem, "Set `decimal`, or declare the column a category.", location)
    outcome, codes, notes = read_outcome(column, declaration, type, context, learned=False)
    return outcome, [outcome.values[code] for code in codes.tolist()], notes


def _check_spellings(column: Column) -> None:
    """Refuse outcomes such as 4.1 and 4.10, which are one number but may be two codes."""
    spellings: dict[float, str] = {}
    for text in filter(re.compile(r"\d+(\.\d+)?").fullmatch, column.iter_texts()):
        other = spellings.setdefault(float(text), text)
        # No code tells `4` from `4.0` or `4.00`.
        if len({re.sub(r"\.00?$", "", to_half_width(numeral)) for numeral in (other, text)}) > 1:
            raise RulegenError(
                f"{quote(other)} and {quote(text)} in {quote(column.name)} could be one number, "
                "or two outcomes",
                "Spell them alike, or declare the column's type: `number` makes them one, and "
                "`category` keeps them apart.",
                column.locate_cell(text),
            )


def _check_discrete(column: Column, numbers: NDArray[Any], declaration: ColumnDeclaration) -> None:
    """Refuse an outcome that looks like a quantity to estimate, rather than a set of labels."""
    distinct_count, row_count = len(numbers), len(column.lines)
    if (numbers != np.floor(numbers)).any():
        is_sparse = distinct_count > 10 and distinct_count * 5 > row_count
        is_continuous = distinct_count > MAX_NUMERIC_LABELS or is_sparse
    else:
        # More rows make rounded amounts repeat, so the number of rows says nothing here.
        is_continuous = distinct_count > MAX_NUMERIC_LABELS and declaration.type is not INTEGER
    if is_continuous or distinct_count > limits.OUTCOMES.maximum:
        raise make_continuous_error(
            column.name,
            f"{distinct_count:,} different numbers in {row_count:,} rows",
            "Group the numbers into bands, name another `outcome`, or declare this one a category "
            "if each number is a label. If each row is a rule, as in a price list, read the file "
            "as a `table`: `--as table`.",
            column.locate_row(0),
        )


def _check_date_count(column: Column, date_count: int) -> None:
    """Refuse an outcome of many dates, as rules could only give new cases those past dates."""
    if date_count > MAX_NUMERIC_LABELS:
        remedy = "Name another `outcome`, or declare this one `type: date` if each date is a label."
        evidence = f"{date_count:,} different dates"
        raise make_continuous_error(column.name, evidence, remedy, column.locate_row(0))


def make_continuous_error(
    name: str, evidence: str, remedy: str, location: SourceLocation
) -> RulegenError:
    problem = f"the outcome {quote(name)} looks continuous: it has {evidence}"
    return RulegenError(problem, f"Rules choose among a few labels. {remedy}", location)


def _to_label(value: Any) -> Label:
    """Return a number or a boolean as it is, and any other `value` as text."""
    if isinstance(value, float):
        return to_int_if_integral(value)
    return value if isinstance(value, int) else to_text(value)


def _parse_declared_labels(
    declaration: ColumnDeclaration, attribute: Attribute, options: ReadOptions
) -> list[Label]:
    encoder = CellEncoder(replace(attribute, optional=False))
    labels = []
    for text in declaration.values:
        try:
            code = encoder.encode_cell(parse_spec_cell(text, encoder, options), options)
        except ValueError:
            problem = encoder.describe_problem(text)
            raise RulegenError(problem, "Correct its `values`.", declaration.location) from None
        labels.append(_to_label(attribute.decode(code)))
    return list(dict.fromkeys(labels))


def parse_spec_cell(cell: Any, encoder: CellEncoder, options: ReadOptions) -> Any:
    """Return a cell of the spec itself, with any number in it read as the spec's numbers are."""
    if isinstance(cell, str) and encoder.attribute.type.is_numeric:
        value = parse_spec_number(cell, options.decimal)
        return cell if value is None else value
    return cell


class LabelEncoder:
    """Reads cells as the labels of an outcome that is known already, adding any that it lacks."""

    def __init__(self, outcome: Outcome) -> None:
        self.name = outcome.name
        self.values = list(outcome.values)
        self.known_count = len(outcome.values)
        self.closed = bool(outcome.values)
        """An outcome that is computed has no values to start from, and may have any number."""
        self.label_indexes = {Result.from_labels(label): i for i, label in enumerate(self.values)}
        self.encoder = CellEncoder(replace(outcome.attribute, optional=True))

    def encode(self, cell: Any, options: ReadOptions) -> int:
        """Return the index of the label of `cell` in `values`, or -1 if the cell is blank."""
        value = self.encoder.parse_cell(cell, options)
        if value is None:
            return -1
        if isinstance(value, dt.date):
            type = DATETIME if self.encoder.attribute.type is DATETIME else DATE
            value = type.decode(type.encode(value) or 0)
        label = _to_label(value)
        index = self.label_indexes.setdefault(Result.from_labels(label), len(self.values))
        if index == len(self.values):
            self.values.append(label)
        return index

    def encode_known(self, text: str, options: ReadOptions, location: SourceLocation | None) -> int:
        """Return the index of the label `text`, or raise at `location` if the outcome lacks it."""
        names = [*map(to_text, self.values)]
        index = self.encode(parse_spec_cell(text, self.encoder, options), options)
        if not 0 <= index < len(names):
            problem = f"{quote(text)} is not an outcome of {quote(self.name)}"
            remedy = f"{suggest_match(text, names)}They are {', '.join(map(quote, names[:20]))}."
            raise RulegenError(problem, remedy, location)
        return index
