"""The settings that say how to read a source of rows."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from rulegen.data.cells.scalars import fold_text


class ReadOptions(Struct, frozen=True, kw_only=True):
    """The settings that cannot be detected from a file's content."""

    encoding: str | None = None
    decimal: str | None = None
    """A point or a comma."""
    date_format: str | None = None
    """As `strptime` takes it."""
    sheet: str | None = None
    cell_range: str | None = None
    """The cells to read, as in `D2:E9`. In a text file, a row's number is its line."""
    separator: str | None = None
    """One character, or `space` for runs of spaces."""
    columns: tuple[str, ...] | None = None
    """The columns' names, which replace the header if there is one."""
    header: bool | None = None
    """Whether the rows start with a header. Unless `columns` is given, they should."""

    @property
    def is_headerless(self) -> bool:
        return self.header is False or bool(self.columns and not self.header)

    def is_header(self, row: Iterable[str]) -> bool:
        """Whether a row holds nothing but names from `columns`, and so is a header after all."""
        return {*filter(None, map(fold_text, row))} <= {*map(fold_text, self.columns or ())}


def partition_read_keys(keys: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the entries of `keys` that are fields of ReadOptions, and the others."""
    read_keys = {key: keys[key] for key in ReadOptions.__struct_fields__ if key in keys}
    return read_keys, {key: keys[key] for key in keys if key not in read_keys}
