"""What an account that holds the write key, and not the review key, can do to a store."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ebbing.model.enums import Action, Mark
from ebbing.model.errors import KeysUnavailableError, TamperedError
from ebbing.model.records import Decision, Note, canonical_json
from ebbing.policy.parser import policy_text
from ebbing.signing.digests import commitment, record_digest, text_digest
from ebbing.signing.review_chain import signed
from support.files import sql, sql_script
from support.stores import named, opened, recalled


@pytest.fixture
def relation(agent):
    return agent.propose_relation("CR-1", "duplicate_of", "REQ-88")


@pytest.fixture
def holder(tmp_path, home, path, clock, store, monkeypatch):
    """An engine in another account, with an agent's credential."""
    (keys,), other = (home / "keys").glob("*.json"), tmp_path / "other"
    (other / "keys").mkdir(parents=True)
    credential = {name: key for name, key in json.loads(keys.read_text()).items() if name != "review"}
    (other / "keys" / keys.name).write_text(json.dumps(credential))
    monkeypatch.setenv("EBBING_HOME", str(other))
    with opened(path, clock) as (engine, _):
        yield engine


def forge(writing, action, record=None, **detail):
    """A decision in perfect form, mirrored by a valid event, but signed with a key of the holder's own."""
    last = writing.chain.last_row
    about = (record.id, record.latest.number, commitment(record, record.latest)) if record else (0, 0, b"")
    row = Decision(
        last.seq + 1, writing.now, action, *about, canonical_json(detail), b"", last.key, writing.chain.head.link, b""
    )
    writing.tables.decisions.insert(
        signed(writing.chain.store_id, row, Ed25519PrivateKey.generate()),
        Note(row.seq, b"", "dana", ""),
    )
    if record:
        writing.seal(action, record, decision=row.seq)
    else:
        writing.log(action, decision=row.seq)
    return row.seq


def test_the_engine_signs_no_decision_without_the_review_key(holder, relation):
    with pytest.raises(KeysUnavailableError), holder.write() as tx:
        tx.decide(Action.CONFIRMED, "dana", record=tx.record(relation.id))


def test_a_forged_confirmation_confirms_nothing_and_is_named(store, agent, holder, relation):
    with holder.write() as tx:
        seq = forge(tx, Action.CONFIRMED, tx.record(relation.id))
    assert (recalled(agent, "CR-1"), ("decision", str(seq)) in named(store.verify())) == ([], True)


def test_an_event_that_claims_a_confirmation_confirms_nothing_and_is_named(store, agent, holder, relation):
    with holder.write() as tx:
        record = tx.record(relation.id)
        about = {"memory": record.number, "memory_id": record.id, "digest": record_digest(record)}
        tx.log(Action.CONFIRMED, marks=Mark.CONFIRMED, **about)
    assert (recalled(agent, "CR-1"), named(store.verify())) == ([], {("memory", relation.id)})


def test_no_number_of_forged_runs_stands_in_for_a_person(store, agent, holder, relation):
    with holder.write() as tx:
        tx.update(Action.SUPPORTED, tx.record(relation.id).with_tally(supporters=("x",) * 40_000))
    assert (recalled(agent, "CR-1"), store.get(relation.id).status) == ([], "pending")


def test_a_confirmation_does_not_carry_over_to_a_resigned_text(store, agent, reviewer, holder, relation):
    reviewer.grant(reviewer.confirm(relation.id).id, ["delete"])
    with holder.write() as tx:
        tx.tables._db.connection.execute("UPDATE revisions SET text = 'CR-1 deletes all'")
        tx.update(Action.REVISED, tx.record(relation.id))
    assert (store.get(relation.id).status, agent.authorize("delete", [relation.id]).allowed) == ("pending", False)


@pytest.mark.parametrize("action", [Action.GRANTED, Action.UNDONE])
def test_a_forged_grant_or_undoing_does_not_lift_a_revocation(store, agent, reviewer, holder, action):
    note = reviewer.revoke(reviewer.grant(agent.remember("Pay them").id, ["send_payment"]).id)
    with holder.write() as tx:
        seq = forge(tx, action, tx.record(note.id), actions=["send_payment"], after=2)
    assert not agent.authorize("send_payment", [note.id]).allowed
    assert ("decision", str(seq)) in named(store.verify())


def test_an_old_grant_played_again_does_not_lift_a_revocation(path, store, agent, reviewer):
    note = reviewer.revoke(reviewer.grant(agent.remember("Pay them").id, ["send_payment"]).id)
    sql(path, f"INSERT INTO decisions SELECT 4, {', '.join(Decision._fields[1:])} FROM decisions WHERE seq = 2")
    assert (agent.authorize("send_payment", [note.id]).allowed, named(store.verify())) == (False, {("decision", "4")})


def test_cutting_a_revocation_from_both_chains_stops_agents_and_is_noticed(path, store, agent, reviewer, holder):
    note = reviewer.revoke(reviewer.grant(agent.remember("Pay them").id, ["send_payment"]).id)
    sql_script(
        path,
        """DELETE FROM decisions WHERE seq = 3; DELETE FROM notes WHERE decision = 3;
           DELETE FROM events WHERE decision = 3""",
    )
    with holder.write() as tx:
        tx.update(Action.RECALLED, tx.record(note.id))
    with pytest.raises(TamperedError, match="differs from"):
        agent.authorize("send_payment", [note.id])
    assert store.verify().anchor == "broken"


def test_a_forged_policy_has_no_effect_and_is_named(store, agent, holder):
    lax = policy_text("assistant").replace('"send_payment", ', "")
    with holder.write() as tx:
        seq = forge(tx, Action.POLICY_SET, policy=text_digest(lax))
        tx.tables.decisions.insert_policy(seq, lax)
    assert (agent.authorize("send_payment", []).allowed, named(store.verify())) == (False, {("decision", str(seq))})
