"""The metadata of a sheet in an .xlsx file."""

import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from posixpath import join
from xml.etree import ElementTree

from rulegen.data.sources.workbook.metadata import CellIndex, SheetMetadata, parse_column_number

_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
_HIDDEN = re.compile(rb'hidden="(?:1|true)"')
_TRUE = {"1", "true"}
_TWO_DECIMALS = dict.fromkeys(map(str, (2, 4, 7, 8, 39, 40, 43, 44)), "0.00")
"""The built-in number formats that have any."""


def read_metadata(archive: zipfile.ZipFile, sheet: str, as_shown: bool) -> SheetMetadata:
    metadata = SheetMetadata()
    if "xl/workbook.xml" not in archive.namelist():
        return metadata
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    (entry,) = (node for node in book.iterfind(".//{*}sheet") if node.get("name") == sheet)
    link = next(value for key, value in entry.attrib.items() if key.endswith("}id"))
    part = next(node.get("Target", "") for node in links if node.get("Id") == link)
    xml = archive.read(join("xl", part).lstrip("/"))
    styles = _read_style_places(archive) if as_shown else {}
    if not (styles or _FORMULA.search(xml) or _HIDDEN.search(xml)):
        return metadata
    # A writer that cannot calculate stores 0, and asks the spreadsheet to do so on opening.
    recalculates = any(node.get("fullCalcOnLoad") in _TRUE for node in book.iterfind("{*}calcPr"))
    for index, cell in _iter_cells(xml, metadata):
        result = cell.findtext("{*}v")
        is_missing = result is None or (result == "" and cell.get("t") != "str")
        if cell.find("{*}f") is not None and (is_missing or (recalculates and result in {"", "0"})):
            metadata.uncalculated.append(index)
        if places := styles.get(cell.get("s", "0")):
            metadata.places[index] = places
    return metadata


def _iter_cells(
    xml: bytes, metadata: SheetMetadata
) -> Iterator[tuple[CellIndex, ElementTree.Element]]:
    """Yield each cell, and note the hidden rows and columns on the way."""
    row = -1
    for _, element in ElementTree.iterparse(BytesIO(xml)):
        tag, hidden = element.tag.rpartition("}")[2], element.get("hidden") in _TRUE
        if tag == "col" and hidden:
            first, last = (int(element.get(end, "1")) for end in ("min", "max"))
            metadata.hidden_columns.append(slice(first - 1, last))
        elif tag == "row":
            row, column = int(element.get("r", row + 2)) - 1, -1
            if hidden:
                metadata.hidden_rows.append(slice(row, row + 1))
            for cell in element.iterfind("{*}c"):
                column = parse_column_number(cell.get("r", "")) - 1 if cell.get("r") else column + 1
                yield (row, column), cell
            element.clear()


def _read_style_places(archive: zipfile.ZipFile) -> dict[str, int]:
    """Return the decimals of each style that shows a plain number with some."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = _TWO_DECIMALS | {
        node.get("numFmtId", ""): node.get("formatCode", "")
        for node in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (codes.get(node.get("numFmtId", ""), "") for node in styles.iterfind("{*}cellXfs/{*}xf"))
    matches = (re.search(r"0\.(0++)(?![#%Ee,])", code) for code in used)
    return {str(style): len(zeros[1]) for style, zeros in enumerate(matches) if zeros}
