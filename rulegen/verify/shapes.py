"""What the model computes, in the form to which the source is lifted too.

A *shape* is an expression without its types, as nested tuples, so equal shapes compute the same.
It has no variables: each is replaced by its value, and an entry of a loop is known by its list.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

from rulegen.datatypes import shapes as nesting
from rulegen.datatypes.types import INTEGER
from rulegen.expr.equivalences import get_lists, match_search
from rulegen.expr.grids import match_grid_snap
from rulegen.expr.ir import POSITIONS, Intrinsic, IrExpression
from rulegen.expr.library.prelude import CALENDAR_DEFINITIONS, get_definition
from rulegen.model import Model, RuleSet
from rulegen.model.documents import list_scalar_names
from rulegen.model.names import make_field_names

type Shape = tuple[Any, ...]

_ATTRIBUTES = {Intrinsic.YEAR: "year", Intrinsic.MONTH: "month", Intrinsic.DAY: "day"}
_LEAVES = {Intrinsic.NAME, Intrinsic.LOCAL, Intrinsic.CONSTANT}


def make_constant_shape(value: object) -> Shape:
    return "constant", value, isinstance(value, bool)


NULL, TRUE = make_constant_shape(None), make_constant_shape(True)


def make_record_shape(fields: Sequence[str], values: Sequence[Shape]) -> Shape:
    """Return the shape of one value, or of a named tuple of several."""
    return ("record", tuple(fields), *values) if len(values) > 1 else values[0]


def make_entry_shape(depth: int, items: Shape) -> Shape:
    """Return the entry of `items` in a loop that stands within `depth` others."""
    return "entry", depth, items


def make_loop_shape(depth: int, lists: Iterable[Shape], condition: Shape, body: Shape) -> Shape:
    return "for", frozenset(lists), depth, condition, body


@dataclass(kw_only=True)
class Branch:
    """Code that is evaluated as a whole or not at all, such as an arm of `if` or a loop's body."""

    depth: int = 0
    """The number of loops around it."""
    bound: list[Shape] = field(default_factory=list)
    """The values of its bindings. Each is computed, and may refuse the record, even if unread."""

    def enter(self, added_depth: int = 0) -> Self:
        return replace(self, depth=self.depth + added_depth, bound=[])

    def force(self, value: Shape) -> Shape:
        """Note that `value` is computed here, and return it."""
        self.bound.append(shared := _intern(value))
        return shared

    def close(self, value: Shape) -> Shape:
        """Return `value`, with all that the bindings compute and it does not."""
        extra = self.bound and _collect_evaluated(self.bound) - _collect_evaluated([value])
        return ("after", frozenset(extra), value) if extra else value


@lru_cache(1 << 12)
def _intern(shape: Shape) -> Shape:
    """Return one object for equal shapes, so that a value is not compared again at each use."""
    return shape


def _collect_evaluated(roots: Sequence[Shape]) -> set[Shape]:
    """Return the shapes that are evaluated whenever `roots` are."""
    evaluated, pending = set(), [*roots]
    while pending:
        if (shape := pending.pop()) not in evaluated:
            evaluated.add(shape)
            match shape:
                case ("constant" | "name" | "entry", *_):
                    pass
                case ("if" | "and" | "or", first, *_):
                    pending.append(first)
                case ("for", lists, *_):
                    pending += lists
                case ("record" | "field" | "call" | "lookup", _, *operands) | (_, *operands):
                    pending += operands
    return evaluated


def join_connective(operator: str, operands: Sequence[tuple[Branch, Shape]]) -> Shape:
    """Return an `and` or an `or`. Each later operand starts a branch with those after it."""
    rest: list[Shape] = []
    for index, (branch, shape) in reversed([*enumerate(operands)]):
        rest = [*(shape[1:] if shape[0] == operator else [shape]), *rest]
        joined = (operator, *rest) if rest[1:] else rest[0]
        if index and (closed := branch.close(joined)) is not joined:
            rest = [closed]
    return (operator, *rest)


@dataclass
class TermShaper(Branch):
    """Makes the shapes of terms. `names` has those that stand for something else."""

    names: Mapping[str, Shape] = frozendict()
    locals: Mapping[str, Shape] = frozendict()

    def make_branch(self, term: IrExpression) -> Shape:
        """Return the shape of `term`, which is evaluated only under some condition."""
        branch = self.enter()
        return branch.close(branch.make(term))

    def make_binding(self, term: IrExpression) -> Shape:
        """Return the shape of `term`, which is evaluated whether or not it is read."""
        return self.make(term) if term.operator in _LEAVES else self.force(self.make(term))

    def get_name(self, name: str) -> Shape:
        return self.names.get(name, ("name", name))

    def make(self, term: IrExpression) -> Shape:
        operator, operands = term.operator, term.operands
        match operator:
            case Intrinsic.NAME:
                return self.get_name(term.value)
            case Intrinsic.LOCAL:
                return self.locals[term.value]
            case Intrinsic.CONSTANT:
                return make_constant_shape(term.value)
            case Intrinsic.REFUSE:
                return operator, make_constant_shape(term.value)
            case Intrinsic.BISECT:
                return operator, make_constant_shape(term.value.entries), self.make(operands[0])
            case Intrinsic.LET:
                locals = {**self.locals, term.value: self.make_binding(operands[0])}
                return replace(self, locals=locals).make(operands[1])
            case Intrinsic.IF:
                return (operator, self.make(operands[0]), *map(self.make_branch, operands[1:]))
            case Intrinsic.AND | Intrinsic.OR:
                branches = [self, *(self.enter() for _ in operands[1:])]
                pairs = zip(branches, operands, strict=True)
                return join_connective(operator, [(b, b.make(operand)) for b, operand in pairs])
            case Intrinsic.FOR:
                inner, lists = self._enter_loop(term)
                return make_loop_shape(self.depth, lists, *map(inner.make_branch, operands[:2]))
            case Intrinsic.CALL:
                function, result = term.value
                outcome = ("call", function.name, *map(self.make, operands))
                return select_final_result(function.model, outcome, result, self.depth)
            case Intrinsic.SUM if term.type is INTEGER:
                return "sum of integers", self.make(operands[0])
            case Intrinsic.RANGE if term.value == POSITIONS:
                return "positions", self.make(operands[1])
            case "record":
                return (operator, term.value, *map(self.make, operands))
            case _ if operator in CALENDAR_DEFINITIONS:
                definition, arguments = get_definition(term), map(self.make_binding, operands)
                names = dict(zip(definition.parameters, arguments, strict=True))
                return replace(self, names=names, locals={}).make(definition.body)
            case _ if operator in _ATTRIBUTES:
                return "field", _ATTRIBUTES[Intrinsic(operator)], self.make(operands[0])
        if snap := match_grid_snap(term):
            name = "sum on grid" if snap.is_sum else "snap to grid"
            return name, self.make(snap.operand), make_constant_shape(snap.unit)
        if search := match_search(term):
            inner, lists = self._enter_loop(search.loop)
            loop = make_loop_shape(self.depth, lists, TRUE, inner.make_branch(search.test))
            return "all" if search.is_universal else "any", loop
        return (operator, *map(self.make, operands))

    def _enter_loop(self, loop: IrExpression) -> tuple[Self, list[Shape]]:
        lists = {name: self.make(source) for name, source in get_lists(loop).items()}
        entries = {name: make_entry_shape(self.depth, items) for name, items in lists.items()}
        return replace(self.enter(1), locals={**self.locals, **entries}), [*lists.values()]


def make_shape(term: IrExpression) -> Shape:
    return TermShaper().make_branch(term)


def select_final_result(model: Model, outcome: Shape, name: str, depth: int) -> Shape:
    """Return the result `name` of the `outcome` of `model`, read within `depth` loops."""
    owner = model.owners[name]
    final = name if name in model.final else owner.name
    if model.final[1:]:
        outcome = "field", model.fields[model.final.index(final)], outcome
    return outcome if final == name else select_result(model, outcome, name, depth)


def select_result(model: Model, outcome: Shape, name: str, depth: int = 0) -> Shape:
    """Return the result `name` of the `outcome` of its decision, read within `depth` loops."""
    owner = model.owners[name]
    may_be_blank = isinstance(owner.innermost, RuleSet) and owner.innermost.blank_in_gaps
    return _select(outcome, owner.shape, name, depth, may_be_blank)


def _select(value: Shape, shape: nesting.Shape, name: str, depth: int, may_be_blank: bool) -> Shape:
    if isinstance(shape, str):
        return value
    if isinstance(shape, nesting.ListShape):
        entry = make_entry_shape(depth, value)
        item = _select(entry, shape.item, name, depth + 1, may_be_blank)
        return value if item is entry else ("tuple", make_loop_shape(depth, [value], TRUE, item))
    fields = dict(zip(make_field_names(shape.fields), shape.fields.values(), strict=True))
    key = next(key for key, inner in fields.items() if name in list_scalar_names(inner))
    selected = _select(("field", key, value), fields[key], name, depth, may_be_blank)
    return (Intrinsic.IF, (Intrinsic.IS_BLANK, value), NULL, selected) if may_be_blank else selected
