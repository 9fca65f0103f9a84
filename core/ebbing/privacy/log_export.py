"""The audit log as CSV. It quotes no memory and no reason, so that an erasure leaves nothing behind in it."""

from collections.abc import Iterator
from pathlib import Path

from ebbing.engine.engine import Engine
from ebbing.model.columns import Ints
from ebbing.model.ids import format_id
from ebbing.model.moments import moment_iso
from ebbing.model.progress import Progress, no_progress
from ebbing.output_files import replacing, write_table
from ebbing.queries.audit_log import EventFilter, filtered_seqs, log_entries

HEADINGS = ("event", "time", "what", "who", "memory", "decision", "detail", "signature")
_BATCH = 5_000


def export_log(engine: Engine, wanted: EventFilter, path: Path, progress: Progress = no_progress) -> int:
    """Oldest first. Returns how many events that is."""
    with engine.browse() as tx:
        seqs = filtered_seqs(tx, wanted)[::-1]
    with replacing(path) as file:
        write_table(file, HEADINGS, _rows(engine, seqs, progress))
    return len(seqs)


def _rows(engine: Engine, seqs: Ints, progress: Progress) -> Iterator[tuple[str, ...]]:
    for start in range(0, len(seqs), _BATCH):
        progress("Exporting events", start, len(seqs))
        batch = seqs[start : start + _BATCH].tolist()
        with engine.browse() as tx:  # one long read would keep an erasure from completing
            found = tx.tables.events.numbered(batch)
            entries = log_entries(tx, found, quoting=False)
        rows = {
            event.seq: (
                moment_iso(event.at),
                entry.what,
                entry.who,
                format_id(event.memory_id) if event.memory_id else "",
                str(event.decision or ""),
                entry.about,
                entry.integrity.value,
            )
            for event, entry in zip(found, entries, strict=True)
        }
        yield from ((str(seq), *rows.get(seq, ("", "", "", "", "", "", "missing"))) for seq in batch)
