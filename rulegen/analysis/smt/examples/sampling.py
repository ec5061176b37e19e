"""Sampled records that reach most of a policy's rules, found without the solver.

They are the same on every machine, so they can go into generated files.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise, starmap
from math import inf
from typing import Any

import numpy as np

from rulegen.analysis.documents import Record
from rulegen.analysis.smt.query import ModelInstance, QueryContext, iter_models
from rulegen.analysis.smt.relations import find_respellings
from rulegen.analysis.smt.theories.conversions import list_parsable_texts
from rulegen.datatypes import Attribute, Value, ValueSet
from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.types import BOOLEAN, DATE, DATETIME, INTEGER, NUMBER, TEXT, TIME, DataType
from rulegen.expr.comparison import Comparison
from rulegen.expr.ir import IrExpression
from rulegen.model import Condition, Rule, RuleSet
from rulegen.runtime.vector.columns import TextColumn, encode_column, take, to_rule_codes
from rulegen.runtime.vector.evaluator import run_model
from rulegen.runtime.vector.expressions import VectorEvaluator
from rulegen.runtime.vector.results import BatchResult
from rulegen.runtime.vector.row_routing import Array, mask_values

_BATCH_SIZE = 2000
"""The records in the uniform batch, and in each later round that targets rules."""
_MIN_TRIES, _MAX_TRIES, _MAX_ROUNDS = 2, 200, 30

_ROUND_NUMBERS = [digit * 10**power for power in range(6) for digit in (1, 2, 3, 5, 8)]
_MAX_HOLIDAYS, _MAX_CHANGED_HOLIDAYS = 12, 3
_HOLIDAY_OFFSETS = range(-7, 94)
"""The days from a date to a holiday that it may depend on, as in a term of up to three months."""
_TYPICAL_VALUES: dict[DataType, list[Any]] = {
    INTEGER: [0, -1, -10, 4, 6, 7, 12, 18, 25, 40, 65, *_ROUND_NUMBERS],
    NUMBER: [0, -1, -10, 0.01, 0.1, 0.25, 0.5, 0.75, 1.5, 25, 40, 65, *_ROUND_NUMBERS],
    DATE: [
        *(dt.date(y, y * 5 % 12 + 1, y * 3 % 28 + 1) for y in range(1935, 2040, 2)),
        *(dt.date(2023, 1, 31), dt.date(2024, 2, 29), dt.date(2024, 8, 31)),
    ],
    TIME: [dt.time(hour, hour % 2 * 30) for hour in range(24)],
    DATETIME: [dt.datetime(2025, 1, 1) + dt.timedelta(minutes=30 * n**3) for n in range(40)],
}


class Samples:
    """Records as columns of indexes into a pool of representative values for each input."""

    def __init__(self, context: QueryContext, cover_rules: bool) -> None:
        self.context, self.keys = context, [*context.attributes]
        self.cover_rules = cover_rules
        self.pools = _build_pools(context)
        self._pool_columns = {
            key: encode_column(attribute.type.expression_type, self.pools[key])
            for key, attribute in context.attributes.items()
        }
        self._random = np.random.RandomState(0)  # NumPy will never change this generator.
        self.batches: list[tuple[Array, list[BatchResult]]] = []
        self.witnesses: dict[tuple[str, str], tuple[int, int]] = {}
        """By decision and rule of the first instance, the batch and index of a record for it."""
        self._add_batch(self._sample_uniform(_BATCH_SIZE))
        for _ in range(_MAX_ROUNDS if cover_rules else 0):
            if not (unreached := [*self._list_unreached_rules()]):
                break
            tries = min(max(_BATCH_SIZE // len(unreached), _MIN_TRIES), _MAX_TRIES)
            before = len(self.witnesses)
            self._add_batch(self._sample_targeted(unreached, tries))
            if len(self.witnesses) == before:
                break

    def get_record(self, batch: int, index: int) -> Record:
        picks = self.batches[batch][0][:, index].tolist()
        return {key: self.pools[key][pick] for key, pick in zip(self.keys, picks, strict=True)}

    def is_decided(self, batch: int, index: int) -> bool:
        """Return whether the first instance gives an outcome for record `index` of `batch`."""
        return not any(refused[index] for refused in self.batches[batch][1][0].refusals.values())

    def find(self, term: IrExpression) -> Iterator[Record]:
        """Yield, from each batch that has one, a record for which a term holds."""
        for batch, (picks, results) in enumerate(self.batches):
            columns = {key: self._get_column(key, picks) for key in term.names if key in self.pools}
            holds = np.ones(picks.shape[1], bool)
            for instance, result in zip(self.context.instances, results, strict=True):
                for name in instance.select_variables(term.names):
                    columns[instance.get_key(name)] = result.columns[name]
                holds &= result.get_decided_mask(self.context.slice_model(instance, term).decisions)
            holds &= VectorEvaluator(columns, len(holds)).evaluate(term, BOOLEAN) > 0
            if holds.any():
                yield self.get_record(batch, int(holds.argmax()))

    def _get_column(self, key: Any, picks: Array) -> Any:
        return take(self._pool_columns[key], picks[self.keys.index(key)])

    def _read_inputs(self, instance: ModelInstance, picks: Array) -> dict[str, Any]:
        """Return the column of each input of `instance`, with texts as it spells them."""
        columns = {}
        for name, attribute in instance.model.by_name.items():
            column = columns[name] = self._get_column(instance.get_input_key(name), picks)
            texts = column.values if isinstance(column, TextColumn) else ()
            if readings := find_respellings(attribute, texts):
                values = [readings.get(text, text) for text in texts]
                columns[name] = take(encode_column(TEXT, [*values, None]), column.codes)
        return columns

    def _sample_uniform(self, count: int) -> Any:
        sizes = np.array([len(self.pools[key]) for key in self.keys]).reshape(-1, 1)
        return (self._random.random_sample((len(sizes), count)) * sizes).astype(np.int32)

    def _add_batch(self, picks: Array) -> None:
        results = [
            run_model(instance.model, self._read_inputs(instance, picks), len(picks.T))
            for instance in self.context.instances
        ]
        model, result = self.context.instances[0].model, results[0]
        for ruleset in model.rulesets if self.cover_rules else ():
            records, rules = result.hits[ruleset.name]
            if result.refusals:
                upstream = model.collect_dependencies([ruleset.name])
                decided = result.get_decided_mask(upstream).take(records)
                records, rules = records[decided], rules[decided]
            for rule, first in zip(*np.unique(rules, return_index=True), strict=True):
                key = ruleset.name, ruleset.rules[rule].id
                self.witnesses.setdefault(key, (len(self.batches), int(records[first])))
        self.batches.append((picks, results))

    def _sample_targeted(self, rules: Sequence[tuple[RuleSet, Rule]], tries: int) -> Array:
        """Return `tries` records that target each of `rules`.

        A condition on a result takes its inputs from a record that met it, and one on an input is
        met directly. Those that depend on fewer inputs come later, so as not to be undone.
        """
        instance, picks = self.context.instances[0], self._sample_uniform(len(rules) * tries)
        earlier = np.concatenate([batch_picks for batch_picks, _ in self.batches], axis=1)
        targets_by_condition: dict[Condition, list[int]] = defaultdict(list)
        for i, (_, rule) in enumerate(rules):
            for condition in rule.conditions:
                targets_by_condition[condition] += range(i * tries, (i + 1) * tries)
        upstream = cache(lambda attribute: self._find_upstream_inputs(instance, attribute))
        codes = cache(self._collect_codes)
        for test in sorted(targets_by_condition, key=lambda test: -len(upstream(test.attribute))):
            if len(choices := np.flatnonzero(mask_values(codes(test.attribute), test.values))):
                rows = np.array(upstream(test.attribute), np.intp)[:, None]
                targets = targets_by_condition[test]
                # A rule that others partly hide is often left only at its ends.
                share = self._random.random_sample(len(targets)) * 2 - 0.5
                is_input = test.attribute.name in self.pools
                indexes = ((share if is_input else share % 1) * len(choices)).astype(np.intp)
                chosen = choices.take(indexes, mode="clip")
                picks[rows, targets] = chosen if is_input else earlier[rows, chosen]
        return np.asarray(picks)

    def _list_unreached_rules(self) -> Iterator[tuple[RuleSet, Rule]]:
        for ruleset in self.context.instances[0].model.rulesets:
            for rule in ruleset.rules:
                if (ruleset.name, rule.id) not in self.witnesses:
                    yield ruleset, rule

    def _collect_codes(self, attribute: Attribute) -> Array:
        """Return the codes in an input's pool, or else of a result in all the records so far."""
        results = [results[0] for _, results in self.batches]
        if attribute.name in self.pools:
            columns = [self._pool_columns[attribute.name]]
        elif isinstance(attribute, Comparison):
            evaluators = (VectorEvaluator(result.columns, result.size) for result in results)
            columns = [x.evaluate(attribute.formula.term, BOOLEAN) for x in evaluators]
        else:
            columns = [result.columns[attribute.name] for result in results]
        return np.concatenate([to_rule_codes(attribute, column) for column in columns])

    def _find_upstream_inputs(self, instance: ModelInstance, attribute: Attribute) -> list[int]:
        names = (
            attribute.formula.term.names if isinstance(attribute, Comparison) else [attribute.name]
        )
        needed = instance.model.collect_dependencies(names)
        return [position for position, key in enumerate(self.keys) if key in needed]


def _build_pools(context: QueryContext) -> dict[Any, list[Value]]:
    """Return for each input a value from every interval between the limits that rules set on it.

    One that formulas use also gets their constants, and some typical values.
    """
    edges: dict[str, set[float]] = defaultdict(set)
    constants: dict[str, dict[Value, None]] = defaultdict(dict)
    near_changes = list_days_near_changed_holidays(context)
    for model in (instance.model for instance in context.instances):
        for rule in model.rules:
            for name, values in rule.region.items():
                edges[name].update(values.edges)
        computed = (term for decision in model.decisions.values() for term in decision.terms)
        for term in (*computed, *context.query_terms):
            literals = [part.value for part in term.walk() if part.operator == "constant"]
            literals += [*list_days_near_holidays(term), *near_changes, *list_parsable_texts(term)]
            for name in term.names:
                constants[name] |= dict.fromkeys([*literals, None])
    return {
        key: [context.fixed[key]]
        if key in context.fixed
        else build_pool(attribute, edges[attribute.name], constants[attribute.name])
        for key, attribute in context.attributes.items()
    }


def list_days_near_holidays(term: IrExpression) -> list[dt.date]:
    """Return some days that the calendars in `term` cover, as most others are refused."""
    calendars = dict.fromkeys(x.value for x in term.walk() if isinstance(x.value, Calendar))
    dates = (*x.holidays[:: 1 + len(x.holidays) // _MAX_HOLIDAYS] for x in calendars)
    return [date - dt.timedelta(days) for date in dates for days in (0, 1, 3, 10)]


def list_days_near_changed_holidays(context: QueryContext) -> list[dt.date]:
    """Return the days around a few holidays that only some of the instances' calendars have."""
    holidays: dict[str, set[dt.date]] = {}
    changed: set[dt.date] = set()
    for calendar in (*model.calendars.values() for model in iter_models(context)):
        own = set(calendar.weekday_holidays)
        changed |= own ^ holidays.setdefault(calendar.name, own)
    ordinals = (day.toordinal() for day in sorted(changed)[:_MAX_CHANGED_HOLIDAYS])
    days = (ordinal - offset for ordinal in ordinals for offset in _HOLIDAY_OFFSETS)
    return [dt.date.fromordinal(day) for day in days if day <= dt.date.max.toordinal()]


def build_pool(attribute: Attribute, edges: set[float], constants: Iterable[Value]) -> list[Value]:
    domain = attribute.domain
    if attribute.is_enumerated:
        values = [attribute.decode(code) for code in domain.list_indexes()]
    else:
        spans = starmap(ValueSet.from_span, pairwise([*sorted(edges | {-inf}), None]))
        values = [attribute.generate_example(part) for span in spans if (part := span & domain)]
    if constants:
        values += [*constants, attribute.min, attribute.max]
        values += _TYPICAL_VALUES.get(attribute.type, ())
    valid: dict[Value, None] = {}
    for value in [*values, None]:
        with suppress(ValueError):
            valid[attribute.validate(value)] = None
    return [*valid]
