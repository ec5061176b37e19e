"""The figures of a model on given labelled rows, from `evaluate` or from the key `measure`."""

from typing import Literal

from rulegen.datatypes.attribute import Label
from rulegen.model.quality.evidence import Evaluation, Stored


class BandCalibration(Stored, frozen=True):
    """One band of points: the rate that its rule states, and the rate in the rows."""

    band: str
    rows: float
    share: float
    reference_share: float | None
    """Its share of the examples, or of the rows of `measure`."""
    min_points: float | None
    max_points: float | None
    """The range of its rows' totals."""
    stated: float | None
    observed: float | None
    interval: tuple[float, float] | None
    """The 95% Wilson interval of `observed`."""
    miscalibrated: bool
    """Whether `stated` is over three standard errors from `observed`."""


class RankingScores(Stored, frozen=True):
    """How well a points table ranks the rows that have `outcome` in `column`."""

    column: str
    outcome: Label | None
    auc: float | None
    """None unless some rows have `outcome`, and some another."""
    interval: tuple[float, float] | None
    """DeLong's 95% interval. None if its variance cannot be estimated, as at an AUC of 1."""
    descending: bool
    """Whether a lower total means that `outcome` is likelier."""
    bands: tuple[BandCalibration, ...]


class AmountErrors(Stored, frozen=True):
    """The errors of one numeric outcome. An error is the decided value less the actual one."""

    outcome: str
    exact: float
    """The share of the rows with no error. The others omit rows in which either value is blank."""
    mean_error: float | None
    mean_absolute_error: float | None
    root_mean_square_error: float | None
    max_absolute_error: float | None


class Overlap(Stored, frozen=True):
    """How many of some rows are among the examples that the rules were learned from."""

    extent: Literal["all", "some", "none", "unknown"]
    undetected: float = 0
    """Under `none`, the largest share that the check could have missed."""


class Measurement(Stored, frozen=True, kw_only=True):
    """What the key `measure` found. It is outside the fingerprint."""

    source: str
    """The name of the file, without its directory. It is empty for rows in memory."""
    case_count: int
    overlap: Overlap
    evaluation: Evaluation | None = None
    by_label: bool = True
    amounts: tuple[AmountErrors, ...] = ()
    ranking: RankingScores | None = None
    weight: str = ""
    count: str = ""
