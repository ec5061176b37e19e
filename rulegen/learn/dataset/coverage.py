"""Checks whether the examples enumerate every valid input, so that no new case exists."""

import numpy as np

from rulegen.datatypes import Attribute
from rulegen.learn.dataset.cases import Cases


def covers_all_inputs(cases: Cases) -> bool:
    """Whether `cases` hold every combination of the attributes' valid values."""
    if not all(map(_is_finite, cases.attributes.values())):
        return False
    combination_count = 1
    for name, attribute in cases.attributes.items():
        codes = np.unique(cases.columns[name])
        combination_count *= len(codes)
        if combination_count > cases.input_count or not _covers_domain(attribute, codes):
            return False
    return True


def _is_finite(attribute: Attribute) -> bool:
    """Whether `attribute` has a closed list of values, or both limits."""
    if attribute.is_enumerated:
        return attribute.unknown != "other"
    return attribute.min is not None and attribute.max is not None


def _covers_domain(attribute: Attribute, codes: np.ndarray) -> bool:
    """Whether the distinct ascending `codes` are all of `attribute.domain`, blank included."""
    values = codes[codes >= 0 if attribute.is_enumerated else ~np.isnan(codes)].tolist()
    if attribute.domain.blank and len(values) == len(codes):
        return False
    start, stop = attribute.domain.edges
    return [start, *map(attribute.step_up, values)] == [*values, stop]
