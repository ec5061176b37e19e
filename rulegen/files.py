"""File names, and atomic writes.

A file is written under a hidden temporary name in its directory, and then renamed. A killed process
leaves its temporary files, and the next write of the same file removes them.
"""

import os
import re
import shutil
import stat
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from glob import escape
from pathlib import Path

from rulegen.errors import RulegenError, SourceLocation

AnyPath = str | os.PathLike[str]


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def get_file_name(path: Path) -> str:
    """Return a file's name as the same text under every locale and on every system."""
    return unicodedata.normalize("NFC", os.fsencode(path.name).decode(errors="replace"))


def make_relative(path: AnyPath, start: AnyPath) -> str:
    """Return `path` relative to the directory `start`, or absolute if it is on another drive."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        return Path(path).absolute().as_posix()


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Whether `path` is the same file as one of `others`, under any name or link."""
    return path.is_file() and any(other.is_file() and path.samefile(other) for other in others)


@contextmanager
def write_atomically(path: AnyPath) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` unless the block raises."""
    path = Path(path)
    with _report_os_errors(path):
        if path.exists() and not path.is_file():
            yield path  # A device or a pipe must be written to, never replaced.
            return
        target = Path(os.path.realpath(path))
        if target.exists() and not target.stat().st_mode & stat.S_IWUSR:
            location = SourceLocation(str(path))
            raise RulegenError("this file is read-only", "Write to another.", location)
        temp_path = _get_temp_path(target, "new")
        try:
            # Other users must not read an incomplete file.
            temp_path.touch()
            mode = (target if target.exists() else temp_path).stat().st_mode
            temp_path.chmod(0o600)
            yield temp_path
            temp_path.replace(target)
            target.chmod(mode)
        finally:
            _remove_temp_files([target])
        remove_stale_temp_files([target])


def write_all(directory: Path, files: Mapping[str, bytes]) -> None:
    """Write `files` into `directory`, renaming them in order. If one fails, roll back all."""
    directories = dict.fromkeys([directory, *((directory / name).parent for name in files)])
    missing = {x for entry in directories for x in (entry, *entry.parents) if not x.exists()}
    created = sorted(missing, reverse=True)
    targets = {name: Path(os.path.realpath(directory / name)) for name in files}
    staged: list[Path] = []
    try:
        for entry in directories:
            with _report_os_errors(entry):
                entry.mkdir(parents=True, exist_ok=True)
        for name, target in targets.items():
            with _report_os_errors(directory / name):
                _get_temp_path(target, "new").write_bytes(files[name])
                if target.exists():
                    shutil.copy2(target, _get_temp_path(target, "old"))
            staged.append(target)
        for name, target in targets.items():
            with _report_os_errors(directory / name):
                _move(_get_temp_path(target, "new"), target)
    except BaseException:
        for target in (entry for entry in staged if not _get_temp_path(entry, "new").exists()):
            old = _get_temp_path(target, "old")
            with suppress(OSError):  # One locked file must not keep the others from going back.
                old.replace(target) if old.exists() else target.unlink()
        _remove_temp_files(targets.values())
        for entry in created:
            with suppress(OSError):
                entry.rmdir()
        raise
    _remove_temp_files(targets.values())


def find_temp_files(path: Path) -> list[Path]:
    """Return the temporary files with which other processes were about to replace `path`."""
    return [temp_path for temp_path, _, stage in _iter_temp_files(path) if stage == "new"]


def remove_stale_temp_files(paths: Iterable[Path]) -> None:
    """Remove the temporary files and backups of `paths` whose processes no longer run."""
    for path in paths:
        for temp_path, pid, _ in _iter_temp_files(path):
            if not _is_running(pid):
                with suppress(OSError):
                    temp_path.unlink()


def _iter_temp_files(file: Path) -> Iterator[tuple[Path, int, str]]:
    target = Path(os.path.realpath(file))
    for path in target.parent.glob(f".*.{escape(target.name)}"):
        if match := re.fullmatch(r"\.(\d{1,9})\.(new|old)\.", path.name.removesuffix(target.name)):
            yield path, int(match[1]), match[2]


def _is_running(pid: int) -> bool:
    if os.name != "posix":  # There, a file that is still being written cannot be removed anyway.
        return False
    with suppress(PermissionError):
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return False
    return True


def _remove_temp_files(targets: Iterable[Path]) -> None:
    for target in targets:
        for stage in ("new", "old"):
            with suppress(OSError):
                _get_temp_path(target, stage).unlink()


def _get_temp_path(target: Path, stage: str) -> Path:
    """Return a hidden path in the directory of `target`, where a rename is atomic."""
    return target.with_name(f".{os.getpid()}.{stage}.{target.name}")


def _move(temp_path: Path, target: Path) -> None:
    if target.exists():
        shutil.copymode(target, temp_path)
    temp_path.replace(target)


@contextmanager
def _report_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        problem = f"cannot write here: {error.strerror or error}"
        remedy = "Nothing was changed. Check the directory, its permissions and the free space."
        raise RulegenError(problem, remedy, SourceLocation(str(path))) from None
