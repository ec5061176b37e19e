"""A path from `Decide` straight to a lone decision. It defers nothing if that cannot fail."""

from collections.abc import Mapping

from rulegen.backend import ir
from rulegen.backend.ir.builders import has_operator, make_literal
from rulegen.backend.static import nodes
from rulegen.backend.static.inputs import InputLowering
from rulegen.backend.static.pipeline import Program
from rulegen.expr.ir import Intrinsic

ROLE = "shortcut"


def add_shortcut(module: ir.Module, inputs: InputLowering) -> Mapping[str, str]:
    """Add a function of one `If`, which decides an input that is plainly valid."""
    match module.core.body:
        case [ir.Declare([outcome, _], ir.Call(_, name, arguments)), _, _, ir.Return(result)] if (
            result is outcome and not inputs.model.shapes
        ):
            given = ir.Variable(inputs.struct, "input#")
            fields = {x.name: ir.GetField(x.type, given, x) for x in inputs.struct.fields}
            tests = (nodes.negate(inputs.test_unusual(*field)) for field in fields.items())
            values = {module.input_variables[key].name: value for key, value in fields.items()}
            passed = (values[x.name] for x in arguments if isinstance(x, ir.Variable))
            decision = ir.Return(nodes.call(name, *passed, make_literal(None)))
            body = [ir.If(ir.make_test(Intrinsic.AND, *tests), [decision])]
            return {ROLE: inputs.library.add_function(ROLE, [given], module.outcome_type, body)}
    return {}


def can_raise(function: ir.Function, program: Program) -> bool:
    functions = {x.name: x for x in program.functions}
    pending = [functions.pop(function.name)]
    while pending:
        for node in nodes.walk(pending.pop().body):
            if isinstance(node, ir.Raise) or has_operator(node, Intrinsic.REFUSE):
                return True
            if isinstance(node, ir.Call) and node.function in functions:
                pending.append(functions.pop(node.function))
    return False
