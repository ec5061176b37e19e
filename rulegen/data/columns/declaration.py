"""A column's declaration in a spec, which overrides anything inferred from its cells."""

from collections.abc import Iterable
from typing import Literal, Self

from msgspec import Struct

from rulegen.datatypes.attribute import Attribute, Bound
from rulegen.datatypes.types import DataType
from rulegen.errors import SourceLocation


class ColumnDeclaration(Struct, frozen=True):
    """One entry under `attributes`. Of a column that has none, only the name is known."""

    name: str
    type: DataType | None = None
    values: tuple[str, ...] = ()
    min: Bound | None = None
    max: Bound | None = None
    optional: bool | None = None
    open: bool = False
    label: str = ""
    question: str = ""
    location: SourceLocation | None = None
    kept: bool = False
    """Whether `keep` names it, which exempts it from the checks that drop columns."""
    places: int | None = None
    changeable: bool = True
    case_sensitive: bool = False
    """Whether texts that differ in their letter case alone are different, as under `type: text`."""
    normalize: bool = True
    excludes_min: bool = False
    excludes_max: bool = False

    @property
    def merges_spellings(self) -> bool:
        """Whether cells such as `Yes` and `yes` name one value, unless `values` lists both."""
        return self.normalize and not self.case_sensitive

    @classmethod
    def from_attribute(cls, attribute: Attribute, location: SourceLocation | None = None) -> Self:
        """Return the declaration that gives an attribute, though cells may yet make it optional."""
        return cls(
            type=attribute.type,
            values=attribute.values,
            optional=attribute.optional or None,
            open=attribute.unknown == "other",
            location=location,
            **{field: getattr(attribute, field) for field in _SHARED_FIELDS},
        )

    @property
    def is_categorical(self) -> bool:
        return self.type is not None and self.type.is_categorical

    def to_attribute(
        self,
        type: DataType,
        values: Iterable[str] = (),
        *,
        blanks: bool = False,
        unknown: Literal["error", "blank"] = "error",
    ) -> Attribute:
        """Return the attribute, taking from the cells whatever was not declared."""
        type = self.type or type
        return Attribute(
            type=type,
            values=(self.values or tuple(values)) if type.is_categorical else (),
            optional=bool(self.optional) or blanks or unknown == "blank",
            unknown="other" if self.open else unknown,
            **{field: getattr(self, field) for field in _SHARED_FIELDS},
        )


_SHARED_FIELDS = [
    field
    for field in Attribute.__struct_fields__
    if field in ColumnDeclaration.__struct_fields__ and field not in {"type", "values", "optional"}
]
"""The fields that mean the same in a declaration and in its attribute."""
