"""Refuses what depends on a difference between FEEL's contexts and rulegen's records.

A record has the keys of every context that it can stand for, and a null context is stored as a
record of blanks. Reading a field gives FEEL's answer, but the record as a whole may not.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import NULL, AstNode, is_null, make_name, make_node
from rulegen.frontend.dmn.datatypes.shapes import (
    GraphShapes,
    get_innermost_shape,
    get_item_shape,
    is_list_shape,
    iter_alternatives,
    remove_null,
)
from rulegen.frontend.dmn.feel.list_rewriter import ListRewriter
from rulegen.frontend.dmn.feel.no_match import list_no_match_tests
from rulegen.frontend.dmn.graph import Graph, Step, create_unsupported_error


class Outcome(NamedTuple):
    """The result `step_name`, or the field that `keys` lead to in it or in each of its items."""

    step_name: str
    keys: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return ".".join((self.step_name, *self.keys))


def check_outcome(graph: Graph, outcome: Outcome, rewriter: ListRewriter) -> None:
    """Refuse the file, or each record, for which `outcome` would differ from FEEL's value."""
    shapes, result = graph.shapes, make_name(outcome.step_name)
    shape = shapes.select_path(shapes.get(result), outcome.keys)
    rewriter.types.nested.require_all_fields(shape, "a result")
    if condition := graph.null_conditions.get(outcome.step_name):
        reason = f"Otherwise {outcome.step_name} would be blank, which no list can be."
        rewriter.exclude(condition, reason)
    formula = graph.find_formula(result) or NULL
    tests = [*_iter_null_tests(shapes, result, outcome.keys, formula)]
    tests += [] if outcome.keys else list_no_match_tests(graph, result)
    if not (tests or shapes.has_different_keys(shape)):
        return
    fields = (".".join((outcome.name, *keys)) for keys in _iter_paths(shapes, shape))
    remedy = f"Return one set of keys, or select fields, as in `--outcome '{next(fields)}'`."
    if shapes.has_different_keys(shape):
        raise RulegenError("the contexts in the result have different keys", remedy)
    if location := next(filter(None, map(graph.null_outputs.get, formula.names)), None):
        raise RulegenError("this output is null, and the others are contexts", remedy, location)
    reason = f"Otherwise a record in {outcome.name} would be blank as a whole."
    if [test for test in tests if rewriter.exclude(test, reason)]:
        location = graph.owners[outcome.step_name].element.location
        problem = f"a record is invalid if a context in {quote(outcome.name)} is null"
        graph.notes.append(f"{location}: {problem}. {remedy}")


def _iter_paths(shapes: GraphShapes, shape: AstNode) -> Iterator[tuple[str, ...]]:
    """Yield the keys that lead to each scalar in `shape`."""
    if not (keys := shapes.list_keys(shape := get_innermost_shape(shape))):
        yield ()
    for key in keys:
        yield from ((key, *path) for path in _iter_paths(shapes, shapes.select_field(shape, key)))


def _iter_null_tests(
    shapes: GraphShapes, value: AstNode, keys: Sequence[str], formula: AstNode = NULL
) -> Iterator[AstNode]:
    """Yield the conditions under which the part at `keys` of `value` has a null context.

    `formula` computes `value`. If it has a null condition, that is exact for a record of blanks.
    """
    if is_list_shape(shape := shapes.get(value)):
        item = shapes.add_local("entry", get_item_shape(shape))
        for test in _iter_null_tests(shapes, item, keys):
            yield AstNode("some", (value, test), (item.value,))
        return
    selected = shapes.select_path(shape, keys)
    if not (is_list_shape(selected) or shapes.list_keys(selected)):
        return
    if formula.operator == "nullable":
        yield formula.operands[0]
    elif shapes.is_nullable_record(shape):
        yield make_node("=", value, NULL)
    for key in keys[:1] or shapes.list_keys(shape):
        yield from _iter_null_tests(shapes, AstNode("path", (value,), key), keys[1:])


def check_step(graph: Graph, step: Step, rewriter: ListRewriter) -> None:
    """Refuse `step` if it stores a null list, or cannot tell a null context from an empty one."""
    shapes = graph.shapes
    expressions = {graph.null_conditions.get(step.name, NULL), *(x.syntax for x in step.entries)}
    for node in (*expression.walk() for expression in expressions):
        match node.operator, node.operands:
            case "=" | "!=", [left, right] if NULL in node.operands:
                shape = shapes.get(right if is_null(left) else left)
                records = iter_alternatives(remove_null(shape))
                if shapes.is_nullable_record(shape) and any(
                    _may_be_all_blank(rewriter, x) for x in records
                ):
                    raise RulegenError(
                        "rulegen cannot tell a null context here from one whose entries are null",
                        "Give it an entry that is never null, or keep null out of its list.",
                    )
            case ("list", values) | ("if", [_, *values]) if _has_null_list(shapes, values):
                raise create_unsupported_error("null in place of a list, in a list or a context")


def _may_be_all_blank(rewriter: ListRewriter, shape: AstNode) -> bool:
    """Return whether each scalar in `shape` may be null while each list in it is empty."""
    shapes = rewriter.types.shapes
    if keys := shapes.list_keys(shape):
        return all(_may_be_all_blank(rewriter, shapes.select_field(shape, key)) for key in keys)
    return is_list_shape(shape) or rewriter.has_nullable_scalar(shape)


def _has_null_list(shapes: GraphShapes, values: Sequence[AstNode]) -> bool:
    """Return whether one of `values` has a list where another has null, or lacks the key."""
    records = [
        dict(zip(x.value, x.operands, strict=True)) for x in values if x.operator == "record"
    ]
    return (any(map(is_null, values)) and any(map(shapes.is_list, values))) or any(
        _has_null_list(shapes, [record.get(key, NULL) for record in records])
        for key in {*record for record in records}
    )
