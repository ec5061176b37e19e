"""The words for arithmetic, comparisons, `and`, `or` and `if`, given those for their operands."""

from collections.abc import Sequence

from msgspec.structs import replace

from rulegen.analysis.verbalizer.phrase import (
    Phrase,
    Precedence,
    apply_template,
    enumerate_phrases,
    fill_template,
    group,
    join_phrases,
    make_atom,
)
from rulegen.datatypes.formatting import localize_value
from rulegen.datatypes.types import NUMBER, DataType
from rulegen.language import _, message

SIGNS = {
    "+": (" + ", Precedence.SUM),
    "-": (" − ", Precedence.SUM),
    "*": (" × ", Precedence.PRODUCT),
    "/": (" ÷ ", Precedence.PRODUCT),
}
_JUNCTIONS = {
    "and": (message(" and "), message("all of these hold:")),
    "or": (message(" or "), message("at least one of these holds:")),
}


def describe_arithmetic(operator: str, left: Phrase, right: Phrase) -> Phrase:
    sign, precedence = SIGNS[operator]
    operands = group(left, precedence), group(right, Precedence(precedence + 1))
    return join_phrases(operands, sign, precedence)


def describe_negation(operand: Phrase) -> Phrase:
    return fill_template("−{x}", Precedence.SIGNED, x=group(operand))


def describe_limit(operator: str, limit: Phrase, type: DataType | None) -> Phrase:
    """Return "above 5", or for a `type` such as a date "after 2030-01-01"."""
    template = _((type or NUMBER).limit_phrases[operator])
    return fill_template(template, Precedence.NOUN, limit=group(limit, Precedence.NOUN))


def describe_limits(subject: Phrase, limits: Sequence[Phrase]) -> Phrase:
    """Return that `subject` keeps one or two `limits`."""
    words, precedence = limits[0], Precedence.PREDICATE
    if len(limits) == 2:
        precedence = Precedence.JUNCTION
        words = fill_template(_("{lower} and {upper}"), precedence, lower=words, upper=limits[1])
    name = group(subject, Precedence.NOUN)
    return make_condition(_("{name} is {limits}"), precedence, name=name, limits=words)


def describe_equality(subject: Phrase, values: Sequence[Phrase], *, holds: bool = True) -> Phrase:
    """Return that `subject` is one of `values`, or unless it `holds`, that it is not."""
    template = _("{name} is {values}") if holds else _("{name} differs from {values}")
    words = group(enumerate_phrases(values, "{first} or {last}"), Precedence.NOUN)
    precedence = Precedence.JUNCTION if len(values) > 1 else Precedence.PREDICATE
    return make_condition(template, precedence, name=group(subject, Precedence.NOUN), values=words)


def describe_junction(operator: str, conditions: Sequence[Phrase]) -> Phrase:
    """Return the `and` or the `or` of `conditions`."""
    if len(conditions) == 1:
        return conditions[0]
    separator, heading = map(_, _JUNCTIONS[operator])
    operands = (group(condition, Precedence.PREDICATE) for condition in conditions)
    phrase = join_phrases(operands, separator, Precedence.JUNCTION)
    return replace(phrase, is_condition=True, outline=(make_atom(heading), *conditions))


def describe_choice(branches: Sequence[tuple[Phrase, Phrase]], otherwise: Phrase) -> Phrase:
    """Return an `if`, with the condition and the value of each of its `branches`."""
    clauses = [
        fill_template(
            _("otherwise, if {test}, then {x}") if index else _("if {test}, then {x}"),
            Precedence.CLAUSE,
            test=group(condition, Precedence.JUNCTION),
            x=group(value, Precedence.NOUN),
        )
        for index, (condition, value) in enumerate(branches)
    ]
    last = group(otherwise, Precedence.NOUN)
    clauses.append(fill_template(_("otherwise {x}"), Precedence.CLAUSE, x=last))
    heading = make_atom(_("the first of these that applies:"))
    return replace(join_phrases(clauses, _("; "), Precedence.CLAUSE), outline=(heading, *clauses))


def make_condition(template: str, precedence: Precedence, /, **fields: Phrase) -> Phrase:
    """Return the statement `template` with `fields`, which the caller has grouped."""
    return Phrase(fill_template(template, precedence, **fields).parts, precedence, True)


def to_condition(phrase: Phrase, *, holds: bool = True) -> Phrase:
    """Return the statement that `phrase` is true, or unless it `holds`, that it is false."""
    if not phrase.is_condition:
        return describe_equality(phrase, [make_atom(localize_value(holds))])
    if holds:
        return phrase
    test = group(phrase, Precedence.PREDICATE)
    return make_condition(_("it is false that {test}"), Precedence.CLAUSE, test=test)


def to_value(phrase: Phrase) -> Phrase:
    """Return `phrase` as the name of a value, which for a statement starts with "whether"."""
    if not phrase.is_condition:
        return phrase
    return fill_template(_("whether {test}"), Precedence.CLAUSE, test=phrase)


def describe_power(base: Phrase, exponent: Phrase) -> Phrase:
    return apply_template(_("{x} to the power of {y}"), x=base, y=exponent)
