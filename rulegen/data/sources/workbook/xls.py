"""The metadata of a sheet in an .xls file."""

import re
import struct
from collections.abc import Sequence

from rulegen.data.cells.scalars import Cell
from rulegen.data.sources.workbook.metadata import SheetMetadata

# A BIFF FORMULA record: its row and column, a result of empty text, and the length of its tokens.
_EMPTY_RESULT = re.compile(rb"\x06\0..(....)..\x03\0{5}\xff\xff.{6}(..)", re.DOTALL)
_EMPTY_TEXT = b"\x17\0"


def read_metadata(data: bytes, rows: Sequence[list[Cell]]) -> SheetMetadata:
    """Find each formula, on any sheet, that has no cached result and is also empty in `rows`."""
    uncalculated = []
    for match in _EMPTY_RESULT.finditer(data):
        tokens = data[match.end() : match.end() + int.from_bytes(match[2], "little")]
        row, column = struct.unpack("<HH", match[1])
        if _EMPTY_TEXT not in tokens and row < len(rows) and rows[row][column : column + 1] == [""]:
            uncalculated.append((row, column))
    return SheetMetadata(uncalculated)
