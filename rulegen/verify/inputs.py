"""Verifies that each variable of a record or a list is read from its path, and is checked."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rulegen.datatypes import Attribute
from rulegen.datatypes import shapes as nesting
from rulegen.datatypes.formatting import describe_domain
from rulegen.datatypes.shapes import ListShape, RecordShape, get_shape_name, iter_columns
from rulegen.verify.errors import MismatchError, UnreadableError, expect, expect_equal
from rulegen.verify.shapes import NULL, Shape
from rulegen.verify.source import Definitions, get_body, is_source, list_parameters

_GIVEN: Shape = ("given",)
_NO_POSITIONS: Shape = ("no positions",)
_BUILTINS = "enumerate", "len", "range"

type Path = tuple[str | Shape, ...]
"""The texts of a path, with the index of a list between each two."""
type Context = tuple[Shape, ...]
"""The loops, and the tests that a record is not blank, around a statement."""


def verify_search(node: ast.expr, shape: nesting.Shape, definitions: Definitions) -> None:
    """Verify that `node` finds the input `shape` in `row`, by its key or by those of its fields."""
    name = get_shape_name(shape)
    own, columns = f"row[{name!r}]", [f"{column.name!r} in row" for column in iter_columns(shape)]
    if not isinstance(shape, RecordShape) or not columns:
        expect(is_source(node, own), node)
        return
    match node:
        case ast.Call(ast.Name(identifier), [ast.Name("row")], []):
            function = definitions.get_function(identifier)
            expect(list_parameters(function) == ["row"], function)
        case _:
            raise UnreadableError(node)
    match get_body(function):
        case [
            ast.If(test, [ast.Return(ast.Dict(keys, values))], []),
            ast.Return(ast.expr() as last),
        ]:
            expect(is_source(test, f"{name!r} not in row and ({' or '.join(columns)})"), test)
            expect([getattr(key, "value", None) for key in keys] == [*shape.fields], function)
            expect(is_source(last, own), last)
            for value, field in zip(values, shape.fields.values(), strict=True):
                verify_search(value, field, definitions)
        case _:
            raise UnreadableError(function)


def list_members(guard: ast.expr, definitions: Definitions) -> set[object]:
    """Return the members of each frozenset that `guard` consults, be they a Literal's or listed."""
    members = set[object]()
    for node in ast.walk(guard):
        match definitions.get(node.id) if isinstance(node, ast.Name) else None:
            case ast.Call(args=[ast.Call(ast.Name("get_args"), [ast.Name(alias)])]):
                parts = ast.walk(definitions.get(alias, node))
                members |= {part.value for part in parts if isinstance(part, ast.Constant)}
            case ast.Call(ast.Name("frozenset"), [ast.Tuple(items)]):
                members |= {getattr(item, "value", item) for item in items}
    return members


class _Check(NamedTuple):
    """A statement that replaces `value` by what `function` gives, if `guard` holds."""

    value: Shape
    context: Context
    path: Path | None
    guard: ast.expr
    function: ast.FunctionDef


class ReaderVerifier:
    """Runs the function that reads a record or a list on symbols, in place of values."""

    def __init__(self, attributes: Mapping[str, Attribute], definitions: Definitions) -> None:
        self.attributes, self.definitions = attributes, definitions
        self._checks: list[_Check] = []
        self._expected_checks: list[tuple[nesting.Shape, Shape, Context, Path]] = []

    def verify(self, function: ast.FunctionDef, shape: nesting.Shape) -> list[str | None]:
        """Return the variable of `shape` that each returned value is, or None if it is none."""
        parameters, body = list_parameters(function), get_body(function)
        expect(len(parameters) == 1 and bool(body), function)
        variables = {parameters[0]: _GIVEN}
        self._run_block(body[:-1], variables, (), None)
        name = get_shape_name(shape)
        columns = dict(self._iter_columns(shape, _GIVEN, (), (name,)))
        actual = [(check.value, check.context) for check in self._checks]
        expected = [(value, context) for _, value, context, _ in self._expected_checks]
        expect_equal(actual, expected, function, f"each part of {name} its check")
        for check, (part, *_, path) in zip(self._checks, self._expected_checks, strict=True):
            self._verify_check(check, part, path)
        if not isinstance(last := body[-1], ast.Return) or last.value is None:
            raise UnreadableError(last)
        names = {value: name for name, value in columns.items()}
        returned = last.value.elts if isinstance(last.value, ast.Tuple) else [last.value]
        return [names.get(self._evaluate(node, variables, ())) for node in returned]

    # What the code does

    def _run_block(
        self,
        block: Sequence[ast.stmt],
        variables: dict[str, Shape],
        context: Context,
        appended: dict[str, Shape] | None,
    ) -> None:
        """Update `variables`. If `block` is a loop's body, note what it appends in `appended`."""
        for statement in block:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ) if not isinstance(value, ast.Name):
                    self._assign(name, self._evaluate(value, variables, context), variables, value)
                case ast.If(guard, [ast.Assign([ast.Name(name)], ast.Call() as call)], []) if (
                    isinstance(call.func, ast.Name) and call.func.id in self.definitions
                ):
                    self._run_check(name, guard, call, variables, context)
                case ast.If(ast.Compare(record, [ast.IsNot()], [ast.Constant(None)]), body, []):
                    test, inner = ("if", self._evaluate(record, variables, context)), {**variables}
                    self._run_block(body, inner, (*context, test), None)
                    changed = (
                        name for name, value in variables.items() if inner[name] is not value
                    )
                    variables |= {name: (*test, inner[name], variables[name]) for name in changed}
                case ast.Try(body, [ast.ExceptHandler(ast.Name("KeyError"), None, reads)], [], []):
                    expect([*map(ast.unparse, body)] == [*map(_format_subscript, reads)], statement)
                    expect("KeyError" not in {*variables, *self.definitions}, statement)
                    self._run_block(reads, variables, context, None)
                case ast.For(orelse=[]):
                    self._run_loop(statement, variables, context)
                case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [item], [])) if (
                    appended is not None and name not in appended
                ):
                    appended[name] = self._evaluate(item, variables, context)
                case _:
                    raise UnreadableError(statement)

    def _assign(self, name: str, value: Shape, variables: dict[str, Shape], node: ast.AST) -> None:
        expect(name not in _BUILTINS and not name.startswith("_"), node)
        variables[name] = value

    def _run_check(
        self,
        name: str,
        guard: ast.expr,
        call: ast.Call,
        variables: dict[str, Shape],
        context: Context,
    ) -> None:
        match call:
            case ast.Call(ast.Name(identifier), [ast.Name(same), *paths], []) if (
                same == name and name in variables and identifier not in variables
            ):
                mentioned = {node.id for node in ast.walk(guard) if isinstance(node, ast.Name)}
                expect(mentioned & variables.keys() == {name} and len(paths) <= 1, guard)
                path = self._evaluate_path(paths[0], variables) if paths else None
                function = self.definitions.get_function(identifier)
                self._checks.append(_Check(variables[name], context, path, guard, function))
                variables[name] = "checked", variables[name]
            case _:
                raise UnreadableError(call)

    def _run_loop(self, loop: ast.For, variables: dict[str, Shape], context: Context) -> None:
        match loop.target, loop.iter:
            case ast.Tuple([ast.Name(index), ast.Name(item)]), ast.Call(
                ast.Name("enumerate"), [source], []
            ) if "enumerate" not in self.definitions:
                items = self._evaluate(source, variables, context)
            case _:
                raise UnreadableError(loop)
        inner, appended = {**variables}, dict[str, Shape]()
        self._assign(index, ("index", items), inner, loop)
        self._assign(item, ("item", items), inner, loop)
        self._run_block(loop.body, inner, (*context, ("for", items)), appended)
        # Nothing but the lists that it fills may pass from one iteration to the next.
        expect(all(inner[name] is value for name, value in variables.items()), loop)
        for name, value in appended.items():
            expect(variables.get(name) == _make_buffer(context), loop)
            variables[name] = "each", items, value

    def _evaluate(self, node: ast.expr, variables: Mapping[str, Shape], context: Context) -> Shape:
        match node:
            case ast.Name(name) if name in variables:
                return variables[name]
            case ast.Constant(None):
                return NULL
            case ast.List([]):
                return _make_buffer(context)
            case ast.Tuple([]):
                return _NO_POSITIONS
            case ast.Call(ast.Attribute(record, "get"), [ast.Constant(str(key))], []):
                return "key", key, self._evaluate(record, variables, context)
            case ast.Call(_, [_, ast.BinOp(ast.Call(_, [ast.Name(name) as items]))]) if is_source(
                node, f"range(1, len({name}) + 1)"
            ) and self.definitions.keys().isdisjoint(_BUILTINS):
                return "positions", self._evaluate(items, variables, context)
        raise UnreadableError(node)

    def _evaluate_path(self, node: ast.expr, variables: Mapping[str, Shape]) -> Path:
        parts: list[str | Shape] = []
        for part in node.values if isinstance(node, ast.JoinedStr) else [node]:
            match part:
                case ast.Constant(str(text)):
                    parts.append(text)
                case ast.FormattedValue(index, -1, None):
                    parts.append(self._evaluate(index, variables, ()))
                case _:
                    raise UnreadableError(node)
        return tuple(parts)

    # What it must do

    def _iter_columns(
        self, shape: nesting.Shape, given: Shape, context: Context, path: Path
    ) -> Iterator[tuple[str, Shape]]:
        """Yield the value of each variable of `shape`, and note the checks that `given` needs."""
        self._expected_checks.append((shape, given, context, path))
        checked = "checked", given
        if isinstance(shape, str):
            yield shape, checked
        elif isinstance(shape, ListShape):
            if isinstance(shape.item, RecordShape):
                yield shape.name, ("positions", checked)
            item_path = (*path[:-1], f"{path[-1]}[", ("index", checked), "]")
            item = "item", checked
            inner: Context = (*context, ("for", checked))
            for name, value in self._iter_columns(shape.item, item, inner, item_path):
                yield name, ("each", checked, value)
        else:
            inner = (*context, ("if", checked)) if shape.optional else context
            blanks = {c.name: _make_blank(c, context) for c in iter_columns(shape)}
            for key, field in shape.fields.items():
                entry, field_path = ("key", key, checked), (*path[:-1], f"{path[-1]}.{key}")
                for name, value in self._iter_columns(field, entry, inner, field_path):
                    yield name, ("if", checked, value, blanks[name]) if shape.optional else value

    def _verify_check(self, check: _Check, shape: nesting.Shape, path: Path) -> None:
        """Verify that `check` is the one for `shape`, and that its errors name `path`."""
        name = get_shape_name(shape)
        expect_equal(check.path or (name,), path, check.guard, f"the path of {name}")
        if isinstance(shape, str):
            attribute = self.attributes[shape]
            if list_members(check.guard, self.definitions) != {*attribute.values}:
                raise MismatchError(f"the module and the spec allow different values of {name}")
            phrases = [describe_domain(attribute)]
        elif isinstance(shape, ListShape):
            limits = f"from {shape.min_items} to {shape.max_items} items"
            phrases = [" must be a list, not ", f" must have {limits}, not "]
        else:
            phrases = [" must be a record, not "]
        if check.path is None:
            phrases = [name, *phrases] if isinstance(shape, str) else [name + x for x in phrases]
        texts = {node.value for node in ast.walk(check.function) if isinstance(node, ast.Constant)}
        expect_equal(texts.issuperset(phrases), True, check.guard, f"{name} its check")


def _format_subscript(read: ast.stmt) -> str:
    """Return the source that does what `name = record.get(key)` does, if the record has the key."""
    match read:
        case ast.Assign(
            [ast.Name(name)], ast.Call(ast.Attribute(ast.Name(record), "get"), [key], [])
        ) if name != record:
            return f"{name} = {record}[{ast.unparse(key)}]"
    raise UnreadableError(read)


def _make_buffer(context: Context) -> Shape:
    """Return an empty list that is made anew for each iteration of the loops of `context`."""
    return "buffer", sum(kind == "for" for kind, _ in context)


def _make_blank(column: nesting.Column, context: Context) -> Shape:
    """Return the value of a variable of a blank record."""
    if not column.lists:
        return NULL
    return _NO_POSITIONS if column.is_position and len(column.lists) == 1 else _make_buffer(context)
