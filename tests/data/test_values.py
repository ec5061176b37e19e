"""What the cells of a column of examples are taken to mean."""

import datetime as dt
import random

import pytest
import yaml

import rulegen
from tests.data.reading import (
    expect_error,
    list_notes,
    list_offered_attributes,
    read_attributes,
    read_columns,
    run_init,
    write_file,
)

D = dt.date
MARCH = [D(2024, 3, 15), D(2024, 1, 2)]


def write_column(directory, cells):
    """Write `cells` as the column `x` of some examples."""
    rows = "".join(f"{cell}\t{'ab'[i % 2]}\n" for i, cell in enumerate(cells))
    return write_file(directory, f"x\tout\n{rows}")


@pytest.mark.parametrize(
    ("cells", "keys", "expected"),
    [
        (["1", "2.50", "-3e2", "+4", ".5"], {}, [1, 2.5, -300, 4, 0.5]),
        (["7", "1,5", "2,25"], {}, [7, 1.5, 2.25]),
        (["7", "1,234.5", "2,000"], {}, [7, 1234.5, 2000]),
        (["7", "1.234,5", "2.000"], {}, [7, 1234.5, 2000]),
        (["1\u202f234,5", "2 000"], {}, [1234.5, 2000]),
        (["1'234.5", "12,34,567"], {}, [1234.5, 1234567]),
        (["1.234", "2.500"], {}, [1.234, 2.5]),
        (["1.234", "2.500"], {"decimal": ","}, [1234, 2500]),
        (["1,234", "2,500"], {"decimal": ","}, [1.234, 2.5]),
        (["1,234", "2,500"], {"decimal": "."}, [1234, 2500]),
        (["１２．５", "−3"], {}, [12.5, -3]),
        (["1", "NA", "?", "#N/A", "", "nan", "2"], {}, [1, None, None, None, None, None, 2]),
        (["NA", "none", "None?", ""], {}, ["NA", "none", "None?", None]),
        (["100", "007", "7"], {}, ["100", "007", "7"]),
        (["100", "007"], {"attributes": {"x": "number"}}, [100, 7]),
        (["1", "2.0"], {"attributes": {"x": "category"}}, ["1", "2.0"]),
        (["1", "3.0"], {"attributes": {"x": "integer"}}, [1, 3]),
        (["2", "3.0", "5more", "5more"], {}, ["2", "3.0", "5more", "5more"]),
        (["TRUE", "false", "NA"], {}, [True, False, None]),
        (["yes", "no"], {}, ["yes", "no"]),
        (["Yes", "YES", "Yes", "no"], {}, ["Yes", "Yes", "Yes", "no"]),
        (["Yes", "yes", "ｙｅｓ"], {}, ["yes", "yes", "yes"]),
        (["a", "A"], {"attributes": {"x": ["A", "a"]}}, ["a", "A"]),
        (["LOW", "High"], {"attributes": {"x": ["low", "high"]}}, ["low", "high"]),
        (["a", "c"], {"attributes": {"x": ["a", "b"]}, "unknown": "blank"}, ["a", None]),
        (["a", "c"], {"attributes": {"x": {"values": ["a"], "open": True}}}, ["a", "other"]),
        (["1.2.10", "1.3.11"], {}, ["1.2.10", "1.3.11"]),
        (["2024-03-15", "2024/1/2"], {}, MARCH),
        (["15/03/2024", "02/01/2024"], {}, MARCH),
        (["3/15/2024", "1/2/2024"], {}, MARCH),
        (["15.03.2024", "2.1.2024"], {}, MARCH),
        (["15 Mar 2024", "January 2nd, 2024"], {}, MARCH),
        (["2024年3月15日", "２０２４－０１－０２"], {}, MARCH),
        (["2024-03-15 10:30:00", "2024-01-02T23:59:59Z"], {}, MARCH),
        (["15/03/24", "02/01/24"], {"date_format": "DD/MM/YY"}, MARCH),
        (["20240315", "20240102"], {"date_format": "%Y%m%d"}, MARCH),
        (["02/01/2024"], {"date_format": "%d/%m/%Y"}, MARCH[1:]),
        (["01/02/2024"], {"date_format": "%m/%d/%Y"}, MARCH[1:]),
    ],
)
def test_cells_are_read_as(cells, keys, expected, tmp_path, either_parser):
    actual = read_columns(write_column(tmp_path, cells * 2), **keys)["x"]
    assert [(type(item), item) for item in actual] == [(type(item), item) for item in expected * 2]


NUMBERS = [str(n) for n in range(1, 60)]


@pytest.mark.parametrize(
    ("cells", "keys", "line", "expected_text"),
    [
        (["1", "2", "two"], {}, 4, "not `two`"),
        ([*NUMBERS, "x", "y"], {}, 61, "not `x`"),
        (["1", "#DIV/0!", "#DIV/0!", "2"], {}, 3, "#DIV/0!"),
        (["5", "1,234", "2,500"], {}, 3, "`decimal"),
        (["950", "12.500", "1.234"], {}, 3, "could be 12.5 or 12500"),
        (["1.5", "2.5", "3,5"], {}, 4, "`decimal`"),
        (["1", "1.5", "2.5"], {"decimal": ","}, 3, "`decimal`"),
        (["1", "2", "-inf"], {}, 4, "finite"),
        (["1", "2", "1e999"], {}, 4, "finite"),
        (["1", "2", "9007199254740993"], {}, 4, "too many digits"),
        (["5", "(12)", "(3)"], {}, 3, "negative"),
        ([f"{n} kg" for n in range(1, 8)], {}, 2, "unit"),
        ([*NUMBERS, "07"], {}, 61, "leading zero"),
        (["1", "2", "2.5"], {"attributes": {"x": "integer"}}, 4, "whole number"),
        (["1", "2", "11"], {"attributes": {"x": {"max": 10}}}, 4, "at most 10"),
        (["1", ""], {"attributes": {"x": {"optional": False}}}, 3, "not blank"),
        (["low", "hihg"], {"attributes": {"x": ["low", "high"]}}, 3, "Did you mean `high`"),
        (["01/01/2024", "01/02/2024"], {}, 3, '`date_format: "%d/%m/%Y"`'),
        (["15/03/2024", "03/16/2024"], {}, 3, "month first"),
        (["15-Mar-24", "16-Mar-24"], {}, 2, '`date_format: "%d-%b-%y"`'),
        (["2024-02-28", "2024-02-30"], {}, 3, "must be a date"),
        (["45366", "45367"], {"attributes": {"x": "date"}}, 2, "serial"),
        (["true", "false", "ture"], {}, 4, "not `ture`"),
        (["a", "-"], {}, 3, "--as table"),
        (["< 5", "5", "> 5"], {}, 2, "--as table"),
        (["≦５", "＞５"], {}, 2, "--as table"),
        (["< 18", "18..65", "> 65"], {}, 2, "--as examples"),
    ],
)
def test_cells_are_refused(cells, keys, line, expected_text, tmp_path, either_parser):
    error = expect_error(rulegen.train, write_column(tmp_path, cells), **keys)
    assert expected_text in str(error)
    assert error.place.line == line


def test_as_examples_takes_marks_as_values(tmp_path):
    assert read_columns(write_column(tmp_path, ["a", "-"]), kind="examples")["x"] == ["a", "-"]


def test_a_point_among_semicolons_is_unclear_until_another_column_tells(tmp_path, either_parser):
    rows = ["5;{};y", "1.234;1;n", "2.500;2;y", "7;3;n"]
    path = write_file(tmp_path, "\n".join(["x;z;out", *rows]).format("4"))
    assert "`decimal" in expect_error(rulegen.train, path).remedy
    for other, expected in (("0,5", 1234), ("0.5", 1.234)):
        path = write_file(tmp_path, "\n".join(["x;z;out", *rows]).format(other))
        assert read_columns(path)["x"][1] == expected


def test_proof_of_a_decimal_comma_late_in_a_file_governs_its_start(tmp_path, either_parser):
    cells = ["5", *["1.234"] * 20, "2.000,5"]
    assert read_columns(write_column(tmp_path, cells))["x"] == [5, *[1234] * 20, 2000.5]


def test_the_order_of_rows_changes_no_value_or_spelling(tmp_path):
    rows = ["b10\tYes", "b2\tyes", "B2\tNo", "a\tno", "A\tMaybe"]
    spellings = set()
    for seed in range(8):
        random.Random(seed).shuffle(rows)
        path = write_file(tmp_path, "\n".join(["x\tout", *rows]))
        model = rulegen.train(path)
        spellings.add((model.attributes[0].values, model.outcomes[0].values))
    assert spellings == {(("a", "b2", "b10"), ("Maybe", "no", "yes"))}
    assert "read `No` as `no`" in list_notes(path)[0]


@pytest.mark.parametrize(
    ("cells", "declared", "labels"),
    [
        (["10", "2.0", "0.5"], None, (0.5, 2, 10)),
        (["True", "false"], None, (False, True)),
        (["15/03/2024", "2024-01-02"], None, ("2024-01-02", "2024-03-15")),
        (["1", "2"], "category", ("1", "2")),
        (["no", "yes"], ["yes", "maybe", "no"], ("yes", "maybe", "no")),
        (["1", "3"], {"type": "integer", "values": [3, 2, 1]}, (3, 2, 1)),
    ],
)
def test_outcomes_are_typed_labels(cells, declared, labels, tmp_path, either_parser):
    model = rulegen.train(write_column(tmp_path, cells), outcome="x", attributes={"x": declared})
    assert repr(model.outcomes[0].values) == repr(labels)


def test_a_continuous_outcome_is_refused(tmp_path, either_parser):
    path = write_column(tmp_path, [f"{n}.99" for n in range(30)])
    assert "continuous" in expect_error(rulegen.train, path, outcome="x").problem
    model = rulegen.train(path, outcome="x", attributes={"x": "category"})
    assert len(model.outcomes[0].values) == 30


def test_rows_with_no_outcome_are_counted_and_shape_nothing(tmp_path, either_parser):
    path = write_file(tmp_path, "x\tz\tout\nkg\tq\t\n1\ta\t0\n2\tb\t1\n\tc\tNA\n3\ta\t1\n")
    assert read_columns(path) == {"x": [1, 2, 3], "z": ["a", "b", "a"], "out": [0, 1, 1]}
    assert yaml.safe_load(run_init(path)["spec"])["attributes"] == {
        "x": {"type": "number"},
        "z": {"type": "category", "values": ["a", "b"]},
    }
    assert "2 rows with no outcome in `out`: lines 2 and 5" in list_notes(path)[0]


def test_columns_that_cannot_help_stay_inputs_only(tmp_path, either_parser):
    header = ["order_id", "email", "remark", "land", "unused", "group id", "paid", "skip", "out"]
    rows = [
        [i, f"u{i}@x.org", f"said it {i % 50} times", "NL", "", i % 7, i * 3, i % 2, "yn"[i % 2]]
        for i in range(60)
    ]
    path = write_file(tmp_path, "\n".join("\t".join(map(str, row)) for row in [header, *rows]))
    assert list_offered_attributes(path, "--ignore=skip") == ["group id", "paid"]
    assert rulegen.train(path, ignore="skip").inputs == tuple(header[:-2])
    assert [note.split(".")[0] for note in list_notes(path, "--ignore=skip")] == [
        "Left out `order_id`, as it counts the rows",
        "Left out `email` and `remark`, as each has only rare or personal values, which say "
        "nothing about a new value",
        "Left out `land`, as it is constant",
        "Left out `unused`, as it is empty",
    ]
    attributes = read_attributes(path, ignore="skip", attributes={"order_id": None, "land": {}})
    assert [item.name for item in attributes] == ["order_id", "land", "group id", "paid"]


def test_the_last_column_left_is_kept(tmp_path):
    assert read_columns(write_file(tmp_path, "id\tout\n1\ty\n2\tn\n"))["id"] == [1, 2]


def test_half_width_kana_are_a_spelling(tmp_path, either_parser):
    assert read_columns(write_column(tmp_path, ["ｶﾞｽ", "ガス", "水"]))["x"] == [
        "ガス",
        "ガス",
        "水",
    ]


def test_any_in_several_columns_looks_like_a_table(tmp_path):
    assert read_columns(write_column(tmp_path, ["any", "red"]))["x"] == ["any", "red"]
    assert "--as table" in str(
        expect_error(rulegen.train, write_file(tmp_path, "x,y,o\nany,a,1\nb,any,2\n"))
    )
