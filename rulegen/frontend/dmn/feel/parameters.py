"""The parameters of FEEL's own functions, which a call may name."""

from collections.abc import Sequence

from rulegen.errors import RulegenError
from rulegen.expr.parsing.arguments import Labels, order_arguments
from rulegen.expr.parsing.syntax import AstNode

_VARIADIC = ("list...",)
_SIGNATURES: dict[tuple[str, ...], tuple[str, ...]] = {
    ("count", "reverse", "distinct values", "flatten", "is empty"): ("list",),
    ("sum", "mean", "min", "max", "median", "stddev", "mode", "product", "all", "any"): _VARIADIC,
    ("concatenate", "union"): _VARIADIC,
    ("append",): ("list, item...",),
    ("list contains",): ("list, element",),
    ("index of",): ("list, match",),
    ("sublist",): ("list, start position", "list, start position, length"),
    ("remove",): ("list, position",),
    ("insert before",): ("list, position, newItem",),
    ("list replace",): ("list, position, newItem", "list, match, newItem"),
    ("context",): ("entries",),
    ("sort",): ("list", "list, precedes"),
    ("string join",): ("list", "list, delimiter"),
    ("get entries",): ("m", "context"),
    ("get value",): ("m, key", "context, key"),
    ("context put",): ("context, key, value", "context, keys, value"),
    ("context merge",): ("contexts...",),
    ("get or else",): ("value, default",),
    ("not",): ("negand",),
    ("abs",): ("n",),
    ("sqrt", "odd", "even", "log", "exp"): ("number",),
    ("floor", "ceiling", "decimal", "round", "round up", "round down", "round half down"): (
        "n",
        "n, scale",
    ),
    ("modulo",): ("dividend, divisor",),
    ("string", "duration"): ("from",),
    ("number",): ("from", "from, grouping separator, decimal separator"),
    ("time",): ("from", "hour, minute, second", "hour, minute, second, offset"),
    ("years and months duration",): ("from, to",),
    ("is defined",): ("value",),
    ("matches",): ("input, pattern", "input, pattern, flags"),
    ("replace",): ("input, pattern, replacement", "input, pattern, replacement, flags"),
    ("split",): ("string, delimiter",),
    ("date",): ("from", "year, month, day"),
    ("datetime",): ("from", "date, time"),
    ("day of year", "day of week", "week of year", "month of year", "last day of month"): ("date",),
    ("upper case", "lower case", "string length", "trim", "is blank"): ("string",),
    ("substring",): ("string, start position", "string, start position, length"),
    ("substring before", "substring after", "contains", "starts with", "ends with"): (
        "string, match",
    ),
}
_PARAMETERS = {name: signatures for names, signatures in _SIGNATURES.items() for name in names}
"""The signatures by the builtin's name in rulegen. After `...`, the last parameter repeats."""


def order_feel_arguments(
    function: str, labels: Labels, arguments: Sequence[AstNode]
) -> tuple[AstNode, ...]:
    """Return `arguments` in the order of the signature of `function` that `labels` fit best."""
    if function not in _PARAMETERS:
        problem = f"rulegen does not support named arguments to `{function}`"
        raise RulegenError(problem, "Pass them by position.")
    if "key" in labels and arguments[[*labels].index("key")].operator == "list":
        raise RulegenError(f"the `key` of `{function}` is a list", "Pass one text as the key.")
    signatures = [text.removesuffix("...").split(", ") for text in _PARAMETERS[function]]
    parameters = min(
        signatures,
        key=lambda names: (len({*labels} - {None, *names}), abs(len(names) - len(labels))),
    )
    repeats_last = _PARAMETERS[function][0].endswith("...") and not any(labels)
    if repeats_last and len(arguments) >= len(parameters):
        return (*arguments,)
    return order_arguments(function, parameters, labels, arguments)
