"""Compiles and checks each function of a spec as a policy of its own, before any caller."""

from collections.abc import Mapping
from pathlib import Path

from rulegen.data import limits
from rulegen.driver.compilation.decisions import compile_decisions
from rulegen.driver.compilation.validation import validate_model
from rulegen.frontend.passes.inclusion import add_functions
from rulegen.frontend.passes.infer import SpecFunctions, infer_types
from rulegen.frontend.passes.parameters import sort_by_calls
from rulegen.frontend.passes.parsed import ParsedSpec
from rulegen.frontend.passes.resolve import resolve_names
from rulegen.model import Function, Model
from rulegen.model.functions import count_calls


def compile_functions(
    parsed: ParsedSpec, models: Mapping[Path, Model], evaluate: bool
) -> SpecFunctions:
    """Return the functions of `parsed`, given the model of each path that it includes."""
    # What a function gives is not known yet. It matters only to tables and to `for_each`.
    names = {function.name: function.name for function in parsed.functions}
    resolved = {spec.name: resolve_names(spec, models, names) for spec in parsed.functions}
    compiled = SpecFunctions({})
    for spec in sort_by_calls(resolved):
        typed = infer_types(spec, SpecFunctions(compiled.by_name))
        assert spec.parsed.function is not None
        name, (keys, location) = spec.parsed.name, spec.parsed.function
        unchecked = compile_decisions(typed, evaluate, None, None)
        limits.CALLS.check(count_calls(unchecked.model), location, name)
        result = validate_model(unchecked, checks_cases=False)
        model = result.model
        label, note = (keys.get(key, "") for key in ("title", "note"))
        function = Function(name, model, label, note, result.expect)
        # A note that is also a warning for the sheets must keep its type.
        sheet_warnings = {str(warning): warning for warning in model.warnings}
        notes = (sheet_warnings.get(text, text) for text in result.notes)
        compiled = SpecFunctions(
            add_functions(
                compiled.by_name, (*model.functions.values(), function), spec.parsed.decisions[0]
            ),
            (*compiled.diagnostics, *notes, *result.warnings),
            compiled.case_count + result.case_count,
        )
    return compiled
