"""Importing generated modules, and listing every kind of record that a model can tell apart."""

import importlib.util
import itertools
import sys
from pathlib import Path

from msgspec.structs import replace

import rulegen
from rulegen.driver.models import analyze_spec, compile_spec
from rulegen.model import Split
from rulegen.model.rules.tree import iter_nodes

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "inputs"
RULES = ROOT / "rules"


def import_file(path):
    """Import a file afresh. It is read from disk, so a coding comment would take effect."""
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        spec.loader.exec_module(module)
    finally:
        sys.dont_write_bytecode = before
    return module


def train_table(rows, attributes, **keys):
    """Return the Model of a first-match table. `rows` starts with the header."""
    return rulegen.train({"table": rows, "attributes": attributes, "hit_policy": "first", **keys})


def list_boundary_codes(attribute, value_sets):
    """Return the valid codes on both sides of every edge of `value_sets`: one for each interval."""
    edges = {edge for values in (attribute.domain, *value_sets) for edge in values.edges}
    finite = {edge for edge in edges if edge != float("-inf")} or {0}
    codes = sorted(finite | {attribute.step_down(edge) for edge in finite})
    return [code for code in (*codes, None) if code in attribute.domain]


def enumerate_records(attributes, *models):
    """Yield a record from every cell of the partition of the inputs by the tests of `models`."""
    axes = []
    for attribute in attributes:
        name = attribute.name
        sets = [rule.region[name] for m in models for rule in m.rules if name in rule.region]
        nodes = (*iter_nodes(model.rulesets[0].tree) for model in models)
        splits = [node for node in nodes if isinstance(node, Split)]
        sets += [values for split in splits if split.attribute == name for values in split.values]
        axes.append([attribute.decode(code) for code in list_boundary_codes(attribute, sets)])
    for values in itertools.product(*axes):
        yield {attribute.name: value for attribute, value in zip(attributes, values, strict=True)}


def compile_source(source, **keys):
    """Return a spec's model, with its notes, its warnings and its expected cases."""
    return compile_spec(analyze_spec(source, keys, evaluate=False), evaluate=False)


def replace_decision(model, **parts):
    """Return a model with some parts of its one decision replaced."""
    (table,) = model.rulesets
    return replace(model, decisions={table.name: replace(table, **parts)})
