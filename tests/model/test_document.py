"""The model file: it loses nothing, and a damaged one gives rulegen's own error.

`rulegen.load` refuses any edited file by its seal, so the decoder's checks are called directly.
"""

import json
import pickle
from functools import reduce
from operator import getitem

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import rulegen
from rulegen.model import Result, serialization
from tests.helpers import DATA, RULES, replace_decision
from tests.internals import emit_source
from tests.strategies import models, tree_models

LENSES = (RULES / "generated" / "lenses.model.json").read_text("utf-8")


@pytest.mark.slow
@given(models())
def test_round_trip(model):
    text = serialization.dump_model(model)
    reloaded = serialization.load_model(text)
    assert reloaded.rules == model.rules
    assert [rule.condition_texts for rule in reloaded.rules] == [
        rule.condition_texts for rule in model.rules
    ]
    assert (
        serialization.dump_model(reloaded)
        == serialization.dump_model(pickle.loads(pickle.dumps(model)))
        == text
    )


@pytest.mark.slow
@given(tree_models())
def test_the_fingerprint_follows_the_logic_alone(model):
    assert replace(model, title="other", name="other").fingerprint == model.fingerprint
    first = replace(
        model.rules[0], result=Result.from_labels(*["something else"] * len(model.outcomes))
    )
    assert replace_decision(model, rules=(first, *model.rules[1:])).fingerprint != model.fingerprint


@pytest.mark.parametrize("path", sorted(DATA.glob("format*/*.model.json")), ids=str)
def test_files_of_released_formats_open_whole(path):
    stored = json.loads(path.read_text("utf-8"))
    del stored["build"], stored["seal"]
    model = rulegen.load(path)
    written = json.loads(serialization.dump_model(model))
    assert written.pop("linked") == ("decisions" in stored)
    if "decisions" not in stored:  # Those formats held a single table's keys at the top level.
        (table,) = written.pop("decisions")
        assert written.pop("final") == [table["name"]]
        implied = {"results", "columns", "gaps"} - stored.keys()
        written = {key: value for key, value in table.items() if key not in implied} | written
    assert written == stored | {"format": 3}
    assert serialization.load_model(json.dumps(stored | {"format": 3})).rules == model.rules


def test_a_released_text_input_keeps_its_fingerprint_and_its_answers():
    directory = DATA / "format2" / "migrated"
    stored = rulegen.load(directory / "text_input.model.json")
    rebuilt = rulegen.train(directory / "text_input.yaml")
    assert stored.fingerprint == rebuilt.fingerprint == "a88d36f55d270bc7"
    assert [stored.classify({"channel": text}) for text in ("web", "WEB", "")] == [1, 2, 2]
    assert not rulegen.diff(stored, rebuilt)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LENSES.replace('"format": 3', '"format": 4'), "format 4.*\n  Upgrade rulegen"),
        (LENSES[:900], "damaged"),
        ("", "damaged"),
        ("[" * 100_000, "damaged"),
        (LENSES.replace('"then": "soft"', '"then": "hard"'), "fingerprint"),
        (LENSES.replace('"rules": ["R1"]', '"rules": ["R2"]'), "the tree finds R2, the list R1"),
    ],
    ids=["newer", "cut short", "empty", "nested", "rule edited", "tree edited"],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (path := tmp_path / "x.model.json").write_text(text, "utf-8")
    with pytest.raises(rulegen.RulegenError, match=f"x.model.json: .*{message}"):
        rulegen.load(path)


def iter_slots(value):
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in keys:
        yield value, key
        yield from iter_slots(value[key])


JUNK = [None, True, -1, 0, 0.5, 1e308, 10**30, "", "R1", "number", "date", "2024-01-01", [], {}]


@pytest.mark.slow
@settings(max_examples=300)
@given(st.sampled_from(sorted((RULES / "generated").glob("*.model.json"))), st.data())
def test_any_damage_loads_soundly_or_is_refused(path, data):
    content = json.loads(path.read_text("utf-8"))
    container, key = data.draw(st.sampled_from(list(iter_slots(content))))
    if data.draw(st.booleans()):
        del container[key]
    else:
        container[key] = data.draw(st.sampled_from(JUNK))
    try:
        model = serialization.load_model(json.dumps(content))
    except rulegen.RulegenError as error:
        assert error.remedy
    else:
        assert emit_source(model, "text") and emit_source(model, "python")


def _iter_object_paths(value, path=()):
    """Yield the path of each object in a model file whose keys are rulegen's own."""
    if isinstance(value, dict) and path[-1:] not in {("when",), ("importance",), ("build",)}:
        yield path
    inner = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in inner:
        if isinstance(child, dict | list) and key != "build" and path[-1:] != ("gains",):
            yield from _iter_object_paths(child, (*path, key))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lenses", "loan"])
def test_a_key_that_is_not_known_is_refused_wherever_it_stands(name):
    text = (RULES / "generated" / f"{name}.model.json").read_text("utf-8")
    paths = list(_iter_object_paths(json.loads(text)))
    assert len(paths) > 20
    for path in paths:
        parts = json.loads(text)
        reduce(getitem, path, parts)["surprise"] = 1
        with pytest.raises(rulegen.RulegenError, match="surprise"):
            serialization.load_model(json.dumps(parts))


def test_true_is_not_the_decision_1():
    assert Result.from_labels(True) != Result.from_labels(1) == Result.from_labels(1.0)
    assert (
        len({Result.from_labels("a", True), Result.from_labels("a", 1), Result.from_labels("a", 1)})
        == 2
    )


@pytest.mark.parametrize(
    ("cells", "declared", "kind"),
    [
        (["low", "high"], {}, "category"),
        (["low", "high"], {"type": "ordered", "values": ["low", "high"]}, "ordered"),
        (["true", "false"], {}, "boolean"),
        (["0.5", "2"], {}, "number"),
        (["1", "2"], {"type": "integer"}, "integer"),
        (["2030-01-01", "2031-01-01"], {}, "date"),
        (["2030-01-01", "2031-01-01"], {"type": "category"}, "category"),
    ],
)
def test_an_outcome_keeps_its_type_and_the_model_its_hit_policy(cells, declared, kind):
    rows = [{"x": x, "y": y} for x, y in zip(["< 1", ">= 1"], cells, strict=True)]
    model = rulegen.train(rows, kind="table", attributes={"y": declared}, hit_policy="unique")
    reloaded = serialization.load_model(serialization.dump_model(model))
    assert reloaded.outcomes[0].type.name == reloaded.outcomes[0].attribute.type.name == kind
    assert reloaded.rulesets[0].hit_policy == "unique"
