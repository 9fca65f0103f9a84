"""Who has been given a memory: the agents that recalled it, and the exports that held it (GDPR Article 19)."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ebbing.engine.signed_records import EXPORT, bodies
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.display import memories_counted
from ebbing.model.moments import Moment, to_datetime


@dataclass
class Recipient:
    kind: str  # "agent" or "export"
    name: str
    last: Moment = 0
    numbers: set[int] = field(default_factory=set)

    def __str__(self) -> str:
        day, count = to_datetime(self.last).date(), memories_counted(len(self.numbers))
        if self.kind == "agent":
            return f"The agent “{self.name}” recalled {count}, last on {day}."
        return f"The export {self.name} of {day} holds {count}."


def recipients(tx: ReadTransaction, ids: Mapping[int, int]) -> list[Recipient]:
    """`ids` are the memories' ids by number."""
    agents: dict[str, Recipient] = {}
    numbers_by_id = {id_: number for number, id_ in ids.items()}
    # The log also has the recalls that reinforced nothing, but only the recent ones.
    logged = ((numbers_by_id[g.memory_id], g.agent, g.at) for g in tx.tables.recalls.given_to(ids.values()))
    for number, name, last in (*tx.tables.events.recallers(ids), *logged):
        agent = agents.setdefault(name, Recipient("agent", name))
        agent.numbers.add(number)
        agent.last = max(agent.last, last)
    found = sorted(agents.values(), key=lambda agent: agent.name)
    for export in bodies(tx, EXPORT).values():
        numbers = {number for number in ids if number <= export["newest"]}
        if numbers and export["scope"] is not None:
            numbers &= set(tx.tables.memories.numbers_under(export["scope"], numbers))
        if numbers:
            found.append(Recipient("export", export["path"], export["at"], numbers))
    return found
