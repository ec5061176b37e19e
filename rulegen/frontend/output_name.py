"""The name of a spec's generated files, which must be safe to import."""

import keyword
import re
import sys

from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError, SourceLocation
from rulegen.model.names import make_identifier

_MAX_NAME_BYTES = 200
_WINDOWS_DEVICE = re.compile(r"aux|con|nul|prn|com\d|lpt\d", re.IGNORECASE)
# Standard modules of only some Python versions, so that a name is valid on all of them.
_VERSION_SPECIFIC_MODULES = """aifc annotationlib asynchat asyncore audioop binhex cgi cgitb chunk
compression crypt distutils formatter imghdr imp lib2to3 mailcap msilib nis nntplib ossaudiodev
parser pipes profiling smtpd sndhdr spwd sunau symbol telnetlib test uu xdrlib"""
# What a generated test imports, with the module's directory first on its path.
_TEST_DEPENDENCIES = """attr attrs click conftest hypothesis iniconfig jinja2 markupsafe msgspec
numpy packaging pluggy py pyarrow pygments pytest rich rulegen sitecustomize sortedcontainers
typing_extensions yaml"""
_RESERVED_NAMES = {*_VERSION_SPECIFIC_MODULES.split(), *_TEST_DEPENDENCIES.split()}
_RESERVED_NAMES.update(map(str.lower, sys.stdlib_module_names))


def choose_module_name(
    requested: str | None, stem: str, location: SourceLocation | None
) -> tuple[str, tuple[str, ...]]:
    """Return a safe name from `requested` or else `stem`, with a note if it had to change."""
    name = make_identifier(stem if requested is None else requested, "rules")
    if requested and requested.isascii() and not keyword.iskeyword(requested):
        name = requested if requested.lower() == name else name
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise RulegenError("the name is too long for a file", "Set a shorter `name`.", location)
    if name.lower() in _RESERVED_NAMES or _WINDOWS_DEVICE.fullmatch(name):
        problem = f"a module called {quote(name)} would shadow one that Python or the tests need"
        if _WINDOWS_DEVICE.fullmatch(name):
            problem = f"Windows allows no file called {quote(name)}"
        if requested:
            raise RulegenError(problem, f"Choose another `name`, such as `{name}_rules`.", location)
        return f"{name}_rules", (f"Used the name `{name}_rules`, as {problem}. See `name`.",)
    if requested is not None and name != requested:
        return name, (f"Used the name `{name}`, which Python can import.",)
    return name, ()


def read_package(text: str, location: SourceLocation | None) -> str:
    """Return the value of the key `package`, which is empty or a dotted name."""
    if text and not re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", text, re.ASCII):
        remedy = "Join names of ASCII letters, digits and `_` with dots, as in `com.example.rules`."
        raise RulegenError(f"`package` cannot be {quote(text)}", remedy, location)
    return text
