"""The typed input: its struct, its checks, and its reading from a JSON document.

A value that is plainly valid costs a comparison or two. Any other is boxed, and goes to the
function that checks it in the dynamically typed targets.
"""

from collections.abc import Collection, Generator, Mapping
from dataclasses import replace

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import get_fields, get_length, make_literal, read_field
from rulegen.backend.lowering.inputs import Path
from rulegen.backend.lowering.json_input import DOCUMENT
from rulegen.backend.static import nodes
from rulegen.backend.static.library import Library
from rulegen.backend.static.nodes import INFERRED, Primitive, apply, call, call_runtime
from rulegen.backend.static.passes.conversions import make_nullable, make_read_only
from rulegen.datatypes.formatting import describe_domain
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.datatypes.types import BOOLEAN, INTEGER, TEXT, DataType
from rulegen.expr.ir import Intrinsic
from rulegen.model import Model
from rulegen.model.json_documents import describe_json_value, list_used_inputs, needs_safe_range

type Columns = dict[str, ir.Variable]
type Reading = Generator[ir.Statement, None, Columns]
"""Yields statements, and returns the variables that they leave a shape's columns in."""


def declare_input(module: ir.Module) -> ir.StructType:
    """Return the struct of the inputs that are used. A blank list is an empty one."""

    def convert(type: DataType) -> DataType:
        match type:
            case ir.NullableType(ir.SequenceType(item_type)) | ir.SequenceType(item_type):
                return ir.SequenceType(convert(item_type))
            case ir.NullableType(inner):
                return ir.NullableType(convert(inner))
            case ir.StructType(_, fields):
                return replace(type, fields=tuple(x._replace(type=convert(x.type)) for x in fields))
            case ir.EnumType() if type.is_open or not type.is_listed:
                return TEXT
        return type

    used = (given for given in module.inputs if given.is_used)
    fields = (ir.Field(x.column, x.keyword.name, convert(x.keyword.type)) for x in used)
    return ir.MappingType("input#", tuple(fields))


class InputLowering:
    """`unchecked_types` and `reference_types` are those of `StaticOptions`."""

    def __init__(
        self,
        model: Model,
        module: ir.Module,
        library: Library,
        unchecked_types: Collection[type[DataType]],
        reference_types: Collection[type[DataType]],
    ) -> None:
        self.model, self.module, self.library = model, module, library
        self.unchecked_types, self.reference_types = tuple(unchecked_types), tuple(reference_types)
        self.struct = declare_input(module)
        self.shape = RecordShape(name="", fields=list_used_inputs(model))
        blocks = [module.core.preamble, *(function.body for function in module.checks)]
        self._validations = {
            node.value.function: node
            for node in nodes.walk(blocks)
            if isinstance(node, ir.Validate) and isinstance(node.value, ir.Call)
        }

    def describe_fields(self) -> dict[str, dict[str, str]]:
        """Return what each field may hold, by the identifier of its struct and then by its name."""
        descriptions: dict[str, dict[str, str]] = {}

        def describe(shape: Shape, type: DataType) -> str:
            if isinstance(shape, str):
                return describe_domain(self.model.by_name[shape])
            if isinstance(shape, ListShape):
                item = describe(shape.item, ir.get_item_type(type))
                return f"a list of {shape.min_items} to {shape.max_items} items, each {item}"
            struct = ir.strip_nullable(type)
            assert isinstance(struct, ir.StructType)
            descriptions[struct.identifier] = {
                x.name: describe(shape.fields[x.name], x.type) for x in struct.fields
            }
            return "a record, or blank" if shape.optional else "a record"

        describe(self.shape, self.struct)
        return descriptions

    def lower_checks(self, given: ir.Variable) -> list[ir.Statement]:
        """Return statements that check `given`, and declare each variable of the inputs."""
        return [*self._read_fields(self.shape, given, (), is_final=True)]

    def _allocate(self, name: str, type: DataType, is_final: bool) -> ir.Variable:
        """Return a variable for the column `name`. The decisions read one that `is_final`."""
        if is_final and name in self.module.input_variables:
            return ir.Variable(type, self.module.input_variables[name].name)
        return ir.Variable(type, self.library.allocate_name(name.rpartition(".")[2]))

    def _read(self, shape: Shape, given: ir.Expression, path: Path, is_final: bool) -> Reading:
        if isinstance(shape, str):
            variable = self._allocate(shape, given.type, is_final)
            yield ir.Declare([variable], given, is_mutable=True)
            yield self._check_scalar(shape, variable, path)
            return {shape: variable}
        is_valid = self._test_validity(given)
        if not shape.optional:
            yield ir.If(nodes.negate(is_valid), [self._refuse(shape, path)])
        elif isinstance(shape, RecordShape):
            return (yield from self._read_optional(shape, given, path, is_final))
        elif is_valid is not nodes.TRUE:
            items = self._allocate("items", given.type, is_final=False)
            empty = apply(Intrinsic.LIST, given.type)
            yield ir.Declare([items], apply(Intrinsic.IF, given.type, is_valid, given, empty))
            given = items
        if isinstance(shape, ListShape):
            return (yield from self._read_items(shape, given, path, is_final))
        return (yield from self._read_fields(shape, given, path, is_final))

    def _test_validity(self, value: ir.Expression) -> ir.Expression:
        type = ir.strip_nullable(value.type)
        allows_null = type is not value.type and isinstance(type, self.reference_types)
        if allows_null or not isinstance(type, self.unchecked_types):
            return nodes.TRUE
        return apply(Primitive.IS_VALID, BOOLEAN, apply(Primitive.CONVERT, type, value))

    def _refuse(self, shape: Shape, path: Path) -> ir.Statement:
        message = ir.Interpolation(
            TEXT, [*path, f" must be {describe_json_value(shape, self.model)}"]
        )
        return ir.Raise(
            apply(Primitive.MAKE_INPUT_ERROR, ir.ERROR, ir.Interpolation(TEXT, path), message)
        )

    def test_unusual(self, name: str, value: ir.Expression) -> ir.Expression:
        """Return whether `value`, of the attribute `name`, is neither null nor plainly valid."""
        validation = self._validations[self.module.scalar_checks[name]]

        def substitute(node: ir.Expression) -> ir.Expression:
            return value if node is validation.variable else nodes.map_expressions(node, substitute)

        tests = [self._test_validity(value)]
        if not isinstance(ir.strip_nullable(value.type), ir.EnumType):
            tests += map(substitute, validation.constraints)
        is_present = ir.make_null_test(value, is_negated=True)
        return ir.make_test(
            Intrinsic.AND, is_present, nodes.negate(ir.make_test(Intrinsic.AND, *tests))
        )

    def _check_scalar(self, name: str, variable: ir.Variable, path: Path) -> ir.Statement:
        value = apply(Primitive.CONVERT, ir.strip_nullable(variable.type), variable)
        if isinstance(value.type, self.unchecked_types):
            value = apply(Primitive.TO_UNCHECKED, ir.ANY, value)
        checked = self._call_check(name, value, ir.Interpolation(TEXT, path))
        return ir.If(self.test_unusual(name, variable), [ir.Assign(variable, checked)])

    def _call_check(self, name: str, value: ir.Expression, path: ir.Expression) -> ir.Expression:
        function = self.module.scalar_checks.get(name) or self.module.record_checks[name]
        check = self.library.functions[function]
        return call(check.name, value, path) if check.parameters[1:] else call(check.name, value)

    def _read_fields(
        self, shape: RecordShape, given: ir.Expression, path: Path, is_final: bool
    ) -> Reading:
        columns: Columns = {}
        for field in get_fields(given.type):
            value = ir.GetField(field.type, given, field)
            field_path = *path, f".{field.name}" if path else field.name
            columns |= yield from self._read(shape.fields[field.name], value, field_path, is_final)
        return columns

    def _read_optional(
        self, shape: RecordShape, given: ir.Expression, path: Path, is_final: bool
    ) -> Reading:
        block: list[ir.Statement] = []
        present = _drain(self._read_fields(shape, given, path, is_final=False), block)
        columns = {}
        for name, value in present.items():
            is_list = isinstance(value.type, ir.SequenceType)
            type = make_read_only(value.type) if is_list else make_nullable(value.type)
            columns[name] = self._allocate(name, type, is_final)
            blank = apply(Intrinsic.LIST, type) if is_list else make_literal(None)
            yield ir.Declare([columns[name]], blank, is_mutable=True)
            block.append(ir.Assign(columns[name], value))
        yield ir.If(ir.make_null_test(given, is_negated=True), block)
        return columns

    def _read_items(
        self, shape: ListShape, given: ir.Expression, path: Path, is_final: bool
    ) -> Reading:
        length = get_length(given)
        tests = [ir.make_test(Intrinsic.GREATER, length, make_literal(shape.max_items))]
        if shape.min_items:
            is_short = [ir.make_test(Intrinsic.LESS, length, make_literal(shape.min_items))]
            if shape.optional:
                is_short.append(ir.make_test(Intrinsic.GREATER, length, make_literal(0)))
            tests.append(ir.join_tests(Intrinsic.AND, is_short))
        yield ir.If(ir.join_tests(Intrinsic.OR, tests), [self._refuse(shape, path)])
        item = self._allocate("item", ir.get_item_type(given.type), is_final=False)
        index, block = self._allocate("index", INTEGER, is_final=False), list[ir.Statement]()
        entries = _drain(
            self._read(shape.item, item, (*path, "[", index, "]"), is_final=False), block
        )
        columns = {}
        for name, entry in entries.items():
            if name in self.module.input_variables:
                type = ir.BufferType(make_read_only(entry.type))
                columns[name] = buffer = self._allocate(name, type, is_final)
                yield ir.Declare([buffer], apply(Operation.MAKE_BUFFER, buffer.type, length))
                block.append(ir.Append(buffer, entry))
        yield ir.ForEach(item, given, block, index)
        if isinstance(shape.item, RecordShape) and shape.name in self.module.input_variables:
            columns[shape.name] = positions = self._allocate(
                shape.name, ir.SequenceType(INTEGER), is_final
            )
            yield ir.Declare([positions], apply(Operation.LIST_POSITIONS, positions.type, length))
        return columns

    def read_document(self) -> ir.Expression:
        """Return the input that `DOCUMENT` holds. It raises if `list_errors` would find any."""
        return self._decode_fields(self.shape.fields, DOCUMENT, self.struct)

    def _decode_fields(
        self, shapes: Mapping[str, Shape], record: ir.Expression, type: DataType
    ) -> ir.Expression:
        struct = ir.strip_nullable(type)
        assert isinstance(struct, ir.StructType)
        given = self.module.json_inputs
        if record is not DOCUMENT:
            given = {key: read_field(record, key) for key in shapes}
        values = [self._decode(shapes[x.name], given[x.name], x.type) for x in struct.fields]
        return ir.MakeStruct(struct, values)

    def _decode(self, shape: Shape, given: ir.Expression, type: DataType) -> ir.Expression:
        if isinstance(shape, str):
            if needs_safe_range(self.model.by_name[shape]):
                given = call(self.module.safe_range_check, given)
            return self._call_check(shape, given, make_literal(""))
        if isinstance(shape, ListShape):
            item, item_type = ir.Variable(ir.ANY, "item"), ir.get_item_type(type)
            items = call_runtime(
                "require_items", given, shape.min_items, shape.max_items, shape.optional
            )
            return ir.Comprehension(
                type, [item], [items], self._decode(shape.item, item, item_type)
            )
        parameter, record = ir.Variable(ir.ANY, "given"), ir.Variable(INFERRED, "record")
        body: list[ir.Statement] = [
            ir.Declare([record], self._call_check(shape.name, parameter, make_literal(""))),
            ir.Return(self._decode_fields(shape.fields, record, type)),
        ]
        if shape.optional:
            is_blank = ir.make_test(Operation.IS_MISSING, parameter)
            body.insert(0, ir.If(is_blank, [ir.Return(make_literal(None))]))
        return call(self.library.add_function(f"read {shape.name}", [parameter], type, body), given)


def _drain(reading: Reading, block: list[ir.Statement]) -> Columns:
    """Append the statements of `reading` to `block`, and return its columns."""
    columns: Columns = {}

    def collect() -> Generator[ir.Statement]:
        columns.update((yield from reading))

    block += collect()
    return columns
