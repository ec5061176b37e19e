"""Rate tables as their owners write them compile exactly, or fail with a remedy that works."""

import random

import pytest

import rulegen
from tests.data import saving
from tests.data.reading import expect_error

MATRIX = {"matrix": {"rows": "weight", "columns": "zone", "cells": "price"}}


@pytest.fixture(autouse=True)
def _use_empty_directory(cli):
    pass


def parse_rows(text):
    return [line.split("|") for line in text.split(" / ")]


def write_table(text):
    return saving.write("t.tsv", saving.format_csv(parse_rows(text), "\t"))


@pytest.mark.parametrize(
    "text",
    [
        "zone|min_g|max_g|price / a|0|250|4 / a|251|500|6 / b|0|250|7 / b|251|500|11",
        "zone|low|high|price / a|0|250|4 / a|251|500|6 / b|0|300|7 / b|301|900|11",
        "low|high|zone|price / 0|250|a|4 / 0|300|b|7 / 251|500|a|6 / 301|900|b|11",
        "band|over|not over|rate / A|0|9.99|1 / B|10|19.99|2 / C|20||3",
        "from|to|rate / 5000|9900|2 / 0|4900|1 / 10000|20000|3",
        "a|b|grade / 90|100|A / 80|89|B / 0|79|C",
        "valid from|valid to|vat / 2020-01-01|2020-06-30|19 / 2020-07-01|2020-12-31|16",
        "basket (and above)|delivery / 0|6.5 / 40|3.5 / 90|0",
        "zone|weight up to|price / a|1|4 / b|1|5 / a|5|6 / b|5|8",
        "minScore|grade / 90|A / 80|B / 0|C",
    ],
)
def test_rate_table_is_not_learned_as_examples(text):
    file = write_table(text)
    error, expected = (
        expect_error(rulegen.train, file),
        expect_error(rulegen.train, file, layout="rows"),
    )
    assert error.problem == expected.problem and "could be" in error.problem
    assert expected.remedy in error.remedy and "`--as table`" in error.remedy


def test_ranges_remedy_keeps_the_written_bounds():
    file = write_table("min_g|max_g|price / 0|250|4 / 251|500|6 / 501|1000|9")
    assert "--ranges g=from:min_g,to:max_g" in expect_error(rulegen.train, file).remedy
    model = rulegen.train(file, ranges={"g": ["min_g", "max_g"]}, gaps="allow")
    assert [model.classify({"g": g}) for g in (250, 251, 500, 501)] == [4, 6, 6, 9]
    assert rulegen.train(file, kind="examples").inputs == ("min_g", "max_g")


def test_shared_bounds_get_a_half_open_remedy():
    file = write_table("kg_from|kg_to|price / 0|2|5 / 2|5|8 / 5|20|14")
    assert "kg=from:kg_from,below:kg_to" in expect_error(rulegen.train, file).remedy


@pytest.mark.slow
@pytest.mark.parametrize("row_count", [20, 100, 2000])
def test_measurements_with_bound_names_are_examples(row_count):
    generator = random.Random(row_count)
    rows = [["min_temp", "max_temp", "rain"]]
    for _ in range(row_count):
        low = generator.randint(-5, 20)
        rows.append([low, low + generator.randint(2, 15), generator.choice(["yes", "no"])])
    assert rulegen.train(saving.write("t.csv", saving.format_csv(rows))).inputs == (
        "min_temp",
        "max_temp",
    )


def test_price_list_error_names_the_table_flag(cli):
    rows = [
        [item, size, 10.15 + 7 * i + j]
        for i, item in enumerate("abcd")
        for j, size in enumerate("SMLX")
    ]
    file = saving.write("t.csv", saving.format_csv([["item", "size", "fee"], *rows]))
    assert "`--as table`" in cli("check", file).err
    assert cli("check", file, "--as", "table").status == 0


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("weight|a|b / <= 1|0.05|n.a. / > 1|n.a.|0.04", ["`n.a.` at t.tsv:2", "`n.a.` at t.tsv:3"]),
        ("weight|a|b / <= 1|5|POA / > 1|7|on request", ["`POA`", "`on request`"]),
        ("weight|a|b / <= 1|3.50|€8.60 / > 1|5.00|€12.25", ["`€8.60`", "`€12.25`"]),
        ("weight|a|b / <= 1|$3|$8 / > 1|$5|12 USD", ["`$3`", "`12 USD`"]),
        ("weight|a|status / <= 1|3|checked / > 1|5|draft", ["`checked`", "`draft`"]),
        ("weight|a|b / <= 1|3.50*|4.00 / > 1|5.00*|6.00", ["`3.50*`", "`5.00*`"]),
    ],
)
def test_amounts_never_become_text(text, cells):
    file = write_table(text)
    problem = expect_error(rulegen.train, file, **MATRIX).problem
    assert all(cell in problem for cell in cells)
    model = rulegen.train(file, attributes={"price": "category"}, **MATRIX)
    assert model.classify({"weight": 1, "zone": "a"}) == parse_rows(text)[1][1]


def test_blank_remedy_gives_numbers():
    model = rulegen.train(write_table("weight|a|b / <= 1|0.05|blank / > 1|blank|0.04"), **MATRIX)
    assert [model.classify({"weight": 1, "zone": zone}) for zone in "ab"] == [0.05, None]


def test_an_integer_among_words_is_a_label():
    model = rulegen.train(write_table("x|grade / a|1 / b|pass / c|fail"), kind="table")
    assert model.classify({"x": "a"}) == "1"


@pytest.mark.parametrize(
    "text",
    [
        "weight|a|b|Remarks / <= 1|post|van|checked / > 1|van|lorry|draft",
        "weight|a|b / light|post|van / heavy|van|lorry / Notes|old|new",
    ],
)
def test_matrix_remarks_are_not_rules(text):
    assert "heads remarks" in expect_error(rulegen.train, write_table(text), **MATRIX).problem


@pytest.mark.parametrize("form", ["csv", "xlsx", "markdown"])
@pytest.mark.parametrize("items", [("north", "east"), ("1", "2"), ("< 0", "> 9")])
def test_multiline_condition_is_refused_with_its_list(form, items):
    def save(separator):
        separator = separator.replace("\n", "<br>") if form == "markdown" else separator
        return saving.FORMS[form]([["x", "fee"], [separator.join(items), 4], ["5", 2]])

    error = expect_error(rulegen.train, save("\n"), kind="table", gaps="allow")
    assert f"`{', '.join(items)}`" in error.remedy
    model = rulegen.train(save(",\n"), kind="table", gaps="allow")
    assert model.classify({"x": {"east": "east", "2": 2, "> 9": 10}[items[1]]}) == 4


def test_line_break_in_a_markdown_header_or_outcome_is_a_space():
    file = saving.write_markdown([["net<br>pay", "step"], ["< 5", "call<br>back"], [">= 5", "pay"]])
    assert rulegen.train(file, kind="table").classify({"net pay": 1}) == "call back"


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("age|class| / < 25|a| / >= 25|b| / || / class|claims|fee / a|-|5 / b|-|3", (1, 5)),
        ("age|class| / < 25|a| / >= 25|b| / class|claims|fee / a|-|5 / b|-|3", (1, 4)),
        ("class|claims|fee / a|-|5 / b|-|3 / || / age|class| / < 25|a| / >= 25|b|", (1, 5)),
        ("a|b| / < 2|x| / >= 2|y| / || / If|Then| / b|c|fee / x|-|5 / y|-|3", (1, 5)),
        ("colour|group / red|warm / blue|cold / | / group|box / warm|a / cold|b", (1, 5)),
        ("colour|group / red|warm / blue|cold / Sizes| / size|box / small|a / big|b", (1, 5)),
        ("colour|group / red|warm / blue|cold / | / size|fee / small|1 / big|2", (1, 5)),
        (" / ".join(["x|y", *(f"{n}|a" for n in range(70)), "|", "z|w", "< 1|p"]), (1, 73)),
    ],
)
def test_stacked_tables_are_both_named(form, text, lines):
    error = expect_error(rulegen.train, saving.FORMS[form](parse_rows(text)), kind="table")
    assert all(f"from line {line}" in error.problem for line in lines)


def test_stacked_matrices_are_both_named():
    file = write_table("Air|| / kg|1|2 / <= 1|3|4 / > 1|5|6 / Sea|| / kg|1|2 / <= 1|1|2 / > 1|2|3")
    assert (
        "`Air` from line 2, and `Sea` from line 6"
        in expect_error(rulegen.train, file, **MATRIX).problem
    )


def test_adjacent_tables_are_both_named():
    file = write_table("a|b||c|d / x|p||1|q / y|r||2|q / |||3|s / |||4|s")
    assert (
        "A to B, and in columns D to E" in expect_error(rulegen.train, file, kind="table").problem
    )


@pytest.mark.parametrize(
    "text",
    [
        "land|size|zone / DE|s|eu / FR|s|eu / || / US|l|far / CH|m|near",
        "Name|Zones| / Owner|Ann| / Version|3| / || / land|size|zone / DE|s|eu / FR|s|eu / US|l|far"
        " / CH|m|near",
    ],
)
def test_row_groups_and_metadata_are_one_table(text):
    assert len(rulegen.train(write_table(text), layout="rows", gaps="allow").rules) == 4


@pytest.mark.parametrize(
    ("allowed", "expected"),
    [
        ("<5, >=5", ("number", None, None)),
        ("<2, [2..8], >8", ("number", None, None)),
        ("[0..5), [5..10]", ("number", 0, 10)),
        ("0, (0..5), >=5", ("number", 0, None)),
        ("[0..4], [5..10]", ("integer", 0, 10)),
    ],
)
def test_allowed_ranges_declare_their_union(allowed, expected):
    file = write_table(f"U|weight|tier / |{allowed}|light, heavy / 1|<5|light / 2|>=5|heavy")
    model = rulegen.train(file, kind="table")
    (weight,) = model.attributes
    assert (weight.type.name, weight.min, weight.max) == expected
    assert [model.classify({"weight": w}) for w in (4, 5)] == ["light", "heavy"]


def test_corner_ids_may_be_saved_as_floats():
    file = write_table("U|weight|tier / |<5, >=5|- / 1.0|<5|light / 2.0|>=5|heavy")
    assert rulegen.train(file, kind="table").classify({"weight": 5}) == "heavy"


def test_exported_exact_values_build_again():
    file = write_table("z|a|b|out / x|= 0|= 17|p / x|= 18|= 64|q / y|= 0|= 30|p / y|= 31|= 64|q")
    rulegen.build(file, "out", kind="table", default="r", targets=["table"])
    assert rulegen.train("out/t.table.yaml").classify({"z": "x", "a": 18, "b": 64}) == "q"


def test_upper_bound_may_precede_the_lower():
    file = write_table("max|min|zone|fee / 9|0|a|1 / 19|10|a|2 / 9|0|b|3 / 19|10|b|4")
    assert "`min` and `max` could be the ends" in expect_error(rulegen.train, file).problem


def test_allowed_ranges_with_a_gap_are_refused():
    file = write_table("U|weight|tier / |<2, >8|- / 1|<5|light / 2|>=5|heavy")
    assert "declare `weight`" in expect_error(rulegen.train, file, kind="table").remedy


def test_allowed_numbers_match_by_value():
    file = write_table("U|size|rate / |0.50, 1.50|0.10, 0.20 / 1|0.5|0.2 / 2|1.50|0.10")
    model = rulegen.train(file, kind="table")
    assert [model.classify({"size": size}) for size in ("0.50", "1.50")] == [0.2, 0.1]


@pytest.mark.parametrize(
    "text",
    [
        "income|rate / 0|0.1 / 11000|0.12 / 44725|0.22 / 95375|0.24",
        "zone|kg|price / a|1|4 / a|5|6 / a|20|9 / b|1|7 / b|5|11 / b|20|16",
        "score|grade / 90|A / 80|B / 65|C / 0|F",
        "Weight Not Over (lbs)|price / 1|8.5 / 2|9.1 / 3|10.2",
        "score|grade / 0-59|F / 60-69|D / 70-100|A",
        "quantity|price / 1+|10 / 10+|9 / 100+|8",
    ],
)
def test_scale_is_not_learned_whatever_its_name(text):
    file = write_table(text)
    assert "`--as table`" in expect_error(rulegen.train, file).remedy
    assert rulegen.train(file, kind="examples").inputs


@pytest.mark.parametrize(
    "text",
    [
        "score|offer / 600|no / 640|no / 690|yes / 720|yes",
        "level|name / 1|low / 2|middle / 3|high",
        "age|buys / 0-29|no / 30-39|yes / 0-29|no / 40+|yes",
    ],
)
def test_sorted_or_banded_examples_are_learned(text):
    assert rulegen.train(write_table(text)).rules


def test_default_does_not_hide_steps_from_zero():
    file = write_table("basket|delivery / 0|6.5 / 40|3.5 / 90|1")
    assert "could be limits" in expect_error(rulegen.train, file, kind="table", default=0).problem
    file = write_table("basket|delivery / = 0|6.5 / = 40|3.5 / = 90|1")
    assert rulegen.train(file, kind="table", default=0).classify({"basket": 40}) == 3.5


@pytest.mark.parametrize(
    "text", ["x|fee / 12|5 / 24|4 / 36|3", "x|above limit|fee / 24|0|4 / 24|1|9 / 7|-|2"]
)
def test_terms_and_flags_are_exact_values(text):
    model = rulegen.train(write_table(text), kind="table", default=0)
    assert model.classify({"x": 24, "above limit": 0}) == 4


def test_matrix_corner_can_name_a_bound():
    file = write_table("Weight up to (kg)|home|world / 1|3|8 / 2|5|12 / 5|7|19")
    assert (
        "`Weight up to (kg)` could be limits" in expect_error(rulegen.train, file, **MATRIX).problem
    )
    file = write_table("from \\ to|home|world / 1|3|8 / 2|5|12")
    model = rulegen.train(file, gaps="allow", **MATRIX)
    assert model.classify({"weight": 2, "zone": "home"}) == 5


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("kg|home|world / light|3|8 / heavy|5|12 / Total|8|20", MATRIX),
        ("kg|home|world|Sum / light|3|8|11 / heavy|5|12|17", MATRIX),
        ("kg|home|world|Total / light|3|8|11 / heavy|5|12|17 / Total|8|20|28", MATRIX),
        ("item|price / a|3.33 / b|3.33 / c|3.33 / Grand total|10", {"kind": "table"}),
    ],
)
def test_total_is_no_rule(text, keys):
    assert (
        "is a total and not a rule"
        in expect_error(rulegen.train, write_table(text), **keys).problem
    )


@pytest.mark.parametrize("last_row", ["total|90", '"""total"""|70'])
def test_total_can_be_a_value(last_row):
    text = f"loss|payment\nslight|20\npartial|50\n{last_row}\n".replace("|", "\t")
    model = rulegen.train(saving.write("t.tsv", text), kind="table")
    assert model.classify({"loss": "total"}) == int(last_row[-2:])


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("age|band||land|zone / < 18|child||DE|eu / >= 18|adult||US|far", {"kind": "table"}),
        ("kg|home|world||size|near|far / light|3|8||1|4|5 / heavy|5|12||2|6|7", MATRIX),
    ],
)
def test_adjacent_tables_of_equal_height_are_refused(text, keys):
    error = expect_error(rulegen.train, write_table(text), gaps="blank", **keys)
    assert "more than one table" in error.problem


@pytest.mark.parametrize(
    ("header", "keys"),
    [
        ("age|land||fee|days", {"outcome": ["fee", "days"]}),
        ("in:age|in:land||out:fee|out:days", {}),
        ("Conditions|||Actions| / age|land||fee|days", {}),
    ],
)
def test_empty_column_may_precede_named_outcomes(header, keys):
    file = write_table(f"{header} / < 18|-||1|3 / >= 18|-||2|4")
    assert rulegen.train(file, kind="table", **keys).classify({"age": 20}) == (2, 4)


def test_untitled_table_of_words_is_a_second_table():
    file = write_table(
        "colour|action / red|stop / green|go / | / animal|sound / dog|bark / cat|mew"
    )
    assert "`animal, sound` from line 5" in expect_error(rulegen.train, file, kind="table").problem
    file = write_table("colour|action / red|stop / green|go / | / blue|wait / pink|go / grey|stop")
    assert len(rulegen.train(file, kind="table").rules) == 5


def test_struck_through_markdown_is_refused():
    text = "| item | fee |\n|--|--|\n| a | 2 |\n| b | {} |\n"
    error = expect_error(rulegen.train, saving.write("t.md", text.format("~~1~~ 3")), kind="table")
    assert "`~~1~~` is struck through" in error.problem and error.place.line == 4
    file = saving.write("t.md", text.format("3 <!-- ~~1~~ -->"))
    assert rulegen.train(file, kind="table").classify({"item": "b"}) == 3
