"""The change sheet in Chromium, on a phone and on paper."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
LIST_BROKEN_WORDS = """() => {
  const broken = [];
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    for (const word of walker.currentNode.data.matchAll(/\\w+/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, word.index);
      range.setEnd(walker.currentNode, word.index + word[0].length);
      if (range.getClientRects().length > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""


@pytest.mark.parametrize(("media", "width"), [("screen", 340), ("print", 670)])
def test_no_word_is_broken_and_nothing_overflows(cli, visit, media, width):
    task = "reviewSpecificAccessRequestLegal"
    for name, priority in (("old.yaml", 1), ("new.yaml", 2)):
        rows = [["task", "role", "category", "priority"], [task, "caseworker", "LEGAL", priority]]
        spec = {"table": [*rows, ["other", "judge", "JUDICIAL", 3]], "outcome": rows[0][1:]}
        Path(name).write_text(json.dumps(spec))
    Path("tasks.csv").write_text(f"task\n{task}\n")
    sheet = cli("diff", "old.yaml", "new.yaml", "--data", "tasks.csv", "--html").out
    page = visit(sheet, viewport={"width": width, "height": 700})
    page.emulate_media(media=media)
    assert task in page.inner_text("main")
    assert page.evaluate(LIST_BROKEN_WORDS) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
