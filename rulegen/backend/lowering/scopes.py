"""What is known at one point of a function while its terms are lowered."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from msgspec import Struct
from msgspec.structs import astuple

from rulegen.backend import ir
from rulegen.backend.lowering.symbols import choose_identifier
from rulegen.datatypes.types import NULL_TYPE, DataType, ListType
from rulegen.expr.equivalences import Grouping
from rulegen.expr.ir import TRUE, Intrinsic, IrExpression


@dataclass
class Scope:
    """A region of code that is evaluated as a whole or not at all, such as a branch."""

    owner: str
    """The identifier that functions which are extracted from it are named after."""
    names: Mapping[str, ir.Expression]
    taken: set[str]
    """The reserved identifiers, and those of the function's parameters and declarations."""
    locals: Mapping[str, ir.Expression] = frozendict()
    loop_identifiers: frozenset[str] = frozenset()
    present: frozenset[IrExpression] = frozenset()
    """The terms that a condition around it has shown not to be blank."""
    term: IrExpression = TRUE
    """All that the region computes."""
    calls: dict[object, ir.Variable] = field(default_factory=dict)
    """The variables that hold the outcomes of calls."""
    groups: Mapping[Grouping, ir.Variable] = frozendict()
    """The variables that hold a list's entries by their keys."""
    characters: Mapping[IrExpression, ir.Variable] = frozendict()
    """The variables that hold the code points of a text."""
    block: list[ir.Statement] = field(default_factory=list)
    """The statements that must run before the region's value is computed."""

    @classmethod
    def from_parameters(
        cls, owner: str, parameters: Mapping[str, ir.Variable], reserved: Collection[str] = ()
    ) -> Scope:
        """Return the scope of a function that is named after `owner`."""
        taken = {*reserved, *(variable.name for variable in parameters.values())}
        return cls(choose_identifier(owner, ()), parameters, taken)

    def enter(self, term: IrExpression) -> Scope:
        """Return the scope of a nested region that computes `term`."""
        return replace(self, term=term, calls=dict(self.calls), block=[])

    def enter_expression(self, term: IrExpression) -> Scope:
        """Return the scope of a nested region whose statements would need a function."""
        return replace(self.enter(term), taken={*self.taken})

    def assume(self, condition: IrExpression, holds: bool = True) -> Scope:
        """Return the scope in which `condition` is known to be `holds`."""
        return replace(self, present=self.present.union(_iter_present(condition, holds)))

    def bind_local(self, name: str, value: ir.Expression) -> Scope:
        return replace(self, locals={**self.locals, name: value})

    def allocate_entries(
        self, lists: Mapping[str, ir.Expression]
    ) -> tuple[Scope, dict[str, ir.Variable]]:
        """Return the scope within a loop over `lists`, and a variable for the entry of each."""
        identifiers, variables = {*self.loop_identifiers}, {}
        for name, items in lists.items():
            identifiers.add(identifier := choose_identifier(name, self.taken | identifiers))
            variables[name] = ir.Variable(ir.get_item_type(items.type), identifier)
        return replace(self, loop_identifiers=frozenset(identifiers)), variables

    def allocate(self, text: str, type: DataType) -> ir.Variable:
        """Return a new variable of the function, which is named after `text`."""
        self.taken.add(name := choose_identifier(text, self.taken | self.loop_identifiers))
        return ir.Variable(type, name)

    def declare(self, text: str, value: ir.Expression) -> ir.Variable:
        """Add the declaration of a variable that is named after `text`, and return that."""
        variable = self.allocate(text, value.type)
        self.block.append(ir.Declare([variable], value, is_narrowed=True))
        return variable

    def find_groups(self, keys: ir.Expression) -> ir.Variable | None:
        """Return an index that was made from the list `keys`, if there is one."""
        return next((x for (name, _), x in self.groups.items() if self.names[name] is keys), None)

    def may_be_null(self, term: IrExpression, value: ir.Expression) -> bool:
        """Return whether `value`, which `term` was lowered to, may be null or hold a null."""
        type = value.type
        while isinstance(type, ListType | ir.SequenceType):
            type = type.item_type
        return (type is NULL_TYPE or isinstance(type, ir.NullableType)) and term not in self.present


def _iter_present(condition: IrExpression, holds: bool) -> Iterator[IrExpression]:
    if condition.operator is Intrinsic.IS_BLANK and not holds:
        yield condition.operands[0]
    elif condition.operator is Intrinsic.NOT:
        yield from _iter_present(condition.operands[0], not holds)
    elif condition.operator is (Intrinsic.AND if holds else Intrinsic.OR):
        for operand in condition.operands:
            yield from _iter_present(operand, holds)


def convert_term_type(type: DataType, is_nullable: bool = False) -> DataType:
    """Return the program's type for a term of `type`, whose scalars are as `is_nullable` says."""
    if isinstance(type, ListType):
        return ir.SequenceType(convert_term_type(type.item_type, is_nullable))
    return ir.make_nullable(type, is_nullable and type is not NULL_TYPE)


def list_free_variables(block: Sequence[ir.Statement]) -> list[ir.Variable]:
    """Return the variables that `block` reads and does not bind, in order of appearance."""
    read: dict[ir.Variable, None] = {}
    bound: set[ir.Variable | None] = set()
    pending: list[object] = [block]
    while pending:
        node = pending.pop()
        if isinstance(node, ir.Declare | ir.Loop):
            bound.update(node.variables)
        if isinstance(node, ir.Variable):
            read[node] = None
        elif isinstance(node, list | tuple):
            pending += reversed(node)
        elif isinstance(node, Struct) and not isinstance(node, ir.Literal):
            pending.append(astuple(node))
    return [variable for variable in read if variable not in bound]
