"""Every later version must read this ledger and these receipts. They were made from the format 1 sample."""

import json
import shutil
from datetime import UTC, datetime

import pytest

from ebbing.backup.replay import bring_up_to_date
from ebbing.erasure.receipt import is_genuine, read_public_key, read_receipt
from ebbing.service.receipts import receipt_page
from ebbing.signing.ledger import LEDGER_KEY
from support.files import SAMPLES
from support.stores import opened

OLD_COPY, SAMPLE = SAMPLES / "format_1", SAMPLES / "ledger_1"


def test_the_ledger_is_replayed_and_still_recognises_what_was_erased(home, path):
    expected = json.loads((SAMPLE / "expected.json").read_bytes())
    shutil.copytree(OLD_COPY / "keys", home / "keys")
    shutil.copyfile(OLD_COPY / "store.ebbing", path)
    with opened(path, lambda: datetime(2026, 3, 5, 10, tzinfo=UTC)) as (engine, store):
        engine.vault.put(LEDGER_KEY, expected["ledger_key"])
        engine.ledger.merge((SAMPLE / "ledger.jsonl").read_text())
        done = bring_up_to_date(engine, "dana")
        assert (done.proved, done.rotations) == (True, 1)
        assert [[memory.id, memory.status, memory.hold] for memory in store.memories()] == expected["memories"]
        name, text = expected["erased"]
        assert "names someone" in engine.ledger.erased().match(f"A call from {name}")
        assert "same text" in engine.ledger.erased().match(text)
        assert store.verify().ok


@pytest.mark.parametrize(("name", "shown"), [("partial", "Under legal hold"), ("combined", "erasure is complete")])
def test_a_receipt_checks_and_prints(name, shown):
    receipt = read_receipt(SAMPLE / f"{name}.json")
    assert is_genuine(receipt, read_public_key(OLD_COPY / "public.pem"))
    assert shown in receipt_page(receipt)
