"""Finds the optional keys that an object has only in another spelling, as they would be blank."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import Shape

KEY_SEPARATORS = " _-"
MISSPELLED = (
    "is absent, and another key differs from it only in letter case, spaces, _ or -: "
    "rename that key"
)
"""What follows the path of such a key in an error message."""


def fold_key(key: str) -> str:
    """Return `key` in lower case, without `KEY_SEPARATORS`."""
    return key.lower().replace(" ", "").replace("_", "").replace("-", "")


class ObjectKeys(NamedTuple):
    """The keys that a model reads from a document or a record."""

    known: Collection[str]
    optional: Collection[str]
    nested: Mapping[str, ObjectKeys]
    """The objects that may hold optional inputs with dots in their names."""

    def list_misspelled(self, record: Mapping[Any, Any]) -> list[str]:
        """Return the path of each optional key that `record` lacks, but has another spelling of."""
        paths = [key for key in self.optional if key not in record]
        if paths:
            others = {fold_key(str(key)) for key in record if key not in self.known}
            paths = [key for key in paths if others and fold_key(key) in others]
        for key, keys in self.nested.items():
            if isinstance(inner := record.get(key), Mapping):
                paths += (f"{key}.{path}" for path in keys.list_misspelled(inner))
        return paths

    def iter_optional(self) -> Iterator[str]:
        """Yield the optional keys at every depth."""
        yield from self.optional
        for keys in self.nested.values():
            yield from keys.iter_optional()


def collect_keys(fields: Mapping[str, Shape], attributes: Mapping[str, Attribute]) -> ObjectKeys:
    """Return the keys of an object with `fields`. One with dots may be in nested objects too."""
    known, optional, nested = dict.fromkeys(fields), [], dict[str, dict[str, Shape]]()
    for key, shape in fields.items():
        parent, dot, rest = key.partition(".")
        known[parent] = None
        if (attributes[shape] if isinstance(shape, str) else shape).optional:
            optional.append(key)
        if dot:
            nested.setdefault(parent, {})[rest] = shape
    inner = {parent: collect_keys(shapes, attributes) for parent, shapes in nested.items()}
    inner = {parent: keys for parent, keys in inner.items() if keys.optional}
    return ObjectKeys(known, dict.fromkeys((*optional, *inner)), inner)
