"""FEEL's functions on contexts. The keys of a context are known when the file is read."""

from collections.abc import Sequence

from rulegen.expr.parsing.syntax import NULL, AstNode, make_literal, make_node
from rulegen.frontend.dmn.feel.composites import CompositeBuilder
from rulegen.frontend.dmn.feel.list_functions import ListFunction
from rulegen.frontend.dmn.graph import Record, Value, create_unsupported_error


def _is_text(node: AstNode) -> bool:
    return node.operator == "constant" and isinstance(node.value, str)


def _split_context(
    builder: CompositeBuilder, name: str, value: Value
) -> tuple[list[AstNode], dict[str, Value]]:
    """Return the conditions under which the context `value` is null, and its entries."""
    if isinstance(value, Record) and not builder.graph.find_list_table(value):
        return [], {**value.members}
    shape = builder.shapes.get(node := builder.to_node(value))
    if builder.shapes.list_open_inputs(shape) or not (keys := builder.shapes.list_keys(shape)):
        raise create_unsupported_error(f"`{name}()` of a value whose keys are not declared")
    conditions, node = builder.split_guard(node)
    return conditions, {key: builder.select_field(node, key) for key in keys}


def _join_context(
    builder: CompositeBuilder, conditions: Sequence[AstNode], entries: dict[str, Value]
) -> Value:
    record = Record(entries)
    return builder.guard(conditions, builder.to_node(record)) if conditions else record


def _get_entries(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> Value:
    conditions, entries = _split_context(builder, name, arguments[0])
    if isinstance(arguments[0], AstNode):
        builder.shapes.require_same_keys(builder.shapes.get(arguments[0]), name)
    pairs = (Record({"key": make_literal(key), "value": x}) for key, x in entries.items())
    return builder.guard(conditions, make_node("list", *map(builder.to_node, pairs)))


def _get_value(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> Value:
    context, key = arguments[0], builder.to_node(arguments[1])
    if _is_text(key):
        is_open = builder.shapes.list_open_inputs(builder.shapes.get(builder.to_node(context)))
        if is_open or key.value in _split_context(builder, name, context)[1]:
            return builder.select_field(context, key.value)
        return NULL
    conditions, entries = _split_context(builder, name, context)
    result = NULL
    for text, value in reversed(entries.items()):
        is_key = make_node("=", key, make_literal(text))
        result = builder.choose(is_key, builder.to_node(value), result)
    return builder.guard(conditions, result)


def _put_entry(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> Value:
    context, key, value = arguments
    keys = builder.to_node(key)
    path = keys.operands if keys.operator == "list" else (keys,)
    if not path or not all(map(_is_text, path)):
        raise create_unsupported_error(f"`{name}()` with a key that is computed")
    conditions, entries = _split_context(builder, name, context)
    if path[1:]:
        inner = builder.select_field(context, path[0].value)
        value = _put_entry(builder, name, [inner, make_node("list", *path[1:]), value])
    return _join_context(builder, conditions, entries | {path[0].value: value})


def _merge_contexts(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> Value:
    if not arguments[1:]:
        if (contexts := builder.to_node(arguments[0])).operator != "list":
            raise create_unsupported_error(f"`{name}()` of a list whose items are not written out")
        arguments = contexts.operands
    parts = [_split_context(builder, name, context) for context in arguments]
    return _join_context(builder, [*x for x, _ in parts], {**entries for _, entries in parts})


def _create_context(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> Value:
    pairs, entries = builder.to_node(arguments[0]), dict[str, Value]()
    for pair in pairs.operands if pairs.operator == "list" else [pairs]:
        fields = (
            dict(zip(pair.value, pair.operands, strict=True)) if pair.operator == "record" else {}
        )
        key = fields.get("key", NULL)
        if not _is_text(key) or key.value in entries or "value" not in fields:
            raise create_unsupported_error(f"`{name}()` of entries without distinct, constant keys")
        entries[key.value] = fields["value"]
    return Record(entries)


CONTEXT_FUNCTIONS: dict[str, ListFunction] = {
    "get entries": _get_entries,
    "context": _create_context,
    "get value": _get_value,
    "context put": _put_entry,
    "context merge": _merge_contexts,
}
