"""Input columns of a table that are read as exact values, and probably mean something else."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from itertools import pairwise

from rulegen.data.cells import dates
from rulegen.data.cells.scalars import find_decimal_marks, quote, to_half_width
from rulegen.datatypes.cell_syntax import WILDCARDS, is_any, is_comparison
from rulegen.datatypes.formatting import format_list
from rulegen.datatypes.types import CATEGORY, DATE, INTEGER, NUMBER, DataType
from rulegen.errors import RulegenError
from rulegen.frontend.lint import ambiguity, range_ends
from rulegen.frontend.lint.rate_tables import Columns, describe_threshold_remedy, format_flags
from rulegen.frontend.tables.conditions import ConditionColumn
from rulegen.frontend.tables.rates.amounts import is_amount_column
from rulegen.frontend.tables.rates.bands import is_band_column, is_limit, needs_ranges_key
from rulegen.frontend.tables.text import CellErrors, TableText
from rulegen.model.rules.table import MULTIPLE_HITS

type _InputColumns = Mapping[str, ConditionColumn]


def check_input_columns(table: TableText, inferred: _InputColumns, errors: CellErrors) -> None:
    """Refuse columns that look like the ends of ranges. Add any totals, or a hint, to `errors`."""
    types = {name: column.attribute.type for name, column in inferred.items()}
    amounts = [
        name
        for name, column in inferred.items()
        if (column.errors or column.attribute.type is CATEGORY)
        and not (name in table.declarations and table.get_declaration(name).type is not NUMBER)
        and is_amount_column(table.columns[name])
    ]
    if amounts or not errors:
        if not (table.keys.get_names("outcome") or table.long_form):
            range_ends.refuse_end_as_outcome(table.columns, table.outcomes[-1], table.location)
        if error := _find_range_error(table, types | dict.fromkeys(amounts, NUMBER)):
            if hint := _describe_extra_columns(table, inferred, error.problem):
                raise RulegenError(error.problem, f"{error.remedy}\n  {hint}", error.place)
            raise error
    if errors:
        errors.hint = _describe_band_hint(table, inferred)
    else:
        _add_total_errors(table, inferred, errors)


def describe_gap_hint(table: TableText, inferred: _InputColumns) -> str:
    """Return the other readings of the columns of plain numbers, if gaps are errors."""
    if not (_must_be_complete(table) and (numeric := _list_exact_numbers(table, inferred))):
        return ""
    inputs = {name: table.columns[name] for name in table.inputs}
    hints = [_describe_extra_columns(table, inferred)]
    # Neighbouring thresholds may share an outcome, so each row counts as having its own.
    outcomes = [*map(str, range(len(table.rule_positions)))]
    if name := next((n for n in numeric if range_ends.is_step_column(inputs, n, outcomes)), None):
        hints.append(f"The cells of {quote(name)} are sorted, so they could be limits.")
        hints.append(describe_threshold_remedy(inputs, name))
    return "\n  ".join(filter(None, hints))


def _must_be_complete(table: TableText) -> bool:
    """Whether some row of `table` must match each input, which exact numbers would not."""
    allows_gaps = "default" in table.keys.values or table.keys.get("gaps", "error") != "error"
    return not allows_gaps and table.hit_policy not in MULTIPLE_HITS


def _find_range_error(table: TableText, types: Mapping[str, DataType]) -> RulegenError | None:
    """Return an error if the plain numbers or dates of the inputs in `types` look like bounds."""
    declared, outcomes = table.declarations, table.columns[table.outcomes[-1]]
    inputs = {
        name: _format_iso_dates(table, name) if type is DATE else table.columns[name]
        for name, type in types.items()
    }
    if pair := find_bound_pair(inputs, types, declared):
        return range_ends.make_pair_error(inputs, *pair, table.location)
    plain = _list_plain_columns(inputs, types)
    # A heading is stronger evidence than the order of the cells, which codes may have too.
    for name in sorted(plain, key=range_ends.is_bound_name, reverse=True):
        if _must_be_complete(table) and range_ends.is_step_column(inputs, name, outcomes):
            return range_ends.make_threshold_error(inputs, name, table.location)
        if name in declared or {*inputs[name]} - {*WILDCARDS, "", "0"} == {"1"}:
            continue
        if range_ends.is_bound_name(name) or _is_unnamed_scale(inputs, name, types[name], outcomes):
            return range_ends.make_threshold_error(inputs, name, table.location)
    return None


def find_bound_pair(
    inputs: Columns, types: Mapping[str, DataType], declared: Container[str]
) -> tuple[str, str] | None:
    """Return two adjacent columns of plain values that look like the ends of ranges."""
    for low, high in pairwise(_list_plain_columns(inputs, types)):
        are_named = range_ends.is_bound_name(low) and range_ends.is_bound_name(high)
        # An exported table declares its columns, and writes exact values without `=`.
        is_declared = low in declared and high in declared
        are_bounds = range_ends.is_partition if is_declared else range_ends.is_band_pair
        if are_named or types[low] == types[high] == DATE or are_bounds(inputs, low, high):
            return low, high
    return None


def _list_plain_columns(inputs: Columns, types: Mapping[str, DataType]) -> list[str]:
    return [
        name
        for name, type in types.items()
        if type in {NUMBER, INTEGER, DATE} and _has_only_plain_values({*inputs[name]})
    ]


def _is_unnamed_scale(inputs: Columns, name: str, type: DataType, outcomes: Sequence[str]) -> bool:
    """Whether the column `name` holds the thresholds of the amounts in `outcomes`."""
    if not all(map(is_limit, outcomes)):
        return False
    if type is DATE:
        return range_ends.is_effective_date_column(inputs, name, outcomes)
    # Steps that do not start at 0 are likelier to be codes or terms.
    is_stepped = range_ends.is_step_column(inputs, name, outcomes)
    return is_stepped and range_ends.is_zero_based(inputs[name])


def _has_only_plain_values(cells: set[str]) -> bool:
    """Whether some of `cells` name a value, and none is a comparison or starts with `=`."""
    has_operator = any(is_comparison(c) or c.startswith("=") for c in map(to_half_width, cells))
    return not has_operator and not cells <= {*WILDCARDS, "", "blank"}


def _format_iso_dates(table: TableText, name: str) -> list[str]:
    """Return the cells of the column `name`, in ISO format if they are all plain dates."""
    date_format, locations = table.options.date_format, table.locate_first_uses(name)
    plain = {text: location for text, location in locations.items() if not is_any(text)}
    if not all(dates.is_date_like(text, date_format) for text in plain):
        return [*table.columns[name]]
    date_format = dates.resolve_date_format(name, plain, date_format)
    iso_texts = {text: str(dates.parse_date(text, date_format) or text) for text in plain}
    return [iso_texts.get(cell, cell) for cell in table.columns[name]]


def _add_total_errors(table: TableText, inferred: Iterable[str], errors: CellErrors) -> None:
    """Add to `errors` the rows that look like totals."""
    outcomes = table.columns[table.outcomes[-1]]
    for name in inferred:
        if not (table.get_declaration(name).values or table.get_declaration(name).kept):
            for text, error in ambiguity.find_total_labels(table.columns[name], outcomes).items():
                errors.add(name, text, error, table.locate_first_uses(name)[text])


def _list_exact_numbers(table: TableText, inferred: _InputColumns) -> list[str]:
    """Return the undeclared numeric inputs whose cells are plain numbers or empty."""
    return [
        name
        for name, column in inferred.items()
        if column.attribute.type is NUMBER
        and name not in table.declarations
        and all(map(find_decimal_marks, filter(None, table.columns[name])))
    ]


def _find_extra_columns(inputs: Columns, numeric: Collection[str]) -> list[str]:
    """Return those of `numeric` that no row needs to be distinct. Earlier columns are the keys."""
    extra = [name for name in inputs if name in numeric]
    while extra:
        keys = [*zip(*(inputs[name] for name in inputs if name not in extra), strict=True)]
        if len({*keys}) == len(keys) > 1:
            break
        del extra[0]
    return extra


def _describe_extra_columns(table: TableText, inferred: _InputColumns, problem: str = "") -> str:
    """Return the remedy for a lookup's extra numbers, unless `problem` names them all."""
    inputs = {name: table.columns[name] for name in table.inputs}
    extra = _find_extra_columns(inputs, _list_exact_numbers(table, inferred))
    if table.layout.shape == "matrix" or all(quote(name) in problem for name in extra):
        return ""
    key, *other_keys = (name for name in inputs if name not in extra)
    is_enumerated = key in inferred and inferred[key].attribute.is_enumerated
    suffix = " --gaps allow" if other_keys or not is_enumerated else ""
    ignore, outcome = (
        format_flags(flag, names) + suffix
        for flag, names in (("--ignore", extra), ("--outcome", [*extra, *table.outcomes]))
    )
    names = format_list([*map(quote, extra)], "and")
    subject = f"{names} are no inputs" if extra[1:] else f"{names} is no input"
    return f"If {subject}, use `{ignore}`, or for more outcomes `{outcome}`."


def _describe_band_hint(table: TableText, inferred: _InputColumns) -> str:
    """Return the `ranges` key for the first column with invalid cells such as `0-17`, or ""."""
    for name, column in inferred.items():
        if table.long_form or table.fields[name].end_cells:
            continue
        if any(map(needs_ranges_key, column.errors)) and is_band_column(table.columns[name]):
            return range_ends.describe_band_remedy(table.columns, name)
    return ""
