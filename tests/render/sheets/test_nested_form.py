"""The form of a policy with records and lists, in Chromium."""

import pytest

import rulegen
from tests.building import build_text
from tests.render.sheets.documents import HOUSEHOLD, INVOICE
from tests.render.sheets.test_page import OVERFLOWING_TEXTS, get_texts

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def invoice_sheet():
    return build_text(INVOICE, "html")


def type_fields(page, *texts):
    """Type each of `texts` into the focused field, and tab to the next."""
    for text in texts:
        page.keyboard.type(text)
        page.keyboard.press("Tab")


def test_form_starts_from_the_expected_case_and_shows_each_item(visit, invoice_sheet):
    page = visit(invoice_sheet)
    assert get_texts(page, "output strong") == ["total = 145.4", "taxes"]
    assert get_texts(page, "output tr > *") == ["rate", "tax", "0.07", "1.4", "0.19", "19"]
    details = ["line 1: 20", "line 2: 100", "line 1: 0.07 (R1)", "line 2: 0.19 (R2)"]
    assert get_texts(page, "output .detail") == details
    page.click("output a:text-is('R2')")
    assert "0.19" in page.inner_text(":focus")
    assert page.evaluate(OVERFLOWING_TEXTS) == []


def test_keyboard_adds_and_removes_items(visit, invoice_sheet):
    page = visit(invoice_sheet)
    page.focus(".add")
    page.keyboard.press("Enter")
    assert "price of line 3 must be" in page.inner_text("label:has(:focus) .fault")
    assert page.locator(".fault").count() == 2 and page.is_disabled(".add")
    type_fields(page, "300", "2", "other")
    lines = [*INVOICE["expect"][0]["lines"], {"price": 300, "quantity": 2, "kind": "other"}]
    expected = rulegen.train(INVOICE).classify({"customer": {"tier": "gold"}, "lines": lines})
    assert get_texts(page, "output strong")[0] == f"total = {expected.total}"
    assert page.inner_text(":focus") == "Remove line 3"
    page.get_by_text("Remove line 1").press("Enter")
    assert page.inner_text(":focus") == "Add line"
    assert get_texts(page, "output .detail")[:2] == ["line 1: 100", "line 2: 600"]


def test_failed_precondition_is_in_words(visit, invoice_sheet):
    page = visit(invoice_sheet)
    for _ in range(2):
        page.get_by_text("Remove line 1").click()
    expected = "It must hold that the number of lines is above 0. An invoice is never empty."
    assert get_texts(page, "output.undecided span") == [expected]


def test_nested_lists_and_optional_record_survive_a_link(visit):
    case = {"spouse": {"income": 100}, "children": [{"age": 3, "fees": [40]}], "grant": 30}
    page = visit(build_text({**HOUSEHOLD, "expect": [case]}, "html"))
    page.get_by_text("Add fee").click()
    type_fields(page, "2.5")
    assert get_texts(page, "output strong") == ["grant = 32.5"]
    page.uncheck("legend input")
    assert get_texts(page, "output strong") == ["grant = 42.5"]
    assert not page.is_visible("[data-column*=income]")
    page.get_by_text("Add child").click()
    type_fields(page, "5")
    assert get_texts(page, ".fault") == ["fees of child 2 must have 1 to 100,000 items."]
    page.keyboard.press("Enter")
    type_fields(page, "-1")
    assert page.inner_text(".fault").startswith("fee 1 of child 2 must be a number that is")
    page.fill("[aria-invalid]", "7")
    url, answer = page.get_attribute(".share", "href"), page.inner_text("output")
    url = page.url.partition("#")[0] + url
    page.goto("about:blank")
    page.goto(url)
    assert page.inner_text("output") == answer and "grant = 49.5" in answer


def test_markup_in_names_and_values_stays_text(visit):
    markup = "</script></template><img src=x>"
    item = {"fields": {"__proto__": {"type": "text", "label": markup}}, "label": markup}
    spec = {
        "attributes": {"rows": {"items": item, "label": markup}},
        "decisions": {"copy": {"formula": "for r in rows return {`<b>`: r.__proto__}"}},
        "preconditions": [{"formula": "count(rows) > 0", "note": markup}],
    }
    page = visit(build_text(spec, "html"), viewport={"width": 320, "height": 640})
    page.fill("form input >> nth=0", markup)
    assert get_texts(page, "output tr > *")[:2] == ["<b>", markup]
    assert page.locator("img, b:not(li b)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320
