"""The `build_ext` command of pyproject.toml, which compiles the kernels as one extension.

One translation unit lets the C compiler inline across the modules. In it, prelude.pxi replaces
prelude.py, each name of constants.py is a C literal, and `@native` stands for four decorators.
"""

import re
from pathlib import Path
from runpy import run_path

from Cython.Build import cythonize
from setuptools import Extension
from setuptools.command.build_ext import build_ext

_SOURCES = run_path(str(Path(__file__).with_name("sources.py")))
_KERNEL_IMPORT = re.compile(r"^from rulegen\.kernels\S* import (\([^)]*\)|.*)", re.MULTILINE)
_NATIVE = re.compile(r"^( *)@native$", re.MULTILINE)
_NATIVE_EXPANSION = r"\1@cfunc\n\1@inline\n\1@nogil\n\1@exceptval(check=False)"
_DIRECTIVES = {
    "auto_pickle": False,
    "boundscheck": False,
    "cdivision": True,
    "infer_types": True,
    "initializedcheck": False,
    "wraparound": False,
}
# A fused multiply-add rounds once where Python rounds twice, which would change the models.
_MSVC_FLAGS = ["/fp:strict"]
_GCC_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-fast-math"]


class BuildKernels(build_ext):  # type: ignore[misc]
    """Builds the extension. It is optional, so a failure of the C compiler is only a warning."""

    def finalize_options(self) -> None:
        self.distribution.ext_modules[0].name = _SOURCES["get_extension_name"]()
        super().finalize_options()

    def build_extension(self, extension: Extension) -> None:
        for stale in Path(self.get_ext_fullpath(extension.name)).parent.glob("_compiled_*"):
            stale.unlink()
        source = Path(self.build_temp, extension.name.rpartition(".")[2] + ".pyx")
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(_concatenate_sources(_SOURCES["DIRECTORY"]), "utf-8")
        unit = Extension(extension.name, [str(source)])
        cythonize(unit, compiler_directives=_DIRECTIVES)
        extension.sources = [str(source.with_suffix(".c"))]
        is_msvc = self.compiler.compiler_type == "msvc"
        extension.extra_compile_args = _MSVC_FLAGS if is_msvc else _GCC_FLAGS
        super().build_extension(extension)


def _concatenate_sources(directory: Path) -> str:
    """Return the prelude, the constants and the kernels, without their imports of one another."""
    parts = [(directory / "prelude.pxi").read_text("utf-8"), "cdef extern from *:"]
    for name, value in run_path(str(directory / "constants.py")).items():
        if name.isupper():
            parts.append(f'    {"double" if isinstance(value, float) else "Int"} {name} "{value}"')
    parts += ((directory / f"{name}.py").read_text("utf-8") for name in _SOURCES["MODULE_NAMES"])
    return _NATIVE.sub(_NATIVE_EXPANSION, _KERNEL_IMPORT.sub("", "\n".join(parts)))
