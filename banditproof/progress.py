"""Progress bars in a terminal or a notebook, for work that lasts long enough to need them."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from banditproof.model.kinds import Unread
from banditproof.model.work import Advance, reporting, using_threads

Given = ParamSpec("Given")
Answer = TypeVar("Answer")

_DELAY, _REFRESH = 0.7, 0.2


@dataclass(eq=False)
class _Task:
    label: str
    total: float | None
    done: float = 0.0
    began: float = field(default_factory=time.monotonic)

    def advance(self, amount: float) -> None:
        self.done += amount

    def timing(self) -> str:
        spent = time.monotonic() - self.began
        # Set-up swamps the first seconds, so a forecast from a tiny share must wait.
        if not self.total or self.done < (1e-9 if spent > 5 else 0.02) * self.total:
            return _clock(spent)
        share = min(self.done / self.total, 1)
        return f"{share:4.0%}  about {_clock(spent * (1 / share - 1))} left"


def _clock(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s"


def _in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel.")


class _Display:
    """Tasks only add to counters. A thread of its own draws them, and only then loads rich."""

    def __init__(self) -> None:
        self.tasks: list[_Task] = []
        self.closed = threading.Event()
        self.thread = threading.Thread(target=self._draw, daemon=True)
        self.thread.start()

    @contextmanager
    def track(self, label: str, total: float | None) -> Iterator[Advance]:
        task = _Task(label, total)
        self.tasks.append(task)
        try:
            yield task.advance
        finally:
            self.tasks.remove(task)

    def close(self) -> None:
        self.closed.set()
        self.thread.join(0.5)

    def _draw(self) -> None:
        if not self.closed.wait(_DELAY):
            (self._draw_in_notebook if _in_notebook() else self._draw_in_terminal)()

    def _draw_in_notebook(self) -> None:
        from IPython.display import display

        place = display({"text/plain": ""}, raw=True, display_id=True)
        while not self.closed.is_set():
            tasks = list(self.tasks)
            text = "\n".join(f"{task.label}  {task.timing()}" for task in tasks)
            place.update({"text/plain": text}, raw=True)
            self.closed.wait(_REFRESH)
        place.update({}, raw=True)

    def _draw_in_terminal(self) -> None:
        from rich.console import Console
        from rich.live import Live

        console = Console(stderr=True)
        quiet = {"redirect_stdout": False, "redirect_stderr": False}
        with Live(console=console, transient=True, auto_refresh=False, **quiet) as live:  # type: ignore[arg-type]
            while not self.closed.is_set():
                live.update(self._bars(), refresh=True)
                self.closed.wait(_REFRESH)

    def _bars(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        grid = Table.grid(padding=(0, 2))
        for task in list(self.tasks):
            grid.add_row(Text(task.label), ProgressBar(task.total, task.done, 24), task.timing())
        return grid


_open: list[_Display] = []  # the one display, once for each call that is using it
_opening = threading.Lock()


@contextmanager
def _displayed() -> Iterator[None]:
    """Calls on all threads share a display, which the last to end closes."""
    if not (_in_notebook() or (sys.stderr and sys.stderr.isatty())):
        yield
        return
    with _opening:
        display = _open[0] if _open else _Display()
        _open.append(display)
    try:
        with reporting(display.track):
            yield
    finally:
        with _opening:
            _open.pop()
            last = not _open
        if last:
            display.close()


def shown() -> Callable[[Callable[Given, Answer]], Callable[Given, Answer]]:
    """Marks a public function. Its progress is shown if a person is watching, and its keyword
    `threads` holds for all the work inside."""

    def decorate(function: Callable[Given, Answer]) -> Callable[Given, Answer]:
        @wraps(function)
        def call(*arguments: Given.args, **options: Given.kwargs) -> Answer:
            from banditproof.analysis.question import read_threads  # loads the numerical libraries

            threads: Unread = options.get("threads")
            with _displayed(), using_threads(read_threads(threads)):
                return function(*arguments, **options)

        return call

    return decorate


def clear_bars() -> None:
    """Restore the terminal when work on another thread is being abandoned."""
    for display in list(_open):
        display.close()
