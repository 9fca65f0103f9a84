"""The paths at which this account has met a store, and which of them are copies.

A copy has the same bytes as its original, so only the surroundings can tell them apart: a file that turns up while
the store is still in its place is a copy. The ledger names a file by its id here, since a path can be personal data.
"""

import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from pathlib import Path

from filelock import FileLock

from ebbing import home
from ebbing.model.errors import DamagedError, StoreFileError, file_errors
from ebbing.signing.anchor import Anchor
from ebbing.signing.ledger import Ledger
from ebbing.storage.database import open_database
from ebbing.storage.sqlite import header

_MOST_FILES_NEARBY = 2_000  # in a folder and the folders directly in it


@dataclass(frozen=True)
class Location:
    id: str
    is_copy: bool
    inode: int  # to know the file again after a rename; 0 if unknown
    since: int  # when this file was first seen here, in nanoseconds on the system's clock
    presumed: bool = False  # it counts as the store only because no other file could be found


def known_locations(ledger: Ledger) -> dict[Path, Location]:
    file = _file(ledger)
    try:
        listed = json.loads(home.retry_if_in_use(file.read_bytes))["files"]
        return {Path(path): Location(**fields) for path, fields in listed.items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise StoreFileError(
            f"The list of this store's files, {file}, cannot be read ({error}). Delete it to start a new one."
        ) from error


def locate(ledger: Ledger, *, is_backup: bool = False, in_use: bool = False, restored: bool = False) -> Location:
    """Note the file that the ledger was opened for.

    A copy whose original is gone becomes the store once it is `in_use` or `restored`, and not by being looked at.
    """
    path, file = ledger.store_path.resolve(), _file(ledger)
    seen = (is_backup, in_use, restored)
    with file_errors(f"The list of this store's files, {file}, cannot be written"):
        known = known_locations(ledger)
        if _with_file(ledger, path, known, *seen) == known:
            return known[path]
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(file.parent / "files.lock", mode=0o600):
            before = known_locations(ledger)
            known = _with_file(ledger, path, before, *seen)
            former = None if restored else _moved_from(ledger, path, before, known[path])
            if former and (heads := anchor_at(ledger, former).saved()):
                anchor_at(ledger, path).reset(heads)
            listed = {str(place): asdict(location) for place, location in known.items()}
            home.write_privately(file, json.dumps({"version": 1, "files": listed}))
    return known[path]


def anchor_at(ledger: Ledger, path: Path) -> Anchor:
    return Anchor(ledger.path.parent.parent / "anchors", ledger.store_id, path)


def _moved_from(ledger: Ledger, path: Path, before: dict[Path, Location], here: Location) -> Path | None:
    """Where the store was last, if it has only now turned up at this path. Its anchor must come with it."""
    stores = {place: at for place, at in before.items() if place != path and at.inode and not at.is_copy}
    if renamed := next((place for place, at in stores.items() if at.id == here.id), None):
        return renamed
    was_here = before[path].inode if path in before else anchor_at(ledger, path).path.exists()
    if was_here or here.is_copy or any(_holds_store(ledger, place) for place in stores):
        return None
    return max(stores, key=lambda place: stores[place].since, default=None)


def _with_file(
    ledger: Ledger, path: Path, known: dict[Path, Location], is_backup: bool, in_use: bool, restored: bool
) -> dict[Path, Location]:
    """A file that has counted as the store is never demoted, or a real erasure could stop binding."""
    here, status = known.get(path), _status(path)
    inode = status.st_ino if status else here.inode if here else 0
    new = Location(secrets.token_hex(8), is_copy=False, inode=inode, since=time.time_ns())
    if here and here.inode != inode:
        here = replace(here, inode=inode, since=new.since)
    if here and not here.is_copy:
        return {**known, path: replace(here, presumed=here.presumed and not restored)}

    stores = {place: location for place, location in known.items() if not location.is_copy}
    # A new file can get the inode of one that was replaced, so the former path must be vacant too.
    same_inode = (place for place, location in stores.items() if inode and location.inode == inode)
    if renamed := next((place for place in same_inode if not _holds_store(ledger, place)), None):
        # An old copy that is put back at the former path must still count as the store.
        return {**known, renamed: replace(new, inode=0, presumed=True), path: stores[renamed]}
    # An anchor without an entry here: this account wrote to the file before it kept this list.
    if not here and anchor_at(ledger, path).path.exists():
        return {**known, path: new}
    may_take_over = in_use or restored or not (here or is_backup)
    if not may_take_over or any(_holds_store(ledger, place) for place in chain(stores, _unlisted(ledger, path, known))):
        return {**known, path: here or replace(new, is_copy=True)}
    return {**known, path: replace(new, id=here.id if here else new.id, presumed=not restored)}


def _unlisted(ledger: Ledger, path: Path, known: dict[Path, Location]) -> Iterator[Path]:
    """Files nearby that may be the store: renamed and not opened since, or last used before this list was kept."""
    moved = {place: at.inode for place, at in known.items() if at.inode and not at.is_copy}
    anchors = anchor_at(ledger, path).at_other_paths().keys() - {anchor_at(ledger, place).path for place in known}
    folders = {place.parent for place in (path, *moved)} if moved or anchors else set()
    for folder in folders:
        with suppress(OSError):
            for file in islice(chain(folder.glob("*"), folder.glob("*/*")), _MOST_FILES_NEARBY):
                if file != path and file not in known and (status := _status(file)):
                    is_anchored = bool(anchors) and anchor_at(ledger, file).path in anchors
                    if is_anchored or status.st_ino in moved.values():
                        yield file


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def _holds_store(ledger: Ledger, path: Path) -> bool:
    """With all that this account has seen there: an old copy that stands in its place is no rival."""
    try:
        anchored = anchor_at(ledger, path).saved()
        with closing(open_database(path, read_only=True)) as database, database.read() as tables:
            is_whole = anchored is None or tables.events.contains(anchored.audit)
            return database.store_id == ledger.store_id and is_whole
    except DamagedError:
        return False
    except StoreFileError:  # one that is locked or too new is still there
        with suppress(StoreFileError):
            return header.is_ebbing(header.first_bytes(path))
        return False


def _file(ledger: Ledger) -> Path:
    return ledger.path.with_suffix(".files.json")
