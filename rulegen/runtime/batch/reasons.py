"""Finds, for many records at once, the rules on which they lost most points."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from rulegen.data.cells.arrow import from_numpy, from_texts
from rulegen.errors import RulegenError
from rulegen.model import Model
from rulegen.model.explanation import Reason
from rulegen.model.risk.reasons import RuleComponent
from rulegen.runtime.vector.results import BatchResult, Hits
from rulegen.runtime.vector.row_routing import Array


def check_reasons(model: Model, count: int) -> None:
    """Refuse a number of reasons that the model cannot give."""
    if not isinstance(count, int) or count < 0:
        raise RulegenError(f"`reasons` cannot be {count!r}", "It is a whole number, such as 3.")
    if count and model.points_table is None:
        raise RulegenError(
            "reasons come from a points table, and this model has none, or several",
            "That is a `sum` table of plain numbers: the only one, or the one called `points`. "
            "`--steps` gives the rules of any policy.",
        )


def build_reason_arrays(
    model: Model, result: BatchResult, decided: Array, count: int
) -> Iterator[pa.Array]:
    """Yield `count` columns of reasons from the largest loss, or one for each rule if fewer."""
    table = model.points_table
    assert table is not None
    components = model.points_components
    records_by_reason: dict[tuple[int, Reason], list[Array]] = {}
    for component in components:
        records_by_reason |= _group_by_reason(component, result.hits[table.name], result.size)
    ranked = sorted(records_by_reason, key=lambda key: (-key[1].points, key[0]))
    column_count = min(count, sum(len(component.indexes) for component in components))
    chosen = np.zeros((column_count, result.size), np.int32)
    filled = np.where(decided, 0, column_count)
    for number, key in enumerate(ranked, 1):
        records = np.concatenate(records_by_reason[key])
        records = records[filled[records] < column_count]
        chosen[filled[records], records] = number
        filled[records] += 1
    texts = from_texts([None, *(str(reason) for _, reason in ranked)])
    return (texts.take(from_numpy(row)) for row in chosen)


def _group_by_reason(
    component: RuleComponent, hits: Hits, record_count: int
) -> dict[tuple[int, Reason], list[Array]]:
    """Return the records for each rule index and reason. Equal matches are analysed once."""
    relevant = np.isin(hits.rules, component.indexes)
    records, rules = hits.records[relevant], hits.rules[relevant]
    order = np.lexsort((rules, records))
    records, rules = records[order], rules[order]
    columns = np.arange(len(records)) - np.searchsorted(records, records)
    # Each record's row lists the indexes of its rules, padded with -1.
    matches = np.full((record_count, columns.max(initial=0) + 1), -1, np.int32)
    matches[records, columns] = rules
    order = np.lexsort(matches.T)
    boundaries = np.flatnonzero(np.diff(matches[order], axis=0).any(axis=1)) + 1
    groups: dict[tuple[int, Reason], list[Array]] = {}
    for group in np.split(order, boundaries) if record_count else ():
        indexes = frozenset(matches[group[0]].tolist()) - {-1}
        for key in component.find_reasons(indexes).items():
            groups.setdefault(key, []).append(group)
    return groups
