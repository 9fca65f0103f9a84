import shutil
from datetime import date

import pytest

from ebbing import EbbingError, Store
from ebbing.backup import restore
from ebbing.backup.backups import back_up
from ebbing.engine.signed_records import stored_requests
from ebbing.entries.store import EntryStore
from ebbing.erasure.selector import Selector
from ebbing.privacy import register
from ebbing.service import requests
from ebbing.service.erasure import preview_erasure
from ebbing.transfer.adoption import adopt
from ebbing.transfer.exporter import export
from support.files import files_holding, sql
from support.stores import opened

MARIA = {"subject": "Maria Kowalska", "aliases": ["Maria", "+44 7700 900123"], "spare_possible": True}


def entries(engine, **choices):
    return {entry.id: entry for entry in preview_erasure(Store(engine), Selector.of(**MARIA, **choices))[0].entries}


def source_texts(path):
    return [text for (text,) in sql(path, "SELECT text FROM source_versions ORDER BY source")]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Monday: Maria Kowalska and Tom", "Monday: [redacted] and Tom"),
        ("Monday: Maria Kowalska\nTuesday: Oluwaseun", "Monday: [redacted]\nTuesday: Oluwaseun"),
        ("Zuzanna & Maria Kowalska open up", "Zuzanna & [redacted] open up"),
        ("Maria Kowalska has asthma. Tom covers for her.", "[redacted] Tom covers for her."),
        ("Maria Kowalska swaps with Maria Santos", "[redacted] swaps with Maria Santos"),
        ("Maria Kowalska has asthma. She lives in Leeds.", "(erased)"),
    ],
)
def test_a_source_that_names_others_is_redacted_and_not_wiped(
    tmp_path, path, engine, store, agent, reviewer, text, left
):
    agent.remember("Likes tea", subjects=["Maria Santos"])
    store.set_source_version("acme", "ROTA", "1", text=text)
    (entry,) = entries(engine).values()
    assert (entry.id, entry.text, entry.after or "(erased)") == ("source:1", text, left)
    assert reviewer.erase(**MARIA).complete
    assert (source_texts(path), files_holding(tmp_path, "Kowalska"), store.verify().ok) == ([left], [], True)


@pytest.mark.parametrize(("choice", "left"), [("spare", "Maria Kowalska and Tom"), ("take", "(erased)")])
def test_the_officer_s_choice_on_an_entry_outlasts_a_restore(
    tmp_path, path, engine, store, reviewer, clock, choice, left
):
    store.set_source_version("acme", "ROTA", "1", text="Maria Kowalska and Tom")
    back_up(engine, backup := tmp_path / "backup.ebbing")
    receipt = reviewer.erase(**MARIA, **{choice: ["source:1"]})
    assert [entry["count"] for entry in receipt.document["withheld"]] == [1] * (choice == "spare")
    assert source_texts(path) == [left]
    restore.restore(path, backup, "dana", clock)
    assert source_texts(path) == [left]


def test_another_person_s_request_keeps_their_name(engine, store, reviewer):
    for reference, names, note in (
        ("R-1", ["Maria Santos", "07700 900123"], ""),
        ("R-2", ["Maria Santos"], "Maria Santos is a neighbour of Maria Kowalska"),
        ("R-3", ["Maria Kowalska"], ""),
    ):
        register.enter_requests(
            engine, "dana", [register.new_request("access", names, reference, date(2026, 3, 1), note=note)]
        )
        requests.close_request(store, "dana", reference, "Answered")
    assert [entry.fate for entry in entries(engine).values()] == ["spared", "redacted", "erased"]
    reviewer.erase(**MARIA)
    with engine.browse() as tx:
        assert [(request.names, request.note) for request in stored_requests(tx)] == [
            (("Maria Santos", "07700 900123"), ""),
            (("Maria Santos",), "Maria Santos is a neighbour of [redacted]"),
            ((), ""),
        ]
    assert store.verify().ok


def test_reasons_and_log_entries_can_be_spared_or_redacted(path, engine, store, agent, reviewer):
    for count, reason in enumerate(("Tom and Maria Kowalska deny it", "Maria Kowalska is ill", "Maria Kowalska left")):
        reviewer.reject(agent.remember(f"Claim number {count}").id, reason)
        agent.recall(f"Maria Kowalska parcel{count}")
    listed = entries(engine)
    *_, spared = (id_ for id_ in listed if id_.startswith("note"))
    assert sorted(entry.kind for entry in listed.values()) == ["log"] * 3 + ["note"] * 3
    assert reviewer.erase(**MARIA, spare=[spared, "log:1"], redact=["log:2"]).complete
    reasons = sql(path, "SELECT reason FROM notes WHERE reason != ''")
    assert reasons == [("Tom and [redacted] deny it",), ("Maria Kowalska left",)]
    assert sql(path, "SELECT query FROM recalls") == [("Maria Kowalska parcel0",), ("[redacted] parcel1",)]
    assert store.verify().ok
    sql(path, "UPDATE notes SET reason = 'Tom admits it' WHERE reason LIKE 'Tom%'")
    assert not store.verify().ok


def test_an_approval_can_be_spared(path, engine, store, agent, reviewer):
    with pytest.raises(EbbingError):
        agent.guard("send_payment")(lambda to: None)(to="Maria Kowalska")
    (id_,) = entries(engine)
    with pytest.raises(EbbingError, match="only spared or erased"):
        reviewer.erase(**MARIA, redact=[id_])
    reviewer.erase(**MARIA, spare=[id_])
    assert len(reviewer.approvals()) == 1
    reviewer.erase(**MARIA)
    assert (reviewer.approvals(), store.verify().ok) == ([], True)


def test_a_mistyped_entry_erases_nothing(store, agent, reviewer):
    agent.remember("Maria Kowalska has asthma")
    with pytest.raises(EbbingError, match="source:9 is not in"):
        reviewer.erase(**MARIA, spare=["source:9"])
    assert len(store.memories()) == 1


@pytest.mark.parametrize("by", ["adapter", "run"])
def test_what_was_deleted_before_the_erasure_leaves_nothing_in_the_recall_log(tmp_path, agent, reviewer, by):
    text, items = "Maria Kowalska has sarcoidosis", EntryStore(agent, "langgraph")
    if by == "adapter":
        items.put(("a",), {"text": text})
        assert agent.recall("Kowalska sarcoidosis")
        items.delete([("a",)])
    else:
        with agent.run("Call back") as run:
            run.remember(text, kind="working")
            run.recall("Kowalska sarcoidosis")
    assert reviewer.erase(**MARIA).complete
    assert files_holding(tmp_path, "sarcoidosis") == files_holding(tmp_path, "Kowalska") == []


def test_the_preview_says_who_recalled_a_held_memory(engine, agent, reviewer):
    agent.remember("Maria Kowalska has asthma")
    agent.recall("asthma")
    reviewer.hold(subject="Maria Kowalska", ground="legal-claims", owner="Legal", review_on=date(2026, 9, 1))
    (told,) = preview_erasure(Store(engine), Selector.of(**MARIA))[0].notify
    assert "“triage” recalled 1 memory" in told


def test_a_deletion_blanks_only_the_queries_about_it(path, agent):
    items = EntryStore(agent, "langgraph")
    agent.remember("Refunds take thirty days")
    items.put(("a",), {"text": "Maria Kowalska has sarcoidosis, and asks whether refunds take thirty days"})
    for query in ("sarcoidosis", "refunds thirty days", "weather"):
        agent.recall(query)
    items.delete([("a",)])
    assert sql(path, "SELECT query FROM recalls") == [("",), ("refunds thirty days",), ("weather",)]


def test_a_surname_that_no_memory_has_leaves_the_log(path, agent, reviewer):
    for query in ("Kowalska sarcoidosis", "Maria Santos parcel"):
        agent.recall(query)
    reviewer.erase(subject="Maria Kowalska")
    assert sql(path, "SELECT query FROM recalls") == [("Maria Santos parcel",)]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Tom drives. Maria Kowalska rang in. She has asthma. Her flat is damp.", "Tom drives. # # #"),
        (
            "Maria Kowalska rang in. Tom is away. He is ill. The van is red.",
            "# Tom is away. He is ill. The van is red.",
        ),
        ("Maria Kowalska rang in. Anna is away. She is ill.", "# Anna is away. She is ill."),
        ("Monday: Maria Kowalska\nTuesday: Mary", "Monday: #\nTuesday: Mary"),
        ("Tom met Maria Kowalska. She has asthma. He drove.", "Tom met #. # He drove."),
        ("Tom met Maria Kowalska.\nMrs Kowalska has asthma.\nAnna Kowalska won.", "Tom met #.\n#\nAnna Kowalska won."),
    ],
)
def test_a_shared_source_loses_the_sentences_that_go_on_about_the_subject(path, store, reviewer, text, left):
    store.set_source_version("acme", "MINUTES", "1", text=text)
    assert reviewer.erase(**MARIA).complete
    assert source_texts(path) == [left.replace("#", "[redacted]")]


def test_a_list_of_customers_loses_only_the_subject_s_line(path, store, reviewer):
    store.set_source_version("acme", "DEBTS", "1", text="CUS-00417 owes 900 pounds.\nCUS-00100 owes 5 pounds.")
    assert reviewer.erase(subject="Maria Kowalska", aliases=["CUS-00417"]).complete
    assert source_texts(path) == ["[redacted]\nCUS-00100 owes 5 pounds."]


@pytest.fixture
def hinting(store, agent, reviewer):
    """Four entries that have no whole name of hers, and two that are other people's."""
    agent.remember("Maria Kowalska (CUS-00417) wants mornings")
    agent.remember("Likes tea", subjects=["Anna Santos"])
    for name, text in (
        ("DEBTS", "CUS 00417 faces the bailiffs.\nCUS-00100 owes 5 pounds."),
        ("CALLS", "Tom is in. List od Marii Kowalskiej o sarkoidozie."),
        ("ROTA", "Maria Santos drives on Monday."),
    ):
        store.set_source_version("acme", name, "1", text=text)
    reviewer.reject(agent.remember("The gate sticks").id, "Mrs Kowalska says so, and has dementia")
    agent.recall("Kowalskiej eviction")
    agent.recall("weather")


@pytest.mark.parametrize("way", ["at once", "again", "finish", "finish by id"])
def test_an_entry_with_a_part_of_the_name_or_a_learned_id_is_a_possible_mention(
    tmp_path, path, engine, store, reviewer, clock, hinting, way
):
    listed = [
        e.id for e in preview_erasure(Store(engine), Selector.of(subject="Maria Kowalska"))[0].entries if e.is_undecided
    ]
    assert [id_.partition(":")[0] for id_ in listed] == ["source", "source", "log", "note"]
    back_up(engine, backup := tmp_path / "backup.ebbing")
    if way != "at once":
        first = reviewer.erase(subject="Maria Kowalska")
        assert (first.complete, first.undecided) == (False, 4)
    if way.startswith("finish"):
        (receipt,) = reviewer.finish_erasures(**{"take": listed} if "id" in way else {"take_possible": True})
    else:
        receipt = reviewer.erase(subject="Maria Kowalska", take_possible=True)
    assert (receipt.complete, receipt.document["possible"]) == (True, {"taken": 4, "spared": 0, "undecided": 0})
    left = ["[redacted]\nCUS-00100 owes 5 pounds.", "Tom is in. [redacted]", "Maria Santos drives on Monday."]
    assert source_texts(path) == left
    restore.restore(path, backup, "dana", clock)
    assert (source_texts(path), store.verify().ok) == (left, True)
    for word in ("Kowalsk", "00417", "dementia", "eviction"):
        assert not [file for file in files_holding(tmp_path, word) if "backup" not in str(file)]


def test_a_spared_possible_entry_stays(path, reviewer, hinting):
    before = source_texts(path)
    assert reviewer.erase(subject="Maria Kowalska", spare=["source:1"]).undecided == 3
    (receipt,) = reviewer.finish_erasures(spare_possible=True)
    assert (receipt.complete, receipt.document["possible"]["spared"], source_texts(path)) == (True, 4, before)


def test_no_surname_outlasts_a_hold_in_its_note_a_source_or_another_s_request(tmp_path, engine, store, agent, reviewer):
    store.set_source_version("acme", "CLAIM", "1", text="Mrs Kowalska has diabetes.")
    agent.remember("Maria Kowalska filed a claim", pins={"CLAIM": "1"})
    terms = {"ground": "legal-claims", "owner": "Legal", "review_on": date(2026, 9, 1)}
    hold = reviewer.hold(subject="Maria Kowalska", note="Kowalska v. Acme", **terms)
    note = "Tom is the carer of Mrs Kowalska"
    register.enter_requests(
        engine, "dana", [register.new_request("access", ["Tom Becker"], "R-1", date(2026, 3, 1), note=note)]
    )
    assert reviewer.erase(subject="Maria Kowalska").undecided == 3
    reviewer.finish_erasures(take_possible=True)
    assert files_holding(tmp_path, "diabetes")
    assert files_holding(tmp_path, "Kowalska v. Acme")
    assert reviewer.release(hold)[-1].complete
    assert (files_holding(tmp_path, "Kowalska"), store.verify().ok) == ([], True)
    with engine.browse() as tx:
        assert [(r.names, r.note) for r in stored_requests(tx)] == [
            (("Tom Becker",), "Tom is the carer of Mrs [redacted]")
        ]


@pytest.fixture
def overlooked(store, agent, reviewer):
    """Mentions that are easily missed: a first name that is shared, what stands beside the name, and things' names."""
    agent.recall("Maria biopsy")
    agent.remember("Maria Kowalska (CUS-00417), known as Pixie, wants mornings")
    agent.remember("Maria Santos likes tea", subjects=["Maria Santos"])
    for name, text in (
        ("ROTA", "Tom is in. Maria has lupus."),
        ("MINUTES", "Tom met Maria Kowalska.\nThe van is red.\nPixie has gout.\nCUS-00417 is evicted."),
        ("kowalska_claim.pdf", "The roof leaks."),
    ):
        store.set_source_version("acme", name, "1", text=text)
    agent.remember("The roof needs work", pins={"kowalska_claim.pdf": "1"})
    reviewer.reject(agent.remember("The gate sticks").id, "Tom asked Maria Kowalska. The lock is new. Pixie has mumps.")
    family = store.agent("kowalska-family")
    family.remember("Maria Kowalska rang")
    family.recall("weather")


@pytest.mark.parametrize("way", ["at once", "again", "finish"])
def test_no_mention_outlasts_a_complete_erasure_unseen(tmp_path, path, engine, store, reviewer, clock, overlooked, way):
    listed = reviewer.possible_entries("Maria Kowalska")
    assert [entry.kind for entry in listed] == ["source", "source-rest", "source-name", "scope", "log", "note-rest"]
    ids = [each.id for each in (*listed, *reviewer.possible_mentions("Maria Kowalska")) if "tea" not in each.text]
    others = [each.id for each in reviewer.possible_mentions("Maria Kowalska") if each.id not in ids]
    back_up(engine, backup := tmp_path / "backup.ebbing")
    if way != "at once":
        assert reviewer.erase(subject="Maria Kowalska").undecided == len(ids + others)
        assert source_texts(path)[1].startswith("Tom met [redacted].")
    if way == "finish":
        (receipt,) = reviewer.finish_erasures(take=ids, spare=others)
    else:
        receipt = reviewer.erase(subject="Maria Kowalska", take=ids, spare=others)
    assert receipt.complete
    left = ["Tom is in. [redacted]", "Tom met [redacted].\nThe van is red.\n[redacted]\n[redacted]"]
    for restored in (False, True):
        if restored:
            restore.restore(path, backup, "dana", clock)
        assert (source_texts(path), store.verify().ok) == (left, True)
        for word in ("owalska", "Pixie", "00417", "lupus", "biopsy", "mumps"):
            assert not [file for file in files_holding(tmp_path, word) if "backup" not in str(file)], word


def test_sparing_what_stands_beside_the_name_does_not_spare_the_name(path, reviewer, overlooked):
    listed = [*reviewer.possible_entries("Maria Kowalska"), *reviewer.possible_mentions("Maria Kowalska")]
    assert reviewer.erase(subject="Maria Kowalska", spare=[each.id for each in listed]).complete
    assert source_texts(path)[1] == "Tom met [redacted].\nThe van is red.\nPixie has gout.\nCUS-00417 is evicted."


def test_a_taken_name_that_is_still_in_use_fails_the_receipt(store, agent, reviewer):
    store.set_source_version("acme", "kowalska.pdf", "1", text="The roof leaks.")
    pinned = agent.remember("The roof needs work", pins={"kowalska.pdf": "1"})
    assert reviewer.erase(subject="Maria Kowalska", take=["source-name:1"], spare=[pinned.id]).undecided == 1
    with pytest.raises(EbbingError, match="pinned to it"):
        reviewer.finish_erasures(take=["source-name:1"])
    store.agent("nowak-family").remember("The dog barks")
    assert reviewer.erase(subject="Ewa Nowak", take_possible=True).document["status"] == "partial"


def test_what_stands_beside_the_name_in_a_held_source_goes_at_the_release(tmp_path, path, store, agent, reviewer):
    store.set_source_version("acme", "CLAIM", "1", text="Tom met Maria Kowalska.\nThe van is red.\nPixie has gout.")
    store.set_source_version("acme", "kowalska.pdf", "1", text="The roof leaks.")
    agent.remember("Maria Kowalska, known as Pixie, filed a claim", pins={"CLAIM": "1", "kowalska.pdf": "1"})
    hold = reviewer.hold(subject="Maria Kowalska", ground="legal-claims", owner="Legal", review_on=date(2026, 9, 1))
    before = source_texts(path)
    assert reviewer.erase(subject="Maria Kowalska").undecided == 2
    reviewer.finish_erasures(take_possible=True)
    assert source_texts(path) == before
    assert reviewer.release(hold)[-1].complete
    assert source_texts(path) == ["Tom met [redacted].\nThe van is red.\n[redacted]"]
    assert (files_holding(tmp_path, "owalska"), store.verify().ok) == ([], True)


@pytest.mark.parametrize("way", ["at once", "again", "finish", "spared"])
def test_what_stands_beside_the_name_in_a_request_an_export_or_a_redacted_query_needs_a_decision(
    tmp_path, path, engine, store, agent, reviewer, clock, way
):
    agent.recall("was Maria Kowalska or Masha in")
    agent.remember("Maria Kowalska (CUS-00417), known as Pixie, wants mornings")
    note = "Tom cares for Maria Kowalska, or Pixie, account CUS-00417"
    register.enter_requests(
        engine, "dana", [register.new_request("access", ["Tom Becker"], "R-1", date(2026, 3, 1), note=note)]
    )
    export(engine, file := tmp_path / "Maria Kowalska, CUS-00417.csv")
    file.unlink()
    back_up(engine, backup := tmp_path / "backup.ebbing")
    her = {"subject": "Maria Kowalska", "redact": ["log:1"]}
    listed = [e.id for e in preview_erasure(Store(engine), Selector.of(**her))[0].entries if e.is_undecided]
    assert [id_.partition(":")[0] for id_ in listed] == ["log-rest", "request-rest", "export-rest"]
    if way != "at once":
        first = reviewer.erase(**her)
        assert (first.complete, first.undecided) == (False, 3)
    if way in ("finish", "spared"):
        (receipt,) = reviewer.finish_erasures(**{"take" if way == "finish" else "spare": listed})
    else:
        receipt = reviewer.erase(**her if way == "at once" else {"subject": "Maria Kowalska"}, take=listed)
    assert receipt.complete
    for restored in (False, True):
        if restored:
            restore.restore(path, backup, "dana", clock)
        query = f"was [redacted] or {'Masha' if way == 'spared' else '[redacted]'} in"
        assert (sql(path, "SELECT query FROM recalls"), store.verify().ok) == ([(query,)], True)
        for word in ("Kowalska", "Pixie", "00417"):
            stays = any("backup" not in str(file) for file in files_holding(tmp_path, word))
            assert stays == (way == "spared" and word != "Kowalska"), word


@pytest.mark.parametrize("pinned", ["before", "meanwhile"])
def test_a_taken_name_that_is_still_in_use_at_a_release_is_undecided_again(tmp_path, store, agent, reviewer, pinned):
    store.set_source_version("acme", "kowalska.pdf", "1", text="The roof leaks.")
    pins = {"kowalska.pdf": "1"}
    agent.remember("Maria Kowalska filed a claim", pins=pins)
    spared = [agent.remember("The roof needs work", pins=pins).id] if pinned == "before" else []
    hold = reviewer.hold(subject="Maria Kowalska", ground="legal-claims", owner="Legal", review_on=date(2026, 9, 1))
    reviewer.erase(subject="Maria Kowalska", take=["source-name:1"], spare=spared)
    other = spared[0] if spared else agent.remember("The roof needs work", pins=pins).id
    receipt = reviewer.release(hold)[-1]
    assert (receipt.complete, receipt.undecided) == (False, 1)
    with pytest.raises(EbbingError, match="pinned to it"):
        reviewer.finish_erasures(take=["source-name:1"])
    reviewer.erase(id=other)
    assert reviewer.finish_erasures(take=["source-name:1"])[-1].complete
    assert files_holding(tmp_path, "owalska") == []


@pytest.mark.parametrize("way", ["at once", "again", "finish"])
def test_a_part_of_the_name_in_an_agent_s_name_is_a_possible_mention(tmp_path, store, agent, reviewer, way):
    agent.remember("The van is red")
    helper = store.agent("acme", name="kowalska-helper")
    helper.remember("Maria Kowalska rang")
    helper.recall("van")
    (listed,) = reviewer.possible_entries("Maria Kowalska")
    assert (listed.kind, listed.text) == ("agent", "kowalska-helper")
    if way != "at once":
        assert reviewer.erase(subject="Maria Kowalska").undecided == 1
    if way == "finish":
        (receipt,) = reviewer.finish_erasures(take=[listed.id])
    else:
        receipt = reviewer.erase(subject="Maria Kowalska", take=[listed.id])
    assert (receipt.complete, files_holding(tmp_path, "owalska"), store.verify().ok) == (True, [], True)


def test_an_agent_s_name_is_listed_only_if_it_would_stay(tmp_path, store, reviewer):
    store.agent("acme", name="kowalska-helper").remember("Maria Kowalska rang")
    assert (reviewer.erase(subject="Maria Kowalska").complete, files_holding(tmp_path, "owalska")) == (True, [])
    store.agent("acme", name="nowak-helper").remember("The dog barks")
    (listed,) = reviewer.possible_entries("Ewa Nowak")
    assert reviewer.erase(subject="Ewa Nowak", take=[listed.id]).document["status"] == "partial"


def test_a_query_of_a_first_name_that_a_tagged_person_shares_is_only_possible(store, agent, reviewer, path):
    agent.remember("Maria Kowalska pays by card")
    agent.remember("Prefers the morning round", subjects=["Maria Santos"])
    assert store.agent("globex").recall("Maria") == []
    assert not reviewer.erase(subject="Maria Kowalska").complete
    assert reviewer.erase(subject="Maria Kowalska", spare_possible=True).complete
    assert sql(path, "SELECT query FROM recalls") == [("Maria",)]


def test_a_surname_in_the_author_of_an_adopted_memory_needs_a_decision(home, path, tmp_path):
    with opened(path) as (_, store):
        store.agent("acme").remember("Maria Kowalska pays by card")
        store.agent("acme", name="Kowalska helper").remember("The depot opens at six")
    shutil.rmtree(home)
    with opened(path) as (old, _):
        adopt(old, new := tmp_path / "new.ebbing", "dana")
    with opened(new) as (engine, store):
        assert [id_.partition(":")[0] for id_ in entries(engine)] == ["agent"]
        assert not store.reviewer("dana").erase(subject="Maria Kowalska").complete
        assert store.verify().ok
