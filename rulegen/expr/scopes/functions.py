"""What formulas know of a function that a spec defines. `model.functions` implements it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rulegen.datatypes.shapes import Shape
lazy from rulegen.expr.typed_ast import StaticType


class UserFunction(ABC):
    name: str
    parameters: Mapping[str, Shape]
    """In the order of a call's arguments, used or not."""
    input_types: Mapping[str, StaticType]
    """The variables of `parameters` that it reads, which are the operands of a `CALL`."""
    result: Shape
    result_types: Mapping[str, StaticType]
    """The variables of `result`. A denominator names only variables of `input_types`."""
    can_refuse: bool
    """Whether a call with valid arguments can make the record invalid."""
    call_count: int
    """The calls within it, and within the functions that it calls, with each loop counted once."""
    depth: int
    """The levels of its deepest term, and those of the call itself."""

    @abstractmethod
    def evaluate(self, arguments: Sequence[Any]) -> Mapping[str, Any]:
        """Return the value of each of `result_types`, given one for each of `input_types`."""


class Callee(NamedTuple):
    """The `value` of a `CALL`."""

    function: UserFunction
    result: str
    """The key of `result_types` that the call gives."""
