from contextlib import closing, contextmanager

from ebbing import Store
from ebbing.engine.engine import Engine


def recalled(agent, query, **options):
    return [hit.id for hit in agent.recall(query, k=100, reinforce=False, **options)]


def named(verification):
    return {(problem.what, problem.id) for problem in verification.problems}


@contextmanager
def opened(path, clock=None, policy=None):
    with closing(Engine.open(path, clock=clock, create=True, policy=policy)) as engine:
        yield engine, Store(engine)


def statuses(store, *memories):
    return [store.get(memory.id).status for memory in memories]


def waiting(reviewer):
    return [(item.memory.id, item.reason) for item in reviewer.queue()]


def under_todays_default(listed):
    """A memory as 0.1.0 listed it, without the terms and the fading that nobody chose."""
    lasting = {"expires": None} if listed["kind"] in ("relation", "episode") else {}
    return {**listed, **lasting, **({"fades": None} if listed["importance"] >= 0.4 and "fades" in listed else {})}


def event_seqs_in(tx):
    """Newest first."""
    return list(range(tx.tables.events.head().seq, 0, -1))
