"""Streaming rows against a model's attributes."""

import datetime as dt
import gc
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulegen.data.cells.scalars import to_text
from rulegen.data.columns.column import Column
from rulegen.data.records import read_records
from rulegen.datatypes import Attribute, Outcome, types
from rulegen.datatypes.attribute import to_builtin
from tests.data.reading import decode_codes, expect_error, write_file

JOB = Attribute("job", types.CATEGORY, ("clerk", "cook", "1"))
AGE = Attribute("age", types.INTEGER, min=0, max=120, optional=True)
PAY = Attribute("pay", types.NUMBER)
DAY = Attribute("day", types.DATE)
ATTRIBUTES = [
    JOB,
    AGE,
    PAY,
    DAY,
    Attribute("owner", types.BOOLEAN, optional=True),
    Attribute("town", types.CATEGORY, ("a",), unknown="other"),
    Attribute("town", types.ORDERED, ("a", "b"), optional=True, unknown="blank"),
]


def read_values(source, attribute, **options):
    """Return a column's values, with the reason in the place of each invalid one."""
    actual = []
    for records in read_records(source, [attribute], **options):
        batch = decode_codes(attribute, records.columns[attribute.name])
        actual += [records.invalid.get(row, value) for row, value in enumerate(batch)]
    return actual


def test_cells_pass_through_and_invalid_rows_say_why(tmp_path, either_parser):
    rows = ["007,Clerk,30", "x,cook,NA", "y,clrek,121", "z,,5", "w,cook,121", "v,cook,2.5"]
    path = write_file(tmp_path, "\n".join(["ref,JOB,age", *rows]))
    batches = list(read_records(path, [JOB, AGE]))
    table = pa.concat_tables(item.table for item in batches)
    assert table.column_names == ["ref", "JOB", "age"]
    assert [",".join(row.values()) for row in table.to_pylist()] == rows
    assert {b.lines[row]: reason for b in batches for row, reason in b.invalid.items()} == {
        4: "`job` must be clerk, cook or 1, not `clrek`. Did you mean `clerk`?",
        5: "`job` must be clerk, cook or 1, not blank",
        6: "`age` must be a whole number from 0 to 120, or blank, not `121`",
        7: "`age` must be a whole number from 0 to 120, or blank, not `2.5`",
    }


def test_a_missing_column_is_not_taken_for_blanks(tmp_path):
    assert (
        "Did you mean `agee`"
        in expect_error(read_values, write_file(tmp_path, "agee\n1\n"), AGE).remedy
    )
    assert read_values([{"age": 1}, {"agee": 2}], AGE) == [1, "the record has no `age`"]


def test_no_rows_still_give_a_batch(tmp_path):
    for source in (write_file(tmp_path, "age\n"), [], pa.table({"age": pa.array([], pa.int8())})):
        (records,) = read_records(source, [AGE])
        assert (records.table.column_names, len(records.columns["age"])) == (["age"], 0)


def test_bare_separators_are_a_record_only_if_one_could_be_all_blank(tmp_path, either_parser):
    path = write_file(tmp_path, "age,pay\n1,2\n,\n\n3,4\n")
    assert read_values(path, AGE) == [1, None, 3]
    assert read_values(path, PAY) == [2, 4]


def test_a_later_batch_settles_what_the_first_leaves_unclear(tmp_path, either_parser):
    rows = ["01/02/2024\t1,234"] * 20
    path = write_file(tmp_path, "\n".join(["day\tpay", *rows]))
    assert "date_format" in expect_error(read_values, path, DAY).remedy
    assert "decimal" in expect_error(read_values, path, PAY).remedy
    path = write_file(tmp_path, "\n".join(["day\tpay", *rows, "13/02/2024\t0,5"]))
    assert read_values(path, DAY)[0] == dt.date(2024, 2, 1)
    assert read_values(path, PAY)[0] == 1.234


def test_a_column_never_changes_its_decimal_mark_midway(tmp_path, either_parser):
    path = write_file(tmp_path, "\n".join(["pay\tx", *["1.5\tx"] * 30, *["2,5\tx"] * 9]))
    actual = read_values(path, PAY)
    assert actual[:30] == [1.5] * 30
    assert all("`decimal`" in reason for reason in actual[30:])


def test_one_column_of_decimal_commas(tmp_path):
    assert read_values(write_file(tmp_path, "pay\n1,5\n2,5\n"), PAY) == [1.5, 2.5]


def test_labels_and_weights(tmp_path):
    path = write_file(
        tmp_path, "pay\tout\tgrade\tn\n1\tYES\t2.0\t2\n2\tmaybe\t7\t0.5\n3\t\tNA\t1\n"
    )
    outcomes = [Outcome("out", ("no", "yes")), Outcome("grade", (1, 2))]
    (records,) = read_records(path, [PAY], outcomes=outcomes, weight="n")
    assert records.label_values == {"out": ("no", "yes", "maybe"), "grade": (1, 2, 7)}
    assert [item.tolist() for item in records.labels.values()] == [[1, 2, -1], [1, 2, -1]]
    assert records.weights.tolist() == [2, 0.5, 1]


NATIVE = [
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1) | st.integers(-2, 130),
    st.floats() | st.integers(-2, 130).map(float),
    st.dates(),
    st.datetimes(),
    st.sampled_from([Decimal("1.10"), Decimal("30.00")]),
    st.lists(st.just(1), max_size=1),
]


@pytest.mark.slow
@given(st.one_of([st.lists(st.none() | item, min_size=1, max_size=6) for item in NATIVE]))
def test_typed_values_count_as_a_record_s_do_and_as_their_text_in_a_category(cells):
    for attribute in ATTRIBUTES:
        expected = []
        for cell in cells:
            try:
                value = to_text(cell) if attribute.values and to_builtin(cell) is not None else cell
                expected.append(attribute.decode(attribute.encode(value)))
            except ValueError:
                expected.append(ValueError)
        table = pa.table({attribute.name: cells})
        for source in (table, table.to_pylist()):
            actual = read_values(source, attribute)
            assert [ValueError if "must be" in str(item) else item for item in actual] == expected


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_timestamp_has_the_date_of_its_own_zone(unit):
    moments = [
        dt.datetime(2024, 1, 1, 20, tzinfo=dt.UTC),
        dt.datetime(1969, 5, 5, 3, tzinfo=dt.UTC),
    ]
    table = pa.table({"day": pa.array(moments, pa.timestamp(unit, "+09:00"))})
    assert read_values(table, DAY) == [dt.date(2024, 1, 2), dt.date(1969, 5, 5)]


@pytest.mark.slow
def test_a_batch_is_freed_without_the_cycle_collector():
    day, outcome = Attribute("day", types.DATE), Outcome("y", ("a",))
    gc.collect()
    gc.disable()
    try:
        for _ in read_records([{"day": "2024-01-31", "y": "a"}], [day], outcomes=[outcome]):
            pass
        assert not [item for item in gc.get_objects() if type(item) is Column]
    finally:
        gc.enable()
