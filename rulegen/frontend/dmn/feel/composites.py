"""Builds the operations on lists and contexts, which FEEL text and boxed expressions share.

A list in FEEL can be null, and one in rulegen cannot. So such a list is a `nullable` node, whose
condition each operation moves outward, until a scalar or an outcome is null under it.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from rulegen.data.cells.scalars import quote
from rulegen.datatypes.types import BOOLEAN
from rulegen.errors import RulegenError
from rulegen.expr.arithmetic import MAX_RANGE_LENGTH
from rulegen.expr.parsing.lexer import MAX_FORMULA_LENGTH
from rulegen.expr.parsing.printer import print_expression
from rulegen.expr.parsing.syntax import (
    NULL,
    AstNode,
    is_null,
    join_conditions,
    make_literal,
    make_name,
    make_node,
)
from rulegen.expr.type_checker import infer_type
from rulegen.frontend.dmn.datatypes.items import Item
from rulegen.frontend.dmn.datatypes.shapes import (
    create_field_error,
    get_innermost_shape,
    get_item_shape,
    remove_null,
)
from rulegen.frontend.dmn.feel.guards import make_empty_test
from rulegen.frontend.dmn.feel.no_match import find_nullable_table, list_no_match_tests
from rulegen.frontend.dmn.feel.scope import FeelScope
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import (
    REFUSED,
    Function,
    Record,
    Value,
    create_unsupported_error,
)

TRUE, FALSE, ZERO, ONE = map(make_literal, (True, False, 0.0, 1.0))
_MAX_REPEATED_SIZE = 12

type Guarded = tuple[list[AstNode], AstNode]
"""The conditions under which a value is null, and the value where none of them is true."""
type Reader = Callable[[FeelScope], Value]
"""Reads a subexpression in the scope that a loop or a filter gives it."""


def to_node(value: Value) -> AstNode:
    """Return `value` as an expression. A context becomes a record."""
    if isinstance(value, Function):
        raise create_unsupported_error(f"the function {quote(value.name)} as a value")
    if isinstance(value, AstNode):
        return value
    return AstNode("record", tuple(map(to_node, value.members.values())), (*value.members,))


def _has_more_nodes(node: AstNode, count: int) -> bool:
    return any(islice(node.walk(), count, None))


def check_size(value: Value) -> Value:
    """Return `value`, unless the copies of local definitions in it have made it too large."""
    for member in value.members.values() if isinstance(value, Record) else ():
        check_size(member)
    if isinstance(value, AstNode) and _has_more_nodes(value, MAX_FORMULA_LENGTH):
        problem = f"this is past rulegen's limit of {MAX_FORMULA_LENGTH:,} operators in a formula"
        raise RulegenError(problem, "Make some of its context entries decisions.")
    return value


class CompositeBuilder:
    """With `element`, the expression being read, a large list gets a step of its own."""

    def __init__(self, scope: FeelScope, element: Element | None = None) -> None:
        self._element = element
        self.scope, self.graph, self.shapes = scope, scope.graph, scope.graph.shapes
        self.engine = scope.dmn_file.engine

    # Null conditions and conversions

    def to_node(self, value: Value) -> AstNode:
        if isinstance(value, Record) and self.graph.find_list_table(value):
            return make_name(value.table_name)
        return to_node(value)

    def split_guard(self, node: AstNode) -> Guarded:
        """Separate the null conditions from `node`, a list or a record."""
        if node.operator == "nullable":
            return [node.operands[0]], node.operands[1]
        is_local = node.operator == "name" and node.value in self.shapes.locals
        if is_local and self.shapes.is_nullable_record(self.shapes.get(node)):
            return [make_node("=", node, NULL)], node
        table = self.graph.find_list_table(node)
        if table and table.without_match == "default":
            problem = (
                f"the engine returns the default of {quote(table.name)} as an item, not as a list"
            )
            raise RulegenError(problem, "Remove the default output, and test the result for null.")
        return [make_empty_test(node)] if table and table.without_match == "null" else [], node

    def guard(self, conditions: Iterable[AstNode], node: AstNode) -> AstNode:
        """Return `node`, or null where one of `conditions` is true."""
        if not (conditions := [*conditions]):
            return node
        if node.operator == "nullable":
            conditions, node = [*conditions, node.operands[0]], node.operands[1]
        return make_node("nullable", join_conditions("or", dict.fromkeys(conditions)), node)

    def to_list(self, value: Value) -> Guarded:
        """Return `value` as a list. FEEL takes any other value for the list of just that value."""
        if is_null(node := self.to_node(value)):
            return [TRUE], make_node("list")
        if self.shapes.is_list(node):
            conditions, items = self.split_guard(node)
            is_small = not _has_more_nodes(items, _MAX_REPEATED_SIZE)
            is_literal = items.operator in {"list", "append", "concatenate"}
            # A null condition may repeat the list.
            return conditions, items if is_small or is_literal else self.share(items)
        self.shapes.infer_list(node)
        return [self.test_null(node)], make_node("list", node)

    def collect_arguments(self, arguments: Sequence[Value]) -> Guarded:
        """Return the list that a function takes as its one argument, or else as several."""
        nodes = [*map(self.to_node, arguments)]
        return self.to_list(make_node("list", *nodes) if nodes[1:] else nodes[0])

    def share(self, items: AstNode) -> AstNode:
        """Return the name of a step for the list `items`, or else `items` if it can have none."""
        if (
            not self._element
            or items.operator == "name"
            or "?" in items.names
            or self.shapes.find_free_locals(items)
        ):
            return items
        name = self.graph.reserve_name(f"{self.scope.decision} items")
        return self.graph.add_formula(name, items, self._element)

    def build_list(self, items: Sequence[AstNode]) -> AstNode:
        """Return the list of `items`. One that is too long for a formula is joined from steps."""
        chunks: list[list[AstNode]] = [[]]
        length = 0
        for item in items:
            length += (item_length := len(print_expression(item)) + len(", "))
            if length > MAX_FORMULA_LENGTH // 2 and chunks[-1]:
                chunks.append([])
                length = item_length
            chunks[-1].append(item)
        lists = [make_node("list", *chunk) for chunk in chunks]
        return (
            self.share(make_node("concatenate", *map(self.share, lists))) if lists[1:] else lists[0]
        )

    def to_item(self, node: AstNode) -> AstNode:
        """Return `node` as a single value. FEEL takes a list of one item for that item."""
        if not self.shapes.is_list(node):
            return node
        conditions, items = self.split_guard(node)
        conditions.append(make_node("!=", make_node("count", items), ONE))
        return self.guard(conditions, make_node("index", items, ONE))

    def convert(self, value: Value, declared: Item) -> Value:
        """Return `value` as a list or as a single value, if that is its `declared` type."""
        if value in (REFUSED, NULL) or isinstance(value, Function):
            return value
        if declared.depth and not self.shapes.is_list(self.to_node(value)):
            return self.guard(*self.to_list(value))
        is_scalar = declared.type and not declared.depth and isinstance(value, AstNode)
        if is_scalar and not self.graph.find_list_table(value):
            return self.to_item(self.to_node(value))
        return value

    def to_position(self, node: AstNode) -> Guarded:
        conditions = [make_node("is null", node)]
        if not self.engine.truncates_positions:
            conditions.append(make_node("is fraction", node))
        return conditions, make_node("integer", node)

    def test_null(self, node: AstNode) -> AstNode:
        conditions = self.split_guard(node)[0] if self.shapes.is_composite(node) else []
        return conditions[0] if conditions else make_node("is null", node)

    def compare_with_null(self, sign: str, node: AstNode) -> AstNode:
        """Return `node = null` or `node != null`, as `sign` says, for a list or a record."""
        if table := find_nullable_table(self.graph, node):
            for row in zip(*(output.cells for output in table.outputs), strict=True):
                if not any(x and x.syntax.operator == "constant" and x.syntax != NULL for x in row):
                    problem = f"rulegen cannot tell a gap in {quote(table.name)} from null outputs"
                    raise RulegenError(
                        problem, "Add a constant output, or test one of the outputs."
                    )
        if not (conditions := self.split_guard(node)[0] or list_no_match_tests(self.graph, node)):
            return make_node(sign, node, NULL)
        return conditions[0] if sign == "=" else _negate(conditions[0])

    # Operations

    def choose(self, condition: AstNode, then: AstNode, otherwise: AstNode) -> AstNode:
        """Return `if condition then ... else ...`."""
        if not any(map(self.shapes.is_composite, (then, otherwise))):
            return make_node("if", condition, then, otherwise)
        if any(map(self.shapes.is_list, (then, otherwise))):
            for branch in (x for x in (then, otherwise) if not self.shapes.is_composite(x)):
                self.shapes.infer_list(branch)
        tests, branches = [], []
        for branch, excluded in (then, _negate(condition)), (otherwise, condition):
            conditions, branch = ([TRUE], NULL) if is_null(branch) else self.split_guard(branch)
            conditions = conditions or list_no_match_tests(self.graph, branch)
            tests.append(next((test for test in conditions if test != excluded), FALSE))
            branches.append(branch)
        present = [branch for branch in branches if not is_null(branch)]
        result = make_node("if", condition, *present) if present[1:] else present[0]
        is_nullable = tests != [FALSE, FALSE]
        return self.guard([make_node("if", condition, *tests)] if is_nullable else [], result)

    def select_field(self, value: Value, key: str) -> Value:
        """Return `value.key`."""
        if value == REFUSED:
            return value
        if isinstance(value, Record):
            if key not in value.members:
                raise create_field_error(key, [*value.members])
            return value.members[key]
        conditions, node = self.split_guard(to_node(value))
        self.shapes.select_field(shape := self.shapes.get(node), key)
        if node.operator == "name" and node.value in self.graph.inputs and shape == node:
            return self.guard(conditions, self.shapes.add_field(node.value, key))
        field = AstNode("path", (node,), key)
        if not self.shapes.is_composite(field):
            # A scalar field of a null record, or of an item that the list lacks, needs no guard.
            is_item = node.operator == "index" and node.operands[1].operator == "integer"
            redundant = list_range_errors(*node.operands) if is_item else []
            tests = (*_list_disjuncts(condition) for condition in conditions)
            conditions = [x for x in tests if x not in {*redundant, make_node("=", node, NULL)}]
        elif self.shapes.is_nullable_record(self.shapes.select_field(remove_null(shape), key)):
            conditions.append(make_node("=", field, NULL))
        return self.guard(conditions, field)

    def select_item(self, items: AstNode, position: AstNode) -> AstNode:
        """Return the item of the list `items` at `position`, or null if there is none."""
        conditions, position = self.to_position(position)
        if self.shapes.is_composite(item := make_node("index", items, position)):
            conditions += list_range_errors(items, position)
            if self.shapes.is_nullable_record(get_item_shape(self.shapes.get(items))):
                conditions.append(make_node("=", item, NULL))
        return self.guard(conditions, item)

    def filter(self, source: Value, read_test: Reader, has_open_fields: bool = True) -> AstNode:
        """Return `source[test]`, where the test is a condition on each item or a position."""
        if source == REFUSED:
            return REFUSED
        conditions, items = self._to_source(source)
        shape = get_item_shape(self.shapes.get(items))
        item = self.shapes.add_local("item", shape)
        names = {"item": lambda: item} | {
            key: lambda key=key: self.select_field(item, key)
            for key in self.shapes.list_keys(shape)
        }
        is_open = has_open_fields and self.shapes.list_open_inputs(shape)
        test = self.to_node(read_test(self.scope.enter_filter(names, item if is_open else None)))
        if item.value in test.names or self._is_boolean(test):
            return self.guard(conditions, AstNode("filter", (items, test), (item.value,)))
        return self.guard(conditions, self.select_item(items, self.to_item(test)))

    def _is_boolean(self, node: AstNode) -> bool:
        shape, inputs = self.shapes.get(node), self.graph.inputs
        declared = {x: type for x in shape.names if x in inputs and (type := inputs[x].item.type)}
        return infer_type(shape, declared) is BOOLEAN

    def _to_source(self, value: Value) -> Guarded:
        """Return the list that a loop or a filter iterates over."""
        if isinstance(value, AstNode) and value.operator == "through":
            return self._build_range(*value.operands)
        conditions, items = self.to_list(value)
        if not (conditions and self.engine.iterates_over_null):
            return conditions, items
        if items.operands == (value,):
            return [], items
        return [], make_node("if", conditions[0], make_node("list", NULL), items)

    def _build_range(self, first: AstNode, last: AstNode) -> Guarded:
        """Return the integers from `first` to `last`, which count down if `last` is less."""

        def count_up(*ends: AstNode) -> AstNode:
            number = self.shapes.add_local("i", ZERO)
            source = make_node("through", *(make_node("integer", end) for end in ends))
            return AstNode("for", (source, number), (number.value,))

        numbers, descending = count_up(first, last), make_node("reverse", count_up(last, first))
        fractions = [make_node("is fraction", end) for end in (first, last)]
        if isinstance(first.value, float) and isinstance(last.value, float):
            return fractions, descending if last.value < first.value else numbers
        numbers = make_node("if", make_node("<", last, first), descending, numbers)
        distance = make_node("abs", make_node("-", last, first))
        is_long = make_node(">=", distance, make_literal(float(MAX_RANGE_LENGTH)))
        problem = f"A range has whole ends, and at most {MAX_RANGE_LENGTH:,} numbers."
        checked = AstNode("checked", (make_node("or", *fractions, is_long), numbers), problem)
        return [*(make_node("is null", end) for end in (first, last)), *fractions], checked

    def loop(
        self, operator: str, variables: Sequence[tuple[str, Reader]], read_body: Reader
    ) -> AstNode:
        """Return a `for`, a `some` or an `every` over the source of each of `variables`."""
        scope, conditions, names, sources = self.scope, list[AstNode](), list[str](), []
        for stem, read_source in variables:
            if (source := read_source(scope)) == REFUSED:
                return REFUSED
            tests, items = self._to_source(source)
            if any(name in test.names for test in tests for name in names):
                tests, items = [], self.guard(tests, items)
            local = self.shapes.add_local(stem, get_item_shape(self.shapes.get(items)))
            conditions += tests
            names.append(local.value)
            sources.append(items)
            scope = scope.bind({stem: local})
        if operator == "for" and "partial" not in scope.names:
            scope = scope.bind_lazily({"partial": _refuse_partial})
        body = self.to_node(read_body(scope))
        if operator != "for" and self.engine.skips_null_conditions:
            body = make_node("get or else", body, FALSE if operator == "some" else TRUE)
        return self.guard(conditions, AstNode(operator, (*sources, body), (*names,)))

    def has_field(self, value: Value, key: str) -> bool:
        """Return whether `value`, or each item of it, is known to be a context with `key`."""
        shape = get_innermost_shape(self.shapes.get(self.to_node(value)))
        return key in self.shapes.list_keys(shape)


def list_range_errors(items: AstNode, position: AstNode) -> list[AstNode]:
    """Return the conditions under which `items` has no `position`, an `integer` node."""
    count = make_node("count", items)
    if isinstance(number := position.operands[0].value, float) and abs(number) >= 1:
        return [make_node("<", count, make_literal(abs(number) // 1))]
    return [make_node("=", position, ZERO), make_node(">", make_node("abs", position), count)]


def _list_disjuncts(condition: AstNode) -> list[AstNode]:
    if condition.operator != "or":
        return [condition]
    return [*_list_disjuncts(operand) for operand in condition.operands]


def _negate(condition: AstNode) -> AstNode:
    if condition.operator == "not":
        return condition.operands[0]
    if sign := {"=": "!=", "!=": "="}.get(condition.operator):
        return make_node(sign, *condition.operands)
    return make_node("not", condition)


def _refuse_partial() -> Value:
    raise create_unsupported_error("`partial`, the results so far of a `for` loop")
