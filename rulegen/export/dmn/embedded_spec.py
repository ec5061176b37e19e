"""A model as a spec without files, which `frontend.dmn.files.embedded_spec` reads back."""

import json

from rulegen.datatypes.calendar import Calendar
from rulegen.export.keys import build_spec_keys, has_own_calendar
from rulegen.export.rows import CellFormatter, iter_table_rows
from rulegen.model import Function, Model, RuleSet


def format_embedded_spec(model: Model) -> str:
    """Return the spec as JSON, or "" if two calendars have one name, which needs two specs."""
    if any(has_own_calendar(model, function) for function in model.functions.values()):
        return ""
    keys = build_spec_keys(model, (), _InlineStorage(model))
    del keys["name"]  # A DMN file is named by its path.
    return json.dumps(keys, ensure_ascii=False, default=str)


class _InlineStorage:
    def __init__(self, policy: Model) -> None:
        self.conventions = policy.conventions
        self.formatter = CellFormatter(policy.conventions.decimal)

    def add_table(self, model: Model, ruleset: RuleSet, _: Function | None, /) -> list[list[str]]:
        return [*iter_table_rows(model, ruleset, self.formatter)]

    def add_holidays(self, calendar: Calendar) -> list[str]:
        return [*map(str, calendar.holidays)]

    def find_spec(self, _: Function, /) -> None:
        return None
