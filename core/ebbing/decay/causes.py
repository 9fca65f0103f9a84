"""Why a sweep takes a memory."""

from enum import IntEnum


class Cause(IntEnum):
    """Events record the numbers, so they never change. 0 stands for a memory that stays."""

    FADED = 1
    EXPIRED = 2
    STALE = 3
    SUPERSEDED = 4
    REJECTED = 5
    OVER_BUDGET = 6
    SUMMARISED = 7
    FUSED = 8

    @property
    def key(self) -> str:
        return self.name.lower()


def cause_text(code: float) -> str:
    return Cause(int(code)).key.replace("_", " ") if code in list(Cause) else "unknown"
