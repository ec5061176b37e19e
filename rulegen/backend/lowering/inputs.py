"""Lowers the reading of an input that is a record or a list, which gives its checked variables."""

from collections.abc import Collection, Iterator, Mapping

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import make_literal, read_field, test_key
from rulegen.backend.lowering.symbols import Symbols, choose_identifier
from rulegen.backend.lowering.validation import Validation, measure_length
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name, iter_columns
from rulegen.datatypes.types import INTEGER, TEXT, DataType
from rulegen.expr.ir import Intrinsic

ROW = ir.Variable(ir.ROW, "row")

type Path = tuple[str | ir.Expression, ...]
"""The parts of a text such as `lines[3].price`, in which each index is a variable."""
type Variables = Mapping[str, ir.Variable]
"""What holds each variable of a shape, within the loops around that shape."""


class InputReader:
    """Builds the function that reads the input `shape`. Nested lists become nested loops.

    It leaves out the positions of a list unless they are among the variables that are `used`.
    """

    def __init__(
        self, shape: RecordShape | ListShape, validation: Validation, used: Collection[str]
    ) -> None:
        self.shape, self.validation, self.used = shape, validation, used
        self.symbols = validation.symbols
        self.columns = self._list_columns(shape)
        """The variables that the function returns."""
        self._taken = {*self.symbols.reserved}

    def build_function(self) -> ir.Function:
        shape, symbols = self.shape, self.symbols
        variables = {n: self._allocate(n, symbols.variables[n].type) for n in self.columns}
        given = self._allocate_unchecked(shape, shape.name)
        body = [*self._check(shape, given, (shape.name,), variables, is_declared=False)]
        values = [*variables.values()]
        result: ir.Expression = values[0] if values else given
        if values[1:]:
            type = ir.TupleType(tuple(value.type for value in values))
            result = ir.Apply(type, Operation.MAKE_TUPLE, values)
        name = symbols.allocate_global(f"_read_{symbols.identifiers[shape.name]}", "_")
        doc = [f"Check {shape.name}, and return what the decisions use of it."]
        return ir.Function(name, [given], result.type, doc, [*body, ir.Return(result)])

    def _list_columns(self, shape: Shape) -> list[str]:
        return [c.name for c in iter_columns(shape) if not c.is_position or c.name in self.used]

    def _allocate(self, text: str, type: DataType) -> ir.Variable:
        self._taken.add(name := choose_identifier(text, self._taken))
        return ir.Variable(type, name)

    def _allocate_unchecked(self, shape: Shape, text: str) -> ir.Variable:
        """Return a variable for a record or a list as it is given."""
        return self._allocate(f"given {text}" if isinstance(shape, ListShape) else text, ir.ANY)

    def _check(
        self, shape: Shape, given: ir.Variable, path: Path, variables: Variables, is_declared: bool
    ) -> Iterator[ir.Statement]:
        """Yield the statements that check `given`, and give the `variables` of `shape` a value."""
        indexed_path = ir.Interpolation(TEXT, path) if _has_index(path) else None
        yield self.validation.build_statement(shape, given, indexed_path)
        if isinstance(shape, ListShape):
            yield from self._read_items(shape, given, path, variables, is_declared)
        elif isinstance(shape, RecordShape) and not shape.optional:
            yield from self._read_fields(shape, given, path, variables, is_declared)
        elif isinstance(shape, RecordShape) and shape.fields:
            if not is_declared:
                yield from self._declare_blanks(shape, variables)
            fields = [*self._read_fields(shape, given, path, variables, is_declared=True)]
            yield ir.If(ir.make_null_test(given, is_negated=True), fields)

    def _read_fields(
        self,
        shape: RecordShape,
        record: ir.Variable,
        path: Path,
        variables: Variables,
        is_declared: bool,
    ) -> Iterator[ir.Statement]:
        checks: list[ir.Statement] = []
        for key, field in shape.fields.items():
            is_scalar = isinstance(field, str)
            given = (
                variables[field] if isinstance(field, str) else self._allocate_unchecked(field, key)
            )
            yield _bind(given, read_field(record, key), is_declared and is_scalar)
            checks += self._check(field, given, (*path, f".{key}"), variables, is_declared)
        yield from checks

    def _read_items(
        self,
        shape: ListShape,
        given: ir.Variable,
        path: Path,
        variables: Variables,
        is_declared: bool,
    ) -> Iterator[ir.Statement]:
        entries, appends = {}, []
        for name in self._list_columns(shape.item):
            text = "item" if name == shape.name else name.removeprefix(f"{shape.name}.")
            entries[name] = self._allocate(text, ir.get_item_type(variables[name].type))
            appends.append(ir.Append(variables[name], entries[name]))
            if not is_declared:
                yield _declare_buffer(variables[name])
        if self._needs_positions(shape):
            positions = variables[shape.name]
            value = ir.Apply(positions.type, Operation.LIST_POSITIONS, [measure_length(given)])
            yield ir.Assign(positions, value) if is_declared else ir.Declare([positions], value)
        is_scalar = isinstance(shape.item, str)
        item = entries[shape.name] if is_scalar else self._allocate_unchecked(shape.item, "item")
        index = self._allocate("index", INTEGER)
        body = self._check(shape.item, item, (*path, "[", index, "]"), entries, is_declared=False)
        yield ir.ForEach(item, given, [*body, *appends], index)

    def _needs_positions(self, shape: ListShape) -> bool:
        return isinstance(shape.item, RecordShape) and shape.name in self.used

    def _declare_blanks(self, shape: Shape, variables: Variables) -> Iterator[ir.Statement]:
        """Yield the declaration of each variable of `shape`, with its value in a blank record."""
        if isinstance(shape, str):
            yield ir.Declare([variables[shape]], make_literal(None), is_mutable=True)
        elif isinstance(shape, RecordShape):
            for field in shape.fields.values():
                yield from self._declare_blanks(field, variables)
        else:
            yield from (_declare_buffer(variables[name]) for name in self._list_columns(shape.item))
            if self._needs_positions(shape):
                positions = variables[shape.name]
                empty = ir.Apply(positions.type, Intrinsic.LIST)
                yield ir.Declare([positions], empty, is_mutable=True)


def _has_index(path: Path) -> bool:
    return not all(isinstance(part, str) for part in path)


def make_record(values: Mapping[str, ir.Expression]) -> ir.Expression:
    """Return a record of unchecked `values`, as a caller would pass it."""
    fields = tuple(ir.Field(key, key, ir.ANY) for key in values)
    return ir.MakeStruct(ir.MappingType("", fields), [*values.values()])


def _bind(variable: ir.Variable, value: ir.Expression, is_declared: bool) -> ir.Statement:
    return ir.Assign(variable, value) if is_declared else ir.Declare([variable], value, True)


def _declare_buffer(variable: ir.Variable) -> ir.Statement:
    buffer = ir.Variable(ir.BufferType(ir.get_item_type(variable.type)), variable.name)
    return ir.Declare([buffer], ir.Apply(buffer.type, Operation.MAKE_BUFFER))


class InputFinder:
    """Finds inputs in a row, where a record may have a key for each field instead of its own."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.functions: list[ir.Function] = []

    def lower_search(self, shape: Shape) -> ir.Expression:
        """Return the expression for the unchecked value of `shape` in `ROW`."""
        name = get_shape_name(shape)
        own = ir.Apply(ir.ANY, Operation.READ_COLUMN, [ROW, make_literal(name)])
        columns = [test_key(ROW, column.name) for column in iter_columns(shape)]
        if not isinstance(shape, RecordShape) or not columns:
            return own
        identifier = self.symbols.allocate_global(
            f"_find_{choose_identifier(name, ())}_record", "_"
        )
        record = make_record({key: self.lower_search(x) for key, x in shape.fields.items()})
        lacks_own = ir.make_test(Intrinsic.NOT, test_key(ROW, name))
        is_flat = ir.make_test(Intrinsic.AND, lacks_own, ir.join_tests(Intrinsic.OR, columns))
        body = [ir.If(is_flat, [ir.Return(record)]), ir.Return(own)]
        doc = [f"Return {name}, which a flat row has a key for each field of."]
        self.functions.append(ir.Function(identifier, [ROW], ir.ANY, doc, body))
        return ir.Call(ir.ANY, identifier, [ROW])
