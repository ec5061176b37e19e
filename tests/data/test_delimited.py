"""A text file gives the same examples however it was saved, or a message with the line."""

import csv
import gzip
import io
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulegen
from rulegen import RulegenError
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources import delimited
from rulegen.data.sources.file import File
from rulegen.data.sources.row_source import is_python_list
from tests.data.reading import expect_error, list_notes, read_columns, read_line_numbers, write_file

CLEAN = "job\tpay\tout\ncafé owner\t12.5\tyes\nclerk\t3\tno\ncafé owner\t-7\tno\nclerk\t40\tyes\n"
EXPECTED = {
    "job": ["café owner", "clerk", "café owner", "clerk"],
    "pay": [12.5, 3, -7, 40],
    "out": ["yes", "no", "no", "yes"],
}
CSV = CLEAN.replace("\t", ",")
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines())

SAVED = {
    "commas": CSV,
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "a sep line": "sep=:\n" + CLEAN.replace("\t", ":"),
    "pipes": CLEAN.replace("\t", "|"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "a DOS end of file": CLEAN + "\x1a",
    "a BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16 LE": ("\ufeff" + CLEAN).encode("utf-16-le"),
    "UTF-16 BE": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "NFD": CLEAN.replace("é", "e\u0301", 1),
    "NBSP": CLEAN.replace(" ", "\u00a0", 1),
    "spaces": CSV.replace(",", " , "),
    "all quoted": QUOTED,
    "spaces around quotes": QUOTED.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", "\t\t\n"),
    "trailing separators on rows only": CSV.replace("\n", ",\n").replace("out,", "out"),
    "a trailing separator on the header only": CSV.replace("out", "out,"),
    "an empty column": CLEAN.replace("\t", "\t\t"),
    "an empty first column": "".join(f",{line}\n" for line in CSV.splitlines()),
    "empty rows": CLEAN.replace("no\n", "no\n\n \n\t\t\n") + "\t\t\n",
    "a title": "Decisions, 2024; final\n\n" + CLEAN,
    "a padded title": "Decisions,,\n,,\n" + CSV,
    "export details": "Exported,2024-01-31\nBy,Ann\n\n" + CSV,
    "group names": "Person\t\tResult\n" + CLEAN,
    "an exported index": "".join(f"{i or ''},{x}\n" for i, x in enumerate(CSV.splitlines())),
}


@pytest.mark.parametrize("how", SAVED)
def test_every_way_of_saving_gives_the_same_examples(how, tmp_path, either_parser):
    assert read_columns(write_file(tmp_path, SAVED[how], "past.txt")) == EXPECTED


@pytest.mark.parametrize(("encoding", "word"), [("cp1252", "café"), ("shift_jis", "会社員表")])
def test_another_encoding_is_never_guessed(encoding, word, tmp_path):
    path = write_file(tmp_path, f"job\tout\nclerk\tno\n{word}\tyes\n".encode(encoding))
    error = expect_error(rulegen.train, path)
    assert "`encoding`" in error.remedy
    assert error.place.line == 3
    assert read_columns(path, encoding=encoding)["job"] == ["clerk", word]


def test_a_bom_wins_over_the_encoding(tmp_path):
    path = write_file(tmp_path, CLEAN.encode("utf-8-sig"))
    assert read_columns(path, encoding="cp1252") == EXPECTED


def test_utf_16_with_no_bom_asks_for_the_encoding(tmp_path):
    path = write_file(tmp_path, "a\tout\n1\tx\n2\ty\n".encode("utf-16-le"))
    assert "encoding" in str(expect_error(rulegen.train, path))
    assert read_columns(path, encoding="utf-16-le")["a"] == [1, 2]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV.encode()))))
    assert read_columns("-") == EXPECTED
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV.encode()))))
    assert rulegen.train("-").name == "rules"


def test_lines_count_titles_gaps_and_breaks_within_cells(tmp_path, either_parser):
    path = write_file(tmp_path, 'Title\n\nx,out\n"two\nlines",y\n\nb,n\nc,y\n\n\nd,n\n')
    assert read_line_numbers(path) == [4, 7, 8, 11]
    assert read_columns(path)["x"][0] == "two\nlines"
    assert "Took line 3" in list_notes(path)[0]


@pytest.mark.parametrize("above", ["Source,CRM\nBy,Ann\n\n", "# from a script, v2\n"])
@pytest.mark.parametrize("cells", [[1, 2], ["a", "b"]])
def test_details_as_wide_as_the_table_are_not_its_header(above, cells, tmp_path):
    rows = "{},y\n{},n\n".format(*cells) * 4
    expected = {"x": cells * 4, "out": ["y", "n"] * 4}
    assert read_columns(write_file(tmp_path, f"{above}x,out\n{rows}")) == expected
    assert read_columns(write_file(tmp_path, f"x,out\n\n{rows}")) == expected


def test_a_first_row_of_rare_values_is_not_the_header(tmp_path):
    columns = read_columns(write_file(tmp_path, "x,out\n\nNA,maybe\n1,y\n2,n\n3,y\n"))
    assert columns["x"] == [None, 1, 2, 3]


def test_a_line_break_in_the_middle_column_is_no_stray_quote(tmp_path, either_parser):
    columns = read_columns(write_file(tmp_path, 'a\tx\tout\n1\t"two\nlines"\ty\n2\tone\tn\n'))
    assert columns["x"] == ["two\nlines", "one"]


def test_quotes_that_are_just_text(tmp_path, either_parser):
    columns = read_columns(
        write_file(tmp_path, 'x\tout\n5" pipe\ty\n"Best" buy\tn\n"a ""b"""\ty\n')
    )
    assert columns["x"] == ['5" pipe', '"Best" buy', 'a "b"']


@pytest.mark.parametrize(
    ("text", "line", "expected_text"),
    [
        ("x,z,out\na,1,y\nb,2\nc,3,n\n", 3, "2 cells"),
        ("x,z,out\na,1,y\nb,2,5,n\nc,3,n\n", 3, "4 cells"),
        ("x,z,out,\na,1,y,\nb,2,5,n\nc,3,n,\n", 3, "4 cells"),
        ("x,out\n1,2,y\n3,4,n\n", 2, "3 cells"),
        ('x,out\na,y\n"b,n\nc,y\n', 3, "never closed"),
        ('x,out\na,y\nb,"n', 3, "never closed"),
        ('x,out\n"two\nlines","n\nc,y\n', 3, "never closed"),
        ('x,out\n"two\nlines","n"o\nc,y\n', 3, "does not end with the cell"),
        ('x,out\n"a,y\nb,n\n"c",y\n', 2, "does not end with the cell"),
        ('x\tout\n"a\ty\nb\tn\n5"\ty\n', 2, "takes in the rows up to line 4"),
        ("x,x,out\n1,2,y\n", 1, "2 columns called `x`"),
        ("x,,out\na,1,y\nb,2,n\na,3,n\n", 2, "no name"),
        ("sunny,85,no\nrain,70,yes\nsunny,80,no\n", 1, "no header"),
        ("x,out\n1,y\n2,n\nx,out\n3,y\n4,n\n", 4, "repeats the header"),
        ("x,z,out\na,1,0\nb,2,1\nTotal,3,1\n", 4, "a total"),
        ("```\nx,out\na,y\nb,n\n```\n", 5, "code fence"),
        ("x,out\n", 1, "no examples"),
        ("\n \n", None, "empty"),
        ("x out\na y\n", 1, "two columns"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], None, "cannot read"),
    ],
)
def test_a_broken_file_is_refused_at_its_line(text, line, expected_text, tmp_path, either_parser):
    error = expect_error(rulegen.train, write_file(tmp_path, text))
    assert expected_text in error.problem
    assert (error.place.line, bool(error.remedy)) == (line, True)


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    write_file(tmp_path, CLEAN)
    assert "`past.tsv`" in expect_error(rulegen.train, tmp_path / "pats.tsv").remedy
    assert "directory" in expect_error(rulegen.train, tmp_path).problem


def read_rows(path, small):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "MIN_ARROW_SIZE", small)
        try:
            batches = list(delimited.open_delimited(File(path, "f"), ReadOptions()).batches())
        except RulegenError as error:
            return str(error)
    return [
        row
        for cells, lines in batches
        for row in zip(
            lines, *(c if is_python_list(c) else c.to_pylist() for c in cells), strict=True
        )
    ]


CELLS = st.text('ab ,\t"\n\\é\ufeff', max_size=4)


@pytest.mark.slow
@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",\t"))
def test_arrow_and_the_splitter_agree_on_any_text(tmp_path, rows, delimiter):
    body = "".join(delimiter.join(row) + "\n" for row in rows)
    path = write_file(tmp_path, f"sep={delimiter}\nx{delimiter}y\n{body}")
    assert read_rows(path, small=0) == read_rows(path, small=10**9)


@pytest.mark.slow
@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from([0, 1]))
def test_what_the_csv_module_writes_is_read_back(tmp_path, rows, quoting):
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows([("x", "y"), *rows])
    actual = read_rows(write_file(tmp_path, "sep=,\n" + text.getvalue()), small=0)
    assert not isinstance(actual, str)
    assert [row[1:] for row in actual] == rows
