"""Finds the effect of each edit, with an example, by asking the solver for a record."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import product

from msgspec.structs import replace

from rulegen.analysis.diff.impact.attribution import Attribution, Cause, Experiment, RuleHit
from rulegen.analysis.diff.pairing.model_pair import ModelPair
from rulegen.analysis.diff.results import Diff, Edit
from rulegen.analysis.documents import Record
from rulegen.analysis.overlaps import RegionIndex
from rulegen.analysis.smt.difference import Refusal, list_refusals
from rulegen.analysis.smt.query import ModelInstance, QueryContext
from rulegen.analysis.smt.search import Search, SolverUnknownError
from rulegen.datatypes.regions import Budget
from rulegen.expr.ir import FALSE, TRUE, IrExpression, make_and, make_or, negate
from rulegen.model import MultiHit

MAX_SEARCHED_EDITS = 500
MAX_UNSETTLED_EDITS = 3
"""Each costs the solver's whole budget, so the effect of the remaining edits stays `unknown`."""


def find_effects(models: ModelPair, diff: Diff) -> tuple[Edit, ...]:
    """Return `diff.edits` with their effects on the records that both `models` accept."""
    attribution, edits = Attribution(models, diff), [*diff.edits]
    searched_count = unsettled_count = 0
    for cause in attribution.causes:
        if searched_count == MAX_SEARCHED_EDITS or unsettled_count == MAX_UNSETTLED_EDITS:
            break
        searches = [_EditSearch(diff, cause, experiment) for experiment in cause.experiments]
        if not searches:
            continue
        for index, edit in cause.edits.items():
            if searched_count == MAX_SEARCHED_EDITS or unsettled_count == MAX_UNSETTLED_EDITS:
                return tuple(edits)
            searched_count += 1
            try:
                edits[index] = _find_effect(edit, diff, cause, searches)
            except SolverUnknownError:
                unsettled_count += 1
    return tuple(edits)


def _find_effect(edit: Edit, diff: Diff, cause: Cause, searches: list[_EditSearch]) -> Edit:
    attribution = cause.attribution
    trace_record = attribution.models.trace_record
    if diff.changes:
        for record in (*search.list_affected(edit) for search in searches):
            return replace(edit, effect="matters", example=record, through=trace_record(record))
        # The settings may also matter for the records of the edited rules, which were excluded.
        if edit.kind == "settings" and cause.rule_edits:
            return edit
    # With two edited decisions, the experiments cover every combination of their versions.
    if diff.changes and len(attribution.causes) > 2:
        for record in (*search.list_joint(edit) for search in searches):
            return replace(edit, effect="joint", example=record, through=trace_record(record))
    if not attribution.has_one_cause and any(s.can_change_outcome(edit) for s in searches):
        return replace(edit, effect="cancelled")
    for search in searches:
        if (example := search.find_changed_result(edit)) is not None:
            return replace(edit, effect="masked", example=example)
    return replace(edit, effect="none")


class _EditSearch:
    """Searches for the records that the edits of `cause` affect in one `experiment`."""

    def __init__(self, diff: Diff, cause: Cause, experiment: Experiment) -> None:
        self._diff, self._cause, self._experiment = diff, cause, experiment
        self._models = cause.attribution.models
        sides = *self._models.instances, experiment.old, experiment.new
        self._sides = {side.tag: side for side in sides}
        self._searches: dict[Hashable, Search] = {}
        self._get_offsets = cache(lambda is_exact: cause.make_offset_terms(experiment, is_exact))
        self._indexes: dict[str, RegionIndex] = {}

    def list_affected(self, edit: Edit) -> Iterator[Record]:
        # A stricter term that is faster to solve comes first.
        if edit.kind == "rule" and (offsets := self._get_offsets(False)):
            yield from self._list_changed(edit, self._make_rule_term(edit, offsets), True)
        yield from self._list_changed(edit, self._make_edit_term(edit), True)

    def list_joint(self, edit: Edit) -> Iterator[Record]:
        term = make_and(self._make_edit_term(edit), self._experiment.results_differ)
        return self._list_changed(edit, term, is_isolated=False)

    def find_changed_result(self, edit: Edit) -> Record | None:
        term = make_and(self._make_edit_term(edit), self._experiment.results_differ)
        return self._get_search([]).find_example(term)

    def can_change_outcome(self, edit: Edit) -> bool:
        """Return whether `edit` changes an outcome in the experiment alone."""
        experiment, term = self._experiment, self._make_edit_term(edit)
        sides = experiment.old, experiment.new
        tags = self._sides.keys() - {side.tag for side in sides}
        # The other sides may refuse the record, even by a precondition.
        others = [_drop_preconditions(side) for tag, side in self._sides.items() if tag in tags]
        cases = [(others, experiment.outcomes_differ)]
        for pair in (sides, sides[::-1]):
            cases += (([*others, side], refusal) for side, refusal in list_refusals(*pair))
        return any(self._get_search(x).is_satisfiable(make_and(term, goal)) for x, goal in cases)

    def _get_search(self, refusing: Sequence[ModelInstance]) -> Search:
        """Return a search among the records that all sides decide, but for those `refusing`."""
        key = frozenset((side.tag, len(side.model.preconditions)) for side in refusing)
        if key not in self._searches:
            sides = {tag: replace(side, must_decide=True) for tag, side in self._sides.items()}
            sides |= {side.tag: side for side in refusing}
            self._searches[key] = Search(QueryContext(self._models.attributes, [*sides.values()]))
        return self._searches[key]

    def _list_changed(self, edit: Edit, term: IrExpression, is_isolated: bool) -> Iterator[Record]:
        """Yield records of `term` with another outcome, if `is_isolated` in the experiment too.

        Each side either decides a record, or refuses it for one of its causes.
        """
        experiment, attribution = self._experiment, self._cause.attribution
        differs = make_and(attribution.outcomes_differ, self._cause.make_propagation_term(edit))
        comparisons = [({attribution.old.tag, attribution.new.tag}, differs)]
        if is_isolated:
            comparisons += [({experiment.old.tag, experiment.new.tag}, experiment.outcomes_differ)]
        choices = product(*([None, *self._list_refusals(x)] for x in self._sides.values()))
        # If the search for changes gave up, so may the first choice, in which no side refuses.
        for choice in reversed([*choices]) if self._diff.is_abandoned else choices:
            refusals = {refusal.instance.tag: refusal for refusal in choice if refusal}
            if not any(tags <= refusals.keys() for tags, _ in comparisons):
                decided = (test for tags, test in comparisons if tags.isdisjoint(refusals))
                goal = make_and(term, *(refusal.term for refusal in refusals.values()), *decided)
                search = self._get_search([refusal.instance for refusal in refusals.values()])
                if (record := search.find_example(goal)) is not None:
                    yield record

    def _list_refusals(self, side: ModelInstance) -> list[Refusal]:
        """Return each cause for which `side` may be the only one to refuse a record."""
        old, new = self._models.instances
        name = {old.tag: "old", new.tag: "new"}.get(side.tag)
        if name and self._diff.complete and all(c.gap != name for c in self._diff.changes):
            return []
        if name:
            return list_refusals(side, new if name == "old" else old)
        return list_refusals(side)

    def _make_edit_term(self, edit: Edit) -> IrExpression:
        if edit.kind == "formula" or self._cause.pair is None:
            return TRUE
        if edit.kind == "settings":
            return negate(self._explained)
        offsets = self._get_offsets(True)
        if not self._cause.has_settings_edit:
            offsets = {key: make_and(term, self._explained) for key, term in offsets.items()}
        return self._make_rule_term(edit, offsets)

    @cached_property
    def _explained(self) -> IrExpression:
        """Where some edited rule applies and is not offset."""
        offsets = self._get_offsets(True)
        return make_or(*(self._make_rule_term(e, offsets) for e in self._cause.rule_edits))

    def _make_rule_term(self, edit: Edit, offsets: Mapping[Hashable, IrExpression]) -> IrExpression:
        terms = []
        for hit in self._experiment.list_rule_hits(edit):
            is_offset = offsets.get(hit.value_key, FALSE)
            terms.append(make_and(self._make_applies_term(hit), hit.term, negate(is_offset)))
        return make_or(*terms)

    def _make_applies_term(self, hit: RuleHit) -> IrExpression:
        """Return where a rule matches, and no rule that takes precedence does."""
        table, rule, tag = hit.ruleset, hit.rule, hit.side.tag
        terms = [table.build_match_term(rule)]
        if rule.is_default or not isinstance(table, MultiHit):
            if tag not in self._indexes:
                self._indexes[tag] = RegionIndex([other.region for other in table.rules])
            region, above = {**table.domain, **rule.region}, (1 << hit.position) - 1
            preceding = self._indexes[tag].find_intersecting(region, above, Budget())
            terms += (negate(table.build_match_term(table.rules[i])) for i in preceding)
        return hit.side.translate(make_and(*terms))


def _drop_preconditions(side: ModelInstance) -> ModelInstance:
    model = side.model
    return replace(side, model=replace(model, preconditions=())) if model.preconditions else side
