"""The role of each column of a table: condition, outcome, rule id or note."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import count

from msgspec.structs import replace

from rulegen.data.cells.scalars import fold_text, quote
from rulegen.data.sources.row_source import PASS_SEPARATOR
from rulegen.datatypes.cell_syntax import WILDCARDS, unquote
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.column_roles import get_annotation_role
from rulegen.frontend.lint import headings
from rulegen.frontend.lint.rate_tables import format_flags
from rulegen.frontend.tables.conditions import has_only_single_values
from rulegen.frontend.tables.text import CellErrors, TableText
from rulegen.model.rules.table import Heading, Role, SourceLayout

_COUNTER_HEADING = re.compile(
    r"#|(s[lr]?\.? ?)?no\.?|nr\.?|seq|(row|rule|line)([ _-]?(id|no\.?|number|name|#))?"
)


def is_label(name: str) -> bool:
    """Whether a column's name says that it numbers or names the rules."""
    return get_annotation_role(name) == "id" or bool(_COUNTER_HEADING.fullmatch(fold_text(name)))


def classify_columns(table: TableText) -> TableText:
    """Return `table` with its `inputs`, `outcomes` and `annotations` complete."""
    undeclared = [n for n in table.fields if n not in (*table.declarations, *table.outcomes)]
    annotations = {role: n for n in reversed(undeclared) if (role := get_annotation_role(n))}
    annotations |= table.annotations
    rest = [name for name in table.fields if name not in annotations.values()]
    candidates = [name for name in rest if not table.fields[name].end_cells]
    outcomes, notes = table.outcomes or (candidates or rest)[-1:], [*table.notes]
    inputs = [name for name in rest if name not in outcomes]
    for name in [name for name in inputs if name in undeclared]:
        heading, cells = fold_text(name), table.columns[name]
        if not _COUNTER_HEADING.fullmatch(heading) or len(inputs) == 1:
            continue
        names_rules = heading.startswith("rule") and "id" not in annotations
        # Under `rule id`, a duplicate is a typo, and must not make the column a condition.
        is_id_heading = names_rules and heading != "rule" and not heading.endswith("name")
        if len({*cells}) < len(cells) and not is_id_heading:
            continue
        is_counter, is_single = headings.is_row_counter(cells), has_only_single_values(cells)
        is_id = names_rules and (is_single or heading != "rule")
        if is_id or (is_counter and "id" not in annotations):
            annotations["id"] = name
        elif is_counter:
            notes.append(f"Left out {quote(name)}, which only numbers the rows.")
        elif is_single:
            raise headings.make_role_error(name, "a label of the rows", table.location)
        else:
            continue
        inputs.remove(name)
    for role, name in annotations.items():
        if inputs and get_annotation_role(name):
            headings.refuse_condition_cells(name, role, table.columns[name], table.location)
    if len(inputs) > 1:
        headings.refuse_remarks(undeclared, outcomes, table.location)
    if not inputs and outcomes and "id" in annotations:
        inputs = [annotations.pop("id")]
    if not inputs and not table.outcomes:
        remedy = "Give it a column for each thing that is tested, and then the outcome. "
        if table.layout.dialect == "delimited":
            remedy += PASS_SEPARATOR
        raise RulegenError("this table has no column of conditions", remedy, table.location)
    return replace(table, inputs=inputs, outcomes=outcomes, annotations=annotations, notes=notes)


def read_rule_ids(table: TableText, errors: CellErrors) -> list[str]:
    """Return each row's own id, or else R and its number."""
    defaults = [f"R{n}" for n, _ in enumerate(table.rule_positions, 1)]
    if (name := table.annotations.get("id")) is None:
        return defaults
    ids = [unquote(cell).text for cell in table.columns[name]]
    used_ids: dict[str, SourceLocation] = {}
    for text, location in zip(ids, table.fields[name].locations, strict=True):
        if text and (first := used_ids.setdefault(text, location)) is not location:
            remedy = "Give each row its own id. If this column is a condition, declare it."
            errors.add(name, text, RulegenError(f"{first} has this id too", remedy), location)
    unused_ids = (text for n in count(len(ids) + 1) if (text := f"R{n}") not in used_ids)
    pairs = zip(ids, defaults, strict=True)
    return [id or (next(unused_ids) if default in used_ids else default) for id, default in pairs]


def detect_wildcard(table: TableText, errors: CellErrors) -> str:
    """Return the table's wildcard cell. If it is not the empty cell, reject the empty cells."""
    counts = Counter([*table.columns[name] for name in table.inputs])
    wildcard = max(WILDCARDS, key=counts.__getitem__)
    if not counts[wildcard]:
        return "" if counts[""] else wildcard
    if counts[""]:
        problem = f"this table writes `{wildcard}` for any value, so it may be an oversight"
        remedy = f"Write `{wildcard}` for any value, or `blank` for a missing one."
        for name in table.inputs:
            hint = ""
            if not any(table.columns[name]):
                flag = format_flags("--ignore", [name])
                hint = f"To leave out this empty column, use `{flag}` or set `ignore`. "
            for cell, location in table.list_cells(name):
                if not cell:
                    errors.add(name, cell, RulegenError(problem, hint + remedy), location)
    return wildcard


def build_source_layout(table: TableText) -> tuple[SourceLayout, Iterator[tuple[str, ...]]]:
    """Return how the author laid out the columns that have a role, and each rule's cells there."""
    fields, layout = table.fields, table.layout
    roles: dict[str, Role] = {name: role for role, name in table.annotations.items()}
    roles.update((name, "condition") for name in table.inputs)
    roles.update((name, "outcome") for name in table.outcomes)
    columns = [(column, name) for name in roles for column in fields[name].source_columns]
    if table.long_form:
        columns = [(column, name) for column, name in columns if roles[name] != "condition"]
        columns += ((column, column.heading) for column in table.long_form)
        roles |= {column.heading: "condition" for column in table.long_form}
    columns.sort(key=lambda pair: pair[0].slot_index)
    merged = {name for name, field in fields.items() if field.source_columns[1:]}
    header = tuple(
        Heading(name, roles[name], c.heading if c.ends or name in merged else "", c.group, c.ends)
        for c, name in columns
    )
    side_width = len(layout.slots) if layout.shape == "matrix" else 0
    cells = zip(*(column.cells for column, _ in columns), strict=True)
    return SourceLayout(header, layout.shape, side_width), cells
