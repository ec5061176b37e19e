"""The results of a decision as symbolic values, for the record, for an item or in a call."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import starmap
from typing import Any

from rulegen.analysis.smt.smtlib import join_operands
from rulegen.analysis.smt.terms import TermEncoder
from rulegen.analysis.smt.values import BLANK_VALUE, SmtList, SmtValue
from rulegen.datatypes.types import DataType, get_item_type
from rulegen.expr.comparison import lower_condition
from rulegen.expr.ir import IrExpression
from rulegen.model import Decision, ForEach, MultiHit, RuleSet


class Frame:
    """Encodes decisions in which each name stands for the variable `get_key(name)`, if given.

    Its values add no constraint. One is arbitrary where the decision refuses the record.
    """

    def __init__(
        self,
        encoder: TermEncoder,
        types: Mapping[str, DataType],
        get_key: Callable[[str], Any] | None,
    ) -> None:
        self._encoder, self._types, self._get_key = encoder, types, get_key

    def encode(self, term: IrExpression) -> SmtValue:
        if self._get_key and term.names:
            term = term.rename(self._get_key)
        return self._encoder.encode_nullable(term)

    def _get_outer_key(self, name: str) -> Any:
        return self._get_key(name) if self._get_key else name

    def _extend(self, values: dict[str, SmtValue], types: Mapping[str, DataType]) -> Frame:
        return Frame(self._encoder, types, lambda n: values.get(n) or self._get_outer_key(n))

    def encode_decision(self, decision: Decision) -> Sequence[SmtValue]:
        """Return the value of each result of `decision`."""
        if isinstance(decision, ForEach):
            return self._encode_for_each(decision)
        if not isinstance(decision, RuleSet):
            return [*map(self.encode, decision.terms)]
        encode_test = cache(lambda n, x: self.encode(lower_condition(decision.by_name[n], x)).value)
        tests = (starmap(encode_test, rule.region.items()) for rule in decision.rules)
        matches = [join_operands("and", conjuncts) for conjuncts in tests]
        indexes = range(len(decision.results))
        if isinstance(decision, MultiHit):
            return [self._encode_multi_hit(decision, matches, index) for index in indexes]
        return [self._encode_single_hit(decision, matches, index) for index in indexes]

    def _encode_for_each(self, decision: ForEach) -> Sequence[SmtValue]:
        iteration, encoder = decision.iteration, self._encoder
        invariants = {name: self.encode(term) for name, term in iteration.invariants.items()}
        inner_types = iteration.bind_types(self._types)

        def encode_item(*entries: SmtValue) -> SmtList:
            values = invariants | dict(zip(iteration.items, entries, strict=False))
            frame = self._extend(values, inner_types)
            return SmtList([SmtValue(tuple(frame.encode_decision(decision.body)))])

        names = (*iteration.items.values(), iteration.column)
        columns = [encoder.get_variable(self._get_outer_key(name)).value for name in names]
        types = [get_item_type(self._types[name]) for name in names]
        rows = encoder.lists.zip_items(columns, types, encode_item)
        return [
            SmtValue(encoder.lists.map_items(rows, lambda row, i=index: SmtList([row.value[i]])))
            for index in range(len(decision.results))
        ]

    def _encode_single_hit(self, ruleset: RuleSet, matches: Sequence[str], index: int) -> SmtValue:
        encode_result = cache(lambda result: self.encode(ruleset.result_terms[result][index]))
        values = (encode_result(rule.result) for rule in ruleset.rules)
        cases = [*zip(matches, values, strict=True)]
        if ruleset.blank_in_gaps:
            cases.append(("true", BLANK_VALUE))
        return self._encoder.select_case(cases, ruleset.static_types[index].type)

    def _encode_multi_hit(self, ruleset: MultiHit, matches: Sequence[str], index: int) -> SmtValue:
        is_matched = join_operands("or", matches[: len(ruleset.rows)])
        if ruleset.default:
            matches = [*matches[:-1], f"(not {is_matched})"]
        items = (
            self.encode(ruleset.result_terms[rule.result][index])._replace(present=match)
            for rule, match in zip(ruleset.rules, matches, strict=True)
        )
        rows = SmtValue(SmtList(items))
        if not ruleset.aggregates:
            return rows
        frame = self._extend({ruleset.results[index].name: rows}, self._types)
        cases = [(is_matched, frame.encode(ruleset.aggregates[index].nullable_value))]
        if ruleset.blank_in_gaps:
            cases.append(("true", BLANK_VALUE))
        return self._encoder.select_case(cases, ruleset.static_types[index].type)
