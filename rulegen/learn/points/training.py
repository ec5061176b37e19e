"""Learns one points table, afresh or from an earlier one."""

from rulegen.learn.dataset.cases import Cases
from rulegen.learn.lists.warm_start import generate_ids_after, translate_condition
from rulegen.learn.points.grouping import group_terms, ungroup_terms
from rulegen.learn.points.sample import Sample, Term, Test, draw_sample
from rulegen.learn.points.scaling import round_to_points
from rulegen.learn.points.search import create_search, select_terms
from rulegen.learn.points.table import Constraints, PointsRule, PointsTable
from rulegen.model.rules.rule import Condition
from rulegen.runtime.vector.row_routing import Array


def learn_table(
    cases: Cases, risky: Array, constraints: Constraints, previous: PointsTable | None = None
) -> PointsTable:
    """Return a table for the cases that are not held out, given whether each is risky.

    The `previous` rules whose conditions stay keep their ids and their order.
    """
    sample, old_rules = draw_sample(cases, risky), previous.rules if previous else ()
    old = {term: rule for rule in old_rules if (term := _to_term(sample, rule))}
    old_points = ungroup_terms(sample, {term: rule.points for term, rule in old.items()})
    search, selection = select_terms(create_search(sample, constraints), [*old_points])
    points = zip(selection.terms, round_to_points(search, selection, old_points), strict=True)
    grouped = group_terms(sample, {term: x for term, x in points if x}, constraints.max_values)
    if constraints.max_rules is not None and len(grouped) > constraints.max_rules:
        grouped = {term: x for term, x in grouped.items() if x}
    previous_groups = [*dict.fromkeys(map(_list_names, old))]
    terms = sorted(grouped, key=lambda term: _get_sort_key(term, previous_groups))
    ids = generate_ids_after(rule.id for rule in old_rules)
    return PointsTable(
        tuple(
            PointsRule(
                old[term].id if term in old else next(ids),
                tuple(Condition(cases.attributes[name], values) for name, values in term),
                grouped[term],
            )
            for term in terms
        )
    )


def _list_names(term: Term) -> tuple[str, ...]:
    return tuple(name for name, _ in term)


def _get_sort_key(term: Term, previous_groups: list[tuple[str, ...]]) -> tuple[int, int]:
    """Bands come before pairs, and of each the `previous_groups` first, in their order."""
    names = _list_names(term)
    return len(term), [*previous_groups, names].index(names)


def _to_term(sample: Sample, rule: PointsRule) -> Term:
    """Return the tests of `rule` on the attributes of `sample`, or none if they cannot apply."""
    tests: list[Test] = []
    for name, condition in sorted({c.attribute.name: c for c in rule.conditions}.items()):
        attribute = sample.attributes.get(name)
        if attribute is None or not (values := translate_condition(condition, attribute)):
            return ()
        if values != attribute.domain:
            tests.append((name, values))
    return tuple(tests) if len(tests) <= 2 else ()
