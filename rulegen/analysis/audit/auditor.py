"""Audits a hand-written table in its context, and names every fault that it has.

The region algebra decides what it can. A fault that it finds in a column that another decision
computes may be unreachable, so the SMT search then checks it, and whatever exceeds the budget.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from math import inf

from rulegen.analysis.audit.context import TableContext
from rulegen.analysis.documents import Record
from rulegen.analysis.merging import minimize_regions
from rulegen.datatypes import Region, ValueSet, regions
from rulegen.datatypes.regions import Budget, StepLimitExceededError
from rulegen.errors import Finding, SourceLocation
from rulegen.expr.ir import TRUE
from rulegen.language import _, message, use_locale
from rulegen.model import Node, Rule, SingleHit
from rulegen.model.quality.evidence import WrittenOrigin
from rulegen.model.rules.rule import make_conditions
from rulegen.model.rules.table import MULTIPLE_HITS, Table
from rulegen.text import escape_controls
lazy from rulegen.analysis.audit.findings import FindingFormatter
lazy from rulegen.analysis.audit.holes import find_holes
lazy from rulegen.analysis.audit.row_analysis import RowAnalysis

BASE_STEPS, STEPS_PER_ROW = 3_000_000, 1_000
"""The step budget of the region algebra for one table."""

MAX_FINDINGS = 1_000
"""Per kind. One wrong row can conflict with every other, and gaps can be exponentially many."""

_GAP_SAMPLE_SIZE = 10
_MAX_SCATTERED_SPANS = 50
"""The gaps between the keys of a lookup are about as many as its rows, so only some are listed."""
_CHECKS = {
    "any": message("No conflict: wherever rows overlap, they agree."),
    "unique": message("No overlap: at most one row applies to any input."),
    "first": message("No dead row: each row is the first to match some input."),
    "priority": message("No dead row: no row always loses to a higher outcome."),
}
_ALLOWED_GAP_CHECKS = {
    "blank": message("Gaps are allowed: some valid inputs match no row, and give blank."),
    "allow": message("Gaps are allowed: some valid inputs match no row, and raise an error."),
}
_MULTI_HIT_CHECK = message("No dead row: each row applies to some input.")


class TableAudit:
    """A table's rules and their tree. Once its model is complete, `run` finds its faults."""

    def __init__(self, table: Table) -> None:
        self.table = table
        rows = _sort_by_priority(table) if table.hit_policy == "priority" else table.rows
        tested = {condition.attribute.name for row in rows for condition in row.conditions}
        self.attributes = [attribute for attribute in table.attributes if attribute.name in tested]
        self.steps = BASE_STEPS + STEPS_PER_ROW * len(rows)
        domain = regions.build_domain(self.attributes)
        self.analysis = RowAnalysis(rows, _build_default_rule(table), domain, Budget(self.steps))
        self.rules = self.analysis.rules
        self.is_single_hit = table.hit_policy not in MULTIPLE_HITS
        self._is_default_unused = False
        self.faults: list[Finding] = []
        self.warnings: list[Finding] = []

    @property
    def tree(self) -> Node | None:
        return self.analysis.tree if self.is_single_hit else None

    def run(self, context: TableContext, *, allows_dead_rows: bool) -> WrittenOrigin:
        """Fill in the faults and the warnings, and return what was established.

        With `allows_dead_rows` or `gaps: blank`, a row that never applies is only a warning.
        """
        self.context = context
        self.formatter = formatter = FindingFormatter(self.table, self.attributes, context)
        table, analysis = self.table, self.analysis
        try:
            for row in table.rows:
                if row.id in analysis.empty_ids:
                    self.faults.append(self.formatter.report_empty_cell(row))
                elif row.id in table.unreachable_notes:
                    self.warnings.append(self.formatter.report_unused_value(row))
            if table.hit_policy in {"any", "unique"}:
                self.faults += self._find_conflicts()
            fault_count = len(self.faults)
            searched = self._report_dead_rows()
            if (allows_dead_rows or table.gaps == "blank") and self.faults[fault_count:]:
                # As in a DMN engine, a dead row changes no answer and does not stop the build.
                self.warnings += self.faults[fault_count:]
                self.faults, searched = self.faults[:fault_count], False
            checks = [*self._check_coverage()]
            if searched or table.hit_policy in {"any", "unique"}:
                checks.append(_CHECKS.get(table.hit_policy, _MULTI_HIT_CHECK))
            checks += self._describe_allowed_gaps()
        except StepLimitExceededError as error:
            if not self.faults:
                remedy = error.remedy or "Simplify the formulas, or cover the case with a row."
                name = escape_controls(context.ruleset.name)
                problem = f"the table `{name}` cannot be checked: {error.problem}"
                raise StepLimitExceededError(problem, remedy, SourceLocation(table.file)) from None
            self.warnings.append(formatter.report_unfinished(message("further faults"), error))
            return WrittenOrigin(len(table.rows))
        if table.hit_policy == "any":
            self.warnings[:0] = self._find_redundant_rows()
        if table.hit_policy == "sum":
            for hole in find_holes(table.rows, context):
                # A DMN engine runs such a table.
                is_allowed = formatter.in_dmn or hole.attribute.name in table.partial_bands
                findings = self.faults if hole.is_accidental and not is_allowed else self.warnings
                findings.append(formatter.report_hole(hole))
        return WrittenOrigin(len(table.rows), tuple(checks), table.source_layout)

    def _find_conflicts(self) -> Iterator[Finding]:
        unique, count = self.table.hit_policy == "unique", 0
        self.analysis.budget = Budget(self.steps)
        pairs = (
            (other, row, regions.intersect(region, other.region) or region)
            for row, region, earlier in self.analysis.find_overlaps(include_agreeing=unique)
            for other in self.context.find_overlapping(row, earlier, include_agreeing=unique)
        )
        for first, second, region in pairs:
            where = TRUE if unique else self.context.build_conflict_term(first, second)
            if (example := self.context.find_example(region, where)) is None:
                continue
            if (count := count + 1) > MAX_FINDINGS:
                yield self.formatter.report_more_conflicts()
                return
            yield self.formatter.report_overlap(first, second, region, example, unique)

    def _report_dead_rows(self) -> bool:
        """Report the rules that never apply, and return whether the search was finished."""
        analysis, ranked = self.analysis, self.table.hit_policy in {"first", "priority"}
        rules = [rule for rule in self.rules if rule.id not in analysis.empty_ids]
        ordered = [rule for rule in rules if ranked or rule.is_default]
        analysis.budget = Budget(self.steps)
        shadowed: set[str] = set()
        undecided = {rule.id for rule in rules}
        with suppress(StepLimitExceededError):  # The solver then decides each rule.
            if self.is_single_hit:
                shadowed = {rule.id for rule in analysis.find_unreachable(ordered)}
            if self.context.tests_only_inputs:
                undecided = set() if self.is_single_hit else {rule.id for rule in ordered}
        # A lookup may list keys that no formula gives, and each would take a query of the solver.
        unchecked = undecided & {rule.id for rule in self._list_keyed_rules()}
        undecided -= unchecked
        analysis.budget = Budget(self.steps)
        for rule in rules:
            earlier = analysis.find_earlier_overlaps(rule) if ranked or rule.is_default else ()
            try:
                if rule.id in shadowed or (
                    rule.id in undecided and not self.context.can_match_first(rule, earlier)
                ):
                    self._report_dead(rule, ranked)
            except StepLimitExceededError as error:
                # No decision is wrong for a dead row, so the build goes on, and claims none.
                self.warnings.append(self.formatter.report_unfinished(message("dead rows"), error))
                return False
        return not unchecked

    def _list_keyed_rules(self) -> Collection[Rule]:
        ruleset = self.context.ruleset
        return (
            ruleset.lookup.rules.values()
            if isinstance(ruleset, SingleHit) and ruleset.lookup
            else ()
        )

    def _report_dead(self, rule: Rule, ranked: bool) -> None:
        if rule.is_default:
            # A blank default of a sum only says that no row would not mean 0, as in DMN.
            if self.table.hit_policy != "sum" or rule.outcome is not None:
                self.warnings.append(self.formatter.report_unused_default(rule))
            self._is_default_unused = True
            return
        region = self.analysis.get_region(rule) or {}
        if not ranked or (example := self.context.find_example(region)) is None:
            self.faults.append(self.formatter.report_unreachable(rule, region))
            return
        shadowing = self.analysis.find_shadowing_rows(rule)
        if self.table.hit_policy == "priority" and any(r.result == rule.result for r in shadowing):
            self.warnings.append(self.formatter.report_redundant(rule, region, example, shadowing))
        else:
            self.faults.append(self.formatter.report_shadowed(rule, region, example, shadowing))

    @cached_property
    def _gaps(self) -> tuple[list[tuple[Region, Record]], bool]:
        """The gaps that a record can reach, or a sample of them, and whether they are all."""
        context = self.context
        if not context.ruleset.has_gaps:
            return [], True
        try:
            gaps, complete = _find_merged_gaps(self.analysis, bool(self._list_keyed_rules()))
        except StepLimitExceededError:
            gaps, complete = [], False
        if context.tests_only_inputs and (gaps or complete):
            return [(gap, context.find_example(gap) or {}) for gap in gaps], complete
        if (example := context.find_example({}, context.ruleset.gap_term)) is None:
            return [], True
        reachable = (gap for gap in gaps if context.find_example(gap) is not None)
        reached = map(context.restrict_to_reachable, reachable)
        examples = [(gap, context.find_example(gap) or example) for gap in reached]
        return examples or [(context.find_enclosing_region(example), example)], complete

    def _check_coverage(self) -> Iterator[str]:
        if not self.is_single_hit and self.table.hit_policy not in {"min", "max"}:
            return
        try:
            gaps, complete = self._gaps
        except StepLimitExceededError as error:
            if self.table.gaps != "blank":
                raise
            # A gap would give blank, so the build goes on, and claims nothing about gaps.
            self.warnings.append(self.formatter.report_unfinished(message("gaps"), error))
            self._gaps = [], True
            return
        if gaps and self.table.gaps == "error":
            self.analysis.budget = Budget(self.steps)
            for gap, example in gaps:
                adjacent = self.analysis.find_adjacent_rows(gap)
                self.faults.append(self.formatter.report_gap(gap, example, adjacent))
            if not complete:
                self.faults.append(self.formatter.report_more_gaps())
        elif gaps:
            yield _ALLOWED_GAP_CHECKS[self.table.gaps]
        elif self.table.default and not self._is_default_unused:
            yield message("No gap: the default decides wherever no row applies.")
        else:
            yield message("No gap: every valid input matches a row.")

    def _describe_allowed_gaps(self) -> Iterator[str]:
        """Yield a sentence for each gap, so that whoever signs the sheet sees what has no row."""
        gaps, complete = self._gaps
        by_name = self.context.ruleset.by_name
        # The model stores only the sentence for a gap, so it is localized here.
        with use_locale(self.context.model.language):
            tests = (_("; and ").join(map(str, make_conditions(gap[0], by_name))) for gap in gaps)
            sentences = [_("Gap: no row applies when {tests}.", tests=text) for text in tests]
        yield from sentences
        if not complete:
            yield message("There are more gaps than can usefully be listed.")

    def _find_redundant_rows(self) -> list[Finding]:
        findings = []
        try:
            for row, region, others in self.analysis.find_redundant_rows():
                if (example := self.context.find_example(region)) is not None:
                    findings.append(self.formatter.report_redundant(row, region, example, others))
        except StepLimitExceededError as error:
            findings.insert(
                0, self.formatter.report_unfinished(message("rows that repeat others"), error)
            )
        return findings[::-1]


def _build_default_rule(table: Table) -> Rule | None:
    if table.default is None:
        return None
    name, taken = "default", {row.id for row in table.rows}
    while name in taken:
        name += "_"
    return Rule(name, (), table.default)


def _sort_by_priority(table: Table) -> Sequence[Rule]:
    """Return the rows with those first whose outcomes stand first in their declared values."""
    ranks = [{label: i for i, label in enumerate(outcome.values)} for outcome in table.outcomes]
    ranked = [i for i, outcome in enumerate(table.outcomes) if outcome.name in table.ranked]
    return sorted(
        table.rows, key=lambda row: [ranks[i].get(row.result.labels[i], inf) for i in ranked]
    )


def _count_scattered_spans(pieces: Sequence[Region]) -> int:
    distinct = {*piece.values() for piece in pieces}
    return sum(len(values.edges) // 2 for values in distinct if len(values.edges) > 2)


def _select_first_spans(gap: Region) -> Region:
    return {name: ValueSet(values.edges[:2], values.blank) for name, values in gap.items()}


def _find_merged_gaps(analysis: RowAnalysis, is_lookup: bool) -> tuple[list[Region], bool]:
    """Return the gaps as few regions, or a sample of them, and whether they are all."""
    # Merging a piece takes time in the square of the number of columns.
    max_pieces = max(min(2_000_000 // (len(analysis.domain) + 1) ** 2, 30_000), 100)
    pieces = list(islice(analysis.find_gaps(), max_pieces + 1))
    complete = len(pieces) <= max_pieces
    if is_lookup and _count_scattered_spans(pieces) > _MAX_SCATTERED_SPANS:
        return [_select_first_spans(piece) for piece in pieces[:_GAP_SAMPLE_SIZE]], False
    pieces = pieces if complete else pieces[:100]
    gaps = minimize_regions(pieces, analysis.domain, Budget(BASE_STEPS // 20))
    complete = complete and len(gaps) <= MAX_FINDINGS
    return gaps if complete else gaps[:_GAP_SAMPLE_SIZE], complete
