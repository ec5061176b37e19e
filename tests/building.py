"""The files that `rulegen.build` writes, in memory."""

import tempfile

import pytest

import rulegen


def build_files(source, *targets, **options):
    """Return each file of `targets` by name, as text or for a workbook as bytes."""
    with tempfile.TemporaryDirectory() as directory:
        paths = rulegen.build(source, directory, targets=targets, **options).files
        contents = {p.name: p.read_bytes() for p in paths if not p.name.endswith(".model.json")}
    return {name: x if name.endswith(".xlsx") else x.decode() for name, x in contents.items()}


def build_text(source, target, **options):
    """Return the first file of `target`, which is its main one."""
    return next(iter(build_files(source, target, **options).values()))


def list_targets():
    """Return the name of every target, from the remedy for an unknown one."""
    with pytest.raises(rulegen.RulegenError) as caught:
        build_files([{"x": "a", "y": "no"}, {"x": "b", "y": "yes"}], "unknown")
    return caught.value.remedy.split("The targets are ")[1].removesuffix(".").split(", ")
