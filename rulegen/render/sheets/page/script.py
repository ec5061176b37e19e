"""The data that the page's script reads: a model's decisions, tests and tree."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from rulegen.analysis.verbalizer import get_item_noun, verbalize_condition
from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.formatting import describe_domain, localize_value
from rulegen.expr.comparison import list_operand_names
from rulegen.language import _
from rulegen.model import Decision, Model, MultiHit, SingleHit, Split
from rulegen.model.rules.tree import iter_nodes
from rulegen.render.diagram.layout import Drawing
from rulegen.render.sheets.page.form import encode_case
from rulegen.render.sheets.page.probes import Operand
from rulegen.render.sheets.sections.inputs import get_declared_input
from rulegen.render.sheets.sections.lookups import is_tabulated
from rulegen.text import escape_controls

_AGGREGATES = {"sum", "min", "max"}


def format_page_data(
    model: Model,
    table: SingleHit | None,
    drawing: Drawing | None,
    case: Mapping[str, Any],
    operands: Mapping[str, Mapping[str, Operand]],
) -> str:
    """Return the statement that defines `PAGE`.

    The page shows the path of a case through `table`: on `drawing`, or else in a folded tree.
    Its form starts from `case`, and reads what each decision tests from `operands`.
    """
    tests = _TestTable()
    final = {model.owners[name].name: i for i, name in enumerate(model.final, 1)}
    data: dict[str, Any] = {"plain": table is not None}
    data["tree"] = (
        _encode_tree(table, tests) if table and not (drawing or is_tabulated(table)) else None
    )
    data["drawn"] = [
        [tests.add_test(model.by_name[name], values) for name, values in mark.node.tests.items()]
        for mark in (drawing.marks if table and drawing else ())
    ]
    data["decisions"] = [
        {
            "name": name,
            "title": escape_controls(decision.title),
            "final": final.get(name, 0),
            "parts": isinstance(body := decision.innermost, MultiHit)
            and body.hit_policy in _AGGREGATES,
            "isExtremum": isinstance(body, MultiHit) and body.hit_policy in {"min", "max"},
            "operands": [*operands[name].items()],
            "nouns": [get_item_noun(model, loop.source) for loop in decision.iterations],
            "ids": [rule.id for rule in decision.rules],
            "tests": tests.add_rule_tests(decision),
        }
        for name, decision in model.decisions.items()
    ]
    data["tests"] = [_encode_test(*condition) for condition in tests.conditions]
    data["testWords"] = [attribute.describe(values) for attribute, values in tests.conditions]
    data["testOperands"] = [
        list_operand_names(attribute) for attribute, _values in tests.conditions
    ]
    data["domains"] = [_encode_domain(get_declared_input(model, name)) for name in model.by_name]
    data["required"] = sorted(model.required_fields)
    data["start"] = [*encode_case(model, case).items()] if model.shapes else None
    data["preconditions"] = [*_iter_precondition_messages(model)]
    data["inputs"] = [*model.by_name]
    data["comma"] = model.conventions.decimal == ","
    data["words"] = _translate_messages()
    text = json.dumps(data, separators=(",", ":"), default=lambda moment: moment.isoformat())
    return f"const PAGE = {text};".replace("<", "\\u003c")  # A `<` could close the script.


class _TestTable:
    """Assigns an index to each distinct condition, as a long table has few of them."""

    def __init__(self) -> None:
        self.indexes: dict[tuple[str, str, ValueSet], int] = {}
        self.conditions: list[tuple[Attribute, ValueSet]] = []

    def add_test(self, attribute: Attribute, values: ValueSet, loop: str = "") -> int:
        """Return the index of the test. A name can mean another variable in each list `loop`."""
        index = self.indexes.setdefault((loop, attribute.name, values), len(self.indexes))
        if index == len(self.conditions):
            self.conditions.append((attribute, values))
        return index

    def add_rule_tests(self, decision: Decision) -> list[list[int]]:
        """Return each rule's test indexes, or none for a lookup, whose keys are searched."""
        if is_tabulated(decision.innermost):
            return []
        return [
            [self.add_test(x.attribute, x.values, decision.for_each) for x in rule.conditions]
            for rule in decision.rules
        ]


def _encode_test(attribute: Attribute, values: ValueSet) -> list[Any]:
    """Return the column, whether a blank passes, and what else does: spans of limits, or values."""
    values &= attribute.domain
    if not attribute.is_enumerated:
        return [attribute.name, values.blank, [*attribute.iter_limits(values)]]
    negated = len(attribute.choices) in values
    listed = (attribute.domain - values if negated else values).list_indexes()
    return [attribute.name, values.blank, [attribute.choices[code] for code in listed], negated]


def _encode_tree(ruleset: SingleHit, tests: _TestTable) -> list[list[list[int]]]:
    """Return each node, from the root: its branches' tests and nodes, or no tests and its rules.

    A gap is the rule -1.
    """
    order = [*iter_nodes(ruleset.tree)]
    rule_indexes = {rule.id: i for i, rule in enumerate(ruleset.rules)}
    encoded: list[list[list[int]]] = [[]] * len(order)
    pending: list[int] = []
    for index, node in reversed([*enumerate(order)]):
        if isinstance(node, Split):
            attribute = ruleset.by_name[node.attribute]
            branches = [tests.add_test(attribute, values) for values in node.values]
            encoded[index] = [branches, [pending.pop() for _branch in branches]]
        else:
            indexes = [rule_indexes[rule.id] for rule in node.rules]
            encoded[index] = [[], [*indexes, -1] if node.gap else indexes]
        pending.append(index)
    return encoded


def _encode_domain(attribute: Attribute) -> tuple[str, str]:
    """Return the title of `attribute` and its valid values, for an error message."""
    values = describe_domain(attribute) + attribute.type.input_pattern
    return escape_controls(attribute.title), values


def _iter_precondition_messages(model: Model) -> Iterator[tuple[str, str]]:
    """Yield the code's error message for each precondition, and the sentence that replaces it."""
    for part in model.bodies:
        for precondition in part.preconditions:
            words = _(
                "It must hold that {test}.", test=verbalize_condition(part, precondition.formula)
            )
            yield precondition.message, f"{words} {escape_controls(precondition.note)}".strip()


def _translate_messages() -> dict[str, str]:
    """Return the script's messages in the current locale. The script substitutes their fields."""
    return {
        "blank": localize_value(None),
        "true": localize_value(True),
        "false": localize_value(False),
        "none": _("(none)"),
        "and": _("; "),
        "invalid": _("Check the form. No decision was made."),
        "mustBe": _("{name} must be {values}."),
        "mustHave": _("{name} must have {items}."),
        "item": _("{item} {n}"),
        "within": _("{inner} of {outer}"),
        "remove": _("Remove {item}"),
        "grouped": _("Write it without grouping, as 48000."),
        "ignored": _("A marked field is not valid, and is left out of the filter."),
        "gap": _("No rule covers this case, so no decision was made."),
        "otherwise": _("No other rule applies first."),
        "rule": _("Rule {id}"),
        "notMet": _("Not met: {condition} (here {values})"),
        "overridden": _("No condition fails, but it is overridden by {rules}."),
        "applies": _("It applies to this case."),
        "unanswered": _("That decision was not made for this case."),
        "andMore": _("... and more"),
        "path": _("Path in the tree"),
        "copied": _("The link is copied."),
        "noRule": _("no rule"),
        "if": _("if {test}"),
        "elseIf": _("else if {test}"),
        "else": _("else"),
        "more": _("{n} more branches"),
        "shown": _("Showing {shown} of {all} rules."),
    }
