"""The audits see each item of a list, the values of aggregates, preconditions and calls."""

import pytest

import rulegen

PRICE = {"type": "number", "min": 0, "places": 2}
LINE = {"price": PRICE, "quantity": {"type": "integer", "min": 1, "max": 9}, "kind": ["a", "b"]}
ATTRIBUTES = {"lines": {"items": {"fields": LINE}, "max_items": 50}, "n": "integer"}
NET = {"for_each": "lines", "formula": "price * quantity"}


def find_faults(decisions, attributes=None, **keys):
    try:
        rulegen.train(
            {"attributes": ATTRIBUTES | (attributes or {}), "decisions": decisions, **keys}
        )
    except rulegen.FindingsError as error:
        return error.findings
    return ()


def make_table(column, *cells, **keys):
    return {"table": [[column, "band"], *([cell, i] for i, cell in enumerate(cells))], **keys}


@pytest.mark.parametrize("column", ["price", "net"])
def test_a_table_for_each_item_is_audited(column):
    def audit(*cells):
        return find_faults({"net": NET, "band": make_table(column, *cells, for_each="lines")})

    assert audit("0..9.99", ">= 10") == ()
    (gap,), (conflict,) = audit("< 10", "> 10"), audit("<= 10", ">= 10")
    assert (gap.kind, conflict.kind) == ("gap", "conflict")
    for finding in (gap, conflict):
        (line,) = finding.example["lines"]
        assert line["price"] * (line["quantity"] if column == "net" else 1) == 10
        assert "lines=[{price=" in str(finding)
    assert [finding.kind for finding in audit("< 0", ">= 0")] == ["dead"]


def test_a_table_on_a_count_is_audited_on_the_values_that_reach_it():
    def audit(*cells):
        return find_faults({"size": 'count(lines[kind = "a"])', "band": make_table("size", *cells)})

    assert audit("0..20", "21..50") == ()
    (gap,) = audit("0..20", "22..50")
    assert gap.kind == "gap" and gap.example["lines"] == [{"kind": "a"}] * 21
    assert "lines=[{kind=a} (21 times)], which gives size=21" in str(gap)
    assert [finding.kind for finding in audit("0..50", "> 50")] == ["dead"]


@pytest.mark.slow
def test_a_sum_of_cents_leaves_no_gap_between_cents():
    decisions = {"net": NET, "sum": "sum(lines.net)"}
    assert find_faults(decisions | {"band": make_table("sum", "0..99.99", ">= 100")}) == ()
    (gap,) = find_faults(decisions | {"band": make_table("sum", "0..99.98", ">= 100")})
    assert round(sum(x["price"] * x["quantity"] for x in gap.example["lines"]), 2) == 99.99


def test_a_table_assumes_only_the_preconditions_before_it():
    decisions = {"band": make_table("n", "1..5", "> 5")}
    assert find_faults(decisions, preconditions=["n > 0"]) == ()
    assert [x.kind for x in find_faults(decisions, preconditions=["n > 5"])] == ["dead"]
    (gap,) = find_faults(decisions, preconditions=["n > 0 and band >= 0"])
    assert gap.kind == "gap" and gap.example["n"] <= 0


def test_preconditions_that_nothing_satisfies_are_the_only_fault():
    decisions = {"band": make_table("n", "<= 5", "> 5")}
    (finding,) = find_faults(decisions, preconditions=["n > 0", "sum(lines.price) < 0"])
    assert finding.kind == "precondition" and "sum(lines.price) < 0" in str(finding)


def test_the_declared_bounds_of_each_item_are_proved():
    decisions = {"twice": {"for_each": "lines", "formula": "2 * quantity"}}
    assert find_faults(decisions, {"twice": {"type": "integer", "max": 18}}) == ()
    (finding,) = find_faults(decisions, {"twice": {"type": "integer", "max": 17}})
    assert finding.example["lines"] == [{"quantity": 9}] and "it can be 18" in finding.message


def test_a_formula_that_is_blank_for_every_item_is_a_fault():
    (finding,) = find_faults({"ratio": {"for_each": "lines", "formula": "1 / (price - price)"}})
    assert finding.kind == "blank" and len(finding.example["lines"]) == 1
    assert find_faults({"ratio": {"for_each": "lines", "formula": "1 / sum(lines.price)"}}) == ()


@pytest.mark.parametrize(
    ("formula", "is_valid"),
    [
        ("if n >= 0 then f(n) else 0", True),
        ("if n >= -1 then f(n) else 0", False),
        ("sum(for line in lines return f(line.price * line.quantity))", True),
        ("sum(for line in lines[price >= 1] return f(line.price - 1))", True),
        ("sum(for line in lines return f(line.price / 2))", False),
        ("f(50 - count(lines))", True),
        ("f(20 - count(lines))", False),
    ],
)
@pytest.mark.slow
def test_an_argument_is_proved_valid_where_its_call_is_reached(formula, is_valid):
    functions = {"f": {"parameters": {"amount": PRICE}, "formula": "amount + 1"}}
    findings = find_faults({"result": formula}, functions=functions)
    assert len(findings) == (0 if is_valid else 1)
    assert all("can call `f` with an invalid `amount`" in x.message for x in findings)


@pytest.mark.parametrize(
    ("formula", "problem"),
    [
        ("sum(for i in 1..min(n, 10000) return i)", None),
        ("if n < 99 then sum(for i in 1..n return i) else 0", None),
        ("sum(for i in 1..min(n, 10001) return i)", "more than 10,000 numbers"),
        ("sum(for i in 1..min(n, 50) return sum(for j in 1..i return j))", None),
        ("sum(for i in 1..min(n, 1001) return sum(for j in 1..1000 return i * j))", "1,000,000"),
    ],
)
@pytest.mark.slow
def test_a_range_is_proved_to_be_within_the_limits(formula, problem):
    findings = find_faults({"result": formula})
    assert [problem in finding.message for finding in findings] == ([True] if problem else [])


def test_an_expected_list_holds_for_the_inputs_that_are_left_out():
    decisions = {"net": {"for_each": "lines", "formula": "if n > 70 then 0 else price * quantity"}}
    case = {"lines": [{"price": 2, "quantity": 3}, {"price": 1, "quantity": 1}], "net": [6, 1]}
    assert find_faults(decisions, expect=[case], preconditions=["n > 20 and n < 70"]) == ()
    (finding,) = find_faults(decisions, expect=[case], preconditions=["n > 20"])
    assert finding.kind == "expectation" and finding.example["n"] > 70


def make_looping_function(formula):
    return {"parameters": {"k": {"type": "integer", "min": 0, "max": 10_000}}, "formula": formula}


@pytest.mark.parametrize(
    ("formula", "is_refused"),
    [
        ("sum(for i in 1..10000 return inner(i))", True),
        ("sum(for i in 1..10000 return forward(i))", True),
        ("sum(for i in 1..200 return middle(i))", True),
        ("sum(for i in 1..100 return middle(i))", False),
        ("sum(for i in 1..1000 return forward(i))", False),
        ("sum(for i in 1..10000 return if i <= 100 then inner(i) else 0)", False),
    ],
)
@pytest.mark.slow
def test_nested_iterations_are_counted_across_calls(formula, is_refused):
    functions = {
        "inner": make_looping_function("sum(for i in 1..k return i)"),
        "forward": make_looping_function("inner(k) + 1"),
        "middle": make_looping_function("sum(for i in 1..100 return inner(min(i, k)))"),
    }
    findings = find_faults({"result": f"if n = 7 then {formula} else 0"}, functions=functions)
    assert ["1,000,000 iterations" in x.message for x in findings] == [True] * is_refused


@pytest.mark.slow
def test_three_functions_that_each_loop_are_refused():
    functions = {
        "a": make_looping_function("sum(for i in 1..10000 return i * k)"),
        "b": make_looping_function("sum(for i in 1..10000 return a(i) * k)"),
        "c": make_looping_function("sum(for i in 1..10000 return b(i) * k)"),
    }
    (finding,) = find_faults({"result": "c(1)"}, functions=functions)
    assert "`b` can have nested ranges of more than 1,000,000 iterations" in finding.message


@pytest.mark.parametrize(
    ("requirement", "is_refused"),
    [
        ({"then": {"result": "<= double(n)"}}, True),
        ({"when": {"n": "0..9"}, "then": {"result": "<= double(n)"}}, False),
        ({"when": {"result": "< double(n)"}, "then": {"n": "> 0"}}, True),
        ({"for_each": "lines", "then": {"quantity": "<= double(quantity)"}}, False),
        ({"for_each": "lines", "then": {"quantity": ">= double(-quantity)"}}, True),
    ],
)
@pytest.mark.slow
def test_the_arguments_in_the_cells_of_a_requirement_are_proved(requirement, is_refused):
    functions = {"double": make_looping_function("2 * k")}
    findings = find_faults({"result": "min(n, 0)"}, functions=functions, require=[requirement])
    expected = "this requirement can call `double` with an invalid `k`"
    assert [expected in finding.message for finding in findings] == [True] * is_refused


@pytest.mark.parametrize(("call_count", "is_refused"), [(10, False), (5000, True)])
@pytest.mark.slow
def test_a_range_that_a_decision_of_a_function_limits_is_counted(tmp_path, call_count, is_refused):
    path = tmp_path / "series.yaml"
    path.write_text(
        "attributes: {k: {type: integer, min: 0, max: 5000}}\n"
        "decisions:\n  twice: k * 2\n  total: sum(for i in 1..twice return i * 2)\n"
    )
    formula = f"if n = 7 then sum(for i in 1..{call_count} return series(i)) else 0"
    findings = find_faults({"result": formula}, functions={"series": {"model": str(path)}})
    assert ["1,000,000 iterations" in x.message for x in findings] == [True] * is_refused


def test_the_example_of_a_finding_may_be_in_an_earlier_gap():
    decisions = {
        "rate": {"table": [["n", "rate"], ["> 5", 2]], "gaps": "allow"},
        "band": {"table": [["flag", "band"], [True, "= rate * 2"]]},
    }
    (fault,) = find_faults(decisions, {"flag": "boolean"})
    assert fault.kind == "gap"
    assert "flag=false" in str(fault)


@pytest.mark.slow
def test_a_table_that_cannot_be_checked_hides_no_earlier_fault():
    attributes = {"text": "text"}
    decisions = {"excess": "string length(upper case(text)) - string length(text)"}
    decisions["unsettled"] = make_table("excess", ">= 0")
    with pytest.raises(rulegen.RulegenError, match="the table `unsettled` cannot be checked"):
        find_faults(decisions, attributes)
    (fault,) = find_faults({"first": make_table("n", "> 5"), **decisions}, attributes)
    assert fault.kind == "gap"


@pytest.mark.slow
def test_blank_gaps_need_no_finished_search(tmp_path):
    decisions = {"excess": "string length(upper case(text)) - string length(text)"}
    decisions["unsettled"] = make_table("excess", ">= 0", gaps="blank")
    spec = {"attributes": {"text": "text"}, "decisions": decisions}
    built = rulegen.build(spec, out=tmp_path, name="rules", targets=["text"])
    assert built.model.classify({"text": "a"}) == 0
    assert any("gaps" in str(warning) for warning in built.warnings)
    assert "No gap" not in (tmp_path / "rules.rules.txt").read_text()


def build_refusing_spec(formula):
    double = {"parameters": {"a": "integer"}, "preconditions": ["a < 50"], "formula": "a * 2"}
    return {
        "attributes": {
            "x": {"type": "integer", "min": 0, "max": 100},
            "day": {"type": "date", "min": "2030-06-01"},
        },
        "calendars": {"bank": {"holidays": ["2030-12-25"]}},
        "functions": {"double": double},
        "decisions": {"y": formula},
        "require": [{"then": {"y": "< 400"}}],
    }


@pytest.mark.parametrize(
    "formula", ["double(x + 50)", "days(day, add working days(day, 300, bank))"]
)
def test_decision_that_refuses_every_record_is_a_fault(formula):
    with pytest.raises(rulegen.FindingsError, match="`y` refuses every record"):
        rulegen.train(build_refusing_spec(formula))


@pytest.mark.parametrize(
    ("formula", "excluded"),
    [
        ("double(x) * 4", "fails a function's precondition"),
        ("working days(2030-01-01, day, bank)", "needs a day outside a calendar"),
    ],
)
def test_proof_of_requirements_names_the_refused_cases(formula, excluded, tmp_path):
    rulegen.build(build_refusing_spec(formula), tmp_path, name="m", targets=["text"])
    text = " ".join((tmp_path / "m.rules.txt").read_text("utf-8").split())
    assert f"Proved for every valid input. This excludes a case that {excluded}." in text
