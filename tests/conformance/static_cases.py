"""Models with records, for what the statically typed targets do in ways of their own."""

import tempfile
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import rulegen
from rulegen.analysis.cases.witnesses import generate_boundary_cases
from tests.conformance import documents, misspelled_keys, test_lookups, test_spellings
from tests.dmn import test_lists, test_scalars
from tests.helpers import RULES

TEXTS = [
    "", "a", "Straße", "ǆ İı", "ΟΔΟΣ", "ΣΑΣ. Σ Α'Σ'Α", "ŉ ﬃ", "\U00010400\U00010428", "\U0001f600b",
    "～b", "b\0\"\\", "ꭰᲐⰯ",
]  # fmt: skip
ISO_TEXTS = [
    "2032-02-29", "2031-02-29", "0001-01-01", "0000-12-31", "9999-12-31", "2031-13-01",
    "2031-00-10", "2031-1-01", "２031-01-01",
    "07:30", "24:00", "23:59:59.999", "07:30:60", "07:30:", "07:30:00.",
    "2031-01-01T07:30", "2031-01-01 07:30:15.5Z", "2031-01-01T00:30+01", "2031-01-01T23:30-0130",
    "2031-01-01T07:30+05:", "2031-01-01T07:30+24:00", "2031-01-01T", "2031-01-01Z", "", " ",
    "0001-01-01T00:30+01:00", "9999-12-31T23:30-01:00", "1969-12-31T23:59:59", "2031-01-01x07:30",
]  # fmt: skip
NAMES = [
    "class", "type", "func", "string", "String", "int", "input", "Input", "steps", "step", "index",
    "hashCode", "to string", "equals", "math", "decide", "Outcome", "Rule", "a b", "a_b", "A-B",
    "1st", "年齢", "âge", "आयु", "\U0001f600", "x#1", "*/ \\u000a ''", "min", "err", "get_step",
]  # fmt: skip


def add_boundary_records(model):
    return model, [record for _, record in generate_boundary_cases(model)]


def list_example_cases():
    paths = sorted((RULES / "generated").glob("*.model.json"))
    return [add_boundary_records(rulegen.load(path)) for path in paths]


def list_document_cases():
    cases = []
    for name in documents.SPECS:
        model, records = add_boundary_records(documents.train_model(name))
        invalid = (record for record, _ in documents.INVALID_RECORDS[name])
        cases.append((model, [*records, *documents.VALID_RECORDS[name], *invalid]))
    return cases


def make_path_case():
    """Return a model whose inputs have dots in their names, and valid, then invalid documents."""
    attributes = {
        "order.delivery.day": {"type": "date", "optional": True},
        "order.count": {"type": "integer", "min": 0},
    }
    decisions = {"total": "get or else(year(order.delivery.day), 0) + order.count"}
    return rulegen.train({"attributes": attributes, "decisions": decisions}), [
        {"order": {"count": 1, "delivery": {"day": "2030-01-31"}}},
        {"order.count": 1, "order.delivery.day": "2030-01-31"},
        {"order.count": 2, "order.delivery.day": "2030-01-31", "order": {"count": -1}},
        {"order.count": None, "order": {"count": 3}},
        {"order": {"count": 3, "delivery": None}},
        {"order": {"count": 3, "delivery": "none"}},
        {"order.count": 4, "order": []},
        {},
        {"order": None},
        {"order": {"count": -1}},
        {"order": {"count": 1, "delivery": {"day": "soon"}}},
    ]


def list_path_cases():
    model, documents = make_path_case()
    documents += ({"order.count": count} for count in range(10))
    return [(model, documents), *misspelled_keys.list_cases()]


def list_text_cases():
    cases = []
    for kind in [
        ("closed", "table"),
        ("unknown blank", "policy"),
        ("open optional", "policy"),
        ("text", "table"),
    ]:
        cells = test_spellings.draw_cells(*kind)
        cases.append((test_spellings.build_model(*kind), [{"x": text} for text, _ in cells]))
    values = ["ab", "AB", "οδος", "ǰ", "i̇", "ệ", "k", "-1", "a\nb"]
    table = [["x", "y"], *([f'"{value}"', f"value{i}"] for i, value in enumerate(values))]
    texts = [
        "Ab",
        "AB ",
        "ΟΔΟΣ",
        "οδοσ",
        "J\u030c",
        "j\u030c",
        "İ",
        "Ê\u0323",
        "e\u0302\u0323",
        "\u212a",
    ]
    texts += ["' \u22121", "'1", "A\r\nB", "a\rb", "k\u0301", "\u0301"]
    cases.append(
        (rulegen.train({"attributes": {"x": values}, "table": table}), [{"x": x} for x in texts])
    )
    decisions = {
        "upper": "upper case(x)",
        "lower": "lower case(x)",
        "size": "string length(x)",
        "middle": "substring(x, 2, 2)",
        "before": 'substring before(x, "b")',
        "sorted": "sort(xs, function(a, b) a < b)",
    }
    spec = {"attributes": {"x": "text", "xs": {"items": "text"}}, "decisions": decisions}
    records = [{"x": text, "xs": TEXTS[:count]} for count, text in enumerate(TEXTS, 1)]
    records.append({"x": "ab" * 100_000, "xs": []})  # Quadratic code would take minutes.
    return [*cases, (rulegen.train({**spec, "outcome": [*decisions]}), records)]


def list_scalar_cases():
    attributes = {type: {"type": type, "optional": True} for type in ("date", "time", "datetime")}
    decisions = {f"same {type}": f"`{type}`" for type in attributes}
    temporal = rulegen.train(
        {"attributes": attributes, "decisions": decisions, "outcome": [*decisions]}
    )
    decisions = {
        "product": "i * j + 1",
        "rounded": "round(x, 2)",
        "growth": "(1 + r) ** 360",
        "discount": "(1 + r) ** -120",
        "total": "sum(xs)",
        "distinct": "count(distinct values(xs))",
    }
    attributes = {
        "i": "integer",
        "j": "integer",
        "x": "number",
        "r": "number",
        "xs": {"items": "number"},
    }
    numeric = rulegen.train(
        {"attributes": attributes, "decisions": decisions, "outcome": [*decisions]}
    )
    base = {"i": 3, "j": -4, "x": 2.675, "r": 0.005, "xs": [0.1, 0.2]}
    changes = [{"i": 3_000_000_019, "j": 3_000_000_001}, {"i": 1.5}, {"i": True, "x": "1"}]
    changes += ({"x": x} for x in (-0.001, 1e20, 1e299, 999.9999999999999))
    changes += ({"r": r} for r in (0.0375 / 12, -0.9, -2.01, 9, 0))
    changes += (
        {"xs": xs} for xs in ([], [0.0, -0.0], [1e16, 1, 1e-16], [1e100, 0.1, -1e100, 1e-50])
    )
    decisions = {"payment": "r / (1 - (1 + r) ** (0 - term))", "interest": "exp(r * term) - 1"}
    annuity = rulegen.train(
        {"attributes": {"r": "number", "term": "number"}, "decisions": decisions}
    )
    loans = product([0.003, 0.125, 0.5], [0.01, 0.5, 45 / 365, 1.3, 29.75])
    return [
        (annuity, [{"r": rate, "term": term} for rate, term in loans]),
        (temporal, [{type: text} for type in ("date", "time", "datetime") for text in ISO_TEXTS]),
        (numeric, [base | change for change in changes]),
    ]


def list_condition_cases():
    """Return conditions that repeat or contradict an operand, which `go vet` would report."""
    attributes = {
        "kind": {"values": ["a", "b"], "normalize": False},
        "x": "integer",
        "y": {"type": "number", "optional": True},
        "note": "text",
    }
    decisions = {
        "repeated": "x > 1 and y < 2 and x > 1 or y = null or y = null",
        "negated": "x != 1 and not(x = 1)",
        "contradictory": "x = 1 and 2 = x or y * 2 > 3",
        "tautological": '(kind != "a" or not(kind = "b")) and note != "c"',
        "texts": 'note = "c" and note = "d" or x = 2 and x = 2.0',
    }
    model = rulegen.train({"attributes": attributes, "decisions": decisions})
    rows = product(["a", "b", "A"], [1, 2], [None, 1, 2], ["c", "d"])
    records = [dict(zip(attributes, row, strict=True)) for row in rows]
    return [(model, records), make_long_cell_case()]


def make_long_cell_case():
    """Return cells with so many alternatives that one expression of them overflows javac."""
    days = [str(date(2030, 1, 1) + timedelta(2 * i)) for i in range(50)]
    cells = {
        "code": [str(3 * i) for i in range(3000)],
        "size": [f"{3 * i}..{3 * i + 1}" for i in range(500)],
        "rate": [str(i / 2) for i in range(50)],
        "day": days,
    }
    rows = [[*(", ".join(cells[x]) if x == name else "-" for x in cells), name] for name in cells]
    attributes = {"code": "integer", "rate": {"type": "number", "optional": True}, "day": "date"}
    spec = {"attributes": attributes, "table": [[*cells, "match"], *rows], "hit_policy": "collect"}
    values = product([0, 1, 8997], [1.5, 750, 1498], [None, -0.0, 0.25], [days[-1], "2030-01-02"])
    return rulegen.train(spec), [dict(zip(cells, row, strict=True)) for row in values]


def list_feel_cases():
    """Return models that between them use FEEL's durations, patterns, lists and contexts."""
    cases = []
    for write_file, record in [
        (
            lambda path: test_scalars.write_model(path, *test_scalars.EXPRESSIONS),
            test_scalars.RECORD,
        ),
        (lambda path: test_lists.write_formulas(path, test_lists.ANSWERS), test_lists.RECORD),
    ]:
        with tempfile.TemporaryDirectory() as directory:
            model, records = add_boundary_records(rulegen.train(write_file(Path(directory))))
        cases.append((model, [record, *records]))
    return cases


def list_name_cases():
    rows = [[*NAMES, "Explanation"]]
    for index, name in enumerate(NAMES):
        rows.append(
            [*(f'"{NAMES[index - 1]}"' if other == name else "-" for other in NAMES), f'"{name}"']
        )
    attributes = {name: [NAMES[index - 1], "zero"] for index, name in enumerate(NAMES)}
    spec = {"attributes": attributes, "table": rows, "hit_policy": "first", "gaps": "allow"}
    return [add_boundary_records(rulegen.train({**spec, "title": "+build */ ''a'' \\u000a"}))]


def list_lookup_cases():
    tables = [
        getattr(test_lookups, f"make_{kind}_table")()
        for kind in ("text", "integer", "date", "composite")
    ]
    tables.append(test_lookups.make_ladder())
    cases = [
        (rulegen.train(table.keys), test_lookups.list_records(table)[-150:]) for table in tables
    ]
    bands = [["x", "z", "y"], *([f">= {i}", f"< {i % 7}", f"{i}.5"] for i in range(500))]
    collected = rulegen.train({"table": bands, "hit_policy": "collect"})  # It is split into parts.
    cases.append((collected, [{"x": x, "z": 4} for x in (-1, 6, 250, 600)]))
    return [*cases, add_boundary_records(rulegen.train(test_lookups.make_policy()))]
