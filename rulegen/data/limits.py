"""Limits on the size of input. Each is far above real use, and is checked while reading."""

from typing import NamedTuple

from rulegen.data.cells.scalars import quote
from rulegen.datatypes.shapes import MAX_ITEM_COUNT, MAX_NESTING
from rulegen.errors import RulegenError, SourceLocation


class InputLimit(NamedTuple):
    """The `maximum` number of some `unit`, and the `remedy` for input that exceeds it."""

    maximum: int
    unit: str
    remedy: str

    def check(self, amount: int, location: SourceLocation | None, column: str = "") -> None:
        if amount > self.maximum:
            subject = quote(column) if column else "this"
            problem = f"{subject} is past rulegen's limit of {self.maximum:,} {self.unit}"
            raise RulegenError(problem, self.remedy, location)


_USE_A_FILE = "Put the rows in a TSV or CSV file, and give its path in the spec."

YAML_SIZE = InputLimit(50_000_000, "characters in a YAML spec", _USE_A_FILE)
YAML_VALUES = InputLimit(5_000_000, "values in a YAML spec", _USE_A_FILE)
YAML_DEPTH = InputLimit(30, "levels of nesting in a YAML spec", "No spec needs that many.")
YAML_ALIASES = InputLimit(1_000_000, "values repeated by YAML aliases", "Use fewer aliases.")
COLUMNS = InputLimit(20_000, "columns", "Remove the columns that the rules do not need.")
CELL = InputLimit(
    100_000,
    "characters in a cell",
    "Shorten the cell, or remove its column. For long lists, use Parquet.",
)
JSON_TEXT = InputLimit(10_000_000, "characters of JSON in a cell", "Store the column as lists.")
JSON_ROW = InputLimit(10_000_000, "characters in a JSON row", "Write one object for each row.")
LINE = InputLimit(10_000_000, "characters in a line", "Check that this is a TSV or CSV file.")
VALUES = InputLimit(100_000, "values in a category", "Group the values, or `ignore` the column.")
OUTCOMES = InputLimit(1_000, "different outcomes", "Check that `outcome` names the right column.")
TABLE_ROWS = InputLimit(100_000, "rows in a table", "Split the table, or read it `--as examples`.")
SHEET_CELLS = InputLimit(50_000_000, "cells in a worksheet", "Save the sheet as CSV.")
WORKBOOK_SIZE = InputLimit(2_000_000_000, "bytes in an unpacked workbook", "Save the sheet as CSV.")
DECISIONS = InputLimit(2_000, "decisions in a policy", "Split the policy into several.")
FUNCTIONS = InputLimit(500, "functions in a policy", "Split the policy into several.")
CALLS = InputLimit(
    2_000,
    "calls within a function",
    "Compute a repeated call once, and pass its result as an argument.",
)
REQUIRED_ITEMS = InputLimit(
    MAX_ITEM_COUNT, "items that nested lists require", "Lower a `min_items`."
)
HOLIDAYS = InputLimit(10_000, "holidays in a calendar", "Remove the years that no case needs.")
NESTING = InputLimit(MAX_NESTING, "levels of records and lists", "Flatten some of the records.")
COMPRESSION_RATIO = InputLimit(
    200, "times its own size when unpacked", "If it is not corrupt, unpack it or save it as CSV."
)
MARKDOWN_SIZE = InputLimit(
    50_000_000, "characters in a Markdown file", "Save the table as TSV or CSV."
)
