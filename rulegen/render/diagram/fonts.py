"""Selects installed fonts that together cover every character of a plot."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from matplotlib import font_manager, ft2font
from matplotlib.font_manager import FontProperties, findfont, get_font

from rulegen.datatypes.formatting import format_truncated
from rulegen.errors import RulegenError, suggest_match

_BUNDLED = "DejaVu Sans"
_KANA = re.compile("[\u3040-\u30ff]")
_HANGUL = re.compile("[\uac00-\ud7a3]")
# The same Han character is drawn differently for each language.
_JAPANESE = ("Noto Sans CJK JP", "Noto Sans JP", "Hiragino Sans", "Yu Gothic", "Meiryo")
_KOREAN = ("Noto Sans CJK KR", "Noto Sans KR", "Apple SD Gothic Neo", "Malgun Gothic")
_CHINESE = ("Noto Sans CJK SC", "Noto Sans SC", "PingFang SC", "Microsoft YaHei")


class Fonts:
    """A fallback list of font families, extended whenever a measured character is in none."""

    def __init__(self, sample: str, first: str | None = None) -> None:
        self.families = [_BUNDLED] if first is None else [_require_installed(first), _BUNDLED]
        self.missing: list[str] = []
        self.measure = cache(self._measure)
        local = _JAPANESE if _KANA.search(sample) else _KOREAN if _HANGUL.search(sample) else ()
        self._preferred = (*local, *_CHINESE, *_JAPANESE, *_KOREAN)

    def describe_missing(self) -> str:
        """Return a warning that names the `missing` characters and a font to install."""
        named = format_truncated([f"{c} (U+{ord(c):04X})" for c in self.missing], 3, "or")
        cjk = any(
            unicodedata.east_asian_width(c) in "WFH" and unicodedata.category(c) != "So"
            for c in self.missing
        )
        remedy = "Noto Sans CJK (fonts-noto-cjk on Debian)" if cjk else "a font that has them"
        return f"no installed font has {named}, so boxes are drawn. Install {remedy}."

    def _measure(self, character: str, bold: bool) -> float:
        family = next((f for f in self._iter_candidates() if _has_glyph(f, character)), None)
        if family is None:
            if character not in self.missing:
                self.missing.append(character)
            return 1.2
        if family not in self.families:
            self.families.append(family)
        font = _load_font(family, bold)
        font.set_size(100, 72)
        glyph = font.load_glyph(font.get_char_index(ord(character)), ft2font.LoadFlags.NO_HINTING)
        return glyph.linearHoriAdvance / 65536 / 100

    def _iter_candidates(self) -> Iterator[str]:
        yield from self.families
        installed = _list_families()
        yield from (family for family in self._preferred if family in installed)
        yield from sorted(installed, key=lambda family: ("Sans" not in family, family))


@cache
def _list_families() -> frozenset[str]:
    """Return the installed families, with any that came after Matplotlib cached its list."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # Such as a font of coloured bitmaps
            manager.addfont(path)
    # A "last resort" font has a placeholder for every character.
    names = (font.name for font in manager.ttflist)
    return frozenset(name for name in names if "lastresort" not in name.lower().replace(" ", ""))


def _require_installed(family: str) -> str:
    if family not in _list_families():
        remedy = f"{suggest_match(family, _list_families())}Leave it out to have one chosen."
        raise RulegenError(f"no font called `{family}` is installed", remedy)
    return family


def _load_font(family: str, bold: bool) -> ft2font.FT2Font:
    return get_font(findfont(FontProperties(family=[family], weight="bold" if bold else "normal")))


@cache
def _read_code_points(family: str) -> frozenset[int]:
    try:
        return frozenset(_load_font(family, bold=False).get_charmap())
    except OSError, RuntimeError:
        return frozenset()


def _has_glyph(family: str, character: str) -> bool:
    return ord(character) in _read_code_points(family)
