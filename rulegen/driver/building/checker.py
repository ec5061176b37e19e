"""`rulegen check`: build in memory, and report each file on disk that differs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rulegen.driver.building.builder import (
    OUT_OF_DATE,
    Build,
    emit_verified_files,
    find_stale_outputs,
    select_changed_files,
)
from rulegen.driver.building.manifest import (
    BuildManifest,
    PreviousBuild,
    describe_other_owner,
    get_output_directory,
    read_builds,
    render_model_file,
)
from rulegen.driver.building.plan import BuildPlan
from rulegen.driver.building.targets import is_editable
from rulegen.driver.models import analyze_spec, can_warm_start, compile_spec
from rulegen.errors import Finding, FindingsError, SourceLocation
from rulegen.files import AnyPath, get_file_name
from rulegen.model import Model
from rulegen.verify.prover import prove_module
from rulegen.verify.source import has_same_runtime

_EDITED = (
    "edited",
    "is not as rulegen wrote it",
    "Move any change that you want into the spec, then build with --force.",
)
_RENAMED_REMEDY = "It is left from when the spec had another `name`. Delete the files of that name."


def check(
    source: AnyPath,
    /,
    out: AnyPath | None = None,
    *,
    templates: AnyPath | None = None,
    progress: Any = None,
    **keys: Any,
) -> Build:
    """Raise FindingsError if a spec has a fault, or if its generated files no longer match it.

    Every build of the spec that the directory records is made again with its own flags, unless
    keywords override them. The result lists the files that were compared: none, if the spec was
    never built.
    """
    path = Path(source)
    recorded = _find_recorded_builds(path, get_output_directory(path, out), keys.get("name"))
    compare = partial(_compare_build, source, out, templates, progress)
    result, findings = compare(keys, recorded[0].manifest if recorded else None)
    for previous in recorded:
        name = previous.path.name.removesuffix(".model.json")
        if name != result.model.name and previous.is_build_of(path, result.model):
            other, others = compare(keys | {"name": name}, previous.manifest)
            is_renamed = "name" not in previous.manifest.flags
            findings += (replace(f, remedy=_RENAMED_REMEDY) if is_renamed else f for f in others)
            result = replace(result, files=result.files + other.files)
    if findings:
        raise FindingsError(findings, result.warnings)
    return result


def _compare_build(
    source: AnyPath,
    out: AnyPath | None,
    templates: AnyPath | None,
    progress: Any,
    keys: dict[str, Any],
    recorded: BuildManifest | None,
) -> tuple[Build, list[Finding]]:
    """Make one build again, and return it with a finding for each file that differs."""
    directory, start = get_output_directory(Path(source), out), None
    if recorded:
        keys, start = recorded.restore_flags(Path(source)) | keys, recorded.start
        if templates is None and recorded.templates is not None:
            templates = Path(source).parent / recorded.templates
    spec = analyze_spec(source, keys, evaluate=True)
    plan = BuildPlan.from_spec(spec.parsed)
    is_built = bool(out is not None or recorded or any(directory.glob(f"{spec.parsed.name}.*")))
    start = start if start and can_warm_start(spec, start) else None
    compiled = compile_spec(spec, evaluate=is_built, progress=progress, start=start)
    model = compiled.model
    result = Build(model, (), compiled.notes, compiled.warnings, case_count=compiled.case_count)
    files = emit_verified_files(compiled, plan if is_built else BuildPlan(()), templates)
    if not is_built:
        return result, [*_find_orphaned_builds(Path(source), directory, model)]

    previous = PreviousBuild.find(directory, plan.path, model)
    manifest = BuildManifest.create(plan.path, files, keys, None, previous)
    # The recorded flags and earlier files are reused, since they cannot make a file stale.
    files |= render_model_file(model, previous.manifest if previous else manifest)
    changed = select_changed_files(directory, files).items()
    findings = [
        _describe_difference(directory / name, text, model, previous, plan.path)
        for name, text in changed
    ]
    for path in find_stale_outputs(directory, manifest, compiled):
        is_stale = previous and previous.is_unmodified(path)
        findings.append(_make_finding(path, *(("stale", OUT_OF_DATE, "") if is_stale else _EDITED)))
    names = [*files, *(name for name in manifest.earlier if not is_editable(name))]
    return replace(result, files=tuple(directory / name for name in names)), findings


def _find_recorded_builds(spec: Path, directory: Path, name: str | None) -> list[PreviousBuild]:
    """Find a spec's builds by the spec's file name, since a flag may have named the files."""
    builds = (x for x in read_builds(directory) if x.manifest.spec == get_file_name(spec))
    named = (build for build in builds if name in {None, build.path.name.split(".")[0]})
    return sorted(named, key=lambda build: build.path.name != f"{spec.stem}.model.json")


def _find_orphaned_builds(spec: Path, directory: Path, model: Model) -> Iterator[Finding]:
    """Yield a finding for each build that `spec`, which has none, may have had before a rename."""
    for build in read_builds(directory):
        if build.predates_rename(spec, model):
            problem = f"was generated from {build.manifest.spec}, which is missing"
            remedy = f"If that is now {spec.name}, delete its generated files. Then build."
            yield _make_finding(build.path, "stale", problem, remedy)


def _make_finding(path: Path, kind: str, problem: str, remedy: str) -> Finding:
    location = SourceLocation(str(path))
    return Finding(kind=kind, message=f"{path} {problem}", remedy=remedy, places=(location,))


def _describe_difference(
    path: Path, text: str, model: Model, previous: PreviousBuild | None, spec: Path | None
) -> Finding:
    if not path.is_file():
        return _make_finding(path, "missing", "is missing", "Build again.")
    is_listed = previous and previous.has_file(path.relative_to(previous.path.parent).as_posix())
    if not is_listed and (description := describe_other_owner(path, spec)):
        return _make_finding(path, "stale", *description)
    finding = _make_finding(path, *_EDITED)
    if previous and previous.is_unmodified(path):
        finding = _make_finding(path, "stale", "no longer matches the spec", "Build again.")
    if path.name != f"{model.name}.py":
        return finding
    if failure := prove_module(source := path.read_bytes(), model):
        return replace(finding, details=(str(failure),), example=failure.record)
    detail = "it differs outside its rules, as in its input checks, which no proof reads"
    if has_same_runtime(source, text.encode()):
        detail = "its rules still decide as the spec's do"
    return replace(finding, details=(detail,))
