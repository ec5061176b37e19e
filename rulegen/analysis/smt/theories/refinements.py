"""What follows of a number from the way that it is computed, by the number's SMT-LIB text."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import lcm, prod

from rulegen.datatypes.types import INTEGER, NUMBER
from rulegen.expr.ir import Intrinsic, IrExpression

_MAX_CHOICE_COUNT = 12
_SCALE_PRESERVING = frozenset(map(Intrinsic, ("+", "-", "negate", "abs", "min", "max")))


class Refinements:
    def __init__(self) -> None:
        self.choices: dict[str, tuple[str, ...]] = {}
        """The few constants that a number can equal."""
        self.scales: dict[str, int] = {}
        """A factor that makes a number an integer, such as 100 for cents."""

    def add_term(self, term: IrExpression, text: str, operands: Sequence[object]) -> None:
        """Record what is known of `text`, which encodes `term`, whose operands are `operands`."""
        scale = 0
        if term.operator is Intrinsic.CONSTANT:
            self.choices[text] = (text,)
        if term.type is INTEGER:
            scale = 1
        elif term.type is not NUMBER:
            return
        elif term.operator is Intrinsic.CONSTANT:
            scale = Fraction(repr(term.value)).denominator
        elif term.operator is Intrinsic.MULTIPLY:
            scale = prod(self._list_scales(operands))
        elif term.operator is Intrinsic.DIVIDE:
            if (divisor := term.operands[1]).operator is Intrinsic.CONSTANT:
                scale = self._list_scales(operands)[0] * Fraction(repr(divisor.value)).numerator
        elif term.operator in _SCALE_PRESERVING:
            scale = lcm(*self._list_scales(operands))
        if scale:
            self.scales.setdefault(text, abs(scale))

    def add_alternatives(self, text: str, alternatives: Sequence[str]) -> None:
        """Record that `text` always equals one of `alternatives`."""
        self.add_sum(text, alternatives)
        if all(alternative in self.choices for alternative in alternatives):
            choices = dict.fromkeys(*self.choices[alternative] for alternative in alternatives)
            if 0 < len(choices) <= _MAX_CHOICE_COUNT:
                self.choices[text] = tuple(choices)

    def add_sum(self, text: str, addends: Sequence[str]) -> None:
        """Record that `text` is a sum of integer multiples of `addends`."""
        if scale := lcm(*self._list_scales(addends)):
            self.scales.setdefault(text, scale)

    def _list_scales(self, operands: Iterable[object]) -> list[int]:
        """Return the scale of each of `operands`, or 0 where it is unknown."""
        return [self.scales.get(x, 0) if isinstance(x, str) else 0 for x in operands]
