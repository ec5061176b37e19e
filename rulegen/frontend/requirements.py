"""The entries under `require`, typed against the policy that they are about."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from rulegen.data.cells.scalars import build_name_matcher, clean_text, quote, to_clean_text, to_text
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.read_options import ReadOptions
from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.types import CATEGORY
from rulegen.errors import RulegenError, SourceLocation, suggest_match
from rulegen.expr.scopes.scope import Scope
from rulegen.frontend.keys import Keys, locate_item, locate_key
from rulegen.frontend.passes.loops import enter_list
from rulegen.frontend.schema import REQUIREMENT_KEYS
from rulegen.model import Condition, Model
from rulegen.model.requirement import Requirement, Trend, make_implication
lazy from rulegen.frontend.lint.typos import find_formula_error
lazy from rulegen.frontend.tables.conditions import list_cell_values, read_conditions
lazy from rulegen.frontend.tables.formulas import (
    add_cell_position,
    is_formula_condition,
    refuse_misread_numbers,
)
lazy from rulegen.frontend.tables.text import TableText

_FORMS_REMEDY = (
    'Write `{when: {age: "< 18"}, then: {decision: decline}}`, or '
    "`{higher: income, never_lowers: decision}`."
)
_TREND_KEYS = ("never_lowers", "never_raises")


def read_requirements(keys: Keys, scope: Scope, model: Model) -> Iterator[Requirement]:
    """Yield each entry of `require`. `scope` must already bind every decision's results."""
    entries, start = keys.get("require", ()), keys.locations.get("require")
    if not isinstance(entries, list | tuple) or not all(isinstance(e, Mapping) for e in entries):
        raise RulegenError("`require` must be a list of requirements", _FORMS_REMEDY, start)
    if entries:
        scope, options = scope.copy(model.owners), keys.build_read_options()
        for entry in entries:
            location = getattr(entry, "place", locate_item(entry, start))
            own = Keys(REQUIREMENT_KEYS).update(entry, location)
            item_scope = enter_list(own.get("for_each", ""), scope, own.locations.get("for_each"))
            yield _RequirementReader(item_scope, model, options).read(own, location)


def get_requirements_file(keys: Keys) -> str:
    """Return what to call the file that the line of a requirement refers to."""
    return location.file if (location := keys.locations.get("require")) else "`require`"


class _RequirementReader:
    """Reads one requirement. Under `for_each`, `scope` is that of an item."""

    def __init__(self, scope: Scope, model: Model, options: ReadOptions) -> None:
        self.scope, self.model, self.options = scope, model, options
        self.names = {name: name for name in (*scope.attributes, *model.inputs, *model.owners)}
        self.names |= model.columns
        for name, owner in model.owners.items():
            if owner.iterations:
                self.names.setdefault(f"{owner.for_each}.{name}", name)
        for name in model.final_results:  # An outcome column needs no prefix, unless it clashes.
            self.names.setdefault(name.removeprefix(f"{model.name}."), name)

    def read(self, keys: Keys, location: SourceLocation | None) -> Requirement:
        present_keys = keys.values.keys() - {"note", "for_each", "up_to"}
        note, line = keys.get("note", ""), location.line if location else None
        requirement: Requirement
        if present_keys in ({"then"}, {"when", "then"}) and keys.get("then"):
            when, then = (self._read_conditions(keys, key) for key in ("when", "then"))
            requirement = make_implication(when, then, self.scope, note, line)
        elif key := next((key for key in _TREND_KEYS if present_keys == {"higher", key}), None):
            if "for_each" in keys.values:
                remedy = "Remove it, and name the field by its path, as in `higher: lines.price`."
                raise RulegenError("`higher` takes no `for_each`", remedy, location)
            higher, result = (self._resolve_ordered(keys, name) for name in ("higher", key))
            requirement = Trend(higher, result, key == "never_lowers", note, line)
        else:
            problem = "this is not a form that a requirement can take"
            raise RulegenError(problem, _FORMS_REMEDY, location)
        if "up_to" in keys.values and not any(c.lists for c in self.model.input_columns.values()):
            problem = "`up_to` limits the items of a list, and no input that is used is a list"
            raise RulegenError(problem, "Remove it.", keys.locations["up_to"])
        return replace(requirement, up_to=keys.get("up_to"))

    def _resolve_attribute(self, text: str, location: SourceLocation | None) -> Attribute:
        if (known := build_name_matcher(self.names)(text)) is None:
            remedy = f"{suggest_match(text, self.names)}A requirement names inputs and decisions."
            raise RulegenError(f"there is no input or decision {quote(text)}", remedy, location)
        if (name := self.names[known]) in self.scope.attributes:
            return self.scope.attributes[name]
        if self.scope.is_list(name):
            remedy = (
                f"Name a decision such as `count({name})`, or a field under `for_each: {name}`."
            )
            raise RulegenError(f"{quote(name)} is a list of records", remedy, location)
        if fields := [path for path in self.scope.attributes if path.startswith(f"{name}.")]:
            problem = f"{quote(name)} has several fields or outcome columns"
            remedy = (
                f"Name one of them, as in `{fields[0]}`, or a decision such as `{name} = null`."
            )
            raise RulegenError(problem, remedy, location)
        problem = f"{quote(name)} was left out, as rules could only memorise it"
        raise RulegenError(problem, "Declare it under `attributes`.", location)

    def _resolve_ordered(self, keys: Keys, key: str) -> Attribute:
        attribute = self._resolve_attribute(keys.get(key), location := keys.locations[key])
        name, is_input = quote(attribute.name), attribute.name not in self.model.owners
        if is_input != (key == "higher"):
            nouns = ("a decision", "an input") if is_input else ("an input", "a decision")
            problem = f"`{key}` names {nouns[0]}, and {name} is {nouns[1]}"
            remedy = _FORMS_REMEDY
            if not is_input:
                remedy = f"State a trend for each input that {name} is computed from instead."
            raise RulegenError(problem, remedy, location)
        if not is_input and self.scope.is_list(attribute.name):
            remedy = f"Name a decision that gives one value, such as `sum({attribute.name})`."
            raise RulegenError(f"{name} is a list, which has no order", remedy, location)
        if attribute.type is CATEGORY:
            remedy = "Declare it `type: ordered`, with its `values` from lowest to highest."
            raise RulegenError(f"the values of {name} have no order", remedy, location)
        return attribute

    def _read_conditions(self, keys: Keys, key: str) -> Iterator[Condition]:
        cells, seen = keys.get(key, {}), set()
        for raw_name, cell in cells.items():
            location = locate_key(cells, raw_name, keys.locations[key])
            attribute = self._resolve_attribute(to_clean_text(raw_name), location)
            if attribute.name in seen:
                problem = f"`{key}` names {quote(attribute.name)} twice"
                raise RulegenError(problem, "Keep one.", location)
            seen.add(attribute.name)
            if isinstance(cell, list | dict) or cell in {None, ""}:
                remedy = 'Write one cell, in quotes if need be: "a, b", "[1..5]" or `blank`.'
                raise RulegenError(f"{quote(attribute.name)} has no cell", remedy, location)
            text = clean_text(to_text(cell, self.options.decimal))
            try:
                yield self._read_condition(attribute, text, location)
            except RulegenError as error:
                error = add_cell_position(error, text, text)
                problem = f"{quote(text)} for {quote(attribute.name)}: {error.problem}"
                raise RulegenError(problem, error.remedy, location) from None

    def _read_condition(
        self, attribute: Attribute, text: str, location: SourceLocation | None
    ) -> Condition:
        if is_formula_condition(text, ColumnDeclaration.from_attribute(attribute), self.scope):
            refuse_misread_numbers(text, self.options.decimal)
            comparison, expected = self.scope.compile_comparison(attribute.name, text)
            return Condition(comparison, ValueSet.from_indexes([expected]))
        if self.scope.types[attribute.name].is_list:
            remedy = 'Write `count(?) = 0`, or `list contains(?, "text")`. To test each item, '
            remedy += "name its list under `for_each`."
            raise RulegenError("this is a list, which no plain cell can test", remedy)
        if attribute.unknown == "other":
            values = dict.fromkeys((*attribute.values, *list_cell_values([text])))
            attribute = replace(attribute, values=tuple(values))
        # A cell may test any result for blank. The proof decides whether it can be.
        is_result = attribute.name in self.model.owners
        nullable = replace(attribute, optional=attribute.optional or is_result)
        location = location or SourceLocation(self.model.source)
        table = TableText(location=location, keys=Keys(), options=self.options)
        declaration = ColumnDeclaration.from_attribute(nullable)
        column = read_conditions(declaration, {text: 1}, {text: location}, table, nullable)
        if error := column.errors.get(text):
            raise find_formula_error(text, attribute.name, self.scope, error) or error
        return Condition(attribute, column.value_sets[text] & attribute.domain)
