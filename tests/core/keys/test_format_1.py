"""Every later version must open these files. Their keys were made for this test alone."""

import json
import shutil
from pathlib import Path

import pytest

from ebbing import Store
from ebbing.keys.files import read_key_file
from ebbing.model.records import Decision
from ebbing.service.key_files import import_keys
from ebbing.signing.keys import Keys
from ebbing.signing.review_chain import ReviewChain
from ebbing.signing.vault import FileVault
from support.accounts import PASSPHRASE
from support.stores import opened

SAMPLES = Path(__file__).parents[2] / "samples"
EXPECTED = json.loads((SAMPLES / "keys_1" / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(("kind", "ledger"), [("recovery", True), ("credential", False), ("admission", True)])
def test_each_kind_of_file_still_opens_its_store(path, kind, ledger):
    shutil.copyfile(SAMPLES / "format_1" / "store.ebbing", path)
    if kind == "admission":
        FileVault(EXPECTED["store"]).put("review", EXPECTED["review_key"])
    with opened(path) as (engine, _):
        imported = import_keys(Store(engine), read_key_file(SAMPLES / "keys_1" / f"{kind}.json"), PASSPHRASE)
        assert ("owner" in imported.status.roles) == (kind == "recovery")
        assert ('"token":"sample"' in engine.ledger.to_text()) == ledger
        Store(engine).agent("acme").remember("Written with the imported keys")
        assert Store(engine).verify().ok


def test_an_enrolment_a_sealed_rotation_and_a_withdrawal_still_read():
    vault = FileVault(EXPECTED["store"])
    shutil.copytree(SAMPLES / "format_1" / "keys", vault.path.parent)
    vault.put("review", EXPECTED["review_key"])
    binary = ("commitment", "note_digest", "previous", "signature")
    rows = [Decision(**{**row, **{name: bytes.fromhex(row[name]) for name in binary}}) for row in EXPECTED["decisions"]]
    keys = Keys(vault)
    enrolled = ReviewChain(EXPECTED["store"], keys.reviewers).extended(rows[:-1])
    withdrawn = enrolled.extended(rows[-1:])
    assert [chain.roles_of(EXPECTED["reviewer"]) for chain in (enrolled, withdrawn)] == [{"compliance"}, set()]
    keys.load_write_keys(withdrawn.sealed_write_keys)
    assert (keys.write_key(withdrawn.write_keys[-1]).hex(), withdrawn.forged) == (EXPECTED["newest_write_key"], ())
