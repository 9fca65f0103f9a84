import random

import pytest

from ebbing import Store
from ebbing.engine import recall_cache
from support.embedders import WordEmbedder
from support.stores import recalled

WORDS = ("storm", "claim", "flood", "invoice", "broker", "photo", "refund")


def test_a_catalogue_kept_up_ranks_as_a_new_one_does(path, clock, monkeypatch):
    monkeypatch.setattr(recall_cache, "_COMMON_FROM", 3)
    chance, ids = random.Random(1), []

    def words():
        return " ".join(chance.sample(WORDS, chance.randint(1, 3)))

    def scores(store, query):
        return [(hit.id, pytest.approx(hit.score)) for hit in store.agent("acme").recall(query, 50, reinforce=False)]

    with Store.open(path, clock=clock, embedder=WordEmbedder()) as kept:
        for step in range(40):
            with Store.open(path, clock=clock, embedder=WordEmbedder()) as other:
                agent, draw = other.agent("acme"), chance.random()
                if draw < 0.2 and ids:
                    agent.revise(chance.choice(ids), f"{words()} {step}")
                elif draw < 0.35:
                    with agent.run(words()) as run:
                        run.remember(words())
                        run.remember(words(), kind="working")
                        scores(kept, words())
                else:
                    ids.append(agent.remember(f"{words()} {step}", run=chance.choice(["r1", "r2", None])).id)
                    other.agent("globex").remember(words())
                other.embed()
                query = words()
                assert scores(kept, query) == scores(other, query)


def test_a_write_that_was_rolled_back_leaves_nothing_behind(engine, agent):
    def write_and_fail():
        with engine.write():
            agent.remember("Phantom one", origin="trusted"), agent.remember("Phantom two")
            assert len(recalled(agent, "phantom")) == 2
            raise KeyError

    agent.remember("Something else")
    with pytest.raises(KeyError):
        write_and_fail()
    other = Store(engine).agent("globex").remember("Phantom of another scope")
    assert recalled(agent, "phantom") == []
    assert recalled(Store(engine).agent("globex"), "phantom") == [other.id]
    own = agent.remember("Phantom three")
    assert recalled(agent, "phantom") == [own.id]
