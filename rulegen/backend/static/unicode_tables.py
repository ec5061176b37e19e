"""The Unicode data that `runtime.text` reads, cut down to what a model's texts need.

A text can spell a listed value only if it has no character outside the closure of the values'
characters. So the tables leave out every other character, which then matches nothing.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property, partial
from itertools import chain, groupby

from rulegen.datatypes.text_matching import COMPATIBILITY_FORMS, normalize_text

_SIGMA = "\u03a3"
_HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)
_decompose = partial(unicodedata.normalize, "NFD")
_compose = partial(unicodedata.normalize, "NFC")


def _iter_characters() -> Iterator[str]:
    """Yield every character that may have a case or a decomposition, or be case-ignorable."""
    ranges = range(0x3400), range(0xA000, 0xD800), range(0xF900, 0x20000), range(0x2F800, 0x2FB00)
    return map(chr, chain(*ranges, range(0xE0000, 0xE0200)))


@cache
def _tabulate(convert: Callable[[str], str]) -> Mapping[str, str]:
    return {c: converted for c in _iter_characters() if (converted := convert(c)) != c}


@cache
def _list_decompositions() -> Mapping[str, str]:
    """Return what `normalize_text` makes of each character, before it composes them."""
    forms = re.findall(COMPATIBILITY_FORMS.removesuffix("+"), "".join(_iter_characters()))
    compatible = {c: unicodedata.normalize("NFKD", c) for c in forms}
    return {**_tabulate(_decompose), **compatible, "\u2212": "-", "\r": "\n"}


class UnicodeTables:
    """For matching `values`. With `converts_case`, any text can be put in lower case."""

    def __init__(self, values: Iterable[str], converts_case: bool) -> None:
        self.values, self.converts_case = values, converts_case

    @cached_property
    def alphabet(self) -> set[str]:
        """The characters of each normalized text that is one of the values in lower case."""
        lower = {*"".join(normalize_text(value).lower() for value in self.values)}
        if "\u03c2" in lower:
            lower.add(_SIGMA.lower())
        return lower | {*_select_entries(_tabulate(str.lower), lower)}

    @cached_property
    def components(self) -> set[str]:
        return {*"".join(map(_decompose, self.alphabet)), "'", " "}

    @property
    def upper_case_map(self) -> Mapping[str, str]:
        return _tabulate(str.upper)

    @cached_property
    def lower_case_map(self) -> Mapping[str, str]:
        table = _tabulate(str.lower)
        return table if self.converts_case else _select_entries(table, self.alphabet)

    @cached_property
    def decomposition_map(self) -> Mapping[str, str]:
        return _select_entries(_list_decompositions(), self.components)

    @cached_property
    def compositions(self) -> Mapping[tuple[str, str], str]:
        """The character that each pair composes to."""
        pairs = {}
        for character in self.decomposition_map:
            if _compose(character) == character and (parts := _decompose(character))[1:]:
                if ord(character) in _HANGUL_SYLLABLES:
                    first, second = _compose(parts[:-1]), parts[-1]
                else:
                    codes = unicodedata.decomposition(character).split()
                    first, second = (chr(int(code, 16)) for code in codes)
                pairs[first, second] = character
        return pairs

    @cached_property
    def combining_classes(self) -> Mapping[str, int]:
        return {c: value for c in sorted(self.components) if (value := unicodedata.combining(c))}

    def list_edges(self, has_property: Callable[[str], bool]) -> list[int]:
        """Return where each run of characters with a property starts, and where it has ended."""
        characters = _iter_characters() if self.converts_case else sorted(self.alphabet)
        points = [ord(character) for character in characters if has_property(character)]
        runs = groupby(enumerate(points), lambda pair: pair[1] - pair[0])
        spans = ([point for _, point in run] for _, run in runs)
        return [*(span[0], span[-1] + 1) for span in spans]


def _select_entries(table: Mapping[str, str], alphabet: Collection[str]) -> dict[str, str]:
    return {key: text for key, text in table.items() if all(c in alphabet for c in text)}


def is_cased(character: str) -> bool:
    """Return whether `character` is cased and not case-ignorable, which Python does not expose."""
    return f"{character}{_SIGMA}".lower().endswith("\u03c2")


def is_case_ignorable(character: str) -> bool:
    return not is_cased(character) and f"a{character}{_SIGMA}".lower().endswith("\u03c2")
