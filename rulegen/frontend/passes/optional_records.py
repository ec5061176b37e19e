"""What `optional: true` on a record means for its fields, which are separate variables.

Each of them can be blank, and a precondition says that the required ones are blank only together
with the whole record.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.datatypes.formatting import format_count, format_list
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name, iter_columns
from rulegen.expr.parsing.tokens import KEYWORDS
from rulegen.frontend.declarations import DeclaredShape
from rulegen.frontend.passes.parsed import FormulaText, PreconditionSpec


class OptionalRecord(NamedTuple):
    variables: Collection[str]
    precondition: PreconditionSpec
    """It applies if the policy reads any of `variables`."""


def make_fields_optional(declared: DeclaredShape) -> DeclaredShape:
    """Return `declared` with the values that its fields have where a record is blank."""
    scalars = dict(declared.scalars)

    def convert_shape(shape: Shape, can_be_blank: bool) -> Shape:
        if isinstance(shape, RecordShape):
            can_be_blank = can_be_blank or shape.optional
            fields = {key: convert_shape(x, can_be_blank) for key, x in shape.fields.items()}
            return replace(shape, fields=fields)
        if isinstance(shape, ListShape):
            min_items = 0 if can_be_blank else shape.min_items
            return replace(shape, item=convert_shape(shape.item, False), min_items=min_items)
        if can_be_blank:
            scalars[shape] = replace(scalars[shape], optional=True)
        return shape

    shape = convert_shape(declared.shape, False)
    assert not isinstance(shape, str)
    return DeclaredShape(shape, scalars, declared.location)


def find_optional_records(declared: DeclaredShape) -> Iterator[OptionalRecord]:
    """Yield each optional record in `declared` that has a required field, outermost first."""
    for record, loops, path in _iter_records(declared.shape, "", _quote_name(declared.shape.name)):
        required = [*_iter_required_fields(record, declared.scalars)] if record.optional else []
        variables = [column.name for column in iter_columns(record)]
        is_one_scalar = len(variables) == 1 and required == variables
        if required and not is_one_scalar:
            tests = (_format_test(field, record, path) for field in required)
            text = f"{loops}{path} = null or {' and '.join(tests)}"
            formula = FormulaText(f"the record `{record.name}`", text, text, declared.location)
            names = format_list([_describe_field(field, record) for field in required], "and")
            quantifier = "" if not loops else "each item of " if path == "item" else "each "
            problem = f"{quantifier}{record.name} must be blank, or have {names}"
            scalars = tuple(field for field in required if isinstance(field, str))
            yield OptionalRecord(variables, PreconditionSpec(formula, "", problem, scalars))


def _iter_records(shape: Shape, loops: str, path: str) -> Iterator[tuple[RecordShape, str, str]]:
    """Yield each record in `shape`, the quantifiers that reach it, and its path within those."""
    if isinstance(shape, RecordShape):
        yield shape, loops, path
        for key, field in shape.fields.items():
            yield from _iter_records(field, loops, f"{path}.{_quote_name(key)}")
    elif isinstance(shape, ListShape):
        yield from _iter_records(shape.item, f"{loops}every item in {path} satisfies ", "item")


def _iter_required_fields(
    record: RecordShape, scalars: Mapping[str, ColumnDeclaration]
) -> Iterator[str | ListShape]:
    """Yield the scalars that `record` must have, and its lists that cannot be empty."""
    for field in record.fields.values():
        if isinstance(field, RecordShape):
            yield from () if field.optional else _iter_required_fields(field, scalars)
        elif field.min_items if isinstance(field, ListShape) else not scalars[field].optional:
            yield field


def _format_test(field: str | ListShape, record: RecordShape, path: str) -> str:
    """Return the condition that `record`, which a formula calls `path`, has `field`."""
    name = get_shape_name(field)
    path += "." + quote_path(name.removeprefix(f"{record.name}."))
    return f"{path} != null" if isinstance(field, str) else f"count({path}) >= {field.min_items}"


def _describe_field(field: str | ListShape, record: RecordShape) -> str:
    if isinstance(field, str):
        return field.removeprefix(f"{record.name}.")
    key = field.name.removeprefix(f"{record.name}.")
    return f"at least {format_count(field.min_items, 'item')} in {key}"


def quote_path(path: str) -> str:
    return ".".join(map(_quote_name, path.split(".")))


def _quote_name(name: str) -> str:
    """Return `name` as a formula can spell it."""
    return name if name.isidentifier() and name.lower() not in KEYWORDS else f"`{name}`"
