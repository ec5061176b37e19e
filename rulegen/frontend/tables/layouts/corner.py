"""DMN's way to head a table: the hit policy in a corner over the rules' ids, and allowed values."""

import re
from collections.abc import Sequence
from functools import reduce
from itertools import product
from operator import and_
from typing import Any

from msgspec.structs import replace

from rulegen.data.cells import dates
from rulegen.data.cells.scalars import (
    build_name_matcher,
    fold_text,
    has_leading_zero,
    parse_number,
    parse_spec_number,
    quote,
    to_half_width,
)
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.header import classify_heading
from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.cell_syntax import CellItem, is_any, try_read_cell
from rulegen.datatypes.types import ATTRIBUTE_TYPES, DATE, DATETIME, INTEGER, NUMBER, TIME, DataType
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.column_roles import get_annotation_role
from rulegen.frontend.declarations import read_declaration
from rulegen.frontend.keys import Keys
from rulegen.frontend.tables.conditions import has_only_single_values
from rulegen.frontend.tables.formulas import unwrap_date_literals
from rulegen.frontend.tables.layouts.normalized import NormalizedTable, TableField

_HIT_POLICIES = {
    "U": "unique", "A": "any", "P": "priority", "F": "first", "R": "collect", "O": "",
    "C": "collect", "C+": "sum", "C<": "min", "C>": "max", "C#": "count",
}  # fmt: skip
_TYPES = {name: name for name, type in ATTRIBUTE_TYPES.items() if not type.is_categorical}
_TYPES["string"] = "text"
_SIDES = {word: side for side in ("in", "out") for word in (side[0], side, f"{side}put")}
_NUMERAL = re.compile(r"(?<![\w.])-?\d*[.,]?\d+(?![\w.])")
_NUMBERED = re.compile(r"(\D*)(\d+)(?:\.0*)?")


def apply_corner(table: NormalizedTable, keys: Keys) -> NormalizedTable:
    """Return `table` with the corner's ids and allowed values. The corner sets `hit_policy`."""
    named = [index for index, field in enumerate(table.fields) if field.name]
    ends = {"rows": named[:1], "columns": named[:1] + named[-1:], "matrix": []}[table.layout.shape]
    index = next((i for i in ends if table.rule_positions and _is_corner(table, i, keys)), None)
    if index is None:
        return table
    corner = table.fields[index]
    note = _apply_hit_policy(corner.name, keys, table.location)
    if _has_description_row(corner):
        table, effect = _apply_first_row(table, index, keys)
        note += f" The cells by the names {effect}."
    return replace(table, id_index=index, notes=(*table.notes, note))


def _apply_hit_policy(letter: str, keys: Keys, location: SourceLocation) -> str:
    """Set the hit policy, unless the table has its own, and return a note that says which."""
    implied = _HIT_POLICIES[letter.upper()]
    explicit = keys.get("hit_policy") if "hit_policy" not in keys.inherited else None
    if not (implied or explicit):
        remedy = "Write `R` there, and put the rules in the order that their outcomes should have."
        raise RulegenError("rulegen has no hit policy `O`, for output order", remedy, location)
    if not explicit:
        keys.update({"hit_policy": implied}, location)
    policy = implied if explicit in {None, implied} else f"{explicit}, as stated elsewhere"
    return f"Read {quote(letter)} as DMN's corner, over the rules' ids: the hit policy is {policy}."


def _apply_first_row(
    table: NormalizedTable, corner: int, keys: Keys
) -> tuple[NormalizedTable, str]:
    """Return a table without the row that describes its columns, and what that row does."""
    fields = table.fields
    sides = {f.name: _SIDES.get(fold_text(f.cells[0])) for f in fields if f is not fields[corner]}
    if {*sides.values()} == {"in", "out"}:
        effect = "say which columns are outcomes"
        keys.set_default_outcome([name for name, side in sides.items() if side == "out"])
    else:
        effect = "are the allowed values"
        is_declared = build_name_matcher(keys.get("attributes", ()))
        is_outcome = build_name_matcher(_find_outcome_names(table, corner, keys))
        fields = [
            f if is_declared(f.name) else _apply_allowed_values(f, keys, bool(is_outcome(f.name)))
            for f in fields
        ]
    mask = [index > 0 for index, _ in enumerate(table.rule_positions)]
    fields = [field.filter_rules(mask) for field in fields]
    return replace(table, fields=fields, rule_positions=table.rule_positions[1:]), effect


def _is_corner(table: NormalizedTable, index: int, keys: Keys) -> bool:
    """Whether a column is headed by a hit policy and numbers the rules. Raise if it only may be."""
    field, names = table.fields[index], [other.name for other in table.fields if other.name]
    if field.name.upper() not in _HIT_POLICIES or len(names) < 3 or _is_named(field.name, keys):
        return False
    ids = [*filter(None, field.cells[1:] if _has_description_row(field) else field.cells)]
    if len({*ids}) < len(ids) or not has_only_single_values(ids):
        return False
    if len(field.name) > 1:
        return True
    if [name for name in names if re.fullmatch("[A-Z]", name)] != [field.name]:
        return False
    if _is_id_sequence(ids):
        return True
    if "1" not in ids and all(parse_number(id) is not None for id in ids):
        return False
    raise RulegenError(
        f"{quote(field.name)} could be a condition, or DMN's hit policy over the rules' ids",
        "If it is a condition, pass it to `--keep`. If not, call it `rule id`, and set "
        f"`hit_policy: {_HIT_POLICIES[field.name] or 'collect'}`.",
        table.location,
    )


def _is_named(column: str, keys: Keys) -> bool:
    """Whether `attributes`, `keep`, `ignore` or `outcome` names `column`."""
    listed = (name for key in ("keep", "ignore", "outcome") for name in keys.get_names(key))
    return bool(build_name_matcher(map(str, (*keys.get("attributes", ()), *listed)))(column))


def _has_description_row(corner: TableField) -> bool:
    """Whether the first row describes the columns, as its id is empty or merged with `corner`."""
    return len(corner.cells) > 1 and corner.cells[0] in {"", corner.name}


def _is_id_sequence(ids: Sequence[str]) -> bool:
    matches = [match for match in map(_NUMBERED.fullmatch, ids) if match]
    numbers = [int(match[2][:9]) for match in matches]
    if len(matches) < len(ids) or len({match[1] for match in matches}) != 1:
        return False
    return bool(matches[0][1]) or sorted(numbers) == [*range(1, len(ids) + 1)]


def _find_outcome_names(table: NormalizedTable, corner: int, keys: Keys) -> Sequence[str]:
    """Return the columns that `outcome` or a heading such as `Outputs` names, or else the last."""
    fields = [f for index, f in enumerate(table.fields) if f.name and index != corner]
    grouped = [f.name for f in fields if classify_heading(f.source_columns[0].group) == "out"]
    names = [field.name for field in fields if not get_annotation_role(field.name)]
    return keys.get_names("outcome") or grouped or names[-1:]


def _apply_allowed_values(field: TableField, keys: Keys, is_outcome: bool) -> TableField:
    """Return `field` with what its first cell declares: a type, a list of values, or ranges."""
    text, location, options = field.cells[0], field.locations[0], keys.build_read_options()
    if is_any(text) or not field.name:
        return field
    if (entry := _parse_declaration(text, options)) is None:
        raise RulegenError(
            f"{quote(text)} is no type, list of values or range that includes its ends",
            f"Write it as `a, b`, `[0..10]` or `>= 0`, or declare {quote(field.name)} under "
            "`attributes`. If this is a rule, give it an id.",
            location,
        )
    values = entry.get("values", ())
    spellings = {_parse_number(value, options): value for value in values}
    if values and '"' not in text and None not in spellings and len(spellings) == len(values):
        if is_outcome:
            entry["type"] = "number"
        else:  # Each number is formatted as in the allowed values: `0.2` as `0.20`.

            def format_number(match: re.Match[str]) -> str:
                return str(spellings.get(_parse_number(match[0], options), match[0]))

            field = replace(field, cells=[_NUMERAL.sub(format_number, c) for c in field.cells])
    return replace(field, declaration=read_declaration(field.name, entry, location, options))


def _parse_number(text: str, options: ReadOptions) -> float | None:
    return None if has_leading_zero(text) else parse_spec_number(text, options.decimal)


def _parse_declaration(text: str, options: ReadOptions) -> dict[str, Any] | None:
    """Return a cell as an entry of `attributes`, if one can say the same."""
    if fold_text(text) in _TYPES:
        return {"type": _TYPES[fold_text(text)]}
    cell = try_read_cell(unwrap_date_literals(to_half_width(text)) if ".." in text else text)
    if cell is None or cell.negated or not cell.words:
        return None
    blank, words = {"optional": cell.blank or None}, [word.text for word in cell.words]
    if cell.compares:
        bounds = _merge_intervals(cell.items, options)
        return None if bounds is None else blank | bounds
    if not any(word.quoted for word in cell.words) and _is_integer_run(words):
        return blank | {"type": "integer", "min": min(words, key=int), "max": max(words, key=int)}
    return blank | {"values": words}


def _merge_intervals(terms: Sequence[CellItem], options: ReadOptions) -> dict[str, Any] | None:
    """Return the type, `min` and `max` of the union of `terms`, if it is one closed interval.

    Ranges such as `[0..17], [18..64]`, which join only as integers, make the type `integer`.
    """
    texts = {word.text for term in terms for _, word in term}
    for type in (NUMBER, INTEGER, DATE, TIME, DATETIME):
        values = {text: _parse_limit(type, text, options) for text in texts}
        if None in values.values():
            continue
        attribute = Attribute("", type)
        union = ValueSet.union(
            reduce(and_, (attribute.select(operator, values[w.text]) for operator, w in term))
            for term in terms
        )
        limits = [(operator, word.text) for term in terms for operator, word in term]
        lows = [text for operator, text in limits if operator in {">=", "=="}]
        highs = [text for operator, text in limits if operator in {"<=", "=="}]
        candidates = product(
            (None, min(lows, key=values.__getitem__, default=None)),
            (None, max(highs, key=values.__getitem__, default=None)),
        )
        for low, high in candidates:
            bounded = Attribute("", type, min=values.get(low or ""), max=values.get(high or ""))
            if bounded.domain == union & attribute.domain:
                return {"type": type.name, "min": low, "max": high}
    return None


def _parse_limit(type: DataType, text: str, options: ReadOptions) -> Any:
    if type is INTEGER:
        return int(text) if re.fullmatch(r"-?\d{1,15}", text) else None
    if type is NUMBER:
        return parse_spec_number(text, options.decimal)
    return dates.parse_temporal(type, text, options.date_format)


def _is_integer_run(words: Sequence[str]) -> bool:
    """Whether words are several whole numbers with none left out between them."""
    if len(words) < 2 or not all(map(str.isdecimal, words)) or any(map(has_leading_zero, words)):
        return False
    numbers = {*map(int, words)}
    return max(numbers) - min(numbers) + 1 == len(numbers)
