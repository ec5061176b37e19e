"""The spec keys `version` and `source`."""

import ast
import html

import pytest

import rulegen

TABLE = [["age", "group"], ["< 18", "child"], [">= 18", "adult"]]
HOSTILE = 'Policy <b>4</b> & """ */ \\N ${x} #7 \u2028end\\'


def write_spec(directory, header):
    path = directory / "ages.yaml"
    path.write_text(f"{header}\ntable: {TABLE}\n", encoding="utf-8")
    return path


def test_they_stay_text_and_leave_the_fingerprint(tmp_path):
    model = rulegen.train(write_spec(tmp_path, "version: 1.10\nsource: 2027-01-01"))
    assert (model.version, model.citation) == ("1.10", "2027-01-01")
    assert model.fingerprint == rulegen.train(write_spec(tmp_path, "")).fingerprint


def test_they_reach_each_sheet_and_each_header(tmp_path):
    spec = write_spec(tmp_path, "version: v7\nsource: >\n  Credit policy\n  section 4")
    targets = ["python", "javascript", "jsonschema", "sql:sqlite", "html", "markdown", "text"]
    for path in rulegen.build(spec, out=tmp_path / "out", targets=targets).files:
        if not path.name.endswith(".model.json"):
            text = path.read_text(encoding="utf-8")
            assert "Version: v7" in text, path
            assert "Source document: Credit policy section 4" in text, path


def test_they_are_escaped(tmp_path):
    out = tmp_path / "out"
    rulegen.build(write_spec(tmp_path, ""), out=out, source=HOSTILE, targets=["python", "html"])
    expected = " ".join(HOSTILE.split())
    assert expected in ast.get_docstring(ast.parse((out / "ages.py").read_bytes()))
    page = (out / "ages.rules.html").read_text(encoding="utf-8")
    assert "<p>Source document: Policy &lt;b&gt;4" in page
    assert expected in html.unescape(page)
    assert rulegen.load(out / "ages.model.json").citation == HOSTILE


@pytest.mark.parametrize("target", ["dmn", "xlsx"])
def test_exports_keep_them(tmp_path, target):
    spec = write_spec(tmp_path, "version: 1.10\nsource: '=Policy <4> & \"5\"'")
    files = rulegen.build(spec, out=tmp_path / "out", targets=[target]).files
    model = rulegen.train(next(path for path in files if path.suffix == f".{target}"))
    assert (model.version, model.citation) == ("1.10", '=Policy <4> & "5"')
