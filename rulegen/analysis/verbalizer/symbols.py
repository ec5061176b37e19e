"""What the verbalizer knows of each name: its title, its type, its fields and its item's noun."""

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from rulegen.analysis.verbalizer.nouns import find_singular
from rulegen.datatypes.shapes import RecordShape, Shape
from rulegen.datatypes.types import DataType
from rulegen.expr.parsing.syntax import split_path
from rulegen.language import _
from rulegen.model import Model, cache_per_model
from rulegen.text import escape_controls


class Symbol(Struct, frozen=True):
    """A scalar has a `type`, a record `fields`, and a list an `item`. Any may be unknown."""

    title: str = ""
    type: DataType | None = None
    fields: dict[str, Symbol] = field(default_factory=dict)
    item: Symbol | None = None
    noun: str = ""
    """What one item of a list is called, if that is known."""

    @property
    def innermost(self) -> Symbol:
        """The record or the scalar within any lists."""
        return self.item.innermost if self.item else self

    def get_field(self, key: str) -> Symbol:
        """Return the field `key` of a record, or the list of that field of each item."""
        if self.item:
            member = self.item.get_field(key)
            return Symbol(member.title, item=member)
        return self.fields.get(key) or Symbol(key)


@cache_per_model
def get_symbols(model: Model) -> Mapping[str, Symbol]:
    """Return the inputs and the decisions of `model` by name."""
    symbols = {name: convert_shape(model, x, name) for name, x in model.input_shapes.items()}
    for name, decision in model.decisions.items():
        symbols[name] = replace(convert_shape(model, decision.shape, name), title=decision.title)
        if decision.iterations:
            result = convert_shape(model, decision.innermost.shape, name)
            item = find_list(symbols, decision.for_each).innermost
            item.fields[name] = replace(result, title=decision.title)
    return symbols


def convert_shape(model: Model, shape: Shape, key: str) -> Symbol:
    """Return the symbol of `shape`, whose name is `key` in the record or the scope around it."""
    if isinstance(shape, str):
        attribute = model.variables[shape]
        return Symbol(attribute.label or key, attribute.type)
    if isinstance(shape, RecordShape):
        fields = {name: convert_shape(model, part, name) for name, part in shape.fields.items()}
        return Symbol(shape.label or key, fields=fields)
    item = convert_shape(model, shape.item, "")
    label = item.title if shape.name not in model.decisions else ""
    return Symbol(shape.label or key, item=item, noun=label or find_singular(key) or "")


def list_keys(symbols: Mapping[str, Symbol], path: str) -> list[str]:
    """Return the key in `symbols` that `path` starts with, and then the keys of its fields."""
    key, rest = split_path(path, symbols) or (path, "")
    return [path] if key == path else [key, *list_keys(symbols[key].innermost.fields, rest)]


def find_list(symbols: Mapping[str, Symbol], path: str) -> Symbol:
    """Return the list at `path` as one item of any lists around it has it."""
    symbol = Symbol(fields=dict(symbols))
    for key in list_keys(symbols, path):
        symbol = symbol.innermost.get_field(key)
    return symbol


def describe_field(model: Model, path: str) -> str:
    """Return "price of each line" for the `path` `lines.price`, or "" if it is not a field's."""
    fields, words = get_symbols(model), ""
    keys = list_keys(fields, path)
    for depth, key in enumerate(keys if keys[1:] else (), 1):
        symbol = fields.get(key) or Symbol(key)
        is_loop = symbol.noun and depth < len(keys)
        title = _("each {item}", item=symbol.noun) if is_loop else symbol.title
        words = _("{inner} of {outer}", inner=title, outer=words) if words else title
        fields = symbol.innermost.fields
    return words


def describe_item(model: Model, path: str) -> str:
    """Return what follows "each" for the list at `path`: "line", or else "item of baggage".

    Where that would fit another input list too, it has `path`: "item of spouse.jobs".
    """
    symbol = find_list(get_symbols(model), path)
    if _count_list_names(model)[symbol.noun or symbol.title] > 1:
        return escape_controls(_("item of {list}", list=path))
    return escape_controls(symbol.noun or _("item of {list}", list=symbol.title))


@cache_per_model
def _count_list_names(model: Model) -> Counter[str]:
    """Return how many input lists of `model` have each noun or title."""
    paths = {x.name for column in model.input_columns.values() for x in column.lists}
    symbols = (find_list(get_symbols(model), path) for path in paths)
    return Counter(symbol.noun or symbol.title for symbol in symbols)


def get_item_noun(model: Model, path: str) -> str:
    """Return what stands before the number of an item of the list at `path`: "line", or "item"."""
    return escape_controls(find_list(get_symbols(model), path).noun or _("item"))


def describe_loops(model: Model, paths: Iterable[str]) -> str:
    """Return "for each line of each order", given the lists' `paths` from the outermost."""
    first, *others = (_("each {item}", item=describe_item(model, path)) for path in paths)
    for other in others:
        first = _("{inner} of {outer}", inner=other, outer=first)
    return _("for {items}", items=first)
