"""Draws policies on an order, whose lines have parts in turn, and documents for them."""

import datetime as dt
import itertools
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

from hypothesis import assume
from hypothesis import strategies as st

import rulegen
from tests.drawn_documents import interpreter
from tests.internals import StepLimitExceededError
from tests.policies import oracle
from tests.policies.drawing import format_decision, parse_numbers

ZERO = "constant", Fraction(0)
KINDS = ["food", "other"]
DAYS = [dt.date(2024, 1, 31), dt.date(2024, 2, 28), dt.date(2023, 12, 30), dt.date(2024, 3, 2)]


class Field(NamedTuple):
    """A scalar. Its `type` is how a drawn formula may use it."""

    type: str
    declaration: object
    values: list


def _make_integer(low, high):
    values = [*map(Fraction, range(low, high + 1))]
    return Field("integer", {"type": "integer", "min": low, "max": high}, values)


_MONEY = {"type": "number", "min": -100, "max": 10_000, "places": 2}
_PRICES = parse_numbers("0 0.01 0.1 0.2 1.15 2.5 19.99 -0.3 -2.5 1234.56")
_KIND = Field("kind", KINDS, KINDS)
SMALL = {
    "level": _make_integer(0, 2),
    "lines": [{"price": _make_integer(0, 2), "kind": _KIND}],
}
"""A list is written as its one item. Each field has all its valid values, for brute force."""
WIDE = {
    "level": _make_integer(0, 4),
    "ordered": Field("date", "date", DAYS),
    "customer": {"credit": Field("number", _MONEY, _PRICES)},
    "lines": [
        {
            "price": Field("number", _MONEY, _PRICES),
            "quantity": _make_integer(-2, 9),
            "rebate": Field("number", _MONEY | {"optional": True}, [None, None, *_PRICES[:4]]),
            "kind": _KIND,
            "weights": [Field("number", _MONEY, _PRICES)],
        }
    ],
}
_CONSTANTS = {
    "number": parse_numbers("0 1 2 3 0.07 0.5 2.5 10 -1"),
    "integer": parse_numbers("1 2 3 -1"),
    "divisor": parse_numbers("2 3 12"),
    "places": parse_numbers("0 1 2"),
    "position": parse_numbers("1 1 2 -1 3"),
    "kind": KINDS,
    "boolean": [True, False],
    "date": DAYS,
}
_SIGNATURES = {
    "number": [
        *((sign, "number", "number") for sign in ("+", "-", "*", "min", "max", "get or else")),
        *((name, "numbers") for name in ("sum", "sum", "sum", "least", "greatest", "mean")),
        ("median", "numbers"),
        ("count", "numbers"),
        ("count", "lines"),
        ("/", "number", "divisor"),
        ("round", "number", "places"),
        ("item", "numbers", "position"),
        ("if", "boolean", "number", "number"),
        ("call", "number", "number"),
    ],
    "boolean": [
        *((sign, "number", "number") for sign in ("<", ">=", "=")),
        *((name, "boolean", "boolean") for name in ("and", "or")),
        *((name,) for name in ("some", "every", "is food", "is food")),
        ("not", "boolean"),
    ],
    "numbers": [
        *((name,) for name in ("path", "path", "path", "for", "for", "filter")),
        *((name, "numbers") for name in ("reverse", "distinct values")),
        ("append", "numbers", "number"),
        ("concatenate", "numbers", "numbers"),
        ("list", "number", "number"),
    ],
    "lines": [("filter",), ("filter",), ("sort",), ("reverse", "lines")],
    "date": [
        *((f"add {unit}", "date", "integer") for unit in ("days", "months", "years")),
        ("add working days", "date", "integer"),
        ("end of month", "date"),
    ],
}


@dataclass
class Policy:
    inputs: dict
    max_items: int
    functions: dict = field(default_factory=dict)
    preconditions: list = field(default_factory=list)
    decisions: dict = field(default_factory=dict)
    for_each: set = field(default_factory=set)
    types: dict = field(default_factory=dict)

    def to_spec(self, **keys):
        def format_entry(decision):
            entry = format_decision(decision, interpreter.format_formula)
            return entry if isinstance(entry, dict) else {"formula": entry}

        parameters = {"parameters": {"a": "number", "b": "number"}}
        spec = {
            "attributes": {name: self._declare(x) for name, x in self.inputs.items()},
            "calendars": {"bank": {"holidays": [*map(str, interpreter.HOLIDAYS)]}},
            "functions": {name: format_entry(x) | parameters for name, x in self.functions.items()},
            "preconditions": [*map(interpreter.format_formula, self.preconditions)],
            "decisions": {
                name: format_entry(x) | ({"for_each": "lines"} if name in self.for_each else {})
                for name, x in self.decisions.items()
            },
            "outcome": [*self.decisions],
        }
        return {key: value for key, value in (spec | keys).items() if value}

    def _declare(self, shape):
        if isinstance(shape, Field):
            return shape.declaration
        if isinstance(shape, list):
            return {"items": self._declare(shape[0]), "max_items": self.max_items}
        return {"fields": {name: self._declare(x) for name, x in shape.items()}}

    def train_or_discard(self, **keys):
        """Return the model. A drawn policy may have a dead row, a hole or a constant blank."""
        try:
            return rulegen.train(self.to_spec(**keys))
        except rulegen.FindingsError as error:
            kinds = {finding.kind for finding in error.findings}
            assert kinds <= {"dead", "hole", "blank", "precondition"}
        except StepLimitExceededError:
            pass
        return assume(False)

    def run(self, document):
        """Return every value for `document`, or None if it is refused."""
        try:
            return interpreter.run(self, document)[0]
        except oracle.GapError, interpreter.RefusedError:
            return None
        except oracle.TooLongError:
            return assume(False)


@dataclass
class _Scope:
    """What a formula can use: `terms` by their types, and the `fields` of a line."""

    terms: list
    fields: dict
    functions: tuple = ()
    loop_count: int = 0

    def with_line(self, variable=None):
        """Return the scope of one line, whose fields are bare names unless it is `variable`."""
        terms = [
            (type, ("path", ("name", variable), name) if variable else ("name", name))
            for name, type in self.fields.items()
        ]
        # In a filter of lines, `item` is the line.
        hidden = {("name", "item"), *(term for _, term in terms)}
        return self.with_terms(terms, [pair for pair in self.terms if pair[1] not in hidden])

    def with_terms(self, terms, outer=None):
        return replace(self, terms=[*terms, *(outer or self.terms)], loop_count=self.loop_count + 1)

    def list_terms(self, type):
        accepted = {type, "integer"} if type == "number" else {type}
        return [term for term_type, term in self.terms if term_type in accepted]


def _draw_formula(draw, type, scope, depth):
    def choose(choices):
        return draw(st.sampled_from(choices))

    def draw_operand(type, scope=scope):
        return _draw_formula(draw, type, scope, max(depth - 1, 0))

    if depth == 0 or type not in _SIGNATURES or draw(st.integers(0, 7)) == 7:
        terms = scope.list_terms(type)
        if type == "numbers" and not (terms and draw(st.booleans())):
            return "path", ("name", "lines"), choose(_list_numeric_fields(scope))
        is_name = terms and (type not in _CONSTANTS or draw(st.integers(0, 3)) < 3)
        return choose(terms) if is_name else ("constant", choose(_CONSTANTS[type]))
    signatures = [x for x in _SIGNATURES[type] if _is_available(x, scope)]
    operator, *types = choose(signatures)
    match operator:
        case "path":
            return "path", draw_operand("lines"), choose(_list_numeric_fields(scope))
        case "filter":
            inner = scope.with_line()
            if type == "numbers":
                inner = scope.with_terms([("number", ("name", "item"))])
            limit, subject = draw_operand("number", inner), inner.list_terms("number")[0]
            condition = ("and", (">", subject, limit), draw_operand("boolean", inner))
            return "filter", draw_operand(type), condition if depth > 1 else condition[1]
        case "for" | "some" | "every":
            name, source = f"x{scope.loop_count}", choose(["lines", "numbers", "range"])
            inner = scope.with_terms([("number", ("name", name))])
            items = ("through", ("constant", Fraction(1)), ("name", "level"))
            if source != "range":
                items = draw_operand(source)
            body_type = "number" if operator == "for" else "boolean"
            body_scope = scope.with_line(name) if source == "lines" else inner
            return operator, name, items, _draw_formula(draw, body_type, body_scope, depth - 1)
        case "sort":
            return "sort", draw_operand("lines"), "price", choose("<>")
        case "is food":
            return "=", choose(scope.list_terms("kind")), ("constant", "food")
        case "call":
            return "call", choose(scope.functions), *map(draw_operand, types)
    return operator, *map(draw_operand, types)


def _is_available(signature, scope):
    needs_lines = {"numbers", "lines", "some", "every"}.intersection(signature)
    missing = {"call": not scope.functions, "is food": not scope.list_terms("kind")}
    return not missing.get(signature[0]) and (scope.fields or not needs_lines)


def _list_numeric_fields(scope):
    return [name for name, type in scope.fields.items() if type in {"number", "integer"}]


def _draw_table(draw, name, scope):
    """Return a table of numbers, which tests plain names."""
    terms = (*scope.list_terms("kind"), *scope.list_terms("number"))
    names = [*dict.fromkeys(term[1] for term in terms if term[0] == "name")]
    columns = draw(st.lists(st.sampled_from(names), min_size=1, max_size=2, unique=True))

    def draw_test(column):
        signs, type = (["="], "kind") if column == "kind" else (["<", ">=", ">"], "number")
        return draw(st.sampled_from(signs)), ("constant", draw(st.sampled_from(_CONSTANTS[type])))

    def draw_result():
        return _draw_formula(draw, "number", scope, draw(st.integers(0, 1)))

    rows = [
        {"id": f"{name}-{i}", "when": {n: draw_test(n) for n in columns}, "then": draw_result()}
        for i in range(draw(st.integers(1, 3)))
    ]
    hit_policy = draw(st.sampled_from(["first", "first", "sum", "max"]))
    table = {"columns": columns, "rows": rows, "hit_policy": hit_policy, "gaps": "blank"}
    return table | ({"default": draw_result()} if draw(st.integers(0, 3)) < 3 else {})


def _get_type(shape):
    return shape.type if isinstance(shape, Field) else "numbers"


@st.composite
def policies(draw, inputs, max_items, max_decisions=4, depth=3):
    policy = Policy(inputs, max_items)
    terms = [("lines", ("name", "lines"))]
    for name, shape in inputs.items():
        if isinstance(shape, dict):
            terms += [(x.type, ("path", ("name", name), key)) for key, x in shape.items()]
        elif isinstance(shape, Field):
            terms.append((shape.type, ("name", name)))
    scope = _Scope(terms, {name: _get_type(x) for name, x in inputs["lines"][0].items()})
    if draw(st.booleans()):
        own = _Scope([("number", ("name", name)) for name in "ab"], {})
        body = _draw_table(draw, "f", own) if draw(st.booleans()) else None
        policy.functions["f"] = body or _draw_formula(draw, "number", own, 2)
        scope.functions = ("f",)
    if draw(st.integers(0, 3)) == 3:
        policy.preconditions.append((">", ("count", _draw_formula(draw, "lines", scope, 1)), ZERO))
    for name in ["net", "rate", "extra", "total"][-draw(st.integers(1, max_decisions)) :]:
        is_for_each = name != "total" and draw(st.booleans())
        own = scope.with_line() if is_for_each else scope
        types = ["number", "number", "number", "table", "boolean", "numbers"]
        type = draw(st.sampled_from(types + ["date"] * ("ordered" in inputs)))
        if type == "table":
            policy.decisions[name], type = _draw_table(draw, name, own), "number"
        else:
            policy.decisions[name] = _draw_formula(draw, type, own, depth)
        policy.types[name] = type
        if is_for_each:
            policy.for_each.add(name)
            scope = replace(scope, fields={name: type} | scope.fields)
        else:
            scope = replace(scope, terms=[(type, ("name", name)), *scope.terms])
    return policy


def documents(shape, max_size=5):
    if isinstance(shape, Field):
        return st.sampled_from(shape.values)
    if isinstance(shape, list):
        return st.lists(documents(shape[0], 3), max_size=max_size).map(tuple)
    return st.fixed_dictionaries({name: documents(x, max_size) for name, x in shape.items()})


def list_small_documents(max_items):
    """Return every valid document of at most 2 lines, and then longer ones that repeat a line."""
    fields = SMALL["lines"][0]
    choices = itertools.product(*(x.values for x in fields.values()))
    lines = [dict(zip(fields, values, strict=True)) for values in choices]
    lists = [*(items for size in range(3) for items in itertools.product(lines, repeat=size))]
    for length in (length for length in (3, 4, 21, max_items) if 2 < length <= max_items):
        lists += [(line,) * length for line in lines]
        lists += [(lines[index], *[line] * (length - 1)) for line in lines for index in (0, -1)]
    return [{"level": level, "lines": x} for level in SMALL["level"].values for x in lists]


def convert_numbers(value, convert):
    """Return a nested `value` with `convert` applied to each number, and with tuples for lists."""
    if isinstance(value, dict):
        return {name: convert_numbers(item, convert) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return tuple(convert_numbers(item, convert) for item in value)
    return convert(value) if type(value) in {int, float, Fraction} else value


def to_record(document):
    return convert_numbers(document, lambda x: int(x) if x % 1 == 0 else float(x))
