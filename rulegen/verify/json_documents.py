"""Verifies `decide_json` and `FINGERPRINT`, by comparing their code with what the model implies."""

import ast
from collections.abc import Mapping, Sequence

from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, iter_columns
from rulegen.model import Decision, Model, MultiHit, RuleSet
from rulegen.model.json_documents import (
    NOT_AN_OBJECT,
    has_json_spelling,
    list_json_outcomes,
    list_used_inputs,
)
from rulegen.model.names import make_field_names
from rulegen.model.optional_keys import collect_keys
from rulegen.verify.errors import MismatchError, UnreadableError, expect
from rulegen.verify.source import (
    Definitions,
    expect_source,
    get_body,
    list_core_arguments,
    list_parameters,
)

_DECIDE_JSON = """
if not issubclass(type(document), (dict, Mapping)):
    raise _make_document_error([], {not_an_object!r})
try:
    {key_check}
    {call}
    return {{"fingerprint": FINGERPRINT, "outcome": {outcome}, "steps": {steps}}}
except ValueError as error:
    raise _make_document_error(_list_errors(document), str(error)) from None
"""


def verify_decide_json(
    model: Model, definitions: Definitions, inputs: Sequence[str], has_steps: bool
) -> None:
    """Verify that it passes `_decide` each of `inputs`, and returns the record of its result."""
    function = definitions.get_function("decide_json")
    expect(list_parameters(function) == ["document"], function)
    expect(definitions.keys().isdisjoint(("dict", "issubclass", "list", "type")), function)
    if getattr(definitions.get("FINGERPRINT"), "value", None) != model.fingerprint:
        raise MismatchError(f"FINGERPRINT is not {model.fingerprint}")
    passed = list_core_arguments(function, len(inputs))
    decoding = _DecodingVerifier(model, definitions)
    arguments = [
        decoding.verify(node, decoding.verify_read(node, name), model.shapes.get(name, name))
        for node, name in zip(passed, inputs, strict=False)
    ]
    if has_steps:
        arguments += "None", "steps"
        call = f"steps: dict[str, Any] = {{}}; outcome = _decide({', '.join(arguments)})"
        steps = "steps"
    else:
        call = f"outcome, rule = _decide({', '.join(arguments)})"
        decision = model.owners[model.final[0]]
        step = format_json_step(model, decision, "outcome", "[rule]")
        steps = _format_object({decision.name: step})
    outcomes = {key: _format_outcome(model, x) for key, x in list_json_outcomes(model).items()}
    expected = _DECIDE_JSON.format(
        not_an_object=NOT_AN_OBJECT,
        key_check=_read_key_check(model, function),
        call=call,
        outcome=_format_object(outcomes),
        steps=steps,
    )
    expect_source(get_body(function), expected, function, "the result of decide_json")


def _read_key_check(model: Model, function: ast.FunctionDef) -> str:
    """Return the source of the statement that refuses a misspelled key, if `model` needs one."""
    if not collect_keys(list_used_inputs(model), model.by_name).optional:
        return ""
    match get_body(function):
        case [_, ast.Try([ast.If(test, [ast.Raise() as refusal], []), *_])]:
            return f"if {ast.unparse(test)}: {ast.unparse(refusal)}"
    raise UnreadableError(function)


class _DecodingVerifier:
    """Verifies that each scalar keeps its path, and gets the decoder of its type."""

    def __init__(self, model: Model, definitions: Definitions) -> None:
        self.model, self.definitions = model, definitions

    def verify_read(self, node: ast.expr, name: str) -> str:
        """Return the source with which `node` must read the input `name` from `document`."""
        *parents, key = name.split(".")
        if not parents:
            return f"document.get({name!r})"
        callees = [ast.unparse(x.func) for x in ast.walk(node) if isinstance(x, ast.Call)]
        expect(bool(callees), node)
        function = self.definitions.get_function(callees[-1])
        expect(list_parameters(function) == ["document"], function)
        lines = [f"given = document.get({name!r})", "if given is not None: return given"]
        record = "document"
        for depth, parent in enumerate(parents, 1):
            lines.append(f"record{depth} = _to_record({record}.get({parent!r}))")
            record = f"record{depth}"
            lines.append(f"if {record} is None: return None")
        lines.append(f"return {record}.get({key!r})")
        expect_source(get_body(function), "\n".join(lines), function, f"the path of {name}")
        return f"{function.name}(document)"

    def verify(self, node: ast.expr, given: str, shape: Shape) -> str:
        """Return the source that `node` must equal to decode `given`, which has `shape`."""
        by_name = self.model.by_name
        names = (column.name for column in iter_columns(shape) if not column.is_position)
        if not any(has_json_spelling(by_name[name]) for name in names):
            return given
        if isinstance(shape, str):
            return f"_decode_{by_name[shape].type.name}({given})"
        match node:
            case ast.Call(ast.Name(name)) if name.startswith("_decode_"):
                self._verify_function(self.definitions.get_function(name), shape)
                return f"{name}({given})"
        raise UnreadableError(node)

    def _verify_function(self, function: ast.FunctionDef, shape: RecordShape | ListShape) -> None:
        expect(list_parameters(function) == ["given"], function)
        match get_body(function), shape:
            case [*head, check, ast.Return(ast.Dict(_, values)) as last], RecordShape():
                fields = zip(values, shape.fields.items(), strict=False)
                expect(len(values) == len(shape.fields), last)
                result = _format_object(
                    {k: self.verify(x, f"given.get({k!r})", field) for x, (k, field) in fields}
                )
            case [*head, check, ast.Return(ast.ListComp(value)) as last], ListShape():
                result = f"[{self.verify(value, 'item', shape.item)} for item in given]"
            case _:
                raise UnreadableError(function)
        match check:
            case ast.If(_, [ast.Assign([ast.Name("given")], ast.Call(ast.Name(name)) as call)], []):
                expect(name.startswith("_check_") and len(call.args) > 0, call)
                expect(ast.unparse(call.args[0]) == "given", call)
            case _:
                raise UnreadableError(check)
        blank_test = "if _unwrap(given) is None: return None\n" if shape.optional else ""
        expect_source([*head, last], f"{blank_test}return {result}", last, shape.name)


def format_json_step(
    model: Model, decision: Decision, outcome: str, ids: str, unit: int | None = None
) -> str:
    """Return the source of the step of `decision`, from that of its `outcome` and its rules' `ids`.

    With `unit`, the items of the outcome have yet to be snapped to multiples of its reciprocal.
    """
    if unit:
        value = f"_snap_to_json({outcome}, {unit})"
    else:
        value = _format_value(model, outcome, decision.shape, _has_blank_record(decision))
    return _format_object({"outcome": value, "rules": ids})


def _format_outcome(model: Model, name: str) -> str:
    owner, source = model.owners[name], "outcome"
    if len(model.final) > 1:
        source = f"outcome.{model.fields[model.final.index(name)]}"
    elif name not in model.final:
        assert isinstance(owner, RuleSet)
        source = f"outcome.{owner.fields[[x.name for x in owner.results].index(name)]}"
        source = f"None if outcome is None else {source}" if owner.blank_in_gaps else source
    return _format_value(model, source, model.get_shape(name), _has_blank_record(owner))


def _has_blank_record(decision: Decision) -> bool:
    rules = decision.innermost
    return isinstance(rules, RuleSet) and rules.blank_in_gaps and rules.hit_policy != "collect"


def _format_value(
    model: Model, source: str, shape: Shape, may_be_blank: bool, depth: int = 1
) -> str:
    if isinstance(shape, ListShape):
        item = _get_item_name(depth)
        value = _format_value(model, item, shape.item, may_be_blank, depth + 1)
        if value == f"_number_to_json({item})":
            return f"_numbers_to_json({source})"
        return f"list({source})" if value == item else f"[{value} for {item} in {source}]"
    if isinstance(shape, RecordShape):
        fields = zip(shape.fields.items(), make_field_names(shape.fields), strict=True)
        record = _format_object(
            {
                k: _format_value(model, f"{source}.{name}", x, False, depth)
                for (k, x), name in fields
            }
        )
        return f"None if {source} is None else {record}" if may_be_blank else record
    type = model.static_types[shape].type
    if type.is_numeric:
        return f"_number_to_json({source})"
    return f"_temporal_to_json({source})" if type.is_temporal else source


def format_rule_ids(source: str, decision: Decision, depth: int = 1) -> str:
    """Return the source of the ids in `source`, which the function of `decision` returned."""
    ruleset = decision.innermost
    if not isinstance(ruleset, RuleSet):
        return "[]"
    if depth <= len(decision.iterations):
        item = _get_item_name(depth)
        ids = format_rule_ids(f"{item}[1]", decision, depth + 1)
        return f"[{ids} for {item} in {source}]"
    if isinstance(ruleset, MultiHit):
        return f"list({source})"
    return f"[] if {source} == '' else [{source}]" if ruleset.blank_in_gaps else f"[{source}]"


def _get_item_name(depth: int) -> str:
    return "item" if depth == 1 else f"item_{depth}"


def _format_object(entries: Mapping[str, str]) -> str:
    return f"{{{', '.join(f'{key!r}: {value}' for key, value in entries.items())}}}"
