"""Finds whether the rows of an evaluation are among the examples of any decision of a model."""

from collections.abc import Iterable

from msgspec.structs import replace

from rulegen.data.cells.scalars import build_name_matcher
from rulegen.data.sources.row_source import RowSource
from rulegen.datatypes import Attribute
from rulegen.model import Model
from rulegen.model.quality.measurement import Overlap
from rulegen.runtime.batch.execution import get_codes
from rulegen.runtime.vector.results import BatchResult
from rulegen.runtime.vector.row_digest import OverlapDetector, RowDigest, hash_name, hash_rows
from rulegen.runtime.vector.row_routing import Array

_EXTENTS = "all", "some", "unknown", "none"
"""From the one that most flatters the rules."""


def _list_digests(model: Model) -> list[RowDigest]:
    texts = (ruleset.origin.examples_digest for ruleset in model.rulesets)
    return [*filter(None, map(RowDigest.parse, texts))]


def _select_hashed(digest: RowDigest, attributes: Iterable[Attribute]) -> list[Attribute]:
    return [attribute for attribute in attributes if hash_name(attribute.name) in digest.columns]


def add_hashed_inputs(model: Model, declared: Iterable[Attribute], source: RowSource) -> Model:
    """Return `model` with the `declared` inputs that only a digest needs. They refuse no row."""
    match = build_name_matcher(source.header)
    unused = [x for x in declared if x.name not in model.by_name and match(x.name)]
    added = {
        x.name: replace(x, min=None, max=None, optional=True, unknown=_get_unknown_policy(x))
        for digest in _list_digests(model)
        for x in _select_hashed(digest, unused)
    }
    return replace(model, attributes=(*model.attributes, *added.values())) if added else model


def _get_unknown_policy(attribute: Attribute) -> str:
    is_closed = attribute.type.is_categorical and attribute.unknown == "error"
    return "blank" if is_closed else attribute.unknown


class OverlapCounter:
    def __init__(self, model: Model) -> None:
        scalars = [x for name, x in model.variables.items() if not model.static_types[name].is_list]
        self.detectors: list[tuple[OverlapDetector, list[Attribute]]] = []
        digests = _list_digests(model)
        for digest in digests:
            if len(attributes := _select_hashed(digest, scalars)) == len(digest.columns):
                self.detectors.append((OverlapDetector(digest), attributes))
        self.is_complete = 0 < len(digests) == len(self.detectors)

    def add(self, result: BatchResult, scored: Array, counts: Array | None) -> None:
        for detector, attributes in self.detectors:
            hashes = hash_rows((x, get_codes(result, x)) for x in attributes)
            detector.add(hashes[scored], None if counts is None else counts[scored])

    def compute_overlap(self) -> Overlap:
        overlaps = [detector.compute_overlap() for detector, _ in self.detectors]
        overlaps += [] if self.is_complete else [Overlap("unknown")]
        return min(overlaps, key=lambda x: (_EXTENTS.index(x.extent), -x.undetected))
