"""How some memories would stand on one date, in a few bytes each: a window holds several of these for a million."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ebbing.decay.budget import Cause, cause_text
from ebbing.decay.status import STATUSES
from ebbing.model.columns import Bools, Ints
from ebbing.model.enums import Status
from ebbing.model.moments import Moment
from ebbing.retention.candidates import Choice

Codes = NDArray[np.uint8]


class Place(IntEnum):
    """Where a memory is. Those in a layer are active."""

    UNWRITTEN = 0
    LONG = 1
    SHORT = 2
    WITHHELD = 3
    DELETED = 4


@dataclass(frozen=True)
class Projection:
    at: Moment
    places: Codes  # a memory that is not looked at counts as unwritten
    statuses: Codes
    causes: Codes
    percent_important: Codes
    expires: Ints
    counts: tuple[int, int]  # stored and active

    @classmethod
    def of(cls, choice: Choice, shown: Bools) -> Self:
        standing = choice.standing
        tests = (~(choice.existing & shown), choice.causes != 0, ~standing.has(Status.ACTIVE), standing.long_term)
        codes = np.array([Place.UNWRITTEN, Place.DELETED, Place.WITHHELD, Place.LONG], np.uint8)
        places = np.select(tests, list(codes), np.uint8(Place.SHORT))
        importance = np.nan_to_num(100 * standing.importance, copy=False).astype(np.uint8)
        counts = stored_and_active(choice, shown)
        return cls(standing.at, places, standing.status, choice.causes, importance, standing.expires, counts)

    @property
    def active(self) -> Bools:
        return np.equal(self.places, np.uint8(Place.LONG)) | np.equal(self.places, np.uint8(Place.SHORT))

    @property
    def deleted(self) -> Bools:
        return np.equal(self.places, np.uint8(Place.DELETED))

    def fate(self, row: int) -> str:
        if self.places[row] == Place.UNWRITTEN:
            return "unwritten"
        if cause := self.causes[row]:
            return "summarised" if cause == Cause.SUMMARISED else f"{cause_text(cause)}, deleted"
        return STATUSES[int(self.statuses[row])]

    def lost_under(self, other: "Projection") -> Bools:
        """Active here and not there, or deleted there and not here."""
        return (self.active & ~other.active) | (other.deleted & ~self.deleted)

    def flows_to(self, later: "Projection") -> Ints:
        """How many go from each place (the rows) to each (the columns)."""
        flows = np.bincount(self.places * len(Place) + later.places, minlength=len(Place) ** 2)
        flows[0] = 0
        return flows.reshape(len(Place), len(Place))


def stored_and_active(choice: Choice, shown: Bools) -> tuple[int, int]:
    """With the summaries that the sweep would write."""
    summaries = len(choice.merges) if shown.all() else sum(bool(shown[rows].any()) for rows in choice.merges)
    stored = choice.stored & shown
    active = stored & choice.standing.has(Status.ACTIVE)
    return int(np.count_nonzero(stored)) + summaries, int(np.count_nonzero(active)) + summaries
