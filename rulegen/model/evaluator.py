"""Compiles a decision to a closure that evaluates it for one record.

This is the oracle for the generated code, so it shares no code with the backends.
"""

from bisect import bisect_right
from collections.abc import Callable
from functools import cache, partial
from operator import itemgetter
from typing import Any

from rulegen.datatypes.formatting import format_record
from rulegen.datatypes.value_set import FULL_SET, Code
from rulegen.expr.comparison import Comparison
from rulegen.expr.interpreter import Evaluator, Values, compile_expression
from rulegen.model.documents import compile_packer
from rulegen.model.explanation import Step
from rulegen.model.rules.rule import Result
lazy from rulegen.model.decisions import ForEach, FormulaDecision
lazy from rulegen.model.rule_sets import MultiHit, RuleSet, SingleHit


class GapError(ValueError):
    """No rule covers a record."""


def compile_formula(decision: FormulaDecision) -> Callable[[Values], Step]:
    names = (result.name for result in decision.results)
    parts = dict(zip(names, map(compile_expression, decision.terms), strict=True))
    if not decision.has_fields:
        evaluate = parts[decision.name]
        return lambda values: Step(evaluate(values))
    pack = compile_packer(decision.shape)
    return lambda values: Step(pack({name: compute(values) for name, compute in parts.items()}))


def compile_for_each(decision: ForEach) -> Callable[[Values], Step]:
    iter_scopes, decide_item = decision.iteration.iter_scopes, decision.body.decide

    def decide(values: Values) -> Step:
        steps = [*map(decide_item, iter_scopes(values))]
        outcomes, rules, parts = zip(*steps, strict=True) if steps else ((), (), ())
        return Step(outcomes, rules, parts) if decision.rules else Step(outcomes)

    return decide


def compile_encoder(ruleset: RuleSet) -> Callable[[Values], dict[str, Code]]:
    """Return a function from valid values to the code of each attribute that `ruleset` tests."""
    columns = [
        (a.name, a.to_code, compile_expression(a.formula.term))
        if isinstance(a, Comparison)
        else (a.name, a.to_code, itemgetter(a.name))
        for a in ruleset.attributes
    ]
    return lambda values: {name: to_code(read(values)) for name, to_code, read in columns}


def compile_single_hit(ruleset: SingleHit) -> Callable[[Values], Step]:
    encode, find_first_match = ruleset.encode_values, ruleset.find_first_match
    compile_result = cache(partial(_compile_result, ruleset))
    constant_steps: dict[str, Step] = {}

    def decide(values: Values) -> Step:
        if (rule := find_first_match(encode(values))) is None:
            return _decide_gap(ruleset, values)
        if (step := constant_steps.get(rule.id)) is None:
            outcome = compile_result(rule.result)(values)
            step = Step(outcome, (rule.id,), (outcome,))
            if not any(term.names or term.operands for term in ruleset.result_terms[rule.result]):
                constant_steps[rule.id] = step
        return step

    return decide


def compile_multi_hit(ruleset: MultiHit) -> Callable[[Values], Step]:
    encode, match_rows = ruleset.encode_values, _compile_matcher(ruleset)
    compile_result = cache(partial(_compile_result, ruleset))
    rules = [(rule.id, compile_result(rule.result)) for rule in ruleset.rules]
    default_mask = 1 << len(ruleset.rows) if ruleset.default else 0
    aggregate = _compile_aggregate(ruleset)

    def decide(values: Values) -> Step:
        mask = match_rows(encode(values)) or default_mask
        if not mask and ruleset.has_gaps:
            return _decide_gap(ruleset, values)
        ids, results = [], []
        while mask:
            rule_id, evaluate = rules[(mask & -mask).bit_length() - 1]
            ids.append(rule_id)
            results.append(evaluate(values))
            mask &= mask - 1
        parts = tuple(results)
        return Step(aggregate(values, parts), tuple(ids), parts)

    return decide


def _compile_aggregate(ruleset: MultiHit) -> Callable[[Values, tuple[Any, ...]], Any]:
    """Return a function from the values and what each matching rule gave to the outcome."""
    totals = [compile_expression(total.nullable_value) for total in ruleset.aggregates]
    names = [result.name for result in ruleset.results]
    if not totals:
        return lambda _, parts: parts
    # Under `for_each`, a copy of all the values for each item would take quadratic time.
    read = {*total.nullable_value.names for total in ruleset.aggregates}.difference(names)
    if len(totals) == 1:
        return lambda values, parts: totals[0]({x: values[x] for x in read} | {names[0]: parts})

    def aggregate_columns(values: Values, parts: tuple[Any, ...]) -> Any:
        scope = {name: values[name] for name in read}
        scope |= {name: [part[i] for part in parts] for i, name in enumerate(names)}
        return ruleset.pack_outcome([total(scope) for total in totals])

    return aggregate_columns


def _compile_result(ruleset: RuleSet, result: Result) -> Evaluator:
    columns = [*map(compile_expression, ruleset.result_terms[result])]
    if len(columns) == 1:
        return columns[0]
    return lambda values: ruleset.pack_outcome([column(values) for column in columns])


def _compile_matcher(ruleset: MultiHit) -> Callable[[dict[str, Code]], int]:
    """Return a function from codes to the bit mask of the rows that match them.

    Codes between the same two edges of a column pass the same rows, so their mask is cached.
    """
    rows, all_rows = ruleset.rows, (1 << len(ruleset.rows)) - 1
    columns: list[tuple[str, list[float], dict[int, int]]] = [
        (name, sorted({*row.region.get(name, FULL_SET).edges for row in rows}), {})
        for name in ruleset.by_name
    ]

    def match_rows(codes: dict[str, Code]) -> int:
        mask = all_rows
        for name, edges, masks in columns:
            code = codes[name]
            if (interval := -1 if code is None else bisect_right(edges, code)) not in masks:
                passes = (code in row.region.get(name, FULL_SET) for row in rows)
                masks[interval] = sum(1 << index for index, is_set in enumerate(passes) if is_set)
            mask &= masks[interval]
        return mask

    return match_rows


def _decide_gap(ruleset: RuleSet, values: Values) -> Step:
    if ruleset.gaps == "blank":
        return Step(None)
    case = format_record({name: values[name] for name in ruleset.uses})
    raise GapError(f"no rule of {ruleset.name} covers {case}")
