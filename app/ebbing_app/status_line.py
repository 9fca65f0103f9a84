"""The line on standard error that shows a command is at work. Quick commands never draw it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.5
_FRAME_SECONDS = 0.1
_UNNAMED = ("Working", 0, 0)


class ProgressDisplay:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._bar: Progress | None = None
        self._step: tuple[str, int, int] | None = None
        self._quiet_since = 0.0

    @contextmanager
    def watching(self) -> Iterator[None]:
        """A thread draws it, so it moves even while the work reports nothing."""
        self._step, self._quiet_since, ended = _UNNAMED, time.monotonic(), threading.Event()

        def animate() -> None:
            while not ended.wait(_FRAME_SECONDS):
                self._draw()

        thread = threading.Thread(target=animate, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
            self._clear()

    def show(self, step: str, done: int, total: int) -> None:
        self._step = step, done, total

    def end_step(self) -> None:
        self._step = self._step and _UNNAMED

    @contextmanager
    def cleared(self, *, for_results: bool) -> Iterator[None]:
        """Around any output. Results may be going to a pager, so after them only a reported step brings it back."""
        with self._lock:
            self._clear()
            yield
            self._quiet_since = time.monotonic()
            if for_results:
                self._step = None

    def _draw(self) -> None:
        with self._lock:
            if (step := self._step) is None or time.monotonic() - self._quiet_since < _QUIET_SECONDS:
                return
            bar = self._bar = self._bar or _new_bar()
            if not bar.tasks or (bar.tasks[0].description, bar.tasks[0].total or 0) != (step[0], step[2]):
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(step[0], total=step[2] or None)
            bar.update(bar.task_ids[0], completed=step[1], refresh=True)

    def _clear(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _new_bar() -> "Progress":
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bar = progress.Progress(
        progress.SpinnerColumn("line"),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not console.is_interactive,
    )
    bar.start()
    return bar


status_line = ProgressDisplay()
