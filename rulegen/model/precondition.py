"""A condition that a valid record must satisfy."""

from msgspec import Struct

from rulegen.expr.ir import IrExpression
from rulegen.expr.typed_ast import Formula


class Precondition(Struct, frozen=True):
    """A condition on the record, which is invalid where that is false or blank."""

    formula: Formula
    """Its term is never blank."""
    note: str = ""
    line: int | None = None
    problem: str = ""
    """Its `message`, if the spec only implies the formula."""
    required: tuple[str, ...] = ()
    """If an optional record implies it, the scalars that are blank only if the whole record is."""

    @property
    def formulas(self) -> tuple[Formula]:
        return (self.formula,)

    @property
    def terms(self) -> tuple[IrExpression]:
        return (self.formula.term,)

    @property
    def message(self) -> str:
        """What every target says of a record that fails it."""
        return self.problem or f"the record must satisfy {self.formula}"
