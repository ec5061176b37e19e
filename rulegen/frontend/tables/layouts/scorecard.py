"""A scorecard in long form: each row has an attribute, one of its bins, and the points."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import accumulate, pairwise

from msgspec.structs import replace

from rulegen.data.cells.scalars import build_name_matcher, fold_text, parse_number, quote
from rulegen.data.columns.conventions import ColumnContext
from rulegen.datatypes import cell_syntax
from rulegen.datatypes.formatting import format_list
from rulegen.errors import Finding, RulegenError
from rulegen.frontend.column_roles import get_annotation_role
from rulegen.frontend.keys import Keys
from rulegen.frontend.lint.range_ends import is_bound_name
from rulegen.frontend.lint.rate_tables import format_flags
from rulegen.frontend.tables.layouts.normalized import NormalizedTable, SourceColumn, TableField
from rulegen.frontend.tables.rates.amounts import format_number_cell
from rulegen.frontend.tables.rates.bands import Band, Bound, is_limit, parse_band
from rulegen.frontend.tables.rates.ends import format_band_cell, read_bands, report_reversed_ranges
from rulegen.frontend.tables.rates.thresholds import Thresholds
from rulegen.model.rules.ranges import describe_shared_end_remedy, format_ranges_setting

_BASE_POINTS = re.compile(
    r"\(?(base|basic|starting)[ _]?(points?|score|line)?\)?|\(?intercept\)?|constant"
)
_BLANK_BINS = {"missing", "blank", "nan", "na", "n/a", "null"}
_ALTERNATIVE_SEPARATOR = "%,%"
_ARRAY = re.compile(r"\[((?:\s*'[^']*',?)+)\s*\]")


def pivot_scorecard(table: NormalizedTable, keys: Keys) -> NormalizedTable:
    """Return the `sum` table with a column for each attribute that the rows of `table` name."""
    if keys.get("hit_policy", "sum") != "sum" and "hit_policy" not in keys.inherited:
        problem = "a scorecard adds up its points, so it takes no `hit_policy`"
        raise RulegenError(problem, "Remove that key.", keys.locations["hit_policy"])
    keys.update({"hit_policy": "sum"})
    names, bins, rest = _assign_columns(table, keys)
    if keys.get("special") == "none":
        mask = [fold_text(_join_bin(bins, i)) != "special" for i in range(len(names.cells))]
        table = table.filter_rules(mask)
        names, bins, rest = _assign_columns(table, keys)
    attributes = [*accumulate(names.cells, _fill_from_above)]
    rows_by_name: dict[str, list[int]] = {}
    for index, name in enumerate(attributes):
        has_bin = fold_text(_join_bin(bins, index)) not in {"nan", "na", "-", ""}
        if has_bin or not _BASE_POINTS.fullmatch(fold_text(name)):
            rows_by_name.setdefault(name, []).append(index)
    if "" in rows_by_name:
        remedy = "Name the attribute that its bin is of."
        raise RulegenError("this row has no attribute", remedy, names.locations[0])
    reader, fields = _BinReader(table, keys, bins), []
    for name, indexes in rows_by_name.items():
        by_index = reader.read_bins(name, indexes)
        cells = [by_index.get(index, "-") for index in range(len(attributes))]
        fields.append(TableField(name, cells, names.locations, (SourceColumn(name, cells, 0),)))
    name_column = names.source_columns[0]._replace(cells=attributes)
    return replace(
        table,
        fields=[*fields, *rest],
        id_index=None,
        long_form=(name_column, *(*field.source_columns for field in bins)),
        findings=reader.findings,
    )


def _fill_from_above(above: str, cell: str) -> str:
    return cell or above


def _join_bin(bins: Sequence[TableField], index: int) -> str:
    """Return the text of a row's bin, if it is one word in one or more of its columns."""
    columns = (*(field.end_cells.values() or [field.cells]) for field in bins)
    return " ".join(dict.fromkeys(filter(None, (cells[index] for cells in columns))))


def _assign_columns(
    table: NormalizedTable, keys: Keys
) -> tuple[TableField, list[TableField], list[TableField]]:
    """Return the column of attributes, those of bins, and the others, and set the `outcome`."""
    for key in ("ignore", "outcome"):
        keys.split_names(key, (field.name for field in table.fields))
    is_ignored = build_name_matcher(keys.get_names("ignore"))
    named = [field for field in table.fields if field.name]
    used = [f for f in named if not (is_ignored(f.name) or get_annotation_role(f.name))]
    keys.set_default_outcome([field.name for field in used[-1:]])
    is_outcome = build_name_matcher(keys.get_names("outcome"))
    names, *bins = [field for field in used if not is_outcome(field.name)] or used[:1] or named
    has_range = any(field.end_cells for field in bins)
    if not 1 <= len(bins) <= (2 if has_range else 1):
        remedy = "Give it those three columns, and list any others under `ignore`."
        if len(ends := {f.name: f.cells for f in bins if is_bound_name(f.name)}) == 2:
            remedy = _describe_end_remedy(ends, [f for f in bins if f.name not in ends])
        elif bins:
            kept = next((f for f in bins if any(map(parse_band, f.cells))), bins[0])
            flags = format_flags("--ignore", (f.name for f in bins if f is not kept))
            remedy = f"If {quote(kept.name)} has the bins, pass `{flags}` or set `ignore`."
        headings = format_list([quote(field.name) for field in used], "and")
        problem = f"a scorecard has an attribute, a bin and points, but this has {headings}"
        raise RulegenError(problem, remedy, table.location)
    return names, bins, [f for f in named if not any(f is other for other in (names, *bins))]


def _describe_end_remedy(ends: Mapping[str, Sequence[str]], others: Sequence[TableField]) -> str:
    """Return how to read the two columns `ends` as the bin, and ignore the numeric `others`."""
    low, high = ends
    numeric = [field.name for field in others if all(map(is_limit, field.cells))]
    flags = format_flags("--ignore", numeric)
    # Only neighbours are compared, as the limits of different attributes may coincide.
    neighbours = pairwise(zip(ends[low], ends[high], strict=True))
    if any(is_limit(a[1]) and a[0] != a[1] == b[0] for a, b in neighbours):
        return describe_shared_end_remedy("bin", low, high, flags)
    setting = format_ranges_setting("bin", {"from": low, "to": high}, flags)
    return f"For bins that include both ends, use {setting}."


class _BinReader:
    """Converts the bins in the columns `bins` to ordinary cells."""

    def __init__(self, table: NormalizedTable, keys: Keys, bins: Sequence[TableField]) -> None:
        self.keys, self.bins = keys, bins
        self.context = ColumnContext(keys.build_read_options(), table.layout.delimiter)
        self.range = next((field for field in bins if field.end_cells), None) or replace(
            bins[0], end_cells={"from": bins[0].cells, "to": bins[0].cells}
        )
        self.has_literal_commas = any(_ALTERNATIVE_SEPARATOR in cell for cell in bins[0].cells)
        self.findings: list[Finding] = []

    def read_bins(self, name: str, indexes: Sequence[int]) -> dict[int, str]:
        """Return the cell of each row in `indexes`, which are those of the attribute `name`."""
        texts = {index: _join_bin(self.bins, index) for index in indexes}
        if empty := [index for index, text in texts.items() if not text]:
            remedy = "Write its bin, `Missing` for a blank, or `-` for any value."
            raise RulegenError("this row has no bin", remedy, self.range.locations[empty[0]])
        items = {index: self._split_bin(text) for index, text in texts.items()}
        words = {index: [w for w in row if not _is_reserved(w)] for index, row in items.items()}
        ranges = self._read_ranges(name, {index: row for index, row in words.items() if row})
        cells = {}
        for index, row in items.items():
            parts = [ranges[index]] if index in ranges else self._format_values(words[index], row)
            if "special" in map(fold_text, row):
                parts += self._list_special_codes(index)
            if _BLANK_BINS.intersection(map(fold_text, row)):
                parts.append("blank")
            cells[index] = ", ".join(parts)
        return cells

    def _split_bin(self, text: str) -> list[str]:
        if array := _ARRAY.fullmatch(text):
            return [cell_syntax.quote(value) for value in re.findall(r"'([^']*)'", array[1])]
        return text.split(_ALTERNATIVE_SEPARATOR)

    def _format_values(self, words: Sequence[str], items: Sequence[str]) -> list[str]:
        if self.has_literal_commas:
            return [*map(cell_syntax.quote, words)]
        return [f"= {word}" if is_limit(word) and not items[1:] else word for word in words]

    def _read_ranges(self, name: str, words: dict[int, list[str]]) -> dict[int, str]:
        """Return the cell of each row of `words` that holds a range, if most of them do."""
        ends = self.range.end_cells
        is_one_cell = len(ends) > len(self.range.source_columns) and len(self.bins) == 1
        if is_one_cell:
            indexes = [i for i, row in words.items() if not row[1:] and parse_band(row[0])]
            value_count = sum(not is_limit(row[0]) for row in words.values())
            indexes = indexes if 2 * len(indexes) > value_count else []
        else:
            columns = ends.values()
            indexes = [i for i in words if any(is_limit(c[i]) or parse_band(c[i]) for c in columns)]
        field = replace(
            self.range,
            name=name,
            locations=[self.range.locations[index] for index in indexes],
            end_cells={
                end: [words[index][0] if is_one_cell else cells[index] for index in indexes]
                for end, cells in ends.items()
            },
        )
        bands, _unit = read_bands(field, self.context)
        self.findings += report_reversed_ranges(field, bands)
        if len(ends) == 1:
            thresholds, keys = Thresholds(field, bands), [()] * len(bands)
            self.findings += thresholds.report_faults(keys)
            bands = thresholds.extend_bands(keys)
        cells = (", ".join(map(format_band_cell, self._exclude_special(b))) for b in bands if b)
        return dict(zip(indexes, cells, strict=True))

    def _parse_special_codes(self) -> list[Decimal]:
        texts = () if self.keys.get("special") == "none" else self.keys.get_names("special")
        numbers = [parse_number(part.strip()) for text in texts for part in text.split(",")]
        if None in numbers:
            raise self.keys.make_value_error("special", self.keys.get("special"))
        return sorted({Decimal(repr(number)) for number in numbers})

    def _list_special_codes(self, index: int) -> list[str]:
        if not (codes := self._parse_special_codes()):
            raise RulegenError(
                "the file does not say which values the bin `Special` holds",
                "If there are none, use `--special none` or `special: none`. Otherwise list them, "
                "as in `--special=-9,-8` or `special: [-9, -8]`.",
                self.range.locations[index],
            )
        return [f"= {format_number_cell(code, self.context.options.decimal)}" for code in codes]

    def _exclude_special(self, band: Band) -> Iterator[Band]:
        """Yield the parts of `band` between the special codes."""
        low, high = band
        for code in self._parse_special_codes():
            start = low.value if low else Decimal("-Infinity")
            end = high.value if high else Decimal("Infinity")
            if isinstance(start, Decimal) and isinstance(end, Decimal) and start <= code <= end:
                cut = Bound(format_number_cell(code, self.context.options.decimal), False, code)
                if start < code:
                    yield Band(low, cut)
                if code == end:
                    return
                low = cut
        yield Band(low, high)


def _is_reserved(word: str) -> bool:
    return fold_text(word) in {*_BLANK_BINS, "special"}
