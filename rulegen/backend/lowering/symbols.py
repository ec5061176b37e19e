"""The names and the types in a model's module, chosen so that no name can hide another."""

import unicodedata
from collections.abc import Callable, Collection

from rulegen.backend import ir
from rulegen.datatypes.shapes import ListShape, Shape
from rulegen.datatypes.types import TEXT, DataType, ListType
from rulegen.expr.typed_ast import Formula, StaticType, unify_types
from rulegen.model import Decision, ForEach, Model, MultiHit, RuleSet
from rulegen.model.names import make_field_names, make_identifiers, to_camel_case

_MAX_NAME_LENGTH = 40


def choose_identifier(text: str, taken: Collection[str]) -> str:
    """Return an identifier that is named after `text`, and is none of `taken`."""
    text = text[:_MAX_NAME_LENGTH]
    return make_identifiers([text], taken)[text]


class Symbols:
    """Those of a policy, or of the model of a function, whose `parent` has the policy's.

    Variables and the spec's functions are in lower case, and types have a capital. Other globals
    start with `_`.
    """

    def __init__(
        self,
        model: Model,
        reserved: Collection[str],
        parent: Symbols | None = None,
        outcome_name: str = "Outcome",
    ) -> None:
        self.model, self.reserved = model, reserved
        self._globals: set[str] = parent._globals if parent else {*reserved}
        names = make_identifiers(model.inputs, reserved)
        self._taken = {*reserved, *names.values()}
        names |= {name: self._allocate(name) for name in model.input_columns if name not in names}
        for name, owner in model.owners.items():
            source = owner.for_each
            names[name] = self._allocate(f"{source} {name}" if source else name)
        self.identifiers = names
        self.enums: dict[str, ir.EnumType] = {}
        """By the name of an input or a result."""
        self.structs: dict[str, ir.StructType] = {}
        """By the name of a record's shape. That of several final decisions is under ""."""
        outcome_name = self.allocate_global(outcome_name) if len(model.final) > 1 else ""
        self.value_sets: dict[str, ir.Variable] = {}
        for attribute in model.attributes:
            if attribute.values and not parent:  # A function checks nothing.
                name = names[attribute.name]
                self._declare_enum(attribute.name, name, attribute.values)
                constant = self.allocate_global(f"_{name.upper()}", "_VALUES")
                self.value_sets[attribute.name] = ir.Variable(ir.TEXT_SET, constant)
        self._item_types: dict[str, DataType] = {}
        for name, decision in model.decisions.items():
            stem = choose_identifier(name, ()) if parent or decision.iterations else names[name]
            self._item_types[name] = self._declare_types(decision.innermost, stem)
        if outcome_name:
            types = map(self.get_result_type, model.final)
            fields = map(ir.Field, model.final, model.fields, types, strict=True)
            self.structs[""] = ir.StructType(outcome_name, tuple(fields))
        self.outcome_type = self.structs.get("") or self.get_result_type(model.final[0])
        self.variables = {
            name: ir.Variable(_convert_type(static_type, None, ir.SequenceType), names[name])
            for name, static_type in model.static_types.items()
        }
        """What holds each input and result in the function of a decision."""
        self.results = {
            name: ir.Variable(self.get_result_type(name), names[name]) for name in model.decisions
        }
        """What holds each decision in the function that calls them all."""

    def _allocate(self, text: str) -> str:
        self._taken.add(name := make_identifiers([text], self._taken)[text])
        return name

    def allocate_variable(self, text: str, type: DataType) -> ir.Variable:
        """Return a new variable that is named after `text`."""
        return ir.Variable(type, self._allocate(text[:_MAX_NAME_LENGTH]))

    def allocate_global(self, name: str, suffix: str = "Value") -> str:
        """Return `name`, with `suffix` added until no other name is the same."""
        name = unicodedata.normalize("NFKC", name)
        while name in self._globals:
            name += suffix
        self._globals.add(name)
        return name

    def allocate_type(self, text: str, suffix: str = "Value") -> str:
        """Return the identifier of a new type that is named after `text`."""
        return self.allocate_global(to_camel_case(choose_identifier(text, ())), suffix)

    def _declare_enum(self, name: str, identifier: str, values: tuple[str, ...]) -> None:
        type_name = self.allocate_global(to_camel_case(identifier))
        self.enums[name] = ir.EnumType(type_name, values, source_name=name)

    def _declare_types(self, decision: Decision, identifier: str) -> DataType:
        """Declare the enums and the structs of a formula or of rules. Return the outcome's type."""
        if not isinstance(decision, RuleSet):
            return self._declare_shape(decision.shape)
        self._declare_columns(decision, identifier)
        if (struct := self.structs.get(decision.name)) is None:
            return _convert_type(decision.static_types[0], self.enums.get(decision.name))
        if decision.hit_policy == "collect":
            return ListType(struct)
        return ir.make_nullable(struct, decision.blank_in_gaps)

    def _declare_shape(self, shape: Shape) -> DataType:
        """Declare a struct for each record of `shape`, and return its type."""
        if isinstance(shape, str):
            static_type = self.model.static_types[shape]
            return ir.make_nullable(static_type.type, static_type.optional)
        if isinstance(shape, ListShape):
            return ListType(self._declare_shape(shape.item))
        types = map(self._declare_shape, shape.fields.values())
        fields = tuple(
            map(ir.Field, shape.fields, make_field_names(shape.fields), types, strict=True)
        )
        self.structs[shape.name] = ir.StructType(self.allocate_type(shape.name), fields, shape.name)
        return self.structs[shape.name]

    def _declare_columns(self, ruleset: RuleSet, identifier: str) -> None:
        """Declare an enum for each column of constant texts, and a struct for several columns."""
        is_struct = len(ruleset.results) > 1
        struct_name = self.allocate_global(to_camel_case(identifier)) if is_struct else ""
        for index, result in enumerate(ruleset.results):
            values = self.model.static_types[result.name].values
            labels = (given.labels[index] for given in ruleset.result_terms)
            if values and not any(isinstance(label, Formula) for label in labels):
                name = ruleset.fields[index] if is_struct else identifier
                self._declare_enum(result.name, name, values)
        if is_struct:
            static_types = ruleset.row_types
            if isinstance(ruleset, MultiHit) and ruleset.aggregates:  # It holds rows and totals.
                totals = (aggregate.result_type for aggregate in ruleset.aggregates)
                static_types = tuple(map(unify_types, static_types, totals, strict=True))
            enums = (self.enums.get(result.name) for result in ruleset.results)
            types = map(_convert_type, static_types, enums, strict=True)
            columns = (outcome.name for outcome in ruleset.outcomes)
            fields = map(ir.Field, columns, ruleset.fields, types, strict=True)
            self.structs[ruleset.name] = ir.StructType(struct_name, tuple(fields), ruleset.name)

    def get_result_type(self, name: str) -> DataType:
        """Return the type of a decision, or of one of its results."""
        if name in self.model.decisions:
            return self.get_outcome_type(self.model.decisions[name])
        return _convert_type(self.model.static_types[name], self.enums.get(name))

    def get_outcome_type(self, decision: Decision) -> DataType:
        """Return the type of what `decision` gives, which may be the body of another."""
        if isinstance(decision, ForEach):
            return ListType(self.get_outcome_type(decision.body))
        return self._item_types[decision.name]

    def get_row_type(self, ruleset: RuleSet) -> DataType:
        """Return the type of what one rule gives."""
        struct = self.structs.get(ruleset.name)
        return struct or _convert_type(ruleset.row_types[0], self.enums.get(ruleset.name))

    def get_rules_type(self, decision: Decision) -> DataType:
        """Return the type of the rules that applied: see `Operation.MAKE_STEP`."""
        if isinstance(decision, ForEach):
            pair = self.get_outcome_type(decision.body), self.get_rules_type(decision.body)
            return ir.SequenceType(ir.TupleType(pair))
        return ir.MapType(self.get_row_type(decision)) if isinstance(decision, MultiHit) else TEXT


def _convert_type(
    static_type: StaticType,
    enum: ir.EnumType | None = None,
    make_list: Callable[[DataType], DataType] = ListType,
) -> DataType:
    type = ir.make_nullable(enum or static_type.type, static_type.optional)
    for _ in range(static_type.depth):
        type = make_list(type)
    return type
