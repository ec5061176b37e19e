"""The sheet in headless Chromium: its form, its text as drawn, and its printed pages."""

import datetime as dt
import re
import shutil
import subprocess
import sys
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulegen
from rulegen.testing import answer, boundary_records
from tests import shapes
from tests.helpers import RULES, train_table
from tests.internals import format_rule_result
from tests.strategies import EDGE_CASE_TEXTS, models

pytestmark = pytest.mark.slow
ENTER = """(values) => document.querySelectorAll("[data-column]").forEach((field, i) => {
    if (field.options) field.selectedIndex = values[i]; else field.value = values[i];
    field.dispatchEvent(new Event("input", {bubbles: true}));
})"""
HIDDEN = """(selector) => [...document.querySelectorAll(selector)].filter((part) => {
    const box = part.getBoundingClientRect();
    if (part instanceof SVGElement) return box.top < 0 || box.bottom > innerHeight;
    const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return !part.contains(top);
}).map((part) => part.outerHTML)"""
OVERFLOWING_TEXTS = """() => [...document.querySelectorAll("svg text")].filter((text) => {
    const a = text.getBBox();
    return ![...text.parentNode.querySelectorAll("rect")].map((rect) => rect.getBBox()).some((b) =>
        a.x >= b.x - 1 && a.x + a.width <= b.x + b.width + 1 && a.y + a.height / 2 > b.y
            && a.y + a.height / 2 < b.y + b.height);
}).map((text) => text.textContent)"""


def to_form_value(attribute, value):
    """Return the text to type for `value`, or the index of the option to select."""
    if not attribute.is_enumerated:
        return "" if value is None else str(value).replace("inf", repr(sys.float_info.max))
    if value is None:
        return len(attribute.choices) + (attribute.unknown == "other")
    return attribute.encode(value)


def get_texts(page, selector):
    return page.locator(selector).all_text_contents()


def assert_agrees(page, model, record):
    page.evaluate(
        ENTER, [to_form_value(attribute, record[attribute.name]) for attribute in model.attributes]
    )
    explanation = answer(model.explain, record)
    if not model.is_label_table:
        assert bool(get_texts(page, "output strong")) == (explanation is not ValueError)
        if explanation is not ValueError:
            applied = [rule for step in explanation.steps.values() for rule in step.rules]
            assert sorted(get_texts(page, "li.chosen h3")) == sorted(applied)
        return
    end = " ".join(get_texts(page, "#tree .chosen")[-1:])
    if explanation is ValueError:
        assert get_texts(page, "output strong") == []
        assert "No rule covers" in page.inner_text("output")
        assert get_texts(page, "li.chosen") == []
        assert "no rule" in end
    else:
        assert get_texts(page, "output strong") == [format_rule_result(model, explanation.rule)]
        assert get_texts(page, "li.chosen h3") == [explanation.rule]
        assert explanation.rule in end


def test_the_form_decides_as_the_model_does(visit):
    @settings(max_examples=20)
    @given(st.data())
    def check(data):
        model = data.draw(models())
        page = visit(model)
        for record in data.draw(st.lists(boundary_records(model), min_size=4, max_size=4)):
            assert_agrees(page, model, record)

    check()


def test_awkward_text_stays_text_and_fits_its_boxes(visit):
    values = (
        *EDGE_CASE_TEXTS,
        "<!--<script>",
        "<img src=x>",
        "WWWWWWWWWW",
        "ШИРОКИЙ ЩИТ",
        "x" * 300,
    )
    name, ids = '</script><b a="', [f"R{i}" for i in range(len(values))]
    model = shapes.build_verbatim_model(
        name, values, title="</title><h2>&amp;", outcome="<!--", ids=ids, question="<i>Which?</i>"
    )
    page = visit(model)
    assert page.title() == page.inner_text("h1") == model.title
    assert get_texts(page, "form label span") == ["<i>Which?</i>"]
    assert page.evaluate(OVERFLOWING_TEXTS) == []
    for value in values:
        assert_agrees(page, model, {name: value})


def test_the_keyboard_is_enough_and_the_path_is_marked(visit, lenses):
    page = visit(lenses, newline="\r\n")  # As Git may check the file out on Windows
    page.focus(".share")
    for value in ("presbyopic", "myope", "yes", "normal"):
        page.keyboard.press("Tab")
        page.keyboard.type(value)
    assert get_texts(page, "output strong") == ["lenses = hard"]
    path = [" ".join(node.locator("text").all_text_contents()) for node in get_path_nodes(page)]
    assert path[:3] == [
        "tear rate 24 examples",
        "astigmatic 12 examples normal",
        "prescription 6 examples yes",
    ]
    assert path[3].startswith("hard")
    assert page.get_attribute("#trail", "d").count("M") == 3
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text(":focus h3") == page.inner_text("li.chosen h3")


def get_path_nodes(page):
    return page.locator(".node.chosen").all()


def test_typing_is_read_as_meant_or_refused(visit):
    attributes = {
        "x": {"type": "number", "max": 2000, "label": "length"},
        "day": {"type": "date", "optional": True},
    }
    rows = [["x", "day", "ok"], ["< 0", "> 2024-01-01", "yes"]]
    page = visit(train_table(rows, attributes, default="no"))
    for typed, expected in [
        ((" −１．５ ", "2024-02-29"), "ok = yes"),
        (("-1", ""), "ok = no"),
        (("ー5", "２０２４年２月２９日"), "ok = yes"),
        (("-0,5", "20240101"), "ok = no"),
        (("33。5", ""), "ok = no"),
        (("1,000", ""), "length must be a number that is at most 2000.\nWrite it without"),
        (("0x10", ""), "length must be"),
        (("2001", ""), "length must be"),
        (("", ""), "length must be"),
        (("-1", "2023-02-29"), "day must be a date"),
    ]:
        for field, text in zip(page.locator("input").all(), typed, strict=True):
            field.fill(text)
        assert expected in page.inner_text("output")
        assert page.locator("[aria-invalid]").count() == (not expected.startswith("ok"))
        assert page.locator("output strong").count() == expected.startswith("ok")
    assert [field.get_attribute("inputmode") for field in page.locator("input").all()] == [
        "decimal",
        "numeric",
    ]


def test_a_phone_has_a_key_for_the_minus_that_its_keypad_lacks(visit):
    page = visit(rulegen.train(RULES / "heatstroke.yaml"), has_touch=True, is_mobile=True)
    page.fill("input >> nth=0", "38")
    assert get_texts(page, "output strong") == ["判断 = 中止"]
    (key,) = page.locator(".sign-key").all()
    key.tap()
    assert get_texts(page, "output strong") == ["判断 = 通常"]
    page.fill("input >> nth=0", "熱い")
    assert "気温（℃）には、数値を入力してください" in page.inner_text("output")


def test_the_form_answers_as_it_opens_and_after_printing(visit, lenses):
    page = visit(lenses)
    answer = page.inner_text("output")
    assert answer.startswith("lenses = ")
    page.pdf()
    assert page.inner_text("output") == answer and page.locator("li.chosen").count() == 1


def test_a_link_gives_the_same_case_and_a_broken_one_no_decision(visit):
    page = visit(rulegen.train(RULES / "loan.yaml"))
    page.evaluate(ENTER, [0, "40", "720", "0.46", 0])
    link, answer = page.evaluate("document.querySelector('.share').href"), page.inner_text("output")
    assert link == page.url and "refer" in answer
    page.goto("about:blank")
    page.goto(link)
    assert page.inner_text("output") == answer
    page.goto(link.replace("salaried", "astronaut"))
    page.wait_for_selector("output.undecided")
    assert "job must be" in page.inner_text("output")


@pytest.mark.parametrize("spec", ["loan.yaml", "lending.yaml", "warning_score.yaml"])
def test_every_field_and_the_answer_are_in_view_on_a_laptop(visit, spec):
    model = rulegen.load(RULES / "generated" / spec.replace("yaml", "model.json"))
    page = visit(model, viewport={"width": 1366, "height": 650})
    for top in (0, 700):
        page.evaluate("(top) => scrollTo(0, top)", top)
        assert page.evaluate(HIDDEN, "[data-column], output strong") == []


def test_without_scripts_only_the_form_is_missing(visit, lenses):
    page = visit(lenses, java_script_enabled=False)
    assert not page.is_visible("form")
    assert all(page.is_visible(part) for part in ("li >> nth=-1", "svg", "table", ".sign"))


def test_a_phone_need_not_scroll_the_page_sideways(visit, lenses):
    rows = [["rule id", "n" * 200, "y"], ["R" * 90, "v" * 200, "o" * 200]]
    grid = train_table(rows, {"n" * 200: ["v" * 200, "w"]}, title="t" * 200, gaps="allow")
    listed = shapes.build_verbatim_model("n" * 200, ["v" * 200, "w"], title="t" * 200)
    loan = rulegen.train(RULES / "loan.yaml")
    for model in (lenses, grid, listed, loan, shapes.build_deep_tree(300)):
        page = visit(model, viewport={"width": 320, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize("viewport", [(1366, 650), (360, 640)])
@pytest.mark.parametrize(
    ("build_model", "size"),
    [
        (shapes.build_balanced_tree, 600),
        (shapes.build_deep_tree, 600),
        (shapes.build_chain, 600),
        (shapes.build_balanced_tree, 90),
    ],
)
def test_the_link_scrolls_to_the_end_of_the_path_which_names_the_rule(
    visit, viewport, build_model, size
):
    model = build_model(size)
    page = visit(model, viewport=dict(zip(("width", "height"), viewport, strict=True)))
    for record in ({"x": x} for x in (0, 77, size - 2)):
        assert_agrees(page, model, record)
        page.click("text=Path in the tree")
        assert model.explain(record).rule in page.locator(":focus").text_content()
        assert page.evaluate(HIDDEN, ":focus") == []


def test_folds_open_and_close_on_screen(visit):
    page = visit(shapes.build_balanced_tree(2000))
    before = page.locator("#folds > *").count()
    page.click("#folds [aria-expanded=false] >> nth=-1")
    assert page.locator("#folds > *").count() == before + 2
    page.keyboard.press("Enter")
    assert page.locator("#folds > *").count() == before


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_no_printed_rule_is_split_over_pages(visit, need, tmp_path, paper):
    need(shutil.which("pdftotext"), "Poppler")
    # Learned rules are printed as a list, and a hand-written table as a grid.
    rows = [[*values, "".join(values)] for values in product("abc", "def", "ghijk")]
    model = rulegen.train([["u", "v", "w", "y"], *rows], method="id3")
    page = visit(model)
    page.pdf(path=tmp_path / "sheet.pdf", format=paper)
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "sheet.pdf", "-"]).decode()
    pages = text.split("\f")[:-1]
    starts, ends = ([len(re.findall(rf"\b{w}\b", p)) for p in pages] for w in ("IF", "THEN"))
    assert starts == ends
    assert sum(starts) == 45 > max(starts)
    assert all(model.fingerprint in page_text for page_text in pages)
    assert "Signature" in pages[-1]
    assert "Try a case" not in text
    assert "✓" not in text


def test_the_form_of_a_policy_shows_each_step_and_marks_each_row_that_added_points(visit):
    model = rulegen.load(RULES / "generated" / "lending.model.json")
    record = {"born": dt.date(1990, 2, 1), "applied": dt.date(2030, 5, 31), "income": 30000}
    record |= {"debt": 14000, "amount": 15000, "job": "salaried", "missed": 0}
    page = visit(model)
    page.evaluate(
        ENTER, [to_form_value(attribute, record[attribute.name]) for attribute in model.attributes]
    )
    outcomes = ["decision = decline", "reasons = too much debt; amount too high"]
    assert get_texts(page, "output strong") == outcomes
    assert "score = 4 (A2: 2, J1: 2)" in get_texts(page, "output span")
    applied = [rule for step in model.explain(record).steps.values() for rule in step.rules]
    assert get_texts(page, "li.chosen h3") == applied
    assert page.evaluate(OVERFLOWING_TEXTS) == []


@pytest.mark.parametrize("decimal", [".", ","])
def test_ambiguous_or_unrepresentable_number_is_invalid(visit, decimal):
    rows = [["x", "size"], ["< 5", "small"], [">= 5", "large"]]
    page = visit(rulegen.train(rows, kind="table", decimal=decimal))
    other = "," if decimal == "." else "."
    for text in (f"4{other}8000", f"4{other}800", "4,8,0", "1e999", "-1e999", "1e-999", "9" * 400):
        page.fill("input", text)
        assert "x must be" in page.inner_text("output") and not get_texts(page, "output strong")
    for text in (f"4{decimal}8000", f"4{other}8", f"0{other}125", "0e9"):
        page.fill("input", text)
        assert get_texts(page, "output strong") == ["size = small"]


def test_formula_overflow_is_not_reported_as_a_gap(visit):
    page = visit(rulegen.train({"attributes": {"x": "number"}, "decisions": {"area": "x * x"}}))
    page.fill("input", "1e200")
    assert "too large" in page.inner_text("output") and "No rule" not in page.inner_text("output")


def test_form_starts_at_the_most_complete_expected_case(visit, tmp_path):
    spec = {
        "table": [["job", "income", "risk"], ["pilot", "-", "low"], ["not pilot", "< 9", "high"]],
        "default": "medium",
        "attributes": {"job": {"values": ["pilot"], "open": True}},
        "expect": [
            {"job": "pilot", "risk": "low"},
            {"job": "cook", "income": 52000, "risk": "medium"},
        ],
    }
    rulegen.build(spec, tmp_path / "out", targets=["html"])
    page = visit((tmp_path / "out" / "rules.rules.html").read_text("utf-8"))
    assert page.input_value("input") == "52000"
    assert get_texts(page, "output strong") == ["risk = medium"]


def test_back_after_a_step_link_returns_to_the_form(visit):
    model = rulegen.load(RULES / "generated" / "lending.model.json")
    page = visit(model, viewport={"width": 390, "height": 700})
    link = page.locator("output a").last
    link.scroll_into_view_if_needed()
    url, position = page.url, page.evaluate("scrollY")
    link.click()
    assert page.evaluate("scrollY") > position
    page.go_back()
    assert page.url == url
    page.wait_for_function("(top) => scrollY === top", arg=position)


BROKEN_WORDS = r"""(selector) => [...document.querySelectorAll(selector)].flatMap((cell) => {
    const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
    const broken = [];
    while (walker.nextNode()) {
        for (const match of walker.currentNode.data.matchAll(/\w+/g)) {
            const range = new Range();
            range.setStart(walker.currentNode, match.index);
            range.setEnd(walker.currentNode, match.index + match[0].length);
            if (range.getClientRects().length > 1) broken.push(match[0]);
        }
    }
    return broken;
})"""


def test_very_wide_table_keeps_words_whole_on_paper_and_on_a_phone(visit, need, tmp_path):
    need(shutil.which("pdftotext"), "Poppler")
    outcomes = [f"assignmentPriority{index}" for index in range(12)]
    tasks = [[f"reviewIncompleteAppeal{row}x{index}" for index in range(30)] for row in range(3)]
    rows = [
        [f"DecisionRule_0lidqt{row}", ", ".join(names), *[f"LEGAL_OPERATIONS{row}"] * 12]
        for row, names in enumerate(tasks)
    ]
    model = rulegen.train([["rule id", "task", *outcomes], *rows], kind="table", outcome=outcomes)
    page = visit(model, viewport={"width": 360, "height": 640})
    assert page.evaluate(BROKEN_WORDS, "th, td") == []
    assert page.evaluate("document.querySelector('.grid').scrollWidth") <= 360
    page.pdf(path=tmp_path / "sheet.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", tmp_path / "sheet.pdf", "-"]).decode()
    printed = re.findall(r"\w+", text[: text.index("Attributes")])
    assert {*re.findall(r"\w+", str(rows))} <= {*printed}
    assert all(printed.count(name) >= len(rows) for name in outcomes)
