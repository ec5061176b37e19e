"""Matches the arguments of a call, which go by position or by name, to its parameters."""

from collections.abc import Sequence

from rulegen.datatypes.formatting import format_count, format_list
from rulegen.errors import suggest_match
from rulegen.expr.errors import FormulaError
from rulegen.expr.library.builtins import BUILTINS
from rulegen.expr.parsing.syntax import AstNode
from rulegen.text import escape_controls

type Labels = Sequence[str | None]
"""The name of each argument, or None for one that goes by position."""


def order_arguments(
    function: str, parameters: Sequence[str], labels: Labels, arguments: Sequence[AstNode]
) -> tuple[AstNode, ...]:
    """Return `arguments` in the order of `parameters`, or raise FormulaError."""
    name = escape_controls(function)
    form = f"Write `{name}({escape_controls(', '.join(parameters))})`."
    if not any(labels) or len(arguments) > len(parameters):
        if len(arguments) != len(parameters):
            expected = format_count(len(parameters), "argument")
            raise FormulaError(f"`{name}` takes {expected}, not {len(arguments)}", form)
        return tuple(arguments)
    bound: dict[str, AstNode] = {}
    for index, (label, argument) in enumerate(zip(labels, arguments, strict=True)):
        if label is None and any(labels[:index]):
            problem = "an argument without a name follows one with a name"
            raise FormulaError(problem, "Name it too, or move it to the front.", argument.offset)
        parameter = label or parameters[index]
        if parameter not in parameters:
            problem = f"`{name}` has no parameter `{escape_controls(parameter)}`"
            raise FormulaError(
                problem, suggest_match(parameter, parameters) + form, argument.offset
            )
        if bound.setdefault(parameter, argument) is not argument:
            problem = f"`{name}` gets the argument `{escape_controls(parameter)}` twice"
            raise FormulaError(problem, "Remove one of them.", argument.offset)
    if missing := [f"`{escape_controls(x)}`" for x in parameters if x not in bound]:
        raise FormulaError(f"`{name}` has no argument for {format_list(missing, 'and')}", form)
    return tuple(bound[parameter] for parameter in parameters)


def order_builtin_arguments(
    function: str, labels: Labels, arguments: Sequence[AstNode], offset: int
) -> tuple[AstNode, ...]:
    """Return `arguments` in the order of the overload that `labels` fit best."""
    parameters = min(
        ([*overload.parameters] for overload in BUILTINS[function].overloads),
        key=lambda names: (len({*labels} - {None, *names}), abs(len(names) - len(labels))),
    )
    try:
        return order_arguments(function, parameters, labels, arguments)
    except FormulaError as error:
        error.offset = error.offset or offset
        raise
