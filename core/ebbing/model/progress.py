"""How long work reports on itself."""

from collections.abc import Callable
from dataclasses import dataclass

# Called with what is happening, how much is done and the total (0 if unknown). Raising cancels the work.
Progress = Callable[[str, int, int], None]


def no_progress(step: str, done: int, total: int) -> None:
    """For callers who do not watch."""


@dataclass(frozen=True)
class Skipped:
    """A row of an input that could not be read."""

    where: str
    reason: str
