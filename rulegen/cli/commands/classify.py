"""`rulegen classify`: add the outcome and the rule id to each row."""

import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import click
import msgspec

from rulegen.cli.options import collect_keys, json_option, read_flags
from rulegen.cli.output import make_error_json, print_json
from rulegen.cli.progress import show_progress
from rulegen.datatypes.formatting import format_count
from rulegen.errors import RulegenError, SourceLocation
from rulegen.runtime.batch import Invalid
from rulegen.text import escape_controls
lazy from rulegen.driver.models import open_for_output
lazy from rulegen.frontend.keys import merge_read_options
lazy from rulegen.runtime.batch.classification import InvalidRowsError, classify_batches
lazy from rulegen.runtime.batch.execution import read_inputs
lazy from rulegen.runtime.batch.output import (
    OutputOptions,
    Summary,
    infer_format,
    open_output,
    write_batches,
)

_MAX_OUTCOME_COUNT = 10


@click.command("classify")
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option("-o", "--out", default="-", metavar="FILE", help="Default: standard output.")
@click.option(
    "--format",
    type=click.Choice(["tsv", "csv", "parquet", "json", "jsonl"], case_sensitive=False),
    help="Default: as FILE is named, or else the format that DATA has.",
)
@click.option(
    "--invalid",
    type=click.Choice(["error", "mark"]),
    default="error",
    help="Fail on an invalid row (the default), or mark it in a column and go on.",
)
@click.option(
    "--steps", is_flag=True, help="Add what each decision of a policy gave, and its rules."
)
@click.option(
    "--reasons",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Add the N rules of a points table that lost most points.",
)
@click.option("--verbatim", is_flag=True, help="Put no ' before text that looks like a formula.")
@read_flags
@json_option
def command(
    model_path: str,
    data: str,
    out: str,
    format: str | None,
    invalid: Invalid,
    steps: bool,
    reasons: int,
    verbatim: bool,
    as_json: bool,
    **read_options: Any,
) -> None:
    """Add the outcome and the rule id to each row of DATA.

    MODEL is a .model.json file or a spec. DATA is TSV, CSV, Parquet, JSON, JSON Lines or a
    workbook, or - for standard input. Its columns and their order are kept.

    \b
    Examples:
      rulegen classify generated/lenses.model.json patients.tsv
      rulegen classify loan.yaml applications.csv -o decided.parquet
      rulegen classify loan.yaml applications.csv -o decided.csv --invalid mark
      rulegen classify invoice.yaml orders.jsonl -o decided.jsonl
    """
    _refuse_overwrite([data, model_path], out)
    if out != "-":
        format = format or infer_format(Path(out))
    elif as_json:
        format = "json"
    elif format == "parquet" and sys.stdout.isatty():
        raise RulegenError("Parquet is not for a terminal", "Name a file with -o.")
    with show_progress():
        model, inputs = open_for_output(model_path, None if out == "-" else Path(out))
    _refuse_overwrite([*map(str, inputs)], out)
    style = OutputOptions(
        format, not verbatim, read_options["decimal"] or model.conventions.decimal
    )

    def classify_into(stream: IO[bytes]) -> Summary:
        options = merge_read_options(model.conventions, collect_keys(read_options))
        records = read_inputs(model, data, options)
        writes_json = format in {"json", "jsonl"}
        batches = classify_batches(model, records, invalid, steps, reasons, writes_json=writes_json)
        try:
            return write_batches(model, batches, stream, style)
        except InvalidRowsError as error:
            if not as_json:
                raise
            rows = [{"line": location.line, "reason": reason} for location, reason in error.faults]
            print_json(make_error_json(error) | {"invalid": rows})
            raise click.exceptions.Exit(2) from None

    if out != "-":
        with show_progress(), open_output(Path(out)) as file:
            summary = classify_into(file)
        print_json(_make_json(summary) | {"file": out}) if as_json else _print_summary(summary, out)
    elif as_json:
        with tempfile.TemporaryFile() as rows:
            with show_progress():
                summary = classify_into(rows)
            _print_with_rows(_make_json(summary), rows)
    else:
        _print_notes(classify_into(sys.stdout.buffer))


def _refuse_overwrite(inputs: list[str], out: str) -> None:
    """Raise RulegenError if `out` is one of `inputs`, even by a link or a shell redirection."""
    for name in inputs:
        with suppress(OSError, ValueError):
            input_stat = os.stat(sys.stdin.fileno() if name == "-" else name)
            output_stat = os.stat(sys.stdout.fileno() if out == "-" else out)
            if stat.S_ISREG(input_stat.st_mode) and os.path.samestat(input_stat, output_stat):
                break
    else:
        return
    location = SourceLocation(name if out == "-" else out)
    raise RulegenError("the output would overwrite this input", "Write to another file.", location)


def _make_json(summary: Summary) -> dict[str, Any]:
    return {"ok": True, **msgspec.structs.asdict(summary)}


def _print_summary(summary: Summary, out: str) -> None:
    click.echo(f"Wrote {format_count(summary.rows, 'row')} to {escape_controls(out)}.")
    outcomes = list(summary.outcomes.items())
    for outcome, count in outcomes[:_MAX_OUTCOME_COUNT]:
        click.echo(f"  {count:>{len(f'{summary.rows:,}')},}  {outcome}")
    if rest := outcomes[_MAX_OUTCOME_COUNT:]:
        click.echo(f"  and {format_count(len(rest), 'rarer outcome')}")
    _print_notes(summary)


def _print_notes(summary: Summary) -> None:
    for note in summary.notes:
        click.echo(f"note: {note}", err=True)
    if summary.invalid:
        marked = f"{format_count(summary.invalid, 'invalid row')} in `{summary.columns[-1]}`"
        click.echo(f"note: Marked {marked}.", err=True)


def _print_with_rows(result: dict[str, Any], rows: IO[bytes]) -> None:
    """Print `result` with the JSON in `rows`, which was spooled in case a later row failed."""
    sys.stdout.buffer.write(msgspec.json.encode(result).removesuffix(b"}") + b',"records":')
    rows.seek(0)
    shutil.copyfileobj(rows, sys.stdout.buffer)
    sys.stdout.buffer.write(b"}\n")
