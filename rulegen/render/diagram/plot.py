"""The tree as a picture: the sheet's layout, measured with real fonts and drawn by Matplotlib."""

import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

lazy from matplotlib.figure import Figure

from rulegen.datatypes.formatting import format_list
from rulegen.errors import RulegenError, SourceLocation, suggest_match
from rulegen.files import AnyPath, write_atomically
from rulegen.model import Model, SingleHit
from rulegen.render.diagram.layout import Shape
from rulegen.text import escape_controls
lazy from rulegen.render.diagram.figure import draw_model


class MissingFontWarning(UserWarning):
    """Some characters of a plot are in no installed font."""


def plot(
    model: Model,
    path: AnyPath | None = None,
    *,
    decision: str | None = None,
    depth: int | None = None,
    shape: Shape = "auto",
    font: str | None = None,
    dpi: int | None = None,
) -> Figure:
    """Draw a model, and save it as PNG, SVG or PDF if there is a path.

    A policy is drawn as its decisions, unless the tree of one `decision` is asked for.
    """
    check_plot_options(path, depth, shape, dpi)
    figure, fonts = draw_model(model, _select_tree(model, decision), depth, shape, font)
    if path is not None:
        picture = figure.to_bytes(_get_format(path), dpi)
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(picture)
    if fonts.missing:
        warnings.warn(fonts.describe_missing(), MissingFontWarning, stacklevel=3)
    return figure


def _select_tree(model: Model, name: str | None) -> SingleHit | None:
    rulesets = {ruleset.name: ruleset for ruleset in model.rulesets}
    for function in model.functions.values():
        for ruleset in function.model.rulesets:
            is_only = len(function.model.decisions) == 1
            key = function.name if is_only else f"{function.name}.{ruleset.name}"
            rulesets.setdefault(key, ruleset)
    trees = {key: ruleset for key, ruleset in rulesets.items() if isinstance(ruleset, SingleHit)}
    if name is None:
        return None if model.linked else next(iter(trees.values()), None)
    if name not in trees:
        remedy = suggest_match(name, trees) + "Only rules of which one decides have a tree."
        problem = f"there is no decision `{escape_controls(name)}` that has a tree"
        raise RulegenError(problem, remedy)
    return trees[name]


def check_plot_options(
    path: AnyPath | None, depth: int | None, shape: str, dpi: int | None
) -> None:
    """Raise a RulegenError for invalid options. A caller can check these before training."""
    if find_spec("matplotlib") is None:
        raise RulegenError("plots need Matplotlib", "Install it: pip install matplotlib")
    if path is not None and _get_format(path) not in {"png", "svg", "pdf"}:
        problem, location = "this is not a kind of picture to write", SourceLocation(str(path))
        raise RulegenError(problem, "End the file's name with .png, .svg or .pdf.", location)
    if shape not in get_args(Shape):
        raise RulegenError(f"shape must be {format_list(get_args(Shape))}, not {shape!r}")
    for name, value, minimum in ("depth", depth, 1), ("dpi", dpi, 24):
        if value is not None and not (isinstance(value, int) and value >= minimum):
            problem = f"{name} must be a whole number of at least {minimum}, not {value!r}"
            raise RulegenError(problem)


def _get_format(path: AnyPath) -> str:
    return Path(path).suffix.lower().removeprefix(".")
