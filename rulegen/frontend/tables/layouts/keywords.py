"""The keywords and symbols that identify a table whose rules are not its rows."""

import re
from collections.abc import Sequence

from rulegen.data.cells.scalars import fold_text
from rulegen.datatypes.cell_syntax import is_any

ANSWERS = {"y": True, "n": False, "t": True, "f": False}
TICKS = frozenset({*"✓✔✅☑√○●", r"$\checkmark$"})
CROSSES = frozenset("x×✗✘❌")
MARKS = TICKS | CROSSES
RULE_NAME = re.compile(r"(?i)(r|rule|tc|case|規則|规则|ルール)?[ -]?#?\d+|else")


def normalize_mark(cell: str) -> str:
    """Return a cell in one spelling, or the empty text if it stands for any value or for none."""
    return "" if is_any(cell) else fold_text(cell).removesuffix("\N{VARIATION SELECTOR-16}")


def is_rule_name_row(cells: Sequence[str]) -> bool:
    """Whether cells run as `R1`, `R2` or `Rule 1`, `Rule 2`. Bare numbers could be values."""
    return all(map(RULE_NAME.fullmatch, cells)) and not any(map(str.isdecimal, cells))
