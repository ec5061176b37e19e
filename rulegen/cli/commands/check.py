"""`rulegen check`."""

from typing import Any

import click

from rulegen.cli.spec_runner import build_options, run_specs
from rulegen.cli.summary import describe_cases, describe_requirements, list_remarks
from rulegen.datatypes.formatting import format_count
from rulegen.driver import Build, check
from rulegen.model.quality.provenance import summarize_model
from rulegen.render.sheets.sheet import describe_check_limit


@click.command("check")
@build_options
def command(**options: Any) -> None:
    """Find faults in a spec, and stale or edited files.

    Nothing is written. The flags of the recorded build are used again. For a Python module that
    decides differently from the spec, it prints an input that shows it.

    \b
    Examples:
      rulegen check loan.yaml
      rulegen check policy.csv --as table
      rulegen check rules/*.yaml -o src/rules
    """
    run_specs(check, _describe_check, **options)


def _describe_check(build: Build) -> str:
    verdict = "No faults. There are no generated files to compare."
    if build.files:
        count = format_count(len(build.files), "file")
        verdict = f"No faults, and {count} in {build.files[0].parent} up to date."
    model = build.model
    claims = [*describe_requirements(model), describe_check_limit(model), *describe_cases(build)]
    return "\n".join(filter(None, [summarize_model(model), *claims, *list_remarks(build), verdict]))
