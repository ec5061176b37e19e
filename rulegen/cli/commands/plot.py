"""`rulegen plot`: draw a model's tree."""

import warnings
from pathlib import Path
from typing import Any, get_args

import click

from rulegen.cli.options import collect_keys, json_option, spec_options
from rulegen.cli.output import print_json
from rulegen.cli.progress import show_progress
from rulegen.render.diagram.layout import Shape
lazy from rulegen.driver.models import open_for_output
lazy from rulegen.render.diagram.plot import MissingFontWarning, check_plot_options, plot


@click.command("plot", short_help="Draw the tree as PNG, SVG or PDF.")
@click.argument("model")
@click.option("-o", "--out", required=True, metavar="FILE", help="A .png, .svg or .pdf to write.")
@click.option("--decision", metavar="NAME", help="Draw this tree of a policy, not its diagram.")
@click.option("--depth", type=int, metavar="N", help="Fold the tree below this depth.")
@click.option(
    "--shape",
    type=click.Choice(get_args(Shape)),
    default="auto",
    help="Top down, or a row for each branch. Default: top down if that fits a page.",
)
@click.option("--font", metavar="FAMILY", help="An installed font to prefer.")
@click.option("--dpi", type=int, metavar="N", help="The resolution of a PNG. Default: 192.")
@spec_options
@json_option
def command(
    model: str,
    out: str,
    decision: str | None,
    depth: int | None,
    shape: Shape,
    font: str | None,
    dpi: int | None,
    as_json: bool,
    **keys: Any,
) -> None:
    """Draw the tree of MODEL, a .model.json or a spec. Needs `pip install matplotlib`.

    \b
    Examples:
      rulegen plot lenses.yaml -o lenses.png
      rulegen plot generated/loan.model.json -o loan.pdf --depth 3
      rulegen plot past.tsv --method pruned --shape tree -o past.svg
    """
    check_plot_options(out, depth, shape, dpi)
    with show_progress():
        loaded, _ = open_for_output(model, Path(out), **collect_keys(keys))
    with show_progress(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MissingFontWarning)
        plot(loaded, out, decision=decision, depth=depth, shape=shape, font=font, dpi=dpi)
    notes = [str(warning.message) for warning in caught if warning.category is MissingFontWarning]
    if as_json:
        print_json({"ok": True, "file": out, "warnings": notes})
        return
    for note in notes:
        click.echo(f"warning: {note}", err=True)
    click.echo(f"Wrote {out}")
