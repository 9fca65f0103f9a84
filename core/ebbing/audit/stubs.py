"""Checking what sweeps left behind."""

from collections.abc import Iterator
from itertools import islice

from ebbing.audit.report import Problem
from ebbing.engine.transaction import Reading
from ebbing.model.ids import format_id
from ebbing.model.records import Event
from ebbing.model.terms import Action
from ebbing.storage import events, stubs
from ebbing.storage.stubs import Stub
from ebbing.trust.encoding import digest


def stub_digest(stub: Stub) -> bytes:
    lists: tuple[int | str, ...] = (len(stub.subjects), *stub.subjects, len(stub.parents), *stub.parents)
    return digest("stub/1", stub.salt, *stub[:5], *lists, stub.rejection, stub.fingerprint)


def stub_problems(reading: Reading) -> Iterator[Problem]:
    """Each event's own signature is checked with its chain."""
    every = stubs.every(reading.connection)
    while batch := list(islice(every, 2_000)):
        newest = events.newest(reading.connection, "memory", (stub.number for stub in batch))
        for stub in batch:
            if fault := _fault(reading, stub, newest.get(stub.number)):
                yield Problem("stub", format_id(stub.id), fault)
    for id_ in stubs.lost(reading.connection):
        yield Problem("stub", format_id(id_), "is missing, so an erasure could miss what derives from it")


def _fault(reading: Reading, stub: Stub, newest: Event | None) -> str | None:
    if newest is None or newest.action != Action.SWEPT:
        return "was not left by a sweep, or was erased and has been put back"
    if newest.digest != stub_digest(stub):
        return "was altered after it was signed"
    # A sweep needs only the write key, which must not be enough to undo what a person ordered.
    chain, keep = reading.chain, reading.chain.last(stub.id, Action.KEPT, Action.RELEASED)
    if chain.is_held(stub.id) or chain.is_restricted(stub.id) or (keep and keep.action == Action.KEPT):
        return "is of a memory that a person had kept, held or restricted"
    return None
