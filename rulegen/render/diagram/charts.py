"""The gains and calibration charts of some bands of points, as SVG."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from markupsafe import Markup

from rulegen.datatypes.formatting import localize_value
from rulegen.language import _
from rulegen.model import RuleSet
from rulegen.model.quality.evidence import Ranking
from rulegen.render.diagram.point_labels import Box, position_labels
from rulegen.templating import render
from rulegen.text import escape_controls

_LEFT, _TOP, _SIDE = 58, 10, 240
"""Where the square plot lies in the picture, in pixels."""
_PLOT_BOX = Box(_LEFT, 0, _LEFT + _SIDE + 24, _TOP + _SIDE)
"""Where the names of the points may stand."""
_TICKS = 5
_SCALES = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0)


class Chart(NamedTuple):
    title: str
    caption: str
    picture: Markup


class _Dot(NamedTuple):
    band: str
    x: float
    y: float


def build_charts(bands: RuleSet, ranking: Ranking) -> tuple[Chart, ...]:
    """Return both charts, or none if there is only one band."""
    if len(ranking.bands) < 2:
        return ()
    label, rules = localize_value(ranking.outcome), bands.rules
    shares = accumulate(band.share for band in ranking.bands)
    gains = [
        _Dot(rule.id, share, band.recall)
        for rule, share, band in zip(rules, shares, ranking.bands, strict=True)
    ]
    rates = [_Dot(r.id, r.outcome, r.confidence) for r in rules if r.confidence is not None]
    gains_caption = _(
        "How many of the {outcome} cases are found by taking the bands from the riskiest. The "
        "dashed line is chance.",
        outcome=label,
    )
    calibration_caption = _(
        "Each band's stated rate, against the rate among the examples that it was learned from. On "
        "the dashed line the two agree. This is no test on new cases."
    )
    gains_axes = _("share of all cases"), _("cumulative recall")
    calibration_axes = _("stated rate"), _("rate among the examples")
    return (
        _build_chart(_("Gains"), gains_caption, gains, gains_axes, joined=True),
        _build_chart(_("Calibration"), calibration_caption, rates, calibration_axes, joined=False),
    )


def _build_chart(
    title: str, caption: str, dots: Sequence[_Dot], axes: tuple[str, str], *, joined: bool
) -> Chart:
    """Draw `dots` on a square plot, whose axes run from 0 to the least scale that covers them."""
    maximum = max((max(dot.x, dot.y) for dot in dots), default=1)
    scale = next((candidate for candidate in _SCALES if maximum <= candidate), 1.0)

    def to_pixels(x: float, y: float) -> tuple[float, float]:
        return round(_LEFT + _SIDE * x / scale, 1), round(_TOP + _SIDE * (1 - y / scale), 1)

    ticks = (scale * i / _TICKS for i in range(_TICKS + 1))
    dots = [dot._replace(band=escape_controls(dot.band)) for dot in dots]
    text = render(
        "chart.svg.j2",
        title=title,
        axes=axes,
        left=_LEFT,
        top=_TOP,
        side=_SIDE,
        ticks=[(*to_pixels(tick, tick), f"{100 * tick:g}%") for tick in ticks],
        dots=[(*to_pixels(x, y), f"{band}: {x:.1%}, {y:.1%}") for band, x, y in dots],
        labels=position_labels([(*to_pixels(x, y), band) for band, x, y in dots], _PLOT_BOX),
        joined=joined,
    )
    return Chart(title, caption, Markup(text))
