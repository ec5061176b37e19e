"""A model that is read from DMN compares text exactly in every target, as an engine does."""

import pytest

import rulegen
from tests.conformance.test_spellings import (
    REFUSED,
    assert_outcomes,
    classify_all,
    run_sql,
    write_csv,
)
from tests.dmn.writing import AS_ENGINE, make_decision, make_input, make_table, write_dmn

TEXTS = ["gold", "gold ", " gold", "GOLD", "ｇｏｌｄ", "é", "e\u0301", "-5", "'-5", "", " ", None]
LISTED = ["gold", "é", "-5"]
X = make_input("x", "string")


def make_lookup(constants, column="x", **options):
    """Return a FIRST table that gives the index of the constant that `column` equals."""
    rules = [f'"{text}" | "rule{index}"' for index, text in enumerate(constants)]
    rules += ['null | "is null"', '- | "no match"']
    return make_table({column: "string"}, {"y": "string"}, *rules, policy="FIRST", **options)


def look_up(constants, text, unlisted="no match"):
    if text in constants:
        return f"rule{constants.index(text)}"
    return "is null" if text is None else unlisted


PADDED = ["gold ", "gold", "", "e\u0301"]
ALLOWED = {"x": '"gold","é","-5","tin"'}
CASES = {
    "open": (
        [make_decision("y", make_lookup(LISTED), "x")],
        {},
        lambda text: look_up(LISTED, text),
    ),
    "padded constants": (
        [make_decision("y", make_lookup(PADDED), "x")],
        AS_ENGINE,
        lambda text: look_up(PADDED, text),
    ),
    "allowed values": (
        [make_decision("y", make_lookup(LISTED, values=ALLOWED), "x")],
        {},
        lambda text: look_up(LISTED, text, REFUSED),
    ),
    "unknown blank": (
        [make_decision("y", make_lookup(LISTED, values=ALLOWED), "x")],
        AS_ENGINE,
        lambda text: look_up(LISTED, text, "is null"),
    ),
    "formula": (
        [make_decision("y", 'if x = null then "is null" else "<" + x + ">"', "x")],
        AS_ENGINE,
        lambda text: "is null" if text is None else f"<{text}>",
    ),
    "through a decision": (
        [make_decision("copy", "x", "x"), make_decision("y", make_lookup(PADDED, "copy"), "copy")],
        AS_ENGINE,
        lambda text: look_up(PADDED, text),
    ),
}


@pytest.fixture(params=CASES)
def case(request, tmp_path):
    """The model of a DMN file, and the outcome that it must give for each of `TEXTS`."""
    decisions, options, get_expected = CASES[request.param]
    model = rulegen.train(write_dmn(tmp_path, X, *decisions), **options)
    return model, [*map(get_expected, TEXTS)]


@pytest.mark.slow
def test_library_batch_and_modules_compare_text_exactly(case, node):
    model, expected = case
    rows = [{"id": index, "x": text} for index, text in enumerate(TEXTS)]
    assert_outcomes(model, rows, expected, node)

    expected[TEXTS.index("")] = expected[TEXTS.index(None)]
    marked = model.classify_table(write_csv(node / "rows.csv", rows), invalid="mark")
    assert [outcome or REFUSED for outcome in marked["y"].to_pylist()] == expected


@pytest.mark.slow
def test_sql_compares_text_exactly(case, database):
    model, expected = case
    assert run_sql(model, TEXTS, database) == expected


@pytest.mark.slow
def test_exports_keep_the_exact_comparison(case, tmp_path):
    model, expected = case
    rulegen.build(model, tmp_path / "out", name="exported", targets=["table", "xlsx", "dmn"])
    copies = [rulegen.load(tmp_path / "out/exported.model.json")]
    for name in ("exported.table.yaml", "exported.rules.xlsx", "exported.dmn"):
        copies.append(rulegen.train(tmp_path / "out" / name))
    for copy in copies:
        assert classify_all(copy.classify, [{"x": text} for text in TEXTS]) == expected


def test_a_proof_covers_padded_and_empty_text():
    for text in ("a ", ""):
        spec = {
            "attributes": {"x": {"type": "text", "optional": True, "normalize": False}},
            "decisions": {"y": f'if x = "{text}" then 0 else 1'},
            "require": [{"then": {"y": "1"}}],
        }
        with pytest.raises(rulegen.FindingsError) as error:
            rulegen.train(spec)
        assert error.value.findings[0].example == {"x": text}


def test_only_text_has_the_key():
    spec = {"attributes": {"x": {"type": "number", "normalize": False}}, "decisions": {"y": "x"}}
    with pytest.raises(rulegen.RulegenError, match="has no `normalize`"):
        rulegen.train(spec)
