"""Adds a table to the graph as steps that return what the file's engine returns."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import AstNode, is_null, make_literal, make_node
from rulegen.frontend.dmn.decision_tables.cells import get_constant
from rulegen.frontend.dmn.engines import Engine, is_portable_ranking
from rulegen.frontend.dmn.feel.guards import make_empty_test
from rulegen.frontend.dmn.graph import (
    Column,
    Entry,
    Graph,
    TableStep,
    Value,
    create_unsupported_error,
)

AGGREGATIONS = {"sum", "count", "min", "max"}


def add_table(graph: Graph, step: TableStep, engine: Engine, dmn_hit_policy: str) -> Value:
    """Add `step`, whose hit policy the file calls `dmn_hit_policy`, and return its result."""
    step = _remove_empty_outputs(_apply_defaults(graph, step, engine), engine)
    if engine.compares_ranks_as_text and step.hit_policy in {"priority", "output order"}:
        step = _sort_by_text_ranks(step)
    returns_null = dmn_hit_policy in engine.null_without_match
    if step.hit_policy == "count":
        return _add_count(graph, step, engine, returns_null)
    if step.returns_list and not step.has_unconditional_rule:
        if not any(output.default for output in step.outputs):
            step = replace(step, without_match="null" if returns_null else "list")
        elif engine.defaults == "unwrapped":
            step = replace(step, without_match="default")
    return graph.add_table(step)


def _apply_defaults(graph: Graph, step: TableStep, engine: Engine) -> TableStep:
    """Return `step` without the default outputs that `engine` ignores."""
    default_count = sum(output.default is not None for output in step.outputs)
    is_partial = 0 < default_count < len(step.outputs)
    if engine.defaults == "unwrapped" and is_partial and default_count == 1:
        problem = f"{engine.name} returns the only default output in place of all the outputs"
        remedy = "Give every output a default, which may be `null`."
        raise RulegenError(problem, remedy, step.element.location)
    if engine.defaults == "ignored" and default_count:
        reason = "has none"
    elif engine.defaults == "all or none" and is_partial:
        reason = "applies them only if every output has one"
    else:
        return step
    note = f"Ignored the default outputs of {quote(step.name)}, as {engine.name} {reason}."
    graph.notes.append(note)
    return replace(step, outputs=tuple(replace(output, default=None) for output in step.outputs))


def _remove_empty_outputs(step: TableStep, engine: Engine) -> TableStep:
    """Return a multiple-hit table of one output without the rules that `engine` skips."""
    if step.outputs[1:] or not (step.returns_list or step.hit_policy in AGGREGATIONS):
        return step
    output = step.outputs[0]
    if engine.skips_empty_outputs and output.filled_indexes:
        return step.select_rules(output.filled_indexes)
    empty_entry = next((entry for entry in output.cells if entry and entry.is_empty), None)
    if empty_entry and step.hit_policy in AGGREGATIONS:
        construct = "an empty output in a table that aggregates"
        raise create_unsupported_error(construct, empty_entry.location)
    return step


def _add_count(graph: Graph, step: TableStep, engine: Engine, returns_null: bool) -> Value:
    """Add a COUNT table. rulegen's `count` counts rules, and returns 0 if none matches."""
    (output,) = step.outputs
    entries = [entry.syntax for entry in output.cells if entry]
    if engine.counts_distinct_outputs and entries[1:]:
        if not all(map(_is_constant, entries)):
            construct = f"COUNT of computed outputs, of which {engine.name} counts the distinct"
            raise create_unsupported_error(f"{construct} values", step.element.location)
        if len(set(entries)) < len(entries):
            return _add_distinct_count(graph, step, entries)
    if output.default.syntax == make_literal(0.0) if output.default else not returns_null:
        return graph.add_table(replace(step, outputs=(replace(output, default=None),)))
    ones = tuple(Entry(make_literal(1.0), rule.location) for rule in step.rules)
    summand = replace(output, type=None, allowed=None, cells=ones)
    return graph.add_table(replace(step, hit_policy="sum", outputs=(summand,)))


def _add_distinct_count(graph: Graph, step: TableStep, entries: Sequence[AstNode]) -> AstNode:
    """Add a table that collects the outputs, and a formula that counts the distinct `entries`."""
    (output,) = step.outputs
    name = graph.reserve_name(f"{step.name} outputs")
    collected = replace(output, name=name, default=None)
    items = graph.add(replace(step, name=name, hit_policy="collect", outputs=(collected,)))
    one, zero = make_literal(1.0), make_literal(0.0)
    tests = (make_node("list contains", items, value) for value in dict.fromkeys(entries))
    total = make_node("sum", *(make_node("if", test, one, zero) for test in tests))
    if output.default:
        total = make_node("if", make_empty_test(items), output.default.syntax, total)
    return graph.add_formula(step.name, total, step.element)


def _is_constant(syntax: AstNode) -> bool:
    return syntax.operator == "constant" or get_constant(syntax) is not None


def _sort_by_text_ranks(step: TableStep) -> TableStep:
    """Return `step` with its rules in Camunda 8's order, unless that is the standard's order."""
    ranked = [(output, output.allowed) for output in step.outputs if output.allowed]
    if all(
        output.element.find("outputValues")
        and is_portable_ranking(map(get_constant, allowed.syntax.operands))
        for output, allowed in ranked
    ):
        return step
    sort_keys = ["".join(ranks) for ranks in zip(*map(_get_text_ranks, step.outputs), strict=True)]
    step = step.select_rules(sorted(range(len(sort_keys)), key=sort_keys.__getitem__))
    return replace(step, hit_policy="collect" if step.returns_list else "first")


def _get_text_ranks(output: Column) -> list[str]:
    """Return the index of each entry in the output values, or `_`, which sorts after digits."""
    values = output.element.find("outputValues")
    items = values.find_text("text").split(",") if values else []
    words = (re.sub("[\"']", "", item.strip()) for item in items)
    indexes = {word: str(index) for index, word in enumerate(words)}
    ranks = []
    for entry in filter(None, output.cells):
        if indexes and not _is_constant(entry.syntax):
            raise create_unsupported_error("a computed output that has a priority", entry.location)
        value = None if is_null(entry.syntax) else entry.syntax.value
        if isinstance(value, float):
            value = repr(value).removesuffix(".0")
        ranks.append(indexes.get(value, "_") if isinstance(value, str) else "_")
    return ranks
