"""The notes and warnings of a build, for the terminal and for the sheets alike."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from rulegen.errors import Finding
from rulegen.files import get_file_name
from rulegen.language import SheetWarning

Diagnostic = str | Finding
"""A note, or a warning. Each warning, and each note that is a SheetWarning, reaches the sheets."""


def list_notes(diagnostics: Iterable[Diagnostic]) -> tuple[str, ...]:
    return tuple(str(note) for note in diagnostics if isinstance(note, str))


def list_warnings(diagnostics: Iterable[Diagnostic]) -> tuple[Finding, ...]:
    return tuple(replace(d, message=str(d.message)) for d in diagnostics if isinstance(d, Finding))


def list_sheet_warnings(diagnostics: Iterable[Diagnostic]) -> tuple[SheetWarning, ...]:
    """A finding's details can hold a solver's example, so sheets get only its message."""
    warnings = []
    for diagnostic in diagnostics:
        if isinstance(diagnostic, Finding):
            text = _strip_directories(diagnostic.message, diagnostic)
            warnings.append(text if isinstance(text, SheetWarning) else SheetWarning(text))
        elif isinstance(diagnostic, SheetWarning):
            warnings.append(diagnostic)
    return tuple(dict.fromkeys(warnings))


def add_subject(subject: str, text: str) -> str:
    """Return `text` after a prefix. A SheetWarning stays one."""
    prefixed = SheetWarning("{subject}: {text}", subject=subject, text=text)
    return prefixed if isinstance(text, SheetWarning) else str(prefixed)


def _strip_directories(text: str, finding: Finding) -> str:
    """Return `text` with bare file names, so that no sheet depends on the working directory."""
    if isinstance(text, SheetWarning):
        fields = {name: _strip_directories(value, finding) for name, value in text.fields.items()}
        return SheetWarning(text.template, **fields)
    for file in dict.fromkeys(location.file for location in finding.places):
        text = text.replace(file, get_file_name(Path(file)))
    return text
