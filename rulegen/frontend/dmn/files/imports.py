"""Finds the file that an `import` names. No file outside the named directories is opened."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rulegen.data.cells.scalars import quote
from rulegen.data.limits import InputLimit
from rulegen.data.sources.file import File
from rulegen.errors import RulegenError
from rulegen.frontend.dmn.files.xml import SIZE, Element, read_namespace

ENTRIES = InputLimit(
    200_000,
    "files and directories to search for an import",
    "Give the import a `locationURI`, or move the model into a directory of its own.",
)


class ImportFinder:
    """Searches in and below the directory of the `main` file, and each of `import_path`."""

    def __init__(self, main: File, import_path: Iterable[str] = ()) -> None:
        self._main, self._directories = main, [*map(Path, import_path)]
        for directory in self._directories:
            if not directory.is_dir():
                problem = f"`import_path` has {quote(str(directory))}, which is not a directory"
                raise RulegenError(problem, "Name the directory that has the imported files.")
        if main.path == Path(main.name):  # The copy of standard input has no directory of its own.
            self._directories.insert(0, main.path.parent)
        self._roots = [directory.resolve() for directory in self._directories]

    def find_file(self, importer: Path, element: Element) -> Path:
        """Return the file that the import `element` of the file `importer` names."""
        namespace, located = element.get("namespace"), _get_location(importer, element)
        candidates = [located, importer.with_name(located.name)] if located and located.name else []
        readable = [*filter(self._is_readable, candidates)]
        named = [located] if located and _is_named(importer, located, element) else []
        for path in [*named, *readable]:
            if read_namespace(File(path, str(path))) == namespace:
                return path
        if matches := self._paths_by_namespace.get(namespace):
            return _select_nearest(matches, importer, located, element)
        if readable:
            return readable[0]
        name = quote(element.get("locationURI") or namespace)
        if located and os.path.isfile(located) and not self._is_within_roots(located):
            directory = os.path.relpath(os.path.dirname(os.path.realpath(located)))
            problem = f"the import {name} is outside the directories that rulegen may read"
            remedy = f"Pass `--import-path {directory}`."
            raise RulegenError(problem, remedy, element.location)
        problem = f"the import {name} is not among the .dmn files in and below this directory"
        remedy = "Copy it here, or name its directory with `--import-path DIR`."
        raise RulegenError(problem, remedy, element.location)

    def _is_within_roots(self, path: Path) -> bool:
        return any(map(Path(os.path.realpath(path)).is_relative_to, self._roots))

    def _is_readable(self, path: Path) -> bool:
        return self._is_within_roots(path) and os.path.isfile(path)

    @cached_property
    def _paths_by_namespace(self) -> dict[str, list[Path]]:
        index: dict[str, list[Path]] = {}
        for path in {path.resolve(): path for path in self._iter_dmn_files()}.values():
            index.setdefault(read_namespace(File(path, str(path))), []).append(path)
        return index

    def _iter_dmn_files(self) -> Iterator[Path]:
        entry_count = 0
        for directory in self._directories:
            for parent, subdirectories, names in directory.walk():
                entry_count += len(subdirectories) + len(names)
                ENTRIES.check(entry_count, self._main.location)
                subdirectories[:] = sorted(x for x in subdirectories if not x.startswith("."))
                paths = (parent / name for name in sorted(names) if name.lower().endswith(".dmn"))
                yield from filter(self._is_readable, paths)


def _get_location(importer: Path, element: Element) -> Path | None:
    """Return the path in the `locationURI` of `element`. Of a URL, only the file name counts."""
    uri = element.get("locationURI").replace("\\", "/")
    try:
        scheme, host, path, *_ = urlsplit(uri)
    except ValueError:
        return None
    if not (path := unquote(path)) or "\0" in path:
        return None
    is_path = scheme in {"", "file"} and not host
    return importer.parent / (path if is_path else path.rpartition("/")[2])


def _is_named(importer: Path, located: Path, element: Element) -> bool:
    """Whether `element` names the `.dmn` file `located` by a relative path with no link in it."""
    uri = element.get("locationURI").replace("\\", "/")
    if urlsplit(uri).scheme or unquote(uri).startswith("/") or located.suffix.lower() != ".dmn":
        return False
    written = os.path.normpath(importer.parent.resolve() / located.relative_to(importer.parent))
    return os.path.realpath(located) == written and os.path.isfile(located)


def _select_nearest(
    matches: list[Path], importer: Path, located: Path | None, element: Element
) -> Path:
    """Return the one of `matches`, which have one namespace, that `importer` must mean."""

    def rank(path: Path) -> tuple[bool, ...]:
        is_named = located is not None and path.name == located.name
        is_sibling = path.parent.resolve() == importer.parent.resolve()
        return not path.samefile(importer), is_named, is_sibling

    best_rank = max(map(rank, matches))
    first, *others = (path for path in matches if rank(path) == best_rank)
    for other in others:
        if len({File(path, str(path)).read_start(SIZE.maximum) for path in (first, other)}) > 1:
            problem = (
                f"{first} and {other} both have the namespace {quote(element.get('namespace'))}"
            )
            remedy = "Give the import a `locationURI`, or remove one of the files."
            raise RulegenError(problem, remedy, element.location)
    return first
