"""Lowers a formula's AST to the IR, and has the type checker check each call on the way.

Within `if x != null then ...`, x is known to be non-null, so its guards are omitted there.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.datatypes.shapes import RecordShape
from rulegen.datatypes.types import BOOLEAN, NULL_TYPE, ListType
from rulegen.errors import suggest_match
from rulegen.expr import hoisting, ir
from rulegen.expr.denominators import choose_denominator
from rulegen.expr.errors import FormulaError
from rulegen.expr.ir import FALSE, TRUE, IrExpression, make_and, make_if, make_or, negate
from rulegen.expr.library.builtins import BUILTINS, PROPERTIES
from rulegen.expr.library.operations import has_blank, lower_and, lower_intrinsic, lower_not
from rulegen.expr.lists import aggregates, columns, construction, loops, values
from rulegen.expr.lists.calls import lower_function_call
from rulegen.expr.lists.mentions import Mention
from rulegen.expr.lists.paths import has_fields, select_path
from rulegen.expr.lists.values import ListValue, RecordValue, Value, get_data_type
from rulegen.expr.parsing.arguments import order_arguments
from rulegen.expr.parsing.syntax import (
    LOOPS,
    UNARY_TESTS,
    AstNode,
    find_key,
    list_comparisons,
    make_name,
    split_path,
)
from rulegen.expr.scopes.environment import Environment
from rulegen.expr.type_checker import Signature, check_call
from rulegen.expr.typed_ast import StaticType, TypedExpression, unify_types
from rulegen.text import escape_controls
lazy from rulegen.expr.library.macros import expand_macro, spread_list

MAX_IR_SIZE, MAX_IR_DEPTH = 20_000, 150
"""Guards repeat divisors and conditions, so nesting those multiplies the size of the IR."""


class Lowering(NamedTuple):
    """The names in scope, and what is known to hold, at one point of a formula."""

    environment: Environment = Environment()
    locals: Mapping[str, Value] = {}
    """The value of each name that a loop, a filter, a record or a builtin's definition binds."""
    facts: tuple[IrExpression, ...] = ()
    known_false: frozenset[IrExpression] = frozenset()
    """The guards that `facts` rule out."""
    loops: tuple[hoisting.Loop, ...] = ()
    views: tuple[ListValue, ...] = ()
    """The lists that those of `loops` which are in the formula run through."""
    mentions: list[Mention] | None = None
    """If given, it collects each value that the formula names."""

    def assume(self, condition: IrExpression) -> Lowering:
        """Return the lowering for the branch in which `condition` is true."""
        if condition == TRUE:
            return self
        facts = (*self.facts, *ir.split_operands(condition, "and"))
        known_false = self.known_false.union(_find_false_guards(condition))
        return self._replace(facts=facts, known_false=known_false)

    def bind(self, names: Mapping[str, Value]) -> Lowering:
        return self._replace(locals={**self.locals, **names})

    def enter_loop(self, items: ListValue, names: Mapping[str, Value]) -> Lowering:
        """Return the lowering for the body of a loop over `items`, which binds `names`."""
        loops = (*self.loops, hoisting.Loop(items.local_names, len(self.facts)))
        inner = self._replace(loops=loops, views=(*self.views, items))
        return inner.bind(names).assume(items.condition)

    def lower(self, node: AstNode) -> TypedExpression:
        """Lower `node` to one term. Of a record, that has only the condition that it is blank."""
        if isinstance(value := self.lower_value(node), TypedExpression):
            return value
        if isinstance(value, RecordValue):
            return TypedExpression(StaticType(BOOLEAN), TRUE, value.blank)
        return next(iter(columns.split_value(value, columns.find_shape("", value)).values()))

    def lower_value(self, node: AstNode) -> Value:
        try:
            value = self._lower_node(spread_list(node))
            if isinstance(value, TypedExpression):
                value = self.narrow(value)
            else:
                columns.check_size(value)
            check_term_sizes(*values.iter_terms(value))
        except FormulaError as error:
            error.offset = error.offset or node.offset
            raise
        return self._hoist(value) if self.loops else value

    def narrow(self, typed: TypedExpression) -> TypedExpression:
        """Return `typed` without the guards that are known to be false."""
        if not self.known_false or typed.blank == FALSE:
            return typed
        guards = ir.split_operands(typed.blank, "or")
        return replace(typed, blank=make_or(*(x for x in guards if x not in self.known_false)))

    def _hoist(self, value: Value) -> Value:
        """Return `value` with a mark on each list computation that a loop need not repeat."""
        if isinstance(value, RecordValue):
            return replace(value, fields={k: self._hoist(x) for k, x in value.fields.items()})
        if isinstance(value, TypedExpression):
            return self._hoist_column(value)
        sources = {k: x._replace(term=self._hoist_term(x.term)) for k, x in value.sources.items()}
        return replace(value, sources=sources)

    def _hoist_term(self, term: IrExpression) -> IrExpression:
        return self._hoist_column(TypedExpression(StaticType(term.type), term)).value

    def _hoist_column(self, typed: TypedExpression) -> TypedExpression:
        if not hoisting.is_expensive(term := typed.nullable_value):
            return typed
        if hoisting.mark_blank_test(term) in self.known_false:
            return self.narrow(hoisting.mark_value(typed))
        guard = hoisting.find_guard(term, self.loops, self.facts)
        return typed if guard is None else hoisting.mark_value(typed, guard)

    def hoist_list(self, value: Value) -> Value:
        """Return `value`, which is built once if it is a list that the innermost loop ignores."""
        if not self.loops or not isinstance(value, ListValue):
            return value
        if any(map(self.loops[-1].is_read_by, values.iter_terms(value))):
            return value
        return columns.map_columns(value, self._hoist_column)

    def _lower_node(self, node: AstNode) -> Value:
        match node.operator, node.operands:
            case "constant", _:
                return TypedExpression.from_constant(node.value)
            case "name", _:
                return self._lower_reference(node.value)
            case "group", [only]:
                return self.lower_value(only)
            case "path", [source]:
                field = self._read_field(source, node.value)
                return self._mention(field or select_path(self.lower_value(source), node.value))
            case "list", items:
                return construction.build_list([*map(self.lower_value, items)])
            case "record", _:
                return loops.lower_record(self, node)
            case "filter", [source, test]:
                return loops.lower_filter(self, source, test)
            case operator, _ if operator in LOOPS:
                return loops.lower_loop(self, node)
            case "sort", [source, precedes]:
                return loops.lower_sort(self, source, precedes)
            case "call", _:
                return self._lower_function_call(node)
            case "if", [condition, then, otherwise]:
                return self._lower_if(self.lower_value(condition), then, otherwise)
            case "and" | "or", operands:
                return self._lower_connective(node.operator, operands)
            case "in", [subject, test]:
                return self._lower_test(self.lower_value(subject), test)
            case "list contains", [AstNode("list") as test, subject]:
                if isinstance(item := self.lower_value(subject), TypedExpression):
                    return self._lower_test(item, test)
                return self._call(node.operator, self.lower_value(test), item)
            case "between", [subject, low, high]:
                test = AstNode("range", (low, high), (">=", "<="))
                return self._lower_test(self.lower_value(subject), test)
            case "not", [_, _, *_]:
                raise FormulaError("`not` takes one condition", "Join them with `and` or `or`.")
            case "lambda", _:
                remedy = "Define a function under `functions`, and call it by its name."
                raise FormulaError("`function` is only for the order of `sort`", remedy)
            case operator, _ if operator in UNARY_TESTS:
                problem = "a group, a range or a bare limit is not a value"
                remedy = "Put it after `in`, as in `x in [1..5]`, or write a list as `[a, b]`."
                raise FormulaError(problem, remedy)
        return self._call(node.operator, *map(self.lower_value, node.operands))

    def _call(self, name: str, *operands: Value) -> Value:
        """Lower a call of the builtin `name`, which may also be a field, as `d.year` is."""
        if all(isinstance(operand, TypedExpression) for operand in operands):
            return lower_builtin(name, *operands)
        if name in PROPERTIES and len(operands) == 1 and has_fields(operands[0]):
            return self._mention(select_path(operands[0], name))
        if operands[1:]:
            operands = tuple(map(self.hoist_list, operands))
        if name == "list contains" and len(operands) == 2 and isinstance(operands[0], ListValue):
            if not isinstance(operands[0].item, TypedExpression):
                return aggregates.lower_list_contains(operands[0], operands[1])
        elif name in {"=", "!="}:
            is_equal = aggregates.lower_equality(*operands)
            return is_equal if name == "=" else lower_not(is_equal)
        return lower_builtin(name, *operands)

    def _lower_function_call(self, node: AstNode) -> Value:
        name, labels = node.value
        if (function := self.environment.functions.get(name)) is None:
            problem = f"the function `{escape_controls(name)}` cannot be called here"
            raise FormulaError(problem, "Define it under `functions`. None can call itself.")
        arguments = order_arguments(name, [*function.parameters], labels, node.operands)
        operands = [self.hoist_list(self.lower_value(argument)) for argument in arguments]
        return lower_function_call(function, operands)

    def _lower_reference(self, name: str) -> Value:
        """Lower `name`, which may have fields after dots. An exact spelling wins over others."""
        if split := split_path(name, self.locals):
            return self._mention(select_path(self.locals[split[0]], split[1]))
        if (value := self.environment.read(name)) is not None:
            return self._mention(value, name)
        split = split_path(name, self.environment)
        if split and (value := self.environment.read(split[0])) is not None:
            return self._mention(select_path(value, split[1]))
        names = [*self.environment.types, *self.environment.shapes]
        key = find_key(name, self.locals) or find_key(name, {*names})
        if key and key != name:
            return self._lower_reference(key)
        problem = f"there is no field, input or decision `{escape_controls(name)}`"
        remedy = suggest_match(name, [*self.locals, *names])
        remedy += "Declare an input under `attributes`, or put text in double quotes."
        raise FormulaError(problem, remedy)

    def _read_field(self, source: AstNode, key: str) -> Value | None:
        """Return the scalar `key` of the named record `source`, without lowering the others."""
        if source.operator != "name" or split_path(source.value, self.locals):
            return None
        shape = self.environment.find_shape(source.value)
        has_field = isinstance(shape, RecordShape) and isinstance(shape.fields.get(key), str)
        return self.environment.read(f"{source.value}.{key}") if has_field else None

    def _mention(self, value: Value, name: str = "") -> Value:
        if self.mentions is not None:
            variable = name if name in self.environment.types else ""
            self.mentions.append(Mention(value, self.views, variable))
        return value

    def _lower_test(self, subject: Value, test: AstNode) -> TypedExpression:
        """Lower the unary `test` of `subject`: a limit, a range, a value, or a list of tests."""
        if test.operator in {"list", "group"}:
            failures = [lower_not(self._lower_test(subject, item)) for item in test.operands]
            return lower_not(lower_and(failures))
        if test.operator in UNARY_TESTS:
            limits = list_comparisons(test)
            return lower_and([lower_call(x, subject, self.lower_value(end)) for x, end in limits])
        if isinstance(other := self.lower_value(test), ListValue):
            return aggregates.build_scalar_list(self._call("list contains", other, subject))
        return aggregates.build_scalar_list(self._call("=", subject, other))

    def _lower_connective(self, operator: str, operands: Sequence[AstNode]) -> TypedExpression:
        lowering, conjuncts = self, []
        for operand in operands:
            _check_operands(operator, value := lowering.lower_value(operand))
            typed = aggregates.build_scalar_list(value)
            conjuncts.append(typed if operator == "and" else lower_not(typed))
            if typed.blank == FALSE:
                lowering = lowering.assume(conjuncts[-1].is_true)
        return lower_and(conjuncts) if operator == "and" else lower_not(lower_and(conjuncts))

    def _lower_if(self, test: Value, then: AstNode, other: AstNode) -> Value:
        """A blank `test` is not true, so it takes the `else`."""
        check_call("if", (get_data_type(test), NULL_TYPE, NULL_TYPE))
        holds = aggregates.build_scalar_list(test).is_true
        first = self.assume(holds).lower_value(then)
        second = self.assume(negate(holds)).lower_value(other)
        if isinstance(first, TypedExpression) and isinstance(second, TypedExpression):
            _check_operands("if", test, first, second)
            return _choose_scalar(holds, first, second)
        return construction.choose_value(holds, (first, second), _choose_scalar)


def _choose_scalar(
    holds: IrExpression, first: TypedExpression, second: TypedExpression
) -> TypedExpression:
    blank = make_or(make_and(holds, first.blank), make_and(negate(holds), second.blank))
    value = make_if(holds, first.snapped, second.snapped)
    denominator = choose_denominator(holds, first.kind.denominator, second.kind.denominator)
    if TRUE in (first.blank, second.blank):
        present = second if first.blank == TRUE else first
        value, denominator = present.snapped, present.kind.denominator
    kind = unify_types(first.kind, second.kind).with_denominator(denominator)
    tail = make_if(holds, first.nullable_value, second.nullable_value)
    return TypedExpression(kind, value, blank, tail=tail)


def check_term_sizes(*terms: IrExpression) -> None:
    if any(term.size > MAX_IR_SIZE or term.depth > MAX_IR_DEPTH for term in terms):
        nodes = (*term.walk() for term in terms if term.size <= MAX_IR_SIZE)
        if any(node.operator is ir.Intrinsic.CALL for node in nodes):
            problem = (
                f"this is past rulegen's limit of {MAX_IR_DEPTH} levels, "
                "with those of the functions that it calls"
            )
            remedy = "Nest fewer calls: compute an inner one in a decision, and pass its result."
            raise FormulaError(problem, remedy)
        problem = "this is past rulegen's limit on nested divisions and conditions"
        raise FormulaError(problem, "Make its parts decisions of their own.")


def _check_operands(operator: str, *operands: Value) -> Signature:
    return check_call(operator, tuple(map(get_data_type, operands)))


def lower_call(name: str, *operands: Value) -> TypedExpression:
    """Type-check and lower a call of the builtin `name`, with each list as one term."""
    views = (columns.view_column(x) if isinstance(x, TypedExpression) else x for x in operands)
    return aggregates.build_scalar_list(lower_builtin(name, *views))


def lower_builtin(name: str, *operands: Value) -> Value:
    """Type-check and lower a call of the builtin `name`."""
    signature, is_strict = _check_operands(name, *operands), not BUILTINS[name].handles_null
    for operand, parameter in zip(operands, signature.parameters, strict=True):
        if values.is_null(operand) and (is_strict or isinstance(parameter, ListType)):
            return TypedExpression.from_constant(None)
    if isinstance(implementation := signature.overload.implementation, ir.Intrinsic):
        scalars = map(aggregates.build_scalar_list, operands)
        return lower_intrinsic(implementation, signature.result, *scalars)
    if callable(implementation):
        return implementation(*operands)
    guards = [*map(_find_blank, operands)] if is_strict else []
    arguments = {
        str(index): values.map_scalars(x, lambda y: _with_blank(y, FALSE)) if is_strict else x
        for index, x in enumerate(operands)
    }
    body = expand_macro(implementation, signature, [*map(make_name, arguments)])
    result = Lowering(locals=arguments).lower(body)
    return _with_blank(result, make_or(*guards, result.blank))


def _find_blank(value: Value) -> IrExpression:
    """Return where `value` is blank, or is a list with a blank item."""
    typed = aggregates.build_scalar_list(value)
    return has_blank(typed) if typed.kind.is_list else typed.blank


def _with_blank(typed: TypedExpression, blank: IrExpression) -> TypedExpression:
    return typed if blank == typed.blank else replace(typed, blank=blank, truth=None, tail=None)


def _find_false_guards(condition: IrExpression) -> Iterator[IrExpression]:
    """Yield the null tests and zero tests that are false where `condition` is true."""
    for part in ir.split_operands(condition, "and"):
        yield negate(part)
        if part.operator in ir.COMPARISONS:
            subject, limit = part.operands
            is_number = limit.operator == "constant" and limit.type.is_numeric
            if is_number and not ir.COMPARISONS[part.operator](0, limit.value):
                yield ir.compare(subject, "==", 0)
