"""Finds the item that an example is about, and describes the example."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rulegen.datatypes.formatting import format_record
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import IrExpression
from rulegen.expr.scopes.iteration import Iteration, iter_items
from rulegen.model import Model
from rulegen.text import escape_controls


class Item(NamedTuple):
    path: str
    """As in `orders[0].lines[2]`. It is empty outside any `for_each`."""
    values: Mapping[str, Any]
    """All the variables that a body sees for it."""

    def describe(self, names: Iterable[str]) -> str:
        """Return the values of `names`, and the path."""
        text = format_record({name: self.values[name] for name in names})
        return f"{text} in {escape_controls(self.path)}" if text and self.path else text


def find_item(
    iterations: Sequence[Iteration], values: Mapping[str, Any], condition: IrExpression
) -> Item | None:
    """Return the first item that meets `condition`, given the `values` outside `iterations`."""
    items = (Item(*pair) for pair in iter_items(iterations, values))
    return next((x for x in items if not iterations or evaluate(condition, x.values)), None)


def describe_inputs(model: Model, record: Mapping[str, Any]) -> str:
    """Return those inputs in `record` that `model` uses."""
    return format_record({name: record[name] for name in model.input_shapes})
