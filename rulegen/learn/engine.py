"""Runs the learner's jobs on threads, and reports their progress."""

from collections.abc import Callable, Iterable
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from rulegen.threads import open_thread_pool


class Progress(Protocol):
    """A listener to the progress of learning. Calls can come from any thread."""

    def advance(self, share: float) -> None:
        """Record that another `share` of the work, which totals 1, is done."""


class Engine(Struct, frozen=True):
    """Runs jobs. No result depends on any of its fields."""

    threads: int = 1
    progress: Progress | None = None
    share: float = 1.0
    """This engine's share of the whole work."""

    def map[T, R](self, job: Callable[[Engine, T], R], items: Iterable[T]) -> list[R]:
        """Run `job` on each of `items`, with an equal part of the threads and of `share`."""
        items = list(items)
        job_count = max(len(items), 1)
        part = Engine(max(self.threads // job_count, 1), self.progress, self.share / job_count)
        if self.threads == 1 or job_count == 1:
            return [job(part, item) for item in items]
        with open_thread_pool(self.threads) as pool:
            return list(pool.map(lambda item: job(part, item), items))

    def with_share(self, share: float) -> Engine:
        """Return an engine for a `share` of this one's work."""
        return replace(self, share=self.share * share)

    def report_done(self) -> None:
        if self.progress:
            self.progress.advance(self.share)
