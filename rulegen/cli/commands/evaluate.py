"""`rulegen evaluate`: score the rules on labelled rows."""

from typing import Any

import click
import msgspec

from rulegen.cli.options import collect_keys, json_option, make_option, read_flags
from rulegen.cli.output import print_json
from rulegen.cli.progress import show_progress
from rulegen.frontend.schema import KEYS
lazy from rulegen.driver.evaluation import evaluate
lazy from rulegen.driver.scores import Scores
lazy from rulegen.templating import align_columns

_RANKING = ("auc", "auc_interval", "calibration", "psi", "input_psi")
_ACCURACY = ("accuracy", "interval")
_BY_LABEL = ("baseline", "balanced_accuracy", "precision", "recall")


@click.command("evaluate")
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option("--weight", metavar="COLUMN", help="How much each row matters, such as its amount.")
@click.option("--count", metavar="COLUMN", help="How many cases each row stands for.")
@click.option(
    "--invalid",
    type=click.Choice(["error", "skip"]),
    default="error",
    help="Fail on a row that the rules refuse (the default), or leave it out.",
)
@click.option("--by", metavar="COLUMN", help="Also give figures for each of its values.")
@make_option("against", KEYS["against"])
@read_flags
@json_option
def command(model_path: str, data: str, as_json: bool, **options: Any) -> None:
    """Score the rules on the labelled rows of DATA.

    MODEL is a .model.json file or a spec. DATA is TSV, CSV, Parquet or a workbook, or - for
    standard input. It needs the columns that the rules test. Without the outcome's, it shows only
    each rule's share of the rows. A risk model gets its AUC, its calibration and its PSI.

    \b
    Examples:
      rulegen evaluate generated/churn.model.json last_month.tsv
      rulegen evaluate generated/churn.model.json this_month.tsv --by region
      rulegen evaluate points.yaml outcomes.csv --against bad=yes
      rulegen evaluate loan.yaml decided.csv --invalid skip --json
    """
    with show_progress():
        result = evaluate(model_path, data, **collect_keys(options))
    if as_json:
        metrics = ["total", *(_RANKING if result.ranking else ())]
        if isinstance(result, Scores):
            metrics += (*_ACCURACY, *(_BY_LABEL if result.by_label else ()))
            metrics += ("mean_distance", "baseline_distance") if result.grades else ()
        values = {name: getattr(result, name) for name in metrics}
        print_json({"ok": True, **values, **msgspec.structs.asdict(result)})
        return
    sentences, panels, notes = result.build_report()
    tables = ([p.title, *align_columns([p.header, *p.rows], figures=True)] for p in panels)
    paragraphs = [sentences, *tables, [f"note: {note}" for note in notes]]
    click.echo("\n\n".join("\n".join(lines) for lines in paragraphs if lines))
