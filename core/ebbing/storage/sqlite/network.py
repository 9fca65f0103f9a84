"""SQLite's write-ahead log needs shared memory, which processes on different machines do not have."""

import logging
from pathlib import Path

_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "fuse.sshfs", "ceph", "glusterfs", "afs")
_MOUNTS = Path("/proc/self/mounts")


def is_on_network(path: Path, mounts: str) -> bool:
    """Knows Windows shares by their UNC path and Linux mounts by their type."""
    if path.drive.startswith("\\\\"):
        return True
    entries = (line.split() for line in mounts.splitlines())
    holding = {Path(point.replace("\\040", " ")): kind for _, point, kind, *_ in entries}
    nearest = next((folder for folder in path.parents if folder in holding), None)
    return nearest is not None and holding[nearest].startswith(_NETWORK_FILE_SYSTEMS)


def warn_if_on_network(path: Path) -> None:
    try:
        mounts = _MOUNTS.read_text(encoding="utf-8", errors="replace")
    except OSError:
        mounts = ""
    if is_on_network(path.resolve(), mounts):
        logging.getLogger("ebbing").warning(
            "%s is on a network drive. Opening it from two machines at once can corrupt it.", path
        )
