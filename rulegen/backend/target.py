"""What the lowering and the passes need to know about a target language."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from rulegen.datatypes.types import DataType


class TargetOptions(Struct, frozen=True, kw_only=True):
    reserved_names: Collection[str]
    """The keywords, and the names that the template defines or the emitter relies on."""
    error_type: str
    """What the module raises for an invalid input."""
    reserved_keywords: Collection[str] = ()
    """Those that a parameter of `decide` may not have."""
    reserved_functions: Collection[str] = ()
    """The further global names that a function of the spec may not have."""
    function_prefix: str = ""
    """What precedes the name of such a function, where other code shares the module's scope."""
    max_function_size: int = 4000
    """In statements and tests."""
    has_immutable_structs: bool = True
    """Whether callers can share one constant struct."""
    can_index_text: bool = False
    """Whether a text gives its length, and the code point at a position, in constant time."""
    input_formats: Mapping[DataType, str] = {}
    """What an error message adds for a type that the language takes as text."""
    json_decoders: Mapping[DataType, str] = {}
    """The template's function, from `ANY` to `ANY`, for each type whose JSON `classify` does not
    take as it is: ISO text, or a `number` that must be rounded to a double."""
