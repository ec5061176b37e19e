"""What compiling a spec gives, with the figures of its key `measure`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rulegen.datatypes import Attribute
from rulegen.driver.public_model import PublicModel
from rulegen.errors import Finding, RulegenError
from rulegen.export.evidence import remove_stale_warnings
from rulegen.frontend.keys import Keys
from rulegen.model import Model
from rulegen.model.expectation import Expectation
lazy from rulegen.driver.compilation.measurement import measure_model

MEASURE_OPTIONS = "against", "measure_weight", "measure_count", "measure_invalid"


class CompileResult(NamedTuple):
    """A spec's Model, with the notes and warnings from compiling it."""

    model: PublicModel
    notes: tuple[str, ...] = ()
    warnings: tuple[Finding, ...] = ()
    outcome_guessed: bool = False
    expect: tuple[Expectation, ...] = ()
    case_count: int = 0
    """The cases that ran. `expect` lacks those on decisions that the model leaves out."""
    whole: Model | None = None
    """`model` with the decisions that nothing uses, of which a case may expect results too."""
    cases: tuple[Expectation, ...] = ()
    """All those of the spec, but for its functions' own."""


def apply_measure_key(
    compiled: CompileResult, keys: Keys, spec_path: Path | None, declared: Sequence[Attribute] = ()
) -> CompileResult:
    """Return `compiled` with its model measured, if `keys` has `measure`."""
    if "measure" in keys.values:
        model, notes = measure_model(compiled.model, keys, spec_path, declared)
        return compiled._replace(
            model=model, notes=(*remove_stale_warnings(compiled.notes), *notes)
        )
    for key in MEASURE_OPTIONS:
        if key in keys.values and keys.locations[key] is None:  # A spec may keep it for later.
            problem = f"`{key}` applies to the rows of `measure`, and there are none"
            raise RulegenError(problem, "Name them, as in `--measure rows.csv`.")
    return compiled
