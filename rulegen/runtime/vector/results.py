"""What a model gave for a batch of records, or what a `for_each` gave for all their items."""

from collections.abc import Container, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from rulegen.datatypes.types import DataType
from rulegen.expr.ir import IrExpression
from rulegen.expr.scopes.iteration import Iteration
from rulegen.runtime.vector.columns import Column, take
from rulegen.runtime.vector.expressions import VectorEvaluator
from rulegen.runtime.vector.lists import align_lists
from rulegen.runtime.vector.row_routing import Array

PRECONDITIONS = ""
"""Stands for the decision in a refusal by a precondition."""


class Hits(NamedTuple):
    """Each record that a rule applied to, in rising order, and that rule's index.

    Under `for_each`, a record stands once for each hit of each of its items.
    """

    records: Array
    rules: Array


class BatchResult:
    """The values, hits and refusals of a batch of records."""

    def __init__(self, inputs: Mapping[str, Column], size: int, active: Any = np.True_) -> None:
        self.size, self.active = size, active
        """A mask of the records to decide. One that fails a precondition leaves it."""
        self.columns: dict[str, Any] = dict(inputs)
        """Every input and every result."""
        self.hits: dict[str, Hits] = {}
        self.item_results: dict[str, ItemResult] = {}
        """By the name of a `for_each` decision, the result of its body."""
        self.refusals: dict[str, Array] = {}
        """A mask of the records that a decision refuses, by its name, if there are any."""
        self.reasons: dict[int, str] = {}
        """By index, why each record that has no outcome has none."""

    def get_decided_mask(self, decisions: Container[str] | None = None) -> Array:
        """Return a mask of the records that no precondition, and none of `decisions`, refuses."""
        decided = np.ones(self.size, bool)
        for name, refused in self.refusals.items():
            if decisions is None or name in decisions or name == PRECONDITIONS:
                decided &= ~refused
        return decided

    def add_refusals(self, decision: str, reasons: Mapping[int, str]) -> None:
        """Refuse the records that `reasons` has by index. A record keeps its first reason."""
        if reasons:
            self.refusals.setdefault(decision, np.zeros(self.size, bool))[[*reasons]] = True
            self.reasons = {**reasons, **self.reasons}

    def refuse(self, decision: str, reason: str, mask: Array) -> None:
        rows = np.flatnonzero(mask & self.active).tolist()
        self.add_refusals(decision, dict.fromkeys(rows, reason))

    def compute(
        self, decision: str, term: IrExpression, type: DataType, rows: Array | None = None
    ) -> Any:
        """Return a term's values, for all the records or for those at the indexes `rows`."""
        evaluator = VectorEvaluator(self.columns, self.size, self.active)
        if rows is None:
            column = evaluator.evaluate(term, type)
        else:
            column = evaluator.evaluate_rows(term, type, rows)
        self.add_refusals(decision, evaluator.refusals)
        return column

    def bind_items(self, decision: str, iteration: Iteration, names: Iterable[str]) -> ItemResult:
        """Return a batch with a record for each item, and the columns `names` as it sees them."""
        outer_names = iteration.column, *iteration.items.values()
        first, *sources = align_lists([self.columns[name] for name in outer_names], self.active)
        columns = {name: x.flatten() for name, x in zip(iteration.items, sources, strict=True)}
        records = first.records
        for name, term in iteration.invariants.items():
            columns[name] = take(self.compute(decision, term, term.type), records)
        columns |= {n: take(self.columns[n], records) for n in names if n not in columns}
        return ItemResult(columns, iteration.source, first.lengths, records)


class ItemResult(BatchResult):
    """A batch whose records are the items of the list `source` in each record of an outer batch."""

    def __init__(
        self, inputs: Mapping[str, Column], source: str, lengths: Array, records: Array
    ) -> None:
        super().__init__(inputs, len(records))
        self.source, self.lengths, self.records = source, lengths, records
        """The item count of each outer record, and the outer record of each item."""
