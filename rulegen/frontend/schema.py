"""Every key of a spec: its type, what it takes, and what it does.

Specs are checked against these tables. The command line's flags and the JSON Schema come from them.
"""

from typing import Annotated, Any, Literal, NamedTuple, get_args

from msgspec import Meta

from rulegen.datatypes.formatting import format_list
from rulegen.datatypes.shapes import MAX_ITEM_COUNT
from rulegen.datatypes.types import ATTRIBUTE_TYPES
from rulegen.expr.library.numeric import MAX_PLACES
from rulegen.frontend.settings import Method
from rulegen.language import LANGUAGES
from rulegen.model.rules.ranges import End
from rulegen.model.rules.table import Gaps, HitPolicy

RowKind = Literal["examples", "table"]
ROW_KEYS = ("examples", "table", "expect")
_FlagForm = Literal["value", "list", "one_or_list", "pair", "pairs", "lists", "ranges", "costs"]


class Flag(NamedTuple):
    """The command-line option of a key."""

    metavar: str | None = None
    """`N` takes an integer. With none, a Literal type lists its choices."""
    form: _FlagForm = "value"
    """How `rulegen.cli.options` turns its arguments into the key's value."""
    help: str = ""
    """By default, the key's description."""
    usage: str = ""
    """What to write instead of an argument that lacks the `form`."""


class Key(NamedTuple):
    type: Any
    expected: str
    """As it ends "`key` must be ..."."""
    description: str
    flag: Flag | None = None
    row_kind: RowKind | None = None
    """The only kind of rows that it applies to, if there is one."""
    level: Literal["policy", "decision", "either", "inherited"] = "decision"
    """Where it may stand in a policy. An inherited key at the top is each decision's default."""


# YAML's scalars all arrive as text, but an editor types them.
_Scalar = str | float | bool
_OneOrList = _Scalar | tuple[_Scalar, ...]
_Positive = Annotated[float, Meta(gt=0, le=1e15)]
_RowsValue = str | list[dict[str, _Scalar | None] | list[_Scalar | None]]
_Cases = str | list[dict[str, Any] | list[Any]]
_Places = Annotated[int, Meta(ge=0, le=MAX_PLACES)]
_Depth = Annotated[int, Meta(ge=0, le=10**9)]
_Count = Annotated[int, Meta(ge=1, le=10**9)]
_MinItems = Annotated[int, Meta(ge=0, le=MAX_ITEM_COUNT)]
_MaxItems = Annotated[int, Meta(ge=1, le=MAX_ITEM_COUNT)]
_Declarations: Any = dict | tuple[_Scalar, ...]
_Unknown = Literal["error", "blank"]
_Layout = Literal["rows", "columns", "scorecard"]
_FLAG_TARGETS = "share=5%, precision=60% or recall=80%"
_MATRIX_PARTS = "rows=weight,columns=zone,cells=price"
_ROWS = "the path of a file, a list of mappings, or a list of lists whose first is the header"

_GENERAL_KEYS = {
    "name": Key(_Scalar, "text", "The name of the generated files.", Flag(), level="policy"),
    "title": Key(_Scalar, "text", "The title of the sheet.", Flag(), level="either"),
    "version": Key(_Scalar, "text", "The version of the rules, as free text.", level="policy"),
    "source": Key(_Scalar, "text", "The document that the rules come from.", level="policy"),
    "package": Key(
        str, "text", "The package in Java, and the namespace in C#.", Flag(), level="policy"
    ),
    "language": Key(
        Literal[LANGUAGES],
        format_list(LANGUAGES),
        "Of sheets, plots and questions.",
        Flag(),
        level="policy",
    ),
    "outcome": Key(
        _OneOrList,
        "a column, or a list",
        "A column or a decision. Default: the last.",
        Flag("NAME", "one_or_list"),
        level="either",
    ),
    "attributes": Key(
        dict, "a mapping of columns", "Whatever is left out here is inferred.", level="either"
    ),
    "ignore": Key(
        _OneOrList,
        "a list of columns",
        "Columns that the rules must not use.",
        Flag("COLUMNS", "list", "Leave out: a,b. Can be repeated."),
    ),
    "keep": Key(
        _OneOrList,
        "a list of columns",
        "Columns that the rules may test, as if declared.",
        Flag("COLUMNS", "list", "Never leave out: a,b. Can be repeated."),
    ),
    "examples": Key(_RowsValue, _ROWS, "Past decisions, to learn rules from."),
    "table": Key(_RowsValue, _ROWS, "Rules written by hand, to check and compile."),
    "decisions": Key(
        dict,
        "a mapping of names",
        "Formulas, tables and examples that use each other.",
        level="policy",
    ),
    "functions": Key(
        dict, "a mapping of names", "Rules that formulas call with arguments.", level="policy"
    ),
    "calendars": Key(
        dict, "a mapping of names", "Holidays and weekends, for working days.", level="policy"
    ),
    "preconditions": Key(
        list[str | dict[str, Any]],
        "a list of conditions",
        "What a record must satisfy to be valid.",
        level="policy",
    ),
    "unknown": Key(
        _Unknown, "error or blank", "What an unknown category is.", Flag(), level="inherited"
    ),
    "expect": Key(_Cases, _ROWS, "Cases that must be decided as written.", level="either"),
    "require": Key(
        list[dict[str, Any]],
        "a list of requirements",
        "What is proved for every input.",
        level="policy",
    ),
    "targets": Key(
        _OneOrList,
        "a list of targets",
        "What to write, such as python or sql:duckdb.",
        level="policy",
    ),
    "measure": Key(
        str,
        "the path of a file",
        "Labelled rows, on which the rules get their supports, and their accuracy or AUC.",
        Flag("DATA"),
        level="policy",
    ),
    "against": Key(
        Annotated[dict[str, _Scalar], Meta(min_length=1, max_length=1)],
        "a column and its risky outcome, as in `{bad: yes}`",
        "What a points table ranks, if the rules do not say.",
        Flag("COLUMN=OUTCOME", "pair", usage="it as bad=yes"),
        level="policy",
    ),
    "measure_weight": Key(
        _Scalar, "a column", "How much each measured row matters.", Flag("COLUMN"), level="policy"
    ),
    "measure_count": Key(
        _Scalar, "a column", "How many cases each measured row is.", Flag("COLUMN"), level="policy"
    ),
    "measure_invalid": Key(
        Literal["error", "skip"],
        "error or skip",
        "If the rules refuse a measured row.",
        Flag(),
        level="policy",
    ),
    "import_path": Key(
        _OneOrList,
        "a list of directories",
        "More directories that a DMN file may import from.",
        Flag("DIR", "list", "Also find a DMN file's imports in and below DIR. Can be repeated."),
        level="policy",
    ),
}
_EXAMPLES_KEYS = {
    "method": Key(
        Method, "id3, exact, pruned or compact", "How to learn.", Flag(), level="inherited"
    ),
    "max_depth": Key(
        _Depth, "a whole number", "The most tests in a row.", Flag("N"), level="inherited"
    ),
    "max_rules": Key(
        _Count, "a whole number above 0", "The most rules to learn.", Flag("N"), level="inherited"
    ),
    "max_values": Key(
        _Count,
        "a whole number above 0",
        "The most values that one learned condition names.",
        Flag("N"),
        level="inherited",
    ),
    "min_examples": Key(
        _Positive,
        "a number above 0",
        "The fewest examples in a leaf.",
        Flag("N"),
        level="inherited",
    ),
    "derive": Key(
        dict,
        "a mapping of names to formulas, as in `{ratio: debt / income}`",
        "Formulas of the columns, which the rules may test too.",
        Flag(
            "NAME=FORMULA",
            "pairs",
            "A formula that the rules may test. Can be repeated.",
            "NAME=FORMULA, as in ratio=debt/income, with each name once",
        ),
    ),
    "weight": Key(
        _Scalar, "a column", "How much each row matters, such as its amount.", Flag("COLUMN")
    ),
    "count": Key(_Scalar, "a column", "How many cases each row stands for.", Flag("COLUMN")),
    "validate": Key(
        Annotated[dict[Literal["group", "time"], _Scalar], Meta(min_length=1, max_length=1)],
        "`{group: COLUMN}` or `{time: COLUMN}`",
        "Measures the rules on other groups, or on later rows. The column is not tested.",
        Flag(
            "BY=COLUMN",
            "pair",
            "Hold rows out by `group` or by `time`, as in group=customer.",
            "group=COLUMN or time=COLUMN",
        ),
    ),
    "costs": Key(
        Literal["balanced", "distance"] | dict[str, _Positive],
        "`balanced`, `distance`, or a mapping of outcomes to numbers above 0",
        "The cost of missing one case of each outcome.",
        Flag(
            "COSTS",
            "costs",
            "`balanced`, `distance`, or OUTCOME=COST of missing such a case. Can be repeated.",
            "`balanced`, `distance`, or OUTCOME=COST as in fraud=10",
        ),
    ),
    "risk": Key(_Scalar, "an outcome", "Rank cases by its chance, with points.", Flag("OUTCOME")),
    "flag": Key(
        dict[Literal["share", "precision", "recall"], _Scalar],
        "one `share`, `precision` or `recall`, as in `{share: 5%}`",
        "Where to draw the line on the points. By default, where `costs` puts it.",
        Flag("TARGET", "pair", f"Where --risk draws the line: {_FLAG_TARGETS}.", _FLAG_TARGETS),
    ),
}
_TABLE_KEYS = {
    "hit_policy": Key(
        HitPolicy,
        format_list(get_args(HitPolicy)),
        "If a table's rows overlap.",
        Flag(),
        level="inherited",
    ),
    "default": Key(
        _OneOrList | dict[str, _Scalar],
        "an outcome, or one for each outcome column",
        "Where no row of a table applies.",
        Flag("OUTCOME", "one_or_list"),
    ),
    "gaps": Key(Gaps, "error, allow or blank", "If a table has gaps.", Flag(), level="inherited"),
    "layout": Key(
        _Layout,
        "rows, columns or scorecard",
        "What each rule of a table is.",
        Flag(),
        level="inherited",
    ),
    "matrix": Key(
        dict[Literal["rows", "columns", "cells"], _OneOrList],
        "three different names, as in `{rows: weight, columns: zone, cells: price}`",
        "Reads a cross-table, whose edges hold conditions and whose cells hold outcomes.",
        Flag("PARTS", "lists", f"Read a cross-table: {_MATRIX_PARTS}.", f"it as {_MATRIX_PARTS}"),
    ),
    "ranges": Key(
        dict[str, dict[End, _Scalar] | tuple[_Scalar, _Scalar]],
        "a name with `from` or `above`, `to` or `below`, or one of each, as in "
        "`{kg: {from: min_kg, below: max_kg}}`",
        "Columns that hold the ends of a range. With one end, a row reaches to the next.",
        Flag(
            "NAME=END:COLUMN,...",
            "ranges",
            "The ends of a range: from, above, to or below. Can be repeated.",
            "it as kg=from:min_kg,below:max_kg",
        ),
    ),
    "bands": Key(
        _OneOrList,
        "a list of columns",
        "In a `sum` table, the attributes whose own rows must not overlap, or leave a hole.",
    ),
    "partial_bands": Key(_OneOrList, "a list of columns", "As `bands`, but they may leave holes."),
    "examples_digest": Key(
        str, "text", "In an exported table, a digest of the examples that it was learned from."
    ),
    "marginal": Key(
        _Scalar,
        "the name of a range",
        "Adds up each bracket's rate times the part of this value within it.",
        Flag("NAME"),
    ),
    "per": Key(
        _Count, "a whole number above 0", "The units that a marginal rate is for: 100.", Flag("N")
    ),
    "lower_limit": Key(
        Literal["first_unit", "boundary"],
        "first_unit or boundary",
        "Whether a marginal bracket from 501 is the part above 500, or above 501.",
        Flag(),
    ),
    "special": Key(
        _OneOrList,
        "`none`, or a list of numbers",
        "The values in a scorecard's bin `Special`, or `none`.",
        Flag("NUMBERS"),
    ),
}
READ_KEYS = {
    "encoding": Key(
        str,
        "an encoding, such as cp1252",
        "Of a text file that is not UTF-8: cp1252.",
        Flag("NAME"),
        level="inherited",
    ),
    "decimal": Key(
        Literal[".", ","], '"." or ","', "The decimal mark: . or ,", Flag("MARK"), level="inherited"
    ),
    "date_format": Key(
        str,
        'a format such as "%d/%m/%Y"',
        "How dates are written: %d/%m/%Y.",
        Flag("FORMAT"),
        level="inherited",
    ),
    "sheet": Key(
        _Scalar, "a sheet's name", "The sheet of a workbook.", Flag("NAME"), level="inherited"
    ),
    "cell_range": Key(
        str, "a range such as D2:E9", "One table of several on a sheet: D2:E9.", Flag("CELLS")
    ),
    "separator": Key(
        str,
        "one character, `tab` or `space`",
        "What separates the cells, or `space`.",
        Flag("CHARACTER"),
        level="inherited",
    ),
    "columns": Key(
        _OneOrList,
        "a list of different names",
        "Name the columns of a file with no header.",
        Flag("A,B,C"),
    ),
    "header": Key(
        bool, "true or false", "Whether the file has a header.", Flag(), level="inherited"
    ),
}
"""The fields of ReadOptions, which also apply to the data that a built model is run on."""
KEYS = {
    **_GENERAL_KEYS,
    **{name: key._replace(row_kind="examples") for name, key in _EXAMPLES_KEYS.items()},
    **{name: key._replace(row_kind="table") for name, key in _TABLE_KEYS.items()},
    **READ_KEYS,
}

DECISION_KEYS = {
    "formula": Key(_Scalar, "a formula", "Computes the decision from inputs and other decisions."),
    "model": Key(str, "the path of a model file or a spec", "Rules to use as they are."),
    "places": Key(_Places, f"a whole number up to {MAX_PLACES}", "Rounds the result."),
    "for_each": Key(str, "the name of a list", "Makes the decision for each item of a list."),
    "note": Key(_Scalar, "text", "Shown on the sheet."),
    **{name: key for name, key in KEYS.items() if key.level != "policy"},
    "title": Key(_Scalar, "text", "What the sheet calls the decision."),
    "attributes": KEYS["attributes"]._replace(type=_Declarations),
}

FUNCTION_KEYS = {
    "parameters": Key(
        _Declarations, "a mapping of names to declarations", "In the order of a call's arguments."
    ),
    **{name: key for name, key in DECISION_KEYS.items() if name != "for_each"},
    "decisions": KEYS["decisions"],
    "preconditions": KEYS["preconditions"],
    "require": KEYS["require"],
}

PRECONDITION_KEYS = {
    "formula": Key(_Scalar, "a condition", "The record is invalid unless this is true."),
    "note": Key(_Scalar, "text", "Shown on the sheet."),
}

REQUIREMENT_KEYS = {
    "when": Key(dict, "a mapping of names to cells", "The cases that the requirement is about."),
    "then": Key(dict, "a mapping of names to cells", "What must hold of them all."),
    "higher": Key(_Scalar, "an input", "The input that is raised, while all others stay the same."),
    "never_lowers": Key(_Scalar, "a decision", "What must then not go down."),
    "never_raises": Key(_Scalar, "a decision", "What must then not go up."),
    "for_each": Key(str, "the name of a list", "Makes `when` and `then` about each of its items."),
    "up_to": Key(
        _MaxItems,
        f"a whole number from 1 to {MAX_ITEM_COUNT:,}",
        "Claims it only for lists of at most this many items.",
    ),
    "note": Key(_Scalar, "text", "Shown on the sheet."),
}

_TYPES = (*ATTRIBUTE_TYPES, "text")
ATTRIBUTE_KEYS = {
    "type": Key(Literal[_TYPES], format_list(_TYPES), "What it holds."),
    "values": Key(tuple[_Scalar, ...], "a list", "Those of a category, or an ordered one's order."),
    "min": Key(_Scalar, "a number, a date or a time", "The least valid value."),
    "max": Key(_Scalar, "a number, a date or a time", "The greatest valid value."),
    "above": Key(_Scalar, "a number, a date or a time", "Every valid value is greater than this."),
    "below": Key(_Scalar, "a number, a date or a time", "Every valid value is less than this."),
    "places": Key(_Places, f"a whole number up to {MAX_PLACES}", "The most decimals of a number."),
    "optional": Key(bool, "true or false", "Whether it may be blank."),
    "open": Key(bool, "true or false", "Whether any other text is one more value."),
    "normalize": Key(bool, "true or false", "If false, text is compared exactly as it is given."),
    "changeable": Key(bool, "true or false", "Whether `rulegen consult` may suggest changing it."),
    "label": Key(_Scalar, "text", "What the sheet calls it."),
    "question": Key(_Scalar, "text", "What `rulegen consult` asks."),
    "fields": Key(_Declarations, "a mapping of names to declarations", "Makes it a record."),
    "items": Key(dict | _OneOrList, "a declaration", "Makes it a list."),
    "min_items": Key(
        _MinItems, f"a whole number up to {MAX_ITEM_COUNT:,}", "The fewest items of a list."
    ),
    "max_items": Key(
        _MaxItems, f"a whole number from 1 to {MAX_ITEM_COUNT:,}", "The most items of a list."
    ),
}
CALENDAR_KEYS = {
    "holidays": Key(
        str | list[Any], "a file or a list of dates", "The days off, besides the weekend."
    ),
    "weekend": Key(
        _OneOrList, "a list of weekdays", "Names, or numbers from 1 for Monday to 7 for Sunday."
    ),
    "column": Key(_Scalar, "a column", "The one with the holidays, if the file has other dates."),
    **{name: KEYS[name] for name in ("sheet", "date_format", "encoding")},
}
