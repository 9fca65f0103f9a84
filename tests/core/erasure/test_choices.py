import hashlib

import pytest

from ebbing import EbbingError
from ebbing.entries.store import EntryStore
from ebbing.erasure.other_people import other_people_in
from ebbing.erasure.pipeline import erase
from ebbing.erasure.planner import plan_erasure
from ebbing.erasure.selector import Selector
from ebbing.write.entry import vector_digest
from ebbing.write.pipeline import drop
from support.files import contents, files_holding


def texts(store):
    return [memory.text for memory in store.memories()]


def test_aliases_reach_every_field_revision_and_scope(store, agent, reviewer, tmp_path):
    agent.remember("Call back on (020) 7946-0958")
    agent.remember("A note", fields={"tags": ["cus00417"]})
    reviewer.revise(store.agent("other").remember("From ANA.RUIZ@example.com").id, "From a customer")
    reviewer.reject(agent.remember("Ána Ruiz is late", kind="fact").id)
    agent.remember("Ben's number is 020 7946 0959")
    receipt = reviewer.erase(subject="Ana Ruiz", aliases=["+442079460958", "CUS-00417", "ana.ruiz@example.com"])
    assert (receipt.count, receipt.complete) == (4, True)
    assert texts(store) == ["Ben's number is 020 7946 0959"]
    assert files_holding(tmp_path, "ruiz@example.com") == files_holding(tmp_path, "Ruiz") == []


def test_erasing_by_run_and_by_source(store, agent, reviewer):
    store.set_source_version("acme", "DOC-1", "1", text="The confidential merger plan")
    first = agent.remember("From the run", run="r1")
    agent.remember("Derived from it", derived_from=[first.id])
    agent.remember("From the document", pins={"DOC-1": "1"}, run="r2")
    agent.remember("Neither", run="r10")
    assert reviewer.erase(run="r1").count == 2
    assert reviewer.erase(source="DOC-1").document["counts"]["sources"] == 1
    assert texts(store) == ["Neither"]


def test_a_spared_memory_stays_with_what_derives_only_from_it(store, agent, reviewer):
    namesake = agent.remember("Ana from accounts prefers mornings")
    agent.remember("Book meetings early", derived_from=[namesake.id])
    agent.remember("Ana has asthma")
    receipt = reviewer.erase(subject="Ana", spare=[namesake.id])
    assert texts(store) == ["Ana from accounts prefers mornings", "Book meetings early"]
    assert receipt.document["withheld"] == [{"count": 1, "why": "Matched, but the officer chose to keep them."}]


def test_a_mistyped_id_erases_nothing(store, agent, reviewer):
    agent.remember("Ana has asthma")
    with pytest.raises(EbbingError, match="not in this erasure's preview"):
        reviewer.erase(subject="Ana", spare=["0123456789abcdef"])
    assert len(texts(store)) == 1


def test_redacting_keeps_the_other_person_and_no_trace_of_the_first(store, agent, reviewer, tmp_path):
    shared = agent.remember(
        "Anastasia Ruiz phoned about Ben", subjects=["Anastasia Ruiz", "Ben"], pins={"anastasia-ruiz.pdf": "1"}
    )
    reviewer.revise(shared.id, "Anastasia Ruiz and Ben share the policy")
    agent.remember("Two people share it", derived_from=[shared.id])
    receipt = reviewer.erase(subject="Anastasia Ruiz", redact=[shared.id])
    (kept,) = store.memories()
    assert (kept.id, kept.text, kept.subjects) == (shared.id, "[redacted] and Ben share the policy", ("Ben",))
    assert receipt.summary == "Erased 1 memory, 1 of them derived, and redacted 1. The erasure is complete."
    assert files_holding(tmp_path, "anastasia") == files_holding(tmp_path, "phoned about") == []
    assert [hit.id for hit in agent.recall("Ben")] == [shared.id]
    assert store.verify().ok


def test_a_wording_may_only_take_words_out(store, agent, reviewer, tmp_path):
    shared = agent.remember("Ana has severe asthma, and Ben drives the van")
    for wording, message in (("Ana drives", "still names"), ("Ben drives badly", "only take words out")):
        with pytest.raises(EbbingError, match=message):
            reviewer.erase(subject="Ana", redact={shared.id: wording})
    assert reviewer.erase(subject="Ana", redact={shared.id: "Ben drives the van"}).complete
    assert texts(store) == ["Ben drives the van"]
    assert files_holding(tmp_path, "asthma") == []


def test_the_preview_points_out_other_people_and_suggests_aliases(engine, agent):
    agent.remember("Ben Okafor leads the pilot", subjects=["Ben Okafor"])
    agent.remember("Ana Ruiz wrote from ana@example.com")
    agent.remember("Ana Ruiz complained about ben okafor")
    agent.remember("Ana Ruiz has asthma", subjects=["Ana Ruiz"])
    with engine.browse() as tx:
        company = other_people_in(tx, plan_erasure(tx, Selector.of(subject="Ana Ruiz")))
    assert company.others == {2: ["ana@example.com"], 3: ["Ben Okafor"]}
    assert company.possible_aliases == ["ana@example.com"]


def test_what_is_written_while_it_scrubs_is_on_the_receipt(engine, agent, reviewer):
    agent.remember("Ana has asthma")

    def write_midway(step, done, total):
        if step == "Clearing unused space":
            agent.remember("Ana called again")

    receipt = erase(engine, "dana", Selector.of(subject="Ana"), progress=write_midway)
    assert receipt.document["withheld"] == [{"count": 1, "why": "Written while the erasure ran. Erase again."}]


def test_the_same_words_deleted_after_the_scrub_are_scrubbed_too(engine, agent):
    note, twins = agent.remember("Xylophonequartz one"), []

    def write_and_delete(step, done, total):
        if step == "Searching the bytes":
            twins.append(agent.remember("Xylophonequartz two"))
            with engine.write() as tx:
                drop(tx, [tx.record(twins[-1].id, None)])

    assert erase(engine, "dana", Selector.of(id=note.id), progress=write_and_delete).complete
    assert twins
    assert not any(b"ylophonequartz" in chunk for chunk in engine.database.scrubber.file_chunks())


def test_queries_about_the_person_go_too(store, agent, reviewer, tmp_path):
    agent.recall("where does Anastasia Ruiz live")
    assert files_holding(tmp_path, "Anastasia Ruiz")
    assert reviewer.erase(subject="Anastasia Ruiz").document["counts"]["log_entries"] == 1
    assert files_holding(tmp_path, "Anastasia") == []


def test_redacting_drops_hashes_of_the_old_text_and_keeps_a_key_that_is_not_theirs(agent, reviewer, tmp_path):
    text, vector = "Anastasia Ruiz and Ben share the policy", b"\1\2\3\4"
    entries, hashed = EntryStore(agent, "langgraph"), hashlib.md5(text.encode()).hexdigest()
    kept = [entries.put((key,), {"text": text, "hash": hashed}, vector=vector) for key in ("policy", "Anastasia Ruiz")]
    assert files_holding(tmp_path, vector_digest(vector))
    assert reviewer.erase(subject="Anastasia Ruiz", redact=[memory.id for memory in kept]).complete
    assert files_holding(tmp_path, hashed) == files_holding(tmp_path, vector_digest(vector)) == []
    assert entries.get(("policy",)).value == {"text": "[redacted] and Ben share the policy", "hash": ""}
    assert entries.key(("Anastasia Ruiz",)) not in b"".join(contents(tmp_path).values())
