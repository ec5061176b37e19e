"""Writing a file of rows, and inspecting what rulegen reads from it.

No public interface returns the parsed cells of examples, their line numbers, or the attributes that
no rule tests. The three `read_` functions take those from the internal `read_spec`.
"""

import csv
import io
import json
import re
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import pytest

import rulegen
from rulegen.cli import run
from rulegen.frontend import read_spec


def decode_codes(attribute, codes):
    blank = (lambda code: code < 0) if attribute.is_enumerated else (lambda code: code != code)
    return [attribute.decode(None if blank(code) else code) for code in codes.tolist()]


def read_columns(source, **keys):
    """Return each attribute's values, and then the outcome's, by name."""
    spec = read_spec(source, **keys)
    pairs = zip(spec.attributes, spec.data.columns, strict=True)
    (outcome,) = spec.outcomes
    labels = [outcome.values[label] for label in spec.data.labels]
    return {a.name: decode_codes(a, codes) for a, codes in pairs} | {outcome.name: labels}


def read_line_numbers(source, **keys):
    """Return the line number of each example."""
    return read_spec(source, **keys).data.lines.tolist()


def read_attributes(source, **keys):
    """Return every attribute that the learner may test."""
    return read_spec(source, **keys).attributes


def run_init(source, *flags):
    """Return the JSON output of `rulegen init` for `source`: a path, or a list of mappings."""
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with tempfile.TemporaryDirectory() as directory, redirect_stdout(output):
        path = source
        if isinstance(source, list):
            path = Path(directory, "past.csv")
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([source[0], *(row.values() for row in source)])
        status = run(["init", str(path), "-o", "-", "--json", *flags])
    result = json.loads(output.buffer.getvalue())
    assert status == 0, result
    return result


def list_notes(source, *flags):
    """Return the notes of `rulegen init`, which reads `source` and learns nothing."""
    return run_init(source, *flags)["notes"]


def list_offered_attributes(source, *flags):
    """Return the attribute names that `rulegen init` declares, with those that it pools."""
    declarations = run_init(source, *flags)["spec"].split("\nattributes:\n")[1]
    return re.findall(r'(?m)^  (?:# )?"?(.+?)"?: \{', declarations.split("  # Left out")[0])


def write_file(directory, content, name="past.tsv"):
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def expect_error(function, *arguments, **keys):
    """Return the error of a call that must be refused."""
    with pytest.raises(rulegen.RulegenError) as caught:
        function(*arguments, **keys)
    return caught.value
