"""Finds which regions of a table a valid record can reach through the decisions before it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial

from rulegen.analysis.audit.items import Item, describe_inputs, find_item
from rulegen.analysis.documents import Record, build_default_row
from rulegen.analysis.reachability import (
    assume_earlier_preconditions,
    build_decided_term,
    quantify_items,
)
from rulegen.datatypes import Region, ValueSet, regions
from rulegen.datatypes.regions import StepLimitExceededError
from rulegen.datatypes.value_set import BLANK, FULL_SET
from rulegen.expr.comparison import build_values_differ, lower_region
from rulegen.expr.ir import FALSE, TRUE, IrExpression, make_and, make_or, negate
from rulegen.expr.scopes.iteration import resolve_item_name
from rulegen.model import Model, Rule, RuleSet
lazy from rulegen.analysis.smt.search import Search, get_search


class TableContext:
    """A table within its policy."""

    def __init__(self, model: Model, ruleset: RuleSet) -> None:
        """`ruleset` is a decision of `model`, or the body of one under `for_each`."""
        self._decision = decision = model.decisions[ruleset.name]
        self.model, self.ruleset = assume_earlier_preconditions(model, decision), ruleset
        self._get_path = partial(resolve_item_name, decision.iterations)
        self.tests_only_inputs = (
            not self.model.preconditions
            and all(map(self.is_input, ruleset.by_name))
            and all(self._can_have_items(iteration.source) for iteration in decision.iterations)
        )
        """Whether it tests only inputs, which are free, so that a record reaches every region."""

    def is_input(self, name: str) -> bool:
        """Return whether the column `name` is an input, or a field of one."""
        return self._get_path(name) in self.model.by_name

    def _can_have_items(self, source: str) -> bool:
        column = self.model.input_columns.get(source)
        return bool(column and all(shape.max_items for shape in column.lists))

    def _quantify(self, condition: IrExpression) -> IrExpression:
        """Return that the table is evaluated for some item that meets `condition`."""
        return quantify_items(self.model, self._decision.iterations, condition)

    def _can_hold(self, condition: IrExpression) -> bool:
        return self.search.is_satisfiable(self._quantify(condition))

    @cached_property
    def search(self) -> Search:
        return get_search(self.model)

    def find_example(self, region: Region, where: IrExpression = TRUE) -> Record | None:
        """Return inputs that reach `region` and satisfy `where`, or None if there are none."""
        if self.tests_only_inputs and where == TRUE:
            values = regions.generate_example(region, self.ruleset.attributes)
            given = {self._get_path(name): value for name, value in values.items()}
            sources = [iteration.source for iteration in self._decision.iterations]
            return build_default_row(self.model, given, sources)
        is_decided = build_decided_term(self.model, self._upstream.decisions.values())
        is_reached = self._quantify(make_and(self._build_term(region), where))
        return self.search.find_example(make_and(is_reached, is_decided))

    @cached_property
    def _upstream(self) -> Model:
        return self.model.slice_to_outputs(self._decision.parameters)

    def restrict_to_reachable(self, region: Region) -> Region:
        """Return `region` without the intervals and values that earlier decisions never give."""
        for attribute in self.ruleset.attributes:
            values = region[attribute.name]
            if not self.is_input(attribute.name) and values != attribute.domain:
                pieces = [ValueSet.from_span(*span) for span in values.iter_spans()]
                if attribute.is_enumerated:
                    pieces = [ValueSet.from_indexes([code]) for code in values.list_indexes()]
                parts = ({**region, attribute.name: p} for p in (*pieces, values & BLANK) if p)
                reachable = (part[attribute.name] for part in parts if self._is_reachable(part))
                region = {**region, attribute.name: ValueSet.union(reachable)}
        return region

    def _is_reachable(self, region: Region) -> bool:
        return self._can_hold(self._build_term(region))

    def _build_term(self, region: Region) -> IrExpression:
        """Return the term for `region`, without the attributes that it leaves unrestricted."""
        domain = self.ruleset.domain
        restricted = {name: values for name, values in region.items() if values != domain[name]}
        return lower_region(restricted, self.ruleset.by_name)

    def find_overlapping(
        self, row: Rule, others: Sequence[Rule], include_agreeing: bool
    ) -> Iterator[Rule]:
        """Yield those of `others` that may apply together with `row`, and disagree with it.

        With `include_agreeing`, they need not disagree. One query rules out a whole group of rows,
        and only a group that it does not is bisected.
        """
        if self.tests_only_inputs or len(others) <= 1:
            yield from others
            return
        if self._is_exclusive:
            return
        matches = self.ruleset.build_match_term
        conflicts = (TRUE if include_agreeing else self.build_conflict_term(x, row) for x in others)
        overlaps = map(make_and, map(matches, others), conflicts, strict=True)
        try:
            if not self._can_hold(make_and(matches(row), make_or(*overlaps))):
                return
        except StepLimitExceededError:
            yield from others  # The question for each pair is smaller, and may yet be settled.
            return
        middle = len(others) // 2
        yield from self.find_overlapping(row, others[:middle], include_agreeing)
        yield from self.find_overlapping(row, others[middle:], include_agreeing)

    @cached_property
    def _is_exclusive(self) -> bool:
        """Whether one question shows that no record matches two rows that could be at fault."""
        unique = self.ruleset.hit_policy == "unique"
        groups: dict[object, list[IrExpression]] = defaultdict(list)
        for rule in (rule for rule in self.ruleset.rules if not rule.is_default):
            groups[rule.id if unique else rule.result].append(self.ruleset.build_match_term(rule))
        overlap = _build_any_two([make_or(*group) for group in groups.values()])
        try:
            return not self._can_hold(overlap)
        except StepLimitExceededError:
            return False

    def can_match_first(self, rule: Rule, earlier: Iterable[Rule]) -> bool:
        """Return whether some record matches `rule` and none of `earlier`."""
        if (self.ruleset.name, rule.id) in self.search.samples.witnesses:
            return True
        match, *shadows = map(self.ruleset.build_match_term, (rule, *earlier))
        return self._can_hold(make_and(match, negate(make_or(*shadows))))

    def build_conflict_term(self, one: Rule, other: Rule) -> IrExpression:
        """Return the term that is true where two rules that both apply give different results."""
        terms = (self.ruleset.result_terms[rule.result] for rule in (one, other))
        return make_or(*map(build_values_differ, *terms, strict=True))

    def find_enclosing_region(self, record: Record) -> Region:
        """Return the region around a record in a gap, in which no cell changes its answer."""
        region, item = dict(self.ruleset.domain), self._find_item(record, self.ruleset.gap_term)
        for name, code in self.ruleset.encode_values(item.values).items():
            for cell in {rule.region.get(name, FULL_SET) for rule in self.ruleset.rules}:
                region[name] &= cell if code in cell else ~cell
        return region

    def describe_record(self, record: Record, region: Region) -> str:
        """Return the inputs that the table depends on, and the values in `region` they give."""
        try:
            item = self._find_item(record, self._build_term(region))
        except ValueError:
            # An example for a table that tests only inputs is chosen without the solver, so a
            # decision that only its outcomes use may refuse it.
            return describe_inputs(self._upstream, record)
        is_unclear = self._decision.iterations and not self.tests_only_inputs
        results = item.describe(n for n in self.ruleset.uses if is_unclear or not self.is_input(n))
        inputs = describe_inputs(self._upstream, record)
        return ", which gives ".join(filter(None, (inputs, results)))

    def _find_item(self, record: Record, condition: IrExpression) -> Item:
        item = find_item(self._decision.iterations, self._upstream.run(record)[0], condition)
        assert item
        return item


def _build_any_two(terms: Sequence[IrExpression]) -> IrExpression:
    """Return that at least two of `terms` hold. Halving keeps its size to n log n."""
    if len(terms) <= 1:
        return FALSE
    left, right = terms[: len(terms) // 2], terms[len(terms) // 2 :]
    across = make_and(make_or(*left), make_or(*right))
    return make_or(across, _build_any_two(left), _build_any_two(right))
