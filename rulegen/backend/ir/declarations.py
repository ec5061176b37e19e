"""The functions and the module of the program IR."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from rulegen.backend.ir.expressions import Expression, Variable
from rulegen.backend.ir.statements import Statement
from rulegen.backend.ir.types import EnumType, MappingType, StructType
from rulegen.datatypes.types import DataType
from rulegen.model import Rule


class Function(Struct, frozen=True, eq=False):
    name: str
    parameters: Sequence[Variable]
    return_type: DataType
    doc: Sequence[str]
    """Its paragraphs."""
    body: Sequence[Statement]
    preamble: Sequence[Statement] = ()
    """The checks and declarations that come before `body`."""
    narrowed: frozenset[str] = frozenset()
    """The nullable parameters that are read where a type checker cannot rule out null."""


class Input(NamedTuple):
    column: str
    keyword: Variable
    """The parameter of `decide`."""
    is_used: bool


class Reasons(Struct, frozen=True, kw_only=True):
    """The code for the reasons of a points table, which only `explain` calls."""

    decision: str
    functions: Sequence[Function]
    """The first takes the ids of the rules of `decision` that applied, and `table`."""
    table: Variable
    """A constant sequence of structs, which the backend declares."""
    rows: Sequence[tuple[Any, ...]]
    """The fields of each struct of `table`. A sequence is a list."""


class Module(Struct, frozen=True, kw_only=True):
    title: str
    summary: str
    provenance: Sequence[str] = ()
    """A line for each of the spec's `version` and `source`, for the header. It is users' text."""
    fingerprint: str
    inputs: Sequence[Input]
    input_variables: Mapping[str, Variable]
    """What `core` holds each column of the inputs in, if a decision or a precondition reads it."""
    outcome_type: DataType
    enums: Sequence[EnumType]
    structs: Sequence[StructType]
    mappings: Sequence[MappingType]
    decide: Function
    classify: Function
    explain: Function
    decide_json: Function
    """From a `RECORD` to its audit record, for which the template declares `FINGERPRINT`.

    The template refuses a document that is no object. If the body raises, it raises instead an
    error whose `errors` are the first `MAX_ERROR_COUNT` of `list_errors`, or else the one entry
    with the path "" and the first error's message.
    """
    list_errors: Function
    """From the same `RECORD` to a buffer with a `JSON` object for each invalid field."""
    json_inputs: Mapping[str, Expression]
    """How these two read each input from the document."""
    json_helpers: Sequence[Function]
    """Those that only these two call."""
    core: Function
    """What the entry points call. It checks the inputs and makes the decisions."""
    decisions: Sequence[Function]
    """Those of the decisions, and then of the functions that the spec defines."""
    helpers: Sequence[Function]
    """The built-in functions that formulas call."""
    checks: Sequence[Function]
    """Those that read and check the inputs."""
    key_check: Sequence[Statement]
    """What `decide_json` starts with, to refuse a document with a misspelled optional key."""
    scalar_checks: Mapping[str, str]
    """By attribute, the name of the one of `checks` that takes its value and its path."""
    record_checks: Mapping[str, str]
    """The same by the name of a record."""
    safe_range_check: str
    """The name of the one of `json_helpers` that refuses a number beyond `MAX_SAFE_INTEGER`."""
    value_sets: Mapping[Variable, EnumType]
    """The constants that hold each category's values."""
    lookups: Mapping[Variable, Mapping[Expression, Expression]] = {}
    """The constant maps."""
    rules: Mapping[str, Sequence[tuple[Rule, Expression]]]
    """Each rule and what it gives, by the name of its decision."""
    main_decision: str
    """The decision whose rules an explanation names."""
    has_one_main_rule: bool
    has_item_rules: bool
    """Whether some decision has rules for each item of a list."""
    is_main_for_each: bool
    """Whether the main decision's rules are for each item, so that an explanation names none."""
    reasons: Reasons | None = None
    is_inlined: bool = False
    """Whether `core` holds the only decision's rules, and each has a precomputed explanation."""
