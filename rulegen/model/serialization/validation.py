"""Checks the structural invariants of a Model that was loaded from a file."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from rulegen.datatypes.shapes import (
    MAX_ITEM_COUNT,
    MAX_NESTING,
    ListShape,
    RecordShape,
    Shape,
    get_shape_name,
)
from rulegen.datatypes.value_set import ValueSet
from rulegen.expr.typed_ast import Formula
from rulegen.model.model import Model
from rulegen.model.quality.evidence import LearnedOrigin, WrittenOrigin
from rulegen.model.rule_sets import RuleSet, SingleHit
from rulegen.model.rules.tree import Split, walk


def validate_shapes(shapes: Sequence[RecordShape | ListShape], inputs: Collection[str]) -> None:
    """Raise ValueError unless `shapes` are distinct `inputs`, whose parts are named by path."""
    names = {shape.name for shape in shapes}
    _require(len(names) == len(shapes) and names <= {*inputs}, "a shape is not among its inputs")
    for shape in shapes:
        _check_shape(shape, shape.name, 0)


def _check_shape(shape: Shape, path: str, level: int) -> None:
    name = get_shape_name(shape)
    _require(name == path and level <= MAX_NESTING, f"the shape of {path} is wrong")
    if isinstance(shape, ListShape):
        is_valid = 0 <= shape.min_items <= shape.max_items <= MAX_ITEM_COUNT
        _require(is_valid, f"the limits on the items of {path} are wrong")
        _check_shape(shape.item, path, level + 1)
    elif isinstance(shape, RecordShape):
        for key, field in shape.fields.items():
            _check_shape(field, f"{path}.{key}", level + 1)


def validate_model(model: Model) -> None:
    """Raise ValueError unless every part of the model can be walked, printed and emitted."""
    _require(len(model.by_name) == len(model.attributes), "an attribute is listed twice")
    flat_names = {*model.inputs} - model.shapes.keys()
    scalars = {name for name, _, is_position in model.input_columns.values() if not is_position}
    _require(model.by_name.keys() <= flat_names | scalars, "an attribute is not among its inputs")
    _require(model.owners.keys().isdisjoint(model.inputs), "a decision is among its inputs")
    _require(model.owners.keys() >= {*model.final}, "its outcome is no decision")
    is_one_table = len(model.decisions) == len(model.rulesets) == 1
    _require(model.linked or is_one_table, "its decisions are not one table")
    for attribute in model.attributes:
        distinct = len(attribute.index) == len(attribute.choices)
        _require(distinct and bool(attribute.domain), f"the values of {attribute.name} are wrong")
    for ruleset in model.rulesets:
        _check_rules(ruleset)


def _check_rules(ruleset: RuleSet) -> None:
    _require(len(ruleset.outcomes) == len(ruleset.results) > 0, "it has no outcome")
    labels = [{None, *outcome.values} for outcome in ruleset.outcomes]
    for rule in ruleset.rules:
        pairs = zip(rule.result.labels, labels, strict=True)
        is_known = all(isinstance(label, Formula) or label in known for label, known in pairs)
        _require(is_known and all(rule.region.values()), f"rule {rule.id} is wrong")
    if isinstance(ruleset.origin, WrittenOrigin) and (layout := ruleset.origin.source_layout):
        widths = {len(rule.cells) for rule in ruleset.rules if not rule.is_default}
        _require(widths == {len(layout.headings)}, "its cells do not fit its headings")
    visits = walk(ruleset.tree, ruleset.domain) if isinstance(ruleset, SingleHit) else ()
    for node, region, *_ in visits:
        if isinstance(node, Split):
            _require(_is_partition(node, region[node.attribute]), "a split loses or repeats values")
        else:
            _require(node.gap or bool(node.rules), "a leaf has no rule")
    if ranking := ruleset.ranking:
        _require(len(ranking.bands) in {0, len(ruleset.rules)}, "its bands are wrong")
    if isinstance(ruleset.origin, LearnedOrigin) and (evaluation := ruleset.origin.evaluation):
        sizes = {len(evaluation.confusion), *map(len, evaluation.confusion)}
        is_square = sizes == {len(evaluation.labels)}
        counts = all(count >= 0 for row in evaluation.confusion for count in row)
        is_square &= {len(evaluation.costs), len(evaluation.grades)} <= {0, len(evaluation.labels)}
        _require(is_square and counts and evaluation.total > 0, "its confusion matrix is wrong")


def _is_partition(split: Split, reachable: ValueSet) -> bool:
    spans = sorted((*values.iter_spans() for values in split.values), key=lambda span: span[0])
    is_disjoint = all(a[1] is not None and a[1] <= b[0] for a, b in pairwise(spans))
    one_blank = sum(values.blank for values in split.values) <= 1
    is_reachable = all(values & reachable for values in split.values)
    return is_disjoint and one_blank and is_reachable and reachable <= ValueSet.union(split.values)


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
