"""The lexer's dialect for FEEL, in which letter case matters. It lists what the grammar lacks."""

import re
from collections.abc import Callable
from decimal import Decimal

from rulegen.expr.errors import FormulaError
from rulegen.expr.library.builtins import FEEL_NAMES
from rulegen.expr.parsing.lexer import NUMBER_PATTERN, STRING_PATTERN, Lexer, compile_tokens
from rulegen.expr.parsing.lexer_state import LexerState
from rulegen.expr.parsing.tokens import KEYWORD_PATTERN, NameIndex, Token
from rulegen.text import escape_controls

_FEEL_ONLY = (
    *("mode", "product", "string join", "is empty", "list replace"),
    *("get entries", "get value", "context put", "context merge", "context"),
    *("today", "now", "is defined", "is blank", "last day of month"),
)
"""The functions that the reader of a DMN file rewrites, as formulas lack them."""
_NAMES = FEEL_NAMES | {name: name for name in _FEEL_ONLY}
_RESERVED = rf"{KEYWORD_PATTERN}|(?:return|satisfies|instance)(?!\w)"
_WORDS = rf"(?!{_RESERVED})[^\W\d]\w*(?:[ ]+(?!{_RESERVED})\w+)*"
_DOT = re.compile(r"\.(?!\.)\s*")
_FIELD = re.compile(_WORDS)
_CALL_END = re.compile(rf"(?:\s*\.\s*{_WORDS})*(?=\s*\()")
_QUOTED_NAME = re.compile(r"`([^`]+)`")
_TEMPORAL_START = re.compile(r"(?P<DURATION>-?P)|(?P<TIME>\d+:)|(?P<DATETIME>[-\d]+T)|(?P<DATE>)")
_NO_ARGUMENTS = re.compile(r"\s*\(\s*\)")
_PARAMETER_TYPE = re.compile(r"\s*:[^,)]*")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{6}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\"}


def _match_longest_name(index: NameIndex, text: str, start: int) -> tuple[str, int] | None:
    """Return the longest name of `index` that `text` has at `start`, and its end offset."""
    for name in index.list_candidates(text, start):
        pattern = r"\s+".join(map(re.escape, name.split()))
        if match := re.compile(pattern).match(text, start):
            return name, match.end()
    return None


class FeelLexer(Lexer):
    """Reads one expression. `index` has the names in scope, and `fields` the keys of contexts.

    `is_function` says whether a name in scope is a function, and so can hide a builtin.
    With `juel`, it also takes `==` and single quotes, as older Camunda files have them.
    """

    pattern = compile_tokens(
        {
            "NUMBER": NUMBER_PATTERN,
            "TEMPORAL": f"@{STRING_PATTERN}",
            "KEYWORD": KEYWORD_PATTERN,
            "INSTANCE": r"instance\s+of(?!\w)",
            "FUNCTION": rf"(?=\w)(?:{'|'.join(_NAMES)}|{_WORDS})(?=\s*\()",
            "WORDS": _WORDS,
            "COMPARE": r"<=|>=|!=|==|[<>=]",
            "PUNCTUATION": r"[{}:]",
            "QUOTED": r"'[^'\\]*'",
            "FOREIGN": r"\w+|&&|\|\||[$#]\{",
        }
    )

    def __init__(
        self, index: NameIndex, fields: NameIndex, is_function: Callable[[str], bool], juel: bool
    ) -> None:
        self._index, self._fields, self._is_function, self._juel = index, fields, is_function, juel
        self._state = LexerState(fields, NameIndex())
        self.unsupported: dict[str, None] = {}
        """A description of each construct so far that the grammar lacks."""

    def _read_name(self, match: re.Match[str]) -> tuple[Token, int] | None:
        text, start, kind = match.string, match.start(), match.lastgroup
        if self._state.is_after_operand and (dot := _DOT.match(text, start)):
            return self._read_field(text, dot.end())
        name, end = _match_longest_name(self._index, text, start) or ("", start)
        if quoted := _QUOTED_NAME.match(text, start):
            name, end = quoted[1], quoted.end()
        lexeme = self._state.read_token(text, start, text[start:end])
        if lexeme and (kind != "FUNCTION" or lexeme[1] >= match.end()):
            token, end = lexeme
            if token.kind == "LOCAL" and (type := _PARAMETER_TYPE.match(text, end)):
                end = type.end()
            if token.kind != "NAME":
                return token, end
            if re.search(r"\binstance\s+of\b", name := token.value):
                self._add_unsupported("INSTANCE", "")
        elif kind == "FUNCTION" and self._state.is_local(match[0]) and match[0] not in _NAMES:
            name, end = match[0], match.end()
        elif end == match.end() and (
            kind in {"KEYWORD", "SIGN"} or (kind == "FUNCTION" and name in _NAMES)
        ):
            if not self._is_function(name):
                return None
        elif end < match.end():
            if kind != "WORDS":
                return None
            name, end = " ".join(match[0].split()), match.end()
        if call := _CALL_END.match(text, end):
            path = (name, *(" ".join(key.split()) for key in call[0].split(".")[1:]))
            return Token("CALL", "\n".join(path), start), call.end()
        return Token("NAME", name, start), end

    def _read_field(self, text: str, start: int) -> tuple[Token, int] | None:
        """Return the key at `start`, which follows a dot, and its end offset."""
        if quoted := _QUOTED_NAME.match(text, start):
            return Token("FIELD", quoted[1], start), quoted.end()
        words = _FIELD.match(text, start)
        known = _match_longest_name(self._fields, text, start)
        if words and not (known and known[1] >= words.end()):
            known = " ".join(words[0].split()), words.end()
        return known and (Token("FIELD", known[0], start), known[1])

    def _read_token(self, kind: str, match: re.Match[str], previous: Token | None) -> Token:
        text, start = match[0], match.start()
        match kind:
            case "TEXT":
                return Token(kind, _unescape(text[1:-1]), start)
            case "QUOTED" if self._juel:
                return Token("TEXT", text[1:-1], start)
            case "TEMPORAL":
                literal = _TEMPORAL_START.match(text, 2)
                return Token(str(literal and literal.lastgroup), text[2:-1], start)
            case "COMPARE" if text != "==" or self._juel:
                return Token(kind, text.replace("==", "="), start)
            case "PUNCTUATION":
                return Token(text, text, start)
            case "FUNCTION" if text in _NAMES and _NO_ARGUMENTS.match(match.string, match.end()):
                return Token("CALL", _NAMES[text], start)  # Only a call can have no arguments.
            case "FUNCTION" if text in _NAMES:
                return Token(kind, _NAMES[text], start)
            case "NUMBER" if text.isdigit() and Decimal(text) != Decimal(repr(float(text))):
                self.unsupported[f"a number as long as `{text[:80]}`"] = None
            case "NUMBER" | "KEYWORD" | "SIGN":
                pass
            case _:
                self._add_unsupported(kind, text)
                return Token("NAME", "", start)
        return super()._read_token(kind, match, previous)

    def _add_unsupported(self, kind: str, text: str) -> None:
        construct = {"FUNCTION": f"`{text}()`", "INSTANCE": "`instance of`"}.get(kind)
        # Anything else that follows an unsupported construct is most likely a part of it.
        if construct or not self.unsupported:
            other = f"`{escape_controls(text[:80])}`, which is not FEEL here"
            self.unsupported[construct or other] = None


def _unescape(text: str) -> str:
    def decode(match: re.Match[str]) -> str:
        return chr(int(match[1][1:], 16)) if match[1][1:] else _ESCAPED.get(match[1], match[0])

    try:
        return _ESCAPE.sub(decode, text).encode("utf-16", "surrogatepass").decode("utf-16")
    except ValueError:
        raise FormulaError("this text has an invalid escape", "Correct the escape.") from None
