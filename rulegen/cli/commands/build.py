"""`rulegen build`."""

from typing import Any

import click

from rulegen.cli.spec_runner import build_options, run_specs
from rulegen.cli.summary import summarize_build
from rulegen.driver import build


@click.command("build")
@build_options
@click.option(
    "--force", is_flag=True, help="Replace files that were edited or are not this spec's."
)
@click.option(
    "--from",
    "start",
    metavar="MODEL",
    help="Change this model's learned rules only as far as the examples justify.",
)
def command(**options: Any) -> None:
    """Learn or compile a spec, prove the code, and write it.

    SPEC is a YAML spec, or a TSV, CSV, workbook or Parquet file by itself. Flags override the
    spec's keys. If anything fails, no file is changed.

    \b
    Examples:
      rulegen build lenses.yaml
      rulegen build past.tsv --outcome decision --ignore customer_id --max-rules 10
      rulegen build loans.csv --risk bad --flag share=5%
      rulegen build policy.csv --as table --hit-policy first
      rulegen build card.table.yaml --measure last_year.csv
      rulegen build loan.yaml -o out --target python --target sql:postgres
    """
    run_specs(build, summarize_build, **options)
