"""The owner's checkpoint spares checking each decision's signature, and must let no forgery through."""

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ebbing import Store
from ebbing.model.enums import Action
from ebbing.model.records import Checkpoint, Decision
from ebbing.signing import review_chain
from ebbing.signing.keys import review_key_id
from ebbing.signing.review_chain import ReviewChain
from ebbing.signing.roles import Enrolment, Role
from support.files import sql
from support.stores import named, recalled


@pytest.fixture
def ids(engine, agent, reviewer):
    """Decision 2 rejects the first, and decisions 3 to 41 confirm the others."""
    with engine.write():
        ids = agent.remember_many({"text": f"Lesson {number}", "kind": "lesson"} for number in range(40))
        reviewer.reject(ids[0])
        for id_ in ids[1:]:
            reviewer.confirm(id_)
    return ids


@pytest.fixture
def checked(monkeypatch):
    messages, is_signed_by = [], review_chain.is_signed_by
    monkeypatch.setattr(review_chain, "is_signed_by", lambda *given: messages.append(given[2]) or is_signed_by(*given))
    return messages


def read_chain(engine, change=lambda rows: rows, checkpoint=None):
    with engine.read() as tx:
        rows = change(tx.tables.decisions.starting_at(None))
        checkpoint = checkpoint or tx.tables.decisions.checkpoint()
        return ReviewChain(engine.store_id, tx.keys.reviewers).extended(rows, checkpoint)


def test_opening_checks_the_newest_signatures_and_verifying_checks_all(ids, path, clock, checked):
    checked.clear()
    with Store.open(path, clock=clock) as store:
        assert set(recalled(store.agent("acme"), "lesson")) == set(ids[1:])
        assert len(checked) == 1 + 41 - 32
        checked.clear()
        assert store.verify().ok
        assert len({message for message in checked if b"decision/1" in message}) == 41


@pytest.mark.parametrize("column", Decision._fields)
def test_a_change_to_any_column_under_the_checkpoint_is_found(engine, ids, column):
    def change(rows):
        value = getattr(rows[1], column)
        other = value - 2 if isinstance(value, int) else value + type(value)(" " if isinstance(value, str) else 1)
        return [rows[0], rows[1]._replace(**{column: other}), *rows[2:]]

    chain = read_chain(engine, change)
    assert (len(chain.forged), chain.is_usable) == (1, False)


def test_a_rejection_turned_into_a_confirmation_is_not_obeyed(ids, path, clock):
    sql(path, "UPDATE decisions SET action = ? WHERE seq = 2", Action.CONFIRMED)
    with Store.open(path, clock=clock) as store:
        assert store.get(ids[0]).status != "active"
        assert ("decision", "2") in named(store.verify())


def test_only_a_pinned_key_makes_or_vouches_with_a_checkpoint(engine, ids):
    def forge(rows):
        return [rows[0], rows[1]._replace(action=Action.CONFIRMED), *rows[2:]]

    key = Ed25519PrivateKey.generate()
    key_id = review_key_id(key.public_key())
    enrolled = ReviewChain(engine.store_id, engine.keys().reviewers)
    enrolled.enrolments = {key_id: Enrolment(key.public_key(), frozenset({Role.REVIEW}), None, 0)}
    with engine.read() as tx:
        rows = tx.tables.decisions.starting_at(None)
    assert enrolled.extended(rows).new_checkpoint(key) is None
    signature = key.sign(enrolled.extended(forge(rows))._checkpoint_message())
    for claimed in (key_id, rows[0].key):
        assert enrolled.extended(forge(rows), Checkpoint(41, claimed, signature)).forged == (2,)


def test_a_decision_that_was_rolled_back_leaves_no_trace(engine, store, reviewer, ids):
    before = read_chain(engine)
    with pytest.raises(ZeroDivisionError), engine.write():
        _ = reviewer.reject(ids[1]), 1 / 0
    reviewer.reject(ids[2])
    assert [store.get(id_).status for id_ in ids[1:3]] == ["active", "rejected"]
    assert list(read_chain(engine).genuine) == [*before.genuine, 42]
