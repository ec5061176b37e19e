"""The inputs of a policy that are records and lists, declared or from a `model`."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name, iter_columns
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.declarations import Declaration, DeclaredShape, flatten_declarations
from rulegen.frontend.passes.inclusion import IncludedModel
from rulegen.frontend.passes.optional_records import (
    OptionalRecord,
    find_optional_records,
    make_fields_optional,
)
from rulegen.frontend.passes.parsed import DecisionSpec, ParsedSpec


class DeclaredInputs(NamedTuple):
    shapes: Mapping[str, RecordShape | ListShape]
    scalars: Mapping[str, ColumnDeclaration]
    """By path: each scalar in `shapes`, and all else that is declared at the top."""
    optional_records: Sequence[OptionalRecord]

    def find_root(self, path: str) -> str:
        """Return the record or the list that `path` leads into, or else `path`."""
        return next((name for name in list_prefixes(path) if name in self.shapes), path)

    def map_item_fields(self, loop: str) -> dict[str, str]:
        """Return the path of each variable by its name under `for_each: loop`."""
        if (shape := self.shapes.get(self.find_root(loop))) is None:
            return {}
        columns, fields = [*iter_columns(shape)], {}
        for prefix in list_prefixes(loop):
            for name, lists, _ in columns:
                if any(enclosing.name == prefix for enclosing in lists):
                    fields["item" if name == prefix else name.removeprefix(f"{prefix}.")] = name
        return {key: path for key, path in fields.items() if path in self.scalars}


def list_prefixes(path: str) -> list[str]:
    """Return `a`, `a.b` and `a.b.c` for `a.b.c`."""
    parts = path.split(".")
    return [".".join(parts[: index + 1]) for index in range(len(parts))]


def collect_inputs(
    parsed: ParsedSpec, included: Mapping[DecisionSpec, IncludedModel], results: Collection[str]
) -> DeclaredInputs:
    """Return what `parsed` declares and its models bring. None of `results` is an input."""
    declared, optional_records = _collect_declarations(parsed), list[OptionalRecord]()
    shapes: dict[str, RecordShape | ListShape] = {}
    for name, entry in declared.items():
        if isinstance(entry, DeclaredShape) and name not in results:
            optional_records += find_optional_records(entry)
            declared[name] = converted = make_fields_optional(entry)
            shapes[name] = converted.shape
    scalars = flatten_declarations(declared)
    for spec, inclusion in included.items():
        for name, shape in {} if spec.loop else inclusion.model.shapes.items():
            if name not in results:
                own = shapes.get(name, name if name in scalars else shape)
                merged = _merge_shapes(own, shape, name in declared, spec.location)
                assert not isinstance(merged, str)
                shapes[name] = merged
                paths = (column.name for column in iter_columns(shape) if not column.is_position)
                scalars |= {p: ColumnDeclaration(p) for p in paths if p not in scalars}
    inputs = DeclaredInputs(shapes, scalars, optional_records)
    _refuse_paths(inputs, _iter_flat_names(parsed))
    return inputs


def _collect_declarations(parsed: ParsedSpec) -> dict[str, Declaration]:
    """Return the declarations at the top, and the records and lists under each decision."""
    declared = dict(parsed.declarations)
    for name, shape in (*decision.shapes.items() for decision in parsed.decisions):
        if (other := declared.setdefault(name, shape)) is not shape:
            problem = f"{quote(name)} is declared already at {other.location}"
            raise RulegenError(problem, "Declare an input once, at the top.", shape.location)
    return declared


def _merge_shapes(
    own: Shape, other: Shape, is_declared: bool, location: SourceLocation | None
) -> Shape:
    """Return the policy's shape `own` with the fields of a model's shape `other`.

    A list has a length that both accept. An `own` that is declared says what is optional.
    """
    if isinstance(own, RecordShape) and isinstance(other, RecordShape):
        fields = {
            key: _merge_shapes(own.fields.get(key, field), field, is_declared, location)
            for key, field in other.fields.items()
        }
        optional = own.optional and (is_declared or other.optional)
        return replace(own, fields={**own.fields, **fields}, optional=optional)
    if isinstance(own, ListShape) and isinstance(other, ListShape):
        low, high = max(own.min_items, other.min_items), min(own.max_items, other.max_items)
        if low > high:
            counts = f"{other.min_items:,} to {other.max_items:,} items"
            problem = f"this model takes {counts} in {quote(own.name)}, which it never has here"
            raise RulegenError(problem, "Change `min_items` or `max_items`.", location)
        item = _merge_shapes(own.item, other.item, is_declared, location)
        optional = own.optional and (is_declared or other.optional) and not low
        return replace(own, item=item, min_items=low, max_items=high, optional=optional)
    if isinstance(own, str) and isinstance(other, str):
        return own
    name = quote(get_shape_name(own))
    expected, actual = _describe_shape(other), _describe_shape(own)
    problem = f"this model takes {name} as {expected}, and it is {actual} here"
    raise RulegenError(problem, "Declare it as the model does, or rename one of the two.", location)


def _describe_shape(shape: Shape) -> str:
    if isinstance(shape, str):
        return "one value"
    return "a list" if isinstance(shape, ListShape) else "a record"


def _iter_flat_names(parsed: ParsedSpec) -> Iterator[tuple[str, SourceLocation | None]]:
    """Yield the name and the location of each decision and of each entry under `attributes`."""
    yield from ((name, declared.location) for name, declared in parsed.declarations.items())
    for decision in parsed.decisions:
        yield decision.name, decision.location
        yield from ((name, shape.location) for name, shape in decision.shapes.items())


def _refuse_paths(
    inputs: DeclaredInputs, names: Iterable[tuple[str, SourceLocation | None]]
) -> None:
    """Refuse any of `names` that formulas would read as a field of a record or a list."""
    for name, location in names:
        if (root := inputs.find_root(name)) != name:
            problem = f"the name {quote(name)} reads as a field of {quote(root)}"
            remedy = f"Rename it, or declare it under the `fields` of {quote(root)}."
            raise RulegenError(problem, remedy, location)
