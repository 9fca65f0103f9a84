"""Where else a memory may be: in backups, in exports, and with the agents that recalled it (GDPR Article 19)."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from ebbing import home
from ebbing.engine.engine import Engine
from ebbing.engine.signed_records import EXPORT, signed_bodies
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.display import memories_counted
from ebbing.model.errors import StoreFileError, file_errors
from ebbing.model.moments import Moment, to_datetime


def known_backups(engine: Engine) -> dict[Path, Moment]:
    """This account's, with their times, oldest first. The list is outside the store, so a restore leaves it."""
    file = _backup_list(engine)
    try:
        listed = json.loads(file.read_bytes())["backups"]
        return {Path(path): int(made) for path, made in sorted(listed.items(), key=lambda item: item[1])}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise StoreFileError(
            f"The list of backups {file} cannot be read ({error}). Delete it to start anew."
        ) from error


def note_backup(engine: Engine, path: Path, made: Moment | None) -> None:
    """With no time, it is taken off the list."""
    file = _backup_list(engine)
    with file_errors(f"The list of backups {file} cannot be written"):
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(file.parent / "backups.lock", mode=0o600):
            listed = {str(known): at for known, at in {**known_backups(engine), path: made}.items() if at is not None}
            home.write_privately(file, json.dumps({"version": 1, "backups": listed}))


def _backup_list(engine: Engine) -> Path:
    return engine.data / "backups" / f"{engine.store_id}.json"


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
    for export in signed_bodies(tx, EXPORT).values():
        numbers = {number for number in ids if number <= export["newest"]}
        if numbers and export["scope"] is not None:
            numbers &= set(tx.tables.memories.numbers_under(export["scope"], numbers))
        if numbers:
            found.append(Recipient("export", export["path"], export["at"], numbers))
    return found
