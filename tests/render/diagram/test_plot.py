import warnings
from itertools import combinations
from pathlib import Path

import matplotlib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from msgspec.structs import replace

import rulegen
from rulegen.render.diagram import fonts as plot_fonts
from rulegen.render.diagram.plot import MissingFontWarning
from tests import shapes
from tests.helpers import RULES
from tests.strategies import models

pytestmark = pytest.mark.slow
MAGIC = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}


def assert_legible(figure):
    """Check by Matplotlib's own measure that each label is whole and clear of the others."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    labels = [
        (t.get_text(), t.get_window_extent(renderer).padded(-1)) for t in figure.axes[0].texts
    ]
    assert [(a, b) for (a, x), (b, y) in combinations(labels, 2) if x.overlaps(y)] == []
    assert all(figure.bbox.contains(*corner) for _, box in labels for corner in box.corners())


@pytest.mark.filterwarnings("ignore:Glyph", "ignore:no installed font", "ignore:Matplotlib")
@settings(max_examples=12)
@given(models(), st.sampled_from(["tree", "outline"]))
def test_no_labels_overlap(model, shape):
    assert_legible(model.plot(shape=shape))


@pytest.mark.parametrize("kind", MAGIC)
def test_each_format_gives_the_same_bytes_whatever_the_users_style(tmp_path, kind):
    model = replace(shapes.build_balanced_tree(3), title=r"From $5 to $\oops")
    first, second = tmp_path / f"a.{kind}", tmp_path / f"b.{kind.upper()}"
    model.plot(first)
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        model.plot(second)
    assert first.read_bytes().startswith(MAGIC[kind])
    assert first.read_bytes() == second.read_bytes()


def test_japanese_is_drawn_with_an_installed_font(need):
    need(
        any(plot_fonts._has_glyph(family, "気") for family in plot_fonts._list_families()),
        "A CJK font",
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # Matplotlib warns of each glyph that it cannot draw.
        figure = rulegen.train(RULES / "heatstroke.yaml").plot()
        assert_legible(figure)
    assert "中止" in [text.get_text() for text in figure.axes[0].texts]


def test_a_missing_font_is_named_once(cli, monkeypatch):
    monkeypatch.setattr(plot_fonts, "_list_families", lambda: frozenset({"DejaVu Sans"}))
    status, _, err = cli("plot", RULES / "heatstroke.yaml", "-o", "tree.png")
    assert status == 0
    assert err.startswith("warning: no installed font has ")
    assert "Noto Sans CJK" in err
    assert err.count("\n") == 1
    with pytest.warns(MissingFontWarning, match=r"気 \(U\+6C17\)"):
        replace(shapes.build_chain(2), title="気").plot()


def test_a_deep_tree_is_folded():
    labels = [text.get_text() for text in shapes.build_deep_tree(3000).plot(depth=3).axes[0].texts]
    assert "+ 2,997 rules" in labels


def test_the_command_writes_a_picture(cli):
    assert cli("plot", RULES / "lenses.yaml", "-o", "tree.svg") == (0, "Wrote tree.svg\n", "")
    assert "tear rate" in Path("tree.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "tree.jpg"], ".png, .svg or .pdf"),
        (["-o", "no/such/tree.png"], "cannot write here"),
        (["-o", "tree.png", "--depth", "0"], "depth must be"),
        (["-o", "tree.png", "--dpi", "100000"], "too many pixels"),
        (["-o", "tree.png", "--font", "DejaVu Sens"], "Did you mean `DejaVu Sans`?"),
    ],
)
def test_the_command_refuses_clearly_and_writes_nothing(cli, flags, message):
    status, _, err = cli("plot", RULES / "lenses.yaml", *flags)
    assert status == 2
    assert message in err
    assert list(Path().iterdir()) == []


def test_the_figure_shows_itself_in_a_notebook():
    picture, _ = shapes.build_chain(3).plot()._repr_png_()
    assert picture.startswith(MAGIC["png"])
