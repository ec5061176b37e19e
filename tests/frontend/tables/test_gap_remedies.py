"""Values in no bin of a scorecard are gaps, and a gap's remedy fits the table's own columns."""

import pytest

import rulegen
from tests.frontend.tables.test_rate_remedies import build_with_remedy

pytestmark = pytest.mark.usefixtures("cli")

CARD = "variable|bin|points / base||100 / age|[18, 30)|5 / age|[40, 70]|9 / age|Missing|2"
CARD_ROWS = [row.split("|") for row in CARD.split(" / ")]
LOOKUP = "plan|set up|fee / basic|30|2 / plus|10|7 / pro|20|4"


def train_card(**keys):
    return rulegen.train({"table": CARD_ROWS, "layout": "scorecard", **keys})


@pytest.mark.parametrize("keys", [{}, {"gaps": "blank"}, {"default": 5}])
def test_number_in_no_bin_is_a_gap(keys):
    with pytest.raises(rulegen.RulegenError) as raised:
        train_card(**keys)
    assert "the bins of `age` have a gap" in str(raised.value)
    assert "< 18, [30..40), > 70" in str(raised.value)


def test_allowed_gap_refuses_a_number_in_no_bin(cli):
    model = build_with_remedy(cli, CARD, ["--layout=scorecard"], "--gaps")
    assert [model.classify({"age": age}) for age in (18, 40, 70, None)] == [105, 109, 109, 102]
    for age in (17.9, 30, 70.1):
        with pytest.raises(ValueError, match="age must be in one of its bins"):
            model.classify({"age": age})


def test_zero_default_scores_a_number_in_no_bin(cli):
    model = build_with_remedy(cli, CARD, ["--layout=scorecard"], "--default")
    assert [model.classify({"age": age}) for age in (17, 18, 35, 71)] == [100, 105, 100, 100]


def test_zero_default_wins_over_allowed_gaps():
    assert train_card(default=0, gaps="allow").classify({"age": 35}) == 100


def test_declaration_closes_the_gaps_of_bins():
    rows = [["variable", "bin", "points"], ["cars", "0-1", 3], ["cars", "2-4", 8]]
    attributes = {"cars": {"type": "integer", "min": 0, "max": 4}}
    model = rulegen.train({"table": rows, "layout": "scorecard", "attributes": attributes})
    assert model.classify({"cars": 2}) == 8


def test_allowed_gap_is_a_fault_under_for_each():
    score = {"for_each": "people", "table": CARD_ROWS, "layout": "scorecard", "gaps": "allow"}
    people = {"items": {"fields": {"age": {"type": "number", "optional": True}}}}
    with pytest.raises(rulegen.RulegenError, match="the bins of `age` have a gap"):
        rulegen.train({"attributes": {"people": people}, "decisions": {"points": score}})


def test_gap_offers_to_ignore_extra_numbers(cli):
    model = build_with_remedy(cli, LOOKUP, ["--layout=rows"], "--ignore")
    assert model.classify({"plan": "plus"}) == 7


def test_gap_offers_extra_numbers_as_outcomes(cli):
    model = build_with_remedy(cli, LOOKUP, ["--layout=rows"], "--outcome")
    assert model.classify({"plan": "plus"}) == (10, 7)


def test_limit_error_offers_to_ignore_extra_numbers(cli):
    text = "origin|target|miles|min charge|fee / a|b|70|9|2 / a|c|20|5|7 / b|c|45|6|4"
    model = build_with_remedy(cli, text, ["--layout=rows"], "--ignore")
    assert model.classify({"origin": "a", "target": "c"}) == 7


@pytest.mark.parametrize("flags", [[], ["--as=table"]])
def test_wide_scorecard_is_offered_its_layout(cli, flags):
    text = "trait|level|count|woe|points / age|(-inf, 30]|40|-0.2|5 / age|(30, inf)|60|0.3|9"
    model = build_with_remedy(cli, text, flags, "--layout scorecard")
    assert [model.classify({"age": age}) for age in (30, 31)] == [5, 9]


def test_empty_column_is_offered_ignore(cli):
    text = "country|size|old price|price / *|< 5||3 / *|>= 5||8"
    model = build_with_remedy(cli, text, ["--as=table"], "--ignore")
    assert model.classify({"size": 5}) == 8


def test_sorted_amounts_are_offered_ranges(cli):
    text = "income|rate / 0|10 / 900|10 / 901|12 / 4000|12 / 4001|22 / 9000|22"
    model = build_with_remedy(cli, text, ["--as=table"], "--ranges")
    assert [model.classify({"income": income}) for income in (900, 901, 5000)] == [10, 12, 22]


def test_allowed_gap_applies_to_a_computed_value():
    score = {"table": CARD_ROWS[:-1], "layout": "scorecard", "gaps": "allow"}
    decisions = {"age": "months / 12", "points": score}
    model = rulegen.train({"attributes": {"months": "integer"}, "decisions": decisions})
    assert model.classify({"months": 240}) == 105
    with pytest.raises(ValueError, match="age must be in one of its bins"):
        model.classify({"months": 12})


UNBINNED = {
    "category": (["own", "rent", "free"], ["own", "rent"], ["own", "rent"], "free"),
    "ordered": ({"type": "ordered", "values": [*"abc"]}, ["a", "c"], ["a", "c"], "b"),
    "boolean": ("boolean", ["true"], [True], False),
    "other text": ({"values": ["own"], "open": True}, ["own"], ["own"], "boat"),
    "listed text": ({"values": ["own"], "open": True}, ["not own"], ["boat"], "own"),
    "blank text": ({"values": ["own"], "optional": True}, ["own"], ["own"], None),
    "blank number": ({"type": "number", "optional": True}, ["< 5", ">= 5"], [4, 5], None),
    "all but blank": (["own"], ["Missing"], [None], "own"),
}


@pytest.mark.parametrize("kind", UNBINNED)
def test_any_valid_value_in_no_bin_is_a_gap(kind):
    declaration, bins, binned_values, unbinned = UNBINNED[kind]
    rows = [*CARD_ROWS[:2], *(["home", text, 7] for text in bins)]
    keys = {"table": rows, "attributes": {"home": declaration}}
    with pytest.raises(rulegen.FindingsError, match="the bins of `home` have a gap"):
        train_card(**keys)
    assert train_card(**keys, default=0).classify({"home": unbinned}) == 100
    model = train_card(**keys, gaps="allow")
    assert {model.classify({"home": value}) for value in binned_values} == {107}
    with pytest.raises(ValueError, match="home must be in one of its bins"):
        model.classify({"home": unbinned})


def test_undeclared_category_has_only_the_values_of_its_bins():
    rows = [*CARD_ROWS[:2], ["home", "own", 7], ["home", "rent", 3], ["age", "-", 1]]
    assert train_card(table=rows).classify({"home": "rent"}) == 104
