"""A folder's files, their names as sources, and the hashes of their content."""

import codecs
import hashlib
import io
import os
import stat
import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from ebbing.formats.own_store import is_ebbing_store
from ebbing.formats.text.decoding import binary_kind, check_encoding, encoding_for, first_control
from ebbing.model.checks import MAX_TEXT_BYTES
from ebbing.model.errors import EbbingError, InvalidInputError

MAX_FILES = 20_000
MAX_ENTRIES = 100_000
MAX_FOLDER_BYTES = 2_000_000_000
_START_BYTES = 1 << 16
_CHUNK_BYTES = 1 << 18
_LONGEST_LINE = 4_000_000


def text_version(text: str) -> str:
    return _version(hashlib.sha256(_composed(text)).hexdigest())


def named_files(folder: Path) -> dict[str, Path]:
    """In order of name. The limits are checked here, before any file is read whole."""
    files = _files_under(folder)
    # macOS spells accents apart from their letters, and a source must have one name everywhere.
    full = [unicodedata.normalize("NFC", file.relative_to(folder).as_posix()) for file in files]
    short = [name.removesuffix(PurePosixPath(name).suffix) for name in full]
    uses = Counter([*full, *(name for name, whole in zip(short, full, strict=True) if name != whole)])
    named: dict[str, Path] = {}
    for file, whole, name in zip(files, full, short, strict=True):
        if named.setdefault(name if uses[name] == 1 else whole, file) != file:
            raise InvalidInputError(f"Two files are named {whole!r}, with the accents encoded differently.")
    return dict(sorted(named.items()))


def version_and_text(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """A folder can hold files of both kinds, so `encoding` is for those that are not UTF-8."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
        tried = [] if binary_kind(start) else list(dict.fromkeys([encoding_for(start), encoding_for(start, encoding)]))
        for each in tried:
            file.seek(0)
            if found := _as_text(file, each):
                return found
        if tried and not first_control(start.decode("latin-1")):
            check_encoding(path, tried[-1])
        file.seek(0)
        return _version(hashlib.file_digest(file, "sha256").hexdigest()), ""


def _as_text(file: BinaryIO, encoding: str) -> tuple[str, str] | None:
    """Hash the text as UTF-8 with plain line ends, in pieces, so that one too long to keep hashes the same way."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    digest, size, kept, unhashed = hashlib.sha256(), 0, [], ""
    while True:
        chunk = file.read(_CHUNK_BYTES)
        try:
            piece = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError:
            return None
        if first_control(piece):
            return None
        if not size:
            piece = piece.removeprefix("\ufeff")
        size += len(piece.encode())
        if size <= MAX_TEXT_BYTES:
            kept.append(piece)
        # A letter's accents may come with the next piece, so the last line waits for it.
        unhashed += piece
        ready = unhashed.rfind("\n") + 1 if chunk and len(unhashed) <= _LONGEST_LINE else len(unhashed)
        digest.update(_composed(unhashed[:ready]))
        unhashed = unhashed[ready:]
        if not chunk:
            text = "".join(kept) if size <= MAX_TEXT_BYTES else ""
            return _version(digest.hexdigest()), text if text.strip() else ""


def _composed(text: str) -> bytes:
    return unicodedata.normalize("NFC", text).encode()


def _files_under(folder: Path) -> list[Path]:
    files: list[Path] = []
    waiting, seen, size = [folder], 0, 0
    while waiting:
        with os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if (seen := seen + 1) > MAX_ENTRIES:
                    raise InvalidInputError(f"It has more than the limit of {MAX_ENTRIES:,} files, links and folders.")
                # Office leaves a hidden "~$" file beside each open document.
                if entry.name.startswith((".", "~$")) or _is_hidden_or_link(
                    status := entry.stat(follow_symlinks=False)
                ):
                    continue
                if stat.S_ISDIR(status.st_mode):
                    waiting.append(Path(entry.path))
                elif stat.S_ISREG(status.st_mode) and not _is_part_of_a_store(entry.path):
                    files.append(Path(entry.path))
                    if len(files) > MAX_FILES:
                        raise InvalidInputError(f"It has more than the limit of {MAX_FILES:,} files.")
                    if (size := size + status.st_size) > MAX_FOLDER_BYTES:
                        raise InvalidInputError(f"Its files hold more than the limit of {MAX_FOLDER_BYTES:,} bytes.")
    return files


def _is_part_of_a_store(file: str) -> bool:
    """It is no document, and closing it would drop SQLite's locks."""
    with suppress(EbbingError):
        return is_ebbing_store(Path(file.removesuffix("-wal").removesuffix("-shm")))
    return False


def _is_hidden_or_link(status: os.stat_result) -> bool:
    # Windows hides files by an attribute, and reports its junctions as folders.
    hidden = getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
    return bool(hidden) or getattr(status, "st_reparse_tag", 0) == getattr(stat, "IO_REPARSE_TAG_MOUNT_POINT", None)


def _version(hex_digest: str) -> str:
    return f"sha256:{hex_digest[:16]}"
