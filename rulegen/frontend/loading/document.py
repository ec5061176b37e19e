"""Finds the keys of a spec, which is YAML, DMN, a workbook, a mapping or bare rows."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

from rulegen.data.cells.scalars import quote
from rulegen.data.sources.dispatch import is_workbook
from rulegen.data.sources.file import File
from rulegen.data.sources.json_detection import has_json_rows
from rulegen.data.sources.unsupported import JSON_ROWS_REMEDY, refuse_model_format
from rulegen.errors import RulegenError, SourceLocation
from rulegen.files import get_file_name
from rulegen.frontend.keys import Keys
from rulegen.frontend.schema import RowKind
lazy from rulegen.frontend.dmn.keys import read_dmn
lazy from rulegen.frontend.loading.workbook import read_workbook
lazy from rulegen.frontend.loading.yaml_document import read_yaml

_BODY_KEYS = ("examples", "table", "decisions")
_TABLE_LAYOUT_KEYS = {"layout", "matrix", "ranges", "marginal"}
_BODY_KEY_LINE = re.compile(r"^(examples|table|decisions):(?!.*\t)", re.MULTILINE)
_DMN = re.compile(rb"\W*<.*www\.omg\.org/spec/DMN/", re.DOTALL)


class SpecDocument(NamedTuple):
    keys: Keys
    """Exactly one of `examples`, `table` and `decisions` is set."""
    imports: Sequence[Path] = ()
    notes: Sequence[str] = ()
    is_kind_guessed: bool = False
    """Whether it is a bare file that was taken for examples, as nothing says what it holds."""


def read_document(source: Any, kind: RowKind | None, overrides: Mapping[str, Any]) -> SpecDocument:
    """Return the keys of `source` under `overrides`. `kind` says what bare rows are."""
    if kind not in (None, *get_args(RowKind)):
        raise RulegenError(f"there is no kind {quote(kind)}", "It is `examples` or `table`.")
    location = SourceLocation(source.name) if isinstance(source, File) else None
    document = _read_keys(source, overrides)
    keys = document.keys if document else Keys().update(overrides)
    bodies = [key for key in _BODY_KEYS if key in keys.values]
    if document is None:
        if bodies:
            problem = f"the rows are given already, so `{bodies[0]}` cannot be too"
            remedy = f'To say what they are, pass `kind="{bodies[0]}"`.'
            raise RulegenError(problem, remedy, location)
        kind = kind or ("table" if keys.values.keys() & _TABLE_LAYOUT_KEYS else None)
        keys.values[kind or "examples"], keys.locations[kind or "examples"] = source, None
        return SpecDocument(keys, is_kind_guessed=isinstance(source, File) and not kind)
    if len(bodies) != 1:
        raise RulegenError(
            "a spec needs exactly one of `examples`, `table` and `decisions`",
            "Past decisions to learn from are `examples`. Rules written by hand are a `table`.",
            keys.locations.get("table") or location,
        )
    if kind not in {None, bodies[0]}:
        problem = f"the spec has `{bodies[0]}`, so it cannot be read as `{kind}`"
        raise RulegenError(problem, "Change that key, or drop `--as`.", keys.locations[bodies[0]])
    return document


def _read_keys(source: Any, overrides: Mapping[str, Any]) -> SpecDocument | None:
    """Return None if `source` is bare rows."""
    if isinstance(source, Mapping) and any(key in source for key in _BODY_KEYS):
        return SpecDocument(Keys().update(source).update(overrides))
    if not isinstance(source, File):
        return None
    start = SourceLocation(source.name)
    if is_dmn(source):
        dmn = read_dmn(source, overrides)
        keys = Keys().update(dmn.keys, start).update(dmn.overrides)
        return SpecDocument(keys, dmn.imports, dmn.notes)
    if is_yaml(source):
        refuse_model_format(source.read_sample(), source.name)
        mapping = read_yaml(source)
        if source.name.lower().endswith(".json") and not any(key in mapping for key in _BODY_KEYS):
            problem = "a lone JSON object is a spec, but lacks `examples`, `table` or `decisions`"
            raise RulegenError(problem, JSON_ROWS_REMEDY, start)
        return SpecDocument(Keys().update(mapping, start).update(overrides))
    if is_workbook(source) and not overrides.get("sheet") and (workbook := read_workbook(source)):
        entries, notes = workbook
        return SpecDocument(Keys().update(entries, entries.place).update(overrides), notes=notes)
    return None


def is_yaml(file: File) -> bool:
    """Whether a file is a spec with keys, by its name or else by a line that only those have."""
    suffix = Path(file.name).suffix.lower()
    if suffix in {"", ".txt"}:
        return bool(_BODY_KEY_LINE.search(file.read_sample()))
    return suffix in {".yaml", ".yml"} or (suffix == ".json" and not has_json_rows(file.path))


def is_dmn(file: File) -> bool:
    """Whether a file is DMN, by its name or else by its namespace."""
    suffix = Path(file.name).suffix.lower()
    if suffix in {"", ".xml"}:
        return bool(_DMN.match(file.read_start(1 << 14)))
    return suffix == ".dmn"


def get_stem(path: Path) -> str:
    """Return `past` for past.tsv or past.tsv.gz."""
    return Path(re.sub(r"(?i)(?<=.)\.(gz|zip)$", "", get_file_name(path))).stem
