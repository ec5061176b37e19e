"""Each point of a chart is named in the picture itself."""

import random
from itertools import combinations
from xml.etree import ElementTree

import rulegen
from rulegen.render.diagram.charts import build_charts
from rulegen.render.diagram.point_labels import Box, position_labels


def test_each_point_has_its_band_as_visible_text():
    generator = random.Random(0)
    rows = []
    for _ in range(600):
        debt, late = generator.randint(0, 9), generator.randint(0, 4)
        is_bad = generator.random() < (debt + 2 * late) / 22
        rows.append({"debt": debt, "late": late, "loan": "bad" if is_bad else "good"})
    model = rulegen.train(rows, risk="bad")
    (bands,) = (ruleset for ruleset in model.rulesets if ruleset.ranking.bands)
    gains, calibration = build_charts(bands, bands.ranking)
    for chart in (gains, calibration):
        picture = ElementTree.fromstring(chart.picture)
        names = [text.text for text in picture.iterfind("{*}text[@class='point']")]
        assert names == [rule.id for rule in bands.rules]


def test_labels_of_crowded_points_do_not_overlap():
    bounds = Box(0, 0, 260, 250)
    points = [(index, 250 - index, f"B{index}") for index in range(20)]
    boxes = [label.box for label in position_labels(points, bounds)]
    assert all(map(bounds.contains, boxes))
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
