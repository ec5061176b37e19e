"""The typed names of a policy, and the value that each has in a formula."""

from msgspec.structs import replace

from rulegen.datatypes.attribute import Attribute
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, iter_columns, wrap_in_lists
from rulegen.expr.lists.columns import join_columns, read_variable
from rulegen.expr.lists.values import Value
from rulegen.expr.parsing.syntax import split_path
from rulegen.expr.scopes.functions import UserFunction
from rulegen.expr.typed_ast import StaticType, TypedExpression


class Environment:
    def __init__(self) -> None:
        self.attributes: dict[str, Attribute] = {}
        self.types: dict[str, StaticType] = {}
        """The type of each variable. One that the compiler adds has no attribute."""
        self.shapes: dict[str, Shape] = {}
        """Those of the inputs and decisions that hold records, with their `for_each` decisions."""
        self.functions: dict[str, UserFunction] = {}
        self.constants: dict[str, TypedExpression] = {}

    def __contains__(self, name: object) -> bool:
        return name in self.types or name in self.shapes or name in self.constants

    def find_shape(self, name: str) -> Shape | None:
        """Return the shape of an input, a decision, a variable or a path through records."""
        if split := split_path(name, self.shapes):
            shape, rest = self.shapes[split[0]], split[1]
            while isinstance(shape, RecordShape) and (split := split_path(rest, shape.fields)):
                shape, rest = shape.fields[split[0]], split[1]
            if not rest:
                return shape
        return wrap_in_lists(name, self.types[name].depth) if name in self.types else None

    def is_list(self, name: str) -> bool:
        return isinstance(self.find_shape(name), ListShape)

    def read(self, name: str) -> Value | None:
        """Return the value of `name`, or None if it has no type."""
        if (shape := self.find_shape(name)) is None:
            return self.constants.get(name)
        names = (column.name for column in iter_columns(shape) if column.name in self.types)
        columns = {variable: read_variable(variable, self.types[variable]) for variable in names}
        return join_columns(shape, columns, has_positions=True)


def add_field(shape: Shape, path: str, key: str, field: Shape) -> Shape:
    """Return `shape` with `field` in the records at `path` within it, unless they have `key`."""
    if isinstance(shape, ListShape):
        is_nested = not path and isinstance(shape.item, ListShape)
        return shape if is_nested else replace(shape, item=add_field(shape.item, path, key, field))
    if isinstance(shape, str):
        return shape
    if not (split := split_path(path, shape.fields)):
        is_added = not path and key not in shape.fields
        return replace(shape, fields={**shape.fields, key: field}) if is_added else shape
    inner = add_field(shape.fields[split[0]], split[1], key, field)
    return replace(shape, fields={**shape.fields, split[0]: inner})
