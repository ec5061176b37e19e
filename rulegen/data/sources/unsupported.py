"""Formats that rulegen does not read, and knows just well enough to say what to do instead."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from rulegen.data.sources.file import File
from rulegen.errors import RulegenError, SourceLocation

_NAMES = re.compile(r"\.names(\.txt)?$", re.IGNORECASE)
_C45_ATTRIBUTE = re.compile(r"^([^:|\n]+?)\s*:[^\n]*\S", re.MULTILINE)
_C45_START = re.compile(r"\s*([^:\n]+?)\.?\s*\n\s*[^:\n]+:[^\n]*(,|continuous)")
_GORULES = re.compile(
    r'"type"\s*:\s*"(input|output|decisionTable|expression|switch|function|decision)Node"'
    r'|"application/vnd\.gorules\.decision"'
)
_PANDAS_COLUMNS = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\{\s*"\d+"\s*:[^{}]*?,\s*"\d+"\s*:')
JSON_ROWS_REMEDY = (
    'Write rows as an array of objects, with no envelope such as `{"data": ...}`. In pandas, that '
    'is `to_json(orient="records", date_format="iso")`.'
)
_XML_ROOT = re.compile(
    r"\s*+(?:<(?:\?.*?\?|!--.*?--|!DOCTYPE[^>]*)>\s*)*+"
    r"<(?:[\w.-]+:)?([A-Za-z_][\w.-]*)(\s[^<>]*)?>",
    re.DOTALL,
)


def refuse_model_format(start: str, file: str) -> None:
    """Raise if the `start` of a file shows a GoRules decision graph, JSON by column, or XML."""
    root = _XML_ROOT.match(start)
    if start.lstrip().startswith("{") and _GORULES.search(start):
        problem = "this is a GoRules JSON Decision Model (JDM), which rulegen does not read"
        remedy = (
            "Save each decision table as CSV or Excel, with its columns' names as the header, and "
            "pass `--as table`. A spec's `decisions` can link several."
        )
    elif _PANDAS_COLUMNS.match(start) and "\n{" not in start:
        problem, remedy = "this JSON has an object for each column, not each row", JSON_ROWS_REMEDY
    elif root and root[1] == "PMML":
        problem = "this is a PMML model, which rulegen does not read"
        remedy = (
            "Build from the rows that it was trained on, or write its rules as a table and pass "
            "`--as table`."
        )
    elif root and (start.lstrip().startswith("<?xml") or "xmlns" in (root[2] or "")):
        problem = f"this is XML with the root element `{root[1]}`, and not a file of rows"
        remedy = "Save its rows as CSV or Excel. The only XML that rulegen builds is a `.dmn` file."
    else:
        return
    raise RulegenError(problem, remedy, SourceLocation(file))


def refuse_drools(rows: Sequence[tuple[int, Sequence[str]]], file: str) -> None:
    """Refuse a sheet with a `RuleTable` cell, which has a row of CONDITION and ACTION below it."""
    starts = [line for line, cells in rows if any(c.startswith("RuleTable") for c in cells)]
    kinds = [line for line, cells in rows if {"CONDITION", "ACTION"} <= {*map(str.upper, cells)}]
    if starts and kinds:
        raise RulegenError(
            "this is a Drools `RuleTable`, whose conditions and actions are code",
            f"In a copy, delete lines 1 to {kinds[0] + 2}, so that the labels are the header. "
            "Where the code compares, write that in the cells, as `>= 18`. Then pass "
            "`--as table`.",
            SourceLocation(file, starts[0]),
        )


def refuse_names_file(file: File, encoding: str | None) -> None:
    """Refuse a description of some columns, and give the command that builds their rows."""
    if not _NAMES.search(file.name):
        return
    rows = _NAMES.sub(r".data\1", file.name)
    start = File(Path(rows), rows).read_sample(encoding) if os.path.isfile(rows) else ""
    flags = _suggest_flags(file.read_sample(encoding), start.partition(",")[0].strip())
    raise RulegenError(
        "this is a C4.5 `.names` file, which describes the columns and holds no rows",
        f"Name the file of rows and its columns: {shlex.join([rows, *flags])}",
        file.location,
    )


def _suggest_flags(description: str, first_cell: str) -> list[str]:
    text = re.sub(r"\|.*", "", description)
    if not (start := _C45_START.match(text)):
        return ["--no-header"]  # Many are only prose.
    names, outcome = _C45_ATTRIBUTE.findall(text), start[1]
    # C5.0 may name one of the attributes as the outcome, where C4.5 lists the classes.
    if outcome not in names:
        # The class belongs last, but some published rows start with it.
        is_class_first = first_cell in re.split(r"\s*,\s*", outcome) and not first_cell.isdecimal()
        names, outcome = ["class", *names] if is_class_first else [*names, "class"], "class"
    flags = ["--columns", ",".join(names)]
    return flags if outcome == names[-1] else [*flags, "--outcome", outcome]
