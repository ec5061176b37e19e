"""Finds records that two model instances decide differently, or that only one of them refuses."""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from msgspec.structs import replace

from rulegen.analysis.documents import Record
from rulegen.analysis.reachability import (
    assume_earlier_preconditions,
    build_refusal_term,
    list_refusing_decisions,
)
from rulegen.analysis.smt.query import ModelInstance, QueryContext
from rulegen.analysis.smt.relations import build_not_equal
from rulegen.analysis.smt.search import Search
from rulegen.analysis.smt.signatures import build_term_signature
from rulegen.datatypes import Attribute, Value
from rulegen.expr.ir import FALSE, TRUE, IrExpression, make_and, make_or
from rulegen.model import Decision, Model, Precondition, Task


class Refusal(NamedTuple):
    """One cause for which an instance refuses a record."""

    instance: ModelInstance
    """It assumes only the preconditions that are checked before the cause."""
    term: IrExpression


def list_refusals(
    instance: ModelInstance, other: ModelInstance | None = None, equal: Container[str] = ()
) -> list[Refusal]:
    """Return the causes for which `instance` refuses records, less those that `other` shares.

    `equal` has the results that `other` computes alike, but for the years that a calendar covers.
    """
    model, shared = instance.model, set()
    if other:
        shared = {_get_task_key(other, task) for task in other.model.schedule}
    tasks: list[Task] = [*model.preconditions]
    for decision in list_refusing_decisions(model):
        if decision.results[0].name not in equal or _may_read_calendar(model, decision):
            tasks.append(decision)
    return [
        Refusal(
            replace(instance, model=assume_earlier_preconditions(model, task), must_decide=False),
            instance.translate(build_refusal_term(model, task)),
        )
        for task in tasks
        if _get_task_key(instance, task) not in shared
    ]


def _may_read_calendar(model: Model, decision: Decision) -> bool:
    in_function = any(function.model.calendars for function in model.functions.values())
    return in_function or any(formula.calendars for formula in decision.formulas)


def _get_task_key(instance: ModelInstance, task: Task) -> Any:
    if isinstance(task, Precondition):
        return build_term_signature(task.formula.term, instance)
    return instance.get_key(task.results[0].name)


class DifferenceQuery:
    """Two model instances, and the pairs of their results that are compared."""

    def __init__(
        self,
        attributes: Mapping[Any, Attribute],
        instances: tuple[ModelInstance, ModelInstance],
        compared: Sequence[tuple[str, str]],
        fixed: Mapping[Any, Value] | None = None,
        equal: Mapping[str, str] | None = None,
    ) -> None:
        """`equal` has each new variable that equals an old one wherever both instances decide."""
        self._equal = equal or {}
        self.old, self.new = (replace(instance, must_decide=True) for instance in instances)
        self.context = QueryContext(attributes, [self.old, self.new], fixed or {})
        self.terms = [
            FALSE
            if self._equal.get(new) == old
            else build_not_equal(self.old.get_variable(old), self.new.get_variable(new))
            for old, new in compared
        ]
        """For each pair, where it differs."""

    @cached_property
    def search(self) -> Search:
        """The search over the records that both instances decide."""
        return Search(self.context)

    def find_changed_result(self, where: IrExpression = TRUE) -> Record | None:
        """Return a record that satisfies `where`, and gets different results from the two."""
        return self.search.find_example(make_and(make_or(*self.terms), where))

    def find_refusals(self, where: IrExpression = TRUE) -> Iterator[tuple[ModelInstance, Record]]:
        """Yield an instance and a record that only it refuses, for each cause of that."""
        for instance, other in ((self.old, self.new), (self.new, self.old)):
            searches: dict[int, Search] = {}
            equal = set(self._equal.values() if instance is self.old else self._equal)
            for lenient, refusal in list_refusals(instance, other, equal):
                if (count := len(lenient.model.preconditions)) not in searches:
                    instances = [lenient, other] if instance is self.old else [other, lenient]
                    searches[count] = Search(replace(self.context, instances=instances))
                if (record := searches[count].find_example(make_and(refusal, where))) is not None:
                    yield instance, record

    def find_difference(self) -> Record | None:
        """Return a record that the two instances treat differently in any way."""
        if (record := self.find_changed_result()) is not None:
            return record
        return next((record for _, record in self.find_refusals()), None)
