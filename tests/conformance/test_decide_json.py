"""`decide_json` gives the same record, or the same errors, in the library, Python and Node."""

import datetime as dt
import itertools
import json
import pickle
import runpy
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulegen
from rulegen.testing import boundary_records, valid_records
from tests.conformance import large_integers
from tests.conformance.documents import SPECS, VALID_RECORDS, train_model
from tests.conformance.executors import write_target
from tests.conformance.json_executors import assert_targets_agree, call_decide_json, format_document
from tests.drawn_documents import drawing as drawn_documents
from tests.helpers import RULES
from tests.policies import drawing as drawn_policies
from tests.strategies import models

INVOICE = {
    "issued": "2030-12-11",
    "customer": {"terms": "standard", "exempt": False},
    "lines": [
        {"price": 2.35, "quantity": 3.0, "kind": "food"},
        {"price": 20, "quantity": 2, "kind": " Other"},
    ],
    "comment": "ignored",
}
ODD_VALUES = [None, True, 0, -0.0, 1.5, 10**400, float("nan"), float("inf"), "", "1", [], [1], {}]


@pytest.fixture(scope="module")
def invoice():
    return rulegen.train(RULES / "invoice.yaml")


def decide_everywhere(model, documents, directory):
    return assert_targets_agree(model, [*map(format_document, documents)], directory)


def list_paths(answer):
    return [error["path"] for error in answer["errors"]]


def echo_values(attribute, values, directory):
    """Return what a formula that gives its input makes of each of `values`, or "refused"."""
    model = rulegen.train({"attributes": {"x": attribute}, "decisions": {"y": "x"}})
    answers = decide_everywhere(model, [{"x": value} for value in values], directory)
    return [answer["outcome"]["y"] if "outcome" in answer else "refused" for answer in answers]


def test_the_record_of_a_policy(invoice, node):
    assert decide_everywhere(invoice, [INVOICE], node) == [
        {
            "fingerprint": invoice.fingerprint,
            "outcome": {"tax": 8.49, "total": 60.54, "due": "2030-12-27"},
            "steps": {
                "net": {"outcome": [7.05, 40], "rules": []},
                "rate": {"outcome": [0.07, 0.2], "rules": [["R3"], ["R4"]]},
                "subtotal": {"outcome": 47.05, "rules": []},
                "tax": {"outcome": 8.49, "rules": []},
                "total": {"outcome": 60.54, "rules": []},
                "days to pay": {"outcome": 14, "rules": ["R1"]},
                "due": {"outcome": "2030-12-27", "rules": []},
            },
        }
    ]


@pytest.mark.parametrize(
    ("item", "valid", "invalid"),
    [
        ({"type": "number", "min": 5}, 5, 4.5),
        ({"type": "number", "max": -5}, -5, -4.5),
        ({"type": "number", "above": 1}, 1.5, 1),
        ({"type": "number", "below": 0, "optional": True}, -0.5, 0),
        ({"type": "integer", "min": 2}, 2, 1),
    ],
)
def test_an_item_beyond_its_only_limit_is_refused(item, valid, invalid, node):
    assert echo_values({"items": item}, [[valid], [invalid]], node) == [[valid], "refused"]


def test_an_optional_key_may_be_absent(node):
    model = rulegen.train(RULES / "loan.yaml")
    document = {"age": 30, "debt": 0.2, "job": "salaried", "fraud": False}
    (record,) = decide_everywhere(model, [document], node)
    assert record["outcome"] == {"decision": "refer"}
    assert record["steps"] == {"decision": {"outcome": "refer", "rules": ["N1"]}}


def test_each_invalid_field_is_listed_in_the_order_of_declaration(invoice, node):
    lines = [{"price": True, "quantity": 1.5, "kind": "food"}, 7, {"price": 1, "quantity": 1}]
    document = {"lines": lines, "customer": [], "issued": "2030-02-30"}
    (answer,) = decide_everywhere(invoice, [document], node)
    assert [(error["path"], error["message"]) for error in answer["errors"]] == [
        (path, f"{path} {words}")
        for path, words in {
            "issued": "must be a date from 2030-01-01 to 2031-10-31 (YYYY-MM-DD)",
            "customer": "must be an object",
            "lines[0].price": "must be a number from 0 to 100000 with at most 2 decimals",
            "lines[0].quantity": "must be a whole number from 1 to 1000",
            "lines[1]": "must be an object",
            "lines[2].kind": "is required, and must be food, books or other",
        }.items()
    ]


def test_a_fault_of_the_whole_document_has_an_empty_path(invoice, node):
    documents = [None, [], "{}", 1, INVOICE | {"lines": []}]
    messages = ["the document must be an object"] * 4 + ["the record must satisfy count(lines) > 0"]
    assert decide_everywhere(invoice, documents, node) == [
        {"errors": [{"path": "", "message": message}], "message": message} for message in messages
    ]


@pytest.mark.parametrize("gaps", ["allow", "blank"])
def test_a_gap_in_a_table_with_two_outcomes(gaps, node):
    rows = [{"x": "< 1", "fee": "2.0", "due date": "2030-01-01"}]
    model = rulegen.train(rows, kind="table", outcome=["fee", "due date"], gaps=gaps)
    covered, gap = decide_everywhere(model, [{"x": 0}, {"x": 1}], node)
    assert covered["outcome"] == {"fee": 2, "due date": "2030-01-01"}
    if gaps == "blank":
        assert gap["outcome"] == {"fee": None, "due date": None}
        assert [*gap["steps"].values()] == [{"outcome": None, "rules": []}]
    else:
        assert gap["errors"] == [{"path": "", "message": "no rule covers this input"}]


def test_the_error_can_be_pickled(invoice):
    with pytest.raises(ValueError) as caught:
        invoice.decide_json({})
    assert pickle.loads(pickle.dumps(caught.value)).errors == caught.value.errors


@pytest.mark.slow
def test_the_errors_of_a_huge_document_are_bounded(node):
    rows = {"items": {"fields": {"a": "integer", "b": "date", "c": "boolean"}}}
    formula = "count(rows[a > 0 and c and year(b) > 2000])"
    model = rulegen.train({"attributes": {"rows": rows}, "decisions": {"n": formula}})
    many, too_many = decide_everywhere(model, [{"rows": [{}] * n} for n in (5000, 100_001)], node)
    assert list_paths(many) == [f"rows[{i}].{key}" for i in range(334) for key in "abc"][:1000]
    assert many["message"].count(";") == 9
    assert list_paths(too_many) == ["rows"]


def test_numbers_are_doubles(node):
    values = [1.0, -0.0, 2**53 + 1, 10**30, 10**400, float("inf"), True, "1", float("nan"), None]
    expected = [1, 0, 2.0**53, 1e30, *["refused"] * 4, None, None]
    assert echo_values({"type": "number", "optional": True}, values, node) == expected
    expected[2:4] = "refused", "refused"
    assert echo_values({"type": "integer", "optional": True}, values, node) == expected


def test_an_integer_beyond_the_safe_range_is_an_invalid_field(node):
    model = rulegen.train(large_integers.SPEC)
    answers = decide_everywhere(model, large_integers.DOCUMENTS, node)
    assert [x.get("errors") or x["outcome"] for x in answers] == large_integers.EXPECTED


def test_classify_takes_an_integer_beyond_the_safe_range(tmp_path):
    model = rulegen.train({"attributes": {"x": "integer"}, "decisions": {"y": "x"}})
    module = runpy.run_path(str(write_target(model, "python", tmp_path)))
    assert model.classify({"x": 2**53 + 1}) == module["classify"]({"x": 2**53 + 1}) == 2**53 + 1


def test_a_number_within_a_list_is_rounded_before_it_is_used(node):
    attributes = {"rows": {"optional": True, "items": {"fields": {"n": "number"}}}}
    formula = "sum(for row in rows return row.n - 9007199254740000)"
    model = rulegen.train({"attributes": attributes, "decisions": {"total": formula}})
    answers = decide_everywhere(model, [{"rows": [{"n": 2**53 + 1}]}, {}], node)
    assert [answer["outcome"]["total"] for answer in answers] == [992, 0]


def test_a_table_of_one_category_names_each_items_rule(node):
    attributes = {"visits": {"items": {"fields": {"room": ["single", "suite"]}}}}
    table = [["room", "rate"], ["single", 80], ["suite", 199.5]]
    decisions = {"rate": {"for_each": "visits", "table": table}}
    model = rulegen.train({"attributes": attributes, "decisions": decisions})
    (record,) = decide_everywhere(
        model, [{"visits": [{"room": "Suite"}, {"room": "single"}]}], node
    )
    assert record["steps"] == {"rate": {"outcome": [199.5, 80], "rules": [["R2"], ["R1"]]}}


DAYS = ["2030-01-31", "0001-01-01", "9999-12-31", "2030-02-30", "0000-01-01", "20300131"]
DAYS += ["2030-W01-1", "2030-1-31", "２０３０-01-31", "+02030-01-31", "2030-01-31\n", ""]
TIMES = ["07:30", "23:59:59", "00:00:00.1", "07:30:15.1234567", "24:00", "07:60", "07:30:60"]
TIMES += ["07", "0730", "7:30", "07:30.5", "07:30:15,5", "07:30:15.", "T07:30", "07:3٠"]
OFFSETS = [
    "",
    "Z",
    "z",
    "+01",
    "+01:",
    "-0130",
    "+23:59",
    "-00:00",
    "+24:00",
    "+01:60",
    "+01:00:00",
]
CLOCKS = [*map("".join, itertools.product(TIMES, OFFSETS))]
ISO_TEXTS = [*DAYS, *CLOCKS, *map("".join, itertools.product(DAYS[:4], "T t", CLOCKS))]
DECIDE_EACH = """
import json, sys
from rules import decide_json
for text in json.load(sys.stdin):
    try:
        print(json.dumps(decide_json(json.loads(text))))
    except ValueError as error:
        print(json.dumps({"errors": error.errors, "message": str(error)}))
"""


@pytest.mark.parametrize(
    ("type", "text", "expected"),
    [
        ("date", "2030-01-31", "2030-01-31"),
        ("time", "07:30", "07:30:00"),
        ("datetime", "2030-01-31 00:30:15.9+01:00", "2030-01-30T23:30:15"),
    ],
)
def test_every_target_takes_the_same_iso_text(type, text, expected, node):
    answers = echo_values(type, [text, *ISO_TEXTS, *ODD_VALUES], node)
    assert answers[0] == expected
    assert answers[-len(ODD_VALUES) :] == ["refused"] * len(ODD_VALUES)


@pytest.mark.slow
@pytest.mark.parametrize("type", ["date", "time", "datetime"])
def test_the_oldest_python_takes_the_same_iso_text(type, tmp_path):
    python = shutil.which("python3.9")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip("Python 3.9 is not installed")
    model = rulegen.train({"attributes": {"x": type}, "decisions": {"y": "x"}})
    write_target(model, "python", tmp_path)
    texts = [format_document({"x": value}) for value in (*ISO_TEXTS, *ODD_VALUES)]
    command = [python, "-c", DECIDE_EACH]
    printed = subprocess.check_output(command, input=json.dumps(texts), text=True, cwd=tmp_path)
    expected = [call_decide_json(model.decide_json, text) for text in texts]
    assert [*map(json.loads, printed.splitlines())] == expected


def test_classify_still_takes_only_objects_for_dates(invoice):
    with pytest.raises(ValueError, match=r"must be a datetime\.date"):
        invoice.classify(INVOICE)
    assert invoice.classify(INVOICE | {"issued": dt.date(2030, 12, 11)}).total == 60.54


@pytest.mark.parametrize("name", ["__proto__", "constructor", "document", "errors", "item", "list"])
@pytest.mark.slow
def test_any_name_is_only_a_key(name, node):
    table = [[name, "json steps"], ["< 1", "a"], [">= 1", "b"]]
    as_input = {"attributes": {name: "number"}, "decisions": {"json steps": {"table": table}}}
    valid, absent = decide_everywhere(rulegen.train(as_input), [{name: 1}, {}], node)
    assert valid["outcome"] == {"json steps": "b"}
    assert list_paths(absent) == [name]
    as_decision = {"attributes": {"x": {"items": "number"}}, "decisions": {name: "x"}}
    (record,) = decide_everywhere(rulegen.train(as_decision), [{"x": [1]}], node)
    assert record["outcome"] == {name: [1]}
    assert [*record["steps"]] == [name]


def iter_corruptions(value):
    """Yield `value` with each of its parts absent, or replaced by each of `ODD_VALUES`."""
    yield from ODD_VALUES
    if isinstance(value, dict):
        for key, field in value.items():
            yield {other: x for other, x in value.items() if other != key}
            yield from (value | {key: corrupted} for corrupted in iter_corruptions(field))
    elif isinstance(value, list) and value:
        yield from ([*value, corrupted] for corrupted in iter_corruptions(value[0]))


def iter_numbers(value):
    if isinstance(value, dict | list | tuple):
        yield from (
            *iter_numbers(x) for x in (value.values() if isinstance(value, dict) else value)
        )
    elif isinstance(value, int | float):
        yield value


def assert_agrees_with_classify(model, records, directory):
    """Assert that the targets agree on `records` and on corruptions, and refuse as `classify`."""
    documents = json.loads(format_document(records))
    answers = decide_everywhere(model, [*documents, *iter_corruptions(documents[0])], directory)
    for record, answer in zip(records, answers, strict=False):
        if "steps" in answer:
            rules = {name: step["rules"] for name, step in answer["steps"].items()}
            expected = {name: step.rules for name, step in model.explain(record).steps.items()}
            assert rules == json.loads(json.dumps(expected))
        elif "in magnitude" in answer["message"]:
            assert any(abs(number) >= 2**53 for number in iter_numbers(record))
        elif "too large" not in answer["message"]:
            with pytest.raises(ValueError):
                model.classify(record)


@pytest.mark.slow
@pytest.mark.parametrize("name", SPECS)
def test_written_documents(name, node):
    records = [*VALID_RECORDS[name]]
    model = train_model(name)
    decide_everywhere(model, [*records, *iter_corruptions(records[0])], node)


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 4)
@given(models(), st.data())
def test_drawn_models(node, model, data):
    records = data.draw(st.lists(valid_records(model) | boundary_records(model), min_size=8))
    assert_agrees_with_classify(model, records, node)


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 4)
@given(drawn_policies.policies())
def test_drawn_policies(node, drawn):
    assert_agrees_with_classify(
        drawn.train(), [*map(drawn_policies.as_record, drawn.records)], node
    )


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 4)
@given(
    drawn_documents.policies(drawn_documents.WIDE, max_items=50),
    st.lists(drawn_documents.documents(drawn_documents.WIDE), min_size=8, max_size=8),
)
def test_drawn_documents(node, policy, drawn):
    records = [*map(drawn_documents.to_record, drawn)]
    assert_agrees_with_classify(policy.train_or_discard(), records, node)
