"""Getting a Model: from a spec by learning or compiling it, or from a model file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rulegen.data.read_options import ReadOptions
from rulegen.driver.building.manifest import (
    PreviousBuild,
    get_output_directory,
    is_sealed,
    refuse_generated_output,
)
from rulegen.driver.compilation.result import CompileResult, apply_measure_key
from rulegen.driver.compilation.warm_start import WarmStart, build_warm_start
from rulegen.driver.public_model import PublicModel
from rulegen.errors import RulegenError, SourceLocation
from rulegen.files import AnyPath, get_file_name, is_among
from rulegen.model import Model, serialization
from rulegen.model.expectation import Expectation
from rulegen.verify.prover import prove_rules
lazy from rulegen.data.sources.json_detection import has_json_rows
lazy from rulegen.data.sources.unsupported import refuse_model_format
lazy from rulegen.driver.compilation.decisions import compile_decisions
lazy from rulegen.driver.compilation.functions import compile_functions
lazy from rulegen.driver.compilation.validation import validate_model
lazy from rulegen.frontend.passes.infer import TypedSpec, infer_types
lazy from rulegen.frontend.passes.parse import parse_spec
lazy from rulegen.frontend.passes.parsed import ParsedSpec
lazy from rulegen.frontend.passes.resolve import resolve_names


def train(
    source: Any, /, *, evaluate: bool = False, start: Model | AnyPath | None = None, **keys: Any
) -> PublicModel:
    """Return the Model of a spec file, a data file, a DataFrame or a list of mappings.

    Keywords are spec keys, and override the file's. With `evaluate`, also measure the accuracy on
    unseen rows, as a build does. `start` is an earlier model, as for a build.
    """
    spec = analyze_spec(source, keys, evaluate)
    return compile_spec(spec, evaluate=evaluate, start=load_warm_start(start)).model


def load_warm_start(start: Model | AnyPath | None) -> WarmStart | None:
    """Return the WarmStart for `start`, which is a Model or the path of a model file."""
    if start is None:
        return None
    if isinstance(start, Model):
        return build_warm_start(start)
    if not is_model_file(start):
        remedy = "Name the NAME.model.json of an earlier build."
        raise RulegenError("`--from` takes a model file", remedy, SourceLocation(os.fspath(start)))
    return build_warm_start(load(start), start)


def analyze_spec(
    source: Any, keys: Mapping[str, Any], evaluate: bool, ancestors: Sequence[Path] = ()
) -> TypedSpec:
    """Parse, resolve and type a spec that `ancestors` include. Compile any that it includes."""
    with parse_spec(source, **keys) as parsed:
        models: dict[Path, Model] = {}
        for path in parsed.included_paths:
            if is_model_file(path):
                models[path] = load(path)
            elif is_among(path, ancestors):
                problem = "this spec includes itself as a `model`, directly or through others"
                remedy = "Take one of those decisions out."
                raise RulegenError(problem, remedy, SourceLocation(str(path)))
            else:
                included = analyze_spec(path, _inherit_keys(parsed), evaluate, [*ancestors, path])
                models[path] = compile_spec(included, evaluate=evaluate).model
                parsed = replace(parsed, files=(*parsed.files, *included.parsed.files))
        functions = compile_functions(parsed, models, evaluate)
        results = {name: function.result for name, function in functions.by_name.items()}
        return infer_types(resolve_names(parsed, models, results), functions)


def _inherit_keys(parsed: ParsedSpec) -> dict[str, Any]:
    """Return the keys of `parsed` that also apply to the specs that it includes."""
    is_in_spec = parsed.keys.locations.get("import_path") is not None
    start = parsed.path.parent if parsed.path and is_in_spec else Path()
    directories = [str(start / name) for name in parsed.keys.get_names("import_path")]
    return {"import_path": directories} if directories else {}


def can_warm_start(spec: TypedSpec, start: WarmStart) -> bool:
    """Whether `spec` learns the kind of rules that `start` has."""
    return any(
        start.cutoffs if "risk" in decision.spec.keys.values else start.rule_lists
        for decision in spec.examples
    )


def compile_spec(
    spec: TypedSpec, *, evaluate: bool, progress: Any = None, start: WarmStart | None = None
) -> CompileResult:
    """Learn, compile and check a spec's decisions, and hold them to its `expect` cases."""
    if start and not can_warm_start(spec, start):
        kind = "a rule list" if start.rule_lists else "a points table"
        remedy = "Build without `--from`. `rulegen diff` shows what has changed."
        problem = f"`--from` names {kind}, and this spec learns none"
        raise RulegenError(problem, remedy, spec.parsed.location)
    compiled = validate_model(compile_decisions(spec, evaluate, progress, start))
    return apply_measure_key(compiled, spec.parsed.keys, spec.parsed.path, spec.attributes)


def is_model_file(path: AnyPath) -> bool:
    return Path(path).suffix.lower() == ".json" and not has_json_rows(Path(path))


def load(path: AnyPath) -> PublicModel:
    """Return the Model in a `NAME.model.json`."""
    location = SourceLocation(os.fspath(path))
    try:
        text = Path(path).read_bytes()
    except OSError as error:
        problem = f"cannot read this model file: {error.strerror}"
        raise RulegenError(problem, "Check the path, or build the spec first.", location) from None
    try:
        model = serialization.load_model(text, location.file)
    except RulegenError:
        refuse_model_format(text[: 1 << 16].decode("utf-8-sig", "replace"), location.file)
        raise
    # The fingerprint covers the rules, the proof covers the tree, and the seal covers the rest.
    edited = None if is_sealed(text) else "it was edited after it was generated"
    if failure := prove_rules(model) or edited:
        problem = f"this model file is damaged: {failure}"
        raise RulegenError(problem, serialization.REBUILD, location)
    return PublicModel.from_model(model)


def find_recorded_start(spec: TypedSpec) -> WarmStart | None:
    """Return any `--from` of the build of `spec` in `generated`, to get the same rules."""
    path, start = spec.parsed.path, None
    if path and spec.examples:
        directory = get_output_directory(path, None)
        previous = PreviousBuild.read(directory / f"{spec.parsed.name}.model.json")
        if previous and previous.manifest.spec == get_file_name(path):
            start = previous.manifest.start
    return start if start and can_warm_start(spec, start) else None


def _compile_as_built(spec: TypedSpec) -> CompileResult:
    return compile_spec(spec, evaluate=False, start=find_recorded_start(spec))


def open_model(path: AnyPath, **keys: Any) -> PublicModel:
    """Return the Model that a command's MODEL argument names: a model file or a spec."""
    if not is_model_file(path):
        return _compile_as_built(analyze_spec(path, keys, evaluate=False)).model
    if spec_keys := sorted(keys.keys() - {*ReadOptions.__struct_fields__, "language"}):
        flag = "--as" if spec_keys[0] == "kind" else f"--{spec_keys[0].replace('_', '-')}"
        problem = f"{flag} applies to a spec, and this is a model that is built already"
        remedy = "Name its spec, or leave the flag out."
        raise RulegenError(problem, remedy, SourceLocation(os.fspath(path)))
    return load(path).in_language(keys.get("language"))


def open_with_cases(path: AnyPath, **keys: Any) -> tuple[PublicModel, tuple[Expectation, ...]]:
    """Return what `open_model` does, and the cases under `expect`. A model file has none."""
    if is_model_file(path):
        return open_model(path, **keys), ()
    compiled = _compile_as_built(analyze_spec(path, keys, evaluate=False))
    return compiled.model, compiled.expect


def open_for_output(path: AnyPath, out: Path | None, **keys: Any) -> tuple[Model, tuple[Path, ...]]:
    """Return the model at `path` and its input files. Refuse an `out` that would overwrite one."""
    if is_model_file(path):
        model, inputs = open_model(path, **keys), [Path(path)]
    else:
        spec = analyze_spec(path, keys, evaluate=False)
        model, inputs = _compile_as_built(spec).model, [*spec.parsed.files]
    if out is not None and out.is_file():
        # A model file knows its spec and its rows by name alone.
        previous = PreviousBuild.read(Path(path)) if is_model_file(path) else None
        names = {model.source, *(ruleset.source for ruleset in model.rulesets)}
        names |= {previous.manifest.spec if previous else model.source}
        resolved_path = out.resolve()
        location = SourceLocation(str(out))
        if is_among(out, inputs) or get_file_name(resolved_path) in names:
            problem = "the output would overwrite a file that the rules come from"
            raise RulegenError(problem, "Write to another file.", location)
        refuse_generated_output(resolved_path, location)
    return model, tuple(inputs)
