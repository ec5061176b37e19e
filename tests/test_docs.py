"""The examples in the README and docs/ are run, each page in a directory with a copy of rules/.

- A fence with `title="x.yaml"` writes that file.
- A fence with `from="path"` is an excerpt of that file.
- A `console` fence runs each `$ rulegen` line, and shows an excerpt of its output.
- A `pycon` fence is a doctest.

In an excerpt, `...` stands for text that is left out.
"""

import doctest
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, RULES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def assert_excerpt(excerpt, actual):
    position = 0
    for line in excerpt.splitlines():
        for piece in filter(None, map(str.strip, line.split("..."))):
            assert piece in actual[position:], f"{piece!r} is not in:\n{actual[position:]}"
            position = actual.index(piece, position) + len(piece)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, cli, tmp_path, monkeypatch):
    shutil.copytree(RULES, "rules")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    names = {}
    for language, options, body in FENCE.findall(page.read_text("utf-8")):
        if title := re.search(r'title="(.+?)"', options):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(body, "utf-8")
        elif source := re.search(r'from="(.+?)"', options):
            assert_excerpt(body, Path(source[1]).read_text("utf-8"))
        elif language == "console":
            for command, expected in re.findall(
                r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE
            ):
                program, *arguments = shlex.split(command, comments=True)
                assert program == "rulegen", f"{command} cannot be run: use an sh fence"
                result = cli(*arguments)
                assert result.status == 0 or expected.strip(), result.out + result.err
                assert_excerpt(expected, result.out + result.err)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(body, names, page.name, str(page), 0)
            report = []
            runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
            runner.run(test, out=report.append, clear_globs=False)
            assert not report, "".join(report)
            names = test.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = FENCE.sub("", page.read_text("utf-8"))
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
