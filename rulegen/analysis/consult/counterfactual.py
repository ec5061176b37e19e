"""Asks the solver for the smallest change to some answers that meets a goal."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import combinations
from typing import Any

from rulegen.analysis.consult.results import Counterfactual, compute_distance
from rulegen.analysis.documents import Record
from rulegen.analysis.smt.difference import list_refusals
from rulegen.analysis.smt.query import ModelInstance, QueryContext
from rulegen.analysis.smt.relations import build_value_test
from rulegen.analysis.smt.search import Search, SolverUnknownError
from rulegen.datatypes import Attribute
from rulegen.datatypes.types import NUMBER
from rulegen.datatypes.value_set import ExclusiveBound, ValueSet
from rulegen.expr.comparison import lower_condition
from rulegen.expr.ir import IrExpression, make_and, negate
from rulegen.model import Model

MAX_SUBSET_COUNT = 150
_MAX_CHANGEABLE_COUNT = 300
_MAX_REFINEMENT_COUNT = 12


def find_counterfactual(
    model: Model,
    answers: Mapping[str, Any],
    goal: IrExpression,
    max_subset_count: int = MAX_SUBSET_COUNT,
) -> Counterfactual | None:
    """Return the way to make the term `goal` true that changes fewest answers, and least.

    It tries at most `max_subset_count` sets of answers. If a search reaches its limit, the result
    is not `is_smallest`. Raise SolverUnknownError if it is not known whether there is any way.
    """
    deciding = ModelInstance(model, must_decide=True)
    changeable = tuple(name for name in answers if model.by_name[name].changeable)
    if len(changeable) > _MAX_CHANGEABLE_COUNT:
        raise SolverUnknownError("there are too many answers to change")

    def make_search(
        fixed: Mapping[str, Any], free: tuple[str, ...], instance: ModelInstance = deciding
    ) -> Search:
        fixed = {name: value for name, value in fixed.items() if name not in free}
        return Search(QueryContext(model.by_name, [instance], fixed))

    def list_assumed(example: Record) -> tuple[str, ...]:
        """Return unanswered inputs of `example` that suffice, with the others, for its labels."""
        unanswered = [name for name in example if name not in answers]
        other_labels = ModelInstance(model), build_other_labels_term(model, example)
        exceptions = [other_labels, *list_refusals(deciding)]
        free: tuple[str, ...] = ()
        for name in unanswered:
            trial = *free, name
            with suppress(SolverUnknownError):
                if not any(make_search(example, trial, x).is_satisfiable(t) for x, t in exceptions):
                    free = trial
        return tuple(name for name in unanswered if name not in free)

    def make_option(example: Record, changed: tuple[str, ...]) -> Counterfactual:
        is_nearest = True
        for index, name in enumerate(changed):
            # An input that has moved stays, or moving the next one could push it away again.
            search = make_search({x: example[x] for x in answers}, changed[index:])
            example, is_proved = _move_closer(search, goal, example, name, answers[name])
            is_nearest &= is_proved
        changed = tuple(name for name in changed if example[name] != answers[name])
        return Counterfactual(example, changed, list_assumed(example), is_smallest=is_nearest)

    def compute_cost(option: Counterfactual) -> tuple[int, float]:
        moves = ((model.by_name[n], answers[n], option.record[n]) for n in option.changed)
        distances = (compute_distance(a, a.encode(old), a.encode(new)) for a, old, new in moves)
        return len(option.assumed), sum(distances)

    if (example := (search := make_search(answers, changeable)).find_example(goal)) is None:
        return None
    subsets = (*combinations(changeable, size) for size in range(1, len(changeable) + 1))
    options: list[Counterfactual] = []
    is_exhaustive = True
    for index, changed in enumerate(subsets):
        if options and len(changed) > len(options[0].changed):
            break
        if index == max_subset_count:
            is_exhaustive = False
            break
        try:
            if (found := make_search(answers, changed).find_example(goal)) is not None:
                options.append(make_option(found, changed))
        except SolverUnknownError:
            is_exhaustive = False
            break
    if not options:
        for name in changeable:
            if search.context.is_solution(trial := example | {name: answers[name]}, goal):
                example = trial
        options = [make_option(example, tuple(x for x in changeable if example[x] != answers[x]))]
    is_smallest = is_exhaustive and all(option.is_smallest for option in options)
    return min(options, key=compute_cost)._replace(is_smallest=is_smallest)


def build_other_labels_term(model: Model, record: Record) -> IrExpression:
    """Return the term that is true where the outcome has other labels than `record` gets."""
    values, instance = model.run(record)[0], ModelInstance(model)
    labels = (name for name in model.final_results if model.static_types[name].is_label)
    return negate(
        make_and(*(build_value_test(instance.get_variable(n), values[n]) for n in labels))
    )


def get_search_places(attribute: Attribute, start: float) -> int:
    """Return the decimal places to which the nearest value to the code `start` is sought."""
    if attribute.places is not None:
        return attribute.places
    if attribute.type is not NUMBER:
        return 0
    return 2 if abs(start) >= 1 else 4


def _move_closer(
    search: Search, goal: IrExpression, record: Record, name: str, answer: Any
) -> tuple[Record, bool]:
    """Return a record that meets `goal` with `name` near `answer`, and whether none is nearer."""
    attribute = search.context.attributes[name]
    if not attribute.type.is_ordered or None in (answer, record[name]):
        return record, True
    start = attribute.encode(answer) or 0
    places = get_search_places(attribute, start)
    for _ in range(_MAX_REFINEMENT_COUNT):
        near, far = start, attribute.encode(record[name]) or 0
        while min(near, far) < (middle := round((near + far) / 2, places)) < max(near, far):
            trial = record | {name: attribute.decode(middle)}
            if search.context.is_solution(trial, goal):
                far, record = middle, trial
            else:
                near = middle
        # Bisection finds one boundary of the outcome. There may be a nearer one.
        radius = abs(far - start) - 1 / 10**places
        low, high = (round(start + sign * radius, places) for sign in (-1, 1))
        nearer = ValueSet.from_span(low, ExclusiveBound(attribute.step_up(high))) & attribute.domain
        term = make_and(goal, lower_condition(attribute, nearer))
        try:
            if (example := search.find_example(term)) is None:
                return record, True
        except SolverUnknownError:
            break
        record = example
    return record, False
