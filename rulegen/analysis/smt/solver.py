"""Runs Z3 on a query, from its coarsest abstraction to its exact form, within a fixed budget."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from math import ceil, floor, inf
from typing import Any, NamedTuple

import z3
from msgspec.structs import replace

from rulegen.analysis.documents import Record, map_scalars
from rulegen.analysis.smt.encoding import ModelEncoder
from rulegen.analysis.smt.examples.decoding import decode_record
from rulegen.analysis.smt.inputs import ANY_LENGTH, BOUNDED_LAYOUTS, Layout
from rulegen.analysis.smt.interruption import check_until
from rulegen.analysis.smt.lists.aggregates import Detail
from rulegen.analysis.smt.lists.induction import Induction
from rulegen.analysis.smt.query import QueryContext
from rulegen.analysis.smt.smtlib import find_symbols, format_call
from rulegen.analysis.smt.terms import PRELUDE, needs_strings
from rulegen.analysis.smt.theories.strings import Application
from rulegen.datatypes import Attribute
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.expr.ir import IrExpression

BUDGET = 10_000_000
"""Z3's own steps for one question. They do not depend on the machine's speed."""
TIMEOUT_SECONDS = 60
"""For one question, with all its tries. It is a last resort, as a few loops count no steps."""
MAX_SCRIPT_LENGTH = 2_000_000
"""For all tries at a proof on lists, and again for those at an example. Parsing counts no steps,
and each explicit item repeats the facts of every table and calendar."""
_RESTARTS = 4
_MAX_REFINEMENTS = 40
_MAX_UNSETTLED_LAYOUTS = 3
"""After as many, only a layout that holds every valid list is still tried."""


class _ScriptLimitError(Exception):
    pass


class _Abstraction(NamedTuple):
    """Which facts on lists of any length a script has."""

    detail: Detail
    precise: bool = False
    relax: bool = False


_ABSTRACTIONS = (
    _Abstraction(Detail(), relax=True),
    _Abstraction(Detail(splits_all=True), relax=True),
    _Abstraction(Detail(has_probes=True), precise=True, relax=True),
    _Abstraction(Detail(has_probes=True), precise=True),
    _Abstraction(Detail(splits_all=True, has_probes=True), precise=True),
)


class Solver:
    def __init__(self, context: QueryContext) -> None:
        self.context, self.z3_context = context, z3.Context()
        self._deadline = self._remaining_length = inf
        self._encoders: dict[Layout, ModelEncoder] = {}
        self._select_layout(ANY_LENGTH)

    def _select_layout(self, layout: Layout) -> None:
        if layout not in self._encoders:
            self._encoders[layout] = ModelEncoder(self.context, layout, self._may_be_satisfiable)
        self.encoder = self._encoders[layout]

    def _may_be_satisfiable(self, script: str) -> bool:
        solver = self._create_solver(script, BUDGET // 100)
        return bool(check_until(solver, self._deadline) != z3.unsat)

    def generate_candidates(self, term: IrExpression) -> Iterator[Record | str | None]:
        """Yield records that may satisfy `term`; None if none can; or why Z3 gave up."""
        if not self.encoder.strings and needs_strings(term):
            self.context = replace(self.context, query_terms=[*self.context.query_terms, term])
            self._encoders.clear()
        self._deadline = time.monotonic() + TIMEOUT_SECONDS
        try:
            yield from self._solve_each_layout(term)
        except TimeoutError:
            self._encoders.clear()  # One may have been stopped halfway through a decision.
            yield f"the solver reached its timeout of {TIMEOUT_SECONDS} seconds"
        except z3.Z3Exception as error:
            yield f"the solver failed with {error}"

    def _solve_each_layout(self, term: IrExpression) -> Iterator[Record | str | None]:
        """Try to refute `term` for lists of any length, and then look among a few items."""
        self._select_layout(ANY_LENGTH)
        encoder, goal = self.encoder, self.encoder.encode_goal(term)
        query, splits = encoder.lists.aggregates.instantiate(goal, Detail())
        self._remaining_length = MAX_SCRIPT_LENGTH if splits else inf
        with suppress(_ScriptLimitError):
            yield from self._solve_by_induction(goal) if splits else self._solve(query)
        if splits or self.context.shapes:
            self._remaining_length = MAX_SCRIPT_LENGTH
            try:
                yield from self._solve_bounded_layouts(term)
            except _ScriptLimitError:
                yield "the solver gave up, as the formulas are too large to repeat for each item"

    def _solve_bounded_layouts(self, term: IrExpression) -> Iterator[Record | str | None]:
        unsettled_count = 0
        for layout in BOUNDED_LAYOUTS:
            self._select_layout(layout)
            lists, goal = self.encoder.lists, self.encoder.encode_goal(term)
            query = lists.aggregates.instantiate(goal, Detail())[0]
            if not lists.is_truncated:
                yield from self._solve(query)
                return
            if unsettled_count < _MAX_UNSETTLED_LAYOUTS:
                for answer in self._solve(query, BUDGET // 4):
                    if answer is None:  # That only holds of the lists in this layout.
                        break
                    if not isinstance(answer, str):
                        yield answer
                else:
                    unsettled_count += 1
        yield "the solver found neither an example, nor a proof for lists of every length"

    def _solve_by_induction(self, goal: str) -> Iterator[Record | None]:
        """Try each abstraction, with the lemmas that were proved in those before it."""
        lemmas: list[str] = []
        aggregates, symbols = self.encoder.lists.aggregates, self.encoder.symbols
        for detail, precise, relax in _ABSTRACTIONS:
            query, splits = aggregates.instantiate(goal, detail)
            query = format_call("and", query, *lemmas)
            script = symbols.build_script(query, precise=precise, depth=inf, relax=relax)[0]
            self._charge_script(script)
            solver = self._create_solver("", BUDGET // 4)
            check = partial(check_until, solver, self._deadline)
            verdict, solution = (induction := Induction(solver, script, splits, check)).solve()
            lemmas += induction.lemmas
            if verdict == z3.unsat:
                yield None
            elif verdict == z3.sat:
                yield (record := self._decode_record(solution))
                yield from (self._round_to_places(record, rounding) for rounding in (floor, ceil))

    def _solve(self, goal: str, budget: int | None = None) -> Iterator[Record | str | None]:
        """An abstraction omits facts, so its None is final, and its record may be spurious."""
        budget = budget or BUDGET
        previous, build_script = "", self.encoder.symbols.build_script
        for depth, precise, share in ((2, False, 10), (inf, False, 4), (inf, True, 1)):
            script, symbols, is_exact = build_script(goal, precise=precise, depth=depth)
            if script == previous:
                continue
            previous, steps = script, budget if is_exact else budget // share
            solver, verdict = self._check_with_restarts(script, steps)
            if verdict == z3.unsat:
                yield None
            elif verdict == z3.unknown:
                yield f"the solver gave up within its budget of {BUDGET:,} steps"
            elif is_exact or depth == inf:
                record = self._decode_record(solution := solver.model())
                preferences = [p for p in self.encoder.preferences if find_symbols(p) <= symbols]
                if preferences:
                    yield from self._solve_briefly(script, preferences)
                yield record
                yield from (self._round_to_places(record, rounding) for rounding in (floor, ceil))
                calls = self.encoder.applications
                yield from self._refine(script, [c for c in calls if c.result in symbols], solution)

    def _check_with_restarts(self, script: str, steps: int) -> tuple[Any, Any]:
        """A search among whole numbers often ends soon or never, so some short ones come first."""
        for seed, share in enumerate((*[2 * _RESTARTS] * _RESTARTS, 2)):
            self._charge_script(script)
            solver = self._create_solver(script, steps // share)
            solver.set("random_seed", seed, "arith.random_initial_value", seed % 2 == 1)
            if (verdict := check_until(solver, self._deadline)) != z3.unknown:
                break
        return solver, verdict

    def _refine(
        self, script: str, calls: list[Application], solution: Any
    ) -> Iterator[Record | None]:
        """Tell Z3 the true values of `calls` where `solution` has them wrong, and solve again."""
        alphabet = self.encoder.alphabet
        for _ in range(_MAX_REFINEMENTS):
            arguments = [self._read_symbol(solution, call, call.argument) for call in calls]
            results = [self._read_symbol(solution, call, call.result) for call in calls]
            if [*map(Application.compute, calls, arguments, strict=True)] == results:
                return
            guesses = [*map(Application.guess_argument, calls, results, arguments, strict=True)]
            for values in (guesses, arguments):
                pairs = [*zip(calls, values, strict=True)]
                lemmas = (call.encode_value(value, alphabet) for call, value in pairs)
                script += format_call("assert", format_call("and", *lemmas))
                fixed = (call.encode_argument(value, alphabet) for call, value in pairs)
                yield from self._solve_briefly(script, fixed)
            solver = self._create_solver(script, BUDGET // _MAX_REFINEMENTS)
            if (verdict := check_until(solver, self._deadline)) != z3.sat:
                if verdict == z3.unsat:
                    yield None
                return
            yield self._decode_record(solution := solver.model())

    def _read_symbol(self, solution: Any, call: Application, symbol: str) -> Any:
        """Return the value in `solution` of `symbol`, the argument or the result of `call`."""
        sort = call.sorts[symbol == call.result]
        if sort == "Int":
            return solution.eval(z3.Int(symbol, self.z3_context), model_completion=True).as_long()
        if sort == "Real":
            number = solution.eval(z3.Real(symbol, self.z3_context), model_completion=True)
            fraction = (number.approx() if z3.is_algebraic_value(number) else number).as_fraction()
            return fraction if call.operator == "rank" else float(fraction)
        value = solution.eval(z3.String(symbol, self.z3_context), model_completion=True)
        return self.encoder.alphabet.decode(value.as_string())

    def _round_to_places(self, record: Record, rounding: Callable[[Fraction], int]) -> Record:
        """Return `record` with no more decimals than its attributes allow, by `rounding`."""

        def round_value(attribute: Attribute, value: Any) -> Any:
            if attribute.places is None or value is None:
                return value
            unit = attribute.unit
            return to_int_if_integral(rounding(Fraction(repr(value)) * unit) / unit)

        context, rounded = self.context, dict(record)
        for key in record.keys() - context.fixed.keys():
            if shape := context.shapes.get(key):
                rounded[key] = map_scalars(shape, record[key], context.fields, round_value)
            else:
                rounded[key] = round_value(context.scalars[key], record[key])
        return rounded

    def _solve_briefly(self, script: str, assertions: Iterable[str]) -> Iterator[Record]:
        """Yield a solution of `script` and `assertions`, if a small budget finds one."""
        script += format_call("assert", format_call("and", *assertions))
        solver = self._create_solver(script, BUDGET // 20)
        if check_until(solver, self._deadline) == z3.sat:
            yield self._decode_record(solver.model())

    def _charge_script(self, script: str) -> None:
        """Count `script` toward MAX_SCRIPT_LENGTH, or raise if earlier ones have exceeded that."""
        if self._remaining_length < 0:
            raise _ScriptLimitError
        self._remaining_length -= len(script)

    def _create_solver(self, script: str, steps: int) -> Any:
        solver = z3.SimpleSolver(ctx=self.z3_context)
        solver.set(rlimit=steps)
        solver.from_string(PRELUDE + script)
        return solver

    def _decode_record(self, solution: Any) -> Record:
        return decode_record(self.encoder, solution)
