"""The English of possessives, of backward shifts, and of trends in lists of dates."""

import pytest

import rulegen

PERSON = {"fields": {"jobs": {"items": {"fields": {"end": "date"}}}}}
SPEC = {
    "attributes": {
        "taxpayer": PERSON,
        "spouse": PERSON,
        "visits": {"items": "date"},
        "limits": {"fields": {"start": "date"}},
    },
    "decisions": {
        "cutoff": "add years(limits.start, -1)",
        "jobs": "count(taxpayer.jobs[end > cutoff]) + count(spouse.jobs[end > cutoff])",
        "total": "jobs + count(visits[item > cutoff])",
    },
    "require": [
        {"higher": "spouse.jobs.end", "never_lowers": "total"},
        {"higher": "visits", "never_lowers": "total"},
    ],
}


@pytest.mark.slow
def test_the_sheet_is_grammatical_and_names_the_list(tmp_path):
    built = rulegen.build(SPEC, out=tmp_path, name="couple", targets=["text"])
    sheet = " ".join(built.files[0].read_text("utf-8").split())
    assert "1 year before limits’ start" in sheet
    assert "a later end of any one item of spouse.jobs never lowers total" in sheet
    assert "a later value of any one visit never lowers total" in sheet


def test_the_sheet_repeats_no_name(tmp_path):
    line = {"net": {"type": "number", "label": "line net amount"}}
    spec = {
        "attributes": {
            "sold": "integer",
            "age": "integer",
            "lines": {"items": {"fields": line}},
            "spouse": {"fields": {"age": "integer", "income": "number"}, "optional": True},
        },
        "functions": {
            "weeks for": {"parameters": {"age": "integer"}, "formula": "age * 2"},
            "gap": {"parameters": {"age": "integer", "sold": "integer"}, "formula": "age - sold"},
        },
        "decisions": {
            "joint": "spouse != null",
            "weeks": "weeks for(age + 1)",
            "first": "gap(age, sold)",
            "second": "gap(1, sold)",
            "total": "sum(for l in lines return l.net * 2)",
        },
    }
    built = rulegen.build(spec, out=tmp_path, name="couple", targets=["text"])
    sheet = " ".join(built.files[0].read_text("utf-8").split())
    assert "It uses spouse. " in sheet
    assert "In words: weeks for (age + 1)" in sheet
    assert "gap with age and sold" in sheet
    assert "gap with 1 as age and the same sold" in sheet
    assert "the line’s net amount" in sheet


@pytest.mark.parametrize("style", ["|", ">", ""])
def test_the_sheets_keep_the_line_breaks_of_a_formula(tmp_path, style):
    path = tmp_path / "fee.yaml"
    path.write_text(
        f"attributes: {{n: integer}}\npreconditions:\n  - {style}\n    n > 0\n    and n < 99\n"
        f"decisions:\n  fee: {style}\n    if n > 9 then 1\n    else 2\n      + n\n"
    )
    files = rulegen.build(path, out=tmp_path / "out", targets=["text", "markdown", "html"]).files
    sheets = {file.suffix: file.read_text("utf-8") for file in files}
    expected = "    fee =\n      if n > 9 then 1\n      else 2\n        + n\n"
    assert expected in sheets[".txt"] and expected in sheets[".md"]
    assert "fee =\n  if n &gt; 9 then 1\n  else 2\n    + n</code>" in sheets[".html"]
    assert "  n > 0\n  and n < 99\n" in sheets[".txt"]


def test_a_folded_line_break_within_a_name_or_a_string_stays_a_space(tmp_path):
    path = tmp_path / "fee.yaml"
    path.write_text(
        "attributes: {weekly pay: integer}\ndecisions:\n  band: >\n"
        '    if weekly\n    pay > 9 then "very\n    high"\n    else "low"\n'
    )
    assert rulegen.train(path).classify({"weekly pay": 10}) == "very high"
