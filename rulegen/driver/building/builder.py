"""`rulegen build`: read, learn or compile, emit, prove, and only then write."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.datatypes.formatting import format_truncated
from rulegen.driver.building import targets
from rulegen.driver.building.manifest import (
    BuildManifest,
    EarlierOutput,
    PreviousBuild,
    compute_digest,
    describe_other_owner,
    get_output_directory,
    read_digest,
    render_model_file,
)
from rulegen.driver.building.plan import BuildPlan, plan_model_build
from rulegen.driver.compilation.result import CompileResult
from rulegen.driver.models import analyze_spec, compile_spec, load_warm_start
from rulegen.driver.public_model import PublicModel
from rulegen.errors import Finding, FindingsError, RulegenError, SourceLocation
from rulegen.files import AnyPath, is_among, remove_stale_temp_files, write_all
from rulegen.memory import disable_gc
from rulegen.model import Model
from rulegen.verify.prover import prove_module, prove_rules
lazy from rulegen.render.sheets import custom

OUT_OF_DATE = (
    "is left from an earlier build, and is out of date. Build its target again, or delete it."
)


class Build(Struct, frozen=True):
    """What a build made."""

    model: PublicModel
    files: tuple[Path, ...]
    notes: tuple[str, ...]
    warnings: tuple[Finding, ...]
    outcome_guessed: bool = False
    """Whether the last column was taken for the outcome, as nothing named one."""
    case_count: int = 0
    """The cases under `expect` that ran, all of which passed."""


def build(
    source: Any,
    /,
    out: AnyPath | None = None,
    *,
    force: bool = False,
    templates: AnyPath | None = None,
    progress: Any = None,
    start: Model | AnyPath | None = None,
    **keys: Any,
) -> Build:
    """Build a spec, or a Model, into the directory `out`: by default `generated/` beside the spec.

    Other keywords are spec keys. Raise FindingsError for a fault in the rules, and RulegenError
    for input that cannot be used; either way, no file is changed. With `start`, a Model or a model
    file, its learned rules are changed only as far as the examples justify.
    """
    warm_start = load_warm_start(start)
    if isinstance(source, Model):
        model_keys = keys | {"start": start} if warm_start else keys
        plan, compiled = plan_model_build(source, **model_keys)
    else:
        spec = analyze_spec(source, keys, evaluate=True)
        plan = BuildPlan.from_spec(spec.parsed)
        compiled = compile_spec(spec, evaluate=True, progress=progress, start=warm_start)
    model, directory = compiled.model, get_output_directory(plan.path, out)
    files = emit_verified_files(compiled, plan, templates)

    previous = PreviousBuild.find(directory, plan.path, model)
    manifest = BuildManifest.create(plan.path, files, keys, templates, previous)
    files |= render_model_file(model, replace(manifest, start=warm_start))
    changed = select_changed_files(directory, files)
    _check_overwrites(plan, templates, directory, changed, previous, force)
    write_all(directory, {n: c.encode() if isinstance(c, str) else c for n, c in changed.items()})
    remove_stale_temp_files(directory / name for name in [*files, *manifest.earlier])

    stale = (f"{path} {OUT_OF_DATE}" for path in find_stale_outputs(directory, manifest, compiled))
    notes = (*compiled.notes, *stale, *(_list_dmn_notes(model) if "dmn" in plan.targets else ()))
    paths, warnings = tuple(directory / name for name in files), compiled.warnings
    return Build(model, paths, notes, warnings, compiled.outcome_guessed, compiled.case_count)


def select_changed_files(directory: Path, files: targets.Files) -> targets.Files:
    """Return the `files` whose content is not in `directory` already."""
    return {n: c for n, c in files.items() if read_digest(directory / n) != compute_digest(c)}


def _list_dmn_notes(model: Model) -> Iterator[str]:
    """Name the inputs that the DMN file reads otherwise than the other targets do."""
    if names := [quote(a.name) for a in model.attributes if a.is_normalized]:
        yield (
            f"A DMN engine compares {format_truncated(names, 5)} exactly, and takes a padded or "
            "differently cased value for an unlisted one. Normalize such text before the engine "
            "gets it."
        )


def find_stale_outputs(
    directory: Path, manifest: BuildManifest, compiled: CompileResult
) -> Iterator[Path]:
    """Yield the files of targets that are no longer built, if a rebuild would change them."""
    model = compiled.model
    names = [name for name in manifest.earlier if not targets.is_editable(name)]
    current = targets.emit_earlier_files(model, names, compiled.expect)
    for name in names:
        if (digest := read_digest(directory / name)) is None:
            continue
        if name in current:
            is_stale = digest != compute_digest(current[name])
        else:  # A user's template gave it, so only its rules can be compared.
            is_stale = EarlierOutput(digest, model.fingerprint) != manifest.earlier[name]
        if is_stale:
            yield directory / name


@disable_gc()
def emit_verified_files(
    compiled: CompileResult, plan: BuildPlan, templates: AnyPath | None
) -> targets.Files:
    """Return the text of each target's files, once the model's Python module is proved."""
    model = compiled.model
    module = targets.emit_target(model, "python")
    if failure := prove_rules(model) or prove_module(module[f"{model.name}.py"].encode(), model):
        message = f"the proof failed: {failure}"
        remedy = "This is a fault in rulegen, and nothing was written. Please report it."
        raise FindingsError([Finding(kind="proof", message=message, remedy=remedy)])
    others = [target for target in plan.targets if target != "python"]
    files = module if "python" in plan.targets else {}
    files |= targets.emit_targets(model, others, compiled.expect)
    if templates is not None:
        files |= custom.emit(model, Path(templates), compiled.expect)
    return files


def _list_input_files(plan: BuildPlan, templates: AnyPath | None) -> list[Path]:
    """Return every file that the build read."""
    template_files = (path for path in Path(templates).iterdir()) if templates is not None else ()
    return [*plan.files, *(path for path in template_files if path.suffix in {".j2", ".css"})]


def _check_overwrites(
    plan: BuildPlan,
    templates: AnyPath | None,
    directory: Path,
    changed: Mapping[str, str],
    previous: PreviousBuild | None,
    force: bool,
) -> None:
    """Refuse to overwrite any file but an unedited output of this spec's `previous` build."""
    inputs = _list_input_files(plan, templates)
    for name in changed:
        path, location = directory / name, SourceLocation(str(directory / name))
        if not path.exists():
            continue
        if not path.is_file():
            raise RulegenError("this is not a file", "Move it, or choose another -o.", location)
        if is_among(path, inputs):
            remedy = "Choose another directory with -o, or another `name`."
            raise RulegenError("the build would write over its own input", remedy, location)
        if force or (previous and previous.is_unmodified(path)):
            continue
        problem = "was not generated by this spec"
        remedy = "Move it away, build elsewhere with -o, or pass --force to replace it."
        if previous and previous.has_file(name):
            problem = "was edited after it was generated"
        elif description := describe_other_owner(path, plan.path):
            problem, remedy = description
        raise RulegenError(f"this file {problem}", f"Nothing was written. {remedy}", location)
