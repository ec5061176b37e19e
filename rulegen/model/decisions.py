"""The decisions that a policy is made of: their base class, formulas, and `for_each`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from rulegen.datatypes.attribute import Attribute, Outcome
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.datatypes.types import DataType
from rulegen.expr.denominators import Denominator
from rulegen.expr.interpreter import Values
from rulegen.expr.ir import IrExpression
from rulegen.expr.scopes.iteration import Iteration
from rulegen.expr.scopes.scope import Scope
from rulegen.expr.typed_ast import Formula, StaticType
from rulegen.model import documents, evaluator, result_types
from rulegen.model.explanation import Step
from rulegen.model.rules.rule import Rule
from rulegen.model.rules.rule_list import RuleList


class Decision(Struct, frozen=True, kw_only=True, dict=True):
    """One step of a policy, whose results later steps can use as they use inputs."""

    name: str
    results: tuple[Attribute, ...]
    """One named as the decision is, or else NAME.COLUMN for each of several columns."""
    label: str = ""
    note: str = ""
    rules: tuple[Rule, ...] = ()
    """It becomes a RuleList."""

    def __post_init__(self) -> None:
        force_setattr(self, "rules", RuleList.from_decisions({self.name: self.rules}))

    @property
    def title(self) -> str:
        return self.label or self.name

    @cached_property
    def by_id(self) -> Mapping[str, Rule]:
        return {rule.id: rule for rule in self.rules}

    @cached_property
    def static_types(self) -> tuple[StaticType, ...]:
        """The type of each result, with the values and the order that it is declared to have."""
        declare = result_types.apply_declaration
        return tuple(map(declare, self.inferred_types, self.results, strict=True))

    @cached_property
    def data_type(self) -> DataType:
        """The outcome's type."""
        names = (result.name for result in self.results)
        return documents.get_data_type(self.shape, dict(zip(names, self.static_types, strict=True)))

    @cached_property
    def shape(self) -> Shape:
        """How the results make up the outcome: several make a record, and `collect` a list."""
        fields = {r.name.removeprefix(f"{self.name}."): r.name for r in self.results}
        item: Shape = self.results[0].name
        if len(fields) > 1:
            item = RecordShape(name=self.name, fields=fields)
        return ListShape(name=self.name, item=item) if self.inferred_types[0].is_list else item

    @cached_property
    def has_fields(self) -> bool:
        """Whether the outcome holds records, so that the results have other names than it has."""
        return self.results[0].name != self.name

    @property
    def innermost(self) -> Decision:
        """The formula or the rules themselves, without any `for_each` around them."""
        return self

    @property
    def iterations(self) -> tuple[Iteration, ...]:
        """The loops around `innermost`, from the outermost."""
        return ()

    @property
    def for_each(self) -> str:
        """The path of the list for each of whose items it is decided, or ""."""
        return self.iterations[-1].source if self.iterations else ""

    @property
    def inferred_types(self) -> tuple[StaticType, ...]:
        """The type of each result, from the rules or the formula alone."""
        raise NotImplementedError

    @property
    def formulas(self) -> Sequence[Formula]:
        """All that it computes."""
        raise NotImplementedError

    @property
    def terms(self) -> Sequence[IrExpression]:
        return [formula.term for formula in self.formulas]

    @property
    def code_terms(self) -> Sequence[IrExpression]:
        """`terms`, and those that combine the results of several rules."""
        return self.terms

    @cached_property
    def uses(self) -> tuple[str, ...]:
        """The inputs and the results that it needs."""
        return tuple(dict.fromkeys(*formula.names for formula in self.formulas))

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The names that its code reads: `uses`, then those in the denominators of quotients."""
        read = (*term.names for term in self.code_terms)
        own = {result.name for result in self.results}
        return tuple(name for name in dict.fromkeys((*self.uses, *read)) if name not in own)

    @property
    def decide(self) -> Callable[[Values], Step]:
        """A function of the values that it uses, which raises ValueError in a gap."""
        raise NotImplementedError

    def unpack_outcome(self, outcome: Any) -> dict[str, Any]:
        """Return `outcome` by the names that later decisions use for it and for its fields."""
        fields = documents.unpack_value(self.shape, outcome) if self.has_fields else {}
        return {self.name: outcome, **fields}

    def bind_results(self, scope: Scope) -> None:
        """Let later formulas use the results."""
        for result, kind in zip(self.results, self.static_types, strict=True):
            scope.add(result, kind)
        if self.has_fields:
            scope.add_shape(self.name, self.shape)


class FormulaDecision(Decision, frozen=True, kw_only=True):
    """A decision that is a formula."""

    parts: tuple[Formula, ...]
    """The formula for each result. They share one text, and are several if it gives records."""
    outcome_shape: Shape | None = None
    """None if the outcome is a scalar."""

    @property
    def formula(self) -> Formula:
        """The first of `parts`, which has the text and the canonical form of all."""
        return self.parts[0]

    @cached_property
    def shape(self) -> Shape:
        return self.outcome_shape or self.name

    @property
    def inferred_types(self) -> tuple[StaticType, ...]:
        return tuple(part.kind for part in self.parts)

    @property
    def formulas(self) -> Sequence[Formula]:
        return self.parts

    @cached_property
    def decide(self) -> Callable[[Values], Step]:
        return evaluator.compile_formula(self)


class ForEach(Decision, frozen=True, kw_only=True):
    """The decision `body`, made for each item of a list. Construct it with `from_body`.

    Each field of its step has an entry for each item, except that a formula has no `rules`.
    """

    iteration: Iteration
    body: Decision
    """It has the same name and results, and reads the names that `iteration` binds."""

    @classmethod
    def from_body(cls, iteration: Iteration, body: Decision) -> ForEach:
        parts = {name: getattr(body, name) for name in Decision.__struct_fields__}
        return cls(**parts, iteration=iteration, body=body)

    @property
    def innermost(self) -> Decision:
        return self.body.innermost

    @property
    def iterations(self) -> tuple[Iteration, ...]:
        return self.iteration, *self.body.iterations

    @cached_property
    def shape(self) -> Shape:
        return ListShape(name=self.name, item=self.body.shape)

    @property
    def inferred_types(self) -> tuple[StaticType, ...]:
        """Those of `body` as lists, without a denominator that depends on the item."""
        return tuple(
            replace(kind, denominator=Denominator()) if kind.denominator.term.free_locals else kind
            for kind in self._lift_types(self.innermost.inferred_types)
        )

    def _lift_types(self, kinds: Iterable[StaticType]) -> list[StaticType]:
        """Return `kinds`, the types of the results of `innermost`, as lists."""
        names = [result.name for result in self.results]
        for iteration in reversed(self.iterations):
            kinds = [iteration.lift_type(kind, names) for kind in kinds]
        return [*kinds]

    def bind_results(self, scope: Scope) -> None:
        """Let later formulas use the results, also as fields of the items."""
        kinds = self._lift_types(self.innermost.static_types)
        for result, kind in zip(self.results, kinds, strict=True):
            scope.add(result, kind)
        if self.has_fields:
            scope.add_shape(self.name, self.shape)
        scope.add_loop(self.name, self.iterations, self.innermost.shape)

    @property
    def formulas(self) -> Sequence[Formula]:
        return self.body.formulas

    @property
    def terms(self) -> Sequence[IrExpression]:
        return [*self.iteration.invariants.values(), *self.body.terms]

    @property
    def code_terms(self) -> Sequence[IrExpression]:
        return [*self.iteration.invariants.values(), *self.body.code_terms]

    @cached_property
    def uses(self) -> tuple[str, ...]:
        return self.iteration.list_outer_names(self.body.uses)

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return self.iteration.list_outer_names(self.body.parameters)

    @cached_property
    def decide(self) -> Callable[[Values], Step]:
        return evaluator.compile_for_each(self)


def make_result_names(decision: str, outcomes: Sequence[str]) -> list[str]:
    """Return the names by which other decisions use the outcome columns of one."""
    return [f"{decision}.{outcome}" for outcome in outcomes] if outcomes[1:] else [decision]


def choose_decision_name(outcomes: Sequence[str], inputs: Sequence[str]) -> str:
    """Return the name of the one decision of a spec that does not name any."""
    name = outcomes[0] if len(outcomes) == 1 else "outcome"
    while name in inputs or (len(outcomes) > 1 and any(x.startswith(f"{name}.") for x in inputs)):
        name += "_"
    return name


def make_results(decision: str, outcomes: Sequence[Outcome]) -> tuple[Attribute, ...]:
    """Return outcome columns that hold only labels as the attributes that others can use."""
    names = make_result_names(decision, [outcome.name for outcome in outcomes])
    return tuple(replace(o.attribute, name=n) for o, n in zip(outcomes, names, strict=True))
