"""The entries of the table of builtins."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from rulegen.datatypes.types import DataType
from rulegen.expr.ir import Intrinsic
from rulegen.expr.lists.values import Value


class TypeVariable(DataType):
    name, noun = "T", "a value"


T = TypeVariable()
"""Any scalar type. It is the same type throughout one call."""
ANY = TypeVariable()
"""Any type, including a list or a record. The lowering function checks that its uses agree."""


class Overload(Struct, frozen=True):
    parameters: Mapping[str, DataType]
    result: DataType
    """Lowering may refine it: the sum of two integers is an integer."""
    implementation: str | Intrinsic | Callable[..., Value]
    """A definition, which is a formula of `parameters`; an intrinsic; or a lowering function."""
    null_if: Sequence[str] = ()
    """The conditions on `parameters` under which the result is null although no argument is."""
    is_variadic: bool = False
    """Whether the items of its only parameter, a list, can also be passed as the arguments."""
    repeats_last: bool = False
    """Whether its last parameter takes any number of arguments."""
    parses: bool = False
    """Whether its result is null for malformed text, which no `null_if` can describe."""


class Builtin:
    """A function or an operator. A call takes the first of `overloads` that accepts its arguments.

    `feel` has the names that FEEL calls it by, if not just `name`. One with a dot is a property.
    Unless it `handles_null`, a null argument or a null item of a list makes the result null.
    """

    def __init__(
        self,
        name: str,
        description: str,
        *overloads: Overload,
        feel: Sequence[str] | None = None,
        handles_null: bool = False,
    ) -> None:
        self.name, self.description, self.overloads = name, description, overloads
        self.feel_names = [name] if feel is None else feel
        self.handles_null = handles_null
