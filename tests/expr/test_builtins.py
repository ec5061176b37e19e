"""Holds the manual, DMN and the lowering to each entry in the table of builtins."""

import datetime as dt
import re
from functools import cache
from itertools import product

import pytest

import rulegen
from rulegen.datatypes.durations import DurationType
from rulegen.datatypes.types import BOOLEAN, DATE, DATETIME, INTEGER, NUMBER, TEXT, TIME, ListType
from rulegen.expr.library.builtins import BUILTINS, FEEL_NAMES, FUNCTIONS
from rulegen.expr.library.overloads import ANY, T
from rulegen.expr.lists.builtins import LIST_FUNCTIONS
from rulegen.frontend.dmn.extension import CONVERSIONS, KNOWLEDGE_MODELS
from tests.dmn.test_writing import assert_drools_agrees, read_back
from tests.helpers import ROOT

SAMPLES = {
    NUMBER: [-3, 0, 2, 2.5, 31],
    INTEGER: [-3, 0, 12],
    BOOLEAN: [True, False],
    TEXT: ["Ab", "b"],
    DATE: [dt.date(2000, 2, 29), dt.date(2031, 3, 1)],
    TIME: [dt.time(7, 30), dt.time(18)],
    DATETIME: [dt.datetime(1960, 1, 31, 23, 59, 59), dt.datetime(2024, 2, 29, 7, 30)],
    T: [1, 2.5],
    ANY: [1, 2.5],
}
CONSTANTS = {"places": "1", ("duration", "s"): '"P1D"', "calendar": "bank"}
CONSTANTS |= {"pattern": '"[a-b]"', "new": '"-"', "flags": '"i"'}
"""The arguments that cannot be variables, by parameter or by function and parameter."""
CALENDARS = {"bank": [f"{year}-03-01" for year in range(1959, 2033)]}


def needs_special_inputs(name, overload):
    """Whether it parses text, takes a duration or refuses fractions: see test_conversions.py."""
    types = (getattr(type, "item_type", type) for type in overload.parameters.values())
    is_partial = overload.parses or (name, len(overload.parameters)) == ("time", 3)
    return is_partial or any(isinstance(type, DurationType) for type in types)


FORMS = {"/": "x / y", "**": "x ** y"}
OVERLOADS = [
    (name, index)
    for name in (*FORMS, *FUNCTIONS)
    for index, overload in enumerate(BUILTINS[name].overloads)
    if not isinstance(overload.result, ListType) and not needs_special_inputs(name, overload)
]
"""Those that give a scalar. test_lists.py and dmn/test_documents.py have the others."""
READABLE_OVERLOADS = [(name, i) for name, i in OVERLOADS if BUILTINS[name] not in LIST_FUNCTIONS]
"""Those that a DMN file that is read can call."""


@cache
def train_call(name, index, is_spread=False):
    """Return a policy that calls an overload as `result`, and a record for each sample argument.

    A list collects the inputs `a` and `b`, or fewer of them as `size` falls.
    """
    overload = BUILTINS[name].overloads[index]
    types, decisions, arguments = {}, {}, []
    for parameter, type in overload.parameters.items():
        if constant := CONSTANTS.get(parameter) or CONSTANTS.get((name, parameter)):
            arguments.append(constant)
        elif is_spread:
            types |= dict.fromkeys("ab", type.item_type)
            arguments += "ab"
        elif isinstance(type, ListType):
            types |= {"size": INTEGER, "a": type.item_type, "b": type.item_type}
            rows = [["size", parameter], [">= 0", "= a"], ["> 0", "= b"]]
            decisions[parameter] = {"table": rows, "hit_policy": "collect"}
            arguments.append(parameter)
        else:
            types[parameter] = type
            arguments.append(parameter)
    decisions["result"] = FORMS.get(name) or f"{name}({', '.join(arguments)})"
    if not is_spread:
        decisions |= {f"undefined{i}": text for i, text in enumerate(overload.null_if)}
    attributes = {
        key: {"type": (NUMBER if type in {T, ANY} else type).name, "optional": key != "size"}
        for key, type in types.items()
    }
    spec = {"attributes": attributes, "decisions": decisions, "outcome": [*decisions]}
    spec |= {"calendars": CALENDARS} if "calendar" in overload.parameters else {}
    columns = ([*SAMPLES[type], *([] if key == "size" else [None])] for key, type in types.items())
    return rulegen.train(spec), [dict(zip(types, row, strict=True)) for row in product(*columns)]


def list_calls(name, index):
    is_variadic = BUILTINS[name].overloads[index].is_variadic
    return [train_call(name, index), *([train_call(name, index, True)] if is_variadic else [])]


def compute_steps(model, record):
    return {name: step.outcome for name, step in model.explain(record).steps.items()}


@pytest.mark.parametrize(("name", "index"), OVERLOADS)
def test_a_call_is_null_exactly_where_its_entry_says(name, index):
    model, records = train_call(name, index)
    for record in records:
        steps = compute_steps(model, record)
        items = steps.get("list", ())
        scalars = [value for key, value in record.items() if key not in {"a", "b"}]
        is_undefined = any(value for key, value in steps.items() if key.startswith("undefined"))
        if None in (*items, *scalars):
            assert steps["result"] is None or BUILTINS[name].handles_null, record
        elif name != "date" or 2.5 not in scalars:  # Its `null_if` assumes whole parts.
            assert (steps["result"] is None) == is_undefined, record


@pytest.mark.slow
@pytest.mark.parametrize(("name", "index"), READABLE_OVERLOADS)
def test_a_call_survives_dmn_export_and_import(name, index, tmp_path):
    for model, records in list_calls(name, index):
        copy = read_back(model, tmp_path)
        for record in records:
            assert compute_steps(copy, record)["result"] == compute_steps(model, record)["result"]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "index"), OVERLOADS)
def test_drools_agrees_on_a_call(name, index, drools):
    for model, records in list_calls(name, index):
        if name == "date":
            records = [record for record in records if 2.5 not in record.values()]
        assert_drools_agrees(drools, model, records[:: 1 + len(records) // 40])


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_function_has_a_form_in_feel(function):
    is_defined = all(type(overload.implementation) is str for overload in function.overloads)
    is_native = {function.name, f".{function.name}"} & {*function.feel_names}
    is_native = is_native or function.name == "datetime"  # The export writes its name in FEEL.
    assert is_defined or is_native or function.name in {*KNOWLEDGE_MODELS, *CONVERSIONS}


def format_manual_row(function):
    forms = []
    for overload in function.overloads:
        forms += ["a, b, ..."] if overload.is_variadic else []
        forms.append(", ".join(overload.parameters))
    calls = [f"`{function.name}({parameters})`" for parameters in dict.fromkeys(forms)]
    calls += [f"`d{alias}`" for alias in function.feel_names if alias.startswith(".")]
    feel = ", ".join(f"`{alias}`" for alias in function.feel_names if alias in FEEL_NAMES)
    return f"| {', '.join(calls)} | {function.description} | {feel} |"


def test_the_manual_has_the_table_of_functions():
    manual = (ROOT / "docs/formulas.md").read_text("utf-8")
    table = re.search(r"## Functions\n\n.*\n.*\n((?:\|.*\n)*)", manual)[1]
    assert table.splitlines() == [*map(format_manual_row, FUNCTIONS.values())]
