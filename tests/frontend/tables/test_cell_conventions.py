"""A cell is read by the conventions of its whole column, wherever it stands in the spec."""

import datetime as dt
from zoneinfo import ZoneInfo

import pytest

import rulegen
from tests.helpers import train_table


@pytest.mark.parametrize(
    ("date_format", "first_day"),
    [("%d-%b-%Y", dt.date(2024, 4, 3)), ("%B %d, %Y", dt.date(2024, 3, 4))],
)
def test_format_with_a_month_name_gives_the_order_of_day_and_month(date_format, first_day):
    rows = [["day", "band"], ["< 03/04/2024", "old"], ["-", "new"]]
    model = train_table(rows, {}, date_format=date_format)
    assert model.classify({"day": first_day - dt.timedelta(days=1)}) == "old"
    assert model.classify({"day": first_day}) == "new"


def test_format_that_starts_with_the_year_leaves_that_order_open():
    rows = [["day", "band"], ["< 03/04/2024", "old"], ["-", "new"]]
    with pytest.raises(rulegen.RulegenError, match="`03/04/2024` is not a date"):
        train_table(rows, {}, date_format="%Y-%m-%d")


@pytest.mark.parametrize("separator", [", ", ",\n  "])
def test_ambiguous_number_is_refused_even_if_rows_share_a_line(tmp_path, separator):
    rows = separator.join(["[x, band]", '["<= 1.500", a]', '["<= 2000", b]', '["-", c]'])
    (path := tmp_path / "bands.yaml").write_text(f"hit_policy: first\ntable: [{rows}]\n")
    with pytest.raises(rulegen.RulegenError, match=r"could be 1\.5 or 1500"):
        rulegen.train(path)


def test_default_of_percentages_is_read_as_their_cells_are():
    rows, attributes = [["x", "rate"], ["< 1", "10%"], ["> 2", "20%"]], {"rate": "number"}
    for default in ("5%", "0.05"):
        assert train_table(rows, attributes, default=default).classify({"x": 1.5}) == 0.05
    with pytest.raises(rulegen.RulegenError, match="could be a percentage or a fraction"):
        train_table(rows, attributes, default="5")


@pytest.mark.parametrize(
    ("cell", "has_hint"),
    [("<= 9007199254740992", False), ("[5..1]", False), ("<= 2 kg", True), ("0-17", True)],
)
def test_ranges_key_is_suggested_only_for_cells_that_need_it(cell, has_hint):
    with pytest.raises(rulegen.RulegenError) as raised:
        train_table([["x", "band"], [cell, "low"], ["> 20", "high"]], {})
    assert ("--ranges" in raised.value.remedy) == has_hint


def test_equal_instants_keep_their_own_dates_in_a_batch():
    model = train_table([["day", "band"], ["< 2020-01-02", "old"], ["-", "new"]], {})
    evening = dt.datetime(2020, 1, 1, 23, tzinfo=ZoneInfo("America/New_York"))
    records = [{"day": evening}, {"day": evening.astimezone(dt.UTC)}]
    assert [row["band"] for row in model.classify_table(records)] == ["old", "new"]


def test_range_that_starts_at_midnight_with_an_offset_starts_at_that_instant():
    rows = [["start", "plan"], ["2020-01-01T00:00+02:00", "a"], ["2020-06-01T00:00+02:00", "b"]]
    model = train_table(rows, {"at": "datetime"}, ranges={"at": {"from": "start"}}, gaps="allow")
    assert model.classify({"at": dt.datetime(2020, 5, 31, 21, 59)}) == "a"
    assert model.classify({"at": dt.datetime(2020, 5, 31, 22)}) == "b"


def test_outcomes_of_a_rate_table_that_look_like_codes_are_no_amounts_in_rand():
    def classify(*outcomes, **attributes):
        rows = [["start", "band"], *zip(("0", "100"), outcomes, strict=True)]
        model = train_table(rows, attributes, ranges={"x": {"from": "start"}}, gaps="allow")
        return model.classify({"x": 100})

    assert classify("R1", "R2") == "R2"
    assert classify("R1", "R2", band="number") == 2
    assert classify("R50", "R1250") == 1250


def test_allowed_values_keep_their_leading_zeros():
    rows = [["U", "x", "code"], ["", "-", "01, 02"], ["1", "< 5", "01"], ["2", ">= 5", "02"]]
    assert train_table(rows, {}).classify({"x": 5}) == "02"
