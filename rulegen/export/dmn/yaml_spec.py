"""The keys that a DMN file gives, as a YAML spec with a TSV file for each table."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from rulegen.export.rows import escape_formula, format_tsv
from rulegen.model.names import make_identifiers
from rulegen.text import escape_controls

_ORDER = (
    *("name", "title", "version", "source", "package", "unknown", "gaps", "table", "attributes"),
    *("functions", "preconditions", "decisions", "outcome"),
)


def convert_to_yaml(keys: Mapping[str, Any], stem: str, source: str) -> tuple[str, dict[str, str]]:
    """Return the spec, and each table by its file's name. With no `stem`, the spec holds them."""
    tables: dict[str, str] = {}
    spec = {key: keys[key] for key in dict.fromkeys((*_ORDER, *keys)) if key in keys}
    _extract_tables(spec, stem, tables)
    text = yaml.safe_dump(
        _to_builtin_types(spec),
        allow_unicode=True,
        sort_keys=False,
        default_flow_style=None,
        width=100_000,
    )
    heading = f"# Converted from {escape_controls(source)}. Edit this, or its tables, and build it."
    return f"{heading}\n{text}", tables


def _extract_tables(entry: dict[str, Any], stem: str, tables: dict[str, str]) -> None:
    """Move each table in and below `entry` to `tables`, and give single values their short form."""
    if stem and "table" in entry:
        rows, file = (map(escape_formula, row) for row in entry["table"]), f"{stem}.tsv"
        tables[file], entry["table"] = format_tsv(rows, needs_quotes=r'^"|[\t\n\r]'), file
    for key in ("outcome", "default"):
        if len(entry.get(key, ())) == 1:
            entry[key] = entry[key][0]
    for key, infix in ("functions", ".function"), ("decisions", ""):
        if key in entry:
            entry[key] = children = {name: dict(child) for name, child in entry[key].items()}
            for name, suffix in make_identifiers(children).items():
                _extract_tables(children[name], stem and f"{stem}{infix}.{suffix}", tables)
            children |= {n: x["formula"] for n, x in children.items() if x.keys() == {"formula"}}


def _to_builtin_types(value: Any) -> Any:
    """Return `value` as the plain dicts and lists that YAML can dump."""
    if isinstance(value, Mapping):
        return {key: _to_builtin_types(item) for key, item in value.items()}
    if isinstance(value, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,14}", value):
        return int(value)  # A spec reads it as the same text, and it needs no quotes.
    return [*map(_to_builtin_types, value)] if isinstance(value, list | tuple) else value
