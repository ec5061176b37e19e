"""The inner loops, in Cython's pure Python mode. They release the GIL when they are compiled.

Installing compiles the modules of `sources.MODULE_NAMES` into one extension, which then replaces
them. Its name has the digest of the sources, so an extension is never loaded for an edited kernel.

A kernel gives the same bits compiled or not: weights are integers, and no logarithm comes from the
platform's library. Compiled code checks no index, so test changes with RULEGEN_UNCOMPILED=1 too.
"""

import os
import sys
from contextlib import suppress
from importlib import import_module

from rulegen.kernels.sources import MODULE_NAMES, get_extension_name

IS_COMPILED = False

if os.environ.get("RULEGEN_UNCOMPILED", "") in {"", "0"}:
    with suppress(ImportError):
        _extension = import_module(get_extension_name())
        sys.modules.update({f"{__name__}.{name}": _extension for name in MODULE_NAMES})
        IS_COMPILED = True
