"""Requirements in words, each with the lengths of lists for which it is proved."""

from msgspec.structs import replace

from rulegen.analysis.verbalizer import describe_cell, describe_item, describe_loops
from rulegen.datatypes.formatting import format_count, join_conditions
from rulegen.language import _, is_english, join_sentences
from rulegen.model import Condition, Model
from rulegen.model.quality.precision import describe_precision_limit
from rulegen.model.requirement import Implication, Requirement, Trend
from rulegen.render.sheets.labels import label_field
from rulegen.text import escape_controls


def describe_requirement(model: Model, requirement: Requirement) -> str:
    """Return `requirement` of `model` in words, without its note."""
    if isinstance(requirement, Trend):
        sentence = _name_raised_item(model, requirement).describe_claim()
    else:
        sentence = _describe_implication(model, requirement)
    if requirement.up_to is not None:
        items = format_count(requirement.up_to, "item")
        scope = _("This is proved only for lists of up to {items}.", items=items)
    elif _depends_on_input_list(model, requirement):
        scope = _("This holds for lists of every valid length.")
    else:
        return sentence
    return join_sentences((sentence, scope))


def describe_requirements(model: Model) -> tuple[str, ...]:
    """Return each requirement of `model` in words, with its note."""
    pairs = ((describe_requirement(model, x), escape_controls(x.note)) for x in model.requirements)
    return tuple(f"{text} ({note})" if note else text for text, note in pairs)


def _describe_implication(model: Model, requirement: Implication) -> str:
    def describe(condition: Condition) -> str:
        labelled = Condition(label_field(model, condition.attribute), condition.values)
        return describe_cell(model, labelled, requirement.iterations)

    if not requirement.iterations:
        return requirement.describe_claim(describe)
    loop = describe_loops(model, (iteration.source for iteration in requirement.iterations))
    loop = loop[0].upper() + loop[1:] if is_english() else loop
    if requirement.when:
        return _("{loop}: {values}", loop=loop, values=requirement.describe_claim(describe))
    return _("{loop}, {then}.", loop=loop, then=join_conditions([*map(describe, requirement.then)]))


def _name_raised_item(model: Model, trend: Trend) -> Trend:
    """Return `trend` with the title "the price of any one line", if it raises a list's field."""
    column = model.input_columns.get(trend.higher.name)
    if not column or not column.lists:
        return replace(trend, higher=label_field(model, trend.higher))
    path = column.lists[-1].name
    field = trend.higher.label or trend.higher.name.removeprefix(f"{path}.")
    template = _("any one {item}") if path == column.name else _("the {field} of any one {item}")
    label = template.format(field=field, item=describe_item(model, path))
    if trend.higher.type.is_temporal and is_english():  # It follows "a later".
        label = f"value of {label}" if path == column.name else label.removeprefix("the ")
    return replace(trend, higher=replace(trend.higher, label=label))


def _depends_on_input_list(model: Model, requirement: Requirement) -> bool:
    if isinstance(requirement, Implication) and requirement.iterations:
        return True
    names = model.collect_dependencies(attribute.name for attribute in requirement.attributes)
    return any(column.lists for name, column in model.input_columns.items() if name in names)


def describe_requirements_proof(model: Model) -> str:
    """Return what it means that a requirement was proved."""
    inputs = _("every valid input")
    if any(ruleset.rejects_gaps for part in model.bodies for ruleset in part.rulesets):
        inputs = _("every valid input that is not in a gap")
    claim = _("Proved for {inputs}.", inputs=inputs)
    if any(requirement.up_to is not None for requirement in model.requirements):
        claim = _("Proved for {inputs}, within any length that is stated below.", inputs=inputs)
    sentences = [claim]
    if any(function.model.preconditions for function in model.functions.values()):
        sentences.append(_("This excludes a case that fails a function's precondition."))
    if any(part.calendars for part in model.bodies):
        sentences.append(_("This excludes a case that needs a day outside a calendar."))
    sentences.append(describe_precision_limit(model))
    trends = (requirement for requirement in model.requirements if isinstance(requirement, Trend))
    if any(trend.higher.optional or trend.result.optional for trend in trends):
        sentences.append(_("Blanks are neither higher nor lower."))
    return join_sentences(sentences)
