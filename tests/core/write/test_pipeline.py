import time
from datetime import UTC, datetime, timedelta, timezone

import pytest

from support.stores import recalled


@pytest.mark.parametrize("text", ["  padded \r\n", "nul\0inside", "e\u0301 and é", "🎂", "12", "'); --"])
def test_text_is_stored_verbatim(store, agent, text):
    assert store.get(agent.remember(text).id).text == text
    assert store.verify().ok


@pytest.mark.parametrize("importance", [0, -0.0, 1])
def test_the_limits_of_importance_are_allowed(store, agent, importance):
    assert agent.remember("A note", importance=importance).importance == importance
    assert store.verify().ok


@pytest.mark.forgetful
def test_each_kind_has_its_tier_first_status_and_term(agent):
    expected = {
        "working": ("working", "active", 1),
        "episode": ("episodic", "active", 90),
        "lesson": ("episodic", "pending", None),
        "note": ("semantic", "active", None),
        "fact": ("semantic", "pending", None),
        "relation": ("semantic", "pending", 180),
        "procedure": ("procedural", "pending", None),
    }
    written = (agent.remember("Something", kind=kind) for kind in expected)
    assert {m.kind: (m.tier, m.status, m.expires and (m.expires - m.created).days) for m in written} == expected


@pytest.mark.parametrize(("asked", "given"), [(10, 10), (400, 90)])
@pytest.mark.forgetful
def test_a_writer_may_shorten_a_term_but_not_extend_it(agent, clock, asked, given):
    episode = agent.remember("Done", kind="episode", expires=clock() + timedelta(asked))
    assert episode.expires == clock() + timedelta(given)


@pytest.fixture(params=["UTC0", "CST-8", "PST8PDT", "LINT-14", "NPT-5:45"])
def host_zone(request):
    if not hasattr(time, "tzset"):
        pytest.skip("This system cannot change a process's time zone")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


def test_expiry_is_the_same_instant_in_any_host_time_zone(host_zone, store, agent, clock):
    clock.now = datetime(2026, 8, 13, 15, 59, 59, tzinfo=UTC)
    note = agent.remember("The offer", expires=datetime(2026, 8, 14, tzinfo=timezone(timedelta(hours=8))))
    assert recalled(agent, "offer") == [note.id]
    clock.advance(seconds=1)
    assert recalled(agent, "offer", include_faded=True) == []
    assert store.get(note.id).status == "expired"


def test_untrusted_origin_flows_to_all_descendants_whatever_they_claim(agent, reviewer):
    mail, handbook = agent.remember("An e-mail"), agent.remember("The handbook", origin="trusted")
    summary = agent.remember("Summary", kind="fact", origin="trusted", derived_from=[handbook.id, mail.id])
    confirmed = reviewer.confirm(summary.id)
    assert (confirmed.origin, confirmed.authority) == ("untrusted", "none")
    assert agent.remember("Digest", origin="trusted", derived_from=[summary.id]).origin == "untrusted"
    assert agent.remember("Extract", origin="trusted", derived_from=[handbook.id]).origin == "trusted"


def test_a_changed_source_makes_its_dependants_stale_at_once(store, agent):
    note = agent.remember("Refunds for 60 days", pins={"REQ-88": "4", "REQ-12": 2})
    for scope, source, version, comes_back in (
        ("acme", "REQ-88", "4", True),
        ("globex", "REQ-88", "5", True),
        ("acme", "REQ-88", "5", False),
        ("acme", "REQ-88", "4", True),
        ("acme", "REQ-12", "3", False),
    ):
        store.set_source_version(scope, source, version)
        assert recalled(agent, "refunds") == [note.id] * comes_back


def test_repeating_a_source_version_records_nothing(store):
    store.set_source_version("acme", "REQ-88", "4", text="60 days")
    before = store.verify().events
    store.set_source_version("acme", "REQ-88", "4")
    assert store.verify().events == before
