"""What a disk could hold if the power failed just before each sync that a process makes.

It grants only what POSIX does: a file's bytes are safe once the file is synced, and a new name, a rename or a removal
once its folder is.
"""

import json
import os
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

SECTOR = 512


class Moment(NamedTuple):
    """`versions` has each inode's last synced state, then those seen since: bytes, or a folder's inodes by name."""

    promises: list
    versions: dict
    root: int

    def write_image(self, folder, chance=None):
        """Without `chance`, nothing unsynced has reached the disk. With it, a random part has."""
        self._write(self.root, folder, chance)

    def _write(self, inode, path, chance):
        versions = self.versions[inode] if chance else self.versions[inode][:1]
        if isinstance(versions[0], bytes):
            path.write_bytes(_mixed_sectors(versions, chance) if chance else versions[0])
            return
        path.mkdir()
        for name in sorted({name for version in versions for name in version}):
            if inner := (chance.choice(versions) if chance else versions[0]).get(name):
                self._write(inner, path / name, chance)


def _mixed_sectors(versions, chance):
    chosen = chance.choice(versions)
    if len(versions) == 1 or chance.random() < 0.5:  # or hardly any write of many sectors would arrive whole
        return chosen
    image, share = bytearray(chosen), chance.choice((0.02, 0.5))
    # A file can grow on disk before its new sectors are written.
    sources = [versions[0].ljust(len(chosen), b"\0"), *versions[1:]]
    for start in range(0, len(chosen), SECTOR):
        if chance.random() < share:
            sector = chance.choice(sources)[start : min(start + SECTOR, len(chosen))]
            image[start : start + len(sector)] = sector
    return bytes(image)


class _Disk:
    def __init__(self, folder, stack):
        self._stack, self._descriptors, self.versions = stack, {}, {}
        self.root = self._held(folder)
        self.look()
        self.versions = {inode: versions[-1:] for inode, versions in self.versions.items()}

    def look(self):
        unread = list(self._descriptors)
        while unread:
            descriptor = self._descriptors[inode := unread.pop()]
            status = os.fstat(descriptor)
            if stat.S_ISDIR(status.st_mode):
                known, names = set(self._descriptors), os.listdir(descriptor)  # noqa: PTH208 (it is a descriptor)
                empty, now = {}, {name: self._held(name, descriptor) for name in names}
                unread += self._descriptors.keys() - known
            else:
                empty, now = b"", os.pread(descriptor, status.st_size, 0)
            versions = self.versions.get(inode, (empty,))
            self.versions[inode] = versions if now == versions[-1] else (*versions, now)

    def sync(self, inode):
        """False if that made nothing safe which was not safe already."""
        if len(self.versions.get(inode, ())) < 2:
            return False
        self.versions[inode] = self.versions[inode][-1:]
        return True

    def _held(self, name, folder=None):
        """Kept open, so that a removed file's inode is not given to another."""
        inode = os.stat(name, dir_fd=folder).st_ino
        if inode not in self._descriptors:
            self._descriptors[inode] = os.open(name, os.O_RDONLY, dir_fd=folder)
            self._stack.callback(os.close, self._descriptors[inode])
        return inode


def compiled_shim(folder):
    shim = folder / "stop_at_sync.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, Path(__file__).with_name("stop_at_sync.c")], check=True)
    return shim


def record(shim, folder, script):
    """Runs a Python script. Returns the moment before each sync that matters, and the one after it has ended."""
    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile("a+b", buffering=0))
        disk, moments = _Disk(folder, stack), []
        settings = {
            "LD_PRELOAD": str(shim),
            "SYNC_LOG": str(log.fileno()),
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        child = subprocess.Popen([sys.executable, script], env=os.environ | settings, pass_fds=[log.fileno()])
        stack.enter_context(child)
        stack.callback(child.kill)
        while True:
            state = os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            log.seek(0)
            lines = [json.loads(line) for line in log.read().splitlines()]
            disk.look()
            moment = Moment([line for line in lines if line[0] != "sync"], dict(disk.versions), disk.root)
            if state.si_code != os.CLD_STOPPED:
                assert child.wait() == 0
                return [*moments, moment]
            if disk.sync(next(line[1] for line in reversed(lines) if line[0] == "sync")):
                moments.append(moment)
            child.send_signal(signal.SIGCONT)


def promise(*parts):
    """For the recorded process."""
    os.write(int(os.environ["SYNC_LOG"]), json.dumps(parts).encode() + b"\n")
