"""The chains' heads, noted outside the store, which is how a cut tail or an old copy is recognised."""

import hashlib
import json
import logging
import os
import threading
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from ebbing import home
from ebbing.model.errors import StoreFileError
from ebbing.model.records import Head

# Syncing on every write would cost most of the write rate.
_SAVE_AFTER_SECONDS = 1.0
_log = logging.getLogger("ebbing")


class Heads(NamedTuple):
    audit: Head
    review: Head


class Anchor:
    """It moves only after a commit and only forwards, so a crash never looks like tampering."""

    def __init__(self, folder: Path, store_id: str, store_path: Path) -> None:
        place = hashlib.sha256(os.fsencode(store_path.resolve())).hexdigest()[:16]
        self.path = folder / f"{store_id}-{place}.json"
        self._lock = threading.Lock()
        self._unsaved: Heads | None = None
        self._timer: threading.Timer | None = None

    def known(self) -> list[Heads]:
        """All that the store must contain: the saved heads, and this process's newer ones."""
        return [heads for heads in (self._unsaved, self._saved()) if heads]

    def advance(self, heads: Heads, *, at_once: bool) -> None:
        with self._lock:
            self._unsaved = heads
            if not at_once and self._timer is None:
                self._timer = threading.Timer(_SAVE_AFTER_SECONDS, self.save)
                self._timer.daemon = True
                self._timer.start()
        if at_once:
            self.save()

    def save(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
                self._timer = None
            if self._unsaved:
                try:
                    self._write(self._unsaved, backwards=False)
                    self._unsaved = None
                except (OSError, StoreFileError) as error:
                    # The change is committed, so it must not be reported as failed.
                    _log.warning("The anchor %s was not updated: %s", self.path, error)

    def reset(self, heads: Heads) -> None:
        with self._lock:
            self._unsaved = None
            try:
                self._write(heads, backwards=True)
            except OSError as error:
                raise StoreFileError(f"The anchor {self.path} cannot be written: {error.strerror}.") from error

    def forget(self) -> None:
        """For a file that is about to be replaced on purpose."""
        try:
            self.path.unlink(missing_ok=True)
        except OSError as error:
            raise StoreFileError(f"The anchor {self.path} cannot be removed: {error.strerror}.") from error

    def _write(self, heads: Heads, *, backwards: bool) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self.path.parent / "anchors.lock", mode=0o600):
            saved = None if backwards else self._saved()
            if saved:
                heads = Heads(max(heads.audit, saved.audit), max(heads.review, saved.review))
            document = {name: [head.seq, head.link.hex()] for name, head in heads._asdict().items()}
            home.write_privately(self.path, json.dumps({"version": 1, **document}))

    def _saved(self) -> Heads | None:
        try:
            return _parsed(home.despite_sharing(self.path.read_bytes))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise StoreFileError(
                f"The anchor {self.path} cannot be read ({error}). Delete it to start a new one."
            ) from error


@lru_cache(maxsize=8)  # every write and recall reads the anchor, which changes about once a second
def _parsed(saved: bytes) -> Heads:
    document = json.loads(saved)
    return Heads(*(Head(int(seq), bytes.fromhex(link)) for seq, link in (document[name] for name in Heads._fields)))
