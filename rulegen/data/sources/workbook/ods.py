"""The metadata of a sheet in an OpenDocument file, including its merged cells."""

import re
import zipfile
from io import BytesIO
from itertools import product
from xml.etree import ElementTree

from rulegen.data.sources.workbook.metadata import SheetMetadata

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_MAX_REPEATED = 10_000
_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell|)(?![\w-])([^<>]*+)>")
_REPEATED = re.compile(rb'-repeated="(\d{1,18})')
_MANY = re.compile(rb'-repeated="\d\d')
_DETAIL = re.compile(rb"-spanned=|:formula=|:visibility=")


def count_cells(xml: bytes) -> int:
    """Count the cells of the largest sheet up to its last value, as a few bytes can repeat one."""
    largest = row = column = width = 0
    for tag, keys in _TAG.findall(xml) if _MANY.search(xml) else ():
        repeat_count = int(match[1]) if (match := _REPEATED.search(keys)) else 1
        if not tag:
            row = width = 0
        elif tag == b"-row":
            row, column = row + repeat_count, 0
        else:
            column += repeat_count
            if b"value-type" in keys:
                width = max(width, column)
                largest = max(largest, row * width)
    return largest


def read_metadata(archive: zipfile.ZipFile, sheet: str, as_shown: bool) -> SheetMetadata:
    metadata, is_selected, row, column = SheetMetadata(), False, 0, 0
    xml = archive.read("content.xml")
    if not (as_shown or _DETAIL.search(xml)):
        return metadata
    for event, element in ElementTree.iterparse(BytesIO(xml), ("start", "end")):
        tag = element.tag.removeprefix(_TABLE)
        if tag == "table" and event == "start":
            is_selected = element.get(f"{_TABLE}name") == sheet
        elif event == "end" and tag in {"table-row", "table-column"}:
            hidden = element.get(f"{_TABLE}visibility", "visible") != "visible"
            if is_selected and tag == "table-row":
                rows = range(row, row := row + _read_count(element, "rows-repeated"))
                if hidden:
                    metadata.hidden_rows.append(slice(rows.start, rows.stop))
                _read_row(element, rows, metadata, as_shown)
            elif is_selected:
                span = slice(column, column := column + _read_count(element, "columns-repeated"))
                if hidden:
                    metadata.hidden_columns.append(span)
            element.clear()
    return metadata


def _read_row(
    row: ElementTree.Element, rows: range, metadata: SheetMetadata, as_shown: bool
) -> None:
    column = 0
    for cell in row:
        columns = range(column, column := column + _read_count(cell, "columns-repeated"))
        height, width = _read_count(cell, "rows-spanned"), _read_count(cell, "columns-spanned")
        if height * width > 1:
            last = rows.start + height - 1, columns.start + width - 1
            metadata.merged.append(((rows.start, columns.start), last))
        formula, is_small = cell.get(f"{_TABLE}formula"), len(rows) * len(columns) <= _MAX_REPEATED
        if formula and not cell.get(f"{_OFFICE}value-type") and not len(cell):
            metadata.uncalculated.append((rows.start, columns.start))
        if formula in {"of:=TRUE()", "of:=FALSE()"} and is_small:
            metadata.booleans += product(rows, columns)
        shown = "".join(cell.itertext()) if as_shown and cell.get(f"{_OFFICE}value") else ""
        # Three digits could be thousands, so only the value can say that they are decimals.
        decimals = re.fullmatch(r"\D*(\d+)[.,](\d*0)[^\d%]*", shown)
        value = cell.get(f"{_OFFICE}value", "")
        if decimals and float(".".join(decimals.groups())) == abs(float(value)) and is_small:
            metadata.places |= dict.fromkeys(product(rows, columns), len(decimals[2]))


def _read_count(element: ElementTree.Element, attribute: str) -> int:
    return int(element.get(f"{_TABLE}number-{attribute}", "1"))
