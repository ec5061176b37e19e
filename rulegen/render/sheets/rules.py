"""The text of one rule, for sheets, comments and reports."""

import json
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from rulegen.analysis.notation import (
    describe_conditions,
    get_marginal_scale,
    get_source_layout,
    get_written_numbers,
)
from rulegen.datatypes.formatting import format_amount, format_list, localize_value
from rulegen.datatypes.types import BOOLEAN
from rulegen.datatypes.value_set import BLANK
from rulegen.expr.typed_ast import Formula
from rulegen.frontend.settings import FIXED_RULE_PREFIX, NOISE_TOLERANT_METHODS
from rulegen.language import _, is_english, join_sentences, message
from rulegen.model import Condition, Result, Rule, RuleSet, SingleHit
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.model.quality.provenance import format_evidence, format_position
from rulegen.text import escape_controls

_RESULT_FORMATS = {
    "sum": message("add {value} to {name}"),
    "collect": message("list {value} in {name}"),
    "count": message("count 1 in {name}"),
}


class SheetRule(Struct, frozen=True):
    """The text of one rule. Users' templates read its fields."""

    id: str
    conditions: tuple[str, ...]
    keyword: str
    """The keyword before the outcome: THEN, or without conditions ELSE or ALWAYS."""
    outcome: str
    evidence: str
    note: str
    key: str = ""
    """The id exactly, as JSON."""
    thin: bool = False
    """Whether its support is below `get_min_support`."""
    heading: str = ""
    """In a scorecard, that of the group which it starts."""


def build_sheet_rule(ruleset: RuleSet, rule: Rule) -> SheetRule:
    """Return the text of `rule` in the current locale."""
    is_fallback = rule.is_default
    if isinstance(ruleset, SingleHit):
        is_fallback = rule is not ruleset.rules[0]
    has_boolean = any(condition.attribute.type is BOOLEAN for condition in rule.conditions)
    if isinstance(ruleset.origin, LearnedOrigin) or has_boolean or not is_english():
        words = tuple(str(_strip_unseen_blank(ruleset, c) or c) for c in rule.conditions)
    else:  # The English text is cached, which saves time for large tables.
        words = rule.condition_texts
    conditions = describe_conditions(ruleset, rule, words)
    keyword = _("THEN") if conditions else _("ELSE") if is_fallback else _("ALWAYS")
    position = format_position(rule) if rule.is_measured else ""
    evidence = _format_share(ruleset, rule) or format_evidence(rule)
    return SheetRule(
        escape_controls(rule.id),
        conditions,
        keyword,
        format_result(ruleset, rule.result, get_written_numbers(ruleset, rule)),
        _("; ").join(filter(None, (position, evidence))),
        escape_controls(rule.note),
        json.dumps(rule.id),
        has_low_support(ruleset, rule),
    )


def _format_share(ruleset: RuleSet, rule: Rule) -> str:
    """Return the evidence of a rule whose count is of the risky outcome, or "" for any other."""
    origin = ruleset.origin
    if isinstance(origin, LearnedOrigin):
        has_rate = origin.hit_policy == "sum"
    else:
        has_rate = origin.measured is not None and origin.measured.risk is not None
    if not (has_rate and rule.support):
        return ""
    return _(
        "share {share}, rate {rate} ({count} of {support})",
        share=_format_percent(rule.support / origin.reference_size),
        rate=_format_percent(rule.confidence or 0),
        count=format_amount(rule.correct or 0),
        support=format_amount(rule.support),
    )


def _format_percent(share: float) -> str:
    """Return `share` with a decimal, and as 0% or 100% only if it is exactly that."""
    return f"{share:.0%}" if share in {0, 1} else f"{min(max(share, 0.001), 0.999):.1%}"


def get_min_support(origin: LearnedOrigin) -> int:
    """Return the support below which a rule is flagged. It is lower for noise-free examples."""
    return 10 if origin.method in NOISE_TOLERANT_METHODS or origin.ranking or origin.missed else 3


def has_low_support(ruleset: RuleSet, rule: Rule) -> bool:
    origin = ruleset.origin
    if not isinstance(origin, LearnedOrigin) or origin.covers_all_inputs or rule.support is None:
        return False
    return rule.support < get_min_support(origin) and not rule.id.startswith(FIXED_RULE_PREFIX)


def _strip_unseen_blank(ruleset: RuleSet, condition: Condition) -> Condition | None:
    """Return `condition` without its blank test, if no example was blank and a test remains."""
    attribute, values = condition.attribute, condition.values
    never_blank = ruleset.origin.never_blank if isinstance(ruleset.origin, LearnedOrigin) else ()
    if attribute.name not in never_blank or values.edges in {(), attribute.domain.edges}:
        return None
    return Condition(replace(attribute, optional=False, unknown="error"), values - BLANK)


def describe_unseen_blanks(ruleset: RuleSet) -> Iterator[str]:
    """Yield a sentence on the blank tests that `_strip_unseen_blank` omits from the rules."""
    passing: dict[str, list[str]] = {}
    for rule in ruleset.rules:
        for condition in rule.conditions:
            if _strip_unseen_blank(ruleset, condition):
                ids = passing.setdefault(escape_controls(condition.attribute.title), [])
                if condition.values.blank:
                    ids.append(escape_controls(rule.id))
    if passing:
        tests = _("; ").join(
            _("{name} in {rules}", name=name, rules=format_list(ids, "and"))
            for name, ids in passing.items()
            if ids
        )
        no_blanks = _("No example had a blank in {names}.", names=format_list([*passing]))
        passes = _("Such a blank passes only these tests: {tests}.", tests=tests)
        yield join_sentences((no_blanks, passes if tests else _("Such a blank passes no test.")))


def format_result(ruleset: RuleSet, result: Result, literals: Mapping[str, str] = {}) -> str:
    """Return "lenses = soft" or "add 2 to score", or such a clause for each outcome."""
    is_blank_total = ruleset.hit_policy == "sum" and result.labels == (None,)
    template = "{name} = {value}"
    if ruleset.hit_policy in _RESULT_FORMATS and not is_blank_total:
        template = _(_RESULT_FORMATS[ruleset.hit_policy])
    is_marginal = get_marginal_scale(ruleset) is not None
    layout = get_source_layout(ruleset) if is_marginal else None
    rate_headings = {h.text or h.name for h in layout.headings} if layout else set()
    clauses = []
    for outcome, label in zip(ruleset.outcomes, result.labels, strict=True):
        title = outcome.title if result.labels[1:] else ruleset.results[0].title
        name = escape_controls(title)
        if title in rate_headings:
            name = _("amount at {name}", name=name)
        value = localize_value(label) if is_marginal else _format_label(label)
        clauses.append(template.format(name=name, value=literals.get(outcome.name) or value))
    return ", ".join(clauses)


def _format_label(label: object) -> str:
    """Return `label` as text. A formula is parenthesized to distinguish it from a string."""
    return f"({localize_value(label)})" if isinstance(label, Formula) else localize_value(label)
