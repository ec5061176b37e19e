"""Each type that an attribute can have is parsed, formatted, stored and drawn consistently."""

import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulegen
from rulegen import testing
from rulegen.datatypes.formatting import format_value
from rulegen.datatypes.types import (
    ATTRIBUTE_TYPES,
    INTEGER,
    TEXT,
    ListType,
    RecordType,
    get_type_of,
)

SAMPLE_CELLS = {
    "category": ("red", "green"),
    "ordered": ("low", "high"),
    "number": ("0.5", "2.25"),
    "integer": ("-3", "7"),
    "boolean": ("false", "true"),
    "date": ("2024-02-29", "2030-01-01"),
    "time": ("07:30", "19:30:15"),
    "datetime": ("2024-02-29T07:30:00", "2030-01-01T19:30:15"),
}


def train_table(name):
    first, second = SAMPLE_CELLS[name]
    values = {"values": [first, second]} if ATTRIBUTE_TYPES[name].is_categorical else {}
    rows = [{"x": first, "y": "first"}, {"x": f"not {first}", "y": "other"}]
    return rulegen.train({"table": rows, "attributes": {"x": {"type": name, **values}}})


@pytest.mark.parametrize("name", ATTRIBUTE_TYPES)
def test_a_cell_of_each_type_is_parsed_and_formatted(name, tmp_path):
    model, data_type = train_table(name), ATTRIBUTE_TYPES[name]
    (condition,) = model.rules[0].conditions
    value = condition.attribute.generate_example(condition.values)
    assert format_value(value) == SAMPLE_CELLS[name][0]
    assert get_type_of(value) is data_type.expression_type
    assert data_type.from_json(json.loads(json.dumps(data_type.to_json(value)))) == value
    assert pickle.loads(pickle.dumps(model)).classify({"x": value}) == "first"

    (path := tmp_path / "rows.tsv").write_text(
        "x\ty\n{}\tfirst\n{}\tother\n".format(*SAMPLE_CELLS[name])
    )
    assert rulegen.evaluate(model, path).accuracy == 1


@pytest.mark.parametrize("name", ATTRIBUTE_TYPES)
def test_each_type_has_strategies(name):
    model = train_table(name)

    @settings(max_examples=10)
    @given(st.tuples(testing.valid_records(model), testing.invalid_records(model)))
    def check_records(records):
        valid, invalid = (testing.answer(model.classify, record) for record in records)
        assert valid in {"first", "other"} and invalid is ValueError

    check_records()


def test_several_outcomes_make_a_record_and_collect_makes_a_list():
    table = {"table": [["x", "why", "fee"], ["> 1", "a", 1], ["<= 1", "b", 2]]}
    table |= {"outcome": ["why", "fee"]}
    model = rulegen.train({"decisions": {"one": table, "all": table | {"hit_policy": "collect"}}})
    record = RecordType((("why", TEXT), ("fee", INTEGER)))
    assert model.decisions["one"].data_type == record
    assert model.decisions["all"].data_type == ListType(record)
    assert model.classify({"x": 2}) == (("a", 1), (("a", 1),))
