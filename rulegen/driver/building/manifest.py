"""The record, kept in the model file, of what a build wrote and with which flags.

The next build uses it to tell its own files from edited ones, and `check` to repeat the build.
"""

import re
from collections.abc import Iterator, Mapping
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct

from rulegen.driver.compilation.warm_start import WarmStart
from rulegen.errors import RulegenError, SourceLocation
from rulegen.files import AnyPath, find_temp_files, get_file_name, make_relative
from rulegen.frontend.keys import Keys
from rulegen.model import Model, serialization

_UNRECORDED = {"examples", "table", "decisions", "attributes", "expect", "require"}
"""Keys that only the library can override, and that may hold rows or paths not to be shared."""
_NESTED_FILE_PATTERNS = "go/*/*.go", "java/*.java", "csharp/*"
"""The files that a build writes into subdirectories."""
_SEAL = re.compile(rb'(?<=^  "seal": ")\w*', re.MULTILINE)


class EarlierOutput(Struct, frozen=True):
    """A file that an earlier build wrote, for a target that this build did not ask for."""

    digest: str
    fingerprint: str


class BuildManifest(Struct, frozen=True, omit_defaults=True):
    """One build. It names the spec without its directory, so it is the same on every machine."""

    spec: str
    files: dict[str, str]
    flags: dict[str, Any] = {}
    """The file of `measure` and the directories of `import_path` are relative to the spec."""
    templates: str | None = None
    """The directory of the user's templates, relative to the spec."""
    earlier: dict[str, EarlierOutput] = {}
    start: WarmStart | None = None
    """What `--from` gave."""

    @classmethod
    def create(
        cls,
        spec: Path | None,
        files: Mapping[str, str],
        keys: Mapping[str, Any],
        templates: AnyPath | None,
        previous: PreviousBuild | None,
    ) -> Self:
        flags = {key: keys[key] for key in sorted(keys.keys() - _UNRECORDED)} if spec else {}
        if spec and (
            directories := Keys()
            .update({"import_path": flags.get("import_path")})
            .get_names("import_path")
        ):
            flags["import_path"] = [make_relative(path, spec.parent) for path in directories]
        if spec and isinstance(rows := flags.pop("measure", None), str | PathLike):
            flags["measure"] = make_relative(rows, spec.parent)
        if templates is not None:
            templates = make_relative(templates, spec.parent if spec else Path())
        earlier = previous.list_remaining_outputs() if previous else {}
        return cls(
            _get_spec_name(spec),
            {name: compute_digest(text) for name, text in files.items()},
            msgspec.to_builtins(flags, enc_hook=str, str_keys=True),
            templates,
            {name: earlier[name] for name in sorted(earlier.keys() - files.keys())},
        )

    def restore_flags(self, spec: Path) -> dict[str, Any]:
        """Return `flags` with paths that are relative to the working directory."""
        directories = [str(spec.parent / path) for path in self.flags.get("import_path") or ()]
        paths: dict[str, Any] = {"import_path": directories} if directories else {}
        if rows := self.flags.get("measure"):
            paths["measure"] = str(spec.parent / rows)
        return self.flags | paths


class _NamedEntry(Struct):
    name: str


class _RecordedModel(Struct):
    fingerprint: str
    inputs: set[str]
    build: BuildManifest
    seal: str
    outcomes: list[_NamedEntry] = []
    decisions: list[_NamedEntry] = []


class PreviousBuild(Struct, frozen=True):
    """A build that was found on disk."""

    path: Path
    recorded: _RecordedModel
    is_intact: bool
    unfinished: frozenset[tuple[str, str]] = frozenset()
    """The name and digest of each file that a killed build may already have written."""

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """Return the build that a model file records, if it records one."""
        try:
            text = path.read_bytes()
            recorded = msgspec.json.decode(text, type=_RecordedModel)
        except OSError, ValueError, msgspec.DecodeError, RecursionError:
            return None
        return cls(path, recorded, is_sealed(text))

    @classmethod
    def find(cls, directory: Path, spec: Path | None, model: Model) -> Self | None:
        """Return the build in `directory` that `model` would replace, if it is of `spec`."""
        path = directory / f"{model.name}.model.json"
        # The model file is renamed last, so a killed build leaves its manifest in a temp file.
        builds = filter(None, map(cls.read, [path, *find_temp_files(path)]))
        if not (matching := [build for build in builds if build.is_build_of(spec, model)]):
            return None
        unfinished = frozenset(*b.manifest.files.items() for b in matching if b.path != path)
        first = matching[0]
        return cls(path, first.recorded, first.is_intact and first.path == path, unfinished)

    def is_build_of(self, spec: Path | None, model: Model) -> bool:
        """Whether this is a build of `spec`, which now compiles to `model`."""
        # A spec with the same file name in another directory has no column in common.
        return self.manifest.spec == _get_spec_name(spec) and self._shares_column(model)

    def predates_rename(self, spec: Path, model: Model) -> bool:
        """Whether this may be a build of `spec` under a file name that no longer exists."""
        former = spec.parent / self.manifest.spec
        return former.suffix == spec.suffix and not former.exists() and self._shares_column(model)

    def _shares_column(self, model: Model) -> bool:
        columns = {*model.inputs, *model.columns, *model.decisions}
        entries = self.recorded.outcomes + self.recorded.decisions
        return not columns.isdisjoint({*self.recorded.inputs, *(entry.name for entry in entries)})

    @property
    def manifest(self) -> BuildManifest:
        return self.recorded.build

    @property
    def digests(self) -> dict[str, EarlierOutput]:
        files, fingerprint = self.manifest.files, self.recorded.fingerprint
        return self.manifest.earlier | {n: EarlierOutput(d, fingerprint) for n, d in files.items()}

    def has_file(self, name: str) -> bool:
        return name == self.path.name or name in self.digests

    def is_unmodified(self, path: Path) -> bool:
        """Whether the file at `path` is as this build, or an earlier one, wrote it."""
        name = path.relative_to(self.path.parent).as_posix()
        if name == self.path.name:
            return self.is_intact
        recorded, digest = self.digests.get(name), read_digest(path)
        return bool(recorded and recorded.digest == digest) or (name, digest) in self.unfinished

    def list_remaining_outputs(self) -> dict[str, EarlierOutput]:
        """Return the recorded files that are still there."""
        outputs, directory = self.digests, self.path.parent
        files = (*directory.glob("*"), *(*directory.glob(x) for x in _NESTED_FILE_PATTERNS))
        existing_names = {path.relative_to(directory).as_posix() for path in files}
        for name, digest in self.unfinished:
            if read_digest(directory / name) == digest:
                outputs[name] = EarlierOutput(digest, "")
        return {name: output for name, output in outputs.items() if name in existing_names}


def render_model_file(model: Model, manifest: BuildManifest) -> dict[str, str]:
    """Return the model file, sealed with a digest of itself so that an edit shows."""
    text = serialization.dump_model(model, build=manifest, seal="").encode()
    return {f"{model.name}.model.json": _SEAL.sub(compute_digest(text).encode(), text).decode()}


def is_sealed(text: bytes) -> bool:
    """Whether the model file `text` matches its seal, ignoring JSON formatting."""
    if (seal := _SEAL.search(text)) and seal[0].decode() == compute_digest(_SEAL.sub(b"", text)):
        return True
    document = msgspec.json.decode(text)
    unsealed = serialization.format_document(document | {"seal": ""})
    return bool(document.get("seal") == compute_digest(unsealed))


def get_output_directory(spec: Path | None, out: AnyPath | None) -> Path:
    """Return `out`, or else `generated` beside `spec`."""
    return Path(out) if out is not None else (spec.parent if spec else Path()) / "generated"


def read_builds(directory: Path) -> Iterator[PreviousBuild]:
    """Yield the builds that the model files in `directory` record, in the order of their names."""
    paths = sorted(path for path in directory.glob("*.model.json") if not path.name.startswith("."))
    return filter(None, map(PreviousBuild.read, paths))


def find_owning_build(path: Path) -> PreviousBuild | None:
    """Return a build that lists the file `path`, which may be in a subdirectory of its own."""
    builds = (*read_builds(directory) for directory in path.parents[:3])
    return next((x for x in builds if x.has_file(path.relative_to(x.path.parent).as_posix())), None)


def describe_other_owner(path: Path, spec: Path | None) -> tuple[str, str] | None:
    """Return a problem and a remedy, if `path` was generated from another file than `spec`."""
    owner = find_owning_build(path)
    if not owner or owner.manifest.spec in {"", _get_spec_name(spec)}:
        return None
    remedy = (
        "If this spec replaces that one, build with --force. Otherwise give it another `name`, "
        "or build elsewhere with -o."
    )
    return f"was generated from {owner.manifest.spec}", remedy


def refuse_generated_output(path: Path, location: SourceLocation) -> None:
    """Refuse to write the resolved `path`, if it is a model file or a build lists it."""
    if path.name.lower().endswith(".model.json") or find_owning_build(path):
        problem = "the output would overwrite a file that a build wrote"
        raise RulegenError(problem, "Write to another file.", location)


def compute_digest(text: str | bytes) -> str:
    """Digest a file's content. Line ends do not count, since Git and editors change them."""
    content = text.encode() if isinstance(text, str) else text
    return sha256(content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")).hexdigest()[:16]


def read_digest(path: Path) -> str | None:
    """Return the digest of a file, or None if there is no such file."""
    return compute_digest(path.read_bytes()) if path.is_file() else None


def _get_spec_name(spec: Path | None) -> str:
    return get_file_name(spec) if spec else ""
