"""Test cases in a source of rows of their own, with headings as their owners write them."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from msgspec.structs import replace

from rulegen.data.cells.scalars import fold_text, quote, to_clean_text
from rulegen.data.columns.column import build_column
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.header import classify_heading
from rulegen.data.sources.row_source import Batch, RowSource
from rulegen.datatypes.formatting import format_truncated
from rulegen.errors import RulegenError, suggest_match
from rulegen.frontend.cases.envelopes import flatten_envelopes
from rulegen.frontend.cases.expectations import ID, INVALID, CaseRows, map_case_columns
from rulegen.model import Model
from rulegen.model.expectation import Expectation

_EXPECTED = re.compile(r"^(expected|expect)\b ?| expected$|^(期待値?|预期|期望) ?")
_OUTCOME_HEADINGS = {"", "outcome", "result", "output", "結果", "结果"}
_ID_HEADING = re.compile(
    r"((test case|test|case|scenario)( (id|name|no|number|#))?|name|no|#|番号|编号)"
)
_NOTE_HEADING = re.compile(r"(note|comment|remark|description)s?( .*)?|備考|备注")
_MIN_TYPO_SIMILARITY = 0.75


class CaseFile:
    """The cases in `source`. A heading that `model` does not know is left out, or is a typo."""

    def __init__(self, source: RowSource, options: ReadOptions, model: Model) -> None:
        self._model = model
        self._rows = CaseRows(model, model.attributes, model.shapes, options, is_standalone=True)
        self._columns = _list_spellings(model)
        self.source = self._transpose_if_needed(flatten_envelopes(source, model))
        header = self.source.header
        self.names = [self._resolve_heading(heading) or "" for heading in header]
        """For each column, its input or result, ID, INVALID, or "" if it is not read."""
        self._assign_id_column()
        self._refuse_duplicates()
        self.ignored_headings = [x for x in header if self._resolve_heading(x) is None]
        groups = dict(zip(header, self.source.groups, strict=False))
        for heading in self.ignored_headings:
            self._refuse_typo(heading, groups.get(heading, ""))

    def read_cases(self) -> Iterator[Expectation]:
        """Yield each case. Raise RulegenError if they would test nothing."""
        model, source = self._model, self.source
        if source.header and not any(x in model.owners or x == INVALID for x in self.names):
            outcomes = format_truncated([*map(quote, model.columns)], 5, "or")
            remedy = f"Head a column with the name of a decision, such as {outcomes}."
            raise RulegenError("no column holds an expected result", remedy, source.location)
        yield from self._rows.read_cases(source, self.names)

    def list_ignored_names(self) -> list[str]:
        """Return each unknown heading, and each unknown field of the cases read so far."""
        return [*self.ignored_headings, *sorted(self._rows.ignored_fields)]

    def _resolve_heading(self, heading: str) -> str | None:
        """Return the input or result in a column, "" for one of notes, or None if it is unknown."""
        for spelling in (heading, text := _normalize(heading)):
            if spelling in self._columns:
                return self._columns[spelling]
        text = _EXPECTED.sub("", text)
        if self._columns.get(text) in self._model.owners:
            return self._columns[text]
        if text in _OUTCOME_HEADINGS and len(self._model.final) == 1:
            return self._model.final[0]
        return "" if _NOTE_HEADING.fullmatch(text) or _ID_HEADING.fullmatch(text) else None

    def _assign_id_column(self) -> None:
        for index, heading in enumerate(self.source.header):
            is_free = ID not in self.names and not self.names[index]
            if is_free and _ID_HEADING.fullmatch(_normalize(heading)):
                self.names[index] = ID

    def _refuse_duplicates(self) -> None:
        headings: dict[str, str] = {}
        for heading, name in zip(self.source.header, self.names, strict=True):
            if name and (first := headings.setdefault(name, heading)) != heading:
                subject = f"{quote(first)} and {quote(heading)}"
                problem = f"{subject} both stand for {quote(name.strip())}"
                raise RulegenError(problem, "Remove or rename one of them.", self.source.location)

    def _refuse_typo(self, heading: str, group: str) -> None:
        """Refuse an unknown `heading` that is marked as expected, or is close to a missing one."""
        text = _normalize(heading)
        missing = {key: x for key, x in self._columns.items() if x and x not in self.names}
        missing |= {"expected": self._model.final[0]}
        close = get_close_matches(_EXPECTED.sub("", text), missing, 1, _MIN_TYPO_SIMILARITY)
        if close or _EXPECTED.search(text) or classify_heading(group) == "out":
            intended = missing[close[0]].strip() if close else ""
            hint = suggest_match(intended or heading, [intended] if close else self._model.owners)
            remedy = f"{hint}To keep a column that is not read, start its heading with `note`."
            problem = f"{quote(heading)} is no input or decision"
            raise RulegenError(problem, remedy, self.source.location)

    def _transpose_if_needed(self, source: RowSource) -> RowSource:
        """Return `source`, transposed if only its first column names a result."""
        owners = self._model.owners
        if source.typed or any(self._resolve_heading(x) in owners for x in source.header):
            return source
        batch = next(source.batches()).drop_empty_rows()
        columns = (build_column("", source.file, cells, batch.lines) for cells in batch.columns)
        stub, *cases = ([*map(c.get_cell, range(len(batch.lines)))] for c in columns)
        header = [*map(to_clean_text, stub)]
        is_result = [self._resolve_heading(heading) in owners for heading in header]
        if not any(is_result):
            return source
        line = int(batch.lines[is_result.index(True)])
        rows = [(line, [id, *cells]) for id, cells in zip(source.header[1:], cases, strict=True)]
        transposed = [Batch.from_rows(rows, len(header) + 1)]
        id_heading = "" if "test case" in map(_normalize, header) else "test case"
        return replace(
            source, header=(id_heading, *header), groups=(), batches=lambda: iter(transposed)
        )


def _list_spellings(model: Model) -> Mapping[str, str]:
    """Map each heading of `model`, and its normal form and that of each label, to its variable."""
    columns = {**map_case_columns(model, model.shapes), **model.columns}
    labels = {x.label: name for name, x in model.variables.items() if x.label and name in columns}
    return {_normalize(key): name for key, name in (labels | columns).items()} | columns


def _normalize(heading: str) -> str:
    """Return `heading` in lower case, with one space for any punctuation between its words."""
    return " ".join(re.findall(r"[^\W_]+|#", fold_text(heading)))
