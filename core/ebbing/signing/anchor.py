"""The chains' heads, noted outside the store, which is how a cut tail or an old copy is recognised."""

import hashlib
import json
import logging
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock, FileLock

from ebbing import forks, home
from ebbing.model.errors import StoreFileError, file_errors
from ebbing.model.records import Head

# Syncing on every write would cost most of the write rate.
_SAVE_AFTER_SECONDS = 0.25
_log = logging.getLogger("ebbing")


class Heads(NamedTuple):
    audit: Head
    review: Head


class _Noted(NamedTuple):
    heads: Heads | None = None
    generation: str = ""  # new at each reset, which outdates the heads that any process has yet to save


class Anchor:
    """It moves only after a commit and only forwards, so a crash never looks like tampering."""

    def __init__(self, folder: Path, store_id: str, store_path: Path) -> None:
        place = hashlib.sha256(os.fsencode(store_path.resolve())).hexdigest()[:16]
        self.path = folder / f"{store_id}-{place}.json"
        self._store_id = store_id
        self._lock = threading.RLock()
        self._unsaved = _Noted()
        self._timer: threading.Timer | None = None
        self._warned = self._is_registered = False

    def known(self) -> list[Heads]:
        """All that the store must contain: the saved heads, and this process's newer ones."""
        unsaved, saved = self._unsaved, _load(self.path)
        newer = unsaved.heads if unsaved.generation == saved.generation else None
        return [heads for heads in (newer, saved.heads) if heads]

    def saved(self) -> Heads | None:
        return _load(self.path).heads

    def generation(self) -> str:
        """Ask before reading the heads that will be given to `advance`."""
        return _load(self.path).generation

    def at_other_paths(self) -> dict[Path, Heads]:
        """The same store's other anchors, by their own files."""
        others = {}
        with suppress(OSError):
            for file in self.path.parent.glob(f"{self._store_id}-*.json"):
                with suppress(StoreFileError):  # it is reported where it belongs
                    if file != self.path and (heads := _load(file).heads):
                        others[file] = heads
        return others

    def advance(self, heads: Heads, generation: str = "", *, at_once: bool) -> None:
        if not self._is_registered:  # most anchors are only read
            self._is_registered = True
            forks.register(self)
        with self._lock:
            earlier = self._unsaved.heads if self._unsaved.generation == generation else None
            self._unsaved = _Noted(_latest(heads, earlier), generation)
            if at_once or not (self._timer or self._save_soon()):
                self.save()

    def save(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
                self._timer = None
            heads, generation = self._unsaved
            if heads:
                try:
                    with self._file_lock():
                        if (saved := _load(self.path)).generation == generation:
                            self._write(_Noted(_latest(heads, saved.heads), generation))
                    self._unsaved = _Noted()
                except (OSError, StoreFileError) as error:
                    # The change is committed, so it must not be reported as failed.
                    if not self._warned:  # a read-only home fails every time
                        _log.warning("The anchor %s was not updated: %s", self.path, error)
                    self._warned = True

    def reset(self, heads: Heads | None) -> None:
        with self._lock:
            self._unsaved = _Noted()
            with file_errors(f"The anchor {self.path} cannot be written"), self._file_lock():
                self._write(_Noted(heads, secrets.token_hex(8)))

    def forget(self) -> None:
        """For a file that is about to be replaced on purpose."""
        with file_errors(f"The anchor {self.path} cannot be removed"), suppress(FileNotFoundError):
            self.path.unlink()
            home.sync_folder(self.path.parent)  # or a power cut would bring it back beside the new file

    @contextmanager
    def around_fork(self) -> Iterator[None]:
        parent = os.getpid()
        self.save()
        yield
        if os.getpid() != parent:
            self._lock, self._timer = threading.RLock(), None

    def _save_soon(self) -> bool:
        timer = threading.Timer(_SAVE_AFTER_SECONDS, self.save)
        timer.daemon = False  # so that a program that ends without closing the store still saves it
        with suppress(RuntimeError):  # Python is shutting down
            timer.start()
            self._timer = timer
        return self._timer is not None

    def _file_lock(self) -> BaseFileLock:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        return FileLock(self.path.parent / "anchors.lock", mode=0o600)

    def _write(self, noted: _Noted) -> None:
        heads = [[head.seq, head.link.hex()] for head in noted.heads] if noted.heads else [None, None]
        document = {"version": 1, "generation": noted.generation, **dict(zip(Heads._fields, heads, strict=True))}
        home.write_privately(self.path, json.dumps(document))


def _latest(one: Heads, other: Heads | None) -> Heads:
    return Heads(max(one.audit, other.audit), max(one.review, other.review)) if other else one


def _load(file: Path) -> _Noted:
    try:
        return _parsed(home.retry_if_in_use(file.read_bytes))
    except (OSError, ValueError, KeyError, TypeError) as error:
        # A container's user may have no home that it can enter.
        if isinstance(error, FileNotFoundError) or not os.path.lexists(file):
            return _Noted()
        raise StoreFileError(f"The anchor {file} cannot be read ({error}). Delete it to start a new one.") from error


@lru_cache(maxsize=8)  # every write and recall reads the anchor, which changes a few times a second at most
def _parsed(saved: bytes) -> _Noted:
    document = json.loads(saved)
    pairs, generation = [document[name] for name in Heads._fields], str(document.get("generation", ""))
    if pairs == [None, None]:
        return _Noted(None, generation)
    return _Noted(Heads(*(Head(int(seq), bytes.fromhex(link)) for seq, link in pairs)), generation)
