"""The flags that an error offers for a rate table build it, with the answers that it states."""

import re
import shlex
from datetime import date

import pytest

import rulegen
from tests.data.reading import expect_error
from tests.frontend.tables.test_rate_tables import write_table

BRACKETS = {"ranges": {"pay": {"from": "low", "below": "high"}}, "gaps": "allow"}


@pytest.fixture(autouse=True)
def _use_empty_directory(cli):
    pass


def build_with_remedy(cli, text, flags, *prefixes):
    """Build the table `text` with `flags`, and the first remedy that has each of `prefixes`."""
    file = write_table(text)
    failure = cli("build", file, *flags)
    offered = re.findall(r"`(--[^`]+)`", failure.err + failure.out)
    remedies = [next(r for r in offered if r.startswith(prefix)) for prefix in prefixes]
    result = cli("build", file, *flags, *shlex.split(" ".join(remedies)))
    assert result.status == 0, result.err
    return rulegen.load("generated/t.model.json")


@pytest.mark.parametrize(
    "ranges", ["pay=from:low,below:high", "pay=from:low --ignore high"], ids=["pair", "threshold"]
)
def test_base_amount_does_not_split_a_marginal_scale(cli, ranges):
    text = (
        "year|low|high|base|rate / 2030|0|100|0|0 / 2030|100|200|0|0.1 / 2030|200||10|0.5"
        " / 2031|0|100|0|0 / 2031|100|200|0|0.2 / 2031|200||20|0.5"
    )
    flags = shlex.split(f"--ranges {ranges} --marginal pay --gaps allow")
    model = build_with_remedy(cli, text, flags, "--ignore")
    assert [model.classify({"year": year, "pay": 300}) for year in (2030, 2031)] == [60, 70]


def test_cases_with_one_bracket_are_conditions():
    text = "state|low|high|rate / a|0||0.1 / b|0|100|0.1 / b|100||0.3 / c|0||0.2 / d|0||0"
    model = rulegen.train(write_table(text), marginal="pay", **BRACKETS)
    assert [model.classify({"state": state, "pay": 200}) for state in "abcd"] == [20, 40, 40, 0]


def test_marginal_remedy_names_percentages(cli):
    text = "pay up to|tax / 100|10 / 300|20 / 900|40"
    model = build_with_remedy(cli, text, ["--as=table"], "--ranges", "--marginal", "--per")
    assert model.classify({"pay": 200}) == 30


def test_gap_of_one_unit_names_included_ends(cli):
    text = "low|high|rate / 0|100|0.1 / 100|200|0.2 / 201||0.5"
    file = write_table(text)
    error = expect_error(rulegen.train, file, marginal="pay", **BRACKETS)
    assert "`--ranges pay=from:low,to:high`" in str(error)
    model = rulegen.train(file, marginal="pay", ranges={"pay": ["low", "high"]}, gaps="allow")
    assert model.classify({"pay": 300}) == 80


@pytest.mark.parametrize("flags", [[], ["--gaps=allow"], ["--default=0"]])
def test_dates_under_any_heading_may_start_periods(cli, flags):
    file = write_table("changed|rate / 2031-05-01|4 / 2030-09-01|4.5 / 2030-02-01|4.0")
    assert "--ranges day=from:changed" in cli("build", file, "--as=table", *flags).err


@pytest.mark.parametrize(
    ("days", "keys"),
    [
        (["02/01/2030", "01/13/2031", "02/01/2031"], {}),
        (["01 Feb 30", "13 Jan 31", "01 Feb 31"], {"date_format": "%d %b %y"}),
    ],
)
def test_periods_are_detected_in_any_date_format(days, keys):
    file = write_table("changed|rate / {}|4 / {}|5 / {}|3".format(*days))
    error = expect_error(rulegen.train, file, kind="table", gaps="allow", **keys)
    assert "--ranges day=from:changed" in error.remedy


def test_remedies_for_dates_give_periods_or_days(cli):
    text = "|date|wage / 1|2030-02-01|9 / 2|2030-09-01|9.5 / 3|2031-05-01|9.0"
    periods = build_with_remedy(cli, text, ["--as=table"], "--ranges")
    assert periods.classify({"day": date(2031, 4, 30)}) == 9.5
    days = build_with_remedy(cli, text, ["--as=table"], "--keep")
    assert days.classify({"date": date(2031, 5, 1)}) == 9


def test_daily_rates_are_exact_dates():
    text = "date|rate / 2030-01-03|1.1 / 2030-01-04|1.2 / 2030-01-07|1.3 / 2030-01-08|1.4"
    assert rulegen.train(write_table(text), kind="table", gaps="allow").inputs == ("date",)


def test_named_threshold_is_offered_before_sorted_codes(cli):
    text = "zip|subtotal (and above)|price / 1000|0|9 / 2100|0|4 / 3200|0|5"
    model = build_with_remedy(cli, text, ["--as=table"], "--ranges")
    assert model.classify({"zip": 2100, "subtotal": 50}) == 4


@pytest.mark.parametrize("flags", [["--as=table"], ["--matrix=rows=kg,columns=zone,cells=price"]])
def test_matrix_remedy_names_both_ends_of_its_edge(cli, flags):
    text = "kg_min|kg_max|zone_1|zone_2 / 0|1|3|4.00 / 1|4|5|6 / 4|9|7|8"
    offered = re.findall(r"`(--[^`]+)`", cli("build", write_table(text), *flags).err)
    assert cli("build", "t.tsv", *shlex.split(f"{offered[0]} {offered[2]}")).status == 0
    model = rulegen.load("generated/t.model.json")
    assert [model.classify({"kg": kg, "zone": "zone_2"}) for kg in (1, 1.5, 9)] == [4, 6, 8]


def test_matrix_remedy_names_its_thresholds(cli):
    text = "kg up to|Zone A|Zone B / 1|3|4 / 2|5|6 / 5|7|8"
    model = build_with_remedy(cli, text, ["--as=table"], "--matrix", "--ranges")
    assert model.classify({"kg up to": 2.5, "zone": "Zone A"}) == 7


@pytest.mark.parametrize(("limit", "expected"), [(29, 5), (30, 9)])
def test_scorecard_remedy_fits_its_ends(cli, limit, expected):
    text = f"name|min|max|woe|points / age|18|{limit}|-0.2|5 / age|30|70|0.3|9 / cars|0|18|0|0"
    model = build_with_remedy(cli, text, ["--layout=scorecard", "--gaps=allow"], "--ranges")
    assert model.classify({"age": limit, "cars": 1}) == expected


def test_scorecard_with_an_index_and_tildes(cli):
    text = "|name|value|score / 0|term|[-inf ~ 60)|6 / 1|term|[60 ~ inf)|22"
    model = build_with_remedy(cli, text, ["--as=table"], "--layout")
    assert [model.classify({"term": term}) for term in (59.9, 60)] == [6, 22]


def test_empty_outcome_is_blank_if_declared_optional():
    file = write_table("code|zone|fee / a|north|2 / b||3")
    keys = {"kind": "table", "outcome": ["zone", "fee"]}
    assert "{zone: {optional: true}}" in expect_error(rulegen.train, file, **keys).remedy
    model = rulegen.train(file, attributes={"zone": {"optional": True}}, **keys)
    assert model.classify({"code": "b"}) == (None, 3)
