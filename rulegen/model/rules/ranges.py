"""The ends of a range that a table keeps in columns, and the `ranges` key that names them."""

import json
import re
import shlex
from collections.abc import Mapping
from typing import Literal

from rulegen.text import escape_controls

End = Literal["from", "above", "to", "below"]
LOWER_ENDS: tuple[End, ...] = ("from", "above")
INCLUDED_ENDS: tuple[End, ...] = ("from", "to")


def format_ranges_setting(name: str, columns: Mapping[End, str], other_flags: str = "") -> str:
    """Return the flag and the key, ready to paste, that read `columns` as the range `name`."""
    argument = f"{name}=" + ",".join(f"{end}:{column}" for end, column in columns.items())
    flag = f"--ranges {shlex.quote(argument)} {other_flags}".rstrip()
    ends = ", ".join(f"{end}: {format_yaml_scalar(column)}" for end, column in columns.items())
    key = f"ranges: {{{format_yaml_scalar(name)}: {{{ends}}}}}"
    return escape_controls(f"`{flag}` or `{key}`")


def describe_shared_end_remedy(
    name: str, low: str, high: str, other_flags: str = "", *, is_upper_first: bool = False
) -> str:
    """Return both settings for the columns `low` and `high`, whose rows share their ends."""
    readings: dict[str, dict[End, str]] = {
        "starts": {"from": low, "below": high},
        "ends": {"above": low, "to": high},
    }
    sentences = [
        f"If a shared end belongs to the row that {verb} there, use "
        f"{format_ranges_setting(name, columns, other_flags)}."
        for verb, columns in readings.items()
    ]
    return "\n  ".join(reversed(sentences) if is_upper_first else sentences)


def format_yaml_scalar(text: str) -> str:
    is_plain = re.fullmatch(r"\w[\w ()./-]*", text)
    return text if is_plain else json.dumps(text, ensure_ascii=False)
