"""Draws chains of divisions, with records whose results lie exactly on a limit."""

from contextlib import suppress
from fractions import Fraction
from math import prod

from hypothesis import strategies as st

from tests.policies import oracle
from tests.policies.drawing import RandomPolicy, parse_numbers

INPUTS = {
    "a": ("number", {"type": "integer", "min": 1}, parse_numbers("3 7 29 98 99 361")),
    "b": ("number", {"type": "integer"}, parse_numbers("-7 0 3 28 97 99 365")),
    "c": (
        "number",
        {"type": "number", "optional": True},
        [None, *parse_numbers("0.3 0.07 9.8 9.9 29")],
    ),
    "member": ("boolean", {"type": "boolean"}, [True, False]),
    "scale": ("number", {"type": "integer", "min": 1}, parse_numbers("1")),
    "limit": ("number", {"type": "integer"}, parse_numbers("0")),
}
A, B, C, MEMBER, SCALE, LIMIT = (("name", name) for name in INPUTS)
CONSTANTS = [("constant", number) for number in parse_numbers("1 1 3 12 0.7 -9")]
MEMBER_ROWS = [{"member": ("=", ("constant", value))} for value in (True, False)]


def _draw_formula(draw, names, depth):
    """Return a formula that uses the last of `names`, which is the previous decision."""
    if depth == 0:
        return names[-1]
    operands = [
        _draw_formula(draw, names, depth - 1),
        draw(st.sampled_from([A, B, C, ("/", B, A), *CONSTANTS, *names])),
    ]
    operands = draw(st.permutations(operands))
    match draw(st.sampled_from([*"////---+**", "min", "max", "modulo", "if", "abs", "**"])):
        case "if":
            return "if", MEMBER, *operands
        case "abs":
            return "abs", ("-", *operands)
        case "**":
            return (
                "**",
                ("/", *operands),
                ("constant", draw(st.sampled_from(parse_numbers("2 -1")))),
            )
        case operator:
            return operator, *operands


def _draw_decision(draw, names):
    hit_policy = draw(st.sampled_from([None, None, None, "first", "sum", "min"]))
    if hit_policy is None:
        return _draw_formula(draw, names, draw(st.integers(1, 3)))
    rows = [
        {"id": f"R{index}", "when": when, "then": _draw_formula(draw, names, 1)}
        for index, when in enumerate([draw(st.sampled_from(MEMBER_ROWS)), {}])
    ]
    return {"columns": ["member"], "rows": rows, "hit_policy": hit_policy, "gaps": "blank"}


def _bound_digits(formula, decisions, record):
    """Return a bound on the numerator and the denominator of `formula`, with nothing cancelled."""
    if isinstance(formula, dict):
        return prod(_bound_digits(row["then"], decisions, record) for row in formula["rows"])
    match formula:
        case "name", name if name in decisions:
            return _bound_digits(decisions[name], decisions, record)
        case "name" | "constant", _:
            value = oracle.evaluate(formula, record) or 1
            unit = next(10**n for n in range(3) if (value * 10**n) % 1 == 0)
            return max(abs(value) * unit, unit)
        case "**", base, (_, exponent):
            return _bound_digits(base, decisions, record) ** abs(exponent)
    return prod(_bound_digits(operand, decisions, record) for operand in formula[1:])


@st.composite
def draw_quotient_policies(draw):
    decisions, names = {}, [("/", draw(st.sampled_from([B, C])), A)]
    for name in ["first", "second", "third"][: draw(st.integers(1, 3))]:
        decisions[name] = _draw_decision(draw, names)
        names = [*names, ("name", name)]
    choices = {name: st.sampled_from(values) for name, (*_, values) in INPUTS.items()}
    records = []
    for record in draw(st.lists(st.fixed_dictionaries(choices), min_size=30, max_size=30)):
        with suppress(oracle.TooLongError):
            value = oracle.run(decisions, record)[0][names[-1][1]] or Fraction(0)
            if _bound_digits(names[-1], decisions, record) < 10**12:
                limit, scale = map(Fraction, value.as_integer_ratio())
                records.append(record | {"scale": scale, "limit": limit})
    # `scale` is not within the bound on digits, so no later decision may use these products.
    scaled, two = ("*", names[-1], SCALE), ("constant", Fraction(2))
    on_limit = {
        "scaled": scaled,
        "rounded down": ("floor", scaled),
        "rounded half": ("round", ("/", scaled, two), ("constant", Fraction(0))),
        "equal": ("=", names[-1], ("/", LIMIT, SCALE)),
    }
    return RandomPolicy(INPUTS, decisions | on_limit, records)
