"""The section of a sheet on the spec's test cases, and the rules that they cover."""

from collections.abc import Sequence
from typing import NamedTuple

from rulegen.analysis.cases.coverage import collect_covered_rules, list_coverage_tables
from rulegen.datatypes.formatting import format_truncated
from rulegen.language import _, join_sentences
from rulegen.model import Model
from rulegen.model.expectation import Expectation
from rulegen.render.sheets.panel import Panel
from rulegen.text import escape_controls

_MAX_LISTED_RULES = 100


class CaseSection(NamedTuple):
    summary: str
    coverage: Panel
    """It has no rows if the model has only formulas."""


def build_case_section(model: Model, expect: Sequence[Expectation]) -> CaseSection | None:
    """Return the section for `expect` and the functions' own cases, all of which have passed."""
    functions = model.functions.values()
    if not (case_count := len(expect) + sum(len(function.expect) for function in functions)):
        return None
    covered = collect_covered_rules(model, expect)
    covered |= {*collect_covered_rules(x.model, x.expect, x.name) for x in functions}
    rows, covered_count, rule_count = [], 0, 0
    for table in list_coverage_tables(model):
        rules = table.ruleset.rules
        used = [rule.id for rule in rules if table.get_key(rule) in covered]
        unused = [rule.id for rule in rules if table.get_key(rule) not in covered]
        title = table.name if table.function else table.ruleset.title
        rows.append((escape_controls(title), _format_ids(used), _format_ids(unused)))
        covered_count, rule_count = covered_count + len(used), rule_count + len(rules)
    sentences = [_("Test cases that passed: {n} of {n}.", n=f"{case_count:,}")]
    if rule_count:
        counts = {"n": f"{covered_count:,}", "total": f"{rule_count:,}"}
        sentences.append(_("Rules that they cover: {n} of {total}.", **counts))
    header = (_("decision"), _("covered"), _("not covered"))
    return CaseSection(join_sentences(sentences), Panel(_("Test cases"), header, tuple(rows)))


def _format_ids(rule_ids: Sequence[str]) -> str:
    return escape_controls(format_truncated(rule_ids, _MAX_LISTED_RULES)) or "—"
