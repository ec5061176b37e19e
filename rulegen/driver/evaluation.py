"""The library's `evaluate`, which scores a model on labelled rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.dispatch import open_row_source
from rulegen.data.sources.row_source import RowSource
from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import format_count, format_list, format_truncated, format_value
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.datatypes.types import ORDERED
from rulegen.driver.models import open_model
from rulegen.driver.scores import Scores, Unscored
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.keys import Keys, merge_read_options
from rulegen.model import Model, Result, RuleSet, SingleHit
from rulegen.model.quality.evidence import POINTS, LearnedOrigin
from rulegen.model.quality.measurement import Overlap
from rulegen.model.risk.roles import find_risk_roles
from rulegen.render.sheets.sections.measurement import describe_overlap
from rulegen.runtime.batch.amounts import compute_amount_errors, is_amount
from rulegen.runtime.batch.classification import (
    MAX_FAULTS,
    RowFault,
    build_invalid_rows_error,
    list_faults,
)
from rulegen.runtime.batch.execution import read_inputs, run_records
from rulegen.runtime.batch.groups import GroupTotals
from rulegen.runtime.batch.labels import LabelReader, Pair
from rulegen.runtime.batch.overlap import OverlapCounter, add_hashed_inputs
from rulegen.runtime.batch.ranking import RankingCounter
from rulegen.runtime.batch.risk_target import resolve_risk_target, select_outcome_columns
from rulegen.runtime.batch.usage import UsageCounter
lazy from rulegen.data.sources.json_fields import flatten_objects

_UNLABELLED = "with no outcome"
_MAX_LISTED_LABELS = 5
_MAX_CONFUSION_LABELS = 30
"""Of the outcomes that are computed. More than these are only counted as right or wrong."""


def evaluate(
    model: Model | str | PathLike[str],
    data: Any,
    *,
    weight: str | None = None,
    count: str | None = None,
    invalid: Literal["error", "skip"] = "error",
    by: str | None = None,
    against: Mapping[str, Any] | None = None,
    **reading: Any,
) -> Scores | Unscored:
    """Score a model, model file or spec on a file or table that has the outcome's column too.

    Rows with no outcome count only in shares and the PSI. `invalid="skip"` omits refused rows.
    With several outcomes, a row is right only if all of them are. Without the column, the result
    has only shares and their drift. With `by`, it has figures for each value of that column.
    `weight` names a column of how much each row matters, and `count` one of how many cases it is.
    `against`, such as `{"bad": "yes"}`, is the column and the outcome that a points table ranks.
    """
    if invalid not in {"error", "skip"}:
        raise RulegenError(f"`invalid` cannot be {invalid!r}", "It is `error` or `skip`.")
    model = model if isinstance(model, Model) else open_model(model)
    against = Keys().update({"against": against}).get("against")
    evaluator = Evaluator(
        model, weight=weight, count=count, invalid=invalid, by=by, against=against
    )
    return evaluator.evaluate(data, reading)


@dataclass
class Evaluator:
    """One evaluation. Its counters remain for `measure` to read."""

    model: Model
    weight: str | None = None
    count: str | None = None
    invalid: str = "error"
    by: str | None = None
    against: Mapping[str, str] | None = None
    declared: Sequence[Attribute] = ()
    """Inputs that the digest of the examples may need, though the model does not."""
    skip_remedy: str = '--invalid skip, or invalid="skip"'

    def evaluate(self, data: Any, reading: Mapping[str, Any]) -> Scores | Unscored:
        if self.weight and self.weight == self.count:
            problem = f"{quote(self.weight)} is named by both `weight` and `count`"
            raise RulegenError(problem, "Remove it from one of them.")
        options = merge_read_options(self.model.conventions, reading)
        with open_row_source(data, options) as opened:
            source = self._expose_nested_columns(opened)
            self.location = SourceLocation(source.file)
            self._create_counters(source, options)
            self._count_rows(source, options)
        if not self.usage.total:
            remedy = "Give rows that have an outcome, and values that the rules accept."
            if self.unlabelled_count:
                remedy += " To evaluate only shares and drift, remove the outcome's column."
            raise RulegenError("there are no rows to score", remedy, self.location)
        return self._build_result()

    @property
    def is_ranked(self) -> bool:
        """Whether the rows have the outcome that the points rank."""
        return self.target is not None

    def _expose_nested_columns(self, source: RowSource) -> RowSource:
        """Return `source`, flattened if it is JSON and a column other than an input is nested."""
        names = (*self.model.columns, *(self.against or ()), self.weight, self.count, self.by)
        roots = {name.partition(".")[0] for name in names if name and name not in source.header}
        return flatten_objects(source) if source.is_json and roots & {*source.header} else source

    def _create_counters(self, source: RowSource, options: ReadOptions) -> None:
        self.model = model = add_hashed_inputs(self.model, self.declared, source)
        roles = find_risk_roles(model, next(iter(self.against or ()), ""))
        self.outcome_columns = select_outcome_columns(model, roles, source)
        self.labels = LabelReader(model, source, options, self.outcome_columns)
        roles, self.target = resolve_risk_target(model, roles, self.against, self.labels, source)
        self.ranking = RankingCounter(roles) if roles else None
        self.population = RankingCounter(roles) if roles else None
        """For the PSI. It also counts rows with no outcome, which are seldom a random sample."""
        ranked = filter(None, (roles.points, roles.bands)) if roles and self.target else ()
        risks = {table.name: roles.outcome for table in ranked if roles}
        scored = {model.owners[name].name for name in self.labels.columns.values()}
        self.usage = UsageCounter(model, scored, risks)
        self.population_usage = UsageCounter(model, set(), {})
        self.overlap = OverlapCounter(model)
        self.groups = GroupTotals(source, self.by) if self.by else None
        self.pairs: dict[Pair, float] = {}

    def _count_rows(self, source: RowSource, options: ReadOptions) -> None:
        model, labels, target = self.model, self.labels, self.target
        skipped_counts, faults = Counter[str](), list[RowFault]()
        outcomes, risky_count = [*labels.outcomes], 0
        outcomes += [target.outcome] if target and target.outcome not in outcomes else []
        for batch in read_inputs(
            model, source, options, outcomes=outcomes, weight=self.weight, count=self.count
        ):
            run, reasons = run_records(model, batch)
            compared = labels.compare(batch, run)
            scored, risky = compared.labelled.copy(), np.zeros(run.size, bool)
            if target:
                codes = batch.labels[target.outcome.name]
                scored, risky = scored & (codes >= 0), codes == target.code
                risky_count += int(risky.sum())
            skipped_counts[_UNLABELLED] += int((~scored).sum())
            refused = {row: reason for row, reason in reasons.items() if scored[row]}
            skipped_counts["that the rules refuse"] += len(refused)
            if self.invalid == "error":
                faults += list_faults(batch, refused)
                if len(faults) >= MAX_FAULTS:
                    break
            accepted = np.ones(run.size, bool)
            accepted[list(reasons)] = False
            scored &= accepted
            all_weights = accepted * (1.0 if batch.weights is None else batch.weights)
            weights = scored * all_weights
            self.usage.add(run, weights, batch.counts, compared.mask_correct(), risky)
            self.population_usage.add(run, all_weights, batch.counts, risky, risky)
            self.overlap.add(run, weights > 0, batch.counts)
            if self.ranking and self.population:
                self.ranking.add(run, weights, batch.counts, risky)
                self.population.add(run, all_weights, batch.counts, risky)
            if labels.columns:
                for pair, amount in compared.count_pairs(np.flatnonzero(scored)):
                    self.pairs[pair] = self.pairs.get(pair, 0) + amount
            if self.groups:
                self.groups.add(batch, compared, scored)
        if faults:
            raise build_invalid_rows_error(model, faults, f"leave them out: {self.skip_remedy}")
        skipped, self.unlabelled_count = (+skipped_counts).items(), skipped_counts[_UNLABELLED]
        notes = [*batch.notes, *(f"Left out {format_count(n, 'row')} {why}." for why, n in skipped)]
        if target:
            notes += target.check_other_labels(batch, risky_count)
        self.reading_notes = tuple(notes)

    def _build_result(self) -> Scores | Unscored:
        model, usage, columns = self.model, self.usage, self.labels.columns
        notes, overlap = [*self.reading_notes], self.overlap.compute_overlap()
        if per_item := [quote(name) for name in usage.item_totals if model.decisions[name].rules]:
            notes.append(f"The rules of {format_list(per_item, 'and')} count items, not rows.")
        fields: dict[str, Any] = {
            "rules": tuple(usage.list_usages(self.population_usage)),
            "groups": tuple(self.groups.list_groups()) if self.groups else (),
            "by": self.by or "",
            "case_count": usage.case_count,
            "weight": self.weight or "",
            "overlap": overlap,
        }
        if (ranking := self.ranking) and self.population:
            fields["ranking"] = ranking.compute_scores(self.is_ranked)
            fields["psi"] = self.population.compute_band_psi()
            fields["input_psi"] = self.population.compute_input_psi()
            notes += _describe_missing_reference(ranking, fields["input_psi"])
        if self.unlabelled_count:
            psi = "" if fields.get("psi") is None else " and the PSI"
            notes.append(f"The rules' shares{psi} count the rows with no outcome too.")
        file = Path(self.location.file).name
        if columns or self.is_ranked:
            notes += _describe_reuse(model, overlap, file)
        else:
            missing = format_list([*map(quote, self.outcome_columns)])
            notes.append(f"The rows have no column {missing}, so nothing was scored.")
        has_points = model.points_table or any(x.endswith(f" {POINTS}") for x in model.decisions)
        if has_points and not (columns or self.is_ranked):
            notes.append("For the AUC on another column, name it as in `--against bad=yes`.")
        if not columns:
            return Unscored(total=to_int_if_integral(usage.total), notes=tuple(notes), **fields)
        notes += _list_scoring_notes(model, self.outcome_columns, columns, self.pairs)
        scores = _compute_scores(model, columns, self.pairs, file)
        events = usage.effective_size if self.weight else None
        return replace(scores, events=events, notes=tuple(notes), **fields)


def _describe_missing_reference(ranking: RankingCounter, psi: Mapping[str, float]) -> Iterator[str]:
    if len(psi) == len(ranking.binnings):
        return
    if isinstance(ranking.roles.points.origin, LearnedOrigin):
        yield (
            "There is no PSI of the inputs, as this model file lacks their shares of the examples. "
            "Build it again to store them."
        )
    else:
        yield (
            "There is no PSI, as this written table has no earlier rows to compare with. "
            "Build it with `--measure` to store their shares."
        )


def _describe_reuse(model: Model, overlap: Overlap, file: str) -> Iterator[str]:
    """Yield a note if the rows in `file` are, or may be, those that `model` was learned from."""
    learned = (table for table in model.rulesets if isinstance(table.origin, LearnedOrigin))
    if overlap.extent in {"all", "some"}:
        yield describe_overlap(overlap)
    elif overlap.extent == "unknown" and any(x.source == file for x in learned) and file[:1] != "<":
        yield "The rules were learned from a file of this name. On new rows, expect less."


def _has_listed_labels(model: Model, name: str) -> bool:
    """Whether each value of the result `name` is written in some rule, rather than computed."""
    return isinstance(owner := model.owners[name], SingleHit) and owner.has_only_labels


def _is_graded(ruleset: RuleSet) -> bool:
    """Whether `ruleset` was learned by distance, or exported from rules for an ordered outcome."""
    if isinstance(ruleset.origin, LearnedOrigin):
        return ruleset.origin.by_distance
    return bool(ruleset.origin.examples_digest) and ruleset.outcomes[0].type is ORDERED


def _compute_scores(
    model: Model, columns: Mapping[str, str], pairs: Mapping[Pair, float], file: str
) -> Scores:
    method = f"testing on {'the rows given' if file.startswith('<') else file}"
    seen = {*pair for pair in pairs}
    is_listed = all(_has_listed_labels(model, name) for name in columns.values())
    amounts = tuple(compute_amount_errors(model, columns, pairs))
    if amounts or (not is_listed and len(seen) > _MAX_CONFUSION_LABELS):
        totals = (sum(n for (a, b), n in pairs.items() if (a == b) is x) for x in (True, False))
        row = tuple(map(to_int_if_integral, totals))
        return Scores(method, ("right", "wrong"), (row, (0, 0)), by_label=False, amounts=amounts)
    listed = [*map(Result.from_labels, model.outcomes[0].values)]
    known = [result for result in listed if result in seen]
    results = [*known, *sorted(seen.difference(known), key=str)]
    confusion = (tuple(to_int_if_integral(pairs.get((a, b), 0)) for b in results) for a in results)
    labels = tuple(str(result) if result.labels[1:] else result.outcome for result in results)
    costs: tuple[float, ...] = ()
    grades: tuple[int, ...] = ()
    match [model.owners[name] for name in model.columns.values()]:
        case [RuleSet(origin=LearnedOrigin(costs=learned_costs))] if learned_costs:
            cost_of = dict(zip(listed, learned_costs, strict=False))
            costs = tuple(cost_of.get(result, 1.0) for result in results)
        case [RuleSet() as ruleset] if known == results and _is_graded(ruleset):
            grades = tuple(
                map(dict(zip(listed, model.outcomes[0].grades, strict=True)).__getitem__, results)
            )
    return Scores(method, labels, tuple(confusion), costs=costs, grades=grades)


def _list_scoring_notes(
    model: Model, expected: Iterable[str], columns: Mapping[str, str], pairs: Mapping[Pair, float]
) -> Iterator[str]:
    if missing := [f"`{heading}`" for heading in expected if heading not in columns]:
        yield f"The rows have no {format_list(missing)}, so only the rest was scored."
    labels = {outcome.name: outcome.values for outcome in model.outcomes}
    for index, (heading, name) in enumerate(columns.items()):
        type = model.static_types.get(name)
        texts = type.values if type and not type.is_list else None
        known = labels[heading] if _has_listed_labels(model, name) else texts
        truths = dict.fromkeys(truth.labels[index] for truth, _ in pairs)
        if is_amount(model, name):
            continue
        if known and (unknown := [format_value(x) for x in truths if x not in (*known, None)]):
            names = format_truncated(unknown, _MAX_LISTED_LABELS, "or")
            yield f"The rules never decide {names}, so those rows count as wrong."
