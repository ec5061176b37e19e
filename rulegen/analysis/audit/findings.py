"""Formats the faults of a table: each with its lines, its region as cells, and an example."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from math import ceil, inf

from rulegen.analysis.audit.context import TableContext
from rulegen.analysis.audit.fix_suggestions import suggest_gap_fix
from rulegen.analysis.audit.holes import Hole
from rulegen.analysis.audit.row_analysis import MAX_LISTED_ROWS
from rulegen.analysis.audit.shared_ends import suggest_shared_end_fix
from rulegen.analysis.documents import Record
from rulegen.datatypes import Attribute, Region, ValueSet
from rulegen.datatypes.cell_syntax import format_cell
from rulegen.datatypes.formatting import format_count, format_list
from rulegen.datatypes.regions import StepLimitExceededError
from rulegen.datatypes.types import CATEGORY, NUMBER
from rulegen.datatypes.value_set import BLANK, EMPTY_SET
from rulegen.errors import Finding, SourceLocation
from rulegen.expr.comparison import Comparison
from rulegen.language import SheetWarning
from rulegen.model import Rule
from rulegen.model.rules.table import Table
from rulegen.text import escape_controls

_DMN_GAP_REMEDY = "Add a rule, or pass `--gaps blank` to give null here."
"""It suggests no default output, because Camunda 7 ignores those."""


class FindingFormatter:
    """Formats the findings of `table`, whose rows test `attributes`."""

    def __init__(self, table: Table, attributes: list[Attribute], context: TableContext) -> None:
        self.table, self.attributes, self.context = table, attributes, context
        self.name = f"`{escape_controls(context.ruleset.name)}`"
        self.in_dmn = table.file.lower().endswith((".dmn", ".xml"))
        """A DMN file has numbered rules, and no keys to set or rows to paste."""
        self._shared_end_remedy = ""
        self._pending_gap_hints = [table.gap_hint] if table.gap_hint and not self.in_dmn else []

    def report_overlap(
        self, first: Rule, second: Rule, region: Region, example: Record, unique: bool
    ) -> Finding:
        both = f"{self._describe_row(first)} and {self._describe_row(second)}"
        separator = " | " if len(self.table.outcomes) > 1 else ", "
        if first.result == second.result:
            setting = "the hit policy UNIQUE" if self.in_dmn else "`hit_policy: unique`"
            kind, message = "overlap", f"{both} overlap, which {setting} forbids"
        else:
            kind = "conflict"
            message = f"{both} disagree: {first.result}{separator}{second.result}"
        policy = "any" if unique and kind == "overlap" else "first"
        nouns = {"columns": "columns", "matrix": "headings"}.get(self.table.layout.shape, "rows")
        remedy = f"Narrow one of the {nouns}, or set `hit_policy: {policy}`."
        if not self.in_dmn and (
            shared := suggest_shared_end_fix(self.table, first, second, region)
        ):
            remedy = self._shared_end_remedy = shared
        if self.in_dmn:
            remedy = f"Narrow one of the rules, or {_describe_dmn_hit_policy(policy)}."
        detail = f"both apply {self._describe_case(region, example)}"
        return self._report(kind, message, remedy, (first, second), [detail], region, example)

    def report_gap(self, region: Region, example: Record, adjacent: Sequence[Rule]) -> Finding:
        adjacent = adjacent[:MAX_LISTED_ROWS]
        message = f"{self.table.file} has a gap"
        if self.context.model.linked:
            message += f" in {self.name}"
        if adjacent and self.table.layout.shape == "columns":
            message += f", next to {_format_items('column', [row.column for row in adjacent])}"
        elif adjacent:
            lines = dict.fromkeys(row.line for row in adjacent)
            message += f", next to {_format_items('line', lines)}"
        if numbers := [self._rule_numbers[r.id] for r in adjacent if r.id in self._rule_numbers]:
            message += f" ({_format_items('rule', numbers)})"
        if self.in_dmn:
            remedy = _DMN_GAP_REMEDY
        elif any(region.get(test.name) == BLANK for test in self.context.ruleset.comparisons):
            remedy = "Set a `default`, or add a column for what is blank, with a row for `blank`."
        else:
            cells = self._format_cells(region, self.table.layout.wildcard)
            remedy = f"Set a `default`, or {suggest_gap_fix(self.table, region, cells)}"
        case = self._describe_case(region, example)
        details = [f"no row applies {case}", *self._suggest_declarations(region)]
        if self._pending_gap_hints:
            remedy = f"{self._pending_gap_hints.pop()}\n  {remedy}"
        return self._report("gap", message, remedy, adjacent, details, region, example)

    def report_shadowed(
        self, row: Rule, region: Region, example: Record, others: Sequence[Rule]
    ) -> Finding:
        cause = self._describe_rows(others)
        message = SheetWarning(
            "{row} can never apply: it is hidden by {rows}", row=self._describe_row(row), rows=cause
        )
        winner, fix = "an earlier row", "move it above"
        if self.table.hit_policy == "priority":
            winner, fix = "a row with a higher outcome", "narrow"
        case = self._describe_case(region, example)
        details = [f"{winner} applies {case}", *self._suggest_open_category(row, others)]
        remedy = f"Delete the row, or {fix} the rows that hide it."
        return self._report("dead", message, remedy, (row, *others), details, region, example)

    def report_empty_cell(self, row: Rule) -> Finding:
        attribute = next(test.attribute for test in row.conditions if not test.values)
        name = escape_controls(attribute.name)
        if not self.context.is_input(attribute.name):
            return self.report_unreachable(row, {})
        if attribute.type is CATEGORY:
            remedy = (
                f"The cell rules out every value of `{name}`. List more under `values`, or declare "
                "it `open: true` to accept any other text. If `not` is part of a value, list "
                "that value under `values`, or put it in quotes within the cell."
            )
        else:
            remedy = f"Correct the cell, or what `attributes` declares of `{name}`."
        if self.in_dmn:
            remedy = f"Correct the cell, or the type or the allowed values of `{name}`."
        message = SheetWarning(
            "{row} can never apply: no valid `{name}` matches its cell",
            row=self._describe_row(row),
            name=name,
        )
        return self._report("dead", message, remedy, [row])

    def report_unreachable(self, row: Rule, region: Region) -> Finding:
        """Return the finding for a row that needs what the decisions before it never give."""
        subject = self._describe_row(row)
        message = SheetWarning(
            "{row} can never apply: no valid input leads to its conditions", row=subject
        )
        details = [f"it needs {self._describe_region(region)}"] if region else []
        details += self.table.unreachable_notes.get(row.id, ())
        remedy = "Delete the row, or correct it or the decisions that it tests."
        return self._report("dead", message, remedy, [row], details, region)

    def report_unused_value(self, row: Rule) -> Finding:
        message = SheetWarning(
            "{row} names a value that never arrives", row=self._describe_row(row)
        )
        return self._report("redundant", message, "", [row], self.table.unreachable_notes[row.id])

    def report_hole(self, hole: Hole) -> Finding:
        attribute, region, example, adjacent, _ = hole
        name = escape_controls(attribute.name)
        message = SheetWarning(
            "{rows} leave a hole in `{name}`, which adds nothing",
            rows=self._describe_rows(adjacent),
            name=name,
        )
        case = self._describe_case(region, example)
        details = [f"no row on `{name}` applies {case}", *self._suggest_declarations(region)]
        remedy = "Close the hole, or add a row of 0 to show that it is meant."
        return self._report("hole", message, remedy, adjacent, details, region, example)

    def report_redundant(
        self, row: Rule, region: Region, example: Record, others: Sequence[Rule]
    ) -> Finding:
        message = SheetWarning(
            "{row} only repeats {rows}",
            row=self._describe_row(row),
            rows=self._describe_rows(others),
        )
        case, remedy = self._describe_case(region, example), "It can be deleted."
        details = [f"another row with the same outcome applies {case}"]
        details += self._suggest_open_category(row, others)
        return self._report("redundant", message, remedy, (row, *others), details, region, example)

    def report_unused_default(self, default: Rule) -> Finding:
        message = SheetWarning(
            "{file} covers every valid input, so the `default` never applies", file=self.table.file
        )
        details = self._suggest_open_category(default, self.table.rows)
        return self._report("redundant", message, details=details)

    def report_more_gaps(self) -> Finding:
        remedy = _DMN_GAP_REMEDY if self.in_dmn else "Set a `default`, or `gaps: allow`."
        message = f"{self.table.file} has more gaps than can usefully be listed"
        return self._report("gap", message, remedy)

    def report_more_conflicts(self) -> Finding:
        remedy = (
            self._shared_end_remedy or "If earlier rows are meant to win, set `hit_policy: first`."
        )
        if self.in_dmn:
            remedy = f"If earlier rules are meant to win, {_describe_dmn_hit_policy('first')}."
        message = f"{self.table.file} has more conflicts than can usefully be listed"
        return self._report("conflict", message, remedy)

    def report_unfinished(self, subject: str, error: StepLimitExceededError) -> Finding:
        message = SheetWarning(
            "{file} was not fully searched for {subject}: {problem}",
            file=self.table.file,
            subject=SheetWarning(subject),
            problem=error.problem,
        )
        return self._report("unfinished", message)

    def _report(
        self,
        kind: str,
        message: str,
        remedy: str = "",
        rows: Sequence[Rule] = (),
        details: Iterable[str] = (),
        region: Region | None = None,
        example: Record | None = None,
    ) -> Finding:
        locations = tuple(map(self.table.locate_rule, rows[: MAX_LISTED_ROWS + 1]))
        return Finding(
            kind=kind,
            message=message,
            details=tuple(details),
            remedy=remedy,
            places=locations or (SourceLocation(self.table.file),),
            region=None if region is None else self._format_cells(region, "-"),
            example=example,
        )

    # Rows

    def _describe_row(self, row: Rule) -> str:
        """Return the location of `row`, and its id if the author gave it one."""
        names = [] if re.fullmatch(r"R\d+", row.id) else [escape_controls(row.id)]
        location = str(self.table.locate_rule(row))
        if number := self._rule_numbers.get(row.id):
            fields = {"n": str(number), "name": ", ".join([self.name, *names])}
            return SheetWarning("{location} (rule {n} of {name})", location=location, **fields)
        return f"{location} ({names[0]})" if names else location

    @cached_property
    def _rule_numbers(self) -> dict[str, int]:
        """The number of each row of a DMN table, by its id."""
        rows = sorted(self.table.rows, key=lambda row: row.line or 0) if self.in_dmn else []
        return {row.id: number for number, row in enumerate(rows, 1)}

    def _describe_rows(self, rows: Sequence[Rule]) -> str:
        names = [self._describe_row(row) for row in rows[:MAX_LISTED_ROWS]]
        if len(rows) > MAX_LISTED_ROWS:
            names.append(SheetWarning("others"))
        text = names[0] if names else ""
        for name in names[1:-1]:
            text = SheetWarning("{first}, {last}", first=text, last=name)
        return SheetWarning("{first} and {last}", first=text, last=names[-1]) if names[1:] else text

    # Regions

    def _format_cell(self, attribute: Attribute, values: ValueSet, wildcard: str = "-") -> str:
        cell = format_cell(attribute, values, wildcard)
        if self.table.layout.decimal == "," and attribute.type is NUMBER:
            return re.sub(r"(?<=\d)\.(?=\d)", ",", cell)
        return cell

    def _format_cells(self, region: Region, wildcard: str) -> dict[str, str]:
        """Return a cell for each column. One that is compared with formulas shows the first."""
        cells = {}
        for attribute in self.attributes:
            values = region.get(attribute.name, attribute.domain)
            if not isinstance(attribute, Comparison):
                cells[attribute.name] = self._format_cell(attribute, values, wildcard)
            elif cells.setdefault(attribute.column, wildcard) == wildcard and values.count() == 1:
                cells[attribute.column] = attribute.cells[values.list_indexes()[0]]
        return cells

    def _describe_region(self, region: Region) -> str:
        tests = []
        for attribute in self.attributes:
            if (values := region[attribute.name]) == attribute.domain:
                continue
            if isinstance(attribute, Comparison):
                tests.append(attribute.describe(values))
            else:
                cell = self._format_cell(attribute, values)
                sign = "" if cell.startswith(("<", ">")) else "= "
                tests.append(f"{attribute.name} {sign}{cell}")
        return escape_controls(" and ".join(tests))

    def _describe_case(self, region: Region, example: Record) -> str:
        when = f"when {tests}" if (tests := self._describe_region(region)) else "to any input"
        return ", for example ".join(
            filter(None, (when, self.context.describe_record(example, region)))
        )

    # Declarations that would fix a fault

    def _suggest_declarations(self, gap: Region) -> Iterator[str]:
        for attribute in () if self.in_dmn else self.attributes:
            values, is_input = gap[attribute.name], self.context.is_input(attribute.name)
            if attribute.is_enumerated or values == attribute.domain or not is_input:
                continue
            name, spans = escape_controls(attribute.name), [*values.iter_spans()]
            between = [span for span in spans if _is_between_integers(attribute, *span)]
            if between and attribute.name in self.table.undeclared:
                fractions = ValueSet.union(ValueSet.from_span(*span) for span in between)
                cell = self._format_cell(attribute, fractions)
                closed = "this gap" if between == spans else f"the part where it is {cell}"
                yield f"If `{name}` is a whole number, declaring it `integer` closes {closed}."
            elif spans and (places := _find_closing_places(attribute, spans)):
                decimals = format_count(places, "decimal")
                yield f"If `{name}` has at most {decimals}, declare `places: {places}`."
            if keys := self._find_missing_bounds(attribute, values):
                yield f"If `{name}` cannot go that far, declare its {format_list(keys, 'and')}."

    def _find_missing_bounds(self, attribute: Attribute, values: ValueSet) -> list[str]:
        """Return `min` or `max` if `values` is unbounded on a side that no row tests."""
        untested = values - self._tested_values[attribute.name]
        ends = {
            "`min`": attribute.min is None and -inf in untested,
            "`max`": attribute.max is None and inf in untested,
        }
        return [key for key, missing in ends.items() if missing]

    @cached_property
    def _tested_values(self) -> Region:
        """The values of each attribute that some cell names."""
        rows = self.table.rows
        return {
            a.name: ValueSet.union({row.region.get(a.name, EMPTY_SET) for row in rows})
            for a in self.attributes
        }

    def _suggest_open_category(self, row: Rule, others: Sequence[Rule]) -> Iterator[str]:
        """Yield a hint if `row` seems meant for text that a closed category rejects."""
        tested = {test.attribute.name for other in others for test in other.conditions}
        names = [
            f"`{escape_controls(name)}`"
            for name, attribute in self.context.ruleset.by_name.items()
            if attribute.type is CATEGORY and attribute.unknown == "error"
            if name in tested and self.context.is_input(name)
            if name not in row.region or (row.id, name) in self.table.negations
        ][:MAX_LISTED_ROWS]
        if names and not self.in_dmn:
            yield (
                f"Only the values that are named are valid in {format_list(names, 'and')}. "
                "If this is meant for any other text, declare `open: true`."
            )


def _format_items(noun: str, items: Iterable[object]) -> str:
    """Return "line 3", or "lines 3 and 5"."""
    texts = [*map(str, items)]
    return f"{noun}{'s' if texts[1:] else ''} {format_list(texts, 'and')}"


def _describe_dmn_hit_policy(hit_policy: str) -> str:
    return f'set `hitPolicy="{hit_policy.upper()}"` on the table in the DMN file'


def _is_between_integers(attribute: Attribute, start: float, stop: float | None) -> bool:
    """Whether a span lies strictly between two neighbouring whole numbers, and fills the space."""
    if attribute.type is not NUMBER or stop is None or start == -inf:
        return False
    return ceil(start) == stop and attribute.step_down(start) == stop - 1


def _find_closing_places(attribute: Attribute, spans: Sequence[tuple[float, float | None]]) -> int:
    """Return the decimals that would leave no value in some spans, if two or one would."""
    for places in (2, 1) if attribute.type is NUMBER and attribute.places is None else ():
        coarser = Attribute(attribute.name, NUMBER, places=places)
        if all(
            stop is not None and coarser.step_up(attribute.step_down(start)) >= stop
            for start, stop in spans
        ):
            return places
    return 0
