"""Refutes a query on lists of any length, by lemmas that are proved of one item.

If a linear combination of the terms of some sums is non-negative for every item, then so is that
combination of the sums. Such lemmas give signs, bounds, orders, equalities and partitions. One is
only tried if it excludes the solver's current solution, and no item seen so far contradicts it.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations, permutations, product
from math import comb, inf
from typing import Any

import numpy as np
import z3

from rulegen.analysis.smt.lists.aggregates import Split
from rulegen.analysis.smt.smtlib import format_fraction, join_operands
from rulegen.analysis.smt.terms import PRELUDE

_MAX_CHECK_COUNT = 400
_MAX_UNKNOWN_COUNT = 4
_MAX_TIER_SIZE = 60_000
_MAX_FACTOR_COUNT = 24
_TOLERANCE = 1e-12
_NUMBER = re.compile(r"\(/ (\d+)\.0 (\d+)\.0\)|(?<= )(\d+)(?=[ )])")

type Combination = Mapping[int, Fraction | int]
"""The coefficient of each sum that takes part, by the sum's index in its `Split`."""


class _BudgetExceededError(Exception):
    pass


class _Candidates:
    """The linear combinations of the sums of `split`, from the simplest."""

    def __init__(self, split: Split, factors: Sequence[Fraction]) -> None:
        self.combinations = [*_generate_combinations(split.count_flags, factors)]
        self._matrix = np.zeros((len(self.combinations), len(split.remainders)))
        for row, combination in enumerate(self.combinations):
            for column, coefficient in combination.items():
                self._matrix[row, column] = coefficient
        self._is_open = np.ones(len(self._matrix), bool)
        self._counterexamples: list[tuple[Any, Any]] = []
        self._is_refuted = np.zeros(len(self._matrix), bool)

    def _mask_negative(self, values: Sequence[float]) -> Any:
        return self._matrix @ values < -_TOLERANCE * (np.abs(self._matrix) @ np.abs(values))

    def find_violated(self, remainders: Sequence[float]) -> int | None:
        """Return the index of the first candidate that is left, and negative for `remainders`."""
        mask = self._is_open & ~self._is_refuted & self._mask_negative(remainders)
        return int(mask.argmax()) if mask.any() else None

    def close(self, index: int) -> None:
        self._is_open[index] = False

    def add_counterexample(self, index: int, solution: Any, terms: Sequence[float]) -> None:
        """Exclude candidate `index`, and any other that is negative for the item's `terms`."""
        mask = self._mask_negative(terms)
        mask[index] = True
        self._counterexamples.append((solution, mask))
        self._is_refuted |= mask

    def drop_counterexamples(self, lemma: Any) -> None:
        """Forget each counterexample that the newly proved `lemma` shows to be spurious."""
        self._counterexamples = [
            (solution, mask)
            for solution, mask in self._counterexamples
            if z3.is_true(solution.eval(lemma, model_completion=True))
        ]
        self._is_refuted[:] = False
        for _, mask in self._counterexamples:
            self._is_refuted |= mask


class Induction:
    """Adds lemmas to `solver`, which it gives `script`. `check` returns its verdict."""

    def __init__(
        self, solver: Any, script: str, splits: Sequence[Split], check: Callable[[], Any]
    ) -> None:
        self._solver, self._splits, self._run_check = solver, splits, check
        self._parser = z3.ParserContext(solver.ctx)
        solver.add(self._parser.from_string(PRELUDE + script))
        self._factors = _list_factors(script)
        self._candidates: dict[int, _Candidates] = {}
        self._expressions: dict[str, Any] = {}
        self._check_count = self._unknown_count = 0
        self.lemmas: list[str] = []

    def solve(self) -> tuple[Any, Any]:
        """Return the verdict with all the lemmas that are found, and a solution if it is sat."""
        try:
            return self._solve_assuming("true", self._splits)
        except _BudgetExceededError:
            return z3.unknown, None

    def _solve_assuming(self, assumption: str, splits: Sequence[Split]) -> tuple[Any, Any]:
        while True:
            verdict, solution = self._check(assumption)
            if verdict != z3.sat or not any(self._add_lemma(split, solution) for split in splits):
                return verdict, solution

    def _check(self, assumption: str) -> tuple[Any, Any]:
        if self._check_count >= _MAX_CHECK_COUNT or self._unknown_count >= _MAX_UNKNOWN_COUNT:
            raise _BudgetExceededError
        self._solver.push()
        self._solver.add(self._parse(assumption))
        verdict = self._run_check()
        solution = self._solver.model() if verdict == z3.sat else None
        self._solver.pop()
        self._check_count += 1
        if verdict == z3.unknown:
            self._unknown_count += 1
        return verdict, solution

    def _add_lemma(self, split: Split, solution: Any) -> bool:
        """Assert a lemma on `split` that `solution` violates. Return whether there was one."""
        if not any(remainders := self._read_numbers(solution, split.remainders)):
            return False
        if id(split) not in self._candidates:
            self._candidates[id(split)] = _Candidates(split, self._factors)
        candidates = self._candidates[id(split)]
        inner = [other for other in self._splits if other.group.is_within(split.group)]
        while (index := candidates.find_violated(remainders)) is not None:
            combination = candidates.combinations[index]
            term = _format_combination(combination, split.generic_terms)
            verdict, item = self._solve_assuming(f"(and {split.is_remaining} (< {term} 0))", inner)
            if verdict == z3.sat:
                terms = self._read_numbers(item, split.generic_terms)
                candidates.add_counterexample(index, item, terms)
                continue
            candidates.close(index)
            if verdict == z3.unsat:
                self.lemmas.append(f"(>= {_format_combination(combination, split.remainders)} 0)")
                self._solver.add(lemma := self._parse(self.lemmas[-1]))
                for other in self._candidates.values():
                    if other is not candidates:
                        other.drop_counterexamples(lemma)
                return True
        return False

    def _parse(self, condition: str) -> Any:
        if condition not in self._expressions:
            (self._expressions[condition],) = self._parser.from_string(f"(assert {condition})")
        return self._expressions[condition]

    def _read_numbers(self, solution: Any, numbers: Sequence[str]) -> list[float]:
        expressions = (self._parse(f"(>= {number} 0)").arg(0) for number in numbers)
        values = (solution.eval(expression, model_completion=True) for expression in expressions)
        return [*map(_to_float, values)]


def _to_float(value: Any) -> float:
    if z3.is_algebraic_value(value):
        value = value.approx(20)
    number = Fraction(value.as_string())
    return float(number) if abs(number) < 1e300 else inf


def _format_combination(combination: Combination, terms: Sequence[str]) -> str:
    addends = (f"(* {format_fraction(c)} {terms[index]})" for index, c in combination.items())
    return join_operands("+", addends)


def _list_factors(script: str) -> list[Fraction]:
    """Return the constants of `script` that a lemma may scale a sum by, those of its goal first."""
    matches = _NUMBER.findall(script)
    numbers = (Fraction(int(whole or top), int(bottom or 1)) for top, bottom, whole in matches)
    return [number for number in dict.fromkeys(numbers) if number not in {0, 1}][:_MAX_FACTOR_COUNT]


def _generate_combinations(
    count_flags: Sequence[bool], factors: Sequence[Fraction]
) -> Iterator[Combination]:
    indexes, size = range(len(count_flags)), len(count_flags)
    for support in (1, 2, 3):
        if comb(size, support) * 2**support <= _MAX_TIER_SIZE:
            for chosen in combinations(indexes, support):
                for signs in product((1, -1), repeat=support):
                    yield dict(zip(chosen, signs, strict=True))
    amounts = [index for index in indexes if not count_flags[index]]
    for support in range(4, len(amounts) + 1):
        if comb(len(amounts), support) * support * 2 > _MAX_TIER_SIZE // 10:
            break
        for chosen, sign in product(combinations(amounts, support), (1, -1)):
            yield from (dict.fromkeys(chosen, -sign) | {whole: sign} for whole in chosen)
    for support in (2, 3):
        tuples = [*permutations(indexes, support)] if size**support <= _MAX_TIER_SIZE else []
        usable = [*factors]
        while usable and len(tuples) * (2 * len(usable)) ** (support - 1) > _MAX_TIER_SIZE // 10:
            usable.pop()
        signed = [*sorted(usable), *sorted(-factor for factor in usable)]
        for (whole, *parts), sign in product(tuples, (1, -1)):
            if parts == sorted(parts):
                for coefficients in product(signed, repeat=support - 1):
                    yield {whole: sign, **dict(zip(parts, coefficients, strict=True))}
