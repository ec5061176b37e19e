"""Writes the report of `rulegen test` as text, JSON or JUnit XML."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import floor
from typing import Any
lazy from xml.etree import ElementTree

from msgspec.structs import asdict

from rulegen.analysis.cases.expectations import describe_inputs
from rulegen.cli.case_syntax import convert_case, describe_suggestions
from rulegen.datatypes.formatting import format_count, format_truncated
from rulegen.driver.testing import CaseFailure, CaseReport
from rulegen.text import escape_controls

_MAX_LISTED_FAILURES = 100
_MAX_LISTED_RULES = 50


def render_text(report: CaseReport, cases_path: str | None) -> str:
    """Return `report`, with its suggestions in the syntax of `cases_path`, or else of `expect`."""
    failures = report.failures
    paragraphs = ["\n  ".join(_describe_failure(x)) for x in failures[:_MAX_LISTED_FAILURES]]
    if omitted_count := len(failures[_MAX_LISTED_FAILURES:]):
        paragraphs.append(f"... and {omitted_count:,} more. `--json` lists them all.")
    lines = [
        f"{format_count(len(report.cases), 'case')}: {report.passed:,} passed, "
        f"{report.failed:,} failed.",
        *_describe_coverage(report),
        *(f"note: {note}" for note in report.notes),
    ]
    paragraphs += ("\n".join(lines), "\n".join(describe_suggestions(report, cases_path)))
    return "\n\n".join(filter(None, paragraphs))


def make_json(report: CaseReport) -> dict[str, Any]:
    suggestions = [
        {
            "decision": suggestion.decision,
            "rule": suggestion.rule,
            "case": convert_case(report.model, suggestion.case),
            "unreachable": suggestion.is_unreachable,
        }
        for suggestion in report.suggestions
    ]
    converted_keys = ("input", "expected", "actual")
    failures = [
        asdict(x) | {key: convert_case(report.model, getattr(x, key)) for key in converted_keys}
        for x in report.failures
    ]
    return {
        "ok": bool(report),
        "passed": report.passed,
        "failed": report.failed,
        "failures": failures,
        "rules": report.rule_count,
        "coverage": report.coverage,
        "uncovered": [rule._asdict() for rule in report.uncovered],
        "suggestions": suggestions,
        "notes": report.notes,
    }


def render_junit(report: CaseReport) -> bytes:
    """Return a test for each case, and one more that fails if the coverage is too low."""
    suite_name = report.model.name
    suite = ElementTree.Element("testsuite", name=suite_name)

    def add_test(name: str, failure_lines: Sequence[str], **attributes: str) -> None:
        test = ElementTree.SubElement(suite, "testcase", attributes, classname=suite_name)
        test.set("name", escape_controls(name))
        if failure_lines:
            failure = ElementTree.SubElement(test, "failure", message=failure_lines[0])
            failure.text = "\n".join(failure_lines)

    for id, location, failure in report.cases:
        file, line = escape_controls(location.file), str(location.line or 1)
        lines = [*map(escape_controls, _describe_failure(failure))] if failure else []
        add_test(id or str(location), lines, file=file, line=line)
    if is_too_low := report.coverage < report.min_coverage:
        add_test("coverage", [*_describe_coverage(report)])
    counts = {"tests": len(suite), "failures": report.failed + is_too_low, "errors": 0}
    suite.attrib.update({key: str(count) for key, count in counts.items()})
    root = ElementTree.Element("testsuites", suite.attrib)
    root.append(suite)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def _describe_failure(failure: CaseFailure) -> Iterator[str]:
    yield failure.message
    yield from describe_inputs(failure.input, failure.omitted)
    if rules := [_format_rules(*entry) for entry in failure.rules.items()]:
        yield f"decided by {'; '.join(rules)}"


def _format_rules(decision: str, rule_ids: Sequence[str]) -> str:
    return escape_controls(f"{decision}: {format_truncated(rule_ids, _MAX_LISTED_RULES)}")


def _describe_coverage(report: CaseReport) -> Iterator[str]:
    if not report.rule_count:
        return
    covered_count = report.rule_count - len(report.uncovered)
    percent = floor(report.coverage * 10) / 10  # Only full coverage may read as 100%.
    sentence = f"Coverage: {covered_count:,} of {format_count(report.rule_count, 'rule')}"
    if report.coverage < report.min_coverage:
        yield f"{sentence} ({percent:g}%), which is below the minimum of {report.min_coverage:g}%."
    else:
        yield f"{sentence} ({percent:g}%)."
    for decision, rules in groupby(report.uncovered, lambda rule: rule.decision):
        yield f"  not covered in {_format_rules(decision, [x.rule for x in rules])}"
