"""Each decision of a policy as its section of a sheet, and all of them as an outline."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from rulegen.analysis.notation import get_marginal_scale
from rulegen.analysis.verbalizer import Line
from rulegen.analysis.verbalizer.symbols import find_list, get_symbols
from rulegen.datatypes.formatting import format_amount, format_count, format_list, localize_value
from rulegen.language import _, join_sentences, message, plural
from rulegen.model import Decision, Model, RuleSet
from rulegen.model.quality.evidence import LearnedOrigin, MeasuredRules, WrittenOrigin
from rulegen.model.quality.provenance import describe_ranking_origin, describe_training_data
from rulegen.render.diagram.dependency_graph import format_inputs, format_loop, list_calls
from rulegen.render.sheets.labels import label_field, label_fields
from rulegen.render.sheets.panel import Panel
from rulegen.render.sheets.rules import SheetRule
from rulegen.render.sheets.sections.estimates import explain_metrics
from rulegen.render.sheets.sections.formulas import (
    FormulaText,
    describe_decision_formulas,
    find_whole_values,
    split_lines,
)
from rulegen.render.sheets.sections.lookups import build_lookup_table
from rulegen.render.sheets.sections.quality import build_quality_panels, describe_quality
from rulegen.render.sheets.sections.ranges import describe_brackets
from rulegen.render.sheets.sections.scorecard import build_sheet_rules
from rulegen.text import escape_controls

_HIT_POLICY_DESCRIPTIONS = {
    "first": message("Read from the top: the first rule that matches decides."),
    "any": message(
        "A rule that matches decides. If several match they agree, so their order does not matter."
    ),
    "unique": message("A rule that matches decides. No two can match the same case."),
    "priority": message("Of the rules that match, the one with the highest outcome decides."),
    "collect": message("Every rule that matches adds its outcome to the list, in this order."),
    "sum": message("Every rule that matches adds to the total, which starts at 0."),
    "count": message("Every rule that matches counts as 1."),
    "min": message("Of all the rules that match, the least outcome counts."),
    "max": message("Of all the rules that match, the greatest outcome counts."),
}
_MAX_OUTLINE_DEPTH = 20


class Section(Struct, frozen=True, kw_only=True):
    """The text of one decision's section. Users' templates read its fields."""

    name: str = ""
    title: str = ""
    summary: str
    loop: str = ""
    """Under `for_each`, "for each line" or the like."""
    uses: str = ""
    note: str = ""
    formula: str = ""
    lines: tuple[str, ...] = ()
    """The assignment of `formula` to `name`, with its author's line breaks."""
    words: tuple[Line, ...] = ()
    """`formula` in words."""
    formulas: tuple[FormulaText, ...] = ()
    """Those in the cells of its rules, in words."""
    reading: str
    rules: tuple[SheetRule, ...] = ()
    """A formula is one rule that always applies."""
    lookup: Panel | None = None
    """`rules` as a table, if they are a lookup."""
    quality: tuple[str, ...] = ()
    figures: tuple[Panel, ...] = ()


def build_section(model: Model, decision: Decision) -> Section:
    body, used = decision.innermost, _list_used_titles(model, decision)
    loop = format_loop(model, decision)
    formulas = describe_decision_formulas(model, decision)
    summary = _summarize_decision(body)
    section = Section(
        name=decision.name,
        title=format_title(decision.name, decision.title),
        summary=join_sentences((loop and _("It is decided {loop}.", loop=loop), summary)),
        loop=loop,
        uses=_("It uses {names}.", names=format_list(used, "and")) if used else "",
        note=escape_controls(decision.note),
        reading=join_sentences(describe_evaluation(decision)),
    )
    if not isinstance(body, RuleSet):
        name, formula = escape_controls(decision.name), escape_controls(str(body.formulas[0]))
        rule = SheetRule("", (), _("ALWAYS"), f"{name} = {formula}", "", "")
        words = formulas[0].words if formulas else ()
        lines = split_lines(body.formulas[0])
        lines = (f"{name} =", *(f"  {line}" for line in lines)) if lines[1:] else (rule.outcome,)
        return replace(section, formula=formula, lines=lines, words=words, rules=(rule,))
    if isinstance(body.origin, LearnedOrigin):
        counts = _("The counts by the rules are of the examples that they were learned from.")
        section = replace(section, reading=join_sentences((section.reading, counts)))
    elif measured := body.origin.measured:
        counts = join_sentences(_describe_measured_counts(measured))
        section = replace(section, reading=join_sentences((section.reading, counts)))
    labelled = label_fields(model, body)
    return replace(
        section,
        rules=build_sheet_rules(labelled, labelled.rules),
        lookup=build_lookup_table(labelled, labelled.rules),
        formulas=formulas,
        quality=(*describe_quality(body), *explain_metrics(body)),
        figures=build_quality_panels(body),
    )


def _describe_measured_counts(measured: MeasuredRules) -> Iterator[str]:
    yield _(
        "The counts by the rules were measured on the rows of {file}."
        if measured.source
        else "The counts by the rules were measured on the rows that the build was given.",
        file=escape_controls(measured.source),
    )
    if measured.risk is not None:
        yield _(
            "Each rate is the share of {outcome} in them.", outcome=localize_value(measured.risk)
        )


def format_title(name: str, title: str) -> str:
    """Return `title`, followed by `name` if that differs."""
    return escape_controls(title if title == name else f"{title} ({name})")


def _list_used_titles(model: Model, decision: Decision) -> list[str]:
    """Return the title of each variable that `decision` uses, and of each list that it counts.

    A record that it uses as a whole stands for its fields.
    """
    records = {*_find_used_records(model, decision)}
    titles = {}
    for name in decision.uses:
        if record := min((x for x in records if name.startswith(f"{x}.")), key=len, default=""):
            title = find_list(get_symbols(model), record).title
            titles[record] = record if title == record.rpartition(".")[2] else title
        elif name in model.variables:
            titles[name] = label_field(model, model.variables[name]).title
        elif not any(other.startswith(f"{name}.") for other in decision.uses):
            titles[name] = name
    return [*map(escape_controls, titles.values())]


def _find_used_records(model: Model, decision: Decision) -> Iterator[str]:
    """Yield the path of each record, or list of records, that `decision` uses as a whole."""
    lists = [iteration.source for iteration in reversed(decision.iterations)]
    for name in find_whole_values(decision):
        paths = (*(f"{source}.{name}" for source in lists), name)
        used = (x for x in paths if any(y.startswith(f"{x}.") for y in decision.uses))
        if (path := next(used, "")) and find_list(get_symbols(model), path).innermost.fields:
            yield path


def _summarize_decision(decision: Decision) -> str:
    """Return "7 rules from 24 examples in lenses.tsv. They reproduce all 24." or the like."""
    if not isinstance(decision, RuleSet):
        return _("A formula.")
    origin, size = decision.origin, len(decision.rules)
    if isinstance(origin, WrittenOrigin):
        rules = format_count(origin.rows, "rule")
        return _(
            "{rules} from the table in {file}." if decision.source else "{rules} from the table.",
            rules=_("{rules} and a default", rules=rules) if size > origin.rows else rules,
            file=escape_controls(decision.source),
        )
    if origin.ranking:
        return describe_ranking_origin(decision, origin, origin.ranking)
    # The training misses are omitted here, as they could be confused with the held-out accuracy.
    if origin.evaluation and origin.missed:
        return describe_training_data(decision, origin)
    right, wrong = format_amount(origin.examples - origin.missed), format_amount(origin.missed)
    fit = plural("It reproduces all {n}.", "They reproduce all {n}.", size, n=right)
    if origin.missed:
        fit = plural(
            "It reproduces {right} and misses {wrong}.",
            "They reproduce {right} and miss {wrong}.",
            size,
            right=right,
            wrong=wrong,
        )
    return join_sentences((describe_training_data(decision, origin), fit))


def describe_evaluation(decision: Decision) -> Iterator[str]:
    """Yield sentences on the hit policy of `decision`, and on the rounding of its results."""
    if isinstance(decision.innermost, RuleSet):
        yield from _describe_matching(decision.innermost)
        yield from describe_brackets(decision.innermost)
    for result in decision.results:
        if result.places is not None:
            yield _(
                "{name} is rounded to {decimals}, a half away from zero.",
                name=escape_controls(result.title) if decision.results[1:] else _("The result"),
                decimals=format_count(result.places, "decimal"),
            )


def _describe_matching(ruleset: RuleSet) -> Iterator[str]:
    # A reader adds up marginal brackets, though each is compiled to a rule that decides alone.
    if not (get_marginal_scale(ruleset) and ruleset.hit_policy in {"any", "unique"}):
        yield _(_HIT_POLICY_DESCRIPTIONS[ruleset.hit_policy])
    if ruleset.hit_policy == "priority":
        results = (rule.result for rule in ruleset.rules if not rule.is_default)
        ranked = dict.fromkeys(localize_value(result.labels) for result in results)
        yield _("From the highest, the rules' outcomes are: {order}.", order=" > ".join(ranked))
    if ruleset.rules[-1].is_default and ruleset.hit_policy != "first" and ruleset.rules[1:]:
        yield _("The default applies only where no rule matches.")
    if ruleset.rejects_gaps:
        yield _("An input that matches no rule gets no decision.")
    if ruleset.blank_in_gaps:
        yield _("An input that matches no rule gives blank.")


def format_outline(model: Model) -> Iterator[str]:
    """Yield the lines of each outcome's dependency tree. A decision is expanded only once."""
    expanded: set[str] = set()
    stack = [(name, "", "") for name in reversed(model.list_owners(model.final))]
    while stack:
        name, branch, margin = stack.pop()
        decision = model.decisions[name]
        inputs = format_inputs(model, decision)
        if name in expanded:
            yield branch + _("{name} (see above)", name=escape_controls(decision.title))
            continue
        expanded.add(name)
        marks = [format_loop(model, decision)] if decision.iterations else []
        if calls := list_calls(model, decision):
            titles = [escape_controls(model.functions[called].title) for called in calls]
            marks.append(_("calls {names}", names=format_list(titles, "and")))
        title = escape_controls(decision.title) + (f" ({_('; ').join(marks)})" if marks else "")
        yield f"{branch}{title}  ← {inputs}" if inputs else branch + title
        dependencies = model.list_owners(decision.uses)
        margin = margin[-3 * _MAX_OUTLINE_DEPTH :]
        for i, used in reversed([*enumerate(dependencies, 1)]):
            fork, below = ("└─ ", "   ") if i == len(dependencies) else ("├─ ", "│  ")
            stack.append((used, margin + fork, margin + below))
