"""The proof catches each kind of slip in the code of a policy on documents."""

import ast
import copy
import random

import pytest

from tests.conformance.documents import INVALID_RECORDS, SPECS, VALID_RECORDS, train_model
from tests.internals import emit_source, prove_module

UNREADABLE = "cannot be proved"
PROVED_PREFIXES = "_decide", "_compute_", "_meets_", "_read_", "_find_"


def iter_edits(function):
    """Yield (node, field, value) for each small slip in `function`, outside guards of inputs."""
    names = sorted({node.id for node in ast.walk(function) if isinstance(node, ast.Name)})
    pending = [function]
    while pending:
        node = pending.pop()
        is_guard = isinstance(node, ast.If) and "= _check_" in ast.unparse(node.body[0])[:80]
        pending += node.body if is_guard else ast.iter_child_nodes(node)
        match node:
            case ast.Name(name):
                yield node, "id", names[names.index(name) - 1]
            case ast.Constant(bool() | int() | float() | str() as value):
                yield node, "value", value + type(value)(1)
            case ast.comprehension(ifs=[_]):
                yield node, "ifs", []
        for field in ("body", "args", "elts"):
            if isinstance(items := getattr(node, field, None), list) and len(items) > 1:
                for index in range(len(items) - 1):
                    before, (first, second), after = (
                        items[:index],
                        items[index:][:2],
                        items[index + 2 :],
                    )
                    yield node, field, [*before, second, first, *after]
                    yield node, field, [*before, second, *after]


def list_answers(source, records):
    """Return the explanation of each of `records` by the module `source`, or what it raises."""
    namespace, answers = {"__name__": "mutant"}, []
    exec(source, namespace)
    for record in records:
        try:
            answers.append(namespace["explain"](record))
        except Exception as error:
            answers.append(repr(error))
    return answers


@pytest.mark.slow
@pytest.mark.parametrize("name", SPECS)
def test_a_mutant_passes_only_if_it_behaves_the_same(name):
    model = train_model(name)
    module = ast.parse(source := emit_source(model))
    records = [*VALID_RECORDS[name], *(record for record, _ in INVALID_RECORDS[name])]
    expected = list_answers(source, records)
    functions = [
        node
        for node in module.body
        if isinstance(node, ast.FunctionDef)
        and (node.name.startswith(PROVED_PREFIXES) or node.name.rstrip("_") in model.functions)
    ]
    edits, failure_count = [*iter_edits(function) for function in functions], 0
    for node, field, value in random.Random(0).sample(edits, 50):
        original = copy.copy(getattr(node, field))
        setattr(node, field, value)
        mutant = ast.unparse(module)
        setattr(node, field, original)
        if prove_module(mutant.encode(), model):
            failure_count += 1
        else:
            assert list_answers(mutant, records) == expected, (node.lineno, field)
    assert failure_count > 25


@pytest.mark.parametrize("name", SPECS)
def test_the_module_is_proved(name):
    model = train_model(name)
    assert prove_module(emit_source(model).encode(), model) is None


FIRST_PRECONDITION = """\
    if not _meets_precondition_1(lines):
        raise ValueError("the record must satisfy count(lines) > 0")
"""
NET = "    lines_net = _decide_net(lines_price, lines_quantity)\n"
SLIPS = {
    "key": ("invoice", '.get("tier")', '.get("country")', "each part of customer"),
    "subscript": ("invoice", 'item["price"]', 'item["quantity"]', UNREADABLE),
    "absent key": ("invoice", 'item.get("price")', 'item.get("quantity")', UNREADABLE),
    "flat key": ("invoice", 'row["customer.tier"]', 'row["customer.country"]', UNREADABLE),
    "other record": ("household", "_read_me(given_me)", "_read_me(given_spouse)", "spouse"),
    "check": ("invoice", "_check_lines_price(price", "_check_lines_quantity(price", "its check"),
    "path": ("invoice", "[{index}].price", "[{index}].kind", "the path of lines.price"),
    "index": ("orders", "lines[{index_}].price", "lines[{index}].price", "the path of"),
    "limit": ("orders", "from 0 to 3 items", "from 0 to 4 items", "orders.lines its check"),
    "column": ("invoice", "lines_price.append(price)", "lines_price.append(quantity)", "`net`"),
    "unpacking": (
        "invoice",
        "lines_price, lines_quantity, lines_kind =",
        "lines_quantity, lines_price, lines_kind =",
        "`net` its inputs",
    ),
    "blank record": ("household", "spouse_age: int | None = None", "spouse_age = ()", "fields"),
    "entries": ("invoice", "for price, quantity in", "for quantity, price in", "`net`"),
    "condition": ("invoice", 'if kind == "food")', 'if kind != "food")', "`meals`"),
    "quantifier": ("invoice", "return any(", "return all(", "`bulk`"),
    "index of a filter": (
        "invoice",
        "_group(lines_rate, lines_net)",
        "_group(lines_net, lines_rate)",
        "`vat`",
    ),
    "binding": ("invoice", "handling(sum_of_net)", "handling(vat)", "`total`"),
    "added binding": (
        "household",
        "    if bonus is None:",
        "    early = band(bonus)\n    if bonus is None:",
        "`graded`",
    ),
    "invariant": ("orders", "_sum(orders_subtotal)", "len(orders_subtotal)", "`share`"),
    "item's arguments": (
        "orders",
        "_flags_item(price, coupon)",
        "_flags_item(coupon, price)",
        "`flags`",
    ),
    "item's rule": ("invoice", 'return 0.19, "R2"', 'return 0.2, "R2"', "gives 0.2"),
    "item's rule id": ("invoice", 'return 0.19, "R2"', 'return 0.19, "R3"', "`explain` gives R3"),
    "call's arguments": (
        "household",
        "allowance(me_age, me_income)",
        "allowance(me_income, me_age)",
        "`both`",
    ),
    "call's field": ("household", "band(me_age - y).weeks", "band(me_age - y).grade", "`weeks`"),
    "function's formula": ("invoice", "return max(5,", "return max(6,", "`handling`"),
    "function's rule": ("household", "if amount < 22:", "if amount <= 22:", "gives low"),
    "function's precondition": ("household", "return base > 0", "return base >= 0", "base > 0"),
    "precondition": ("invoice", "return len(lines) > 0", "return len(lines) > 1", "precondition"),
    "no precondition": ("invoice", FIRST_PRECONDITION, "", UNREADABLE),
    "order": ("invoice", FIRST_PRECONDITION + NET, NET + FIRST_PRECONDITION, UNREADABLE),
    "message": ("invoice", 'satisfy count(lines) > 0"', 'have lines"', "precondition"),
    "field": ("household", "grade=band_result.grade", "grade=band_result.weeks", "`graded`"),
    "list for tuple": (
        "orders",
        "tuple(_distinct(o_lines_sku))",
        "_distinct(o_lines_sku)",
        "`summary`",
    ),
    "item's outcome": ("invoice", "pair[0] for", "pair[1] for", "`rate`"),
    "step": ("invoice", "_step(lines_rate, rate_rules)", "_step(lines_rate)", "the steps"),
}
"""For each kind: a policy, a piece of its module, what replaces that, and part of the failure."""


@pytest.mark.parametrize(("name", "old", "new", "message"), SLIPS.values(), ids=SLIPS)
def test_a_slip_is_caught(name, old, new, message):
    model = train_model(name)
    assert old in (source := emit_source(model))
    assert message in str(prove_module(source.replace(old, new, 1).encode(), model))
