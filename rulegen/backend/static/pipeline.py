"""Takes a Model through the passes that give a `Program` in the static IR."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from rulegen.backend import ir
from rulegen.backend.lowering.module import lower_model
from rulegen.backend.passes import create_lookups, replace_switches
from rulegen.backend.static import nodes
from rulegen.backend.static.entry_points import add_entry_points
from rulegen.backend.static.inputs import InputLowering
from rulegen.backend.static.library import Library
from rulegen.backend.static.passes.resolver import TypeResolver
from rulegen.backend.static.passes.splitting import Splitter
from rulegen.backend.static.passes.statements import Flattener, remove_unused_variables
from rulegen.backend.static.passes.tracing import DecisionTracer
from rulegen.backend.static.unicode_tables import UnicodeTables
from rulegen.backend.target import TargetOptions
from rulegen.datatypes.types import DataType, TextType
from rulegen.expr.ir import Intrinsic
from rulegen.model import Model
from rulegen.model.json_documents import ISO_FORMATS

_LOWERING_OPTIONS = TargetOptions(
    reserved_names=("PointsReason",), error_type="", input_formats=ISO_FORMATS
)

type Extension = Callable[[ir.Module, InputLowering, Mapping[str, str]], Mapping[str, str]]
"""Adds functions to the library, given the names of the entry points, and returns theirs."""


class StaticOptions(Struct, frozen=True, kw_only=True):
    """What the passes need to know about a language."""

    unchecked_types: Collection[type[DataType]]
    """The classes of type in which a caller can pass what is not `IS_VALID`, such as null."""
    reference_types: Collection[type[DataType]] = (TextType,)
    """Those of `unchecked_types` whose only invalid value is null, which a nullable may be."""
    has_conditional: bool = True
    """Whether it has a conditional expression."""
    max_function_size: int = 1600
    """In nodes, each of which takes about three bytes of the JVM's code."""


class Program(Struct, frozen=True, kw_only=True):
    module: ir.Module
    """For its title, summary and fingerprint, and the documentation of its entry points."""
    entry_points: Mapping[str, ir.Function]
    """Those of `functions` that a template calls. The first three raise for an invalid input.

    - `decide(input, steps)`, where `steps` is null, gives the outcome.
    - `explain(input)` gives the explanation.
    - `decide_json(document)` gives the audit record.
    - `find_rule(decision, id)` gives a nullable rule.
    - `collect_errors(list_errors(document), message)` gives the errors of a refused document.
    - `summarize_errors(errors)` gives their message.
    """
    functions: Sequence[ir.Function]
    """Those of the decisions come first."""
    constants: Sequence[nodes.Constant]
    """Each follows those that it needs."""
    public_types: Sequence[ir.EnumType | ir.StructType]
    private_types: Sequence[ir.EnumType | ir.StructType]
    field_descriptions: Mapping[str, Mapping[str, str]]
    """What each field of the input may hold, by its struct's identifier and then by its name."""


def compile_program(
    model: Model, options: StaticOptions, extend: Extension | None = None
) -> Program:
    model = model.public
    module = create_lookups(replace_switches(lower_model(model, _LOWERING_OPTIONS), True), True)
    library = Library([*module.helpers, *module.checks, *module.json_helpers, module.list_errors])
    tracer = DecisionTracer(module, library)
    library.functions |= {x.name: tracer.trace_function(x) for x in module.decisions}
    inputs = InputLowering(model, module, library, options.unchecked_types, options.reference_types)
    entry_points = add_entry_points(model, module, inputs)
    entry_points |= extend(module, inputs, entry_points) if extend else {}

    resolver = _create_resolver(model, module, library)
    for name in entry_points.values():
        resolver.resolve_function(name)
    first = entry_points["decide"], *(x.name for x in (*module.decisions, *module.helpers))
    order = {name: rank for rank, name in enumerate(first)}
    resolved = sorted(
        resolver.functions.values(),
        key=lambda x: (order.get(x.name, len(order)), x.name.startswith(nodes.RUNTIME_PREFIX)),
    )

    flattener, constants = Flattener(options.has_conditional), []
    functions = [
        replace(x, body=remove_unused_variables(flattener.flatten_block(x.body))) for x in resolved
    ]
    for constant in resolver.constants.values():
        body = flattener.flatten_block([ir.Return(constant.value)])
        if body[1:]:
            stem, type = constant.variable.name.partition("#")[0], constant.variable.type
            name = library.allocate_name(f"load {stem}")
            functions.append(ir.Function(name, (), type, (), body))
            constant = replace(constant, value=ir.Call(type, name, ()))
        constants.append(constant)
    splitter = Splitter(
        options.max_function_size, {x.variable for x in constants}, library.allocate_name
    )
    by_name = {part.name: part for function in functions for part in splitter.split(function)}

    entries = {role: by_name[name] for role, name in entry_points.items()}
    signatures = (*(*(x.type for x in f.parameters), f.return_type) for f in entries.values())
    steps = (resolver.converter.normalize_type(x) for x in _list_step_types(module))
    public = dict.fromkeys(*_iter_declared_types(type) for type in (*signatures, *steps))
    private = [type for type in resolver.converter.declared_types.values() if type not in public]
    return Program(
        module=module,
        entry_points=entries,
        functions=[*by_name.values()],
        constants=constants,
        public_types=[*public],
        private_types=private,
        field_descriptions=inputs.describe_fields(),
    )


def _create_resolver(model: Model, module: ir.Module, library: Library) -> TypeResolver:
    value_sets = {variable.name: enum.values for variable, enum in module.value_sets.items()}
    for name, values in value_sets.items():
        library.add_vocabulary(name, values)
    functions = (library.functions[x.name] for x in (*module.decisions, *module.helpers))
    call_counts, converts_case = Counter[str](), False
    for node in nodes.walk([module.core.body, *(function.body for function in functions)]):
        if isinstance(node, ir.Call):
            call_counts[node.function] += 1
        elif isinstance(node, ir.Apply):
            converts_case |= node.operator is Intrinsic.LOWER_CASE
    spelled = [*attribute.values for attribute in model.attributes if attribute.is_normalized]
    spelled += (*model.by_name, *model.shapes)  # A misspelled key is found in lower case.
    library.add_unicode_tables(UnicodeTables(spelled, converts_case))
    return TypeResolver(library, value_sets, {x.name for x in module.helpers}, call_counts)


def _list_step_types(module: ir.Module) -> list[DataType]:
    declarations = (x for x in module.core.body if isinstance(x, ir.Declare))
    return [variable.type for x in declarations if (variable := x.variables[0])]


def _iter_declared_types(type: DataType) -> Iterator[ir.EnumType | ir.StructType]:
    if isinstance(type, ir.EnumType | ir.StructType):
        yield type
    if isinstance(type, ir.StructType):
        yield from (*_iter_declared_types(field.type) for field in type.fields)
    elif isinstance(type, ir.ContainerType):
        yield from _iter_declared_types(type.item_type)
