"""The form's "why not?", in Chromium. Its oracle is `rulegen.explain`."""

from urllib.parse import urlencode

import pytest

import rulegen
from rulegen.render.sheets.page.form import encode_case
from tests.helpers import RULES
from tests.render.sheets.test_page import get_texts

pytestmark = pytest.mark.slow

ANSWER = ".why-not [role=status] > *"
SHIPPING = {
    "attributes": {
        "limit": {"type": "number"},
        "orders": {
            "items": {
                "fields": {
                    "zone": ["near", "far"],
                    "lines": {"items": {"fields": {"weight": {"type": "integer"}}}},
                }
            }
        },
    },
    "decisions": {
        "gross": {"for_each": "orders.lines", "formula": "weight + 1"},
        "carrier": {
            "for_each": "orders.lines",
            "hit_policy": "first",
            "table": [
                ["zone", "gross", "carrier"],
                ["near", "<= limit", "bike"],
                ["any", "< 100", "van"],
                ["any", "any", "truck"],
            ],
        },
    },
}


def ask_why_not(page, outcome):
    page.select_option(".why-not select", label=outcome)
    return get_texts(page, ANSWER)


def open_case(visit, model, case):
    page = visit(model)
    page.goto(f"{page.url}#case&{urlencode(encode_case(model, case))}")
    return page


def test_failed_conditions_are_those_of_explain(visit):
    model = rulegen.train(RULES / "loan.yaml")
    page = visit(model)
    address = page.url
    for score, debt, job in [(650, 0.4, "salaried"), (None, 0.3, "none"), (499, 0.45, "retired")]:
        case = {"fraud": False, "age": 40, "score": score, "debt": debt, "job": job}
        page.goto(f"{address}#case&{urlencode(encode_case(model, case))}")
        for outcome in {"approve", "refer", "decline"} - {model.classify(case)}:
            expected = []
            for rule in rulegen.explain(model, case, why_not=outcome).to_json()["why_not"]["rules"]:
                expected.append(f"Rule {rule['id']}")
                expected += (f"Not met: {failed['condition']}" for failed in rule["failed"])
            lines = ask_why_not(page, f"decision = {outcome}")
            assert [line.partition(" (here")[0] for line in lines] == expected


def test_answer_follows_the_form_and_links_to_the_rule(visit):
    case = {"fraud": False, "age": 40, "score": 720, "debt": 0.2, "job": "salaried"}
    page = open_case(visit, rulegen.train(RULES / "loan.yaml"), case)
    assert ask_why_not(page, "decision = approve")[:2] == ["Rule G1", "It applies to this case."]
    page.fill("[data-column*=debt]", "0.5")
    expected = "Not met: debt to income is at most 0.45 (here debt to income = 0.5)"
    assert get_texts(page, ANSWER)[:2] == ["Rule G1", expected]
    page.click(".why-not a:text-is('Rule G1')")
    assert "G1" in page.inner_text(":focus")
    page.fill("[data-column*=debt]", "much")
    assert get_texts(page, ANSWER) == ["That decision was not made for this case."]


def test_intermediate_decision_with_a_formula_cell(visit):
    page = visit(rulegen.load(RULES / "generated" / "lending.model.json"))
    page.fill("[data-column*=income]", "30000")
    page.fill("[data-column*=amount]", "9000")
    assert ask_why_not(page, "list amount too high in reasons") == [
        "Rule R3",
        "Not met: amount asked for is above limit (here amount asked for = 9000; limit = 12000)",
    ]


def test_each_item_of_nested_lists(visit):
    orders = [
        {"zone": "near", "lines": [{"weight": 4}, {"weight": 5}]},
        {"zone": "far", "lines": [{"weight": 1}]},
    ]
    page = open_case(visit, rulegen.train(SHIPPING), {"limit": 5, "orders": orders})
    assert ask_why_not(page, "carrier = bike") == [
        "order 1, line 1: Rule R1",
        "It applies to this case.",
        "order 1, line 2: Rule R1",
        "Not met: gross is at most limit (here gross = 6; limit = 5)",
        "order 2, line 1: Rule R1",
        "Not met: zone is near (here zone = far)",
    ]
    overridden = "No condition fails, but it is overridden by R1."
    assert ask_why_not(page, "carrier = van")[1] == overridden


def test_case_in_a_gap(visit):
    table = [["age", "group"], ["< 18", "child"], ["> 64", "senior"]]
    page = open_case(visit, rulegen.train({"table": table, "gaps": "allow"}), {"age": 30})
    assert ask_why_not(page, "group = senior")[1] == "Not met: age is above 64 (here age = 30)"


def test_required_field_of_an_optional_record_cannot_be_blank(visit):
    fields = {"job": ["paid", "unpaid"], "income": {"type": "number"}}
    spec = {
        "attributes": {"spouse": {"optional": True, "fields": fields}},
        "decisions": {"total": 'if spouse.job = "paid" then spouse.income else 0'},
    }
    page = open_case(visit, rulegen.train(spec), {"spouse": {"job": "paid", "income": 7}})
    assert get_texts(page, "[data-column*=job] option") == ["paid", "unpaid"]
    page.fill("[data-column*=income]", "")
    assert get_texts(page, ".fault") == ["income of spouse must be a number."]
    page.uncheck("legend input")
    assert get_texts(page, "output strong") == ["total = 0"]
