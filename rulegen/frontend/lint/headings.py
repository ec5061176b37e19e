"""Headings of a hand-written table that would be read as what they are probably not."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from rulegen.data.cells.scalars import find_decimal_marks, fold_text, parse_number, quote
from rulegen.datatypes.cell_syntax import QUOTING_HINT, WILDCARDS, is_comparison
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.lint.range_ends import is_bound_name, make_threshold_error
from rulegen.frontend.tables.layouts.normalized import SheetRow
from rulegen.frontend.tables.layouts.stub import StubEntry
from rulegen.frontend.tables.rates.bands import is_limit

_REMARKS = re.compile(r"(annotation|comment|description|remark)s?")
_REMARKS_OR_NOTES = re.compile(rf"({_REMARKS.pattern}|notes?|備考|备注):?")


def is_row_counter(cells: Sequence[str]) -> bool:
    """Whether some cells are the numbers of their rows, from 0 or 1, in any order."""
    numbers = {parse_number(cell.removesuffix(".")) for cell in cells}
    return any(numbers == {*range(first, first + len(cells))} for first in (0, 1))


def refuse_condition_cells(
    name: str, role: str, cells: Sequence[str], header: SourceLocation
) -> None:
    """Refuse a column whose `role` is `id` or `note`, if only a condition would have `cells`."""
    if not (filled := [cell for cell in cells if cell and cell not in WILDCARDS]):
        return
    if role == "note":
        is_condition = all(find_decimal_marks(cell) or is_comparison(cell) for cell in filled)
    else:
        # Rules are numbered from about 1, or in even steps. Other numbers are those of customers.
        ids = sorted(int(cell[:9]) for cell in filled if cell.isdecimal())
        is_even = len({b - a for a, b in pairwise(ids)}) == 1 and ids[0] < 1000 and len(ids) > 2
        is_large = len(ids) == len(filled) and ids[-1] > 10 * len(cells) and not is_even
        is_condition = is_large or any(
            cell in WILDCARDS or is_comparison(cell) or re.match(r"not\(|\w+(, ?\w+)+$", cell)
            for cell in cells
        )
    if is_condition:
        raise make_role_error(name, f"the rules' {role}s", header)


def make_role_error(name: str, role: str, header: SourceLocation) -> RulegenError:
    """Return the error for a column whose name says one thing and whose cells say another."""
    other = "call it `rule id`" if "note" not in role else "write its cells in words"
    return RulegenError(
        f"{quote(name)} could be a condition, or {role}",
        "If it is a condition, pass it to `--keep` or declare it under `attributes`. "
        f"If not, {other}, or `ignore` it.",
        header,
    )


def refuse_remarks(names: Iterable[str], outcomes: Collection[str], header: SourceLocation) -> None:
    """Refuse any of the columns `names` that is called `comment` or the like."""
    for name in names:
        if _REMARKS.fullmatch(fold_text(name)):
            usage = "the outcome" if name in outcomes else "a condition"
            raise RulegenError(
                f"{quote(name)} could be {usage}, or remarks that decide nothing",
                "Call it `note` to show it on the sheet, or list it under `ignore`. "
                f"If it is {usage}, declare it under `attributes`.",
                header,
            )


def refuse_matrix_remarks(heading: str, location: SourceLocation) -> None:
    if _REMARKS_OR_NOTES.fullmatch(fold_text(heading)):
        problem = f"{quote(heading)} heads remarks, which would be read as outcomes"
        raise RulegenError(problem, f"Remove its cells from the matrix. {QUOTING_HINT}", location)


def refuse_threshold_corner(
    corner: str, name: str, side: Sequence[str], location: SourceLocation
) -> None:
    """Refuse a matrix whose `corner` names a bound, over plain values of `name` in `side`."""
    # A corner such as `from \ to` names both edges.
    is_bound = is_bound_name(corner) and not re.search(r"[\\/]", corner)
    if is_bound and all(map(is_limit, side[:-1] or side)):
        raise make_threshold_error({name: side}, name, location, corner)


def has_only_numbers(cells: Sequence[str]) -> bool:
    return any(cells) and all(map(find_decimal_marks, filter(None, cells)))


def refuse_second_edge(edge: SheetRow, body: Sequence[SheetRow], start: int, file: str) -> None:
    """Refuse a line of words above numbers from column `start` on, as `edge` may be a title."""
    words, *rest = body
    is_text = all(c and not find_decimal_marks(c) and c != "blank" for c in words.cells[start:])
    has_numbers = rest and all(has_only_numbers(line.cells[start:]) for line in rest)
    if is_text and has_numbers and len({*words.cells}) == len(words.cells):
        raise RulegenError(
            f"either this line or line {words.number} could be the top edge of the matrix",
            "If this is a title, remove it. If both are the edge, give `columns` a name for "
            "each. If the words are outcomes, move their row further down.",
            SourceLocation(file, edge.number),
        )


def refuse_footnotes(entries: Sequence[StubEntry]) -> None:
    """Refuse a name with no cells that follows an empty line, since it may be a legend."""
    for entry, above in pairwise(reversed(entries)):
        if any(entry.line.is_filled):
            return
        if entry.line.number > above.line.number + 1:
            problem = f"{quote(entry.name)} could be a footnote, or an action that no rule takes"
            remedy = "Remove a footnote. For an action, write `-` in its cells."
            raise RulegenError(problem, remedy, entry.location)
