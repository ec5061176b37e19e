"""The sheet as a file. For the sheet in a browser, see test_page.py."""

import os
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

import rulegen
from tests import shapes
from tests.building import build_text
from tests.helpers import ROOT, RULES
from tests.internals import get_sheet
from tests.strategies import models


class ParsedHtml(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        if not self.cdata_elem:
            self.text += data


def render_page(model):
    return build_text(model, "html")


@pytest.mark.slow
@settings(max_examples=40)
@given(models())
def test_the_page_says_all_that_the_sheet_does_and_refers_to_nothing_outside(model):
    parsed, words = ParsedHtml(render_page(model)), get_sheet(model)
    expected = [
        words.title,
        words.summary,
        words.proved,
        words.fingerprint,
        "Reviewer’s name",
        "Date",
    ]
    expected += [text for rule in words.rules for text in (*rule.conditions, rule.outcome)]
    expected += [cell for row in words.attributes.rows for cell in row]
    assert [text for text in expected if text not in parsed.text] == []
    assert (parsed.tags.count("script"), parsed.tags.count("style")) == (1, 1)
    assert parsed.tags.count("li") == len(model.rules)
    assert all(value[0] == "#" for name, value in parsed.attributes if name in {"href", "src"})


@pytest.mark.slow
@settings(max_examples=25)
@given(models())
def test_a_notebook_gets_a_picture_and_nothing_that_reaches_other_cells(model):
    view = model._repr_html_()
    parsed = ParsedHtml(view)
    assert not {"script", "style", "link"} & set(parsed.tags)
    assert "id" not in dict(parsed.attributes)
    assert get_sheet(model).rules[0].outcome in parsed.text
    picture = ElementTree.fromstring(view[view.index("<svg") : view.index("</svg>") + 6])
    assert picture.findall(".//{*}text")


def test_a_notebook_shows_only_the_first_of_many_rules():
    parsed = ParsedHtml(shapes.build_balanced_tree(500)._repr_html_())
    assert parsed.tags.count("tr") == 31
    assert "470 more rules" in parsed.text


@pytest.mark.slow
def test_the_page_has_the_same_bytes_in_any_process():
    script = "import sys; from tests.building import build_text; "
    script += "print(ascii(build_text(sys.argv[1], 'html')))"
    command = [sys.executable, "-c", script, RULES / "loan.yaml"]
    pages = {
        subprocess.check_output(command, cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": s})
        for s in "12"
    }
    assert len(pages) == 1


@pytest.mark.slow
def test_the_page_grows_in_step_with_the_rules():
    small, large = (len(render_page(shapes.build_deep_tree(count))) for count in (300, 3000))
    assert large < 10 * small


def test_wide_figures_of_measure_keep_their_own_titles():
    name = "amount " * 12 + "due"
    amounts = [["size", name], ["a", 10.5], ["b", 20.5]]
    labels = [["size", "grade"], *([f"s{i}", f"grade number {i}"] for i in range(12))]
    for rows, title in (amounts, "Errors: the decided amount"), (labels, "without its zeros"):
        model = rulegen.train(rows, kind="table", measure=rows)
        text = ParsedHtml(render_page(model)).text
        assert title in text and "held-out" not in text


def test_a_confusion_matrix_too_wide_to_print_is_listed_without_its_zeros():
    def render_text(size):
        rows = tuple(tuple(7 * (i == j) + (j == i + 1) for j in range(size)) for i in range(size))
        model = shapes.build_learned_model(tuple(f"c{i}" for i in range(size)), rows)
        return ParsedHtml(render_page(model)).text

    assert "7 as c98; 1 as c99" in render_text(100)
    assert "decided outcomes across" in render_text(10)


def test_an_unlabelled_field_is_named_in_words():
    sheet = build_text(rulegen.train(RULES / "invoice.yaml"), "text")
    assert "IF   terms of customer is standard" in sheet
    assert "It uses price of each line" in sheet


@pytest.mark.parametrize("decisions", [{"a": "x + 1"}, {"a": "x + 1", "b": "a * 2"}])
def test_a_diagram_needs_two_decisions(decisions):
    page = build_text(
        rulegen.train({"attributes": {"x": "number"}, "decisions": decisions}), "html"
    )
    assert ("Each box is a decision" in page) == ("<svg" in page) == (len(decisions) == 2)
