"""What `build` and `check` share: their options, and running once for each spec named."""

import os
from collections.abc import Callable, Sequence
from glob import glob
from typing import Any

import click

from rulegen.cli.model_json import make_build_json
from rulegen.cli.options import collect_keys, combine_options, json_option, spec_options
from rulegen.cli.output import get_exit_status, make_error_json, print_json, report_error
from rulegen.cli.progress import show_progress
from rulegen.driver import Build
from rulegen.driver.building.targets import DEFAULT_TARGETS, TARGETS
from rulegen.errors import RulegenError

build_options = combine_options(
    click.argument("specs", nargs=-1, required=True, metavar="SPEC..."),
    click.option("-o", "--out", metavar="DIR", help="Default: generated/ beside the spec."),
    click.option(
        "--target",
        "targets",
        multiple=True,
        metavar="TARGET",
        help=(
            f"One of {', '.join(TARGETS)}. Can be repeated. Default: {', '.join(DEFAULT_TARGETS)}."
        ),
    ),
    click.option("--templates", metavar="DIR", help="A directory of your own Jinja templates."),
    spec_options,
    json_option,
)


def _expand_glob(spec: str) -> list[str]:
    """Return the files that a pattern such as `rules/*.yaml` names, as not every shell does."""
    return [spec] if os.path.exists(spec) else sorted(glob(spec)) or [spec]


def run_specs(
    action: Callable[..., Build],
    describe: Callable[[Build], str],
    specs: Sequence[str],
    as_json: bool,
    **options: Any,
) -> None:
    """Run `action` on all `specs`, even after one has failed, and exit with the highest status."""
    keys = collect_keys(options)
    if "targets" in keys:
        keys["targets"] = [name.strip() for name in ",".join(keys["targets"]).split(",")]
    specs = [path for spec in specs for path in _expand_glob(spec)]
    results, exit_status = [], 0
    for i, spec in enumerate(specs):
        if i and not as_json:
            click.echo()
        try:
            with show_progress() as progress:
                build = action(spec, progress=progress, **keys)
        except RulegenError as error:
            status = get_exit_status(error) if as_json else report_error(error, as_json)
            exit_status = max(exit_status, status)
            results.append({**make_error_json(error), "spec": spec})
            continue
        if as_json:
            results.append({**make_build_json(build), "spec": spec})
        else:
            click.echo(describe(build))
    if as_json:
        print_json(results[0] if len(specs) == 1 else results)
    click.get_current_context().exit(exit_status)
