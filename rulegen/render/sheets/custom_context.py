"""A Model as the plain data that users' templates see. docs/sheets.md describes every field.

This is a public interface. It is separate from the Model so that either can change independently,
and so that a template cannot call any of rulegen's methods.
"""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace as Data
from typing import Any

from jinja2 import StrictUndefined

from rulegen.backend.branching import Test, TreeFlattener, build_tests
from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import RecordShape, Shape
from rulegen.datatypes.types import to_json
from rulegen.expr.comparison import Comparison
from rulegen.expr.typed_ast import Formula
from rulegen.model import Decision, FormulaDecision, Model, Result, Rule, RuleSet, SingleHit
from rulegen.model.expectation import Expectation
from rulegen.model.names import make_identifiers
from rulegen.model.quality.provenance import format_citation, format_evidence
from rulegen.render.sheets.sheet import get_sheet


def build_template_context(model: Model, expect: Sequence[Expectation] = ()) -> dict[str, Any]:
    """Return the variables that are passed to every user template."""
    # A template that walks one tree would be wrong for a policy, and must fail rather than write.
    hint = "a policy has no one tree: use the `statements` of each of the `decisions`"
    is_one_tree = model.is_label_table and not model.shapes
    policy = _convert_policy(model)
    return {
        "name": model.name,
        "title": model.title,
        "source": model.source,
        "version": model.version,
        "citation": model.citation,
        "fingerprint": model.fingerprint,
        **policy,
        "functions": [
            Data(name=name, title=x.title, note=x.note, **_convert_policy(x.model))
            for name, x in model.functions.items()
        ],
        "calendars": [
            Data(name=name, weekend=list(x.weekend), holidays=[*map(to_json, x.holidays)])
            for name, x in model.calendars.items()
        ],
        "rules": [*decision.rules for decision in policy["decisions"]],
        "statements": policy["decisions"][0].statements if is_one_tree else StrictUndefined(hint),
        "sheet": get_sheet(model, expect),
    }


def _convert_policy(model: Model) -> dict[str, Any]:
    """Return the variables that a function has too."""
    tested = [*ruleset.attributes for ruleset in model.rulesets]
    columns = (x.name for x in (*model.attributes, *tested) if not isinstance(x, Comparison))
    outcomes = (outcome.name for outcome in model.outcomes)
    names = make_identifiers([*dict.fromkeys((*model.inputs, *outcomes, *model.owners, *columns))])
    attributes = {x.name: _convert_attribute(x, names[x.name]) for x in model.attributes}
    return {
        "inputs": list(model.inputs),
        "attributes": list(attributes.values()),
        "shapes": [_convert_shape(shape, attributes) for shape in model.shapes.values()],
        "preconditions": [Data(formula=str(x.formula), note=x.note) for x in model.preconditions],
        "outcomes": [
            Data(name=o.name, identifier=names[o.name], title=o.title, values=list(o.values))
            for o in model.outcomes
        ],
        "decisions": [_convert_decision(decision, names) for decision in model.decisions.values()],
    }


def _convert_shape(shape: Shape, attributes: Mapping[str, Data]) -> Data:
    if isinstance(shape, str):
        return attributes[shape]
    common = {"name": shape.name, "title": shape.title, "optional": shape.optional}
    if isinstance(shape, RecordShape):
        fields = [_convert_shape(field, attributes) for field in shape.fields.values()]
        return Data(**common, type="record", fields=fields)
    item = _convert_shape(shape.item, attributes)
    return Data(
        **common, type="list", item=item, min_items=shape.min_items, max_items=shape.max_items
    )


def _convert_decision(decision: Decision, identifiers: Mapping[str, str]) -> Data:
    body = decision.innermost
    return Data(
        name=decision.name,
        identifier=identifiers[decision.name],
        title=decision.title,
        note=decision.note,
        for_each=decision.for_each or None,
        uses=list(decision.uses),
        results=[_convert_attribute(x, identifiers[x.name]) for x in decision.results],
        formula=str(body.formula) if isinstance(body, FormulaDecision) else None,
        hit_policy=body.hit_policy if isinstance(body, RuleSet) else None,
        **(_convert_logic(body, identifiers) if isinstance(body, RuleSet) else {"rules": []}),
    )


def _convert_logic(ruleset: RuleSet, identifiers: Mapping[str, str]) -> dict[str, Any]:
    """Return the `rules` of `ruleset`, and its `statements` if one rule decides."""
    attributes = {
        x.name: _convert_attribute(x, identifiers.get(x.name, "")) for x in ruleset.attributes
    }

    def convert_tests(tests: Sequence[Test]) -> list[Data]:
        return [_convert_test(test, attributes[test.attribute.name]) for test in tests]

    def make_if(tests: Sequence[Test], body: list[list[Data]]) -> list[Data]:
        lines = [*statement for statement in body]
        for line in lines:
            line.depth += 1
        return [_make_line("if", convert_tests(tests)), *lines, _make_line("end", [])]

    def make_answer(rules: Sequence[Rule]) -> list[Data]:
        result = rules[0].result if rules else None
        return [_make_line("return", [], result, format_citation(rules))]

    rules = [_convert_rule(x, convert_tests(build_tests(ruleset, x.region))) for x in ruleset.rules]
    if not isinstance(ruleset, SingleHit):
        return {"rules": rules}
    statements = TreeFlattener(ruleset, make_if, make_answer).flatten(ruleset.tree, ruleset.domain)
    return {"rules": rules, "statements": [*lines for lines in statements]}


def _make_line(kind: str, tests: list[Data], result: object = None, comment: str = "") -> Data:
    return Data(kind=kind, depth=0, tests=tests, **_convert_result(result), comment=comment)


def _convert_attribute(attribute: Attribute, identifier: str) -> Data:
    return Data(
        name=attribute.name,
        identifier=identifier,
        title=attribute.title,
        question=attribute.question,
        type=attribute.type.name,
        values=list(attribute.values),
        min=to_json(attribute.min),
        max=to_json(attribute.max),
        excludes_min=attribute.excludes_min,
        excludes_max=attribute.excludes_max,
        optional=attribute.optional,
        unknown=attribute.unknown,
        places=attribute.places,
    )


def _convert_test(test: Test, attribute: Data) -> Data:
    spans = [
        [Data(operator=operator, value=to_json(value)) for operator, value in limits]
        for limits in test.spans
    ]
    members = [to_json(member) for member in test.members]
    return Data(
        attribute=attribute, members=members, spans=spans, negated=test.negated, blank=test.blank
    )


def _convert_rule(rule: Rule, tests: list[Data]) -> Data:
    return Data(
        id=rule.id,
        tests=tests,
        conditions=list(rule.condition_texts),
        **_convert_result(rule.result),
        evidence=format_evidence(rule),
        support=to_json(rule.support),
        confidence=rule.confidence,
        line=rule.line,
        note=rule.note,
    )


def _convert_result(result: object) -> dict[str, Any]:
    values = result.labels if isinstance(result, Result) else [None]
    labels = [Data(formula=str(value)) if isinstance(value, Formula) else value for value in values]
    return {"outcome": labels[0], "outcomes": labels}
