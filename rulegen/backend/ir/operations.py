"""The operators of the program IR."""

from enum import StrEnum, auto

from rulegen.expr.ir import Intrinsic


class Operation(StrEnum):
    """The operators that a backend implements besides the intrinsics of formulas."""

    READ_COLUMN = auto()
    """(row, column): the unchecked value. It is an error if the row lacks `column`."""
    HAS_COLUMN = auto()
    """(row or record, key)"""
    READ_FIELD = auto()
    """(record, key): the unchecked value, which is null if the record lacks `key`."""
    LIST_FIELDS = auto()
    """(record): its keys, in any order."""
    IS_MISSING = auto()
    """(any): whether it is one of the language's ways to write a blank, such as NaN."""
    TO_NUMBER = auto()
    """(any): each conversion gives null for a blank, or for a value of another type."""
    TO_INTEGER = auto()
    TO_BOOLEAN = auto()
    TO_TEXT = auto()
    TO_DATE = auto()
    TO_TIME = auto()
    TO_DATETIME = auto()
    TO_RECORD = auto()
    TO_SEQUENCE = auto()
    GET_TYPE_NAME = auto()
    """(any): the name of its type in the language, for a message."""
    TO_DOUBLE = auto()
    """(number): the nearest double, in a language whose integers are exact at any size."""
    IS_WHOLE = auto()
    IS_ON_GRID = auto()
    """(number, unit): whether it is finite, and the double nearest to a multiple of 1 / unit."""
    IS_SHORT_DECIMAL = auto()
    """(number, unit): `IS_ON_GRID` for a number within `MAX_SHORT_STEPS` steps of 0."""
    STRIP = auto()
    SPLIT_TEXT = auto()
    """(text, separator): every part, empty ones too. `separator` is not empty."""
    SPLIT_CHARACTERS = auto()
    """(text): each code point as a text."""
    GET_CHARACTER = auto()
    """(characters, position from 1): an item of `SPLIT_CHARACTERS`, or "" past the last."""
    MATCH_SPELLING = auto()
    """(column, text, set, is_case_sensitive): the member that it spells, or else it stripped."""
    INPUT_ERROR = auto()
    """(column, the valid values in words, the invalid value)"""
    GAP_ERROR = auto()
    MAKE_ERROR = auto()
    """(message)"""
    MAKE_BUFFER = auto()
    LIST_POSITIONS = auto()
    """(length): the integers from 1 to `length`."""
    MAKE_TUPLE = auto()
    SUM_INTEGERS = auto()
    """(sequence): a `SUM` of whole numbers. In Python, an input can make some of them floats."""
    SUM_LITERALS = auto()
    """(sequence): a `SUM_INTEGERS` whose addends no input affects."""
    SNAP_TO_GRID = auto()
    """(number, unit): a `SNAP` whose result is known to be a multiple of 1 / unit."""
    SUM_ON_GRID = auto()
    """(sequence, unit): the snapped `SUM` of such multiples, which need not be snapped."""
    MAP = auto()
    """(function, sequence): what it gives for each item, which may be computed only when read."""
    GET_FIRST = auto()
    GET_SECOND = auto()
    GET_ENTRY = auto()
    """(sequence, index from 0)"""
    MAKE_MAP = auto()
    IS_EMPTY = auto()
    HAS_KEY = auto()
    """(key, map or set)"""
    GET_VALUE = auto()
    """(key, map)"""
    MAKE_KEY = auto()
    """(values): one key of a map, which is equal for equal values."""
    COPY_ANSWER = auto()
    """(a struct, or the pair of one and its rule): a copy that the caller may change."""
    GET_VALUES = auto()
    GROUP = auto()
    """(keys, values): the values by their keys, in their order."""
    LIST_KEYS = auto()
    """(groups or map): its keys, in the order of their first values."""
    GET_GROUP = auto()
    """(groups, key): the values, which are none if the key is absent."""
    TO_LIST = auto()
    MAKE_STEP = auto()
    """(outcome), or (outcome, rules). `rules` is a rule's id, a map of each rule's part, or a
    sequence with the pair of outcome and rules of each item."""
    MAKE_EXPLANATION = auto()
    """(outcome, map of steps)"""
    GET_EXPLANATION = auto()
    """(rule id): the precomputed explanation, in a module that `is_inlined`."""
    IS_REFUSED = auto()
    """(a `Call` of a check): whether the call raises the error of an invalid input."""
    TO_JSON = auto()
    """(value): a text, a boolean or null, a list or a sequence of those or of `JSON`, or a map of
    `JSON`, as `JSON`."""
    NUMBER_TO_JSON = auto()
    """(number or null): it has no fraction if it is whole and below 2**53, and no sign if it is 0.
    An infinite one raises `arithmetic.TOO_LARGE`."""
    TEMPORAL_TO_JSON = auto()
    """(date, time, datetime or null): ISO text, in which a time has its seconds."""
    MAKE_ARRAY = auto()
    """(any number of `JSON` values)"""


MAX_SHORT_STEPS = 10**14

type Operator = Intrinsic | Operation
