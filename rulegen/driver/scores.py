"""What `evaluate` returns."""

from typing import Any

from msgspec import Struct, field
from msgspec.structs import astuple

from rulegen.model.quality.evidence import Evaluation, GroupMetrics, RuleUsage
from rulegen.model.quality.measurement import AmountErrors, BandCalibration, Overlap, RankingScores
from rulegen.model.rules.rule_list import build_frame
lazy from rulegen.render.reports.scores import Report, build_report
lazy from rulegen.templating import render


class _Views:
    """The members that a result has with or without an accuracy."""

    __slots__ = ()

    @property
    def auc(self: Any) -> float | None:
        """The ROC AUC of a risk model's points."""
        return self.ranking.auc if self.ranking else None

    @property
    def auc_interval(self: Any) -> tuple[float, float] | None:
        return self.ranking.interval if self.ranking else None

    @property
    def calibration(self: Any) -> tuple[BandCalibration, ...]:
        """Each band of a risk model, with its stated and its observed rate."""
        return self.ranking.bands if self.ranking else ()

    def to_frame(self: Any, part: str = "rules") -> Any:
        """Return `rules`, `calibration`, `psi`, `amounts` or `groups` as a pandas DataFrame."""
        if part == "psi":
            return build_frame(self.input_psi.items(), ("input", "psi"))
        if part not in _ROW_TYPES:
            raise ValueError(f"`part` must be one of {', '.join(_ROW_TYPES)} or psi, not {part!r}")
        return build_frame(
            map(astuple, getattr(self, part, ())), _ROW_TYPES[part].__struct_fields__
        )

    def build_report(self: Any) -> Report:
        return build_report(self, self if isinstance(self, Evaluation) else None)

    def _repr_html_(self) -> str:
        return render("panels.html.j2", **self.build_report()._asdict())


_ROW_TYPES: dict[str, type[Struct]] = {
    "rules": RuleUsage,
    "calibration": BandCalibration,
    "amounts": AmountErrors,
    "groups": GroupMetrics,
}


class Scores(Evaluation, _Views, frozen=True, kw_only=True):
    """An evaluation on given rows, and what its reader should know of those rows."""

    notes: tuple[str, ...] = ()
    by_label: bool = True
    """False for amounts, or too many outcomes to list. `confusion` then counts right and wrong."""
    rules: tuple[RuleUsage, ...] = ()
    groups: tuple[GroupMetrics, ...] = ()
    by: str = ""
    case_count: int = 0
    """The number of cases scored. With `weight`, `total` is their total weight."""
    weight: str = ""
    amounts: tuple[AmountErrors, ...] = ()
    ranking: RankingScores | None = None
    psi: float | None = None
    """That of the bands, against the examples or the rows of `measure`."""
    input_psi: dict[str, float] = field(default_factory=dict)
    overlap: Overlap = Overlap("unknown")


class Unscored(Struct, _Views, frozen=True, kw_only=True):
    """What the rules do on rows that lack the model's outcomes. The fields are as in `Scores`."""

    total: float
    notes: tuple[str, ...]
    rules: tuple[RuleUsage, ...]
    groups: tuple[GroupMetrics, ...]
    by: str
    case_count: int
    weight: str
    ranking: RankingScores | None = None
    psi: float | None = None
    input_psi: dict[str, float] = field(default_factory=dict)
    overlap: Overlap
