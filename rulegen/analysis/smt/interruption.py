"""Runs one check of Z3's, so that a deadline or a signal can stop it."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any


def check_until(solver: Any, deadline: float) -> Any:
    """Return the verdict of `solver`. Raise TimeoutError at `deadline`, a `time.monotonic` value.

    Z3 runs in a worker thread, without its own SIGINT handler, which would report Ctrl-C as an
    unknown verdict. The calling thread thus stays free to run Python's signal handlers.
    """
    solver.set(ctrl_c=False)
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(solver.check)
        try:
            return future.result(max(deadline - time.monotonic(), 0))
        finally:
            # An interrupt is lost if the check has not begun, so it is repeated.
            while not future.done():
                solver.interrupt()
                wait([future], 0.01)
