"""Rewrites the ranges and the amounts of a rate table in the ordinary syntax of cells."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from rulegen.data.cells.scalars import build_name_matcher, fold_text, parse_number, quote
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.datatypes.cell_syntax import is_any
from rulegen.datatypes.formatting import format_list
from rulegen.errors import Finding, RulegenError, SourceLocation
from rulegen.frontend.lint.rate_tables import format_flags
from rulegen.frontend.tables.layouts.ranges import is_rate_table
from rulegen.frontend.tables.rates.amounts import format_number_cell, parse_amounts, split_amount
from rulegen.frontend.tables.rates.bands import Band
from rulegen.frontend.tables.rates.ends import (
    Bands,
    format_band_cell,
    read_bands,
    refuse_unread_brackets,
    report_reversed_ranges,
)
from rulegen.frontend.tables.rates.thresholds import Thresholds
from rulegen.frontend.tables.text import TableText

_ZERO_WORDS = {"nil", "free"}
_CODE = re.compile(r"RM?\d\d?")
"""A label such as `R1`, which would otherwise be an amount in rand or in ringgit."""


def resolve_ranges(table: TableText) -> TableText:
    """Return `table` with a cell for each rule in each of its ranges, and with their findings."""
    fields = {name: table.fields[name] for name in table.inputs if table.fields[name].end_cells}
    if not fields:
        return table
    bands, findings, notes = dict[str, Bands](), list[Finding](), [*table.notes]
    is_marginal = build_name_matcher(table.keys.get_names("marginal"))
    for name, field in fields.items():
        bands[name], unit = read_bands(field, table.context, table.get_declaration(name).values)
        if is_marginal(name):
            refuse_unread_brackets(field, bands[name])
        findings += report_reversed_ranges(field, bands[name])
        if unit:
            notes.append(f"Read the limits of {quote(name)} as numbers, in {quote(unit)}.")
    if is_rate_table(table.keys):
        _refuse_row_labels(table, bands)
    # Dates are last, and else the leftmost range, as their rules may each list a whole scale.
    one_ended = [name for name in reversed(fields) if len(fields[name].end_cells) == 1]
    for name in sorted(one_ended, key=lambda name: _has_dates(bands[name])):
        thresholds = Thresholds(fields[name], bands[name])
        others = [other for other in table.inputs if other != name]
        findings += thresholds.report_faults(_list_group_keys(table, others, {}))
        plain = _list_group_keys(table, [other for other in others if other not in bands], {})
        resolved = [other for other in others if other in bands and other not in one_ended]
        revised = [other for other in resolved if _has_overlaps(bands[other], plain)]
        kept = [other for other in others if other not in revised]
        bands[name] = thresholds.extend_bands(_list_group_keys(table, kept, bands))
        one_ended.remove(name)
    wildcard = _find_wildcard(table, [name for name in table.inputs if name not in fields])
    for name, field in fields.items():
        cells = [wildcard if band == Band() else format_band_cell(band) for band in bands[name]]
        fields[name] = replace(field, cells=cells, bands=bands[name])
    distinct = {finding.message: finding for finding in (*table.findings, *findings)}
    table = replace(
        table, fields={**table.fields, **fields}, findings=[*distinct.values()], notes=notes
    )
    return _drop_empty_cells(table) if table.layout.shape == "matrix" else table


def _has_dates(bands: Bands) -> bool:
    return any(bound and isinstance(bound.value, date) for band in bands for bound in band or ())


def _find_wildcard(table: TableText, names: Sequence[str]) -> str:
    """Return the cell for any value that does not clash with those of the columns `names`."""
    return "" if any("" in table.columns[name] for name in names) else "-"


def _list_group_keys(
    table: TableText, names: Sequence[str], bands: Mapping[str, Bands]
) -> Sequence[Hashable]:
    """Return a key for each rule, which is equal where the conditions `names` are the same."""

    def list_keys(name: str) -> Sequence[Hashable]:
        if name in bands:
            return bands[name]
        if end_cells := table.fields[name].end_cells:
            return [*zip(*end_cells.values(), strict=True)]
        normalize = str if table.get_declaration(name).case_sensitive else fold_text
        return ["" if is_any(cell) else normalize(cell) for cell in table.columns[name]]

    return [*zip(*map(list_keys, names), strict=True)] or [()] * len(table.rule_positions)


def _has_overlaps(bands: Bands, keys: Sequence[Hashable]) -> bool:
    """Whether two different `bands` with equal `keys` have more than an end in common."""
    groups: dict[Hashable, set[tuple[Any, Any]]] = defaultdict(set)
    for band, key in zip(bands, keys, strict=True):
        if band and all(bound is None or bound.value is not None for bound in band):
            low, high = band
            groups[key].add(((0, low.value) if low else (-1,), (0, high.value) if high else (1,)))
    return any(b[0] < a[1] for spans in groups.values() for a, b in pairwise(sorted(spans)))


def _refuse_row_labels(table: TableText, bands: Mapping[str, Bands]) -> None:
    """Refuse conditions that only name the rows, as each row would be a scale of its own."""
    row_count = len(table.rule_positions)
    undeclared = [name for name in table.inputs if name not in (*bands, *table.declarations)]
    labels = [*_find_bracket_labels(table, bands, undeclared)]
    if row_count > 2 and any(len({*column}) == row_count for column in bands.values()):
        labels += (name for name in undeclared if len({*table.columns[name]}) == row_count)
    if labels := [*dict.fromkeys(labels)]:
        flags = format_flags("--ignore", labels)
        raise RulegenError(
            f"each range has another {format_list([*map(quote, labels)], 'and')}, which could "
            "describe the row or be a condition",
            f"To leave it out, pass `{flags}` or list it under `ignore`. If it is a result, list "
            "it under `outcome`. If it is a condition, list it under `keep`.",
            table.location,
        )


def _find_bracket_labels(
    table: TableText, bands: Mapping[str, Bands], candidates: Sequence[str]
) -> Iterator[str]:
    """Yield the `candidates` that split a scale into single brackets, as a base amount does.

    That matters where a row depends on its neighbours: under `marginal`, and for thresholds.
    """
    is_marginal = build_name_matcher(table.keys.get_names("marginal"))
    for name, column in bands.items():
        has_thresholds = len(table.fields[name].end_cells) == 1 and not _has_dates(column)
        if not (candidates and (is_marginal(name) or has_thresholds)):
            continue
        others = [other for other in table.inputs if other != name]
        sizes = Counter(_list_group_keys(table, others, bands)).values()
        if 2 * sum(size == 1 for size in sizes) < len(sizes):
            continue
        steps = [index for index in range(1, len(column)) if column[index] != column[index - 1]]
        for candidate in candidates:
            cells = table.columns[candidate]
            change_count = sum(cells[index] != cells[index - 1] for index in steps)
            if 2 * change_count >= len(steps) > 0 and not _is_scale_selector(cells, column):
                yield candidate


def _is_scale_selector(cells: Sequence[str], bands: Bands) -> bool:
    """Whether `cells` have a wildcard, or all their values have a limit in common, such as 0."""
    if any(map(is_any, cells)):
        return True
    for side in zip(*(band or Band() for band in bands), strict=True):
        limits = defaultdict(set)
        for cell, bound in zip(cells, side, strict=True):
            limits[cell].add(bound and bound.value)
        if any(side) and set.intersection(*limits.values()):
            return True
    return False


def _drop_empty_cells(matrix: TableText) -> TableText:
    """Return `matrix` without its empty cells, whose thresholds still end those before them."""
    return matrix.filter_rules([*map(bool, matrix.columns[matrix.outcomes[0]])])


def resolve_amounts(table: TableText, outcomes: Sequence[ColumnDeclaration]) -> TableText:
    """Return `table` with plain numbers in each of its `outcomes` that holds amounts."""
    table = replace(table, keys=(keys := table.keys.copy()))
    fields, notes = dict(table.fields), [*table.notes]
    is_marginal = "marginal" in keys.values
    for name in _select_amount_columns(table, outcomes):
        locations, defaults = table.locate_first_uses(name), table.read_defaults()
        # The default of a marginal table is a total, and so not in the unit of the rates.
        default = None if is_marginal else defaults.get(name)
        if default and _is_written_as_amount(default):
            locations.setdefault(default, table.locate_default())
        numbers, unit = parse_amounts(name, locations, table.context, is_rate=is_marginal)
        if unit == "%":
            _refuse_bare_numbers(name, numbers, locations)
            numbers = {text: number.scaleb(-2) for text, number in numbers.items()}
            notes.append(f"Read the percentages of {quote(name)} as fractions: 20% is 0.2.")
        numbers |= {text: Decimal() for text in locations if fold_text(text) in _ZERO_WORDS}
        texts = {text: format_number_cell(n, table.options.decimal) for text, n in numbers.items()}
        cells = [texts.get(cell, cell) for cell in fields[name].cells]
        fields[name] = replace(fields[name], cells=cells)
        if default in texts:
            keys.values["default"] = defaults | {name: texts[default]}
    return replace(table, fields=fields, notes=notes)


def _is_written_as_amount(default: str) -> bool:
    """Whether `default` has a unit, or is a number too large to be meant as a fraction."""
    amount = split_amount(default)
    return bool(amount and amount.unit) or abs(parse_number(default) or 0) > 1


def _select_amount_columns(
    table: TableText, outcomes: Sequence[ColumnDeclaration]
) -> Iterator[str]:
    """Yield the numeric `outcomes` that have a currency or a percent sign, or marginal rates."""
    for outcome in outcomes:
        if outcome.type.is_numeric if outcome.type else is_rate_table(table.keys):
            cells = {*table.columns[outcome.name]}
            units = [amount.unit for amount in map(split_amount, cells) if amount]
            has_codes = all(_CODE.fullmatch(cell) for cell in cells if split_amount(cell))
            is_inferred = 2 * len(units) >= len(cells) and not has_codes
            has_units = any(units) and (bool(outcome.type) or is_inferred)
            if has_units or "marginal" in table.keys.values:
                yield outcome.name


def _refuse_bare_numbers(
    name: str, numbers: Mapping[str, Decimal], locations: Mapping[str, SourceLocation]
) -> None:
    for text, number in numbers.items():
        if number and not fold_text(text).endswith("%"):
            problem = f"{quote(text)} in {quote(name)} could be a percentage or a fraction"
            raise RulegenError(
                problem, "Write `%` after it, as in the other rows.", locations[text]
            )
