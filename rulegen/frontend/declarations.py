"""The entries under `attributes`, with each record and list split into a shape and its scalars."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import inf, prod
from typing import Any, NamedTuple, NoReturn

from msgspec.structs import replace

from rulegen.data import limits
from rulegen.data.cells import dates
from rulegen.data.cells.scalars import (
    build_name_matcher,
    is_inexact,
    parse_boolean,
    parse_spec_number,
    quote,
    to_clean_text,
)
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.read_options import ReadOptions
from rulegen.datatypes import types
from rulegen.datatypes.attribute import Attribute, Bound
from rulegen.datatypes.formatting import format_list
from rulegen.datatypes.numbers import EXACT_INTEGERS, to_int_if_integral
from rulegen.datatypes.shapes import MAX_ITEM_COUNT, ListShape, RecordShape, Shape, iter_columns
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.keys import Keys, locate_key
from rulegen.frontend.schema import ATTRIBUTE_KEYS

_RECORD_KEYS = ("fields", "optional", "label")
_LIST_KEYS = ("items", "min_items", "max_items", "optional", "label")
_RECORD_FORM, _LIST_FORM = "`{fields: {price: number}}`", "`{items: text}`"
_TYPE_FORMS = {
    "record": _RECORD_FORM,
    "object": _RECORD_FORM,
    "list": _LIST_FORM,
    "array": _LIST_FORM,
}


class DeclaredShape(NamedTuple):
    """A record or a list."""

    shape: RecordShape | ListShape
    scalars: Mapping[str, ColumnDeclaration]
    """By path, as each is written: a field of an optional record may yet be required."""
    location: SourceLocation | None


type Declaration = ColumnDeclaration | DeclaredShape


def read_attributes(keys: Keys, key: str = "attributes") -> dict[str, Declaration]:
    """Return each entry under `key`, and a bare declaration for each other name under `keep`."""
    entries, location = keys.get(key, {}), keys.locations.get(key)
    options, declarations = keys.build_read_options(), dict[str, Declaration]()
    for name, entry, start in list_entries(entries, location):
        reader = _ShapeReader(options)
        shape = reader.read(name, entry, start, 0)
        if isinstance(shape, str):
            declarations[name] = reader.scalars[name]
        else:
            declarations[name] = DeclaredShape(shape, reader.scalars, start)
    match = build_name_matcher(flatten_declarations(declarations))
    for name in filter(lambda name: not match(name), keys.get_names("keep")):
        declarations[name] = ColumnDeclaration(name, location=keys.locations["keep"], kept=True)
    return declarations


def flatten_declarations(declarations: Mapping[str, Declaration]) -> dict[str, ColumnDeclaration]:
    """Return the declaration of each scalar by its path."""
    scalars: dict[str, ColumnDeclaration] = {}
    for name, declared in declarations.items():
        scalars |= declared.scalars if isinstance(declared, DeclaredShape) else {name: declared}
    return scalars


def list_entries(
    entries: Mapping[Any, Any] | Sequence[str], start: SourceLocation | None
) -> list[tuple[str, Any, SourceLocation | None]]:
    """Return each name with its declaration and its location. A list has only names."""
    entries = entries if isinstance(entries, Mapping) else dict.fromkeys(entries)
    limits.COLUMNS.check(len(entries), start)
    return [(to_clean_text(k), v, locate_key(entries, k, start)) for k, v in entries.items()]


class _ShapeReader:
    """Reads one entry, and collects its `scalars`."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.scalars: dict[str, ColumnDeclaration] = {}

    def read(self, path: str, entry: Any, location: SourceLocation | None, depth: int) -> Shape:
        """Return the shape of `entry`, which stands within `depth` records and lists."""
        limits.NESTING.check(depth, location, path)
        _refuse_composite_type(path, entry, location)
        if isinstance(entry, Mapping):
            location = getattr(entry, "place", location)
            if "items" in entry:
                return self._read_list(path, entry, location, depth)
            if "fields" in entry:
                return self._read_record(path, entry, location, depth)
            if key := next((key for key in ("min_items", "max_items") if key in entry), None):
                problem = f"{quote(path)} has no `items`, so it has no `{key}`"
                raise RulegenError(problem, f"Declare a list as {_LIST_FORM}.", location)
        self.scalars[path] = read_declaration(path, entry, location, self.options)
        limits.COLUMNS.check(len(self.scalars), location)
        return path

    def _read_record(
        self, path: str, entry: Mapping[str, Any], location: SourceLocation | None, depth: int
    ) -> RecordShape:
        keys, fields = _read_keys(path, entry, location, "record", _RECORD_KEYS), {}
        for name, field, start in list_entries(keys.get("fields", ()), location):
            if not name or "." in name:
                problem = f"{quote(name)} cannot be the name of a field of {quote(path)}"
                remedy = "Write a name without a dot. For a record in a record, nest `fields`."
                raise RulegenError(problem, remedy, start)
            fields[name] = self.read(f"{path}.{name}", field, start, depth + 1)
        # An export has `fields: {}` for the items of a list that is only counted.
        if not fields and not (depth and keys.get("fields") == {}):
            remedy = f"Declare a record as {_RECORD_FORM}."
            raise RulegenError(f"{quote(path)} has no fields", remedy, location)
        optional, label = keys.get("optional", False), keys.get("label", "")
        return RecordShape(name=path, fields=fields, optional=optional, label=label)

    def _read_list(
        self, path: str, entry: Mapping[str, Any], location: SourceLocation | None, depth: int
    ) -> ListShape:
        keys = _read_keys(path, entry, location, "list", _LIST_KEYS)
        low, high = keys.get("min_items", 0), keys.get("max_items", MAX_ITEM_COUNT)
        if low > high:
            problem = f"{quote(path)} has `min_items: {low}`, which is above `max_items: {high}`"
            raise RulegenError(problem, "Put the smaller one in `min_items`.", location)
        if low and keys.get("optional"):
            problem = f"{quote(path)} is `optional`, so it can be empty despite `min_items: {low}`"
            raise RulegenError(problem, "Remove one of the two keys.", location)
        item = self.read(path, entry["items"], locate_key(entry, "items", location), depth + 1)
        for column in iter_columns(item):
            required_count = prod(max(shape.min_items, 1) for shape in column.lists) * low
            limits.REQUIRED_ITEMS.check(required_count, location, path)
        optional, label = keys.get("optional", False), keys.get("label", "")
        if isinstance(item, str):
            scalar = self.scalars[item]
            self.scalars[item] = replace(scalar, label=scalar.label or label)
        return ListShape(
            name=path, item=item, min_items=low, max_items=high, optional=optional, label=label
        )


def _read_keys(
    path: str,
    entry: Mapping[str, Any],
    location: SourceLocation | None,
    noun: str,
    allowed_keys: Sequence[str],
) -> Keys:
    """Return the keys of `entry`, which declares a `noun`."""
    keys = Keys(ATTRIBUTE_KEYS).update(entry, location)
    for key, key_location in keys.locations.items():
        if key not in allowed_keys:
            listed = format_list([*map(quote, allowed_keys)], "and")
            remedy = f"Move it under `{allowed_keys[0]}`, or remove it. A {noun} has {listed}."
            raise RulegenError(
                f"{quote(path)} is a {noun}, so it has no `{key}`", remedy, key_location
            )
    return keys


def _refuse_composite_type(path: str, entry: Any, location: SourceLocation | None) -> None:
    """Refuse `type: list` and the like, which other schema languages have."""
    type_name = entry.get("type") if isinstance(entry, Mapping) else entry
    if isinstance(type_name, str) and type_name in _TYPE_FORMS:
        problem = f"{quote(path)} has the type `{type_name}`, and there is no such type"
        raise RulegenError(problem, f"Write {_TYPE_FORMS[type_name]}, with no `type`.", location)


def read_declaration(
    name: str, entry: Any, location: SourceLocation | None, options: ReadOptions
) -> ColumnDeclaration:
    """Read one entry of `attributes`: a mapping, or just its values, or just its type."""
    if not isinstance(entry, Mapping):
        entry = {"type" if isinstance(entry, str | None) else "values": entry}
    location = getattr(entry, "place", location)
    keys = Keys(ATTRIBUTE_KEYS).update(entry, location)

    def refuse(problem: str, remedy: str) -> NoReturn:
        raise RulegenError(f"{quote(name)} {problem}", remedy, location)

    values, type_name = keys.get("values", ()), keys.get("type")
    is_open, places = keys.get("open", type_name == "text"), keys.get("places")
    type = types.CATEGORY if type_name == "text" else types.ATTRIBUTE_TYPES.get(type_name)
    for inclusive, exclusive in ("min", "above"), ("max", "below"):
        if inclusive in keys.values and exclusive in keys.values:
            refuse(f"has both `{inclusive}` and `{exclusive}`", "Remove one of them.")
    low_key = "above" if "above" in keys.values else "min"
    high_key = "below" if "below" in keys.values else "max"
    low, high = (_parse_bound(keys, key, options) for key in (low_key, high_key))
    bounds = [bound for bound in (low, high) if bound is not None]
    bound_types = [types.get_type_of(bound).base_type for bound in bounds]
    if type is None and values:
        type = types.BOOLEAN if {*map(parse_boolean, values)} == {True, False} else types.CATEGORY
    elif type is None and (bounds or is_open or places is not None):
        type = bound_types[0] if bounds else types.CATEGORY if is_open else types.NUMBER
    limits.VALUES.check(len(values), location, name)
    if "" in values or (values == () and "values" in keys.values):
        refuse("has an empty value, or none at all", "To allow blanks, set `optional: true`.")
    if len(set(values)) < len(values):
        duplicate = next(value for value, count in Counter(values).items() if count > 1)
        refuse(f"lists {quote(duplicate)} twice", "List each value once.")
    if type is types.ORDERED and not values:
        refuse("is ordered, but has no `values`", "List them from lowest to highest.")
    if places is not None and type is not types.NUMBER:
        refuse(f"is of type {type}, so it has no `places`", "Only a number has.")
    if is_open and type is not types.CATEGORY:
        refuse(f"is of type {type}, so it cannot be `open`", "Only a category can.")
    if "normalize" in keys.values and not (type and type.is_categorical):
        refuse("is not declared as text, so it has no `normalize`", "Set `type: text`.")
    if bounds and type and type.is_enumerated:
        problem = f"is of type {type}, so it has no `{low_key}` or `{high_key}`"
        refuse(problem, "List its `values` instead.")
    if type and {*bound_types} - {type.base_type}:
        refuse(f"is of type {type}, but its `{low_key}` or `{high_key}` is not", "Make them agree.")
    declaration = ColumnDeclaration(
        name,
        type,
        () if type is types.BOOLEAN else values,
        low,
        high,
        keys.get("optional"),
        is_open,
        keys.get("label", ""),
        keys.get("question", ""),
        location,
        places=places,
        changeable=keys.get("changeable", True),
        case_sensitive=type_name == "text",
        normalize=keys.get("normalize", True),
        excludes_min=low_key == "above",
        excludes_max=high_key == "below",
    )
    if not (bounds and type):
        return declaration
    if not (attribute := declaration.to_attribute(type)).domain.edges:
        problem = f"has no value from its `{low_key}` to its `{high_key}`"
        refuse(problem, f"Put the smaller one in `{low_key}`.")
    is_discrete = type is not types.NUMBER or places is not None
    return _make_bounds_inclusive(declaration, attribute) if is_discrete else declaration


def _make_bounds_inclusive(declared: ColumnDeclaration, attribute: Attribute) -> ColumnDeclaration:
    """Return `declared` with the next valid value of `attribute` for each exclusive limit."""
    start, stop = attribute.domain.edges[0], attribute.domain.edges[-1]
    low: Any = attribute.decode(start) if declared.excludes_min else declared.min
    last = attribute.step_down(stop)
    high: Any = attribute.decode(last) if declared.excludes_max else declared.max
    return replace(declared, min=low, max=high, excludes_min=False, excludes_max=False)


def _parse_bound(keys: Keys, key: str, options: ReadOptions) -> Bound | None:
    if (text := keys.get(key)) is None:
        return None
    type = types.ATTRIBUTE_TYPES.get(keys.get("type"))
    if type is types.DATETIME or dates.has_time(text):
        if datetime := dates.parse_datetime(text, options.date_format):
            return datetime
        raise keys.make_value_error(key, text)
    if type is not types.DATE and (value := parse_spec_number(text, options.decimal)) is not None:
        limit = EXACT_INTEGERS if type is types.INTEGER else inf
        if abs(value) < limit and not is_inexact(text):
            return to_int_if_integral(value)
        problem = f"`{key}` is {quote(text)}, which is too large to be held exactly"
        raise RulegenError(problem, "Leave it out, to have no limit.", keys.locations[key])
    if bound := dates.parse_date(text, options.date_format) or dates.parse_time(text):
        return bound
    raise keys.make_value_error(key, text)
