"""Adds up decisions and errors for each value of one column, such as a region or a month."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from rulegen.data.cells.scalars import clean_text, fold_text, quote, to_text
from rulegen.data.columns.column import build_column
from rulegen.data.records import RecordBatch
from rulegen.data.sources.row_source import RowSource, is_blank
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.errors import RulegenError, SourceLocation
from rulegen.model.quality.evidence import GroupMetrics
from rulegen.runtime.batch.labels import LabelComparison, Pair
from rulegen.runtime.vector.row_routing import Array

MAX_GROUPS = 1000


class GroupTotals:
    def __init__(self, source: RowSource, column: str) -> None:
        self.column, self.position = column, source.find_columns([(column, None)])[column]
        self.indexes: dict[str, int] = {"": 0}
        self.names: list[str | None] = [None]
        """Each group as it was first spelled."""
        self.pairs: dict[int, dict[Pair, float]] = defaultdict(lambda: defaultdict(float))

    def add(self, batch: RecordBatch, comparison: LabelComparison, scored: Array) -> None:
        cells = batch.cells[self.position]
        column = build_column(self.column, batch.file, cells, batch.lines).unparsed
        indexes = [self._get_group_index(cell, batch.file) for cell in column.cells]
        groups = column.map_to_rows(indexes, 0, np.intp)
        rows = np.flatnonzero(scored)
        rows = rows[np.argsort(groups[rows], kind="stable")]
        for part in np.split(rows, np.flatnonzero(np.diff(groups[rows])) + 1):
            for pair, amount in comparison.count_pairs(part):
                self.pairs[int(groups[part[0]])][pair] += amount

    def _get_group_index(self, cell: object, file: str) -> int:
        text = "" if is_blank(cell) else clean_text(to_text(cell))
        if fold_text(text) not in self.indexes:
            if len(self.indexes) > MAX_GROUPS:
                problem = f"{quote(self.column)} has more than {MAX_GROUPS:,} values"
                raise RulegenError(problem, "Group by a column with fewer.", SourceLocation(file))
            self.indexes[fold_text(text)] = len(self.names)
            self.names.append(text)
        return self.indexes[fold_text(text)]

    def list_groups(self) -> Iterator[GroupMetrics]:
        """Yield the groups, the largest first."""
        groups = [_build_group(self.names[i], x) for i, x in self.pairs.items() if sum(x.values())]
        yield from sorted(groups, key=lambda group: (-group.rows, group.name or ""))


def _build_group(name: str | None, pairs: dict[Pair, float]) -> GroupMetrics:
    rows = sum(pairs.values())
    decided, truths, missed = (defaultdict[str, float](float) for _ in range(3))
    for (truth, actual), amount in sorted(pairs.items(), key=lambda item: str(item[0][1])):
        decided[str(actual)] += amount / rows
        if truth.labels and amount:
            truths[str(truth)] += amount
            missed[str(truth)] += amount * (truth != actual)
    wrong = sum(missed.values()) / rows if truths else None
    shares = {label: missed[label] / truths[label] for label in sorted(truths)}
    return GroupMetrics(name, to_int_if_integral(rows), dict(decided), wrong, shares)
