"""Any Model as the keys of a spec that decides the same, with its rules as tables."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from msgspec.structs import asdict

from rulegen.analysis.notation import get_marginal_scale
from rulegen.data.cells.scalars import YAML_NULLS, to_text
from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.export.declarations import declare_inputs, declare_results, drop_empty
from rulegen.export.rows import CellFormatter, get_default_rule, get_outcome_headings
from rulegen.frontend.tables.rates.declared_bands import infer_band_keys
from rulegen.model import Condition, Decision, Function, Model, RuleSet
from rulegen.model.expectation import Expectation
from rulegen.model.model import Conventions
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.model.requirement import Implication, Requirement


class SpecStorage(Protocol):
    """Stores the rows of a spec. Each method returns their file or worksheet, or else the rows."""

    formatter: CellFormatter
    conventions: Conventions

    def add_table(self, model: Model, ruleset: RuleSet, function: Function | None, /) -> object: ...

    def add_holidays(self, calendar: Calendar) -> object: ...

    def find_spec(self, function: Function, /) -> str | None:
        """Return the file of `function`, if it is one of `list_separate_functions`."""


def list_separate_functions(model: Model) -> list[Function]:
    """Return the functions that need a spec of their own, so that each is written once.

    They are those that one entry under `functions` cannot hold, and all that those call.
    """
    names: set[str] = set()
    for name, function in model.functions.items():
        if not _is_one_decision(function) or has_own_calendar(model, function):
            names |= {name, *function.model.functions}
    return [function for name, function in model.functions.items() if name in names]


def _is_one_decision(function: Function) -> bool:
    body, name = function.model, function.name
    return (*body.decisions,) == body.final == (name,) and not body.decisions[name].iterations


def has_own_calendar(model: Model, function: Function) -> bool:
    """Return whether `function` has a calendar with the name of another one in `model`."""
    return any(model.calendars.get(k, x) != x for k, x in function.model.calendars.items())


def list_holiday_rows(calendar: Calendar) -> list[list[str]]:
    return [["holiday"], *([str(holiday)] for holiday in calendar.holidays)]


def build_spec_keys(
    model: Model, expect: Sequence[Expectation], storage: SpecStorage
) -> dict[str, Any]:
    """Return the spec's keys, and add to `storage` the rows that they name."""
    decimal = storage.conventions.decimal
    declarations = declare_inputs(model, decimal) | declare_results(model)
    if model.linked:
        outcome_keys = {"outcome": _unwrap_single([*model.final])}
        entries = {
            name: _build_decision_keys(model, decision, storage)
            for name, decision in model.decisions.items()
        }
    else:  # The keys of the only decision are the spec's own, and its results go by their headings.
        (ruleset,) = model.rulesets
        outcome_keys, entries = _build_table_keys(model, ruleset, storage, None), {}
        headings = get_outcome_headings(model, ruleset)
        for result, heading in zip(ruleset.results, headings, strict=True):
            declarations[heading] = declarations.pop(result.name)
    bodies = [model, *(x.model for x in model.functions.values() if not storage.find_spec(x))]
    has_unknown_blank = any(x.unknown == "blank" for body in bodies for x in body.attributes)
    calendars = {**body.calendars for body in bodies}
    spec = {
        "name": model.name,
        "title": model.title,
        **drop_empty(version=model.version, source=model.citation, package=model.package),
        "language": None if model.language == "en" else model.language,
        **outcome_keys,
        "unknown": "blank" if has_unknown_blank else None,
        **asdict(storage.conventions),
        "attributes": declarations,
        **drop_empty(
            calendars={name: _build_calendar_keys(x, storage) for name, x in calendars.items()},
            functions={n: _build_function_keys(x, storage) for n, x in model.functions.items()},
            preconditions=_list_preconditions(model),
            decisions=entries,
        ),
        **_build_check_keys(model, expect, storage),
        **_build_measure_keys(model),
    }
    return {key: value for key, value in spec.items() if value is not None}


def _build_measure_keys(model: Model) -> dict[str, Any]:
    """Return the keys with which `measure` weighs rows as `model` was measured or learned."""
    origins = (x.origin for x in model.rulesets if isinstance(x.origin, LearnedOrigin))
    if (rows := model.measurement or next(origins, None)) is None:
        return {}
    return drop_empty(measure_weight=rows.weight, measure_count=rows.count)


def _build_calendar_keys(calendar: Calendar, storage: SpecStorage) -> dict[str, Any]:
    return {"weekend": [*calendar.weekend] or "none", "holidays": storage.add_holidays(calendar)}


def _build_function_keys(function: Function, storage: SpecStorage) -> dict[str, Any]:
    model, wording = function.model, drop_empty(title=function.label, note=function.note)
    if file := storage.find_spec(function):
        return {"model": file} | wording
    results = declare_results(model)

    def build_keys(decision: Decision) -> dict[str, Any]:
        names = headings = [x.name for x in decision.results if x.name in results]
        if isinstance(decision, RuleSet):  # Under a table, its results go by their headings.
            headings = get_outcome_headings(model, decision)
        attributes = dict(zip(headings, map(results.get, names), strict=True))
        own_wording = wording if _is_one_decision(function) else {}
        keys = _build_decision_keys(model, decision, storage, function)
        return keys | own_wording | {"attributes": attributes}

    decisions = {name: build_keys(decision) for name, decision in model.decisions.items()}
    body = {"decisions": decisions, "outcome": _unwrap_single([*model.final])} | wording
    return {
        "parameters": declare_inputs(model, storage.conventions.decimal),
        **(decisions[function.name] if _is_one_decision(function) else body),
        **drop_empty(preconditions=_list_preconditions(model)),
        **_build_check_keys(model, function.expect, storage),
    }


def _list_preconditions(model: Model) -> list[dict[str, str]]:
    """Return the entries, among them the one that each optional record implies."""
    return [
        {"formula": _escape_formula(x.formula.text)} | drop_empty(note=x.note or x.problem)
        for x in model.preconditions
    ]


def _build_check_keys(
    model: Model, expect: Sequence[Expectation], storage: SpecStorage
) -> dict[str, Any]:
    return drop_empty(
        require=[_build_requirement_keys(model, x, storage.formatter) for x in model.requirements],
        expect=[_build_case_keys(model, case, storage.conventions.decimal) for case in expect],
    )


def _build_decision_keys(
    model: Model, decision: Decision, storage: SpecStorage, function: Function | None = None
) -> dict[str, Any]:
    keys = drop_empty(for_each=decision.for_each)
    if isinstance(body := decision.innermost, RuleSet):
        keys |= _build_table_keys(model, body, storage, function)
    else:
        keys["formula"] = _escape_formula(body.formulas[0].text)
        if body.has_fields and (places := body.formulas[0].canonical_form[1]) is not None:
            keys["places"] = places
    return keys | drop_empty(title=decision.label, note=decision.note)


def _build_table_keys(
    model: Model, ruleset: RuleSet, storage: SpecStorage, function: Function | None
) -> dict[str, Any]:
    default, scale = get_default_rule(ruleset), get_marginal_scale(ruleset)
    is_learned = isinstance(ruleset.origin, LearnedOrigin) or ruleset.origin.examples_digest
    is_scorecard = is_learned and ruleset.hit_policy == "sum"
    return drop_empty(
        table=storage.add_table(model, ruleset, function),
        outcome=_unwrap_single(get_outcome_headings(model, ruleset)),
        hit_policy=ruleset.hit_policy,
        marginal=scale and scale.name,
        per=scale and scale.per,
        lower_limit=scale and "boundary",
        default=default and _unwrap_single(storage.formatter.format_labels(default)),
        gaps=ruleset.gaps if ruleset.gaps == "blank" or ruleset.rejects_gaps else None,
        **(infer_band_keys(ruleset) if is_scorecard else {}),
        examples_digest=ruleset.origin.examples_digest,
    )


def _escape_formula(text: str) -> str:
    return f"= {text}" if text in YAML_NULLS else text


def _unwrap_single(items: list[str]) -> str | list[str]:
    return items[0] if len(items) == 1 else items


def _build_requirement_keys(
    model: Model, requirement: Requirement, formatter: CellFormatter
) -> dict[str, Any]:
    headings = {name: heading for heading, name in model.columns.items()}

    def format_cells(conditions: Sequence[Condition]) -> dict[str, str]:
        cells = map(formatter.format_condition, conditions)
        return {headings.get(name, name): cell for name, cell in cells}

    common = drop_empty(note=requirement.note)
    if requirement.up_to is not None:
        common["up_to"] = requirement.up_to
    if isinstance(requirement, Implication):
        when, then = format_cells(requirement.when), format_cells(requirement.then)
        return drop_empty(for_each=requirement.for_each, when=when, then=then) | common
    key, result = "never_lowers" if requirement.rising else "never_raises", requirement.result.name
    keys = {"higher": requirement.higher.name, key: headings.get(result, result)}
    return keys | common


def _build_case_keys(model: Model, case: Expectation, decimal: str | None) -> dict[str, Any]:
    """Return an expected case, without the inputs and the fields that the rules do not use."""

    def format_value(shape: Shape, value: Any) -> Any:
        if isinstance(shape, ListShape) and isinstance(value, list | tuple):
            return [format_value(shape.item, item) for item in value]
        if isinstance(shape, RecordShape) and isinstance(value, Mapping | tuple):
            if not isinstance(value, Mapping):
                value = dict(zip(shape.fields, value, strict=True))
            return {key: format_value(field, value[key]) for key, field in shape.fields.items()}
        return value if isinstance(value, Mapping | list) else to_text(value, decimal)

    headings = {name: heading for heading, name in model.columns.items()}
    inputs = {
        name: format_value(model.shapes.get(name, name), value)
        for name, value in case.record.items()
        if name in model.by_name or name in model.shapes
    }
    results = {
        headings.get(name, name): format_value(model.get_shape(name), value)
        for name, value in case.results.items()
    }
    refusal = {"invalid": "true"} if case.expects_refusal else {}
    return drop_empty(id=case.id) | inputs | results | refusal
