import json

import pytest

from ebbing.compliance.copies import note_export
from ebbing.compliance.pages import access_page


@pytest.mark.forgetful
def test_the_report_has_sources_retention_and_recipients_and_masks_others(engine, store, agent, reviewer, tmp_path):
    store.set_source_version("acme", "DOC-1", "4", text="Ben Okafor earns a lot\nAna Ruiz signed it")
    agent.remember("Ben Okafor leads the pilot", subjects=["Ben Okafor"])
    first = agent.remember("Ana Ruiz has <b>asthma</b>", importance=0.5, pins={"DOC-1": "4"}, request="CL-1")
    reviewer.revise(first.id, "Ana Ruiz (ana@example.com) told Ben Okafor (ben@example.com) and Kit")
    agent.remember("She needs an inhaler", kind="episode", derived_from=[first.id])
    store.agent("acme", name="billing").recall("told", reinforce=False)
    note_export(engine, tmp_path / "acme.jsonl", "acme", "dana")
    note_export(engine, tmp_path / "globex.jsonl", "globex", "dana")

    report = reviewer.access_report("Ana Ruiz", aliases=["ana@example.com"], mask=["Kit"])

    told, derived = report["memories"]
    assert told["text"] == "Ana Ruiz (ana@example.com) told [someone else] ([someone else]) and [someone else]"
    assert [earlier["text"] for earlier in told["earlier_wordings"]] == ["Ana Ruiz has <b>asthma</b>"]
    assert (told["source"]["written_by"], told["source"]["documents"]) == ("triage", ["DOC-1 version 4"])
    assert told["retention"].startswith("Unless an agent uses it, it fades on 2026-03-26 and is due for deletion 30")
    assert derived["retention"].startswith("It expires on 2026-05-31")
    assert told["recipients"] == ["billing", "export of 2026-03-02"]
    assert report["other_records"] == [{"kind": "document DOC-1", "text": "Ana Ruiz signed it"}]
    page = access_page(report)
    assert "&lt;b&gt;asthma" in page
    assert [word for word in ("Okafor", "ben@", "earns") if word in page + json.dumps(report)] == []


def test_an_export_is_on_the_receipt_and_loses_the_name_in_its_path(engine, store, agent, reviewer, tmp_path):
    agent.remember("Ana Ruiz has asthma")
    note_export(engine, tmp_path / "for-ana-ruiz.csv", None, "dana")
    agent.remember("Ben joined later")
    assert reviewer.erase(subject="Ben").document["copies"] == []
    assert reviewer.erase(subject="Ana Ruiz").document["copies"] == [{"kind": "export", "made": "2026-03-02T09:00:00Z"}]
    assert b"ruiz" not in engine.database.raw.read(0, 10_000_000).lower()
    assert store.verify().ok


def test_a_note_on_their_memory_and_the_tags_of_swept_ones_are_reported(store, agent, reviewer, clock):
    agent.remember("Called about a parcel", subjects=["Ana"], importance=0.1)
    clock.advance(days=100)
    store.sweep()
    reviewer.reject(agent.remember("Ana claims a refund").id, "The claimant seems unreliable")
    assert [record["text"] for record in reviewer.access_report("Ana")["other_records"]] == [
        "The claimant seems unreliable",
        "Only the tags remain of 1 memory.",
    ]
