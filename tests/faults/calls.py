"""Striking at a chosen point of some work: after one of its calls to SQLite or the file system."""

import json
import os
import signal
import sys
import time
import traceback
from contextlib import contextmanager
from types import SimpleNamespace

_CALLS = {"execute", "executemany", "commit", "fsync", "write", "flush", "replace", "unlink", "truncate", "close"}


@contextmanager
def after_each_call(act):
    """`act` gets the call's number. Only this thread's calls count."""
    made = SimpleNamespace(calls=0)

    def count(frame, event, function):
        if event == "c_return" and function.__name__ in _CALLS and not isinstance(function.__self__, str | bytes):
            made.calls += 1
            act(made.calls)

    sys.setprofile(count)
    try:
        yield made
    finally:
        sys.setprofile(None)


class Child:
    """A forked process that runs `work(promise)`."""

    def __init__(self, log, work):
        self._log = log
        with log.open("wb", buffering=0) as file:
            self._pid = os.fork()
            if not self._pid:
                try:
                    work(lambda *parts: file.write(json.dumps(parts).encode() + b"\n"))
                    os._exit(0)
                except BaseException:
                    traceback.print_exc()
                finally:
                    os._exit(1)

    def wait(self):
        """Its exit status, and its promises."""
        status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return status, [json.loads(line) for line in self._log.read_bytes().split(b"\n")[:-1]]


def in_a_child(scene, work, *, after_calls=0, after_seconds=0, ended_by="SIGKILL"):
    """Returns whether it was killed, and its promises. If it was not, the last says how long it took."""

    def work_until_killed(promise):
        # With no handler the kernel ends the process where it stands, inside SQLite too, as for SIGKILL.
        for number in (signal.SIGALRM, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        start = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, after_seconds)
        with after_each_call(
            lambda call: call == after_calls and os.kill(os.getpid(), signal.Signals[ended_by])
        ) as made:
            if after_seconds:
                sys.setprofile(None)
            scene.run(work, promise)
        signal.setitimer(signal.ITIMER_REAL, 0)
        promise("took", made.calls, time.perf_counter() - start)

    status, promises = Child(scene.folder / "promises.jsonl", work_until_killed).wait()
    assert status in (0, -signal.Signals[ended_by], -signal.SIGALRM)
    return bool(status), promises
