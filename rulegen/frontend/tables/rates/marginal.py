"""Compiles each bracket of a `marginal` table to an ordinary rule with a formula.

The formula is the exact amount accrued below the bracket, plus its rate times the part within it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from math import inf
from typing import NamedTuple

from rulegen.data.cells.scalars import parse_number, quote
from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.cell_syntax import unquote
from rulegen.datatypes.types import DATE
from rulegen.errors import Finding, FindingsError, RulegenError
from rulegen.frontend.tables.outcomes import OutcomeCells
from rulegen.frontend.tables.rates.amounts import format_decimal
from rulegen.frontend.tables.rates.brackets import BracketReader, Interval
from rulegen.frontend.tables.rates.rate_units import refuse_ambiguous_rates
from rulegen.frontend.tables.text import TableText
from rulegen.model import Condition
from rulegen.model.rules.table import Bracket, MarginalScale, WorkedTerm

_MAX_WORKED_BRACKETS = 4

type _Conditions = tuple[Condition, ...]


class MarginalRules(NamedTuple):
    conditions: list[_Conditions]
    outcomes: list[OutcomeCells]
    scale: MarginalScale


def compile_brackets(
    table: TableText,
    attribute: Attribute,
    ids: Sequence[str],
    conditions: Sequence[_Conditions],
    outcomes: Sequence[OutcomeCells],
) -> MarginalRules:
    """Return the rules of `table`, whose `outcomes` are rates for each unit of `attribute`."""
    reader = BracketReader(table, attribute)
    per = Decimal(table.keys.get("per", 1))
    rates = [_read_rates(table, attribute, column) for column in outcomes]
    others = [tuple(c for c in row if c.attribute.name != attribute.name) for row in conditions]
    intervals: dict[int, Interval] = {}
    formulas: list[dict[int, str]] = [{} for _ in outcomes]
    scales = []
    for own, indexes in _group_scales(others, reader):
        scales.append(scale := reader.read_scale(indexes))
        intervals |= {index: scale[index] for index in own}
        for column_rates, column_formulas in zip(rates, formulas, strict=True):
            accrued = Decimal()
            for index, interval in scale.items():
                if index in own:
                    rate = column_rates[index]
                    column_formulas[index] = _format_formula(
                        attribute, interval, accrued, rate, per
                    )
                accrued += column_rates[index] * interval.width
    findings = [*reader.findings]
    if "default" in table.keys.values:
        findings += _report_closed_scales(table, attribute, scales)
    if findings:
        raise FindingsError([*{finding.message: finding for finding in findings}.values()])
    brackets = {
        id: Bracket(intervals[index].cell, tuple(format_decimal(r[index]) for r in rates))
        for index, id in enumerate(ids)
    }
    value, terms = _build_worked_case(attribute, scales[0], ids, rates[0])
    return MarginalRules(
        [_add_bracket(row, attribute, intervals[index]) for index, row in enumerate(others)],
        [*map(_replace_rates, outcomes, formulas, strict=True)],
        MarginalScale(attribute.name, brackets, value, terms, int(per)),
    )


def _read_rates(table: TableText, attribute: Attribute, column: OutcomeCells) -> list[Decimal]:
    name, rates = column.declaration.name, []
    for text, location in table.list_cells(name):
        rate = parse_number(unquote(text).text, table.options.decimal)
        if rate is None or abs(rate) == inf:
            remedy = "Write a number or a percentage, or name the column of rates with `outcome`."
            raise RulegenError(f"{quote(text)} in {quote(name)} is not a rate", remedy, location)
        rates.append(Decimal(repr(rate)))
    refuse_ambiguous_rates(table, name, attribute.name, rates)
    return rates


def _group_scales(
    others: Sequence[_Conditions], reader: BracketReader
) -> Iterator[tuple[set[int], list[int]]]:
    """Yield the rules that have the same `others`, and all the brackets that apply with those."""
    groups: dict[frozenset[tuple[str, ValueSet]], list[int]] = defaultdict(list)
    attributes = {test.attribute.name: test.attribute for row in others for test in row}
    for index, row in enumerate(others):
        groups[frozenset((test.attribute.name, test.values) for test in row)].append(index)
    regions = [(dict(key), indexes) for key, indexes in groups.items()]
    for region, own in regions:
        indexes = [*own]
        for other, other_indexes in () if reader.is_complete(own) else regions:
            if other_indexes is own or not all(region[n] & other[n] for n in region.keys() & other):
                continue
            lower = reader.select_lower(other_indexes, own)
            if lower and not all(region.get(n, attributes[n].domain) <= other[n] for n in other):
                locations = reader.field.locations
                raise RulegenError(
                    f"the brackets below this one differ by case, as {locations[lower[0]]} applies "
                    "to only some of its cases",
                    "Repeat this row for each case, with the conditions of the brackets below it.",
                    locations[own[-1]],
                )
            indexes += lower
        yield {*own}, indexes


def _format_formula(
    attribute: Attribute, interval: Interval, accrued: Decimal, rate: Decimal, per: Decimal
) -> str:
    name, start = attribute.name, interval.start
    if attribute.type is DATE:
        part = f'days(date("{date.fromordinal(int(start))}"), {name})'
    elif interval.is_open_below and attribute.select("<", 0) & attribute.domain:
        part = f"max({name}, 0)"
    elif start:
        part = f"({name} {'-' if start > 0 else '+'} {format_decimal(abs(start))})"
    else:
        part = name
    terms = [format_decimal(accrued)] if accrued else []
    if rate:
        terms.append(f"{format_decimal(rate)} * {part}")
    total = " + ".join(terms)
    return f"({total}) / {per}" if total and per != 1 else total or "0"


def _add_bracket(others: _Conditions, attribute: Attribute, interval: Interval) -> _Conditions:
    if interval.values == attribute.domain:
        return others
    return (*others, Condition(attribute, interval.values))


def _replace_rates(column: OutcomeCells, formulas: Mapping[int, str]) -> OutcomeCells:
    """Return `column` with the cell of each rule replaced by its formula. A default stays."""
    default = column.cells[len(formulas) :]
    cells = [(f"= {formulas[index]}", column.cells[index][1]) for index in range(len(formulas))]
    return column._replace(
        cells=[*cells, *default],
        formulas={**column.formulas, **{f"= {text}": text for text in formulas.values()}},
        labels=[cell for cell in default if cell in column.labels],
    )


def _report_closed_scales(
    table: TableText, attribute: Attribute, scales: Sequence[Mapping[int, Interval]]
) -> Iterator[Finding]:
    """Yield each scale above which the `default` would replace all that has accrued."""
    continued = {index for scale in scales for index in [*scale][:-1]}
    for index, last in ([*scale.items()][-1] for scale in scales):
        if index not in continued and last.values.edges[1:] != attribute.domain.edges[1:]:
            location = table.fields[attribute.name].locations[index]
            yield Finding(
                kind="gap",
                message=f"{location}: above this last bracket, the `default` would be the result",
                remedy=f"Add a bracket with no upper end, declare the `max` of "
                f"{quote(attribute.name)}, or replace the `default` by `gaps: allow`.",
                places=(location,),
            )


def _build_worked_case(
    attribute: Attribute,
    scale: Mapping[int, Interval],
    ids: Sequence[str],
    rates: Sequence[Decimal],
) -> tuple[str, tuple[WorkedTerm, ...]]:
    """Return a value in one of the first brackets of `scale`, and its part in each up to that."""
    reachable = [index for index, interval in scale.items() if interval.values]
    if not reachable:
        return "", ()
    last = reachable[:_MAX_WORKED_BRACKETS][-1]
    values = scale[last].values
    inner = values & attribute.select(">", attribute.decode(float(scale[last].start)))
    example = attribute.generate_example(inner or values)
    position = Decimal(repr(attribute.encode(example)))
    terms = []
    for index, interval in scale.items():
        part = position - interval.start if index == last else interval.width
        numbers = part, rates[index], part * rates[index]
        terms.append(WorkedTerm(ids[index], *map(format_decimal, numbers)))
        if index == last:
            break
    return str(example) if attribute.type is DATE else format_decimal(position), tuple(terms)
