"""`rulegen explain`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from rulegen.cli.options import collect_keys, json_option, spec_options
from rulegen.cli.output import print_json
from rulegen.cli.progress import show_progress
from rulegen.driver import open_model
from rulegen.driver.explanation import explain
from rulegen.errors import RulegenError, SourceLocation


@click.command("explain")
@click.argument("model")
@click.argument("case_path", metavar="CASE")
@click.option(
    "--why-not", metavar="[NAME=]VALUE", help="Say why the case did not get this outcome."
)
@click.option("--fingerprint", metavar="TEXT", help="Refuse a model with another fingerprint.")
@json_option
@spec_options
def command(
    model: str,
    case_path: str,
    why_not: str | None,
    fingerprint: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Explain one case in the words of the rule sheet.

    MODEL is a model file or a spec. CASE is a JSON file, or - for standard input. It holds what
    `decide_json` takes, or a logged {"input": ..., "fingerprint": ...}.

    \b
    Examples:
      rulegen explain generated/loan.model.json case.json
      rulegen explain loan.yaml case.json --why-not approve
      tail -n 1 decisions.log | rulegen explain generated/loan.model.json -
    """
    with show_progress():
        opened = open_model(model, **collect_keys(options))
    report = explain(opened, _read_case(case_path), why_not=why_not, fingerprint=fingerprint)
    if as_json:
        print_json(report.to_json())
    else:
        click.echo(str(report))
    click.get_current_context().exit(0 if report.ok else 1)


def _read_case(path: str) -> Any:
    """Return the JSON value in the file at `path`, or in standard input for `-`."""
    location = SourceLocation("standard input" if path == "-" else path)
    try:
        return json.loads(sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes())
    except OSError as error:
        problem = f"cannot read this case: {error.strerror}"
        raise RulegenError(problem, "Check the path.", location) from None
    except (ValueError, RecursionError) as error:
        remedy = "Give one JSON object. From a log, select one line."
        raise RulegenError(f"the JSON is malformed: {error}", remedy, location) from None
