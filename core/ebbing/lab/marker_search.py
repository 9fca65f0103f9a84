"""A plain search of files for a marker, independent of erasure's own proof. It also runs as a script."""

import sys
from collections.abc import Iterable
from pathlib import Path

# The tail, because a search index stores a word without the start it shares with its neighbour.
_TAIL = 12
_CHUNK_BYTES = 1 << 22


def occurrences(marker: str, paths: Iterable[Path]) -> int:
    """In UTF-8 and UTF-16 and in either case, in these files and under these folders."""
    forms = [marker[-_TAIL:].encode(encoding) for encoding in ("utf-8", "utf-16-le")]
    files = {file for path in paths for file in (path, *path.rglob("*")) if file.is_file()}
    # SQLite's shared-memory file holds page numbers only, and Windows forbids reading its locked bytes.
    return sum(_in_file(file, forms) for file in files if not file.name.endswith("-shm"))


def _in_file(path: Path, forms: list[bytes]) -> int:
    found, carried = 0, b""
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            joined = carried + chunk.lower()
            found += sum(joined.count(form) - carried.count(form) for form in forms)
            carried = joined[-2 * _TAIL :]
    return found


if __name__ == "__main__":
    print(occurrences(sys.argv[1], map(Path, sys.argv[2:])))
