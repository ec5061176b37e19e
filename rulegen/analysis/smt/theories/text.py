"""The functions of text: as a table where its values are known, and otherwise on strings."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from rulegen.analysis.smt.smtlib import Facts, format_call, format_fraction, format_number
from rulegen.analysis.smt.theories.conversions import FORMATTERS, READERS, compute_call, get_symbol
from rulegen.analysis.smt.theories.strings import (
    Application,
    compute_rank,
    encode_numeral,
    encode_substring,
)
from rulegen.analysis.smt.values import SmtText, SmtValue
from rulegen.expr.interpreter import OPERATORS
from rulegen.expr.ir import Intrinsic, IrExpression
from rulegen.expr.library.text_parsing import INVALID, UNSUPPORTED
lazy from rulegen.analysis.smt.terms import TermEncoder


class TextEncoder:
    def __init__(self, encoder: TermEncoder) -> None:
        self._encoder, self._symbols = encoder, encoder.symbols
        self._encode_rank = cache(self._create_rank)

    def encode_text_call(self, term: IrExpression, *operands: SmtText) -> Any:
        first, *rest = operands
        constants = [text.values[0] for text in rest if text.values and len(text.values) == 1]
        if first.values and len(constants) == len(rest):
            return self._tabulate_call(OPERATORS[term.operator], first, constants)
        strings = [*map(self._encoder.coerce_text, operands)]
        match term.operator:
            case Intrinsic.ADD:
                return SmtText(format_call("str.++", *strings))
            case Intrinsic.LENGTH:
                return format_call("str.len", *strings)
            case Intrinsic.IN:
                return encode_substring(term.operator, *reversed(strings))
            case Intrinsic.REPLACE:
                return self._encode_replacement(strings, constants)
            case Intrinsic.UPPER_CASE | Intrinsic.LOWER_CASE:
                return self._encode_case_change(term.operator, *strings)
        return encode_substring(term.operator, *strings)

    def _tabulate_call(self, function: Any, text: SmtText, constants: Sequence[str]) -> Any:
        """Return `function(text, *constants)` exactly, as a table over `text.values`."""
        results = {value: function(value, *constants) for value in text.values or ()}
        encode = self._encoder.encode_constant
        table = self._encoder.tabulate_text(text, lambda x: SmtValue(encode(results[x])).symbol)
        distinct = (*dict.fromkeys(results.values()),)
        return SmtText(table, distinct) if isinstance(distinct[0], str) else table

    def encode_numeral(self, term: IrExpression, number: str) -> SmtText:
        argument, result = self._symbols.define("Int", number), self._symbols.declare("String")
        call = Application(term.operator, argument, result, ("Int", "String"))
        self._encoder.applications.append(call)
        self._symbols.set_facts(result, Facts([encode_numeral(call, self._encoder.patterns)]))
        return SmtText(result)

    def encode_order(self, term: IrExpression, first: SmtText, second: SmtText) -> str:
        """Z3 is too slow with its own order of strings, so it compares their ranks."""
        return format_call("<", self._encode_rank(first), self._encode_rank(second))

    def _create_rank(self, text: SmtText) -> str:
        encoder = self._encoder
        if text.values:
            return encoder.tabulate_text(text, lambda value: format_fraction(compute_rank(value)))
        argument, rank = self._symbols.define("String", text.smt), self._symbols.declare("Real")
        facts = [f"(= {rank} (rank {argument}))", f"(= {argument} (unrank {rank}))"]
        facts.append(f"(and (<= 0 {rank}) (< {rank} 1))")
        for known in ("", *encoder.known_texts):
            is_known = f"(= {argument} {encoder.alphabet.encode(known)})"
            facts.append(f"(= {is_known} (= {rank} {format_fraction(compute_rank(known))}))")
        self._symbols.set_facts(rank, Facts(facts))
        encoder.applications.append(Application("rank", argument, rank, ("String", "Real")))
        return rank

    def encode_reading(self, term: IrExpression, text: SmtText) -> Any:
        """Return the result of one of `READERS`."""
        function, reader = term.operator, READERS[term.operator]
        if text.values:
            return self._tabulate_call(partial(compute_call, function), text, ())
        argument = self._symbols.define("String", text.smt)
        result = self._symbols.declare(reader.sort)
        cases = [
            f"(<= {format_number(reader.first)} {result} {format_number(reader.last)})",
            *(f"(= {result} {failure.value})" for failure in (INVALID, UNSUPPORTED)),
        ]
        facts = [f"(= {result} ({get_symbol(function)} {argument}))", format_call("or", *cases)]
        self._symbols.set_facts(result, Facts(facts))
        call = Application(function, argument, result, ("String", reader.sort))
        self._encoder.applications.append(call)
        return result

    def encode_formatting(self, term: IrExpression, code: str) -> SmtText:
        """Return the result of one of `FORMATTERS`."""
        inverse = FORMATTERS[term.operator]
        sort = READERS[inverse].sort
        argument, result = self._symbols.define(sort, code), self._symbols.declare("String")
        is_inverted = f"(= {argument} ({get_symbol(inverse)} {result}))"
        facts = [
            f"(= {result} ({get_symbol(term.operator)} {argument}))",
            f"(=> (< (abs {argument}) {INVALID.value}) {is_inverted})",
        ]
        self._symbols.set_facts(result, Facts(facts))
        call = Application(term.operator, argument, result, (sort, "String"))
        self._encoder.applications.append(call)
        return SmtText(result)

    def encode_trim(self, term: IrExpression, text: SmtText) -> Any:
        if text.values:
            return self._tabulate_call(OPERATORS[term.operator], text, ())
        argument, result = self._symbols.define("String", text.smt), self._symbols.declare("String")
        facts = [f"(= {result} (trim {argument}))", f"(str.contains {argument} {result})"]
        return self._add_application(Application(term.operator, argument, result), facts)

    def _encode_replacement(self, strings: Sequence[str], constants: Sequence[str]) -> SmtText:
        text, result = self._symbols.define("String", strings[0]), self._symbols.declare("String")
        facts = [
            format_call("=", result, format_call("replaced", text, *strings[1:])),
            f"(or (str.contains {text} {strings[1]}) (= {result} {text}))",
        ]
        call = Application(Intrinsic.REPLACE, text, result, constants=(*constants,))
        return self._add_application(call, facts)

    def _add_application(self, call: Application, facts: list[str]) -> SmtText:
        """Return the result of `call`, from text to text, which Z3 is to prefer unchanged."""
        self._symbols.set_facts(call.result, Facts(facts))
        self._encoder.applications.append(call)
        self._encoder.preferences.append(f"(= {call.result} {call.argument})")
        return SmtText(call.result)

    def _encode_case_change(self, operator: str, operand: str) -> SmtText:
        """Z3 has no letter case. It gets that of `known_texts`, and prefers unchanged text."""
        text, result = self._symbols.define("String", operand), self._symbols.declare("String")
        function, encode = operator.split()[0], self._encoder.alphabet.encode
        facts = [f"(= {result} ({function} {text}))", f'(= (= {text} "") (= {result} ""))']
        for known in self._encoder.known_texts:
            facts.append(f"(= ({function} {encode(known)}) {encode(OPERATORS[operator](known))})")
        return self._add_application(Application(operator, text, result), facts)
