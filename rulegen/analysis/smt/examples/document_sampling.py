"""Sampled records for models with nested inputs, loops, functions or preconditions.

Like those of `sampling`, they are the same on every machine. Each is run by the Model itself.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from random import Random
from typing import Any, NamedTuple

from rulegen.analysis.documents import Record, count_values, iter_leaves, make_record
from rulegen.analysis.smt.examples.sampling import (
    build_pool,
    list_days_near_changed_holidays,
    list_days_near_holidays,
)
from rulegen.analysis.smt.query import ModelInstance, QueryContext, iter_models, list_terms
from rulegen.analysis.smt.theories.conversions import list_parsable_texts
from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import RecordShape, Shape, iter_columns
from rulegen.datatypes.types import DATE, DATETIME
from rulegen.expr.interpreter import compile_expression, evaluate
from rulegen.expr.ir import Intrinsic, IrExpression
from rulegen.expr.scopes.iteration import resolve_item_name
from rulegen.model import Decision, Rule

_SAMPLE_COUNT, _MAX_ATTEMPT_COUNT = 150, 600
_TARGETED_COUNT, _MAX_TRIES, _MAX_ROUNDS = 300, 30, 3
_MAX_CANDIDATE_COUNT = 5
_MAX_SAMPLED_VALUES = 200_000
"""It limits the samples of a list that is given, or whose `min_items` is large."""
_LENGTHS = 0, 1, 1, 1, 2, 2, 3, 3, 4, 6
_LONG_LENGTHS, _LONG_SAMPLE_COUNT = (15, 40, 120, 600), 8
"""For `find_long`, with the number of records of each length."""
_MAX_RANGE_INPUT = 60
"""A sample's time grows with the inputs that its ranges depend on."""
_EVALUATION_ERRORS = ValueError, LookupError, TypeError, AttributeError
"""Samples are also run before each argument has been proved valid, and a call checks none."""
_OPEN_TEXTS = "a", "b", "c"


class _Sample(NamedTuple):
    record: Record
    values: dict[Any, Any]
    """The variables of every instance, by their keys."""
    refusing: set[tuple[str, str]]
    """The tag and the name of each decision that refuses it, or depends on one that does."""
    hits: list[tuple[str, str]]
    """Each decision of the first instance, and each of its rules that applies."""


class DocumentSamples:
    """It has the interface of `Samples`, with all records in batch 0."""

    def __init__(self, context: QueryContext, cover_rules: bool) -> None:
        self.context = context
        self.witnesses: dict[tuple[str, str], tuple[int, int]] = {}
        self._samples: list[_Sample] = []
        self._random = Random(0).random  # Python will never change this generator.
        self._pools = _build_pools(context)
        self._value_count = 0
        self._long_samples: list[_Sample] | None = None
        is_fixed = context.fixed.keys() >= {*context.scalars, *context.shapes}
        # If an instance must decide, a record that it refuses solves no query.
        required_tags = {instance.tag for instance in context.instances if instance.must_decide}
        usable_count = 0
        for _ in range(1 if is_fixed else _MAX_ATTEMPT_COUNT):
            if usable_count < _SAMPLE_COUNT and (sample := self._add_sample({})):
                usable_count += required_tags.isdisjoint(tag for tag, _name in sample.refusing)
        if not is_fixed:
            self._target_changed_holidays()
        for _ in range(_MAX_ROUNDS if cover_rules else 0):
            self._target_unreached_rules()

    def get_record(self, batch: int, index: int) -> Record:
        return self._samples[index].record

    def is_decided(self, batch: int, index: int) -> bool:
        return index < len(self._samples) and not self._samples[index].refusing

    def find(self, term: IrExpression) -> Iterator[Record]:
        """Yield a few records for which `term` holds."""
        return self._select_records(self._samples, term)

    def find_long(self, term: IrExpression) -> Iterator[Record]:
        """Like `find`, among records in which one list is longer than the solver unrolls."""
        if self._long_samples is None:
            self._long_samples = [*filter(None, self._generate_long_samples())]
        return self._select_records(self._long_samples, term)

    def _generate_long_samples(self) -> Iterator[_Sample | None]:
        columns = (*iter_columns(shape) for shape in self.context.shapes.values())
        names = dict.fromkeys(shape.name for column in columns for shape in column.lists)
        for length, name, _index in product(_LONG_LENGTHS, names, range(_LONG_SAMPLE_COUNT)):
            yield self._make_sample({}, {name: length})

    def _select_records(self, samples: Sequence[_Sample], term: IrExpression) -> Iterator[Record]:
        holds, count = compile_expression(term), 0
        needed = {
            (instance.tag, name)
            for instance in self.context.instances
            for name in self.context.slice_model(instance, term).decisions
        }
        for record, values, refusing, _hits in samples:
            try:
                if not (needed.isdisjoint(refusing) and holds(values)):
                    continue
            except _EVALUATION_ERRORS:
                continue
            yield record
            if (count := count + 1) == _MAX_CANDIDATE_COUNT:
                return

    def _target_changed_holidays(self) -> None:
        """Add records with one date near such a holiday, which the solver is slow to find."""
        days = list_days_near_changed_holidays(self.context)
        for key, attribute in {**self.context.fields, **self.context.scalars}.items():
            for day in days if attribute.type in {DATE, DATETIME} else ():
                with suppress(ValueError):
                    self._add_sample({key: attribute.validate(day)})

    def _target_unreached_rules(self) -> None:
        model = self.context.instances[0].model
        unreached = [
            (decision, rule)
            for decision in model.decisions.values()
            for rule in decision.rules
            if (decision.name, rule.id) not in self.witnesses
        ]
        for decision, rule in unreached:
            for _ in range(min(_TARGETED_COUNT // len(unreached) + 1, _MAX_TRIES)):
                if (decision.name, rule.id) not in self.witnesses:
                    self._add_sample(self._choose_matching_inputs(decision, rule))

    def _choose_matching_inputs(self, decision: Decision, rule: Rule) -> dict[str, Any]:
        """Return a value that meets each condition of `rule` on an input."""
        chosen = {}
        for condition in rule.conditions:
            attribute, values = condition.attribute, condition.values
            name = resolve_item_name(decision.iterations, attribute.name)
            if name in self._pools and values:
                sampled = self._choose(self._pools[name])
                is_met = attribute.to_code(sampled) in values
                chosen[name] = sampled if is_met else attribute.generate_example(values)
        return chosen

    def _choose(self, options: Sequence[Any]) -> Any:
        return options[int(self._random() * len(options))]

    def _sample_value(
        self, shape: Shape, given: Mapping[str, Any], lengths: Mapping[str, int]
    ) -> Any:
        if isinstance(shape, str):
            return given[shape] if shape in given else self._choose(self._pools[shape])
        is_given = given and any(column.name in given for column in iter_columns(shape))
        if isinstance(shape, RecordShape):
            if shape.optional and not is_given and self._random() < 0.25:
                return None
            fields = {key: self._sample_value(x, given, lengths) for key, x in shape.fields.items()}
            return make_record(shape, fields)
        length = lengths.get(shape.name) or (1 if is_given else self._choose(_LENGTHS))
        length = min(max(length, shape.min_items), shape.max_items)
        return [self._sample_value(shape.item, given, lengths) for _ in range(length)]

    def _add_sample(self, given: Mapping[str, Any]) -> _Sample | None:
        """Add and return a random record that has the values `given`, unless it is invalid."""
        if sample := self._make_sample(given, {}):
            for hit in sample.hits:
                self.witnesses.setdefault(hit, (0, len(self._samples)))
            self._samples.append(sample)
        return sample

    def _make_sample(self, given: Mapping[str, Any], lengths: Mapping[str, int]) -> _Sample | None:
        """Return a random record with `given` and with `lengths` by path, unless it is invalid."""
        if self._value_count > _MAX_SAMPLED_VALUES:
            return None
        context, record = self.context, {}
        for key in context.scalars:
            record[key] = given[key] if key in given else self._choose(self._pools[key])
        for key, shape in context.shapes.items():
            fields = {**given, **context.get_fixed_fields(key)}
            record[key] = self._sample_value(shape, fields, lengths)
        for _, *position_keys in (*x.item_keys.values() for x in context.instances):
            record |= {key: self._choose((1, 1, 2)) for key in position_keys}
        record |= {key: value for key, value in context.fixed.items() if key in record}
        self._value_count += count_values(record)
        with suppress(*_EVALUATION_ERRORS):
            sample = _Sample(record, context.split_record(record), set(), [])
            hits, *_ = [self._run_instance(instance, sample) for instance in context.instances]
            return sample._replace(hits=hits)
        return None

    def _run_instance(self, instance: ModelInstance, sample: _Sample) -> list[tuple[str, str]]:
        """Add the results of `instance` to `sample`, and return each decision and rule that hits.

        Raise ValueError if the record is invalid.
        """
        values = instance.model.read_inputs(instance.build_row(sample.record))
        hits: list[tuple[str, str]] = []
        for task in instance.model.schedule:
            names = task.parameters if isinstance(task, Decision) else task.formula.term.names
            is_ready = all(name in values for name in names)
            if not isinstance(task, Decision):
                if not (is_ready and evaluate(task.formula.term, values)):
                    raise ValueError(task.message)
                continue
            step = None
            with suppress(*_EVALUATION_ERRORS):
                step = task.decide(values) if is_ready else None
            if step is None:
                sample.refusing.add((instance.tag, task.name))
            else:
                values |= task.unpack_outcome(step.outcome)
                hits += ((task.name, rule_id) for rule_id in iter_leaves(step.rules))
        sample.values.update(
            (instance.get_key(name), x)
            for name, x in values.items()
            if name not in instance.aliases
        )
        return hits


def _build_pools(context: QueryContext) -> dict[Any, list[Any]]:
    """Return for each scalar the values at the limits of rules, all constants, and typical ones."""
    edges: dict[str, set[float]] = defaultdict(set)
    nodes = (*term.walk() for term in list_terms(context))
    constants = [node.value for node in nodes if node.operator is Intrinsic.CONSTANT]
    constants += (*list_days_near_holidays(term) for term in list_terms(context))
    constants += (*list_parsable_texts(term) for term in list_terms(context))
    for model in iter_models(context):
        for decision in model.decisions.values():
            for name, values in (*rule.region.items() for rule in decision.rules):
                edges[resolve_item_name(decision.iterations, name)].update(values.edges)
    attributes: dict[Any, Attribute] = {**context.fields, **context.scalars}
    candidates = [*dict.fromkeys([*constants, *_OPEN_TEXTS])]
    pools: dict[Any, list[Any]] = {
        key: build_pool(a, edges[a.name], candidates) for key, a in attributes.items()
    }
    for key in _list_range_inputs(context) & pools.keys():
        if attributes[key].type.is_numeric:
            pools[key] = [x for x in pools[key] if abs(x or 0) <= _MAX_RANGE_INPUT] or pools[key]
    return pools


def _list_range_inputs(context: QueryContext) -> set[str]:
    """Return the variables that the ends of the ranges in the decisions of `context` depend on."""
    names: set[str] = set()
    for model in (instance.model for instance in context.instances):
        nodes = (*term.walk() for d in model.decisions.values() for term in d.terms)
        ranges = (node for node in nodes if node.operator is Intrinsic.RANGE)
        names |= model.collect_dependencies(*node.names for node in ranges)
    return names
