"""Lowers formulas, and the built-in functions that they call.

A `LET`, and a call whose outcome is read more than once, become declarations. Where no statement
can stand, as in the body of a loop, the expression around them is extracted into a function.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import get_length, make_literal, make_refusal
from rulegen.backend.lowering.outcomes import PACK, convert_to_list, read_result
from rulegen.backend.lowering.scopes import Scope, convert_term_type, list_free_variables
from rulegen.datatypes.types import (
    BOOLEAN,
    INTEGER,
    NUMBER,
    TEXT,
    DataType,
    IntegerType,
    ListType,
)
from rulegen.expr.arithmetic import SHORT_SUM_LENGTH
from rulegen.expr.denominators import ONE
from rulegen.expr.equivalences import NATIVE_SPLIT, get_lists, match_lookup, match_search
from rulegen.expr.grids import match_grid_snap
from rulegen.expr.ir import (
    POSITIONS,
    TRUE,
    Intrinsic,
    IrExpression,
    make_call,
    make_if,
    make_variable,
)
from rulegen.expr.ir import compare as make_comparison
from rulegen.expr.library.prelude import (
    CALENDAR_DEFINITIONS,
    get_definition,
    is_prelude_call,
    snap_to_decimal,
)
from rulegen.model.names import make_identifier

_LEAVES = {Intrinsic.NAME, Intrinsic.LOCAL, Intrinsic.CONSTANT}
_PASSED_OPERANDS: Mapping[str, slice] = {
    **dict.fromkeys((Intrinsic.ITEM, Intrinsic.FLATTEN, Intrinsic.DISTINCT), slice(1)),
    Intrinsic.SORT: slice(1, None),
    Intrinsic.LIST: slice(None),
}
"""The operands whose nulls an operator passes on to its value."""


class Signature(NamedTuple):
    """How a function of the spec is called."""

    identifier: str
    return_type: DataType


class FormulaLowering:
    """`allocate_name` returns a name that no other function of the module has."""

    def __init__(self, allocate_name: Callable[[str], str], can_index_text: bool) -> None:
        self.allocate_name, self.can_index_text = allocate_name, can_index_text
        self.signatures: dict[str, Signature] = {}
        self._helpers: dict[tuple[str, object], ir.Function] = {}
        self._extracted: list[ir.Function] = []

    @property
    def helpers(self) -> list[ir.Function]:
        """The built-in functions that have been called so far, each after those that it calls."""
        return [*self._helpers.values()]

    def take_extracted(self) -> list[ir.Function]:
        """Return the functions that have been extracted since the last call."""
        functions, self._extracted = self._extracted, []
        return functions

    def lower_block(self, term: IrExpression, outer: Scope) -> list[ir.Statement]:
        """Return statements that return `term`. Conditionals in tail position become `if`s."""
        scope = outer.enter(term)
        while term.operator in {Intrinsic.IF, Intrinsic.LET}:
            if term.operator is Intrinsic.LET:
                scope, term = self._bind_local(term, scope), term.operands[1]
                continue
            condition, then, term = term.operands
            test = self._lower(condition, scope)
            scope.block.append(ir.If(test, self.lower_block(then, scope.assume(condition))))
            scope = replace(scope.assume(condition, False), term=term)
        if term.operator is Intrinsic.REFUSE:
            return [*scope.block, make_refusal(make_literal(term.value))]
        value = self._lower(term, scope)
        return [*scope.block, ir.Return(value)]

    def lower_expression(self, term: IrExpression, outer: Scope) -> ir.Expression:
        """Return an expression for `term` that needs no statement before it."""
        if term.operator is Intrinsic.CONSTANT:
            return ir.Literal(term.type, term.value)
        scope = outer.enter_expression(term)
        return self.extract_function(self._lower(term, scope), scope)

    def extract_function(self, value: ir.Expression, scope: Scope) -> ir.Expression:
        """Return `value`, or the call of a new function for it if `scope` has statements."""
        if not scope.block:
            return value
        body = [*scope.block, ir.Return(value)]
        parameters = list_free_variables(body)
        role = "item" if scope.loop_identifiers else "value"
        name = self.allocate_name(f"_compute_{scope.owner}_{role}")
        narrowed = frozenset(parameter.name for parameter in parameters)
        self._extracted.append(ir.Function(name, parameters, value.type, (), body, (), narrowed))
        return ir.Call(value.type, name, parameters)

    def declare_term(self, text: str, term: IrExpression, scope: Scope) -> ir.Expression:
        """Return a variable that holds `term`, which is named after `text` if it is a new one."""
        value = self._lower(term, scope)
        return value if term.operator in _LEAVES else scope.declare(text, value)

    def _declare_groups(self, terms: Sequence[IrExpression], scope: Scope) -> Scope:
        """Return `scope` with an index for each list that `terms`, of a loop, filter by a key."""
        groups = dict(scope.groups)
        for lookup in map(match_lookup, (*term.walk() for term in terms)):
            if lookup and lookup.grouping not in groups:
                keys, values = (scope.names[name] for name in lookup.grouping)
                type = ir.GroupsType(values.type, ir.get_item_type(keys.type))
                index = ir.Apply(type, Operation.GROUP, [keys, values])
                groups[lookup.grouping] = scope.declare(" by ".join(lookup.grouping[::-1]), index)
        return replace(scope, groups=groups)

    def _declare_characters(self, loop: IrExpression, scope: Scope) -> Scope:
        """Return `scope` with the code points of each text whose positions `loop` visits."""
        characters = dict(scope.characters)
        for term in loop.operands[2].walk() if loop.operands[2].value == POSITIONS else ():
            match term.operator, term.operands:
                case Intrinsic.LENGTH, [text] if (
                    text.type is TEXT and text.operator in _LEAVES and text not in characters
                ):
                    operands = [self._lower(text, scope)]
                    value = ir.Apply(ir.SequenceType(TEXT), Operation.SPLIT_CHARACTERS, operands)
                    characters[text] = scope.declare("characters", value)
        return replace(scope, characters=characters)

    def _bind_local(self, term: IrExpression, scope: Scope) -> Scope:
        return scope.bind_local(term.value, self.declare_term(term.value, term.operands[0], scope))

    def _lower(self, term: IrExpression, scope: Scope) -> ir.Expression:
        """Return the expression for `term`, and add the declarations that it needs to `scope`."""
        match term.operator:
            case Intrinsic.NAME:
                return scope.names[term.value]
            case Intrinsic.LOCAL:
                return scope.locals[term.value]
            case Intrinsic.CONSTANT:
                return ir.Literal(term.type, term.value)
            case Intrinsic.REFUSE:
                return ir.Apply(term.type, Intrinsic.REFUSE, [make_literal(term.value)])
            case Intrinsic.LET:
                return self._lower(term.operands[1], self._bind_local(term, scope))
            case Intrinsic.IF:
                return self._lower_conditional(term, scope)
            case Intrinsic.AND | Intrinsic.OR:
                return self._lower_connective(term, scope)
            case Intrinsic.FOR:
                return self._lower_loop(term, scope)
            case Intrinsic.CALL:
                return self._lower_call(term, scope)
            case Intrinsic.LENGTH if characters := scope.characters.get(term.operands[0]):
                return get_length(characters)
            case Intrinsic.SUBSTRING if term.operands[2] == ONE and (
                characters := scope.characters.get(term.operands[0])
            ):
                position = self._lower(term.operands[1], scope)
                return ir.Apply(TEXT, Operation.GET_CHARACTER, [characters, position])
        if snap := match_grid_snap(term):
            operation = Operation.SUM_ON_GRID if snap.is_sum else Operation.SNAP_TO_GRID
            operands = self._lower(snap.operand, scope), make_literal(snap.unit)
            return ir.Apply(term.type, operation, operands)
        if search := match_search(term):
            inner, variables, lists = self._enter_loop(search.loop, scope)
            test = self.lower_expression(search.test, inner)
            return ir.Quantifier(BOOLEAN, variables, lists, test, search.is_universal)
        return self._apply(term, [self._lower(operand, scope) for operand in term.operands], scope)

    def _apply(
        self, term: IrExpression, operands: list[ir.Expression], scope: Scope
    ) -> ir.Expression:
        """Return the operator of `term` applied to the lowered `operands`."""
        operator, type = term.operator, term.type
        if operator == PACK:
            if isinstance(type, ir.StructType):
                return ir.MakeStruct(type, operands)
            return convert_to_list(operands[0], type)
        if operator == NATIVE_SPLIT:
            return ir.Apply(convert_term_type(type), Operation.SPLIT_TEXT, operands)
        if not isinstance(operator, Intrinsic) or operator is Intrinsic.SUM_DECIMALS:
            return ir.Call(type, self._require_helper(term).name, operands)
        if operator in _PASSED_OPERANDS:
            pairs = [*zip(term.operands, operands, strict=True)][_PASSED_OPERANDS[operator]]
            type = convert_term_type(type, any(scope.may_be_null(*pair) for pair in pairs))
        match operator, operands:
            case Intrinsic.RANGE, [_, length] if term.value == POSITIONS:
                return ir.Apply(convert_term_type(type), Operation.LIST_POSITIONS, [length])
            case Intrinsic.RANGE, _:
                type = convert_term_type(type)
            case Intrinsic.SUM, _ if type is INTEGER:
                return ir.Apply(type, Operation.SUM_INTEGERS, operands)
            case Intrinsic.LENGTH, [
                ir.Comprehension(
                    _, variables, lists, ir.Literal(IntegerType(), 1), ir.Expression() as test
                )
            ]:
                return ir.Count(type, variables, lists, test)
            case Intrinsic.DISTINCT, [keys] if groups := scope.find_groups(keys):
                return ir.Apply(type, Operation.LIST_KEYS, [groups])
            case Intrinsic.BISECT, [key]:
                operands = [ir.Literal(ListType(term.operands[0].type), term.value), key]
            case Intrinsic.ITEM, [items, ir.Literal(_, position)]:
                index = ir.Literal(INTEGER, position - 1)
                return ir.Apply(type, Operation.GET_ENTRY, [items, index])
        return ir.Apply(type, operator, operands)

    def _lower_conditional(self, term: IrExpression, scope: Scope) -> ir.Expression:
        condition, *branches = term.operands
        operands, is_nullable = [self._lower(condition, scope)], False
        for branch, holds in zip(branches, (True, False), strict=True):
            inner = scope.assume(condition, holds)
            operands.append(self.lower_expression(branch, inner))
            is_nullable |= inner.may_be_null(branch, operands[-1])
        is_packed = isinstance(term.type, ListType) and any(x.operator == PACK for x in term.walk())
        type = term.type if is_packed else convert_term_type(term.type, is_nullable)
        return ir.Apply(type, Intrinsic.IF, operands)

    def _lower_connective(self, term: IrExpression, scope: Scope) -> ir.Expression:
        """Lower an `AND` or an `OR`, whose later operands can read what an earlier one declares."""
        operator = Intrinsic(term.operator)
        tests = [self._lower(term.operands[0], scope)]
        for index, operand in enumerate(term.operands[1:], 1):
            scope = scope.assume(term.operands[index - 1], operator is Intrinsic.AND)
            is_last = index == len(term.operands) - 1
            if not is_last and any(node.operator is Intrinsic.CALL for node in operand.walk()):
                rest = make_call(operator, BOOLEAN, *term.operands[index:])
                tests.append(self.lower_expression(rest, scope))
                break
            tests.append(self.lower_expression(operand, scope))
        return ir.Apply(BOOLEAN, operator, tests)

    def _enter_loop(
        self, loop: IrExpression, scope: Scope
    ) -> tuple[Scope, list[ir.Variable], list[ir.Expression]]:
        """Return the scope within the `FOR` term `loop`, its variables, and its lists."""
        scope = self._declare_groups(loop.operands[:2], scope)
        if not self.can_index_text:
            scope = self._declare_characters(loop, scope)
        lists = {name: self._lower(source, scope) for name, source in get_lists(loop).items()}
        inner, variables = scope.allocate_entries(lists)
        inner = replace(inner, locals={**scope.locals, **variables})
        return inner, [*variables.values()], [*lists.values()]

    def _lower_loop(self, term: IrExpression, scope: Scope) -> ir.Expression:
        condition, body = term.operands[:2]
        if (lookup := match_lookup(term)) and (groups := scope.groups.get(lookup.grouping)):
            operands = groups, self._lower(lookup.key, scope)
            return ir.Apply(ir.get_item_type(groups.type), Operation.GET_GROUP, operands)
        inner, variables, lists = self._enter_loop(term, scope)
        test = None if condition == TRUE else self.lower_expression(condition, inner)
        inner = inner.assume(condition)
        value = self.lower_expression(body, inner)
        item_type = value.type if inner.may_be_null(body, value) else ir.strip_nullable(value.type)
        return ir.Comprehension(ir.SequenceType(item_type), variables, lists, value, test)

    def _lower_call(self, term: IrExpression, scope: Scope) -> ir.Expression:
        function, result = term.value
        identifier, type = self.signatures[function.name]
        key = function.name, term.operands, *(scope.locals[n] for n in sorted(term.free_locals))
        outcome: ir.Expression | None = scope.calls.get(key)
        if outcome is None:
            outcome = ir.Call(type, identifier, [self._lower(x, scope) for x in term.operands])
            is_tested = isinstance(read_result(outcome, function.result, result), ir.Apply)
            if is_tested or _count_calls(scope.term, term) > 1:
                outcome = scope.calls[key] = scope.declare(f"{function.name} result", outcome)
        return read_result(outcome, function.result, result)

    def _require_helper(self, call: IrExpression) -> ir.Function:
        key = call.operator, call.value
        if key not in self._helpers:
            helper = self._lower_helper(call) if is_prelude_call(call) else self._build_sum()
            self._helpers[key] = helper
        return self._helpers[key]

    def _lower_helper(self, call: IrExpression) -> ir.Function:
        name, definition = call.operator, get_definition(call)
        identifier = f"_{name.replace(' ', '_')}"
        if name in CALENDAR_DEFINITIONS:
            identifier = self.allocate_name(f"{identifier}_in_{make_identifier(call.value.name)}")
        variables = {key: ir.Variable(type, key) for key, type in definition.parameters.items()}
        body = self.lower_block(definition.body, Scope.from_parameters(name, variables))
        parameters, return_type = [*variables.values()], definition.body.type
        return ir.Function(identifier, parameters, return_type, [definition.doc], body)

    def _build_sum(self) -> ir.Function:
        """Return the function that computes what `arithmetic.sum_decimals` does."""
        names = "number", "result", "size", "count"
        variables = {name: ir.Variable(NUMBER, name) for name in names}
        scope = Scope.from_parameters("total", variables)
        number, result, size, count = (make_variable(name, NUMBER) for name in names)
        increments = {
            "result": result + number,
            "size": size + make_call(Intrinsic.ABS, NUMBER, number),
            "count": count + 1,
        }
        numbers, zero = ir.Variable(ir.IterableType(NUMBER), "numbers"), ir.Literal(NUMBER, 0.0)
        loop = [ir.Assign(variables[n], self._lower(t, scope)) for n, t in increments.items()]
        is_long = make_comparison(count, ">", SHORT_SUM_LENGTH)
        total = snap_to_decimal(result, make_if(is_long, size * (count / SHORT_SUM_LENGTH), size))
        body = [
            *(ir.Declare([variables[name]], zero, is_mutable=True) for name in increments),
            ir.ForEach(variables["number"], numbers, loop),
            *self.lower_block(total, scope),
        ]
        doc = "Add in order, and allow for an error that grows with the count."
        return ir.Function("_total", [numbers], NUMBER, [doc], body)


def _count_calls(region: IrExpression, call: IrExpression) -> int:
    """Return how many operands within `region` call the function of `call` with its arguments."""
    operands: Sequence[IrExpression] = [*node.operands for node in region.walk()]
    return sum(
        operand.operator is Intrinsic.CALL
        and operand.value.function.name == call.value.function.name
        and operand.operands == call.operands
        for operand in operands
    )
