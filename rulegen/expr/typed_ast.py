"""Typed expressions: the static type of a subexpression, its null condition and its value."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.durations import DurationType
from rulegen.datatypes.numbers import to_float
from rulegen.datatypes.types import BOOLEAN, INTEGER, NULL_TYPE, ORDERED, TEXT, DataType, ListType
from rulegen.expr import ir
from rulegen.expr.arithmetic import DIGITS
from rulegen.expr.denominators import Denominator, find_common_multiple
from rulegen.expr.grids import MAX_STEPS, MAX_TERM_SIZE, Grid
from rulegen.expr.ir import FALSE, NULL, TRUE, IrExpression, make_and, make_if, negate
from rulegen.expr.library.prelude import snap_to_decimal
from rulegen.expr.parsing.syntax import AstNode
lazy from rulegen.datatypes.attribute import Attribute

ANY_SIGN, NOT_NEGATIVE, POSITIVE = range(3)
OPEN_TEXT_LENGTH = 100
"""The length that an input of open text counts as, toward the limit on joined text."""
OPEN_LIST_LENGTH = 5
"""The length that a list of unknown length counts as, toward the limit on built lists."""


class StaticType(Struct, frozen=True):
    """The type of a name or a formula, with the refinements that follow from declarations."""

    type: DataType
    optional: bool = False
    values: tuple[str, ...] | None = None
    """Its possible values, if it is text from a closed set."""
    ordered: bool = False
    sign: int = ANY_SIGN
    recurring: bool = False
    """Whether it may be a non-terminating decimal, such as a third."""
    depth: int = 0
    """The number of lists around the scalars, which the other fields describe."""
    denominator: Denominator = Denominator()
    """What makes a recurring number terminate. It is defined wherever the number is not blank."""
    bound: float = math.inf
    """For a number, its greatest magnitude. For text, its length: see `OPEN_TEXT_LENGTH`."""
    places: int | None = None
    """The most decimals of a number, if that is known. See `max_places`, which covers integers."""
    lengths: tuple[float, ...] = ()
    """An estimate of the length of each of the innermost lists: see `OPEN_LIST_LENGTH`."""
    duration: DurationType | None = None
    """Its kind, if it is the text of a duration: see `library.durations`."""

    @classmethod
    def from_attribute(cls, attribute: Attribute) -> StaticType:
        type = attribute.type
        if type.is_categorical:
            values = None if attribute.unknown == "other" else attribute.values
            length = max(map(len, values)) if values else OPEN_TEXT_LENGTH
            return cls(TEXT, attribute.optional, values, type is ORDERED, bound=length)
        bound = max(_get_bound(attribute.min), _get_bound(attribute.max))
        if type is TEXT:
            bound = OPEN_TEXT_LENGTH
        sign, places = _get_sign(attribute.min), attribute.places
        return cls(type, attribute.optional, sign=sign, bound=bound, places=places)

    @property
    def is_list(self) -> bool:
        return self.depth > 0

    @property
    def item_kind(self) -> StaticType:
        """The type of an item of this list."""
        return replace(self, depth=self.depth - 1, lengths=self.list_lengths()[1:])

    def list_lengths(self) -> tuple[float, ...]:
        """Return an estimate of the length of each list, from the outermost."""
        lengths = (OPEN_LIST_LENGTH,) * self.depth + self.lengths
        return lengths[len(self.lengths) :]

    @property
    def max_places(self) -> int | None:
        return 0 if self.type is INTEGER else self.places

    @property
    def grid_unit(self) -> int | None:
        """10 to the power of `places`, if each value is a decimal that a snap recovers."""
        if self.recurring or self.places is None or not 0 <= self.places < DIGITS:
            return None
        unit: int = 10**self.places
        return unit if self.bound * unit < MAX_STEPS else None

    @property
    def is_approximate(self) -> bool:
        return self.recurring and not self.denominator

    def with_denominator(self, denominator: Denominator) -> StaticType:
        """Return this kind of recurring number, with `denominator` unless that is too large."""
        if self.is_approximate or denominator.exceeds_limits:
            denominator = Denominator()
        return replace(self, denominator=denominator)

    def map_denominator(self, rewrite: Callable[[IrExpression], IrExpression]) -> StaticType:
        """Return this type with `rewrite` applied to each factor of its denominator."""
        if not (factors := tuple(map(rewrite, self.denominator.factors))):
            return self
        return replace(self, denominator=replace(self.denominator, factors=factors))

    @property
    def data_type(self) -> DataType:
        """The type of the whole value, with its `depth` lists."""
        return reduce(lambda item, _: ListType(item), range(self.depth), self.type)

    @property
    def formula_type(self) -> DataType:
        """`data_type` as the type checker sees it, where a duration has its own type."""
        return replace(self, type=self.duration).data_type if self.duration else self.data_type

    @property
    def noun(self) -> str:
        return self.formula_type.base_type.noun

    @property
    def is_label(self) -> bool:
        """Whether it is one of a few known values."""
        return not self.is_list and (self.type is BOOLEAN or self.values is not None)

    def is_compatible(self, other: StaticType) -> bool:
        """Return whether this type and `other` can be compared, or unified."""
        return self.noun == other.noun or "null" in {self.noun, other.noun}


def unify_types(*kinds: StaticType) -> StaticType:
    """Return the union of `kinds`, which must be compatible.

    Its denominator is right if all are computed. Otherwise, set another by `with_denominator`.
    """
    present = [kind for kind in kinds if kind.type is not NULL_TYPE] or [kinds[0]]
    values = None
    if all(kind.values is not None for kind in present):
        widest = max(present, key=lambda kind: kind.ordered)
        values = tuple(dict.fromkeys(v for kind in (widest, *present) for v in kind.values or ()))
    unified = StaticType(
        ir.find_common_type(*(kind.type for kind in present)),
        any(kind.optional for kind in kinds),
        values,
        any(kind.ordered and kind.values == values for kind in present),
        min(kind.sign for kind in present),
        any(kind.recurring for kind in present),
        bound=max(kind.bound for kind in present),
        places=combine_places(max, *present),
        duration=present[0].duration,
    )
    if not unified.recurring or any(kind.is_approximate for kind in present):
        return unified
    denominator = find_common_multiple(*(kind.denominator for kind in present))
    return replace(unified, denominator=denominator)


def combine_places(combine: Callable[[list[int]], int], *kinds: StaticType) -> int | None:
    """Return `combine` of the decimals of `kinds`. It is None for integers, or if unknown."""
    places = [kind.max_places for kind in kinds if kind.max_places is not None]
    is_known = len(places) == len(kinds) and any(kind.type is not INTEGER for kind in kinds)
    return combine(places) if is_known else None


def _count_places(value: object) -> int | None:
    if not isinstance(value, float) or not math.isfinite(value):
        return None
    return max(0, -int(Decimal(str(value)).as_tuple().exponent))


def _get_bound(value: object) -> float:
    """Return the `StaticType.bound` of a constant."""
    if isinstance(value, str):
        return len(value)
    return abs(to_float(value)) if isinstance(value, int | float) else math.inf


def _get_sign(minimum: object) -> int:
    if not isinstance(minimum, int | float) or isinstance(minimum, bool) or minimum < 0:
        return ANY_SIGN
    return POSITIVE if minimum else NOT_NEGATIVE


class TypedExpression(Struct, frozen=True):
    """A type-checked subexpression, lowered to the IR."""

    kind: StaticType
    value: IrExpression
    """Defined only where `blank` is false."""
    blank: IrExpression = FALSE
    needs_snap: bool = False
    """Whether `value` still has rounding error. A product is snapped only where it is used."""
    truth: tuple[IrExpression, IrExpression] | None = None
    """The conditions `is_true` and `is_false`, if shorter than those derived from `value`."""
    tail: IrExpression | None = None
    """`nullable_value`, if shorter than the one derived from `value` and `blank`."""
    numerator: IrExpression | None = None
    """`value` times the kind's denominator, if `value` is a quotient that is not yet rounded."""

    @classmethod
    def from_constant(cls, value: Any) -> TypedExpression:
        term = ir.make_constant(value)
        values = (value,) if term.type is TEXT else None
        sign, bound, places = _get_sign(value), _get_bound(value), _count_places(term.value)
        kind = StaticType(term.type, value is None, values, sign=sign, bound=bound, places=places)
        return cls(kind, term, TRUE if value is None else FALSE)

    @property
    def snapped(self) -> IrExpression:
        if not self.needs_snap:
            return self.value
        snap, unit = snap_to_decimal(self.value), self.kind.grid_unit
        if unit and self.value.size <= MAX_TERM_SIZE:
            return replace(snap, value=Grid(unit))
        return snap

    @property
    def is_true(self) -> IrExpression:
        return self.truth[0] if self.truth else self._require_non_null(self.value)

    @property
    def is_false(self) -> IrExpression:
        return self.truth[1] if self.truth else self._require_non_null(negate(self.value))

    def _require_non_null(self, term: IrExpression) -> IrExpression:
        return FALSE if self.blank == TRUE else make_and(negate(self.blank), term)

    @property
    def nullable_value(self) -> IrExpression:
        """The expression that gives the value or `NULL`, for use as a formula's result."""
        return self.tail or make_if(self.blank, NULL, self.snapped)

    @property
    def result_type(self) -> StaticType:
        return self.kind if self.kind.is_list else replace(self.kind, optional=self.blank != FALSE)


def propagate_blanks(
    kind: StaticType,
    value: IrExpression,
    *operands: TypedExpression,
    undefined: IrExpression = FALSE,
) -> TypedExpression:
    """Return `value`, which is blank where an operand is, or where `undefined` holds."""
    blank = ir.make_or(*(operand.blank for operand in operands), undefined)
    return TypedExpression(kind, value, blank)


def make_three_valued(
    is_true: IrExpression, is_false: IrExpression, *operands: TypedExpression
) -> TypedExpression:
    """Return a boolean that is true where `is_true`, false where `is_false`, and else blank."""
    if all(operand.blank == FALSE for operand in operands):
        return TypedExpression(StaticType(BOOLEAN), is_true)
    blank = make_and(negate(is_true), negate(is_false))
    tail = make_if(is_true, TRUE, make_if(is_false, FALSE, NULL))
    return TypedExpression(
        StaticType(BOOLEAN), is_true, blank, truth=(is_true, is_false), tail=tail
    )


class Formula(Struct, frozen=True, cache_hash=True):
    """A compiled formula: its source text and its IR."""

    text: str
    canonical_form: tuple[Any, ...]
    """See `AstNode.canonical_form`. The fingerprint hashes it."""
    names: tuple[str, ...]
    """The variables that `text` uses. Simplification may have removed some from `term`."""
    term: IrExpression
    kind: StaticType
    blank: IrExpression = FALSE
    calendars: tuple[Calendar, ...] = ()
    """Those that `text` names."""

    @property
    def ast(self) -> AstNode:
        """Its AST without offsets. For that of a `Comparison`, see its `ast`."""
        return AstNode.from_canonical_form(self.canonical_form[0])

    def __str__(self) -> str:
        return " ".join(line.strip() for line in self.text.splitlines())

    def __repr__(self) -> str:
        return f"<= {self}>"
