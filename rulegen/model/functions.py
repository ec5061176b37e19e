"""A function that a spec defines, which is a model whose inputs are the parameters."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from msgspec.structs import replace

from rulegen.datatypes.shapes import RecordShape, Shape
from rulegen.expr.denominators import Denominator
from rulegen.expr.ir import Intrinsic
from rulegen.expr.rewriting import can_refuse
from rulegen.expr.scopes.functions import UserFunction
from rulegen.expr.typed_ast import StaticType
from rulegen.model.expectation import Expectation
lazy from rulegen.model.model import Model

_CALL_DEPTH = 4
"""A call takes about as many stack frames as this many levels of a term."""


class Call(NamedTuple):
    function: Function
    values: Mapping[str, Any]
    """Its arguments and its results."""


_RECORDED_CALLS: ContextVar[list[Call] | None] = ContextVar("recorded_calls", default=None)


@contextmanager
def record_calls() -> Iterator[list[Call]]:
    """Collect the calls that return within the block, without those that they make in turn."""
    calls: list[Call] = []
    token = _RECORDED_CALLS.set(calls)
    try:
        yield calls
    finally:
        _RECORDED_CALLS.reset(token)


class Function(UserFunction):
    """A call does not check its arguments: the build proves that `model` accepts each."""

    def __init__(
        self,
        name: str,
        model: Model,
        label: str = "",
        note: str = "",
        expect: Sequence[Expectation] = (),
    ) -> None:
        self.name, self.model, self.label, self.note = name, model, label, note
        self.expect = expect
        """Its own cases, for the exports. A model file has none."""
        self.parameters = {key: model.shapes.get(key, key) for key in model.inputs}
        self.input_types = model.input_types
        self.result = _get_result_shape(model)
        self.result_types = {key: _get_result_type(model, key) for key in model.final_results}
        self.can_refuse = _can_refuse(model)
        self.call_count = count_calls(model)
        self.depth = _CALL_DEPTH + max((term.depth for term in model.terms), default=0)

    @property
    def title(self) -> str:
        return self.label or self.name

    def evaluate(self, arguments: Sequence[Any]) -> Mapping[str, Any]:
        values = dict(zip(self.input_types, arguments, strict=True))
        if (calls := _RECORDED_CALLS.get()) is None:
            self.model.run_decisions(values)
        else:
            with record_calls():
                self.model.run_decisions(values)
            calls.append(Call(self, values))
        return values

    def __eq__(self, other: object) -> bool:
        """Terms that call functions are equal if those decide alike."""
        return isinstance(other, Function) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[Any, ...]:
        return self.name, self.model.fingerprint, *self.input_types

    def __repr__(self) -> str:
        return f"<Function {self.name}({', '.join(self.parameters)})>"


def count_calls(model: Model) -> int:
    """Return the distinct calls in `model`, and those within each function."""
    nodes = (*term.walk() for term in model.terms)
    calls = {(x.value.function, x.operands) for x in nodes if x.operator is Intrinsic.CALL}
    return sum(1 + function.call_count for function, _ in calls)


def _can_refuse(model: Model) -> bool:
    has_gaps = any(ruleset.rejects_gaps for ruleset in model.rulesets)
    return bool(model.preconditions) or has_gaps or any(map(can_refuse, model.terms))


def _get_result_shape(model: Model) -> Shape:
    shapes = {name: model.get_shape(name) for name in model.final}
    if len(shapes) == 1:
        return shapes[model.final[0]]
    return RecordShape(name=model.name, fields=shapes)


def _get_result_type(model: Model, name: str) -> StaticType:
    """Return the type of the result `name`, with no denominator that a caller cannot compute."""
    kind = model.static_types[name]
    is_visible = all(used in model.input_types for used in kind.denominator.term.names)
    return kind if is_visible else replace(kind, denominator=Denominator())
