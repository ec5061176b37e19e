"""Gives a DMN table the keys and the rows of a rulegen table."""

import re
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from rulegen.data.cells.scalars import fold_text, is_missing
from rulegen.datatypes import cell_syntax as cells
from rulegen.datatypes.durations import DurationType
from rulegen.datatypes.types import DATE, NUMBER, TEXT
from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import NULL, is_null, make_literal
from rulegen.frontend.dmn.datatypes.declarations import is_enumeration, read_extension_keys
from rulegen.frontend.dmn.decision_tables.cells import CellWriter, format_unquoted, get_constant
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import Column, TableStep
from rulegen.frontend.lint.table_columns import find_bound_pair
from rulegen.frontend.loading.yaml_document import YamlSequence

_MAX_ID_LENGTH = 24
"""An id that is longer is some editor's UUID, which goes into the rule's note."""


def build_table_keys(step: TableStep, writer: CellWriter) -> dict[str, Any]:
    order, hit_policy = _order_rules(step)
    columns = {column.name: _format_conditions(step, column, writer) for column in step.inputs}
    _mark_exact(columns, writer)
    defaults, declared = [], {}
    for output in step.outputs:
        columns[output.name], default = _format_outputs(step, output, writer)
        defaults.append(default)
        _check_aggregated_type(step, output, writer)
        declared[output.name] = _declare_output(step, output, writer, hit_policy)
    taken = {fold_text(name) for name in (*writer.lexer.names, *columns)}
    ids, notes = _read_ids_and_notes(step.rules, bool(step.inputs))
    if step.inputs and (heading := next((x for x in ("id", "rule id") if x not in taken), None)):
        columns = {heading: ids} | columns
    if any(notes) and (heading := next((x for x in ("note", "notes") if x not in taken), None)):
        columns[heading] = notes
    header = [cells.quote(name) if name.startswith('"') else name for name in columns]
    rows = [_create_row(header, step.element)]
    rows += (_create_row([column[i] for column in columns.values()], step.rules[i]) for i in order)
    keys: dict[str, Any] = {"table": rows, "outcome": [*declared], "hit_policy": hit_policy}
    if has_default(step):
        keys["default"] = defaults
    if any(re.search(r"\d\.\d{3}(?!\d)", cell) for row in (*rows, defaults) for cell in row):
        keys["decimal"] = "."
    if gaps := step.element.get_own("gaps"):
        keys["gaps"] = gaps
    return keys | {"attributes": declared}


def has_default(step: TableStep) -> bool:
    """Whether the table needs a `default`. With no rule, DMN's sum is null, and rulegen's is 0."""
    defaults = [output.default.syntax for output in step.outputs if output.default]
    if step.hit_policy not in {"sum", "count"}:
        return bool(defaults)
    if defaults == [make_literal(0.0)] or (step.has_unconditional_rule and not defaults):
        return False
    return step.hit_policy == "sum"


def _check_aggregated_type(step: TableStep, output: Column, writer: CellWriter) -> None:
    """Refuse an `output` of a type that the aggregation of `step` cannot take."""
    type = writer.types.infer_output(output) or NUMBER
    is_valid = type.is_numeric if step.hit_policy == "sum" else type.is_ordered
    if step.hit_policy in {"sum", "min", "max"} and not is_valid:
        problem = f"{step.hit_policy.upper()} cannot aggregate outputs of type {type.name}"
        remedy = "Write numbers there, or remove the table's `aggregation`."
        raise RulegenError(problem, remedy, output.element.location)


def _create_row(texts: Sequence[str], element: Element) -> YamlSequence:
    row = YamlSequence(texts)
    row.line = element.location.line or 0
    return row


def _format_conditions(step: TableStep, column: Column, writer: CellWriter) -> list[str]:
    format_cell = cache(partial(writer.format_condition, column.name))
    texts = ["any"] * len(column.cells)
    for i, cell in enumerate(column.cells):
        if cell:
            with writer.graph.collect_errors(step.name, cell.location):
                texts[i] = format_cell(cell.syntax)
    return texts


def _mark_exact(columns: dict[str, list[str]], writer: CellWriter) -> None:
    """Put `=` before plain numbers and dates, if they could be taken for the ends of ranges."""
    types = {name: writer.types.known[name] for name in columns if name in writer.types.known}
    if find_bound_pair({name: columns[name] for name in types}, types, types):
        for name in (name for name in types if types[name] in {NUMBER, DATE}):
            columns[name] = [re.sub(r"^(?=-?\d)", "= ", cell) for cell in columns[name]]


def _format_outputs(step: TableStep, output: Column, writer: CellWriter) -> tuple[list[str], str]:
    """Return the cells of an output, and its default."""
    type, texts = writer.types.infer_output(output), []
    for cell in (*output.cells, output.default):
        syntax = cell.syntax if cell else NULL
        if cell:
            with writer.graph.collect_errors(step.name, cell.location):
                writer.types.require(syntax, type, output.name)
        texts.append(writer.format_output(writer.remove_rounding(syntax, output.element)))
    return texts[:-1], texts[-1]


def _get_allowed_values(output: Column) -> list[Any]:
    """Return an output's allowed values, highest priority first, with None for null."""
    if not output.allowed or not is_enumeration(output.allowed.syntax):
        return []
    return [*dict.fromkeys(map(get_constant, output.allowed.syntax.operands))]


def _can_declare(output: Column) -> bool:
    """Whether `values` can hold an output's list, and every cell is among them."""
    values = [value for value in _get_allowed_values(output) if value is not None]
    if not values or any(map(_is_keyword, values)):
        return False
    return all(is_null(x) or get_constant(x) in values for x in output.expressions)


def _is_keyword(value: object) -> bool:
    return isinstance(value, bool) or (isinstance(value, str) and is_missing(value))


def _declare_output(
    step: TableStep, output: Column, writer: CellWriter, hit_policy: str
) -> dict[str, Any]:
    type = writer.types.infer_output(output)
    if hit_policy == "count" and type is TEXT:  # The type would be taken for that of the count.
        return {}
    if isinstance(type, DurationType):  # Only its formulas can give it that type.
        type = None
    keys: dict[str, Any] = {"type": type.name} if type else {}
    if _can_declare(output) and (hit_policy == "priority" or type is TEXT):
        keys["values"] = [format_unquoted(x) for x in _get_allowed_values(output) if x is not None]
        keys |= {"type": "category"} if type is TEXT else {}
    if step.outputs[1:] and (label := output.element.get("label")) not in {"", output.name}:
        keys["label"] = label
    return keys | read_extension_keys(output.element, keys.get("type"))


def _order_rules(step: TableStep) -> tuple[list[int], str]:
    """Return the order of the rules, and the hit policy that then decides as DMN does."""
    order = [*range(len(step.rules))]
    if step.hit_policy not in {"priority", "output order"}:
        return order, step.hit_policy
    if not (ranked := [output for output in step.outputs if _get_allowed_values(output)]):
        problem = f"{step.hit_policy.upper()} needs an output that lists its values"
        raise RulegenError(problem, "List them, highest priority first.", step.element.location)
    ranks: list[list[int]] = [[] for _ in order]
    for output in ranked:
        listed = [*_get_allowed_values(output), None]
        for rank, cell in zip(ranks, filter(None, output.cells), strict=True):
            value = get_constant(cell.syntax)
            if value not in listed or (value is None and not is_null(cell.syntax)):
                problem = "this output has no priority, as it is not among the listed values"
                raise RulegenError(problem, "Write one of them.", cell.location)
            rank.append(listed.index(value))
    are_ranked = (_can_declare(x) and None not in _get_allowed_values(x)[:-1] for x in ranked)
    if step.hit_policy == "priority" and all(are_ranked):
        return order, "priority"
    return sorted(order, key=ranks.__getitem__), "collect" if step.returns_list else "first"


def _read_ids_and_notes(rules: Sequence[Element], has_inputs: bool) -> tuple[list[str], list[str]]:
    """Return the ids and notes of `rules`. Unless `has_inputs`, ids would be read as an input."""
    rule_ids = [rule.get_own("id") or rule.get("id") for rule in rules]
    short = all(rule.get_own("id") or len(rule.get("id")) <= _MAX_ID_LENGTH for rule in rules)
    usable = has_inputs and short and len({*rule_ids}) == len(rule_ids)
    ids, notes = [], []
    for number, (rule, id) in enumerate(zip(rules, rule_ids, strict=True), 1):
        texts = [rule.find_description()]
        texts += (entry.find_text("text") for entry in rule.find_all("annotationEntry"))
        annotation = "; ".join(dict.fromkeys(" ".join(text.split()) for text in texts if text))
        notes.append(_quote_if_ambiguous(annotation))
        ids.append(_quote_if_ambiguous(id) if id and usable else f"R{number}")
    return ids, notes


def _quote_if_ambiguous(text: str) -> str:
    """Return an id or a note so that it cannot be taken for a condition."""
    is_prose = text[:1].isalpha() and not re.search(r"\.\.|^not|^any$|^\w+(, ?\w+)+$", text)
    return text if is_prose or not text else cells.quote(text)
