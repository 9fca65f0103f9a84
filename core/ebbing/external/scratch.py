"""Private folders for copies of other products' stores. The next one made clears what a crash left."""

from contextlib import AbstractContextManager
from pathlib import Path

from ebbing.erasure.temporary_copies import clear_scratch, scratch_folder

_OWNER = "foreign"  # in place of a store's id


def private_folder() -> AbstractContextManager[Path]:
    return scratch_folder(_OWNER)


def remove_abandoned() -> int:
    """Returns how many are still in use."""
    return clear_scratch(_OWNER)
