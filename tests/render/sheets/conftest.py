"""Chromium, and a way to open a sheet in it."""

import shutil
from importlib.util import find_spec

import pytest

import rulegen
from tests.building import build_text
from tests.helpers import RULES

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser(need):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "Chromium")
    need(find_spec("playwright"), "Playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a model's sheet. Afterwards, check that it loaded nothing else and logged no error."""
    errors, pages = [], {}

    def open_sheet(model, newline="\n", **options):
        name, text = "sheet.html", model if isinstance(model, str) else build_text(model, "html")
        (tmp_path / name).write_text(text, encoding="utf-8", newline=newline)
        if not (page := pages.get(str(options))):
            page = pages[str(options)] = browser.new_page(**options)
            page.on("pageerror", errors.append)
            page.on("console", lambda message: errors.append(message.text))
            page.on("request", lambda r: r.is_navigation_request() or errors.append(r.url))
        page.goto("about:blank")
        page.goto((tmp_path / name).as_uri())
        return page

    yield open_sheet
    for page in pages.values():
        page.close()
    assert errors == []


@pytest.fixture(scope="module")
def lenses():
    return rulegen.train(RULES / "lenses.yaml")


@pytest.fixture(scope="session")
def rates(tmp_path_factory):
    """A rate card of 150 rows, as a spec."""
    directory = tmp_path_factory.mktemp("rates")
    cells = [(weight, zone) for weight in range(25) for zone in range(1, 7)]
    rows = (f"{i},({w}..{w + 1}],{z},{8.5 + w + z / 10:.2f}" for i, (w, z) in enumerate(cells, 1))
    (directory / "rates.csv").write_text("\n".join(["row,weight,zone,price", *rows]))
    (directory / "rates.yaml").write_text(
        "table: rates.csv\nattributes:\n  weight: {min: 0.01, max: 25, label: weight in kg}\n"
        "  zone: {type: integer, min: 1, max: 6}\n"
    )
    return directory / "rates.yaml"
