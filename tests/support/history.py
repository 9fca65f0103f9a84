"""A seeded random life for a store."""

import random
from datetime import timedelta

from ebbing.model.errors import OutdatedError

SCOPES = ("acme", "globex")
_KINDS = ("note", "note", "note", "working", "episode", "fact", "lesson")


def random_history(store, clock, seed, steps):
    """Moves the clock and changes the store, then yields, `steps` times."""
    chance, reviewer, ids = random.Random(seed), store.reviewer("dana"), []

    def write():
        memory = store.agent(chance.choice(SCOPES)).remember(
            f"{chance.choice(('invoice', 'refund', 'claim'))} number {len(ids)}",
            kind=chance.choice(_KINDS),
            importance=round(chance.random(), 2),
            origin=chance.choice(("trusted", "untrusted")),
            pins=chance.choice(({}, {}, {"REQ": "1"}, {"REQ": "2"})),
            expires=chance.choice((None, None, clock() + timedelta(chance.uniform(1, 60)))),
        )
        ids.append(memory.id)

    changes = (
        write,
        write,
        write,
        lambda: store.agent(chance.choice(SCOPES)).recall("invoice refund", include_faded=chance.random() < 0.5),
        lambda: store.set_source_version(chance.choice(SCOPES), "REQ", chance.choice("112")),
        lambda: reviewer.confirm(chance.choice(ids)),
        lambda: reviewer.confirm(chance.choice(ids)),
        lambda: chance.choice((reviewer.reject, reviewer.reopen))(chance.choice(ids)),
        lambda: reviewer.keep(chance.choice(ids), chance.random() < 0.6),
        lambda: reviewer.set_importance(chance.choice(ids), round(chance.random(), 2)),
        lambda: reviewer.revise(chance.choice(ids), f"invoice reworded {chance.random()}"),
        lambda: reviewer.grant(chance.choice(ids), ["send_payment"]),
    )
    for _ in range(steps):
        clock.advance(days=chance.uniform(0.01, 3))
        try:
            (chance.choice(changes) if ids else write)()
        except OutdatedError:
            continue  # a stale proposal cannot be confirmed
        yield
