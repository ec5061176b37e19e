"""Flattens the decisions of a model into one table over its inputs, which regions can analyze.

A table that tests only inputs is flat already. Other decisions are run on regions: a region is
split until no test of an input tells its records apart, and one record then stands for them all.
That fails if a formula computes with a numeric, temporal or open input, instead of testing it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from rulegen.analysis.alignment import recode_ruleset
from rulegen.analysis.documents import list_boolean_flags
from rulegen.analysis.reachability import list_refusing_decisions
from rulegen.datatypes import Attribute, Region, ValueSet, regions
from rulegen.datatypes.attribute import Operator
from rulegen.datatypes.regions import Budget, StepLimitExceededError
from rulegen.datatypes.value_set import BLANK
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import COMPARISONS, Intrinsic, IrExpression
from rulegen.model import Decision, Leaf, Model, Result, Rule, RuleSet, SingleHit, Split
from rulegen.model.rules.rule import make_conditions
from rulegen.model.rules.tree import FlatTable, assemble, iter_nodes, unfold

MAX_NODE_COUNT = 1000
"""A larger tree takes longer to build than the solver takes, and has too many regions to read."""
_CUTS: dict[str, tuple[Operator, Operator]] = {
    **dict.fromkeys(("<", ">="), ("<", "<=")),
    **dict.fromkeys(("<=", ">"), ("<=", "<")),
}
"""Where an inequality cuts an input's values, if the input is its left or its right operand."""

type _Seed = tuple[Region, int, dict[str, Any]]
"""A region, the index of the next decision, and the results of those before it."""


class _ComputedInputError(Exception):
    """A formula has a different value for each value of an input."""


class Flattener:
    """Flattens the results `names` of `model`, over `attributes` that accept no more than it does.

    The decisions `extra` run too, as they can refuse a record. With `keeps_formulas`, the rules of
    a table that is flat already may give formulas of the inputs.
    """

    def __init__(
        self,
        model: Model,
        names: Sequence[str],
        attributes: Mapping[str, Attribute],
        extra: Sequence[str] = (),
        keeps_formulas: bool = False,
    ) -> None:
        self._model, self._names = model.slice_to_outputs(names, extra), names
        self._attributes = {name: attributes[name] for name in self._model.by_name}
        self._keeps_formulas = keeps_formulas
        self._decisions = [*self._model.decisions.values()]
        has_loops = any(decision.iterations for decision in self._decisions)
        self._has_scalar_domain = not (model.shapes or model.preconditions or has_loops)
        """Whether the valid records are one region, and each table runs once for a record."""

    @cached_property
    def source_table(self) -> FlatTable | None:
        """The decision's own rules, if it needs no other decision and is flat already."""
        match self._decisions:
            case [SingleHit() as table] if self._has_scalar_domain and not table.comparisons:
                results = [result.name for result in table.results]
            case _:
                return None
        if not {*self._names} <= {*results} or (table.formulas and not self._keeps_formulas):
            return None
        table = recode_ruleset(table, self._attributes, [*map(results.index, self._names)])
        if not table.blank_in_gaps:
            return FlatTable(table.rules, table.tree)
        blank = Rule("", (), Result.from_labels(*[None] * len(self._names)))
        nodes = [
            Leaf((*node.rules, blank)) if isinstance(node, Leaf) and node.gap else node
            for node in iter_nodes(table.tree)
        ]
        return FlatTable((*table.rules, blank), assemble(nodes))

    def flatten(self, region: Region, budget: Budget | None = None) -> FlatTable | None:
        """Return a table that is right in `region`, or None if that takes the solver."""
        if self.source_table:
            return self.source_table
        if not self._has_scalar_domain:
            return None
        # Two equal quotients can differ as doubles, which only the solver allows for.
        types = self._model.static_types
        if any(types[name].recurring for name in self._model.final_results):
            return None
        rules: list[Rule] = []
        budget = budget or Budget(MAX_NODE_COUNT)
        root: _Seed = region, 0, {}
        try:
            tree = unfold(root, lambda seed: self._expand(seed, rules, budget))
        except _ComputedInputError, StepLimitExceededError:
            return None
        return FlatTable(rules, tree)

    def _expand(
        self, seed: _Seed, rules: list[Rule], budget: Budget
    ) -> Leaf | tuple[Split, list[_Seed]]:
        """Run decisions until one needs a split. At a leaf, append its rule to `rules`."""
        budget.consume(1)
        region, start, results = seed
        record = regions.generate_example(region, self._attributes.values())
        values = results | {a.name: a.validate(record[a.name]) for a in self._model.attributes}
        for index, decision in enumerate(self._decisions[start:], start):
            for name, test in self._list_tests(decision, region, values):
                if test.covers(region[name]) is None:
                    split = Split(name, (test & region[name], region[name] - test))
                    return split, [(split.narrow(region, side), index, values) for side in (0, 1)]
            try:
                values |= decision.unpack_outcome(decision.decide(values).outcome)
            except ValueError:
                return Leaf((), gap=True)
        labels = tuple(values[name] for name in self._names)
        result = Result(labels, list_boolean_flags(labels))
        conditions = make_conditions({n: region[n] for n in self._attributes}, self._attributes)
        rules.append(Rule(str(len(rules)), conditions, result))
        return Leaf((rules[-1],))

    def _list_tests(
        self, decision: Decision, region: Region, values: Mapping[str, Any]
    ) -> Iterator[tuple[str, ValueSet]]:
        """Yield the tests of inputs that `decision` makes in `region`, until one splits it."""
        yield from self._list_formula_tests(decision.code_terms, values)
        if not isinstance(decision, RuleSet):
            return
        table, codes = self._recoded[decision.name], decision.encode_values(values)
        rules = table.rules
        if isinstance(table, SingleHit):
            node = table.tree
            while isinstance(node, Split):
                if (name := node.attribute) in self._attributes:
                    branch = node.find_branches(region[name])[0]
                    yield name, node.values[branch]
                else:
                    branch = node.find_branch(codes[name])
                node = node.children[branch]
            rules = node.rules
        for rule in rules:
            tests = {n: test for n, test in rule.region.items() if n in self._attributes}
            is_met = all(n in tests or codes[n] in test for n, test in rule.region.items())
            if is_met and regions.find_open_tests(tests, region) is not None:
                yield from tests.items()
                if isinstance(table, SingleHit):
                    return

    def _list_formula_tests(
        self, terms: Sequence[IrExpression], values: Mapping[str, Any]
    ) -> Iterator[tuple[str, ValueSet]]:
        """Yield tests that settle each use of an input in `terms`."""
        uses = [(term, term, 0) for term in terms]
        for part in (part for term in terms for part in term.walk()):
            uses += ((operand, part, index) for index, operand in enumerate(part.operands))
        for operand, parent, index in uses:
            if operand.operator is not Intrinsic.NAME or operand.value not in self._attributes:
                continue
            attribute = self._attributes[name := operand.value]
            if parent.operator is Intrinsic.IS_BLANK:
                yield name, BLANK
            elif attribute.is_enumerated and name not in self._model.verbatim_inputs:
                codes = attribute.domain.list_indexes()
                yield from ((name, ValueSet.from_indexes([code])) for code in codes)
            elif parent.operator in COMPARISONS and not attribute.is_enumerated:
                limit = self._compute_limit(parent.operands[1 - index], values)
                operator = _CUTS.get(parent.operator, ("==", "=="))[index]
                if limit is not None:  # A comparison with a blank is never evaluated.
                    yield name, attribute.select(operator, limit)
            else:
                raise _ComputedInputError

    def _compute_limit(self, term: IrExpression, values: Mapping[str, Any]) -> Any:
        """Return the value of `term`, which may depend on earlier results but on no input."""
        if self._attributes.keys().isdisjoint(term.names) and not term.free_locals:
            # Its guard may keep it from being evaluated, as on a blank or a divisor of zero.
            with suppress(ArithmeticError, TypeError, ValueError, AttributeError):
                return evaluate(term, values)
        raise _ComputedInputError

    @cached_property
    def _recoded(self) -> dict[str, RuleSet]:
        return {t.name: recode_ruleset(t, self._attributes) for t in self._model.rulesets}


def make_outcome_flattener(
    model: Model,
    headings: Iterable[str],
    attributes: Mapping[str, Attribute] | None = None,
    keeps_formulas: bool = False,
) -> Flattener:
    """Return a flattener of the outcome columns `headings`, with every gap of `model`."""
    names = [model.columns[heading] for heading in headings]
    refusing = [decision.name for decision in list_refusing_decisions(model)]
    return Flattener(model, names, attributes or model.by_name, refusing, keeps_formulas)
