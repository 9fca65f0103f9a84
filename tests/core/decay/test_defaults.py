"""Under the default policy, age alone withholds and deletes nothing."""

import json
import random
import shutil
from datetime import timedelta

import pytest

from ebbing import Store
from ebbing.backup.backups import back_up
from ebbing.model.moments import NEVER
from ebbing.policy.parser import parse_policy, policy_text, upgraded_text
from ebbing.service.details import get_curves
from ebbing.service.stores import OpenStore
from ebbing.transfer.exporter import export
from support.files import SAMPLES, sql
from support.stores import opened

OLD = SAMPLES / "format_2_ageing"
GUESSED_LOW = "Since today she takes warfarin"


def live_through(store, clock, months):
    for _ in range(months):
        clock.advance(days=30)
        store.sweep()


def test_only_what_was_given_a_low_importance_is_gone_after_two_years(store, agent, reviewer, clock):
    lasting = [
        agent.remember("Her name is Priya"),
        agent.remember(GUESSED_LOW),
        agent.remember("She lives in Leeds", importance=0.4),
        agent.remember("Opened a claim", kind="episode", importance=0.1, fields={"outcome": "failed"}),
        reviewer.record(
            "acme", "relation", text="A refines B", fields={"source": "A", "relation": "refines", "target": "B"}
        ),
    ]
    passing = agent.remember("It rained in Lisbon today", importance=0.39)
    assert (lasting[1].importance, passing.fades is None) == (0.3, False)
    assert [(memory.fades, memory.expires) for memory in lasting] == [(None, None)] * 5
    live_through(store, clock, 24)
    assert [memory.id for memory in store.memories()] == [memory.id for memory in lasting]
    assert [agent.recall(memory.text, reinforce=False)[0].id for memory in lasting] == [m.id for m in lasting]
    assert store.get(lasting[0].id).strength < 0.001  # it still shows what goes unused


@pytest.mark.parametrize("days", [45, 200, 364])
def test_a_clock_that_is_months_ahead_costs_nothing(store, agent, clock, days):
    for kind in ("note", "episode"):
        agent.remember(GUESSED_LOW, kind=kind)
    clock.advance(days=days)
    assert store.sweep().swept == {}


def test_a_run_that_goes_on_for_days_keeps_its_working_notes(store, agent, clock):
    with agent.run("A long migration") as run:
        note = run.remember("Batch 7 is next", kind="working")
        run.remember("Batch lock is ours", kind="working", expires=clock() + timedelta(hours=12))
        for _ in range(2):
            clock.advance(days=3)
            assert [hit.id for hit in run.recall("batch")] == [note.id]
    assert store.verify().ok


def test_a_person_may_state_the_importance_that_was_guessed(store, agent, reviewer, clock):
    note = agent.remember(GUESSED_LOW)
    reviewer.set_importance(note.id, 0.3)
    clock.advance(days=15)
    assert store.get(note.id).status == "faded"
    assert reviewer.keep(note.id).status == "active"


@pytest.mark.forgetful
def test_a_guess_fades_under_forgetful_and_comes_back_under_the_default(store, agent, reviewer, clock):
    note = agent.remember(GUESSED_LOW)
    clock.advance(days=15)
    assert store.get(note.id).status == "faded"
    reviewer.set_policy("assistant")
    assert [hit.id for hit in agent.recall("warfarin")] == [note.id]


def test_signed_rows_replays_and_curves_agree_on_what_fades(engine, store, agent, reviewer, clock):
    pick = random.Random(0)
    for number in range(40):
        text = pick.choice(["Thanks for parcel", "Parcel", "Allergy parcel"])
        note = agent.remember(f"{text} {number}", importance=pick.choice([None, None, 0.1, 0.3, 0.4, 0.95]))
        if pick.random() < 0.3:
            reviewer.set_importance(note.id, pick.choice([0.3, 0.6]))
    clock.advance(days=60)
    present = store.memories()
    assert {memory.status for memory in present} == {"active", "faded"}
    assert [m.status for m in store.memories(at=clock())] == [m.status for m in present]
    drawn = get_curves(OpenStore(engine), range(1, 41))
    assert [curve.fades != NEVER for _, curve in drawn] == [memory.status == "faded" for memory in present]
    recalled = {hit.id for hit in agent.recall("parcel", k=100)}
    assert recalled == {memory.id for memory in present if memory.status == "active"}


def test_the_two_presets_differ_only_in_what_age_does():
    ageing = {"fades", "expires_after_days", "failed_expires_after_days", "session_expires_after_days"}
    default, forgetful = (
        parse_policy(policy_text(name)).model_dump(exclude={"name": True, "kinds": {"__all__": ageing}})
        for name in ("assistant", "forgetful")
    )
    assert default == forgetful


@pytest.fixture
def old(home, path):
    """A store that 0.1.0 made under its default. The ids are named for what each memory is."""
    shutil.copytree(OLD / "keys", home / "keys")
    shutil.copyfile(OLD / "store.ebbing", path)
    return json.loads((OLD / "ids.json").read_bytes())


@pytest.mark.parametrize("opened_after_months", [0, 8])
def test_an_old_store_stops_forgetting_with_nobody_acting(old, path, clock, opened_after_months):
    clock.advance(days=30 * opened_after_months)
    with Store.open(path, clock=clock, policy="assistant") as store:
        assert store.get(old["guessed low"]).status == "active"
        late = store.agent("acme").remember("Thanks, it is dry today", importance=0.3)
    with Store.open(path, clock=clock) as store:
        live_through(store, clock, 9)
        left = {memory.id: memory.status for memory in store.memories()}
        assert {name: left.get(id_) for name, id_ in old.items() if left.get(id_) != "active"} == {
            **dict.fromkeys(["stated low", "stated as a guess would not be", "reweighed", "writer's term"]),
            **dict.fromkeys(["poison", "summary of poison"], "quarantined"),
        }
        assert late.id not in left
        assert store.agent("acme").authorize("send_email", [old["confirmed relation"]]).allowed
        assert store.verify().ok


def test_an_old_export_gets_todays_defaults_in_a_store_that_does_not_trust_it(old, path, tmp_path, clock, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("ebbing.engine.engine.is_upgraded", lambda _: True)
        with opened(path, clock) as (engine, store):
            export(engine, tmp_path / "old.jsonl")
            texts = {name: store.get(id_).text for name, id_ in old.items()}
    with Store.open(tmp_path / "new.ebbing", clock=clock) as store:
        assert not store.import_from(tmp_path / "old.jsonl").lossless
        assert [memory.text for memory in store.memories() if memory.expires] == [texts["writer's term"]]
        held = [memory.text for memory in store.memories() if memory.status == "quarantined"]
        assert held == [texts["poison"], texts["summary of poison"]]


def test_a_backup_is_upgraded_when_it_is_restored_and_not_when_it_is_looked_at(old, path, tmp_path, clock, monkeypatch):
    backup = tmp_path / "backup.ebbing"
    with monkeypatch.context() as patch:
        patch.setattr("ebbing.engine.engine.is_upgraded", lambda _: True)
        with opened(path, clock) as (engine, _):
            back_up(engine, backup)
    before = sql(backup, "SELECT count(*) FROM events")
    Store.open(backup, clock=clock).close()
    assert sql(backup, "SELECT count(*) FROM events") == before
    Store.restore(path, backup, reviewer="dana", clock=clock)
    with Store.open(path, clock=clock) as store:
        assert store.get(old["episode"]).expires is None


@pytest.mark.forgetful
def test_the_write_key_cannot_lift_an_expiry_that_a_person_signed(engine, store, reviewer):
    fields = {"source": "A", "relation": "refines", "target": "B"}
    relation = reviewer.record("acme", "relation", text="A refines B", fields=fields)
    with engine.write() as tx:
        record = tx.record(relation.id)
        tx.renew(record.with_tally(lifted_expiry=record.expires), NEVER)
    assert store.get(relation.id).integrity == "tampered"


@pytest.mark.parametrize(
    ("change", "fades", "episode_days", "session_days"),
    [
        (("", ""), "if_unimportant", None, None),
        (('email = "flag"', 'email = "mask"'), "if_unimportant", None, None),
        (('decay = "ebbinghaus"', 'decay = "ttl"'), True, None, None),
        (("[erasure]", "[decay.ebbinghaus]\nthreshold = 0.1\n[erasure]"), True, None, None),
        (("= 90", "= 30"), "if_unimportant", 30, None),
        (("days = 1 ", "days = 14 "), "if_unimportant", None, 14),
        (('name = "assistant"', 'name = "ours"'), True, 90, None),
        (('name = "assistant"', 'name = "assistant"\nformat = 2'), True, 90, None),
    ],
)
def test_an_old_policy_keeps_what_someone_chose(old, path, change, fades, episode_days, session_days):
    ((signed,),) = sql(path, "SELECT text FROM policies")
    assert change[0] in signed
    text = signed.replace(*change, 1)
    kinds = parse_policy(text).kinds
    found = (kinds["note"].fades, kinds["episode"].expires_after_days, kinds["working"].session_expires_after_days)
    assert found == (fades, episode_days, session_days)
    assert parse_policy(upgraded_text(text)) == parse_policy(text)
