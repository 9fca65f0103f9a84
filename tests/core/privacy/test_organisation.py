import pytest

from ebbing import EbbingError, Store
from ebbing.backup.backups import back_up
from ebbing.backup.restore import restore
from ebbing.engine.signed_records import ORGANISATION, save_signed_record
from ebbing.model.enums import Action
from ebbing.model.organisation import Organisation
from ebbing.privacy.organisation import organisation_of, set_organisation


def stored(engine):
    with engine.browse() as tx:
        return organisation_of(tx)


def test_details_are_set_once_and_changed_one_at_a_time(engine, store):
    assert stored(engine).missing == ["name", "contact", "purposes", "legal basis"]
    set_organisation(
        engine, "dana", {"name": " Acme ", "contact": "privacy@acme.example", "officer": "dpo@acme.example"}
    )
    set_organisation(engine, "dana", {"purposes": "Support", "officer": "", "name": None})
    assert stored(engine) == Organisation("Acme", "privacy@acme.example", purposes="Support")
    assert stored(engine).missing == ["legal basis"]
    assert store.verify().ok


def test_details_that_no_reviewer_signed_are_not_used(engine, store):
    with engine.write() as tx:
        save_signed_record(tx, Action.EXPORTED, ORGANISATION, {"contact": "other@example.com"}, None)
    assert stored(engine) == Organisation()
    assert not store.verify().ok


@pytest.mark.parametrize(
    ("details", "message"),
    [({"adress": "x"}, "no 'adress'"), ({"name": 7}, "must be a string"), ({"purposes": "x" * 10_001}, "limit")],
)
def test_bad_details_are_refused(engine, details, message):
    with pytest.raises(EbbingError, match=message):
        set_organisation(engine, "dana", details)


def test_an_erased_officer_goes_from_the_details(engine, store, reviewer):
    reviewer.set_organisation(name="Acme", officer="Ingrid Solberg, second floor")
    assert reviewer.erase(subject="Ingrid Solberg").document["status"] == "complete"
    assert reviewer.organisation() == Organisation("Acme", officer="[redacted], second floor")
    assert b"solberg" not in engine.database.raw.read(0, 10_000_000).lower()
    assert store.verify().ok


def test_a_restore_keeps_the_newest_details(engine, reviewer, path, tmp_path, clock):
    reviewer.set_organisation(name="Acme")
    back_up(engine, tmp_path / "monday.ebbing")
    reviewer.set_organisation(contact="1 Quay")
    restore(path, tmp_path / "monday.ebbing", "dana", clock=clock)
    with Store.open(path, clock=clock) as restored:
        assert restored.reviewer("dana").organisation() == Organisation("Acme", "1 Quay")
