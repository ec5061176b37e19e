"""Documents with integers around 2**53, and the outcome or the errors of each."""

SPEC = {
    "attributes": {
        "id": "integer",
        "owner": {"fields": {"id": {"type": "integer", "min": 0}}},
        "ids": {"items": "integer", "optional": True},
        "age": {"type": "integer", "min": 0, "max": 120},
    },
    "decisions": {"is known": "age > 17 and (id = owner.id or list contains(ids, id))"},
}
_ARITHMETIC = {
    "difference": ("a - b", lambda a, b: a - b),
    "is equal": ("a = b", lambda a, b: a == b),
    "is greater": ("a > b", lambda a, b: a > b),
    "excess": ("max(a, b) - b", lambda a, b: max(a, b) - b),
    "size difference": ("abs(a) - abs(b)", lambda a, b: abs(a) - abs(b)),
    "tripled": ("a * 3 - b * 3", lambda a, b: 3 * (a - b)),
    "doubled": ("a * count(ids) - b * count(ids)", lambda a, b: 2 * (a - b)),
    "total": ("sum(ids) - a", lambda a, b: b + 1 - a),
    "is listed": ("list contains(ids, a)", lambda a, b: a == b),
    "distinct count": ("count(distinct values(append(ids, a)))", lambda a, b: len({a, b, 1})),
}
"""Formulas whose results are small, and need the last digit of each large input."""
ARITHMETIC_SPEC = {
    "attributes": {"a": "integer", "b": "integer", "ids": {"items": "integer"}},
    "decisions": {name: formula for name, (formula, _) in _ARITHMETIC.items()},
    "outcome": [*_ARITHMETIC],
}
_LIMIT = 2**53 - 1
_RANGE = "at most 9007199254740991 in magnitude (declare a longer id as text)"


def _list_errors(allowed_by_path):
    return [{"path": x, "message": f"{x} must be {text}"} for x, text in allowed_by_path.items()]


_CASES = [
    ({"id": _LIMIT, "owner": {"id": _LIMIT}}, {"is known": True}),
    ({"id": _LIMIT, "owner": {"id": _LIMIT - 1}}, {"is known": False}),
    ({"id": -_LIMIT, "ids": [1.0, -_LIMIT]}, {"is known": True}),
    *(
        ({"id": value}, _list_errors({"id": _RANGE}))
        for value in (2**53, -(2**53), 2.0**53, 2**63, 1e20, 10**30)
    ),
    ({"id": 2**53, "owner": {"id": 2**53 + 1}}, _list_errors({"id": _RANGE, "owner.id": _RANGE})),
    ({"ids": [1, 2**53 + 1]}, _list_errors({"ids[1]": _RANGE})),
    (
        {"id": str(2**53), "ids": [-1e20, 0.5], "age": 1e20},
        _list_errors(
            {
                "id": "a whole number",
                "ids[0]": _RANGE,
                "ids[1]": "a whole number",
                "age": "a whole number from 0 to 120",
            }
        ),
    ),
]
DOCUMENTS = [{"id": 1, "owner": {"id": 2}, "age": 18} | change for change, _ in _CASES]
EXPECTED = [expected for _, expected in _CASES]


def compute_arithmetic(a, b):
    """Return the outcome of `ARITHMETIC_SPEC` where `ids` is `[b, 1]`."""
    return {name: compute(a, b) for name, (_, compute) in _ARITHMETIC.items()}
