"""The names that C# or the templates take, and the style of all others."""

from rulegen.backend.static.printing.naming import NamingStyle, to_lower_camel_case, to_pascal_case
from rulegen.model import Model

_LANGUAGE_KEYWORDS = """
    abstract as base bool break byte case catch char checked class const continue decimal default
    delegate do double else enum event explicit extern false finally fixed float for foreach goto if
    implicit in int interface internal is lock long namespace new null object operator out override
    params private protected public readonly ref return sbyte sealed short sizeof stackalloc static
    string struct switch this throw true try typeof uint ulong unchecked unsafe ushort using virtual
    void volatile while and await from global nameof not or var when with
    """.split()  # noqa: SIM905
_RECORD_MEMBERS = """
    Clone Deconstruct EqualityContract Equals Finalize GetHashCode GetType MemberwiseClone
    PrintMembers ReferenceEquals ToString
    """.split()  # noqa: SIM905
_TEMPLATE_NAMES = """
    Decide DecideJson Explain FindRule Fingerprint InputException IsDefined Main Program Step ToText
    ArgumentException ArgumentNullException Console CultureInfo DateOnly DateTime DateTimeKind
    DateTimeOffset Encoding InvalidOperationException JsonArray JsonNode JsonObject JsonValue
    JsonValueKind Math StringBuilder StringComparison System TimeOnly TimeSpan Action
    """.split()  # noqa: SIM905
KEYWORDS = frozenset({*_LANGUAGE_KEYWORDS, *_RECORD_MEMBERS, *_TEMPLATE_NAMES})


def _to_member_name(name: str) -> str:
    """Return Pascal case. A first letter that has no case needs no prefix, unlike in Go."""
    pascal, camel = to_pascal_case(name), to_lower_camel_case(name)
    return camel if pascal == f"X{camel}" else pascal


STYLE = NamingStyle(
    public_type=_to_member_name,
    private_type=_to_member_name,
    function=_to_member_name,
    constant=lambda name: f"_{to_lower_camel_case(name)}",
    field=_to_member_name,
    member=_to_member_name,
    reserved_members=_RECORD_MEMBERS,
)


def get_namespace(model: Model) -> str:
    """Return `model.package` with its keywords escaped, or else an empty text."""
    parts = (model.package or "").split(".")
    return ".".join(f"@{part}" if part in _LANGUAGE_KEYWORDS else part for part in parts)
