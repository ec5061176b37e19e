"""The cases under `expect`, typed as records and the results that they must get."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import Any

from rulegen.data.cells.scalars import (
    build_name_matcher,
    clean_text,
    fold_text,
    quote,
    to_clean_text,
    to_text,
)
from rulegen.data.columns.column import Column, build_column
from rulegen.data.columns.conventions import ColumnContext
from rulegen.data.columns.encoding import CellEncoder, DocumentEncoder
from rulegen.data.columns.results import read_result
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.row_source import ABSENT, Cells, RowSource, is_blank
from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, iter_columns
from rulegen.datatypes.types import DATE, DATETIME, TEXT
from rulegen.errors import RulegenError, SourceLocation, suggest_match
from rulegen.frontend.cases.inputs import CaseReader, list_headings
from rulegen.frontend.passes.infer import TypedSpec
from rulegen.frontend.passes.resolved import ResolvedDecision
from rulegen.frontend.tables.rates.amounts import parse_amounts, split_amount
from rulegen.model import Model, RuleSet
from rulegen.model.documents import list_scalar_names
from rulegen.model.expectation import Expectation

ID, INVALID = " id", " invalid"
"""The names of the two columns about a case itself. No variable's name starts with a space."""

_MARKS = {"true": True, "yes": True, "y": True, "x": True, "1": True, "✓": True}
_MARKS |= {"false": False, "no": False, "n": False, "-": False, "0": False, "": False}


def read_expectations(spec: TypedSpec, model: Model) -> Iterator[Expectation]:
    """Yield the cases under every `expect`, given the `model` of all the decisions in `spec`."""
    for decision in (None, *spec.decisions):
        holder = decision.spec if decision else spec.parsed
        if holder.expect:
            names = _resolve_header(holder.expect, _map_allowed_columns(decision, spec, model))
            rows = CaseRows(model, spec.attributes, spec.shapes, holder.keys.build_read_options())
            yield from rows.read_cases(holder.expect, names)


class CaseRows:
    """Reads rows as cases of `model`, whose inputs are `attributes` and `shapes`.

    Rows that are `is_standalone` are not under `expect`, and are read as other data is: their
    decimal mark is inferred, an absent optional input is blank, and other fields are left out.
    An invalid value there fails only its own case.
    """

    def __init__(
        self,
        model: Model,
        attributes: Sequence[Attribute],
        shapes: Mapping[str, RecordShape | ListShape],
        options: ReadOptions,
        *,
        is_standalone: bool = False,
    ) -> None:
        self.model, self.attributes, self.is_standalone = model, attributes, is_standalone
        nested = {*list_scalar_names(shape) for shape in shapes.values()}
        self.shapes = [*(a.name for a in attributes if a.name not in nested), *shapes.values()]
        in_lists = {c.name for shape in shapes.values() for c in iter_columns(shape) if c.lists}
        self.types = {a.name: a.type for a in attributes if a.name not in in_lists}
        """The type of each column of scalars."""
        results = (name for name in model.variables if name in model.owners)
        self.types |= {
            x: model.variables[x].type for x in results if not model.static_types[x].is_list
        }
        self.exact_texts = {a.name for a in attributes if not a.normalize}
        """The inputs whose padding counts."""
        self.options = defaultdict[str, ReadOptions](lambda: options)
        """Each column keeps the conventions that are first inferred."""
        self.ignored_fields: set[str] = set()
        """The path of each unknown field of a record."""
        self.subject = "this case" if is_standalone else "this case under `expect`"
        self.required_columns = {} if model.linked or is_standalone else model.columns
        # In rows that are mappings, an empty cell expects a blank. In a table, it expects nothing.
        required = self.required_columns.values()
        self.never_blank = {name for name in required if not _can_be_blank(name, model)}
        self._find_needed = cache(partial(_find_needed_variables, model))
        self._read_scalar_result = lru_cache(maxsize=None, typed=True)(self._convert_result)

    def read_cases(self, source: RowSource, names: Sequence[str]) -> Iterator[Expectation]:
        """Yield each case. `names` has each column's variable, ID, INVALID, or "" to skip it."""
        encoder_class = DocumentEncoder if source.is_json else CellEncoder
        encoders = {attribute.name: encoder_class(attribute) for attribute in self.attributes}
        reader = CaseReader(encoders, self.options, self.shapes, self.is_standalone, source.is_json)
        case_count = 0
        for batch in source.batches():
            cells, lines = batch if source.typed or source.in_spec else batch.drop_empty_rows()
            columns = {
                name: self._read_column(source, name, cells[index], lines)
                for index, name in enumerate(names)
                if name
            }
            for line, *row in zip(lines.tolist(), *columns.values(), strict=True):
                case = {x: cell for x, cell in zip(columns, row, strict=True) if cell is not ABSENT}
                if source.keyed or not (self.is_standalone and _is_section_heading(case)):
                    case_count += 1
                    location = SourceLocation(source.file, line)
                    yield self._read_case(reader, case, location, source)
        self.ignored_fields |= reader.ignored_fields
        if not case_count:
            problem, remedy = "`expect` has no cases", ", or remove the `expect` key"
            if self.is_standalone:
                problem, remedy = "this file has no cases", ""
            remedy = f"Add a row for each case{remedy}."
            raise RulegenError(f"{problem}, so it checks nothing", remedy, source.location)

    def _read_column(self, source: RowSource, name: str, cells: Cells, lines: Any) -> list[Any]:
        """Return `cells` as Python values, and resolve the conventions of the column `name`."""
        if source.is_json:
            return [*cells]
        type, options = self.types.get(name, TEXT), self.options[name]
        column = build_column(name, source.file, cells, lines, keeps_times=type is DATETIME)
        has_date = type in {DATE, DATETIME}
        context = ColumnContext(options, source.delimiter)
        if has_date or (type.is_numeric and self.is_standalone and not source.typed):
            self.options[name] = context.resolve_conventions(column, type)[1]
        if name in self.exact_texts:
            return [column.values[index] for index in column.index]
        values = [*map(column.get_cell, range(len(lines)))]
        if type.is_numeric and name in self.model.owners:
            return _convert_amounts(column, values, context)
        return values

    def _read_case(
        self,
        reader: CaseReader,
        cells: Mapping[str, Any],
        location: SourceLocation,
        source: RowSource,
    ) -> Expectation:
        id = clean_text(to_text(cells.get(ID, cells.get("id"))))
        results = {
            name: self._read_result(cell, name, source.is_json)
            for name, cell in cells.items()
            if name in self.model.owners
            and (not is_blank(cell) or (source.keyed and name not in self.never_blank))
        }
        if INVALID in cells and _read_mark(cells[INVALID], location):
            if any(not is_blank(cells[name]) for name in results):
                problem = f"{self.subject} expects both a refusal and a result"
                raise RulegenError(problem, "Remove `invalid`, or the result.", location)
            record = reader.read_unchecked(cells, location)
            return Expectation(record, {}, location, id, expects_refusal=True)
        try:
            record = reader.read_inputs(cells, self._find_needed(tuple(results)), location)
        except RulegenError as error:
            if not (self.is_standalone and results):
                raise
            record = reader.read_unchecked(cells, location)
            return Expectation(record, results, location, id, problem=error.problem)
        for heading, name in self.required_columns.items():
            if not _has_result(results, name, self.model):
                problem = f"{self.subject} has no {quote(heading)}"
                raise RulegenError(problem, "Add the outcome that it must get.", location)
        if not results:
            remedy = "Add a decision, with the result that it must give."
            raise RulegenError(f"{self.subject} expects nothing", remedy, location)
        return Expectation(record, results, location, id)

    def _read_result(self, cell: Any, name: str, is_json: bool) -> Any:
        if isinstance(cell, str | int | float):
            return self._read_scalar_result(cell, name, is_json)
        return self._convert_result(cell, name, is_json)

    def _convert_result(self, cell: Any, name: str, is_json: bool) -> Any:
        return read_result(cell, name, self.model, self.options[name], is_json=is_json)


def _convert_amounts(column: Column, cells: list[Any], context: ColumnContext) -> list[Any]:
    """Return the `cells` of `column`, with a number for each that has a unit, as `£5` and `2%`."""
    locations = {
        cell: column.locate_row(index)
        for index, cell in enumerate(cells)
        if isinstance(cell, str) and (amount := split_amount(cell)) and amount.unit
    }
    if not locations:
        return cells
    amounts, unit = parse_amounts(column.name, locations, context)
    numbers = {text: float(x / 100 if unit == "%" else x) for text, x in amounts.items()}
    return [numbers.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]


def _read_mark(cell: Any, location: SourceLocation) -> bool:
    """Return whether `cell`, under `invalid`, is set."""
    if (is_set := _MARKS.get(fold_text(to_clean_text(cell)))) is None:
        problem = f"`invalid` must be true or false, not {quote(cell)}"
        raise RulegenError(problem, "Write `true` for a case that must be refused.", location)
    return is_set


def _is_section_heading(cells: Mapping[str, Any]) -> bool:
    """Whether a row holds only an id, or one title that is merged across all its columns."""
    title = cells.get(ID)
    is_merged = isinstance(title, str) and all(cell == title for cell in cells.values())
    if is_merged and len(cells) > 2 and any(map(str.isalpha, str(title))):
        return True
    return all(is_blank(cell) for name, cell in cells.items() if name != ID)


def _find_needed_variables(model: Model, results: tuple[str, ...]) -> set[str]:
    assumed = (*precondition.formula.names for precondition in model.preconditions)
    return model.collect_dependencies((*results, *assumed))


def _can_be_blank(name: str, model: Model) -> bool:
    return any(type.optional or type.is_list for type in model.owners[name].static_types)


def map_case_columns(model: Model, shapes: Mapping[str, Shape]) -> dict[str, str]:
    """Map each column that any case of `model` may have to its variable, ID, INVALID or ""."""
    headings = (*list_headings(shapes.get(name, name)) for name in model.inputs)
    keys = {name: name for name in (*headings, *model.owners)}
    for name, owner in model.owners.items():
        if owner.iterations:
            keys.setdefault(f"{owner.for_each}.{name}", name)
    own = {"note": "", "": "", "id": ID, "invalid": INVALID}
    taken = {*map(fold_text, keys)}
    return {key: name for key, name in own.items() if key not in taken} | keys


def _map_allowed_columns(
    holder: ResolvedDecision | None, spec: TypedSpec, model: Model
) -> dict[str, str]:
    """Map each column that cases under `holder` may have to its input or result, or else to ""."""
    keys = map_case_columns(model, spec.shapes)
    decision = model.decisions.get(holder.name if holder else model.final[0])
    if holder and holder.header and decision and isinstance(table := decision.innermost, RuleSet):
        if not decision.iterations:
            keys = dict.fromkeys(holder.header, "") | keys
        keys |= {o.name: r.name for o, r in zip(table.outcomes, table.results, strict=True)}
    if decision and (holder or len(model.final) == 1):
        keys.setdefault("outcome", decision.name)
    return keys


def _resolve_header(source: RowSource, keys: Mapping[str, str]) -> list[str]:
    match, names = build_name_matcher(keys), []
    for index, key in enumerate(source.header):
        if (known := match(key)) is None:
            remedy = f"{suggest_match(key, keys)}A case names the spec's columns and decisions."
            problem = f"`expect` has {quote(key)}, which is no column"
            raise RulegenError(problem, remedy, _locate_first_use(source, index))
        if (name := keys[known]) and name in names:
            problem = f"`expect` spells {quote(name.strip())} in two ways"
            remedy = "Spell it the same in every case."
            raise RulegenError(problem, remedy, _locate_first_use(source, index))
        names.append(name)
    return names


def _locate_first_use(source: RowSource, index: int) -> SourceLocation:
    """Locate the first use of column `index`: in a row if rows are mappings, else the header."""
    batches = source.batches() if source.keyed else ()
    uses = (use for cells, lines in batches for use in zip(cells[index], lines, strict=True))
    line = next((int(line) for cell, line in uses if cell is not ABSENT), source.header_line)
    return SourceLocation(source.file, line)


def _has_result(results: Mapping[str, Any], name: str, model: Model) -> bool:
    decision = model.owners[name]
    has_all_parts = all(result.name in results for result in decision.results)
    return name in results or decision.name in results or has_all_parts
