"""The log of unexpected errors. It says where each arose and never what it said, since that may quote a memory."""

import errno
import platform
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ebbing.home import data_folder, write_privately
from ebbing.storage.sqlite import sqlite_version

_KEPT_CHARACTERS = 200_000
_BETWEEN_ENTRIES = "\n\n"


@dataclass(frozen=True)
class LoggedError:
    summary: str
    details: str


def log_file() -> Path:
    return data_folder() / "errors.log"


def log_unexpected(error: BaseException) -> LoggedError:
    """Add an error to the log. It never raises, and both texts that it returns are fit to show and to pass on."""
    details = "\n".join([_versions(), *_described(error, set())])
    try:
        _append(details)
        where = f"The details, without any memory's text, are in {log_file()}."
    except OSError as failure:
        where = f"The details could not be saved in {log_file()}: {failure.strerror}."
    return LoggedError(f"Ebbing met an unexpected {type(error).__name__}. {where}", details)


def _versions() -> str:
    from importlib.metadata import version  # slow to load, and seldom needed

    return (
        f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} Ebbing {version('ebbing')}, Python {platform.python_version()}, "
        f"SQLite {sqlite_version}, {platform.system()} {platform.machine()}"
    )


def _described(error: BaseException, seen: set[int]) -> Iterator[str]:
    if id(error) in seen:
        return
    seen.add(id(error))
    yield f"{type(error).__module__}.{type(error).__qualname__}{_code(error)}"
    for frame, line in traceback.walk_tb(error.__traceback__):
        # The module's name, not its path, which would name the account.
        yield f"  {frame.f_globals.get('__name__')}, line {line}, in {frame.f_code.co_qualname}"
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for earlier in filter(None, (*members, error.__cause__ or error.__context__)):
        yield "after"
        yield from _described(earlier, seen)


def _code(error: BaseException) -> str:
    code = errno.errorcode.get(error.errno or 0) if isinstance(error, OSError) else None
    code = code or getattr(error, "sqlite_errorname", None)
    return f" ({code})" if code else ""


def _append(entry: str) -> None:
    path = log_file()
    earlier = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    if len(earlier) > _KEPT_CHARACTERS:
        earlier = earlier[-_KEPT_CHARACTERS // 2 :].partition(_BETWEEN_ENTRIES)[2]
    write_privately(path, earlier + entry + _BETWEEN_ENTRIES)
