"""Writes the scalar operations whose FEEL depends on the types of their operands."""

from rulegen.datatypes.types import NUMBER
from rulegen.export.dmn.snippets import enclose
from rulegen.expr.lists.values import get_data_type
from rulegen.expr.parsing.printer import format_literal
from rulegen.expr.parsing.syntax import AstNode
from rulegen.expr.type_checker import check_call
from rulegen.expr.typed_ast import TypedExpression
from rulegen.frontend.dmn.extension import CONVERSIONS
lazy from rulegen.export.dmn.formulas import FormulaWriter


def format_conversion(writer: FormulaWriter, node: AstNode) -> str | None:
    """Return the FEEL for `node` if it parses text, formats a fraction or divides by a duration."""
    match node.operator, node.operands:
        case "date" | "time" | "datetime", [AstNode("constant")]:
            return None
        case function, [operand] if function in CONVERSIONS:
            type = get_data_type(writer.lower(operand))
            is_parsing = check_call(function, (type,)).overload.parses
            if is_parsing or (function, type) == ("string", NUMBER):
                writer.symbols.require(CONVERSIONS[function])
                return f"{CONVERSIONS[function]}({writer.format(operand)})"
        case "/", [dividend, divisor]:
            value = writer.lower(divisor)
            if isinstance(value, TypedExpression) and (duration := value.kind.duration):
                left, right = (enclose(writer.format(x)) for x in (dividend, divisor))
                writer.symbols.namespace.called.add("duration")
                if value.value.operator == "constant" and value.value.value != duration.zero:
                    return f"{left} / {right}"
                zero = f"duration({format_literal(duration.zero)})"
                return f"if {right} = {zero} then null else {left} / {right}"
    return None
