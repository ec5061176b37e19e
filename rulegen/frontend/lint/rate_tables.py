"""Remedies that name the settings for a rate table, with its own columns and ready to paste."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

from rulegen.data.cells.dates import is_date_like
from rulegen.data.cells.scalars import fold_text
from rulegen.model.rules.ranges import (
    End,
    describe_shared_end_remedy,
    format_ranges_setting,
    format_yaml_scalar,
)
from rulegen.text import escape_controls

type Columns = Mapping[str, Sequence[str]]
"""The text of each row's cell, by the name of an input column."""

_LOWER_WORDS = (
    r"from|min|minimum|start|starting|lower|low|floor|von|ab|effective|since|at least"
    r"|(?:or|and) (?:more|over|above|up)"
)
_END_WORDS: dict[End, str] = {
    "to": r"up to|upto|(?:but )?not over|at most|(?:or|and) (?:less|under|below)|to|until|max"
    r"|maximum|end|upper|high|ceiling|bis|以下|上限",
    "from": _LOWER_WORDS + "|以上|下限",
    "above": r"above|over|more than",
    "below": r"below|under|less than|未満",
}
_FILLER_WORDS = "valid|threshold|limit|bound|date|band|bracket|range"
_GAP_FLAG = "--gaps allow"
_GAP_REMEDY = "The keys need `gaps: allow` too, which refuses a value that no row covers."
_LABEL_HEADING = re.compile(r"(?i)(tax |rate )?(band|bracket|tier|slab|label|name|description)")


def describe_pair_remedy(columns: Columns, low: str, high: str, *, shares_ends: bool) -> str:
    """Return how to read `low` and `high`, which may be the same column, as one range."""
    name, flags = _choose_range_name(columns, low, high), _list_other_flags(columns, low, high)
    if not shares_ends:
        setting = format_ranges_setting(name, {"from": low, "to": high}, flags)
        remedy = f"For a range that includes both ends, use {setting}."
    else:
        is_upper_first = _detect_end(low) == "above"
        remedy = describe_shared_end_remedy(name, low, high, flags, is_upper_first=is_upper_first)
    return f"{remedy}\n  {_describe_options(name)}"


def describe_threshold_remedy(columns: Columns, column: str, heading: str = "") -> str:
    """Return both ways to read `column` as thresholds. The one that `heading` suggests is first."""
    name = column if heading else _choose_range_name(columns, column)
    flags, stated = _list_other_flags(columns, column), _detect_end(heading or column)
    lower: End = "above" if stated == "above" else "from"
    upper: End = "below" if stated == "below" else "to"
    readings = [
        f"If each row applies {phrase} its value, use "
        f"{format_ranges_setting(name, {end: column}, flags)}."
        for end, phrase in ((lower, lower), (upper, "up to" if upper == "to" else upper))
    ]
    if stated == upper:
        readings.reverse()
    return "\n  ".join([*readings, _describe_options(name)])


def format_matrix_setting(
    row_names: Sequence[str], top: Sequence[str], column_name: str = ""
) -> str:
    """Return the flag and the key for a matrix whose top edge has the cells `top`.

    Without a `column_name`, that edge is named by what its cells share, as in `Zone A, Zone B`.
    """
    stems = {split_words(cell).rpartition(" ")[0] for cell in top}
    taken = {"", *map(fold_text, row_names)}
    candidates = [column_name, *(stems if len(stems) == 1 else ()), "column", "heading"]
    column_name = next(name for name in candidates if fold_text(name) not in taken)
    taken.add(fold_text(column_name))
    outcome = next(name for name in ("outcome", "result", "cell", "entry") if name not in taken)
    flag = shlex.quote(f"rows={','.join(row_names)},columns={column_name},cells={outcome}")
    rows = ", ".join(map(format_yaml_scalar, row_names))
    rows = f"[{rows}]" if len(row_names) > 1 else rows
    key = f"matrix: {{rows: {rows}, columns: {format_yaml_scalar(column_name)}, cells: {outcome}}}"
    return escape_controls(f"`--matrix {flag}` or `{key}`")


def _describe_options(name: str) -> str:
    marginal = format_flags("--marginal", [name])
    return (
        f"{_GAP_REMEDY} If each rate is for only the part in its row, add `{marginal}`, and "
        "`--per 100` if a plain 20 means 20%."
    )


def format_flags(flag: str, names: Iterable[str]) -> str:
    """Return `flag` before each of `names`, quoted for a shell."""
    return escape_controls(" ".join(f"{flag} {shlex.quote(name)}" for name in names))


def split_words(heading: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub("(?<=[a-z])(?=[A-Z])", " ", heading)).lower().strip()


def _detect_end(heading: str) -> End | None:
    words = split_words(heading)
    matches = (
        end for end, p in _END_WORDS.items() if re.search(rf"(?<![a-z])({p})(?![a-z])", words)
    )
    return next(matches, None)


def _choose_range_name(columns: Columns, *ends: str) -> str:
    """Return what the headings `ends` are limits of, as a name that no other column has."""
    pattern = "|".join([*_END_WORDS.values(), _FILLER_WORDS])
    stems = [
        " ".join(re.sub(rf"(?<![a-z])({pattern})(?![a-z])", " ", split_words(end)).split())
        for end in ends
    ]
    names = ["day"] if any(map(is_date_like, columns[ends[0]])) else [*stems, "value"]
    taken = {"", *(fold_text(name) for name in columns if name not in ends)}
    return next((name for name in names if name not in taken), ends[0])


def _list_other_flags(columns: Columns, *ends: str) -> str:
    """Return the flags that the table needs beside `--ranges`."""
    flags = [_GAP_FLAG]
    for name, cells in columns.items():
        if name not in ends and _LABEL_HEADING.fullmatch(name) and len({*cells}) == len(cells) > 2:
            flags.append(format_flags("--ignore", [name]))
    limits = "\n".join([*columns.get(end, ()) for end in ends])
    if re.search(r"[$£₹¥] ?\d{1,3},\d{3}\b", limits):
        flags.append("--decimal .")
    return " ".join(flags)
