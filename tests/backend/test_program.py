"""The program IR: one program, printed in each language and run on its real engine."""

import ast
import json
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulegen
from rulegen.backend import ir
from rulegen.backend.emitter import LOWERED_INTRINSICS
from rulegen.backend.javascript.emitter import JavaScriptEmitter
from rulegen.backend.python.emitter import PythonEmitter
from rulegen.datatypes.types import INTEGER, ListType
from rulegen.expr.ir import Intrinsic
from tests.helpers import import_file
from tests.internals import emit_source
from tests.strategies import models

EMITTERS = pytest.mark.parametrize("emitter", [PythonEmitter, JavaScriptEmitter])


def apply(symbol, *operands):
    operands = [ir.Literal(INTEGER, x) if isinstance(x, int) else x for x in operands]
    return ir.Apply(INTEGER, Intrinsic(symbol), operands)


INCOME, RENT, LEFT = (ir.Variable(INTEGER, name) for name in ("income", "rent", "left"))
RENTS = ir.Variable(ListType(INTEGER), "rents")
# It is wrong if any parentheses are lost.
MARGIN = apply("-", INCOME, apply("*", apply("+", RENT, 1), apply("-", 3, 1)))
LONG_SUM = LEFT
for _ in range(29):
    LONG_SUM = apply("+", LONG_SUM, LEFT)
FUNCTIONS = [
    ir.Function("margin", [INCOME, RENT], INTEGER, ["Margin."], [ir.Return(MARGIN)]),
    ir.Function(
        "limit",
        [INCOME, RENTS],
        INTEGER,
        ["Limit."],
        [
            ir.ForEach(RENT, RENTS, [ir.Assign(LEFT, ir.Call(INTEGER, "margin", [LEFT, RENT]))]),
            ir.If(apply("<", LEFT, 0), [ir.Return(ir.Literal(INTEGER, 0))]),
            ir.Return(LONG_SUM),
        ],
        preamble=[ir.Declare([LEFT], INCOME, is_mutable=True)],
    ),
]
CALLS = "[limit(100, [9]), limit(100, [9, 4]), limit(10, [9])]"


def test_functions_loops_and_arithmetic_run_in_python():
    names = {}
    exec("\n".join(map(PythonEmitter().format_function, FUNCTIONS)), names)
    assert eval(CALLS, names) == [2400, 2100, 0]


def test_they_run_in_javascript(need):
    need(shutil.which("node"), "Node")
    source = "\n".join(map(JavaScriptEmitter().format_function, FUNCTIONS))
    script = f"{source}\nconsole.log(JSON.stringify({CALLS}));"
    assert json.loads(subprocess.check_output(["node", "-e", script])) == [2400, 2100, 0]


@EMITTERS
def test_each_backend_has_a_form_for_every_operator(emitter):
    assert emitter.forms.keys() == {*Intrinsic, *ir.Operation} - LOWERED_INTRINSICS


@EMITTERS
def test_an_operator_without_a_form_is_an_error(emitter):
    class Incomplete(emitter):
        forms = frozendict({k: form for k, form in emitter.forms.items() if k != Intrinsic.ABS})

    with pytest.raises(NotImplementedError, match="Incomplete has no form for ABS"):
        Incomplete().format_expression(apply("abs", 1))


arithmetic = st.recursive(
    st.integers(1, 10**9).map(lambda n: (ir.Literal(INTEGER, n), n)),
    lambda inner: st.tuples(st.sampled_from("+-*"), inner, inner).map(
        lambda t: (apply(t[0], t[1][0], t[2][0]), eval(f"{t[1][1]} {t[0]} {t[2][1]}"))
    ),
    max_leaves=30,
)


@given(arithmetic, st.integers(1, 12))
def test_wrapping_never_changes_an_expression(example, depth):
    expression, value = example
    statement = PythonEmitter().format_statement(ir.Assign(LEFT, expression), depth)
    names = {}
    exec(f"if True:\n{statement}", names)
    assert names["left"] == value


def test_allowing_blanks_in_gaps_that_a_table_lacks_changes_only_the_fingerprint():
    rows = [{"x": "< 1", "y": "2024-01-31"}, {"x": ">= 1", "y": "2025-01-31"}]
    both = [rulegen.train(rows, kind="table", gaps=gaps) for gaps in ("error", "blank")]
    for target in ("python", "javascript"):
        sources = (emit_source(model, target) for model in both)
        assert len({re.sub("[0-9a-f]{16}", "", source) for source in sources}) == 1


def test_inputs_may_have_the_names_of_builtins_and_of_the_module_s_variables(tmp_path):
    names = ["min", "len", "type", "tuple", "steps", "hits", "row", "given", "datetime"]
    spec = tmp_path / "shadows.yaml"
    attributes = "".join(f"  {name}: integer\n" for name in names)
    formula = f"max({' + '.join(names[1:])}, 0) + min"
    spec.write_text(f"attributes:\n{attributes}decisions:\n  total: {formula}\n")
    rulegen.build(spec, out=tmp_path, targets=["python"])
    module, record = import_file(tmp_path / "shadows.py"), dict.fromkeys(names, 2)
    assert module.decide(**record) == module.explain(record).outcome == 18


@pytest.mark.slow
@given(models())
def test_a_module_defines_nothing_private_that_it_does_not_use(model):
    source = emit_source(model)
    module = ast.parse(source)
    defined = {getattr(statement, "name", "") for statement in module.body}
    assigned = (node.targets[0] for node in module.body if isinstance(node, ast.Assign))
    defined |= {target.id for target in assigned if isinstance(target, ast.Name)}
    used = {n.id for n in ast.walk(module) if isinstance(n, ast.Name) and type(n.ctx) is ast.Load}
    assert {name for name in defined if name.startswith("_")} <= used


@pytest.mark.parametrize("gaps", [False, True])
def test_only_a_model_with_gaps_can_refuse_a_valid_record(gaps):
    rows = [{"x": "< 1", "y": "a"}, {"x": "> 1" if gaps else ">= 1", "y": "b"}]
    model = rulegen.train(rows, kind="table", gaps="allow")
    for target in ("python", "javascript"):
        source = emit_source(model, target)
        assert ("no rule covers" in source) == gaps
