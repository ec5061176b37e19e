"""Pieces of FEEL text for lists and records, which mean the same in every engine.

A filter sees each key of an item, declared or not, before any outer name. So none of these filters
the user's items: a `for` computes the condition, and the filter reads only that.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Self

from rulegen.export.dmn.names import Namespace

STRING_LITERAL = re.compile(r'"(?:[^"\\]|\\.)*"')
_BRACKETS = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")
_PLAIN_PATH = re.compile(r"[\w.?]+")
_HELPER_KEYS = frozenset({"kept", "entry", "key", "position", "result", "refused"})


def enclose(text: str) -> str:
    """Return `text` as an operand, in parentheses if it has an operator outside all brackets."""
    outline, count = STRING_LITERAL.sub("_", text), 1
    while count:
        outline, count = _BRACKETS.subn("_", outline)
    return f"({text})" if " " in outline or outline.startswith("-") else text


def is_plain_path(text: str) -> bool:
    return bool(_PLAIN_PATH.fullmatch(text))


def format_context(entries: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{key}: {text}" for key, text in entries.items()) + "}"


def format_for(name: str, source: str, body: str) -> str:
    return f"for {name} in {enclose(source)} return {body}"


def format_some(name: str, source: str, condition: str) -> str:
    return f"some {name} in {enclose(source)} satisfies {condition}"


def format_positions(index: str, items: str, body: str) -> str:
    """Return `body` for each `index` of `items`. In FEEL, `1..0` would count down."""
    return f"if count({items}) = 0 then [] else for {index} in 1..count({items}) return {body}"


def format_candidate(condition: str, entry: str) -> str:
    return format_context({"kept": condition, "entry": entry})


def select_kept(candidates: str) -> str:
    """Return the entry of each of `candidates`, a list of `format_candidate`, that is kept."""
    return f"{enclose(candidates)}[kept = true].entry"


def join_alternatives(conditions: Iterable[str]) -> str:
    """Return the `or` of `conditions`, or "" if there are none."""
    distinct = [*dict.fromkeys(conditions)]
    return " or ".join(map(enclose, distinct) if distinct[1:] else distinct)


class Locals(NamedTuple):
    """The names that the loops and contexts around an expression have `taken`."""

    namespace: Namespace
    taken: frozenset[str] = _HELPER_KEYS

    def add(self, name: str) -> tuple[Self, str]:
        local = self.namespace.choose_local(name, self.taken)
        return self._replace(taken=self.taken | {local}), local

    def bind(self, text: str, build: Callable[[Self, str], str]) -> str:
        """Return what `build` makes of a name for `text`, which is then evaluated once."""
        if is_plain_path(text):
            return build(self, text)
        inner, name = self.add("value")
        return f"{format_context({name: text, 'result': build(inner, name)})}.result"

    def format_record(self, fields: Mapping[str, str]) -> str:
        """Return the record of `fields`, in which no key hides a name that a later field uses."""
        entries = {self.namespace.get_field(key): text for key, text in fields.items()}
        earlier: set[str] = set()
        for key, text in entries.items():
            if not earlier.isdisjoint(re.findall(r"(?<![\w.])\w+", text)):
                break
            earlier.add(key)
        else:
            return format_context(entries)
        inner, names = self._replace(taken=self.taken.union(entries)), {}
        for key in entries:
            inner, names[key] = inner.add(key)
        bound = {names[key]: text for key, text in entries.items()}
        return f"{format_context(bound | {'result': format_context(names)})}.result"

    def filter_positions(self, items: str, build: Callable[[str, str], tuple[str, str]]) -> str:
        """Return a list of entries. `build` gives a condition and an entry for (list, index)."""

        def format_loop(inner: Locals, name: str) -> str:
            _, index = inner.add("i")
            return select_kept(format_positions(index, name, format_candidate(*build(name, index))))

        return self.bind(items, format_loop)
