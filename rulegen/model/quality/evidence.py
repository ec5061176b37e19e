"""The origin of a decision's rules, and their quality metrics."""

from collections.abc import Sequence
from math import sqrt
from typing import Literal

from msgspec import Struct, field

from rulegen.datatypes.attribute import Label
from rulegen.model.rules.table import SourceLayout

POINTS, RISK = "points", "risk"
"""The decisions that `risk` learns besides the outcome."""


class Stored(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A part of the model file."""


class Evaluation(Stored, frozen=True):
    """The metrics of rules on labelled rows that they were not trained on."""

    method: str
    """The validation method, as it follows "measured by": "5-fold cross-validation"."""
    labels: tuple[Label, ...]
    confusion: tuple[tuple[float, ...], ...]
    """The weight of the rows by true label, then by decided label."""
    events: float | None = None
    """How many independent observations the rows are, if that is not their weight."""
    costs: tuple[float, ...] = ()
    """The cost of missing a case of each label, if they differ."""
    seen: float | None = None
    unseen: float | None = None
    """The accuracy on inputs that repeat an example's, and on the others, if the two differ."""
    exhaustive: bool = False
    """Whether the rows were every valid input, so that the accuracy is exact."""
    grades: tuple[int, ...] = ()
    """The grade of each label, if a miss costs the distance between two grades."""

    @property
    def total(self) -> float:
        return sum(map(sum, self.confusion))

    @property
    def accuracy(self) -> float:
        return sum(row[i] for i, row in enumerate(self.confusion)) / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """The accuracy's 95% Wilson interval."""
        if self.exhaustive:
            return self.accuracy, self.accuracy
        return compute_wilson_interval(self.accuracy, self.events or max(self.total, 1))

    @property
    def baseline(self) -> float:
        """The accuracy of always giving the commonest outcome."""
        return max(map(sum, self.confusion)) / self.total

    @property
    def recall(self) -> tuple[float | None, ...]:
        return tuple(_compute_ratio(row[i], sum(row)) for i, row in enumerate(self.confusion))

    @property
    def precision(self) -> tuple[float | None, ...]:
        columns = zip(*self.confusion, strict=True)
        return tuple(_compute_ratio(column[i], sum(column)) for i, column in enumerate(columns))

    @property
    def balanced_accuracy(self) -> float:
        recalls = [recall for recall in self.recall if recall is not None]
        return sum(recalls) / len(recalls)

    @property
    def mean_distance(self) -> float | None:
        """The mean number of grades that a decision is off, if there are `grades`."""
        if not self.grades:
            return None
        columns = zip(*self.confusion, strict=True)
        return sum(map(self._average_distance, self.grades, columns, strict=True))

    @property
    def baseline_distance(self) -> float | None:
        """The `mean_distance` of always giving the median grade."""
        totals = [*map(sum, self.confusion)]
        return min((self._average_distance(grade, totals) for grade in self.grades), default=None)

    def _average_distance(self, decided: int, weights: Sequence[float]) -> float:
        pairs = zip(self.grades, weights, strict=True)
        return sum(abs(grade - decided) * weight for grade, weight in pairs) / self.total

    @property
    def cost_weighted(self) -> Evaluation:
        """The same evaluation with each row weighted by its misclassification cost."""
        if not self.costs:
            return self
        pairs = list(zip(self.costs, self.confusion, strict=True))
        mean = sum(cost * sum(row) for cost, row in pairs) / self.total
        mean_square = sum(cost**2 * sum(row) for cost, row in pairs) / self.total
        confusion = tuple(tuple(cost / mean * count for count in row) for cost, row in pairs)
        # Kish's formula for the effective sample size.
        events = (self.events or self.total) * mean**2 / mean_square
        return Evaluation(self.method, self.labels, confusion, events, exhaustive=self.exhaustive)


class RuleUsage(Struct, frozen=True):
    """One rule's metrics on evaluated rows. One that lacks labels or training data is None."""

    decision: str
    rule: str
    rows: float
    share: float
    hit_rate: float | None
    """The share of its rows whose outcome is right, or for points and bands is the risky one."""
    trained_share: float | None
    trained_hit_rate: float | None
    shifts: tuple[str, ...]
    """Those of `share` and `hit_rate` that differ significantly from their training values."""
    measured: bool = False
    """Whether the training values are those of `measure`."""


class GroupMetrics(Struct, frozen=True):
    """The metrics of the rows that share a value in one column. Outcomes are formatted text."""

    name: str | None
    rows: float
    decided: dict[str, float]
    """The share that is given each outcome."""
    wrong: float | None
    missed: dict[str, float]
    """For each true outcome, the share of its rows that are given another."""


class SizeEstimate(Stored, frozen=True):
    """One point of the trade-off between the number of rules and their estimated accuracy."""

    rules: int
    accuracy: float
    """With costs counted, if there are any."""
    mean_distance: float | None = None
    """Set under `costs: distance`."""


class FlagTarget(Stored, frozen=True):
    """Flag at most this share of cases, or with at least this precision or recall, from 0 to 1."""

    measure: Literal["share", "precision", "recall"]
    value: float


class BandMetrics(Stored, frozen=True):
    """The metrics of one band of points, other than the rate that its rule gives."""

    share: float
    lift: float
    recall: float
    """The share of risky cases that are in this band or a higher one."""


class Flagging(Stored, frozen=True, kw_only=True):
    """The cutoff `line`, which is the minimum flagged total, and the metrics at that cutoff."""

    line: int
    share: float
    precision: float | None
    recall: float
    accuracy: float
    target: FlagTarget | None = None
    met: bool = True
    kept: bool = False
    """Whether it is the line of the model that the build started from."""
    baseline: float | None = None
    """The accuracy of always giving the commoner outcome, on the same rows."""
    intervals: dict[str, tuple[float, float]] = {}
    """The 95% intervals of `share`, `precision`, `recall` and `accuracy`."""


class Ranking(Stored, frozen=True):
    """The metrics of a decision that `risk` learned. Each sets `auc`, `bands` or `flagging`."""

    outcome: Label
    """The label that cases are ranked by."""
    measured: str
    """As an Evaluation's `method`. It is empty if no example could be held out."""
    auc: float | None = None
    bands: tuple[BandMetrics, ...] = ()
    """One for each rule."""
    flagging: Flagging | None = None
    slope: float | None = None
    """The calibration slope by which the bands' own rates were corrected, if they were."""
    column: str = ""
    """The examples' outcome column. Only a policy's points have it, as its line may be unused."""
    labels: tuple[Label, ...] = ()
    """The values of `column`."""


class WarmStartMetrics(Stored, frozen=True):
    """How rules that started from an earlier model score on the examples."""

    accuracy: float
    baseline: float


class LearnedOrigin(Stored, frozen=True, tag="examples", tag_field="from"):
    """Rules that were learned from examples. Examples are counted by weight, whose mean is 1."""

    method: str
    examples: float
    missed: float
    """The examples that the rules do not reproduce."""
    importance: dict[str, float] = {}
    """Each tested attribute's share of the information that the rules gain, largest first."""
    evaluation: Evaluation | None = None
    sizes: tuple[SizeEstimate, ...] = ()
    count: str = field(default="", name="weight")
    """The column that said how many examples each row is. Stored files have always had this key."""
    costs: tuple[float, ...] = ()
    """The cost of missing a case of each of the outcome's values, if they differ."""
    ranking: Ranking | None = None
    never_blank: tuple[str, ...] = ()
    """The tested attributes that may be blank, though they are in no example."""
    weight: str = field(default="", name="weighted_by")
    """The column that said how much each row matters."""
    warm_start: WarmStartMetrics | None = None
    """Set if the rules started from an earlier model. Held-out figures are then not theirs."""
    by_distance: bool = False
    """Whether a miss cost the number of grades that it was off."""
    input_shares: dict[str, tuple[float, ...]] = {}
    """In a points table, the examples' share of each bin of each attribute, for its PSI."""
    examples_digest: str = ""
    """The text of their `RowDigest`."""

    @property
    def reference_size(self) -> float:
        """The total that the rules' supports are part of."""
        return self.examples

    @property
    def covers_all_inputs(self) -> bool:
        """Whether the examples give one outcome for every valid input."""
        return self.evaluation is not None and self.evaluation.exhaustive

    @property
    def hit_policy(self) -> Literal["first", "sum"]:
        return "sum" if self.method == POINTS else "first"


class MeasuredRules(Stored, frozen=True):
    """The rows of `measure`, from which a written table's rules have their supports."""

    source: str
    rows: float
    risk: Label | None = None
    """In points and bands, the outcome that `Rule.correct` counts."""
    input_shares: dict[str, tuple[float, ...]] = {}
    total_limits: tuple[float, ...] = ()
    total_shares: tuple[float, ...] = ()
    """If the points have no bands, the quantiles of the total, and their shares from the top."""


class WrittenOrigin(Stored, frozen=True, tag="table", tag_field="from"):
    """Rules that were written by hand, and passed the checks."""

    rows: int
    checks: tuple[str, ...] = ()
    """What the analysis established, a sentence each, for the sheet."""
    source_layout: SourceLayout | None = None
    examples_digest: str = ""
    """That of the examples of the learned rules that the table was exported from."""
    measured: MeasuredRules | None = None

    @property
    def reference_size(self) -> float:
        """The total that the rules' supports are part of, or 0 if they have none."""
        return self.measured.rows if self.measured else 0

    @property
    def input_shares(self) -> dict[str, tuple[float, ...]]:
        return self.measured.input_shares if self.measured else {}


def compute_wilson_interval(share: float, size: float) -> tuple[float, float]:
    """Return the 95% Wilson interval of a `share` of `size` observations."""
    spread = 1.96**2 / size
    centre = share + spread / 2
    margin = sqrt(max(spread * share * (1 - share), 0) + spread**2 / 4)
    return max(centre - margin, 0) / (1 + spread), (centre + margin) / (1 + spread)


def _compute_ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
