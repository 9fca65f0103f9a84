"""Saying that a file is shorter than the store was when this account last saw it, here or at another path."""

import logging
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from ebbing.model.errors import EbbingError
from ebbing.storage import events, header
from ebbing.storage.database import Database
from ebbing.trust.anchor import Anchor

ROLLED_BACK = "is older than, or differs from, the history this account last saw: it was cut or rolled back"


def rollback_advice(anchor: Anchor) -> str:
    """To follow `ROLLED_BACK`, if the store has moved since."""
    if (former := anchor.moved_from()) is None:
        return ""
    seen = f". This store was seen with a longer history at {former}"
    if not header.wal_size(Path(former)):
        return seen
    return f"{seen}, and its log {former}-wal is still there. To get the rest, move the store back and open it once"


def older_copy_note(anchor: Anchor, connection: Connection) -> str:
    """Empty unless this file is a copy that the store has outgrown."""
    length = events.head(connection).seq
    longer = [sighting for sighting in anchor.elsewhere() if sighting.heads.audit.seq > length]
    if not longer:
        return ""
    longest = max(longer, key=lambda sighting: sighting.heads.audit.seq)
    return (
        f"This file is an older copy: the store was seen with a longer history at {longest.path or 'another path'} "
        f"({longest.heads.audit.seq:,} events, against {length:,} here)."
    )


def warn_if_shorter(anchor: Anchor, database: Database) -> None:
    """At opening, because listing and exporting work on any history."""
    with suppress(EbbingError):  # a damaged anchor or file is reported by what needs it
        known = anchor.known()
        with database.read() as connection:
            if not all(events.contains(connection, heads.audit) for heads in known):
                warning = f"{database.path} {ROLLED_BACK}{rollback_advice(anchor)}."
            else:
                warning = older_copy_note(anchor, connection)
        if warning:
            logging.getLogger("ebbing").warning("%s", warning)
