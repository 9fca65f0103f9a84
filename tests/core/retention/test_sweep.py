import sqlite3
import threading
from contextlib import closing
from datetime import date, timedelta

import pytest

from ebbing import EbbingError, Store
from ebbing.audit.rows import stub_digest
from ebbing.model.enums import Action
from ebbing.queries.audit_log import entries_by_seq
from ebbing.queries.frame import ViewFilter
from ebbing.queries.inspector import Inspector
from ebbing.retention import sweep
from ebbing.storage.sqlite import scrub
from ebbing.write.tombstones import stub_of
from support.files import files_holding, sql
from support.forgetting import set_policy
from support.history import random_history
from support.stores import event_seqs_in, named


def fade(agent, clock, text="The quillfeather ledger is kept in Tromso", **options):
    note = agent.remember(text, importance=0.1, **options)
    clock.advance(days=35)
    return note


def test_each_status_goes_when_its_grace_period_ends_and_not_before(store, agent, reviewer, clock):
    stale = agent.remember("Stale", kind="episode", pins={"REQ": "1"})
    expired = agent.remember("Expired", kind="episode", expires=clock() + timedelta(10))
    old, rejected = agent.remember("Old", kind="episode"), agent.remember("Wrong", kind="fact")
    pending = agent.remember("Undecided", kind="fact")
    store.set_source_version("acme", "REQ", "1")
    clock.advance(days=10)
    store.set_source_version("acme", "REQ", "2")
    new, faded = agent.remember("New", kind="episode", supersedes=old.id), agent.remember("Faded", importance=0.01)
    reviewer.reject(rejected.id)
    clock.advance(days=30, seconds=-1)
    store.set_source_version("acme", "REQ", "3")
    assert not store.sweep().swept
    clock.advance(seconds=1)
    reasons = {stale.id: "stale", expired.id: "expired", old.id: "superseded", rejected.id: "rejected"}
    assert store.sweep().swept == {**reasons, faded.id: "faded"}
    assert [memory.id for memory in store.memories()] == [pending.id, new.id]
    assert store.verify().ok


def test_the_grace_period_starts_again_when_a_status_does(store, agent, reviewer, clock):
    kept, fact = reviewer.keep(agent.remember("Kept", importance=0.1).id), agent.remember("Wrong", kind="fact")
    agent.remember("Pinned", kind="episode", pins={"REQ": "1"})
    reviewer.reject(fact.id)
    store.set_source_version("acme", "REQ", "2")
    clock.advance(days=40)
    reviewer.keep(kept.id, False)
    reviewer.reopen(fact.id)
    reviewer.reject(fact.id)
    for version in "13":
        store.set_source_version("acme", "REQ", version)
    clock.advance(days=29)
    assert not store.sweep().swept
    clock.advance(days=1)
    assert store.sweep().counts == {"faded": 1, "rejected": 1, "stale": 1}


def test_a_dry_run_names_the_same_memories_and_writes_nothing(path, store, agent, clock):
    note = fade(agent, clock)
    events = sql(path, "SELECT count(*) FROM events")
    assert store.sweep(dry_run=True).swept == {note.id: "faded"}
    assert sql(path, "SELECT count(*) FROM events") == events
    assert store.sweep().swept == {note.id: "faded"}


def test_an_idle_sweep_writes_nothing(path, store, agent, clock):
    fade(agent, clock)
    store.sweep()
    events = sql(path, "SELECT count(*) FROM events")
    assert store.sweep().summary == "Nothing to sweep."
    assert sql(path, "SELECT count(*) FROM events") == events


def test_it_keeps_to_the_scope_it_is_given(store, agent, clock):
    other = store.agent("globex").remember("Theirs", importance=0.1)
    note = fade(agent, clock)
    assert (list(store.sweep("acme").swept), store.memories()[0].id) == ([note.id], other.id)


def test_no_byte_is_left_of_the_text_its_reviews_or_the_queries_for_it(tmp_path, store, reviewer, clock):
    agent = store.agent("acme", name="marrowbone-bot")
    note = agent.remember("The quillfeather ledger")
    agent.recall("quillfeather")
    reviewer.revise(note.id, "The thistlewhistle ledger")
    reviewer.reject(note.id, "Said by Ottoline Brackwater")
    clock.advance(days=31)
    assert store.sweep().scrubbed
    for text in ("quillfeather", "thistlewhistle", "Brackwater", "marrowbone-bot"):
        assert files_holding(tmp_path, text) == []
    assert store.verify().ok


def test_an_open_reader_leaves_it_unfinished_and_the_next_sweep_finishes(path, store, agent, clock, monkeypatch):
    monkeypatch.setattr(scrub, "READER_WAIT_SECONDS", 0)
    fade(agent, clock)
    with closing(sqlite3.connect(path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM memories").fetchall()
        blocked = store.sweep()
    assert (len(blocked.swept), blocked.ok, "Sweep again" in blocked.summary) == (1, False, True)
    assert store.sweep().ok
    assert files_holding(path.parent, "quillfeather") == []


@pytest.mark.forgetful
def test_a_fact_outlives_its_episode_and_the_stub_keeps_the_link(engine, store, agent, reviewer, clock):
    episode = agent.remember("Rang Ana", kind="episode", subjects=["ana"], request="CR-1")
    fact = reviewer.confirm(agent.remember("Post is preferred", kind="fact", derived_from=[episode.id]).id)
    clock.advance(days=121)
    assert list(store.sweep().swept) == [episode.id]
    assert (store.get(fact.id).status, store.get(fact.id).derived_from) == ("active", (episode.id,))
    with engine.browse() as tx:
        (stub,) = tx.tables.stubs.every()
        logged = [(entry.what, entry.about) for entry in entries_by_seq(tx, event_seqs_in(tx)[:3]).values()]
    assert (stub.subjects, stub.request) == (("ana",), "CR-1")
    assert logged[1:] == [("Sweep", "1 memory, expired"), ("Swept", f"Memory {episode.id}, expired")]


def test_what_a_person_kept_and_procedures_are_never_taken(store, agent, reviewer, clock, tmp_path):
    set_policy(reviewer, tmp_path, more="[budget]\nmemories = 1")
    reviewer.keep(agent.remember("An offer", expires=clock() + timedelta(1)).id)
    reviewer.reject(agent.propose_procedure("intake", "Check", ["Look"]).id)
    clock.advance(days=400)
    done = store.sweep()
    assert (done.swept, done.over_budget, len(store.memories())) == ({}, 1, 2)


def test_what_is_held_or_restricted_stays_until_it_is_released(store, agent, reviewer, clock, tmp_path):
    set_policy(reviewer, tmp_path, more="[budget]\nmemories = 1")
    held, _ = (agent.remember(f"About {name}", importance=0.1, subjects=[name]) for name in ("Ana", "Ben"))
    hold = reviewer.hold(subject="Ana", ground="legal-claims", owner="legal", review_on=date(2027, 1, 1))
    reviewer.restrict(subject="Ben")
    clock.advance(days=60)
    assert not store.sweep().swept
    reviewer.release(hold)
    assert list(store.sweep().swept) == [held.id]
    assert store.verify().ok


@pytest.mark.forgetful
def test_an_erasure_reaches_through_stubs_to_what_derives_from_them(path, store, agent, reviewer, clock):
    episode = agent.remember("Rang her", kind="episode", subjects=["Ottoline Brackwater"])
    note = agent.remember("She was out", derived_from=[episode.id])
    reviewer.confirm(agent.remember("Post is preferred", kind="fact", derived_from=[note.id]).id)
    clock.advance(days=121)
    assert len(store.sweep().swept) == 2
    assert reviewer.erase(subject="Ottoline Brackwater").complete
    assert (store.memories(), files_holding(path.parent, "Brackwater"), store.verify().ok) == ([], [], True)


@pytest.mark.forgetful
def test_a_rejection_casts_doubt_through_a_stub(store, agent, reviewer, clock):
    source = agent.remember("The source", importance=1)
    note = agent.remember("A step", derived_from=[source.id])
    fact = reviewer.confirm(agent.remember("Post is preferred", kind="fact", derived_from=[note.id]).id)
    clock.advance(days=60)
    assert list(store.sweep().swept) == [note.id]
    reviewer.reject(source.id)
    assert store.get(fact.id).status == "pending"


def test_a_tampered_memory_is_left_as_evidence(path, store, agent, clock):
    note = agent.remember("Invoices by post")
    sql(path, "UPDATE memories SET expires = 0, created = 0")
    done = store.sweep()
    assert (done.swept, done.tampered, done.ok) == ({}, (note.id,), False)


def test_a_memory_recalled_after_it_was_chosen_stays(engine, store, agent, clock):
    note = fade(agent, clock)
    done = sweep.sweep(
        engine, progress=lambda step, *_: step == "Sweeping" and agent.recall("ledger", include_faded=True)
    )
    assert (done.swept, store.get(note.id).status) == ({}, "active")


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM stubs",
        "UPDATE stubs SET subjects = '[]'",
        "UPDATE stubs SET parents = '[['",
        "UPDATE stubs SET scope = 'x'",
    ],
)
def test_verification_notices_a_stub_that_was_altered_or_removed(path, store, agent, clock, statement):
    note = fade(agent, clock, subjects=["ana"], derived_from=[agent.remember("Source", importance=1).id])
    store.sweep()
    sql(path, statement)
    assert named(store.verify()) == {("stub", note.id)}


def test_a_row_deleted_from_outside_is_not_taken_for_a_swept_one(path, store, agent):
    note = agent.remember("Invoices by post")
    sql(path, "INSERT INTO stubs SELECT number, id, 'acme', '', '', '[]', '[]', salt, x'', x'' FROM memories")
    sql(path, "DELETE FROM memories")
    assert named(store.verify()) == {("memory", note.id), ("stub", note.id)}


def test_the_write_key_cannot_pass_off_the_loss_of_a_kept_memory_as_a_sweep(engine, store, agent, reviewer):
    note = reviewer.keep(agent.remember("Invoices by post").id)
    with engine.write() as tx:
        stub = stub_of(tx, tx.record(note.id))
        tx.tables.memories.delete([stub.number])
        tx.tables.stubs.insert(stub)
        tx.log(Action.SWEPT, memory=stub.number, memory_id=stub.id, digest=stub_digest(stub))
    assert named(store.verify()) == {("stub", note.id)}


def test_a_swept_rejection_still_stops_the_same_proposal(store, agent, reviewer, clock):
    reviewer.reject(agent.remember("The notice period is 30 days", kind="fact").id)
    clock.advance(days=30)
    store.sweep()
    reviewer.rotate_write_key()
    with pytest.raises(EbbingError, match="A person rejected those words"):
        agent.remember("the notice period is thirty days.", kind="fact")
    other = agent.remember("The notice period is 14 days", kind="fact")
    with pytest.raises(EbbingError, match="A person rejected those words"):
        agent.revise(other.id, "The notice period is 30 days")
    assert store.agent("globex").remember("The notice period is 30 days", kind="fact").status == "pending"
    assert reviewer.record("acme", "fact", text="The notice period is 30 days").status == "active"


@pytest.mark.parametrize(
    "model", ["ebbinghaus", *(pytest.param(m, marks=pytest.mark.slow) for m in ("fademem", "actr", "ttl"))]
)
@pytest.mark.slow
def test_sweeping_once_or_720_times_gives_the_same_strengths(tmp_path, clock, model):
    with Store.open(tmp_path / "a", clock=clock) as once, Store.open(tmp_path / "b", clock=clock) as hourly:
        for store in (once, hourly):
            set_policy(store.reviewer("dana"), tmp_path, model, "", ("faded = 30", "faded = 2"))
            for text, importance in (("Post", 0.1), ("Fax", 0.5), ("Invoices", 0.85), ("Allergy", 0.95)):
                store.agent("acme").remember(text, importance=importance)
            store.agent("acme").recall("invoices")
        for _ in range(720):
            clock.advance(hours=1)
            hourly.sweep()
        assert bool(once.sweep().swept) == (model != "actr")  # under which nothing fades within a month
        assert [(m.text, m.strength) for m in hourly.memories()] == [(m.text, m.strength) for m in once.memories()]


def test_an_agent_that_writes_during_sweeps_loses_nothing(path, store, agent, clock):
    for place in range(50):
        agent.remember(f"Old note {place}", importance=0.1)
    clock.advance(days=35)
    written, stop = [], threading.Event()

    def write():
        with Store.open(path, clock=clock) as own:
            while not stop.is_set() or len(written) < 20:
                written.append(own.agent("acme").remember(f"New note {len(written)}").id)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        assert len(store.sweep().swept) == 50
    finally:
        stop.set()
        writer.join()
    assert ([memory.id for memory in store.memories()], len(written) >= 20) == (written, True)
    assert store.verify().ok


@pytest.mark.forgetful
def test_a_snapshot_follows_sweeps_through_any_history(engine, store, clock):
    inspector = Inspector(engine)
    for _ in random_history(store, clock, 1, 60):
        pass
    for _ in range(4):
        inspector.frame(ViewFilter())
        clock.advance(days=40)
        store.sweep()
        assert len(inspector.frame(ViewFilter()).snapshot) == len(store.memories())
    assert inspector.frame(ViewFilter()).snapshot.swept > 5
    assert store.verify().ok
