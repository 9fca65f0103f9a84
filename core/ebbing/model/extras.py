"""Naming the extra that a missing framework belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager

from ebbing.model.errors import EbbingError


class MissingExtraError(EbbingError, ImportError):
    """Also an ImportError, which is what a failed import is expected to raise."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(f"This needs the {extra} extra: install ebbing[{extra}] ({error}).") from error
