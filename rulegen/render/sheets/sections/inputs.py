"""What a sheet says of valid inputs: their values, their records and lists, and preconditions."""

from collections.abc import Iterator

from msgspec.structs import replace

from rulegen.analysis.verbalizer import describe_loops, verbalize_condition
from rulegen.analysis.verbalizer.symbols import describe_field
from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import describe_domain, describe_length, format_list
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.datatypes.types import ORDERED
from rulegen.language import _
from rulegen.model import Model, RuleSet
from rulegen.render.sheets.sections.formulas import FormulaText, build_formula_text
from rulegen.render.sheets.sections.lookups import are_in_lookups
from rulegen.text import escape_controls


def get_declared_input(model: Model, name: str) -> Attribute:
    """Return the input `name`, as required if only leaving out its record makes it blank."""
    attribute = model.by_name[name]
    return replace(attribute, optional=False) if name in model.required_fields else attribute


def iter_input_rows(model: Model) -> Iterator[tuple[str, str]]:
    """Yield the name and the valid values of each input, and then of each of its fields."""
    for shape in model.input_shapes.values():
        yield from _iter_shape_rows(model, shape, "")


def _iter_shape_rows(model: Model, shape: Shape, loop: str) -> Iterator[tuple[str, str]]:
    """Yield the rows of `shape`. In a list, `loop` is "for each line" or the like."""
    named = model.by_name[shape] if isinstance(shape, str) else shape
    name, values = escape_controls(named.name), _describe_shape(model, shape)
    label = named.label or describe_field(model, named.name)
    title = f"{escape_controls(label)} ({name})" if label else name
    yield title, _("{loop}: {values}", loop=loop, values=values) if loop else values
    while isinstance(shape, ListShape):
        loop = describe_loops(model, [shape.name])
        shape = shape.item
    for field in shape.fields.values() if isinstance(shape, RecordShape) else ():
        yield from _iter_shape_rows(model, field, loop)


def _describe_shape(model: Model, shape: Shape) -> str:
    """Return the valid values of the input `shape`, without those of its fields."""
    if isinstance(shape, str):
        return _describe_valid_values(model, get_declared_input(model, shape))
    if isinstance(shape, RecordShape):
        if not shape.fields:
            return _("a record, or blank") if shape.optional else _("a record")
        fields = format_list([*map(escape_controls, shape.fields)], "and")
        if shape.optional:
            return _("a record with {fields}, or blank as a whole", fields=fields)
        return _("a record with {fields}", fields=fields)
    item = _describe_shape(model, shape.item)
    words = _("a list of {length}, each {item}", length=describe_length(shape), item=item)
    return _("{values}; a blank is an empty list", values=words) if shape.optional else words


def _describe_valid_values(model: Model, attribute: Attribute) -> str:
    if attribute.type is not ORDERED and are_in_lookups(model, attribute.values):
        return describe_domain(attribute)
    values = describe_domain(attribute, max_count=None)
    return _("{values} (in order)", values=values) if attribute.type is ORDERED else values


def describe_result_values(model: Model, name: str) -> str:
    """Return the values that the result `name` can have, in each list that is around it."""
    values = _describe_valid_values(model, model.variables[name])
    iterations = model.owners[name].iterations
    is_collected = isinstance(model.owners[name].innermost, RuleSet)
    for _level in range(model.static_types[name].depth - len(iterations)):
        template = _("a list of {values}") if is_collected else _("a list, each item {values}")
        values = template.format(values=values)
    if not iterations:
        return values
    loop = describe_loops(model, (iteration.source for iteration in iterations))
    return _("{loop}: {values}", loop=loop, values=values)


def describe_unused_inputs(model: Model) -> str:
    used = {*model.by_name, *model.shapes}
    unused = [escape_controls(name) for name in model.inputs if name not in used]
    return _("No rule tests {names}.", names=format_list(unused)) if unused else ""


def describe_preconditions(model: Model) -> tuple[FormulaText, ...]:
    return tuple(
        build_formula_text(x.formula, verbalize_condition(model, x.formula), x.note)
        for x in model.preconditions
    )
