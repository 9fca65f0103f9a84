import random
import sqlite3
from contextlib import closing

import pytest

from ebbing.erasure.history import issued_receipts
from ebbing.erasure.pending_search import saved_searches
from ebbing.erasure.pipeline import CANCELLABLE, erase
from ebbing.erasure.selector import Selector
from ebbing.storage.sqlite import scrub
from support.files import files_holding, sql
from support.stores import opened, recalled

SECRET = "xylophonequartz7391"


@pytest.fixture(params=["rebuilt", "merged"])
def index_size(request, monkeypatch):
    if request.param == "merged":
        monkeypatch.setattr(scrub, "_REBUILD_UP_TO", -1)


@pytest.mark.parametrize("by", ["subject", "request", "scope", "id"])
def test_erased_text_and_all_that_derives_from_it_leave_every_file(index_size, tmp_path, store, agent, reviewer, by):
    tags = {"subject": "wilhelmina@example.com", "request": "REQUEST-90417733", "scope": "tenant-marigold"}
    writer = store.agent(tags["scope"], name="marigold-helper-bot")
    first = writer.remember(
        f"The code is {SECRET}",
        subjects=[tags["subject"]],
        request=tags["request"],
        run="run-5f1c77aa90b3",
        fields={"topic": "pomegranate-vault"},
        pins={"handwritten-letter": "edition-88213-b"},
    )
    summary = writer.remember("Summary: tourmaline-harbour", derived_from=[first.id])
    writer.remember("Digest: 设备清单已更新", derived_from=[summary.id])
    reviewer.reject(summary.id, reason="Mentions kingfisher-street")
    bystander = agent.remember("Ben works at Kestrel")
    secrets = (SECRET, *tags.values(), writer.name, first.run, "pomegranate-vault", "handwritten-letter")
    secrets += ("edition-88213-b", "tourmaline-harbour", "设备清单已更新", "kingfisher-street")
    assert all(files_holding(tmp_path, secret) for secret in secrets)

    receipt = reviewer.erase(**{by: tags.get(by, first.id)})

    assert (receipt.complete, receipt.count) == (True, 3)
    assert [secret for secret in secrets if files_holding(tmp_path, secret) or secret in receipt.to_json()] == []
    assert store.memories() == store.memories(at=first.created) == [bystander]
    assert recalled(agent, "kestrel") == [bystander.id]
    assert store.verify().ok


def test_a_summary_goes_with_one_parent_and_the_other_parent_stays(tmp_path, store, agent, reviewer):
    asthma, pilot = agent.remember("Ana has asthma"), agent.remember("Ana leads the pilot")
    agent.remember("The pilot's lead has asthma", derived_from=[asthma.id, pilot.id])
    assert reviewer.erase(id=asthma.id).summary == "Erased 2 memories, 1 of them derived. The erasure is complete."
    assert store.memories() == [pilot]
    assert not files_holding(tmp_path, "asthma")


def test_one_erasure_takes_every_match_however_many(engine, store, agent, reviewer):
    with engine.write():
        for number in range(1257):
            agent.remember(f"Call number {number}", subjects=["Ben" if number % 180 == 0 else "Ana"])
    assert len(reviewer.preview_erasure(subject="Ana")) == 1250
    receipt = reviewer.erase(subject="Ana")
    assert (receipt.count, receipt.complete) == (1250, True)
    assert [memory.subjects for memory in store.memories()] == [("Ben",)] * 7


def test_no_revision_query_or_event_keeps_an_erased_code(index_size, tmp_path, agent, reviewer):
    codes = [SECRET, "marzipanlantern4410", "obsidianferry8802"]
    note = agent.remember(f"The code is {codes[0]}")
    for code in codes[1:]:
        reviewer.revise(note.id, f"The code is {code}")
        assert agent.recall(code)
    assert reviewer.erase(id=note.id).document["counts"]["revisions"] == 3
    assert [code for code in codes if files_holding(tmp_path, code)] == []


def test_text_is_erased_where_sqlite_does_not_zero_deleted_rows_by_default(tmp_path, path, monkeypatch):
    connect = sqlite3.connect

    def careless(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA secure_delete = OFF")
        return connection

    monkeypatch.setattr(sqlite3, "connect", careless)
    with opened(path) as (engine, store):
        with engine.database.writer() as connection:
            assert connection.execute("PRAGMA secure_delete").fetchone() == (1,)
        notes = [store.agent("acme").remember(text) for text in ("Before", f"{SECRET} " * 900, "After")]
        assert store.reviewer("dana").erase(id=notes[1].id).complete
        assert not files_holding(tmp_path, SECRET)


def test_no_piece_of_a_text_that_spans_pages_is_left(index_size, tmp_path, store, agent, reviewer):
    chance = random.Random(1)
    erased, kept = ([f"w{chance.getrandbits(64):016x}" for _ in range(3000)] for _ in range(2))
    doomed, survivor = agent.remember(" ".join(erased)), agent.remember(" ".join(kept))
    assert reviewer.erase(id=doomed.id).complete
    assert [word for word in erased[::60] if files_holding(tmp_path, word)] == []
    assert store.memories() == [survivor]


@pytest.mark.parametrize("first_round", [1, 40])
def test_erasing_works_again_after_everything_was_erased(index_size, tmp_path, store, agent, reviewer, first_round):
    for number in range(first_round):
        agent.remember(f"Early note {number}")
    assert reviewer.erase(scope="acme").complete
    agent.remember("A note that stays")
    for _ in range(3):
        assert reviewer.erase(id=agent.remember(f"{SECRET} and zebu42").id).complete
        assert not files_holding(tmp_path, SECRET)
        assert not files_holding(tmp_path, "ebu42")
    assert store.verify().ok


def test_a_subject_is_removed_from_sources_and_review_notes_that_stay(tmp_path, store, agent, reviewer):
    store.set_source_version("acme", "REQ", "4", text="As Wilhelmina Quince asked")
    store.set_source_version("acme", "Letter from Wilhelmina Quince", "1")
    pinned = agent.remember("Refunds for 60 days", pins={"REQ": "4"})
    rejected = reviewer.reject(agent.remember("Another").id, reason="Wilhelmina Quince objected")
    assert reviewer.erase(subject="Wilhelmina Quince").complete
    assert not files_holding(tmp_path, "Wilhelmina")
    assert store.memories() == [pinned, rejected]
    assert store.verify().ok


def test_a_subject_named_on_an_earlier_receipt_is_removed_from_the_store_too(tmp_path, engine, store, agent, reviewer):
    unrelated = reviewer.erase(id=agent.remember("One note").id, reference="Ticket 12")
    reviewer.erase(id=agent.remember("Another").id, reference="Asked for by Wilhelmina Quince")
    last = reviewer.erase(subject="Wilhelmina Quince")
    assert last.complete
    assert not files_holding(tmp_path, "Wilhelmina")
    with engine.browse() as tx:
        assert issued_receipts(tx) == [last, unrelated]
    assert store.verify().ok


def test_an_open_reader_makes_the_receipt_incomplete_until_it_is_finished(
    tmp_path, path, store, agent, reviewer, monkeypatch
):
    monkeypatch.setattr(scrub, "READER_WAIT_SECONDS", 0)
    note = agent.remember(f"The code is {SECRET}")
    with closing(sqlite3.connect(path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM revisions").fetchall()
        receipt = reviewer.erase(id=note.id)
        assert not receipt.complete
        assert "Close it, then finish the erasure" in receipt.to_json()
        assert files_holding(tmp_path, SECRET)
    (finished,) = reviewer.finish_erasures()
    assert (finished.complete, finished.count) == (True, 1)
    assert not files_holding(tmp_path, SECRET)
    assert reviewer.finish_erasures() == []
    assert store.verify().ok


def cut_off(engine, memory):
    def interrupt(step, done, total):
        if step not in CANCELLABLE:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        erase(engine, "dana", Selector.of(id=memory.id), progress=interrupt)


def test_an_interrupted_erasure_is_searched_for_when_it_is_finished(tmp_path, path, engine, agent, reviewer):
    cut_off(engine, agent.remember(f"The code is {SECRET}"))
    assert sql(path, "SELECT * FROM receipts") == []
    (kept,) = saved_searches(engine.ledger)
    assert SECRET.encode() not in kept.read_bytes()
    with opened(path) as (_, later):
        (receipt,) = later.reviewer("dana").finish_erasures()
    assert receipt.complete
    assert receipt.document["checks"][-1]["detail"].startswith("Looked for 21 fragments")
    assert not files_holding(tmp_path, SECRET)
    assert saved_searches(engine.ledger) == []


def test_finishing_finds_a_copy_of_the_text_in_a_row_that_nothing_explains(path, engine, agent, reviewer):
    cut_off(engine, agent.remember(f"The code is {SECRET}"))
    sql(path, f"INSERT INTO subjects VALUES (999, '{SECRET}')")
    assert [receipt.document["status"] for receipt in reviewer.finish_erasures()] == ["incomplete"]
    sql(path, "DELETE FROM subjects")
    assert [receipt.document["status"] for receipt in reviewer.finish_erasures()] == ["complete"]


@pytest.mark.parametrize("left", [None, 0, 30, -20])
def test_an_erasure_whose_text_is_lost_ends_as_unsearched(tmp_path, engine, agent, reviewer, left):
    cut_off(engine, agent.remember(f"The code is {SECRET}"))
    (kept,) = saved_searches(engine.ledger)
    kept.unlink() if left is None else kept.write_bytes(kept.read_bytes()[:left])
    (receipt,) = reviewer.finish_erasures()
    assert (receipt.complete, receipt.document["status"]) == (False, "unsearched")
    assert "bytes were not searched" in receipt.to_json()
    assert not files_holding(tmp_path, SECRET)
    assert (reviewer.finish_erasures(), saved_searches(engine.ledger)) == ([], [])


def test_finishing_in_a_copy_leaves_the_original_its_search(tmp_path, engine, agent, reviewer):
    cut_off(engine, agent.remember(f"The code is {SECRET}"))
    engine.database.copy_to(copy := tmp_path / "copy.ebbing")
    with opened(copy) as (_, other):
        assert [receipt.complete for receipt in other.reviewer("dana").finish_erasures()] == [True]
    assert [receipt.complete for receipt in reviewer.finish_erasures()] == [True]
    assert saved_searches(engine.ledger) == []


@pytest.mark.parametrize("reports", range(3))
def test_cancelling_before_the_rows_go_changes_nothing(engine, store, agent, reports):
    steps = []

    def cancel(step, done, total):
        steps.append(step)
        if len(steps) > reports:
            raise KeyboardInterrupt

    note = agent.remember("Ana has asthma")
    with pytest.raises(KeyboardInterrupt):
        erase(engine, "dana", Selector.of(subject="Ana"), progress=cancel)
    assert steps[-1] in CANCELLABLE
    assert (store.memories(), engine.ledger.entries(), store.verify().ok) == ([note], [], True)


def test_a_search_that_a_crash_left_after_the_receipt_goes_at_the_next_opening(
    path, engine, agent, reviewer, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr("ebbing.erasure.pipeline.clear_searches", lambda engine: None)
        assert reviewer.erase(id=agent.remember(f"The code is {SECRET}").id).complete
    (proved,) = saved_searches(engine.ledger)
    cut_off(engine, agent.remember("Another secret"))
    (needed,) = set(saved_searches(engine.ledger)) - {proved}
    with opened(path):
        assert saved_searches(engine.ledger) == [needed]
