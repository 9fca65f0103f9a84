import pytest

from ebbing import EbbingError
from ebbing.model.search_filter import SearchFilter
from ebbing.queries.frame import ViewFilter
from ebbing.queries.inspector import Inspector
from ebbing.recall.ranking import rank


@pytest.mark.parametrize("other", ["globex", "ACME", "acme ", "acm", "%", "acme' OR 1 --", "note", "triage"])
def test_no_path_shows_a_memory_to_another_scope(engine, store, agent, reviewer, other):
    secret = agent.remember("The marker is zirconium", subjects=["ana"], request="CR-1")
    outsider = store.agent(other)
    outsider.remember("Something of its own")

    assert outsider.recall("zirconium", include_faded=True) == []
    assert secret not in store.memories(other)
    for aim in ({"subject": "ana"}, {"request": "CR-1"}):
        assert reviewer.preview_erasure(scope=other, **aim) == []
    with engine.read() as tx:
        ranking = rank(tx, other, "zirconium", 5, explain=True)
    assert ranking.hits == ranking.withheld == []
    for query in ("zirconium", f"id:{secret.id}", "subject:ana"):
        shown = [
            Inspector(engine).frame(ViewFilter(scope, SearchFilter.parse(query))).shown.sum()
            for scope in ("acme", other)
        ]
        assert shown == [1, 0]
    for call in (
        lambda: outsider.remember("Copy", derived_from=[secret.id]),
        lambda: outsider.propose_relation("a", "is", "b", derived_from=[secret.id]),
        lambda: outsider.authorize("send_payment", [secret.id]),
        lambda: outsider.authorize("look", [secret.id]),
        lambda: reviewer.erase(id=secret.id, scope=other),
    ):
        with pytest.raises(EbbingError) as refusal:
            call()
        assert str(refusal.value) == f"There is no memory with the id '{secret.id}'."
    assert store.get(secret.id) == secret


def test_better_matches_in_another_scope_do_not_crowd_out_a_hit(engine, store, agent):
    own = agent.remember("A long note that mentions the refund only in passing")
    with engine.write():
        for _ in range(50):
            store.agent("globex").remember("refund")
    assert [(hit.id, hit.relevance) for hit in agent.recall("refund", k=1)] == [(own.id, 1)]


@pytest.mark.parametrize("scope", ["", " ", None, "a\0b"])
def test_an_agent_needs_a_scope(store, scope):
    with pytest.raises(EbbingError, match="scope"):
        store.agent(scope)


def test_another_scopes_words_and_lengths_move_no_score(engine, store, agent):
    for text in ("The merger is secret", "Invoices by post", "Invoices by hand, after the merger of both desks"):
        agent.remember(text)
    before = agent.recall("merger invoices post", reinforce=False)
    with engine.write():
        for number in range(30):
            store.agent("globex").remember(f"merger {number} " + "padding " * 40)
    assert agent.recall("merger invoices post", reinforce=False) == before
