"""How the window's process frees memory."""

import ctypes
import gc
import sys

from PySide6.QtCore import QObject, QTimer

_COLLECT_EVERY_MS = 2_000
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """glibc gives each thread a heap that keeps its largest arrays' room, which multiplies a large store's needs."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(_M_ARENA_MAX, 1)


def collect_on_this_thread(owner: QObject) -> None:
    """Left alone, Python collects garbage on whichever thread is allocating, and Qt objects must die on this one."""
    gc.disable()
    gc.freeze()
    collector = QTimer(owner)
    collector.timeout.connect(gc.collect)
    collector.start(_COLLECT_EVERY_MS)
