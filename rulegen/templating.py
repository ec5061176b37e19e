"""The Jinja environment that lays out every target."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket, FileSystemBytecodeCache

from rulegen.language import _, join_sentences
from rulegen.text import measure_width

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|^\s|\s$")


def pad(text: str, columns: int) -> str:
    """Return `text` with trailing spaces, up to a display width of `columns`."""
    return text + " " * (columns - measure_width(text))


def align_columns(rows: Sequence[Sequence[str]], figures: bool = False) -> list[str]:
    """Return `rows` as aligned lines. With `figures`, columns after the first align right."""
    widths = [max(map(measure_width, column)) for column in zip(*rows, strict=True)]

    def format_row(row: Sequence[str]) -> str:
        cells = (
            " " * (size - measure_width(cell)) + cell if figures and i else pad(cell, size)
            for i, (cell, size) in enumerate(zip(row, widths, strict=True))
        )
        return "  ".join(cells).rstrip()

    return [format_row(row) for row in rows]


def escape_markdown(text: str) -> str:
    """Return one line of `text` with its Markdown syntax as numeric entities."""
    return _MARKDOWN_SYNTAX.sub(lambda match: f"&#{ord(match[0])};", text)


FILTERS: dict[str, Callable[..., Any]] = {
    "aligned": align_columns,
    "markdown": escape_markdown,
    "pad": pad,
    "sentences": join_sentences,
    "width": measure_width,
}
OPTIONS: dict[str, Any] = {
    "autoescape": lambda name: ".html" in (name or "") or ".svg" in (name or ""),
    "keep_trailing_newline": True,
    "lstrip_blocks": True,
    "trim_blocks": True,
    "undefined": StrictUndefined,
}


class _BytecodeCache(FileSystemBytecodeCache):
    """Keeps compiled templates beside Python's own bytecode, where that can be written.

    Compiling them is a quarter of a small build.
    """

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def create_template_loader() -> BaseLoader:
    """Return a loader that finds rulegen's templates by name, in any of their directories."""
    directories = ("code", "sheets", "specs", "reports")
    return ChoiceLoader([PackageLoader("rulegen.templates", name) for name in directories])


@cache
def get_environment() -> Environment:
    """Return the environment of rulegen's own templates."""
    # Jinja notices a change to a template, but not to the options in this file.
    module_path = Path(__file__)
    bytecode_cache = _BytecodeCache(
        str(module_path.with_name("__pycache__")), f"template-{crc32(module_path.read_bytes())}-%s"
    )
    jinja = Environment(loader=create_template_loader(), bytecode_cache=bytecode_cache, **OPTIONS)
    jinja.filters.update(FILTERS)
    jinja.globals["_"] = _
    return jinja


def render(template: str, /, **context: object) -> str:
    """Render rulegen's own `template` with `context`."""
    return get_environment().get_template(template).render(context)
