"""Finds the decisions that depend on whether an input list or record is null.

A DMN engine accepts such a null and rulegen refuses it, so a row for it is no fault of the file.
"""

from rulegen.expr.parsing.syntax import NULL, AstNode
from rulegen.model import FormulaDecision, Model


def depends_on_null_composite(model: Model, name: str) -> bool:
    """Return whether the decision `name` depends on a null test of an input list or record."""
    if not model.shapes:
        return False
    upstream = map(model.decisions.get, model.collect_dependencies([name]))
    formulas = (x.formula for x in upstream if isinstance(x, FormulaDecision))
    nodes = (*formula.ast.walk() for formula in formulas)
    tests = (node for node in nodes if node.operator in {"=", "!="} and NULL in node.operands)
    return any(
        column.name.startswith(f"{path}.") or (column.name == path and column.lists)
        for path in {*map(_format_path, test.operands) for test in tests}
        for column in model.input_columns.values()
    )


def _format_path(node: AstNode) -> str:
    """Return the dotted path that `node` is, or else a string that is no input's path."""
    if node.operator == "path":
        return f"{_format_path(node.operands[0])}.{node.value}"
    return str(node.value) if node.operator == "name" else ""
