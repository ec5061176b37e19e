"""Identifiers in a language's style, none of which is reserved, collides or hides another."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from unicodedata import normalize, ucd_3_2_0

from msgspec import Struct

from rulegen.backend import ir
from rulegen.backend.static import nodes
from rulegen.backend.static.pipeline import Program

_MAX_LENGTH = 60
_WORD_BOUNDARY = re.compile(r"(?<=[^\WA-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")

type Style = Callable[[str], str]
"""From any text to an identifier."""


def split_words(name: str) -> list[str]:
    """Return the words of `name`, in letters and digits that every compiler has long accepted."""
    text = normalize("NFKC", name.removeprefix(nodes.RUNTIME_PREFIX))[:_MAX_LENGTH]
    kept = (c if _is_identifier_character(c) else " " for c in text)
    return _WORD_BOUNDARY.sub(" ", "".join(kept)).split() or ["value"]


def _is_identifier_character(character: str) -> bool:
    category = ucd_3_2_0.category(character)
    is_stable = character <= "\uffff" and f"a{character}".isidentifier() and character.isalnum()
    return is_stable and (category[0] == "L" or category == "Nd")


def _convert_case(text: str, convert: Callable[[str], str]) -> str:
    return "".join(
        x if len(x := convert(c)) == 1 and _is_identifier_character(x) else c for c in text
    )


def _join_words(name: str) -> str:
    identifier = ""
    for word in split_words(name):
        gap = "_" if identifier[-1:].isdigit() and word[0].isdigit() else ""
        identifier += gap + _convert_case(word[0], str.upper) + _convert_case(word[1:], str.lower)
    return identifier


def to_pascal_case(name: str) -> str:
    """Return `DaysLate`. One that could not start with a capital gets an `X`, as Go requires."""
    identifier = _join_words(name)
    return identifier if ucd_3_2_0.category(identifier[0]) == "Lu" else f"X{identifier}"


def to_lower_camel_case(name: str) -> str:
    identifier = _join_words(name)
    first = _convert_case(identifier[0], str.lower)
    return f"value{identifier}" if first.isdigit() or first.isupper() else first + identifier[1:]


def to_upper_snake_case(name: str) -> str:
    identifier = _convert_case("_".join(split_words(name)), str.upper)
    return f"VALUE_{identifier}" if identifier[0].isdigit() else identifier


class NamingStyle(Struct, frozen=True, kw_only=True):
    public_type: Style = to_pascal_case
    private_type: Style = to_pascal_case
    function: Style = to_lower_camel_case
    constant: Style = to_lower_camel_case
    variable: Style = to_lower_camel_case
    field: Style = to_pascal_case
    member: Style = to_pascal_case
    """That of an enum's value."""
    has_global_members: bool = False
    """Whether an enum's values are in the module's scope, and so start with the enum's name."""
    reserved_members: Collection[str] = ()
    """What neither a field nor a value may be named, besides its own type."""


class _Scope:
    def __init__(self, *outer: Collection[str]) -> None:
        self.outer, self.taken, self._counts = outer, set[str](), Counter[str]()

    def allocate(self, stem: str, is_free: Callable[[str], bool] = bool) -> str:
        identifier = stem
        while (
            identifier in self.taken
            or any(identifier in x for x in self.outer)
            or not is_free(identifier)
        ):
            self._counts[stem] += 1
            identifier = f"{stem}{'_' if stem[-1].isdigit() else ''}{self._counts[stem] + 1}"
        self.taken.add(identifier)
        return identifier


class Names:
    """`reserved` has the keywords, and every name that the templates declare or rely on."""

    def __init__(self, program: Program, style: NamingStyle, reserved: Collection[str]) -> None:
        self.style, self._globals = style, _Scope(reserved)
        self._reserved = reserved
        self.types: dict[ir.EnumType | ir.StructType, str] = {}
        folded: set[str] = set()  # A class may be a file, and a file system may ignore case.
        public = sorted(program.public_types, key=lambda type: not _is_built_in(type))
        for types, convert in (
            (public, style.public_type),
            (program.private_types, style.private_type),
        ):
            for type in types:
                stem = convert(_restore_words(type))
                self.types[type] = self._globals.allocate(stem, lambda x: x.lower() not in folded)
                folded.add(self.types[type].lower())
        self.members = {type: self._allocate_members(type) for type in self.types}
        """By a type, and then by the name of a field or by a value."""
        self.functions = {
            x.name: self.allocate_global(x.name, style.function) for x in program.functions
        }
        self.variables = {
            x.variable: self.allocate_global(x.variable.name, style.constant)
            for x in program.constants
        }
        """The constants, and the variables of the function that was last entered."""
        self._constants = dict(self.variables)

    def allocate_global(self, name: str, convert: Style) -> str:
        return self._globals.allocate(convert(_strip_suffix(name)))

    def _allocate_members(self, type: ir.EnumType | ir.StructType) -> dict[str, str]:
        style = self.style
        scope = _Scope(style.reserved_members, {self.types[type]})
        if isinstance(type, ir.StructType):
            return {field.name: scope.allocate(style.field(field.name)) for field in type.fields}
        if style.has_global_members:
            return {
                x: self._globals.allocate(self.types[type] + _join_words(x)) for x in type.values
            }
        return {value: scope.allocate(style.member(value)) for value in type.values}

    def enter_function(self, function: ir.Function) -> None:
        """Name the variables of `function`. Those of blocks that are not nested may share names."""
        self.variables = dict(self._constants)
        self._allocate_variables(
            function.parameters, function.body, [self._reserved, self._globals.taken]
        )

    def _allocate_variables(
        self, bound: Iterable[ir.Variable | None], block: nodes.Block, outer: list[Collection[str]]
    ) -> None:
        scope = _Scope(*outer)
        declared = (*x.variables for x in block if isinstance(x, ir.Declare))
        for variable in filter(None, (*bound, *declared)):
            self.variables[variable] = scope.allocate(
                self.style.variable(_strip_suffix(variable.name))
            )
        for statement in block:
            if isinstance(statement, ir.If | ir.ForEach | nodes.While):
                inner = (getattr(statement, field, None) for field in ("variable", "index"))
                self._allocate_variables(inner, statement.body, [*outer, scope.taken])


def _strip_suffix(name: str) -> str:
    return name.rpartition("#")[0] or name


def _restore_words(type: ir.EnumType | ir.StructType) -> str:
    """Return the identifier of `type`, with the word boundaries of a source name in camel case."""
    identifier, words = _strip_suffix(type.identifier), split_words(type.source_name)
    for start in range(len(words) if type.source_name else 0):
        prefix = "".join(words[start:])
        if identifier[: len(prefix)].lower() == prefix.lower():
            return " ".join([*words[start:], identifier[len(prefix) :]])
    return identifier


def _is_built_in(type: ir.EnumType | ir.StructType) -> bool:
    """Return whether every program has `type`, whose name then takes precedence."""
    return type.identifier.endswith("#")
