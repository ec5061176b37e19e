"""What a spec asks of the learner."""

from typing import Literal

from msgspec import Struct

from rulegen.model import Rule

Method = Literal["id3", "exact", "pruned", "compact"]
NOISE_TOLERANT_METHODS = ("pruned", "compact")
"""The methods that allow for noise, and so need not see or reproduce every example."""
FIXED_RULE_PREFIX = "Q"
"""The prefix of the id of a rule that a requirement dictates."""
MAX_NOISE_FREE_ROWS = 50
"""Up to this many examples are assumed free of noise, so none of them is pruned away."""
DEFAULT_MAX_VALUES = 8
"""The most values that one learned condition names, unless `max_values` is set."""


class Settings(Struct, frozen=True, kw_only=True):
    """The keys that say how to learn."""

    method: Method | None = None
    max_depth: int | None = None
    max_rules: int | None = None
    max_values: int | None = None
    min_examples: float | None = None
    costs: Literal["balanced", "distance"] | dict[str, float] | None = None
    fixed_rules: tuple[Rule, ...] = ()
    """Rules that the requirements dictate. They come first, and the rest is learned around them."""
