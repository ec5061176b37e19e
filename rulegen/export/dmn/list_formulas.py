"""The operations of a formula that take or give lists and records, as FEEL text."""

from collections.abc import Iterator, Sequence

from rulegen.datatypes.shapes import ListShape, Shape, get_shape_name, iter_columns
from rulegen.export.dmn import list_functions, snippets
from rulegen.export.dmn.feel import build_rank
from rulegen.export.dmn.records import build_view, conform_value, format_path
from rulegen.export.dmn.snippets import Locals, enclose, format_context, format_for, format_some
from rulegen.expr.ir import FALSE
from rulegen.expr.library.builtins import PROPERTIES
from rulegen.expr.lists.columns import find_shape
from rulegen.expr.lists.construction import require_list
from rulegen.expr.lists.paths import has_fields, select_path
from rulegen.expr.lists.values import ListValue, RecordValue, Value, get_data_type
from rulegen.expr.parsing.arguments import order_arguments
from rulegen.expr.parsing.printer import print_expression
from rulegen.expr.parsing.syntax import LOOPS, AstNode, make_name, make_node
from rulegen.expr.typed_ast import TypedExpression
lazy from rulegen.export.dmn.formulas import FormulaWriter

OPERATORS = {
    *("filter", "record", "call", "sort", "all", "any"),
    *(*LOOPS, *list_functions.FORMATTERS),
}
"""Those that only this module writes."""
_QUANTIFIERS = {"any": "some", "all": "every"}


def format_operation(writer: FormulaWriter, node: AstNode) -> str | None:
    """Return the FEEL for `node`, or None if it is an operation on scalars or their lists."""
    match operator := node.operator, node.operands:
        case "path", [source]:
            return format_path(
                writer.locals, writer.format(source), writer.lower(source), node.value
            )
        case _, [source] if operator in PROPERTIES and has_fields(value := writer.lower(source)):
            return format_path(writer.locals, writer.format(source), value, operator)
        case "list", items:
            return f"[{', '.join(_format_alike(writer, items))}]"
        case "record", _:
            return _format_record(writer, node)
        case "filter", [source, test]:
            return _format_filter(writer, source, test)
        case "for" | "some" | "every", _:
            return _format_loop(writer, node)
        case "all" | "any", operands:
            is_list = isinstance(writer.lower(operands[0]), ListValue)
            source = operands[0] if is_list else make_node("list", *operands)
            loop = AstNode(_QUANTIFIERS[operator], (source, make_name("test")), ("test",))
            return _format_loop(writer, loop)
        case "sort", [source, *precedes]:
            return _format_sort(writer, source, precedes)
        case "call", _:
            return _format_call(writer, node)
        case "if", _ if not isinstance(writer.lower(node), TypedExpression):
            return _format_if(writer, node)
        case "=" | "!=", operands if all(has_fields(writer.lower(x)) for x in operands):
            return _format_equality(writer, node)
        case "list contains", [_, item] if not isinstance(writer.lower(item), TypedExpression):
            return f"count({writer.format(make_node('index of', *node.operands))}) > 0"
        case _ if operator in list_functions.FORMATTERS:
            return list_functions.FORMATTERS[operator](
                writer.locals, *_format_arguments(writer, node)
            )
    return None


def round_numbers(writer: FormulaWriter, text: str, value: Value, places: int) -> str:
    """Return `text`, which has `value`, with each of its numbers rounded to `places`."""
    if isinstance(value, TypedExpression):
        is_number = value.kind.type.is_numeric
        return writer.bind("x", text, value).format(make_name("x"), places) if is_number else text
    if isinstance(value, ListValue):
        scope, name = writer.locals.add("element")
        body = round_numbers(writer._replace(locals=scope), name, value.item, places)
        return text if body == name else format_for(name, text, body)

    def rebuild(scope: Locals, name: str) -> str:
        inner, get_field = writer._replace(locals=scope), scope.namespace.get_field
        fields = {
            key: round_numbers(inner, f"{name}.{get_field(key)}", field, places)
            for key, field in value.fields.items()
        }
        record = scope.format_record(fields)
        return record if value.blank == FALSE else f"if {name} = null then null else {record}"

    return writer.locals.bind(text, rebuild)


# Values of one shape


def _format_as(writer: FormulaWriter, node: AstNode, shape: Shape, is_exact: bool = False) -> str:
    text, value = writer.format(node), writer.lower(node)
    return conform_value(writer.locals, text, value, shape, is_exact=is_exact)


def _format_alike(writer: FormulaWriter, nodes: Sequence[AstNode]) -> list[str]:
    shape = find_shape("", *map(writer.lower, nodes))
    return [_format_as(writer, node, shape) for node in nodes]


def _format_arguments(writer: FormulaWriter, call: AstNode) -> Iterator[str]:
    """Yield the arguments of a builtin, with the same fields in all its records."""
    is_search = call.operator == "index of"
    shape = find_shape("", writer.lower(call.operands[0] if is_search else call))
    assert isinstance(shape, ListShape)
    takes_item = call.operator in {"append", "index of"}
    for index, operand in enumerate(call.operands):
        if call.operator in {"concatenate", "union"} or (index == 0 and call.operator != "flatten"):
            yield _format_as(writer, operand, shape, is_search)
        elif takes_item or (call.operator == "insert before" and index == 2):
            yield _format_as(writer, operand, shape.item, is_search)
        else:
            yield writer.format(operand)


def _format_if(writer: FormulaWriter, node: AstNode) -> str:
    (condition, *operands), shape = node.operands, find_shape("", writer.lower(node))
    test, branches = writer.format_condition(condition), writer.enter_branches(condition)
    then, otherwise = (_format_as(x, y, shape) for x, y in zip(branches, operands, strict=True))
    writer.leave_branches(condition, branches)
    return f"if {enclose(test)} then {enclose(then)} else {otherwise}"


def _format_equality(writer: FormulaWriter, node: AstNode) -> str:
    """Compare records by their declared fields alone."""
    values = [*map(writer.lower, node.operands)]
    left, right = (_format_as(writer, x, find_shape("", *values), True) for x in node.operands)
    test = f"{enclose(left)} {node.operator} {enclose(right)}"
    for text, value in (left, values[0]), (right, values[1]):
        if isinstance(value, RecordValue) and value.blank != FALSE:
            test = f"if {enclose(text)} = null then null else {test}"
    return test


# Syntax that binds names


def _format_record(writer: FormulaWriter, node: AstNode) -> str:
    """Return a record literal. A key that would hide a name is bound under another first."""
    get_field = writer.symbols.namespace.get_field
    inner, entries, names = writer._replace(refusals=[]), {}, {}
    for key, operand in zip(node.value, node.operands, strict=True):
        scope, names[key] = inner.locals.add(get_field(key))
        entries[names[key]] = inner.format(operand)
        inner = inner.bind(key, names[key], inner.lower(operand))._replace(locals=scope)
    writer.forward_refusals(inner, lambda x: f"{format_context(entries | {'result': x})}.result")
    if all(get_field(key) == name for key, name in names.items()):
        return format_context(entries)
    return f"{format_context(entries | {'result': inner.locals.format_record(names)})}.result"


def _enter_loop(writer: FormulaWriter, items: ListValue, name: str) -> tuple[FormulaWriter, str]:
    """Return the writer for the body of a loop over `items`, and the FEEL for its item `name`."""
    scope, local = writer.locals.add(name)
    inner = writer._replace(
        locals=scope, lowering=writer.lowering.enter_loop(items, {}), refusals=[]
    )
    return inner.bind(name, local, items.item), local


def _format_filter(writer: FormulaWriter, source: AstNode, test: AstNode) -> str:
    text, items = writer.format(source), require_list(writer.lower(source), "").open_loop()
    inner, local = _enter_loop(writer, items, "item")
    for key, field in items.item.fields.items() if isinstance(items.item, RecordValue) else ():
        inner = inner.bind(key, format_path(inner.locals, local, items.item, key), field)
    if get_data_type(inner.lower(test)).is_numeric:
        blank = "[]" if isinstance(items.item, ListValue) else "null"
        return list_functions.format_item(writer.locals, text, writer.format(test), blank)
    candidate = snippets.format_candidate(inner.format_condition(test), local)
    writer.forward_refusals(inner, lambda refusal: format_some(local, text, refusal))
    return snippets.select_kept(format_for(local, text, candidate))


def _format_loop(writer: FormulaWriter, node: AstNode) -> str:
    (name, *other_names), (source, *rest) = node.value, node.operands
    body = AstNode(node.operator, tuple(rest), tuple(other_names)) if other_names else rest[0]
    items = require_list(writer.lower(AstNode("for", (source, make_name(name)), (name,))), "")
    inner, local = _enter_loop(writer, items, name)
    text, result = _format_source(writer, source), inner.format(body)
    writer.forward_refusals(inner, lambda refusal: format_some(local, text, refusal))
    if node.operator == "for":
        results = format_for(local, text, result)
        if not other_names:
            return results
        if not isinstance(require_list(inner.lower(body), "").item, ListValue):
            return f"flatten({results})"
        # `flatten` takes every level, but stops at a context.
        wrapped = f"for items in ({results}) return for element in items return {{entry: element}}"
        return f"for element in flatten({wrapped}) return element.entry"
    if inner.lowering.lower(body).blank == FALSE:
        return f"{node.operator} {local} in {enclose(text)} satisfies {result}"
    decisive, otherwise = ("true", "false") if node.operator == "some" else ("false", "true")
    return writer.locals.bind(
        format_for(local, text, result),
        lambda _, x: (
            f"if list contains({x}, {decisive}) then {decisive} "
            f"else if list contains({x}, null) then null else {otherwise}"
        ),
    )


def _format_source(writer: FormulaWriter, source: AstNode) -> str:
    """Return the list that a loop runs through. In FEEL, a range can count down."""
    if source.operator not in {"through", "range"}:
        return writer.format(source)
    first, last = (enclose(writer.format(end)) for end in source.operands)
    numbers = f"for i in {first}..{last} return i"
    if all(end.operator == "constant" for end in source.operands):
        return numbers
    return f"if {last} < {first} then [] else {numbers}"


def _format_sort(writer: FormulaWriter, source: AstNode, precedes: Sequence[AstNode]) -> str:
    text, items = writer.format(source), require_list(writer.lower(source), "").open_loop()
    key, sign, parameters = make_name("item"), "<", ("item",)
    if precedes:
        (body,), parameters = precedes[0].operands, precedes[0].value
        while body.operator == "group":
            (body,) = body.operands
        key = body.operands[0]
        is_first = parameters[0] in {*key.names, *(x.partition(".")[0] for x in key.names)}
        sign = "<" if body.operator.startswith("<") == is_first else ">"
    inner, local = _enter_loop(writer, items, "item")
    inner = inner._replace(names=writer.names, lowering=writer.lowering.enter_loop(items, {}))
    for parameter in parameters:
        inner = inner.bind(parameter, local, items.item)
    key_text, kind = inner.format(key), inner.lowering.lower(key).kind
    if kind.ordered:
        key_text = print_expression(build_rank(make_name(enclose(key_text)), kind.values or ()))
    writer.forward_refusals(inner, lambda refusal: format_some(local, text, refusal))
    return list_functions.format_sort(inner.locals, text, local, key_text, sign)


# Calls


def _format_call(writer: FormulaWriter, node: AstNode) -> str:
    """Return a call of a function of the spec, which a blank in a required parameter skips."""
    (name, labels), symbols = node.value, writer.symbols
    function, callee = symbols.model.functions[name], symbols.knowledge.functions[name]
    symbols.require(callee.name)
    operands = order_arguments(name, [*function.parameters], labels, node.operands)
    arguments, blank_tests, scope, bindings = [], list[str](), writer.locals, {}
    for shape, operand in zip(function.parameters.values(), operands, strict=True):
        if isinstance(shape, str) and shape not in function.input_types:
            arguments.append("null")
            continue
        text, value = _format_as(writer, operand, shape), writer.lower(operand)
        root = get_shape_name(shape)
        columns = (x.name for x in iter_columns(shape) if not x.lists)
        required = (x for x in columns if not function.input_types[x].optional)
        paths = [x.removeprefix(root).removeprefix(".") for x in required]
        paths = [path for path in paths if _can_be_blank(select_path(value, path))]
        if paths and not snippets.is_plain_path(text):
            scope, local = scope.add("argument")
            bindings[local], text = text, local
        blank_tests += (f"{enclose(format_path(scope, text, value, x))} = null" for x in paths)
        arguments.append(text)

    def add_blank_guard(text: str, blank: str) -> str:
        if blank_tests:
            text = f"if {' or '.join(blank_tests)} then {blank} else {text}"
        return f"{format_context(bindings | {'result': text})}.result" if bindings else text

    call = f"{callee.name}({', '.join(arguments)})"
    if callee.can_refuse:
        writer.refusals.append(add_blank_guard(f"{call}.refused", "false"))
        call += ".result"
    shape, view = function.result, call
    if build_view(scope, "_", shape) != "_":
        view = scope.bind(call, lambda inner, result: build_view(inner, result, shape))
    return add_blank_guard(view, "[]" if isinstance(shape, ListShape) else "null")


def _can_be_blank(value: Value) -> bool:
    return not isinstance(value, ListValue) and value.blank != FALSE
