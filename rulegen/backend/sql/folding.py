"""Folds a lone decision into one flat CASE: a WHEN that validates each input, then one per rule.

After those checks the rules can test the user's columns directly, so the result needs no steps.
It follows the rule list instead of the tree, since engines limit how deeply CASE can nest.
"""

from collections.abc import Iterable, Sequence
from functools import cache

from rulegen.analysis.cases.witnesses import get_region_table
from rulegen.backend.sql.columns import InputColumn
from rulegen.backend.sql.decisions import describe_gap
from rulegen.backend.sql.dialects import Dialect, escape_comment, group_operands
from rulegen.backend.sql.graph import Answers, Node
from rulegen.backend.sql.searches import is_searched
from rulegen.datatypes.types import TEXT, DataType
from rulegen.model import Model, SingleHit
from rulegen.model.quality.provenance import format_citation


def fold_lone_decision(
    model: Model, columns: Sequence[InputColumn], dialect: Dialect
) -> Answers | None:
    """Return the answers as flat CASEs, or None unless one rule selects them from constants."""
    ruleset = get_region_table(model)
    if model.preconditions or any(column.lists for column in model.input_columns.values()):
        return None
    # A CASE whose results are all NULL would have no type.
    if not ruleset or not all(outcome.values for outcome in ruleset.outcomes):
        return None
    if is_searched(ruleset):
        return None
    branches, rules = _format_branches(ruleset, columns), ruleset.rules
    has_gap_branch = ruleset.has_gaps and all(rule.region for rule in rules)
    checks = {f"  WHEN {column.format_invalid_test()}": column for column in columns}
    guards = [f"{check} THEN NULL" for check in checks]

    def list_rule_lines(results: Iterable[str], in_gap: str = "NULL") -> list[str]:
        lines = [branch + result for branch, result in zip(branches, results, strict=False)]
        return [*lines, f"\n  -- No rule applies\n  ELSE {in_gap}"] if has_gap_branch else lines

    def build_answer(type: DataType, values: Sequence[str]) -> Node:
        if not columns:
            return Node(values[0], type)
        lines = ["  -- Values that are not allowed", *guards, *list_rule_lines(values)]
        return _build_case(type, lines)

    outcomes = {}
    for heading, name in model.columns.items():
        index = ruleset.results.index(model.variables[name])
        values = (ruleset.outcomes[index].to_value(rule.result.labels[index]) for rule in rules)
        literals = [*map(dialect.format_literal, values)]
        outcomes[heading] = build_answer(model.static_types[name].type, literals)
    reasons = [f"{check}\n    THEN {column.format_reason()}" for check, column in checks.items()]
    if has_gap_branch and not ruleset.blank_in_gaps:
        message = dialect.format_text(describe_gap(model, ruleset))
        reasons += list_rule_lines(["NULL"] * len(rules), message)
    rule_ids = build_answer(TEXT, [dialect.format_text(rule.id) for rule in rules])
    return Answers(outcomes, [rule_ids], _build_case(TEXT, reasons))


def _format_branches(ruleset: SingleHit, columns: Sequence[InputColumn]) -> list[str]:
    """Return each rule's comment and WHEN, without the result. The list ends at the first ELSE."""
    by_name = {column.attribute.name: column for column in columns}
    list_tests = cache(lambda name, values: by_name[name].list_tests(values))
    branches: list[str] = []
    for rule in ruleset.rules:
        comment = f"\n  -- {escape_comment(format_citation([rule]))}"
        tests = [*list_tests(name, values) for name, values in rule.region.items()]
        if not tests:
            return [*branches, f"{comment}\n  ELSE "]
        condition = "\n    AND ".join(group_operands(tests, " AND "))
        branches.append(f"{comment}\n  WHEN {condition}\n    THEN ")
    return branches


def _build_case(type: DataType, lines: Sequence[str]) -> Node:
    return Node("\n".join(["CASE", *lines, "END"]) if lines else "NULL", type)
