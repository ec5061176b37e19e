"""The left of a table whose rules are columns: the names, their sections, and the rules' ids."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from rulegen.data.cells.scalars import fold_text
from rulegen.data.sources.header import classify_heading
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.tables.layouts.keywords import RULE_NAME, is_rule_name_row, normalize_mark
from rulegen.frontend.tables.layouts.normalized import SheetRow

ID_ENTRY_NAME = "rule id"
_STUB_HEADING = re.compile(r"rules?|id|#|no\.?|description|規則|规则|ルール|")
_CORNER = re.compile(r"[A-Z][+#<>]?")


class StubEntry(NamedTuple):
    """A line's name, its cell in each rule, and the heading of the section that it is in."""

    name: str
    line: SheetRow
    section: str
    location: SourceLocation

    @property
    def words(self) -> set[str]:
        return {*map(normalize_mark, self.line.cells)} - {""}

    @property
    def is_full(self) -> bool:
        return all(map(normalize_mark, self.line.cells))


def measure_stub_width(lines: Sequence[SheetRow]) -> int:
    """Count the columns before the rules. Sections or labels may have some left of the names."""
    full = [line.cells for line in lines if sum(line.is_filled) > 1]
    for width in (2, 3) if full else ():
        stub, ids = full[0][:width], full[0][width:]
        are_numbered = ids and ids[0].endswith("1") and all(map(RULE_NAME.fullmatch, ids))
        if are_numbered and all(map(_is_stub_heading, stub)):
            return width
    margin = {cells[0] for cells in full} - {""}
    return 2 if margin and len(full[0]) > 2 and all(map(classify_heading, margin)) else 1


def iter_stub_entries(lines: Sequence[SheetRow], width: int, file: str) -> Iterator[StubEntry]:
    """Yield the lines below any titles, less those that only head a section."""
    section, started = "", False
    ids: list[str] = []
    for full_line in lines:
        stub, line = full_line.cells[:width], full_line.drop_columns(width)
        location = SourceLocation(file, line.number)
        *margin, name = [*filter(None, stub)] or [""]
        section = next(filter(classify_heading, margin), section)
        if not started and _is_id_row(name, line.cells, lines):
            section = name if classify_heading(name) == "in" else section
            started, ids = True, line.cells
            yield StubEntry(ID_ENTRY_NAME, line, "", location)
        elif _is_section_heading(name, line, section, ids):
            section = name if classify_heading(name) or (started and name) else section
        elif started or not _is_title(name, line):
            if not name:
                problem = "this line has cells, but no name"
                remedy = "Write its name at the left, or remove it."
                raise RulegenError(problem, remedy, location)
            started = True
            yield StubEntry(name, line, section, location)


def _is_stub_heading(cell: str) -> bool:
    return bool(classify_heading(cell) or _STUB_HEADING.fullmatch(fold_text(cell)))


def _is_id_row(name: str, cells: Sequence[str], lines: Sequence[SheetRow]) -> bool:
    """Whether a first line holds the rules' ids. `apply_corner` handles DMN's corner later."""
    filled = [*filter(None, cells)]
    if 2 * len(filled) <= len(cells) or len({*filled}) < len(filled) or _CORNER.fullmatch(name):
        return False
    if not name:
        return True
    if len(lines) < 3:  # It is the only condition.
        return False
    if classify_heading(name) == "in" and any(map(_is_actions_heading, lines)):
        return True
    is_numbered = _is_stub_heading(name) and all(map(RULE_NAME.fullmatch, filled))
    return is_numbered or is_rule_name_row(filled)


def _is_actions_heading(line: SheetRow) -> bool:
    return [*map(classify_heading, compress(line.cells, line.is_filled))] == ["out"]


def _is_section_heading(name: str, line: SheetRow, section: str, ids: list[str]) -> bool:
    """Whether a line is a heading: it has no cells, or repeats the ids."""
    if line.cells == ids:
        return _is_stub_heading(name) or is_rule_name_row(ids)
    # An action that no rule takes is still an action.
    may_be_action = classify_heading(section) == "out" and not classify_heading(name)
    return not any(line.is_filled) and not may_be_action


def _is_title(name: str, line: SheetRow) -> bool:
    return sum(line.is_filled) == 1 < len(line.is_filled) and (not name or name.endswith(":"))
