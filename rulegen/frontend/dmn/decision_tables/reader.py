"""Reads a decision table as a step. An input that is more than a name becomes a step before it."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from rulegen.data import limits
from rulegen.data.cells.scalars import clean_text, quote
from rulegen.datatypes.formatting import format_count
from rulegen.datatypes.types import TEXT, DataType
from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import AstNode, flatten_tests
from rulegen.expr.type_checker import infer_type
from rulegen.frontend.dmn.datatypes.items import Item, resolve_type_ref
from rulegen.frontend.dmn.decision_tables.hit_policies import add_table
from rulegen.frontend.dmn.decision_tables.lists import add_indexed_table, split_input
from rulegen.frontend.dmn.feel.expressions import read_scalar, read_unary_tests
from rulegen.frontend.dmn.feel.scope import FeelScope
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import (
    SUBJECT,
    Column,
    Entry,
    TableStep,
    Value,
    create_unsupported_error,
)

_HIT_POLICIES = {
    **{name.upper(): name for name in ("unique", "first", "priority", "any", "collect")},
    **{f"COLLECT {name.upper()}": name for name in ("sum", "count", "min", "max")},
    "RULE ORDER": "collect",
    "OUTPUT ORDER": "output order",
}
_MAX_NAME_LENGTH = 60


def read_table(scope: FeelScope, table: Element, name: str, result: Item) -> Value:
    """Add `table` to the graph and return its value, whose declared type is `result`."""
    inputs, outputs, rules = map(table.find_all, ("input", "output", "rule"))
    dmn_hit_policy = _read_hit_policy(table, outputs)
    hit_policy = _HIT_POLICIES[dmn_hit_policy]
    _check_shape(table, inputs, outputs, rules)
    if not (result.type or result.components):
        result = resolve_type_ref(scope.dmn_file, table)
    output_entries = zip(*(rule.find_all("outputEntry") for rule in rules), strict=True)
    if hit_policy in {"sum", "count"}:  # The declared type is that of the total.
        result = Item()
    output_columns = [
        _read_output(scope, column, cells, "" if outputs[1:] else name, result)
        for column, cells in zip(outputs, output_entries, strict=True)
    ]
    taken_names = [column.name for column in output_columns]
    if len({*taken_names}) < len(taken_names) or not all(taken_names):
        remedy = "Give each a name of its own."
        raise RulegenError("the outputs do not have distinct names", remedy, table.location)
    input_entries = zip(*(rule.find_all("inputEntry") for rule in rules), strict=True)
    columns: list[Column] = []
    for column, cells in zip(inputs, input_entries, strict=True):
        taken = [*taken_names, *(column.name for column in columns)]
        columns += _read_input(scope, column, cells, taken)
    step = TableStep(
        name=name,
        element=table,
        hit_policy=hit_policy,
        inputs=tuple(columns),
        outputs=tuple(output_columns),
        rules=tuple(rules),
    )
    computed = {x.syntax for x in step.entries if x.syntax.operator != "constant"}
    if any(map(scope.graph.shapes.find_free_locals, computed)):
        raise create_unsupported_error("a decision table within a loop or a filter")
    return add_indexed_table(
        scope, step, lambda x: add_table(scope.graph, x, scope.dmn_file.engine, dmn_hit_policy)
    )


def _read_hit_policy(table: Element, outputs: Sequence[Element]) -> str:
    hit_policy = table.get("hitPolicy").replace("_", " ") or "UNIQUE"
    if hit_policy == "COLLECT" and table.get("aggregation"):
        hit_policy += f" {table.get('aggregation')}"
        if outputs[1:]:
            problem = f"{quote(hit_policy)} needs one output, and this table has {len(outputs)}"
            raise RulegenError(problem, "Split the table, as DMN requires.", table.location)
    if hit_policy not in _HIT_POLICIES:
        remedy = f"They are {', '.join(_HIT_POLICIES)}."
        raise RulegenError(f"there is no hit policy {quote(hit_policy)}", remedy, table.location)
    return hit_policy


def _check_shape(
    table: Element, inputs: Sequence[Element], outputs: Sequence[Element], rules: Sequence[Element]
) -> None:
    limits.TABLE_ROWS.check(len(rules), table.location)
    if not rules or not outputs:
        missing = "output" if rules else "rule"
        raise RulegenError(f"the table has no {missing}", "Add one.", table.location)
    for number, rule in enumerate(rules, 1):
        for side, columns in (("input", inputs), ("output", outputs)):
            if (cell_count := len(rule.find_all(f"{side}Entry"))) != len(columns):
                actual = format_count(cell_count, f"{side} cell")
                problem = f"rule {number} has {actual}, not {len(columns)}"
                raise RulegenError(problem, "Give it a cell for each column.", rule.location)


def read_allowed_values(scope: FeelScope, element: Element | None) -> Entry | None:
    if element is None or element.find_text("text") in {"", "-"}:
        return None
    return Entry(read_unary_tests(scope, element), element.location)


def _read_output(
    scope: FeelScope, output: Element, cells: Sequence[Element], name: str, result: Item
) -> Column:
    key = output.get("name") or output.get("label")
    declared = result if name else result.get_component(key) if key in result.components else Item()
    item = resolve_type_ref(scope.dmn_file, output)
    allowed = read_allowed_values(scope, output.find("outputValues"))
    allowed = allowed or read_allowed_values(scope, item.allowed or declared.allowed)
    entries, default = tuple(_read_output_entries(scope, cells)), None
    if (element := output.find("defaultOutputEntry")) and element.find_text("text"):
        default = Entry(read_scalar(scope, element), element.location)
    name = name or clean_text(output.get_own("name") or key)
    type = _choose_column_type(scope, item.type, entries) or declared.type
    return Column(name, output, type, allowed, entries, default)


def _choose_column_type(
    scope: FeelScope, declared: DataType | None, entries: Iterable[Entry | None]
) -> DataType | None:
    """Return the `declared` type of a column, unless the engine ignores it and the cells differ."""
    if not declared or not scope.dmn_file.engine.ignores_column_types:
        return declared
    cells = dict.fromkeys(entry.syntax for entry in entries if entry)
    tests = (test for test in flatten_tests(*cells) if "?" not in test.names)
    tests = (*(test.operands if test.operator == "not" else [test]) for test in tests)
    types = {infer_type(scope.graph.shapes.get(test), {}) for test in tests} - {None}
    # A new column is a `string`, so that type says nothing by itself.
    return declared if declared.base_type in types or not (types or declared is TEXT) else None


def _read_output_entries(scope: FeelScope, cells: Sequence[Element]) -> Iterator[Entry]:
    constants: dict[tuple[str, str], AstNode] = {}
    for cell in cells:
        key = (text := cell.find_text("text")), cell.get("expressionLanguage")
        if (value := constants.get(key) or read_scalar(scope, cell)).operator == "constant":
            constants[key] = value
        yield Entry(value, cell.location, is_empty=not text)


def _read_input(
    scope: FeelScope, column: Element, cells: Sequence[Element], taken: Sequence[str]
) -> Iterator[Column]:
    """Yield `column` unless it tests nothing. Its name is none of `taken`."""
    texts = [cell.find_text("text") for cell in cells]
    if {*texts} <= {"", "-"}:
        return
    source = column.find("inputExpression") or column
    engine = scope.dmn_file.engine
    alias = column.get_extension("inputVariable") if engine.has_input_variables else ""
    if not (text := source.find_text("text") or alias):
        problem = "this input has cells, but no expression"
        raise RulegenError(problem, "Name what it tests.", column.location)
    value = read_scalar(scope, source, text)
    aliases = ["?", alias or "cellInput"] if engine.is_camunda else ["?"]
    inner = scope.bind(dict.fromkeys(aliases, SUBJECT))
    parsed: dict[tuple[str, str], AstNode] = {}
    entries: list[Entry | None] = []
    shapes = scope.graph.shapes
    shapes.set_subject(value)
    for cell, cell_text in zip(cells, texts, strict=True):
        key = cell_text, cell.get("expressionLanguage")
        if key not in parsed and cell_text not in {"", "-"}:
            parsed[key] = read_unary_tests(inner, cell)
        entries.append(Entry(parsed[key], cell.location) if key in parsed else None)
    shapes.set_subject(None)
    if shapes.find_free_locals(value):
        raise create_unsupported_error("a decision table within a loop or a filter")
    if shapes.is_composite(value):
        inner = scope.bind(dict.fromkeys(aliases, value))
        if engine.converts_outputs and resolve_type_ref(scope.dmn_file, source).type is TEXT:
            inner = replace(inner, text_list=value if shapes.is_list(value) else None)
        yield from split_input(inner, column, cells, value, column.get("label") or scope.decision)
        return
    type = _choose_column_type(scope, resolve_type_ref(scope.dmn_file, source).type, entries)
    name = value.value if value.operator == "name" else None
    if name is None or name in taken:
        short = " ".join(text.split())
        label = column.get("label") or (f"({short})" if len(short) <= _MAX_NAME_LENGTH else "")
        label = f"{name} (tested)" if name else label or f"{scope.decision} input"
        name = scope.graph.reserve_name(f"{label} (tested)" if label in taken else label)
        scope.graph.add_formula(name, value, source, type)
    allowed = read_allowed_values(scope, column.find("inputValues"))
    yield Column(name, column, type, allowed, tuple(entries))
