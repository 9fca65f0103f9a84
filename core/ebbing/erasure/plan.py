"""All that an erasure would do, as a preview shows it. `planner.py` works it out."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ebbing.erasure.matcher import MatchReason
from ebbing.erasure.mention_certainty import Mention
from ebbing.erasure.selector import Selector
from ebbing.erasure.side_records import Fate, SideRecord, SideRecordKind
from ebbing.erasure.undecided import EarlierErasures
from ebbing.model.display import counted, listed, memories_counted
from ebbing.model.errors import InvalidInputError, OutdatedError
from ebbing.model.ids import format_id
from ebbing.model.moments import NEVER
from ebbing.model.requests import Request


@dataclass(frozen=True)
class ErasurePlan:
    """Memories are given by number. It holds no text but the terms of `possible`."""

    selector: Selector
    ids: dict[int, int] = field(default_factory=dict)  # of all below, in the order of the preview
    erased: dict[int, MatchReason] = field(default_factory=dict)
    redacted: dict[int, MatchReason] = field(default_factory=dict)
    spared: dict[int, MatchReason] = field(default_factory=dict)
    held: dict[int, MatchReason] = field(default_factory=dict)  # would go, but for a legal hold
    offered: dict[int, MatchReason] = field(default_factory=dict)
    undecided: dict[int, MatchReason] = field(default_factory=dict)
    possible: dict[int, Mention] = field(default_factory=dict)  # the likeliest first, whatever their fate
    stubs: dict[int, int] = field(default_factory=dict)  # numbers and ids
    sources_erased: list[int] = field(default_factory=list)
    sources_redacted: list[int] = field(default_factory=list)
    notes_erased: list[int] = field(default_factory=list)  # on memories that stay
    side_rows: list[tuple[str, int]] = field(default_factory=list)
    requests: list[int] = field(default_factory=list)  # register entries that lose the name
    requests_kept: list[int] = field(default_factory=list)  # still to be answered, so they keep it
    exports: list[int] = field(default_factory=list)  # noted under a file name that has it
    named_labels: list[int] = field(default_factory=list)  # scopes and agents called after the subject
    restrictions: list[int] = field(default_factory=list)  # those that lose their names, by decision
    identities: list[int] = field(default_factory=list)  # merges and splits that lose the name
    entries: dict[str, SideRecord] = field(default_factory=dict)  # all that is listed besides memories, by id
    moot: set[str] = field(default_factory=set)  # entries that another choice has taken off the list
    newest: int = 0
    earlier: EarlierErasures = field(default_factory=EarlierErasures)  # the steps of this erasure so far
    prefix: str = ""  # of the entries' ids, as the officer sees them

    @property
    def chosen(self) -> dict[str, str]:
        """The fates that the officer chose for this store's entries."""
        split = ((id_.rpartition("/"), fate) for id_, fate in self.selector.choices.entries.items())
        return {id_: fate for (store, slash, id_), fate in split if store + slash == self.prefix}

    def entries_of(self, kind: SideRecordKind, *fates: Fate) -> list[int]:
        return [entry.number for entry in self.entries.values() if entry.kind is kind and entry.fate in fates]

    @property
    def organisation(self) -> list[int]:
        """Its details lose the name, as of a data protection officer who has left."""
        return self.entries_of(SideRecordKind.ORGANISATION, Fate.REDACTED, Fate.ERASED)

    @property
    def entries_kept(self) -> int:
        """Those that go on naming the subject. A hold that keeps memories is told of anyway."""
        kept = (Fate.SPARED,) if self.held else (Fate.SPARED, Fate.HELD)
        return sum(entry.fate in kept and not entry.is_possible for entry in self.entries.values())

    @property
    def undecided_entries(self) -> list[str]:
        return [id_ for id_, entry in self.entries.items() if entry.fate is Fate.POSSIBLE]

    @property
    def has_matches(self) -> bool:
        """Whether anything is or may be theirs."""
        return bool(self.is_theirs or self.spared or any(self.mention_counts.values()))

    @property
    def is_theirs(self) -> bool:
        """Whether it takes or holds anything that agents wrote or were given about the subject."""
        return bool(self.found or self.stubs or self.sources_erased or self.sources_redacted or self.side_rows)

    @property
    def derived(self) -> int:
        return sum(why is MatchReason.DERIVED for why in self.erased.values())

    @property
    def touched(self) -> dict[int, int]:
        """The ids, by number, of the memories that are erased or redacted."""
        return {number: self.ids[number] for number in (*self.erased, *self.redacted)}

    @property
    def found(self) -> int:
        return len(self.erased) + len(self.redacted) + len(self.held)

    @property
    def is_empty(self) -> bool:
        return not (self.erased or self.redacted or self.held or self._others())

    @property
    def by_fate(self) -> dict[Fate, dict[int, MatchReason]]:
        parts = (self.erased, self.redacted, self.held, self.spared, self.offered, self.undecided)
        return dict(zip(Fate, parts, strict=True))

    @property
    def mention_counts(self) -> dict[str, int]:
        """How many possible mentions are taken, judged to be someone else's, and undecided."""
        fates = [entry.fate for entry in self.entries.values() if entry.is_possible]
        spared = len(self.possible.keys() & self.spared.keys()) + fates.count(Fate.SPARED)
        undecided = len(self.undecided) + fates.count(Fate.POSSIBLE)
        return {"taken": len(self.possible) + len(fates) - spared - undecided, "spared": spared, "undecided": undecided}

    def reason(self, number: int) -> str:
        """Why it is listed, in plain words."""
        return self.possible[number].why if number in self.possible else self.why(number)

    def fate(self, number: int) -> Fate:
        return next(fate for fate, part in self.by_fate.items() if number in part)

    def why(self, number: int) -> MatchReason:
        return self.by_fate[self.fate(number)][number]

    @property
    def summary(self) -> str:
        where = f"the scope {self.selector.within}" if self.selector.within else "any scope"
        left = self.mention_counts["undecided"]
        undecided = f"{counted(left, 'possible mention')} must be decided before it is complete."
        if self.is_empty and left:
            return f"Nothing in {where} is certainly theirs. {undecided}"
        if self.is_empty:
            return "All that matches is unticked." if self.spared else f"Nothing in {where} matches."
        taken = memories_counted(len(self.erased)) + (f" ({self.derived:,} of them derived)" if self.derived else "")
        sentences = [f"This would erase {listed([taken, *self._others()])}, with all revisions."]
        for part, sentence in (
            (self.redacted, "It redacts {}."),
            (self.spared, "It spares {}."),
            (self.held, "A legal hold keeps {} until it is released."),
            (self.offered, "It leaves {} from runs that had recalled them."),
        ):
            sentences += [sentence.format(memories_counted(len(part)))] if part else []
        return " ".join([*sentences, undecided] if left else sentences)

    def answers(self, request: Request) -> bool:
        """Whether this erasure leaves nothing of the request to do."""
        selector = self.selector
        wide_enough = selector.within in (None, request.scope)
        every_name = all(map(selector.is_theirs, request.names))
        found, undecided = self.has_matches, bool(self.mention_counts["undecided"])
        if selector.written_by != NEVER:
            # A replay follows the erasure, since an older file lacks the officer's choices and other stores' receipts.
            if fate := selector.choices.entries.get(SideRecordKind.REQUEST.id(request.number)):
                return fate != Fate.HELD and request.kind.can_erase
            found = True
        return wide_enough and every_name and request.is_closed_by_erasure(found=found, undecided=undecided)

    def _others(self) -> list[str]:
        counts = (
            ("text in ", len(self.sources_erased) + len(self.sources_redacted), "source", ""),
            ("", len(self.notes_erased), "review note", ""),
            ("", len(self.side_rows), "log entry", "log entries"),
            ("the tags of ", len(self.stubs), "swept memory", "swept memories"),
            ("the name in ", len(self.requests) + len(self.exports), "register entry", "register entries"),
            ("the name in ", len(self.entries_of(SideRecordKind.NOTE, Fate.REDACTED)), "review note", ""),
            ("the name in ", len(self.entries_of(SideRecordKind.LOG, Fate.REDACTED)), "log entry", "log entries"),
            ("the name in ", len(self.organisation), "record of the organisation's details", ""),
            ("the name in ", len(self.restrictions), "restriction", ""),
            ("the name of ", len(self.entries_of(SideRecordKind.SCOPE, Fate.ERASED)), "scope", ""),
            ("the name of ", len(self.entries_of(SideRecordKind.AGENT, Fate.ERASED)), "agent", ""),
            ("the name in ", len(self.identities), "merge or split", "merges or splits"),
        )
        return [lead + counted(count, one, many) for lead, count, one, many in counts if count]


def check_choices(selector: Selector, plans: Iterable[ErasurePlan]) -> None:
    """A mistyped id must not let through the erasure of what was meant to stay."""
    plans = list(plans)
    entries = {plan.prefix + id_ for plan in plans for id_ in (*plan.entries, *plan.moot)}
    for entry in sorted(selector.choices.entries.keys() - entries):
        raise InvalidInputError(f"The entry {entry} is not in this erasure's preview. Nothing was erased.")
    listed = {id_ for plan in plans for id_ in plan.ids.values()}
    for id_ in sorted({*selector.choices.spared, *selector.choices.redacted, *selector.choices.added} - listed):
        raise InvalidInputError(f"Memory {format_id(id_)} is not in this erasure's preview. Nothing was erased.")


def preview_outdated(unseen: str) -> OutdatedError:
    return OutdatedError(
        f"{unseen} that the preview did not show would now be erased too. Nothing was erased; preview again."
    )
