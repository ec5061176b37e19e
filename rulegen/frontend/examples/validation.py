"""Reads the column that `validate` names, as each row's group or its position in time."""

import numpy as np

from rulegen.data.cells.scalars import fold_text, quote, to_text
from rulegen.data.columns.attributes import read_attribute
from rulegen.data.columns.column import Column
from rulegen.data.columns.conventions import ColumnContext
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.sources.row_source import is_blank
from rulegen.datatypes.types import DataType
from rulegen.errors import RulegenError
from rulegen.frontend.rule_set_spec import Validation


def read_groups(column: Column) -> Validation:
    """Rows that have no group may all be of one, so they stay together too."""
    column = column.unparsed
    texts = ["" if is_blank(cell) else fold_text(to_text(cell)) for cell in column.cells]
    ranks = {text: rank for rank, text in enumerate(sorted({"", *texts}))}
    codes = column.map_to_rows([ranks[text] for text in texts], 0, np.int32)
    return _build_validation("group", column, codes)


def read_times(
    column: Column, declared: ColumnDeclaration, type: DataType, context: ColumnContext
) -> Validation:
    name = quote(column.name)
    if not type.is_ordered:
        remedy = "Write dates or numbers, or declare it `type: ordered` with its `values` in order."
        raise RulegenError(f"{name} does not put the rows in order", remedy, column.locate_row(0))
    typed = read_attribute(column, declared, type, context)
    if typed.blanks.any():
        location = column.locate_row(int(typed.blanks.argmax()))
        raise RulegenError(f"this row has no {name}", "Give it one, or remove the row.", location)
    return _build_validation("time", column, typed.codes)


def _build_validation(by: str, column: Column, codes: np.ndarray) -> Validation:
    values, ranks = np.unique(codes, return_inverse=True)
    if len(values) < 2:
        problem = f"{quote(column.name)} has only one value, so no rows can be held out by it"
        raise RulegenError(problem, "Name another column under `validate`.", column.locate_row(0))
    return Validation(by, column.name, ranks)
