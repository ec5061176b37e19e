"""A cell or column of a table that could mean two things stops the build, and the remedy works."""

import pytest

import rulegen
from tests.data.reading import expect_error, write_file

KEEP_ID, TEXT = {"keep": "id"}, {"attributes": {"out": "category"}}


def declare_values(name, *allowed_values):
    return {"attributes": {name: allowed_values}}


@pytest.fixture
def table(tmp_path):
    return lambda text: write_file(tmp_path, text.replace(" / ", "\n").replace("|", "\t"))


@pytest.mark.parametrize(
    ("text", "readings", "settled"),
    [
        ("id|x|out / 7|> 100|block / -|-|allow", "a condition, or the rules' ids", KEEP_ID),
        ("id|x|out / 7|> 5|block / 42|> 1|review", "a condition, or the rules' ids", KEEP_ID),
        ("v|out / 3.9|old / 3.10|new", "a number, or a code", declare_values("v", "3.9", "3.10")),
        ("area|out / EU|free / All|paid", "write `-`", {"keep": "area"}),
        ("area|out / US|free / except US|paid", "write `not(a, b)`", {"keep": "area"}),
        ("pay|credit|out / credit|good|yes", "or the column `credit`", {"keep": "pay"}),
        ("x|top|out / top|-|no / low|-|ok", "write `= top`", declare_values("x", "top", "low")),
        ("threshold|out / 100|5 / 500|10", "limits, or exact values", {"keep": "threshold"}),
        ("id|x|out / 1001|> 100|block", "a condition, or the rules' ids", KEEP_ID),
        ("id|x|out / a, b|> 1|p / c|< 1|q", "a condition, or the rules' ids", KEEP_ID),
        ("line|x|out / auto|< 9|pay / home|>= 9|refer", "or a label of the rows", {"keep": "line"}),
        ("no|x|out / 40|< 9|pay / 70|>= 9|refer", "or a label of the rows", {"ignore": "no"}),
        ("note|x|out / <= 2|a|pass / > 2|a|fail", "or the rules' notes", {"keep": "note"}),
        ("x|out / <= 1|4.1 / > 1|4.10", "one number, or two outcomes", TEXT),
        (
            "a|b|out / B|-|low / not(B)|-|high",
            "text, or the column `b`",
            declare_values("a", "B", "C"),
        ),
        ("pay|out / < 5|0 / >= 5|(pay - 5) * 0.2 / 3|1", "a formula, or text", TEXT),
        ("net pay|out / < 5|none / >= 5|20% of net_pay", "a formula, or text", TEXT),
        ("x|out / < 5|=A1*2 / >= 5|min(x, 9)", "a formula, or text", TEXT),
        (
            "code|out / BT*|NI / IV*, KW*|north",
            "cannot be a pattern",
            declare_values("code", "BT*", "IV*", "KW*"),
        ),
        (
            "code|out / starts with BT|NI",
            "cannot be a pattern",
            declare_values("code", "starts with BT"),
        ),
        (
            "coupon|out / null|full / SPRING|less",
            "write `blank`",
            declare_values("coupon", "null", "SPRING"),
        ),
        (
            "coupon|out / N/A|full / SPRING|less",
            "write `blank`",
            declare_values("coupon", "N/A", "SPRING"),
        ),
        (
            "a|b|out / 2023-04-01|2024-03-31|5",
            "ends of one range",
            declare_values("b", "2024-03-31"),
        ),
        (
            "minAge|maxAge|out / 0|17|a / 30|64|b",
            "ends of one range",
            {"attributes": {"minAge": ["0", "30"], "maxAge": ["17", "64"]}},
        ),
        ("a|b|out / 0|17|p / 18|64|q", "ends of one range", declare_values("b", "17", "64")),
        ("min score|out / 90|A / 80|B", "limits, or exact values", {"keep": "min score"}),
    ],
)
def test_both_readings_are_given(table, text, readings, settled):
    error = expect_error(rulegen.train, table(text), kind="table")
    assert readings in str(error) and error.place.line
    assert rulegen.train(table(text), kind="table", hit_policy="collect", **settled).rules


@pytest.mark.parametrize(
    ("text", "inputs"),
    [
        ("id|x|out / K1|< 1|a / 20|>= 1|b", ("x",)),
        ("row|x|out / 1|< 1|a / 0|>= 1|b", ("x",)),
        ("rule id|x|out / 1001|< 1|a / -|>= 1|b", ("x",)),
        ("x|note|out / < 1|-|a / >= 1|see 4.2|b", ("x",)),
        ("from|to|out / = 1|= 2|a / = 2|= 1|b", ("from", "to")),
        ("age|income|out / < 18|-|age / >= 18|-|income-based (see 2)", ("age", "income")),
    ],
)
def test_what_has_one_reading_is_taken(table, text, inputs):
    assert rulegen.train(table(text), kind="table", gaps="allow").inputs == inputs


@pytest.mark.parametrize("top", ["\nfree,any,none", "basic,< 1,none\n\nfree,any,gratis"])
def test_an_empty_line_never_makes_a_rule_the_header(tmp_path, top):
    path = write_file(
        tmp_path, f"plan,months,price\n{top}\nbasic,< 12,10\nbasic,>= 12,8\npro,-,20\n"
    )
    error = expect_error(rulegen.train, path, kind="table")
    assert "could be the header" in error.problem and error.place.line == 1


@pytest.mark.parametrize(
    "line",
    ["  - x: Room #A\n    y: b", "  - [&more stuff, b]", "title: Plan #B", "default: Room #A"],
)
def test_yaml_drops_no_part_of_a_text(tmp_path, line):
    first = "  - [x, y]\n  - [a, b]" if "[" in line else "  - {x: a, y: b}"
    path = write_file(tmp_path, f"table:\n{first}\n{line}\n", "s.yaml")
    assert "YAML takes" in expect_error(rulegen.train, path).problem


def test_a_tight_comment_after_a_setting_and_a_used_anchor_are_fine(tmp_path):
    text = "gaps: allow #for now\ntable:\n  - [x, y]\n  - [a, &same b]\n  - [c, *same]\n"
    assert rulegen.train(write_file(tmp_path, text, "s.yaml")).classify({"x": "c"}) == "b"


def test_allowed_gaps_are_on_every_sheet(table, tmp_path):
    source = table("x|zone|out / < 5|a|p / > 9|-|q / <= 9|b|r")
    built = rulegen.build(
        source, tmp_path, kind="table", gaps="allow", targets=["text", "html", "markdown"]
    )
    for path in built.files:
        assert "no row applies when x is from 5 to 9; and zone is a." in path.read_text()


@pytest.mark.parametrize("order", [1, -1])
def test_an_allow_list_that_comes_or_goes_is_a_difference(order):
    def train_table(cell):
        return rulegen.train(
            [["country", "x", "out"], [cell, "> 1", "a"], [cell, "<= 1", "b"]], kind="table"
        )

    (change,) = rulegen.diff(*[train_table("DE, FR"), train_table("-")][::order]).inputs
    assert (change.attribute, change.accepted_by) == ("country", {1: "new", -1: "old"}[order])


@pytest.mark.parametrize("cell", ["< 5, >= 5", "< 2020-01-01, >= 2020-01-01", "true, false", "a"])
def test_an_exported_table_refuses_what_its_source_does(cell, tmp_path):
    model = rulegen.train(
        [["x", "z", "out"], [cell, "< 1", "p"], [cell, ">= 1", "q"]], kind="table"
    )
    again = rulegen.train(rulegen.build(model, tmp_path, targets="table").files[0])
    assert not rulegen.diff(model, again)
    with pytest.raises(ValueError, match="x must be"):
        again.classify({"x": None, "z": 0})


def test_a_suggestion_holds_no_control_character(table):
    error = expect_error(rulegen.train, table("colour\x1b[2J|out / a|b / c|d"), ignore="colour2J")
    assert "Did you mean" in error.remedy and "\x1b" not in str(error)
