import pytest

from ebbing import EbbingError
from ebbing.erasure.pipeline import erase
from ebbing.erasure.planner import plan_erasure
from ebbing.erasure.selector import Selector
from ebbing.model.errors import OutdatedError


@pytest.mark.parametrize(
    ("subject", "text", "matches"),
    [
        ("Ana", "Ask ANA's neighbour", True),
        ("Ana", "A banana analysis", False),
        ("Ana Ruiz", "ana\n  ruíz called", True),
        ("Ana Ruiz", "Ana met Ben Ruiz", False),
        ("ana@example.com", "Write to <Ana@Example.com>.", True),
        ("ana@example.com", "mary.ana@example.com", False),
        ("ana@example.com", "ana@example.com.au", False),
        ("星野 健二", "星野健二さんは", True),
        ("星野健二", "星野 健二さんは", True),
        ("김민수", "김 민수 님께", True),
        ("배포", "택배 포장", False),
        ("王小明", "老王。小明来了", False),
        ("健二", "健康第二", False),
        ("%", "100 per cent", False),
    ],
)
def test_a_subject_is_matched_as_whole_words(agent, reviewer, subject, text, matches):
    agent.remember(text)
    assert len(reviewer.preview_erasure(subject=subject)) == matches


def test_a_subject_is_sought_in_every_scope_status_revision_and_field(store, agent, reviewer, clock):
    reviewer.revise(agent.remember("Ana Ruiz called").id, "Someone called")
    reviewer.reject(agent.remember("Tagged", subjects=["ANA RUÍZ"]).id)
    agent.remember("In a field", fields={"tags": [{"who": "Ana\nRuiz"}]})
    agent.remember("In a pin", pins={"Letter from Ana Ruiz": "1"})
    agent.propose_relation("Ana Ruiz", "works_at", "Kestrel")
    elsewhere = store.agent("globex").remember("Ana Ruiz again")
    agent.remember("Ben stays")
    clock.advance(days=400)
    assert reviewer.preview_erasure(subject="Ana Ruiz") == store.memories()[:-1]
    assert [memory.id for memory in reviewer.preview_erasure(subject="Ana Ruiz", scope="globex")] == [elsewhere.id]


@pytest.mark.parametrize("selected", [{}, {"subject": ""}, {"scope": " "}, {"subject": "a", "request": "b"}])
def test_an_erasure_needs_exactly_one_selector(store, agent, reviewer, selected):
    note = agent.remember("a b")
    with pytest.raises(EbbingError, match=r"Name one|empty"):
        reviewer.erase(**selected)
    assert store.memories() == [note]


def test_an_erasure_never_takes_more_than_its_preview_showed(engine, store, agent):
    agent.remember("Ana called")
    selector = Selector.of(subject="Ana")
    with engine.browse() as tx:
        plan = plan_erasure(tx, selector)
    agent.remember("Ana called again")
    with pytest.raises(OutdatedError, match="preview again"):
        erase(engine, "dana", selector, previewed=plan)
    assert len(store.memories()) == 2
