"""Each function of a policy as its section of a sheet."""

from msgspec import Struct

from rulegen.datatypes.formatting import format_list
from rulegen.language import _, join_sentences
from rulegen.model.functions import Function
from rulegen.render.sheets.panel import Panel
from rulegen.render.sheets.sections.decisions import Section, build_section, format_title
from rulegen.render.sheets.sections.formulas import FormulaText
from rulegen.render.sheets.sections.inputs import (
    describe_preconditions,
    describe_unused_inputs,
    iter_input_rows,
)
from rulegen.render.sheets.sections.requirements import (
    describe_requirements,
    describe_requirements_proof,
)
from rulegen.text import escape_controls


class FunctionSection(Struct, frozen=True, kw_only=True):
    """The text of one function's section. Users' templates read its fields."""

    name: str
    title: str
    summary: str
    note: str
    parameters: Panel
    preconditions: tuple[FormulaText, ...]
    decisions: tuple[Section, ...]
    requirements: tuple[str, ...]
    requirements_claim: str


def build_function_section(function: Function) -> FunctionSection:
    model = function.model
    parameters, results = (
        format_list([*map(escape_controls, names)], "and") for names in (model.inputs, model.final)
    )
    sentences = [_("It takes {names}.", names=parameters)] if parameters else []
    if len(model.decisions) > 1:
        sentences.append(_("It gives {names}.", names=results))
    sentences.append(describe_unused_inputs(model))
    if any(not attribute.optional for attribute in model.attributes):
        sentences.append(_("A blank for a parameter that may not be blank makes the result blank."))
    header = _("parameter"), _("values")
    return FunctionSection(
        name=function.name,
        title=_("Function {name}", name=format_title(function.name, function.title)),
        summary=join_sentences(sentences),
        note=escape_controls(function.note),
        parameters=Panel(_("Parameters"), header, tuple(iter_input_rows(model))),
        preconditions=describe_preconditions(model),
        decisions=tuple(build_section(model, x) for x in model.decisions.values()),
        requirements=describe_requirements(model),
        requirements_claim=describe_requirements_proof(model),
    )
