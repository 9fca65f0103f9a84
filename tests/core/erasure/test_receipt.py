import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ebbing import EbbingError, Receipt
from ebbing.erasure.receipt import is_genuine, read_receipt


@pytest.fixture
def receipt(agent, reviewer):
    agent.remember("Has asthma", subjects=["Ana Ruiz"])
    return reviewer.erase(subject="Ana Ruiz", scope="acme", reference="Ticket 12")


def test_a_receipt_says_who_erased_how_much_and_where_but_not_what(receipt):
    facts = [receipt.document[name] for name in ("erased_by", "erased_at", "reference", "selected_by", "searched")]
    assert facts == ["dana", "2026-03-02T09:00:00Z", "Ticket 12", "subject", "one scope"]
    assert [word for word in ("Ana Ruiz", "asthma", '"acme"') if word in receipt.to_json()] == []


def test_changing_removing_or_adding_any_value_breaks_the_signature(engine, receipt):
    key, document = engine.keys().owner, receipt.document
    assert is_genuine(receipt, key)
    assert not is_genuine(receipt, Ed25519PrivateKey.generate().public_key())
    for name in (*document, "extra"):
        assert not is_genuine(Receipt({**document, name: 7}), key), name
    for name in document:
        assert not is_genuine(Receipt({other: document[other] for other in document if other != name}), key), name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_receipt_survives_being_saved_another_way(tmp_path, engine, receipt, encoding):
    file = tmp_path / "receipt.json"
    file.write_text(json.dumps(receipt.document, indent="\t", sort_keys=True), encoding=encoding, newline="\r\n")
    assert is_genuine(read_receipt(file), engine.keys().owner)


def test_a_receipt_that_gives_a_value_twice_is_refused(tmp_path, receipt):
    file = tmp_path / "receipt.json"
    file.write_text('{"erased_by": "eve",' + receipt.to_json()[1:])
    with pytest.raises(EbbingError, match="twice"):
        read_receipt(file)


def test_the_reference_may_not_name_the_subject(store, agent, reviewer):
    note = agent.remember("Has asthma", subjects=["Ana Ruiz"])
    with pytest.raises(EbbingError, match="must not name the subject"):
        reviewer.erase(subject="Ana Ruiz", reference="Letter from ana ruiz")
    assert store.memories() == [note]
