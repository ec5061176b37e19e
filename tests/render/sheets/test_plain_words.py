"""A reviewer meets words where the spec, the code and the errors have their notation."""

import json
from pathlib import Path

import pytest

import rulegen
from tests.building import build_text
from tests.helpers import RULES
from tests.render.sheets.test_html import ParsedHtml

LINE = {"price": 2, "quantity": 1, "kind": "food"}
FLAG = {"attributes": {"vip": "boolean"}, "table": [["vip", "fee"], ["true", 0], ["false", 5]]}


def normalize_whitespace(text):
    return " ".join(text.split())


@pytest.mark.parametrize(("language", "word"), [("en", "yes"), ("ja", "はい"), ("zh", "是")])
def test_a_boolean_is_a_word_on_the_sheet_but_not_in_the_conditions_of_code(language, word):
    model = rulegen.train(FLAG, language=language)
    for text in (build_text(model, "text"), ParsedHtml(build_text(model, "html")).text):
        assert word in text and "true" not in text.partition("const ")[0]
    assert model.explain({"vip": True}).conditions == ("vip is true",)


def test_requirements_and_formulas_have_the_labels_of_their_inputs():
    text = normalize_whitespace((RULES / "generated" / "lending.rules.txt").read_text("utf-8"))
    assert "then the number of reasons is 0." in text
    assert "amount asked for is at most yearly income × 0.4." in text
    assert "In words: yearly debt service ÷ yearly income" in text


def test_a_requirement_keeps_the_negation_of_a_cell_with_a_formula():
    spec = {
        "attributes": {"a": "number"},
        "decisions": {"b": "abs(a) + 1"},
        "require": [{"then": {"b": "!= abs(a)"}}, {"then": {"b": "not(? < abs(a))"}}],
    }
    first, second = build_text(spec, "text").split("  - In every case, ")[1:]
    assert first.startswith("b is not the same as the absolute value of a.")
    assert "it is false that" in second and "b is below" in second


def test_each_estimate_is_a_markdown_paragraph():
    text = build_text(rulegen.load(RULES / "generated" / "lending.model.json"), "markdown")
    assert "reasons.\n\nAbout “arrears expected”: On new cases" in text


def test_explain_numbers_items_from_1_and_gives_equal_ones_once():
    customer, lines = {"terms": "standard", "exempt": False}, [LINE, LINE, {**LINE, "price": 3}]
    case = {"issued": "2030-12-11", "customer": customer, "lines": lines}
    text = str(rulegen.explain(RULES / "generated" / "invoice.model.json", case))
    assert "  customer: terms = standard; exempt from tax = no\n" in text
    assert "  line 1 to 2: price = 2; quantity = 1; kind = food\n  line 3: price = 3;" in text
    assert "net of line 3 = 3" in text and "with net = 2, 2 and 3" in text


def test_a_change_sheet_has_labels_and_lists_in_words(cli):
    for name, limit in (("old", 5), ("new", 6)):
        reasons = {"hit_policy": "collect", "table": [["debt", "why"], [f"> {limit}", "high"]]}
        debt = {"type": "integer", "label": "yearly debt"}
        spec = {"attributes": {"debt": debt}, "decisions": {"reasons": reasons}}
        Path(f"{name}.yaml").write_text(json.dumps(spec))
    text = ParsedHtml(cli("diff", "old.yaml", "new.yaml", "--html").out).text
    assert "For example: yearly debt = 6" in text
    assert "reasons: high, by R1 → (none), by no rule" in text


def test_a_list_of_records_has_a_line_for_each():
    rows = ", ".join(f'{{lender: "Bank number {n}", rate: {n}}}' for n in range(3))
    spec = {"attributes": {"n": "number"}, "decisions": {"all": f"[{rows}]", "x": "count(all) + n"}}
    assert '│ • lender: "Bank number 2"; rate: 2\n' in build_text(spec, "text")


def test_a_warning_on_a_row_is_translated():
    table = [["n", "size"], ["< 5", "small"], ["< 3", "small"], [">= 5", "large"]]
    spec = {"attributes": {"n": "number"}, "table": table, "hit_policy": "any", "language": "ja"}
    text = build_text(spec, "text")
    assert "重複しています" in text and "repeats" not in text
