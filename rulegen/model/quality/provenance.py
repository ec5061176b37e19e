"""Text on where rules came from, which sheets, reports, exports and comments in code share."""

from collections.abc import Sequence

from rulegen.datatypes import formatting
from rulegen.datatypes.formatting import format_amount, format_count
from rulegen.language import _, join_sentences
from rulegen.model import Decision, Model, Rule, RuleSet
from rulegen.model.quality.evidence import LearnedOrigin, Ranking, WrittenOrigin
from rulegen.text import escape_controls


def format_evidence(rule: Rule) -> str:
    """Return the support of `rule`, as "11 of 12 examples (92%)", or its line in a table."""
    if rule.support is None:
        return format_position(rule)
    noun = "row" if rule.is_measured else "example"
    if rule.confidence is None:
        return format_count(rule.support, noun) if rule.is_measured else _("no examples")
    # Rounding must not make a rule with exceptions look perfect.
    share = rule.confidence if rule.confidence == 1 else min(rule.confidence, 0.99)
    return _(
        "{right} of {examples} ({share})",
        right=format_amount(rule.correct or 0),
        examples=format_count(rule.support, noun),
        share=f"{share:.0%}",
    )


def format_position(rule: Rule) -> str:
    """Return where `rule` stands in a written table, or "" if it stands in none."""
    if rule.column:
        return _("line {line}, column {column}", line=rule.line, column=rule.column)
    return "" if rule.line is None else _("line {line}", line=rule.line)


def format_citation(rules: Sequence[Rule]) -> str:
    """Return "R1: 12 of 12 examples (100%)", or for several rules "R2 or R5"."""
    ids = [escape_controls(rule.id) for rule in rules]
    if len(ids) == 1:
        return ": ".join(filter(None, (ids[0], format_evidence(rules[0]))))
    return formatting.format_truncated(ids, 4, "or")


def format_headline(decision: Decision) -> str:
    """Return a one-line description of `decision`, for a comment in code."""
    if decision.for_each:
        return f"For each of {decision.for_each}, {format_headline(decision.innermost)}"
    if isinstance(decision, RuleSet):
        return f"{decision.name}: {_describe_origin(decision)}"
    return f"{decision.name} = {decision.formulas[0]}"


def _describe_origin(decision: RuleSet) -> str:
    """Return the source and method of `decision` in English, for code and the terminal."""
    origin, rules = decision.origin, format_count(len(decision.rules), "rule")
    where = f" in {escape_controls(decision.source)}" if decision.source else ""
    if isinstance(origin, WrittenOrigin):
        return f"{rules} from the table{where}, with hit policy {decision.hit_policy}."
    if origin.ranking:
        return describe_ranking_origin(decision, origin, origin.ranking)
    subject = "It reproduces" if len(decision.rules) == 1 else "They reproduce"
    reproduced = f"all {format_amount(origin.examples)}"
    if origin.missed:
        verb = "misses" if len(decision.rules) == 1 else "miss"
        correct = format_amount(origin.examples - origin.missed)
        reproduced = f"{correct} and {verb} {format_amount(origin.missed)}"
    examples = format_count(origin.examples, "example")
    return f"{rules} from {examples}{where}, by the {origin.method} method. {subject} {reproduced}."


def describe_ranking_origin(ruleset: RuleSet, origin: LearnedOrigin, ranking: Ranking) -> str:
    """Return the purpose of one of the three decisions, and its training data."""
    label, size = formatting.localize_value(ranking.outcome), len(ruleset.rules)
    if ranking.bands:
        bands = format_count(size, "band")
        return _(
            "{bands} of points, each with its chance of {outcome}.", bands=bands, outcome=label
        )
    if ranking.flagging:
        return _("The line from which a case is flagged as {outcome}.", outcome=label)
    likelier = _("The more points, the likelier {outcome} is.", outcome=label)
    return join_sentences((describe_training_data(ruleset, origin), likelier))


def describe_training_data(ruleset: RuleSet, origin: LearnedOrigin) -> str:
    return _(
        "{rules} from {examples} in {file}." if ruleset.source else "{rules} from {examples}.",
        rules=format_count(len(ruleset.rules), "rule"),
        examples=format_count(origin.examples, "example"),
        file=escape_controls(ruleset.source),
    )


def describe_provenance(model: Model) -> tuple[str, ...]:
    """Return one line for each of the keys `version` and `source` that the spec of `model` has."""
    fields = (
        (_("Version: {text}"), model.version),
        (_("Source document: {text}"), model.citation),
    )
    return tuple(
        template.format(text=escape_controls(" ".join(text.split())))
        for template, text in fields
        if text
    )


def summarize_model(model: Model) -> str:
    if not model.linked:
        return _describe_origin(model.rulesets[0])
    size = format_count(len(model.decisions), "decision")
    if not model.source.startswith("<"):
        size = _("{decisions} from {file}", decisions=size, file=escape_controls(model.source))
    if model.rules:
        rules = format_count(len(model.rules), "rule")
        size = _("{decisions}, with {rules}", decisions=size, rules=rules)
    final = formatting.format_list([escape_controls(name) for name in model.final], "and")
    return _("{decisions}. The outcome is {names}.", decisions=size, names=final)
