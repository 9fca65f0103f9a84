"""Every later version must open what each format wrote. The samples' data and keys were made for these tests alone."""

import json
import shutil
from datetime import UTC, datetime
from string import ascii_lowercase

import pytest

from ebbing import EbbingError, Store
from ebbing.compliance.register import register
from ebbing.erasure.receipt import is_genuine, read_public_key, read_receipt
from ebbing.model.memory import memory_json
from support.files import SAMPLES


def opened_whole(sample, home, path, now, **options):
    shutil.copytree(sample / "keys", home / "keys")
    shutil.copyfile(sample / "store.ebbing", path)
    store = Store.open(path, clock=lambda: now, **options)
    assert store.verify().ok
    found = json.loads(json.dumps([memory_json(memory) for memory in store.memories()]))
    for read, then in zip(found, json.loads((sample / "expected.json").read_bytes()), strict=True):
        assert {name: read[name] for name in then} == {**then, "strength": pytest.approx(then["strength"])}
    return store


def test_a_store_of_format_1_and_its_keys_open_whole_and_go_on_working(home, path):
    with opened_whole(SAMPLES / "format_1", home, path, datetime(2026, 3, 5, 9, tzinfo=UTC)) as store:
        agent = store.agent("acme")
        assert agent.authorize("send_email", [hit.id for hit in agent.recall("cafe")]).allowed
        assert agent.propose_procedure("claims", "Pay at once", ["Pay"]).status == "rejected"
        assert store.reviewer("dana").erase(request="CR-1").complete
        assert store.verify().ok


def test_a_store_of_format_2_keeps_its_vectors_holds_stubs_requests_and_approvals(home, path):
    def letters(texts):
        return [[text.lower().count(letter) for letter in ascii_lowercase] for text in texts]

    now = datetime(2026, 5, 1, 9, tzinfo=UTC)
    with opened_whole(SAMPLES / "format_2", home, path, now, embedder=letters) as store:
        agent, reviewer = store.agent("acme", name="triage"), store.reviewer("dana")
        status = store.embedding_status()
        assert (status.embedded, status.waiting, status.problem) == (4, 0, None)
        with store._engine.read() as reading:
            assert len(register(reading)) == 1
        with pytest.raises(EbbingError, match="has been swept"):
            agent.remember("Refunds need no receipt", kind="fact")
        (approval,) = reviewer.approvals()
        reviewer.approve(approval.id)
        assert agent.guard("send_payment")(lambda amount: amount)(120) == 120
        assert not reviewer.erase(subject="Ben").complete
        assert reviewer.erase(subject="Ana").count == 1  # what derives from her swept note
        assert store.verify().ok


def test_a_receipt_of_format_1_still_checks():
    sample = SAMPLES / "format_1"
    assert is_genuine(read_receipt(sample / "receipt.json"), read_public_key(sample / "public.pem"))
