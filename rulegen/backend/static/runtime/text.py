"""Text by code point, with Python's letter case and the spellings of `text_matching`.

No standard library is relied on for Unicode data. `unicode_tables` gives the constants here their
values, which hold only what a model needs.
"""

# The constants are only declared here.
# ruff: noqa: F821

from typing import NamedTuple

from rulegen.backend.static.runtime.numbers import count_at_most
from rulegen.backend.static.runtime.primitives import (
    Index,
    find_index,
    from_code_points,
    is_ascii,
    join_texts,
    make_index,
    slice_code_points,
    sort,
    split_text,
    starts_with,
    strip_characters,
    to_ascii_lower_case,
    to_ascii_upper_case,
    to_code_points,
)
from rulegen.datatypes.text_matching import FORMULA_SIGNS, PADDING
from rulegen.expr.ir import TRIMMED_CHARACTERS

UPPER_CASE_MAP: CharacterMap
LOWER_CASE_MAP: CharacterMap
DECOMPOSITION_MAP: CharacterMap
COMPOSITION_INDEX: Index[int]
COMPOSITES: list[int]
MARK_INDEX: Index[int]
COMBINING_CLASSES: list[int]
CASED_EDGES: list[float]
CASE_IGNORABLE_EDGES: list[float]
HAS_SIGMA: bool
HAS_COMPOSITES: bool
CODE_POINT_COUNT = 0x110000
MAX_TEXT_LENGTH = 1e15


class CharacterMap(NamedTuple):
    positions: Index[int]
    replacements: list[str]


class Vocabulary(NamedTuple):
    values: list[str]
    folded_values: list[str]
    positions: Index[str]
    folded_positions: Index[str]


def slice_text(text: str, start: float, length: float) -> str:
    """Return some code points of a text, from a start that is counted from 1."""
    first = int(min(max(start - 1, 0), MAX_TEXT_LENGTH))
    return slice_code_points(text, first, first + int(min(max(length, 0), MAX_TEXT_LENGTH)))


def get_character(characters: list[str], position: int) -> str:
    return characters[position - 1] if position <= len(characters) else ""


def find_position(text: str, part: str) -> int:
    """Return where a part first starts, in code points counted from 1, or else 0."""
    if part == "":
        return 1
    parts = split_text(text, part)
    return len(parts[0]) + 1 if len(parts) > 1 else 0


def replace_text(text: str, part: str, replacement: str) -> str:
    return join_texts(split_text(text, part), replacement)


def trim_text(text: str) -> str:
    return strip_characters(text, TRIMMED_CHARACTERS)


def strip_padding(text: str) -> str:
    return strip_characters(text, PADDING)


def make_character_map(characters: str, replacements: str) -> CharacterMap:
    """Map each of some characters to one of the replacements, which are separated by tabs."""
    return CharacterMap(make_index(to_code_points(characters)), split_text(replacements, "\t"))


def map_characters(points: list[int], table: CharacterMap) -> list[int]:
    result: list[int] = []
    for point in points:
        index = find_index(table.positions, point)
        if index < 0:
            result.append(point)
        else:
            for replacement in to_code_points(table.replacements[index]):
                result.append(replacement)
    return result


def to_upper_case(text: str) -> str:
    if is_ascii(text):
        return to_ascii_upper_case(text)
    return from_code_points(map_characters(to_code_points(text), UPPER_CASE_MAP))


def to_lower_case(text: str) -> str:
    if is_ascii(text):
        return to_ascii_lower_case(text)
    if HAS_SIGMA:
        return from_code_points(map_characters(mark_final_sigmas(text), LOWER_CASE_MAP))
    else:  # noqa: RET505
        return from_code_points(map_characters(to_code_points(text), LOWER_CASE_MAP))


def mark_final_sigmas(text: str) -> list[int]:
    """Return the code points of a text, with a final sigma for a capital one that ends a word."""
    points = to_code_points(text)
    result: list[int] = []
    for index, point in enumerate(points):
        is_final = point == 931 and is_cased(points, index, -1) and not is_cased(points, index, 1)
        result.append(962 if is_final else point)
    return result


def is_cased(points: list[int], start: int, direction: int) -> bool:
    """Return whether the next code point in a direction is cased, skipping case-ignorable ones."""
    index = start + direction
    while 0 <= index < len(points):
        if count_at_most(CASE_IGNORABLE_EDGES, points[index]) % 2 == 0:
            return count_at_most(CASED_EDGES, points[index]) % 2 == 1
        index += direction
    return False


def get_combining_class(point: int) -> int:
    index = find_index(MARK_INDEX, point)
    return 0 if index < 0 else COMBINING_CLASSES[index]


def order_marks(points: list[int]) -> list[int]:
    """Return decomposed code points in Unicode's canonical order."""
    keys: list[int] = []
    base = 0
    for point in points:
        if get_combining_class(point) == 0:
            base += 256
        keys.append(base + get_combining_class(point))
    return sort(keys, points)


def compose_marks(points: list[int]) -> list[int]:
    """Return canonically ordered code points in Normalization Form C."""
    result: list[int] = []
    marks: list[int] = []
    starter = -1
    for point in points:
        combining_class = get_combining_class(point)
        index = find_index(COMPOSITION_INDEX, starter * CODE_POINT_COUNT + point)
        count = len(marks)
        if index >= 0 and (count == 0 or get_combining_class(marks[count - 1]) < combining_class):
            starter = COMPOSITES[index]
        elif combining_class > 0:
            marks.append(point)
        else:
            result.append(starter)
            for mark in marks:
                result.append(mark)
            marks = []
            starter = point
    result.append(starter)
    for mark in marks:
        result.append(mark)
    return [point for point in result if point >= 0]


def normalize_text(text: str) -> str:
    """Normalize padding, line breaks, width, accents and a spreadsheet's apostrophe."""
    lines = replace_text(strip_padding(text), "\r\n", "\n")
    points = map_characters(to_code_points(lines), DECOMPOSITION_MAP)
    if HAS_COMPOSITES:
        points = compose_marks(order_marks(points))
    normalized = from_code_points(points)
    if not starts_with(normalized, "'"):
        return normalized
    start = 1
    while start < len(points) and points[start] == 32:
        start += 1
    if start < len(points) and slice_text(normalized, start + 1, 1) in FORMULA_SIGNS:
        return slice_text(normalized, start + 1, len(points))
    return normalized


def make_vocabulary(values: list[str]) -> Vocabulary:
    """Index some values, among which those that differ only in spelling are adjacent."""
    folded = [to_lower_case(normalize_text(value)) for value in values]
    return Vocabulary(values, folded, make_index(values), make_index(folded))


def find_spellings(text: str, vocabulary: Vocabulary, is_case_sensitive: bool) -> list[str]:
    """Return the values that are closest in spelling to a text. Several make it ambiguous."""
    if find_index(vocabulary.positions, text) >= 0:
        return [text]
    normalized = normalize_text(text)
    folded = to_lower_case(normalized)
    matches: list[str] = []
    index = find_index(vocabulary.folded_positions, folded)
    while 0 <= index < len(vocabulary.values) and vocabulary.folded_values[index] == folded:
        matches.append(vocabulary.values[index])
        index += 1
    same_case = [value for value in matches if normalize_text(value) == normalized]
    return same_case if is_case_sensitive or len(same_case) > 0 else matches


def match_spelling(path: str, text: str, vocabulary: Vocabulary, is_case_sensitive: bool) -> str:
    """Return the value that a text spells, or else the text less its padding."""
    matches = find_spellings(text, vocabulary, is_case_sensitive)
    if len(matches) > 1:
        choices = join_texts(matches, '" or "')
        raise ValueError(path, f'{path} must be spelled as "{choices}", not "{text}"')
    return matches[0] if len(matches) > 0 else strip_padding(text)
