"""Every target gives what exact fractions give, on and beside each limit of drawn policies."""

import datetime as dt
import json
import shutil
import subprocess
import tempfile
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import assume, given, settings

import rulegen
from tests.building import build_files
from tests.helpers import import_file
from tests.internals import StepLimitExceededError
from tests.policies import oracle
from tests.policies.drawing import as_record, policies
from tests.policies.quotients import draw_quotient_policies

pytestmark = pytest.mark.slow
COLUMN_TYPES = {"number": float, "date": dt.date, "boolean": bool, "text": str, "time": str}


@pytest.fixture(autouse=True)
def hasty_solver(monkeypatch):
    monkeypatch.setattr("rulegen.analysis.smt.solver.BUDGET", 300_000)


def build_cases(drawn):
    """Return the model, and each supported record with its exact values and rules, or None."""
    try:
        model = drawn.train()
    except StepLimitExceededError:
        assume(False)
    cases = []
    for record in drawn.records:
        try:
            cases.append((as_record(record), oracle.run(drawn.decisions, record)))
        except oracle.GapError:
            cases.append((as_record(record), None))
        except oracle.TooLongError:
            continue
    assume(cases)
    return model, cases


def assert_same(actual, exact):
    """A short decimal must come out as just that decimal."""
    if isinstance(exact, tuple):
        actual = json.loads(actual) if isinstance(actual, str) else actual
        assert len(actual) == len(exact)
        for pair in zip(actual, exact, strict=True):
            assert_same(*pair)
    elif isinstance(exact, Fraction):
        assert actual == (
            float(exact) if oracle.is_short(exact) else pytest.approx(float(exact), rel=1e-9)
        )
    elif isinstance(exact, dt.date | dt.time):
        assert str(actual) == str(exact)
    else:
        assert actual == exact


def assert_answers(model, cases, answers):
    """An answer is each decision's outcome by its name, or None if the record was refused."""
    for (record, exact), answer in zip(cases, answers, strict=True):
        assert (answer is None) == (exact is None), record
        for name in model.final if exact else ():
            assert_same(answer[name], exact[0][name])


def iterate_outcomes(explain, classify, model, cases):
    for record, exact in cases:
        try:
            explanation = explain(record)
        except ValueError:
            with pytest.raises(ValueError):
                classify(record)
            yield None
            continue
        assert classify(record) == explanation.outcome
        assert exact and {name: explanation.steps[name].rules for name in exact[1]} == exact[1]
        yield dict(
            zip(
                model.final,
                explanation.outcome if model.final[1:] else [explanation.outcome],
                strict=True,
            )
        )


@given(policies() | draw_quotient_policies())
def test_the_library_the_model_file_the_module_and_whole_columns(drawn):
    model, cases = build_cases(drawn)
    with tempfile.TemporaryDirectory() as directory:
        rulegen.build(model, directory, targets=["python"])  # It proves the trees and the module.
        reloaded = rulegen.load(Path(directory, "rules.model.json"))
        module = import_file(Path(directory, "rules.py"))
    assert_answers(
        model, cases, iterate_outcomes(reloaded.explain, reloaded.classify, model, cases)
    )
    assert_answers(model, cases, iterate_outcomes(module.explain, module.classify, model, cases))
    rows = model.classify_table([record for record, _ in cases], invalid="mark")
    assert_answers(model, cases, [None if row["invalid"] else row for row in rows])


@settings(max_examples=40)
@given(policies() | draw_quotient_policies())
def test_javascript(need, drawn):
    need(shutil.which("node"), "Node")
    model, cases = build_cases(drawn)
    records = json.dumps([record for record, _ in cases], default=str)
    script = f"""
        import {{classify}} from "./rules.mjs";
        const answer = (row) => {{
            try {{ return {{outcome: classify(row)}}; }}
            catch (error) {{ if (error instanceof RangeError) return null; throw error; }}
        }};
        console.log(JSON.stringify({records}.map(answer)));
    """
    with tempfile.TemporaryDirectory() as directory:
        for name, text in {
            **build_files(model, "javascript", "tests"),
            "run.mjs": script,
        }.items():
            Path(directory, name).write_text(text, "utf-8")
        results = json.loads(subprocess.check_output(["node", "run.mjs"], cwd=directory))
        subprocess.run(["node", "rules.test.mjs"], cwd=directory, check=True, capture_output=True)
    answers = [
        x and (x["outcome"] if model.final[1:] else {model.final[0]: x["outcome"]}) for x in results
    ]
    assert_answers(model, cases, answers)


def test_sql(database):
    @settings(max_examples=settings().max_examples // (12 if database.dialect == "spark" else 3))
    @given(policies() | draw_quotient_policies())
    def check(drawn):
        model, cases = build_cases(drawn)
        columns = {name: COLUMN_TYPES[type] for name, (type, *_) in drawn.inputs.items()}
        rows = [
            [str(x) if isinstance(x, dt.time) else x for x in map(r.get, columns)] for r, _ in cases
        ]
        database.load(columns, rows, "cases")
        files = build_files(model, f"sql:{database.dialect}", "tests")
        results, reasons = (
            sorted(database.query(files[f"rules.{database.dialect}{part}.sql"]), key=lambda r: r[0])
            for part in ("", ".why-invalid")
        )
        answers = []
        for row, (*_, reason) in zip(results, reasons, strict=True):
            outcomes = dict(zip(model.final, row[len(columns) + 1 :], strict=True))
            assert reason is None or {*outcomes.values()} == {None}
            answers.append(None if reason else outcomes)
        assert_answers(model, cases, answers)
        if database.dialect != "spark":
            assert database.query(files[f"rules.{database.dialect}.self-test.sql"]) == []

    check()


@settings(max_examples=50)
@given(policies() | draw_quotient_policies())
def test_the_table_target_builds_again_to_the_same_decisions(drawn):
    model, cases = build_cases(drawn)
    with tempfile.TemporaryDirectory() as directory:
        for name, text in build_files(model, "table", "text", "markdown", "html").items():
            Path(directory, name).write_text(text, "utf-8")
        reloaded = rulegen.train(Path(directory, "rules.table.yaml"))
    assert_answers(
        model, cases, iterate_outcomes(reloaded.explain, reloaded.classify, model, cases)
    )
