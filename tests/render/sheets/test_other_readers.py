"""The sheets in Firefox, and under axe-core's checks for readers who need assistive technology."""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

import rulegen
from tests import shapes
from tests.building import build_text
from tests.frontend.tables.test_layouts import CLASSIC, MATRIX, RATES
from tests.helpers import RULES
from tests.internals import format_rule_result, generate_matching_record
from tests.render.sheets.documents import HOUSEHOLD, INVOICE
from tests.render.sheets.test_page import ENTER, HIDDEN, to_form_value

pytestmark = pytest.mark.slow
EXAMPLES = sorted((RULES / "generated").glob("*.model.json"))


def build_change_sheet():
    """Return the HTML of `rulegen diff` for a tree and a stump learned from the same rows."""
    with tempfile.TemporaryDirectory() as directory:
        rulegen.build(RULES / "tennis.tsv", directory, max_depth=1, targets=["python"])
        stump, sheet = Path(directory, "tennis.model.json"), Path(directory, "change.html")
        command = [sys.executable, "-m", "rulegen", "diff", RULES / "tennis.tsv", stump]
        subprocess.run([*command, "--html", "-o", sheet], capture_output=True)
        return sheet.read_text("utf-8")


SHEETS = {
    **{path.name.split(".")[0]: lambda path=path: rulegen.load(path) for path in EXAMPLES},
    "matrix": lambda: rulegen.train(RATES, matrix=MATRIX),
    "columns": lambda: rulegen.train(CLASSIC, layout="columns", language="zh"),
    "folds": lambda: shapes.build_balanced_tree(300),
    "risk": lambda: rulegen.train(RULES / "lending" / "past.csv", risk="yes", evaluate=True),
    "nested": lambda: rulegen.train(INVOICE),
    "nested twice": lambda: rulegen.train(HOUSEHOLD),
    "change": build_change_sheet,
}


@pytest.mark.parametrize("name", SHEETS)
def test_axe_finds_no_serious_fault(name, visit, need):
    axe = Path(os.environ.get("NODE_PATH", ""), "axe-core", "axe.min.js")
    need(axe.is_file(), "axe-core")
    page = visit(SHEETS[name]())
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    page.evaluate(axe.read_text("utf-8"))
    for _ in ("with a decision", "with an invalid input"):
        report = page.evaluate("axe.run({preload: false})")
        assert report["passes"]
        serious = (
            violation
            for violation in report["violations"]
            if violation["impact"] in {"serious", "critical"}
        )
        assert [(violation["id"], violation["nodes"][0]["html"]) for violation in serious] == []
        for field in page.locator("form input[data-column]:visible").all()[:1]:
            field.fill("?")


@pytest.fixture(scope="module")
def firefox(need, tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    need(program, "Firefox")
    need(find_spec("marionette_driver"), "Marionette")
    from marionette_driver.marionette import Marionette

    log = str(tmp_path_factory.mktemp("firefox") / "log")
    client = Marionette(bin=program, port=0, headless=True, gecko_log=log)
    client.start_session()
    yield client
    client.quit(in_app=False)
    client.cleanup()


def call(firefox, function, *arguments):
    return firefox.execute_script(f"return ({function})(...arguments)", arguments, sandbox=None)


def open_sheet(firefox, model, directory, width):
    (path := directory / f"sheet{width}.html").write_text(build_text(model, "html"), "utf-8")
    firefox.set_window_rect(width=width, height=900)
    extra_height = call(firefox, "() => innerHeight") - 650
    firefox.set_window_rect(width=width, height=900 - extra_height)
    firefox.navigate(path.as_uri())


@pytest.mark.parametrize("name", ["loan", "heatstroke", "folds"])
def test_the_form_decides_in_firefox(name, firefox, tmp_path):
    open_sheet(firefox, model := SHEETS[name](), tmp_path, 1366)
    for rule in model.rules[:21]:
        record = generate_matching_record(model, rule)
        call(
            firefox,
            ENTER,
            [to_form_value(attribute, record[attribute.name]) for attribute in model.attributes],
        )
        rule_id = model.explain(record).rule
        last_text = "(s) => [...document.querySelectorAll(s)].pop().textContent"
        assert call(firefox, last_text, "output strong") == format_rule_result(model, rule_id)
        assert rule_id in call(firefox, last_text, "#tree .chosen")


def test_items_are_added_and_removed_in_firefox(firefox, tmp_path):
    open_sheet(firefox, INVOICE, tmp_path, 1366)
    firefox.find_element("css selector", ".add").click()
    assert "price of line 3 must be" in firefox.find_element("css selector", ".fault").text
    *_, price, quantity = firefox.find_elements("css selector", ".item input")
    price.send_keys("1000")
    quantity.send_keys("1")
    firefox.find_element("css selector", ".remove").click()
    assert firefox.find_element("css selector", "output strong").text == "total = 1211"


@pytest.mark.parametrize("name", ["loan", "lending", "matrix"])
def test_the_layout_holds_in_firefox(name, firefox, tmp_path):
    overflows = "() => document.documentElement.scrollWidth > document.documentElement.clientWidth"
    for width in (500, 1366):
        open_sheet(firefox, SHEETS[name](), tmp_path, width)
        assert not call(firefox, overflows)
    assert call(firefox, HIDDEN, "[data-column], output strong") == []
