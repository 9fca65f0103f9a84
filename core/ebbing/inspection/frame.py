"""A store as seen through one scope, one filter and one date."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ebbing.decay.standing import STATUS_CODE, Bools
from ebbing.inspection.filters import Filter, Term
from ebbing.inspection.snapshot import Snapshot
from ebbing.model.columns import Table
from ebbing.model.moments import DAY, NEVER, Moment
from ebbing.model.terms import Layer, Origin, Status

_FORECAST = 120 * DAY
_LONGEST_PAST = 7_300 * DAY
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

# Answers the parts of a filter that need text, and so the file: its words, or one free-text term.
Lookup = Callable[[tuple[str, ...] | Term], Bools]


@dataclass(frozen=True)
class Lens:
    scope: str | None = None
    filter: Filter = field(default_factory=Filter)
    at: Moment | None = None  # None is the present


class Frame:
    """Every count and every list comes from `matching`, so a number always equals the list it leads to."""

    def __init__(self, snapshot: Snapshot, lens: Lens, now: Moment, lookup: Lookup) -> None:
        self.snapshot = snapshot
        self.lens = lens
        self.now = now
        self.at = now if lens.at is None else lens.at
        self.standing = snapshot.timeline.standing(self.at, present=lens.at is None)
        self._until = NEVER if lens.at is None else lens.at
        self._lookup = lookup

    def on(self, at: Moment) -> "Frame":
        return Frame(self.snapshot, Lens(self.lens.scope, self.lens.filter, at), self.now, self._lookup)

    def prepare(self) -> None:
        """Work out now, on this thread, what drawing a row will need."""
        _ = self.shown, self.fades, self.recalls, self.span, self.standing.long_term

    @cached_property
    def span(self) -> tuple[Moment, Moment]:
        """The dates worth looking at: from before the first memory until most of today's have faded."""
        first = int(self.snapshot.timeline.created.min(initial=self.now))
        return max(min(first - DAY, self.now - 14 * DAY), self.now - _LONGEST_PAST), self.now + _FORECAST

    @cached_property
    def shown(self) -> Bools:
        return self.matching(self.lens.filter)

    @cached_property
    def recalls(self) -> Table:
        return self.snapshot.timeline.recall_counts(self._until)

    @cached_property
    def fades(self) -> Table:
        """When each active memory fades, if that comes before it expires; otherwise NEVER."""
        standing = self.standing
        return np.where(standing.has(Status.ACTIVE) & (standing.fades < standing.expires), standing.fades, NEVER)

    def matching(self, wanted: Filter) -> Bools:
        chosen = self._existing.copy()
        if wanted.words:
            chosen &= self._lookup(wanted.words)
        for term in wanted.terms:
            chosen &= self.holds(term)
        return chosen

    def within_shown(self, narrowing: Filter) -> Bools:
        chosen = self.shown.copy()
        for term in narrowing.terms:
            chosen &= self.holds(term)
        return chosen

    def holds(self, term: Term) -> Bools:
        snapshot, standing = self.snapshot, self.standing
        match term.key:
            case "tier":
                return snapshot.of_tiers(term.choices)
            case "kind":
                return snapshot.of_kinds(term.choices)
            case "status":
                return np.isin(standing.status, [STATUS_CODE[Status(status)] for status in term.choices])
            case "layer":
                return _either(standing.long_term, Layer.LONG in term.choices, Layer.SHORT in term.choices)
            case "origin":
                return _either(snapshot.trusted, Origin.TRUSTED in term.choices, Origin.UNTRUSTED in term.choices)
            case "is":
                return standing.keep
            case "fades":
                return _compared(np.where(self.fades == NEVER, np.nan, (self.fades - self.at) / DAY), term)
            case "strength":
                return _compared(standing.strength, term)
            case "importance":
                return _compared(standing.importance, term)
            case "recalls":
                return _compared(self.recalls, term)
        return self._lookup(term)

    @cached_property
    def _existing(self) -> Bools:
        return self.snapshot.in_scope(self.lens.scope) & (self.snapshot.timeline.created <= self._until)


def _compared(values: Table, term: Term) -> Bools:
    result: Bools = _COMPARE[term.operator](values, term.number)
    return result


def _either(flag: Bools, when_set: bool, when_clear: bool) -> Bools:
    return np.where(flag, when_set, when_clear)
