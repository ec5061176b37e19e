"""The words of a sheet mean what the rules do.

The reader here knows the attributes and each language, and shares no code with the writer.
"""

import datetime as dt
import json
import operator
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from rulegen.language import LANGUAGES
from tests.building import build_text
from tests.helpers import list_boundary_codes
from tests.strategies import long_texts, tree_models

pytestmark = pytest.mark.slow
COMPARISONS = {
    "at most": operator.le,
    "at least": operator.ge,
    "below": operator.lt,
    "above": operator.gt,
    "on or before": operator.le,
    "on or after": operator.ge,
    "before": operator.lt,
    "after": operator.gt,
}
QUOTED = r'"(?:[^"\\]|\\.)*"'


TO_ENGLISH = {
    "en": [],
    "ja": [
        *(
            ("、または", ", or "),
            ("かつ", " and "),
            ("空欄", "blank"),
            ("はい", "yes"),
            ("いいえ", "no"),
        ),
        *((r"([^ ]+)以上", r"at least \1"), (r"([^ ]+)以下", r"at most \1")),
        *((r"([^ ]+)超", r"above \1"), (r"([^ ]+)未満", r"below \1")),
        *((r"([^ ]+)以前", r"on or before \1"), (r"([^ ]+)以降", r"on or after \1")),
        *((r"([^ ]+)より前", r"before \1"), (r"([^ ]+)より後", r"after \1")),
        (r"^(.+)から(.+)まで", r"from \1 to \2"),
        (r"^(.+)(以外|のどちらでもない値|のいずれでもない値)", r"not \1"),
        *(("[、と]", ", "), ("または", " or "), (r"^(not .*), or blank", r"\1, or is blank")),
    ],
    "zh": [
        *(("，或为?", ", or "), (" 且", " and "), ("非空值", "not blank"), ("空值", "blank")),
        *(("是", "yes"), ("否", "no"), ("大于等于", "at least"), ("小于等于", "at most")),
        *(("大于", "above"), ("小于", "below"), ("等于 ", ""), ("不晚于", "on or before")),
        *(("不早于", "on or after"), ("早于", "before"), ("晚于", "after")),
        *((r"^(.+)至(.+)（含两端）", r"from \1 to \2"), (r"^(.+)以外的值", r"not \1")),
        *(("[、和]", ", "), ("或", " or "), (r"^(not .*), or blank", r"\1, or is blank")),
    ],
}
"""Each language's grammar of conditions, as the English that means the same."""
LINE = {
    "en": r"(?:IF|AND) +(\w) is (.*)",
    "ja": r"(?:もし|かつ) +(\w) が (.*)",
    "zh": r"(?:如果|并且) +(\w) (?:为 )?(.*)",
}


def parse_condition(words, attribute, language):
    """Return a test of a value, given what follows "NAME is"."""
    quoted = []

    def store_quoted(match):
        # What JSON leaves as it is, the sheet escapes as Python does.
        text = re.sub(
            r"\\(?:x(..)|U(.{8})|.)",
            lambda m: chr(int(m[1] or m[2], 16)) if m[1] or m[2] else m[0],
            match[0],
        )
        quoted.append(json.loads(text))
        return f"\0{len(quoted) - 1}"

    def store_literal(match):
        if match[0].startswith('"'):
            return store_quoted(match)
        quoted.append(match[0][1:-1])
        return f"\0{len(quoted) - 1}"

    marked = rf"(?<![^ ]){QUOTED}" if language == "en" else f"{QUOTED}|「.*?」|“.*?”"
    words = re.sub(marked, store_literal, words)
    for own, english in TO_ENGLISH[language]:
        words = re.sub(own, english, words)

    def parse_value(word):
        if word.startswith("\0"):
            return quoted[int(word[1:])]
        if word == "blank" or attribute.values:
            return None if word == "blank" else word
        if attribute.type.name == "boolean":
            return {"yes": True, "no": False}[word]
        return dt.date.fromisoformat(word) if attribute.type.name == "date" else json.loads(word)

    if words == "not blank":
        return lambda x: x is not None
    read = (
        parse_categories if attribute.values or attribute.type.name == "boolean" else parse_ranges
    )
    return read(words, parse_value, attribute)


def parse_categories(words, parse_value, attribute):
    if negated := re.fullmatch(r"(?:not|neither|none of) (.*?)(, or is blank)?", words):
        others = [parse_value(word) for word in re.split(", | nor ", negated[1])]
        return lambda x: bool(negated[2]) if x is None else x not in others
    if span := re.fullmatch(r"from (.*) to (.*?)(, or blank)?", words):
        low, high = (attribute.values.index(parse_value(end)) for end in span.group(1, 2))
        return lambda x: bool(span[3]) if x is None else x in attribute.values[low : high + 1]
    members = [parse_value(word) for word in re.split(", | or ", words)]
    return lambda x: x in members


def parse_ranges(words, parse_value, attribute):
    def parse_limit(text):
        for phrase, compare in COMPARISONS.items():
            if text.startswith(f"{phrase} "):
                return lambda x: compare(x, parse_value(text.removeprefix(f"{phrase} ")))
        return lambda x: x == parse_value(text)

    def parse_range(text):
        if ends := re.fullmatch(r"from (\S+) to (.*)", text):
            top = ends[2] if " " in ends[2] else f"at most {ends[2]}"
            text = f"at least {ends[1]} and {top}"
        return [parse_limit(part) for part in text.split(" and ")]

    parts = words.split(", or ")
    ranges = [parse_range(part) for part in parts if part != "blank"]
    return lambda x: (
        "blank" in parts if x is None else any(all(t(x) for t in limits) for limits in ranges)
    )


WORDY = st.sampled_from(
    [
        "from a",
        "b to c",
        "from a to b",
        "none of",
        "is blank",
        "nor",
        "or",
        "a,",
        "空欄",
        "空值",
        "」、「",
        "”或“",
    ]
)


@pytest.mark.parametrize("language", LANGUAGES)
@settings(max_examples=120)
@given(model=tree_models(text=long_texts | WORDY, names=st.sampled_from("abcdefg"), max_values=9))
def test_each_condition_on_the_sheet_holds_just_the_values_that_the_rule_tests(language, model):
    sheet = build_text(replace(model, language=language), "text")
    lines = re.findall(rf"(?m)^(?:R\d+)? +{LINE[language]}$", sheet)
    conditions = [condition for rule in model.rules for condition in rule.conditions]
    for (name, words), condition in zip(lines, conditions, strict=True):
        attribute, holds = (
            condition.attribute,
            parse_condition(words, condition.attribute, language),
        )
        assert name == attribute.name
        codes = list_boundary_codes(attribute, [condition.values])
        if attribute.is_enumerated:
            codes = [*attribute.domain.list_indexes(), *([None] if attribute.optional else [])]
        for code in codes:
            assert holds(attribute.decode(code)) == (code in condition.values), words
