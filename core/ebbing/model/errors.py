"""The errors that packages share. Whatever Ebbing raises on purpose is an `EbbingError`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ebbing.model.display import one_line

if TYPE_CHECKING:
    from ebbing.model.memory import Memory


class EbbingError(Exception):
    """The message names the cause and is fit to show to a person."""


class InvalidInputError(EbbingError):
    """An argument or an imported file is malformed or past a limit."""


class UnknownMemoryError(EbbingError):
    """No such memory. A memory of another scope gives the same error, so ids leak nothing."""

    def __init__(self, memory_id: object) -> None:
        super().__init__(f"There is no memory with the id {str(memory_id)[:40]!r}.")


class PolicyError(EbbingError):
    """The policy refuses a write. None of the refused text is in the message or the store."""


class AlteredWriteError(PolicyError):
    """A write through an adapter will not read back as it was given: it awaits review, was masked, or was rejected.

    The write has been committed. `memories` are those of the call that were affected, as they are stored.
    """

    def __init__(self, message: str, memories: "Sequence[Memory]" = ()) -> None:
        super().__init__(message)
        self.memories = tuple(memories)

    @property
    def memory(self) -> "Memory":
        return self.memories[0]


class StoreFileError(EbbingError):
    """A file is missing, damaged, foreign, read-only, locked or too new."""


class DamagedError(StoreFileError):
    """A database is truncated or corrupt, as opposed to locked, foreign or too new."""


class KeysUnavailableError(EbbingError):
    """A key cannot be read. That makes a store unverifiable, not tampered."""


class TamperedError(EbbingError):
    """The stored data differs from what was signed."""


class EncodingError(InvalidInputError):
    """A text file is not in the encoding that it was read in. The window answers it by asking for the encoding."""

    def __init__(self, path: Path, encoding: str, line: int | None = None, lead: str = ":") -> None:
        name = "UTF-8" if encoding.startswith("utf-8") else encoding
        self.path = path
        self.cause = (
            f"{one_line(str(path))}{lead} {f'Line {line}' if line else 'It'} is not {name} text, so the file is in "
            "another encoding, binary or damaged."
        )
        super().__init__(
            f"{self.cause} Save it as UTF-8, or name its encoding, as in --encoding windows-1252 or --encoding utf-16."
        )


@contextmanager
def utf8_only() -> Iterator[None]:
    """Where no encoding can be named, the error must not advise it."""
    try:
        yield
    except EncodingError as error:
        raise InvalidInputError(f"{error.cause} Save it as UTF-8.") from None


class ClockError(EbbingError):
    """The clock may have jumped ahead, so nothing is deleted by it until a person confirms the date."""


class OutdatedError(EbbingError):
    """What a person looked at changed before they decided."""


class MissingExtraError(EbbingError, ImportError):
    """Also an ImportError, which is what a failed import is expected to raise."""


@contextmanager
def file_errors(failure: str) -> Iterator[None]:
    """Words the system's error as what failed, and then why."""
    try:
        yield
    except OSError as error:
        raise StoreFileError(f"{failure}: {error.strerror}.") from error


@contextmanager
def requires_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(f"This needs the {extra} extra: install ebbing[{extra}] ({error}).") from error
