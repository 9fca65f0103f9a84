"""Reading the audit log."""

from ebbing.model.columns import Ints
from ebbing.queries import audit_log
from ebbing.queries.audit_log import LogEntry
from ebbing.service.stores import OpenStore, engine_of

__all__ = ["LogEntry", "log_entries"]


def log_entries(store: OpenStore, seqs: list[int]) -> dict[int, LogEntry]:
    """The events with these sequence numbers, in words."""
    with engine_of(store).browse() as tx:
        return audit_log.log_numbered(tx, seqs)


def decision_seqs(store: OpenStore) -> Ints:
    """The sequence numbers of people's decisions, newest first."""
    with engine_of(store).browse() as tx:
        return audit_log.decision_seqs(tx)
