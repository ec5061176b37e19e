"""The words for fields, filters, positions and loops, given those for their operands."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.analysis.verbalizer.calls import format_ordinal
from rulegen.analysis.verbalizer.nouns import find_singular
from rulegen.analysis.verbalizer.phrase import (
    Phrase,
    Precedence,
    apply_template,
    enumerate_phrases,
    fill_template,
    group,
    make_atom,
    make_name,
)
from rulegen.analysis.verbalizer.symbols import Symbol
from rulegen.language import _, message

_QUANTIFIERS = {
    "for": message("each {item}"),
    "some": message("some {item}"),
    "every": message("every {item}"),
}


class Term(NamedTuple):
    """The words for a subexpression, and what is known of its value."""

    phrase: Phrase
    symbol: Symbol = Symbol()
    singular: Phrase | None = None
    """What follows "each", as in "line whose kind is food"."""
    plural: Phrase | None = None
    """What follows "the number of", as in "lines whose kind is food"."""
    elements: Phrase | None = None
    """What follows "the sum of", as in "net over the lines"."""
    source: Term | None = None
    """The list of records, if it is one field of each, and so is as long."""


def describe_name(symbol: Symbol) -> Term:
    """Return an input, a decision or a field by its title."""
    name = make_name(symbol.title)
    if not symbol.item:
        return Term(name, symbol)
    singular = make_name(symbol.noun) if symbol.noun else None
    if not find_singular(symbol.title):
        return Term(name, symbol, singular)
    definite = fill_template(_("the {list}"), Precedence.ATOM, list=name)
    return Term(Phrase(definite.parts), symbol, singular, name)


def refer_to_item(noun: str) -> Phrase:
    """Return "the line", which stands for the item of a loop."""
    return Phrase(fill_template(_("the {item}"), Precedence.ATOM, item=make_name(noun)).parts)


def describe_field(source: Term, key: str) -> Term:
    """Return the field `key` of a record, or of each item of a list."""
    symbol = source.symbol.get_field(key)
    name = make_name(symbol.title)
    if source.symbol.item:
        if source.singular:
            phrase = apply_template(
                _("the {field} of each {item}"), field=name, item=source.singular
            )
        else:
            template = _("the {field} of each of {list}")
            phrase = apply_template(template, field=name, list=source.phrase)
        elements = apply_template(_("{field} over {list}"), field=name, list=source.phrase)
        return Term(phrase, symbol, elements=_close_ends(elements, source.phrase), source=source)
    if source.phrase.precedence < Precedence.ATOM:
        phrase = apply_template(_("the {field} of {record}"), field=name, record=source.phrase)
        return Term(phrase, symbol)
    fields = {"record": source.phrase, "field": make_name(_shorten_title(symbol.title, source))}
    possessive = _("{record}’s {field}")
    if str(source.phrase).endswith("s"):
        possessive = possessive.replace("’s ", "’ ")
    phrase = Phrase(fill_template(possessive, Precedence.ATOM, **fields).parts)
    if not symbol.noun:
        return Term(phrase, symbol)
    noun, template = make_name(symbol.noun), _("{inner} of {outer}")
    singular = fill_template(template, Precedence.ATOM, inner=noun, outer=source.phrase)
    return Term(phrase, symbol, Phrase(singular.parts))


def _shorten_title(title: str, record: Term) -> str:
    """Return a field's `title` without a leading name of `record`, if that is unambiguous."""
    noun = str(record.phrase).removeprefix("the ")
    rest = re.sub(rf"(?i)^{re.escape(noun)}(['’]s?)? (?=\w)", "", title)
    return title if any(x.title == rest for x in record.symbol.fields.values()) else rest


def _close_ends(phrase: Phrase, operand: Phrase) -> Phrase:
    """Return `phrase` as one that needs no parentheses at either end of the words around it."""
    precedence = min(Precedence.NOUN, operand.precedence)
    return replace(phrase, precedence=precedence, is_prefix=True, is_postfix=True)


def describe_filter(source: Term, condition: Phrase, *, tests_fields: bool) -> Term:
    """Return the items that meet `condition`. If it `tests_fields`, it can follow "whose"."""
    template = _("{list} whose {test}") if tests_fields else _("{list} for which {test}")
    test = group(condition, Precedence.JUNCTION)

    def restrict(items: Phrase) -> Phrase:
        phrase = fill_template(template, Precedence.CLAUSE, list=group(items), test=test)
        return replace(phrase, is_prefix=True)

    if source.phrase.precedence < Precedence.ATOM:
        return Term(restrict(source.phrase), source.symbol)
    whole = source.phrase
    if not source.symbol.noun:
        whole = Phrase(apply_template(_("the items of {list}"), list=whole).parts)
    singular, plural = (items and restrict(items) for items in (source.singular, source.plural))
    return Term(restrict(whole), source.symbol, singular, plural)


def describe_position(source: Term, position: Phrase, constant: int | None) -> Term:
    """Return the item of `source` at `position`, whose value is `constant` if it has one."""
    if not constant:
        template = _("the item at position {position} of {list}")
    elif constant == -1:
        template = _("the last of {list}")
    elif constant > 0:
        template, position = _("the {position} of {list}"), make_atom(format_ordinal(constant))
    else:
        template = _("the {position} from the end of {list}")
        position = make_atom(format_ordinal(-constant))
    phrase = apply_template(template, position=position, list=source.phrase)
    return Term(phrase, source.symbol.item or Symbol())


def quantify_loops(operator: str, items: Sequence[Phrase]) -> Phrase:
    """Return "each line and each tag", for the `operator` `for`, `some` or `every`."""
    template = _(_QUANTIFIERS[operator])
    return enumerate_phrases([fill_template(template, x.precedence, item=x) for x in items])


def describe_mapping(body: Term, value: Phrase, loops: Phrase) -> Term:
    """Return the list of a `for`, whose `body` gives `value` in each of `loops`."""
    template = _("{x} for {items}")
    elements = fill_template(template, Precedence.CLAUSE, x=group(value), items=loops)
    elements = replace(elements, is_prefix=True, is_postfix=True)
    phrase = apply_template(_("the list of {items}"), items=elements)
    return Term(phrase, Symbol(item=body.symbol), elements=elements)
