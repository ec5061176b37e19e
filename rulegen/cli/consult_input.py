"""Parses the line that answers a question as a command or a value."""

from contextlib import suppress
from typing import Literal

from msgspec.structs import replace

from rulegen.data.cells.scalars import (
    build_name_matcher,
    clean_text,
    find_decimal_marks,
    fold_text,
    quote,
)
from rulegen.data.columns.encoding import CellEncoder
from rulegen.data.read_options import ReadOptions
from rulegen.datatypes import Attribute, Value
from rulegen.datatypes.cell_syntax import unquote
from rulegen.datatypes.formatting import describe_domain
from rulegen.datatypes.types import BOOLEAN
from rulegen.errors import RulegenError
from rulegen.language import _, is_english

Command = Literal["why", "back", "skip", "help", "quit"]

_SKIP_COMMANDS = ("?", "don't know", "dont know", "do not know", "i don't know", "unknown", "skip")
_COMMANDS: dict[str, Command] = {
    **dict.fromkeys(_SKIP_COMMANDS, "skip"),
    "why": "why",
    "why?": "why",
    "back": "back",
    "help": "help",
    "quit": "quit",
}
_YES_NO = {"yes": True, "y": True, "no": False, "n": False}
_MAX_NUMBERED_VALUES = 20
_IME_PUNCTUATION = str.maketrans("。ー", ".-")
"""What a Japanese or Chinese keyboard gives for a point and a minus."""


def read_command(line: str, attribute: Attribute) -> Command | None:
    """Return the command in `line`. A value of `attribute` takes precedence, but for `/back`."""
    text = clean_text(line)
    if build_name_matcher(attribute.values)(text) is not None:
        return None
    localized: dict[str, Command] = {_("why"): "why", _("back"): "back", _("don't know"): "skip"}
    return (localized | _COMMANDS).get(fold_text(text).replace("’", "'").removeprefix("/"))


def is_numbered(attribute: Attribute) -> bool:
    """Whether a value can be chosen by its number, which must not be a possible value itself."""
    closed = attribute.unknown != "other" and 0 < len(attribute.values) <= _MAX_NUMBERED_VALUES
    return closed and not any(map(find_decimal_marks, attribute.values))


def read_answer(line: str, attribute: Attribute, read_options: ReadOptions) -> Value:
    """Return the valid value of `attribute` in `line`, or raise RulegenError."""
    text, quoted = unquote(clean_text(line))
    if attribute.unknown == "blank":
        # A dialogue can ask again after a typo, instead of reading it as a blank.
        attribute = replace(attribute, unknown="error")
    coder = CellEncoder(attribute)
    if not quoted and coder.find_value(text) is None:
        folded = fold_text(text)
        yes_no = {_("yes"): True, _("true"): True, _("no"): False, _("false"): False} | _YES_NO
        if folded in {"blank", _("blank")} and attribute.optional:
            return None
        if attribute.type is BOOLEAN and folded in yes_no:
            return yes_no[folded]
        if is_numbered(attribute):
            text = {str(n): value for n, value in enumerate(attribute.values, 1)}.get(folded, text)
    value: Value = coder.parse_cell(
        text if attribute.is_enumerated else text.translate(_IME_PUNCTUATION), read_options
    )
    with suppress(ValueError):
        if value is not None:
            code = attribute.encode(value)
            return value if attribute.is_enumerated else attribute.decode(code)
    problem = _("{text} is not an answer", text=quote(text)) if text else _("That is no answer")
    expected = _("yes or no") if attribute.type is BOOLEAN else describe_domain(attribute)
    remedy = _make_hint(text, coder, read_options), _("Type {values}, or `?`.", values=expected)
    raise RulegenError(problem, " ".join(filter(None, remedy)))


def _make_hint(text: str, coder: CellEncoder, read_options: ReadOptions) -> str:
    if hint := coder.attribute.type.input_hint:
        return _(hint)
    if coder.attribute.is_enumerated:
        return coder.suggest_cause(text, read_options).strip() if is_english() else ""
    is_unparsed = find_decimal_marks(text) and isinstance(coder.parse_cell(text, read_options), str)
    return (
        _("Write a number as 1234{point}5.", point=read_options.decimal or ".")
        if is_unparsed
        else ""
    )
