import pytest

from ebbing.model.errors import OutdatedError
from support.stores import recalled, waiting


@pytest.fixture
def stale(store, agent, reviewer):
    relation = reviewer.confirm(agent.propose_relation("CR-1", "duplicate_of", "REQ-88", pins={"REQ-88": "4"}).id)
    store.set_source_version("acme", "REQ-88", "5")
    assert waiting(reviewer) == [(relation.id, "stale")]
    return relation


@pytest.mark.parametrize(
    ("relation", "text"), [(None, "CR-1 duplicates REQ-88"), ("conflicts_with", "CR-1 conflicts with REQ-88")]
)
def test_a_stale_item_is_repinned_as_it_is_or_changed(agent, reviewer, stale, relation, text):
    repinned = reviewer.repin(stale.id, relation=relation)
    assert (repinned.text, repinned.pins, repinned.fields["relation"]) == (
        text,
        {"REQ-88": "5"},
        relation or "duplicate_of",
    )
    assert (recalled(agent, "CR-1"), waiting(reviewer)) == ([stale.id], [])


def test_retiring_casts_no_doubt_on_what_derives_from_it(agent, reviewer, stale):
    note = agent.remember("CR-1 was closed", derived_from=[stale.id])
    reviewer.retire(stale.id, "The requirement was rewritten")
    assert (recalled(agent, "CR-1"), waiting(reviewer)) == ([note.id], [])


def test_no_way_of_confirming_accepts_an_outdated_pin(store, agent, reviewer, stale):
    other = agent.propose_relation("CR-1", "refines", "REQ-88")
    before = store.memories()
    for confirm in (
        lambda: reviewer.confirm(stale.id),
        lambda: reviewer.supersede(other.id, stale.id),
        lambda: reviewer.record("acme", "fact", text="Sixty days", pins={"REQ-88": "4"}),
    ):
        with pytest.raises(OutdatedError, match="version 4, which is now at 5"):
            confirm()
    assert store.memories() == before
