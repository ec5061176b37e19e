"""Formats results, with numbers as their model writes them: 8.60, not 8.6."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from rulegen.analysis.notation import get_written_numbers
from rulegen.data.cells.scalars import parse_number
from rulegen.datatypes.cell_syntax import quote
from rulegen.datatypes.formatting import describe_result
from rulegen.model import Decision, Model, RuleSet, cache_per_model
from rulegen.text import escape_controls


class NumberFormat(Struct, frozen=True):
    """How one result's numbers are written."""

    literals: Mapping[float, str] = {}
    """The text of each cell that is not the shortest form of its number."""
    places: int | None = None

    @property
    def decimal_count(self) -> int:
        """The most decimals that a value is written with, by `places` or with trailing zeros."""
        fractions = (text.rpartition(".")[2] for text in self.literals.values() if "," not in text)
        return max([self.places or 0, *map(len, fractions)])

    def format_value(self, value: Any) -> str:
        if type(value) in {int, float} and value in self.literals:
            return self.literals[value]
        if type(value) in {int, float} and self.places:
            return f"{value:.{self.places}f}"
        return describe_result(value)


def quote_numeral(value: object) -> str | None:
    """Return `value` in quotes if it is a text that reads as a number or a boolean."""
    if isinstance(value, str) and (parse_number(value) is not None or value in {"true", "false"}):
        return escape_controls(quote(value))
    return None


def get_number_format(model: Model, result_name: str) -> NumberFormat:
    """Return the format of a result. A list of several columns has the default one."""
    return _collect_number_formats(model).get(result_name, NumberFormat())


@cache_per_model
def _collect_number_formats(model: Model) -> dict[str, NumberFormat]:
    return {
        result.name: NumberFormat(_collect_literals(decision.innermost, index), result.places)
        for decision in model.decisions.values()
        for index, result in enumerate(decision.results)
    }


def _collect_literals(decision: Decision, index: int) -> dict[float, str]:
    if not isinstance(decision, RuleSet):
        return {}
    name = decision.outcomes[index].name
    rules = {rule.result.labels[index]: rule for rule in reversed(decision.rules)}
    texts = {label: get_written_numbers(decision, rule).get(name) for label, rule in rules.items()}
    return {label: text for label, text in texts.items() if text}
