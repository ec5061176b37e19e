"""The errors for input that cannot be used, and for faults that were found in rules."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
lazy from difflib import get_close_matches

from msgspec import Struct

from rulegen.text import escape_controls

_MAX_FINDINGS_PER_KIND = 10


class SourceLocation(Struct, frozen=True):
    """A file name as the user gave it, and an optional line number."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class CellLocation(SourceLocation, frozen=True):
    """A location within a line, for a table whose rules are columns or cells."""

    part: str = ""
    """As in "cell C4" or "column 3"."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line} ({self.part})"


class RulegenError(ValueError):
    """Invalid input: the `problem`, its `remedy` and its location in `place`. Exit status 2."""

    def __init__(self, problem: str, remedy: str = "", place: SourceLocation | None = None) -> None:
        super().__init__(problem, remedy, place)
        self.problem = problem
        self.remedy = remedy
        self.place = place

    def __str__(self) -> str:
        prefix = f"{self.place}: " if self.place else ""
        return prefix + self.problem + (f"\n  {self.remedy}" if self.remedy else "")


class Finding(Struct, frozen=True, kw_only=True):
    """One fault in input that was understood, such as a gap, a conflict or a stale file."""

    kind: str
    message: str
    """The first line of the report, which includes the locations."""
    details: tuple[str, ...] = ()
    remedy: str = ""
    places: tuple[SourceLocation, ...] = ()
    region: dict[str, str] | None = None
    """The inputs concerned, as a table cell for each column."""
    example: dict[str, Any] | None = None
    """One such input, as a record."""
    compared_with: dict[str, Any] | None = None
    """For a trend that is broken, the same record with the higher value."""

    def __str__(self) -> str:
        return "\n  ".join(filter(None, (self.message, *self.details, self.remedy)))


class FindingsError(RulegenError):
    """Every fault that one run found. Exit status 1."""

    def __init__(self, findings: Sequence[Finding], warnings: Sequence[Finding] = ()) -> None:
        super().__init__("\n\n".join(map(str, findings)))
        self.findings = tuple(findings)
        self.warnings = tuple(warnings)
        self.args = (self.findings, self.warnings)


def summarize_findings(findings: Iterable[Finding]) -> Iterator[str]:
    """Yield the text of the first findings of each kind, and then how many were left out."""
    counts: Counter[str] = Counter()
    for finding in findings:
        counts[finding.kind] += 1
        if counts[finding.kind] <= _MAX_FINDINGS_PER_KIND:
            yield str(finding)
    for kind, count in counts.items():
        if (hidden_count := count - _MAX_FINDINGS_PER_KIND) > 0:
            yield f"... and {hidden_count:,} more of the kind `{kind}`. `--json` lists them all."


def suggest_match(word: str, choices: Iterable[str]) -> str:
    """Return "Did you mean `x`? " if one of `choices` is close to `word`, and otherwise ""."""
    spellings = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word.casefold(), spellings, n=1)
    return f"Did you mean `{escape_controls(spellings[matches[0]])}`? " if matches else ""
