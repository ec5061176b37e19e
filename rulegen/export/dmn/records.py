"""FEEL text that reads and rebuilds records.

A blank record is null in FEEL. A list never is, so the list in a blank record is written as `[]`.
"""

from collections.abc import Mapping

from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.export.dmn.snippets import Locals, enclose, format_for, format_positions
from rulegen.expr.ir import FALSE
from rulegen.expr.lists.values import ListValue, RecordValue, Value, is_null
from rulegen.expr.parsing.syntax import find_key, split_path


def format_path(scope: Locals, text: str, value: Value, path: str) -> str:
    """Return the part at `path` of `text`, which has `value`."""
    if not path or is_null(value):
        return text
    if isinstance(value, ListValue):
        inner, name = scope.add("element")
        body = format_path(inner, name, value.item, path)
        field = value.item.fields.get(path) if isinstance(value.item, RecordValue) else None
        # Engines differ on whether a path flattens lists.
        if field and not isinstance(field, ListValue) and body.startswith(f"{name}."):
            # Drools takes `.a.b` as one step, which finds nothing in a list at `a`.
            return (text if text.isidentifier() else f"({text})") + body.removeprefix(name)
        return format_for(name, text, body)
    if not isinstance(value, RecordValue):  # It is a property of a duration.
        return f"{enclose(text)}.{path.lower()}"
    key, rest = split_path(path, value.fields) or (find_key(path, value.fields) or "", "")
    field, name = value.fields[key], scope.namespace.get_field(key)
    selected = f"{enclose(text)}.{name}"
    if value.blank != FALSE:
        blank = "[]" if isinstance(field, ListValue) else "null"
        selected = scope.bind(text, lambda _, x: f"if {x} = null then {blank} else {x}.{name}")
    return format_path(scope, selected, field, rest)


def conform_value(
    scope: Locals, text: str, value: Value | None, shape: Shape, *, is_exact: bool = False
) -> str:
    """Return `text`, which has `value`, with each field of `shape`; no others if `is_exact`."""
    if value is None or is_null(value):
        return "[]" if isinstance(shape, ListShape) else "null"
    if isinstance(shape, ListShape) and isinstance(value, ListValue):
        inner, name = scope.add("element")
        body = conform_value(inner, name, value.item, shape.item, is_exact=is_exact)
        return text if body in {name, "null"} else format_for(name, text, body)
    if not (isinstance(shape, RecordShape) and isinstance(value, RecordValue)):
        return text

    def rebuild(inner: Locals, name: str) -> str:
        own = {key: f"{name}.{scope.namespace.get_field(key)}" for key in shape.fields}
        fields = {
            key: conform_value(inner, own[key], value.fields.get(key), field, is_exact=is_exact)
            for key, field in shape.fields.items()
        }
        if fields == own and not is_exact:
            return name
        record = inner.format_record(fields)
        return record if value.blank == FALSE else f"if {name} = null then null else {record}"

    return text if rebuild(scope, "_") == "_" else scope.bind(text, rebuild)


def build_view(
    scope: Locals,
    text: str,
    shape: Shape,
    added: Mapping[str, Mapping[str, str]] = {},
    *,
    is_exact: bool = False,
) -> str:
    """Return the plain path `text`, which has `shape`, as formulas see it.

    A blank list is empty, and an optional record of blanks is null. `added` has the `for_each`
    decisions that become fields of each list's items, by the list's path. With `is_exact`, a
    record has no key but those.
    """
    if isinstance(shape, str):
        return text
    if isinstance(shape, RecordShape):
        return _build_record_view(scope, text, shape, added, {}, is_exact)
    inner, name = scope.add("i" if added else "element")
    item, item_added = name, added
    if added:
        item = f"{text}[{name}]"
        item_added = {
            path: {key: f"{results}[{name}]" for key, results in fields.items()}
            for path, fields in added.items()
        }
    own = item_added.get(shape.name, {})
    below = {path: fields for path, fields in item_added.items() if path != shape.name}
    if isinstance(shape.item, RecordShape):
        body = _build_record_view(inner, item, shape.item, below, own, is_exact)
    else:
        body = build_view(inner, item, shape.item, is_exact=is_exact)
    view = text
    if body != item:
        view = format_positions(name, text, body) if added else format_for(name, text, body)
    return f"if {text} = null then [] else {view}" if shape.optional else view


def _build_record_view(
    scope: Locals,
    text: str,
    shape: RecordShape,
    added: Mapping[str, Mapping[str, str]],
    own_added: Mapping[str, str],
    is_exact: bool,
) -> str:
    own = {key: f"{text}.{scope.namespace.get_field(key)}" for key in shape.fields}
    fields = {}
    for key, field in shape.fields.items():
        prefix = f"{shape.name}.{key}."
        within = {path: x for path, x in added.items() if f"{path}.".startswith(prefix)}
        fields[key] = build_view(scope, own[key], field, within, is_exact=is_exact)
    fields = {**fields, **{key: x for key, x in own_added.items() if key not in fields}}
    record = text if fields == own and not is_exact else scope.format_record(fields)
    if not shape.optional:
        return record
    blank = "null"
    if own_added:  # A blank item has the results of its decisions all the same.
        blanks = {k: "[]" if isinstance(x, ListShape) else "null" for k, x in shape.fields.items()}
        blank = scope.format_record({**own_added, **blanks})
    return f"if {_format_blank_test(scope, text, shape)} then {blank} else {record}"


def _format_blank_test(scope: Locals, text: str, shape: Shape) -> str:
    if isinstance(shape, str):
        return f"{text} = null"
    if isinstance(shape, ListShape):
        return f"{text} = null or {text} = []"
    fields = ((scope.namespace.get_field(key), field) for key, field in shape.fields.items())
    tests = (enclose(_format_blank_test(scope, f"{text}.{key}", field)) for key, field in fields)
    return f"{text} = null or {' and '.join(tests) or 'false'}"
