import pytest

from ebbing import EbbingError
from ebbing.compliance.organisation import organisation_of, set_organisation
from ebbing.engine.papers import ORGANISATION, save_paper
from ebbing.model.organisation import Organisation
from ebbing.model.terms import Action


def stored(engine):
    with engine.browse() as reading:
        return organisation_of(reading)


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
    with engine.write() as writing:
        save_paper(writing, Action.EXPORTED, ORGANISATION, {"contact": "other@example.com"}, None)
    assert stored(engine) == Organisation()
    assert not store.verify().ok


@pytest.mark.parametrize(
    ("details", "message"),
    [({"adress": "x"}, "no 'adress'"), ({"name": 7}, "must be a string"), ({"purposes": "x" * 10_001}, "limit")],
)
def test_bad_details_are_refused(engine, details, message):
    with pytest.raises(EbbingError, match=message):
        set_organisation(engine, "dana", details)
