"""Traces one record: each decision for each item, with the values that it read."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rulegen.expr.interpreter import Values
from rulegen.expr.scopes.iteration import iter_items
from rulegen.model import Decision, Model, Rule
from rulegen.model.explanation import Step
from rulegen.model.functions import Call, record_calls


class Evaluation(NamedTuple):
    """One evaluation of a decision of `model`: for the record, or for the item at `path`."""

    model: Model
    decision: Decision
    path: str
    """As in `orders[0].lines[2]`. It is empty outside a `for_each`."""
    values: Mapping[str, Any]
    """The variables that the decision reads, by the names that it has for them."""
    step: Step | None
    """None if the decision refuses the record."""
    calls: list[Call]

    @property
    def rules(self) -> list[Rule]:
        """The rules that applied."""
        rule_ids = self.step.rules if self.step else ()
        return [self.decision.by_id[rule_id] for rule_id in rule_ids]


def iter_evaluations(model: Model, decision: Decision, values: Values) -> Iterator[Evaluation]:
    """Yield each evaluation of `decision`, given the `values` of the variables before it."""
    body = decision.innermost
    scopes = iter_items(decision.iterations, values)
    while True:
        # Advancing `scopes` runs the calls that were hoisted out of the loop.
        with record_calls() as calls:
            if (entry := next(scopes, None)) is None:
                return
            path, scope = entry
            try:
                step = body.decide(scope)
            except ValueError:
                step = None
        used = {name: scope[name] for name in body.parameters}
        yield Evaluation(model, decision, path, used, step, calls)
