"""The names that FEEL can use for a model's inputs and results, which may be any text."""

import re
from collections.abc import Collection, Iterable
from itertools import count

from rulegen.expr.library.builtins import FUNCTIONS
from rulegen.expr.parsing.tokens import KEYWORDS
from rulegen.model.names import make_identifier

_KEYWORDS = {*KEYWORDS, "for", "some", "every", "return", "satisfies", "instance", "of"}
_KEYWORDS |= {"function", "external", "not"}
_KEYWORDS |= {"cellInput", "inputVariableName"}  # Camunda 8 binds these in each cell.


def assign_feel_names(names: Iterable[str], reserved: Collection[str] = ()) -> dict[str, str]:
    """Give each name its own FEEL name, which is itself if it is one identifier.

    FEEL allows spaces in a name, but Camunda does not.
    """
    names = list(names)
    assigned = {name: name for name in names if _is_identifier(name) and name not in reserved}
    taken = {*assigned, *reserved, *_KEYWORDS}
    for name in (name for name in names if name not in assigned):
        stem = re.sub(r"\W+", "_", name).strip("_")
        stem = stem if stem.isidentifier() else make_identifier(name)
        candidates = (stem if n == 0 else f"{stem}_{n if n > 1 else ''}" for n in count())
        assigned[name] = next(candidate for candidate in candidates if candidate not in taken)
        taken.add(assigned[name])
    return assigned


class Namespace:
    """The names in one file. No element has one of the `reserved`."""

    def __init__(self, reserved: Collection[str]) -> None:
        self.reserved = {*reserved}
        self.called = {*reserved}
        """The builtins that the file calls, which a name must not hide."""
        self.used: set[str] = set()
        """Those of its elements, parameters and context entries."""
        self._fields: dict[str, str] = {}

    def assign_names(self, names: Iterable[str], hidden: Iterable[str] = ()) -> dict[str, str]:
        """Return the FEEL name of each of `names`, which is none of `hidden`."""
        assigned = assign_feel_names(names, {*self.reserved, *hidden})
        self.used.update(assigned.values())
        return assigned

    def create_name(self, name: str) -> str:
        """Return a name like `name` that nothing in the file has yet."""
        return self.assign_names([name], self.used)[name]

    def choose_local(self, name: str, taken: Iterable[str]) -> str:
        """Return a name like `name` for a local, which hides no element, builtin or `taken`."""
        return assign_feel_names([name], {*self.used, *FUNCTIONS, *taken})[name]

    def add_fields(self, keys: Iterable[str]) -> None:
        new_keys = [key for key in keys if key not in self._fields]
        self._fields |= assign_feel_names(new_keys, {*self._fields.values()})

    def get_field(self, key: str) -> str:
        """Return the FEEL name of the field `key`, which is the same in every record."""
        if key not in self._fields:
            self.add_fields([key])
        return self._fields[key]


def _is_identifier(name: str) -> bool:
    return bool(re.fullmatch(r"\w+", name)) and name.isidentifier() and name not in _KEYWORDS
