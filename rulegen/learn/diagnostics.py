"""Warnings about learned rules: contradictions, a neglected outcome and target leakage."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from rulegen.data.cells.scalars import build_name_matcher, quote
from rulegen.datatypes.formatting import format_count, format_list, format_value
from rulegen.frontend.rule_set_spec import Examples, RuleSetSpec
from rulegen.frontend.settings import NOISE_TOLERANT_METHODS
from rulegen.language import SheetWarning
from rulegen.learn.dataset.cases import Cases, sum_by_group
from rulegen.learn.dataset.folds import sample_cases
from rulegen.learn.size_limits import MAX_UNSAMPLED_ROWS
from rulegen.model import Rule
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.runtime.vector.row_routing import Array, find_buckets

_MAX_NOTES = 5
_MIN_RECALL = 0.2
"""A lower recall of the rarest outcome gets a warning."""
_LEAK_ERROR_SHARE = 0.05
"""A column is suspect if it leaves at most this share of the baseline's errors."""


def describe_contradictions(
    spec: RuleSetSpec, examples: Examples, groups: list[Array], noisy: bool
) -> Iterator[str]:
    """Yield notes on `groups` of rows with equal inputs. If `noisy`, many get one summary."""
    first_rows = np.array([group.min() for group in groups])
    notes = []
    for rows in (np.sort(groups[i]) for i in np.argsort(first_rows)[:_MAX_NOTES]):
        labels, first_indexes = np.unique(examples.labels[rows], return_index=True)
        listed = np.argsort(first_indexes)[:_MAX_NOTES]
        lines = format_list([str(examples.lines[rows[first_indexes[i]]]) for i in listed], "and")
        outcomes = ", ".join(format_value(spec.outcomes[0].values[labels[i]]) for i in listed)
        if noisy and len(groups) > _MAX_NOTES:
            yield (
                f"Examples contradict each other in {len(groups):,} places, first on lines {lines}."
                " Contradictions are settled by majority."
            )
            return
        more = f" ({len(rows):,} rows have these inputs)" if len(rows) > len(listed) else ""
        notes.append(f"{examples.file}: lines {lines} contradict each other: {outcomes}{more}.")
    if len(groups) > _MAX_NOTES:
        rest = format_count(len(groups) - _MAX_NOTES, "more place")
        notes.append(f"Examples contradict each other in {rest}.")
    if notes:
        yield from (*notes, "Contradictions are settled by majority.")


def find_warnings(
    spec: RuleSetSpec, cases: Cases, rules: Sequence[Rule], origin: LearnedOrigin
) -> Iterator[SheetWarning]:
    """Yield what is suspect in `rules` that were learned from noisy `cases`."""
    if origin.method not in NOISE_TOLERANT_METHODS or len(cases.outcomes) < 2:
        return
    if origin.covers_all_inputs and not origin.missed:
        return
    totals = cases.label_counts
    rare = cases.outcomes[int(totals.argmin())]
    correct = sum(rule.correct or 0 for rule in rules if rule.outcome == rare)
    recall = correct / cases.to_example_count(totals.min())
    if recall < _MIN_RECALL and cases.grades is None:  # A rare grade is seldom a median.
        share = SheetWarning("no example")
        if recall:
            share = SheetWarning("only {share} of the examples", share=f"{recall:.0%}")
        remedy = SheetWarning("To give it more weight, pass `--costs balanced`.")
        if len(totals) == 2:
            flag = quote(f"--risk {format_value(rare)}")
            remedy = SheetWarning("To rank cases by its chance, pass {flag}.", flag=flag)
        yield SheetWarning(
            "The rules find {share} of {outcome}, the rarest outcome. {remedy}",
            share=share,
            outcome=format_value(rare),
            remedy=remedy,
        )
    if origin.missed < _LEAK_ERROR_SHARE * cases.to_example_count(totals.sum() - totals.max()):
        yield from (describe_leak(spec, name) for name in find_leaks(cases, rules))


def find_leaks(cases: Cases, rules: Sequence[Rule]) -> Iterator[str]:
    """Yield each attribute that alone nearly determines the outcome, at the edges of `rules`."""
    edges: dict[str, set[float]] = defaultdict(set)
    for rule in rules:
        for name, values in rule.region.items():
            edges[name].update(values.edges)
    if len(cases.rows) > MAX_UNSAMPLED_ROWS:
        cases = sample_cases(cases, MAX_UNSAMPLED_ROWS).drop_held_out()
    width, total = len(cases.outcomes), cases.counts.sum()
    baseline_errors = total - cases.label_counts.max()
    for name, limits in edges.items():
        bins = find_buckets(cases.columns[name], sorted(limits)).astype(np.intp)
        counts = sum_by_group(bins * width + cases.labels, cases.counts, (len(limits) + 2) * width)
        errors = total - counts.reshape(-1, width).max(axis=1).sum()
        if errors < _LEAK_ERROR_SHARE * baseline_errors:
            yield name


def describe_leak(spec: RuleSetSpec, column: str) -> SheetWarning:
    if not build_name_matcher(spec.header)(column):
        return SheetWarning(
            "{column} all but gives the outcome away. If it is only known after the outcome is, "
            "remove it from `derive`, or from this decision's `attributes`.",
            column=quote(column),
        )
    return SheetWarning(
        "{column} all but gives the outcome away. If it is only known after the outcome is, "
        "`ignore` it.",
        column=quote(column),
    )
