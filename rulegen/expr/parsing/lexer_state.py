"""Reads the tokens of a formula that depend on their position: fields, filters and loops.

No word of these is reserved, so an input may be called `for`, `item` or `return`.
"""

import re
from dataclasses import dataclass

from rulegen.expr.library.builtins import PROPERTIES
from rulegen.expr.parsing.syntax import LOOPS
from rulegen.expr.parsing.tokens import KEYWORD_PATTERN, SKIPPED_PATTERN, NameIndex, Token

type Lexeme = tuple[Token, int]
"""A token and its end offset."""

_BODY_KEYWORD = r"(?:return|satisfies)(?!\w)"
_WORDS = rf"[^\W\d]\w*+(?:[ ]+(?!{KEYWORD_PATTERN}|{_BODY_KEYWORD})\w++)*+"
_NAME = rf"(?:`(?P<quoted>[^`]+)`|(?!{KEYWORD_PATTERN})(?P<words>{_WORDS}))"
_OPERAND_START = rf"{SKIPPED_PATTERN}(?!(?:then|else|and|or|in|between)(?!\w)|{_BODY_KEYWORD})"
_OPERAND_START += r"[^\s,)\]\[}+*/<>=!]"
_PATTERNS = {
    kind: re.compile(pattern, re.IGNORECASE)
    for kind, pattern in {
        "loop": rf"(?:{'|'.join(LOOPS)})(?=\s+{_NAME}\s+in(?!\w))",
        "body": _BODY_KEYWORD,
        "function": r"function(?=\s*\()",
        "name": _NAME,
        "label": rf"(?:`(?P<quoted>[^`]+)`|(?!{KEYWORD_PATTERN})(?P<words>{_WORDS}(?:\.{_WORDS})*))"
        r"\s*:",
        "field": rf"`(?P<quoted>[^`]+)`|(?P<words>{_WORDS})",
        "empty list": rf"\[{SKIPPED_PATTERN}\](?!{_OPERAND_START})",
        "operand": _OPERAND_START,
        "arguments": r"\s*\(",
    }.items()
}
_OPERAND_ENDS = {"NAME", "NUMBER", "TEXT", "PART", "FIELD", "[]", "true", "false", "null"}
_PARENTHESES = {"FUNCTION": "arguments", "CALL": "arguments", "function": "parameters"}
"""What a parenthesis holds after each kind of token."""


@dataclass
class _Bracket:
    """An open bracket, or the part of a loop before its body."""

    kind: str
    has_dots: bool = False


class LexerState:
    """The open brackets and the local names at one position of one formula."""

    def __init__(self, fields: NameIndex, functions: NameIndex) -> None:
        self._fields, self._functions = fields, functions
        self._locals = NameIndex()
        self._brackets = [_Bracket("formula")]
        self._previous, self.is_after_operand = "", False

    def advance(self, token: Token) -> None:
        """Move past `token`. A square bracket may face either way, as in `]1..5[`."""
        kind, is_operand_end = token.kind, token.kind in _OPERAND_ENDS
        if kind in {")", "}", "return", "satisfies"} or (
            kind in {"[", "]"} and self.is_after_operand
        ):
            closed = self._brackets.pop() if self._brackets[1:] else self._brackets[0]
            is_operand_end = closed.kind not in {"parameters", *LOOPS}
        elif kind == "(":
            self._brackets.append(_Bracket(_PARENTHESES.get(self._previous, kind)))
        elif kind in {"[", "]", "{", "FILTER", *LOOPS}:
            self._brackets.append(_Bracket(kind))
        elif kind == "..":
            self._brackets[-1].has_dots = True
        elif kind == "LOCAL" or (kind == "LABEL" and self._brackets[-1].kind == "{"):
            self._locals = NameIndex([*self._locals.names, token.value])
        self._previous, self.is_after_operand = kind, is_operand_end

    def is_local(self, name: str) -> bool:
        return name in self._locals.names

    def read_token(self, text: str, start: int, known_name: str) -> Lexeme | None:
        """Return the token at `start` if its position decides what it is.

        `known_name` is the longest input or decision that `text` has there, or "".
        """
        if self.is_after_operand:
            return self._read_postfix(text, start)
        bracket, is_item_start = self._brackets[-1].kind, self._previous in {"(", "{", ","}
        if self._previous in LOOPS or (is_item_start and bracket in {"parameters", *LOOPS}):
            return _read_name("LOCAL", "name", text, start)
        lexeme = self._read_prefix(text, start) or self._read_local_name(text, start)
        if is_item_start and bracket in {"arguments", "{"}:
            lexeme = _read_name("LABEL", "label", text, start) or lexeme
        return lexeme if lexeme and lexeme[1] >= start + len(known_name) else None

    def _read_postfix(self, text: str, start: int) -> Lexeme | None:
        bracket = self._brackets[-1]
        if text[start] == "[":
            is_range = bracket.has_dots and bracket.kind not in LOOPS
            if not is_range or _PATTERNS["operand"].match(text, start + 1):
                return Token("FILTER", "[", start), start + 1
        if text[start] == "." and not text.startswith("..", start):
            lexeme = _read_longest("FIELD", "field", self._fields, text, start + 1)
            return lexeme if lexeme and lexeme[0].value.lower() not in PROPERTIES else None
        return _read_keyword("body", text, start) if bracket.kind in LOOPS else None

    def _read_prefix(self, text: str, start: int) -> Lexeme | None:
        if match := _PATTERNS["empty list"].match(text, start):
            return Token("[]", "[]", start), match.end()
        quote = "`" if text[start] == "`" else ""
        for name in self._functions.list_matches(text, start + len(quote)):
            end = start + len(quote + name + quote)
            if text.endswith(quote, 0, end) and _PATTERNS["arguments"].match(text, end):
                return Token("CALL", name, start), end
        return _read_keyword("loop", text, start) or _read_keyword("function", text, start)

    def _read_local_name(self, text: str, start: int) -> Lexeme | None:
        """Return a local, or any name in a filter, where only lowering knows the fields."""
        lexemes = []
        if any(bracket.kind == "FILTER" for bracket in self._brackets):
            lexemes.append(_read_longest("NAME", "name", self._fields, text, start))
        quote = "`" if text[start] == "`" else ""
        for name in self._locals.list_matches(text, start + len(quote)):
            end = start + len(quote + name + quote)
            if text[start:end] == quote + name + quote:
                lexemes.append((Token("NAME", name, start), end))
        lexeme = max(filter(None, lexemes), key=lambda lexeme: lexeme[1], default=None)
        return None if lexeme and _PATTERNS["arguments"].match(text, lexeme[1]) else lexeme


def _read_keyword(pattern: str, text: str, start: int) -> Lexeme | None:
    if match := _PATTERNS[pattern].match(text, start):
        return Token(match[0].lower(), match[0].lower(), start), match.end()
    return None


def _read_name(kind: str, pattern: str, text: str, start: int) -> Lexeme | None:
    if match := _PATTERNS[pattern].match(text, start):
        return Token(kind, match["quoted"] or match["words"], start), match.end()
    return None


def _read_longest(
    kind: str, pattern: str, index: NameIndex, text: str, start: int
) -> Lexeme | None:
    """Return what `pattern` matches at `start`, or else a longer name of `index`, as written."""
    lexeme, names = _read_name(kind, pattern, text, start), index.list_matches(text, start)
    if not names or re.fullmatch(rf"{KEYWORD_PATTERN}|[\d.]+", names[0], re.IGNORECASE):
        return lexeme
    end = start + len(names[0])
    return lexeme if lexeme and lexeme[1] >= end else (Token(kind, text[start:end], start), end)
