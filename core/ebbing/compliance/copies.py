"""Noting exports, so that an erasure can say whom to notify."""

from pathlib import Path

from ebbing.engine.engine import Engine
from ebbing.engine.papers import EXPORT, save_paper
from ebbing.model.terms import Action
from ebbing.storage import labels
from ebbing.storage.queries import next_number


def note_export(engine: Engine, path: Path, scope: str | None, reviewer: str | None = None) -> None:
    """Call it before the file appears. Without a reviewer, or a review key, the write key signs the note."""
    with engine.write() as writing:
        body = {
            "path": str(path.absolute()).encode(errors="replace").decode(),
            "at": writing.now,
            "scope": None if scope is None else labels.find(writing.connection, scope) or 0,
            "newest": next_number(writing.connection, "memories") - 1,
        }
        save_paper(writing, Action.EXPORTED, EXPORT, body, reviewer if writing.may(Action.EXPORTED) else None)
