"""Reading entries. Nothing is cached, so an erasure or a rejection holds from the next call."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import islice

from ebbing.agent import Agent, author_of
from ebbing.engine.describing import describe
from ebbing.engine.integrity import intact
from ebbing.engine.transaction import Reading, Writing
from ebbing.integrations._sifting import Where, pages, sifted
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import parse_id
from ebbing.model.memory import Hit, Memory
from ebbing.model.moments import NEVER, SECOND, Moment
from ebbing.model.records import Record
from ebbing.model.terms import Action, Integrity, Status
from ebbing.recall.ranking import MAX_HITS
from ebbing.remembering.entry import Entry, Path, entry_key, entry_of, folder_key, siblings_of
from ebbing.runs.run import current_run
from ebbing.storage import entries, memories

Wanted = Callable[[Entry], bool]


class EntryReader:
    """One framework's entries in one agent's scope. Looking tells the agent nothing until `hand_over`."""

    def __init__(self, agent: Agent, format_: str, kind: str = "note") -> None:
        self._author = author_of(agent)
        self.engine, self.scope, self.format, self.kind = self._author.engine, self._author.scope, format_, kind
        # Asking by key is not recalling by likeness, so fading does not hide an entry from it.
        self._served: tuple[Status, ...] = (Status.ACTIVE, Status.FADED)
        if kind == "working":  # as in a run, what the gate quarantined stays in its own conversation
            self._served += (Status.QUARANTINED,)

    def get(self, path: Path, *, expired: bool = False) -> Entry | None:
        with self.engine.read() as reading:
            found = self.verified(reading, self._current(reading, self.key(path), expired), expired)
            return next((entry for entry in found if entry.path == path), None)

    def listed(
        self,
        folder: Path = (),
        wanted: Wanted | None = None,
        *,
        where: Where | None = None,
        limit: int | None = None,
        offset: int = 0,
        expired: bool = False,
    ) -> list[Entry]:
        """All under the folder, the last written first. `where` tests a value, at far less cost than `wanted`."""
        end = None if limit is None else checked_count(offset, "offset") + checked_count(limit, "limit")
        with self.engine.read() as reading:
            found = self.verified(reading, self._newest(reading, self.prefix(folder), expired), expired, where)
            inside = (entry for entry in found if entry.path[: len(folder)] == folder)
            return list(islice(filter(wanted, inside), offset, end))

    def recall(
        self, folder: Path, query: str, where: Where | None, limit: int, least: float = 0, *, selective: bool = True
    ) -> list[Entry]:
        """The agent's own recall, among the entries under the folder. It reinforces and hands over what it finds.

        A filter that is not `selective`, since nearly all of the folder passes it, is tested only on the best matches.
        """
        with self.engine.read() as reading:
            numbers = self._current(reading, self.prefix(folder), False)
            numbers = list(sifted(reading, numbers, self.kind, where)) if selective else numbers
        if not (checked_count(limit, "limit") and numbers):
            return []
        seen: dict[str, Entry] = {}

        def is_wanted(memory: Memory) -> bool:
            with self.engine.database.read() as connection:
                records = memories.load(connection, memories.numbers_of(connection, [parse_id(memory.id)]).values())
            entry = self._entry(records[0], memory) if records else None
            if entry and entry.path[: len(folder)] == folder and (where is None or where(entry.value)):
                seen[memory.id] = entry
            return memory.id in seen

        run, most = current_run(self._author), min(limit, MAX_HITS)
        hits = self._author.recall(
            query,
            most,
            run,
            reinforce=True,
            include_faded=False,
            among=numbers,
            wanted=is_wanted,
            least_relevance=least,
        )
        return [replace(seen[hit.id], score=hit.relevance) for hit in hits]

    def written(self, path: Path, wanted: Wanted, *, is_folder: bool = True) -> list[Path]:
        """For deleting: the keys of what is withheld too, which a person could otherwise bring back into use."""
        with self.engine.read() as reading:
            start = self.prefix(path) if is_folder else self.key(path)
            records = memories.load(reading.connection, self._current(reading, start, True))
            found = map(self._entry, records, describe(reading, records))
            return list(dict.fromkeys(entry.path for entry in found if entry and wanted(entry)))

    def history(self, path: Path) -> list[Entry]:
        """The values that a key had in use, oldest first. Empty once it has been deleted."""
        with self.engine.read() as reading:
            if not (now := self.get(path, expired=True)):
                return []
            records = intact(reading, memories.load(reading.connection, self._versions(reading, self.key(path))))
            described = zip(records, describe(reading, records), strict=True)
            found = (self._entry(record, memory) for record, memory in described if memory.status is Status.SUPERSEDED)
            earlier = [entry for entry in found if entry and entry.path == path]
        return [*sorted(earlier, key=lambda entry: entry.record.number), now]

    def folders(self) -> list[Path]:
        """Each that directly holds an entry."""
        with self.engine.read() as reading:
            root = start = self.prefix(())
            found: list[Path] = []
            while key := entries.first_key(reading.connection, root, reading.now, start):
                numbers = self._newest(reading, siblings_of(key), False)
                found += (entry.path[:-1] for entry in islice(self.verified(reading, numbers), 1))
                start = max(siblings_of(key) + b"\xff" * len(key), key + b"\0")
            return found

    def hand_over(self, found: Iterable[Entry], *, reinforce: bool, renew: bool = False) -> list[Entry]:
        """Note that the agent now knows these, so that what it writes next is no more trusted than they are."""
        found, run = list(found), current_run(self._author)
        renewed = [entry for entry in found if renew and entry.ttl_minutes]
        if not (renewed or (found and reinforce)):
            self._author.note_given([entry.memory for entry in found], run)
            return found
        with self.together() as writing:
            self._renew(writing, renewed)
            if reinforce:
                hits = self._author.hand_over((Hit(entry.memory, 1.0, 1.0) for entry in found), run, reinforcing=True)
                still_there = {hit.id for hit in hits}
                return [entry for entry in found if entry.memory.id in still_there]
        return self.hand_over(found, reinforce=False)

    def read(self, path: Path, *, renew: bool = False, shown: str = "") -> Entry | None:
        """A read by key for the agent: it reinforces the entry, and is logged as a hit or as a miss."""
        found = self.get(path)
        given = self.hand_over([found] if found else [], reinforce=True, renew=renew)
        if not given:
            self.log_miss(path, shown=shown)
        return given[0] if given else None

    def log_miss(self, path: Path, *, is_folder: bool = False, shown: str = "", reason: str = "") -> None:
        """`shown` is the key as the program knows it. Without a `reason`, it is looked up."""
        with self.engine.read() as reading:
            asked = self._author._asked(reading, shown or "/".join(path), current_run(self._author))
        asked.log_if_free(self.engine, [])

    def together(self) -> AbstractContextManager[Writing]:
        """All that is done inside happens at once or, after an error, not at all."""
        return self.engine.write()

    def key(self, path: Path) -> bytes:
        return entry_key(self.scope, self.format, path)

    def prefix(self, folder: Path) -> bytes:
        return folder_key(self.scope, self.format, folder)

    def _versions(self, reading: Reading, prefix: bytes) -> list[int]:
        return entries.versions(reading.connection, prefix)

    def _current(self, reading: Reading, prefix: bytes, expired: bool) -> list[int]:
        return entries.current(reading.connection, prefix, -NEVER if expired else reading.now)

    def _newest(self, reading: Reading, prefix: bytes, expired: bool) -> Iterable[int]:
        return entries.newest(reading.connection, self.scope, prefix, -NEVER if expired else reading.now)

    def verified(
        self, reading: Reading, numbers: Iterable[int], expired: bool = False, where: Where | None = None
    ) -> Iterator[Entry]:
        """Verified as they are asked for. Of two values for one key, the newer that may be served."""
        served, seen = (*self._served, Status.EXPIRED) if expired else self._served, set()
        for page in pages(sifted(reading, numbers, self.kind, where)):
            records = memories.load(reading.connection, page)
            for record, memory in zip(records, describe(reading, records), strict=True):
                sound = record.scope == self.scope and memory.integrity is Integrity.VERIFIED
                if sound and memory.status in served and record.fingerprint not in seen:
                    seen.add(record.fingerprint)
                    if (entry := self._entry(record, memory)) and (where is None or where(entry.value)):
                        yield entry

    def _entry(self, record: Record, memory: Memory) -> Entry | None:
        return entry_of(record, memory)

    def _renew(self, writing: Writing, due: list[Entry]) -> None:
        terms = {entry.record.id: entry.ttl_minutes or 0 for entry in due}
        for record in intact(writing, writing.records(terms)):
            expires = writing.policy.rule(record.kind).expiry(record.created, after(writing.now, terms[record.id]))
            # A person's signature covers the expiry that they saw.
            if writing.now < record.expires < expires and not writing.chain.ever_about(record.id):
                entries.set_expiry(writing.connection, record.number, expires)
                writing.seal(Action.RENEWED, replace(record, expires=expires), actor=self._author.writer.name)


def after(now: Moment, minutes: float) -> Moment:
    return now + round(min(minutes * 60 * SECOND, NEVER))


def checked_count(count: object, name: str) -> int:
    if type(count) is not int or count < 0:
        raise InvalidInputError(f"{name} must be a whole number, 0 or more.")
    return count
