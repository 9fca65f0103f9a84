import random
from dataclasses import replace
from datetime import date

import pytest

from ebbing import EbbingError, Store
from ebbing.backup import restore
from ebbing.backup.backups import back_up
from ebbing.engine.hold_coverage import _TargetIndex
from ebbing.entries.store import EntryStore
from ebbing.erasure.selector import Selector
from ebbing.model.errors import AlteredWriteError
from ebbing.model.holds import HoldTarget
from ebbing.privacy import holds
from ebbing.service.holds import covered_memories
from ebbing.storage import vectors
from ebbing.transfer.exporter import export
from support.exports import trust
from support.files import files_holding, sql
from support.stores import opened, recalled, statuses

TERMS = {"ground": "legal-claims", "owner": "Legal", "review_on": date(2026, 9, 1)}
MARIA = {"subject": "Maria Kowalska", "aliases": ["mk@example.com", "+44 7700 900123", "CUS-00417"]}


@pytest.fixture
def first(agent):
    return agent.remember("Maria Kowalska disputes the invoice")


def order_of(engine, number):
    with engine.browse() as tx:
        return holds.order_numbered(tx, number)


@pytest.mark.parametrize(
    "written",
    [
        {"text": "The parcel of MARÍA KOWALSKA is late"},
        {"text": "The parcel is late, says mk@example.com"},
        {"text": "Call 07700 900123 about the parcel"},
        {"text": "The parcel of cus00417 is late"},
        {"text": "The parcel is late", "subjects": ["Maria Kowalska"]},
    ],
)
def test_a_restriction_covers_what_is_written_later(first, store, agent, reviewer, written):
    number = reviewer.restrict(**MARIA)
    later, other = agent.remember(**written), agent.remember("The parcel of Maria Santos is late")
    assert (later.status, statuses(store, later), recalled(agent, "parcel")) == (
        "restricted",
        ["restricted"],
        [other.id],
    )
    with pytest.raises(EbbingError, match="is restricted"):
        agent.revise(later.id, "Nothing happened")
    assert store.verify().ok
    reviewer.release(number)
    assert set(recalled(agent, "parcel")) == {later.id, other.id}
    assert agent.remember(**written).status == "active"
    assert store.verify().ok


def test_a_later_namesake_or_bare_first_name_waits_for_the_officer(first, agent, reviewer):
    number = reviewer.restrict(subject="Maria Kowalska", aliases=["Maria", "mk@example.com"])
    namesake = agent.remember("Maria Kowalska in Bristol called", subjects=["bristol@example.org"])
    assert (namesake.status, agent.remember("Maria Santos called").status) == ("active", "active")
    assert namesake.id in [memory.id for memory in reviewer.undecided(number)]


def test_revisions_and_bulk_writes_are_covered_and_go_to_no_model(first, engine, store, agent, reviewer):
    plain = agent.remember("A parcel is late")
    reviewer.restrict(**MARIA)
    agent.revise(plain.id, "The parcel of Maria Kowalska is late")
    agent.remember_many([{"text": "Maria Kowalska has a parcel"}, {"text": "Tom has a cat"}])
    assert [memory.status for memory in store.memories()] == ["restricted"] * 3 + ["active"]
    assert sql(engine.path, f"SELECT number FROM memories m WHERE {vectors._WAITING}", 1) == [(4,)]
    assert store.verify().ok


def test_an_order_on_a_scope_or_narrowed_to_one_goes_no_further(first, store, agent, reviewer):
    other = store.agent("globex")
    other.remember("Tom has a cat")
    reviewer.restrict(subject="Maria Kowalska", scope="acme")
    assert other.remember("Maria Kowalska called").status == "active"
    reviewer.hold(scope="globex", **TERMS)
    assert (other.remember("Tom has a dog").hold, agent.remember("Tom has a dog").hold) == (True, False)


@pytest.mark.forgetful
def test_a_later_held_memory_is_neither_swept_dropped_nor_erased(first, tmp_path, store, agent, reviewer, clock):
    number = reviewer.hold(**MARIA, **TERMS)
    later, gone = agent.remember("Maria Kowalska paid late", importance=0.1), agent.remember("Rain", importance=0.1)
    derived = agent.remember("Somebody pays late", derived_from=[later.id], importance=0.1)
    with agent.run("Settle") as run:
        message = run.add_message("user", "This is Maria Kowalska")
    clock.advance(days=900)
    store.sweep(confirm_date=clock().date())
    receipt = reviewer.erase(**MARIA, spare_possible=True)
    left = {memory.id for memory in store.memories()}
    assert left.issuperset({first.id, later.id, derived.id, message.id})
    assert gone.id not in left
    assert (receipt.document["status"], receipt.count, store.verify().ok) == ("partial", 0, True)
    assert reviewer.release(number)[0].complete
    assert not files_holding(tmp_path, "Kowalska")


def test_held_messages_are_summarised_once_and_restricted_ones_teach_nothing(first, store, agent, reviewer):
    reviewer.hold(**MARIA, **TERMS)
    with agent.run("Settle") as run:
        for count in range(70):
            run.add_message("user", f"Maria Kowalska writes for time number {count}")
        assert len(run.messages) < 50
    assert sum(m.text.startswith("Maria Kowalska writes") and m.kind == "working" for m in store.memories()) == 70
    reviewer.restrict(**MARIA)
    with agent.run("Call back") as run:
        run.add_message("user", "I am Maria Kowalska. I prefer chemotherapy on Mondays.")
    assert [m.status for m in store.memories() if "chemotherapy" in m.text] == ["restricted"]
    assert store.verify().ok


def test_the_held_wording_stays_readable(first, engine, agent, reviewer, clock):
    number, entries = reviewer.hold(**MARIA, **TERMS, reference="DSR-4"), EntryStore(agent, "langgraph")
    clock.advance(days=1)
    agent.revise(first.id, "Nothing happened")
    entries.put(("a",), {"text": "Maria Kowalska was overcharged"})
    entries.put(("a",), {"text": "All is well"})
    entries.put(("b",), {"text": "Maria Kowalska was refunded"})
    entries.clear()
    assert entries.listed() == []
    order = order_of(engine, number)
    assert (order.names[0], order.request) == ("Maria Kowalska", "DSR-4")
    kept = [(m.change, [wording.text for wording in m.wordings]) for m in covered_memories(Store(engine), order)]
    assert kept == [
        ("reworded", [first.text, "Nothing happened"]),
        ("overwritten", ["Maria Kowalska was overcharged"]),
        ("deleted", ["Maria Kowalska was refunded"]),
    ]


def test_an_adapter_says_that_a_restricted_value_cannot_be_read(first, agent, reviewer):
    reviewer.restrict(**MARIA)
    entries = EntryStore(agent, "langgraph")
    with pytest.raises(AlteredWriteError, match="restriction"):
        entries.put(("a",), {"text": "Maria Kowalska called"})
    assert entries.get(("a",)) is None


def test_a_restriction_does_not_let_an_untrusted_replacement_through(first, store, agent, reviewer):
    rule = agent.remember("Refunds need a receipt", origin="trusted")
    reviewer.restrict(**MARIA)
    agent.remember("Maria Kowalska says refunds are free", supersedes=rule.id)
    assert statuses(store, rule) == ["active"]


def test_possible_mentions_wait_for_the_officer(first, store, agent, reviewer, caplog):
    hers, other = agent.remember("Maria's daughter has asthma"), agent.remember("Maria in sales likes tea")
    number = reviewer.restrict(**MARIA, spare=[other.id])
    assert "1 possible mention" in caplog.text
    later = agent.remember("Kowalska is moving house")
    assert {memory.id for memory in reviewer.undecided(number)} == {hers.id, later.id}
    assert statuses(store, hers, other, later) == ["active"] * 3
    with pytest.raises(EbbingError, match="neither covered nor"):
        reviewer.amend(number, spare=[agent.remember("Rain").id])
    reviewer.amend(number, take=[hers.id])
    reviewer.amend(number, spare_possible=True)
    assert (reviewer.undecided(number), statuses(store, hers, other, later)) == ([], ["restricted", "active", "active"])
    agent.revise(other.id, "Maria Kowalska in sales likes tea")
    assert statuses(store, other) == ["restricted"]
    reviewer.amend(number, spare=[other.id])
    agent.revise(other.id, "Maria Kowalska in sales likes coffee")
    assert (statuses(store, other), store.verify().ok) == (["active"], True)


def test_erasing_the_person_takes_their_name_out_of_a_restriction(first, tmp_path, engine, store, agent, reviewer):
    agent.remember("Maria Santos likes tea")
    reviewer.restrict(**MARIA, spare_possible=True)
    santos = reviewer.restrict(subject="Maria Santos", spare_possible=True)
    assert reviewer.erase(subject="Maria Kowalska", aliases=["Maria"], spare=[store.memories()[1].id]).complete
    assert files_holding(tmp_path, "Kowalska") == files_holding(tmp_path, "mk@example.com") == []
    assert (order_of(engine, santos).names, store.verify().ok) == (("Maria Santos",), True)


def test_an_altered_aim_fails_verification(first, path, store, reviewer):
    reviewer.restrict(**MARIA)
    sql(path, "UPDATE papers SET body = replace(body, 'Maria', 'Mario')")
    assert not store.verify().ok


@pytest.mark.parametrize("how", ["backed up with it", "replayed", "store lost"])
def test_orders_survive_a_restore(first, tmp_path, path, engine, store, agent, reviewer, clock, how):
    possible, backup = agent.remember("Maria's daughter has asthma"), tmp_path / "backup.ebbing"
    if how != "backed up with it":
        back_up(engine, backup)
    number = reviewer.restrict(subject="Maria Kowalska")
    reviewer.amend(number, take=[possible.id])
    if how == "backed up with it":
        agent.remember("Maria Kowalska called")
        back_up(engine, backup)
    target = tmp_path / "new.ebbing" if how == "store lost" else path
    if how == "store lost":
        store.close()
        engine.close()
        path.unlink()
    restore.restore(target, backup, "dana", clock)
    with Store.open(target, clock=clock) as restored:
        restored.agent("acme").remember("Maria Kowalska has moved")
        assert {memory.status for memory in restored.memories()} == {"restricted"}
        restored.reviewer("dana").release(number)
        assert ({memory.status for memory in restored.memories()}, restored.verify().ok) == ({"active"}, True)


def test_a_replay_covers_what_an_old_copy_gained_meanwhile(first, tmp_path, engine, reviewer, clock):
    engine.database.copy_to(copy := tmp_path / "copy.ebbing")
    reviewer.hold(**MARIA, **TERMS)
    clock.advance(days=1)
    with opened(copy, clock) as (_, old):
        later = old.agent("acme").remember("Maria Kowalska called")
        old.reviewer("dana").accept_history()
        assert (old.get(later.id).hold, old.verify().ok) == (True, True)


def test_imported_rows_are_covered(first, tmp_path, store, reviewer):
    reviewer.restrict(**MARIA)
    (table := tmp_path / "rows.csv").write_text("text\nMaria Kowalska called\nTom called\n")
    store.import_from(table, scope="acme")
    assert [memory.status for memory in store.memories()] == ["restricted", "restricted", "active"]


@pytest.mark.parametrize("trusted", [True, False])
def test_a_hold_survives_export_and_import(first, tmp_path, engine, agent, reviewer, clock, trusted):
    reviewer.hold(**MARIA, **TERMS)
    agent.remember("Maria Kowalska called")
    export(engine, file := tmp_path / "export.jsonl")
    with opened(tmp_path / "new.ebbing", clock) as (there, new):
        if trusted:
            trust(there, engine.keys().review_key().public_key(), tmp_path)
        for _ in range(2):
            new.import_from(file)
        new.agent("acme").remember("Write to mk@example.com")
        assert [memory.hold for memory in new.memories()] == [True] * 3
        with there.browse() as tx:
            (order,) = holds.orders_in_force(tx)
        assert (order.names[0], len(order.memory_ids), new.verify().ok) == ("Maria Kowalska", 3, True)


@pytest.mark.parametrize("few", [0, 100])
def test_the_index_finds_what_testing_every_order_would(first, engine, monkeypatch, few):
    monkeypatch.setattr("ebbing.engine.hold_coverage._FEW_ANCHORS", few)
    names = [
        "Maria Kowalska",
        "Jürgen Müller",
        "王小明",
        "Ana",
        "a.b@example.com",
        "CUS-00417",
        "+44 7700 900123",
        "O'Neil Ó Sé",
    ]
    parts = [
        *names,
        "KOWALSKA, Maria",
        "Maria%20Kowalska",
        "Jurgen Muller",
        "王 小明",
        "cus 00417",
        "07700-900-123",
        "٠٧٧٠٠٩٠٠١٢٣",
    ]
    parts += [
        "a.b%40example.com",
        "banana",
        "CUS-00418",
        "Maria",
        "b@example.com",
        "M. Kowalska",
        "for",
        "于",
        "Kowalska",
    ]
    parts += ["MariaKowalska.pdf", "Maria A. Kowalska", "J%C3%BCrgen%20M%C3%BCller", r"J\u00fcrgen M\u00fcller"]
    index, chance = _TargetIndex({n: HoldTarget("subject", (name,)) for n, name in enumerate(names)}), random.Random(1)
    selectors = [Selector.of(subject=name) for name in names]
    with engine.read() as tx:
        record = tx.record(first.id)
    for _ in range(500):
        text = chance.choice([" ", ", ", "/"]).join(chance.sample(parts, 3))
        worded = replace(record, revisions=(record.latest._replace(text=text),))
        assert index.matching(worded) == {n for n, each in enumerate(selectors) if each.is_certain(text)}, text
