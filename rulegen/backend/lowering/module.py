"""Lowers a Model to a module: the entry points, and the function that checks and decides."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import make_literal
from rulegen.backend.lowering.formulas import FormulaLowering
from rulegen.backend.lowering.inputs import ROW, InputFinder, InputReader
from rulegen.backend.lowering.json_input import DOCUMENT, ErrorCollector, JsonDecoder
from rulegen.backend.lowering.json_output import JSON_STEPS_TYPE, lower_audit_record
from rulegen.backend.lowering.policy import PolicyLowering, lower_functions
from rulegen.backend.lowering.reasons import lower_reasons
from rulegen.backend.lowering.symbols import Symbols
from rulegen.backend.lowering.validation import Validation
from rulegen.backend.target import TargetOptions
from rulegen.datatypes.formatting import format_list
from rulegen.datatypes.shapes import ListShape, Shape
from rulegen.datatypes.types import DataType
from rulegen.model import Model, SingleHit
from rulegen.model.json_documents import list_used_inputs
from rulegen.model.loops import list_parameters
from rulegen.model.names import make_identifiers
from rulegen.model.quality.provenance import describe_provenance, summarize_model

_ENTRY_POINTS = "decide", "classify", "explain", "decide_json"
_STEPS_TYPE = ir.MapType(ir.STEP)
_NULL = make_literal(None)


def lower_model(model: Model, options: TargetOptions) -> ir.Module:
    model = model.public
    function_names = _choose_function_names(model, options)
    symbols = Symbols(model, {*options.reserved_names, *function_names.values()})
    formulas = FormulaLowering(
        lambda name: symbols.allocate_global(name, "_"), options.can_index_text
    )
    functions = [*lower_functions(function_names, symbols, formulas)]
    all_symbols = [symbols, *(own_symbols for own_symbols, _ in functions)]
    policy = PolicyLowering(symbols, formulas)
    steps = symbols.allocate_variable("steps", ir.NullableType(_STEPS_TYPE))
    json_steps = symbols.allocate_variable("json steps", ir.NullableType(JSON_STEPS_TYPE))
    body = [*policy.lower_schedule(steps, json_steps)]

    validation = Validation(symbols, policy.decisions.edges, options.input_formats)
    search = validation.add_key_search("", list_used_inputs(model))
    key_check = [search.build_refusal(DOCUMENT, ())] if search else []
    inputs = _InputLowering(validation)
    doc = ["Check the inputs, and make each decision in turn."]
    parameters = [*inputs.parameters.values(), steps, json_steps]
    core = ir.Function("_decide", parameters, symbols.outcome_type, doc, body, inputs.preamble)
    keywords = dict(inputs.declare_keywords(options))
    passed = [keywords[name] for name in inputs.parameters]
    decoder = JsonDecoder(validation, options.json_decoders)
    if search:
        decoder.functions += search.build_functions()
    decide_json = _build_decide_json(core, inputs.parameters, decoder, key_check)
    list_errors, describer = ErrorCollector(decoder).build_functions()
    main_decision = model.owners[model.final[0]]
    return ir.Module(
        title=model.title,
        summary=summarize_model(model),
        provenance=describe_provenance(model),
        fingerprint=model.fingerprint,
        inputs=[ir.Input(n, keyword, n in inputs.parameters) for n, keyword in keywords.items()],
        input_variables=inputs.variables,
        outcome_type=symbols.outcome_type,
        enums=[*own.enums.values() for own in all_symbols],
        structs=[*own.structs.values() for own in all_symbols],
        mappings=inputs.mappings,
        decide=_build_decide(model, core, keywords, passed, options.error_type),
        classify=_build_classify(core, inputs.columns),
        explain=_build_explain(core, inputs.columns),
        decide_json=decide_json,
        list_errors=list_errors,
        json_inputs=decoder.inputs,
        json_helpers=[describer, *decoder.functions] if inputs.parameters else [],
        core=core,
        decisions=[*policy.functions, *(*code for _, code in functions)],
        helpers=formulas.helpers,
        checks=inputs.functions,
        key_check=key_check,
        scalar_checks=validation.scalar_checks,
        record_checks=validation.record_checks,
        safe_range_check=decoder.safe_range_check,
        value_sets={variable: symbols.enums[name] for name, variable in symbols.value_sets.items()},
        lookups=policy.decisions.lookups,
        rules=policy.decisions.rulesets.rules,
        main_decision=main_decision.name,
        has_one_main_rule=isinstance(main_decision, SingleHit),
        has_item_rules=any(d.iterations and d.rules for d in model.decisions.values()),
        is_main_for_each=bool(main_decision.iterations),
        reasons=lower_reasons(model, formulas.allocate_name),
    )


def _choose_function_names(model: Model, options: TargetOptions) -> dict[str, str]:
    """Return the identifier of each function of the spec."""
    reserved = {*_ENTRY_POINTS, *options.reserved_names, *options.reserved_functions}
    names = make_identifiers(model.functions, reserved)
    return {name: options.function_prefix + identifier for name, identifier in names.items()}


class _InputLowering:
    """How the inputs that are used get from a caller to the variables of the core function."""

    def __init__(self, validation: Validation) -> None:
        self.symbols = symbols = validation.symbols
        model, finder = symbols.model, InputFinder(symbols)
        self.parameters: dict[str, ir.Variable] = {}
        """Those of the core function, by the name of their input."""
        self.preamble: list[ir.Statement] = []
        self.columns: list[ir.Expression] = []
        """The argument for each of `parameters`, from a row."""
        self.mappings: list[ir.MappingType] = []
        readers, used = [], _collect_read_names(model)
        scalars = [name for name in model.by_name if name not in model.input_columns]
        read = (*scalars, *(name for name in model.input_columns if name in used))
        self.variables = {name: symbols.variables[name] for name in read}
        for name, shape in {**dict(zip(scalars, scalars, strict=True)), **model.shapes}.items():
            statement: ir.Validate | ir.Declare
            if isinstance(shape, str):
                given = symbols.variables[name]
                statement = validation.build_statement(name, given)
            else:
                reader = InputReader(shape, validation, used)
                readers.append(function := reader.build_function())
                given = symbols.allocate_variable(f"given {name}", ir.ANY)
                targets = [symbols.variables[n] if n in used else None for n in reader.columns]
                call = ir.Call(function.return_type, function.name, [given])
                statement = ir.Declare(targets if any(targets) else [None], call)
            self.parameters[name] = given
            self.preamble.append(statement)
            self.columns.append(finder.lower_search(shape))
        self.functions = [*finder.functions, *readers, *validation.functions]

    def declare_keywords(self, options: TargetOptions) -> Iterator[tuple[str, ir.Variable]]:
        """Yield each input with its keyword, whose name does not depend on which are used."""
        model = self.symbols.model
        for name, keyword in make_identifiers(model.inputs, options.reserved_keywords).items():
            is_used = name in self.parameters
            type = self._declare_type(model.shapes.get(name, name)) if is_used else ir.ANY
            yield name, ir.Variable(type, keyword)

    def _declare_type(self, shape: Shape) -> DataType:
        """Return the type that callers pass for `shape`, and declare the mappings in it."""
        symbols = self.symbols
        if isinstance(shape, str):
            attribute = symbols.model.by_name[shape]
            if shape not in symbols.value_sets:
                return ir.make_nullable(attribute.type.expression_type, attribute.optional)
            enum = replace(symbols.enums[shape], is_open=attribute.unknown != "error")
            return ir.make_nullable(enum, attribute.optional)
        if isinstance(shape, ListShape):
            return ir.make_nullable(ir.SequenceType(self._declare_type(shape.item)), shape.optional)
        fields = tuple(ir.Field(k, k, self._declare_type(x)) for k, x in shape.fields.items())
        mapping = ir.MappingType(symbols.allocate_type(f"{shape.name} record"), fields, shape.name)
        self.mappings.append(mapping)
        return ir.make_nullable(mapping, shape.optional)


def _collect_read_names(model: Model) -> set[str]:
    """Return the variables that the decisions and the preconditions of `model` read."""
    assumed = (*precondition.formula.term.names for precondition in model.preconditions)
    return {*assumed, *(*list_parameters(decision) for decision in model.decisions.values())}


def _build_decide(
    model: Model,
    core: ir.Function,
    keywords: Mapping[str, ir.Variable],
    passed: Sequence[ir.Variable],
    error_type: str,
) -> ir.Function:
    titles = format_list([outcome.title for outcome in model.outcomes], "and")
    rejects_gaps = any(ruleset.rejects_gaps for ruleset in model.rulesets)
    in_gaps = ", or if no rule covers it" if rejects_gaps else ""
    doc = [
        f"Return the {'outcomes' if model.outcomes[1:] else 'outcome'}: {titles}.",
        f"Raise {error_type} if an input is not allowed{in_gaps}.",
    ]
    call = ir.Call(core.return_type, core.name, [*passed, _NULL, _NULL])
    return ir.Function("decide", [*keywords.values()], core.return_type, doc, [ir.Return(call)])


def _build_classify(core: ir.Function, columns: Sequence[ir.Expression]) -> ir.Function:
    doc = "Decide a record that is keyed by column name. Other keys are ignored."
    call = ir.Call(core.return_type, core.name, [*columns, _NULL, _NULL])
    return ir.Function("classify", [ROW], core.return_type, [doc], [ir.Return(call)])


def _build_explain(core: ir.Function, columns: Sequence[ir.Expression]) -> ir.Function:
    outcome, steps = ir.Variable(core.return_type, "outcome"), ir.Variable(_STEPS_TYPE, "steps")
    body = [
        ir.Declare([steps], ir.Apply(steps.type, Operation.MAKE_MAP)),
        ir.Declare([outcome], ir.Call(core.return_type, core.name, [*columns, steps, _NULL])),
        ir.Return(ir.Apply(ir.EXPLANATION, Operation.MAKE_EXPLANATION, [outcome, steps])),
    ]
    doc = "Return a record's outcome, and what each decision gave."
    return ir.Function("explain", [ROW], ir.EXPLANATION, [doc], body)


def _build_decide_json(
    core: ir.Function, names: Iterable[str], decoder: JsonDecoder, key_check: Sequence[ir.Statement]
) -> ir.Function:
    """Return `decide_json`, which passes `core` the inputs `names`."""
    model = decoder.symbols.model
    outcome, steps = ir.Variable(core.return_type, "outcome"), ir.Variable(JSON_STEPS_TYPE, "steps")
    values = [decoder.decode_value(decoder.inputs[n], model.shapes.get(n, n)) for n in names]
    body = [
        ir.Declare([steps], ir.Apply(steps.type, Operation.MAKE_MAP)),
        ir.Declare([outcome], ir.Call(core.return_type, core.name, [*values, _NULL, steps])),
        ir.Return(
            lower_audit_record(model, outcome, ir.Apply(ir.JSON, Operation.TO_JSON, [steps]))
        ),
    ]
    doc = "Decide a JSON document, and return the audit record."
    return ir.Function("decide_json", [DOCUMENT], ir.JSON, [doc], [*key_check, *body])
