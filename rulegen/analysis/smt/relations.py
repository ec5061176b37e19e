"""Terms that compare the values of two model instances, and the variables that the two share."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.smt.query import ModelInstance
from rulegen.analysis.smt.signatures import build_signature
from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import iter_columns
from rulegen.datatypes.types import BOOLEAN, NUMBER
from rulegen.expr.ir import FALSE, TRUE, IrExpression, compare, make_and, make_or, negate
from rulegen.expr.library.operations import lower_comparison
from rulegen.expr.lists.columns import read_entry, read_variable
from rulegen.expr.typed_ast import StaticType, TypedExpression
from rulegen.model import Model

OTHER_TAG = "other"


def build_input_variable(key: Any, attribute: Attribute) -> TypedExpression:
    """Return the input `key` of the record as a typed expression."""
    return read_variable(key, StaticType.from_attribute(attribute))


def build_less_than(one: TypedExpression, other: TypedExpression) -> IrExpression:
    """Return the term for `one < other`, with neither blank."""
    if one.kind.type is BOOLEAN:
        return make_and(one.is_false, other.is_true)
    return _compare_with_tolerance("<", one, other)


def build_not_equal(one: TypedExpression, other: TypedExpression) -> IrExpression:
    """Return the term for `one != other`. For lists, it may be asserted but not negated."""
    if one.value == other.value:
        return FALSE
    if not one.kind.is_compatible(other.kind):
        return negate(make_and(one.blank, other.blank))
    if one.kind.is_list:
        alike = replace(one.kind, depth=0).is_compatible(replace(other.kind, depth=0))
        return compare(one.value, "!=", other.value) if alike else TRUE
    blank = make_or(*(make_and(a.blank, negate(b.blank)) for a, b in ((one, other), (other, one))))
    return make_or(blank, _compare_with_tolerance("!=", one, other))


def build_value_test(subject: TypedExpression, value: Any) -> IrExpression:
    """Return the term for `subject = value`, where `value` is a scalar or None for blank."""
    if value is None:
        return subject.blank
    constant = TypedExpression.from_constant(value)
    if not subject.kind.is_compatible(constant.kind):
        return FALSE
    return make_and(negate(subject.blank), compare(subject.value, "==", constant.value))


def select_item(column: TypedExpression, path: str) -> TypedExpression:
    """Return the entry of `column` for the item at `path`, such as `orders[0].lines[2]`."""
    positions = (int(index) + 1 for index in re.findall(r"\[([0-9]+)\]", path))
    return reduce(read_entry, positions, column)


def _compare_with_tolerance(operator: str, *operands: TypedExpression) -> IrExpression:
    """Return the comparison of two `operands`, ignoring a difference by rounding error."""
    marked = (replace(x, kind=replace(x.kind, recurring=x.kind.type is NUMBER)) for x in operands)
    return lower_comparison(operator, *marked).is_true


def build_varied_instance(
    model: Model, name: str, *, in_one_item: bool = False
) -> tuple[ModelInstance, tuple[str, str]]:
    """Return a second instance that has another value for the input `name`, and its key.

    `name` is a whole input or a field of a record. With `in_one_item` it is a column, of which one
    entry is another: see `ModelInstance.item_keys`.
    """
    key = "another", name
    shape = name if in_one_item else model.shapes.get(name, name)
    changed = {column.name for column in iter_columns(shape)}
    for decision in model.decisions.values():
        if not changed.isdisjoint((*decision.uses, *decision.parameters)):
            changed.update(result.name for result in decision.results)
    aliases = {variable: variable for variable in model.static_types if variable not in changed}
    instance = ModelInstance(model, OTHER_TAG, aliases=aliases, must_decide=True)
    if not in_one_item:
        return replace(instance, input_keys={name: key}), key
    depths = range(len(model.input_columns[name].lists))
    return replace(instance, item_keys={name: (key, *(("position", str(i)) for i in depths))}), key


def find_shared_variables(old: Model, new: Model) -> dict[str, str]:
    """Return each variable of a new model that is computed just as one of an old one is."""
    aliases = {
        name: name
        for name, attribute in new.by_name.items()
        if name in old.by_name and is_read_alike(attribute, old.by_name[name])
    }
    positions = [c.name for c in new.input_columns.values() if c.is_position]
    aliases |= {name: name for name in positions if name in old.input_columns}
    signatures = {name: build_signature(d, ModelInstance(old)) for name, d in old.decisions.items()}
    names = {signature: name for name, signature in signatures.items()}
    for name, decision in new.decisions.items():
        if aliases.keys() >= {*decision.uses}:
            signature = build_signature(decision, ModelInstance(new, OTHER_TAG, aliases=aliases))
            if old_name := name if signatures.get(name) == signature else names.get(signature):
                pairs = zip(decision.results, old.decisions[old_name].results, strict=False)
                aliases.update((result.name, old_result.name) for result, old_result in pairs)
    return aliases


def is_read_alike(one: Attribute, other: Attribute) -> bool:
    """Return whether the two take each text that both accept for the same value."""
    if _get_non_blank_texts(one) != _get_non_blank_texts(other):
        return False
    if one.text_options != other.text_options:
        return False
    texts = {*one.values} ^ {*other.values}
    return not (find_respellings(one, texts) or find_respellings(other, texts))


def find_respellings(attribute: Attribute, texts: Iterable[str]) -> dict[str, str | None]:
    """Return what `attribute` reads each of `texts` as, where that is another text or blank."""
    values = {}
    for text in texts:
        if text not in attribute.index:
            with suppress(ValueError):  # An ambiguous text is refused.
                values[text] = attribute.read_text(text)
    return {text: value for text, value in values.items() if value != text}


def _get_non_blank_texts(attribute: Attribute) -> tuple[str, ...] | None:
    """Return the texts beside which any other counts as blank, if any does."""
    return attribute.values if attribute.unknown == "blank" else None
