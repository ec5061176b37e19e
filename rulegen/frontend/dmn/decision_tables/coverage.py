"""A conservative test for gaps in a table, for use before the policy's inputs are known."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from rulegen.datatypes.types import NUMBER, DataType, get_type_of
from rulegen.expr.ir import COMPARISONS
from rulegen.expr.parsing.syntax import AstNode, is_null, list_comparisons
from rulegen.frontend.dmn.decision_tables.cells import get_constant
from rulegen.frontend.dmn.graph import Column, Graph, TableStep

MAX_RULE_SETS = 10_000
_COMPARISONS = COMPARISONS | {"=": COMPARISONS["=="]}

Limits = list[tuple[str, Any]]
"""The operators and constants of the comparisons that make up one unary test."""


def covers_non_null_inputs(step: TableStep, graph: Graph) -> bool:
    """Return whether the constant cells of `step` show that a rule matches any non-null inputs."""
    rule_sets = {(1 << len(step.rules)) - 1}
    for column in step.inputs:
        masks = _compute_rule_masks(column, graph)
        rule_sets = {rule_set & mask for rule_set in rule_sets for mask in masks}
        if 0 in rule_sets or len(rule_sets) > MAX_RULE_SETS:
            return step.has_unconditional_rule
    return True


def _compute_rule_masks(column: Column, graph: Graph) -> set[int]:
    """Return a bit mask of the matching rules for each class of equivalent values of `column`."""
    unconditional_mask, cell_masks = 0, dict[AstNode, int]()
    for index, entry in enumerate(column.cells):
        if entry:
            cell_masks[entry.syntax] = cell_masks.get(entry.syntax, 0) | 1 << index
        else:
            unconditional_mask |= 1 << index
    cells = {cell: tests for cell in cell_masks if (tests := _parse_cell(cell)) is not None}
    constants = {value for tests in cells.values() for limits in tests for _, value in limits}
    samples = _get_output_constants(column, graph) or _create_samples(constants, column.type)
    if len({type(value) for value in (*constants, *samples)}) > 1:
        return {unconditional_mask}
    masks = set()
    for sample in samples:
        mask = unconditional_mask
        for cell, tests in cells.items():
            passes = (all(_COMPARISONS[sign](sample, end) for sign, end in test) for test in tests)
            if any(passes) != (cell.operator == "not"):
                mask |= cell_masks[cell]
        masks.add(mask)
    return masks


def _parse_cell(cell: AstNode) -> list[Limits] | None:
    """Return the tests of `cell` other than `null`, or None unless they have only constants."""
    tests = [
        [(sign, _encode_constant(operand)) for sign, operand in list_comparisons(test)]
        for test in cell.operands
        if not is_null(test)
    ]
    is_constant = all(
        value is not None and (sign in {"=", "!="} or isinstance(value, float))
        for limits in tests
        for sign, value in limits
    )
    return tests if is_constant else None


def _encode_constant(syntax: AstNode) -> Any:
    """Return a constant, with a date or a time as a number, or None for any other `syntax`."""
    type = get_type_of(value := get_constant(syntax))
    return float(type.encode(value) or 0) if type.is_temporal else value


def _get_output_constants(column: Column, graph: Graph) -> set[Any]:
    """Return the values of `column` if it is an output of another table that has only constants."""
    source = graph.owners.get(column.name)
    if not isinstance(source, TableStep) or source.hit_policy in {"sum", "count"}:
        return set()
    entries = filter(None, source.outputs[source.results.index(column.name)].cells)
    values = {_encode_constant(entry.syntax) for entry in entries if not is_null(entry.syntax)}
    return set() if None in values else values


def _create_samples(constants: Iterable[Any], column_type: DataType | None) -> set[Any]:
    """Return each of `constants`, and a value from each interval that they delimit."""
    samples = set(constants)
    if samples and all(isinstance(value, bool) for value in samples):
        return {True, False}
    if not samples or not all(isinstance(value, float) for value in samples):
        return {*samples, ""}  # `get_constant` never returns the empty string.
    if column_type and column_type.is_ordered and column_type is not NUMBER:
        return {value // 1 + offset for value in samples for offset in (-1, 0, 1)}
    bounds = [float("-inf"), *sorted(samples), float("inf")]
    return samples | {(low + high) / 2 for low, high in pairwise(bounds)}
