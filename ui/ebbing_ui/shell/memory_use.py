"""How the window's process frees memory."""

import ctypes
import gc
import sys
from functools import partial

from PySide6.QtCore import QObject, QTimer

_COLLECT_EVERY_MS = {1: 2_000, 2: 60_000}  # by generation; collecting the oldest costs a few frames
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """glibc gives each thread a heap that keeps its largest arrays' room, which multiplies a large store's needs."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(_M_ARENA_MAX, 1)


def collect_on_this_thread(owner: QObject) -> None:
    """Left alone, Python collects garbage on whichever thread is allocating, and Qt objects must die on this one."""
    gc.disable()
    gc.freeze()
    for generation, milliseconds in _COLLECT_EVERY_MS.items():
        collector = QTimer(owner)
        collector.timeout.connect(partial(gc.collect, generation))
        collector.start(milliseconds)
