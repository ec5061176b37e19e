"""`rulegen diff`: what one model decides differently from another."""

from pathlib import Path
from typing import Any

import click

from rulegen.cli.options import collect_keys, json_option, spec_options
from rulegen.cli.output import print_json
from rulegen.cli.progress import show_progress
from rulegen.driver.building.manifest import refuse_generated_output
from rulegen.driver.comparison import diff, diff_with_sheet
from rulegen.errors import RulegenError, SourceLocation
from rulegen.files import write_atomically
from rulegen.render.reports import diff as report

_MAX_LISTED_COUNT = 100


@click.command()
@click.argument("old")
@click.argument("new")
@click.option(
    "--data", metavar="FILE", help="Count the rows of this file that each change affects."
)
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option("--html", is_flag=True, help="Write a change sheet to sign.")
@click.option("-o", "--out", metavar="FILE", help="The .html file for that. Default: print it.")
@click.option(
    "--all", "everything", is_flag=True, help=f"List more than {_MAX_LISTED_COUNT} changes."
)
@json_option
@spec_options
def command(
    old: str,
    new: str,
    data: str | None,
    markdown: bool,
    html: bool,
    out: str | None,
    everything: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """List exactly which inputs two models decide differently.

    OLD and NEW are model files or specs. The exit status is 1 if they differ in any decision or in
    what they accept, and 0 if they only differ in wording.

    \b
    Examples:
      rulegen diff generated/loan.model.json loan.yaml
      rulegen diff old.model.json new.model.json --data applications.csv
      rulegen diff before.tsv after.tsv --as table --markdown
      rulegen diff generated/loan.model.json loan.yaml --html -o change.html
    """
    if as_json + markdown + html > 1:
        raise click.UsageError("Give only one of --json, --markdown and --html.")
    if out is not None and not html:
        raise click.UsageError("-o goes with --html.")
    max_count = None if everything else _MAX_LISTED_COUNT
    if html:
        target = _check_output_path(out)
        with show_progress():
            result, page = diff_with_sheet(old, new, data, max_count, **collect_keys(options))
        if target:
            with write_atomically(target) as temporary:
                temporary.write_bytes(page.encode())
        click.echo(f"Wrote {out}\n" if target else page, nl=False)
    else:
        with show_progress():
            result = diff(old, new, data, **collect_keys(options))
        if as_json:
            print_json(report.make_json(result))
        else:
            click.echo(report.render_report(result, max_count, markdown), nl=False)
    click.get_current_context().exit(int(bool(result)))


def _check_output_path(out: str | None) -> Path | None:
    """Return the path of `out`, or None for stdout. Refuse an input or a generated file."""
    if out is None or out == "-":
        return None
    if (resolved := Path(out).resolve()).suffix.lower() not in {".html", ".htm"}:
        remedy = "End its name with .html."
        raise RulegenError("a change sheet is a web page", remedy, SourceLocation(out))
    refuse_generated_output(resolved, SourceLocation(out))
    return Path(out)
