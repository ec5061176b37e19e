"""Reads a table in the layout that its spec states, and refuses one that seems to have another."""

from msgspec.structs import replace

from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.dispatch import to_row_source
from rulegen.data.sources.header import classify_heading
from rulegen.data.sources.raw_sheet import RawSheet, to_raw_sheet
from rulegen.data.sources.row_source import RowSource
from rulegen.data.sources.stacked import refuse_adjacent_tables, refuse_stacked_tables
from rulegen.errors import RulegenError
from rulegen.frontend.keys import Keys
from rulegen.frontend.lint.layout_detection import add_layout_hint, refuse_other_layout
from rulegen.frontend.tables.layouts.corner import apply_corner
from rulegen.frontend.tables.layouts.footnotes import drop_footnotes
from rulegen.frontend.tables.layouts.matrix import read_matrix
from rulegen.frontend.tables.layouts.normalized import NormalizedTable, read_rows
from rulegen.frontend.tables.layouts.ranges import is_rate_table, join_ranges
from rulegen.frontend.tables.layouts.scorecard import pivot_scorecard
from rulegen.frontend.tables.layouts.transposed import read_columns


def read_normalized_table(source: RowSource | RawSheet, keys: Keys) -> NormalizedTable:
    """Read a table in the layout that its keys state. Its header may add to those keys."""
    options = keys.build_read_options()
    _refuse_unused_keys(keys)
    is_scorecard = keys.get("layout") == "scorecard"
    if "matrix" in keys.values or keys.get("layout") == "columns":
        _refuse_conflicting_keys(keys, options)
        _refuse_several_tables(source, keys)
        read = read_matrix if "matrix" in keys.values else read_columns
        sheet = source if isinstance(source, RawSheet) else to_raw_sheet(source)
        table = read(sheet, keys, options)
    else:
        if isinstance(source, RawSheet) and (is_scorecard or is_rate_table(keys)):
            source = drop_footnotes(source)
        table = _read_row_layout(source, keys, options)
    if isinstance(source, RawSheet):
        table = replace(table, multiline_cells=source.multiline_cells)
    table = join_ranges(apply_corner(table, keys), keys)
    return pivot_scorecard(table, keys) if is_scorecard else table


def _refuse_unused_keys(keys: Keys) -> None:
    is_scorecard, is_marginal = keys.get("layout") == "scorecard", "marginal" in keys.values
    conditions = {
        "per": (is_marginal, "without `marginal`"),
        "lower_limit": (is_marginal, "without `marginal`"),
        "special": (is_scorecard, "without `layout: scorecard`"),
        "marginal": (not is_scorecard, "in a scorecard"),
        "matrix": (not is_scorecard, "in a scorecard"),
    }
    for key, (is_used, context) in conditions.items():
        if key in keys.values and not is_used:
            raise RulegenError(f"`{key}` does nothing {context}", "Remove it.", keys.locations[key])


def _refuse_several_tables(source: RowSource | RawSheet, keys: Keys) -> None:
    if not isinstance(source, RawSheet) or source.dialect not in {"workbook", "delimited"}:
        return
    # With rules as columns, an empty line and repeated ids start a section of the same table.
    if keys.get("layout") != "columns":
        refuse_stacked_tables(source.rows, source.file)
        if not {"outcome", "ignore"} & keys.values.keys():
            refuse_adjacent_tables(source.rows, source.file, _is_outcome_heading)


def _is_outcome_heading(heading: str) -> bool:
    """Whether `heading` is one such as `Actions`, `out:price` or DMN's `o`."""
    return classify_heading(heading) == "out" or heading.lower().partition(":")[0] in {"o", "out"}


def _refuse_conflicting_keys(keys: Keys, options: ReadOptions) -> None:
    key = "matrix" if "matrix" in keys.values else "layout"
    both = key == "matrix" and keys.get("layout") == "columns"
    if both or options.is_headerless:
        other = "`layout`" if both else "`columns` or `header`"
        problem = f"`{key}` cannot go with {other}, as it says where the names are"
        raise RulegenError(problem, "Remove one of them.", keys.locations[key])


def _read_row_layout(
    source: RowSource | RawSheet, keys: Keys, options: ReadOptions
) -> NormalizedTable:
    is_layout_guessed = not {"layout", "outcome", "columns", "header"} & keys.values.keys()
    is_layout_guessed = is_layout_guessed and not is_rate_table(keys)
    sheet = source if isinstance(source, RawSheet) and is_layout_guessed else None
    with add_layout_hint(sheet, options):
        _refuse_several_tables(source, keys)
        table = read_rows(to_row_source(source, options), options)
    if sheet:
        refuse_other_layout(sheet, keys, table.location)
    dialect = source.dialect if isinstance(source, RawSheet) else table.layout.dialect
    return replace(table, layout=replace(table.layout, dialect=dialect), guessed_sheet=sheet)
