"""What a `model` brings to the policy that includes it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rulegen.data.cells.scalars import quote
from rulegen.datatypes import Attribute
from rulegen.datatypes.calendar import Calendar
from rulegen.errors import RulegenError
from rulegen.frontend.passes.parsed import DecisionSpec, ParsedSpec
from rulegen.model import Decision, Function, Model
from rulegen.model.decisions import make_result_names


class IncludedModel(NamedTuple):
    """A model brings all its decisions. Each output that it does not use takes the new name."""

    model: Model
    inputs: Mapping[str, Attribute]
    """The scalars that it reads, by path."""
    outputs: Sequence[str]
    names: Mapping[str, str]
    """The policy's name for each decision and each result of the model."""

    @property
    def input_names(self) -> list[str]:
        """The inputs that it reads, with each record or list as one."""
        scalars = (name for name in self.inputs if name not in self.model.input_columns)
        return [*scalars, *self.model.shapes]

    def get_loop(self, decision: Decision, outer_loop: str) -> str:
        """Return the list that `decision` is for, if the model is included for `outer_loop`."""
        own_loop = decision.for_each
        return ".".join(filter(None, (outer_loop, own_loop)))


def include_model(spec: DecisionSpec, model: Model, is_function: bool) -> IncludedModel:
    """Return `model` under the name of `spec`. As a function, several outputs keep their names."""
    finals = model.list_owners(model.final)
    read = (*decision.uses for decision in model.decisions.values())
    used = model.collect_dependencies((*read, *(*p.formula.names for p in model.preconditions)))
    is_name_taken = spec.name in model.decisions and spec.name not in finals
    if is_name_taken and not is_function and len(finals) == 1 and finals[0] not in used:
        problem = f"this model has an intermediate decision that is called {quote(spec.name)} too"
        raise RulegenError(problem, "Include it under another name.", spec.location)
    keeps_names = is_function and (is_name_taken or len(finals) > 1)
    pairs = zip(finals, make_result_names(spec.name, finals), strict=True)
    outputs = {old: old if old in used or keeps_names else new for old, new in pairs}
    names = {
        own: outputs.get(old, old) + own.removeprefix(old)
        for old, decision in model.decisions.items()
        for own in (old, *(result.name for result in decision.results))
    }
    inputs = model.collect_inputs(model.requirements) | dict(model.by_name)
    return IncludedModel(model, inputs, [*outputs.values()], names)


def add_functions(
    functions: Mapping[str, Function], added: Iterable[Function], spec: DecisionSpec
) -> dict[str, Function]:
    """Return `functions` and those `added` by `spec`. Refuse two different ones with one name."""
    merged = dict(functions)
    for function in added:
        if merged.setdefault(function.name, function) != function:
            problem = f"a `model` brings a function {quote(function.name)}, and there is another"
            raise RulegenError(problem, "Rename one of the two functions.", spec.location)
    return merged


def merge_calendars(
    parsed: ParsedSpec, included: Mapping[DecisionSpec, IncludedModel]
) -> dict[str, Calendar]:
    """Return the calendars of `parsed` and of the `included` models, by name."""
    calendars = dict(parsed.calendars)
    for spec, inclusion in included.items():
        for name, calendar in inclusion.model.calendars.items():
            if calendars.setdefault(name, calendar) != calendar:
                problem = f"{quote(spec.name)} has another calendar called {quote(name)}"
                remedy = "Rename one of the two, or give both the same days."
                raise RulegenError(problem, remedy, spec.location)
    return calendars
