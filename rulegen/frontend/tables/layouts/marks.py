"""The classic form's cells: Y or N answers a question, and an X picks an action."""

from collections.abc import Collection, Sequence
from itertools import compress, dropwhile

from rulegen.data.cells.scalars import build_name_matcher, quote
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.sources.header import classify_heading
from rulegen.datatypes.cell_syntax import format_literal
from rulegen.datatypes.formatting import format_list
from rulegen.datatypes.types import CATEGORY
from rulegen.errors import RulegenError
from rulegen.frontend.tables.layouts.keywords import ANSWERS, CROSSES, MARKS, TICKS, normalize_mark
from rulegen.frontend.tables.layouts.normalized import TableField
from rulegen.frontend.tables.layouts.stub import StubEntry

_ANSWER_PAIRS = ({"y", "n"}, {"t", "f"})


def find_actions(entries: Sequence[StubEntry]) -> list[StubEntry]:
    """Return the entries under `Actions`, or else all from the first entry that has marks."""
    if under_heading := [entry for entry in entries if classify_heading(entry.section) == "out"]:
        return under_heading
    actions = [*dropwhile(lambda entry: not _is_first_action(entry), entries)]
    # Answers below the first marks, or nothing above them, show that those may be conditions.
    ambiguous = [entry for entry in actions if _has_answers(entry) or entry is entries[0]]
    if not actions:
        ambiguous = [entry for entry in entries[-1:] if _has_answers(entry) and not entry.is_full]
    if ambiguous:
        problem = f"{quote(ambiguous[0].name)} could be a condition, or an action"
        remedy = "Put a line that says `Actions` above the actions. In a condition, write Y or N."
        raise RulegenError(problem, remedy, ambiguous[0].location)
    return actions


def _has_answers(entry: StubEntry) -> bool:
    return bool(entry.words) and entry.words <= ANSWERS.keys()


def _is_first_action(entry: StubEntry) -> bool:
    words = entry.words
    marked = bool(words) and (words <= TICKS or words <= CROSSES) and not entry.is_full
    return marked or words == {"x"}


def parse_answers(entry: StubEntry, all_words: Collection[str]) -> list[str] | None:
    """Return a condition's cells as booleans, if they are Y/N. `all_words` spans the table."""
    words = entry.words
    if "x" in words and words <= MARKS | ANSWERS.keys():
        raise RulegenError(
            f"the X in {quote(entry.name)} could mean yes, or any value",
            "In a condition, write Y, N or `-`. Keep X for the actions, below the conditions.",
            entry.location,
        )
    # In a table that has no T, an F may well be a grade or a sex.
    known = MARKS.union(*(pair for pair in _ANSWER_PAIRS if pair & {"y", "t"} & {*all_words}))
    if not words or not words <= (known | {"y", "n"} if words & MARKS else known):
        return None
    truth = ANSWERS | dict.fromkeys(TICKS, True) | dict.fromkeys(CROSSES, False)
    return [str(truth.get(normalize_mark(cell), cell)).lower() for cell in entry.line.cells]


def parse_marks(entry: StubEntry, all_words: Collection[str]) -> list[str] | None:
    """Return an action's cells as booleans, if they are marks. `all_words` spans all actions."""
    words = entry.words
    if not words <= MARKS | ANSWERS.keys() and (entry.is_full or words != {"yes"}):
        return None
    # Beside ticks, a cross says no. By itself, it is the mark.
    contrasted = bool(words & ANSWERS.keys() or TICKS & {*all_words})
    if words & CROSSES and contrasted and (not entry.is_full or words & ANSWERS.keys()):
        raise RulegenError(
            f"the crosses in {quote(entry.name)} could mean yes, or no",
            "Use one mark for all the actions, and leave the other cells empty.",
            entry.location,
        )
    false_words = {"", "n", "f", *(CROSSES if contrasted else ())}
    return ["false" if normalize_mark(cell) in false_words else "true" for cell in entry.line.cells]


def merge_action_rows(
    marked: Sequence[TableField], used_names: Collection[str], outcomes: Sequence[str]
) -> TableField | None:
    """Merge the `marked` rows into one outcome whose value is the name of the marked row.

    Do so if `outcomes` has a name outside `used_names`, or else if each rule has exactly one mark.
    """
    match = build_name_matcher(used_names)
    new_name = next((name for name in outcomes if not match(name)), None)
    rules = zip(*(field.cells for field in marked), strict=True)
    actions = [[*compress(marked, (cell == "true" for cell in rule))] for rule in rules]
    invalid = next((index for index, fields in enumerate(actions) if len(fields) != 1), None)
    if not marked or (new_name is None and (outcomes or len(marked) == 1 or invalid is not None)):
        return None
    if invalid is not None:
        names = format_list([quote(field.name) for field in actions[invalid]], "and") or "no action"
        raise RulegenError(
            f"this rule marks {names}, but {quote(new_name)} is to be just one",
            "Mark one. Or leave out `outcome`, to get true or false for each action.",
            (actions[invalid] or marked)[-1].locations[invalid],
        )
    name = new_name or ("outcome" if match("action") else "action")
    cells = [format_literal(action.name) for (action,) in actions]
    locations = [action.locations[index] for index, (action,) in enumerate(actions)]
    declaration = ColumnDeclaration(name, CATEGORY, tuple(field.name for field in marked))
    columns = tuple(field.source_columns[0] for field in marked)
    return TableField(name, cells, locations, columns, declaration)
