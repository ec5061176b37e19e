"""Answers a consultation's queries with the solver, for any model."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.cases.trace import Run, run_until_refused
from rulegen.analysis.consult.counterfactual import build_other_labels_term, find_counterfactual
from rulegen.analysis.consult.item_steps import list_settled_items
from rulegen.analysis.consult.results import Candidate, Conclusions, list_answered_decisions
from rulegen.analysis.diff.pairing.outcomes import list_results
from rulegen.analysis.documents import Record
from rulegen.analysis.smt.difference import DifferenceQuery, list_refusals
from rulegen.analysis.smt.query import ModelInstance, QueryContext
from rulegen.analysis.smt.relations import OTHER_TAG, build_value_test, build_varied_instance
from rulegen.analysis.smt.search import Search, SolverUnknownError
from rulegen.expr.ir import TRUE, IrExpression, make_and, negate
from rulegen.model import Model
from rulegen.model.explanation import Step

_MAX_CANDIDATE_COUNT = 12


class SolverSearch:
    """Searches the records of `model` that fit `answers`."""

    is_settled = False
    """The solver proves this for one input at a time."""

    def __init__(
        self, model: Model, answers: Mapping[str, Any], item_paths: Collection[str]
    ) -> None:
        self._model, self._answers, self._item_paths = model, answers, item_paths
        self._open_inputs = [name for name in model.input_shapes if name not in answers]
        self._instance = ModelInstance(model, must_decide=True)

    @cached_property
    def _search(self) -> Search:
        return Search(QueryContext(self._model.by_name, [self._instance], self._answers))

    def find_deciding_pair(self, name: str) -> tuple[Record, ...] | None:
        """Return two records that differ in the input `name` only, and in their outcome.

        Return None if there are none, and no records if the solver gives up.
        """
        other, key = build_varied_instance(self._model, name)
        with suppress(SolverUnknownError):
            record = self._make_query(other, self._model.final_results).find_difference()
            return None if record is None else (record, record | {name: record[key]})
        return ()

    def _make_query(self, other: ModelInstance, results: Sequence[str]) -> DifferenceQuery:
        inputs = self._model.by_name
        varied = (x for x in other.input_keys.items() if x[0] not in self._model.shapes)
        attributes = {**inputs, **{key: inputs[name] for name, key in varied}}
        compared = [(name, name) for name in results]
        return DifferenceQuery(attributes, (self._instance, other), compared, self._answers)

    def conclude(self, answered: dict[str, Step]) -> Conclusions:
        """Return the conclusions, given the steps whose inputs all have an answer."""
        model = self._model
        if not self._open_inputs:
            record = dict(self._answers)
            if (run := run_until_refused(model, record)).refused_by:
                return Conclusions(record=None, may_be_refused=True, steps=answered, refusal=run)
        elif example := self._search.find_example(TRUE):
            record = example
        else:
            refusal = self._find_last_refusal()
            return Conclusions(record=None, may_be_refused=True, steps=answered, refusal=refusal)
        known = list_answered_decisions(model, self._answers)
        values, example_steps = model.run(record)
        steps = {
            name: step if name in known else Step(step.outcome)
            for name, step in example_steps.items()
            if name in known
            or self._is_constant([result.name for result in model.decisions[name].results], values)
        }
        open_columns = [
            heading
            for heading, name in model.columns.items()
            if (owner := model.owners[name]).name not in steps
            if name == owner.name or not self._is_constant(list_results(model, heading), values)
        ]
        item_steps = {
            name: dict(
                list_settled_items(
                    model, self._answers, decision, example_steps[name], self._item_paths
                )
            )
            for name, decision in model.decisions.items()
            if decision.iterations and name not in known and self._item_paths
        }
        last_step = steps.get((last := model.owners[model.final[0]]).name)
        conclusions = Conclusions(
            record=record,
            may_be_refused=any(_can_hold(*query) for query in self._list_refusal_queries()),
            item_steps={name: items for name, items in item_steps.items() if items},
            steps=steps,
            open_columns=open_columns,
            candidates=[*self._list_candidates(heading) for heading in open_columns],
            rule_ids=last_step.rules if last_step and not last.iterations else (),
        )
        has_label = any(model.static_types[name].is_label for name in model.final_results)
        if conclusions.is_settled and has_label:
            with suppress(SolverUnknownError):
                goal = build_other_labels_term(model, record)
                counterfactual = find_counterfactual(model, self._answers, goal)
                return replace(conclusions, counterfactual=counterfactual, search="finished")
            return replace(conclusions, search="abandoned")
        return conclusions

    def _list_refusal_queries(self) -> Iterator[tuple[Search, IrExpression]]:
        """Yield a search and a term for each cause of a refusal, if some input is unanswered."""
        for instance, term in list_refusals(self._instance) if self._open_inputs else ():
            yield Search(QueryContext(self._model.by_name, [instance], self._answers)), term

    def _find_last_refusal(self) -> Run | None:
        """Return the refusal of a record that fits the answers, and gets as far as any does."""
        runs = []
        for search, term in self._list_refusal_queries():
            with suppress(SolverUnknownError):
                if (record := search.find_example(term)) is not None:
                    runs.append(run_until_refused(self._model, record))
        order = {id(task): index for index, task in enumerate(self._model.schedule)}
        return max(runs, key=lambda run: order.get(id(run.refused_by), -1), default=None)

    def _is_constant(self, results: Sequence[str], values: Mapping[str, Any]) -> bool:
        """Return whether `results` are proved to have their `values` in every record."""
        model = self._model
        # No constant stands for a list, or for the exact value of a quotient.
        if not any(t.is_list or t.recurring for t in (model.static_types[n] for n in results)):
            tests = (build_value_test(self._instance.get_variable(n), values[n]) for n in results)
            return not _can_hold(self._search, negate(make_and(*tests)))
        keys = {name: ("another", name) for name in self._open_inputs}
        with suppress(SolverUnknownError):
            query = self._make_query(ModelInstance(model, OTHER_TAG, keys), results)
            return query.find_changed_result() is None
        return False

    def _list_candidates(self, heading: str) -> Iterator[Candidate]:
        """Yield the values that an outcome column can take, if it has few labels."""
        model = self._model
        static_type = model.static_types.get(name := model.columns[heading])
        labels = model.variables[name].choices if static_type and static_type.is_label else ()
        if 0 < len(labels) <= _MAX_CANDIDATE_COUNT:
            variable = self._instance.get_variable(name)
            for label in (*labels, None):
                if _can_hold(self._search, build_value_test(variable, label)):
                    yield Candidate({heading: label})


def _can_hold(search: Search, term: IrExpression) -> bool:
    with suppress(SolverUnknownError):
        return search.is_satisfiable(term)
    return True
