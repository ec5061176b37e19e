"""The inputs and decisions of a query as SMT-LIB symbols, each with the facts that define it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from math import inf
from typing import Any

from rulegen.analysis.reachability import CallTest, build_refusal_term, list_data_types
from rulegen.analysis.smt.decisions import Frame
from rulegen.analysis.smt.inputs import InputEncoder, Layout
from rulegen.analysis.smt.query import (
    ModelInstance,
    QueryContext,
    iter_models,
    list_terms,
    split_key,
)
from rulegen.analysis.smt.smtlib import Facts, format_call, join_operands
from rulegen.analysis.smt.terms import TermEncoder, needs_strings
from rulegen.analysis.smt.theories.strings import SUBSTRING_TESTS
from rulegen.analysis.smt.values import SmtValue
from rulegen.datatypes.types import INTEGER, NUMBER, TEXT, get_scalar_type
from rulegen.expr.ir import FALSE, Intrinsic, IrExpression, negate
from rulegen.expr.scopes.functions import UserFunction
from rulegen.model import Decision, Function, SingleHit


class ModelEncoder(TermEncoder):
    """Declares the symbols of each variable of `context` when a term first uses it."""

    def __init__(
        self, context: QueryContext, layout: Layout, may_be_satisfiable: Callable[[str], bool]
    ) -> None:
        """`may_be_satisfiable` takes a script, and may return True whenever it is unsure."""
        terms = list_terms(context)
        super().__init__(any(map(needs_strings, terms)))
        for part in (*term.walk() for term in terms):
            if part.operator is Intrinsic.CONSTANT and part.type is TEXT:
                self.known_texts[part.value] = None
            elif part.operator in SUBSTRING_TESTS:
                pattern = part.operands[0 if part.operator is Intrinsic.IN else 1]
                if pattern.operator is Intrinsic.CONSTANT and pattern.type is TEXT:
                    self.patterns[part.operator, pattern.value] = None
        for attribute in (*model.variables.values() for model in iter_models(context)):
            self.known_texts |= dict.fromkeys(attribute.values)
        self.context, self._may_be_satisfiable = context, may_be_satisfiable
        self.inputs = InputEncoder(self, context, layout)
        self.lists.max_range_length = layout.max_range_length
        self._instances = {instance.tag: instance for instance in context.instances}
        self._frames = {
            tag: Frame(self, list_data_types(x.model), x.get_key if tag else None)
            for tag, x in self._instances.items()
        }
        self._anchors: dict[tuple[str, str], str] = {}
        self._run_function = cache(self._encode_function)

    def encode_goal(self, term: IrExpression) -> str:
        """Return that `term` holds, and that nothing which it depends on refuses the record."""
        assumptions = []
        for instance in self.context.instances:
            for task in self.context.slice_model(instance, term).schedule:
                if (refusal := build_refusal_term(instance.model, task)) == FALSE:
                    continue
                if isinstance(task, Decision):
                    assumptions.append(self._get_anchor(instance.get_key(task.results[0].name)))
                else:
                    assumptions.append(self.encode(instance.translate(negate(refusal))))
        return format_call("and", self.encode(term), *assumptions)

    def is_possible(self, condition: str) -> bool:
        script = self.symbols.build_script(condition, precise=False, depth=inf)[0]
        return self._may_be_satisfiable(script)

    def declare_variable(self, key: Any) -> None:
        tag, name = split_key(key)
        instance = self._instances.get(tag)
        with self.lists.aggregates.enter_loops(()):
            if instance and name in instance.model.owners:
                self._get_anchor(key)
            elif instance and name in instance.model.input_types:
                self.variables[key] = self.inputs.read_variable(instance, name)
            else:
                self.variables[key] = self.inputs.get_variable(key)

    def _get_anchor(self, key: Any) -> str:
        """Return a true symbol whose facts define the decision of `key`. Declare its results."""
        tag, name = split_key(key)
        instance = self._instances[tag]
        decision = instance.model.owners[name]
        if anchor := self._anchors.get((tag, decision.name)):
            return anchor
        anchor = self._anchors[tag, decision.name] = self.symbols.declare("Bool")
        symbols = []
        if any(kind.is_list for kind in decision.static_types):
            results = self._frames[tag].encode_decision(decision)
        else:
            declare = partial(self.inputs.declare_symbols, facts=Facts([anchor]))
            results = symbols = [*map(declare, decision.static_types)]
            self._refine_results(decision, symbols)
        facts = partial(self._encode_definition, instance, decision, symbols)
        self.symbols.set_facts(anchor, cache(facts))
        keys = (instance.get_key(result.name) for result in decision.results)
        self.variables.update(zip(keys, results, strict=True))
        return anchor

    def _refine_results(self, decision: Decision, symbols: Sequence[SmtValue]) -> None:
        """Record the constants that `symbols` can equal, if `decision` gives only constants."""
        rows: Iterable[Sequence[IrExpression]] = [decision.terms]
        if decision.rules:
            rows = decision.result_terms.values() if isinstance(decision, SingleHit) else ()
        for symbol, terms in zip(symbols, zip(*rows, strict=True), strict=False):
            if all(x.operator is Intrinsic.CONSTANT and x.type.is_numeric for x in terms):
                self.refinements.add_alternatives(symbol.symbol, [*map(self.encode, terms)])

    def _encode_definition(
        self, instance: ModelInstance, decision: Decision, symbols: Sequence[SmtValue]
    ) -> Facts:
        """Return that `decision` does not refuse the record, and gives any `symbols`."""
        frame = self._frames[instance.tag]
        with self.lists.aggregates.enter_loops(()):
            refusal = frame.encode(build_refusal_term(instance.model, decision)).value
            results = frame.encode_decision(decision) if symbols else ()
        equations = (
            "true"
            if result.value is None and result.blank == "false"
            else self.encode_sameness(symbol, result)
            for symbol, result in zip(symbols, results, strict=True)
        )
        return Facts([f"(not {refusal})", *equations])

    # Calls

    def call_function(
        self, function: UserFunction, arguments: Sequence[IrExpression]
    ) -> Mapping[str, SmtValue]:
        values = []
        for argument, kind in zip(arguments, function.input_types.values(), strict=True):
            value = self.encode_nullable(argument)
            if kind.type is INTEGER and get_scalar_type(argument.type) is NUMBER:
                value = self.lists.map_scalars(value, _truncate_number)
            values.append(value)
        return self._run_function(function, tuple(values))

    def _encode_function(
        self, function: Function | CallTest, arguments: tuple[SmtValue, ...]
    ) -> Mapping[str, SmtValue]:
        model, types = function.model, list_data_types(function.model)
        if isinstance(function, CallTest):
            frame = Frame(self, types, self._run_function(function.function, arguments).__getitem__)
            conditions = map(frame.encode, function.list_conditions())
            return {function.name: SmtValue(join_operands("or", (x.value for x in conditions)))}
        values = dict(zip(function.input_types, arguments, strict=True))
        frame = Frame(self, types, values.__getitem__)
        for decision in model.decisions.values():
            names = (result.name for result in decision.results)
            values.update(zip(names, frame.encode_decision(decision), strict=True))
        return values


def _truncate_number(argument: SmtValue) -> SmtValue:
    """Return `argument` as an integer, which it need not be where its call is not reached."""
    return argument._replace(value=argument.value and f"(to_int (* 1.0 {argument.value}))")
