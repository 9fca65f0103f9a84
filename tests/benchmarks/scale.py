"""The window beside its baselines: python tests/benchmarks/scale.py (MEMORIES | STORE)

MEMORIES builds a demo of that size. STORE, a demo built earlier, is copied and left as it is.
`ebbing STORE` and the baselines each run in a process of their own (see window_session.py), at 1440x900, and
offscreen unless QT_QPA_PLATFORM says otherwise. Starts are timed from launching Python, with the file in the cache.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from ebbing import home
from ebbing.demo.builder import build_demo
from ebbing.engine.engine import Engine

STARTS = 3
FRAME, ARGSORT, EMPTY = "a bare frame", "one argsort", "an empty window"
# What is measured, with its baseline and the most times that it may take.
TARGETS = {
    "Start to first rows": (EMPTY, 2),
    'Frame while dragging "as of"': (FRAME, 2),
    'Frame while dragging "as of", sorted by strength': (FRAME, 2),
    "Frame while scrolling to unread rows": (FRAME, 2),
    "Sort by strength": (ARGSORT, 15),
    "Sort by status": (ARGSORT, 15),
    "Sort by date of fading": (ARGSORT, 15),
    "Sort by text, the first time": (ARGSORT, 15),
    "Filter by status and tier": (ARGSORT, 15),
    "Search for words": (ARGSORT, 15),
}
LIMITS = {
    "Longest block of the event loop in those": (100, "ms"),
    "Longest block of the event loop in the other views": (100, "ms"),
    "Longest block of the event loop while an agent writes": (100, "ms"),
    "Peak memory in Memories": (600, "MB"),
    "Peak memory after reviewing and visiting every view": (600, "MB"),
    "Peak memory after an agent has written": (600, "MB"),
    "Peak memory after trying another decay model": (600, "MB"),
}


def run(*arguments):
    script = Path(__file__).with_name("window_session.py")
    command = [sys.executable, str(script), str(time.time()), *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def measure(path, folder):
    def session(extent):
        (folder / "window.ini").write_text("[General]\nview=Memories\ntoured=yes\nlast_store=" + path.as_posix())
        return run(extent, path)

    starts = [run("empty") | session("start") for _ in range(STARTS)]
    found = session("whole")
    return (
        found | run("bare", found["memories"]) | {name: median(start[name] for start in starts) for name in starts[0]}
    )


def report(found):
    print(f"The window, with {found.pop('memories'):,} memories:\n")
    print("| Work | Ebbing | Baseline | Ratio | Target | |\n| --- | --- | --- | --- | --- | --- |")
    for name, (baseline, most) in TARGETS.items():
        ratio = found[name] / found[baseline]
        verdict = "met" if ratio <= most else "**missed**"
        against = f"{baseline}: {found[baseline]:,.1f} ms"
        print(f"| {name} | {found[name]:,.0f} ms | {against} | {ratio:.1f}x | {most}x | {verdict} |")
    for name, (most, unit) in LIMITS.items():
        verdict = "met" if found[name] <= most else "**missed**"
        print(f"| {name} | {found[name]:,.0f} {unit} | | | {most} {unit} | {verdict} |")
    for name, value in found.items():
        if name not in (*TARGETS, *LIMITS, FRAME, ARGSORT, EMPTY):
            print(f"| {name} | {value:,.0f} ms | | | | |")


def main(given):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as name:
        folder, keys = Path(name), home.config_folder() / "keys"
        path = folder / "demo.ebbing"
        os.environ["EBBING_HOME"] = name
        if given.isdecimal():
            os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
            build_demo(path, int(given))
        else:
            if keys.is_dir():
                shutil.copytree(keys, folder / "keys")
            with closing(Engine.open(given)) as engine:
                engine.keys()
                engine.database.copy_to(path)
        report(measure(path, folder))


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
