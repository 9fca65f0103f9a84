"""Every later version must open what each format wrote. The samples' data and keys were made for these tests alone."""

import json
import shutil
from datetime import UTC, datetime
from string import ascii_lowercase

import pytest

from ebbing import EbbingError, Store
from ebbing.erasure.receipt import is_genuine, read_public_key, read_receipt
from ebbing.integrations.mem0 import Memory
from ebbing.model.memory import memory_json
from ebbing.privacy.register import sorted_requests
from support.files import SAMPLES
from support.stores import under_todays_default


def opened_whole(sample, home, path, now, **options):
    shutil.copytree(sample / "keys", home / "keys")
    shutil.copyfile(sample / "store.ebbing", path)
    store = Store.open(path, clock=lambda: now, **options)
    assert store.verify().ok
    found = json.loads(json.dumps([memory_json(memory) for memory in store.memories()]))
    for read, then in zip(found, json.loads((sample / "expected.json").read_bytes()), strict=True):
        expected = {**under_todays_default(then), "strength": pytest.approx(then["strength"])}
        assert {name: read[name] for name in then} == expected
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
        with store._engine.read() as tx:
            assert len(sorted_requests(tx)) == 1
        with pytest.raises(EbbingError, match="has been swept"):
            agent.remember("Refunds need no receipt", kind="fact")
        (approval,) = reviewer.approvals()
        reviewer.approve(approval.id)
        assert agent.guard("send_payment")(lambda amount: amount)(120) == 120
        assert not reviewer.erase(subject="Ben").complete
        assert reviewer.erase(subject="Ana").count == 1  # what derives from her swept note
        assert store.verify().ok


def test_a_store_of_format_3_keeps_its_checkpoint_claims_and_repeated_recalls(home, path):
    with opened_whole(SAMPLES / "format_3", home, path, datetime(2026, 3, 3, 9, tzinfo=UTC)) as store:
        assert store._engine._chain._checkpointed == 32  # so its signature still holds
        assert len(store.agent("acme").remember("Invoice 7 is for 99 euros", kind="fact").conflicts_with) == 1
        assert store.verify().ok


def test_facts_written_in_format_2_are_contradicted_repeated_and_stay_rejected(home, path):
    with opened_whole(SAMPLES / "format_2_facts", home, path, datetime(2026, 3, 3, 9, tzinfo=UTC)) as store:
        agent, ids = store.agent("acme"), {memory.text: memory.id for memory in store.memories()}

        def fact(text):
            return agent.remember(text, kind="fact")

        assert fact("Invoice 1 is for 99 euros").conflicts_with == (ids["Invoice 1 is for 10 euros"],)
        assert fact("Invoice 9 is for 99 euros").conflicts_with == ()
        assert fact("The limit is 6").conflicts_with == (ids["The limit is 5"],)
        assert fact("The invoice 2 is for twenty euros").id == ids["Invoice 2 is for 20 euros"]
        assert fact("Invoice 3 is for 30 euros").status == "rejected"
        with pytest.raises(EbbingError, match="has been swept"):
            fact("Invoice 4 is for 40 euros")


@pytest.mark.parametrize("sample", ["format_1", "format_2"])
def test_a_read_only_file_of_an_earlier_format_is_read_as_it_is(home, path, sample):
    shutil.copytree(SAMPLES / sample / "keys", home / "keys")
    shutil.copyfile(SAMPLES / sample / "store.ebbing", path)
    path.chmod(0o400)
    with Store.open(path, clock=lambda: datetime(2026, 3, 5, 9, tzinfo=UTC)) as store:
        assert store.verify().ok
        assert len(store.memories()) == len(json.loads((SAMPLES / sample / "expected.json").read_bytes()))
        assert store.agent("acme").recall("cafe invoices", reinforce=False)
        assert Memory(store.agent("acme")).get_all(user_id="ana") == {"results": []}
    assert path.read_bytes() == (SAMPLES / sample / "store.ebbing").read_bytes()


def test_a_receipt_of_format_1_still_checks():
    sample = SAMPLES / "format_1"
    assert is_genuine(read_receipt(sample / "receipt.json"), read_public_key(sample / "public.pem"))
