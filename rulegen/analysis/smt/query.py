"""The context of a solver query: the inputs of a record, and the models that decide it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from rulegen.analysis.documents import (
    Record,
    build_default_value,
    merge_shapes,
    nest_columns,
    replace_entry,
)
from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import MAX_ITEM_COUNT, Column, ListShape, RecordShape, iter_columns
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import Intrinsic, IrExpression
from rulegen.expr.lists.columns import read_variable
from rulegen.expr.typed_ast import TypedExpression
from rulegen.model import Model, Task
from rulegen.model.documents import compile_input_reader


def split_key(key: Any) -> tuple[str, str]:
    """Return the tag and the name in the `key` of a variable."""
    return key if isinstance(key, tuple) else ("", key)


def make_sibling_key(key: Any, name: str) -> Any:
    """Return the key that has the tag of `key`, and `name`."""
    return (key[0], name) if isinstance(key, tuple) else name


class ModelInstance(Struct, frozen=True, dict=True):
    """A model applied to the record. A variable's key is `(tag, name)`, or `name` with no tag."""

    model: Model
    tag: str = ""
    input_keys: Mapping[str, Any] = {}
    """The inputs that it takes from some other key of the record, which is `(tag, name)`.

    Each is a whole input or a field of a record. It cannot be a field of a list's items.
    """
    aliases: Mapping[str, str] = {}
    """Its variables that always equal one of the untagged instance, by that one's name."""
    must_decide: bool = False
    """Whether all its decisions must decide the record, or only those that a term depends on."""
    item_keys: Mapping[str, tuple[Any, ...]] = {}
    """The columns in which it replaces one entry: the key of the value, then those of the entry's
    position in each list around it, counted from 1."""

    def get_key(self, name: str) -> Any:
        return self.aliases.get(name) or ((self.tag, name) if self.tag else name)

    def get_variable(self, name: str) -> TypedExpression:
        """Return the variable `name` as a typed expression."""
        return read_variable(self.get_key(name), self.model.static_types[name])

    def translate(self, term: IrExpression) -> IrExpression:
        """Return `term` with each of the model's variable names replaced by its key."""
        return term.rename(self.get_key) if self.tag and term.names else term

    def get_input_key(self, name: str) -> Any:
        """Return the key from which it reads the input, or the variable of one, `name`."""
        if name in self.input_keys or not self.input_keys:
            return self.input_keys.get(name, name)
        return make_sibling_key(self.input_keys.get(self.model.input_roots.get(name, name)), name)

    def build_row(self, record: Record) -> dict[str, Any]:
        """Return the row that it classifies. Raise ValueError if it replaces no entry of it."""
        row = {name: record[self.get_input_key(name)] for name in self.model.input_shapes}
        changes = {name: (key,) for name, key in self.input_keys.items() if name not in row}
        for name, keys in (changes | {**self.item_keys}).items():
            if shape := self.model.shapes.get(self.model.input_roots.get(name, name)):
                columns = compile_input_reader(shape, self.model.by_name)(row)
                value, *positions = (record[key] for key in keys)
                columns[name] = replace_entry(columns[name], positions, value)
                row[shape.name] = nest_columns(shape, columns)
        return row

    def select_variables(self, keys: Iterable[Any]) -> list[str]:
        """Return the model's names for those of `keys` that belong to this instance."""
        tagged = map(split_key, keys)
        return [n for tag, n in tagged if tag == self.tag and n in self.model.static_types]


class QueryContext(Struct, frozen=True, dict=True):
    """The valid records, and the model instances that decide each of them."""

    attributes: Mapping[Any, Attribute]
    """What each scalar of a record may hold. The instances' models say how those are nested."""
    instances: Sequence[ModelInstance]
    fixed: Mapping[Any, Any] = {}
    """The given values: of whole inputs, or of the fields of records by their paths."""
    query_terms: Sequence[IrExpression] = ()
    """Terms that will be queried, if they have limits or functions that the models lack."""
    max_items: int | None = None
    """If set, only the records whose lists are no longer count as valid."""

    @cached_property
    def shapes(self) -> dict[Any, RecordShape | ListShape]:
        """The keys that hold a record or a list, with the fields that any instance uses."""
        shapes: dict[Any, Any] = {}
        max_items = MAX_ITEM_COUNT if self.max_items is None else self.max_items
        for instance in self.instances:
            for name, shape in instance.model.shapes.items():
                key = instance.get_input_key(name)
                shapes[key] = merge_shapes(shapes.get(key, shape), shape, max_items)
        return shapes

    @cached_property
    def columns(self) -> dict[Any, Column]:
        """The variables of `shapes`, by their keys."""
        return {
            make_sibling_key(key, column.name): column
            for key, shape in self.shapes.items()
            for column in iter_columns(shape)
        }

    @cached_property
    def scalars(self) -> dict[Any, Attribute]:
        """The keys that hold a scalar."""
        return {key: a for key, a in self.attributes.items() if key not in self.columns}

    @cached_property
    def fields(self) -> dict[str, Attribute]:
        """The scalars within `shapes`, by their paths."""
        used = {**instance.model.by_name for instance in reversed(self.instances)}
        names = (column.name for column in self.columns.values() if not column.is_position)
        return {name: self.attributes.get(name) or used[name] for name in names}

    def get_attribute(self, key: Any) -> Attribute:
        """Return the attribute of `key`, which is one of `scalars` or of `columns`."""
        column = self.columns.get(key)
        return self.fields[column.name] if column else self.attributes[key]

    @cached_property
    def _readers(self) -> dict[Any, Any]:
        return {key: compile_input_reader(x, self.fields) for key, x in self.shapes.items()}

    def split_record(self, record: Mapping[Any, Any]) -> dict[Any, Any]:
        """Return the variables of `record`. Raise ValueError if a record or a list is invalid."""
        variables = {key: value for key, value in record.items() if key not in self.shapes}
        for key, shape in self.shapes.items():
            if key in record:
                columns = self._readers[key]({shape.name: record[key]})
                variables |= {make_sibling_key(key, name): x for name, x in columns.items()}
        return variables

    @cached_property
    def _slices(self) -> dict[Any, Model]:
        return {}

    def slice_model(self, instance: ModelInstance, term: IrExpression) -> Model:
        """Return the decisions of `instance` that `term` depends on."""
        if instance.must_decide:
            return instance.model
        key = instance.tag, frozenset(instance.select_variables(term.names))
        if key not in self._slices:
            self._slices[key] = instance.model.slice_to_outputs(key[1])
        return self._slices[key]

    def compute_values(self, record: Record, term: IrExpression) -> dict[Any, Any]:
        """Return all that `term` needs, by running each model. Raise ValueError if one refuses."""
        variables = self.split_record(record)
        for instance in self.instances:
            row = instance.build_row(record)
            for name, value in self.slice_model(instance, term).run(row)[0].items():
                if name not in instance.aliases:
                    variables[instance.get_key(name)] = value
        return variables

    def is_solution(self, record: Record, term: IrExpression) -> bool:
        """Return whether `term` holds for `record` when the models run on doubles."""
        try:
            for key, attribute in self.scalars.items():
                attribute.encode(record[key])
            return bool(evaluate(term, self.compute_values(record, term)))
        except ValueError:
            return False

    def list_inputs(self, term: IrExpression) -> list[Any]:
        """Return the keys of the record that a term depends on."""
        needed = {*term.names}
        for instance in self.instances:
            part = self.slice_model(instance, term)
            needed.update(map(instance.get_input_key, (*part.by_name, *part.shapes)))
            needed.update(*instance.item_keys.values())
        for key, shape in self.shapes.items():
            if any(make_sibling_key(key, c.name) in needed for c in iter_columns(shape)):
                needed.add(key)
        keys = (*self.scalars, *self.shapes)
        return [key for key in keys if key in needed and key not in self.fixed]

    def build_default_record(self) -> Record:
        record = {key: a.generate_example(a.domain) for key, a in self.scalars.items()}
        for key, shape in self.shapes.items():
            record[key] = build_default_value(shape, self.fields, self.get_fixed_fields(key))
        return record | {key: value for key, value in self.fixed.items() if key in record}

    def get_fixed_fields(self, key: Any) -> dict[str, Any]:
        """Return the given fields of the record `key`, by their paths."""
        names = (column.name for column in iter_columns(self.shapes[key]) if not column.lists)
        keys = {name: make_sibling_key(key, name) for name in names}
        return {name: self.fixed[key] for name, key in keys.items() if key in self.fixed}


def iter_models(context: QueryContext) -> Iterator[Model]:
    """Yield the model of each instance of `context`, and that of each function that they call."""
    for instance in context.instances:
        yield instance.model
        yield from (function.model for function in instance.model.functions.values())


def list_terms(context: QueryContext) -> list[IrExpression]:
    """Return the terms of the queries, the decisions and the preconditions of `context`."""
    terms = [*context.query_terms]
    for model in iter_models(context):
        tasks: list[Task] = [*model.decisions.values(), *model.preconditions]
        terms += (*task.terms for task in tasks)
    return terms


def is_flat(model: Model) -> bool:
    """Return whether `model` has only scalar inputs, all valid, and no calls, loops or ranges."""
    decisions = model.decisions.values()
    if (
        model.shapes
        or model.functions
        or model.preconditions
        or any(x.iterations for x in decisions)
    ):
        return False
    nodes = (*term.walk() for decision in decisions for term in decision.terms)
    return all(node.operator is not Intrinsic.RANGE for node in nodes)
