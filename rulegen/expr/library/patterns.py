"""Lowers `matches`, `replace` and `split` to simpler operations on text.

No target runs a regular expression of its own, so all give the same answer.
"""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import takewhile

from rulegen.datatypes.types import BOOLEAN, INTEGER, TEXT, ListType
from rulegen.expr import ir
from rulegen.expr.errors import FormulaError
from rulegen.expr.ir import Intrinsic, IrExpression, compare, make_call, make_constant, make_if
from rulegen.expr.library import substrings
from rulegen.expr.library.operations import check_text_length
from rulegen.expr.library.prelude import call_prelude, define
from rulegen.expr.library.substrings import (
    has_prefix,
    has_suffix,
    is_text,
    measure_text,
    slice_text,
)
from rulegen.expr.lists.columns import view_column
from rulegen.expr.lists.values import Value
from rulegen.expr.rewriting import (
    ATOMS,
    compile_substitution,
    create_local,
    make_let,
    make_local,
    make_unique_name,
)
from rulegen.expr.typed_ast import StaticType, TypedExpression, propagate_blanks
lazy from rulegen.expr.library.regex import (
    MAX_ALTERNATIVES,
    Branch,
    Run,
    parse_pattern,
    refuse_pattern,
)

MATCHES = ir.FunctionName("matches")
"""Only in the `ideal` of a term, for the solver. Its `value` has the branches of the pattern."""
_MAX_SEARCH_DEPTH = 4
_ESCAPE, _ESCAPED, _OPEN, _CLOSE = "\x01", "\x01\x02", "\x01\x03", "\x01\x04"
"""Once each `_ESCAPE` in a text is `_ESCAPED`, the other two can mark the ends of a match."""


def _get_constant(operand: TypedExpression, role: str) -> str:
    if operand.value.operator is not Intrinsic.CONSTANT or operand.blank != ir.FALSE:
        problem = f"rulegen does not support {role} that is not a constant"
        raise FormulaError(problem, "Write it as text in double quotes.")
    return str(operand.value.value)


def _get_flags(flags: Sequence[TypedExpression]) -> str:
    return "".join(_get_constant(operand, "a list of flags") for operand in flags)


def _map_positions(
    last: IrExpression,
    test: Callable[[IrExpression], IrExpression],
    build_item: Callable[[IrExpression], IrExpression] = lambda position: position,
    position: IrExpression | None = None,
) -> IrExpression:
    """Return the list of an item for each `position`, a local, from 1 to `last` that passes."""
    position = position or create_local("position", INTEGER)
    ends = make_constant(1), last
    positions = IrExpression(Intrinsic.RANGE, ListType(INTEGER), ends, ir.POSITIONS)
    item = build_item(position)
    operands = test(position), item, positions
    return IrExpression(Intrinsic.FOR, ListType(item.type), operands, (position.value,))


def _has_position(last: IrExpression, test: Callable[[IrExpression], IrExpression]) -> IrExpression:
    return compare(make_call(Intrinsic.LENGTH, INTEGER, _map_positions(last, test)), ">", 0)


def _shift_position(position: IrExpression, offset: int) -> IrExpression:
    if position.operator is Intrinsic.CONSTANT:
        return make_constant(position.value + offset)
    return position + offset if offset else position


# matches


def lower_matches(
    text: TypedExpression, pattern: TypedExpression, *flags: TypedExpression
) -> TypedExpression:
    branches = parse_pattern(_get_constant(pattern, "a pattern"), _get_flags(flags))
    subject = text.value if text.value.operator in ATOMS else create_local("text", TEXT)
    test = ir.make_or(*(_match_branch(subject, _drop_free_ends(x)) for x in branches))
    if subject is not text.value:
        if any(term.operator is Intrinsic.FOR for term in test.walk()):
            test = make_let(subject.value, text.value, test)  # A loop would compute it repeatedly.
        else:
            test = compile_substitution({subject: text.value})(test)
    if any(term.operator in {Intrinsic.FOR, Intrinsic.SUBSTRING} for term in test.walk()):
        # The wrapper keeps `ideal` through the simplification of `not`, `and` and `or`.
        ideal = IrExpression(MATCHES, BOOLEAN, (text.value,), (*branches,))
        test = IrExpression(Intrinsic.IF, BOOLEAN, (test, ir.TRUE, ir.FALSE), ideal=ideal)
    return propagate_blanks(StaticType(BOOLEAN), test, text)


def _drop_free_ends(branch: Branch) -> Branch:
    """Return `branch` with no more characters than it needs at an end that has no anchor."""
    runs = [*branch.runs]
    for is_anchored in (branch.is_at_end, branch.is_at_start):
        while runs and not is_anchored and runs[-1].min_count == 0:
            runs.pop()
        if runs and not is_anchored:
            runs[-1] = runs[-1]._replace(max_count=runs[-1].min_count)
        runs.reverse()
    return branch._replace(runs=(*runs,))


def _match_branch(text: IrExpression, branch: Branch) -> IrExpression:
    if (literal := branch.literal) is not None:
        if branch.is_at_start:
            return is_text(text, literal) if branch.is_at_end else has_prefix(text, literal)
        return has_suffix(text, literal) if branch.is_at_end else substrings.has_text(text, literal)
    search_count = sum(run.min_count != run.max_count for run in branch.runs)
    if search_count + (not branch.is_at_start) > _MAX_SEARCH_DEPTH:
        refuse_pattern(f"over {_MAX_SEARCH_DEPTH} repetitions of varying length in a row")
    if branch.is_at_start:
        return _match_runs(text, branch, make_constant(1))
    return _has_position(measure_text(text) + 1, lambda start: _match_runs(text, branch, start))


def _match_runs(text: IrExpression, branch: Branch, start: IrExpression) -> IrExpression:
    """Return whether `text` has the runs of `branch` from the position `start`."""
    fixed = [*takewhile(lambda run: run.min_count == run.max_count, branch.runs)]
    characters = [run for run in fixed for _ in range(run.min_count)]
    first, end = _shift_position(start, len(characters)), measure_text(text) + 1
    varying = branch.runs[len(fixed) :]
    tests = [
        compare(first, "==" if branch.is_at_end and not varying else "<=", end),
        *(
            _match_character(text, run, _shift_position(start, i))
            for i, run in enumerate(characters)
        ),
    ]
    if not varying:
        return ir.make_and(*tests)
    run, rest = varying[0], branch._replace(runs=varying[1:])

    def is_stop(stop: IrExpression) -> IrExpression:
        def is_mismatch(position: IrExpression) -> IrExpression:
            is_member = _match_character(text, run, position)
            return ir.make_and(compare(position, ">=", first), ir.negate(is_member))

        return ir.make_and(
            compare(stop, ">=", _shift_position(first, run.min_count)),
            ir.TRUE
            if run.max_count is None
            else compare(stop, "<=", _shift_position(first, run.max_count)),
            _match_runs(text, rest, stop),
            ir.negate(_has_position(stop - 1, is_mismatch)),
        )

    is_last = rest.is_at_end and not rest.runs
    return ir.make_and(*tests, is_stop(end) if is_last else _has_position(end, is_stop))


def _match_character(text: IrExpression, run: Run, position: IrExpression) -> IrExpression:
    """Return whether the character at `position`, which `text` has, is one that `run` takes."""
    is_listed = substrings.has_text(make_constant(run.characters), slice_text(text, position, 1))
    return ir.negate(is_listed) if run.is_negated else is_listed


# replace and split


def lower_replace(
    text: TypedExpression,
    pattern: TypedExpression,
    replacement: TypedExpression,
    *flags: TypedExpression,
) -> TypedExpression:
    source, template = _get_constant(pattern, "a pattern"), _get_constant(replacement, "new text")
    group = re.fullmatch(r"\(([^()|]*)\)\+", source)
    branch, *others = parse_pattern(group[1] if group else source, _get_flags(flags))
    literals, is_repeated = _list_literals(branch, others)
    parts = _split_template(template)
    results = {literal: literal.join(parts) for literal in literals}
    if branch.is_at_start or branch.is_at_end:
        if group or branch.literal is None:
            refuse_pattern("replacing more than plain text at `^` or `$`")
        value = _replace_at_end(text.value, branch, results[literals[0]])
    elif group or is_repeated or _has_interference(results):
        if parts[1:] or not re.fullmatch(r"[^\x01-\x04]*", "".join((*literals, *parts))):
            refuse_pattern("this replacement")
        steps = [(_ESCAPE, _ESCAPED), *((literal, _OPEN + _CLOSE) for literal in literals)]
        steps += [(_CLOSE + _OPEN, "")] if group or is_repeated else []
        steps += [(_OPEN + _CLOSE, parts[0]), (_ESCAPED, _ESCAPE)]
        value = reduce(_replace_text, steps, text.value)
    else:
        value = reduce(_replace_text, results.items(), text.value)
    growth = max(1, *(len(new) / len(old) for old, new in results.items()))
    kind = StaticType(TEXT, bound=check_text_length(text.kind.bound * growth))
    return propagate_blanks(kind, value, text)


def _list_literals(branch: Branch, others: Sequence[Branch]) -> tuple[list[str], bool]:
    """Return the texts that a pattern matches, and whether it matches a run of them as one."""
    if branch.literal and not others:
        return [branch.literal], False
    runs = [x.runs[0] for x in (branch, *others) if len(x.runs) == 1 and x == Branch(x.runs)]
    counts = {(run.min_count, run.max_count) for run in runs}
    is_repeated = counts == {(1, None)} and not others
    is_simple = len(runs) > len(others) and not any(run.is_negated for run in runs)
    literals = sorted({*run.characters for run in runs})
    if not is_simple or not (is_repeated or counts == {(1, 1)}) or literals[MAX_ALTERNATIVES:]:
        refuse_pattern(f"replacing more than plain text or one of {MAX_ALTERNATIVES} characters")
    return literals, is_repeated


def _split_template(template: str) -> list[str]:
    """Return the texts that stand around each `$0` of a replacement."""
    parts = [""]
    for token in re.findall(r"\\[\\$]|\$0(?![0-9])|.", template, re.DOTALL):
        if token in {"$", "\\"}:
            refuse_pattern(f"a replacement with `{token}`, except for `$0`, `\\$` and `\\\\`,")
        if token == "$0":
            parts.append("")
        else:
            parts[-1] += token[-1]
    return parts


def _has_interference(results: dict[str, str]) -> bool:
    """Return whether one of `results` has a text that a later one replaces."""
    literals = [*results]
    return any(x in results[old] for i, old in enumerate(literals, 1) for x in literals[i:])


def _replace_text(text: IrExpression, pair: tuple[str, str]) -> IrExpression:
    return make_call(Intrinsic.REPLACE, TEXT, text, *map(make_constant, pair))


def _replace_at_end(text: IrExpression, branch: Branch, new: str) -> IrExpression:
    if branch.is_at_start:
        result = make_constant(new) + slice_text(text, len(branch.runs) + 1)
    else:
        length = make_call(Intrinsic.MAX, INTEGER, measure_text(text) - len(branch.runs), 0)
        result = slice_text(text, 1, length) + make_constant(new)
    return make_if(_match_branch(text, branch), result, text)


def lower_split(text: TypedExpression, pattern: TypedExpression) -> Value:
    branch, *others = parse_pattern(_get_constant(pattern, "a pattern"))
    separator = branch.literal if branch == Branch(branch.runs) and not others else None
    if not separator or any(separator.endswith(separator[:n]) for n in range(1, len(separator))):
        refuse_pattern("splitting at more than plain text whose end differs from its start")
    if text.blank != ir.FALSE:
        raise FormulaError("the text of `split` may be blank", 'Write `get or else(s, "")`.')
    pieces = call_prelude("split", text.value, make_constant(separator))
    return view_column(TypedExpression(StaticType(TEXT, depth=1, bound=text.kind.bound), pieces))


@define("split", text=TEXT, separator=TEXT)
def _build_split(text: IrExpression, separator: IrExpression) -> IrExpression:
    """Return the parts of a text between the separators."""

    def is_start(start: IrExpression) -> IrExpression:
        return is_text(slice_text(separator + text, start, measure_text(separator)), separator)

    def get_part(start: IrExpression) -> IrExpression:
        return call_prelude("substring before", slice_text(text, start) + separator, separator)

    name = make_unique_name("position", text.free_locals)  # A call may be inlined within a loop.
    return _map_positions(measure_text(text) + 1, is_start, get_part, make_local(name, INTEGER))
