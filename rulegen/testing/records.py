"""Strategies for a model's valid, boundary and invalid records."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from hypothesis import assume
from hypothesis import strategies as st

from rulegen.analysis.cases.witnesses import find_witnesses
from rulegen.expr.scopes.iteration import resolve_item_name
from rulegen.model import Model
from rulegen.testing.documents import (
    Record,
    RecordDrawer,
    Strategies,
    copy_value,
    list_invalid_containers,
    list_slots,
)
from rulegen.testing.limits import list_input_boundaries
from rulegen.testing.values import list_boundaries, list_invalid_values, make_value_strategy


def valid_records(model: Model) -> st.SearchStrategy[Record]:
    """Draw any valid record, blanks and allowed unknown values included."""
    scalars = {attribute.name: make_value_strategy(attribute) for attribute in model.attributes}
    return draw_accepted(model, st.just(scalars), RecordDrawer(model))


def boundary_records(model: Model) -> st.SearchStrategy[Record]:
    """Draw valid records that lie just inside one rule, or just outside it in one attribute.

    Every value is a threshold, a threshold's neighbour or a blank.
    """
    return draw_accepted(model, draw_boundary_scalars(model), RecordDrawer(model))


def invalid_records(model: Model) -> st.SearchStrategy[Record]:
    """Draw a record that fails a precondition, lacks a key, or has one value that is refused."""
    boundaries, drawer = draw_boundary_scalars(model), RecordDrawer(model)
    invalid_values = {a.name: list_invalid_values(a) for a in model.attributes}
    is_accepted = _compile_preconditions(model)

    @st.composite
    def draw_invalid(draw: st.DrawFn) -> Record:
        record = drawer.draw_record(draw, draw(boundaries))
        if not is_accepted(record) and draw(st.booleans()):
            return record
        if not draw(st.integers(0, 9)):
            del record[draw(st.sampled_from([*record]))]
            return record
        slots = draw(st.sampled_from([*list_slots(model, record).values()]))
        container, key, shape = draw(st.sampled_from(slots))
        if isinstance(shape, str):
            container[key] = draw(st.sampled_from(invalid_values[shape]))
        else:
            container[key] = draw(st.sampled_from(list_invalid_containers(shape, container[key])))
        return record

    return draw_invalid() if model.input_types else st.nothing()


def draw_boundary_scalars(model: Model) -> st.SearchStrategy[Strategies]:
    """Draw the boundary values that each scalar input may take in order to test one rule."""
    boundaries = {n: st.sampled_from(values) for n, values in list_input_boundaries(model).items()}
    rules = [(rule, d.iterations) for d in model.decisions.values() for rule in d.rules]

    @st.composite
    def draw_scalars(draw: st.DrawFn) -> Strategies:
        if not rules:
            return boundaries
        rule, iterations = rules[draw(st.integers(0, len(rules) - 1))]
        tested = {
            resolve_item_name(iterations, c.attribute.name): c.values for c in rule.conditions
        }
        inputs = [model.by_name[name] for name in tested if name in boundaries]
        unconstrained_index = draw(st.integers(0, len(inputs)))
        scalars = dict(boundaries)
        for index, attribute in enumerate(inputs):
            values = tested[attribute.name]
            within = attribute.domain if index == unconstrained_index else values
            scalars[attribute.name] = st.sampled_from(list_boundaries(attribute, [values], within))
        return scalars

    return draw_scalars()


def draw_accepted(
    model: Model, scalar_choices: st.SearchStrategy[Strategies], drawer: RecordDrawer
) -> st.SearchStrategy[Record]:
    """Draw records that satisfy the preconditions.

    Few may do so by chance. So one that fails is replaced by a witness, with one value redrawn.
    """
    is_accepted = _compile_preconditions(model)
    get_witnesses = cache(partial(find_witnesses, model))

    @st.composite
    def draw_record(draw: st.DrawFn) -> Record:
        scalars = draw(scalar_choices)
        if is_accepted(record := drawer.draw_record(draw, scalars)):
            return record
        assume(witnesses := get_witnesses())
        witness: Record = record | copy_value(draw(st.sampled_from(witnesses))[1])
        varied: Record = copy_value(witness)
        slots = (*slots for name, slots in list_slots(model, varied).items() if name in scalars)
        if candidates := [*slots]:
            container, key, name = draw(st.sampled_from(candidates))
            container[key] = draw(scalars[str(name)])
        return varied if is_accepted(varied) else witness

    return draw_record()


def _compile_preconditions(model: Model) -> Callable[[Record], Any]:
    """Return a function of whether a record of valid values satisfies the preconditions."""
    if not model.preconditions:
        return lambda _: True
    part = model.slice_to_outputs(())

    def is_accepted(record: Record) -> bool:
        try:
            part.run(record)
        except ValueError:
            return False
        return True

    return is_accepted
