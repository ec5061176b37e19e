"""The functions that a template's public ones call, and the types that they return."""

from collections.abc import Mapping

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import get_field, make_literal, make_struct_type
from rulegen.backend.lowering.json_input import DOCUMENT
from rulegen.backend.lowering.json_output import encode_value, lower_audit_record
from rulegen.backend.static import nodes
from rulegen.backend.static.inputs import InputLowering
from rulegen.backend.static.library import Library
from rulegen.backend.static.nodes import INFERRED, Primitive, apply, call, call_runtime
from rulegen.backend.static.passes.tracing import STEPS_PARAMETER, get_step, trace_schedule
from rulegen.datatypes.types import INTEGER, NUMBER, TEXT, DataType
from rulegen.expr.ir import Intrinsic
from rulegen.model import Model

RULE = make_struct_type(
    "rule#",
    decision=TEXT,
    id=TEXT,
    conditions=ir.SequenceType(TEXT),
    support=ir.NullableType(NUMBER),
    confidence=ir.NullableType(NUMBER),
    line=ir.NullableType(INTEGER),
    note=TEXT,
)
_RULE_KEY = make_struct_type("rule key", decision=TEXT, id=TEXT)
_NULL = make_literal(None)


def add_entry_points(model: Model, module: ir.Module, inputs: InputLowering) -> dict[str, str]:
    """Add the functions that `Program.entry_points` describes, and return their names by role."""
    library, given = inputs.library, ir.Variable(inputs.struct, "input#")
    schedule, step_types = trace_schedule(module.core)
    body = [*inputs.lower_checks(given), *schedule]
    decide = library.add_function(
        "evaluate", [given, STEPS_PARAMETER], module.outcome_type, body, module.core.doc
    )

    outcome = ir.Variable(module.outcome_type, "outcome")
    names = library.add_constant("decision names", library.make_list("names", TEXT, [*step_types]))
    make_steps = ir.Declare([STEPS_PARAMETER], apply(Primitive.MAKE_STEPS, nodes.STEPS, names))
    evaluation = [make_steps, ir.Declare([outcome], call(decide, given, STEPS_PARAMETER))]
    find_rule = _add_rule_finder(module, library)

    rule_id = ir.Variable(TEXT, "id")
    rule_ids = apply(Primitive.GET_RULES, INFERRED, get_step(module.main_decision))
    rules = ir.Comprehension(
        INFERRED, [rule_id], [rule_ids], call(find_rule, module.main_decision, rule_id)
    )
    types = {"outcome": outcome.type, "rules": ir.SequenceType(RULE), "steps": nodes.STEPS}
    values: list[ir.Expression] = [outcome, rules, STEPS_PARAMETER]
    if module.reasons:
        types["reasons"] = module.reasons.functions[0].return_type
        values.append(_call_reasons(module.reasons, library))
    explanation = make_struct_type("explanation#", **types)
    result = ir.MakeStruct(explanation, values)
    explain = library.add_function(
        "build explanation", [given], explanation, [*evaluation, ir.Return(result)]
    )

    read_input = library.add_function(
        "read input", [DOCUMENT], given.type, [*module.key_check, ir.Return(inputs.read_document())]
    )
    record = lower_audit_record(model, outcome, _encode_steps(model, step_types, library))
    body = [ir.Declare([given], call(read_input, DOCUMENT)), *evaluation, ir.Return(record)]
    library.constants["FINGERPRINT"] = lambda: make_literal(module.fingerprint)
    decide_json = library.add_function("build audit record", [DOCUMENT], ir.RECORD, body)
    return {
        "decide": decide,
        "explain": explain,
        "decide_json": decide_json,
        "find_rule": find_rule,
        "list_errors": module.list_errors.name,
        "collect_errors": call_runtime("collect_errors").function,
        "summarize_errors": call_runtime("summarize_errors").function,
    }


def _call_reasons(reasons: ir.Reasons, library: Library) -> ir.Expression:
    """Add the code of `reasons`, and return its call for the recorded steps."""
    library.functions |= {function.name: function for function in reasons.functions}
    rows = library.make_list("deviations", ir.get_item_type(reasons.table.type), reasons.rows)
    table = library.add_constant("deviation table", rows, is_lazy=True)
    matched = apply(Primitive.GET_RULES, INFERRED, get_step(reasons.decision))
    return call(reasons.functions[0].name, matched, table)


def _add_rule_finder(module: ir.Module, library: Library) -> str:
    rows = [
        (decision, x.id, [*x.condition_texts], x.support, x.confidence, x.line, x.note)
        for decision, rules in module.rules.items()
        for x, _ in rules
    ]
    table = library.add_constant("rule table", library.make_list("rules", RULE, rows), is_lazy=True)
    rule = ir.Variable(RULE, "rule")
    key = ir.MakeStruct(_RULE_KEY, [get_field(rule, x.name) for x in _RULE_KEY.fields])
    keys = ir.Comprehension(INFERRED, [rule], [table], key)
    positions = library.add_constant(
        "rule index", apply(Primitive.MAKE_INDEX, INFERRED, keys), is_lazy=True
    )
    parameters = [ir.Variable(TEXT, field.name) for field in _RULE_KEY.fields]
    index, given_key = ir.Variable(INFERRED, "index"), ir.MakeStruct(_RULE_KEY, parameters)
    body = [
        ir.Declare([index], apply(Primitive.FIND_INDEX, INFERRED, positions, given_key)),
        ir.If(ir.make_test(Intrinsic.LESS, index, make_literal(0)), [ir.Return(_NULL)]),
        ir.Return(apply(Operation.GET_ENTRY, RULE, table, index)),
    ]
    return library.add_function("look up rule", parameters, ir.NullableType(RULE), body)


def _encode_steps(
    model: Model, step_types: Mapping[str, DataType], library: Library
) -> ir.Expression:
    def encode_rules(step: ir.Expression, depth: int) -> ir.Expression:
        if not depth:
            return call_runtime("encode_texts", apply(Primitive.GET_RULES, INFERRED, step))
        item = ir.Variable(ir.STEP, "item step")
        items = apply(Primitive.GET_ITEM_STEPS, INFERRED, step)
        return ir.Comprehension(INFERRED, [item], [items], encode_rules(item, depth - 1))

    def encode_step(name: str) -> ir.Expression:
        step, outcome = ir.Variable(ir.STEP, "step"), ir.Variable(step_types[name], "outcome")
        decision = model.decisions[name]
        rules = encode_rules(step, len(decision.iterations) if decision.rules else 0)
        body = [
            ir.Declare([outcome], apply(Primitive.GET_OUTCOME, outcome.type, step)),
            ir.Return(ir.MakeObject(ir.JSON, ["outcome", "rules"], [encode_value(outcome), rules])),
        ]
        return call(
            library.add_function(f"encode {name} step", [step], ir.JSON, body), get_step(name)
        )

    return ir.MakeObject(ir.JSON, [*step_types], [*map(encode_step, step_types)])
