"""Finds the items whose result and rules are settled, where a whole `for_each` is not."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.cases.trace import split_by_item
from rulegen.analysis.smt.query import ModelInstance, QueryContext
from rulegen.analysis.smt.relations import OTHER_TAG, select_item
from rulegen.analysis.smt.search import Search, SolverUnknownError
from rulegen.datatypes import Outcome
from rulegen.datatypes.types import ListType
from rulegen.expr.ir import Intrinsic, IrExpression, compare, make_call, make_or
from rulegen.expr.typed_ast import TypedExpression
from rulegen.model import Decision, ForEach, Model, Result, RuleSet, SingleHit
from rulegen.model.decisions import make_results
from rulegen.model.explanation import Step
from rulegen.model.rules.tree import map_tree

_MAX_PROVED_ITEMS = 20
"""Of each decision. Each takes a query."""
_PROBE = " rules"


def list_settled_items(
    model: Model, answers: Mapping[str, Any], decision: Decision, step: Step, paths: Collection[str]
) -> Iterator[tuple[str, Step]]:
    """Yield those of the items at `paths` whose part of `step` every record with `answers` has."""
    names = [result.name for result in decision.results]
    if decision.rules:
        model = replace(model, decisions={**model.decisions, _PROBE: _build_probe(decision)})
        names.append(_PROBE)
    keys = {name: ("another", name) for name in model.input_shapes if name not in answers}
    scalars = {key: model.by_name[name] for name, key in keys.items() if name not in model.shapes}
    sides = ModelInstance(model), ModelInstance(model, OTHER_TAG, keys)
    search = Search(QueryContext({**model.by_name, **scalars}, sides, answers))
    known = ((path, x) for path, x in split_by_item(decision, step).items() if path in paths)
    for path, item_step in islice(known, _MAX_PROVED_ITEMS):
        pairs = ([_select_entry(x.get_variable(name), path) for x in sides] for name in names)
        with suppress(SolverUnknownError):
            if not search.is_satisfiable(make_or(*(compare(a, "!=", b) for a, b in pairs))):
                yield path, item_step


def _select_entry(column: TypedExpression, path: str) -> IrExpression:
    """Return the entry of `column` for the item at `path`, in a list, as it may be blank."""
    entry = select_item(column, path).value
    return make_call(Intrinsic.LIST, ListType(entry.type), entry)


def _build_probe(decision: Decision) -> Decision:
    """Return a decision that gives the indexes of the rules that apply in `decision`."""
    if isinstance(decision, ForEach):
        return ForEach.from_body(decision.iteration, _build_probe(decision.body))
    assert isinstance(decision, RuleSet)
    rules = {x.id: replace(x, result=Result.from_labels(i)) for i, x in enumerate(decision.rules)}
    outcomes = (Outcome(_PROBE, tuple(range(len(rules)))),)
    results = make_results(_PROBE, outcomes)
    probe = replace(
        decision, name=_PROBE, results=results, outcomes=outcomes, rules=(*rules.values(),)
    )
    if isinstance(probe, SingleHit):
        return replace(probe, tree=map_tree(probe.tree, rules, lambda _, values: values))
    return replace(probe, hit_policy="collect")
