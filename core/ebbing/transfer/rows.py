"""Taking another product's rows a batch at a time, and keeping count of those that are left out."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field

from ebbing.engine.engine import Engine
from ebbing.engine.following import binding_erasures
from ebbing.engine.transaction import Writing
from ebbing.formats.foreign import ForeignMemory, Skipped, Source
from ebbing.model.progress import Progress
from ebbing.model.records import Head
from ebbing.trust.ledger import Erased

Batch = list[ForeignMemory | Skipped]

BATCH_ROWS = 2_000
BATCH_CHARACTERS = 4_000_000
SKIPPED_KEPT = 10_000


@dataclass
class Omissions:
    """Only the first are kept, so that a million bad rows take no more memory than good ones. `tell` gets all."""

    tell: Callable[[Skipped], object] | None = None
    first: list[Skipped] = field(default_factory=list)
    count: int = 0

    def add(self, row: Skipped) -> None:
        self.count += 1
        if len(self.first) < SKIPPED_KEPT:
            self.first.append(row)
        if self.tell:
            self.tell(row)


class ErasureWatch:
    """The ledger, read again after any decision, since someone may be erased while a long import runs."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._read_at: Head | None = None
        self._erased: Erased | None = None

    def erased(self, writing: Writing) -> Erased | None:
        """None if nothing ever was."""
        if self._read_at != writing.chain.head:
            ledger = self._engine.ledger
            erased = ledger.erased(binding_erasures(ledger, writing))
            self._read_at = writing.chain.head
            self._erased = erased if erased.ids or erased.texts or erased.names else None
        return self._erased


def in_batches(source: Source, progress: Progress, step: str) -> Generator[Batch]:
    batch: Batch = []
    characters = 0
    progress(step, 0, 0)
    with closing(source.rows()) as rows:
        for done, row in enumerate(rows, 1):
            if isinstance(row, ForeignMemory) and not isinstance(row.text, str):
                row = Skipped(row.where, f"The text must be a string, not {type(row.text).__name__}.")
            batch.append(row)
            characters += len(row.text) if isinstance(row, ForeignMemory) else 0
            if len(batch) == BATCH_ROWS or characters > BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
                progress(step, done, 0)
    if batch:
        yield batch
