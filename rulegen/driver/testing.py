"""`rulegen test`: runs test cases, and finds the rules that none of them covers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from rulegen.analysis.cases.coverage import RuleKey, list_coverage_tables
from rulegen.analysis.cases.expectations import CaseResult, run_case
from rulegen.data.cells.scalars import quote
from rulegen.data.read_options import partition_read_keys
from rulegen.data.sources.dispatch import open_row_source
from rulegen.datatypes.formatting import format_truncated
from rulegen.driver.compilation.decisions import compile_decisions
from rulegen.driver.compilation.validation import validate_model
from rulegen.driver.models import analyze_spec, find_recorded_start, is_model_file, open_model
from rulegen.errors import RulegenError, SourceLocation
from rulegen.files import is_path
from rulegen.frontend.cases.files import CaseFile
from rulegen.frontend.keys import merge_read_options
from rulegen.memory import disable_gc
from rulegen.model import Model
from rulegen.model.expectation import Expectation
lazy from rulegen.analysis.cases.suggestions import Suggestion, suggest_cases

_SPEC_WIDE_OPTIONS = {"decimal", "date_format"}


class CaseOutcome(NamedTuple):
    """A case that has been run."""

    id: str
    location: SourceLocation
    failure: CaseFailure | None = None


class CaseFailure(Struct, frozen=True, kw_only=True):
    """A case that the rules do not decide as expected."""

    id: str
    file: str
    line: int | None
    message: str
    input: Mapping[str, Any]
    """The case's inputs, with values that fail it for any that it leaves out."""
    omitted: Sequence[str]
    """The names of those that it leaves out."""
    expected: Mapping[str, Any] | None
    """The results by name, or None for a refusal. So is `actual`."""
    actual: Mapping[str, Any] | None
    rules: Mapping[str, Sequence[str]]
    """The ids of the rules that decided, by decision."""


class UncoveredRule(NamedTuple):
    decision: str
    rule: str


class CaseReport(Struct, frozen=True, kw_only=True):
    """What `test` found. It is true if every case passed, and they cover enough rules."""

    model: Model
    cases: Sequence[CaseOutcome]
    uncovered: Sequence[UncoveredRule]
    rule_count: int
    min_coverage: float
    suggestions: Sequence[Suggestion]
    notes: Sequence[str]
    columns: Mapping[str, str]
    """For each heading of the source of cases, its input or result, or ""."""
    delimiter: str | None
    """That of the source of cases, if it is delimited text."""
    decimal: str | None
    """The decimal mark of the cases, if it is known."""

    @property
    def failures(self) -> list[CaseFailure]:
        return [case.failure for case in self.cases if case.failure]

    @property
    def failed(self) -> int:
        return len(self.failures)

    @property
    def passed(self) -> int:
        return len(self.cases) - self.failed

    @property
    def coverage(self) -> float:
        """The percentage of the rules that some case used."""
        covered_count = self.rule_count - len(self.uncovered)
        return 100 * covered_count / self.rule_count if self.rule_count else 100.0

    def __bool__(self) -> bool:
        return not self.failed and self.coverage >= self.min_coverage


class _Subject(NamedTuple):
    """What is tested."""

    model: Model
    whole: Model
    """`model` with the decisions that nothing uses."""
    cases: Sequence[tuple[Model, Expectation, str]] = ()
    """The spec's own, each with the model that it is about, and the name of any function."""

    def bind_case(self, case: Expectation) -> tuple[Model, Expectation, str]:
        """Only a refusal by the model that ships counts as one."""
        return self.model if case.expects_refusal else self.whole, case, ""


def test(
    source: Any,
    cases: Any = None,
    /,
    *,
    min_coverage: float = 0,
    suggest: bool = False,
    **keys: Any,
) -> CaseReport:
    """Run `cases`, which is any source of rows, or else those under `expect` in the spec.

    `source` is a Model, a model file, or whatever `train` takes. The report is true if each case
    passes, and they use `min_coverage` percent of the rules. With `suggest`, it has a case for
    each other rule. Other keywords are spec keys. With `cases`, those that say how to read a
    file are for that. Raise RulegenError if there is nothing to test.
    """
    if not 0 <= min_coverage <= 100:
        raise RulegenError(f"the minimum coverage must be from 0 to 100, not {min_coverage}")
    read_keys = {} if cases is None else partition_read_keys(keys)[0]
    spec_keys = {key: keys[key] for key in keys if key not in read_keys.keys() - _SPEC_WIDE_OPTIONS}
    subject = _open_subject(source, spec_keys)
    model, columns, delimiter = subject.model, dict[str, str](), None
    options = merge_read_options(model.conventions, read_keys)
    with ExitStack() as stack, disable_gc():
        runs: Any = subject.cases
        if cases is not None:
            rows = stack.enter_context(open_row_source(cases, options))
            file = CaseFile(rows, options, subject.whole)
            runs = map(subject.bind_case, file.read_cases())
            columns = dict(zip(file.source.header, file.names, strict=True))
            delimiter = rows.delimiter
        elif not runs:
            remedy = "Name a file of cases, or add `expect` to the spec."
            location = SourceLocation(str(source) if is_path(source) else model.source)
            raise RulegenError("there are no cases to run", remedy, location)
        outcomes, covered = [], set[RuleKey]()
        for owner, case, function in runs:
            result = run_case(owner, case, function)
            failure = _make_failure(owner, result) if result.mismatch else None
            outcomes.append(CaseOutcome(case.id, case.location, failure))
            covered.update(() if case.expects_refusal else result.trace.hits)
        notes = [] if cases is None else [*rows.notes, *_describe_ignored(file)]
    rules = [x.get_key(rule) for x in list_coverage_tables(model) for rule in x.ruleset.rules]
    uncovered = dict.fromkeys(UncoveredRule(*key) for key in rules if key not in covered)
    results = [name for name in columns.values() if name in model.owners]
    return CaseReport(
        model=model,
        cases=outcomes,
        uncovered=[*uncovered],
        rule_count=len(rules),
        min_coverage=min_coverage,
        suggestions=[*suggest_cases(model, uncovered, results)] if suggest else [],
        notes=notes,
        columns=columns,
        delimiter=delimiter,
        decimal=options.decimal,
    )


vars(test)["__test__"] = False  # Otherwise pytest would collect it from a module that imports it.


def _open_subject(source: Any, keys: Mapping[str, Any]) -> _Subject:
    if isinstance(source, Model):
        if spec_keys := partition_read_keys(keys)[1]:
            raise RulegenError(f"`{min(spec_keys)}` applies to a spec, and this is a Model")
        return _Subject(source, source)
    if is_path(source) and is_model_file(source):
        model = open_model(source, **keys)
        return _Subject(model, model)
    spec = analyze_spec(source, keys, evaluate=False)
    unchecked = compile_decisions(spec, False, None, find_recorded_start(spec))
    compiled = validate_model(unchecked, checks_cases=False)
    model = compiled.model
    subject = _Subject(model, replace(compiled.whole or model, final=model.final))
    functions = spec.functions.by_name.items()
    cases = [(f.model, case, name) for name, f in functions for case in f.expect]
    return subject._replace(cases=[*cases, *map(subject.bind_case, compiled.cases)])


def _describe_ignored(file: CaseFile) -> Iterator[str]:
    if headings := [*map(quote, file.list_ignored_names())]:
        yield f"Not read, as no input or decision has the name: {format_truncated(headings, 10)}."


def _make_failure(model: Model, result: CaseResult) -> CaseFailure:
    case, trace = result.case, result.trace
    rules: dict[str, list[str]] = {}
    for decision, rule_id in dict.fromkeys(trace.hits):
        rules.setdefault(decision, []).append(rule_id)
    names = case.results or model.final
    return CaseFailure(
        id=case.id,
        file=case.location.file,
        line=case.location.line,
        message=result.message,
        input=trace.record,
        omitted=result.omitted_inputs,
        expected=None if case.expects_refusal else case.results,
        actual=None if trace.refusal else {name: trace.values[name] for name in names},
        rules=rules,
    )
