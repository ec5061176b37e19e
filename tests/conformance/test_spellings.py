"""Every reader and every target takes a padded, differently cased or empty text for one thing."""

import csv
import json
import random
import runpy
import subprocess
import unicodedata

import pandas as pd
import pytest

import rulegen
from tests.conformance.executors import build_sql, write_target

REFUSED = "refused"
VALUES = ["web", "Fax 2", "été", "Москва", "ガス", "한국", "+ve"]
UNLISTED = ["branch", "other", "NA", "大阪", "Zürich"]
PADDINGS = ["", "", " ", "   ", "\t", "\xa0", "\u3000", "\ufeff"]
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
RESPELLINGS = [
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: text.translate(FULL_WIDTH),
    lambda text: text.replace(" ", "\xa0").replace("ガス", "ｶﾞｽ").replace("+", "'+"),
]
DECLARATIONS = {
    "closed": {"attributes": {"x": VALUES}},
    "optional": {"attributes": {"x": {"values": VALUES, "optional": True}}},
    "open": {"attributes": {"x": {"open": True}}},
    "open optional": {"attributes": {"x": {"open": True, "optional": True}}},
    "unknown blank": {"attributes": {"x": VALUES}, "unknown": "blank"},
    "text": {"attributes": {"x": "text"}},
    "text optional": {"attributes": {"x": {"type": "text", "optional": True}}},
}
CASES = [(name, form) for name in DECLARATIONS for form in ("table", "policy")]
CASES += [("text", "formula"), ("text optional", "formula")]
ECHO = 'if x = null then "is blank" else "<" + x + ">"'


def build_model(declaration, form):
    """Return a model whose outcome `y` tells what it took `x` for."""
    keys = DECLARATIONS[declaration]
    if form == "formula":
        return rulegen.train({**keys, "decisions": {"y": ECHO}})
    table = [["x", "y"], *([f'"{value}"', f"value{i}"] for i, value in enumerate(VALUES))]
    if "optional" in declaration or "blank" in declaration:
        table.append(["blank", "is blank"])
    decision = {"table": table, "hit_policy": "first"}
    if declaration.startswith(("open", "text")):
        decision["default"] = "unlisted"
    if form == "table":
        return rulegen.train({**keys, **decision})
    formula = f'if z = "unlisted" then ({ECHO}) else z' if "default" in decision else "z"
    table[0][1] = "z"
    return rulegen.train({**keys, "decisions": {"z": decision, "y": formula}, "outcome": "y"})


def draw_cells(declaration, form, seed=0, count=150):
    """Return pairs of a cell and its expected outcome, which is known from how it was made."""
    generator = random.Random(seed)
    is_text, is_open = declaration.startswith("text"), declaration.startswith(("open", "text"))
    is_optional = "optional" in declaration or "blank" in declaration
    cells = []
    for original in [*VALUES, *UNLISTED, "", *generator.choices([*VALUES, *UNLISTED, ""], k=count)]:
        text = original
        if original in VALUES and form != "formula":
            expected = f"value{VALUES.index(original)}"
            if len(cells) > len(VALUES):
                text = text if is_text else generator.choice([text, text.upper(), text.swapcase()])
                text = generator.choice([str, *RESPELLINGS])(text)
        elif not original and is_optional:
            expected = "is blank"
        elif is_open and (original or is_text):
            expected = "unlisted" if form == "table" else f"<{original}>"
        else:
            expected = "is blank" if declaration == "unknown blank" else REFUSED
        if len(cells) > len(VALUES) + len(UNLISTED):
            text = generator.choice(PADDINGS) + text + generator.choice(PADDINGS)
        cells.append((text, expected))
    return cells


def classify_all(classify, rows):
    outcomes = []
    for row in rows:
        try:
            outcomes.append(classify(row))
        except ValueError:
            outcomes.append(REFUSED)
    return outcomes


def assert_outcomes(model, rows, expected, directory):
    """Assert that the library, both modules and the batch path give `expected` for `rows`."""
    assert classify_all(model.classify, rows) == expected
    assert run_python(model, rows, directory) == expected
    assert run_javascript(model, rows, directory) == expected
    for table in (rows, pd.DataFrame(rows)):
        marked = pd.DataFrame(model.classify_table(table, invalid="mark"))
        assert [*marked["y"].astype(object).fillna(REFUSED)] == expected


def run_python(model, rows, directory):
    module = runpy.run_path(str(write_target(model, "python", directory)))
    return classify_all(module["classify"], rows)


def run_javascript(model, rows, directory):
    script = f"""
        import {{ classify }} from "./{write_target(model, "javascript", directory).name}";
        console.log(JSON.stringify({json.dumps(rows)}.map((row) => {{
            try {{ return classify(row); }} catch (error) {{
                if (error instanceof RangeError) return "{REFUSED}";
                throw error;
            }}
        }})));
    """
    (directory / "run.mjs").write_text(script)
    return json.loads(subprocess.check_output(["node", directory / "run.mjs"]))


def run_sql(model, texts, database):
    sql = build_sql(model, database.dialect)[f"{model.name}.{database.dialect}.sql"]
    database.load({"x": str}, [[text] for text in texts], "cases" if model.linked else "t")
    if model.linked:
        rows = sorted(database.query(sql), key=lambda row: row[0])
    else:
        rows = database.select([sql])
    return [row[-1] or REFUSED for row in rows]


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*rows[0]], quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("declaration", "form"), CASES)
def test_library_batch_and_modules_read_each_spelling(declaration, form, seed, node):
    model = build_model(declaration, form)
    texts, expected = map(list, zip(*draw_cells(declaration, form, seed), strict=True))
    rows = [{"id": index, "x": text} for index, text in enumerate(texts)]
    assert_outcomes(model, rows, expected, node)

    if declaration == "text":  # In a file an empty cell is blank, which this input cannot be.
        is_empty = [not text.strip("".join(PADDINGS)) for text in texts]
        expected = [REFUSED if empty else y for empty, y in zip(is_empty, expected, strict=True)]
    marked = model.classify_table(write_csv(node / "rows.csv", rows), invalid="mark")
    assert [outcome or REFUSED for outcome in marked["y"].to_pylist()] == expected


@pytest.mark.slow
@pytest.mark.parametrize(("declaration", "form"), CASES)
def test_sql_reads_each_spelling_or_refuses_it(declaration, form, database):
    cells = draw_cells(declaration, form)
    outcomes = run_sql(build_model(declaration, form), [text for text, _ in cells], database)
    for (text, expected), outcome in zip(cells, outcomes, strict=True):
        may_refuse = expected.startswith("value") or (text and expected == "is blank")
        assert outcome == expected or (may_refuse and text not in VALUES and outcome == REFUSED)


def draw_examples(row_count=600):
    """Return examples whose outcome follows from `x`, in any spelling, with some rare values."""
    generator, rows = random.Random(1), []
    outcomes = {"web": "yes", "fax": "no", "été": "yes", "ガス": "no", "": "maybe"}
    for index in range(row_count):
        value = generator.choice([*outcomes])
        text = generator.choice([str, str, str.upper, *RESPELLINGS])(value)
        rows.append({"x": text + generator.choice(PADDINGS), "y": outcomes[value]})
        if index % 100 == 0:
            rows.append({"x": f"rare{index} ", "y": "rare"})
    return rows


EXAMPLE_KEYS = [{}, {"attributes": {"x": "category"}}]


@pytest.mark.slow
@pytest.mark.parametrize("keys", EXAMPLE_KEYS, ids=["pooled", "declared"])
def test_code_scores_the_examples_as_evaluate_does(keys, node):
    rows = draw_examples()
    path, expected = write_csv(node / "examples.csv", rows), [row["y"] for row in rows]
    model = rulegen.train(path, method="id3", **keys)
    assert rulegen.evaluate(model, path).accuracy == 1
    assert classify_all(model.classify, rows) == expected
    assert run_python(model, rows, node) == run_javascript(model, rows, node) == expected
    assert [row["decided_y"] for row in model.classify_table(rows)] == expected


@pytest.mark.slow
@pytest.mark.parametrize("linked", [False, True], ids=["table", "policy"])
@pytest.mark.parametrize("keys", EXAMPLE_KEYS, ids=["pooled", "declared"])
def test_sql_decides_every_spelling_that_the_examples_held(keys, linked, database, tmp_path):
    rows = draw_examples()
    decision = {"examples": str(write_csv(tmp_path / "examples.csv", rows)), "method": "id3"}
    spec = {**keys, **({"decisions": {"y": decision}} if linked else decision)}
    rulegen.build(spec, tmp_path / "out", name="learned", targets=["text"])
    model = rulegen.load(tmp_path / "out" / "learned.model.json")
    assert run_sql(model, [row["x"] for row in rows], database) == [row["y"] for row in rows]


@pytest.mark.slow
def test_the_estimator_predicts_as_its_model_classifies():
    from rulegen.sklearn import RuleClassifier

    frame = pd.DataFrame(draw_examples())
    estimator = RuleClassifier(method="id3", attributes={"x": "category"})
    estimator.fit(frame[["x"]], frame["y"])
    assert [*estimator.predict(frame[["x"]])] == [*frame["y"]]
    assert classify_all(estimator.model_.classify, frame.to_dict("records")) == [*frame["y"]]


def test_a_spelling_of_two_values_is_refused(node):
    table = [["x", "y"], ["ab", "lower"], ["AB", "upper"]]
    declared = {"x": {"values": ["ab", "AB"], "open": True}}
    model = rulegen.train({"attributes": declared, "table": table, "default": "unlisted"})
    rows = [{"x": text} for text in ("ab ", " AB", "Ab", "c")]
    expected = ["lower", "upper", REFUSED, "unlisted"]
    assert classify_all(model.classify, rows) == expected
    assert run_python(model, rows, node) == run_javascript(model, rows, node) == expected
    with pytest.raises(ValueError, match="must be spelled as 'AB' or 'ab', not 'Ab'"):
        model.classify_table(rows)


def test_text_keeps_its_case_through_an_export(tmp_path):
    spec = {"attributes": {"x": "text"}, "table": [["x", "y"], ["ab", "listed"]], "default": "no"}
    rulegen.build(spec, tmp_path, name="cased", targets=["table"])
    for source in ("cased.model.json", "cased.table.yaml"):
        model = (rulegen.load if source.endswith("json") else rulegen.train)(tmp_path / source)
        assert [model.classify({"x": text}) for text in ("ab ", "AB")] == ["listed", "no"]


def test_cells_that_read_alike_keep_their_rows(cli, tmp_path):
    for name, formula in (("old", "name"), ("new", 'if name = "Cy" then "ACME" else name')):
        spec = {"attributes": {"name": "text"}, "decisions": {"payee": formula}}
        (tmp_path / f"{name}.yaml").write_text(json.dumps(spec))
    (tmp_path / "rows.csv").write_text("name\nAnn\nAnn \nBob\nCy\nCy \nCy\n")
    records = json.loads(cli("classify", "old.yaml", "rows.csv", "--json").out)["records"]
    assert [record["payee"] for record in records] == ["Ann", "Ann", "Bob", "Cy", "Cy", "Cy"]
    assert "3 of 6 rows" in cli("diff", "old.yaml", "new.yaml", "--data", "rows.csv").out


def test_a_proof_knows_that_no_input_is_padded_or_empty():
    spec = {
        "attributes": {"x": {"type": "text", "optional": True}},
        "decisions": {"copy": "x", "y": 'if copy = "" or copy = "a " then 0 else 1'},
        "require": [{"then": {"y": "1"}}],
    }
    model = rulegen.train(spec)
    assert [model.classify({"x": text}) for text in ("", "a ")] == [1, 1]


OPEN_CATEGORY_TESTS = {
    "equality": {"y": 'if x = "web" then "listed" else "unlisted"'},
    "list": {"y": 'if not(x in ["fax", "web"]) then "unlisted" else "listed"'},
    "formula on a copy": {"z": "x", "y": 'if "web" != z then "unlisted" else "listed"'},
    "table on a branch": {
        "z": 'if string length(x) > 20 then "long" else x',
        "y": {"table": [["z", "y"], ["web", "listed"]], "default": "unlisted"},
    },
    "table on a table": {
        "z": {"table": [["x", "z"], ["fax", "phone"]], "default": "= x"},
        "y": {"table": [["z", "y"], ["web", "listed"]], "default": "unlisted"},
    },
    "formula cell": {"y": {"table": [["x", "y"], ['? = "web"', "listed"]], "default": "unlisted"}},
}


def build_open_category_model(form):
    spec = {"attributes": {"x": {"open": True}}, "decisions": OPEN_CATEGORY_TESTS[form]}
    return rulegen.train(spec)


@pytest.mark.parametrize("form", OPEN_CATEGORY_TESTS)
def test_an_open_category_matches_a_constant_in_any_spelling(form, node):
    model = build_open_category_model(form)
    rows = [{"x": text} for text in ("web", "Web", " WEB ", "ｗｅｂ", "webs")]
    expected = ["listed"] * 4 + ["unlisted"]
    assert classify_all(model.classify, rows) == expected
    assert run_python(model, rows, node) == run_javascript(model, rows, node) == expected
    assert [row["y"] for row in model.classify_table(rows)] == expected


@pytest.mark.parametrize("form", ["equality", "table on a branch"])
def test_sql_refuses_another_spelling_of_a_constant(form, database):
    outcomes = run_sql(build_open_category_model(form), ["web", "Web", "webs"], database)
    assert outcomes == ["listed", REFUSED, "unlisted"]


@pytest.mark.parametrize(
    ("declaration", "constant", "replacement"),
    [
        ({"type": "text"}, '"web "', '"web"'),
        ({"type": "text", "optional": True}, '""', "null"),
        ({"open": True, "values": ["web"]}, '"Web"', '"web"'),
    ],
)
def test_a_constant_that_no_input_can_equal_is_an_error(declaration, constant, replacement):
    def train(formula, **keys):
        return rulegen.train({"attributes": {"x": declaration | keys}, "decisions": {"y": formula}})

    with pytest.raises(rulegen.RulegenError, match=f"`x` is never `{constant}`") as raised:
        train(f"x = {constant}")
    assert f"Compare it with `{replacement}`" in raised.value.remedy
    row = {"x": json.loads(constant)}
    assert train(f"x = {replacement}").classify(row) is True
    assert train(f"x = {replacement} or x = {constant}").classify(row) is True
    assert train(f"x = {constant}", normalize=False).classify(row) is True


def test_an_export_keeps_how_text_is_read(tmp_path):
    declarations = [{"open": True}, {"type": "text"}, {"type": "text", "normalize": False}]
    rows, answers = [{"x": text} for text in ("web", "Web", "web ")], []
    for index, declaration in enumerate(declarations):
        spec = {"attributes": {"x": declaration}, "table": [["x", "y"], ["web", 1]], "default": 2}
        directory = tmp_path / str(index)
        model = rulegen.build(spec, directory, name="read", targets=["dmn", "table"]).model
        answers.append([*map(model.classify, rows)])
        for name in ("read.dmn", "read.table.yaml"):
            exported = rulegen.train(directory / name)
            assert exported.fingerprint == model.fingerprint
            assert [*map(exported.classify, rows)] == answers[-1]
    assert answers == [[1, 1, 1], [1, 2, 1], [1, 2, 2]]


def test_every_unicode_space_is_padding(node):
    model = build_model("open", "table")
    spaces = [char for char in map(chr, range(0x3001)) if unicodedata.category(char)[0] == "Z"]
    rows = [{"x": f"{space}web{space}"} for space in (*spaces, "\x85")]
    expected = ["value0"] * len(rows)
    assert classify_all(model.classify, rows) == expected
    assert run_python(model, rows, node) == run_javascript(model, rows, node) == expected
    assert model.classify_table(write_csv(node / "rows.csv", rows))["y"].to_pylist() == expected


LINE_BREAK_EXAMPLES = [
    {"x": "late\r\nfee", "y": "listed"},
    {"x": "late\nfee", "y": "listed"},
    {"x": "late fee", "y": "unlisted"},
]


def train_on_line_breaks(directory):
    path = write_csv(directory / "examples.csv", LINE_BREAK_EXAMPLES * 20)
    return rulegen.train(path, attributes={"x": {"open": True}})


def test_line_breaks_within_a_value_are_read_alike(node):
    model, rows = train_on_line_breaks(node), LINE_BREAK_EXAMPLES
    expected = [row["y"] for row in rows]
    assert classify_all(model.classify, rows) == expected
    assert run_python(model, rows, node) == run_javascript(model, rows, node) == expected


def test_sql_refuses_another_line_break_within_a_value(database, tmp_path):
    texts = [row["x"] for row in LINE_BREAK_EXAMPLES]
    outcomes = run_sql(train_on_line_breaks(tmp_path), texts, database)
    assert outcomes == [REFUSED, "listed", "unlisted"]


def test_examples_of_text_merge_spellings_of_the_same_case():
    outcomes = {"AB ": "upper", "ＡＢ": "upper", "ab": "lower"}
    rows = [{"x": text, "y": outcome} for text, outcome in outcomes.items()] * 20
    model = rulegen.train(rows, attributes={"x": "text"})
    assert [model.classify({"x": text}) for text in outcomes] == [*outcomes.values()]


@pytest.mark.parametrize(("declaration", "is_noted"), [({}, True), ({"normalize": False}, False)])
def test_a_dmn_export_notes_the_inputs_that_it_compares_exactly(declaration, is_noted, tmp_path):
    spec = {
        "attributes": {"x": {"type": "text", **declaration}},
        "table": [["x", "y"], ["web", 1]],
        "default": 2,
    }
    notes = rulegen.build(spec, tmp_path, name="exact", targets=["dmn"]).notes
    assert any("`x`" in note and "DMN engine" in note for note in notes) == is_noted
