"""A small table on a sheet or in a report."""

from msgspec import Struct


class Panel(Struct, frozen=True):
    """A small table under a heading. Its first column names the rows."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    figures: bool = False
    """Whether the other columns are numeric, and so right-aligned."""


def format_percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
