"""Whatever the input, reading either succeeds or raises rulegen's own error, within limits."""

import re
import subprocess
import sys
import zipfile
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulegen import RulegenError
from rulegen.data import limits
from rulegen.data.records import read_records
from rulegen.frontend import read_spec
from rulegen.frontend.schema import ATTRIBUTE_KEYS, KEYS
from tests.data.reading import write_file
from tests.helpers import ROOT

LISTED = """
    x out id a A 1 2 007 1,5 1.234 1,234 -3 1e999 inf NA ? - * <5 1..5 true false (1) $5 null
    2024-01-02 01/02/2024 31/02/2024 1/2/24 0000-00-00 9007199254740993 ٣ ² １ Total #N/A #REF!
    number date integer ordered category boolean balanced blank , . %d %Y%m%d utf-16
"""
WORDS = [*LISTED.split(), "", " ", '"', "\n", "\0", "\ufeff", "2024-01-02 10:00"]
CELLS = st.sampled_from(WORDS) | st.text(max_size=4)
GRIDS = st.integers(1, 3).flatmap(
    lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), max_size=6)
)
VALUES = st.recursive(
    CELLS | st.none() | st.floats() | st.integers() | st.booleans() | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["x", "out", *ATTRIBUTE_KEYS]), inner, max_size=3)
    ),
    max_leaves=6,
)
DECLARED = st.dictionaries(
    st.sampled_from(["x", "out"]),
    st.dictionaries(st.sampled_from([*ATTRIBUTE_KEYS]), CELLS | st.lists(CELLS), max_size=2),
)
OVERRIDES = st.dictionaries(st.sampled_from([*KEYS]), VALUES, max_size=1) | st.fixed_dictionaries(
    {"attributes": DECLARED}
)
KINDS = st.sampled_from([None, "examples", "table"])

SPEC = """\
name: s
attributes:
  x: {type: integer, min: 1}
  z: &v [a, b]
table:
  - {x: "< 5", z: a, out: y}
  - x: 7
    z: b
    out: n
default: n
expect: [[x, out], [1, y]]
"""


def read_all(source, **keys):
    with suppress(RulegenError):
        spec = read_spec(source, **keys)
        for records in read_records(source, spec.attributes, outcomes=spec.outcomes):
            assert len(records.table) == len(records.lines)


@pytest.mark.slow
@given(GRIDS, st.sampled_from("\t,;"), KINDS, OVERRIDES)
def test_any_cells_and_keys(tmp_path, either_parser, rows, delimiter, kind, keys):
    header = ["x", "z", "out"][-len(rows[0]) :] if rows else []
    path = write_file(tmp_path, "\n".join(delimiter.join(row) for row in [header, *rows]))
    read_all(path, kind=kind)
    read_all(path, kind=kind, **keys)


@pytest.mark.slow
@given(st.lists(st.fixed_dictionaries({"x": VALUES, "out": VALUES}), max_size=4), KINDS)
def test_any_objects(rows, kind):
    read_all(rows, kind=kind)


@pytest.mark.slow
@given(st.sampled_from([b"", b"\xff\xfe", b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15"]), st.binary())
def test_any_bytes(tmp_path, start, data):
    read_all(write_file(tmp_path, start + data))
    read_all(write_file(tmp_path, start + data, "s.yaml"))


EDITS = st.tuples(
    st.integers(0, len(SPEC)),
    st.integers(0, 6),
    st.sampled_from([*WORDS, *"[]{}:&!|>#'", "*v", "<<: *v", "? ", "- ", "---"]),
)


@pytest.mark.slow
@settings(max_examples=max(300, settings().max_examples))
@given(st.lists(EDITS, min_size=1, max_size=3), st.sampled_from(["table:", "examples:"]))
def test_any_typo_in_a_spec(tmp_path, edits, key):
    text = SPEC if key == "table:" else SPEC.replace("table:", key).replace("default: n", "")
    for index, length, new in edits:
        text = text[:index] + new + text[index + length :]
    with suppress(RulegenError):
        assert read_spec(write_file(tmp_path, text, "s.yaml")).outcomes


def write_far_cell(directory):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(directory / "far.xlsx")
    with (
        zipfile.ZipFile(directory / "far.xlsx") as source,
        zipfile.ZipFile(directory / "no_extent.xlsx", "w") as target,
    ):
        for name in source.namelist():
            target.writestr(name, re.sub(rb"<dimension [^>]*>", b"", source.read(name)))


def write_oversized_files(directory):
    aliases = "".join(f"k{i + 1}: &k{i + 1} [{f'*k{i},' * 9}]\n" for i in range(12))
    for name, text in {
        "aliases.yaml": f"k0: &k0 [a]\n{aliases}",
        "nesting.yaml": "examples: x\ntitle: " + "[" * 500,
        "size.yaml": "#" * 50_000_001,
        "columns.csv": ",".join(f"c{i}" for i in range(30_000)) + "\n1\n",
        "cell.csv": "x,out\n" + "a,y\n" * 100 + "b" * 100_001 + ",n\n",
        "quote.csv": 'x,out\n"' + "a,y\n" * 1_000_000,
        "line.csv": "x" * 20_000_000,
        "outcomes.csv": "x,out\n" + "".join(f"{i},o{i}\n" for i in range(1_001)),
        "values.csv": "x,out\n" + "".join(f"v{i // 2},{'yn'[i % 2]}\n" for i in range(200_002)),
        "table.csv": "x,out\n" + "-,y\n" * 100_001,
    }.items():
        write_file(directory, text, name)
    write_far_cell(directory)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the caps are those of Linux")
def test_past_a_limit_the_refusal_needs_little_time_and_memory(tmp_path):
    write_oversized_files(tmp_path)
    script = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from rulegen import RulegenError
from rulegen.data import limits
from rulegen.frontend import read_spec
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        keep = ["x"] * (path.stem == "values")
        read_spec(path, kind="table" if path.stem == "table" else "examples", keep=keep)
    except RulegenError as error:
        print(path.stem, error.problem)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    problems = dict(line.split(" ", 1) for line in printed.splitlines())
    assert {name: problem.split(" limit of ")[-1] for name, problem in problems.items()} == {
        "aliases": "1,000,000 values repeated by YAML aliases",
        "nesting": "30 levels of nesting in a YAML spec",
        "size": "50,000,000 characters in a YAML spec",
        "columns": "20,000 columns",
        "cell": "100,000 characters in a cell",
        "quote": "a quote opens here and is not closed within 100,000 characters",
        "line": "10,000,000 characters in a line",
        "outcomes": "1,000 different outcomes",
        "values": "100,000 values in a category",
        "table": "100,000 rows in a table",
        "far": "50,000,000 cells in a worksheet",
        "no_extent": "50,000,000 cells in a worksheet",
    }


def test_the_manual_states_every_limit():
    page = (ROOT / "docs" / "files.md").read_text(encoding="utf-8")
    stated = [limit for limit in vars(limits).values() if isinstance(limit, limits.InputLimit)]
    assert stated
    assert [limit for limit in stated if f"| {limit.maximum:,} | {limit.unit} |" not in page] == []
