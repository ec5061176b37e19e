"""The footnotes below a table: its last rows, if each has just one sentence."""

from msgspec.structs import replace

from rulegen.data.cells.scalars import to_clean_text, to_text
from rulegen.data.sources.raw_sheet import RawSheet
from rulegen.frontend.tables.rates.bands import is_limit, parse_band


def find_first_footnote(sheet: RawSheet) -> int | None:
    """Return the line at which the footnotes of `sheet` start, or None if it has none."""
    first_line = None
    for line, cells in reversed(sheet.rows):
        texts = [text for cell in cells if (text := to_clean_text(cell))]
        if not texts:
            continue
        # A lone text in the last column is the outcome of a rule without conditions.
        is_outcome = len(cells) > 1 and bool(to_text(cells[-1]))
        if len(texts) > 1 or is_outcome or not _is_sentence(texts[0]):
            return first_line
        first_line = line
    return None


def _is_sentence(text: str) -> bool:
    has_words = text.startswith(("*", "†", "※")) or ": " in text or len(text.split()) > 2
    return has_words and not (parse_band(text) or is_limit(text))


def drop_footnotes(sheet: RawSheet) -> RawSheet:
    """Return `sheet` without its footnotes, and with a note if it had any."""
    if (first_line := find_first_footnote(sheet)) is None:
        return sheet
    note = f"Skipped the footnotes of {sheet.file}, from line {first_line}."
    rows = [row for row in sheet.rows if row[0] < first_line]
    return replace(sheet, rows=rows, notes=(*sheet.notes, note))
