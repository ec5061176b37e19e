"""Tells JSON rows from other text, and from a spec or a model file, which is one JSON object."""

import re
from pathlib import Path

from rulegen.data.sources.file import File

_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_OBJECTS = re.compile(r'\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*$')
_SEVERAL_OBJECTS = re.compile(r"\s*\[\s*[{\[]|\s*(\{.*|\{\n( .*\n)*)\}\s*\n\{")


def is_json(sample: str, suffix: str) -> bool:
    """Whether a file of rows with the name's `suffix`, which starts with `sample`, is JSON."""
    if suffix in _SUFFIXES:
        return sample.lstrip()[:1] in {"", "{", "["}
    return suffix not in {".csv", ".tsv", ".md"} and bool(_OBJECTS.match(sample))


def has_json_rows(path: Path) -> bool:
    """Whether `path` is a file that holds an array of objects, or one object after another."""
    return path.is_file() and bool(_SEVERAL_OBJECTS.match(File(path, str(path)).read_sample()))
