"""Finds the variables that a formula names, although its term may not read them.

A model keeps only the variables that its formulas use, and must be able to compile those again.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from rulegen.expr.ir import IrExpression
from rulegen.expr.lists.columns import iter_leaf_terms
from rulegen.expr.lists.values import ListValue, Value
from rulegen.expr.typed_ast import TypedExpression


class Mention(NamedTuple):
    """A value that a formula names."""

    value: Value
    views: Sequence[ListValue]
    """The lists of the loops around it."""
    variable: str = ""
    """Its name, if that is one variable."""

    def iter_choices(self) -> Iterator[tuple[str, ...]]:
        """Yield groups of variables, any one of which keeps the value in the model."""
        if self.variable and isinstance(self.value, TypedExpression):
            yield (self.variable,)
        else:
            yield from filter(None, map(self._trace_names, iter_leaf_terms(self.value)))

    def _trace_names(self, term: IrExpression) -> tuple[str, ...]:
        sources = (*view.sources.items() for view in self.views)
        read = (source.term for local, source in sources if local.value in term.free_locals)
        return (*term.names, *(*self._trace_names(column) for column in read))


def list_unread_names(
    mentions: Iterable[Mention], read: Iterable[str], trace: Callable[[Iterable[str]], set[str]]
) -> list[str]:
    """Return the variables that `mentions` need besides those that are `read`.

    `trace` gives the variables of the policy from which some names get their values.
    """
    covered, unread = trace(read), list[str]()
    for mention in sorted(mentions, key=lambda x: not isinstance(x.value, TypedExpression)):
        if not any(trace(names) <= covered for names in mention.iter_choices()):
            unread += (names := next(mention.iter_choices(), ()))
            covered |= trace(names)
    return unread
