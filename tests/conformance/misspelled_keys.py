"""A model with optional keys at each depth, and documents that spell them in other ways."""

import rulegen

OPTIONAL = {"type": "number", "optional": True}
LINE = {"fields": {"price": "number", "Über_size": OPTIONAL, "rate": OPTIONAL}}
SPEC = {
    "attributes": {
        "late fee": OPTIONAL,
        "buyer.age": OPTIONAL,
        "lines": {"items": LINE, "optional": True},
    },
    "decisions": {
        "extras": "sum(for x in lines return x.price + get or else(x.Über_size, 0)"
        " + get or else(x.rate, 0))",
        "total": "extras + get or else(late fee, 0) + get or else(buyer.age, 0)",
    },
}
LINES = [
    ({"price": 1, "rate": 2, "Über_size": 4}, 7),
    ({"price": 1, "rates": 2, "note": {"Rate": 3}}, 1),
    ({"price": 1, "rate": None, "Rate": 2}, 1),
    ({"price": 1, "Rate": 2}, "lines[0].rate"),
    ({"price": 1, " r-a_te": None}, "lines[0].rate"),
    ({"price": 1, "überSize": 2}, "lines[0].Über_size"),
    ({"price": 1, "ÜBER SIZE": 2}, "lines[0].Über_size"),
]
"""Each line with its total, or the path of its error."""
CASES = [
    ({}, 0),
    ({"buyer.age": 2}, 2),
    ({"late fee": 1, "lateFee": 2, "buyer": {"age": 4, "Age": 8}}, 5),
    ({"late fees": 1, "buyer": {"name": "a"}}, 0),
    ({"lateFee": 1}, "late fee"),
    ({"Lines": []}, "lines"),
    ({"Buyer.Age": 1}, "buyer.age"),
    ({"buyer": {"AGE": 1}}, "buyer.age"),
    ({"Buyer": {"age": 1}}, "buyer"),
    *(({"lines": [line]}, expected) for line, expected in LINES),
]


def list_cases():
    documents = [document for document, _ in CASES]
    several = {"late_fee": 1, "LINES": [], "buyer": {"Age": 1}}
    return [(rulegen.train(SPEC), [*documents, several, *({"late fee": x} for x in range(20))])]
