"""Hypothesis draws whole policies, with records that lie on and beside their limits."""

import datetime as dt
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from hypothesis import assume
from hypothesis import strategies as st

import rulegen
from tests.policies import oracle
from tests.policies.oracle import (
    COMPARE,
    GapError,
    TooLongError,
    format_cell,
    format_formula,
    is_short,
)


def parse_numbers(written):
    return [Fraction(text) for text in written.split()]


JOBS, LABELS = ["clerk", "cook", "it's"], ["red", "amber", "green"]
DAYS = [
    dt.date(2000, 2, 29),
    dt.date(2001, 2, 28),
    dt.date(2001, 3, 1),
    dt.date(2019, 12, 31),
    dt.date(2024, 1, 31),
]
WIDE = {
    "net pay": (
        "number",
        {"type": "number"},
        parse_numbers("0 0.1 0.2 0.3 -0.7 2.675 9.8 3 12570.01 1000"),
    ),
    "rate": (
        "number",
        {"min": 0, "places": 2, "optional": True},
        [None, *parse_numbers("0 0.07 0.1 1.15 4.35")],
    ),
    "max": ("number", {"type": "integer", "min": -3}, parse_numbers("-3 0 1 3 7 12")),
    "born": ("date", {"type": "date"}, DAYS),
    "due": ("date", {"type": "date", "optional": True}, [None, *DAYS]),
    "at": (
        "time",
        {"type": "time"},
        [dt.time(0), dt.time(7, 30), dt.time(7, 30, 1), dt.time(23, 59, 59)],
    ),
    "job": ("text", {"values": JOBS}, JOBS),
    "code": ("text", {"type": "text", "optional": True}, [None, "GB", "gb", "cook", "東京", "a%b"]),
    "member": ("boolean", {"type": "boolean", "optional": True}, [None, True, False]),
}
"""Each input's type, its declaration, and some of its values."""

SMALL = {
    "x": ("number", {"type": "integer", "min": -1, "max": 3}, parse_numbers("-1 0 1 2 3")),
    "y": (
        "number",
        {"min": 0, "max": 0.3, "places": 1, "optional": True},
        [None, *parse_numbers("0 0.1 0.2 0.3")],
    ),
    "due": (
        "date",
        {"min": "2000-02-28", "max": "2000-03-01"},
        [dt.date(2000, 2, 28), dt.date(2000, 2, 29), dt.date(2000, 3, 1)],
    ),
    "job": ("text", {"values": JOBS}, JOBS),
    "member": ("boolean", {"type": "boolean"}, [True, False]),
}
"""Inputs whose every valid value is listed, so that all records can be tried."""

CONSTANTS = {
    "number": parse_numbers("0 1 2 3 0.1 0.3 -0.5 12 12570"),
    "text": ["co", "k", "GB", "cook"],
    "date": DAYS,
    "time": [dt.time(7, 30), dt.time(12)],
    "boolean": [True, False],
}
SIGNATURES = {
    "number": [
        *((operator, "number", "number") for operator in (*"++--**//", "min", "max", "modulo")),
        *((operator, "number") for operator in ("abs", "floor", "ceiling", "negate")),
        *((operator, "number", "places") for operator in ("round", "decimal", "**")),
        *((operator, "date", "date") for operator in ("days", "months", "years")),
        *((operator, "date") for operator in ("year", "month", "day", "weekday")),
        ("string length", "text"),
        ("count", "list"),
    ],
    "boolean": [
        *((sign, "number", "number") for sign in COMPARE),
        *(("<", type, type) for type in ("date", "time")),
        *((operator, "boolean", "boolean") for operator in ("and", "or", "=")),
        *((operator, "text", "text") for operator in ("starts with", "ends with", "contains")),
        *(("is null", type) for type in ("number", "date")),
        ("not", "boolean"),
        ("between", "number", "number", "number"),
        ("list contains", "list", "label"),
    ],
    "text": [("join", "text", "text"), ("upper case", "text"), ("lower case", "text")],
    "date": [("max", "date", "date"), ("date", "part", "part", "part")],
    "time": [("min", "time", "time")],
}


class RandomPolicy(NamedTuple):
    inputs: dict
    decisions: dict
    records: list

    def __repr__(self):
        return f"{self.to_spec()['decisions']} on {[*map(as_record, self.records)]}"

    def to_spec(self, **keys):
        declared = {name: declaration for name, (_, declaration, _) in self.inputs.items()}
        tables = (item for item in self.decisions.items() if isinstance(item[1], dict))
        declared |= {name: table["values"] for name, table in tables if "values" in table}
        decisions = {name: format_decision(decision) for name, decision in self.decisions.items()}
        return {
            "attributes": declared,
            "decisions": decisions,
            "outcome": [*self.decisions],
            **keys,
        }

    def train(self, **keys):
        """Return the model, having taken out any row that rulegen finds dead.

        A policy with a hole, or a part that is always blank, does not build and is discarded.
        """
        while True:
            try:
                return rulegen.train(self.to_spec(**keys))
            except rulegen.FindingsError as error:
                assume(all(finding.kind not in {"blank", "hole"} for finding in error.findings))
                if not (dead := [finding for finding in error.findings if finding.kind == "dead"]):
                    raise
                name, line = self.find_table_name(dead[0]), dead[0].places[0].line
                rows = self.decisions[name]["rows"]
                rows[line - 2 : line - 1] = [] if rows[1:] else [{**rows[0], "when": {}}]

    def find_table_name(self, finding):
        """Return the table that a finding on a row is about. An id starts with its table's name."""
        return finding.message.partition("(")[2].partition("-")[0]


def format_decision(decision, format_formula=format_formula):
    if not isinstance(decision, dict):
        return format_formula(decision)
    rows = [["rule id", *decision["columns"], "result"]]
    for row in decision["rows"]:
        tests = (
            _format_test(row["when"][name]) if name in row["when"] else "-"
            for name in decision["columns"]
        )
        rows.append([row["id"], *tests, _format_result(row["then"], format_formula)])
    entry = {"table": rows, "hit_policy": decision["hit_policy"], "gaps": decision["gaps"]}
    return entry | (
        {"default": _format_result(decision["default"], format_formula)}
        if "default" in decision
        else {}
    )


def _format_test(test):
    if test is None:
        return "blank"
    return (
        f"{test[0]} "
        f"{format_cell(test[1][1]) if test[1][0] == 'constant' else format_formula(test[1])}"
    )


def _format_result(formula, format_formula):
    return format_cell(formula[1]) if formula[0] == "constant" else f"= {format_formula(formula)}"


def _draw_formula(draw, type, names, depth):
    def draw_constant(choices):
        return "constant", draw(st.sampled_from(choices))

    if type in {"places", "label"}:
        return draw_constant(parse_numbers("-1 0 1 2 2") if type == "places" else LABELS)
    if type == "part":
        dated = (
            draw(st.sampled_from(["year", "month", "day"])),
            _draw_formula(draw, "date", names, 0),
        )
        return dated if draw(st.booleans()) else draw_constant(parse_numbers("2 29 2001"))
    known = [("name", name) for name, candidate in names.items() if candidate == type]
    if type == "list" or depth == 0 or draw(st.integers(0, 5)) == 0:
        use_name = known and (type == "list" or draw(st.integers(0, 3)))
        return draw(st.sampled_from(known[::-1])) if use_name else draw_constant(CONSTANTS[type])
    signatures = [
        candidate
        for candidate in SIGNATURES[type]
        if "list" not in candidate or "list" in names.values()
    ]
    operator, *types = draw(st.sampled_from([*signatures, *[("if", "boolean", type, type)] * 3]))
    operands = [_draw_formula(draw, candidate, names, depth - 1) for candidate in types]
    if operator == "if" and type != "text" and draw(st.integers(0, 5)) == 0:
        operands[2] = ("constant", None)
    return operator, *operands


def _draw_test(draw, name, type, names, cases, optional):
    """Return a test on a value that some record has, or that compares with a formula."""
    if optional and draw(st.integers(0, 5)) == 0:
        return None
    sign = draw(st.sampled_from([*COMPARE] if type in {"number", "date", "time"} else ["=", "!="]))
    others = {other: other_type for other, other_type in names.items() if other != name}
    if type in {"number", "date"} and draw(st.integers(0, 3)) == 0:
        formula = _draw_formula(draw, type, others, 1)
        if "('name'," in repr(formula):
            return sign, formula
    seen = [case[name] for case in cases if case[name] is not None]
    seen = [value for value in seen if type != "number" or is_short(value)]
    unseen = JOBS if type == "text" else CONSTANTS.get(type, LABELS)
    return sign, ("constant", draw(st.sampled_from(seen or unseen)))


def _draw_table(draw, own, names, cases, inputs):
    policy = draw(st.sampled_from(["first", "priority", "collect", "sum", "count", "min", "max"]))
    testable = [
        name
        for name, type in names.items()
        if type != "list" and (type != "text" or name in inputs)
    ]
    columns = draw(st.lists(st.sampled_from(testable[::-1]), min_size=1, max_size=3, unique=True))
    numeric = policy in {"sum", "min", "max"} or (policy == "first" and draw(st.booleans()))

    def draw_result():
        if not numeric:
            return "constant", draw(st.sampled_from(LABELS))
        return _draw_formula(draw, "number", names, draw(st.integers(0, 1)))

    def draw_test(name):
        optional = name not in inputs or inputs[name][1].get("optional")
        return _draw_test(draw, name, names[name], names, cases, optional)

    rows = [
        {
            "id": f"{own}-{i}",
            "when": {n: draw_test(n) for n in columns if draw(st.integers(0, 2))},
            "then": draw_result(),
        }
        for i in range(draw(st.integers(1, 4)))
    ]
    table = {"columns": columns, "rows": rows, "hit_policy": policy}
    table["gaps"] = draw(st.sampled_from(["blank", "blank", "allow"]))
    table |= {} if numeric or policy == "count" else {"values": LABELS}
    table |= {"default": draw_result()} if policy != "count" and draw(st.booleans()) else {}
    return (
        table,
        "list" if policy == "collect" else "number" if numeric or policy == "count" else "label",
    )


@st.composite
def policies(draw, inputs=WIDE, max_decisions=5, depth=3, records=12):
    choices = {name: st.sampled_from(values) for name, (*_, values) in inputs.items()}
    drawn = draw(st.lists(st.fixed_dictionaries(choices), min_size=records, max_size=records))
    names, decisions = {name: type for name, (type, *_) in inputs.items()}, {}
    for name in ["step", "2nd step", "in all", "total", "sum"][
        : draw(st.integers(1, max_decisions))
    ]:
        cases = []
        for record in drawn:
            with suppress(GapError, TooLongError):
                cases.append(oracle.run(decisions, record)[0])
        if draw(st.booleans()):
            decisions[name], type = _draw_table(draw, name, names, cases, inputs)
        else:
            type = draw(st.sampled_from(["number", "number", "number", "boolean", "text", "date"]))
            decisions[name] = _draw_formula(draw, type, names, depth)
        names[name] = type
    return RandomPolicy(inputs, decisions, drawn)


def as_record(exact):
    return {
        name: float(value) if isinstance(value, Fraction) else value
        for name, value in exact.items()
    }
