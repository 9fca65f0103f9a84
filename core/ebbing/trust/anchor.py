"""The chains' heads, noted outside the store, which is how a cut tail or an old copy is recognised.

There is a note for each path at which this account has used the store. One of them is the store's own; it follows
the file to a new path. The others are of copies, whose histories may go their own ways.
"""

import hashlib
import json
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from ebbing import forks, home
from ebbing.model.errors import StoreFileError
from ebbing.model.records import Head

# Syncing on every write would cost most of the write rate.
_SAVE_AFTER_SECONDS = 0.25
_log = logging.getLogger("ebbing")


class Heads(NamedTuple):
    audit: Head
    review: Head


class Place(StrEnum):
    STORE = "store"
    COPY = "copy"  # first used while the store was still in its place
    FORMER = "former"  # the store has moved on from here


class Sighting(NamedTuple):
    heads: Heads
    path: str = ""  # where the file was; the first anchors did not say
    place: Place | None = None

    @property
    def is_vacated(self) -> bool:
        return self.place is Place.STORE and not os.path.lexists(self.path)


class Anchor:
    """It moves only after a commit and only forwards, so a crash never looks like tampering."""

    def __init__(self, folder: Path, store_id: str, store_path: Path) -> None:
        self._store_id, self._store_path = store_id, str(store_path.resolve())
        self.path = folder / f"{store_id}-{hashlib.sha256(os.fsencode(self._store_path)).hexdigest()[:16]}.json"
        self._lock = threading.RLock()
        self._unsaved: Heads | None = None
        self._timer: threading.Timer | None = None
        forks.register(self)

    def known(self) -> list[Heads]:
        """All that the store must contain: the saved heads, this process's newer ones, and those from before a move."""
        unsaved, own = self._unsaved, self._saved()
        sightings = [*([own] if own else []), *self._before_move(own)]
        return [*([unsaved] if unsaved else []), *(sighting.heads for sighting in sightings)]

    def moved_from(self) -> str | None:
        return next((sighting.path for sighting in self._before_move(self._saved())), None)

    def elsewhere(self) -> list[Sighting]:
        """If this file may be a copy, the histories to compare it with. Falling short of them is no failure."""
        own = self._saved()
        if own is None:
            return [] if self._before_move(own) else list(self._others().values())
        is_copy = own.place in (Place.COPY, Place.FORMER)
        return [other for other in self._others().values() if is_copy and other.place is Place.STORE]

    def advance(self, heads: Heads, *, at_once: bool) -> None:
        with self._lock:
            self._unsaved = _latest(heads, self._unsaved or heads)
            if at_once or not (self._timer or self._save_soon()):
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

    @contextmanager
    def around_fork(self) -> Iterator[None]:
        parent = os.getpid()
        self.save()
        yield
        if os.getpid() != parent:
            self._lock, self._timer = threading.RLock(), None

    def _save_soon(self) -> bool:
        # Not a daemon, so that a program that ends without closing the store still saves it.
        timer = threading.Timer(_SAVE_AFTER_SECONDS, self.save)
        timer.daemon = False
        with suppress(RuntimeError):  # Python is shutting down
            timer.start()
            self._timer = timer
        return self._timer is not None

    def _before_move(self, own: Sighting | None) -> list[Sighting]:
        if own and own.place is not Place.FORMER:
            return []
        return [other for other in self._others().values() if other.is_vacated]

    def _write(self, heads: Heads, *, backwards: bool) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self.path.parent / "anchors.lock", mode=0o600):
            saved = None if backwards else self._saved()
            others = {} if saved and saved.place is Place.STORE else self._others()
            stores = {file: other for file, other in others.items() if other.place is Place.STORE}
            place = Place.STORE if all(other.is_vacated for other in stores.values()) else Place.COPY
            # First, so that a crash in between cannot leave two notes that both claim the store.
            for file, other in stores.items() if place is Place.STORE else ():
                _save(file, other._replace(place=Place.FORMER))
            _save(self.path, Sighting(_latest(heads, saved.heads) if saved else heads, self._store_path, place))

    def _saved(self) -> Sighting | None:
        return _load(self.path)

    def _others(self) -> dict[Path, Sighting]:
        others = {}
        for file in self.path.parent.glob(f"{self._store_id}-*.json"):
            with suppress(StoreFileError):  # it is reported where it belongs
                if file != self.path and (sighting := _load(file)):
                    others[file] = sighting
        return others


def _latest(one: Heads, other: Heads) -> Heads:
    return Heads(max(one.audit, other.audit), max(one.review, other.review))


def _save(file: Path, sighting: Sighting) -> None:
    heads = {name: [head.seq, head.link.hex()] for name, head in sighting.heads._asdict().items()}
    home.write_privately(file, json.dumps({"version": 1, **heads, "path": sighting.path, "place": sighting.place}))


def _load(file: Path) -> Sighting | None:
    try:
        return _parsed(home.despite_sharing(file.read_bytes))
    except FileNotFoundError:
        return None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StoreFileError(f"The anchor {file} cannot be read ({error}). Delete it to start a new one.") from error


@lru_cache(maxsize=8)  # every write and recall reads the anchor, which changes a few times a second at most
def _parsed(saved: bytes) -> Sighting:
    document = json.loads(saved)
    heads = Heads(*(Head(int(seq), bytes.fromhex(link)) for seq, link in (document[name] for name in Heads._fields)))
    return Sighting(heads, str(document["path"]), Place(document["place"])) if "path" in document else Sighting(heads)
