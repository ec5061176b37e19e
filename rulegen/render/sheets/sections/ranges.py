"""Sentences on a table's ranges: which ends they include, and how marginal brackets add up."""

from collections.abc import Iterator
from decimal import Decimal

from rulegen.analysis.notation import get_marginal_scale
from rulegen.datatypes.types import DATE
from rulegen.language import _, message
from rulegen.model import RuleSet
from rulegen.model.rules.ranges import End
from rulegen.model.rules.table import MarginalScale, SourceLayout
from rulegen.text import escape_controls

_ONE_END_SENTENCES: dict[End, str] = {
    "from": message("A rule applies from its “{heading}”, which it includes, to below the next."),
    "above": message("A rule applies above its “{heading}”, up to and including the next."),
    "to": message("A rule applies up to and including its “{heading}”, and above the previous."),
    "below": message("A rule applies below its “{heading}”, and from the previous on."),
}
_TWO_END_SENTENCES: dict[tuple[End, ...], str] = {
    ("from", "to"): message("A range of {name} includes both ends."),
    ("from", "below"): message("A range of {name} includes its lower end, but not its upper end."),
    ("above", "to"): message("A range of {name} includes its upper end, but not its lower end."),
    ("above", "below"): message("A range of {name} includes neither end."),
}


def describe_range_ends(layout: SourceLayout) -> Iterator[str]:
    """Yield which ends each range of `layout` includes."""
    for name in dict.fromkeys(heading.name for heading in layout.headings if heading.text):
        headings = [heading for heading in layout.headings if heading.name == name]
        ends = (*(*heading.ends for heading in headings),)
        ends = tuple(end for end in _ONE_END_SENTENCES if end in ends) or ("from", "to")
        if layout.marginal and layout.marginal.name == name and len(ends) > len(headings):
            continue  # Its cells have their own words, and `describe_brackets` has its boundaries.
        if len(ends) == 1:
            yield _(_ONE_END_SENTENCES[ends[0]], heading=escape_controls(headings[0].text))
        elif ends == ("from", "to") and len(headings) == 2:
            yield _("A range in two columns includes both ends.")
        else:
            yield _(_TWO_END_SENTENCES[ends], name=escape_controls(name))


def describe_brackets(ruleset: RuleSet) -> Iterator[str]:
    """Yield how the rates of `ruleset` add up, with a worked case, if it is `marginal`."""
    if not (scale := get_marginal_scale(ruleset)):
        return
    attribute = ruleset.by_name.get(scale.name)
    name = escape_controls(attribute.title if attribute else scale.name)
    if attribute and attribute.type is DATE:
        yield _("Each rate applies to every day of its period before {name}.", name=name)
        if scale.per == 1:
            yield _("Each rate is for one day, not for a year.")
    else:
        yield _("Each rate applies only to the part of {name} within its bracket.", name=name)
    if scale.terms:
        yield _(
            "For example, if {name} is {value}, {rules} give {calculation}.",
            name=name,
            value=scale.example,
            rules=" + ".join(escape_controls(term.rule) for term in scale.terms),
            calculation=_format_calculation(scale),
        )
    yield _("Written as IF and THEN, the amount of a rule already includes the brackets below it.")


def _format_calculation(scale: MarginalScale) -> str:
    products = " + ".join(f"{term.part} × {term.rate}" for term in scale.terms)
    exact = sum(Decimal(term.amount) for term in scale.terms) / Decimal(scale.per)
    total = Decimal(f"{exact:.6f}")
    if scale.per != 1:
        products = f"({products}) / {scale.per}"
    return f"{products} {'=' if total == exact else '≈'} {total.normalize():f}"
