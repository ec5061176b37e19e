"""A progress bar on standard error, shown only for long tasks and on a terminal."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

_DISPLAY_DELAY_SECONDS = 1.0
"""Seconds before the bar appears. Shorter work never pays for importing Rich."""


class ProgressBar:
    """Shows the learner's progress, or else an indeterminate bar. It is thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._completed = 0.0
        self._display: Progress | None = None
        self._timer = threading.Timer(_DISPLAY_DELAY_SECONDS, self._show)
        if sys.stderr.isatty():
            self._timer.start()

    def advance(self, fraction: float) -> None:
        with self._lock:
            self._completed += fraction
            self._update()

    def close(self) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._display:
            self._display.stop()

    def _show(self) -> None:
        columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        console = Console(stderr=True)
        with self._lock:
            self._display = Progress(
                *columns, console=console, transient=True, redirect_stdout=False
            )
            self._display.add_task("Learning", total=1)
            self._display.add_task("Working", total=None)
            self._update()
            self._display.start()

    def _update(self) -> None:
        if self._display:
            fraction = round(self._completed, 6) % 1  # Each learned decision adds up to 1.
            learning, working = self._display.task_ids
            self._display.update(learning, completed=fraction, visible=bool(fraction))
            self._display.update(working, visible=not fraction)


@contextmanager
def show_progress() -> Iterator[ProgressBar]:
    """Show a bar while the block runs. The bar can be the `progress` argument of a build."""
    bar = ProgressBar()
    try:
        yield bar
    finally:
        bar.close()
