"""Reading and saving key files. Saving never destroys the only copy of some other key."""

import json
import os
from pathlib import Path

from ebbing import home
from ebbing.formats.outputs import check_output
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.storage.header import first_bytes
from ebbing.trust.key_file import MAX_FILE_BYTES, Header, KeyFile


def read_key_file(path: Path) -> KeyFile:
    start = first_bytes(path, 4096)
    if not start.decode(json.detect_encoding(start), errors="replace").lstrip().startswith("{"):
        raise InvalidInputError(f"{path} is not a recovery file, an agent's credential or an admission file.")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InvalidInputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    return KeyFile.parse(first_bytes(path, size), str(path))


def check_destination(path: Path, header: Header) -> None:
    """Only an empty file, or an earlier edition of the same file, may be replaced."""
    check_output(path)
    if _is_taken(path) and not _is_edition_of(path, header):
        raise _taken(path)


def save_key_file(path: Path, header: Header, text: str) -> None:
    check_destination(path, header)
    if len(text) > MAX_FILE_BYTES:
        raise InvalidInputError(f"The ledger is too large for a key file, whose limit is {MAX_FILE_BYTES:,} bytes.")
    try:
        home.write_privately(path, text)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror}.") from error


def check_public_key_destination(path: Path) -> None:
    check_output(path)
    if _is_taken(path) and not first_bytes(path).startswith(b"-----BEGIN PUBLIC KEY-----"):
        raise _taken(path)


def _is_taken(path: Path) -> bool:
    return os.path.lexists(path) and not (path.is_file() and path.stat().st_size == 0)


def _is_edition_of(path: Path, header: Header) -> bool:
    try:
        return read_key_file(path).header._replace(made=header.made) == header
    except EbbingError:
        return False


def _taken(path: Path) -> InvalidInputError:
    return InvalidInputError(f"{path} already holds something else. Choose another name, or delete it first.")
