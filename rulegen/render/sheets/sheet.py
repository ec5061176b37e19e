"""A Model as the words and figures of a rule sheet. Each format only lays these out.

Every string is plain text on one line, and is still to be escaped for its format.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from rulegen.analysis.notation import get_written_numbers
from rulegen.datatypes import Attribute, Label, Outcome
from rulegen.datatypes.formatting import describe_domain, format_list, localize_value
from rulegen.datatypes.shapes import iter_shapes
from rulegen.datatypes.types import CATEGORY
from rulegen.language import _, join_sentences, message, use_locale
from rulegen.model import Model, RuleSet, cache_per_model
from rulegen.model.expectation import Expectation
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.model.quality.precision import describe_precision_limit
from rulegen.model.quality.provenance import describe_provenance, summarize_model
from rulegen.render.sheets.panel import Panel
from rulegen.render.sheets.rules import SheetRule, describe_unseen_blanks
from rulegen.render.sheets.sections.calendars import CalendarSection, build_calendar_sections
from rulegen.render.sheets.sections.cases import CaseSection, build_case_section
from rulegen.render.sheets.sections.decisions import Section, build_section, format_outline
from rulegen.render.sheets.sections.estimates import describe_estimates, list_warnings
from rulegen.render.sheets.sections.formulas import FormulaText
from rulegen.render.sheets.sections.functions import FunctionSection, build_function_section
from rulegen.render.sheets.sections.inputs import (
    describe_preconditions,
    describe_result_values,
    describe_unused_inputs,
    iter_input_rows,
)
from rulegen.render.sheets.sections.lookups import are_in_lookups
from rulegen.render.sheets.sections.measurement import (
    build_measurement_panels,
    describe_measurement,
    list_measurement_warnings,
)
from rulegen.render.sheets.sections.requirements import (
    describe_requirements,
    describe_requirements_proof,
)
from rulegen.text import escape_controls

PROOF_DISCLAIMER = message(
    "It shows that the code follows the rules, not that the rules are right."
)
_MAX_LISTED_NUMBERS = 12
_CODE_SPAN = re.compile(r"`([^`]*)`")


class Sheet(Struct, frozen=True, kw_only=True):
    """All the text of a sheet. Users' templates read its fields."""

    title: str
    provenance: tuple[str, ...]
    """A line for each of the spec's `version` and `source`."""
    summary: str
    outlook: tuple[str, ...]
    """What to expect of learned rules on new cases."""
    warnings: tuple[str, ...]
    reading: str
    """How to read the rules."""
    blanks: str
    """How blanks are treated."""
    rules: tuple[SheetRule, ...]
    """In a policy, those of all its decisions."""
    lookup: Panel | None
    """`rules` as a table, if they are a lookup and the spec has no `decisions`."""
    formulas: tuple[FormulaText, ...]
    """Those in `rules`, in words, unless the spec has `decisions`."""
    decisions: tuple[Section, ...]
    """None unless the spec has `decisions`."""
    functions: tuple[FunctionSection, ...]
    outline: tuple[str, ...]
    requirements: tuple[str, ...]
    """Each in words, with its note."""
    requirements_claim: str
    attributes: Panel
    preconditions: tuple[FormulaText, ...]
    calendars: tuple[CalendarSection, ...]
    unused: str
    """A sentence about the inputs that no rule tests, if there are any."""
    quality_title: str
    quality: tuple[str, ...]
    """Sentences on accuracy, or on a table's checks."""
    figures: tuple[Panel, ...]
    cases: CaseSection | None = None
    """None if the spec has no test cases."""
    proved: str
    source: str
    fingerprint: str


def get_sheet(model: Model, expect: Sequence[Expectation] = ()) -> Sheet:
    """Return the sheet of `model` in its language, whose cases `expect` have passed."""
    with use_locale(model.language):
        return replace(_build_sheet(model), cases=build_case_section(model, expect))


@cache_per_model
def _build_sheet(model: Model) -> Sheet:
    sections = tuple(build_section(model, x) for x in model.decisions.values())
    if model.linked:
        reading = _("Each decision comes after those that it uses.")
        overview = Section(summary=summarize_model(model), reading=reading)
        subsections, outline = sections, tuple(format_outline(model))
    else:  # The section of the only decision is the sheet itself.
        overview, subsections, outline = sections[0], (), ()

    def describe_rulesets(describe: Callable[[RuleSet], Iterable[str]]) -> tuple[str, ...]:
        return tuple(
            _add_subject(ruleset, text) if model.linked else text
            for ruleset in _list_rulesets(model)
            for text in describe(ruleset)
        )

    proof_claim, outcome_rows = _describe_outputs(model)
    rows = [*iter_input_rows(model)]
    rows += ((_("{name} (outcome)", name=escape_controls(x)), text) for x, text in outcome_rows)
    disclaimer = _(PROOF_DISCLAIMER) if has_learned_rules(model) else ""
    measurement = model.measurement
    build_warnings = (
        _CODE_SPAN.sub(r"“\1”", escape_controls(x.localize())) for x in model.warnings
    )
    return Sheet(
        title=escape_controls(model.title),
        provenance=describe_provenance(model),
        summary=overview.summary,
        outlook=describe_rulesets(_join_estimates if model.linked else describe_estimates),
        warnings=(
            *build_warnings,
            *describe_rulesets(list_warnings),
            *list_measurement_warnings(measurement),
        ),
        reading=overview.reading,
        blanks=join_sentences(_describe_blanks(model, describe_rulesets(describe_unseen_blanks))),
        rules=tuple(*section.rules for section in sections),
        lookup=overview.lookup,
        formulas=overview.formulas,
        decisions=subsections,
        outline=outline,
        functions=tuple(map(build_function_section, model.functions.values())),
        requirements=describe_requirements(model),
        requirements_claim=describe_requirements_proof(model),
        attributes=Panel(_("Attributes"), (_("attribute"), _("values")), tuple(rows)),
        preconditions=describe_preconditions(model),
        calendars=build_calendar_sections(model),
        unused=describe_unused_inputs(model),
        quality_title=_("Accuracy") if has_learned_rules(model) or measurement else _("Checks"),
        quality=(*overview.quality, *describe_measurement(measurement)),
        figures=(*overview.figures, *build_measurement_panels(measurement)),
        proved=join_sentences((proof_claim, describe_check_limit(model), disclaimer)),
        source=escape_controls(model.source),
        fingerprint=model.fingerprint,
    )


def _add_subject(ruleset: RuleSet, text: str) -> str:
    return _("About “{name}”: {text}", name=escape_controls(ruleset.title), text=text)


def _join_estimates(ruleset: RuleSet) -> Iterator[str]:
    """Yield the estimates of `ruleset` as one paragraph, if it has any."""
    if paragraph := join_sentences(describe_estimates(ruleset)):
        yield paragraph


def _describe_blanks(model: Model, unseen: Sequence[str]) -> Iterator[str]:
    """Yield how blanks are treated, after the sentences on those that were `unseen` in training."""
    shapes = (*iter_shapes(shape) for shape in model.shapes.values())
    if not any(x.optional for x in (*model.variables.values(), *shapes) if not isinstance(x, str)):
        if model.attributes:
            yield _("No input may be blank.")
        return
    yield from unseen
    if unseen:
        yield _("Any other blank passes a condition only if the condition says so.")
    else:
        yield _("A blank, which is a missing value, passes a condition only if that says so.")
    if any(attribute.unknown == "blank" and attribute.values for attribute in model.attributes):
        yield _("A value that is not listed under Attributes counts as blank.")


def describe_check_limit(model: Model) -> str:
    """Return the precision limit of the checks, unless `requirements_claim` states it."""
    return "" if model.requirements else describe_precision_limit(model)


def _list_rulesets(model: Model) -> list[RuleSet]:
    return [*part.rulesets for part in model.bodies]


def has_learned_rules(model: Model) -> bool:
    return any(isinstance(ruleset.origin, LearnedOrigin) for ruleset in _list_rulesets(model))


def _describe_outputs(model: Model) -> tuple[str, list[tuple[str, str]]]:
    """Return what the proof shows, and the title and the possible values of each outcome."""
    if model.is_label_table:
        claim = _(
            "For every valid input, these rules are proved to give the same outcome as the tree in "
            "{name}.model.json and, where the Python module {name}.py is built, as its rules. The "
            "proof covers no other code.",
            name=model.name,
        )
        (table,) = model.rulesets
        return claim, [(x.title, _describe_outcome_values(model, x)) for x in table.outcomes]
    claim = _(
        "Where the Python module {name}.py is built, its rules, its formulas and the links "
        "between them are proved to be these. The proof covers no other code.",
        name=model.name,
    )
    titles = {name: model.variables[name].title for name in model.final_results}
    return claim, [(title, describe_result_values(model, name)) for name, title in titles.items()]


def _describe_outcome_values(model: Model, outcome: Outcome) -> str:
    """Return the values of `outcome` as written in the table, or their range if they are many."""
    (ruleset,) = model.rulesets
    index = ruleset.outcomes.index(outcome)
    rules = {rule.result.labels[index]: rule for rule in ruleset.rules}

    def format_as_written(label: Label) -> str:
        literals = get_written_numbers(ruleset, rules[label]) if label in rules else {}
        return literals.get(outcome.name) or localize_value(label)

    if outcome.type.is_numeric and len(outcome.values) > _MAX_LISTED_NUMBERS:
        low, high = (format_as_written(select(outcome.values)) for select in (min, max))
        return _("{low} to {high}", low=low, high=high)
    if are_in_lookups(model, outcome.values):
        return describe_domain(Attribute(outcome.name, CATEGORY, tuple(map(str, outcome.values))))
    return format_list([*map(format_as_written, outcome.values)])
