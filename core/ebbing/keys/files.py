"""What goes in a key file, and saving and reading one. Saving never destroys the only copy of some other key."""

import os
from contextlib import suppress
from pathlib import Path

from ebbing import home
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.errors import EbbingError, InvalidInputError, KeysUnavailableError
from ebbing.output_files import check_output
from ebbing.signing.key_file import MAX_FILE_BYTES, PINNED, Contents, Header, KeyFile
from ebbing.signing.keys import write_key_name
from ebbing.signing.ledger import LEDGER_KEY
from ebbing.storage.sqlite.header import first_bytes


def agent_secrets(engine: Engine, tx: ReadTransaction) -> dict[str, str]:
    keys, chain = engine.keys(), tx.chain
    secrets = {PINNED: " ".join(key.public_bytes_raw().hex() for key in keys.reviewers.values())}
    secrets.update({write_key_name(key_id): keys.write_key(key_id).hex() for key_id in chain.write_keys})
    if chain.forged or chain.gaps:
        # A lost decision may have listed a key that still verifies events.
        for key_id in {event.key for event in tx.tables.events.every()}:
            with suppress(KeysUnavailableError):
                secrets[write_key_name(key_id)] = keys.write_key(key_id).hex()
    return secrets


def with_ledger(engine: Engine, secrets: dict[str, str]) -> Contents:
    ledger = engine.ledger
    lines = ledger.to_text()
    ledger.parse(lines)  # a file that could not be imported must not pass for a good one
    key = engine.vault.get(LEDGER_KEY)
    return Contents({**secrets, LEDGER_KEY: key.strip()}, lines) if key else Contents(secrets)


def read_key_file(path: Path) -> KeyFile:
    start = first_bytes(path, 4096)
    # JSON in another encoding passes here, so that the error can name that cause.
    if not start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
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
