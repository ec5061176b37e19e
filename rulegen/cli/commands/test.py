"""`rulegen test`: run test cases, and report which rules they cover."""

from pathlib import Path
from typing import Any

import click

from rulegen.cli.options import collect_keys, json_option, spec_options
from rulegen.cli.output import print_json
from rulegen.cli.progress import show_progress
from rulegen.errors import RulegenError, SourceLocation
from rulegen.files import write_atomically
lazy from rulegen.cli import case_report
lazy from rulegen.driver.testing import test

_JUNIT_PREFIX_LENGTH = 200


@click.command("test")
@click.argument("spec")
@click.argument("cases", required=False)
@click.option("--junit", metavar="FILE", help="Also write the results as JUnit XML.")
@click.option(
    "--min-coverage",
    metavar="PERCENT",
    type=lambda text: float(text.removesuffix("%")),
    help="Fail if the cases use a smaller share of the rules.",
)
@click.option("--suggest", is_flag=True, help="Print a case for each rule that none uses.")
@json_option
@spec_options
def command(spec: str, cases: str | None, junit: str | None, as_json: bool, **options: Any) -> None:
    """Run test cases, and list the rules that none of them uses.

    SPEC is a spec, a DMN file or a .model.json file. CASES is any file of rows, or - for standard
    input, with a column for each input and each expected result. Without it, the spec's `expect`
    is run. The exit status is 1 if a case fails or the coverage is too low.

    \b
    Examples:
      rulegen test loan.yaml --suggest
      rulegen test loan.yaml cases.xlsx --min-coverage 100 --junit results.xml
      rulegen test generated/loan.model.json cases.jsonl --json
    """
    if junit is not None:
        _check_replaceable(Path(junit))
    with show_progress():
        report = test(spec, cases, **collect_keys(options))
    if junit is not None:
        with write_atomically(Path(junit)) as temporary:
            temporary.write_bytes(case_report.render_junit(report))
    if as_json:
        print_json(case_report.make_json(report))
    else:
        click.echo(case_report.render_text(report, cases))
    click.get_current_context().exit(int(not report))


def _check_replaceable(path: Path) -> None:
    """Refuse to overwrite anything at `path` but an earlier report."""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(_JUNIT_PREFIX_LENGTH)
        if start and b"<testsuite" not in start:
            problem = "--junit would overwrite this file, which is no JUnit report"
            raise RulegenError(problem, "Name another file.", SourceLocation(str(path)))
