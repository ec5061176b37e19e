"""The files that the extension is built from. The build runs this without importing rulegen."""

from pathlib import Path
from zlib import crc32

DIRECTORY = Path(__file__).parent
_SUPPORT_MODULES = {"build", "constants", "prelude", "sources"}
MODULE_NAMES = sorted({path.stem for path in DIRECTORY.glob("[a-z]*.py")} - _SUPPORT_MODULES)


def get_extension_name() -> str:
    """Return the module name of the extension that the current sources compile to."""
    names = ["prelude.pxi", "constants.py", *(f"{name}.py" for name in MODULE_NAMES)]
    digest = crc32(b"".join((DIRECTORY / name).read_bytes() for name in names))
    return f"rulegen.kernels._compiled_{digest:08x}"
