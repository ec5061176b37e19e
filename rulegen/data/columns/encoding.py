"""Encodes cells as an attribute's codes. `Attribute.encode` validates every value."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.data.cells.parsers import parse_text, suggest_format
from rulegen.data.cells.scalars import MISSING, clean_text, fold_text, quote, to_text
from rulegen.data.columns.chunks import choose_code_dtype
from rulegen.data.columns.column import Column
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.row_source import ABSENT, is_blank
from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import describe_domain
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.datatypes.types import DATE, DATETIME, INTEGER
from rulegen.datatypes.value_set import Code
from rulegen.errors import RulegenError, suggest_match
lazy from rulegen.model.json_documents import SAFE_INTEGER_RANGE, decode_scalar, is_unsafe_integer


class EncodedColumn(NamedTuple):
    """A column's codes, as in `Examples.columns`, and the indexes of the invalid rows."""

    codes: NDArray[Any]
    invalid: NDArray[np.intp]


class CellEncoder:
    """Reads the cells of one attribute. With `strict`, a key that a row lacks is not a blank."""

    def __init__(self, attribute: Attribute, *, strict: bool = False) -> None:
        self.attribute = attribute
        self.strict = strict
        self.is_text = attribute.type.is_categorical
        self.find_value = attribute.spelling_index.find_value

    def parse_cell(self, cell: Any, options: ReadOptions) -> Any:
        """Return `cell` as a record's value, or unchanged if it cannot be parsed."""
        if cell is ABSENT:
            return ABSENT if self.strict else None
        if not isinstance(cell, str):
            if not self.is_text or cell is None:
                return cell
            cell = to_text(cell)
        if self.is_text:
            matched = self._read_text(cell)
            return matched if matched or matched in self.attribute.index else None
        text = clean_text(cell)
        value = parse_text(self.attribute.type, text, options)
        return text if value is None and fold_text(text) not in MISSING else value

    def _read_text(self, text: str) -> str | None:
        try:
            return self.attribute.read_text(text)
        except ValueError:  # It is ambiguous, so `encode_cell` refuses it.
            return text

    def _describe_allowed(self, cell: Any) -> str:
        """Return what `cell` should have been: a valid value, or one of those that it could be."""
        matches = self.attribute.spelling_index.find_matches(cell) if isinstance(cell, str) else ()
        if len(matches) > 1:
            return f"spelled as {' or '.join(map(repr, matches))}"
        return describe_domain(self.attribute)

    def encode_cell(self, cell: Any, options: ReadOptions) -> Code:
        """Return a cell's code, or raise ValueError."""
        return self.attribute.encode(self.parse_cell(cell, options))

    def encode(self, column: Column, options: ReadOptions) -> EncodedColumn:
        """Return the codes of `column`, whose conventions must be resolved in `options`."""
        blank: float = -1 if self.attribute.is_enumerated else np.nan
        codes = [blank] * len(column.values)
        is_invalid = [False] * len(column.values)
        for index, cell in enumerate(column.values):
            try:
                if (code := self.encode_cell(cell, options)) is not None:
                    codes[index] = code
            except ValueError:
                is_invalid[index] = True
        if column.numbers is None:
            dtype = choose_code_dtype(len(self.attribute.choices)) if blank == -1 else np.float64
            mask = column.map_to_rows(is_invalid, False, bool) if any(is_invalid) else False
            return EncodedColumn(column.map_to_rows(codes, blank, dtype), np.flatnonzero(mask))
        # The other cells fill their gaps in the numbers, which spares a copy of the column.
        numbers, others = column.numbers, np.flatnonzero(column.index >= 0)
        indexes = column.index[others]
        numbers[others] = np.array(codes, np.float64)[indexes]
        invalid = others[np.array(is_invalid, bool)[indexes]]
        if len(outside := self._find_outside_domain(numbers)):
            numbers, invalid = numbers.copy(), np.union1d(invalid, outside)
            numbers[outside] = blank
        return EncodedColumn(numbers, invalid)

    def _find_outside_domain(self, numbers: NDArray[np.float64]) -> NDArray[np.intp]:
        start, stop = next(self.attribute.domain.iter_spans())
        outside = numbers < start
        if stop is not None:
            outside |= numbers >= stop
        if self.attribute.type is INTEGER or self.attribute.places is not None:
            outside |= has_more_places(numbers, self.attribute.places or 0)
        return np.flatnonzero(outside)

    def find_respellings(self, column: Column) -> dict[str, str]:
        """Map each text of `column` that is another spelling of a listed value to that value."""
        texts = (cell for cell in column.values if isinstance(cell, str) and self.is_text)
        pairs = (
            (text, self.find_value(text)) for text in texts if text not in self.attribute.index
        )
        return {text: value for text, value in pairs if value is not None}

    def describe_invalid_rows(
        self, column: Column, rows: NDArray[Any], options: ReadOptions
    ) -> Iterator[str]:
        """Yield an error message for each of the invalid `rows`."""
        messages: dict[int, str] = {}
        for row, index in zip(rows.tolist(), column.index[rows].tolist(), strict=True):
            if index < 0 or index not in messages:
                cell = column.get_cell(row)
                problem, cause = self.describe_problem(cell), self.suggest_cause(cell, options)
                messages[index] = f"{problem}. {cause}".rstrip(". ")
            yield messages[index]

    def describe_problem(self, cell: Any) -> str:
        name = quote(self.attribute.name)
        if cell is ABSENT and self.strict:
            return f"the record has no {name}"
        actual = "blank" if is_blank(cell) else quote(cell)
        return f"{name} must be {self._describe_allowed(cell)}, not {actual}"

    def suggest_cause(self, cell: Any, options: ReadOptions) -> str:
        """Name the likely cause of an invalid cell, if there is one."""
        is_unparsed = isinstance(cell, str) and isinstance(self.parse_cell(cell, options), str)
        if self.is_text:
            return suggest_match(cell, self.attribute.values[:1000]) if is_unparsed else ""
        is_suspect = is_unparsed or not (isinstance(cell, str) or is_blank(cell))
        return suggest_format(self.attribute.type, cell) if is_suspect else ""

    def encode_all(self, column: Column, options: ReadOptions, remedy: str) -> NDArray[Any]:
        """Return the codes of a column, or raise at its first invalid cell."""
        codes, invalid = self.encode(column, options)
        if len(invalid):
            cell = column.get_cell(invalid[0])
            others = f" ({len(invalid):,} rows have such a cell)" if len(invalid) > 1 else ""
            problem, cause = self.describe_problem(cell), self.suggest_cause(cell, options)
            raise RulegenError(problem + others, cause + remedy, column.locate_row(invalid[0]))
        return codes


class ExactEncoder(CellEncoder):
    """Takes values as `classify` does, so that a row gets one answer alone and in a table."""

    def parse_cell(self, cell: Any, options: ReadOptions) -> Any:
        return self._read_text(cell) if self.is_text and isinstance(cell, str) else cell

    def describe_invalid_rows(
        self, column: Column, rows: NDArray[Any], options: ReadOptions
    ) -> Iterator[str]:
        name = self.attribute.name
        for row, index in zip(rows.tolist(), column.index[rows].tolist(), strict=True):
            value = to_int_if_integral(column.get_cell(row)) if index < 0 else column.values[index]
            problem = f"{name} must be {self._describe_allowed(value)}, not {value!r}"
            if isinstance(value, str):
                problem += self._suggest_parsing(value)
            yield f"the record has no {name!r}" if value is ABSENT else problem

    def _suggest_parsing(self, text: str) -> str:
        """Return what to add to the message about the invalid `text`."""
        has_date = self.attribute.type in {DATE, DATETIME}
        return ". To read text, pass `date_format`" if has_date else ""


class JsonEncoder(ExactEncoder):
    """Takes the values in JSON text, where dates and times are ISO 8601 and no setting applies."""

    def parse_cell(self, cell: Any, options: ReadOptions) -> Any:
        type = self.attribute.type
        if type.is_temporal and isinstance(cell, str):
            with suppress(ValueError):
                return (DATETIME if type is DATE else type).from_json(cell) if cell else None
        return super().parse_cell(cell, options)

    def _suggest_parsing(self, text: str) -> str:
        type = self.attribute.type
        is_unparsed = type.is_temporal and text and self.parse_cell(text, ReadOptions()) is text
        return f". In JSON, write it as ISO 8601 text{type.input_pattern}" if is_unparsed else ""


class DocumentEncoder(JsonEncoder):
    """Takes the values in JSON rows just as `decide_json` takes them."""

    def parse_cell(self, cell: Any, options: ReadOptions) -> Any:
        if cell is ABSENT and self.attribute.optional:
            return None
        return decode_scalar(cell, self.attribute)

    def _suggest_parsing(self, text: str) -> str:
        is_timestamp = text and super().parse_cell(text, ReadOptions()) is not text
        if self.attribute.type is DATE and is_timestamp:
            return ". To accept a time of day, declare it `datetime`, and use its `date(...)`"
        return super()._suggest_parsing(text)

    def _describe_allowed(self, cell: Any) -> str:
        if is_unsafe_integer(cell, self.attribute):
            return SAFE_INTEGER_RANGE
        return super()._describe_allowed(cell)


def has_more_places(numbers: NDArray[np.float64], places: int) -> NDArray[np.bool_]:
    """Return a mask of the `numbers` that have more than `places` decimals."""
    more: NDArray[np.bool_] = numbers > np.floor(numbers)
    if places:
        with np.errstate(over="ignore"):
            more &= np.floor(numbers * 10**places + 0.5) / 10**places != numbers
    return more
