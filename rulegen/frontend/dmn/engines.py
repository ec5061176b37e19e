"""The semantics in which DMN engines differ, and the detection of a file's engine.

Each value was read from the engine's source:

- Drools: `DecisionTableImpl` and `HitPolicy`.
- Camunda 7: `DefaultDmnDecisionContext`, `DecisionTableEvaluationHandler` and
  `AbstractCollectNumberHitPolicyHandler`.
- Camunda 8: dmn-scala's `DmnParser`, `DecisionEvaluator` and `DecisionTableEvaluator`.
- Both Camundas: feel-scala's `NumericBuiltinFunctions` and `ListBuiltinFunctions`.
"""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from rulegen.frontend.dmn.files.xml import Element


class Engine(Struct, frozen=True, kw_only=True):
    """The field defaults are the semantics of the DMN standard."""

    name: str
    binding: Literal["name", "variable or id", "outputs"] = "name"
    """What names the result of a required decision. `outputs` share one map with the inputs."""
    is_camunda: bool = False
    """Whether an undeclared name is an input, `cellInput` is `?`, and input values are ignored."""
    has_input_variables: bool = False
    """Whether a column's `inputVariable` attribute applies."""
    converts_outputs: bool = False
    """Whether an output entry is converted to the type of its column."""
    ignores_column_types: bool = False
    """Whether the `typeRef` of a table's column has no effect."""
    skips_empty_outputs: bool = False
    """Whether an empty output entry yields no value, instead of null."""
    defaults: Literal["per output", "all or none", "ignored", "unwrapped"] = "per output"
    """How default outputs apply. `unwrapped` returns a sole default without its context or list."""
    null_without_match: frozenset[str] = frozenset()
    """The hit policies that return null, instead of an empty list or 0, if no rule matches."""
    counts_distinct_outputs: bool = False
    has_fractional_parity: bool = False
    """Whether `odd` and `even` are false, instead of null, for a number with a fraction."""
    compares_ranks_as_text: bool = False
    """Whether PRIORITY and OUTPUT ORDER sort by the concatenated indexes of the output values."""
    truncates_positions: bool = False
    """Whether a position in a list loses its fraction, instead of giving null."""
    clamps_positions: bool = False
    """Whether `sublist`, `remove` and `insert before` take a position past the end of the list."""
    iterates_over_null: bool = False
    """Whether a loop or a filter takes null for `[null]`, instead of giving null."""
    skips_null_conditions: bool = False
    """Whether `some` and `every` ignore an item for which the condition is null."""


_ORDERED_LISTS = frozenset({"RULE ORDER", "OUTPUT ORDER"})

STANDARD = Engine(name="the DMN standard")
DROOLS = Engine(
    name="Drools",
    defaults="all or none",
    null_without_match=_ORDERED_LISTS,
    counts_distinct_outputs=True,
    truncates_positions=True,
    iterates_over_null=True,
    skips_null_conditions=True,
)
CAMUNDA_7 = Engine(
    name="Camunda 7",
    binding="outputs",
    is_camunda=True,
    has_fractional_parity=True,
    clamps_positions=True,
    has_input_variables=True,
    converts_outputs=True,
    skips_empty_outputs=True,
    defaults="ignored",
    null_without_match=_ORDERED_LISTS | {"COLLECT"},
)
CAMUNDA_8 = Engine(
    name="Camunda 8",
    binding="variable or id",
    is_camunda=True,
    has_fractional_parity=True,
    clamps_positions=True,
    ignores_column_types=True,
    defaults="unwrapped",
    null_without_match=_ORDERED_LISTS | {"COLLECT", "COLLECT COUNT"},
    compares_ranks_as_text=True,
)

_PLATFORM_PATTERNS = {
    r"Camunda Cloud": CAMUNDA_8,
    r"Camunda Platform|Operaton|Fluxnova|CIB ?seven": CAMUNDA_7,
}
_NAMESPACE_PATTERNS = {
    r"camunda\.org/schema/zeebe/": CAMUNDA_8,
    r"(camunda\.org|operaton\.org|cibseven\.(org|com)|fluxnova\.finos\.org)/": CAMUNDA_7,
    r"(drools\.org|kie\.org|kiegroup\.org|kie\.apache\.org)/": DROOLS,
}


def detect_engine(root: Element, namespaces: Iterable[str]) -> Engine:
    """Return the engine that `executionPlatform` names, or else one of the file's namespaces."""
    for pattern, engine in _PLATFORM_PATTERNS.items():
        if re.match(pattern, root.get_extension("executionPlatform")):
            return engine
    uris = [*namespaces, root.get("namespace")]
    for pattern, engine in _NAMESPACE_PATTERNS.items():
        if any(re.match(rf"https?://(www\.)?{pattern}", uri) for uri in uris):
            return engine
    return STANDARD


def is_portable_ranking(values: Iterable[object]) -> bool:
    """Return whether every engine with PRIORITY ranks these output `values` in the listed order.

    Camunda 8 splits the list at commas, strips quotes, and compares the indexes as text.
    """
    ranked = list(values)
    if ranked[-1:] == [None]:
        ranked.pop()
    return len(ranked) <= 10 and all(map(_is_portable_value, ranked))


def _is_portable_value(value: object) -> bool:
    if isinstance(value, str):
        return value.isprintable() and not re.search(r"""[,"'\\]""", value)
    return isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0
