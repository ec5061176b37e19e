"""Control of Python's garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MAX_SCANNED_OBJECTS = 100_000


@contextmanager
def disable_gc() -> Iterator[None]:
    """Disable the collector in a block that allocates millions of small objects and few cycles.

    Its repeated scans of them would take a third of the time of a build.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_count()[0] > _MAX_SCANNED_OBJECTS and not gc.get_freeze_count():
                # This moves the new objects to the oldest generation without scanning them.
                gc.freeze()
                gc.unfreeze()
            gc.enable()
