"""Which spellings of a category's values SQL decides, and how it detects the others.

SQL has no portable Unicode normalization, and a CASE repeats its operand in every test. So it
compares exactly, against each value and the spellings that the examples held. Any other text that
could be a spelling of a listed value is invalid, so that it is never taken for an unlisted one.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import combinations

from rulegen.backend.sql.dialects import Dialect
from rulegen.datatypes import Attribute, Value
from rulegen.datatypes.text_matching import FORMULA_SIGNS, PADDING, normalize_text

_LAST_VARIANT_CODE_POINT = 0x2FA1D
"""No later character has a lower case or a canonical decomposition."""


def group_spellings(attribute: Attribute) -> dict[Value, list[str]]:
    """Return the other spellings that SQL lists for each value, and under None those of blank."""
    groups: dict[Value, list[str]] = defaultdict(list)
    for text in ("", *attribute.spellings):
        if text not in attribute.index and not attribute.spelling_index.find_matches(text)[1:]:
            value = attribute.read_text(text)
            if value in attribute.index or (value is None and attribute.optional):
                groups[value].append(text)
    return dict(groups)


def strip_padding(operand: str, dialect: Dialect) -> str:
    return _strip_characters(operand, PADDING, dialect)


def build_misspelling_tests(attribute: Attribute, operand: str, dialect: Dialect) -> list[str]:
    """Return conditions of which one holds for every spelling of the attribute's values."""
    if not (attribute.values and attribute.normalize):
        return []
    keys = dict.fromkeys(map(normalize_text, attribute.values))
    compared = stripped = strip_padding(operand, dialect)
    alphabet = set("".join(keys).lower()) | set("".join(keys))
    if not attribute.case_sensitive:
        keys = dict.fromkeys(key.lower() for key in keys)
        # The plain function suits ASCII in every engine, and needs no ICU collation.
        has_case = any(not char.isascii() and char != char.upper() for char in alphabet)
        lower_case = (has_case and dialect.unicode_lower) or "lower({0})"
        compared = lower_case.format(stripped)
    tests = [f"{compared} IN ({', '.join(map(dialect.format_text, keys))})"]

    # Text of `comparable` characters alone is settled above. Other text is a possible spelling if
    # all its characters are variants of those in the values.
    variants = alphabet | _find_variants(alphabet)
    if "\n" in alphabet:
        variants.add("\r")
    if any(key.startswith(tuple(FORMULA_SIGNS)) for key in keys):
        variants |= {"'", "＇", " "}
        alphabet -= {"'"}
    knows_case = bool(dialect.unicode_lower)
    comparable = {
        char
        for char in variants
        if char.lower() in alphabet
        and char == normalize_text(f"_{char}_")[1:-1]
        and (char.isascii() or char == char.lower() or (knows_case and char not in "İΣ"))
    }
    has_only_variants, has_only_comparable = (
        f"{_strip_characters(stripped, sorted(characters), dialect)} = ''"
        for characters in (variants, comparable)
    )
    return [*tests, f"({has_only_variants} AND NOT {has_only_comparable})"]


def _strip_characters(operand: str, characters: Iterable[str], dialect: Dialect) -> str:
    text = "".join(char for char in characters if char != "\0" or dialect.supports_nul)
    return dialect.trim.format(operand, dialect.format_text(text))


def _find_variants(alphabet: Iterable[str]) -> set[str]:
    """Return the characters that normalize to all or part of a character of `alphabet`."""
    variants: set[str] = set()
    for parts in map(_decompose_character, alphabet):
        variants |= parts
        for size in range(1, len(parts) + 1):
            for subset in combinations(parts, size):
                variants.update(_index_variants().get(frozenset(subset), ()))
    return variants


@cache
def _index_variants() -> dict[frozenset[str], list[str]]:
    """Return every character that reading a text can change, by the parts that it becomes."""
    index = defaultdict(list)
    for char in map(chr, range(_LAST_VARIANT_CODE_POINT + 1)):
        if char != char.lower() or char in "ς\u2212" or not unicodedata.is_normalized("NFKD", char):
            index[_decompose_character(char)].append(char)
    return index


def _decompose_character(char: str) -> frozenset[str]:
    normalized = normalize_text(f"_{char}_")[1:-1].lower().replace("ς", "σ")
    return frozenset(unicodedata.normalize("NFD", normalized))
