"""Files as people publish them. Each is read right, or refused with a remedy that then works."""

import json
import re
import shlex
import zipfile
from pathlib import Path

import pytest

import rulegen
from tests.data import saving
from tests.data.reading import expect_error, list_notes, list_offered_attributes, read_columns
from tests.helpers import RULES

NAMES = ["soil", "light", "litres", "action"]
ROWS = [
    [soil, light, litres, "water" if soil == "dry" or litres < 2 else "wait"]
    for soil in ("dry", "damp", "wet")
    for light in ("full sun", "shade")
    for litres in (1, 5)
]
EXPECTED = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True))
ARFF = """% Watering
@RELATION 'house plants'
@attribute soil {dry, damp, wet, frozen}
@ATTRIBUTE\t'light'\t{'full sun',shade}  % of the spot
@attribute litres integer [0, 9]
@attribute action{water,wait}

@data
% The rows
""" + "".join(f"{a}, '{b}',{c},{d}\n" for a, b, c, d in ROWS)


@pytest.fixture(autouse=True)
def _use_empty_directory(cli):
    pass


@pytest.mark.parametrize("form", saving.FORMS)
def test_every_form_gives_the_same_examples(form):
    assert read_columns(saving.FORMS[form]([NAMES, *ROWS])) == EXPECTED


@pytest.mark.parametrize("form", [form for form in saving.FORMS if form != "markdown"])
def test_rows_with_no_header_are_refused_until_they_are_named(form, cli):
    file = saving.FORMS[form](ROWS)
    for more in ([], ["--outcome", "water"], ["--as", "table"]):
        result = cli("build", file, *more)
        assert result.status == 2
        assert "no header" in result.err and "--columns" in result.err
    assert read_columns(file, columns=NAMES) == EXPECTED
    assert read_columns(file, columns="soil, light,litres,action") == EXPECTED
    numbered = read_columns(file, header=False)
    assert numbered == {f"column {i}": EXPECTED[name] for i, name in enumerate(NAMES, 1)}


@pytest.mark.parametrize(
    "content",
    [
        "Ann,sunny,no\nBo,rain,yes\nCy,sunny,no\nDi,rain,yes\nEd,rain,no\nFay,sunny,yes\n",
        "5.1,3.5,setosa\n7.0,3.2,versicolor\n6.3,3.3,virginica\n",
        "p,x,s\ne,x,s\ne,b,y\np,x,y\n",
        "1,?,3,a\n2,5,4,b\n3,6,4,a\n",
        "<= 2,home,letter\n> 2,home,parcel\n-,abroad,freight\n",
    ],
)
def test_a_first_row_of_values_is_never_the_header(content):
    assert "no header" in expect_error(rulegen.train, saving.write("t.csv", content)).problem
    assert "no header" in expect_error(rulegen.train, "t.csv", kind="table").problem


def test_a_header_that_looks_like_values_can_be_vouched_for():
    saving.write("t.csv", "0.5,1.5,yes\n1,2,yes\n3,4,no\n")
    assert "`--header`" in expect_error(rulegen.train, "t.csv").remedy
    assert rulegen.train("t.csv", header=True).inputs == ("0.5", "1.5")


def test_names_never_make_an_example_of_a_header():
    saving.write("t.csv", saving.format_csv([["a", "b", "c", "d"], *ROWS]))
    assert "`--header`" in expect_error(rulegen.train, "t.csv", columns=NAMES).remedy
    assert read_columns("t.csv", columns=NAMES, header=True) == EXPECTED
    saving.write("t.csv", saving.format_csv([NAMES, *ROWS]))
    assert read_columns("t.csv", columns=NAMES) == EXPECTED
    assert (
        "3 names" in expect_error(rulegen.train, saving.write_xlsx(ROWS), columns=NAMES[1:]).problem
    )
    assert read_columns(ROWS, columns=NAMES) == EXPECTED


@pytest.mark.slow
def test_every_command_reads_rows_with_no_header(cli):
    saving.write("t.data", saving.format_csv(ROWS))
    named = ["--columns", ",".join(NAMES)]
    assert cli("build", "t.data", *named).status == cli("check", "t.data").status == 0
    model = "generated/t.model.json"
    assert cli("classify", model, "t.data").status == 2
    decided = cli("classify", model, "t.data", *named).out.splitlines()
    assert [line.split(",")[4] for line in decided[1:]] == EXPECTED["action"]
    assert json.loads(cli("evaluate", model, "t.data", *named, "--json").out)["accuracy"] == 1
    assert cli("diff", model, "t.data", "--data", "t.data", *named).status == 0
    assert cli("show", "t.data", *named).status == 0


@pytest.mark.slow
def test_init_writes_a_spec_whose_columns_are_renamed_in_one_place(cli):
    saving.write("t.data", saving.format_csv(ROWS))
    assert "no header" in cli("init", "t.data").out
    assert rulegen.train("t.yaml").origin.examples == len(ROWS)
    spec = Path("t.yaml").read_text()
    saving.write("t.yaml", re.sub(r"(?m)^columns: .*", f"columns: {NAMES}", spec))
    assert read_columns("t.yaml") == EXPECTED


@pytest.mark.parametrize("separator", ["space", " ", ":", "tab"])
def test_a_separator_is_named_and_then_read(separator, either_parser):
    lines = [[f'"{cell}"' if " " in str(cell) else str(cell) for cell in r] for r in [NAMES, *ROWS]]
    delimiter = {"space": "   ", "tab": "\t"}.get(separator, separator)
    saving.write("t.txt", "".join(f" {delimiter.join(line)} \n" for line in lines))
    if separator != "tab":
        saving.write("plain.txt", Path("t.txt").read_text().replace('"full sun"', "sun"))
        assert "--separator space" in expect_error(rulegen.train, "plain.txt").remedy
    assert read_columns("t.txt", separator=separator) == EXPECTED


def test_markdown_shows_what_it_means():
    saving.write(
        "t.md", "a | b\n--|--\n**x\\|y** | `2*3*4`\n&lt;z | \\*\n\n# More\nc|d\n-|-\n1|u\n2|v\n"
    )
    assert "`1` or `More`" in expect_error(rulegen.train, "t.md").remedy
    actual = read_columns("t.md", sheet=1, kind="examples")
    assert actual == {"a": ["x|y", "<z"], "b": ["2*3*4", "*"]}
    ragged = expect_error(rulegen.train, saving.write("t.md", "|a|b|\n|-|-|\n|x|y|\n|x|y|z|\n"))
    assert ragged.place.line == 4


def test_a_zip_of_several_files_names_them():
    error = expect_error(rulegen.train, saving.write_zip("t.zip", **{"a.csv": "", "b.csv": ""}))
    assert "`a.csv` and `b.csv`" in error.problem
    book = Path(saving.write_xlsx([NAMES, *ROWS])).read_bytes()
    assert read_columns(saving.write_zip("t.zip", **{"t.xlsx": book})) == EXPECTED


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_arff_brings_its_types_and_values(end, either_parser):
    file = saving.write("t.arff", ARFF.replace("\n", end))
    assert read_columns(file) == EXPECTED
    model = rulegen.train(file)
    soil, litres = model.attributes
    assert (soil.values, litres.type.name) == (("dry", "damp", "wet", "frozen"), "integer")
    assert model.outcomes[0].values == ("water", "wait")


@pytest.mark.parametrize("row", ["dry,shade,1.5,wait", "dry,dark,1,wait", "dry,shade,wait"])
def test_a_bad_row_of_arff_is_refused_at_its_line(row):
    error = expect_error(rulegen.train, saving.write("t.arff", f"{ARFF}{row}\n"))
    assert error.place.line == ARFF.count("\n") + 1


def test_arff_blanks_sparse_rows_and_codes():
    saving.write(
        "t.arff",
        "@relation r\n@attribute n real\n@attribute code {1,2}\n@attribute on {TRUE,FALSE}\n"
        "@attribute out {a,b}\n@data\n?,2,TRUE,a\n{0 3.5, 2 FALSE, 3 b}\n",
    )
    actual = read_columns("t.arff")
    assert actual == {"n": [None, 3.5], "code": ["2", "1"], "on": [True, False], "out": ["a", "b"]}


def test_arff_that_lists_people_does_not_put_them_in_rules():
    people = [f"p{i}" for i in range(len(ROWS))]
    head = f"@relation r\n@attribute who {{{','.join(people)}}}\n"
    head += (
        "@attribute soil {dry,damp,wet}\n@attribute litres real\n@attribute action string\n@data\n"
    )
    rows = "".join(f"{p},{r[0]},{r[2]},{r[3]}\n" for p, r in zip(people, ROWS, strict=True))
    assert list_offered_attributes(saving.write("t.arff", head + rows)) == NAMES[::2]


def test_merged_and_hidden_cells_of_ods_and_xlsx():
    rows = [["a", "b", "out"], [("x", 2, 1), 1, "u"], [None, 2, "v"], ["y", 1, "v"]]
    plain = [[c[0] if isinstance(c, tuple) else c for c in row] for row in rows]

    def hide_row(sheet):
        sheet.row_dimensions[4].hidden = True

    for file in (
        saving.write_ods(rows, hidden={4}),
        saving.write_xlsx(plain, merged=["A2:A3"], edit=hide_row),
    ):
        assert read_columns(file)["a"] == ["x", "x", "y"]
        assert f"Read 1 hidden row of {file} like the rest: row 4." in list_notes(file)


@pytest.mark.slow
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 0, 1, 2)])
def test_the_remedy_for_c45_builds(order, cli):
    names = "| Plants\nwater, wait.\n\nsoil: dry, damp, wet.\n"
    names += "light: full sun, shade.\nlitres: continuous.\n"
    saving.write(
        "t.data", saving.format_csv([[r[i] for i in order] for r in ROWS]).replace(",", ", ")
    )
    refused = cli("build", saving.write("t.names", names))
    assert "C4.5" in refused.err
    assert cli("build", *shlex.split(refused.err.split("columns: ")[-1])).status == 0
    assert rulegen.load("generated/t.model.json").inputs == tuple(NAMES[:3])
    assert "dry" in rulegen.load("generated/t.model.json").by_name["soil"].values


@pytest.mark.slow
def test_the_remedy_for_drools_builds(cli):
    rows = [
        ["RuleSet", "fees"],
        [],
        ["RuleTable Entry"],
        ["CONDITION", "CONDITION", "ACTION"],
        ["$v: Visitor", "", ""],
        ["age < $param", "day == $param", "$v.setFee($param);"],
        ["Age", "Day", "Fee"],
        [200, "weekday", 5],
        [200, "weekend", 8],
    ]
    refused = cli("build", saving.write_xlsx(rows))
    assert "Drools" in refused.err and "delete lines 1 to 6" in refused.err
    rows = [rows[6], *(["-", *row[1:]] for row in rows[7:])]
    assert cli("build", saving.write_xlsx(rows), "--as", "table").status == 0


def test_the_remedy_for_chinese_text_builds(cli):
    saving.write("t.csv", "叶形,等级\n细长,上\n椭圆,中\n", "gbk")
    assert "gb18030" in cli("build", "t.csv").err
    assert read_columns("t.csv", encoding="gb18030")["等级"] == ["上", "中"]


@pytest.mark.slow
def test_list_flags_take_commas_unless_a_column_has_one(cli):
    rows = [["a,b", "a", "b", *NAMES], *([i % 2, i % 3, i % 5, *r] for i, r in enumerate(ROWS))]
    saving.write("t.csv", saving.format_csv(rows))
    assert rulegen.train("t.csv", ignore=["a,b"]).inputs[:2] == ("a", "b")
    assert rulegen.train("t.csv", ignore=["a, b,light"]).inputs == ("a,b", "soil", "litres")
    built = cli("build", "t.csv", "--ignore", "a,soil", "--costs", "water=2,wait=3.5", "--json")
    assert sorted(json.loads(built.out)["origin"]["costs"]) == [2, 3.5]
    policy = rulegen.train(RULES / "lending.yaml", outcome=["score,age"])
    assert policy.final == ("score", "age")


@pytest.mark.slow
def test_a_description_in_prose_has_a_remedy_that_builds(cli):
    saving.write("t.data.txt", saving.format_csv(ROWS))
    refused = cli("build", saving.write("t.names.txt", '1. Title: "Plants" in pots\n'))
    assert cli("build", *shlex.split(refused.err.split("columns: ")[-1])).status == 0


@pytest.mark.parametrize("content", ["1,2,3\n2,2,1\n1,1,3\n2,1,1\n", "Al,25,y\nBo,31,n\nCy,47,y\n"])
def test_whole_numbers_like_those_below_are_no_header(content):
    assert "no header" in expect_error(rulegen.train, saving.write("t.csv", content)).problem


@pytest.mark.parametrize(
    "content",
    [
        "area,2022,2023,trend\nnorth,1,2,up\nsouth,3,2,down\n",
        "0,1,2\n1,0,a\n0,1,b\n1,1,a\n",
        "size,Default\n1.5,default\n2.5,paid\n",
    ],
)
def test_a_header_may_be_a_little_like_its_values(content):
    assert rulegen.train(saving.write("t.csv", content)).inputs[0] == content.split(",")[0]


def test_a_row_of_dashes_below_the_second_line_does_not_start_markdown():
    saving.write("t.txt", "a|b|out\nx|u|1\n-|-|-\ny|v|2\n")
    assert expect_error(rulegen.train, "t.txt", kind="table").place.line == 3


@pytest.mark.parametrize("between", ["", "<!-- seasonal -->"])
def test_markdown_loses_no_row_that_is_cut_off(between):
    saving.write("t.md", f"| a | b |\n|---|---|\n| x | y |\n{between}\n| z | w |\n")
    assert expect_error(rulegen.train, "t.md", kind="table").place.line == 5


@pytest.mark.slow
def test_markdown_in_a_quote_after_much_prose_with_emphasis_and_links():
    table = "> | a | b |\n> |---|---|\n> | *x* | **big** one |\n> | [z](z.md) | _a_b_ |\n"
    actual = read_columns(saving.write("t.md", "Prose.\n" * 10_000 + "a|b|c:\n" + table))
    assert actual == {"a": ["x", "z"], "b": ["big one", "_a_b_"]}
    assert "no table" in expect_error(rulegen.train, saving.write("t.md", "Prose.\n")).problem


KEEL = """@relation plants
@attribute grade {1, 2}
@attribute action {water, wait}
@attribute litres real [0.0, 9.0]
@inputs grade, litres
@outputs action
@data
1, water, 1.250
2, wait, <null>
2, water, 3
"""


@pytest.mark.parametrize("end", ["", "% The end"])
def test_keel_names_its_outcome_and_its_blanks(end, either_parser, cli):
    actual = read_columns(saving.write("t.dat", KEEL + end))
    assert [*actual.items()] == [
        ("grade", ["1", "2", "2"]),
        ("litres", [1.25, None, 3]),
        ("action", ["water", "wait", "water"]),
    ]
    assert cli("build", "t.dat").status == 0
    decided = cli("classify", "generated/t.model.json", "t.dat").out.splitlines()
    assert [line.split("\t")[3] for line in decided[1:]] == actual["action"]


@pytest.mark.parametrize(
    ("row", "words"),
    [("3,wait,1", "does not list"), ("1,wait,a", "a number"), ("1,wait,1,{2}", "weight")],
)
def test_arff_says_what_is_wrong_with_a_row(row, words, either_parser):
    error = expect_error(rulegen.train, saving.write("t.dat", f"{KEEL}{row}\n"))
    assert words in str(error) and error.place.line == 11


def test_arff_takes_stray_text_tabs_and_comments_as_weka_does():
    saving.write("t.arff", f"$ A slip\n{KEEL}1\twait\t4 % Checked\n")
    assert read_columns("t.arff")["litres"][-1] == 4


def test_a_small_file_that_unpacks_vastly_is_refused(monkeypatch):
    monkeypatch.setattr("rulegen.data.sources.file._MAX_UNCHECKED_SIZE", 1000)
    saving.write_zip("t.zip", **{"t.csv": "a,b\n" + "x,y\n" * 1_000_000})
    assert "when unpacked" in expect_error(rulegen.train, "t.zip").problem


def write_edited_ods(rows, old, new):
    with zipfile.ZipFile(saving.write_ods(rows)) as archive:
        parts = {name: archive.read(name).decode().replace(old, new) for name in archive.namelist()}
    return saving.write_zip("t.ods", **parts)


def test_the_booleans_that_libreoffice_stores_as_numbers():
    value = 'office:value="1"'
    rows = [["on", "out"], [1, "x"], ["FALSE", "y"]]
    file = write_edited_ods(rows, value, f'{value} table:formula="of:=TRUE()"')
    assert rulegen.train(file).attributes[0].type.name == "boolean"


def test_an_ods_that_repeats_a_value_vastly_is_refused():
    def with_rows_of(keys):
        rows = '<table:table-row table:number-rows-repeated="1000000"><table:table-cell '
        rows += f'table:number-columns-repeated="1000" {keys}/></table:table-row></table:table>'
        return write_edited_ods([["a", "b"], ["x", "y"]], "</table:table>", rows)

    assert len(rulegen.train(with_rows_of(""), kind="table").rules) == 1
    oversized = with_rows_of('office:value-type="float" office:value="1"')
    assert "cells in a worksheet" in expect_error(rulegen.train, oversized).problem
