"""Records, lists, `for_each`, functions and preconditions, as a spec states them."""

import datetime as dt
import json
from pathlib import Path
from textwrap import dedent

import pytest

import rulegen
from rulegen.errors import FindingsError, RulegenError
from rulegen.model.serialization import dump_model, load_model
from tests.helpers import compile_source

ORDER = """\
attributes:
  customer: {fields: {tier: [basic, gold], since: date}}
  tags: {items: text}
  lines: {items: {fields: {price: {min: 0, places: 2}, kind: [food, other]}}, max_items: 50}
"""
BREAD, LAMP = {"price": 1.2, "kind": "food"}, {"price": 40, "kind": "other"}
RECORD = {"customer": {"tier": "gold"}, "tags": ["rush", "gift"], "lines": [BREAD, LAMP]}


@pytest.fixture(autouse=True)
def _enter_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_spec(text, header=ORDER, name="spec.yaml"):
    Path(name).write_text(header + dedent(text).lstrip("\n"), "utf-8")
    return name


def train_spec(text, header=ORDER):
    """Return the model of a spec as it is loaded from its file, which must keep its logic."""
    model = rulegen.train(write_spec(text, header))
    loaded = load_model(dump_model(model), "spec.model.json")
    assert loaded.fingerprint == model.fingerprint
    return loaded


def get_error(text, header=ORDER, kind=RulegenError):
    with pytest.raises(kind) as caught:
        train_spec(text, header)
    return caught.value


# Declarations


@pytest.mark.parametrize(
    ("declaration", "problem"),
    [
        ("{type: list}", "there is no such type"),
        ("{fields: {}}", "`x` has no fields"),
        ("{fields: {a.b: text}}", "cannot be the name of a field"),
        ("{fields: {a: text}, min: 1}", "`x` is a record, so it has no `min`"),
        ("{items: text, values: [a]}", "`x` is a list, so it has no `values`"),
        ("{type: text, max_items: 3}", "has no `items`"),
        ("{items: text, min_items: 4, max_items: 3}", "above `max_items: 3`"),
        ("{items: text, min_items: 1, optional: true}", "can be empty despite"),
        ("{items: text, max_items: 100001}", "from 1 to 100,000"),
        ("{items: {fields: {a: {min: 2, max: 1}}}}", "`x.a` has no value"),
        ("{fields: {a: " * 9 + "text" + "}}" * 9, "limit of 8 levels"),
    ],
)
def test_invalid_declaration(declaration, problem):
    error = get_error(f"attributes:\n  x: {declaration}\ndecisions: {{y: 1}}", header="")
    assert problem in error.problem
    assert error.remedy
    assert error.place.line == 2


def test_one_table_tests_fields_and_has_preconditions():
    model = train_spec(
        """
        attributes:
          customer: {fields: {country: text, age: integer, name: text}}
          limit: integer
        preconditions: [customer.age <= limit]
        hit_policy: first
        table:
          - [customer.country, customer.age, zone]
          - [FR, ">= 18", home]
          - ["-", "-", away]
        """,
        header="",
    )
    assert model.by_name["customer.country"].values == ("FR",)
    assert {*model.inputs} == {"customer", "limit"}
    assert model.classify({"customer": {"country": "FR", "age": 20}, "limit": 30}) == "home"
    assert model.classify({"customer.country": "DE", "customer.age": 20, "limit": 30}) == "away"
    with pytest.raises(ValueError, match=r"customer\.age <= limit"):
        model.classify({"customer": {"country": "FR", "age": 40}, "limit": 30})


def test_flat_name_with_a_dot_beside_a_decision_of_its_prefix():
    model = train_spec(
        """
        decisions:
          price: price.usd * 2
          band: {table: [[price.usd, band], ["< 5", low], [">= 5", high]]}
        """,
        header="",
    )
    assert model.classify({"price.usd": 6}) == (12, "high")


def test_formulas_and_functions_list_the_values_of_an_open_field():
    model = train_spec(
        """
        attributes: {lines: {items: {fields: {kind: {open: true}}}}}
        functions:
          is_toy: {parameters: {word: {open: true}}, formula: word = "toy"}
        decisions:
          food: count(lines[kind = "food"])
          toys: count(for line in lines return line.kind) - count(lines[not(is_toy(kind))])
        """,
        header="",
    )
    assert model.classify({"lines": [{"kind": "FOOD"}, {"kind": "Toy "}, {"kind": "x"}]}) == (1, 1)


def test_optional_record_is_blank_only_as_a_whole():
    model = train_spec(
        """
        attributes:
          pets:
            items:
              fields:
                vet: {fields: {fee: number, name: text, notes: {optional: true}}, optional: true}
        decisions:
          fees: sum(for pet in pets return get or else(pet.vet.fee, 0))
        """,
        header="",
    )
    assert model.classify({"pets": [{}, {"vet": {"fee": 3, "name": "A"}}]}) == 3
    with pytest.raises(ValueError, match=r"^each pets\.vet must be blank, or have fee and name$"):
        model.classify({"pets": [{"vet": {"name": "A"}}]})


def test_optional_record_whose_fields_are_all_required():
    header = "attributes: {spouse: {fields: {age: integer, income: number}, optional: true}}\n"
    model = train_spec("decisions: {age: spouse.age}", header)
    assert model.classify({"spouse": None}) is None
    assert model.classify({"spouse": {"age": 40, "income": 0}}) == 40
    with pytest.raises(ValueError, match=r"^spouse must be blank, or have age and income$"):
        model.classify({"spouse": {"income": 5}})


# `for_each`


@pytest.mark.parametrize(
    ("decision", "expected"),
    [
        ("formula: price / 7\nplaces: 2", (0.17, 5.71)),
        ("table: [[kind, customer.tier, x], [other, gold, 1]]\ndefault: 0", (0, 1)),
        ("table: [[price, x], ['< 2', a], ['> 1', b]]\nhit_policy: collect", (("a", "b"), ("b",))),
        ("table: [[kind, x], ['-', 1], [other, = price]]\nhit_policy: sum", (1, 41)),
        (
            "table: [[kind, a, b], [food, 1, u], [other, 2, v]]\noutcome: [a, b]",
            ((1, "u"), (2, "v")),
        ),
        ("table: [[kind, food, other], [x, 1, 2]]\nlayout: columns", (1, 2)),
        (
            "table: [['', basic, gold], [food, 1, 2], [other, 3, 4]]\n"
            "matrix: {rows: kind, columns: customer.tier, cells: x}",
            (2, 4),
        ),
        ("examples: [[kind, x], [food, cold], [other, dry]]", ("cold", "dry")),
        ("model: line.yaml", (1.2, 80)),
    ],
)
def test_for_each_on_every_kind_of_decision(decision, expected):
    write_spec(
        """
        attributes: {price: {min: 0}}
        decisions:
          factor: {table: [[kind, factor], [food, 1], [other, 2]]}
          charge: price * factor
        """,
        header="",
        name="line.yaml",
    )
    keys = "\n    ".join(decision.splitlines())
    model = train_spec(f"decisions:\n  x:\n    for_each: lines\n    {keys}")
    assert model.classify(RECORD) == expected
    assert model.classify({**RECORD, "lines": []}) == ()


def test_for_each_over_scalars_and_over_decisions():
    model = train_spec(
        """
        decisions:
          urgent: {for_each: tags, table: [[item, urgent], [rush, true]], default: false}
          label: {for_each: dear, table: [[kind, label], [food, F], [other, O]]}
          tenth: {for_each: dear, formula: double / 10}
          dear: lines[price > 10]
          double: {for_each: lines, formula: price * 2}
          price: sum(lines.price)
        outcome: [urgent, label, tenth, price]
        """
    )
    assert model.classify(RECORD) == ((True, False), ("O",), (8,), 41.2)


def test_learning_for_each_item_on_a_computed_column():
    model = train_spec(
        """
        decisions:
          gross: {for_each: lines, formula: price * 2}
          size:
            for_each: lines
            attributes: [gross]
            ignore: [price]
            examples:
              - [price, kind, size]
              - [1, food, small]
              - [2, other, small]
              - [30, food, large]
              - [50, other, large]
        """
    )
    assert model.classify(RECORD) == ("small", "large")


def test_table_tests_a_field_of_a_formula_record():
    model = train_spec(
        """
        functions:
          tiers: {parameters: [x], formula: "{low: min(x, 10), high: max(x - 10, 0)}"}
        decisions:
          parts: tiers(sum(lines.price))
          size: {table: [[parts.high, size], ["<= 0", small], ["> 0", large]]}
        """
    )
    assert model.classify(RECORD) == "large"


@pytest.mark.parametrize(
    ("decision", "problem", "remedy"),
    [
        ("x: {for_each: line, formula: 1}", "no such input", "Did you mean `lines`?"),
        ("x: {for_each: customer, formula: 1}", "list", ""),
        ("price: {for_each: lines, formula: 1}", "has a field `price` already", "Rename"),
        ("customer.tier: 1", "reads as a field of `customer`", "Rename"),
        ("x: {for_each: lines, table: [[knd, x], [a, 1]]}", "`knd` is no field", "`kind`?"),
        ("x: {table: [[lines.kind, x], [food, 1]]}", "is a list", "`for_each: lines`"),
        ("x: {table: [[tags, x], [rush, 1]]}", "is a list", "`item`"),
        ("x: {table: [[customer, x], [gold, 1]]}", "has several fields", "`customer.tier`"),
        ("x: {table: [[customer.teir, x], [gold, 1]]}", "no field `teir`", "`customer.tier`?"),
        ("x: {for_each: lines.price, formula: item}", "is a field", "`for_each: lines`"),
        ("x: {for_each: lines, formula: sum(lines.x)}", "cycle", ""),
        ("x: {for_each: x, formula: 1}", "cycle", ""),
        ("x: {for_each: x.parts, formula: 1}", "cycle", ""),
        ("x: {for_each: y, formula: item}\n  y: {for_each: x, formula: item}", "cycle", ""),
        ("x: {for_each: y, formula: item}\n  y: reverse(x)", "cycle", ""),
    ],
)
def test_invalid_decision(decision, problem, remedy):
    error = get_error(f"decisions:\n  {decision}")
    assert problem in error.problem
    assert remedy in error.remedy
    assert error.place.line == 6


@pytest.mark.slow
def test_declared_bounds_hold_of_each_item():
    spec = """
        decisions:
          x:
            for_each: lines
            formula: min(price, 9)
            attributes:
              x:
                max: {}
        """
    assert train_spec(spec.format(9)).classify(RECORD) == (1.2, 9)
    (finding,) = get_error(spec.format(8), kind=FindingsError).findings
    assert finding.kind == "range"
    assert max(line["price"] for line in finding.example["lines"]) > 8


def test_fields_of_a_formula_record_are_rounded_and_selected():
    formula = "{kind: lines[1].kind, third: count(lines) / 3}"
    decisions = f"decisions:\n  y:\n    formula: '{formula}'\n    places: 2"
    assert train_spec(f"{decisions}\noutcome: y.third").classify(RECORD) == 0.67
    assert "Did you mean `y.third`?" in get_error(f"{decisions}\noutcome: y.thrd").remedy


def test_decision_that_is_named_like_a_declared_list():
    assert get_error("decisions: {lines: '[1, 2]'}").problem == "no decision gives `lines.price`"


# Functions


def test_decision_for_each_item_that_is_named_like_a_field_in_its_source():
    spec = """
        decisions:
          total: sum(price[doubled > 0].doubled)
          price: {for_each: prices, formula: "{doubled: item * 2}"}
          prices: lines[price > 5].price
    """
    assert train_spec(spec).classify(RECORD) == 80


def test_cells_call_functions_and_for_each_takes_what_they_give():
    model = train_spec(
        """
        functions:
          twice: {parameters: [x], formula: x * 2}
          steps: {formula: "for i in 1..3 return {step: i}"}
        decisions:
          rows: steps()
          weighted: {for_each: rows, formula: step * count(lines)}
          size:
            for_each: rows
            table: [[weighted, size], ["< twice(2)", small], [">= twice(2)", large]]
        """
    )
    assert model.classify(RECORD) == ("small", "large", "large")


def test_functions_of_every_kind():
    write_spec(
        "attributes: {a: number, b: number}\ndecisions: {s: a + b, d: a - b}", "", "two.yaml"
    )
    result = compile_source(
        write_spec(
            """
            functions:
              weigh:
                parameters: {rows: {items: {fields: {price: number, kind: [food, other]}}}}
                formula: sum(for row in rows return row.price * factor(row.kind))
              factor:
                table: [[kind, factor], [food, 10], [other, 1]]
                expect: [{kind: food, factor: 10}]
              guess: {examples: [[tier, guess], [basic, no], [gold, maybe]]}
              pair: {model: two.yaml}
              spare: "1"
            preconditions: ["pair(weigh(lines), 1).d > 0"]
            decisions:
              weight: weigh(lines)
              answer: guess(customer.tier)
              both: "pair(b: 1, a: 5)"
            """
        )
    )
    assert result.model.classify(RECORD) == (52, "maybe", (6, 4))
    assert [warning.message for warning in result.warnings] == [
        "spec.yaml:14: nothing uses the function `spare`, so it is not built"
    ]
    assert result.case_count == 1


@pytest.mark.parametrize(
    ("functions", "problem"),
    [
        ("f: {parameters: [x], formula: g(x)}\n  g: {parameters: [x], formula: f(x)}", "calls `g`"),
        ("f: {parameters: [x], formula: f(x)}", "`f` calls `f`"),
        ("sum: {parameters: [x], formula: x}", "built into formulas"),
        ("f: {parameters: [x], formula: x * y}", "sees only its `parameters`"),
        ("f: {parameters: [x], table: [[x, y, f], [1, 2, 3]]}", "reads `y`"),
        ("f: {parameters: [f], formula: '1'}", "both a parameter"),
        ("f: {parameters: [x]}", "a function needs"),
        ("f: {parameters: {x: number}, table: [[x, f], ['< 1', 3]]}", "gap"),
        ("f: {parameters: [x], formula: x, expect: [{x: 1, f: 2}]}", "expected f = 2"),
    ],
)
def test_invalid_function(functions, problem):
    error = get_error(f"functions:\n  {functions}\ndecisions: {{y: 1}}", header="")
    assert problem in str(error)
    assert str(error).startswith("spec.yaml")


# Preconditions and included models


@pytest.mark.parametrize("entry", ["count(lines)", "{note: why}", "1 > 2", "price > 0", "[a]"])
def test_invalid_precondition(entry):
    error = get_error(f"decisions: {{y: 1}}\npreconditions:\n  - count(tags) < 9\n  - {entry}")
    assert error.place.line == 8
    assert error.remedy


def test_included_model_brings_its_shapes_functions_and_preconditions():
    write_spec(
        """
        functions: {half: {parameters: [x], formula: x / 2}}
        preconditions: [count(lines) > 0]
        decisions:
          share: {for_each: lines, formula: half(price)}
          total: sum(lines.share)
        """,
        name="part.yaml",
    )
    model = train_spec("decisions: {goods: {model: part.yaml}, due: half(goods)}", header="")
    assert model.classify(RECORD) == 10.3
    for lines in ([], [BREAD] * 51):
        with pytest.raises(ValueError, match="lines"):
            model.classify({"lines": lines})

    model = train_spec(
        """
        attributes:
          orders: {items: {fields: {lines: {items: {fields: {price: {min: 0, places: 2}}}}}}}
        decisions: {goods: {for_each: orders, model: part.yaml}}
        """,
        header="",
    )
    assert model.classify({"orders": [RECORD, {"lines": [LAMP]}]}) == (20.6, 20)
    with pytest.raises(ValueError, match="count"):
        model.classify({"orders": [RECORD, {"lines": []}]})


@pytest.mark.slow
def test_model_for_each_item_brings_its_requirements():
    part = """
        attributes: {price: {min: 0}}
        functions: {half: {parameters: [x], formula: x / 2}}
        decisions: {charge: price * 2}
        require: [{then: {charge: ">= half(price)"}}]
        """
    write_spec(part, header="", name="part.yaml")
    (requirement,) = train_spec("decisions: {x: {for_each: lines, model: part.yaml}}").requirements
    assert [iteration.source for iteration in requirement.iterations] == ["lines"]
    assert "x is at least half(price)" in str(requirement)


def test_included_model_beside_fields_that_it_does_not_know():
    header = "attributes: {limit: number, lines: {items: {fields: {price: number}}}}\n"
    write_spec("decisions: {dear: 'lines[price > limit]'}", header, "part.yaml")
    decisions = "decisions: {chosen: {model: part.yaml}}"
    model = train_spec(decisions, header.replace("price: number", "kind: text, price: number"))
    assert model.classify({**RECORD, "limit": 2}) == (("other", 40),)
    error = get_error(decisions, header.replace("price: number", "price: number, limit: number"))
    assert "`lines.limit` would hide" in error.problem


# Cases

DECISIONS = """\
decisions:
  double: {for_each: lines, formula: price * 2}
  summary: "{tier: customer.tier, year: customer.since.year}"
"""


def test_cases_with_nested_values():
    lines = json.dumps(json.dumps([BREAD, LAMP])).replace('\\"', '""')
    Path("cases.csv").write_text(
        "customer.tier,customer.since,lines,lines.double,summary.year\n"
        f'gold,2020-05-01,{lines},"[2.4, 80]",2020\n'
    )
    (case,) = compile_source(write_spec(f"{DECISIONS}expect: cases.csv")).expect
    customer = {"tier": "gold", "since": dt.date(2020, 5, 1)}
    assert case.record == {"customer": customer, "lines": [BREAD, LAMP]}
    assert case.results == {"double": (2.4, 80), "summary.year": 2020}

    case = "expect:\n- customer: {tier: gold, since: 2020-05-01}\n"
    case += "  summary: {tier: gold, year: YEAR}"
    assert compile_source(write_spec(DECISIONS + case.replace("YEAR", "2020"))).case_count == 1
    error = get_error(DECISIONS + case.replace("YEAR", "2021"), kind=FindingsError)
    assert error.findings[0].kind == "expectation"


def test_case_expects_a_blank_record():
    spec = """
        attributes: {spouse: {fields: {age: integer, income: number}, optional: true}}
        decisions: {partner: spouse}
        expect: [{spouse: null, partner: null}]
        """
    assert compile_source(write_spec(spec, header="")).case_count == 1


@pytest.mark.parametrize(
    ("item", "problem"),
    [
        ("{price: -1}", "`lines[1].price` must be"),
        ("{kind: food}", "this case has no `lines[1].price`"),
        ("{prize: 1}", "`lines[1]` has no field `prize`"),
        ("{price: [1]}", "`lines[1].price` must be one value"),
        ("[1]", "`lines[1]` must be a record"),
    ],
)
def test_invalid_case_names_the_line_and_the_path(item, problem):
    case = f"expect:\n  - double: [2, 2]\n    lines:\n      - {{price: 1}}\n      - {item}"
    error = get_error(DECISIONS + case)
    assert problem in error.problem
    assert error.place.line == 12
