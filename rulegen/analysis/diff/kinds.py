"""Asks the solver for an example of each kind of change, where regions cannot decide."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rulegen.analysis.cases.trace import run_until_refused
from rulegen.analysis.diff.pairing.model_pair import ModelPair
from rulegen.analysis.diff.pairing.outcomes import pair_results
from rulegen.analysis.diff.results import Change
from rulegen.analysis.documents import Record
from rulegen.analysis.smt.difference import DifferenceQuery, list_refusals
from rulegen.analysis.smt.query import ModelInstance, QueryContext
from rulegen.analysis.smt.relations import OTHER_TAG, build_value_test
from rulegen.analysis.smt.search import Search, SolverUnknownError
from rulegen.datatypes import Region
from rulegen.datatypes.formatting import describe_result, format_list
from rulegen.expr.comparison import lower_region
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import FALSE, TRUE, IrExpression, make_and, make_or, negate
from rulegen.language import _
from rulegen.text import escape_controls

MAX_KIND_COUNT = 30
"""In each scope."""


class KindFinder:
    def __init__(self, models: ModelPair) -> None:
        self._models = models
        self._query = DifferenceQuery(
            models.attributes, models.instances, models.results, equal=models.equal_variables
        )
        self._gap_search = Search(QueryContext(models.attributes, models.instances))
        self._proves_regions = True
        self.complete = True

    def list_changes(self, scopes: Sequence[Region]) -> Iterator[Change]:
        """Yield each kind of change in each of `scopes`, and each kind of gap."""
        for scope in scopes:
            in_scope = lower_region(
                _drop_wildcards(scope, self._models.domain), self._models.attributes
            )
            try:
                yield from self._list_result_changes(scope, in_scope)
            except SolverUnknownError:
                yield from self._list_gap_changes(scope, in_scope)
                raise
            yield from self._list_gap_changes(scope, in_scope)

    def _list_result_changes(self, scope: Region, in_scope: IrExpression) -> Iterator[Change]:
        column_count = len(self._models.compared)
        unseen, count = in_scope, 0
        while (record := self._query.find_changed_result(unseen)) is not None:
            if count == MAX_KIND_COUNT:
                self.complete = False
                break
            change, term = self._generalize_record(scope, record)
            if change.conditions and not count and self._is_exact(in_scope, term):
                is_known = not isinstance(change.old, dict) or len(change.old) == column_count
                yield replace(change, kind=None) if is_known else change
                break
            yield replace(change, term=term)
            unseen, count = make_and(unseen, negate(term)), count + 1

    def _list_gap_changes(self, scope: Region, in_scope: IrExpression) -> Iterator[Change]:
        """Yield a change for each model that alone refuses some record `in_scope`."""
        models, refusals = self._models, self._query.find_refusals(in_scope)
        for tag, record in {instance.tag: record for instance, record in refusals}.items():
            if tag == OTHER_TAG:
                change = models.make_change(scope, record, {}, None)
                in_gap = run_until_refused(models.new, record).is_gap
                kind = _("a gap opens") if in_gap else _("some records become invalid")
            else:
                change = models.make_change(scope, record, None, {})
                in_gap = run_until_refused(models.old, record).is_gap
                kind = _("a gap closes") if in_gap else _("some records become valid")
            (other,) = (instance for instance in models.instances if instance.tag != tag)
            is_exact = change.conditions and self._is_ruled_out(in_scope, TRUE, other)
            yield replace(change, kind=kind, term=None if is_exact else TRUE)

    def _generalize_record(self, scope: Region, record: Record) -> tuple[Change, IrExpression]:
        """Return the kind of change that `record` has, and the term for the records of that kind.

        Each outcome that is a label stays as it is, or goes from the same one to the same other.
        """
        models, query = self._models, self._query
        names = [
            b for a, b in models.compared for _pair in pair_results(models.old, models.new, a, b)
        ]
        old_types, new_types = models.old.static_types, models.new.static_types
        values = query.context.compute_values(record, query.terms[0])
        tests: list[IrExpression] = []
        old_labels, new_labels = {}, {}
        unchanged, others = [], []
        for name, term, (old, new) in zip(names, query.terms, models.results, strict=True):
            is_whole = models.new.columns[name] == new
            if not (is_whole and old_types[old].is_label and new_types[new].is_label):
                if term != FALSE:
                    others.append(escape_controls(name))
            elif evaluate(term, values):
                old_labels[name] = values[query.old.get_key(old)]
                new_labels[name] = values[query.new.get_key(new)]
                tests.append(build_value_test(query.old.get_variable(old), old_labels[name]))
                tests.append(build_value_test(query.new.get_variable(new), new_labels[name]))
            else:
                tests.append(negate(term))
                unchanged.append(escape_controls(name))
        kind = "; ".join(
            f"{escape_controls(name)}: {describe_result(x)} → {describe_result(new_labels[name])}"
            for name, x in old_labels.items()
        ) or _("a change in {names}", names=format_list([*dict.fromkeys(others)], "or"))
        if unchanged:
            same = format_list(unchanged, "and")
            kind = _("{change}, with the same {names}", change=kind, names=same)
        change = models.make_change(scope, record, old_labels, new_labels)
        return replace(change, kind=kind), make_and(*tests)

    def _is_exact(self, in_scope: IrExpression, has_kind: IrExpression) -> bool:
        """Return whether every record `in_scope` is proved to have a change of that kind."""
        models, query = self._models, self._query
        # The term for two lists that differ cannot be negated.
        is_list = [models.old.static_types[old].is_list for old, _new in models.results]
        differs = make_or(*(term for index, term in enumerate(query.terms) if not is_list[index]))
        return self._is_ruled_out(in_scope, negate(make_and(has_kind, differs)), *models.instances)

    def _is_ruled_out(
        self, in_scope: IrExpression, exception: IrExpression, *sides: ModelInstance
    ) -> bool:
        """Return whether no record `in_scope` meets `exception`, or is in a gap of `sides`."""
        exceptions = [(self._query.search, exception)]
        exceptions += ((self._gap_search, x.term) for side in sides for x in list_refusals(side))
        checks = (search.is_satisfiable(make_and(in_scope, term)) for search, term in exceptions)
        try:
            return self._proves_regions and not any(checks)
        except SolverUnknownError:
            self._proves_regions = False  # Each such failure costs the solver's whole budget.
            return False


def _drop_wildcards(scope: Region, domain: Region) -> Region:
    """Return the tests of `scope` that some record fails. None is on a column of a list."""
    return {name: values for name, values in scope.items() if values != domain[name]}
