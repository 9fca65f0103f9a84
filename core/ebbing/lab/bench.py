"""A throwaway copy of a store, with a clock that tests can move."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ebbing.agent import Agent
from ebbing.engine.engine import Engine
from ebbing.lab.specimens import Specimens
from ebbing.model.errors import StoreFileError
from ebbing.model.moments import MovingClock
from ebbing.reviewer import Reviewer
from ebbing.storage import header
from ebbing.storage.database import Database
from ebbing.store import Store
from ebbing.trust.keys import add_review_key
from ebbing.trust.vault import ThrowawayVault


@dataclass(frozen=True)
class Bench:
    engine: Engine
    store: Store
    agent: Agent
    reviewer: Reviewer
    clock: MovingClock
    specimens: Specimens

    def recalled(self, query: str) -> list[str]:
        return [hit.id for hit in self.agent.recall(query, k=20, reinforce=False)]

    def occurrences(self, marker: str) -> int:
        """A plain search of the copy and its log, independent of erasure's own proof."""
        # The tail, because the search index stores a word without the start it shares with its neighbour.
        tail, step = marker[-12:].encode(), 1 << 22
        file = self.engine.database.raw
        chunks = (file.read(offset, step + len(tail) - 1) for offset in range(0, self.engine.path.stat().st_size, step))
        log = header.wal_path(self.engine.path)
        return sum(chunk.lower().count(tail) for chunk in chain(chunks, [log.read_bytes()] if log.exists() else []))


@contextmanager
def bench_for(original: Engine) -> Iterator[Bench]:
    """The copy gets its own anchor and reviewer, so nothing done to it touches the original or its keys."""
    with original.read() as reading:
        clock, policy = MovingClock(reading.now), reading.policy
    try:
        scratch = tempfile.TemporaryDirectory(prefix="ebbing-lab-")
    except OSError as error:
        raise StoreFileError(f"No temporary folder could be made for the copy: {error.strerror}.") from error
    with scratch as folder:
        path = Path(folder) / "copy.ebbing"
        original.database.copy_to(path)
        vault = ThrowawayVault(original.vault)
        add_review_key(vault)
        with closing(Engine(Database(path), vault, Path(folder), clock)) as engine:
            store = Store(engine)
            agent = store.agent(f"lab-{secrets.token_hex(4)}", name="lab agent")
            reviewer = store.reviewer("lab reviewer")
            yield Bench(engine, store, agent, reviewer, clock, Specimens(policy, store, agent, reviewer))
