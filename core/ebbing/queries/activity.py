"""What agents are doing now."""

from dataclasses import dataclass

from ebbing.engine.transaction import ReadTransaction
from ebbing.model.display import counted
from ebbing.model.enums import AGENT_WRITES, Action
from ebbing.model.moments import SECOND
from ebbing.queries.audit_log import LogEntry, log_numbered

LIVE_MINUTES = 5
_LISTED = 30


@dataclass(frozen=True)
class Activity:
    latest: list[LogEntry]
    live: bool
    summary: str


def recent_activity(tx: ReadTransaction, scope: str | None) -> Activity:
    events = tx.tables.activity.by_agents(scope)
    latest = list(log_numbered(tx, [seq for seq, *_ in events[:_LISTED]]).values())
    since = tx.now - LIVE_MINUTES * 60 * SECOND
    live = [(action, actor) for _, at, action, actor in events if since < at <= tx.now]
    partial = not tx.tables.activity.reaches_back_to(since)
    # Repeated recalls have no events, so they are counted from the log if the policy keeps one.
    recalled_by = tx.tables.recalls.agents_between(scope, since, tx.now)
    if not (live or recalled_by):
        return Activity(latest, False, "" if partial else f"Quiet for the last {LIVE_MINUTES} minutes")
    counts = (
        counted(len({*recalled_by, *tx.tables.labels.texts({actor for _, actor in live}).values()}), "agent"),
        counted(sum(action in AGENT_WRITES for action, _ in live), "write"),
        counted(len(recalled_by) or sum(action == Action.RECALLED for action, _ in live), "recall"),
    )
    return Activity(latest, True, f"{LIVE_MINUTES} min: {'at least ' * partial}{', '.join(counts)}")
