"""Scopes and agents that are called after the person."""

import pytest

from ebbing.privacy import register
from ebbing.service import responses
from ebbing.service.agents import propose_erasure
from support.files import files_holding

ANA = "anastasia@example.com"


@pytest.mark.parametrize(("scope", "name"), [(ANA, "agent"), (f"user:{ANA}", "agent"), ("acme", f"Bot of {ANA}")])
def test_the_erasure_is_partial_until_nothing_bears_the_name(tmp_path, engine, store, reviewer, clock, scope, name):
    staying = store.agent(scope, name).remember("Invoices go out on Fridays")
    store.agent(scope, name).remember(f"Write to {ANA}")
    register.enter_requests(engine, "dana", [register.new_request("erasure", [ANA], "R-1", clock().date())])
    receipt = responses.answer_by_erasing(store, "dana", "R-1")
    assert receipt.summary == "Erased 1 memory. The erasure is PARTIAL: a scope or an agent still bears the name."
    assert (store.memories(), reviewer.finish_erasures()) == ([staying], [])

    reviewer.erase(id=staying.id)
    whole = responses.finish_request_erasure(store, "dana", "R-1")
    assert (whole.complete, whole.count, whole.document["withheld"]) == (True, 1, [])
    with engine.read() as tx:
        assert register.find_request(tx, "R-1").status == "closed"
    assert not files_holding(tmp_path, "anastasia")
    assert store.verify().ok


def test_an_agent_that_only_recalled_loses_the_name(tmp_path, store, agent, reviewer):
    agent.remember("Invoices go out on Fridays")
    assert store.agent("acme", ANA).recall("invoices")
    assert reviewer.erase(subject=ANA).complete
    assert not files_holding(tmp_path, "anastasia")
    assert len(agent.recall("invoices")) == 1
    assert store.verify().ok


def test_logs_stubs_and_requests_of_an_empty_scope_lose_the_name(tmp_path, store, reviewer, clock):
    own = store.agent(ANA)
    own.remember("Call back", expires=clock().replace(hour=12))
    clock.advance(days=200)
    assert store.sweep().swept
    own.recall("anything new")
    propose_erasure(store, ANA, "agent", ANA)
    assert reviewer.erase(subject=ANA).complete
    assert not files_holding(tmp_path, "anastasia")
    assert store.verify().ok


def test_a_scope_that_was_not_searched_and_a_kind_do_not_count(store, agent, reviewer):
    store.agent("ana").remember("Invoices go out on Fridays")
    assert reviewer.erase(subject="Ana", aliases=["Note"], scope="acme").complete
    assert not reviewer.erase(subject="Ana").complete
