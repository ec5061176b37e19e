"""Localization of sheets, plots and consultations.

A language is one gettext catalog in `languages/`, and English is the source. Outside `use_locale`,
text is English and values have the spec's notation, as errors, code and model files need.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Self
lazy from gettext import GNUTranslations, NullTranslations

lazy import polib

CATALOG_DIRECTORY = Path(__file__).with_name("languages")
LANGUAGES = ("en", *sorted(path.stem for path in CATALOG_DIRECTORY.glob("*.po")))

_CURRENT_CATALOG: ContextVar[NullTranslations | None] = ContextVar("catalog", default=None)
_CURRENT_LOCALE: ContextVar[str | None] = ContextVar("locale", default=None)
get_locale = _CURRENT_LOCALE.get
"""Returns the language of the reader, or None outside `use_locale`."""


@contextmanager
def use_locale(language: str | None) -> Iterator[None]:
    """Word text for a reader of `language` within the block. None suspends an outer locale."""
    locale_token = _CURRENT_LOCALE.set(language)
    token = _CURRENT_CATALOG.set(_load_catalog(language) if language in LANGUAGES[1:] else None)
    try:
        yield
    finally:
        _CURRENT_CATALOG.reset(token)
        _CURRENT_LOCALE.reset(locale_token)


def is_english() -> bool:
    return _CURRENT_CATALOG.get() is None


def _(message: str, /, **fields: object) -> str:
    """Translate `message` into the current language, and substitute its `fields`."""
    if catalog := _CURRENT_CATALOG.get():
        message = catalog.gettext(message)
    return message.format_map(fields) if fields else message


def plural(one: str, many: str, number: float, /, **fields: object) -> str:
    """Translate the form, `one` or `many`, that agrees with `number`, and substitute `fields`."""
    message = one if number == 1 else many
    if catalog := _CURRENT_CATALOG.get():
        message = catalog.ngettext(one, many, int(number) if number % 1 == 0 else 2)
    return message.format_map(fields)


def message(text: str) -> str:
    """Mark `text` for extraction. It stays English until it is passed to `_`."""
    return text


def join_sentences(sentences: Iterable[str | None]) -> str:
    """Join the `sentences` that are not empty. No space follows an ideographic full stop."""
    texts = [*filter(None, sentences)]
    return "".join([*(x if x.endswith("。") else f"{x} " for x in texts[:-1]), *texts[-1:]])


class SheetWarning(str):
    """English text that keeps its `template` and `fields`, so that a sheet can translate it.

    A build's note of this type is a reason to doubt the rules, and so is shown on their sheets.
    """

    __slots__ = ("fields", "template")
    template: str
    fields: dict[str, str]

    def __new__(cls, template: str, /, **fields: str) -> Self:
        warning = super().__new__(cls, template.format_map(fields) if fields else template)
        warning.template, warning.fields = template, fields
        return warning

    def localize(self) -> str:
        """Return the text in the current language. Fields of this type are translated too."""
        fields = {
            k: v.localize() if isinstance(v, SheetWarning) else v for k, v in self.fields.items()
        }
        return _(self.template, **fields)


@cache
def _load_catalog(language: str) -> NullTranslations:
    catalog = polib.pofile(str(CATALOG_DIRECTORY / f"{language}.po"))
    return GNUTranslations(BytesIO(catalog.to_binary()))
