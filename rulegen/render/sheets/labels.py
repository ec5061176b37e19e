"""Labels in words for the fields that a spec leaves unlabelled, in place of their dotted paths."""

from msgspec.structs import replace

from rulegen.analysis.verbalizer.symbols import describe_field
from rulegen.datatypes import Attribute
from rulegen.model import Condition, Model, RuleSet


def label_field(model: Model, attribute: Attribute) -> Attribute:
    """Return `attribute`, with a label such as "terms of customer" if it is an unlabelled field."""
    if attribute.label or attribute.name not in model.variables:
        return attribute
    label = describe_field(model, attribute.name)
    return replace(attribute, label=label) if label else attribute


def label_fields(model: Model, ruleset: RuleSet) -> RuleSet:
    """Return `ruleset` with `label_field` applied to each attribute that it tests."""
    attributes = {x.name: label_field(model, x) for x in ruleset.attributes}
    if tuple(attributes.values()) == ruleset.attributes:
        return ruleset

    def label_condition(condition: Condition) -> Condition:
        return Condition(attributes[condition.attribute.name], condition.values)

    rules = (replace(x, conditions=(*map(label_condition, x.conditions),)) for x in ruleset.rules)
    return replace(ruleset, attributes=(*attributes.values(),), rules=(*rules,))
