"""What an engine must provide for lists and for JSON. All else is written once, on top of these.

Each snippet is a node's template, so it raises no error on any operand, NULL included.
"""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import ClassVar

from rulegen.backend.sql.dialects import Dialect
from rulegen.datatypes.types import TEXT, DataType, ListType

DATE_PATTERN = "[0-9][0-9][0-9][0-9]-[0-1][0-9]-[0-3][0-9]"
"""Both a regular expression and a GLOB pattern."""


class JsonType(DataType):
    name = "json"


JSON: DataType = JsonType()
"""Any value of a JSON document, in the engine's own representation."""


class Reduction(Enum):
    """What a loop makes of the values of its body."""

    COLLECT = auto()
    SUM = auto()
    """In any order. The sum of nothing is 0."""
    MIN = auto()
    MAX = auto()
    JOIN = auto()
    """The text of a JSON array, whose items are the values."""


class ListSyntax:
    """The snippets that every engine has. A list is a value of one SQL type."""

    length: str
    item: str
    """The entry of the list `{0}` at the integer position `{1}`, from 1, or NULL past the end."""
    repeat: str
    """Any list of numbers whose length is the integer `{0}`."""
    reductions: ClassVar[Mapping[Reduction, str]]
    """An aggregate of the value `{0}` for a subquery, or a function of the list `{0}`."""

    json_type: str
    json_text: str
    """The user's column `{x}` as text."""
    is_json_column = ""
    """Whether the type of the column `{x}` admits only JSON, if testing the text is slow."""
    parse_json: str
    """The value of a text, or NULL if it is not JSON as RFC 8259 defines it.

    `{1}` is the value of `is_json_column`, if the engine has that.
    """
    json_field: str
    """The last value of the key `{1}`, or NULL if `{0}` is no object or lacks it."""
    any_json_key: str
    """Whether `{0}` is an object with some key `json_key` of which `TEST` is true."""
    json_items: str
    """The list of the values of an array, or else NULL."""
    json_scalars: ClassVar[Mapping[DataType, str]]
    """By base type, a value as that type, or NULL if it has another JSON type."""
    parse_date: str
    """The date that a text spells as `YYYY-MM-DD`, or else NULL."""
    is_json_null: str
    """True of `null` and of NULL, and otherwise false."""
    is_json_object: str
    json_source: str
    """A value as text, for a message."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    def format_type(self, type: DataType) -> str:
        if isinstance(type, ListType):
            return self.format_list_type(type.item_type)
        if type is JSON:
            return self.json_type
        return self.dialect.types.get(type.base_type) or self.dialect.types[TEXT]

    def format_list_type(self, item_type: DataType) -> str:
        return f"{self.format_type(item_type)}[]"

    def format_list(self, entries: Sequence[str], item_type: DataType) -> str:
        """Return the list of `entries`, each of which `format_entry` has converted."""
        raise NotImplementedError

    def format_entry(self, item_type: DataType) -> str:
        """Return the template that converts a value to what a list stores."""
        return "{0}"

    def format_item(self, entry: str, item_type: DataType) -> str:
        """Return the value that a list stores as `entry`."""
        return entry

    def format_flatten(self, item_type: DataType) -> str:
        """Return the template of `Intrinsic.FLATTEN`, whose result has items of `item_type`."""
        return "flatten({0})"

    def format_distinct(self, item_type: DataType) -> str:
        raise NotImplementedError

    def format_sort(self, key_type: DataType, item_type: DataType) -> str:
        raise NotImplementedError


class SubquerySyntax(ListSyntax):
    """For an engine in which a loop is a correlated subquery, with a row for each item."""

    def format_rows(self, lists: Sequence[tuple[str, DataType, str]], index: str) -> str:
        """Return a SELECT with a row for each index of `lists`, in order.

        Each of `lists` is its SQL, the type of its items and the name of their column. The column
        `index` counts from 0.
        """
        raise NotImplementedError


class LambdaSyntax(ListSyntax):
    """For an engine in which a loop is a higher-order function."""

    transform: str
    filter: str
    """Each takes `{list}`, and a lambda of `{item}` and `{index}` that gives `{body}`."""
    lookup: str
    """The item of `{list}` at the lambda's `{index}`."""
    offset: str
    """The lambda's `{index}` as a double that counts from 0."""
