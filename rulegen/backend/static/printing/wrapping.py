"""Breaks the long lines of a language in which a line break is only white space."""

import re
from collections.abc import Iterator
from itertools import pairwise

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|//.*|[(<]|\)|(?<![ -])>|, | (?:[?:+]|\|\||&&) | <=? ')
_RANKS = {", ": 0, " ? ": 1, " : ": 1, " || ": 2, " && ": 3, " + ": 4}
"""At one depth of parentheses, a line is broken at the separators of the lowest rank."""
_MAX_UNFILLED_COUNT = 12
"""Up to so many parts have a line each. More than that fill their lines."""


def wrap_lines(code: str, max_width: int, continuation: str) -> str:
    """Return `code` with each long line broken after commas or before operators, if it has any.

    `continuation` is the further indentation of the lines that continue another.
    """
    return "\n".join([*_wrap_line(x, max_width, continuation) for x in code.split("\n")])


def _wrap_line(line: str, max_width: int, continuation: str) -> Iterator[str]:
    text = line.lstrip()
    if len(line) <= max_width or text.startswith(("/", "*")) or not (cuts := _find_cuts(text)):
        yield line
        return
    margin = line.removesuffix(text)
    first, *others = (text[start:end].rstrip() for start, end in pairwise([0, *cuts, None]))
    lines, margin = [margin + first], margin + continuation
    do_arguments_fit = first.endswith("(") and len(margin + text[cuts[0] :]) <= max_width
    is_filled = do_arguments_fit or len(others) > _MAX_UNFILLED_COUNT
    for part in others:
        if is_filled and lines[1:] and len(lines[-1]) + 1 + len(part) <= max_width:
            lines[-1] += f" {part}"
        else:
            lines.append(margin + part)
    for part in lines:
        yield from _wrap_line(part, max_width, continuation)


def _find_cuts(text: str) -> list[int]:
    """Return the indexes at which the outermost separators of `text` start a new line."""
    cuts, openings = dict[tuple[int, int], list[int]](), list[int]()
    depth = type_depth = 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        type_depth += (token == "<") - (token == ">")
        depth += (token == "(") - (token == ")")
        if token == "(":
            openings.append(match.end())
        elif token == ")":
            del openings[-1:]
        elif token in _RANKS and not type_depth and not text.startswith("//", match.end()):
            indexes = cuts.setdefault((depth, _RANKS[token]), [])
            if token == ", " and openings and openings[-1] > max(indexes[-1:], default=0):
                indexes.append(openings[-1])
            indexes.append(match.end() if token == ", " else match.start() + 1)
    return cuts[min(cuts)] if cuts else []
