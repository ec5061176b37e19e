"""Splits text into tokens. `Lexer` is the base of both dialects, and `FormulaLexer` reads formulas.

A name may hold spaces and signs, so it is matched against the names in scope.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar

from rulegen.errors import suggest_match
from rulegen.expr.errors import FormulaError
from rulegen.expr.library.builtins import FUNCTIONS, PROPERTIES
from rulegen.expr.parsing.syntax import LOOPS
from rulegen.expr.parsing.tokens import KEYWORD_PATTERN, SKIPPED_PATTERN, NameIndex, Token
from rulegen.text import escape_controls
lazy from rulegen.expr.parsing.lexer_state import LexerState

MAX_FORMULA_LENGTH = 10_000

NUMBER_PATTERN = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
STRING_PATTERN = r'"(?:[^"\\]|\\.)*+"'
_SKIPPED = re.compile(SKIPPED_PATTERN)
_WORDS = re.compile(rf"\.?\w+(?:[ .]+(?!{KEYWORD_PATTERN})\w+)*", re.IGNORECASE)
_ASCII_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!="}
_FOREIGN_SIGNS = {
    "==": "`=`", "<>": "`!=`", "=<": "`<=`", "=>": "`>=`", "&&": "`and`", "||": "`or`",
    "!": "`not(...)`", "^": "`**`", "&": "`and`, or `+` to join text", "×": "`*`", "÷": "`/`",
    "%": "a share such as `0.2`, or `modulo(a, b)`", ";": "`,`",
    **dict.fromkeys("'“”", 'text in plain double quotes, `"like this"`'),
}  # fmt: skip
"""The operators of other languages, and what a formula has instead."""


def compile_tokens(patterns: Mapping[str, str], flags: int = 0) -> re.Pattern[str]:
    """Return a pattern with a group for each token kind: `patterns`, then the shared ones."""
    shared = {"TEXT": STRING_PATTERN, "SIGN": r"\*\*|\.\.|[-+*/()\[\],]", "OTHER": "."}
    groups = (f"(?P<{kind}>{pattern})" for kind, pattern in {**patterns, **shared}.items())
    return re.compile("|".join(groups), flags | re.DOTALL)


class Lexer(ABC):
    """A dialect has a token `pattern`, and reads names, strings and its own token kinds."""

    pattern: ClassVar[re.Pattern[str]]
    _state: LexerState

    def tokenize(self, text: str, subject: str | None = None) -> Iterator[Token]:
        """Yield the tokens of `text`. In a cell, `?` stands for `subject`, which is its column."""
        if len(text) > MAX_FORMULA_LENGTH:
            problem = f"rulegen's limit of {MAX_FORMULA_LENGTH:,} characters in a formula"
            raise FormulaError(f"this is past {problem}", "Split it into several decisions.")
        end, token = 0, None
        while match := self.pattern.match(text, _SKIPPED.match(text, end).end()):  # type: ignore[union-attr]
            kind, start, end = match.lastgroup, match.start(), match.end()
            if name := self._read_name(match):
                token, end = name
            elif match[0] == "?" and subject is not None:
                token = Token("NAME", subject, start)
            else:
                token = self._read_token(str(kind), match, token)
            for part in _expand_literal(token):
                self._state.advance(part)
                yield part

    @abstractmethod
    def _read_name(self, match: re.Match[str]) -> tuple[Token, int] | None:
        """Return the name that starts at `match` and its end offset, unless `match` outranks it."""

    def _read_token(self, kind: str, match: re.Match[str], previous: Token | None) -> Token:
        """Return `match`, which follows the token `previous`, as a token."""
        value = _ASCII_SIGNS.get(match[0]) or " ".join(match[0].lower().split())
        return Token(value if kind in {"KEYWORD", "SIGN"} else kind, value, match.start())


def _expand_literal(token: Token) -> list[Token]:
    """Return a date or a time as the call `date("2030-12-31")`, and any other `token` as it is."""
    if token.kind not in {"DATETIME", "DATE", "TIME", "DURATION"}:
        return [token]
    text = re.sub(r"^(?=[0-9]:)", "0", token.value)
    text = re.sub(r"(?<=[0-9])[tz]", lambda letter: letter[0].upper(), text)
    call = ("FUNCTION", token.kind.lower()), ("(", "("), ("TEXT", text), (")", ")")
    return [Token(kind, value, token.offset) for kind, value in call]


class FormulaLexer:
    """Takes the longest of `names`, in any letter case. Backticks mark where a name ends.

    `fields` has those of all records, and `functions` those that the spec defines.
    """

    def __init__(
        self,
        names: Iterable[str],
        fields: Iterable[str] = (),
        functions: Iterable[str] = (),
        *,
        in_function: bool = False,
    ) -> None:
        self.in_function = in_function
        self.names, self.fields, self.functions = map(dict.fromkeys, (names, fields, functions))
        self._indexes = [*map(NameIndex, (self.names, self.fields, self.functions))]

    def tokenize(self, text: str, subject: str | None = None) -> Iterator[Token]:
        """Yield the tokens of `text`. In a cell, `?` stands for `subject`, which is its column."""
        index, fields, functions = self._indexes
        return _FormulaScanner(self, index, LexerState(fields, functions)).tokenize(text, subject)


class _FormulaScanner(Lexer):
    """Reads one formula. `index` has the names of `lexer`."""

    pattern = compile_tokens(
        {
            "FUNCTION": "(?:" + "|".join(FUNCTIONS).replace(" ", r"\s+") + r")(?=\s*\()",
            "KEYWORD": KEYWORD_PATTERN,
            "DATETIME": r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}(?::[0-9]{2}){1,2}"
            r"(?:Z|[-+][0-9]{2}:[0-9]{2})?(?!\w)",
            "DATE": r"[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])(?!\w|\.[0-9])",
            "TIME": r"[0-9]{1,2}(?::[0-9]{2}){1,2}(?!\w)",
            "NUMBER": rf"{NUMBER_PATTERN}(?!\w)",
            "PART": rf"\.(?:{'|'.join(PROPERTIES)})(?!\w)",
            "FOREIGN": r"==|<>|=<|=>|&&|\|\||!(?!=)|[%^&×÷'“”;]",
            "COMPARE": r"<=|>=|!=|[<>=≤≥≠]",
            "PUNCTUATION": r"[{}:]",
        },
        re.IGNORECASE,
    )

    def __init__(self, lexer: FormulaLexer, index: NameIndex, state: LexerState) -> None:
        self.names, self._lexer, self._index, self._state = lexer.names, lexer, index, state

    def _read_name(self, match: re.Match[str]) -> tuple[Token, int] | None:
        text, start = match.string, match.start()
        candidates = self._index.list_matches(text, start)
        lexeme = self._state.read_token(text, start, candidates[0] if candidates else "")
        if lexeme and (match.lastgroup != "FUNCTION" or lexeme[1] >= match.end()):
            return lexeme
        if text[start] == "`" and (end := text.find("`", start + 1)) > 0:
            if (name := text[start + 1 : end]) not in self.names:
                raise self._create_name_error(name, start)
            return Token("NAME", name, start), end + 1
        if not candidates:
            return None
        end = start + len(candidates[0])
        if (name := text[start:end]) not in self.names:
            if candidates[1:] and len(candidates[1]) == len(name):
                raise self._create_name_error(name, start)
            name = candidates[0]
        is_longer = end > match.end() or match.lastgroup in {"OTHER", "PUNCTUATION"}
        return (Token("NAME", name, start), end) if is_longer else None

    def _read_token(self, kind: str, match: re.Match[str], previous: Token | None) -> Token:
        text, start = match[0], match.start()
        if kind == "FOREIGN":
            remedy = f"Write {_FOREIGN_SIGNS[text]}."
            raise FormulaError(f"a formula has no `{text}`", remedy, start)
        if kind == "OTHER":
            raise self._create_token_error(match.string, start, previous)
        if kind == "PUNCTUATION":
            return Token(text, text, start)
        if kind != "TEXT":
            return super()._read_token(kind, match, previous)
        try:
            return Token(kind, json.loads(text, strict=False).encode().decode(), start)
        except ValueError:
            remedy = r"The escapes are \", \\, \n, \r, \t and \u00e9."
            raise FormulaError("this text has an invalid escape", remedy, start) from None

    def _create_token_error(self, text: str, start: int, previous: Token | None) -> FormulaError:
        if not (words := _WORDS.match(text, start)):
            character = escape_controls(text[start])
            remedy = "Close the quotes." if character in '"`' else "Remove it, or put it in quotes."
            return FormulaError(f"`{character}` cannot stand here", remedy, start)
        start = previous.offset if previous and previous.kind == "NAME" else start
        name = text[start : words.end()]
        if not text[words.end() :].lstrip().startswith("("):
            return self._create_name_error(name, start)
        functions = [*self._lexer.functions, *FUNCTIONS]
        remedy = f"{suggest_match(name, functions)}The functions are {', '.join(functions)}."
        if name.lower() in {"today", "now"}:
            remedy = "There is no clock: make today's date an input."
        problem = f"there is no function `{escape_controls(name)}`"
        return FormulaError(problem, remedy, start)

    def _create_name_error(self, name: str, start: int) -> FormulaError:
        remedy = suggest_match(name, self.names)
        noun, declaration = "input or decision", "Declare an input under `attributes`"
        if self._lexer.in_function:
            noun = "parameter"
            declaration = "A function sees only its `parameters`. Add one and pass it in each call"
        remedy += f"{declaration}, or put text in double quotes."
        if name.lower() in {"blank", "none"}:
            remedy = "In a formula, a blank is `null`."
        elif name in self._lexer.fields:
            remedy = f"It is a field. Write `NAME.{escape_controls(name)}`, or use `for_each`."
        elif name in self._lexer.functions:
            remedy = f"It is a function. Write `{escape_controls(name)}(...)`."
        elif name.split(" ")[0].lower() in LOOPS:
            remedy = "Write `for x in list return ...` or `some x in list satisfies ...`."
        problem = f"there is no {noun} `{escape_controls(name)}`"
        return FormulaError(problem, remedy, start)
