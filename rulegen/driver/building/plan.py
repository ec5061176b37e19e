"""What a build is to write, and what from, whether it starts from a spec or a Model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from rulegen.driver.building.targets import resolve_targets
from rulegen.driver.compilation.result import MEASURE_OPTIONS, CompileResult, apply_measure_key
from rulegen.driver.public_model import PublicModel
from rulegen.errors import RulegenError
from rulegen.frontend.keys import Keys
from rulegen.frontend.output_name import choose_module_name
from rulegen.model import Model
lazy from rulegen.frontend.passes.parsed import ParsedSpec


class BuildPlan(Struct, frozen=True):
    """The targets, and what the build must know of the spec, if there is one."""

    targets: Sequence[str]
    path: Path | None = None
    files: tuple[Path, ...] = ()

    @classmethod
    def from_spec(cls, spec: ParsedSpec) -> Self:
        targets = spec.keys.get_names("targets") if "targets" in spec.keys.values else None
        return cls(resolve_targets(targets, spec.location), spec.path, spec.files)


def plan_model_build(
    model: Model,
    name: str | None = None,
    title: str | None = None,
    targets: Sequence[str] | str | None = None,
    language: str | None = None,
    **others: Any,
) -> tuple[BuildPlan, CompileResult]:
    """Plan the build of a compiled `model`. `others` may hold only the keys of `measure`."""
    if refused := others.keys() - {"measure", *MEASURE_OPTIONS}:
        problem = f"`{min(refused)}` applies to a spec, and this is a Model"
        remedy = "A Model takes only `name`, `title`, `language`, `targets` and `measure`."
        raise RulegenError(problem, remedy)
    name, notes = choose_module_name(name, model.name, None)
    plan = BuildPlan(resolve_targets([targets] if isinstance(targets, str) else targets))
    renamed = PublicModel.from_model(replace(model, name=name, title=title or model.title))
    compiled = CompileResult(renamed.in_language(language), tuple(notes), ())
    return plan, apply_measure_key(compiled, Keys().update(others), None)
