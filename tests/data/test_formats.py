"""ARFF and Markdown syntax, and the formats that are refused by name."""

import datetime as dt
import json

import pytest

import rulegen
from tests.data import saving
from tests.data.reading import expect_error, read_columns
from tests.learn.tables import list_rule_texts

TABLE = "| age | band |\n|---|---|\n| < 18 | minor |\n| >= 18 | adult |\n"
DRAFT = "| age | band |\n|---|---|\n| 1 | x |\n"


@pytest.fixture(autouse=True)
def _use_empty_directory(cli):
    pass


def write_arff(declaration, rows):
    head = f"@relation r\n@attribute a {declaration}\n@attribute c {{n,y}}\n@data\n"
    return saving.write("t.arff", head + rows)


def read_rules(file, **keys):
    return list_rule_texts(rulegen.train(file, kind="table", gaps="allow", **keys))


@pytest.mark.parametrize(
    ("declaration", "rows", "expected"),
    [
        ("{'x y',z}", "'x y',n % it's first\nz,y\n", ["x y", "z"]),
        ("{'x y',z}", "'x y'\tn\nz\ty\n", ["x y", "z"]),
        ("{u v}", "u,n\nv y,\n", ["u", "v"]),
        ('{"5%",\t"a,}"}', '"5%" , n\n"a,}",y%last\n', ["5%", "a,}"]),
        ("{'it\\'s', '?'}", "{1 n}\n'?',y\n", ["it's", "?"]),
        ("real[0, 9]", "{}\n{0 2.5,1 y}\n", [0, 2.5]),
        ('date "dd/MM/yyyy"', '"01/02/2024",n\n?,y\n', [dt.date(2024, 2, 1), None]),
        ("date MM/dd/yy", "01/02/24,n\n?,y\n", [dt.date(2024, 1, 2), None]),
        ("date yyyyMMdd", "20240201,n\n?,y\n", [dt.date(2024, 2, 1), None]),
        ("date \"yyyy-dd-MM'T'HH:mm\"", "2024-01-02T23:59,n\n?,y\n", [dt.date(2024, 2, 1), None]),
        ("date", "2024-02-01T10:00:00,n\n?,y\n", [dt.date(2024, 2, 1), None]),
        ("date HH:mm", "07:30,n\n?,y\n", ["07:30", None]),
    ],
)
def test_arff_values(declaration, rows, expected, either_parser):
    assert read_columns(write_arff(declaration, rows), keep="a") == {"a": expected, "c": ["n", "y"]}


@pytest.mark.parametrize(
    ("declaration", "row", "expected", "line"),
    [
        ('date "dd/MM/yyyy"', "12/31/2024,n", "not in the format `dd/MM/yyyy`", 5),
        ('date "yyyy-ww"', "2024-01,n", "date format `yyyy-ww`", 2),
        ("string", "'open,n", "not closed", 5),
        ("string", "x y,n", "has 3 values", 5),
        ("real", "{2 1}", "indexes from 0 to 1", 5),
        ("real", "{0 1, 0 2}", "distinct indexes", 5),
        ("{u, v", "u,n", "not complete", 2),
    ],
)
def test_arff_errors(declaration, row, expected, line):
    error = expect_error(rulegen.train, write_arff(declaration, row))
    assert expected in str(error) and error.place.line == line


@pytest.mark.parametrize(
    "hidden",
    [
        f"```\n{DRAFT}```\n",
        f"~~~~md\n```\n{DRAFT}~~~~\n",
        f"<!--\n\n{DRAFT}\n-->\n",
        f"<!-- {DRAFT}-->\n",
        "\nCode:\n\n" + "".join(f"    {line}\n" for line in DRAFT.splitlines()) + "\n",
        "> ```\n" + "".join(f"> {line}\n" for line in DRAFT.splitlines()) + "> ```\n\n",
    ],
)
def test_markdown_code_and_comments_hold_no_table(hidden):
    expected = [("age is below 18", "minor"), ("age is at least 18", "adult")]
    assert read_rules(saving.write("t.md", TABLE + hidden)) == expected
    assert read_rules(saving.write("t.md", hidden + TABLE)) == expected
    assert "no table" in expect_error(rulegen.train, saving.write("t.md", hidden)).problem


def test_markdown_rows_may_start_like_other_blocks():
    text = "1. Fees\n\n   x | out\n   --|--\n   > 5 | a <!-- was b | c -->\n   - | b\n"
    rules = read_rules(saving.write("t.md", text), hit_policy="first")
    assert rules == [("x is above 5", "a"), ("b",)]


def test_markdown_comment_in_code_is_no_heading():
    file = saving.write("t.md", f"# Old\n{DRAFT}# New\n```sh\n# run it\n```\n{TABLE}")
    assert "`Old` or `New`" in expect_error(rulegen.train, file).remedy
    assert read_rules(file, sheet="New") == read_rules(file, sheet=2) != read_rules(file, sheet=1)


GRAPH = json.dumps({"nodes": [{"id": "a", "type": "inputNode"}], "edges": []}, indent=1)
PMML = '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4">\n<Header/>\n</PMML>\n'


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("t.json", GRAPH, "GoRules"),
        ("t.jdm", GRAPH, "GoRules"),
        ("t.pmml", PMML, "PMML model"),
        ("t.xml", f'<?xml version="1.0"?>\n<!-- a > b -->\n{PMML}', "PMML model"),
        ("t.xml", '<?xml version="1.0"?>\n<rows>\n<row a="1"/>\n</rows>', "XML with the root"),
    ],
)
@pytest.mark.parametrize("command", ["build", "show"])
def test_foreign_format_is_named(cli, name, text, expected, command):
    result = cli(command, saving.write(name, text))
    assert result.status == 2 and expected in result.err
