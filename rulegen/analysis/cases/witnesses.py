"""Generates records that reach each rule, and boundary cases, for the generated tests."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from math import ceil, inf, nan
from typing import Any, cast

from rulegen.analysis.documents import Record, complete_record, map_scalars
from rulegen.analysis.overlaps import find_reachable_rules
from rulegen.datatypes import Attribute, Value, ValueSet
from rulegen.datatypes.numbers import EXACT_INTEGERS
from rulegen.datatypes.regions import Budget, generate_example
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.datatypes.types import BOOLEAN, NUMBER, DataType
from rulegen.datatypes.value_set import ExclusiveBound
from rulegen.expr.scopes.iteration import resolve_item_name
from rulegen.model import Explanation, Model, Rule, SingleHit, cache_per_model
from rulegen.model.expectation import Expectation
from rulegen.model.explanation import Step
lazy from rulegen.analysis.smt.search import get_search

_MIN_CASES, _MAX_VARIED_CASES = 20, 1000
_MAX_KEY_CASES = 300
_MAX_BOUNDARY_LENGTH = 60
_MAX_STEPS = 30_000_000


def get_region_table(model: Model) -> SingleHit | None:
    """Return the only decision of `model`, if it has no formula, so that regions decide it."""
    if model.shapes or model.preconditions:
        return None
    table, *others = model.decisions.values()
    return table if isinstance(table, SingleHit) and not (others or table.formulas) else None


@cache_per_model
def find_witnesses(model: Model) -> Sequence[tuple[Rule | None, Record]]:
    """Return records, each with a rule that applies to it.

    Regions give one for each rule that can decide anything, or for a sample of a lookup's keys.
    Where they do not apply, the records are sampled. The solver is not used, as its answers could
    change with its version.
    """
    table = get_region_table(model)
    return _cover_rules(model, table) if table else _sample_witnesses(model)


def _cover_rules(model: Model, table: SingleHit) -> list[tuple[Rule, Record]]:
    rule_ids: set[str | None] = {*table.by_id}
    if table.lookup:  # Its keys share one line of code, and the proof covers each.
        keyed = [rule.id for rule in table.lookup.rules.values()]
        rule_ids -= {*keyed} - {*keyed[:: ceil(len(keyed) / _MAX_KEY_CASES)], keyed[-1]}
    search = find_reachable_rules(table.tree, model.domain, rule_ids, Budget(_MAX_STEPS))
    records = {rule.id: generate_example(part, model.attributes) for rule, part in search if rule}
    return [(rule, records[rule.id]) for rule in table.rules if rule.id in records]


def _sample_witnesses(model: Model) -> list[tuple[Rule | None, Record]]:
    samples = get_search(model).samples
    rules: dict[tuple[int, int], Rule] = {}
    for (decision, rule_id), position in samples.witnesses.items():
        rules.setdefault(position, model.decisions[decision].by_id[rule_id])
    positions = sorted(rules) or [(0, i) for i in range(_MIN_CASES)]
    positions = [position for position in positions if samples.is_decided(*position)]
    positions = positions[:: len(positions) // _compute_case_limit(model) + 1]
    return [(rules.get(position), samples.get_record(*position)) for position in positions]


def explain_witness(model: Model, rule: Rule | None, record: Record) -> Explanation | None:
    """Return the answer for `record`. If `rule` alone decides it, no chain has to be searched."""
    if not rule or not (table := get_region_table(model.public)):
        return try_explain(model, record)
    result = table.pack_outcome([term.value for term in table.result_terms[rule.result]])
    outcome = model.pack_outcome(table.unpack_outcome(result))
    steps = {table.name: Step(result, (rule.id,), (result,))}
    return Explanation(outcome, rule.id, rule.condition_texts, steps=steps)


def _compute_case_limit(model: Model) -> int:
    """Each case runs the whole policy, so a large one gets fewer. The proof covers every rule."""
    return max(_MIN_CASES, min(100_000 // (len(model.rules) + 1), 300))


def generate_boundary_cases(
    model: Model, expect: Sequence[Expectation] = ()
) -> list[tuple[Explanation | None, Record]]:
    """Return records that test a target, each with its answer, or None if it must be refused.

    The spec's cases, `expect`, come first, and then the witnesses. The others differ from those in
    one value: on either side of a limit, blank, or invalid. Each value has its input's type or is
    None, so that any language can write it.
    """
    cases = find_witnesses(model) or [(None, complete_record(model, {}))]
    paths = {
        id(rule): partial(resolve_item_name, decision.iterations)
        for decision in model.decisions.values()
        for rule in decision.rules
    }
    records = [record for _, record in cases]
    edges = [(_find_record_with(model, records, a.name), a, a.domain) for a in model.attributes]
    for rule, record in cases[:_MAX_VARIED_CASES]:
        for test in rule.conditions if rule else ():
            if attribute := model.by_name.get(paths[id(rule)](test.attribute.name)):
                edges.append((record, attribute, test.values))
    varied = (
        _replace_input(model, record, attribute.name, value)
        for record, attribute, values in edges
        for value in _iter_boundary_values(attribute, values)
    )
    expected = (_convert_record(model, x) for _, x in iter_expected_records(model, expect))
    distinct = {_freeze(x): (rule, x) for rule, x in (*((None, x) for x in expected if x), *cases)}
    limit = _MAX_VARIED_CASES if get_region_table(model) else _compute_case_limit(model)
    for record in (*islice(varied, limit), *_iter_boundary_shapes(model, records)):
        distinct.setdefault(_freeze(record), (None, record))
    return [(explain_witness(model, rule, record), record) for rule, record in distinct.values()]


def iter_expected_records(
    model: Model, expect: Sequence[Expectation]
) -> Iterator[tuple[Expectation, Record]]:
    """Yield each case with its record, which has a default for each input that it leaves out."""
    for case in expect:
        record = complete_record(model, case.record)
        # The defaults may be in the gap of a decision that the case expects nothing of.
        if case.expects_refusal or try_explain(model, record):
            yield case, record


def _convert_record(model: Model, record: Record) -> Record | None:
    """Return `record` with only the used fields, or None if a value is not of its input's type."""

    def convert(shape: Shape, value: Any) -> Any:
        match shape:
            case _ if value is None:
                return None
            case ListShape(item=item_shape) if isinstance(value, list):
                return [convert(item_shape, item) for item in value]
            case RecordShape(fields=fields) if isinstance(value, dict):
                return {key: convert(field, value.get(key)) for key, field in fields.items()}
            case str() if _has_type(value, model.by_name[shape].type):
                return value
        raise TypeError(shape)

    try:
        return {name: convert(model.shapes.get(name, name), x) for name, x in record.items()}
    except TypeError:
        return None


def _has_type(value: Any, data_type: DataType) -> bool:
    if data_type.is_categorical or data_type is BOOLEAN:
        return isinstance(value, bool if data_type is BOOLEAN else str)
    return abs(data_type.encode(value) or 0) < (inf if data_type is NUMBER else EXACT_INTEGERS)


def _freeze(value: Any) -> Hashable:
    if isinstance(value, dict | list):
        return tuple(map(_freeze, value.values() if isinstance(value, dict) else value))
    return cast(Hashable, value)


def _replace_input(model: Model, record: Record, name: str, value: Value) -> Record:
    """Return `record` with `value` for the scalar `name`, in each item if it is within lists."""

    def replace_value(attribute: Attribute, old: Value) -> Value:
        return value if attribute.name == name else old

    shapes, attributes = model.input_shapes, model.by_name
    return {k: map_scalars(shapes[k], x, attributes, replace_value) for k, x in record.items()}


def _find_record_with(model: Model, records: Sequence[Record], name: str) -> Record:
    """Return the first of `records` in which no empty list or blank record hides `name`."""
    if name not in model.input_columns:
        return records[0]
    return next((x for x in records if _replace_input(model, x, name, nan) != x), records[0])


def _iter_boundary_shapes(model: Model, records: Sequence[Record]) -> Iterator[Record]:
    """Yield records in which a nested input is blank, or a list has a length at its limits."""
    for name, shape in model.shapes.items():
        record = next((record for record in records if record[name]), records[0])
        yield record | {name: None}
        if isinstance(shape, ListShape) and (items := record[name]):
            for length in (0, shape.min_items - 1, shape.max_items, shape.max_items + 1):
                if 0 <= length <= _MAX_BOUNDARY_LENGTH:
                    yield record | {name: [*islice(cycle(items), length)]}


def _iter_boundary_values(attribute: Attribute, values: ValueSet) -> Iterator[Value]:
    """Yield blank, and the values on both sides of each edge of `values`, valid or not."""
    yield None
    enumerated = ValueSet.from_span(0, 2 if attribute.type is BOOLEAN else None)
    possible = enumerated if attribute.is_enumerated else attribute.unbounded
    for edge in (edge for edge in values.edges if edge != -inf):
        if attribute.type is NUMBER and attribute.places is None:
            # Not the very next float, which some engines cannot read exactly.
            limit = attribute.step_down(edge) if isinstance(edge, ExclusiveBound) else edge
            step = abs(limit) * 1e-9 or 1e-9
            codes = [float(f"{limit + side * step:.12g}") for side in (-1, 1)] + [limit]
        else:
            codes = [attribute.step_down(edge), edge]
        yield from (attribute.decode(c) for c in codes if c in possible and abs(c) < inf)


def try_explain(model: Model, record: Record) -> Explanation | None:
    """Return a record's answer, or None if it is refused."""
    try:
        return model.explain(record)
    except ValueError:
        return None
