"""SMT-LIB text, and a store of symbols from which a query takes just those that it needs.

Z3 reads text ten times as fast as its Python API builds the same terms.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

from rulegen.analysis.smt.theories.lemmas import Use

Lemma = Callable[[Use, Use], str | None]
_SYMBOL = re.compile(r"\bv\d+")
_MAX_RELATED_USES = 60


def format_call(operator: str, *operands: str) -> str:
    return f"({operator} {' '.join(operands)})"


def join_operands(operator: str, operands: Iterable[str]) -> str:
    """Return `operands` joined by `and`, `or` or `+`, without its neutral element."""
    neutral = {"and": "true", "or": "false", "+": "0"}[operator]
    others = [operand for operand in operands if operand != neutral]
    return format_call(operator, *others) if others[1:] else next(iter(others), neutral)


def format_if(condition: str, then: str, otherwise: str) -> str:
    if condition == "true" or then == otherwise:
        return then
    return otherwise if condition == "false" else f"(ite {condition} {then} {otherwise})"


def format_cases(cases: Sequence[tuple[str, str]], otherwise: str) -> str:
    """Return the value of the first of `cases` whose condition holds, or else `otherwise`."""
    return "".join(f"(ite {when} {then} " for when, then in cases) + otherwise + ")" * len(cases)


def format_number(value: float) -> str:
    """Return a double as the decimal that it prints as."""
    return format_fraction(Fraction(repr(value)))


def format_fraction(value: Fraction | int) -> str:
    numerator, denominator = abs(value.numerator), value.denominator
    text = str(numerator) if denominator == 1 else f"(/ {numerator}.0 {denominator}.0)"
    return f"(- {text})" if value < 0 else text


def find_symbols(text: str) -> set[str]:
    return set(_SYMBOL.findall(text))


class Facts(NamedTuple):
    """What is asserted of a symbol."""

    always: Sequence[str] = ()
    precise: Sequence[str] = ()
    """What is slow to reason with. Leaving it out can add solutions, but can lose none."""


class SymbolTable:
    """Constants, each with its facts, which are worked out only if a query reaches it."""

    def __init__(self) -> None:
        self._sorts: dict[str, str] = {}
        self._facts: dict[str, Facts | Callable[[], Facts]] = {}
        self._uses: dict[Lemma, dict[Use, None]] = defaultdict(dict)
        self._relaxations: dict[str, Facts] = {}
        self._definitions: dict[tuple[str, ...], str] = {}

    def declare(self, sort: str, facts: Facts | None = None, arity: int = 0) -> str:
        """Return a new constant, or else a function of `arity` integers."""
        symbol = f"v{len(self._sorts)}"
        self._sorts[symbol] = f"({' '.join(['Int'] * arity)}) {sort}"
        self._facts[symbol] = facts or Facts()
        return symbol

    def set_facts(self, symbol: str, facts: Facts | Callable[[], Facts]) -> None:
        """Give a symbol its facts. Those of a decision come as a function."""
        self._facts[symbol] = facts

    def set_relaxation(self, symbol: str, *facts: str) -> None:
        """Give the integer `symbol` all that is asserted of it where it is taken as a real."""
        self._relaxations[symbol] = Facts(facts)

    def register_use(self, lemma: Lemma, *use: str) -> None:
        """Register `use`, which `lemma` orders against the function's other uses in a query."""
        self._uses[lemma][use] = None

    def _generate_lemmas(self, symbols: Collection[str]) -> Iterator[str]:
        for lemma, uses in self._uses.items():
            needed = [use for use in uses if use[0] in symbols][:_MAX_RELATED_USES]
            for one, other in permutations(needed, 2):
                if condition := lemma(one, other):
                    yield f"(=> {condition} (<= {one[0]} {other[0]}))"

    def define(self, sort: str, text: str, *precise_facts: str) -> str:
        """Return a symbol that equals `text`, which is the same for the same arguments."""
        return self._intern(
            sort,
            lambda symbol: Facts([f"(= {symbol} {text})"], precise_facts),
            text,
            *precise_facts,
        )

    def define_cases(self, sort: str, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        """Return a symbol for `format_cases`, as a choice of equations, which is faster."""

        def build_facts(symbol: str) -> Facts:
            equations = [(when, f"(= {symbol} {then})") for when, then in cases]
            return Facts([format_cases(equations, f"(= {symbol} {otherwise})")])

        return self._intern(sort, build_facts, format_cases(cases, otherwise))

    def define_precise_fact(self, fact: str) -> str:
        """Return a boolean symbol that asserts `fact`, but only in a precise script."""
        return self._intern("Bool", lambda _: Facts((), [fact]), "precise", fact)

    def _intern(self, sort: str, build_facts: Callable[[str], Facts], *key: str) -> str:
        if (sort, *key) not in self._definitions:
            symbol = self._definitions[sort, *key] = self.declare(sort)
            self._facts[symbol] = build_facts(symbol)
        return self._definitions[sort, *key]

    def build_script(
        self, goal: str, *, precise: bool, depth: float, relax: bool = False
    ) -> tuple[str, set[str], bool]:
        """Return the script for `goal`, its symbols, and whether it has all their facts.

        Decisions that are more than `depth` steps upstream of the goal may give anything.
        With `relax`, some integers may be any real, and decimals are not limited.
        """
        relaxations = self._relaxations if relax else {}
        assertions, is_exact = [goal], True
        levels = dict.fromkeys(_SYMBOL.findall(goal), 0)
        queue = [*levels]
        for symbol in queue:
            facts, level = relaxations.get(symbol) or self._facts[symbol], levels[symbol]
            if callable(facts):
                if (level := level + 1) > depth:
                    is_exact = False
                    continue
                facts = facts()
            is_exact &= precise or not facts.precise
            included = [*facts.always, *(facts.precise if precise else ())]
            if relax:
                included = [fact for fact in included if not fact.startswith("(is_int")]
            assertions += included
            for other in dict.fromkeys(_SYMBOL.findall(" ".join(included))):
                if other not in levels:
                    levels[other] = level
                    queue.append(other)
        assertions += self._generate_lemmas(levels)
        sorts = {
            symbol: "() Real" if symbol in relaxations else self._sorts[symbol] for symbol in levels
        }
        lines = [f"(declare-fun {symbol} {sort})" for symbol, sort in sorts.items()]
        lines += (f"(assert {assertion})" for assertion in assertions)
        return "\n".join(lines), {*levels}, is_exact
