"""Assigns each column of a row source its role, from the names that the spec uses."""

import re
from collections.abc import Collection, Mapping

from msgspec import Struct
from msgspec.structs import replace

from rulegen.data.cells.scalars import build_name_matcher, fold_text, quote
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.sources.header import classify_heading
from rulegen.data.sources.row_source import UNNAMED_INDEX, RowSource
from rulegen.datatypes.formatting import format_list
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.keys import Keys
from rulegen.frontend.lint.examples import make_table_error
from rulegen.frontend.lint.layout_detection import refuse_layout_header
from rulegen.model.rules.table import Role

_ROLE_PREFIX = re.compile(r"(in|out) ?: ?(.+)", re.IGNORECASE)
_NOTE_HEADINGS = {"note", "notes", "備考", "备注"}
_METADATA_KEYS = ("weight", "count", "validate")


class ColumnRoles(Struct, frozen=True):
    """The columns that are not ignored, under the spec's spelling where it has one."""

    header: tuple[str, ...]
    """Every column, ignored ones too."""
    indexes: dict[str, int]
    unnamed_indexes: tuple[int, ...]
    outcomes: tuple[str, ...]
    """The columns that `outcome` names. Empty if the spec has no such key."""
    metadata: dict[str, str]
    """The column that each of `weight`, `count` and `validate` names. No rule may test these."""
    declarations: dict[str, ColumnDeclaration]
    operands: tuple[str, ...] = ()
    """The columns that the formulas under `derive` read."""
    ignored: tuple[str, ...] = ()
    """Those of `operands` that `ignore` names, which are in `indexes` all the same."""

    def list_inputs(self) -> list[str]:
        excluded = {*self.outcomes, *self.metadata.values(), *self.ignored}
        return [name for name in self.indexes if name not in excluded]


def apply_role_prefixes(source: RowSource, keys: Keys, *, is_kind_guessed: bool) -> RowSource:
    """Return `source` without the prefixes of a header such as `in:age, out:band`.

    The `out:` columns become the spec's `outcome`, unless it has one, and the `in:` columns of a
    table are conditions whatever their names. `is_kind_guessed` means that no key or flag says
    whether the rows are a table or examples.
    """
    matches = [_ROLE_PREFIX.fullmatch(name) for name in source.header]
    header = tuple(m[2] if m else name for m, name in zip(matches, source.header, strict=True))
    for key in ("ignore", "keep", "outcome"):
        keys.split_names(key, (*source.header, *header))
    if is_kind_guessed and not keys.get_names("outcome"):
        refuse_layout_header(source)
    inputs, outcomes = (
        [match[2] for match in matches if match and match[1].lower() == side]
        for side in ("in", "out")
    )
    # If the spec names a column with its prefix, the prefix is part of the name.
    names = (*keys.get("attributes", ()), *keys.get_names("outcome"), *keys.get_names("ignore"))
    if not (inputs and outcomes) or any(map(_ROLE_PREFIX.fullmatch, map(str, names))):
        return source
    if is_kind_guessed:
        raise make_table_error("its header has `in:` and `out:`", source.location)
    keys.set_default_outcome(outcomes)
    return replace(source, header=header, conditions=tuple(inputs))


def apply_group_headings(source: RowSource, keys: Keys) -> None:
    """Set `outcome`, if it is unset, to the columns under a group heading such as `Actions`."""
    is_ignored = build_name_matcher(keys.get_names("ignore"))
    pairs = zip(source.groups, source.header, strict=False)
    grouped = [(g, n) for g, n in pairs if n and not get_annotation_role(n) and not is_ignored(n)]
    keys.set_default_outcome([name for group, name in grouped if classify_heading(group) == "out"])
    if grouped and (heading := grouped[-1][0]) and not keys.get_names("outcome"):
        names = [quote(name) for group, name in grouped if group == heading]
        if len(names) > 1:
            problem = f"{format_list(names, 'and')} share the heading {quote(heading)}"
            remedy = "List the outcomes with `--outcome`."
            raise RulegenError(f"{problem}, so each could be an outcome", remedy, source.location)


def get_annotation_role(name: str) -> Role | None:
    """Return `id` or `note` if the column `name` holds the rules' ids or notes."""
    heading = fold_text(name)
    return "id" if heading == "id" else "note" if heading in _NOTE_HEADINGS else None


def assign_roles(
    source: RowSource, keys: Keys, declarations: Mapping[str, ColumnDeclaration]
) -> ColumnRoles:
    """Locate each column that `keys` or `declarations` name. Refuse one with two roles."""
    role_keys: dict[int, str] = {}
    header = list(source.header)
    for key in ("ignore", *_METADATA_KEYS, "outcome"):
        location = keys.locations.get(key)
        for name, index in source.find_columns((n, location) for n in keys.get_names(key)).items():
            if role_keys.setdefault(index, key) != key:
                problem = f"{quote(name)} is named by both `{role_keys[index]}` and `{key}`"
                raise RulegenError(problem, "Remove it from one of them.", location)
            header[index] = name

    by_index: dict[int, ColumnDeclaration] = {}
    declared_indexes = source.find_columns((n, d.location) for n, d in declarations.items())
    for name, index in declared_indexes.items():
        if (other := by_index.setdefault(index, declarations[name])).name != name:
            problem = f"{quote(name)} and {quote(other.name)} are the same column"
            raise RulegenError(problem, "Declare it once.", declarations[name].location)
        header[index] = name

    indexes = [i for i in range(len(header)) if role_keys.get(i) != "ignore"]
    # A DataFrame's index must not become the outcome, and an unnamed index is not data.
    indexes = [i for i in indexes if not header[i].startswith(UNNAMED_INDEX)]
    indexes.sort(key=lambda i: source.header[i] not in source.index)
    return ColumnRoles(
        header=tuple(header),
        indexes={header[i]: i for i in indexes if header[i]},
        unnamed_indexes=tuple(i for i in indexes if not header[i]),
        outcomes=tuple(header[i] for i, key in role_keys.items() if key == "outcome"),
        metadata={key: header[i] for i, key in role_keys.items() if key in _METADATA_KEYS},
        declarations={header[i]: by_index[i] for i in indexes if i in by_index},
    )


def make_unnamed_column_error(index: int, cell: object, location: SourceLocation) -> RulegenError:
    problem = f"column {index + 1} holds {quote(cell)}, but has no name in the header"
    return RulegenError(problem, "Give the column a name, or remove it.", location)


def refuse_listed_numbers(
    declarations: Mapping[str, ColumnDeclaration], outcomes: Collection[str]
) -> None:
    """Refuse `values` on numbers or dates, which only an outcome may list."""
    for name, declaration in declarations.items():
        if declaration.values and not declaration.is_categorical and name not in outcomes:
            problem = f"{quote(name)} is of type {declaration.type}, so it cannot list `values`"
            remedy = "Give it `min` and `max`, or make it ordered."
            raise RulegenError(problem, remedy, declaration.location)
