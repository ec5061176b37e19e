"""Identifiers made from any text, the same way for every output."""

import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable


def make_identifier(text: str, fallback: str = "value") -> str:
    """Return a lower-case Python identifier that keeps the text's letters, in any script."""
    # Python reads identifiers as NFKC, so a name in any other form could not be passed by `**`.
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).lower())
    sanitized = "".join(c if _is_identifier_character(c) else "_" for c in text)
    name = re.sub("_+", "_", sanitized).strip("_") or fallback
    if not name.isidentifier():
        name = f"{fallback}_{name}"
    return f"{name}_" if keyword.iskeyword(name) else name


def make_identifiers(texts: Iterable[str], reserved: Collection[str] = ()) -> dict[str, str]:
    """Map each of `texts` to a distinct identifier. A text that is one already maps to itself."""
    texts = list(texts)
    names = {text: text for text in texts if make_identifier(text) == text and text not in reserved}
    used_names = {*names, *reserved}
    for text in texts:
        if text not in names:
            name = stem = make_identifier(text)
            number = 1
            if name in reserved:
                name += "_"
            while name in used_names:
                number += 1
                name = f"{stem.rstrip('_')}_{number}"
            names[text] = name
            used_names.add(name)
    return {text: names[text] for text in texts}


def make_field_names(texts: Iterable[str]) -> tuple[str, ...]:
    """Return `texts` as the fields of a named tuple."""
    return tuple(make_identifiers(texts, {"count", "index"}).values())


def _is_identifier_character(character: str) -> bool:
    """Whether `character` can continue an identifier, even in the oldest supported Python."""
    is_assigned = unicodedata.ucd_3_2_0.category(character)[0] in "LMN"
    return is_assigned and f"a{character}".isidentifier()


def to_camel_case(name: str) -> str:
    """Return an identifier as the name of a class."""
    camel = "".join(word[:1].upper() + word[1:] for word in name.split("_"))
    return camel if camel[0].isupper() and not keyword.iskeyword(camel) else f"{camel}Value"
