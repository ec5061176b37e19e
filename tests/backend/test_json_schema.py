"""The JSON Schemas, read by the `jsonschema` package, against `Model.decide_json`."""

import json
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

import rulegen
from rulegen import testing
from rulegen.driver.building.targets import emit_target
from tests import strategies
from tests.drawn_documents import drawing
from tests.helpers import RULES


def build_validators(model):
    """Return the validators of the input and of the output."""
    schemas = [*map(json.loads, emit_target(model, "jsonschema").values())]
    for schema in schemas:
        Draft202012Validator.check_schema(schema)
    checker = Draft202012Validator.FORMAT_CHECKER
    return [Draft202012Validator(schema, format_checker=checker) for schema in schemas]


def decide_document(model, document):
    """Return the audit record or None, and the paths of the errors."""
    try:
        return model.decide_json(document), []
    except ValueError as error:
        return None, [entry["path"] for entry in error.errors]


def to_document(record):
    """Return `record` in JSON values. A number that JSON lacks, such as NaN, becomes null."""
    text = json.dumps(record, default=lambda x: [*x] if isinstance(x, bytes) else x.isoformat())
    return json.loads(text, parse_constant=lambda _: None)


def assert_schemas_agree(model, validators, record):
    """A schema cannot express a refusal that names no field, such as a gap or a precondition."""
    document = to_document(record)
    audit_record, paths = decide_document(model, document)
    if audit_record:
        validators[1].validate(audit_record)
    if paths != [""]:
        assert validators[0].is_valid(document) == (audit_record is not None), (document, paths)


def train_input(declaration):
    return rulegen.train({"attributes": {"x": declaration}, "decisions": {"y": "x"}})


def assert_same_documents(model, documents):
    inputs, outputs = build_validators(model)
    records = [decide_document(model, document)[0] for document in documents]
    accepted = [document for document, record in zip(documents, records, strict=True) if record]
    assert [*filter(inputs.is_valid, documents)] == accepted
    assert 0 < len(accepted) < len(documents)
    for record in filter(None, records):
        outputs.validate(record)


SCALARS = [None, True, False, 0, -1, 1, 2.0, 2.5, 10, 11, 10**30, "1", "a", "z", [], {}, [1]]
DATES = [
    f"{year}-{month:02}-{day:02}"
    for year in ("0000", "0001", "1900", "2000", "2023", "2024", "2030", "9999")
    for month, day in product(range(14), (0, 1, 14, 15, 16, 28, 29, 30, 31, 32))
]
TIMES = ["07:29", "07:30", "07:30:14", "07:30:15", "07:30:15.5", "18:00", "18:00:00.9", "18:00:01"]
TIMES += ["00:00", "7:30", "24:00", "12:60", "12:00Z", "1200", "23:59:59", "23:59:60", ""]
DATETIMES = [
    f"{day}{rest}"
    for day in ("2024-02-29", "2023-02-29", "20240229")
    for rest in ("", "T", "T07:30", " 07:30:15.25", "t07:30", "T07:30Z", "T07:30:00+05:30", "T07")
]


@pytest.mark.parametrize("is_optional", [pytest.param(False, marks=pytest.mark.slow), True])
@pytest.mark.parametrize(
    ("declaration", "texts"),
    [
        ({"type": "boolean"}, []),
        ({"type": "number", "min": 0, "max": 10}, []),
        ({"type": "number", "places": 0}, []),
        ({"type": "integer", "min": 1}, []),
        ({"type": "integer"}, [2**53 - 1, 2**53, 1 - 2**53, -(2**53)]),
        ({"type": "integer", "max": 10}, [1 - 2**53, -(2**53)]),
        ({"values": ["a", "1"]}, []),
        ({"values": ["a", "b"], "open": True}, ["", " \u3000\ufeff", " c "]),
        ({"type": "text"}, ["", " "]),
        ({"type": "date"}, [*DATES, "2024-1-1", "20240101", "2024-01-01T00:00", "2024-01-01\n"]),
        ({"type": "date", "min": "2000-02-15", "max": "2024-10-15"}, DATES),
        ({"type": "time"}, TIMES),
        ({"type": "time", "min": "07:30:15", "max": "18:00"}, TIMES),
        ({"type": "datetime"}, DATETIMES),
    ],
    ids=lambda value: json.dumps(value) if isinstance(value, dict) else "",
)
def test_a_scalar_is_valid_where_decide_json_accepts_it(declaration, texts, is_optional):
    model = train_input(declaration | {"optional": is_optional})
    documents = [{"x": value, "other": 1} for value in (*SCALARS, *texts)]
    assert_same_documents(model, [*documents, {}, [], None])


def test_an_optional_record_is_blank_or_has_its_required_fields():
    inner = {"fields": {"n": "integer"}}
    fields = {"a": "integer", "b": {"type": "integer", "optional": True}, "inner": inner}
    fields["list"] = {"items": "integer", "optional": True, "max_items": 1}
    spec = {
        "attributes": {"x": {"fields": fields, "optional": True}},
        "decisions": {"y": "{a: x.a, b: x.b, n: x.inner.n, list: x.list}"},
    }
    members = [
        [{}, {"a": None}, {"a": 1}],
        [{}, {"b": 1}, {"b": "1"}],
        [{}, {"inner": None}, {"inner": {}}, {"inner": {"n": 1}}],
        [{}, {"list": []}, {"list": [1]}, {"list": [1, 2]}, {"list": [None]}],
    ]
    documents = [{"x": {**part for part in parts}} for parts in product(*members)]
    assert_same_documents(rulegen.train(spec), [*documents, {}, {"x": None}, {"x": []}])


def test_a_category_is_valid_only_as_it_is_listed():
    model = train_input(["gold", "basic"])
    assert model.decide_json({"x": " Gold"})["outcome"] == {"y": "gold"}
    assert not build_validators(model)[0].is_valid({"x": " Gold"})


def test_every_amount_in_cents_is_valid():
    inputs, _ = build_validators(train_input({"type": "number", "places": 2}))
    assert all(inputs.is_valid({"x": cents / 100}) for cents in range(2000))
    assert "at most 2 decimals" in inputs.schema["properties"]["x"]["description"]


def test_the_output_schema_refuses_what_decide_json_cannot_return():
    model = rulegen.train(RULES / "loan.yaml")
    _, outputs = build_validators(model)
    record = model.decide_json({"fraud": True, "age": 40, "debt": 0, "job": "none"})
    step = record["steps"]["decision"]
    changes = [{"fingerprint": "0" * 16}, {"extra": 1}, {"steps": {}}]
    changes += ({"outcome": outcome} for outcome in ({}, {"decision": "maybe"}, {"decision": None}))
    changes += (
        {"steps": {"decision": step | {"rules": ids}}} for ids in ([], ["no id"], step["rules"] * 2)
    )
    assert outputs.is_valid(record)
    assert not any(outputs.is_valid(record | change) for change in changes)


def test_check_covers_both_files_which_have_the_labels_of_the_spec(cli, tmp_path):
    (tmp_path / "fee.yaml").write_text(
        "title: Fees\ntargets: [jsonschema]\ndecisions: {fee: age * 2}\n"
        "attributes: {age: {type: integer, min: 0, label: age in years, question: 'How old?'}}\n"
    )
    assert cli("build", "fee.yaml").status == cli("check", "fee.yaml").status == 0
    schema = json.loads((tmp_path / "generated/fee.input.schema.json").read_text())
    age = schema["properties"]["age"]
    assert (schema["title"], age["title"]) == ("Fees: input", "age in years")
    assert age["description"].startswith("How old? Must be a whole number")
    for path in sorted(tmp_path.glob("generated/*.schema.json")):
        path.write_text("{}")
        result = cli("check", "fee.yaml")
        assert result.status == 1 and path.name in result.out + result.err


def is_listed_spelling(model, record):
    """Whether no input of `record` is another spelling of a category's value, or of blank."""
    texts = (
        (model.by_name[name], value) for name, value in record.items() if isinstance(value, str)
    )
    return all(
        attribute.unknown != "error"
        or not attribute.type.is_categorical
        or text in attribute.values
        or not testing.values.is_valid(attribute, text)
        for attribute, text in texts
    )


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 2)
@given(strategies.models(), st.data())
def test_drawn_models(model, data):
    validators = build_validators(model)
    records = testing.boundary_records(model) | testing.invalid_records(model)
    for record in data.draw(st.lists(records, min_size=8, max_size=8)):
        if is_listed_spelling(model, record):
            assert_schemas_agree(model, validators, record)


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 3)
@given(drawing.policies(drawing.WIDE, max_items=3), st.lists(drawing.documents(drawing.WIDE)))
def test_drawn_documents(policy, documents):
    model = policy.train_or_discard()
    validators = build_validators(model)
    for document in documents:
        assert_schemas_agree(model, validators, drawing.to_record(document))
