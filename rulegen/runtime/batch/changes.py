"""Counts the rows of some data that each change and each edit of a diff affects."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import fsum, inf
from typing import Any

import numpy as np
from msgspec.structs import replace

from rulegen.analysis.alignment import AttributePair
from rulegen.analysis.compile.compiler import compile_rules
from rulegen.analysis.diff.impact.attribution import Attribution, Cause, Experiment
from rulegen.analysis.diff.pairing.model_pair import ModelPair
from rulegen.analysis.diff.results import DataSummary, Diff, InputChange
from rulegen.analysis.smt.query import ModelInstance
from rulegen.data.columns.encoding import has_more_places
from rulegen.data.read_options import ReadOptions
from rulegen.data.records import RecordBatch, read_records
from rulegen.data.sources.dispatch import open_row_source
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.datatypes.shapes import ListShape, iter_columns
from rulegen.datatypes.types import BOOLEAN
from rulegen.expr.arithmetic import snap_to_decimal
from rulegen.expr.ir import IrExpression
from rulegen.model import Model, Result, Rule
from rulegen.model.rules.tree import FlatTable
from rulegen.runtime.batch.execution import build_input_columns
from rulegen.runtime.vector.columns import Column, TextColumn, mask_blanks, take
from rulegen.runtime.vector.evaluator import run_model
from rulegen.runtime.vector.expressions import VectorEvaluator
from rulegen.runtime.vector.lists import flatten_fully, nest_column
from rulegen.runtime.vector.matching import RuleMatcher, mask_region
from rulegen.runtime.vector.results import BatchResult
from rulegen.runtime.vector.row_routing import Array

type Columns = Mapping[str, Column]


def count_changes(diff: Diff, old: Model, new: Model, data: Any, options: ReadOptions) -> Diff:
    """Return `diff` with its rows counted, and the changes that affect most rows first."""
    models = ModelPair(old, new, diff.compared)
    counter = _RowCounter(diff, models)
    for batch, *own_batches in _read_batches(data, models, options):
        counter.add_batch(batch, own_batches)
    return counter.make_diff()


def _read_batches(
    data: Any, models: ModelPair, options: ReadOptions
) -> Iterator[list[RecordBatch]]:
    """Yield each batch coded by the union of the inputs, by the old model and by the new one.

    Each model reads the rows as `classify` would. Equal attributes share one reading.
    """
    old, new = models.old, models.new
    respelled = {pair.union.name for pair in models.inputs if pair.differs_in_spelling}
    union = tuple(pair.union for pair in models.inputs)
    names = dict.fromkeys((*old.shapes, *new.shapes))
    views = [
        (
            union,
            old.verbatim_inputs | new.verbatim_inputs | respelled,
            [_merge_shapes(old.shapes.get(name), new.shapes.get(name)) for name in names],
        ),
        *((m.attributes, m.verbatim_inputs, [*m.shapes.values()]) for m in (old, new)),
    ]
    keys = [(frozenset(inputs), verbatim, repr(shapes)) for inputs, verbatim, shapes in views]
    with open_row_source(data, options) as source:
        streams = {
            key: read_records(source, attributes, options, verbatim=verbatim, shapes=shapes)
            for key, (attributes, verbatim, shapes) in zip(keys, views, strict=True)
        }
        for batches in zip(*streams.values(), strict=True):
            by_key = dict(zip(streams, batches, strict=True))
            yield [by_key[key] for key in keys]


def _merge_shapes(old: Any, new: Any) -> Any:
    """Return a shape with the fields of both, which accepts what either does. One may be None."""
    if old is None or old == new or isinstance(old, str) or type(old) is not type(new):
        return new or old
    optional = old.optional or new.optional
    if isinstance(new, ListShape):
        item = _merge_shapes(old.item, new.item)
        low, high = min(old.min_items, new.min_items), max(old.max_items, new.max_items)
        return replace(new, item=item, optional=optional, min_items=low, max_items=high)
    keys = dict.fromkeys((*old.fields, *new.fields))
    fields = {key: _merge_shapes(old.fields.get(key), new.fields.get(key)) for key in keys}
    return replace(new, fields=fields, optional=optional)


class _Runs:
    """The runs of several model instances on the same rows."""

    def __init__(self, row_count: int) -> None:
        self.row_count = row_count
        self.by_tag: dict[str, BatchResult] = {}
        self.decided: dict[str, Array] = {}
        self._columns: dict[Any, Column] = {}

    def add_run(self, side: ModelInstance, inputs: Columns) -> None:
        run = self.by_tag[side.tag] = run_model(side.model, inputs, self.row_count)
        self.decided[side.tag] = run.get_decided_mask()
        own_names = (name for name in run.columns if name not in side.aliases)
        self._columns |= {side.get_key(name): run.columns[name] for name in own_names}

    def evaluate(self, term: IrExpression, rows: Array | None = None) -> Array:
        """Return where `term` holds, among all rows or among the indexes `rows`."""
        if rows is None:
            evaluator = VectorEvaluator(self._columns, self.row_count)
        else:
            columns = {name: take(self._columns[name], rows) for name in term.names}
            evaluator = VectorEvaluator(columns, len(rows))
        return np.asarray(evaluator.evaluate(term, BOOLEAN) > 0)

    def find_changed(self, old: ModelInstance, new: ModelInstance, differs: IrExpression) -> Array:
        """Return which rows get two different outcomes, or an outcome from one side only."""
        before, after = self.decided[old.tag], self.decided[new.tag]
        return np.where(before & after, self.evaluate(differs), before != after)


class _RowCounter:
    """Runs both models on each batch, and accumulates the counts."""

    def __init__(self, diff: Diff, models: ModelPair) -> None:
        self._diff, self._models, self._attribution = diff, models, Attribution(models, diff)
        self._exact_indexes = np.flatnonzero([change.is_exact for change in diff.changes])
        changes = enumerate(change for change in diff.changes if change.is_exact)
        exact = [Rule(str(i), change.conditions, Result.from_labels(i)) for i, change in changes]
        exact.append(Rule("other", (), Result.from_labels(-1)))
        self._matcher = RuleMatcher(FlatTable(exact, compile_rules(exact, models.domain)))
        self._file = ""
        self._counts: Counter[str] = Counter()
        self._by_change = np.zeros(len(diff.changes), np.int64)
        self._by_input = [0] * len(diff.inputs)
        causes = self._attribution.causes
        self._by_edit = {index: 0 for x in causes if x.experiments for index in x.edits}
        self._subtotals: dict[tuple[str, str], list[list[float]]] = {
            (old_name, new_name): [[], []]
            for old_name, new_name in diff.compared
            if _is_numeric(models.old, old_name) and _is_numeric(models.new, new_name)
        }

    def add_batch(self, batch: RecordBatch, own_batches: Sequence[RecordBatch]) -> None:
        self._file = batch.file
        self._counts["rows"] += len(batch.lines)
        old = _ModelBatch(self._models.old, own_batches[0], batch)
        new = _ModelBatch(self._models.new, own_batches[1], batch)
        codes = {pair.union.name: _get_codes(pair, batch) for pair in self._models.inputs}
        for name, view, other in (("old", old, new), ("new", new, old)):
            if len(rows := np.flatnonzero(view.accepted & ~other.accepted)):
                run = run_model(view.model, view.take_inputs(rows), len(rows))
                rows = rows[run.get_decided_mask()]
            self._counts[name] += len(rows)
            for index, change in enumerate(self._diff.inputs):
                if change.accepted_by == name:
                    self._by_input[index] += view.count_values(change, codes, other.model, rows)
        if not len(rows := np.flatnonzero(old.accepted & new.accepted)):
            return
        runs = self._run_models([old.take_inputs(rows), new.take_inputs(rows)], len(rows))
        self._add_totals(runs)
        differs = self._attribution.outcomes_differ
        changed = rows[runs.find_changed(*self._models.instances, differs)]
        self._counts.update(compared=len(rows), changed=len(changed))
        if len(changed):
            inputs = old.take_inputs(changed), new.take_inputs(changed)
            runs = self._run_models(inputs, len(changed))
            self._count_changes(runs, {name: take(x, changed) for name, x in codes.items()})
            self._count_edits(runs, *inputs)

    def _run_models(self, inputs: Sequence[Columns], row_count: int) -> _Runs:
        runs = _Runs(row_count)
        for side, columns in zip(self._models.instances, inputs, strict=True):
            runs.add_run(side, columns)
        return runs

    def _add_totals(self, runs: _Runs) -> None:
        is_decided = np.logical_and(*runs.decided.values())
        for names, sides in self._subtotals.items():
            for subtotals, name, side in zip(sides, names, self._models.instances, strict=True):
                column = runs.by_tag[side.tag].columns[side.model.columns[name]]
                subtotals.append(fsum(np.nan_to_num(column[is_decided], posinf=inf).tolist()))

    def _count_changes(self, runs: _Runs, codes: Mapping[str, Array]) -> None:
        """Count the changed rows of `runs` for each change."""
        exact_count = len(self._exact_indexes)
        matches = self._matcher(codes, runs.row_count)
        self._by_change[self._exact_indexes] += np.bincount(matches, minlength=exact_count + 1)[:-1]
        old, new = runs.decided.values()
        by_gap = {None: old & new, "old": ~old, "new": ~new}
        for index, change in enumerate(self._diff.changes):
            if change.term:
                region = {c.attribute.name: c.values for c in change.conditions}
                inside = mask_region(region, codes, runs.row_count)
                inside &= (matches == exact_count) & by_gap[change.gap]
                self._by_change[index] += (inside & runs.evaluate(change.term)).sum()

    def _count_edits(self, runs: _Runs, old_inputs: Columns, new_inputs: Columns) -> None:
        """Count, for each edit, the changed rows of `runs` that it affects."""
        old, new = self._models.instances
        is_attributed = np.zeros(runs.row_count, bool)
        for cause in self._attribution.causes:
            affected = defaultdict(list)
            for experiment in cause.experiments:
                if experiment.new is not new:
                    runs.add_run(experiment.new, {**new_inputs, **old_inputs})
                elif experiment.old is not old:
                    runs.add_run(experiment.old, {**old_inputs, **new_inputs})
                for index, rows in _find_affected(cause, experiment, runs):
                    affected[index].append(rows)
            for index, parts in affected.items():
                rows = np.unique(np.concatenate(parts))
                self._by_edit[index] += len(rows)
                is_attributed[rows] = True
        self._counts["unattributed"] += int((~is_attributed).sum())

    def make_diff(self) -> Diff:
        diff, counts, edits = self._diff, self._counts, [*self._diff.edits]
        for index, count in self._by_edit.items():
            effect = "matters" if count else edits[index].effect
            edits[index] = replace(edits[index], rows=count, effect=effect)
        summary = DataSummary(
            file=self._file,
            rows=counts["rows"],
            changed=counts["changed"],
            skipped=counts["rows"] - counts["compared"],
            newly_refused=counts["old"],
            newly_accepted=counts["new"],
            unattributed=counts["unattributed"],
            totals={names[1]: (_sum(a), _sum(b)) for names, (a, b) in self._subtotals.items()},
        )
        changes = _sort_by_rows(diff.changes, self._by_change.tolist())
        inputs = _sort_by_rows(diff.inputs, self._by_input)
        return replace(diff, changes=changes, inputs=inputs, edits=tuple(edits), data=summary)


def _find_affected(
    cause: Cause, experiment: Experiment, runs: _Runs
) -> Iterator[tuple[int, Array]]:
    """Yield the index of an edit of `cause`, with the indexes of some rows that it affects."""
    attribution = cause.attribution
    is_changed = runs.find_changed(experiment.old, experiment.new, experiment.outcomes_differ)
    is_refused = runs.decided[attribution.old.tag] != runs.decided[attribution.new.tag]
    offsets = {key: runs.evaluate(t) for key, t in cause.make_offset_terms(experiment).items()}
    is_explained = np.zeros(runs.row_count, bool)
    hits = []
    for index, edit in cause.edits.items():
        for hit in experiment.list_rule_hits(edit) if cause.pair and edit.kind == "rule" else ():
            records, rules = runs.by_tag[hit.side.tag].hits[hit.ruleset.name]
            if len(rows := records[rules == hit.position]):
                rows, offset = rows[runs.evaluate(hit.term, rows)], offsets.get(hit.value_key)
                is_offset = np.zeros(len(rows), bool) if offset is None else offset[rows]
                is_explained[rows[~is_offset]] = True
                hits.append((index, rows, is_offset))
    candidates = [
        (index, rows[~(is_offset & (is_explained[rows] | cause.has_settings_edit))])
        for index, rows, is_offset in hits
    ]
    others = (i for i, edit in cause.edits.items() if not cause.pair or edit.kind != "rule")
    for index, rows in (*candidates, *((index, np.flatnonzero(~is_explained)) for index in others)):
        if len(rows := rows[is_changed[rows]]):
            propagates = runs.evaluate(cause.make_propagation_term(cause.edits[index]), rows)
            yield index, rows[propagates | is_refused[rows]]


class _ModelBatch:
    """A batch as one model reads it, indexed by the rows of `full_batch`."""

    def __init__(self, model: Model, batch: RecordBatch, full_batch: RecordBatch) -> None:
        self.model, self._inputs = model, build_input_columns(model, batch)
        # A model with a required input skips the rows that are wholly empty.
        self.accepted = np.isin(full_batch.lines, batch.lines)
        self._indexes = np.cumsum(self.accepted) - 1
        self.accepted[np.flatnonzero(self.accepted)[list(batch.invalid)]] = False

    def take_inputs(self, rows: Array) -> dict[str, Any]:
        own_rows = self._indexes[rows]
        return {name: take(column, own_rows) for name, column in self._inputs.items()}

    def count_values(
        self, change: InputChange, codes: Mapping[str, Array], other: Model, rows: Array
    ) -> int:
        """Return how many of `rows` have a value of `change`, which `other` does not accept."""
        name = change.attribute
        if change.shape is not None:
            return len(np.unique(self._find_shape_owners(change, rows)))
        if change.values is None:
            is_scalar = name in self.model.by_name and name in other.by_name
            if not is_scalar or not other.by_name[name].optional:
                return len(rows)
            column, owners = flatten_fully(self.take_inputs(rows)[name])
            return len(np.unique(owners[~mask_blanks(column)]))
        column, owners = flatten_fully(take(codes[name], rows))
        inside = mask_region({name: change.values}, {name: column}, len(column))
        if change.places is not None:
            inside &= has_more_places(column, change.places)
        return len(np.unique(owners[inside]))

    def _find_shape_owners(self, change: InputChange, rows: Array) -> Array:
        """Return, for each list or record of `change` in `rows`, the index of its row.

        A blank has been read as an empty list, or as a record of blanks.
        """
        assert change.shape is not None and change.values is not None
        inputs, masks, owners = self.take_inputs(rows), [], np.arange(0)
        for name, lists, _is_position in iter_columns(change.shape):
            column, owners = inputs[name], np.arange(len(rows))
            for _ in range(len(self.model.input_columns[name].lists) - len(lists)):
                column, owners = column.flatten(), owners.repeat(column.lengths)
            if edges := change.values.edges:
                masks.append((edges[0] <= column.lengths) & (column.lengths < edges[1]))
            else:
                masks.append(column.lengths == 0 if lists else mask_blanks(column))
        return owners[np.all(masks, axis=0)] if masks else owners


def _sum(values: Sequence[float]) -> float:
    return to_int_if_integral(snap_to_decimal(fsum(values)))


def _sort_by_rows(changes: Sequence[Any], counts: Sequence[int]) -> tuple[Any, ...]:
    counted = (replace(change, rows=count) for change, count in zip(changes, counts, strict=True))
    return tuple(sorted(counted, key=lambda change: -change.rows))


def _is_numeric(model: Model, column: str) -> bool:
    static_type = model.static_types.get(model.columns[column])
    return static_type is not None and static_type.data_type.is_numeric


def _get_codes(pair: AttributePair, batch: RecordBatch) -> Any:
    """Return a column in the codes of `pair.union`, in which all other text is one value."""
    attribute = pair.union
    codes = batch.columns[attribute.name]
    if attribute.name in batch.texts:
        texts = TextColumn(codes, batch.texts[attribute.name])
        codes = texts.recode(pair.find_codes(texts.values), len(attribute.values))
    return nest_column(codes, batch.lengths.get(attribute.name, ()))
