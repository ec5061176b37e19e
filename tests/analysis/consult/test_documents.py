"""Consultations on records and lists, against brute force and through the command line."""

import io
import itertools
import json
import random

import pytest
import yaml

import rulegen
from rulegen.analysis.consult.consultation import Consultation
from rulegen.cli import run

pytestmark = pytest.mark.slow

SPEC = """
attributes:
  customer: {fields: {exempt: boolean}}
  lines:
    max_items: 3
    items: {fields: {kind: [food, other], price: {type: integer, min: 0, max: 2}}}
functions:
  double: {parameters: {amount: integer}, formula: amount * 2}
preconditions:
  - {formula: count(lines) > 0, note: An order is not empty}
decisions:
  rate:
    for_each: lines
    table: [[customer.exempt, kind, rate], [true, "-", 0], [false, food, 0], [false, other, 1]]
  review: double(sum(for x in lines return x.price * x.rate)) > 4
"""
LINES = [{"kind": kind, "price": price} for kind in ("food", "other") for price in range(3)]
DOCUMENTS = [
    {"customer": {"exempt": exempt}, "lines": [*lines]}
    for exempt in (False, True)
    for count in range(4)
    for lines in itertools.product(LINES, repeat=count)
]


@pytest.fixture(scope="module")
def model():
    return rulegen.train(yaml.safe_load(SPEC))


def list_answers(document):
    lines = document["lines"]
    answers = {"customer.exempt": document["customer"]["exempt"], f"lines[{len(lines)}]?": False}
    for index, line in enumerate(lines):
        answers |= {f"lines[{index}]?": True, **{f"lines[{index}].{k}": x for k, x in line.items()}}
    return answers


def classify_or_none(model, document):
    try:
        return model.classify(document)
    except ValueError:
        return None


def is_same_part(question, key):
    """Return whether the answer `key` is one that `question` stands for."""
    is_tail = question.endswith("?") and key.startswith("lines")
    return key == question or (is_tail and key[6] >= question[6])


@pytest.mark.parametrize("seed", range(6))
def test_a_consultation_agrees_with_brute_force(model, seed):
    cases = [(list_answers(x), classify_or_none(model, x)) for x in DOCUMENTS]
    outcome = seed % 2 == 1
    truth = random.Random(seed).choice([answers for answers, x in cases if x is outcome])
    case, matching = Consultation(model), cases
    while question := case.find_next_question():
        name, by_rest = question.name, {}
        for answers, result in matching:
            rest = frozenset(x for x in answers.items() if not is_same_part(name, x[0]))
            by_rest.setdefault(rest, set()).add(result)
        assert any(len(results) > 1 for results in by_rest.values()), "a needless question"
        case = case.with_answer(name, truth[name])
        matching = [x for x in matching if x[0].get(name) == truth[name]]
    conclusions = case.conclude()
    assert {result for answers, result in matching} == {outcome} and conclusions.is_settled
    assert model.classify(case.unrolling.nest_record(conclusions.record)) is outcome

    presence = case.answers.items() - case.scalar_answers.items()
    change_counts = [
        sum(answers[name] != value for name, value in case.scalar_answers.items())
        for answers, result in cases
        if result is (not outcome) and presence <= answers.items()
    ]
    if other := conclusions.counterfactual:
        assert model.classify(case.unrolling.nest_record(other.record)) is (not outcome)
        assert other.is_smallest and len(other.changed) == min(change_counts)
    else:
        assert not change_counts


@pytest.fixture
def consult(tmp_path, capsys, monkeypatch):
    def run_consult(lines, *flags, spec=SPEC, status=0):
        (path := tmp_path / "order.yaml").write_text(spec)
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        assert run(["consult", str(path), *flags]) == status
        return "".join(capsys.readouterr()[: 1 if "--json" in flags else 2])

    return run_consult


def test_a_list_is_asked_for_item_by_item(consult):
    lines = ["why", "yes", "why", "other", "2", "yes", "back", "yes", "food", "no"]
    text = consult(lines, "--answer", "customer.exempt=no")
    assert "Is there any line? (line 1)" in text and "Is there another line? (line 2)" in text
    assert "lines.kind goes into rate, by R2" in text and "What is price of line 2" not in text
    assert "rate of line 1 = 1, by R3" in text and "rate of line 2 = 0, by R2" in text
    assert "If kind of line 2 were other, given that price of line 2 is" in text


def test_the_rules_of_the_items_show_when_the_rest_cannot_matter(consult):
    lines = ["yes", "other", "2", "yes", "other", "1"]
    result = json.loads(consult(lines, "--answer", "customer.exempt=no", "--json"))
    assert result["outcome"] is True and len(result["answers"]["lines"]) == 2
    assert result["items"]["rate"]["lines[1]"] == {"outcome": 1, "rules": ["R3"]}


def test_nested_answers_from_a_file_a_flag_and_a_line(consult, tmp_path):
    (path := tmp_path / "order.json").write_text('{"customer": {"exempt": false}, "id": 7}')
    lines = [{"kind": "other", "price": 2}] * 2
    text = consult(['[{"price": 9}]', "[{", json.dumps(lines)], "--answers", str(path))
    assert "lines[0].price must be" in text and "malformed" in text and "review = yes" in text
    flags = f"--answer=lines={json.dumps(lines)}", "--answer=lines[1].price=0", "--json"
    result = json.loads(consult([], "--answers", str(path), *flags))
    assert result["outcome"] is False and result["otherwise"]["changed"] == {"lines[1].price": 1}
    assert result["steps"]["rate"]["rules"] == [["R3"], ["R3"]]
    assert "no input `lines.price`" in consult([], "--answer=lines.price=1", status=2)


def test_a_failed_precondition_is_explained(consult):
    text = consult(["no"], status=1)
    assert "This precondition fails: count(lines) > 0" in text and "An order is not empty" in text


def test_nested_lists_and_optional_records(consult):
    spec = """
    attributes:
      spouse: {optional: true, fields: {age: integer, income: integer}}
      orders: {min_items: 1, items: {fields: {sizes: {items: integer}}}}
    decisions:
      largest: {for_each: orders, formula: sum(sizes)}
      total: sum(orders.largest) + (if spouse.age > 60 then spouse.income else 0)
    """
    result = json.loads(
        consult(["no", "yes", "2", "yes", "3", "no", "yes", "no", "no"], "--json", spec=spec)
    )
    assert result["answers"] == {"spouse": None, "orders": [{"sizes": [2, 3]}, {"sizes": []}]}
    assert result["outcome"] == 5


def test_a_required_field_of_a_given_record_cannot_be_blank(consult):
    spec = """
    attributes:
      spouse: {optional: true, fields: {age: integer, income: {type: number, optional: true}}}
    decisions:
      total: get or else(spouse.age, 0) + get or else(spouse.income, 1)
    """
    output = consult(["yes", "blank", "60", "blank"], spec=spec)
    assert "spouse.age?\n  a whole number\n" in output and "`blank` is not an answer" in output
    assert "spouse.income?\n  a number, or blank\n" in output and "total = 61" in output
