from datetime import timedelta

import numpy as np
import pytest

from ebbing import EbbingError
from ebbing.recall import ranking as ranker
from ebbing.recall.ranking import rank
from ebbing.recall.relevance import best as best_places
from support.stores import recalled


def test_only_an_agents_recall_reinforces(store, agent, clock):
    note = agent.remember("Invoices by post", importance=0.5)
    clock.advance(days=7)
    for _ in range(44):
        store.get(note.id), store.memories(), agent.recall("invoices", reinforce=False)
    (hit,) = agent.recall("invoices")
    assert hit.memory.strength == pytest.approx(0.25534, abs=5e-6)
    assert (store.get(note.id).recalls, store.get(note.id).strength) == (1, 0.5)


def test_a_faded_note_is_revived_by_asking_for_it(store, agent, clock):
    note = agent.remember("Invoices by post", importance=0.3)
    clock.advance(days=30)
    assert agent.recall("invoices") == []
    assert [hit.id for hit in agent.recall("invoices", include_faded=True)] == [note.id]
    assert store.get(note.id).status == "active"


def test_relevance_comes_first_and_strength_breaks_ties(agent):
    strong = agent.remember("Invoices by mail", importance=0.9)
    best = agent.remember("Invoices by post", importance=0.1)
    weak = agent.remember("Invoices by hand", importance=0.2)
    assert recalled(agent, "invoices post") == [best.id, strong.id, weak.id]
    assert [hit.id for hit in agent.recall("invoices", k=1)] == [strong.id]


def test_a_live_match_is_found_behind_many_withheld_ones(engine, agent):
    live = agent.remember("A long note that mentions the refund only in passing")
    with engine.write():
        for _ in range(150):
            agent.remember("refund refund", kind="fact")
    assert [hit.id for hit in agent.recall("refund", k=1)] == [live.id]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("设备清单已更新", "设备"),
        ("设备清单已更新", "清单"),
        ("设备清单已更新", "新"),
        ("배포 체크리스트", "배포"),
        ("배포를 시작합니다", "배포"),
        ("Meet at the café", "cafe"),
        ("Meet at the cafe", "CAFE\u0301"),
        ("Die Straße", "strasse"),
        ("नमस्ते दुनिया", "दुनिया"),
        ("ＡＢＣ更新", "abc"),
    ],
)
def test_recall_and_erasure_find_words_in_any_script(agent, reviewer, text, query):
    note = agent.remember(text)
    agent.remember("Unrelated 天气 날씨")
    assert recalled(agent, query) == [note.id]
    assert [memory.id for memory in reviewer.preview_erasure(subject=query)] == [note.id]


@pytest.mark.parametrize("query", ['"post', "post AND NOT", "NEAR(post", "text: post*", "-post ^", "post\0"])
def test_search_operators_are_just_words(agent, query):
    note = agent.remember("Invoices by post")
    assert recalled(agent, query) == [note.id]


def test_a_query_without_words_finds_nothing(agent):
    agent.remember("Really?!")
    assert agent.recall("?!") == []


@pytest.mark.parametrize(("query", "k"), [("", 5), (None, 5), ("post", 0), ("post", 1.5), ("post", True)])
def test_a_bad_query_or_count_is_refused(agent, query, k):
    with pytest.raises(EbbingError, match=r"query|k must"):
        agent.recall(query, k)


def test_each_omission_has_its_reason(engine, store, agent, clock):
    agent.remember("refund live", importance=0.9)
    agent.remember("refund expired", expires=clock() + timedelta(1))
    agent.remember("refund stale", pins={"REQ": "4"})
    agent.remember("refund pending", kind="fact")
    agent.remember("refund faded", importance=0.1)
    store.set_source_version("acme", "REQ", "5")
    clock.advance(days=10)
    with engine.read() as tx:
        ranking = rank(tx, "acme", "refund", 5, explain=True)
    assert [hit.text for hit in ranking.hits] == ["refund live"]
    assert {entry.memory.text: entry.reason for entry in ranking.withheld} == {
        "refund expired": "It expired 9 days ago.",
        "refund stale": "Pinned to REQ version 4, which is now at 5.",
        "refund pending": "No person has confirmed it.",
        "refund faded": "It faded 5 days ago; its strength is 2.3%.",
    }


def test_a_score_is_the_sum_of_its_parts_and_trust_only_nudges(agent):
    trusted = agent.remember("Invoices by mail", importance=0.5, origin="trusted")
    untrusted = agent.remember("Invoices by post", importance=0.5)
    first, second = agent.recall("invoices", reinforce=False)
    assert (first.id, second.id) == (trusted.id, untrusted.id)
    assert (first.parts.words, first.parts.strength, first.parts.trust) == pytest.approx((1, 0.1, 0.1))
    assert (first.score, second.score, first.parts.score) == pytest.approx((1.2, 1.1, 1.2))
    assert recalled(agent, "invoices post") == [untrusted.id, trusted.id]


def test_what_misses_the_cut_or_belongs_to_a_run_is_explained_too(engine, agent):
    agent.remember("refund first", importance=0.8)
    agent.remember("refund later", importance=0.3)
    agent.remember("refund draft", kind="working", run="r7", importance=0.1)
    with engine.read() as tx:
        ranking = rank(tx, "acme", "refund", 1, explain=True)
    assert [(entry.memory.text, entry.reason) for entry in ranking.passed_over] == [
        ("refund later", "It scores 1.06; the last of the best 1 scores 1.16."),
        ("refund draft", "It is working memory of the run r7."),
    ]


def test_a_live_match_is_found_behind_more_faded_ones_than_are_looked_at_first(engine, agent, clock):
    live = agent.remember("A long note that mentions the refund only in passing", importance=0.9)
    with engine.write():
        for number in range(300):
            agent.remember(f"refund {number}", importance=0.1)
    clock.advance(days=10)
    assert recalled(agent, "refund") == [live.id]


def test_a_run_lends_context_to_its_matches_and_brings_in_nothing_else(agent):
    agent.remember("Which hotel did you book for the conference?", run="r1")
    answer = agent.remember("The Adler, booked today", run="r1")
    agent.remember("It rains", run="r1")
    stranger = agent.remember("A table booked", run="r2")
    hits = agent.recall("conference hotel booked")
    assert [hit.id for hit in hits[1:]] == [answer.id, stranger.id]
    assert hits[1].parts.context > 0 == hits[2].parts.context


def test_a_memory_that_starts_with_a_named_person_comes_first(agent):
    about = agent.remember("Ana praised Ben warmly")
    agent.remember("Ben praised Ana")
    assert recalled(agent, "Whom has Ana praised?")[0] == about.id


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("renewal in March", "march"),
        ("renewal on 2 march 2026", "march"),
        ("renewal 2026-03", "march"),
        ("renewal in May", "may"),
        ("renewal in March 2025", "july"),
        ("the renewal may lapse", "july"),
    ],
)
def test_a_named_month_favours_what_was_written_then(agent, clock, query, first):
    ids = {}
    for month in ("march", "may", "july"):
        ids[month] = agent.remember("Renewal agreed", importance=0.9, request=month).id
        clock.advance(days=62)
    assert recalled(agent, query)[0] == ids[first]


@pytest.mark.parametrize("distinct", [1, 3, 10_000])
@pytest.mark.parametrize("count", [1, 7, 256, 4_999, 6_000])
def test_the_best_of_many_are_those_of_a_full_sort(distinct, count):
    scores = np.random.default_rng(0).integers(0, distinct, 5_000).astype(np.float32)
    assert best_places(scores, count).tolist() == np.argsort(scores, kind="stable")[::-1][:count].tolist()


def test_reading_only_what_could_win_gives_the_same_hits_as_reading_all(agent):
    chance = np.random.default_rng(0)
    agent.remember_many(
        {
            "text": f"refund {'x' * chance.integers(1, 12)} {number}",
            "importance": round(chance.uniform(0.1, 1), 3),
            "origin": str(chance.choice(["trusted", "untrusted"])),
            "kind": str(chance.choice(["note", "fact"])),
        }
        for number in range(200)
    )
    every = [hit.score for hit in agent.recall("refund", 200, reinforce=False)]
    for k in (1, 3, 10):
        assert [hit.score for hit in agent.recall("refund", k, reinforce=False)] == pytest.approx(every[:k])


def test_what_waits_for_review_is_passed_without_being_verified(agent, monkeypatch):
    live = agent.remember("A long note that mentions the refund only in passing")
    agent.remember_many({"text": f"refund {number}", "kind": "fact"} for number in range(600))
    verified, describe = [], ranker.describe
    monkeypatch.setattr(ranker, "describe", lambda *given: verified.extend(given[1]) or describe(*given))
    assert recalled(agent, "refund") == [live.id]
    assert len(verified) < 300


def test_a_word_counts_less_in_a_field_than_in_the_text(agent):
    in_text = agent.remember("Storm roof", kind="episode")
    in_field = agent.remember("Flood roof", kind="episode", fields={"domain": "storm"})
    hits = agent.recall("storm", reinforce=False)
    assert [(hit.id, hit.parts.words) for hit in hits] == [(in_text.id, 1), (in_field.id, pytest.approx(0.3))]


def test_a_recall_nudges_a_tenth_as_much_as_a_write(agent, clock):
    recalled = agent.remember("Invoices by post", importance=0.5)
    clock.advance(days=200)
    agent.recall("post")
    written = agent.remember("Invoices by mail", importance=0.5)
    nudges = {hit.id: hit.parts.strength for hit in agent.recall("invoices")}
    assert nudges == pytest.approx({written.id: 0.1, recalled.id: 0.01})
