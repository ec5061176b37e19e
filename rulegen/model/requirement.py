"""Requirements: properties that a policy must have for every input."""

from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes.attribute import Attribute
from rulegen.datatypes.formatting import format_value, join_conditions
from rulegen.expr.comparison import Comparison, lower_condition
from rulegen.expr.ir import IrExpression, make_and
from rulegen.expr.scopes.iteration import Iteration
from rulegen.expr.scopes.scope import Scope
from rulegen.language import _
from rulegen.model.rules.rule import Condition
from rulegen.text import escape_controls


class Implication(Struct, frozen=True):
    """Wherever the conditions `when` hold, so do those `then`."""

    when: tuple[Condition, ...]
    then: tuple[Condition, ...]
    note: str = ""
    line: int | None = None
    compared: tuple[Attribute, ...] = ()
    """The attributes that the formulas in its cells use."""
    iterations: tuple[Iteration, ...] = ()
    """Under `for_each`, the loops whose names the conditions use, from the outermost."""
    up_to: int | None = None
    """The most items in a list for which it is claimed. None is every valid length."""

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        tested = (condition.attribute for condition in (*self.when, *self.then))
        return tuple({a.name: a for a in (*self.compared, *tested)}.values())

    @property
    def outer_attributes(self) -> tuple[Attribute, ...]:
        """Those of `attributes` that are not an item's."""
        bound = {*iteration.items for iteration in self.iterations}
        return tuple(attribute for attribute in self.attributes if attribute.name not in bound)

    @property
    def for_each(self) -> str:
        return self.iterations[-1].source if self.iterations else ""

    @property
    def terms(self) -> tuple[IrExpression, IrExpression]:
        return _lower_conditions(self.when), _lower_conditions(self.then)

    def __str__(self) -> str:
        claim = self.describe_claim()
        if name := escape_controls(self.for_each):
            claim = _("For each item of {name}: {claim}", name=name, claim=claim)
        return _append_length_limit(claim, self.up_to)

    def describe_claim(self, describe: Callable[[Condition], str] = str) -> str:
        """Return its sentence, without the list or the lengths that it is about."""
        when, then = (join_conditions([*map(describe, side)]) for side in (self.when, self.then))
        if when:
            return _("Whenever {when}, then {then}.", when=when, then=then)
        return _("In every case, {then}.", then=then)


class Trend(Struct, frozen=True):
    """Monotonicity: with the other inputs fixed, `result` moves one way as `higher` increases."""

    higher: Attribute
    result: Attribute
    rising: bool
    """Whether the result may rise, and so never falls."""
    note: str = ""
    line: int | None = None
    up_to: int | None = None
    """As for an `Implication`. If `higher` is a field of a list, it increases in any one item."""

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        return self.higher, self.result

    @property
    def outer_attributes(self) -> tuple[Attribute, ...]:
        return self.attributes

    def __str__(self) -> str:
        return _append_length_limit(self.describe_claim(), self.up_to)

    def describe_claim(self) -> str:
        """Return its sentence, without the lengths that it is about."""
        change = _(self.higher.type.increase_phrase, name=escape_controls(self.higher.title))
        phrase = self.result.type.lowers_phrase if self.rising else self.result.type.raises_phrase
        effect = _(phrase, name=escape_controls(self.result.title))
        trend = _("With all else the same, {change} never {effect}.", change=change, effect=effect)
        return " ".join([trend, *(_describe_order(a) for a in self.attributes if a.values)])


Requirement = Implication | Trend


def make_implication(
    when: Iterable[Condition], then: Iterable[Condition], scope: Scope, note: str, line: int | None
) -> Implication:
    requirement = Implication((*when,), (*then,), note, line)
    comparisons = (a for a in requirement.attributes if isinstance(a, Comparison))
    names = dict.fromkeys(*comparison.formula.names for comparison in comparisons)
    compared = tuple(scope.attributes[name] for name in names if name in scope.attributes)
    tested = (attribute.name for attribute in requirement.attributes)
    read = (*tested, *names, *(*term.names for term in requirement.terms))
    return replace(requirement, compared=compared, iterations=scope.build_iterations(read))


def _append_length_limit(claim: str, up_to: int | None) -> str:
    if up_to is None:
        return claim
    return _(
        "{claim} This is claimed only for lists of up to {n} items.", claim=claim, n=f"{up_to:,}"
    )


def _lower_conditions(conditions: Iterable[Condition]) -> IrExpression:
    return make_and(*(lower_condition(c.attribute, c.values) for c in conditions))


def _describe_order(attribute: Attribute) -> str:
    name, order = escape_controls(attribute.title), " < ".join(map(format_value, attribute.values))
    return _("The order of {name} is {order}.", name=name, order=order)
