"""Takes many records through a model's decisions."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, cast

import numpy as np

from rulegen.datatypes.types import BOOLEAN
from rulegen.expr.comparison import Comparison
from rulegen.expr.ir import Intrinsic
from rulegen.model import (
    Decision,
    ForEach,
    FormulaDecision,
    Model,
    MultiHit,
    RuleSet,
    SingleHit,
    cache_per_model,
)
from rulegen.runtime.vector.columns import (
    Column,
    ListColumn,
    encode_column,
    merge_pieces,
    take,
    to_rule_codes,
)
from rulegen.runtime.vector.matching import GAP, RuleMatcher
from rulegen.runtime.vector.results import PRECONDITIONS, BatchResult, Hits, ItemResult
from rulegen.runtime.vector.row_routing import Array, mask_values

_MAX_CACHED_MASKS = 64
"""Rules repeat their tests, but a mask for each of thousands would fill the memory."""


def run_model(
    model: Model, inputs: Mapping[str, Column], size: int, active: Any = np.True_
) -> BatchResult:
    """Decide `size` records. Those outside the mask `active` get arbitrary values."""
    batch = BatchResult(inputs, size, active)
    for task in model.schedule:
        if isinstance(task, Decision):
            _run_decision(model, task, batch)
        else:
            holds = batch.compute(PRECONDITIONS, task.formula.term, BOOLEAN) > 0
            batch.refuse(PRECONDITIONS, task.message, ~holds)
            batch.active = batch.active & holds
    return batch


def _run_decision(model: Model, decision: Decision, batch: BatchResult) -> None:
    if isinstance(decision, FormulaDecision):
        parts = zip(decision.results, decision.terms, decision.static_types, strict=True)
        batch.columns |= {
            result.name: batch.compute(decision.name, term, kind.data_type)
            for result, term, kind in parts
        }
    elif isinstance(decision, ForEach):
        _run_for_each(model, decision, batch)
    elif isinstance(decision, SingleHit):
        _run_single_hit(model, decision, batch)
    elif isinstance(decision, MultiHit):
        _run_multi_hit(model, decision, batch)


def _run_for_each(model: Model, decision: ForEach, batch: BatchResult) -> None:
    name, body = decision.name, decision.body
    items = batch.item_results[name] = batch.bind_items(name, decision.iteration, body.parameters)
    _run_decision(model, body, items)
    for result in decision.results:
        column = items.columns[result.name]
        batch.columns[result.name] = ListColumn.from_lengths(items.lengths, column)
    if hits := items.hits.get(name):
        batch.hits[name] = Hits(items.records.take(hits.records), hits.rules)
    batch.add_refusals(name, _locate_refusals(items))


def _run_single_hit(model: Model, ruleset: SingleHit, batch: BatchResult) -> None:
    rules = _get_matcher(model, ruleset.name)(_compute_codes(ruleset, batch), batch.size)
    records = np.flatnonzero(rules != GAP)
    batch.hits[ruleset.name] = Hits(records, rules.take(records))
    _refuse_gap(model, ruleset, batch, rules == GAP)
    batch.columns |= dict(_compute_outcomes(ruleset, batch, Hits(np.arange(batch.size), rules)))


def _run_multi_hit(model: Model, ruleset: MultiHit, batch: BatchResult) -> None:
    lists = _list_rules_by_record(ruleset, _compute_codes(ruleset, batch), batch.size)
    hits = batch.hits[ruleset.name] = Hits(lists.records, lists.items)
    outcomes = _compute_outcomes(ruleset, batch, hits)
    batch.columns |= {name: lists._replace(items=items) for name, items in outcomes}
    rows = None
    if ruleset.has_gaps:
        _refuse_gap(model, ruleset, batch, lists.lengths == 0)
        rows = np.flatnonzero(lists.lengths)
    for i, total in enumerate(ruleset.aggregates):
        type = ruleset.static_types[i].type
        column = batch.compute(ruleset.name, total.nullable_value, type, rows)
        if rows is not None:
            column = merge_pieces(np.full(batch.size, np.nan), [(rows, column)])
        batch.columns[ruleset.results[i].name] = column


def _refuse_gap(model: Model, ruleset: RuleSet, batch: BatchResult, records: Array) -> None:
    if ruleset.gaps != "blank":
        owner = f" of `{ruleset.name}`" if model.linked else ""
        case = "item" if isinstance(batch, ItemResult) else "row"
        batch.refuse(ruleset.name, f"no rule{owner} covers this {case}", records)


@cache_per_model
def _get_matcher(model: Model, name: str) -> RuleMatcher:
    return RuleMatcher(cast(SingleHit, model.decisions[name].innermost))


def _locate_refusals(items: ItemResult) -> dict[int, str]:
    """Return, by outer record, the reason of its first refused item, after that item's path."""
    starts, reasons = items.lengths.cumsum() - items.lengths, dict[int, str]()
    for index, reason in sorted(items.reasons.items()):
        if (record := int(items.records[index])) not in reasons:
            path = f"{items.source}[{index - starts[record]}]"
            is_nested = reason.startswith(f"{items.source}.")
            suffix = reason.removeprefix(items.source) if is_nested else f": {reason}"
            reasons[record] = path + suffix
    return reasons


def _list_rules_by_record(ruleset: MultiHit, codes: Mapping[str, Array], size: int) -> ListColumn:
    """Return each record's list of the indexes of the rules that apply to it."""
    get_mask = lru_cache(_MAX_CACHED_MASKS)(lambda name, x: mask_values(codes[name], x))
    all_rows, lengths, matches = np.ones(size, bool), np.zeros(size, np.int32), []
    for rule in ruleset.rules:
        mask = lengths == 0 if rule is ruleset.default else all_rows
        for test in rule.region.items():
            mask = mask & get_mask(*test)
        records = np.flatnonzero(mask)
        matches.append((records, lengths.take(records)))
        lengths += mask
    lists = ListColumn.from_lengths(lengths.astype(np.intp), np.empty(lengths.sum(), np.int32))
    for index, (records, offsets) in enumerate(matches):
        lists.items[lists.starts.take(records) + offsets] = index
    return lists


def _compute_codes(ruleset: RuleSet, batch: BatchResult) -> dict[str, Array]:
    return {
        name: batch.compute(ruleset.name, attribute.formula.term, BOOLEAN)
        if isinstance(attribute, Comparison)
        else to_rule_codes(attribute, batch.columns[name])
        for name, attribute in ruleset.by_name.items()
    }


def _compute_outcomes(
    ruleset: RuleSet, batch: BatchResult, hits: Hits
) -> Iterator[tuple[str, Any]]:
    """Yield the name of each result, and its value for each of `hits`. A GAP gives blank."""
    for i, kind in enumerate(ruleset.row_types):
        terms = [ruleset.result_terms[rule.result][i] for rule in ruleset.rules]
        labels = [term.value if term.operator is Intrinsic.CONSTANT else None for term in terms]
        column, pieces = take(encode_column(kind.data_type, [*labels, None]), hits.rules), []
        for index, term in enumerate(terms):
            if term.operator is not Intrinsic.CONSTANT and (mask := hits.rules == index).any():
                values = batch.compute(ruleset.name, term, kind.data_type, hits.records[mask])
                pieces.append((mask, values))
        yield ruleset.results[i].name, merge_pieces(column, pieces) if pieces else column
