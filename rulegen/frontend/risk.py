"""The keys `risk` and `flag`, checked against the examples that they are about."""

from typing import NamedTuple

from msgspec import Struct

from rulegen.data.cells.scalars import fold_text, parse_spec_number, quote
from rulegen.data.columns.outcomes import LabelEncoder
from rulegen.datatypes import Label
from rulegen.datatypes.formatting import format_count, format_truncated, format_value
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.keys import Keys
from rulegen.frontend.rule_set_spec import RuleSetSpec
from rulegen.model.quality.evidence import POINTS, RISK, FlagTarget

_IGNORED_KEY_REMEDIES = {
    "method": "Remove it: `risk` is a method of its own.",
    "max_depth": "Remove it: each rule has one or two conditions. `max_rules` bounds the table.",
    "min_examples": "Remove it. `max_rules` bounds the table.",
}


class RiskNames(NamedTuple):
    """The names of the two decisions that `risk` adds to the outcome."""

    points: str = POINTS
    risk: str = RISK


def make_risk_names(decision: str) -> RiskNames:
    """Return the names under the policy's `decision`, which is "" in a spec without `decisions`."""
    return RiskNames(f"{decision} {POINTS}", f"{decision} {RISK}") if decision else RiskNames()


class RiskSpec(Struct, frozen=True):
    """The outcome to rank cases by, the other outcome, and the target for the cutoff."""

    outcome: Label
    other: Label
    target: FlagTarget | None = None
    names: RiskNames = RiskNames()


def check_risk_keys(keys: Keys) -> bool:
    """Return whether `keys` has `risk`. Refuse keys that conflict with it, or that need it."""
    if "risk" not in keys.values:
        if "flag" in keys.values:
            problem = "`flag` draws a line on the points that `risk` learns, and there is no `risk`"
            remedy = "Name the outcome to flag, as in `risk: bad` or `--risk bad`."
            raise RulegenError(problem, remedy, keys.locations["flag"])
        return False
    for key, remedy in _IGNORED_KEY_REMEDIES.items():
        if key in keys.values:
            raise RulegenError(f"`{key}` does nothing with `risk`", remedy, keys.locations[key])
    if "flag" in keys.values and "costs" in keys.values:
        problem = "`flag` and `costs` both say where to draw the line"
        raise RulegenError(problem, "Keep one of them.", keys.locations["flag"])
    return True


def read_risk(
    keys: Keys, spec: RuleSetSpec, header: SourceLocation | None, names: RiskNames
) -> RiskSpec:
    """Read `risk` and `flag` against the examples of `spec`. `header` locates their header."""
    (outcome,), location = spec.outcomes, keys.locations["risk"] or header
    index = LabelEncoder(outcome).encode_known(
        keys.get("risk"), keys.build_read_options(), location
    )
    if len(outcome.values) != 2:
        values = format_truncated([*map(format_value, outcome.values)], 6, "and")
        raise RulegenError(
            f"`risk` needs an outcome with two values, and {quote(outcome.name)} has "
            f"{format_count(len(outcome.values), 'value')}: {values}",
            "Make the column say only whether each case is "
            f"{format_value(outcome.values[index])} or not, "
            "with examples of both.",
            location,
        )
    for name in (*spec.inputs, outcome.name):
        if fold_text(name) in map(fold_text, names):
            problem = f"the column {quote(name)} has the name of a decision that `risk` adds"
            alternative = "" if name == outcome.name else ", or `ignore` it"
            raise RulegenError(problem, f"Rename the column{alternative}.", header)
    risky, other = outcome.values[index], outcome.values[1 - index]
    return RiskSpec(risky, other, _read_flag_target(keys), names)


def _read_flag_target(keys: Keys) -> FlagTarget | None:
    if (flag := keys.get("flag")) is None:
        return None
    if len(flag) != 1:
        raise keys.make_value_error("flag", flag)
    ((measure, text),) = flag.items()
    value = parse_spec_number(text.removesuffix("%").strip(), keys.get("decimal"))
    if value is not None and text.endswith("%"):
        value = round(value / 100, 12)
    if value is None or not 0 < value <= 1:
        problem = f"the {measure} to flag must be above 0% and at most 100%, not {quote(text)}"
        raise RulegenError(problem, "Write it as 5% or as 0.05.", keys.locations["flag"])
    return FlagTarget(measure, float(value))
