"""Work on real file systems that are full or read-only. It runs in a mount namespace of its own."""

import json
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

from ebbing import EbbingError
from faults.form import SEED, times
from faults.scene import WORKS, Scene, check

_WORDS = {"full": ("full", "No space left", "Check the disk"), "read-only": ("read-only", "Read-only")}


def mount(*arguments):
    subprocess.run(["mount", *map(str, arguments)], check=True)


@contextmanager
def full(folder, chance):
    filler = folder / "filler"
    with filler.open("wb", buffering=0) as file:
        with suppress(OSError):
            while file.write(bytes(1 << 20)):
                pass
        left = chance.choice((0, 4_096, int(2 ** chance.uniform(15, 21)), int(2 ** chance.uniform(15, 19))))
        os.truncate(filler, file.tell() - left)
    yield
    filler.unlink()


@contextmanager
def read_only(folder, chance):
    mount("-o", "remount,ro", folder)
    yield
    mount("-o", "remount,rw", folder)


def main(folder, fault):
    counts, disks = Counter(), {"store": folder / "scene" / "store", "account": folder / "scene" / "account"}
    for disk in disks.values():
        disk.mkdir(parents=True)
        mount("-t", "tmpfs", "-o", "size=24m", "tmpfs", disk)
    for work in WORKS:
        chance, original = random.Random(f"{SEED} {work.__name__}"), Scene.made_for(work, folder / work.__name__)
        for failing in ["store", "store", "account"] * times(1, 10) if fault == "full" else disks:
            scene, promises = original.anchored_copy(folder / "scene"), []
            (scene.home / "ledgers").mkdir(exist_ok=True)  # as on an account that has erased before
            print(work.__name__, failing, file=sys.stderr)
            with (full if fault == "full" else read_only)(disks[failing], chance):
                try:
                    scene.run(work, lambda *parts, promises=promises: promises.append(list(parts)))
                    counts[f"{fault} disk: went on"] += 1
                except EbbingError as error:
                    assert any(word in str(error) for word in _WORDS[fault]), error  # noqa: PT017
                    counts[f"{fault} disk: clear error"] += 1
            check(scene, promises)
            for left in (path for disk in disks.values() for path in disk.iterdir()):
                shutil.rmtree(left) if left.is_dir() else left.unlink()
    print(json.dumps(counts))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
