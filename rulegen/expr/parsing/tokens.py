"""Tokens, and the patterns that the lexers share."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, takewhile
from typing import NamedTuple

KEYWORDS = ("if", "then", "else", "and", "or", "in", "between", "true", "false", "null")
KEYWORD_PATTERN = rf"(?:{'|'.join(KEYWORDS)})(?!\w)"
SKIPPED_PATTERN = r"(?:\s+|//[^\n]*|/\*(?s:.*?)\*/)*+"
_WORD = re.compile(r"\w+|\S")


class Token(NamedTuple):
    kind: str
    """A class of tokens in upper case, such as NAME, or else the keyword or the sign itself."""
    value: str
    offset: int


class NameIndex:
    """Finds the `names` at an offset of a text, in time that does not grow with their count."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = dict.fromkeys(names)
        self._trie: dict[tuple[str, ...], list[str]] = {}
        for name in filter(str.strip, self.names):
            for prefix in _list_prefixes(name):
                node = self._trie.setdefault(prefix, [])
            node.append(name)

    def list_candidates(self, text: str, start: int) -> list[str]:
        """Return the names at `start` of `text`, in any letter case and spacing, longest first."""
        prefixes = takewhile(self._trie.__contains__, _iter_prefixes(text, start))
        return sorted((*self._trie[prefix] for prefix in prefixes), key=len, reverse=True)

    def list_matches(self, text: str, start: int) -> list[str]:
        """Return the candidates that differ from `text` at most in letter case."""
        names = self.list_candidates(text, start)
        return [name for name in names if text[start : start + len(name)].lower() == name.lower()]


@lru_cache(1 << 13)
def _list_prefixes(name: str) -> list[tuple[str, ...]]:
    """Each scope of a policy indexes mostly the same names."""
    return [*_iter_prefixes(name, 0)]


def _iter_prefixes(text: str, start: int) -> Iterator[tuple[str, ...]]:
    """Yield the first word or sign of `text` from `start`, then the first two, and so on."""
    return accumulate((word[0].casefold(),) for word in _WORD.finditer(text, start))
