"""The number of threads to use, and a pool of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
lazy from concurrent.futures import ThreadPoolExecutor


def get_thread_count() -> int:
    """Return how many threads to use: RULEGEN_THREADS, or else one for each core."""
    if (setting := os.environ.get("RULEGEN_THREADS", "")).isdecimal():
        return max(int(setting), 1)
    return os.process_cpu_count() or 1


@contextmanager
def open_thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Yield a pool whose exit does not wait for running jobs, which would delay Ctrl-C."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
