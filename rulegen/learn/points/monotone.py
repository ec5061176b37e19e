"""Monotone constraints, as a sign for each rule's points.

If every rule alone moves the total the right way as an attribute rises, then so does their sum, for
all inputs. Blanks are not compared, so they can be on either side of a limit.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from rulegen.datatypes import Attribute, ValueSet
from rulegen.learn.points.sample import Term
from rulegen.runtime.vector.row_routing import Array


def compute_allowed_signs(
    terms: Sequence[Term], attributes: Mapping[str, Attribute], monotone: Mapping[str, int]
) -> Array:
    """Return whether each term may have negative points, in one row, and positive, in another."""
    allowed = np.ones((2, len(terms)), np.bool_)
    for index, term in enumerate(terms):
        for name, values in term:
            if name in monotone:
                for step in _find_edge_directions(values, attributes[name].domain):
                    allowed[int(step * monotone[name] < 0), index] = False
    return allowed


def has_allowed_sign(allowed: Array, weights: Array) -> Array:
    """Return whether each term's weight has a sign that it is allowed."""
    is_allowed: Array = np.where(weights > 0, allowed[1], allowed[0])
    return is_allowed


def _find_edge_directions(values: ValueSet, domain: ValueSet) -> set[int]:
    """Return 1 if a rising value can enter the set, and -1 if it can leave it."""
    return {1 if edge in values else -1 for edge in values.edges if edge not in domain.edges}
