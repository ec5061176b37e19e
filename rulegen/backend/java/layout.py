"""Divides a program into classes. Each may have 65,535 constants and an initializer of 64 KB."""

from collections.abc import Sequence
from typing import NamedTuple

from rulegen.backend import ir
from rulegen.backend.java.lexical import to_type_name
from rulegen.backend.static import nodes
from rulegen.backend.static.passes.splitting import batch_by_size
from rulegen.backend.static.pipeline import Program
from rulegen.backend.static.printing.naming import Names

_MAX_FUNCTION_NODES = 16_000
"""In one class. A node takes at most three constants."""
_MAX_CONSTANT_NODES = 3000
"""In one initializer. A node takes at most twelve bytes."""


class JavaClass(NamedTuple):
    name: str
    functions: Sequence[ir.Function] = ()
    constants: Sequence[nodes.Constant] = ()


def divide_into_classes(program: Program, names: Names) -> list[JavaClass]:
    """Return the outer class, whose name is empty, and then those that are nested in it.

    A nested class is initialized on first use, so each lazy constant has one to itself.
    """
    entry_points = {x.name: x for x in program.entry_points.values()}
    ordered = (x for x in program.functions if x.name not in entry_points)
    batches = batch_by_size(ordered, _count_nodes, _MAX_FUNCTION_NODES)
    outer_names = {*entry_points, *(x.name for x in next(batches))}
    eager = (x for x in program.constants if not x.is_lazy)
    constants, *other_constants = batch_by_size(eager, _count_nodes, _MAX_CONSTANT_NODES)

    def allocate_name(stem: str) -> str:
        return names.allocate_global(stem, to_type_name)

    return [
        JavaClass("", [x for x in program.functions if x.name in outer_names], constants),
        *(JavaClass(allocate_name("more functions"), functions=x) for x in batches),
        *(JavaClass(allocate_name("more constants"), constants=x) for x in other_constants),
        *(
            JavaClass(allocate_name(f"lazy {names.variables[x.variable]}"), constants=[x])
            for x in program.constants
            if x.is_lazy
        ),
    ]


def _count_nodes(member: ir.Function | nodes.Constant) -> int:
    code = member.body if isinstance(member, ir.Function) else member.value
    return 1 + sum(1 for _ in nodes.walk(code))
