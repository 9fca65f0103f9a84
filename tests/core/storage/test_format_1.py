"""Every later version must open what format 1 wrote. The sample's data and keys were made for this test alone."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ebbing import Store
from ebbing.erasure.receipt import is_genuine, read_public_key, read_receipt
from ebbing.model.memory import memory_json

SAMPLE = Path(__file__).parents[2] / "samples" / "format_1"


def test_a_store_and_its_keys_open_whole_and_go_on_working(home, path):
    shutil.copytree(SAMPLE / "keys", home / "keys")
    shutil.copyfile(SAMPLE / "store.ebbing", path)
    expected = json.loads((SAMPLE / "expected.json").read_text(encoding="utf-8"))
    with Store.open(path, clock=lambda: datetime(2026, 3, 5, 9, tzinfo=UTC)) as store:
        assert store.verify().ok
        found = json.loads(json.dumps([memory_json(memory) for memory in store.memories()]))
        for now, then in zip(found, expected, strict=True):
            assert {name: now[name] for name in then} == {**then, "strength": pytest.approx(then["strength"])}
        agent = store.agent("acme")
        assert agent.authorize("send_email", [hit.id for hit in agent.recall("cafe")]).allowed
        assert agent.propose_procedure("claims", "Pay at once", ["Pay"]).status == "rejected"
        assert store.reviewer("dana").erase(request="CR-1").complete
        assert store.verify().ok


def test_a_receipt_still_checks():
    assert is_genuine(read_receipt(SAMPLE / "receipt.json"), read_public_key(SAMPLE / "public.pem"))
