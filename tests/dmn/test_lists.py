"""Lists and contexts in DMN files: FEEL's answers, inferred inputs, and conversion to YAML."""

import datetime as dt
from functools import partial

import pytest

import rulegen
from tests.dmn.test_writing import export_xml, matches_json
from tests.dmn.writing import (
    AS_ENGINE,
    CAMUNDA,
    CAMUNDA_8,
    DROOLS,
    make_box,
    make_component,
    make_context,
    make_decision,
    make_element,
    make_input,
    make_item,
    make_knowledge,
    make_table,
    write_dmn,
)

LINE = [make_component("unit price", "number"), make_component("kind", "string")]
DECLARATIONS = [
    make_item("tNumbers", "number", isCollection="true"),
    make_item("tLine", None, None, *LINE, make_component("n", "number")),
    make_item("tLines", "tLine", isCollection="true"),
    *(make_input(*x) for x in (("numbers", "tNumbers"), ("lines", "tLines"), ("n", "number"))),
]
LINES = [
    {"unit price": 4, "kind": "food", "n": 1},
    {"unit price": 2.5, "kind": "other", "n": 2},
    {"unit price": 4, "kind": "book", "n": 3},
]
RECORD = {"numbers": [3, 1, 2], "lines": LINES, "n": 2}
ANSWERS = {
    "numbers[n] + numbers[-1]": 3,
    "numbers[n + 2]": None,
    "for i in 1..3 return [{a: 1}, null][i] = null": [False, True, True],
    "for i in -1..4 return lines[i].n": [3, None, 1, 2, 3, None],
    "for i in [1, 3] return lines[i].n + numbers[i]": [4, 5],
    "numbers[item > n]": [3],
    'sum(lines[kind != "food"].unit price)': 6.5,
    "sum(numbers[item > 9])": None,
    "count(lines[n > 1])": 2,
    "{m: n, r: lines[n = m].kind}.r": ["other"],
    "for kind in [n] return count(lines[item.n > 1 and unit price > 3])": [1],
    "lines[count(numbers[item >= n]) = 1].kind": ["book"],
    "(for x in numbers return {n: n + x, m: n})[1].m": 5,
    "for i in n..0 return i": [2, 1, 0],
    "for i in 3..1, x in [10] return i * x": [30, 20, 10],
    "some x in lines satisfies x.unit price < n + 1": True,
    "every x in numbers satisfies x < n": False,
    "sort(lines, function(a, b) a.unit price > b.unit price).kind": ["food", "book", "other"],
    "sort(lines, function(a, b) a.unit price < b.unit price"
    " or a.unit price = b.unit price and a.n > b.n).n": [2, 3, 1],
    "sort(precedes: function(a, b) b > a, list: numbers)": [1, 2, 3],
    "sublist(list: numbers, start position: n)": [1, 2],
    "count(sublist(numbers, n, 3))": None,
    "count(remove(numbers, n + 2))": None,
    "insert before(numbers, -1, n)": [3, 1, 2, 2],
    "remove(numbers, n * 2) = null": True,
    "concatenate(numbers, n)": [3, 1, 2, 2],
    "union(numbers, [n, 7])": [3, 1, 2, 7],
    "index of(append(numbers, n), n)": [3, 4],
    "flatten([[[n]], numbers, 5])": [2, 3, 1, 2, 5],
    "reverse(distinct values(lines.unit price))": [2.5, 4],
    "mode(append(numbers, n, 3))": [2, 3],
    "median(numbers) + stddev(numbers)": 3,
    "product(n, 3, 4)": 24,
    'string join(["a", null, lines[1].kind], ", ")': "a, food",
    "product((for i in 1..4 return i)[item > n])": 12,
    'string join(["a", null, "b", lines[1].kind][item != "b"], "+")': "a+food",
    "list replace(numbers, -1, 9)": [3, 1, 9],
    "list replace(numbers, function(old, new) old < new, n)": [3, 2, 2],
    'context([{key: "a", value: n}]).a': 2,
    '{a b: n, "c-d": a b + 1}.c-d': 3,
    "all(for x in numbers return x > 0) and not(any(n > 5, false))": True,
    "n in numbers": True,
    "upper case(lines[n = 2].kind)": "OTHER",
    "count(if n > 5 then numbers else null)": None,
    "count((if n > 1 then {a: []} else null).a)": 0,
    "(if n > 1 then {a: null} else null) = null": False,
    "lines[5].kind": None,
    "for x in [{a: 1}, null] return (if n > 5 then null else x) = null": [False, True],
    "for x in [{a: {b: 1}, c: 1}, {a: null, c: 2}, null] return x.a = null": [False, True, True],
    "(if n > 5 then {a: remove(numbers, 9)} else {a: numbers}).a[1] > 0": True,
    "for entry in get entries({a: n, b: 5}) return entry.value": [2, 5],
    "get value({food: 1, other: 2}, lines[2].kind)": 2,
    'context put({a: 1}, "b", n).b + context merge([{a: 1}, {a: 5}]).a': 7,
    "{double: function(x) x * 2, r: for x in numbers return double(x)}.r": [6, 2, 4],
}


def make_typed_decision(name, logic, type=None, required=()):
    requirements = (
        make_element("informationRequirement", make_element("requiredInput", href=f"#{x}"))
        for x in required
    )
    variable = make_element("variable", name=name, typeRef=type)
    return make_element("decision", variable, *requirements, make_box(logic), name=name, id=name)


def write_formulas(directory, formulas, namespaces=""):
    decisions = (
        make_typed_decision(f"d{index}", text, required=RECORD)
        for index, text in enumerate(formulas)
    )
    return write_dmn(directory, *DECLARATIONS, *decisions, namespaces=namespaces)


def train_logic(directory, logic, type=None, **options):
    decision = make_typed_decision("d", logic, type)
    return rulegen.train(write_dmn(directory, *DECLARATIONS, decision), **options)


def train_camunda(directory, logic, namespaces=CAMUNDA_8, **options):
    path = write_dmn(directory, make_decision("d", logic), namespaces=namespaces)
    return rulegen.train(path, **options)


@pytest.mark.slow
def test_formulas_give_the_answers_of_feel(tmp_path):
    outcome = rulegen.train(write_formulas(tmp_path, ANSWERS)).classify(RECORD)
    for (formula, expected), actual in zip(ANSWERS.items(), outcome, strict=True):
        assert matches_json(expected, actual), (formula, actual)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, AS_ENGINE])
def test_drools_agrees_on_the_file_and_on_its_export(drools, tmp_path, options):
    # Drools fails a decision in which a function reports an error, although it gives null.
    formulas = [formula for formula in ANSWERS if formula != "remove(numbers, n * 2) = null"]
    formulas += ["some x in [null, false] satisfies x", "numbers[n + 0.5]"]
    path = write_formulas(tmp_path, formulas, DROOLS)
    model = rulegen.train(path, **options)
    records = [RECORD, RECORD | {"n": 1, "numbers": [5, 5]}, RECORD | {"n": -1}]
    for record in records:
        outcome = model.classify(record)
        lines = [line | {"unit_price": line["unit price"]} for line in record["lines"]]
        for xml in path.read_text(), export_xml(model):
            results = drools.evaluate(xml, record | {"lines": lines}, allow_errors=True)
            for index, actual in enumerate(outcome):
                assert matches_json(results[f"d{index}"], actual), (formulas[index], record)


@pytest.mark.slow
def test_init_writes_a_spec_of_the_same_model(cli, tmp_path):
    path = write_formulas(tmp_path, ANSWERS)
    assert cli("init", path).status == 0
    assert rulegen.train(path.with_suffix(".yaml")).fingerprint == rulegen.train(path).fingerprint


def test_a_record_is_refused_where_an_outcome_would_be_a_null_list(tmp_path):
    model = train_logic(tmp_path, "remove(numbers, n)")
    assert model.classify(RECORD) == (3, 2)
    for record in RECORD | {"n": 4}, RECORD | {"n": 1.5}:
        with pytest.raises(ValueError, match=r"must satisfy .* count\(numbers\)"):
            model.classify(record)


def test_a_null_list_as_an_input_is_refused_rather_than_taken_for_empty(tmp_path):
    model = train_logic(tmp_path, 'if numbers = null then "none" else "some"', **AS_ENGINE)
    assert model.classify({"numbers": []}) == "some"
    with pytest.raises(ValueError, match="must be a list"):
        model.classify({"numbers": None})


@pytest.mark.parametrize(
    "formula",
    [
        "get entries([{a: 1}, {b: 2}][n])",
        "get entries(if n > 1 then {a: 1} else {b: 2})",
        "distinct values([{a: 1}, {a: 1, b: null}])",
        "[{a: 1}, {a: 1, b: null}][n] = {a: 1, b: null}",
    ],
)
def test_a_result_that_depends_on_which_keys_a_context_has_is_refused(tmp_path, formula):
    with pytest.raises(rulegen.RulegenError, match="contexts that have different keys"):
        train_logic(tmp_path, formula)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("if n < 5 then {a: null} else null", (None,)),
        ("[[{a: 1}][n]]", ((1,),)),
        ("for i in [n] return {line: lines[i]}", (((4, "food", 1),),)),
        ("for i in [n] return remove(numbers, i)", ((1, 2),)),
        ("if n > 1 then [remove(numbers, n - 1)] else []", ()),
    ],
)
def test_a_record_is_refused_where_an_outcome_would_hold_a_null(tmp_path, formula, expected):
    model = train_logic(tmp_path, formula)
    assert model.classify(RECORD | {"n": 1}) == expected
    with pytest.raises(ValueError, match="must satisfy"):
        model.classify(RECORD | {"n": 9})


@pytest.mark.parametrize(
    ("logic", "problem", "expected"),
    [
        ("[{a: n}, {b: 2}]", "have different keys", (2, None)),
        ("if n > 5 then {a: 1} else {b: 2}", "have different keys", None),
        (
            make_table({"n": "number"}, {"y": None}, "> 1 | {a: n}", "- | ", policy="COLLECT"),
            "this output is null",
            (2, None),
        ),
    ],
    ids=["list", "branches", "table"],
)
def test_a_field_is_selected_where_the_whole_outcome_is_refused(tmp_path, logic, problem, expected):
    with pytest.raises(rulegen.RulegenError, match=rf"(?s)dmn:\d+: .*{problem}.*--outcome 'd.a'"):
        train_logic(tmp_path, logic)
    assert train_logic(tmp_path, logic, outcome="d.a").classify(RECORD) == expected


@pytest.mark.parametrize(
    ("formula", "problem"),
    [
        ("[{a: null}, null][1] = null", "cannot tell a null context"),
        ("count([{a: null}, null, {a: n}][item != null])", "cannot tell a null context"),
        ("[[1], null]", "null in place of a list"),
        ("for x in [{a: [1]}, {b: n}] return count(x.a)", "null in place of a list"),
    ],
)
def test_a_null_that_cannot_be_stored_is_refused(tmp_path, formula, problem):
    with pytest.raises(rulegen.RulegenError, match=problem):
        train_logic(tmp_path, formula)


@pytest.mark.parametrize("result", ["t", "f(n)", "(if n > 0 then t else null)"])
def test_a_table_of_several_outputs_is_null_in_a_gap(tmp_path, result):
    table = make_table({"n": "number"}, {"a": "number", "b": "number"}, "> 5 | 1 | n")
    context = make_context(
        f"[{result} = null, get or else({result}, {{a: 7, b: 7}}).a = 7]", t=table
    )
    parts = make_knowledge("f", ["n"], table), make_decision("d", context)
    model = rulegen.train(write_dmn(tmp_path, *DECLARATIONS, *parts), gaps="blank")
    assert [model.classify({"n": n}) for n in (1, 6)] == [(True, True), (False, False)]


def test_the_declared_type_converts_a_singleton_list(tmp_path):
    model = train_logic(tmp_path, "numbers[item > n]", "number")
    assert [model.classify(RECORD | {"n": n}) for n in (2, 1)] == [3, None]
    assert train_logic(tmp_path, "n + 1", "tNumbers").classify(RECORD) == (3,)


def make_boxed(tag, variable=None, **parts):
    children = (make_element(key.rstrip("_"), make_box(x)) for key, x in parts.items())
    return make_element(tag, *children, iteratorVariable=variable)


def test_boxed_expressions(tmp_path):
    make_cells = partial(map, make_box)
    relation = make_element(
        "relation",
        *(make_element("column", name=name) for name in ("size", "Rate in Percent")),
        *(make_element("row", *make_cells(row)) for row in (("1", "5"), ("2", "n * 4"))),
    )
    context = make_context(
        rates=relation,
        rate="rates[size = n][1].Rate in Percent",
        listed=make_element("list", *make_cells(("n", "7"))),
        large=make_boxed("filter", in_="numbers", match="item >= n"),
        doubled=make_boxed("for", "x", in_="numbers", return_=make_context("y", y="x * 2")),
        some=make_boxed("some", "x", in_="numbers", satisfies="x > n"),
        every=make_boxed("every", "x", in_="numbers", satisfies="x > n"),
        chosen=make_boxed("conditional", if_="n > 1", then="large", else_="listed"),
    )
    _, *results = train_logic(tmp_path, context).classify(RECORD)
    assert results == [8, (2, 7), (3, 2), (6, 2, 4), True, False, (3, 2)]


def test_a_null_entry_in_a_boxed_list_has_the_type_of_the_other_items(tmp_path):
    items = make_context(url="null", year="n"), make_context(url='"a"', year="null")
    model = train_logic(tmp_path, make_element("list", *items))
    assert model.classify(RECORD) == ((None, 2), ("a", None))


@pytest.mark.parametrize("namespaces", ["", CAMUNDA])
def test_table_outputs_that_are_lists(tmp_path, namespaces):
    rules = '"editor" | ["read", "write"]', '- | ["read"]'
    make = partial(make_table, {"role": "string"}, {"rights": None}, *rules)
    model = train_camunda(tmp_path, make(policy="FIRST"), namespaces)
    assert model.classify({"role": "editor"}) == ("read", "write")
    model = train_camunda(tmp_path, make(policy="COLLECT"), namespaces)
    assert model.classify({"role": "editor"}) == (("read", "write"), ("read",))


def test_a_collected_table_with_a_context_among_its_outputs(tmp_path):
    rules = '> 1 | "a" | {days: size}', '- | "b" | {days: 0}'
    outputs = {"task": "string", "delay": None}
    table = make_table({"size": "number"}, outputs, *rules, policy="COLLECT")
    rows = train_camunda(tmp_path, table, CAMUNDA).classify({"size": 3})
    assert [(row.task, row.delay.days) for row in rows] == [("a", 3), ("b", 0)]


def test_a_table_input_that_is_a_list(tmp_path):
    rules = 'list contains(?, "vip") | 1', "count(?) > 1 | 2", "- | 3"
    table = make_table({"tags": None}, {"out": "number"}, *rules, policy="FIRST")
    model = train_camunda(tmp_path, table)
    assert [model.classify({"tags": x}) for x in (["vip"], ["a", "b"], [])] == [1, 2, 3]


def test_a_knowledge_model_is_called_for_each_item(tmp_path):
    gross = make_knowledge("gross", ["line"], make_context("net * 2", net="line.unit price"))
    decision = make_decision("d", "for line in lines return gross(line)")
    model = rulegen.train(write_dmn(tmp_path, *DECLARATIONS, gross, decision))
    assert model.classify(RECORD) == (8, 5, 8)


def test_a_table_within_a_boxed_loop(tmp_path):
    rules = '"food" | 1', "- | line.unit price * n"
    table = make_table({"line.kind": "string"}, {"fee": "number"}, *rules, policy="FIRST")
    model = train_logic(tmp_path, make_boxed("for", "line", in_="lines", return_=table))
    assert model.classify(RECORD) == (1, 5, 8)


def test_allowed_values_hold_for_each_item(tmp_path):
    sizes = make_item("tSizes", "number", "> 0", isCollection="true")
    path = write_dmn(tmp_path, sizes, make_input("sizes", "tSizes"), make_decision("d", "sizes[1]"))
    model = rulegen.train(path)
    assert model.classify({"sizes": [0.5]}) == 0.5
    with pytest.raises(ValueError, match="sizes"):
        model.classify({"sizes": [1, 0]})


def test_undeclared_inputs_get_their_types_from_their_use(cli, tmp_path):
    formula = (
        'sum(order.lines[due < date("2030-01-01")].price) > 5 '
        "and (some tag in tags satisfies starts with(tag, order.prefix))"
    )
    path = write_dmn(tmp_path, make_decision("d", formula), namespaces=CAMUNDA_8)
    lines = [{"due": dt.date(2029, 1, 1), "price": 6}, {"due": dt.date(2031, 1, 1), "price": -9}]
    assert rulegen.train(path).classify({"order": {"lines": lines, "prefix": "a"}, "tags": ["ab"]})
    output = " ".join(cli("check", path).out.split())
    for inferred in "`order.lines` is a list", "`order.lines.due` is a date", "`tags` is a list of":
        assert inferred in output


def test_an_undeclared_position_is_an_input(tmp_path):
    assert train_camunda(tmp_path, "sizes[i] + 1").classify({"sizes": [4, 6], "i": 2}) == 7


def test_beside_a_list_every_structure_is_a_record(tmp_path):
    model = train_camunda(
        tmp_path, "if limits.top = null then 0 else limits.top + sum(order.sizes)"
    )
    assert model.classify({"limits": {"top": 1}, "order": {"sizes": [2]}}) == 3
    assert model.classify({"limits": None, "order": {"sizes": [2]}}) == 0
    model = train_camunda(tmp_path, "limits.low + limits.top + sum(order.sizes)", **AS_ENGINE)
    assert model.classify({"limits": None, "order": {"sizes": [2]}}) is None
    assert model.classify({"limits": {"low": 1}, "order": {"sizes": [2]}}) is None


def test_a_whole_record_of_unknown_fields_is_refused(tmp_path):
    for formula in "lines[price > 5]", "count(distinct values(lines[price > 5]))":
        with pytest.raises(rulegen.RulegenError, match="not all its fields are known"):
            train_camunda(tmp_path, formula)


def test_the_outputs_of_a_table_are_joined(tmp_path):
    rules = '> 1 | "long"', '> 2 | "heavy"'
    table = make_table({"n": "number"}, {"reason": "string"}, *rules, policy="COLLECT")
    model = train_logic(tmp_path, make_context('string join(reasons, ", ")', reasons=table))
    assert [model.classify({"n": n}) for n in (1, 2, 3)] == ["", "long", "long, heavy"]


@pytest.mark.slow
def test_a_relation_that_is_longer_than_a_formula(tmp_path):
    rows = (make_element("row", make_box(f"{i}"), make_box(f'"name {i}"')) for i in range(500))
    relation = make_element("relation", *(make_element("column", name=x) for x in "ab"), *rows)
    model = train_logic(tmp_path, make_context("names[a = n].b", names=relation))
    assert model.classify({"n": 499}) == ("name 499",)


def test_copies_of_context_entries_are_limited(tmp_path):
    entries = ", ".join(f"a{i + 1}: a{i} + a{i}" for i in range(60))
    with pytest.raises(rulegen.RulegenError, match="operators in a formula"):
        train_logic(tmp_path, f"{{a0: n, {entries}}}.a60")


def test_a_rule_for_a_null_list_is_only_a_warning(tmp_path):
    rules = "true | 1", "- | 0"
    table = make_table({"numbers != null": "boolean"}, {"y": "number"}, *rules, policy="FIRST")
    model = train_logic(tmp_path, table)
    assert model.classify({"numbers": []}) == 1
    with pytest.raises(ValueError, match="numbers"):
        model.classify({"numbers": None})
    table = make_table({"count(numbers) >= 0": "boolean"}, {"y": "number"}, *rules, policy="FIRST")
    with pytest.raises(rulegen.FindingsError, match="can never apply"):
        train_logic(tmp_path, table)


def test_a_structure_that_is_copied_whole_cannot_be_null(tmp_path):
    parts = make_input("line", "tLine"), make_decision("copy", "line")
    decision = make_decision("d", "if copy = null then 0 else count(numbers) + copy.n", "copy")
    model = rulegen.train(write_dmn(tmp_path, *DECLARATIONS, *parts, decision), **AS_ENGINE)
    assert model.classify({"numbers": [5], "line": LINES[0]}) == 2
    with pytest.raises(ValueError, match="line"):
        model.classify({"numbers": [5], "line": None})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "expected"),
    [("product(numbers)", 6), ('string join(lines.kind, ", ")', "food, other, book")],
)
def test_a_fold_takes_an_input_list_of_up_to_100_items(tmp_path, formula, expected):
    model = train_logic(tmp_path, formula)
    assert model.classify(RECORD) == expected
    assert model.classify({"numbers": [1] * 100, "lines": LINES[:1] * 100})
    with pytest.raises(ValueError, match="100"):
        model.classify({"numbers": [1] * 101, "lines": LINES[:1] * 101})


def test_a_function_with_a_table_takes_an_item_by_its_position(tmp_path):
    rules = '"food" | 1', "null | 2", "- | 3"
    table = make_table({"line.kind": "string"}, {"y": "number"}, *rules, policy="FIRST")
    function = make_knowledge("f", ["line", "xs"], make_context("rank + count(xs)", rank=table))
    decision = make_decision("d", "for i in 1..4 return f(lines[i], numbers)")
    path = write_dmn(tmp_path, *DECLARATIONS, function, decision)
    assert rulegen.train(path).classify(RECORD) == (4, 6, 6, 5)


@pytest.mark.parametrize(
    ("body", "call"),
    [
        ("line = null", "f(lines[i])"),
        (make_context(copy="line"), "f(lines[i]).copy = null"),
    ],
)
def test_a_null_item_stays_null_in_a_function(tmp_path, body, call):
    decision = make_decision("d", f"for i in 3..4 return {call}")
    path = write_dmn(tmp_path, *DECLARATIONS, make_knowledge("f", ["line"], body), decision)
    assert rulegen.train(path).classify(RECORD) == (False, True)


def test_the_export_of_a_list_that_is_only_counted_reads_back(tmp_path):
    path = write_dmn(tmp_path, *DECLARATIONS, make_decision("d", "count(lines)"))
    for export in rulegen.build(path, tmp_path / "out", targets=["dmn", "xlsx"]).files:
        if export.suffix in {".dmn", ".xlsx"}:
            assert rulegen.train(export).classify({"lines": LINES}) == 3


def test_a_field_at_a_position_needs_no_guard(tmp_path):
    model = train_logic(tmp_path, "for i in 1..4 return lines[i].n")
    assert model.classify(RECORD) == (1, 2, 3, None)
    assert model.decisions["d"].formula.text.endswith("return lines[i].n")
