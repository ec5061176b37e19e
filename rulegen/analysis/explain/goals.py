"""The outcome that a "why not?" asks about."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.analysis.smt.query import ModelInstance
from rulegen.analysis.smt.relations import build_value_test, select_item
from rulegen.data.columns.encoding import CellEncoder
from rulegen.data.read_options import ReadOptions
from rulegen.datatypes import Attribute, Value
from rulegen.datatypes.formatting import describe_domain, format_truncated
from rulegen.datatypes.types import ListType
from rulegen.errors import RulegenError, suggest_match
from rulegen.expr.ir import Intrinsic, IrExpression, make_call
from rulegen.expr.library.operations import lower_list_contains
from rulegen.expr.typed_ast import TypedExpression
from rulegen.model import Model
from rulegen.text import escape_controls

_ITEM_PREFIX = re.compile(r"(.*\[[0-9]+\])\.(.*)")
_BLANK_TEXTS = {"", "blank", "null"}
_MAX_LISTED_NAMES = 12


class Goal(NamedTuple):
    """That the result `name` is `value` or, if it is a list, has `value` among its entries."""

    name: str
    value: Value
    path: str = ""
    """The one item of a `for_each` that it is about, if any."""

    def is_membership(self, model: Model) -> bool:
        """Return whether the result is a list, once the item at `path` is selected."""
        return model.static_types[self.name].depth > self.path.count("[")

    def build_term(self, model: Model) -> IrExpression:
        """Return the term over the variables of `model` that is true where the goal is met."""
        variable = ModelInstance(model).get_variable(self.name)
        if not variable.kind.is_list:
            return build_value_test(variable, self.value)
        entries = select_item(variable, self.path).value
        if not isinstance(entries.type, ListType):
            entries = make_call(Intrinsic.LIST, ListType(entries.type), entries)
        while isinstance(entries.type, ListType) and isinstance(entries.type.item_type, ListType):
            entries = make_call(Intrinsic.FLATTEN, entries.type.item_type, entries)
        flat_list = TypedExpression(replace(variable.kind, depth=1), entries)
        return lower_list_contains(flat_list, TypedExpression.from_constant(self.value)).is_true


def parse_goal(model: Model, text: str) -> Goal:
    """Parse `VALUE`, `NAME=VALUE` or `lines[0].NAME=VALUE`, or raise RulegenError.

    A bare value is for the first outcome of `model` that can have it.
    """
    results = {name: name for name in model.variables if name in model.owners}
    names = {model.variables[name].title: name for name in results} | results
    names |= {heading: name for heading, name in model.columns.items() if name in results}
    goal_names, path, value_text = model.final_results, "", text
    for left, right in _iter_splits(text):
        match = None if left in names else _ITEM_PREFIX.fullmatch(left)
        if (name := match[2] if match else left) in names:
            goal_names, path, value_text = (names[name],), match[1] if match else "", right
            break
    for name in goal_names:
        with suppress(ValueError):
            return Goal(name, _parse_value(model, name, value_text), path)
    if goal_names is model.final_results and "=" in text:
        name = text.partition("=")[0].strip()
        listed = format_truncated([*map(escape_controls, results)], _MAX_LISTED_NAMES, "or")
        remedy = f"{suggest_match(name, names)}Name {listed}."
        raise RulegenError(f"no decision gives `{escape_controls(name)}`", remedy)
    domains = [
        f"{escape_controls(name)} is {describe_domain(_get_attribute(model, name))}"
        for name in goal_names
    ]
    remedy = f"Name a value that it can have: {'; '.join(domains)}."
    raise RulegenError(f"`{escape_controls(value_text)}` is not a possible outcome", remedy)


def _iter_splits(text: str) -> Iterator[tuple[str, str]]:
    """Yield the two sides of each `=` in `text`, as a name or a value may have one too."""
    for match in re.finditer("=", text):
        yield text[: match.start()].strip(), text[match.end() :].strip()


def _get_attribute(model: Model, name: str) -> Attribute:
    """Return the result `name`, optional if it can be blank, and open if it has no labels."""
    attribute, static_type = model.variables[name], model.static_types[name]
    is_open = attribute.type.is_categorical and not attribute.values
    unknown = "other" if is_open or attribute.unknown == "other" else "error"
    return replace(attribute, optional=static_type.optional, unknown=unknown)


def _parse_value(model: Model, name: str, text: str) -> Value:
    """Return the value of the result `name` that `text` spells, or raise ValueError."""
    attribute = _get_attribute(model, name)
    if text in _BLANK_TEXTS and text not in attribute.values:
        return attribute.validate(None)
    return attribute.validate(CellEncoder(attribute).parse_cell(text, ReadOptions()))
