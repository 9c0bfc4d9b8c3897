"""Long work: threads, and reports of progress."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")
Advance = Callable[[float], None]
Reporter = Callable[[str, float | None], AbstractContextManager[Advance]]


def _silence(label: str, total: float | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda done: None)


_reporters: list[Reporter] = [_silence]


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Send the progress of every task started inside to `reporter`."""
    _reporters.append(reporter)
    try:
        yield
    finally:
        _reporters.pop()


def task(label: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Announce `total` units of work. The value is called with each amount done."""
    return _reporters[-1](label, total)


def quietly() -> AbstractContextManager[None]:
    return reporting(_silence)


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """Threads for short slices of compiled work, which return in the order asked.

    Ctrl-C reaches the caller between slices; long jobs watch `stopping`.
    """

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.stopping = threading.Event()
        self._pool = ThreadPoolExecutor(threads)

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *error: object) -> None:
        self.stopping.set()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def map(self, job: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
        """Like `map`, with few results waiting at a time, so memory stays flat."""
        waiting: deque[Future[Done]] = deque()
        for item in items:
            waiting.append(self._pool.submit(job, item))
            if len(waiting) > 4 * self.threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
