"""Each language says all that English does, and changes nothing but wording."""

import io
import re
import string

import polib
import pytest

import rulegen
from rulegen.language import CATALOG_DIRECTORY, LANGUAGES
from tests.building import build_files, build_text
from tests.helpers import RULES
from tests.render.sheets.messages import collect_messages
from tests.render.sheets.test_html import ParsedHtml

for_other_languages = pytest.mark.parametrize("language", LANGUAGES[1:])
POLICY = {
    "attributes": {"年齢": {"type": "integer", "min": 0}, "上限": "number", "額": "number"},
    "decisions": {
        "点": {"table": [["年齢", "点"], ["< 18", 0], [">= 18", 2]], "hit_policy": "sum"},
        "可否": {
            "table": [["点", "額", "可否"], ["2", "<= 上限", "可"], ["2", "> 上限", "否"]],
            "gaps": "allow",
        },
    },
    "require": [
        {"when": {"可否": "可"}, "then": {"年齢": ">= 18"}},
        {"higher": "年齢", "never_lowers": "点"},
    ],
}


def list_fields(text):
    return {name for _, name, _, _ in string.Formatter().parse(text) if name}


def find_english_words(text):
    """Return the Latin words that are no name of a file, a format or a command."""
    text = re.sub(r"\w+(\.\w+)+|[0-9a-f]{16}|R\d+|`[^`]*`|Python|YYYY-MM-DD", "", text, flags=re.A)
    return re.findall(r"[A-Za-z]{2,}", text)


@for_other_languages
def test_the_catalogue_has_just_the_messages_that_are_used_with_their_fields(language):
    entries = polib.pofile(str(CATALOG_DIRECTORY / f"{language}.po"))
    assert {entry.msgid: entry.msgid_plural or None for entry in entries} == collect_messages()
    for entry in entries:
        for text in entry.msgstr_plural.values() or [entry.msgstr]:
            assert text and list_fields(text) == list_fields(entry.msgid)


@pytest.mark.slow
@for_other_languages
@pytest.mark.parametrize("source", [RULES / "heatstroke.yaml", POLICY], ids=["learned", "policy"])
def test_no_english_is_left_on_a_sheet(source, language):
    model = rulegen.train(source, language=language, evaluate=True, title="題")
    for target in ("text", "markdown", "html"):
        text = build_text(model, target)
        assert find_english_words(ParsedHtml(text).text.replace("<data>", "")) == []
        assert "。 " not in ParsedHtml(text).text
    assert f'lang="{language}"' in text


@pytest.mark.slow
@for_other_languages
def test_the_language_changes_no_fingerprint_and_no_code(language, tmp_path):
    plain, localized = (rulegen.train(POLICY, language=code) for code in ("en", language))
    build_files(localized, "html")
    assert plain.fingerprint == localized.fingerprint
    for target in ("tests", "javascript", "sql:duckdb", "sql:sqlite", "sql:postgres", "sql:spark"):
        assert build_files(plain, target) == build_files(localized, target)
    rulegen.build(localized, tmp_path, targets=["text"])
    assert rulegen.load(tmp_path / "rules.model.json").language == language


def test_in_language_keeps_the_rules_and_translates_the_sheet():
    model = rulegen.train(RULES / "loan.yaml")
    translated = model.in_language("ja")
    assert translated.fingerprint == model.fingerprint
    expected = rulegen.train(RULES / "loan.yaml", language="ja")
    assert build_text(translated, "text") == build_text(expected, "text")
    assert build_text(translated, "text") != build_text(model, "text")


def test_the_words_that_carry_a_limit():
    rows = [["気温", "判断"], ["< 0", "a"], ["[0..28]", "b"], ["> 28", "c"]]
    text = build_text(rulegen.train(rows, kind="table", language="ja"), "text")
    assert re.findall("気温 が (.*)", text) == ["0未満", "0以上かつ28以下", "28超"]


@pytest.mark.parametrize(
    ("language", "why", "back"), [("ja", "なぜ", "戻る"), ("zh", "为什么", "返回")]
)
def test_a_consultation(language, why, back, cli, monkeypatch):
    answers = [why, "暑い", "33。5", back, "33。5", "重作業", "80"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(answers)))
    result = cli("consult", RULES / "generated" / "heatstroke.model.json", "--language", language)
    assert result.status == 0 and "判断 = 中止" in result.out
    assert find_english_words(result.out) == []


@pytest.mark.slow
@for_other_languages
def test_a_plot(language):
    figure = rulegen.train(RULES / "heatstroke.yaml").plot(language=language)
    assert find_english_words(" ".join(text.get_text() for text in figure.axes[0].texts)) == []


@for_other_languages
def test_a_change_sheet(language, cli):
    old = rulegen.train(RULES / "heatstroke.yaml", max_depth=1)
    rulegen.build(old, "old", targets=["text"])
    arguments = "old/heatstroke.model.json", RULES / "heatstroke.yaml", "--html"
    assert (
        find_english_words(ParsedHtml(cli("diff", *arguments, "--language", language).out).text)
        == []
    )
