"""The text that `build` and `check` print about a model."""

from collections.abc import Iterator, Sequence
from itertools import islice

from rulegen.datatypes.formatting import format_count, format_list, format_truncated
from rulegen.driver import Build
from rulegen.errors import summarize_findings
from rulegen.model import Model, RuleSet
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.model.quality.provenance import format_headline, summarize_model
from rulegen.render.diagram.dependency_graph import format_loop
from rulegen.render.sheets.rules import describe_unseen_blanks
from rulegen.render.sheets.sections.lookups import build_lookup_table
from rulegen.render.sheets.sections.measurement import (
    build_measurement_panels,
    describe_measurement,
    list_ranking_warnings,
)
from rulegen.render.sheets.sections.quality import (
    build_evaluation_panels,
    build_quality_panels,
    describe_quality,
)
from rulegen.render.sheets.sections.requirements import (
    describe_requirement,
    describe_requirements_proof,
)
from rulegen.render.sheets.sections.scorecard import build_sheet_rules
from rulegen.render.sheets.sheet import (
    PROOF_DISCLAIMER,
    describe_check_limit,
    has_learned_rules,
)
from rulegen.templating import align_columns, render
from rulegen.text import escape_controls

_TESTED_LANGUAGES = {".java": "Java", ".go": "Go", ".cs": "C#"}
_TEST_SUFFIXES = (".test.mjs", ".self-test.sql")
_MAX_RULE_COUNT = 30
_MAX_SCORECARD_RULE_COUNT = 40
"""A learned scorecard has no more, and is shown whole."""
_MAX_SENTENCE_COUNT = 12
_MAX_CONDITION_COUNT = 100
"""The summary lists no further rule once those above have this many conditions."""
_MAX_RULE_LINE_LENGTH = 200
_MAX_LINE_LENGTH = 1000


def list_remarks(build: Build) -> Iterator[str]:
    """Yield the notes and the warnings."""
    yield from (f"note: {note}" for note in build.notes)
    yield from (f"warning: {warning}" for warning in summarize_findings(build.warnings))


def summarize_build(build: Build) -> str:
    """Return the rules, their quality metrics, and the files written."""
    model = build.model
    directory = build.files[-1].parent  # That of the model file
    names = ", ".join(path.relative_to(directory).as_posix() for path in build.files)
    heading = [escape_controls(model.title), summarize_model(model)]
    if build.outcome_guessed:
        outcome = escape_controls(model.outcomes[0].name)
        heading.append(f"The outcome is `{outcome}`, the last column. `--outcome` names another.")
    paragraphs = [
        "\n".join(heading),
        *(_describe_decisions(model) if model.linked else _describe_rules(model.rulesets[0])),
        *_describe_measurement(model),
        "\n".join([*describe_requirements(model), *describe_cases(build)]),
        "\n".join(list_remarks(build)),
        "\n".join([*_describe_proof(build), f"Wrote to {directory}: {names}"]),
    ]
    return _truncate_lines("\n\n".join(filter(None, paragraphs)), _MAX_LINE_LENGTH)


def _truncate_lines(text: str, max_length: int) -> str:
    """Cut each line that is over `max_length`, as a rule that lists many values is."""
    return "\n".join(
        line if len(line) <= max_length else f"{line[:max_length]}..." for line in text.split("\n")
    )


def _format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(align_columns([("", *row) for row in (header, *rows)], figures=True))


def _describe_measurement(model: Model) -> Iterator[str]:
    measurement = model.measurement
    warnings = (
        list_ranking_warnings(measurement.ranking) if measurement and measurement.ranking else ()
    )
    yield "\n".join([*describe_measurement(measurement), *warnings])
    for panel in islice(build_measurement_panels(measurement), 1):
        if len(panel.header) <= _MAX_SENTENCE_COUNT:
            yield f"{panel.title}:\n{_format_table(panel.header, panel.rows)}"


def _describe_rules(ruleset: RuleSet) -> Iterator[str]:
    shown, condition_count = [], 0
    max_count = _MAX_SCORECARD_RULE_COUNT if ruleset.ranking else _MAX_RULE_COUNT
    for rule in ruleset.rules[:max_count]:
        shown.append(rule)
        condition_count += len(rule.conditions)
        if condition_count >= _MAX_CONDITION_COUNT:
            break
    lookup = build_lookup_table(ruleset, shown)
    text = render("rule_list.txt.j2", rules=build_sheet_rules(ruleset, shown), lookup=lookup)
    yield _truncate_lines(text.rstrip(), _MAX_RULE_LINE_LENGTH)
    if hidden := len(ruleset.rules) - len(shown):
        yield f"... and {format_count(hidden, 'more rule')}. `rulegen show` prints them all."
    yield from _describe_quality(ruleset)


def _is_one_learned_decision(model: Model) -> bool:
    """Return whether `model` is one learned list or scorecard, with any formulas that it tests."""
    rulesets = model.rulesets
    is_learned = all(isinstance(ruleset.origin, LearnedOrigin) for ruleset in rulesets)
    is_one = len(rulesets) == (3 if all(ruleset.ranking for ruleset in rulesets) else 1)
    is_plain = not (model.functions or model.preconditions or model.shapes)
    is_short = len(model.decisions) <= _MAX_RULE_COUNT
    return is_learned and is_one and is_plain and is_short and model.final[0] == rulesets[-1].name


def _describe_learned(model: Model) -> Iterator[str]:
    """Yield each decision with its rules, and the bands of a scorecard as a table."""
    for decision in model.decisions.values():
        yield escape_controls(format_headline(decision))
        if not isinstance(decision, RuleSet):
            continue
        if decision.ranking and (panels := build_quality_panels(decision)):
            table = _format_table(panels[0].header, panels[0].rows)
            yield f"{table}\n{describe_quality(decision)[0]}"
        else:
            yield from _describe_rules(decision)


def _describe_decisions(model: Model) -> Iterator[str]:
    if _is_one_learned_decision(model):
        yield from _describe_learned(model)
        return
    lines = [*_list_headlines(model)]
    for function in [*model.functions.values()][:_MAX_RULE_COUNT]:
        lines.append(
            escape_controls(f"function {function.name}({', '.join(function.parameters)}):")
        )
        details = (*_list_headlines(function.model), *describe_requirements(function.model))
        lines += (f"  {line}" for line in details)
    if (hidden := len(model.functions) - _MAX_RULE_COUNT) > 0:
        lines.append(f"... and {format_count(hidden, 'more function')}.")
    yield "\n".join([*lines, "`rulegen show` prints every rule."])


def _list_headlines(model: Model) -> Iterator[str]:
    """Yield a line for each decision, with its first checks, and one for each precondition."""
    for decision in [*model.decisions.values()][:_MAX_RULE_COUNT]:
        body, loop = decision.innermost, format_loop(model, decision)
        headline = escape_controls(format_headline(body))
        yield f"{loop}, {headline}" if loop else headline
        sentences = describe_quality(body)[:3] if isinstance(body, RuleSet) else ()
        yield from (f"  {sentence}" for sentence in sentences)
    if (hidden := len(model.decisions) - _MAX_RULE_COUNT) > 0:
        yield f"... and {format_count(hidden, 'more decision')}."
    for precondition in model.preconditions[:_MAX_RULE_COUNT]:
        yield escape_controls(f"precondition: {precondition.formula}")


def describe_requirements(model: Model) -> Iterator[str]:
    if model.requirements:
        count = format_count(len(model.requirements), "requirement")
        yield f"{count}. {describe_requirements_proof(model)}"
        for requirement in model.requirements[:_MAX_RULE_COUNT]:
            yield f"  {describe_requirement(model, requirement)}"


def describe_cases(build: Build) -> Iterator[str]:
    if build.case_count:
        yield f"{format_count(build.case_count, 'case')} under `expect` ran and passed."


def _describe_proof(build: Build) -> Iterator[str]:
    """Yield which of the files the proof covers."""
    model, names = build.model, [path.name for path in build.files]
    covered = [name for name in (f"{model.name}.py", f"{model.name}.model.json") if name in names]
    files = format_list(covered, "and")
    yield f"Proved: the rules in {files} agree with these on every valid input."
    if limit := describe_check_limit(model):
        yield limit
    if has_learned_rules(model):
        yield PROOF_DISCLAIMER
    code = (name for name in names if name.endswith((".mjs", ".sql", ".html")))
    unproved = ["the module's input checks"] if len(covered) > 1 else []
    if unproved and any(decision.terms for decision in model.decisions.values()):
        unproved.append("its rounding of binary noise")
    if unproved := unproved + [name for name in code if not name.endswith(_TEST_SUFFIXES)]:
        yield f"The proof does not cover {format_truncated(unproved, 4, 'or')}."
    suffixes = {path.suffix for path in build.files}
    if languages := [name for suffix, name in _TESTED_LANGUAGES.items() if suffix in suffixes]:
        yield f"The {format_list(languages, 'and')} code is tested, not proved."


def _describe_quality(ruleset: RuleSet) -> Iterator[str]:
    sentences = (*describe_quality(ruleset), *describe_unseen_blanks(ruleset))
    more = ["... and more on the sheet."] if len(sentences) > _MAX_SENTENCE_COUNT else []
    yield "\n".join([*sentences[:_MAX_SENTENCE_COUNT], *more])
    if not isinstance(origin := ruleset.origin, LearnedOrigin):
        return
    evaluation = origin.evaluation
    if evaluation and evaluation.accuracy < 1 and len(evaluation.labels) <= _MAX_SENTENCE_COUNT:
        _, panel = build_evaluation_panels(evaluation)
        yield f"{panel.title}:\n{_format_table(panel.header, panel.rows)}"
    if len(origin.sizes) > 1:
        rows = [(f"{size.rules:,}", f"{size.accuracy:.1%}") for size in origin.sizes]
        measure = "estimated accuracy, with costs counted" if origin.costs else "estimated accuracy"
        table = _format_table(("rules", "accuracy"), rows)
        if origin.sizes[0].mean_distance is not None:
            rows = [(f"{size.rules:,}", f"{size.mean_distance:.3f}") for size in origin.sizes]
            measure, table = "estimated mean distance", _format_table(("rules", "distance"), rows)
        yield f"Size against {measure}, to help choose `max_rules`:\n{table}"
