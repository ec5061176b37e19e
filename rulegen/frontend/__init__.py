"""From a spec file or a table in memory to typed decisions that remember their lines.

The passes are imported lazily, so that a command which only reads a model file never imports NumPy.
"""

from typing import Any

lazy from msgspec.structs import replace

lazy from rulegen.frontend.passes.decisions import read_rule_set
lazy from rulegen.frontend.passes.infer import infer_types
lazy from rulegen.frontend.passes.parse import parse_spec
lazy from rulegen.frontend.passes.resolve import resolve_names
lazy from rulegen.frontend.rule_set_spec import RuleSetSpec


def read_spec(source: Any, /, **keys: Any) -> RuleSetSpec:
    """Return the typed rows of a spec of one table or one set of examples, before any compiling."""
    with parse_spec(source, **keys) as parsed:
        spec = infer_types(resolve_names(parsed, {}, {}))
    decision = spec.decisions[-1]  # Any others are the formulas that it derives.
    rows = read_rule_set(decision, spec, spec.create_scope())
    return replace(rows, notes=(*spec.notes, *rows.notes))
