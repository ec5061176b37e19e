"""A tuple of rules that shows itself in a notebook, and converts to a DataFrame."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from itertools import islice
from typing import Any, Self

lazy import pandas as pd

from rulegen.datatypes.formatting import join_conditions
from rulegen.errors import RulegenError
from rulegen.expr.typed_ast import Formula
from rulegen.model.rules.rule import Rule
lazy from rulegen.model.quality.provenance import format_evidence
lazy from rulegen.templating import render

_MAX_SHOWN_RULES = 200
_COLUMNS = "decision", "rule", "conditions", "outcome", "support", "confidence", "line", "note"


class RuleList(tuple[Rule, ...]):
    """The rules of a decision or of a model."""

    decisions: Sequence[str] = ()
    """The name of each rule's decision."""

    @classmethod
    def from_decisions(cls, decisions: Mapping[str, Sequence[Rule]]) -> Self:
        rules = cls(*group for group in decisions.values())
        rules.decisions = [*[name] * len(group) for name, group in decisions.items()]
        return rules

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row for each rule."""
        rows = (
            (*cells, _get_outcome(rule), rule.support, rule.confidence, rule.line, rule.note)
            for rule, cells in self._iter_leading_cells()
        )
        return build_frame(rows, _COLUMNS)

    def _iter_leading_cells(self) -> Iterator[tuple[Rule, tuple[str, ...]]]:
        """Yield each rule with its decision, its id and its conditions."""
        for name, rule in zip(self.decisions, self, strict=True):
            yield rule, (name, rule.id, join_conditions(rule.condition_texts))

    def _repr_html_(self) -> str:
        rows = [
            (*cells, str(rule.result), format_evidence(rule), rule.note)
            for rule, cells in islice(self._iter_leading_cells(), _MAX_SHOWN_RULES)
        ]
        header = *_COLUMNS[:4], "evidence", "note"
        panel = {"title": "", "header": header, "rows": rows, "figures": False}
        hidden = len(self) - len(rows)
        notes = [f"And {hidden:,} more: `to_frame()` has them all."] if hidden else []
        return render("panels.html.j2", sentences=(), panels=[panel], notes=notes)


def _get_outcome(rule: Rule) -> Any:
    """Return the outcome of `rule`, with each formula as its text."""
    labels = tuple(str(x) if isinstance(x, Formula) else x for x in rule.result.labels)
    return labels if labels[1:] else labels[0]


def build_frame(rows: Iterable[Sequence[Any]], columns: Sequence[str]) -> Any:
    """Return a pandas DataFrame of `rows`."""
    if find_spec("pandas") is None:
        raise RulegenError("`to_frame` needs pandas", "Run `pip install pandas`.")
    return pd.DataFrame([*rows], columns=columns)
