"""Text as Z3's strings: their alphabet, and the functions on them that Z3 cannot compute.

Those functions are uninterpreted. Each gets facts that hold for every argument, and the solver adds
its true value wherever a solution had that wrong.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from rulegen.analysis.smt.smtlib import format_call, format_fraction, format_number, join_operands
from rulegen.analysis.smt.theories import conversions
from rulegen.expr.interpreter import OPERATORS
from rulegen.expr.library.regex import Branch, Run
from rulegen.expr.library.text_formatting import DIGITS

_MAX_CODE_POINT = 0x2FFFF
"""The last character of SMT-LIB's strings. Unicode's last is U+10FFFF."""
_RANK_BASE, _MAX_GUESS_LENGTH = sys.maxunicode + 2, 100
_NUMERAL = re.compile(rf"0|-?[1-9][0-9]{{0,{DIGITS - 1}}}")
_NUMERAL_SMT = (
    '(re.union (str.to_re "0")'
    ' (re.++ (re.opt (str.to_re "-")) (re.range "1" "9") (re.* (re.range "0" "9"))))'
)
SUBSTRING_TESTS = {"starts with": "str.prefixof", "ends with": "str.suffixof", "in": "str.contains"}


class Alphabet:
    """A one-to-one mapping from the characters of constants to Z3's code points.

    A character keeps its code point if Z3 has it, and otherwise takes a free one. No string
    operation in use orders characters, so renaming them changes no verdict.
    """

    def __init__(self) -> None:
        self._code_points: dict[str, int] = {}
        self._characters: dict[int, str] = {}

    def encode(self, text: str) -> str:
        """Return `text` as an SMT-LIB literal."""
        return '"' + "".join(f"\\u{{{self._get_code_point(char):x}}}" for char in text) + '"'

    def decode(self, escaped: str) -> str:
        """Return the text of a Z3 string, which has all but printable ASCII as escapes."""
        return re.sub(r"\\u\{(\w+)\}", lambda m: self._get_character(int(m[1], 16)), escaped)

    def _get_code_point(self, character: str) -> int:
        if character not in self._code_points:
            code_point = ord(character)
            if code_point > _MAX_CODE_POINT or code_point in self._characters:
                code_point = _MAX_CODE_POINT
                while code_point in self._characters:
                    code_point -= 1
            self._code_points[character], self._characters[code_point] = code_point, character
        return self._code_points[character]

    def _get_character(self, code_point: int) -> str:
        return self._characters.get(code_point, chr(code_point))


class Application(NamedTuple):
    """One call of an uninterpreted function, with the symbols that stand for it."""

    operator: str
    argument: str
    result: str
    sorts: tuple[str, str] = "String", "String"
    """Those of the argument and of the result."""
    constants: tuple[str, ...] = ()
    """The operands that follow the argument."""

    @property
    def is_conversion(self) -> bool:
        return self.operator in conversions.READERS or self.operator in conversions.FORMATTERS

    def compute(self, argument: Any) -> Any:
        """Return the function's true value for `argument`."""
        if self.operator == "rank":
            return compute_rank(argument)
        if self.is_conversion:
            return conversions.compute_call(self.operator, argument)
        if self.operator == "numeral":
            return str(argument)
        return OPERATORS[self.operator](argument, *self.constants)

    def guess_argument(self, result: Any, argument: Any) -> Any:
        """Return an argument that is likely to give `result`, where Z3 chose `argument`."""
        if self.operator == "rank":
            return _find_text_near(result)
        if self.is_conversion:
            return conversions.guess_argument(self.operator, result, argument)
        if self.operator != "numeral":
            return result.swapcase() if self.operator.endswith(" case") else result
        return int(result) if _NUMERAL.fullmatch(result) else 0

    def encode_argument(self, argument: int | str, alphabet: Alphabet) -> str:
        """Return the assertion that the call has `argument`."""
        return format_call("=", self.argument, _encode_scalar(argument, alphabet))

    def encode_value(self, argument: int | str, alphabet: Alphabet) -> str:
        """Return a true lemma, which gives the function's value for `argument`."""
        has_result = format_call("=", self.result, _encode_scalar(self.compute(argument), alphabet))
        # No two numbers have the same numeral, but two texts can have the same upper case.
        connective = "=" if self.operator == "numeral" else "=>"
        return format_call(connective, self.encode_argument(argument, alphabet), has_result)


def compute_rank(text: str) -> Fraction:
    """Return a number in [0, 1) that has the order of `text`. Its digits are the code points."""
    rank = Fraction(0)
    for character in reversed(text):
        rank = (rank + ord(character) + 1) / _RANK_BASE
    return rank


def _find_text_near(rank: Fraction) -> str:
    """Return a short, readable text whose rank is `rank`, or is a little less."""
    text = ""
    while 0 < rank < 1 and len(text) < _MAX_GUESS_LENGTH:
        digit, rank = divmod(rank * _RANK_BASE, 1)
        if not (digit and chr(digit - 1).isprintable()):
            return text + "z" if digit > ord("z") else text
        text += chr(digit - 1)
    return text


def _encode_scalar(value: float | Fraction | str, alphabet: Alphabet) -> str:
    if isinstance(value, str):
        return alphabet.encode(value)
    return format_fraction(value) if isinstance(value, Fraction) else format_number(value)


def encode_numeral(call: Application, patterns: Iterable[tuple[str, str]]) -> str:
    """Return what holds of any numeral. `patterns` has substring tests, as operator and text."""
    value, text = call.argument, call.result
    extra_digits = (f"(ite (>= (abs {value}) {10**n}) 1 0)" for n in range(1, DIGITS))
    facts = [
        f"(= {text} (numeral {value}))",
        f"(= {value} (parse {text}))",
        f"(str.in_re {text} {_NUMERAL_SMT})",
        f'(= (< {value} 0) (str.prefixof "-" {text}))',
        f"(= (str.len {text}) (+ (ite (< {value} 0) 2 1) {' '.join(extra_digits)}))",
    ]
    for operator, digits in patterns:
        if re.fullmatch(rf"-?[0-9]{{1,{DIGITS}}}", digits):
            test = encode_substring(operator, text, f'"{digits}"')
            occurrences = join_operands("or", _encode_occurrences(value, operator, digits))
            facts.append(f"(= {test} {occurrences})")
    # A longer number has a blank for its numeral, so nothing reads `text`.
    return format_call("=>", f"(< (abs {value}) {10**DIGITS})", format_call("and", *facts))


def encode_match(branches: Iterable[Branch], text: str, alphabet: Alphabet) -> str:
    """Return that some part of `text` matches one of `branches`."""

    def encode_run(run: Run) -> str:
        literals = (f"(str.to_re {alphabet.encode(x)})" for x in run.characters)
        listed = format_call("re.union", "re.none", "re.none", *literals)
        character = f"(re.diff re.allchar {listed})" if run.is_negated else listed
        if run.max_count is None:
            return f"(re.++ ((_ re.^ {run.min_count}) {character}) (re.* {character}))"
        return f"((_ re.loop {run.min_count} {run.max_count}) {character})"

    def encode_branch(branch: Branch) -> str:
        start, end = ('(str.to_re "")' if is_anchored else "re.all" for is_anchored in branch[1:])
        return format_call("re.++", start, *map(encode_run, branch.runs), end)

    return format_call(
        "str.in_re", text, format_call("re.union", "re.none", *map(encode_branch, branches))
    )


def encode_substring(operator: str, text: str, part: str) -> str:
    """Return that `text` starts with, ends with or contains `part`."""
    operands = (text, part) if operator == "in" else (part, text)
    return format_call(SUBSTRING_TESTS[operator], *operands)


def _encode_occurrences(value: str, operator: str, digits: str) -> Iterator[str]:
    """Yield, for each offset from the end that `operator` allows, that `digits` stand there."""
    if digits.startswith("-"):
        if operator != "ends with":
            prefixes = _encode_occurrences(format_call("-", value), "starts with", digits[1:])
            yield from (format_call("and", f"(< {value} 0)", prefix) for prefix in prefixes)
        elif _NUMERAL.fullmatch(digits):
            yield format_call("=", value, format_number(int(digits)))
        return
    width = len(digits)
    for offset in range(1 if operator == "ends with" else DIGITS - width + 1):
        minimum = 10 ** (offset + width - 1) if offset + width > 1 else 0
        shifted = f"(div (abs {value}) {10**offset})"
        if operator == "starts with":
            yield f"(and (>= {value} {minimum}) (= {shifted} {int(digits)}))"
        else:
            window = f"(mod {shifted} {10**width})"
            yield f"(and (>= (abs {value}) {minimum}) (= {window} {int(digits)}))"
