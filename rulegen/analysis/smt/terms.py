"""Terms as SMT-LIB, in exact arithmetic.

A date or a time is its code. Text is a number for each distinct text, except that open text is a
string if any formula builds or inspects text, which is far slower to reason with. Lists are
left to `lists`.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.smt.lists.operations import ListEncoder
from rulegen.analysis.smt.lists.ordering import encode_distinct, encode_sort
from rulegen.analysis.smt.smtlib import SymbolTable, format_call, format_cases, format_number
from rulegen.analysis.smt.theories import conversions, dates
from rulegen.analysis.smt.theories.arithmetic import ArithmeticEncoder
from rulegen.analysis.smt.theories.refinements import Refinements
from rulegen.analysis.smt.theories.strings import Alphabet, Application, encode_match
from rulegen.analysis.smt.theories.text import TextEncoder
from rulegen.analysis.smt.values import BLANK_VALUE, SmtList, SmtText, SmtValue
from rulegen.datatypes.types import (
    BOOLEAN,
    NULL_TYPE,
    NUMBER,
    SECONDS_PER_DAY,
    TEXT,
    DataType,
    ListType,
    get_item_type,
    get_type_of,
)
from rulegen.expr.ir import Intrinsic, IrExpression, make_call
from rulegen.expr.library.patterns import MATCHES
from rulegen.expr.library.prelude import expand_call
from rulegen.expr.rewriting import list_bound_names
from rulegen.expr.scopes.functions import UserFunction

PRELUDE = """
(declare-fun power (Real Real) Real)
(declare-fun times (Real Real) Real)
(declare-fun over (Real Real) Real)
(declare-fun upper (String) String)
(declare-fun lower (String) String)
(declare-fun rank (String) Real)
(declare-fun unrank (Real) String)
(declare-fun trim (String) String)
(declare-fun replaced (String String String) String)
(declare-fun numeral (Int) String)
(declare-fun parse (String) Int)
""" + "".join(conversions.iter_declarations())
_MAX_INLINE_LENGTH = 400
_TEXT_PASSING = {
    "name", "constant", "==", "!=", "if", "is blank", "local", "let", "call", "refuse", "list",
    "for", "item",
}  # fmt: skip


def needs_strings(term: IrExpression) -> bool:
    """Whether `term` does more with text than to choose it and to compare it for equality."""
    return any(
        part.operator not in _TEXT_PASSING
        and any(member.type is TEXT for member in (part, *part.operands))
        and not (part.operator is Intrinsic.IN and isinstance(part.operands[1].type, ListType))
        for part in term.walk()
    )


def bind_locals(term: IrExpression, values: Mapping[str, SmtValue]) -> IrExpression:
    """Return `term` with each of the locals in `values` as a variable whose key is its value."""

    @cache
    def visit(node: IrExpression) -> IrExpression:
        if node.free_locals.isdisjoint(values):
            return node
        if node.ideal:
            return visit(node.ideal)
        if node.operator is Intrinsic.LOCAL:
            return replace(node, operator=Intrinsic.NAME, value=values[node.value])
        visible = {k: value for k, value in values.items() if k not in list_bound_names(node, 1)}
        hides_some = len(visible) < len(values)
        operands = (
            bind_locals(x, visible) if hides_some and list_bound_names(node, index) else visit(x)
            for index, x in enumerate(node.operands)
        )
        return replace(node, operands=tuple(operands))

    return visit(term)


class TermEncoder:
    """Encodes terms. A subclass declares their variables, and evaluates calls."""

    def __init__(self, strings: bool) -> None:
        self.symbols, self.alphabet = SymbolTable(), Alphabet()
        self.strings = strings
        self.variables: dict[Any, SmtValue] = {}
        self.texts: dict[str, int] = {}
        self.known_texts: dict[str, None] = {}
        """Texts whose upper and lower case the solver is told."""
        self.patterns: dict[tuple[str, str], None] = {}
        """Each substring test with a constant, as its operator and that constant."""
        self.applications: list[Application] = []
        self.preferences: list[str] = []
        """What makes a solution likelier to be true, or easier to read."""
        self.refinements, self.lists = Refinements(), ListEncoder(self)
        self.arithmetic, self.dates = ArithmeticEncoder(self), dates.DateEncoder(self)
        self.text = TextEncoder(self)
        self.encode = cache(self._encode)
        self.encode_nullable = cache(self._encode_nullable)

    def declare_variable(self, key: Any) -> None:
        """Add `key` to `variables`."""
        raise NotImplementedError

    def call_function(
        self, function: UserFunction, arguments: Sequence[IrExpression]
    ) -> Mapping[str, SmtValue]:
        """Return each result of `function`."""
        raise NotImplementedError

    def is_possible(self, condition: str) -> bool:
        """Return False only if the facts of its symbols rule out `condition`."""
        raise NotImplementedError

    def find_upper_bound(self, integer: str, limit: int) -> int | None:
        """Return a tight bound on the non-negative `integer`, if one is at most `limit`."""
        if self.is_possible(f"(> {integer} {limit})"):
            return None
        return bisect_left(
            range(limit), True, key=lambda n: not self.is_possible(f"(> {integer} {n})")
        )

    def get_variable(self, key: Any) -> SmtValue:
        """Return the variable `key`. A value is a key for itself."""
        if isinstance(key, SmtValue):
            return key
        if key not in self.variables:
            self.declare_variable(key)
        return self.variables[key]

    def get_sort(self, type: DataType, values: tuple[str, ...] | None = None) -> str:
        return "String" if type is TEXT and values is None and self.strings else type.smt_sort

    def encode_constant(self, value: Any) -> Any:
        if isinstance(value, str):
            return SmtText(str(self.texts.setdefault(value, len(self.texts))), (value,))
        if value is None or isinstance(value, bool):
            return None if value is None else str(value).lower()
        type = get_type_of(value)
        code: Any = type.encode(value) if type.is_temporal else value
        return format_number(code)

    def coerce_text(self, text: SmtText, values: tuple[str, ...] | None = None) -> str:
        """Return `text` in the sort of text that has `values`."""
        if values is not None or text.values is None or not self.strings:
            return text.smt
        return self.tabulate_text(text, self.alphabet.encode) if text.values else '""'

    def tabulate_text(self, text: SmtText, encode_result: Callable[[str], str]) -> str:
        """Return `encode_result(value)` for the one of its `values` that `text` equals."""
        values = text.values or ()
        tests = [self.encode_equality(text, self.encode_constant(value)) for value in values]
        *cases, (_, otherwise) = zip(tests, map(encode_result, values), strict=True)
        return format_cases(cases, otherwise)

    def encode_equality(self, one: Any, other: Any) -> str:
        if isinstance(one, SmtText):
            values = one.values and other.values
            one, other = self.coerce_text(one, values), self.coerce_text(other, values)
        return f"(= {one} {other})"

    def encode_sameness(self, one: SmtValue, other: SmtValue) -> str:
        """Return that the two scalars are equal, or both blank."""
        if one.value is None or other.value is None:
            return f"(and {one.blank} {other.blank})"
        equality = self.encode_equality(one.value, other.value)
        if one.blank == other.blank == "false":
            return equality
        return f"(and (= {one.blank} {other.blank}) (or {one.blank} {equality}))"

    def abbreviate(self, sort: str, text: str) -> str:
        is_long = len(text) > _MAX_INLINE_LENGTH and sort != "Bool"
        return self.symbols.define(sort, text) if is_long else text

    def _encode(self, term: IrExpression) -> Any:
        """Return the value of `term`, which is arbitrary where `term` is blank or refused."""
        if term.ideal:
            return self.encode(term.ideal)
        if term.operator in _NULLABLE_HANDLERS:
            value = self.encode_nullable(term).value
            return self._make_placeholder(term.type) if value is None else value
        if (handler := _HANDLERS.get(term.operator)) is None:
            return self.encode(expand_call(term))
        operands = [] if term.operator in _NON_STRICT else [*map(self.encode, term.operands)]
        result = handler(self, term, *operands)
        if isinstance(result, str):
            result = self.abbreviate(self.get_sort(term.type), result)
            self.refinements.add_term(term, result, operands)
        return result

    def _encode_nullable(self, term: IrExpression) -> SmtValue:
        """Return the value of `term`, which stands in a result position."""
        if term.ideal:
            return self.encode_nullable(term.ideal)
        if handler := _NULLABLE_HANDLERS.get(term.operator):
            return handler(self, term)
        return BLANK_VALUE if term.type is NULL_TYPE else SmtValue(self.encode(term))

    def _make_placeholder(self, type: DataType) -> Any:
        if isinstance(type, ListType):
            return SmtList(())
        return self.encode_constant("" if type is TEXT else False if type is BOOLEAN else 0)

    def _encode_if(self, term: IrExpression) -> SmtValue:
        condition = self.encode(term.operands[0])
        one, other = map(self.encode_nullable, term.operands[1:])
        return self.select_case([(condition, one), ("true", other)], term.type)

    def select_case(self, cases: Sequence[tuple[str, SmtValue]], type: DataType) -> SmtValue:
        """Return the value of the first of `cases` whose condition holds, or else of the last."""
        cases = [case for case in cases if case[0] != "false"] or cases[-1:]
        last = next((i for i, (test, _) in enumerate(cases) if test == "true"), len(cases) - 1)
        cases = cases[: last + 1]
        blank = self._select_scalar([(test, case.blank) for test, case in cases], "Bool")
        values = [(test, case.value) for test, case in cases if case.value is not None]
        if len(values) <= 1:
            return SmtValue(values[0][1] if values else None, blank)
        if isinstance(values[0][1], SmtList):
            index = self._select_scalar([(t, str(i)) for i, (t, _) in enumerate(values)], "Int")
            parts = (items.restrict(f"(= {index} {i})") for i, (_, items) in enumerate(values))
            return SmtValue(SmtList(*part.segments for part in parts), blank)
        if isinstance(values[0][1], SmtText):
            is_closed = all(text.values for _, text in values)
            texts = (*dict.fromkeys(*text.values for _, text in values),) if is_closed else None
            coerced = [(test, self.coerce_text(text, texts)) for test, text in values]
            selected = self._select_scalar(coerced, self.get_sort(TEXT, texts))
            return SmtValue(SmtText(selected, texts), blank)
        result = self._select_scalar(values, self.get_sort(type))
        self.refinements.add_alternatives(result, [value for _, value in values])
        return SmtValue(result, blank)

    def _select_scalar(self, cases: Sequence[tuple[str, str]], sort: str) -> str:
        *cases, (_, otherwise) = cases
        while cases and cases[-1][1] == otherwise:
            cases.pop()
        if len(cases) > 1:
            return self.symbols.define_cases(sort, cases, otherwise)
        return self.abbreviate(sort, format_cases(cases, otherwise))

    def _encode_let(self, term: IrExpression) -> SmtValue:
        bound, body = term.operands
        return self.encode_nullable(bind_locals(body, {term.value: self.encode_nullable(bound)}))

    def _encode_inequality(self, term: IrExpression, one: Any, other: Any) -> str:
        if isinstance(one, SmtList):
            return self.lists.encode_inequality(one, other, [x.type for x in term.operands])
        return f"(not {self.encode_equality(one, other)})"

    def _encode_addition(self, term: IrExpression, one: Any, other: Any) -> Any:
        if term.type is TEXT:
            return self.text.encode_text_call(term, one, other)
        return f"(+ {one} {other})"

    # Lists

    def _encode_sum(self, term: IrExpression, items: SmtList) -> str:
        return self.lists.encode_sum(items, self.get_sort(term.type))

    def _encode_length(self, term: IrExpression, operand: Any) -> Any:
        if isinstance(operand, SmtText):
            return self.text.encode_text_call(term, operand)
        return self.lists.encode_length(operand)

    def _encode_membership(self, term: IrExpression, member: Any, container: Any) -> Any:
        if isinstance(container, SmtText):
            return self.text.encode_text_call(term, member, container)
        value = BLANK_VALUE if term.operands[0].type is NULL_TYPE else SmtValue(member)
        return self.lists.encode_membership(container, value)

    def _encode_loop(self, term: IrExpression) -> SmtList:
        condition, body, *sources = term.operands

        def encode_item(*entries: SmtValue) -> SmtList:
            values = dict(zip(term.value, entries, strict=True))
            item = self.encode_nullable(bind_locals(body, values))
            return SmtList([item._replace(present=self.encode(bind_locals(condition, values)))])

        types = [get_item_type(source.type) for source in sources]
        return self.lists.zip_items([*map(self.encode, sources)], types, encode_item)


_NULLABLE_HANDLERS: Mapping[Any, Callable[[TermEncoder, IrExpression], SmtValue]] = {
    Intrinsic.NAME: lambda self, term: self.get_variable(term.value),
    Intrinsic.IF: TermEncoder._encode_if,
    Intrinsic.LET: TermEncoder._encode_let,
    Intrinsic.REFUSE: lambda self, term: SmtValue(None),
    Intrinsic.CALL: lambda self, term: self.call_function(term.value.function, term.operands)[
        term.value.result
    ],
    Intrinsic.ITEM: lambda self, term: self.lists.select_item(
        self.encode(term.operands[0]), self.encode(term.operands[1]), term.type
    ),
}
"""The intrinsics that can give a blank. Each handler takes the encoder and the term."""
_NON_STRICT = frozenset({Intrinsic.IS_BLANK, Intrinsic.LIST, Intrinsic.FOR})
"""The other intrinsics whose handlers encode their own operands."""

INTRINSICS: Mapping[Intrinsic, Callable[..., Any]] = {
    **_NULLABLE_HANDLERS,
    Intrinsic.LOCAL: _NULLABLE_HANDLERS[Intrinsic.NAME],  # `bind_locals` makes it a name.
    Intrinsic.CONSTANT: lambda self, term: self.encode_constant(term.value),
    Intrinsic.IS_BLANK: lambda self, term: self.encode_nullable(term.operands[0]).blank,
    **dict.fromkeys(
        map(Intrinsic, ("not", "and", "or", "<", "<=", ">", ">=", "-")),
        lambda _, term, *operands: format_call(term.operator, *operands),
    ),
    Intrinsic.EQUAL: lambda self, _, one, other: self.encode_equality(one, other),
    Intrinsic.NOT_EQUAL: TermEncoder._encode_inequality,
    Intrinsic.ADD: TermEncoder._encode_addition,
    Intrinsic.MULTIPLY: lambda self, *args: self.arithmetic.encode_product(*args),
    Intrinsic.DIVIDE: lambda self, *args: self.arithmetic.encode_product(*args),
    Intrinsic.NEGATE: lambda self, _, x: f"(- {x})",
    Intrinsic.POWER: lambda self, *args: self.arithmetic.encode_power(*args),
    Intrinsic.POWER_OF_TEN: lambda self, term, _: self.encode(
        make_call("power", NUMBER, 10, *term.operands)
    ),
    Intrinsic.SNAP: lambda self, term, x, *_: x,
    Intrinsic.ABS: lambda self, _, x: f"(ite (< {x} 0) (- {x}) {x})",
    Intrinsic.FLOOR: lambda self, *args: self.arithmetic.encode_floor(*args),
    Intrinsic.MIN: lambda self, *args: self.arithmetic.encode_extremum(*args),
    Intrinsic.MAX: lambda self, *args: self.arithmetic.encode_extremum(*args),
    Intrinsic.YEAR: lambda self, *args: self.dates.encode_date_part(*args),
    Intrinsic.MONTH: lambda self, *args: self.dates.encode_date_part(*args),
    Intrinsic.DAY: lambda self, *args: self.dates.encode_date_part(*args),
    Intrinsic.TO_ORDINAL: lambda self, _, date: date,
    Intrinsic.FROM_ORDINAL: lambda self, _, ordinal: ordinal,
    Intrinsic.TO_TIMESTAMP: lambda self, _, datetime: datetime,
    Intrinsic.FROM_TIMESTAMP: lambda self, _, timestamp: timestamp,
    Intrinsic.TIME_OF_DAY: lambda self, _, datetime: f"(mod {datetime} {SECONDS_PER_DAY})",
    Intrinsic.TO_SECONDS: lambda self, _, time: time,
    Intrinsic.BISECT: dates.encode_bisection,
    Intrinsic.SUBSTRING: lambda self, _, text, start, length: SmtText(
        f"(str.substr {self.coerce_text(text)} (- {start} 1) {length})"
    ),
    Intrinsic.POSITION: lambda self, _, text, part: (
        f"(+ (str.indexof {self.coerce_text(text)} {self.coerce_text(part)} 0) 1)"
    ),
    Intrinsic.REPLACE: lambda self, *args: self.text.encode_text_call(*args),
    Intrinsic.STARTS_WITH: lambda self, *args: self.text.encode_text_call(*args),
    Intrinsic.ENDS_WITH: lambda self, *args: self.text.encode_text_call(*args),
    Intrinsic.TRIM: lambda self, *args: self.text.encode_trim(*args),
    Intrinsic.UPPER_CASE: lambda self, *args: self.text.encode_text_call(*args),
    Intrinsic.LOWER_CASE: lambda self, *args: self.text.encode_text_call(*args),
    Intrinsic.IN: TermEncoder._encode_membership,
    Intrinsic.LENGTH: TermEncoder._encode_length,
    Intrinsic.SUM: TermEncoder._encode_sum,
    Intrinsic.SUM_DECIMALS: TermEncoder._encode_sum,
    Intrinsic.LIST: lambda self, term: SmtList(map(self.encode_nullable, term.operands)),
    Intrinsic.RANGE: lambda self, _, first, last: self.lists.encode_range(first, last),
    Intrinsic.FOR: TermEncoder._encode_loop,
    Intrinsic.FLATTEN: lambda self, _, lists: self.lists.map_items(
        lists, lambda item: item.value or SmtList(())
    ),
    Intrinsic.DISTINCT: lambda self, term, items: encode_distinct(
        self.lists, items, get_item_type(term.type)
    ),
    Intrinsic.SORT: lambda self, term, keys, items: encode_sort(
        self.lists, keys, items, [get_item_type(operand.type) for operand in term.operands]
    ),
}
"""Each handler takes the encoder, the term and its encoded operands."""

_HANDLERS: dict[Any, Callable[..., Any]] = {
    **INTRINSICS,
    "round": lambda self, *args: self.arithmetic.encode_rounding(*args),
    "is date": lambda self, *args: self.dates.encode_is_date(*args),
    "numeral": lambda self, *args: self.text.encode_numeral(*args),
    MATCHES: lambda self, term, text: encode_match(
        term.value, self.coerce_text(text), self.alphabet
    ),
    "precedes": lambda self, *args: self.text.encode_order(*args),
    **dict.fromkeys(conversions.READERS, lambda self, *args: self.text.encode_reading(*args)),
    **dict.fromkeys(conversions.FORMATTERS, lambda self, *args: self.text.encode_formatting(*args)),
    "shift months": dates.encode_month_shift,
    "end of month": dates.encode_month_end,
    "rank of day": dates.encode_rank,
    "day of rank": dates.encode_ranked_day,
}
"""Also the functions of the prelude whose definitions Z3 is too slow with."""
