"""The conditions under which a decision reaches a part of its formulas, or refuses the record."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from rulegen.datatypes import regions
from rulegen.datatypes.types import BOOLEAN, INTEGER, DataType, ListType
from rulegen.expr.ir import (
    FALSE,
    TRUE,
    Intrinsic,
    IrExpression,
    compare,
    make_and,
    make_call,
    make_or,
    make_variable,
    negate,
)
from rulegen.expr.library.prelude import expand_call, get_definition, is_prelude_call
from rulegen.expr.rewriting import can_refuse, make_let, make_local, map_operands
from rulegen.expr.scopes.functions import Callee, UserFunction
from rulegen.expr.scopes.iteration import Iteration
from rulegen.expr.typed_ast import StaticType
from rulegen.model import (
    Decision,
    Model,
    MultiHit,
    Precondition,
    Rule,
    RuleSet,
    Task,
    cache_per_model,
)
from rulegen.model.functions import Function

type NodeTest = Callable[[IrExpression], IrExpression]
"""From a node to a condition on its operands, which is FALSE for a node of no interest."""


def make_exists(
    names: Sequence[str], lists: Sequence[IrExpression], condition: IrExpression
) -> IrExpression:
    """Return that `condition` holds for some index, whose entries in `lists` are called `names`."""
    if condition == FALSE:
        return FALSE
    matches = IrExpression(Intrinsic.FOR, ListType(BOOLEAN), (condition, TRUE, *lists), (*names,))
    return compare(make_call("length", INTEGER, matches), ">", 0)


def bind_if_read(name: str, bound: IrExpression, body: IrExpression) -> IrExpression:
    """Return `body` within a `LET` of the local `name`, or alone if it does not read that."""
    is_read = any(name in form.free_locals for form in _list_forms(body))
    return make_let(name, bound, body) if is_read else body


def _list_forms(term: IrExpression) -> list[IrExpression]:
    """Return `term` and each `ideal` within it, which may read other variables than it does."""
    return [term, *(*_list_forms(node.ideal) for node in term.walk() if node.ideal)]


def quantify_items(
    model: Model, iterations: Sequence[Iteration], condition: IrExpression
) -> IrExpression:
    """Return that `condition`, over the names that `iterations` bind, holds for some item."""
    if not iterations or condition == FALSE:
        return condition
    return _quantify_typed(iterations, condition, list_data_types(model))


def list_data_types(model: Model) -> dict[str, DataType]:
    return {name: kind.data_type for name, kind in model.static_types.items()}


def _quantify_typed(
    iterations: Sequence[Iteration], condition: IrExpression, types: Mapping[str, DataType]
) -> IrExpression:
    iteration, *inner = iterations
    columns = {" item": iteration.column, **iteration.items}
    if inner:
        condition = _quantify_typed(inner, condition, iteration.bind_types(types))
    read = {" item", *(*form.names for form in _list_forms(condition))}
    used = {name: column for name, column in columns.items() if name in read}
    local_names = {name: f"{iteration.source}: {name}" for name in (*used, *iteration.invariants)}

    @cache
    def visit(term: IrExpression) -> IrExpression:
        if term.operator is Intrinsic.NAME and term.value in local_names:
            return make_local(local_names[term.value], term.type)
        return map_operands(term, visit)

    lists = [make_variable(column, types[column]) for column in used.values()]
    result = make_exists([local_names[name] for name in used], lists, visit(condition))
    for name, term in iteration.invariants.items():
        result = bind_if_read(local_names[name], term, result)
    return result


def build_reach_term(term: IrExpression, test: NodeTest) -> IrExpression:
    """Return that the evaluation of `term` reaches a node for which `test(node)` holds."""

    @cache
    def visit(node: IrExpression) -> IrExpression:
        operands = node.operands
        match node.operator:
            case Intrinsic.IF:
                condition, then, otherwise = operands
                in_then = _guard(condition, visit(then))
                return make_or(
                    visit(condition), in_then, _guard(condition, visit(otherwise), False)
                )
            case Intrinsic.AND | Intrinsic.OR:
                reached = FALSE
                for operand in reversed(operands):
                    continues = _guard(operand, reached, node.operator is Intrinsic.AND)
                    reached = make_or(visit(operand), continues)
                return reached
            case Intrinsic.LET:
                bound, body = operands
                return make_or(visit(bound), bind_if_read(node.value, bound, visit(body)))
            case Intrinsic.FOR:
                condition, body, *lists = operands
                in_item = make_or(visit(condition), _guard(condition, visit(body)))
                in_loop = make_exists(node.value, lists, in_item)
                return make_or(*map(visit, lists), test(node), in_loop)
            case _ if is_prelude_call(node) and can_refuse(get_definition(node).body):
                return make_or(*map(visit, operands), visit(expand_call(node)))
        return make_or(*map(visit, operands), test(node))

    return visit(term)


def _guard(condition: IrExpression, term: IrExpression, expected: bool = True) -> IrExpression:
    if term == FALSE:
        return FALSE
    return make_and(condition if expected else negate(condition), term)


def build_task_reach_term(
    model: Model, task: Task, test: NodeTest, or_else: IrExpression = FALSE
) -> IrExpression:
    """Return `build_reach_term` for all that `task` evaluates, over the variables of `model`.

    It also holds where `or_else` does, which is over the names of the innermost decision.
    """
    if isinstance(task, Precondition):
        return make_or(build_reach_term(task.formula.term, test), or_else)
    body, iterations = task.innermost, task.iterations
    reached = make_or(*_iter_body_terms(body, test), or_else)
    alternatives = [quantify_items(model, iterations, reached)]
    for depth, iteration in enumerate(iterations):
        terms = (build_reach_term(term, test) for term in iteration.invariants.values())
        alternatives.insert(depth, quantify_items(model, iterations[:depth], make_or(*terms)))
    return make_or(*alternatives)


def _iter_body_terms(decision: Decision, test: NodeTest) -> Iterator[IrExpression]:
    if not isinstance(decision, RuleSet):
        yield from (build_reach_term(term, test) for term in decision.terms)
        return
    yield from (build_reach_term(c.formula.term, test) for c in decision.comparisons)
    reached = {
        result: make_or(*(build_reach_term(term, test) for term in terms if term.operands))
        for result, terms in decision.result_terms.items()
    }
    for index, rule in enumerate(decision.rules):
        if reached[rule.result] != FALSE:
            yield make_and(build_hit_term(decision, rule, index), reached[rule.result])


def build_hit_term(ruleset: RuleSet, rule: Rule, index: int) -> IrExpression:
    """Return that the result of `rule`, which has `index` in `ruleset`, is evaluated."""
    earlier = () if isinstance(ruleset, MultiHit) and not rule.is_default else ruleset.rules[:index]
    overlapping = (x for x in earlier if regions.intersect(x.region, rule.region) is not None)
    is_shadowed = make_or(*map(ruleset.build_match_term, overlapping))
    return make_and(ruleset.build_match_term(rule), negate(is_shadowed))


# Refusals


class CallTest(UserFunction):
    """A function of the same inputs as `function`, which gives whether any condition holds."""

    def __init__(self, function: Function, name: str) -> None:
        self.function, self.model = function, function.model
        self.name = self.result = name
        self.parameters, self.input_types = function.parameters, function.input_types
        self.result_types = {self.name: StaticType(BOOLEAN)}

    @abstractmethod
    def list_conditions(self) -> Sequence[IrExpression]:
        """Return the conditions, over the variables of `function`."""

    def build_call(self, arguments: tuple[IrExpression, ...]) -> IrExpression:
        return IrExpression(Intrinsic.CALL, BOOLEAN, arguments, Callee(self, self.name))


class RefusalTest(CallTest):
    """Gives whether `function` refuses its arguments."""

    def __init__(self, function: Function) -> None:
        super().__init__(function, f"{function.name} refuses")

    def list_conditions(self) -> Sequence[IrExpression]:
        return [build_refusal_term(self.model, task) for task in self.model.schedule]

    def evaluate(self, arguments: Sequence[Any]) -> Mapping[str, Any]:
        try:
            self.function.evaluate(arguments)
        except ValueError:
            return {self.name: True}
        return {self.name: False}


def _test_refusal(node: IrExpression) -> IrExpression:
    if node.operator is not Intrinsic.CALL:
        return TRUE if node.operator is Intrinsic.REFUSE else FALSE
    model = (function := node.value.function).model
    if all(build_refusal_term(model, task) == FALSE for task in model.schedule):
        return FALSE
    if "refusal test" not in model.memo:
        model.memo["refusal test"] = RefusalTest(function)
    test: RefusalTest = model.memo["refusal test"]
    return test.build_call(node.operands)


def build_refusal_term(model: Model, task: Task) -> IrExpression:
    """Return that `task` refuses the record, given that nothing before it in `model` has."""
    key = f"refusal {id(task)}"
    if key not in model.memo:
        fails = FALSE
        if isinstance(task, Precondition):
            fails = negate(task.formula.term)
        elif isinstance(table := task.innermost, RuleSet) and table.has_gaps:
            fails = FALSE if table.blank_in_gaps else table.gap_term
        model.memo[key] = task, build_task_reach_term(model, task, _test_refusal, fails)
    term: IrExpression = model.memo[key][1]
    return term


def build_decided_term(model: Model, decisions: Iterable[Decision]) -> IrExpression:
    """Return that none of `decisions`, which are those of `model`, refuses the record."""
    return negate(make_or(*(build_refusal_term(model, decision) for decision in decisions)))


def list_refusing_decisions(model: Model) -> list[Decision]:
    """Return those that can refuse a record, in a model whose audits have passed."""
    return [
        decision
        for decision in model.decisions.values()
        if (isinstance(table := decision.innermost, RuleSet) and table.rejects_gaps)
        or build_task_reach_term(model, decision, _test_refusal) != FALSE
    ]


def assume_earlier_preconditions(model: Model, task: Task) -> Model:
    """Return `model` with only the preconditions that are checked before `task`."""
    if not model.preconditions:
        return model
    task = model.decisions[task.name] if isinstance(task, Decision) else task
    before = takewhile(lambda other: other is not task, model.schedule)
    count = sum(isinstance(other, Precondition) for other in before)
    return model if count == len(model.preconditions) else _keep_preconditions(model, count)


@cache_per_model
def _keep_preconditions(model: Model, count: int) -> Model:
    """Return `model` with the first `count` preconditions of its schedule."""
    preconditions = [task for task in model.schedule if isinstance(task, Precondition)]
    return replace(model, preconditions=tuple(preconditions[:count]))
