"""A throwaway store with another product's rows. None is masked, merged or made to wait, and each keeps its times."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Never

from ebbing.decay.importance import IMPLIES_KEEP_FROM, UNIMPORTANT_UNDER
from ebbing.engine.creation import create_throwaway
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import UnsignedTransaction, WriteTransaction
from ebbing.external.source import DEFAULT_SCOPE, Batch, ExternalMemory, ExternalSource, SkippedRows, shown_id
from ebbing.model.display import counted, upper_first
from ebbing.model.enums import Action, Tier
from ebbing.model.errors import InvalidInputError, StoreFileError
from ebbing.model.memory import IMPORTANCE_ASSUMED, TIME_ASSUMED
from ebbing.model.moments import SECOND, Clock, to_moment
from ebbing.model.progress import Skipped
from ebbing.model.records import Record, Revision
from ebbing.storage.database import open_database
from ebbing.write.draft import Draft

_TIERS = {
    "note": Tier.SEMANTIC,
    "fact": Tier.SEMANTIC,
    "relation": Tier.SEMANTIC,
    "episode": Tier.EPISODIC,
    "procedure": Tier.PROCEDURAL,
}
_MOST_RECALLS = 2**31
_WARNINGS_SHOWN = 3


@dataclass
class CopyStats:
    is_whole: bool = False
    memories: int = 0
    without_time: int = 0
    without_importance: int = 0
    with_last_use: int = 0
    skipped: SkippedRows = field(default_factory=SkippedRows)
    warnings: SkippedRows = field(default_factory=SkippedRows)  # rows that were copied without one of their values

    @property
    def warning(self) -> str:
        first = " ".join(f"{upper_first(row.where)}: {row.reason}" for row in self.warnings.first[:_WARNINGS_SHOWN])
        return first and f"{counted(self.warnings.count, 'row has', 'rows have')} an unreadable value. {first}"

    @property
    def assumptions(self) -> list[str]:
        """What the curves rest on besides the store's own numbers."""
        said = []
        if self.without_importance:
            said.append(f"{self._share(self.without_importance)} no importance, so it is estimated from the wording.")
        if self.without_time:
            said.append(f"{self._share(self.without_time)} no date, so decay starts when the store is opened.")
        if self.with_last_use:
            said.append("Decay counts from a memory's last use. The store keeps no dates of earlier uses.")
        elif self.without_time < self.memories:
            said.append("The store records no dates of use, so decay counts from the day of writing.")
        curve = f"Strength follows Ebbing's default curve, which stays level from importance {IMPLIES_KEEP_FROM}."
        return [*said, f"{curve} The store itself may serve a memory at any strength."]

    def _share(self, count: int) -> str:
        if count == self.memories:
            return "Memories have"
        return f"{count:,} of {self.memories:,} memories {'has' if count == 1 else 'have'}"


class MirrorEngine(Engine):
    """It refuses changes and shows nothing as signed. Its keys stay in memory."""

    _read_transaction = UnsignedTransaction

    def __init__(self, source: ExternalSource, folder: Path, copied: CopyStats, clock: Clock) -> None:
        self.opened = to_moment(clock())
        self.copied = copied
        self._source = source
        self._last_twin: dict[int, int] = {}
        vault = create_throwaway(path := folder / "copy.ebbing", self.opened, _policy())
        super().__init__(open_database(path), vault, folder, clock)

    @contextmanager
    def write(self, **_: object) -> Iterator[Never]:
        raise StoreFileError(f"The {self._source.title} is open read-only. Import it to govern its memories.")

    def add(self, batch: Batch) -> None:
        with super().write() as tx, tx.in_bulk():
            ids = [shown_id(self._source, row) if isinstance(row, ExternalMemory) else 0 for row in batch]
            taken = set(tx.tables.memories.numbers_of(ids))
            for row, id_ in zip(batch, ids, strict=True):
                if isinstance(row, Skipped):
                    self.copied.skipped.add(row)
                    continue
                try:
                    draft = _draft(row)
                except InvalidInputError as error:
                    self.copied.skipped.add(Skipped(row.where, str(error)))
                    continue
                if id_ in taken:
                    self._last_twin[id_] = self._last_twin.get(id_, id_) + 1
                taken.add(id_)
                self._insert(tx, row, self._record(row, draft, self._last_twin.get(id_, id_)))

    def _record(self, row: ExternalMemory, draft: Draft, id_: int) -> Record:
        dated = row.created or row.last_access
        created = to_moment(dated) if dated else self.opened
        # Some stores stamp the last use a moment after the write, before there has been any.
        touched = max(created, to_moment(row.last_access)) if row.last_access else created
        touched = created if touched - created < SECOND and not row.recalls else touched
        record = Record(
            number=self.copied.memories + 1,
            id=id_,
            scope=DEFAULT_SCOPE,
            kind=draft.kind,
            trusted=0,
            created=created,
            expires=draft.expires,
            run="",
            request="",
            importance=draft.importance,
            keep=0,
            touched=touched,
            recalls=min(max(row.recalls or 0, int(touched > created)), _MOST_RECALLS),
            stored_tally="",
            likeness=b"",
            salt=b"",
            fingerprint=b"",
            subjects=draft.subjects,
            parents=(),
            recalled=(),
            replaces=(),
            revisions=(Revision(1, created, self._source.name, draft.text, draft.fields, "", "", ()),),
        )
        if row.importance is None and record.importance < UNIMPORTANT_UNDER:
            record = record.with_tally(guessed=1)
        return record.with_tally(superseded_by=id_) if row.superseded else record

    def _insert(self, tx: WriteTransaction, row: ExternalMemory, record: Record) -> None:
        tx.now = record.created
        tx.add(Action.WRITTEN, record, actor="")
        if used := record.touched > record.created:
            tx.now = record.touched
            tx.seal(Action.RECALLED, record)
        self.copied.memories += 1
        self.copied.without_time += row.created is None and row.last_access is None
        self.copied.without_importance += row.importance is None
        self.copied.with_last_use += used
        if row.warning:
            self.copied.warnings.add(Skipped(row.where, row.warning))


def _policy() -> str:
    """As in a store of our own, age alone fades nothing, and neither does a guessed importance."""
    kinds = (f'[kinds.{kind}]\ntier = "{tier}"\nfades = "if_unimportant"\n' for kind, tier in _TIERS.items())
    return "\n".join(['name = "none"\nowner = "nobody"\n[erasure]\nby = "subject"\ntag_required = false\n', *kinds])


def _draft(row: ExternalMemory) -> Draft:
    fields: dict[str, object] = {**(row.relation or {}), "place": row.where, "with": row.extra}
    fields |= {TIME_ASSUMED: row.created is None, IMPORTANCE_ASSUMED: row.importance is None}
    return Draft.checked(
        row.text,
        kind="relation" if row.relation else row.kind if row.kind in _TIERS else "note",
        importance=row.importance,
        subjects=row.owners,
        expires=row.expires,
        fields={name: value for name, value in fields.items() if value},
    )
