"""The internals that several test files need, for behaviour that no public function shows.

`rulegen.build` proves only the module that it emits, so mutants need the verifier itself.
"""

from rulegen.datatypes import regions
from rulegen.driver.building import targets
from rulegen.render.sheets.rules import format_result
from rulegen.render.sheets.sheet import get_sheet
from rulegen.verify.prover import prove_module, prove_rules

__all__ = [
    "StepLimitExceededError",
    "emit_source",
    "format_rule_result",
    "generate_matching_record",
    "get_sheet",
    "prove_module",
    "prove_rules",
]

StepLimitExceededError = regions.StepLimitExceededError


def emit_source(model, target="python"):
    """Return the main file of `target`, without the proof that `rulegen.build` runs."""
    return next(iter(targets.emit_target(model, target).values()))


def format_rule_result(model, rule_id):
    """Return the result of a rule of a single table as its sheet shows it."""
    (table,) = model.rulesets
    return format_result(table, table.by_id[rule_id].result)


def generate_matching_record(model, rule):
    """Return a valid record that satisfies the conditions of `rule`."""
    return regions.generate_example(rule.region, model.attributes)
