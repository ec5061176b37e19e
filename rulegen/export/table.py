"""The `table` target, which writes any Model as a YAML spec with its rules in TSV files."""

from collections.abc import Iterable, Sequence
from functools import cache
from math import inf
from typing import Any

import yaml

from rulegen.datatypes.calendar import Calendar
from rulegen.export.keys import build_spec_keys, list_holiday_rows, list_separate_functions
from rulegen.export.rows import CellFormatter, format_tsv, iter_table_rows
from rulegen.model import Function, Model, RuleSet
from rulegen.model.expectation import Expectation
from rulegen.model.names import make_identifier, make_identifiers
from rulegen.text import is_printable

_HEADING = """\
# A table spec that decides as the rules it was written from. Its rows are in the files named below.
# Edit any of them, and run `rulegen build` on this one. No build overwrites your edits.
"""


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # In any other style, some of Unicode's line breaks are read back as spaces.
        style = None if is_printable(data) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def emit(model: Model, expect: Sequence[Expectation] = ()) -> dict[str, str]:
    """Return the spec, and each file that it names."""
    storage = _FileStorage(model)
    files = {f"{model.name}.table.yaml": _format_spec(build_spec_keys(model, expect, storage))}
    for function in storage.separate_functions:
        storage.owner = function
        keys = build_spec_keys(function.model, function.expect, storage)
        del keys["name"]
        files[f"{storage.get_stem(function)}.yaml"] = _format_spec(keys)
    return files | storage.files


def _format_spec(keys: dict[str, Any]) -> str:
    return _HEADING + yaml.dump(
        keys,
        Dumper=_Dumper,
        allow_unicode=True,
        sort_keys=False,
        default_flow_style=None,
        width=inf,
    )


class _FileStorage:
    """Collects the TSV `files` of `policy`. `owner` is the function whose spec is being written."""

    def __init__(self, policy: Model) -> None:
        self.conventions = policy.conventions
        self.formatter = CellFormatter(policy.conventions.decimal)
        self.separate_functions = list_separate_functions(policy)
        self.owner: Function | None = None
        self.files: dict[str, str] = {}
        self._prefix, self._stems = f"{policy.name}.table", make_identifiers(policy.functions)
        self._calendar_files: dict[Calendar, str] = {}
        self._get_identifiers = cache(make_identifiers)

    def get_stem(self, function: Function | None) -> str:
        return f"{self._prefix}.function.{self._stems[function.name]}" if function else self._prefix

    def find_spec(self, function: Function) -> str | None:
        return f"{self.get_stem(function)}.yaml" if function in self.separate_functions else None

    def add_table(self, model: Model, ruleset: RuleSet, function: Function | None) -> str:
        stem = self.get_stem(function or self.owner)
        if model.linked and not function:
            stem += f".{self._get_identifiers(tuple(model.decisions))[ruleset.name]}"
        return self._add_file(f"{stem}.tsv", iter_table_rows(model, ruleset, self.formatter))

    def add_holidays(self, calendar: Calendar) -> str:
        if calendar not in self._calendar_files:
            stem = f"{self._prefix}.calendar.{make_identifier(calendar.name)}"
            while f"{stem}.tsv".casefold() in map(str.casefold, self.files):
                stem += "_"
            rows = list_holiday_rows(calendar)
            self._calendar_files[calendar] = self._add_file(f"{stem}.tsv", rows)
        return self._calendar_files[calendar]

    def _add_file(self, name: str, rows: Iterable[Iterable[str]]) -> str:
        # LibreOffice splits at commas and semicolons as well as tabs, unless a field is quoted.
        self.files[name] = format_tsv(rows, needs_quotes=r'[",;\t\n\r]')
        return name
