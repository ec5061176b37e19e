import datetime as dt

import pytest

import rulegen
from rulegen import RulegenError


@pytest.fixture
def read(tmp_path):
    """Compile a table whose lines are separated by ` / ` and whose cells by `|`, allowing gaps."""

    def read(text, by=rulegen.train, **keys):
        path = tmp_path / "t.tsv"
        path.write_text(text.replace(" / ", "\n").replace("|", "\t") + "\n", encoding="utf-8")
        if "default" not in keys:
            keys["gaps"] = "allow"
        return by(path, kind="table", **keys)

    return read


def format_conditions(model):
    return [" and ".join(map(str, rule.conditions)) for rule in model.rules]


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["<5", "5", "(5..9]"], "number", ()),
        (["1", "2, 3", "4,5,6"], "number", ()),
        (["＜５", "≥ ５"], "number", ()),
        (["≦５", "≧６", "－"], "number", ()),
        (["true", "FALSE"], "boolean", ()),
        (["true", "false", "unknown"], "category", ("true", "false", "unknown")),
        (["yes", "no"], "category", ("yes", "no")),
        (["Yes", "yes", "yes", "no"], "category", ("yes", "no")),
        (["007", "8"], "category", ("007", "8")),
        (['"""1"""', "2"], "category", ("1", "2")),
        (["b, a", "not c"], "category", ("b", "a", "c")),
        (
            ["class1", "class1", "class2", "classA", "classA", "classB"],
            "category",
            ("class1", "class2", "classA", "classB"),
        ),
        (["< 2020-01-01", "2020-01-01,2020-01-02", "[2021-01-01..2022-01-01)"], "date", ()),
    ],
)
def test_a_column_is_typed_from_its_cells(read, cells, kind, values):
    (attribute,) = read(" / ".join(["x|out", *(f"{cell}|a" for cell in cells)])).attributes
    assert (attribute.type.name, attribute.values) == (kind, values)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("x|out / >500|a / =<500|b", 3, "`=<500` in column `x`.*\n.*Did you mean `<=`"),
        ("x|out / [5..1]|a", 2, "holds nothing"),
        ("x|out / <5|a / 5-10|b", 3, r"write `5\.\.10`"),
        ("x|out / 1|a / 2|a / 3|a / tow|b", 5, "`tow` is not a number"),
        ("x|out / <5|a / [5..inf)|b", 3, "not finite"),
        ("x|out / <5%|a / >=5%|b", 2, "not a number"),
        ("x|out / <5|a / 12345678901234567890|b", 3, "too long"),
        ("x|out / low|a / > low|b", 3, "type: ordered"),
        ("x|out / <= 0,45|a", 2, "one number or a list"),
        ("x|out / 1,000|a / 5|b", 2, "one number or a list"),
        ("x|out / < 01/02/2020|a", 2, "date_format"),
        ("x|out / < 2020-02-30|a", 2, "not a date"),
        ("x|out / salaried|a / salaried|a / salried|b", 4, "Did you mean `salaried`"),
        ("x|out / a|approve / b|approve / c|apporve", 4, "Did you mean `approve`"),
        ("x|out / red|a / green|a / red or green|b", 4, "write `red, green`"),
        ("x|out / red|a / Not applicable|b", 3, "value, or the negation"),
        ("x|y|out / -|1|a / 1||b", 3, "empty cell in column `y`"),
        ("x|out / 1|a / 2|", 3, "needs an outcome"),
        ("x|out / 1|a / 2|?", 3, "needs an outcome"),
        ("id|x|out / A|1|a / A|2|b", 3, "t.tsv:2 has this id too"),
        ("x|out / true|a / false|a / ture|b", 4, "neither true nor false"),
        ("x|out / 1|true / 2|flase", 3, "must be false or true, not `flase`"),
        ("x|out / <18|a / 18+|b", 3, "write `>= 18`"),
        ("x|out / <100|a / $1234.5|b", 3, "without its unit"),
        ("x|out / <18 years|a", 2, "without its unit"),
        ("x|out / <5|a / N/A|b", 3, "`blank` for a missing one"),
        ("x|out / < 950|a / >= 12.500|b", 3, "could be 12.5 or 12500"),
        ("x|out / red|a / Otherwise|b", 3, "For any value, write `-`"),
        ("x|out / red|a / (blank)|b", 3, "write `blank`"),
        ("x|out / red|a / 〃|b", 3, "Write out the cell"),
        ("x|out / red|a / #NAME?|b", 3, "formula"),
        ("x|out / red|a / blue|#REF!", 3, "formula"),
        ("x|out / 東京、大阪|a", 2, "write `東京, 大阪`"),
        ("x|out / yes|a / not applicable|b", 3, "value, or the negation"),
        ("x|out / 1|1 / 2|2 / 3|NA", 4, "must be a number, not `NA`"),
        ("x|out|Comment / 1|a|hello", 1, "could be the outcome, or remarks"),
        ("description|x|out / hello|1|a", 1, "could be a condition, or remarks"),
        ("note|out / hello|a", 1, "no column of conditions"),
    ],
)
def test_a_mistake_is_an_error_at_its_line(read, text, line, words):
    with pytest.raises(RulegenError, match=words) as caught:
        read(text)
    assert caught.value.place.line == line


def test_every_mistyped_cell_is_named_in_one_run(read):
    with pytest.raises(RulegenError, match=r"(?s)tsv:2: `blu`.*tsv:3: `=>5`.*tsv:4: `\?`"):
        read("x|c|out / <5|blu|a / =>5|red|b / 7|red|?", attributes={"c": ["red", "blue"]})


def test_declaring_values_settles_a_suspect(read):
    model = read("x|out / lower|a / lower|a / lowery|b", attributes={"x": ["lower", "lowery"]})
    assert format_conditions(model)[2] == "x is lowery"


@pytest.mark.parametrize(
    ("cell", "decimal", "words"),
    [
        ("<= 0,45", ",", "at most 0.45"),
        ("[0,5..1,5], 3", ",", "from 0.5 to 1.5, or 3"),
        ("< 1,000", ".", "below 1000"),
        ("1,2", ".", "1, or 2"),
        ("1..2,4..5", None, "from 1 to 2, or from 4 to 5"),
    ],
)
def test_decimal_settles_a_comma(read, cell, decimal, words):
    keys = {"decimal": decimal} if decimal else {}
    assert format_conditions(read(f"x|out / {cell}|a", **keys)) == [f"x is {words}"]


def test_empty_cells_mean_any_value_in_a_table_without_marks(read):
    model = read("x|y|out / 1||a / |2|b", hit_policy="first")
    assert format_conditions(model) == ["x is 1", "y is 2"]


def test_blank_makes_a_column_optional_unless_it_is_declared_not_to_be(read):
    assert read("x|out / blank|a / <5|b").attributes[0].optional
    with pytest.raises(RulegenError, match="never blank"):
        read("x|out / blank|a / <5|b", attributes={"x": {"optional": False}})


def test_a_column_may_only_ask_whether_it_is_blank(read):
    model = read("x|out / blank|a / not blank|b")
    assert [model.classify({"x": value}) for value in (None, "text")] == ["a", "b"]


def test_ids_notes_and_lines_reach_explain(read):
    model = read("ID|x|out|Note / R2|<1|a|Small / |[1..2]|b| / big|>2|c|")
    assert [rule.id for rule in model.rules] == ["R2", "R4", "big"]
    explained = model.explain({"x": 0})
    assert (explained.rule, explained.line, explained.note) == ("R2", 2, "Small")


def test_a_declared_or_only_id_is_a_condition_and_a_row_counter_is_not(read):
    assert read("id|x|out / 1|1|a", attributes={"id": {"type": "integer"}}).inputs == ("id", "x")
    assert read("id|out / 1|a").inputs == ("id",)
    assert read("row|x|out / 0|a|a / 1|b|a").inputs == ("x",)
    assert read("row|x|out / <5|a|a / >=5|b|a").inputs == ("row", "x")


@pytest.mark.parametrize("default", [["no", 0], {"rate": 0, "ok": "no"}])
def test_several_outcomes_and_their_default(read, default):
    text = "day|ok|rate / < 2020-01-01|yes|0.5"
    model = read(text, outcome=["ok", "rate"], default=default)
    assert model.classify({"day": dt.date(2019, 1, 1)})._asdict() == {"ok": "yes", "rate": 0.5}
    assert model.classify({"day": dt.date(2020, 1, 1)}) == ("no", 0)


@pytest.mark.parametrize("default", ["no", {"ok": "no"}, {"ok": "no", "rat": 0}])
def test_a_default_needs_a_value_for_each_outcome(read, default):
    with pytest.raises(RulegenError, match="`ok` and `rate`"):
        read("x|ok|rate / 1|yes|0.5", outcome=["ok", "rate"], default=default)


@pytest.mark.parametrize("size", [2, 30])
def test_not_means_the_same_in_a_table_of_any_length(read, size):
    rows = [f"{x}|v{i}|a" for x in ("credible", "not credible") for i in range(size)]
    text = " / ".join(["x|y|out", *rows])
    # `credible` is the only value, so the rows that negate it can never apply.
    with pytest.raises(rulegen.FindingsError, match="no valid `x` matches its cell") as caught:
        read(text)
    lines = [finding.places[0].line for finding in caught.value.findings]
    assert lines == [*range(size + 2, 2 * size + 2)]
    declared = read(text, attributes={"x": ["credible", "not credible"]})
    assert format_conditions(declared)[-1].startswith('x is "not credible"')


def test_a_column_is_checked_though_its_cells_name_all_of_its_values(read):
    text = "vip|score|out / yes|>600|approve / -|>700|approve"
    built = read(text, rulegen.check, default="refer")
    model = built.model
    assert format_conditions(model) == [
        "vip is yes and score is above 600",
        "score is above 700",
        "",
    ]
    assert "only valid value of `vip` is `yes`" in built.notes[0]
    assert model.classify({"vip": "yes", "score": 650}) == "approve"
    with pytest.raises(ValueError, match="vip must be yes"):
        model.classify({"vip": "no", "score": 650})


def test_the_only_value_of_an_optional_column_is_named(read):
    assert format_conditions(read("x|out / yes|a / blank|b")) == ["x is yes", "x is blank"]


def test_bands_are_text_only_if_the_spec_says_so(read):
    text = "age|out / 0-17|a / 18-64|b / 65+|c"
    with pytest.raises(RulegenError, match="`0-17` in column `age`: it could be a range"):
        read(text)
    assert read(text, keep="age").attributes[0].values == ("0-17", "18-64", "65+")
    assert not read(text, rulegen.check, attributes={"age": "category"}).notes


@pytest.mark.parametrize("rows", ["< 1.000;a", "< 5;1.000"])
def test_a_point_among_semicolons_may_group_thousands(read, rows):
    with pytest.raises(RulegenError, match="could be 1 or 1000"):
        read(f"x;out / {rows}")


def test_an_outcome_in_another_case_is_the_same_outcome(read):
    model = read("x|out / 1|approve / 2|approve / 3|Approve")
    assert model.outcomes[0].values == ("approve",)


@pytest.mark.parametrize(("default", "words"), [("refr", "mean `refer`"), ("null", "no default")])
def test_a_default_that_looks_like_a_typo_is_no_new_outcome(read, default, words):
    with pytest.raises(RulegenError, match=words):
        read("x|out / 1|approve / 2|refer", default=default)


def test_ids_and_notes_under_their_other_names(read):
    (row,) = read("Rule ID|x|out|Notes / A1|<1|a|Small").rules
    assert (row.id, row.outcome, row.note) == ("A1", "a", "Small")


def test_remarks_are_a_condition_if_declared_or_alone(read):
    assert read("description|out / rent|a").inputs == ("description",)
    assert read("comment|x|out / a|1|a", attributes={"comment": {}}).inputs == ("comment", "x")
