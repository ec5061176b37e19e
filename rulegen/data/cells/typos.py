"""Finds the words in a table that are probably misspellings of other values."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from operator import countOf

from rulegen.data.cells.scalars import fold_text, quote
from rulegen.errors import RulegenError

_LONG_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{5,40}(?![^\W_])")
"""Letters that adjoin a digit are part of a code, such as DEPOTA11, and no word."""
_MAX_UNIQUE_VALUE_COUNT = 12
"""In a column with more values that are used once, as in a lookup, that is no sign of a typo."""
DECLARE_VALUES_REMEDY = "If it is a value of its own, declare the column's `values`."


def find_misspellings(counts: Mapping[str, int]) -> Iterator[tuple[str, RulegenError]]:
    """Yield each word that one row uses and that is one letter off a commoner one."""
    near_misses = dict(find_near_misses(counts))
    if countOf(counts.values(), 1) - len(near_misses) > _MAX_UNIQUE_VALUE_COUNT:
        return
    for word, intended in near_misses.items():
        problem = f"{quote(word)} is used once, and is one letter off {quote(intended)}"
        remedy = f"Did you mean {quote(intended)}? {DECLARE_VALUES_REMEDY}"
        yield word, RulegenError(problem, remedy)


def find_near_misses(counts: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Yield each text whose count is 1, with a more frequent text that is one edit away."""
    common = defaultdict(list)
    for word in (word for word, count in counts.items() if count > 1):
        for key in _iter_deletions(word):
            common[key].append(word)
    for word in (word for word, count in counts.items() if count == 1 and common):
        candidates = (other for key in _iter_deletions(word) for other in common.get(key, ()))
        if intended := next(filter(partial(is_one_edit_apart, word), candidates), None):
            yield word, intended


def _iter_deletions(text: str) -> Iterator[str]:
    """Yield `text`, and it without each letter of a long word. Texts one edit apart share one."""
    yield text
    for word in _LONG_WORD.finditer(text[:200]):
        yield from (text[:i] + text[i + 1 :] for i in range(*word.span()))


def strip_punctuation(name: str) -> str:
    return "".join(filter(str.isalnum, fold_text(name)))


def is_one_edit_apart(typed: str, intended: str) -> bool:
    """Whether at most one small letter was dropped, added, changed, or swapped with the next."""
    index = next((i for i, (a, b) in enumerate(zip(typed, intended, strict=False)) if a != b), None)
    if index is None:
        index = min(len(typed), len(intended))
    one, other = typed[index:], intended[index:]
    # A last capital tells values apart on purpose: classA, classB.
    ends_in_capital = any(len(end) == 1 and end.isupper() for end in (one, other))
    if index and typed[index - 1].islower() and ends_in_capital:
        return False
    swapped = one[:2] == other[1::-1] and one[2:] == other[2:]
    return swapped or one[1:] == other[1:] or one[1:] == other or one == other[1:]
