"""Carries the trends that are required of inputs over to the results that a learner tests."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Literal, cast

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.datatypes.formatting import format_list
from rulegen.errors import RulegenError
from rulegen.frontend.rule_set_spec import Examples, RuleSetSpec
from rulegen.model import Model, Rule
lazy from rulegen.analysis.cases.requirements import find_directions

type Sign = Literal[-1, 1]
"""1 if the points must not fall as a value rises, and -1 if they must not rise."""

_REMEDY = "Bound its inputs under `attributes`, as with `min: 0`, and a divisor with `above: 0`."


def extend_trends(
    rows: RuleSetSpec, model: Model, input_signs: Mapping[str, Sign], fixed: Sequence[Rule]
) -> tuple[RuleSetSpec, dict[str, Sign], list[str]]:
    """Return `rows`, a sign for each attribute that needs one, and notes.

    A result of `model` that no sign makes obey `input_signs` is left out, unless `fixed` tests it.
    """
    signs, notes, excluded = dict(input_signs), [], set()
    for result in (x for x in rows.attributes if signs and x.name in model.owners):
        part = model.slice_to_outputs([result.name])
        names = [name for name in input_signs if name in part.by_name]
        needed = {
            direction * input_signs[name]
            for name in names
            for direction in find_directions(part, part.by_name[name], result)
        }
        if len(needed) == 1:
            signs[result.name] = cast(Sign, needed.pop())
        elif needed and not any(result.name in rule.region for rule in fixed):
            excluded.add(result.name)
            problem = (
                f"points on {quote(result.name)} could break the trend required in "
                f"{format_list([*map(quote, names)], 'and')}"
            )
            if len(excluded) == len(rows.attributes):
                raise RulegenError(f"{problem}, and there is nothing else to test", _REMEDY)
            notes.append(f"Left out {quote(result.name)}, as {problem}. {_REMEDY}")
    examples, mask = cast(Examples, rows.data), [x.name not in excluded for x in rows.attributes]
    examples = replace(examples, columns=[*compress(examples.columns, mask)])
    return (
        replace(rows, attributes=(*compress(rows.attributes, mask),), data=examples),
        signs,
        notes,
    )
