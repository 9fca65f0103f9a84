"""What agents have done lately, from the end of the audit chain."""

from ebbing.model.enums import Action
from ebbing.model.moments import Moment
from ebbing.storage.sql import Queries

_EVENTS_LOOKED_AT = 20_000


class ActivityQueries(Queries):
    def by_agents(self, scope: str | None) -> list[tuple[int, int, int, int]]:
        """The sequence number, time, action and actor of each event, newest first."""
        query = f"""SELECT seq, e.at, e.action, actor FROM events e
                    WHERE seq > (SELECT max(seq) FROM events) - {_EVENTS_LOOKED_AT}
                    AND actor != 0 AND decision = 0 AND e.action != {Action.IMPORTED:d} AND (?1 IS NULL OR ?1 = iif(
                        memory != 0,
                        (SELECT text FROM memories m JOIN labels ON labels.number = m.scope WHERE m.number = memory),
                        (SELECT scope FROM approvals WHERE number = value)))
                    ORDER BY seq DESC"""
        return self._db.execute(query, [scope]).fetchall()

    def reaches_back_to(self, since: Moment) -> bool:
        """Whether `by_agents` looks at every event from then on."""
        query = f"SELECT 1 FROM events WHERE seq = (SELECT max(seq) FROM events) - {_EVENTS_LOOKED_AT} AND at > ?"
        return self._db.execute(query, [since]).fetchone() is None
