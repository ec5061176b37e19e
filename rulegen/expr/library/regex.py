"""Parses a regular expression into alternatives, each a sequence of runs of characters.

It takes only the syntax that means the same to XML Schema, whose patterns FEEL has, and to Java,
whose patterns the engines use. As in Java, `\\d`, `\\s` and `\\w` are ASCII.
"""

import re
import string
from itertools import product
from typing import NamedTuple, NoReturn

from rulegen.expr.errors import FormulaError
from rulegen.text import escape_controls

MAX_ALTERNATIVES, MAX_RUNS, MAX_CHARACTERS = 64, 100, 1000

_CLASSES = {"d": string.digits, "s": " \t\n\v\f\r", "w": f"{string.ascii_letters}{string.digits}_"}
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_LINE_TERMINATORS = "\n\r\x85\u2028\u2029"
_OTHER_CASES = {"k": "\u212a", "s": "\u017f", "i": "\u0130\u0131"}
_QUANTIFIER = re.compile(r"[?*+]|\{([0-9]{1,4})(,([0-9]{0,4}))?\}")
_COUNTS = {"?": (0, 1), "*": (0, None), "+": (1, None)}


class Run(NamedTuple):
    """From `min_count` to `max_count` characters, each among `characters` unless `is_negated`."""

    characters: str
    is_negated: bool = False
    min_count: int = 1
    max_count: int | None = 1

    @property
    def is_literal(self) -> bool:
        return len(self.characters) == 1 and not self.is_negated and self[2:] == (1, 1)


class Branch(NamedTuple):
    """One alternative of a pattern, and whether it has `^` and `$`."""

    runs: tuple[Run, ...] = ()
    is_at_start: bool = False
    is_at_end: bool = False

    @property
    def literal(self) -> str | None:
        """The only text that `runs` match, if there is just one."""
        is_literal = all(run.is_literal for run in self.runs)
        return "".join(run.characters for run in self.runs) if is_literal else None


def parse_pattern(pattern: str, flags: str = "") -> list[Branch]:
    """Return the alternatives of `pattern`, or raise FormulaError."""
    return _Parser(pattern, flags).parse()


def refuse_pattern(construct: str) -> NoReturn:
    remedy = (
        "docs/formulas.md lists what a pattern can have. Use `contains` or `substring` instead."
    )
    raise FormulaError(f"rulegen does not support {construct} in a regular expression", remedy)


class _Parser:
    def __init__(self, pattern: str, flags: str) -> None:
        self._pattern, self._flags, self._offset = pattern, flags, 0

    def parse(self) -> list[Branch]:
        for flag in sorted({*self._flags} - {"i", "s"}):
            refuse_pattern(f"the flag `{escape_controls(flag)}`")
        if any(not "\0" < character <= "\uffff" for character in self._pattern):
            refuse_pattern("U+0000 or a character past U+FFFF")
        if self._pattern.count("(") > MAX_ALTERNATIVES:
            refuse_pattern(f"over {MAX_ALTERNATIVES} groups")
        branches = self._read_alternatives()
        if self._peek():
            refuse_pattern("a `)` without its `(`")
        return branches

    def _peek(self) -> str:
        return self._pattern[self._offset : self._offset + 1]

    def _accept(self, text: str) -> bool:
        is_next = self._pattern.startswith(text, self._offset)
        self._offset += len(text) if is_next else 0
        return is_next

    def _take(self) -> str:
        if not (character := self._peek()):
            refuse_pattern("an unfinished class or escape")
        self._offset += 1
        return character

    def _read_alternatives(self) -> list[Branch]:
        branches = self._read_sequence()
        while self._accept("|"):
            branches = _check_count(branches + self._read_sequence())
        return branches

    def _read_sequence(self) -> list[Branch]:
        branches = [Branch()]
        while self._peek() not in {"", "|", ")"}:
            branches = _concatenate(branches, self._read_repetition(self._read_atom()))
        return branches

    def _read_atom(self) -> list[Branch]:
        match character := self._take():
            case "(":
                if not self._accept("?:") and self._peek() == "?":
                    refuse_pattern("`(?`")
                branches = self._read_alternatives()
                return branches if self._accept(")") else refuse_pattern("a `(` without its `)`")
            case "^" | "$":
                return [Branch((), character == "^", character == "$")]
            case "?" | "*" | "+" | "{":
                refuse_pattern(f"a lazy, possessive or misplaced `{character}`")
            case ".":
                return [Branch((Run("" if "s" in self._flags else _LINE_TERMINATORS, True),))]
        run = self._read_class() if character == "[" else self._read_character(character)
        return [Branch((run._replace(characters=self._add_cases(run.characters)),))]

    def _read_character(self, character: str) -> Run:
        if character != "\\":
            return Run(character)
        if (escaped := self._take()).lower() in _CLASSES:
            return Run(_CLASSES[escaped.lower()], escaped.isupper())
        if escaped not in {*_CONTROLS, *string.punctuation, " "}:
            refuse_pattern(f"`\\{escape_controls(escaped)}`")
        return Run(_CONTROLS.get(escaped, escaped))

    def _read_class(self) -> Run:
        is_negated, characters = self._accept("^"), ""
        while not (characters and self._accept("]")):
            if self._peek() in {"[", "]"} or self._accept("&&"):
                refuse_pattern("a nested or empty class")
            ends = [self._read_character(self._take())]
            is_range = ends[0].is_literal and not self._pattern.startswith("-]", self._offset)
            if is_range and self._accept("-"):
                ends.append(self._read_character(self._take()))
                if not ends[1].is_literal or ends[1] < ends[0] or ends[1].characters == "[":
                    refuse_pattern("this range of characters")
                first, last = (ord(end.characters) for end in ends)
                ends = [Run("".join(map(chr, range(first, last + 1))))]
            if ends[0].is_negated or len(characters := characters + ends[0][0]) > MAX_CHARACTERS:
                refuse_pattern(f"a class of over {MAX_CHARACTERS:,} characters")
        return Run(characters, is_negated)

    def _add_cases(self, characters: str) -> str:
        if "i" in self._flags:
            if any(x.swapcase() != x and not x.isascii() for x in characters):
                refuse_pattern("the flag `i` with a letter outside ASCII")
            others = (_OTHER_CASES.get(character, "") for character in characters.lower())
            characters += characters.swapcase() + "".join(others)
        return "".join(sorted({*characters}))

    def _read_repetition(self, atom: list[Branch]) -> list[Branch]:
        if not (match := _QUANTIFIER.match(self._pattern, self._offset)):
            return atom
        self._offset = match.end()
        low, high = _COUNTS.get(match[0]) or (int(match[1]), int(match[3]) if match[3] else None)
        high = low if match[1] and not match[2] else high
        if high is not None and high < low:
            refuse_pattern(f"`{match[0]}`")
        match atom:
            case [Branch([Run(_, _, 1, 1) as run], False, False)]:
                return [Branch((run._replace(min_count=low, max_count=high),))]
        if high is None:
            refuse_pattern(f"`{match[0]}` after a group")
        branches, repeated = [], [Branch()]
        for count in range(high + 1):
            branches += repeated if count >= low else []
            repeated = _concatenate(repeated, atom) if count < high else []
        return _check_count(branches)


def _concatenate(firsts: list[Branch], seconds: list[Branch]) -> list[Branch]:
    branches = []
    for first, second in product(firsts, seconds):
        if (first.is_at_end and second.runs) or (first.runs and second.is_at_start):
            refuse_pattern("`^` or `$` between characters")
        anchors = first.is_at_start or second.is_at_start, first.is_at_end or second.is_at_end
        branches.append(Branch(first.runs + second.runs, *anchors))
    return _check_count(branches)


def _check_count(branches: list[Branch]) -> list[Branch]:
    if len(branches) > MAX_ALTERNATIVES or any(len(x.runs) > MAX_RUNS for x in branches):
        refuse_pattern(f"over {MAX_ALTERNATIVES} alternatives or {MAX_RUNS} characters in a row")
    return branches
