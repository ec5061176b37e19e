"""A hand-written table as a grid, in its author's layout, words and numbering."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import batched, groupby, pairwise
from typing import Literal, NamedTuple

from rulegen.analysis.notation import get_source_layout, localize_cells
from rulegen.datatypes.cell_syntax import WILDCARDS, is_any
from rulegen.language import _, join_sentences
from rulegen.model import Decision, Rule, RuleSet
from rulegen.model.rules.table import Heading, SourceLayout
from rulegen.render.sheets.rules import format_result
from rulegen.render.sheets.sections.lookups import is_tabulated
from rulegen.render.sheets.sections.ranges import describe_range_ends
from rulegen.text import escape_controls, measure_width

_ROWS_PER_BLOCK = 1000
_PORTRAIT_WIDTH, _MAX_COLUMN_WIDTH = 105, 18
"""In characters. A wider grid is split into blocks, each of which repeats the row headers."""
_PHONE_WIDTH, _LANDSCAPE_WIDTH = 44, 140
_INTERVAL = re.compile(r"[\[(][^,]+,[^,]+[\])]")
_WORD = re.compile(r"[\u3000-\u9fff]{1,4}|[^\s\u3000-\u9fff]+")
"""Text that stays on one line. Japanese and Chinese wrap without spaces."""


class Cell(NamedTuple):
    text: str
    role: str = "condition"
    """The role of its column, as in `Heading.role`, or `wildcard` for any value."""
    heads: Literal["", "row", "col"] = ""
    label: str = ""
    """The column's label in the spec, if that differs from its name."""
    span: int = 1
    rule: int | None = None
    """The index of its rule, unless `Row.rule` gives one for the whole row."""


class Row(NamedTuple):
    cells: Sequence[Cell]
    rule: int | None = None


class Block(NamedTuple):
    head: Sequence[Row]
    body: Sequence[Row]


class RuleGrid(NamedTuple):
    shape: str
    blocks: Sequence[Block]
    default: str
    """The result where no rule applies, if the spec has a default."""
    legend: str
    paper: str
    """`portrait` if it is too wide for a phone, `wide` for a page, and `records` for landscape."""
    labels: Sequence[str] = ()
    """Unless it fits a phone, each column's name, which is repeated in every rule."""
    is_lookup: bool = False
    """Whether the grid stands alone, without the same rules as IF and THEN."""


def build_rule_grid(ruleset: Decision) -> RuleGrid | None:
    """Return the grid of `ruleset`, or None if the model does not record its source layout."""
    if not isinstance(ruleset, RuleSet) or not (layout := get_source_layout(ruleset)):
        return None
    builder = _GridBuilder(ruleset, layout)
    if layout.shape == "rows":
        blocks, paper = builder.lay_out_rows(), builder.choose_paper()
    else:
        lay_out = builder.lay_out_matrix if layout.shape == "matrix" else builder.lay_out_columns
        blocks, paper = lay_out(), ""
    last = ruleset.rules[-1]
    default = format_result(ruleset, last.result) if last.is_default else ""
    labels = builder.get_column_labels() if paper else ()
    legend = join_sentences(builder.describe_notation())
    return RuleGrid(layout.shape, [*blocks], default, legend, paper, labels, is_tabulated(ruleset))


class _Entry(NamedTuple):
    """A rule, its index in `ruleset.rules`, and its escaped text under each heading."""

    position: int
    rule: Rule
    texts: Sequence[str]


class _GridBuilder:
    """Lays out a table's rules in source order."""

    def __init__(self, ruleset: RuleSet, layout: SourceLayout) -> None:
        self.layout, self.headings = layout, layout.headings
        self.labels = {attribute.name: attribute.label for attribute in ruleset.attributes}
        self.labels |= {outcome.name: outcome.label for outcome in ruleset.outcomes}
        adds_ids = layout.shape != "matrix" and all(x.role != "id" for x in layout.headings)
        if adds_ids:
            self.headings = (Heading(_("Rule"), "id"), *layout.headings)
        escape = cache(escape_controls)

        def list_texts(rule: Rule) -> tuple[str, ...]:
            cells = localize_cells(ruleset, rule)
            return (rule.id, *cells) if adds_ids else cells

        self.entries = [
            _Entry(index, rule, [*map(escape, list_texts(rule))])
            for index, rule in enumerate(ruleset.rules)
            if not rule.is_default
        ]
        self.entries.sort(key=lambda x: (x.rule.line, len(x.rule.column), x.rule.column))
        texts_by_heading = zip(*(entry.texts for entry in self.entries), strict=True)
        self.columns = [*zip(self.headings, texts_by_heading, strict=True)]

    def build_header(self, heading: Heading, heads: Literal["row", "col"]) -> Cell:
        label = "" if heading.text else self.labels.get(heading.name, "")
        label = "" if label == heading.name else escape_controls(label)
        return Cell(escape_controls(heading.text or heading.name), heading.role, heads, label)

    def lay_out_rows(self) -> Iterator[Block]:
        head = [Row([self.build_header(heading, "col") for heading in self.headings])]
        if any(heading.group for heading in self.headings):
            groups = groupby(escape_controls(heading.group) for heading in self.headings)
            cells = [Cell(x, "group", "col" if x else "", span=len([*run])) for x, run in groups]
            head.insert(0, Row(cells))

        @cache
        def build_cell(text: str, role: str) -> Cell:
            if role == "condition" and is_any(text):
                return Cell(text, "wildcard")
            return Cell(text, role, "row" if role == "id" and text else "")

        roles = [heading.role for heading in self.headings]
        body = (
            Row([*map(build_cell, x.texts, roles, strict=True)], x.position) for x in self.entries
        )
        return (Block(head, rows) for rows in batched(body, _ROWS_PER_BLOCK, strict=False))

    def lay_out_columns(self) -> Iterator[Block]:
        head: list[Row] = []
        body: list[Row] = []
        group = ""
        for heading, texts in self.columns:
            is_id_row = heading.role == "id" and not body
            if heading.group not in {"", group}:
                group = heading.group
                empty = (Cell("", "group", rule=entry.position) for entry in self.entries)
                body.append(Row([Cell(escape_controls(group), "group", "row"), *empty]))
            pairs = zip(self.entries, texts, strict=True)
            if is_id_row:
                ids = (
                    Cell(text or escape_controls(x.rule.id), "id", "col", rule=x.position)
                    for x, text in pairs
                )
                head.append(Row([self.build_header(heading, "col")._replace(text=_("Rule")), *ids]))
            else:
                cells = (Cell(text, heading.role, rule=entry.position) for entry, text in pairs)
                body.append(Row([self.build_header(heading, "row"), *cells]))
        return _split_by_page_width(Block(head, body), 1)

    def lay_out_matrix(self) -> Iterator[Block]:
        down = self.layout.down
        top_texts = {entry.rule.column: entry.texts[down:-1] for entry in self.entries}
        letters = sorted(top_texts, key=lambda letter: (len(letter), letter))
        head, body = [], []
        for level, heading in enumerate(self.headings[down:-1]):
            corner = self.build_header(heading, "row")._replace(span=down, role="corner")
            head.append(Row([corner, *(Cell(top_texts[x][level], heads="col") for x in letters)]))
        side = [self.build_header(heading, "col") for heading in self.headings[:down]]
        outcome = self.build_header(self.headings[-1], "col")._replace(role="group")
        head.append(Row([*side, *[outcome] * len(letters)]))
        for (_line, texts), run in groupby(self.entries, lambda x: (x.rule.line, x.texts[:down])):
            cells = {x.rule.column: Cell(x.texts[-1], "outcome", rule=x.position) for x in run}
            side = [Cell(text, heads="row" if text else "") for text in texts]
            body.append(Row([*side, *(cells.get(letter, Cell("")) for letter in letters)]))
        return _split_by_page_width(Block(head, body), down)

    def get_column_labels(self) -> list[str]:
        names = (self.build_header(heading, "col") for heading in self.headings)
        return [name.label or name.text for name in names]

    def choose_paper(self) -> str:
        """Return the paper format on which each column fits its longest word or number."""
        min_width = 0
        for heading, texts in self.columns:
            header = self.build_header(heading, "col")
            words = _WORD.findall(" ".join({header.text, header.label, *texts}))
            min_width += max(map(measure_width, words), default=0) + 2
        if min_width <= _PORTRAIT_WIDTH:
            # Labels would double the size of a long table, which scrolls sideways instead.
            is_long = len(self.entries) > _ROWS_PER_BLOCK
            return "" if min_width <= _PHONE_WIDTH or is_long else "portrait"
        return "wide" if min_width <= _LANDSCAPE_WIDTH else "records"

    def describe_notation(self) -> Iterator[str]:
        """Yield what each notation means, of those that the table uses."""
        tests = {*texts for heading, texts in self.columns if heading.role == "condition"}
        for mark in sorted(tests & {*WILDCARDS, "–", "—"}):
            yield _(
                "“{mark}” is any value, and a blank too if the attribute may be one.", mark=mark
            )
        if "" in tests:
            yield _("An empty condition is any value.")
        intervals = {text for text in tests if _INTERVAL.fullmatch(text)}
        if any(re.search(r"\w\s*,\s+\S", text) for text in tests - intervals):
            yield _("A comma means “or”.")
        if intervals or any(".." in text for text in tests):
            yield _(
                "A range includes both ends, unless a round bracket leaves one out: [1..5) "
                "is from 1 to below 5."
            )
        if self.layout.shape == "matrix":
            rules = [entry.rule for entry in self.entries]
            if len(rules) < len({x.line for x in rules}) * len({x.column for x in rules}):
                yield _("An empty cell has no rule.")
        yield from describe_range_ends(self.layout)


def _split_by_page_width(grid: Block, header_count: int) -> Iterator[Block]:
    """Split `grid` into blocks of a page's width, which repeat its first `header_count` columns."""
    rows = [*grid.head, *grid.body]
    count = len(grid.body[0].cells) - header_count

    def measure_column(cells: Iterator[Cell]) -> int:
        return min(max(measure_width(cell.text) for cell in cells), _MAX_COLUMN_WIDTH) + 3

    header_width = sum(measure_column(r.cells[i] for r in grid.body) for i in range(header_count))
    starts, used = [0], 0
    for column in range(count):
        used += (width := measure_column(row.cells[column - count] for row in rows))
        if header_width + used > _PORTRAIT_WIDTH and column > starts[-1]:
            starts.append(column)
            used = width
    for start, stop in pairwise([*starts, count]):
        head, body = (
            [Row([*row.cells[:-count], *row.cells[-count:][start:stop]]) for row in part]
            for part in grid
        )
        yield Block(head, body)
