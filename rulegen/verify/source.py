"""The top-level definitions of a generated module. Nothing is run."""

import ast
import datetime as dt
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import decode_source
from typing import Any

from rulegen.verify.errors import UnreadableError, expect, expect_equal

_PART, _LOOKUP = "_part_", "_LOOKUP_"
"""The prefixes of the functions that go on with a block, and of the dicts that stand for `if`s."""


def parse_compactly(source: bytes) -> ast.Module:
    """Parse a long module in little memory. Line numbers are wrong, and rules lose their wording.

    The parser needs a hundred bytes for each byte of its input, so it gets one definition at a
    time. A cut inside a statement leaves a piece that raises SyntaxError.
    """
    statements, interner = [], _Interner()
    for piece in decode_source(source).split("\n\n\n"):
        interner.lines = piece.encode().split(b"\n")
        for statement in ast.parse(piece).body:
            if isinstance(statement, ast.FunctionDef):
                interner.intern_block(statement.body)
            elif rules := _find_rules(statement):
                for entry in (value for value in rules.values if isinstance(value, ast.Call)):
                    entry.func = interner.intern(entry.func)
                    entry.args, entry.keywords = [*map(interner.intern, entry.args[:2])], []
            statements.append(statement)
    return ast.Module(statements, [])


class _Interner:
    """Gives the expressions that have the same text one node, as a table repeats most of them."""

    def __init__(self) -> None:
        self.lines: list[bytes] = []
        self.nodes: dict[bytes, ast.expr] = {}

    def intern(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            node.values = [*map(self.intern, node.values)]
        elif node.lineno == node.end_lineno:
            text = self.lines[node.lineno - 1][node.col_offset : node.end_col_offset]
            return self.nodes.setdefault(text, node)
        return node

    def intern_block(self, block: list[ast.stmt]) -> None:
        for statement in block:
            if isinstance(statement, ast.If):
                statement.test = self.intern(statement.test)
                self.intern_block(statement.body)
            elif isinstance(statement, ast.Return) and isinstance(statement.value, ast.Tuple):
                statement.value.elts = [*map(self.intern, statement.value.elts)]


def _find_rules(statement: ast.stmt) -> ast.Dict | None:
    """Return the dict that `statement` puts in `RULES`, or in one of its items."""
    match statement:
        case (
            ast.Assign([target], ast.Dict() as rules)
            | ast.AnnAssign(target, _, ast.Dict() as rules)
            | ast.AugAssign(target, ast.BitOr(), ast.Dict() as rules)
        ):
            name = target.value if isinstance(target, ast.Subscript) else target
            return rules if getattr(name, "id", "") == "RULES" else None
    return None


def get_body(node: ast.Module | ast.FunctionDef | ast.ClassDef) -> list[ast.stmt]:
    return node.body[1:] if ast.get_docstring(node, clean=False) is not None else node.body


class Definitions(dict[str, ast.AST]):
    """What each top-level name is bound to. A module may do nothing else but add to `RULES`."""

    def __init__(self, module: ast.Module) -> None:
        self.rule_entries: list[tuple[ast.expr | None, ast.expr]] = []
        """The keys and the values of `RULES`, of which a later one replaces an earlier."""
        for statement in get_body(module):
            rules = _find_rules(statement)
            match statement:
                case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                    self._bind(name, statement)
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    self._bind(name, value)
                case ast.Import(aliases) | ast.ImportFrom(names=aliases):
                    for alias in aliases:
                        self._bind(alias.asname or alias.name, statement)
                case ast.Assign([ast.Subscript(_, key)]) | ast.AugAssign(ast.Subscript(_, key)):
                    expect(rules is not None and "RULES" in self, statement)
                    self.rule_entries.append((key, statement.value))
                    continue
                case _:
                    expect(rules is not None and "RULES" in self, statement)
            if rules:
                self.rule_entries += zip(rules.keys, rules.values, strict=True)
        values = ((name, _read_temporal(node)) for name, node in self.items())
        self.temporal_constants = {name: value for name, value in values if value is not None}
        lists = ((name, _read_entries(node)) for name, node in self.items())
        self.sorted_lists = {name: entries for name, entries in lists if entries}
        self.spec_functions: dict[str, str] = {}
        """The name in the spec of each function that has been verified, by its identifier."""
        self._unread_parts = {name for name in self if name.startswith(_PART)}

    def _bind(self, name: str, node: ast.AST) -> None:
        expect(name not in self, node)
        self[name] = node

    def get_function(self, name: str) -> ast.FunctionDef:
        node = self.get(name)
        if not isinstance(node, ast.FunctionDef) or node.decorator_list:
            raise UnreadableError(node)
        return node

    def expand_block(self, block: Sequence[ast.stmt], scope: Collection[str]) -> list[ast.stmt]:
        """Return `block` with its parts inlined, and its lookups as an `if` for each entry.

        `scope` has the local variables in their order. A part must take just those.
        """
        statements, pending = list[ast.stmt](), [*reversed(block)]
        while pending:
            match statement := pending.pop():
                case ast.Return(ast.Call(ast.Name(name)) as call) if name in self._unread_parts:
                    self._unread_parts.remove(name)  # So that none can call itself.
                    body, names = get_body(part := self.get_function(name)), [*scope]
                    expect(ast.unparse(call) == f"{name}({', '.join(names)})", call)
                    expect(name not in names and list_parameters(part) == names, part)
                    expect(bool(body) and isinstance(body[-1], ast.Return | ast.Raise), part)
                    pending = [*reversed(body)]
                case ast.If(ast.Compare(subject, [ast.In()], [ast.Name(name)]), [answer], []) if (
                    name.startswith(_LOOKUP) and name not in scope
                ):
                    expected = ast.Return(ast.Subscript(ast.Name(name), subject))
                    expect(ast.compare(answer, expected), answer)
                    statements += self._expand_lookup(subject, self.get(name, statement))
                case ast.If(_, body):
                    statement.body = self.expand_block(body, scope)
                    statements.append(statement)
                case _:
                    statements.append(statement)
        return statements

    def _expand_lookup(self, subject: ast.expr, table: ast.AST) -> Iterator[ast.stmt]:
        if not isinstance(table, ast.Dict):
            raise UnreadableError(table)
        is_composite, equals = isinstance(subject, ast.Tuple), list[ast.cmpop]([ast.Eq()])
        names = subject.elts if isinstance(subject, ast.Tuple) else [subject]
        expect(bool(names) and all(isinstance(name, ast.Name) for name in names), subject)
        entries: dict[object, ast.stmt] = {}  # Of two equal keys, a dict keeps the last.
        for key, value in zip(table.keys, table.values, strict=True):
            if key is None or isinstance(key, ast.Tuple) != is_composite:
                raise UnreadableError(value)
            parts, line = key.elts if isinstance(key, ast.Tuple) else [key], key.lineno
            expect(len(parts) == len(names), key)
            tests: list[ast.expr] = [
                ast.Compare(name, equals, [part], lineno=line)
                for name, part in zip(names, parts, strict=True)
            ]
            test = ast.BoolOp(ast.And(), tests, lineno=line) if is_composite else tests[0]
            constants = tuple([read_constant(part, self.temporal_constants) for part in parts])
            entries[constants] = ast.If(test, [ast.Return(value, lineno=line)], [], lineno=line)
        yield from entries.values()


def read_constant(node: ast.expr, constants: Mapping[str, dt.date | dt.time]) -> Any:
    """Return the value of `node`, which is a literal or the name of one of `constants`."""
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.Name(name) if name in constants:
            return constants[name]
    raise UnreadableError(node)


def list_parameters(function: ast.FunctionDef) -> list[str]:
    """Return the names of the parameters of `function`, which must all be ordinary ones."""
    arguments = function.args
    others = arguments.posonlyargs or arguments.kwonlyargs or arguments.vararg or arguments.kwarg
    expect(not others, function)
    return [argument.arg for argument in arguments.args]


def bind_parameters(function: ast.FunctionDef, names: Sequence[str]) -> dict[str, str]:
    """Return which of `names` each parameter of `function` gets."""
    parameters = list_parameters(function)
    expect(len(parameters) == len(names) and bool(get_body(function)), function)
    return dict(zip(parameters, names, strict=True))


def list_targets(target: ast.expr, count: int) -> list[str]:
    """Return the `count` variables that an assignment to `target` binds."""
    names = [ast.unparse(item) for item in getattr(target, "elts", [target])]
    expect(len(names) == count and all(map(str.isidentifier, names)), target)
    expect(isinstance(target, ast.Name) == (count == 1), target)
    return names


def list_core_arguments(function: ast.FunctionDef, min_count: int) -> list[ast.expr]:
    """Return the arguments, at least `min_count`, with which `function` calls `_decide`."""
    calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
    arguments = next((x.args for x in calls if getattr(x.func, "id", "") == "_decide"), [])
    expect(len(arguments) >= min_count, function)
    return arguments


def is_source(code: ast.expr | Sequence[ast.stmt], source: str) -> bool:
    """Return whether `source` parses to the expression or the statements `code`."""
    body = [ast.Expr(code)] if isinstance(code, ast.expr) else code
    return ast.compare(ast.Module([*body], []), ast.parse(source))


def expect_source(body: Sequence[ast.stmt], source: str, node: ast.stmt, subject: str) -> None:
    expect_equal(is_source(body, source), True, node, subject)


def _read_temporal(node: ast.AST) -> dt.date | dt.time | None:
    match node:
        case ast.Call(
            ast.Attribute(ast.Name("datetime"), "date" | "time" | "datetime" as name),
            [_, _, *_] as parts,
            [],
        ) if len(parts) <= (6 if name == "datetime" else 3):
            with suppress(ValueError, TypeError, OverflowError):
                value: dt.date | dt.time = getattr(dt, name)(*map(ast.literal_eval, parts))
                return value
    return None


def _read_entries(node: ast.AST) -> tuple[object, ...]:
    """Return the value of `node` if it is a tuple of dates or of literals."""
    with suppress(ValueError, TypeError):
        if isinstance(node, ast.Tuple):
            return tuple(_read_temporal(item) or ast.literal_eval(item) for item in node.elts)
    return ()


def has_same_runtime(source: bytes, other: bytes) -> bool:
    """Whether two verified modules have the same code, but for their rules and docstrings."""
    return _dump_runtime(source) == _dump_runtime(other)


def _dump_runtime(source: bytes) -> tuple[list[str], set[str]]:
    """Return the statements that no proof reads, and the functions that `RULES` calls."""
    statements, callees = [], set[str]()
    for statement in get_body(ast.parse(source)):
        if rules := _find_rules(statement):
            callees |= {ast.unparse(n.func) for n in ast.walk(rules) if isinstance(n, ast.Call)}
            continue
        match statement:
            case ast.FunctionDef(name) | ast.AnnAssign(ast.Name(name)) if name.startswith(
                ("_decide_", "_compute_", _PART, _LOOKUP)
            ):
                continue
            case ast.FunctionDef("_decide"):
                statement.body = [inner for inner in get_body(statement) if not _can_exit(inner)]
        for node in ast.walk(statement):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                node.body = get_body(node)
        statements.append(ast.dump(statement))
    return statements, callees


def _can_exit(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Return | ast.Raise) for node in ast.walk(statement))
