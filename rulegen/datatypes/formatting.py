"""Values and conditions in plain words, as every sheet, message and `explain` prints them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from math import inf

from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.datatypes.shapes import ListShape
from rulegen.datatypes.types import ORDERED, get_type_of
from rulegen.datatypes.value_set import ValueSet
from rulegen.language import _, get_locale, is_english, message, plural
from rulegen.text import escape_controls
lazy from rulegen.datatypes.attribute import Attribute, Limit

_MAX_UNFOLDED_RUN = 2
_CONJUNCTIONS = {"or": message("{first} or {last}"), "and": message("{first} and {last}")}
_READS_AS_WORDING = re.compile(
    r'^$|^\s|\s$|^"|,\s|\s(or|and|nor)\s|^(not|neither|none of|at least|at most)\s|^blank$'
    r"|^from\s.*\sto\s|,$|(?-i:(^|\s)(or|nor)(\s|$)|^(not|neither|none of|from|is blank)$)",
    re.IGNORECASE,
)
_WEEKDAY_NAMES = (
    message("Monday"),
    message("Tuesday"),
    message("Wednesday"),
    message("Thursday"),
    message("Friday"),
    message("Saturday"),
    message("Sunday"),
)
_MAX_LISTED = 20


def format_value(value: object) -> str:
    """Return a value or a result, in quotes if it could be taken for the words around it."""
    if isinstance(value, tuple):
        return ", ".join(map(format_value, value))
    if not isinstance(value, str):
        return escape_controls(get_type_of(value).format(value))
    is_ambiguous = _READS_AS_WORDING.search(value) or escape_controls(value) != value
    return _quote(value) if is_ambiguous else str(value)


def localize_value(value: object) -> str:
    """Return `format_value(value)`, with a blank or a boolean in the words of a locale."""
    if isinstance(value, tuple):
        return ", ".join(map(localize_value, value))
    if value is None:
        return _("blank")
    if isinstance(value, bool) and get_locale():
        return _("yes") if value else _("no")
    return _quote(value) if isinstance(value, str) and value == _("blank") else format_value(value)


def _format_choice(value: object) -> str:
    """Return a value in a list. A language may put all text in its own quotes there."""
    if not isinstance(value, str) or (form := _("{choice}")) == "{choice}":
        return localize_value(value)
    has_quotes = not {*form.format(choice="")}.isdisjoint(value)
    is_quotable = value and escape_controls(value) == value and not has_quotes
    return form.format(choice=value) if is_quotable else _quote(value)


def format_result(value: object) -> str:
    """Return what a decision gave: a list in brackets, and several columns with their names."""
    if not isinstance(value, tuple):
        return localize_value(value)
    texts = [*map(format_result, value)]
    return _format_named_fields(value, texts) or f"[{', '.join(texts)}]"


def describe_result(value: object) -> str:
    """Return what a decision gave, with a list in words: "a, b and c"."""
    if not isinstance(value, tuple | list):
        return localize_value(value)
    texts = [*map(describe_entry, value)]
    return _format_named_fields(value, texts) or join_entries([*format_runs(texts)])


def _format_named_fields(value: object, texts: Sequence[str]) -> str | None:
    """Return "(a = 1, b = 2)" if `value` is a named tuple, whose items are `texts`."""
    fields = getattr(value, "_fields", None)
    return fields and f"({', '.join(map('{} = {}'.format, fields, texts, strict=True))})"


def describe_entry(value: object) -> str:
    """Return an entry of a list, in parentheses if it is a list too."""
    is_list = isinstance(value, tuple | list) and not hasattr(value, "_fields")
    return f"({describe_result(value)})" if is_list and value else describe_result(value)


def join_entries(entries: Sequence[str]) -> str:
    return format_list(entries, "and") or _("(none)")


def _quote(text: str) -> str:
    return escape_controls(json.dumps(text, ensure_ascii=False))


def format_record(record: Mapping[str, object]) -> str:
    """Return a record as `age=18 job="self employed"`. Text with whitespace is quoted."""
    return " ".join(f"{escape_controls(name)}={_format_field(x)}" for name, x in record.items())


def _format_field(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{{format_record(value)}}}"
    if isinstance(value, list):
        return f"[{', '.join(format_runs(map(_format_field, value)))}]"
    if isinstance(value, str) and re.search(r"\s", value):
        return _quote(value)
    return format_value(value)


def format_runs(texts: Iterable[str]) -> Iterator[str]:
    """Yield `texts`, with each long run of equal ones as "text (21 times)"."""
    for text, run in groupby(texts):
        if (count := len([*run])) > _MAX_UNFOLDED_RUN:
            yield _("{text} ({n} times)", text=text, n=f"{count:,}")
        else:
            yield from [text] * count


def format_amount(weight: float) -> str:
    """Return "1,200" or "2.25". A weight above 0 never prints as 0."""
    return f"{to_int_if_integral(round(weight, 2)):,}" if weight >= 0.005 else f"{weight:.2g}"


def format_count(weight: float, noun: str) -> str:
    """Return "1 rule" or "1,200 rules"."""
    return plural(f"{{n}} {noun}", f"{{n}} {noun}s", weight, n=format_amount(weight))


def format_list(items: Sequence[str], conjunction: str = "or") -> str:
    """Return "a, b or c"."""
    if len(items) < 2:
        return "".join(items)
    return _(_CONJUNCTIONS[conjunction], first=_(", ").join(items[:-1]), last=items[-1])


def format_truncated(items: Sequence[str], max_count: int, conjunction: str = "and") -> str:
    """Return "a, b and 5 more" if there are over `max_count` items, and otherwise all of them."""
    if len(items) > max_count:
        items = [*items[:max_count], _("{n} more", n=f"{len(items) - max_count:,}")]
    return format_list(items, conjunction)


def join_conditions(conditions: Sequence[str]) -> str:
    """Return conditions on one line. There, `a, or b and c` would leave open how far `or` goes."""
    if len(conditions) > 1:
        conditions = [f"({text})" if _(", or ") in text else text for text in conditions]
    return _(" and ").join(conditions)


def describe_condition(attribute: Attribute, values: ValueSet) -> str:
    """Return a condition: "age is young or pre-presbyopic"."""
    name, words = escape_controls(attribute.title), describe_values(attribute, values)
    has_limits = (values & attribute.domain).edges not in {(), attribute.domain.edges}
    if is_english() or attribute.is_enumerated or not has_limits:
        return _("{name} is {values}", name=name, values=words)
    return _("{name} is {limits}", name=name, limits=words)


def describe_values(attribute: Attribute, values: ValueSet) -> str:
    """Return a set of an attribute's values: "from 640 to below 680, or blank"."""
    values &= attribute.domain
    if not values.edges:
        return _("blank") if values.blank else _("nothing")
    if values == attribute.domain:
        return describe_domain(attribute)
    is_one_choice = attribute.is_enumerated and values.count() == 1
    if values.edges == attribute.domain.edges and not is_one_choice:
        return _("not blank")
    if attribute.is_enumerated:
        return _describe_choices(attribute, values)
    spans = (
        # The last of a few whole numbers is "3", though its only limit is "at least 3".
        describe_limit(attribute, "==", format_value(attribute.decode(start)))
        if stop is not None and start > -inf and attribute.step_down(stop) == start
        else describe_span(attribute, limits)
        for (start, stop), limits in zip(
            values.iter_spans(), attribute.iter_limits(values), strict=True
        )
    )
    return _append_blank(_(", or ").join(spans), values.blank)


def _append_blank(words: str, blank: bool) -> str:
    return _("{values}, or blank", values=words) if blank else words


def format_weekdays(weekdays: Sequence[int]) -> str:
    """Return the names of `weekdays`, in which Monday is 1."""
    return format_list([_(_WEEKDAY_NAMES[day - 1]) for day in weekdays], "and")


def describe_domain(attribute: Attribute, max_count: int | None = _MAX_LISTED) -> str:
    """Return what a record may hold in an attribute: "a number from 0 to 120, or blank"."""
    blank = [_("blank")] if attribute.optional else []
    if attribute.unknown == "other":
        return format_list([_("any text"), *blank])
    if attribute.is_enumerated:
        names = [_format_choice(value) for value in attribute.choices[:max_count]]
        if more := len(attribute.choices) - len(names):
            names.append(_("one of {n} more", n=f"{more:,}"))
        return format_list(names + blank)
    words = _(attribute.type.noun)
    limits = next(attribute.iter_limits(attribute.domain, attribute.unbounded))
    if len(limits) == 1:
        words = _("{kind} that is {limit}", kind=words, limit=describe_span(attribute, limits))
    elif limits:
        words = _("{kind} {span}", kind=words, span=describe_span(attribute, limits))
    if attribute.places is not None:
        decimals = format_count(attribute.places, "decimal")
        words = _("{numbers} with at most {decimals}", numbers=words, decimals=decimals)
    return _append_blank(words, attribute.optional)


def count_named_values(attribute: Attribute, values: ValueSet) -> int:
    """Return how many categories the description of `values` lists. A range counts as one."""
    if not attribute.is_enumerated or _is_range(attribute, values):
        return 1
    is_negated = values.should_negate(attribute.domain, len(attribute.choices))
    return max((attribute.domain - values if is_negated else values).count(), 1)


def _is_range(attribute: Attribute, values: ValueSet) -> bool:
    is_run = attribute.type is ORDERED and len(values.edges) == 2 and values.count() > 2
    return is_run and len(attribute.choices) not in values


def _describe_choices(attribute: Attribute, values: ValueSet) -> str:
    inside, rest = values.list_indexes(), attribute.domain - values
    if _is_range(attribute, values):
        ends = (str(attribute.decode(code)) for code in (inside[0], inside[-1]))
        first, last = (
            _quote(end) if re.search(r"\bto\b", end) else _format_choice(end) for end in ends
        )
        return _append_blank(_("from {first} to {last}", first=first, last=last), values.blank)
    if not values.should_negate(attribute.domain, len(attribute.choices)):
        names = [_format_choice(attribute.decode(code)) for code in inside]
        return format_list([*names, _("blank")] if values.blank else names)
    names = [_format_choice(attribute.decode(code)) for code in rest.list_indexes()]
    if rest.blank:
        names.append(_("blank"))
    if len(names) == 2:
        others = _("neither {first} nor {last}", first=names[0], last=names[1])
    else:
        form = _("none of {values}") if names[1:] else _("not {values}")
        others = form.format(values=_(", ").join(names))
    return _("{values}, or is blank", values=others) if values.blank else others


def describe_limit(attribute: Attribute, operator: str, limit: str) -> str:
    """Return "at most 5" or "before 2030-01-01"."""
    return _(attribute.type.limit_phrases[operator], limit=limit)


def describe_span(attribute: Attribute, limits: Sequence[Limit]) -> str:
    """Return one or two `limits` in words: "from 640 to below 680"."""
    if len(limits) == 2 and limits[0].operator == ">=" and is_english():
        (_sign, low), (below, high) = limits
        end = format_value(high)
        end = end if below == "<=" else describe_limit(attribute, below, end)
        return f"from {format_value(low)} to {end}"
    words = [describe_limit(attribute, operator, format_value(value)) for operator, value in limits]
    if len(words) == 2:
        return _("{lower} and {upper}", lower=words[0], upper=words[1])
    return words[0]


def describe_length(shape: ListShape) -> str:
    """Return "1 to 500 items", or the like."""
    maximum = format_count(shape.max_items, "item")
    if shape.min_items == shape.max_items:
        return maximum
    if not shape.min_items:
        return _("up to {items}", items=maximum)
    return _("{minimum} to {items}", minimum=f"{shape.min_items:,}", items=maximum)
