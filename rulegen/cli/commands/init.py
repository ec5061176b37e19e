"""`rulegen init`: write a starter spec for a file of rows."""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

import click
from msgspec.structs import replace

from rulegen.cli.options import collect_keys, json_option, spec_options
from rulegen.cli.output import print_json
from rulegen.cli.progress import show_progress
from rulegen.datatypes.formatting import format_count
from rulegen.errors import RulegenError, SourceLocation
from rulegen.files import make_relative, write_atomically
lazy from rulegen.data.sources.dispatch import is_workbook
lazy from rulegen.data.sources.file import File, require_file
lazy from rulegen.data.sources.headerless import NoHeaderError
lazy from rulegen.export.dmn.yaml_spec import convert_to_yaml
lazy from rulegen.export.starter import render_starter_spec
lazy from rulegen.frontend import read_spec
lazy from rulegen.frontend.dmn.keys import read_dmn
lazy from rulegen.frontend.json_schema import render_json_schema
lazy from rulegen.frontend.loading.document import get_stem, is_dmn, is_yaml
lazy from rulegen.frontend.loading.workbook import read_workbook
lazy from rulegen.model.rules.table import Table

_NO_IDS = (
    "This table has no `id` column, so inserting a row will renumber the rules below it. "
    "Add one, or build with `--target table` for a copy that has today's ids."
)


class _StarterSpec(NamedTuple):
    spec: str
    tables: dict[Path, str]
    notes: tuple[str, ...]


def _print_schema(context: click.Context, option: click.Parameter, is_set: bool) -> None:
    if is_set:
        click.echo(render_json_schema(), nl=False)
        context.exit()


@click.command()
@click.argument("data")
@click.option("-o", "--out", metavar="FILE", help="Default: a .yaml beside DATA. - prints it.")
@click.option("--force", is_flag=True, help="Replace a spec that is there already.")
@spec_options
@click.option(
    "--schema",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_schema,
    help="Print the JSON Schema of specs, for editors, and exit.",
)
@json_option
def command(data: str, out: str | None, force: bool, as_json: bool, **options: Any) -> None:
    """Write a commented starter spec with what was inferred from DATA.

    A DMN file is converted to a spec, with a TSV file for each table.

    \b
    Examples:
      rulegen init past.tsv
      rulegen init loans.xlsx --sheet 2024 --outcome decision -o loans.yaml
      rulegen init policy.csv --as table
      rulegen init pricing.dmn
    """
    path, location = Path(data), SourceLocation(data)
    source = File(path, data)
    if data == "-" or not require_file(path).is_file() or is_yaml(source):
        remedy = "Name a TSV, CSV, Excel, Parquet or DMN file."
        raise RulegenError("a starter spec needs a file of rows to point to", remedy, location)
    if not options["sheet"] and is_workbook(source) and read_workbook(source):
        remedy = "Build it as it is. `--target table` writes it as YAML and TSV."
        raise RulegenError("this workbook is a spec already", remedy, location)
    target = None if out == "-" else Path(out or path.with_name(f"{get_stem(path)}.yaml"))
    if target:
        _check_writable(target, path, force)
    make_spec = _convert_dmn if is_dmn(source) else _make_starter
    with show_progress():
        text, tables, notes = make_spec(path, target, collect_keys(options))
    for file in tables:
        _check_writable(file, path, force)
    for file, content in {**tables, target: text}.items() if target else ():
        with write_atomically(file) as temporary:
            temporary.write_text(content, encoding="utf-8", newline="\n")
    if as_json:
        result = {"ok": True, "file": target and str(target), "spec": text, "notes": notes}
        print_json(result | {"tables": [*map(str, tables)]} if tables else result)
    elif target:
        files = f"{target} and {format_count(len(tables), 'table')}" if tables else target
        next_command = f"rulegen build {shlex.quote(str(target))}"
        click.echo("\n".join([*notes, f"Wrote {files}. Next: {next_command}"]))
    else:
        click.echo(text, nl=False)


def _check_writable(target: Path, source: Path, force: bool) -> None:
    if target.is_file() and target.samefile(source):
        location = SourceLocation(str(source))
        raise RulegenError("this is the file of rows", "Name another with -o.", location)
    if target.is_file() and not force:
        remedy = "Pass --force to replace it, or name another with -o."
        raise RulegenError("this file is there already", remedy, SourceLocation(str(target)))


def _make_starter(path: Path, target: Path | None, keys: dict[str, Any]) -> _StarterSpec:
    try:
        spec = read_spec(path, **keys)
    except NoHeaderError:
        keys = keys | {"header": False}
        spec = read_spec(path, **keys)
        note = f"{path} seems to have no header. Name its columns under `columns` in the spec."
        spec = replace(spec, notes=(note, *spec.notes))
    directory = (target.parent if target else Path()).resolve()
    rows = make_relative(path.parent.resolve() / path.name, directory)
    notes = (*spec.notes, _NO_IDS) if _lacks_rule_ids(spec.data) else spec.notes
    return _StarterSpec(render_starter_spec(spec, rows, keys), {}, notes)


def _lacks_rule_ids(data: object) -> bool:
    layout = data.source_layout if isinstance(data, Table) else None
    return bool(layout and layout.shape == "rows" and all(x.role != "id" for x in layout.headings))


def _convert_dmn(path: Path, target: Path | None, keys: dict[str, Any]) -> _StarterSpec:
    """Convert a DMN file even if its tables have faults, which can then be fixed in the spec."""
    keys.pop("kind", None)
    document = read_dmn(File(path, str(path)), keys)
    directory, stem = (target.parent, target.stem) if target else (Path(), "")
    text, tables = convert_to_yaml(document.keys | document.overrides, stem, path.name)
    return _StarterSpec(text, {directory / n: rows for n, rows in tables.items()}, document.notes)
