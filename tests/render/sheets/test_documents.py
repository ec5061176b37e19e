"""The sheets, the diagram and the summary of policies with records, lists and functions."""

import json
import re

import pytest
import yaml

import rulegen
from tests.building import build_files, build_text
from tests.render.sheets.documents import DEADLINE, INVOICE
from tests.render.sheets.test_custom import write_files
from tests.render.sheets.test_html import ParsedHtml
from tests.render.sheets.test_languages import find_english_words


@pytest.fixture(scope="module")
def invoice():
    return rulegen.train(INVOICE)


def get_plain_text(source, target, **options):
    """Return the words of a sheet on one line, without its markup."""
    text = build_text(source, target, **options)
    if target == "html":
        text = ParsedHtml(text).text
    return " ".join(re.sub(r"\[(\w+)\]\(#[\w-]+\)", r"\1", text).split())


@pytest.mark.parametrize("target", ["text", "markdown", "html"])
def test_sheet_states_loops_functions_inputs_and_lengths(invoice, target):
    text = get_plain_text(invoice, target)
    for expected in [
        "It is decided for each line. 3 rules",
        "kind is other",
        "the sum of net over the lines whose rate is r",
        "sum(lines.net) + sum(taxes.tax) + handling(sum(lines.net))",
        "a list of up to 3 items, each a record with price, quantity and kind",
        "for each line: food or other",
        "the number of lines is above 0",
        "An invoice is never empty.",
        "In every case, handling is at least 5.",
        "Proved for every valid input, within any length that is stated below.",
        "For each line, rate is from 0 to 0.2. This holds for lists of every valid length.",
        "raising the price of any one line never lowers total. "
        "This is proved only for lists of up to 2 items.",
    ]:
        assert expected in text
    assert text.count("max(5, round(amount * 0.02, 2))") == 1


def test_call_links_to_its_function(invoice):
    html, markdown = build_text(invoice, "html"), build_text(invoice, "markdown")
    assert '<a href="#function-1">handling</a>' in html
    assert 'id="function-1">\n<h2>Function handling' in html
    assert "[handling](#function-1)" in markdown
    assert '<a id="function-1"></a>Function handling' in markdown


def test_calendar_stands_once_with_its_weekend_years_and_holidays():
    text = get_plain_text(DEADLINE, "text")
    assert "the 1st working day after (30 days after filed) in the calendar bank" in text
    assert "Its weekend is Friday and Saturday." in text
    assert "It covers 2030-01-01 to 2032-12-31." in text
    assert text.count("2030 2030-01-01, 2030-12-25 2031 none 2032 2032-01-01") == 1


def test_cells_and_requirements_have_words():
    spec = {
        "attributes": {"fees": {"items": {"type": "number", "min": 0}}, "budget": "number"},
        "decisions": {
            "rest": {
                "table": [["budget", "rest"], [">= sum(fees)", "= budget - sum(fees)"]],
                "default": 0,
            }
        },
        "require": [
            {"when": {"budget": "? < max(fees) or count(fees) < 0"}, "then": {"rest": ">= 0"}}
        ],
    }
    text = get_plain_text(spec, "text")
    assert "in words: sum(fees) the sum of the fees budget - sum(fees) budget − (the sum" in text
    assert "budget is below the greatest of the fees or the number of fees is below 0" in text


def test_lone_table_states_its_precondition():
    spec = {
        "attributes": {"age": "number", "limit": "number"},
        "preconditions": ["age < limit"],
        "table": [["age", "group"], ["< 30", "young"], [">= 30", "old"]],
    }
    assert "preconditions hold: age < limit age is below limit" in get_plain_text(spec, "text")


def test_flat_policy_has_words():
    spec = {"attributes": {"a": "date", "b": "date"}, "decisions": {"late": "max(0, days(a, b))"}}
    assert "the greatest of 0 and (the days from a to b)" in build_text(spec, "text")


def test_diagram_shows_a_list_as_one_input_and_marks_loops_and_functions(invoice):
    view = invoice._repr_html_()
    boxes = [re.findall(r">([^<>]+)</text>", box) for box in view.split("<g>")]
    assert ["rate", "for each line", "3 rules", "from lines, customer"] in boxes
    assert ["handling", "function"] in boxes
    assert view.count("stroke-dasharray") == 1
    assert "the sum of net over the lines" in view


@pytest.mark.slow
def test_plot_draws_the_diagram_and_the_tree_of_a_loop(invoice):
    texts = [text.get_text() for text in invoice.plot().axes[0].texts]
    assert {"for each line", "function"} <= {*texts}
    assert "kind" in [text.get_text() for text in invoice.plot(decision="rate").axes[0].texts]


@pytest.mark.slow
@pytest.mark.parametrize("language", ["ja", "zh"])
def test_no_english_is_left_beside_the_formulas(language):
    formula = 'sum(明細[区分 = "食品"].金額) + 手数料(count(明細))'
    spec = {
        "title": "題",
        "attributes": {"明細": {"items": {"fields": {"金額": "number", "区分": ["食品", "他"]}}}},
        "functions": {"手数料": {"parameters": {"件数": "integer"}, "formula": "件数 * 2"}},
        "decisions": {"倍": {"for_each": "明細", "formula": "金額 * 2"}, "合計": formula},
    }
    for target in ("text", "markdown", "html"):
        text = get_plain_text(spec, target, language=language).replace(formula, "")
        assert find_english_words(re.sub("(<|&#60;)data|<a id=[^>]+>", "", text)) == []


@pytest.mark.slow
def test_summary_names_loops_functions_and_preconditions(cli, tmp_path):
    write_files(tmp_path, {"invoice.yaml": yaml.safe_dump(INVOICE, sort_keys=False)})
    arguments = "build", tmp_path / "invoice.yaml", "--target", "text"
    text = cli(*arguments).out
    assert "for each line, net = price * quantity" in text
    assert "precondition: count(lines) > 0" in text
    assert "function handling(amount):\n  handling = max(5" in text
    result = json.loads(cli(*arguments, "--json").out)
    assert [x.get("for_each") for x in result["decisions"]] == ["lines", "lines", None, None]
    assert len(result["decisions"][1]["rules"]) == 3
    assert result["functions"][0]["parameters"] == ["amount"]
    assert result["preconditions"] == ["count(lines) > 0"]
    assert "only for lists of up to 2 items" in result["requirements"][1]


def test_template_sees_shapes_loops_and_functions(invoice, tmp_path):
    template = (
        "{{ shapes[1].max_items }} {{ shapes[1].item.fields[0].name }} "
        "{{ decisions[1].for_each }} {{ decisions[1].rules[0].tests[0].attribute.name }} "
        "{{ functions[0].decisions[0].formula }} | {{ sheet.preconditions[0].words[0].text }}"
    )
    (text,) = build_files(invoice, templates=write_files(tmp_path, {"x.j2": template})).values()
    assert text == (
        "3 lines.price lines kind max(5, round(amount * 0.02, 2)) | the number of lines is above 0"
    )
