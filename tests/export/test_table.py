import csv
import datetime as dt
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import rulegen
from rulegen.data.cells.scalars import clean_text
from rulegen.datatypes import Attribute, Outcome, ValueSet, types
from rulegen.frontend import read_spec
from rulegen.model import Condition
from tests import strategies
from tests.building import build_files
from tests.helpers import DATA, RULES, compile_source, import_file
from tests.strategies import make_rule

RISKY = [
    *("007", "1-2", "1/2", "TRUE", "false", "= 5", "=1+1", "-", "+1", "@a", "1e5", "5%", "$5"),
    *("2020-01-01", "12:30", "May 5", "SEPT2", "Dec-20", "(5)", "'a", "1,5", "a;b", "any", "blank"),
    *(
        "12345678901234567890",
        "0.10",
        "not a",
        "年齢",
        '5" pipe',
        "USD 5",
        "NA",
        "#N/A",
        "1 1/2",
        "a\x85b",
    ),
]


def write_table(model, directory):
    for name, text in build_files(model, "table").items():
        Path(directory, name).write_bytes(text.encode())
    return Path(directory, f"{model.name}.table.yaml")


def summarize_logic(model):
    rules = [(rule.id, rule.region, repr(rule.outcome), rule.note) for rule in model.rules]
    return model.inputs, model.attributes, [outcome.name for outcome in model.outcomes], rules


def is_readable(text):
    """Whether a file can give this text: the reader trims cells, and composes their characters."""
    return text == clean_text(text) and "\r" not in text


def assert_builds_again(model, write):
    if model.linked:
        with tempfile.TemporaryDirectory() as directory:
            assert rulegen.train(write(model, directory)).fingerprint == model.fingerprint
        return
    assume(all(is_readable(str(label)) for outcome in model.outcomes for label in outcome.values))
    with tempfile.TemporaryDirectory() as directory:
        spec = read_spec(write(model, directory))
    rows = model.rules[:-1] if spec.data.default is not None else model.rules
    assert [(r.region, r.outcome) for r in spec.data.rows] == [(r.region, r.outcome) for r in rows]
    assert spec.data.default in {None, model.rules[-1].result}
    assert spec.inputs == model.inputs


@pytest.mark.slow
@given(
    strategies.models(
        text=(strategies.texts | st.sampled_from(RISKY)).filter(is_readable),
        names=st.sampled_from(strategies.EDGE_CASE_TEXTS + RISKY).filter(is_readable),
    )
)
def test_any_model_builds_again_to_the_same_rules(model):
    assert_builds_again(model, write_table)


def build_risky_model():
    text = Attribute("=text", types.CATEGORY, tuple(RISKY))
    number, day = Attribute("007", types.NUMBER), Attribute("day", types.DATE)
    flag = Attribute("flag", types.BOOLEAN)
    numbers = [-5, 0.1, 0.30000000000000004, 1e-7, 5, 123456789012345, 1e20]
    tests = [
        *(Condition(text, ValueSet.from_indexes([i])) for i in range(len(RISKY) - 1)),
        *(Condition(number, number.select("==", n)) for n in numbers),
        Condition(number, number.select("==", 1) | number.select("==", 2020)),
        Condition(number, number.select(">", -9) & number.select("<", -1)),
        Condition(day, day.select("==", dt.date(2020, 1, 2))),
        Condition(flag, ValueSet.from_indexes([1])),
    ]
    rules = [
        make_rule(
            RISKY[i] if i < len(RISKY) else f"R{i}",
            (test,),
            (RISKY[-i % len(RISKY)], numbers[i % 7]),
            line=i,
            note=RISKY[i % 9],
        )
        for i, test in enumerate(tests)
    ]
    outcomes = [Outcome("label", tuple(RISKY)), Outcome("-rate", tuple(numbers))]
    return strategies.make_list_model([text, number, day, flag], outcomes, rules)


def test_no_cell_can_start_a_formula(tmp_path):
    model = build_risky_model()
    spec = write_table(model, tmp_path)
    with spec.with_suffix(".tsv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter="\t") for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    assert summarize_logic(compile_source(spec).model) == summarize_logic(model)


@pytest.mark.slow
def test_the_rows_survive_being_saved_from_libreoffice(tmp_path):
    if not (office := shutil.which("soffice")):
        pytest.skip("LibreOffice is not installed")
    model = build_risky_model()
    spec = write_table(model, tmp_path)
    rows = spec.with_suffix(".tsv")
    # Split at tabs, commas and semicolons, and detect dates and other special numbers.
    opening = "--infilter=Text - txt - csv (StarCalc):9/44/59,34,76,1,,1033,false,true"
    saving = "csv:Text - txt - csv (StarCalc):9,34,76"
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [office, profile, "--headless", opening, "--convert-to", saving, "--outdir", tmp_path]
    subprocess.run([*command, rows], check=True, capture_output=True, timeout=180)
    rows.with_suffix(".csv").replace(rows)
    assert summarize_logic(compile_source(spec).model) == summarize_logic(model)


def test_a_written_table_keeps_its_ids_notes_policy_and_questions(tmp_path):
    model = compile_source(RULES / "loan.yaml").model
    rebuilt, _, warnings, *_ = compile_source(write_table(model, tmp_path))
    assert (summarize_logic(rebuilt), rebuilt.origin, warnings) == (
        summarize_logic(model),
        model.origin,
        (),
    )


def test_an_expert_learns_edits_checks_and_rebuilds_without_losing_the_edit(cli):
    shutil.copy(DATA / "lenses.tsv", ".")
    learn = ("build", "lenses.tsv", "--target", "table", "-o", "policy")
    assert cli(*learn).status == 0
    assert cli("diff", "policy/lenses.model.json", "policy/lenses.table.yaml").status == 0

    rows = Path("policy/lenses.table.tsv")
    edited = rows.read_text().replace("\tsoft\t", "\thard\t", 1)
    rows.write_text(edited)
    assert cli("build", "policy/lenses.table.yaml").status == 0
    assert cli("check", "policy/lenses.table.yaml").status == 0
    changed = cli("diff", "policy/lenses.model.json", "policy/generated/lenses.model.json")
    assert "soft → hard" in changed.out

    assert cli(*learn).status == 2
    cli("build", "lenses.tsv", "-o", "policy")
    assert rows.read_text() == edited
    assert cli("build", "policy/lenses.table.yaml").status == 0


def test_expected_cases_are_carried_over_without_unused_values(tmp_path):
    case = {"kg": "1.125", "day": "2024-01-02", "clerk": "Ann", "fee": "007", "rush": "true"}
    rows = [{"kg": "< 2, blank", "day": "> 2024-01-01", "clerk": "-", "fee": "007", "rush": "true"}]
    keys = {"outcome": ["fee", "rush"], "default": ["008", "false"], "targets": ["table"]}
    rulegen.build({"table": rows, "expect": [case, case | {"kg": ""}], **keys}, out=tmp_path)
    path = tmp_path / "rules.table.yaml"
    assert [(case.record, (*case.results.values(),)) for case in compile_source(path).expect] == [
        ({"kg": kg, "day": dt.date(2024, 1, 2)}, ("007", True)) for kg in (1.125, None)
    ]
    assert "Ann" not in path.read_text()


def test_cells_that_name_every_value_stay_checked_in_each_target(tmp_path):
    rows = [
        {"vip": "yes", "age": ">= 0", "paid": "true, false", "score": "> 600", "out": "a"},
        {"vip": "yes", "age": "-", "paid": "-", "score": "-", "out": "b"},
    ]
    keys = {"kind": "table", "hit_policy": "first", "attributes": {"age": {"min": 0}}}
    model = rulegen.build(rows, out=tmp_path, targets=["python", "table"], **keys).model
    rebuilt = rulegen.train(tmp_path / "rules.table.yaml")
    assert (
        summarize_logic(rebuilt)
        == summarize_logic(model)
        == summarize_logic(rulegen.load(tmp_path / "rules.model.json"))
    )
    record = {"vip": "yes", "age": 1, "paid": True, "score": 700}
    for classifier in (rebuilt, import_file(tmp_path / "rules.py")):
        assert (classifier.classify(record), classifier.explain(record | {"score": 1}).rule) == (
            "a",
            "R2",
        )
        for name, value in {"vip": "no", "age": -1, "paid": "maybe"}.items():
            with pytest.raises(ValueError, match=name):
                classifier.classify(record | {name: value})
