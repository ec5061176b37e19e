"""Finds a record for which a term holds, in round numbers, or shows that there is none."""

from functools import cached_property

from rulegen.analysis.documents import Record
from rulegen.analysis.smt.examples.document_sampling import DocumentSamples
from rulegen.analysis.smt.examples.sampling import Samples
from rulegen.analysis.smt.examples.shrinking import simplify_record
from rulegen.analysis.smt.query import ModelInstance, QueryContext, is_flat
from rulegen.datatypes.regions import StepLimitExceededError
from rulegen.expr.ir import FALSE, IrExpression
from rulegen.model import Model, cache_per_model
lazy from rulegen.analysis.smt.solver import Solver


class SolverUnknownError(StepLimitExceededError):
    """The solver could neither find a record nor show that there is none."""


class Search:
    """Solves queries in one context. Each record that it returns has been run to confirm it."""

    def __init__(self, context: QueryContext, *, cover_rules: bool = False) -> None:
        self.context, self.cover_rules = context, cover_rules
        """Whether its samples are to reach as many rules as they can."""

    @cached_property
    def samples(self) -> Samples | DocumentSamples:
        if not all(is_flat(instance.model) for instance in self.context.instances):
            return DocumentSamples(self.context, self.cover_rules)
        return Samples(self.context, self.cover_rules)

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self.context)

    def is_satisfiable(self, term: IrExpression) -> bool:
        """Return whether `term` holds for some valid record, or raise SolverUnknownError."""
        return self._find_solution(term) is not None

    def find_example(self, term: IrExpression) -> Record | None:
        """Return a plain, valid record for which a term holds, if there is one."""
        if (record := self._find_solution(term)) is None:
            return None
        return simplify_record(self.context, term, record)

    def _find_solution(self, term: IrExpression) -> Record | None:
        if term == FALSE:
            return None
        for record in self.samples.find(term):
            if self.context.is_solution(record, term):
                return record
        reason = ""
        for answer in self._solver.generate_candidates(term):
            if isinstance(answer, str):
                reason = answer
            elif answer is None:
                return None
            elif self.context.is_solution(answer, term):
                return answer
        if isinstance(self.samples, DocumentSamples):
            for record in self.samples.find_long(term):
                if self.context.is_solution(record, term):
                    return record
        raise SolverUnknownError(
            reason
            or "the solver's examples were false of the code. It only approximates powers, "
            "numerals and case, and it tells apart numbers that are equal as doubles"
        )


@cache_per_model
def get_search(model: Model) -> Search:
    """Return the search over the records of `model`, which is cached, as sampling is slow."""
    return Search(QueryContext(model.by_name, [ModelInstance(model)]), cover_rules=True)
