"""Camunda 7's single map of variables.

The map starts with the caller's variables. The engine evaluates the requirements depth first, and
each decision overwrites the variables that its outputs name. An output without a value, because no
rule matched or its entry is empty, leaves its variable unchanged.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from rulegen.data.cells.scalars import clean_text, quote
from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import NULL, AstNode, make_literal, make_node
from rulegen.frontend.dmn.datatypes.items import Item
from rulegen.frontend.dmn.decision_tables.coverage import covers_non_null_inputs
from rulegen.frontend.dmn.decision_tables.hit_policies import AGGREGATIONS
from rulegen.frontend.dmn.files.definitions import Definitions, get_feel_name, get_output_names
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import (
    REFUSED,
    Column,
    Entry,
    Graph,
    Input,
    Names,
    Record,
    TableStep,
    Value,
    get_step_name,
)

_WORD = re.compile(r"\w+")


class _Result(Struct, frozen=True, eq=False):
    """The value of `decision` for one state of the variables."""

    decision: Element
    value: Value


_Writers = tuple[_Result, ...]
"""The results that may have set one variable, in evaluation order."""


class VariableMap:
    """Resolves variables, and adds each decision whose output is read to `used`.

    `read_decision` returns the value of a decision, given the variables that earlier decisions set.
    """

    def __init__(
        self,
        graph: Graph,
        main: Definitions,
        used: set[Element],
        read_decision: Callable[[Definitions, Element, Names], Value],
    ) -> None:
        self._graph, self._used = graph, used
        self._read_decision = read_decision
        self._variable_names = {d: _get_variable_names(d) for d in main.root.find_all("decision")}
        self._names_by_word: dict[str, set[str]] = {}
        for name in (*names for names in self._variable_names.values()):
            if first_word := _WORD.search(name):
                self._names_by_word.setdefault(first_word[0], set()).add(name)
        self._mentioned_names: dict[Element, list[str]] = {}
        self._results: dict[tuple[Element, tuple[tuple[str, _Writers], ...]], _Result] = {}
        self._values: dict[tuple[str, _Writers], Value] = {}

    def evaluate(self, order: Iterable[tuple[Definitions, Element]]) -> dict[Element, Value]:
        """Return the value of each decision when they are evaluated in `order`.

        A decision is read again if an earlier `order` gave it other writers of its variables.
        """
        writers: dict[str, _Writers] = {}
        values = {}
        for dmn_file, decision in order:
            mentioned = self._find_mentioned_names(decision)
            visible = tuple((name, writers[name]) for name in mentioned if name in writers)
            if (result := self._results.get((decision, visible))) is None:
                names = {name: partial(self._resolve, name, results) for name, results in visible}
                result = _Result(decision, self._read_decision(dmn_file, decision, names))
                self._results[decision, visible] = result
            values[decision] = result.value
            for name in self._variable_names.get(decision, ()):
                writers[name] = (*writers.get(name, ()), result)
        return values

    def _find_mentioned_names(self, decision: Element) -> list[str]:
        """Return a superset of the variables that `decision` reads and some decision sets."""
        if decision not in self._mentioned_names:
            source = " ".join(
                element.text if element.tag == "text" else element.get_extension("inputVariable")
                for element in decision.walk()
            )
            words = set(_WORD.findall(source))
            names = {*self._names_by_word.get(word, ()) for word in words}
            self._mentioned_names[decision] = sorted(names)
        return self._mentioned_names[decision]

    def _resolve(self, name: str, writers: _Writers) -> Value:
        if (name, writers) not in self._values:
            self._values[name, writers] = self._merge_writers(name, writers)
        return self._values[name, writers]

    def _merge_writers(self, name: str, writers: _Writers) -> Value:
        """Return the value that the last of `writers` to set the variable `name` gave it."""
        candidates: list[tuple[TableStep, Column, AstNode]] = []
        fallback: Value | None = None
        for result in reversed(writers):
            self._used.add(result.decision)
            if (output := self._find_output(result, name)) is None:
                fallback = self._get_whole_output(result, name, is_only=not writers[1:])
                break
            step, column, value = output
            if not column.filled_indexes:
                continue
            if not self._may_be_unset(step, column):
                fallback = value
                break
            candidates.append(output)
        if fallback is not None and (not candidates or fallback == REFUSED):
            return fallback
        if fallback is None and len(candidates) == 1 and candidates[0][0].returns_list:
            return candidates[0][2]
        if fallback is None:
            fallback = self._get_caller_variable(name, candidates, writers[-1].decision)
        values = [fallback, *(value for _, _, value in candidates)]
        if not isinstance(fallback, AstNode) or any(map(self._is_compound, values)):
            raise _create_shared_error(name)
        merged = fallback
        for step, column, value in reversed(candidates):
            if merged == NULL and step.hit_policy != "count":
                merged = value
                continue
            formula = make_node("if", self._create_set_test(step, column, value), value, merged)
            step_name = self._graph.reserve_name(f"{name} (variable)")
            merged = self._graph.add_formula(step_name, formula, step.element)
            self._graph.fallback_steps.add(step_name)
        return merged

    def _get_whole_output(self, result: _Result, name: str, *, is_only: bool) -> Value:
        """Return what a literal expression, or a table of lists or contexts, sets `name` to."""
        value = result.value
        if not result.decision.find("decisionTable") or value == REFUSED:
            return value
        if not is_only:
            raise _create_shared_error(name)
        if isinstance(value, Record):
            return value.members[name]
        assert isinstance(value, AstNode)
        return AstNode("path", (value,), name) if get_output_names(result.decision)[1:] else value

    def _is_compound(self, value: Value) -> bool:
        return not isinstance(value, AstNode) or self._graph.shapes.is_composite(value)

    def _find_output(self, result: _Result, name: str) -> tuple[TableStep, Column, AstNode] | None:
        """Return the table, the column and the value of output `name`, if `result` is a table's."""
        value = result.value
        if not result.decision.find("decisionTable") or value == REFUSED:
            return None
        if isinstance(value, Record):
            value = value.members[name]
        assert isinstance(value, AstNode)
        step = self._graph.owners[get_step_name(value)]
        if not isinstance(step, TableStep):
            return None
        column = step.outputs[step.results.index(value.value)]
        if step.returns_list and 0 < len(column.filled_indexes) < len(step.rules):
            # The variable lists only the non-empty entries, so it needs a table of its own.
            column = replace(column, name=self._graph.reserve_name(f"{name} (variable)"))
            step = replace(step, name=column.name, outputs=(column,), without_match="null")
            step = step.select_rules(column.filled_indexes)
            return step, step.outputs[0], self._graph.add(step)
        return step, column, value

    def _may_be_unset(self, step: TableStep, column: Column) -> bool:
        if len(column.filled_indexes) < len(step.rules):
            return True
        if step.has_unconditional_rule:
            return False
        is_multiple_hit = step.returns_list or step.hit_policy in {"sum", "count"}
        return is_multiple_hit or self._graph.allows_gaps(step)

    def _get_caller_variable(
        self, name: str, candidates: Sequence[tuple[TableStep, Column, AstNode]], decision: Element
    ) -> AstNode:
        """Return the input `name`, or null if only null inputs leave all `candidates` unset."""
        if clean_text(name) not in self._graph.inputs and any(
            len(column.filled_indexes) == len(step.rules)
            and covers_non_null_inputs(step, self._graph)
            for step, column, _ in candidates
        ):
            return NULL
        self._graph.notes.append(
            f"{quote(name)} is an input too: Camunda 7 keeps the caller's value if no rule sets it."
        )
        return self._graph.add_input(name, Input(Item(), decision))

    def _create_set_test(self, step: TableStep, column: Column, value: AstNode) -> AstNode:
        """Return the condition under which `column`, whose result is `value`, sets its variable."""
        if step.hit_policy == "count":
            return make_node(">", value, make_literal(0.0))
        entries = [entry for entry in column.cells if entry]
        outputs = (entry.syntax for entry in entries if not entry.is_empty)
        is_never_null = all(output.operator == "constant" and output != NULL for output in outputs)
        if step.hit_policy in AGGREGATIONS or is_never_null:
            return make_node("!=", value, NULL)
        # An entry that evaluates to null sets the variable too, so a second table finds the match.
        name = self._graph.reserve_name(f"{value.value} matches")
        flags = tuple(Entry(make_literal(float(not e.is_empty)), e.location) for e in entries)
        output = Column(name, column.element, None, None, flags)
        hit_policy = "first" if len(column.filled_indexes) < len(entries) else "count"
        matches = replace(step, name=name, hit_policy=hit_policy, outputs=(output,))
        return make_node(">", self._graph.add(matches), make_literal(0.0))


def _create_shared_error(name: str) -> RulegenError:
    problem = f"several decisions set {quote(name)}, and one sets it to a list or a context"
    return RulegenError(problem, "Give each of these outputs its own name.")


def _get_variable_names(decision: Element) -> list[str]:
    if decision.find("decisionTable"):
        return get_output_names(decision)
    return [get_feel_name(decision)]
