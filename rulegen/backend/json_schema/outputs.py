"""The schema of the audit records that `decide_json` returns."""

from rulegen.backend import ir
from rulegen.backend.json_schema.keywords import (
    Schema,
    annotate_schema,
    get_json_type,
    make_closed_object,
    make_nullable,
)
from rulegen.backend.lowering.symbols import Symbols
from rulegen.datatypes.types import DATE, DATETIME, TIME, DataType, ListType, to_json
from rulegen.model import Decision, Model, RuleSet, SingleHit
from rulegen.model.json_documents import list_json_outcomes

_TIME = "[0-9]{2}:[0-9]{2}:[0-9]{2}"
_TEMPORAL_KEYWORDS: dict[DataType, Schema] = {
    DATE: {"format": "date"},
    TIME: {"pattern": f"^{_TIME}$"},
    DATETIME: {"pattern": f"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}T{_TIME}$"},
}


def build_output_schema(model: Model) -> Schema:
    symbols = Symbols(model, ())
    outcomes = {
        key: annotate_schema(_build_outcome(name, symbols), _get_title(model, name, key))
        for key, name in list_json_outcomes(model).items()
    }
    steps = {name: _build_step(decision, symbols) for name, decision in model.decisions.items()}
    fingerprint = {"type": "string", "const": model.fingerprint}
    properties = {
        "fingerprint": annotate_schema(fingerprint, "", "That of the rule sheet."),
        "outcome": annotate_schema(make_closed_object(outcomes), "", "What was decided."),
        "steps": annotate_schema(
            make_closed_object(steps), "", "What each decision gave, and why."
        ),
    }
    return {"description": "What decide_json returns."} | make_closed_object(properties)


def _get_title(model: Model, name: str, key: str) -> str:
    return (model.decisions.get(name) or model.variables[name]).label or key


def _build_step(decision: Decision, symbols: Symbols) -> Schema:
    outcome, rules = _build_outcome(decision.name, symbols), _build_rule_ids(decision)
    step = make_closed_object({"outcome": outcome, "rules": rules})
    return annotate_schema(step, decision.title, decision.note)


def _build_outcome(name: str, symbols: Symbols) -> Schema:
    """Return the schema of the decision or the result `name`."""
    schema = _build_value(symbols.get_result_type(name))
    table, result = symbols.model.owners[name], symbols.model.variables.get(name)
    if result and result.type.is_numeric and isinstance(table, SingleHit) and table.has_only_labels:
        index = table.results.index(result)
        schema["enum"] = sorted({to_json(rule.result.labels[index]) for rule in table.rules})
    return schema


def _build_value(type: DataType) -> Schema:
    match type:
        case ir.NullableType(item_type):
            return make_nullable(_build_value(item_type))
        case ListType(item_type):
            return {"type": "array", "items": _build_value(item_type)}
        case ir.StructType(_, fields):
            return make_closed_object({field.name: _build_value(field.type) for field in fields})
        case ir.EnumType(_, values, is_open=False):
            return {"type": "string", "enum": [*values]}
    return {"type": get_json_type(type)} | _TEMPORAL_KEYWORDS.get(type, {})


def _build_rule_ids(decision: Decision) -> Schema:
    ruleset = decision.innermost
    if not isinstance(ruleset, RuleSet):
        return {"description": "A formula has no rules.", "type": "array", "maxItems": 0}
    ids = {"type": "string", "enum": [rule.id for rule in ruleset.rules]}
    schema: Schema = {"type": "array", "items": ids}
    if isinstance(ruleset, SingleHit):
        schema |= {"minItems": 0 if ruleset.blank_in_gaps else 1, "maxItems": 1}
    else:
        schema["uniqueItems"] = True
    for _ in decision.iterations:
        schema = {"type": "array", "items": schema}
    scope = " to each item" if decision.iterations else ""
    return annotate_schema(schema, "", f"The ids of the rules that applied{scope}.")
