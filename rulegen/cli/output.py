"""Prints JSON and errors, and gives an error's exit status."""

from typing import Any

import click
import msgspec

from rulegen.errors import FindingsError, RulegenError, summarize_findings


def print_json(result: object) -> None:
    """Print `result` as JSON, in UTF-8 whatever the terminal's encoding."""
    click.echo(msgspec.json.format(msgspec.json.encode(result, enc_hook=str), indent=2))


def make_error_json(error: RulegenError) -> dict[str, Any]:
    """Return an error as `--json` prints it."""
    if isinstance(error, FindingsError):
        return {"ok": False, "findings": error.findings, "warnings": error.warnings}
    file, line = (error.place.file, error.place.line) if error.place else (None, None)
    details = {"message": error.problem, "remedy": error.remedy, "file": file, "line": line}
    return {"ok": False, "error": details}


def report_error(error: RulegenError, as_json: bool) -> int:
    """Print an error or the findings, and return the exit status."""
    if as_json:
        print_json(make_error_json(error))
    elif isinstance(error, FindingsError):
        warnings = (f"warning: {warning}" for warning in summarize_findings(error.warnings))
        click.echo("\n\n".join([*summarize_findings(error.findings), *warnings]))
    else:
        click.echo(f"error: {error}", err=True)
    return get_exit_status(error)


def get_exit_status(error: RulegenError) -> int:
    return 1 if isinstance(error, FindingsError) else 2
