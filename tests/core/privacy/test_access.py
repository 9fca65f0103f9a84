import json
import re

import pytest

from ebbing import EbbingError, Store
from ebbing.backup.backups import note_export
from ebbing.entries.store import EntryStore
from ebbing.erasure.selector import Choices
from ebbing.model.ids import parse_id
from ebbing.model.moments import day_of
from ebbing.privacy import register
from ebbing.privacy.access.documents import DO_NOT_SEND, access_page
from ebbing.service import responses
from ebbing.service.access_reports import draft_report, release_report
from support import in_place
from support.access import JOHN, fill_with_everything, jargon_in, text_of

LEEDS = {"aliases": ["john@leeds.example"]}


def texts(report):
    return [entry["text"] for entry in (*report["memories"], *report["other_records"])]


def leaked(report, *words):
    return [word for word in words if word.lower() in (access_page(report) + json.dumps(report)).lower()]


def withheld(report):
    return {entry["reason"]: entry["count"] for entry in report["withheld"]}


def item(draft, text):
    (found,) = (item for item in draft.items if text in item.text)
    return found


def draft_for(store, kind="access", **more):
    request = register.new_request(kind, more.pop("names", [JOHN]), "R-1", day_of(store._engine.now()), **more)
    register.enter_requests(store._engine, "dana", [request])
    return draft_report(store, responses.selector_of(request), "R-1")


@pytest.fixture
def notes(agent):
    return [
        agent.remember("John Smith of Leeds wants morning deliveries", subjects=["john@leeds.example"]).id,
        agent.remember("John Smith in Bristol is HIV positive", subjects=["js@bristol.example"]).id,
        agent.remember("Route 4: John Smith first. Tom keeps his key under the mat").id,
        agent.remember("Smith was late paying").id,
    ]


def test_a_namesake_and_a_shared_note_are_withheld_and_only_counted(reviewer, notes):
    report = reviewer.access_report(JOHN, **LEEDS)
    assert texts(report) == ["John Smith of Leeds wants morning deliveries"]
    assert withheld(report) == {"possible": 3}
    assert "3 items that may be about someone else" in text_of(access_page(report))
    assert leaked(report, "HIV", "bristol", "Tom ", "the mat", "paying", *notes[1:]) == []


@pytest.mark.parametrize("options", [{}, {"take_possible": True}, {**LEEDS, "take_possible": True}, {"mask": ["Tom"]}])
def test_neither_masking_nor_taking_all_possible_mentions_releases_other_people(reviewer, notes, options):
    assert leaked(reviewer.access_report(JOHN, **options), "HIV", "the mat") == []


def test_items_are_ticked_unticked_and_redacted(reviewer, notes):
    own, namesake, route, late = notes
    report = reviewer.access_report(JOHN, **LEEDS, take=[route, late], spare=[own, namesake])
    assert texts(report) == [
        "Route 4: John Smith first. [someone else] keeps his key under the mat",
        "Smith was late paying",
    ]
    assert withheld(report) == {"unticked": 1}
    report = reviewer.access_report(JOHN, **LEEDS, redact={route: "route 4 John Smith first [removed]"})
    assert texts(report)[1] == "Route 4: John Smith first. [removed]"


@pytest.mark.parametrize("wording", ["John Smith is first", "first John Smith", "John Smit", "John Smith 😀"])
def test_a_redaction_cannot_add_or_move_words(reviewer, notes, wording):
    with pytest.raises(EbbingError, match="only strike words out"):
        reviewer.access_report(JOHN, redact={notes[2]: wording})


def test_a_mistyped_id_is_refused(reviewer, notes):
    with pytest.raises(EbbingError, match="not an item of this draft"):
        reviewer.access_report(JOHN, spare=["1" * 16])


def test_words_are_struck_whole_and_can_be_put_back(agent, reviewer):
    id_ = parse_id(agent.remember("John Smith 住在北京 with Tom, naïvely").id)
    draft = reviewer.access_draft(JOHN).with_strike(id_, (13, 15)).with_strike(id_, (28, 29))
    assert draft.text_of(id_) == "John Smith 住在[removed] with [someone else], [removed]"
    assert draft.with_strike(id_, (21, 22), struck=False).text_of(id_) == "John Smith 住在[removed] with Tom, [removed]"


def test_what_was_struck_or_unticked_does_not_come_back_by_another_way(store, agent, reviewer):
    store.set_source_version("acme", "probation-file", "1", text="John Smith: on probation")
    first = agent.remember(
        "John Smith is on probation", pins={"probation-file": "1"}, request="probation-7", fields={"topic": "probation"}
    )
    reviewer.revise(first.id, "John Smith is on probation until May")
    reviewer.reject(first.id, "Probation dates are wrong")
    reviewer.reopen(first.id)
    agent.remember("Checks in weekly for probation", derived_from=[first.id])
    agent.recall("John Smith probation")
    assert len(texts(reviewer.access_report(JOHN))) == 5
    for choice in ({"redact": {first.id: "John Smith"}}, {"spare": [first.id]}):
        assert leaked(reviewer.access_report(JOHN, **choice), "probation") == []


def test_other_people_are_withheld_wherever_they_stand(store, agent, reviewer):
    store.set_source_version("acme", "rota", "1", text="John Smith signed it\nJohn Smith covers for Priya's surgery")
    store.set_source_version("acme", "tom_divorce.pdf", "1", text="John Smith is a witness")
    first = agent.remember("John Smith says Priya is pregnant", subjects=[JOHN], pins={"tom_divorce.pdf": "1"})
    reviewer.revise(first.id, "John Smith phoned")
    reviewer.reject(first.id, "Ahmed is off sick, so I checked")
    store.agent("for-priya", name="toms-bot-tom").remember(
        "John Smith pays by card", request="tom@example.com", fields={"topic": "Ring Olga on +44 113 496 0000"}
    )
    agent.recall("does John Smith know that Ingrid drinks")
    other = agent.remember("Sells forged tickets", subjects=["Ben Okafor"])
    reviewer.reject(other.id, "Only John Smith says that he forges them")
    agent.remember("Both owe rent", derived_from=[first.id, agent.remember("Owes rent", subjects=["Ben Okafor"]).id])

    report = reviewer.access_report(JOHN)

    assert texts(report) == ["John Smith phoned", "John Smith pays by card", "John Smith signed it"]
    assert withheld(report) == {"other people": 8}
    secrets = (
        "priya",
        "pregnant",
        "divorce",
        "witness",
        "ahmed",
        "tom@",
        "toms",
        "olga",
        "496",
        "ingrid",
        "forge",
        "owe",
    )
    assert leaked(report, *secrets) == []


def test_a_memory_that_no_longer_names_them_and_a_namesakes_log_entry_are_only_possible(agent, reviewer, notes):
    reviewer.revise(agent.remember("John Smith has gout").id, "The caller has gout")
    agent.recall("John Smith clinic appointment")
    assert leaked(reviewer.access_report(JOHN, **LEEDS), "gout", "clinic") == []


def test_a_bare_name_beside_a_namesakes_town_is_only_possible(agent, reviewer, notes):
    agent.remember("John Smith missed the clinic in Bristol")
    agent.remember("John Smith has a blue door in Leeds")
    agent.remember("John Smith was arrested")
    draft = reviewer.access_draft(JOHN, **LEEDS)
    assert item(draft, "clinic").why == "has “Bristol”, as a namesake's memory does"
    assert (item(draft, "clinic").included, item(draft, "door").included) == (False, True)
    assert not item(draft, "arrested").included
    assert "share the name" in draft.warnings[0]


def test_a_group_is_decided_at_once_but_releases_nobody_else(agent, reviewer):
    first, *_ = (agent.remember(f"Smith {said}").id for said in ("was late", "has paid", "owes Olga money"))
    draft = reviewer.access_draft(JOHN)
    assert texts(draft.with_group_decided(parse_id(first), True).report()) == ["Smith was late", "Smith has paid"]
    assert (draft.undecided, draft.with_group_decided(parse_id(first), False).undecided) == (3, 0)


def test_the_rest_of_an_adapters_value_is_reported_field_by_field(agent, reviewer):
    value = {"text": "John Smith has a spare", "mood": "calm", "smoker": True, "holder": "Tom", "photo": "Ab" * 2000}
    EntryStore(agent, "langgraph").put(("notes", "k"), value, subjects=[JOHN])
    report = reviewer.access_report(JOHN)
    (entry,) = report["memories"]
    assert (entry["source"]["imported_from"], entry["source"]["written_by"]) == (None, "triage")
    assert (sorted(entry["fields"]), withheld(report)) == (["mood", "photo", "smoker"], {"other people": 1})
    assert re.search("calm.*a picture or other file.*smoker”: yes", text_of(access_page(report)))


def test_a_text_whose_fields_name_both_them_and_someone_else_is_withheld(agent, reviewer):
    agent.remember("The key is under the mat", fields={"topic": "Tom, beside John Smith"})
    assert leaked(reviewer.access_report(JOHN), "the mat") == []


def test_an_earlier_wording_needs_its_memory(agent, reviewer):
    first = agent.remember("John Smith has asthma")
    reviewer.revise(first.id, "John Smith told Tom")
    earlier = item(reviewer.access_draft(JOHN), "asthma").id
    with pytest.raises(EbbingError, match="Take that too"):
        reviewer.access_report(JOHN, take=[earlier])
    (entry,) = reviewer.access_report(JOHN, take=[earlier, first.id])["memories"]
    assert [wording["text"] for wording in entry["earlier_wordings"]] == ["John Smith has asthma"]


def test_a_report_is_the_previewed_one_or_is_refused(agent, reviewer, notes, clock):
    draft = reviewer.access_draft(JOHN, **LEEDS)
    clock.advance(seconds=5)
    agent.remember("Nothing to do with him")
    assert texts(reviewer.access_report(JOHN, **LEEDS, previewed=draft)) == [item(draft, "Leeds").shown]
    agent.remember("John Smith has moved")
    with pytest.raises(EbbingError, match="differ from the draft"):
        reviewer.access_report(JOHN, **LEEDS, previewed=draft)


def test_a_tick_does_not_outlast_a_rewording_nor_come_from_a_searchs_preview(reviewer, notes):
    route, late = map(parse_id, notes[2:])
    draft = reviewer.access_draft(JOHN, **LEEDS).with_preview_choices(Choices(added=frozenset([route, late])))
    assert (route in draft.withheld, late in draft.withheld) == (True, False)
    reviewer.revise(notes[3], "Smith was evicted")
    assert reviewer.access_draft(JOHN, **LEEDS).with_choices_of(draft).is_undecided(late)


@pytest.mark.forgetful
def test_the_report_has_sources_retention_and_recipients(engine, store, agent, reviewer, tmp_path):
    store.set_source_version("acme", "DOC-1", "4", text="Ben Okafor earns a lot\nAna Ruiz signed it")
    first = agent.remember("Ana Ruiz has <b>asthma</b>", importance=0.5, pins={"DOC-1": "4"}, request="CL-1")
    reviewer.revise(first.id, "Ana Ruiz (ana@example.com) told us")
    agent.remember("She needs an inhaler", kind="episode", derived_from=[first.id])
    store.agent("acme", name="billing").recall("told", reinforce=False)
    note_export(engine, tmp_path / "acme.jsonl", "acme", "dana")
    note_export(engine, tmp_path / "globex.jsonl", "globex", "dana")

    report = reviewer.access_report("Ana Ruiz", aliases=["ana@example.com"])

    told, derived = report["memories"]
    assert [earlier["text"] for earlier in told["earlier_wordings"]] == ["Ana Ruiz has <b>asthma</b>"]
    assert (told["source"]["written_by"], told["source"]["documents"]) == ("triage", ["DOC-1 version 4"])
    assert told["retention"] == (
        "Unless it is needed before 26 March 2026, it goes out of use then, and is due for deletion 30 days later."
    )
    assert derived["retention"].startswith("It goes out of use on 31 May 2026")
    assert (told["recipients"], derived["source"]["derived_from"]) == (["billing", "export of 2026-03-02"], [first.id])
    assert report["other_records"] == [{"kind": "document DOC-1", "text": "Ana Ruiz signed it"}]
    assert "&lt;b&gt;asthma" in access_page(report)
    assert leaked(report, "Okafor", "earns") == []


def test_the_organisation_is_in_every_report_and_its_lack_is_told(reviewer, notes, caplog):
    reviewer.access_report(JOHN)
    assert "lacks your organisation's name, contact, purposes and legal basis" in caplog.text
    details = {"name": "Acme", "contact": "1 Quay", "officer": "dpo@acme.example", "purposes": "Deliveries"}
    details |= {"legal_basis": "Our contract", "recipients": "Our host", "authority": "the ICO"}
    reviewer.set_organisation(**details)
    draft = reviewer.access_draft(JOHN)
    assert ("lacks" in str(draft.warnings), draft.report()["organisation"]) == (False, details)
    assert [text for text in details.values() if text not in text_of(access_page(draft.report()))] == []


@pytest.mark.forgetful
def test_the_page_has_none_of_our_terms(store, reviewer, clock):
    fill_with_everything(store, reviewer, clock)
    report = reviewer.access_report(JOHN, take=[item.id for item in reviewer.access_draft(JOHN).items])
    assert len({entry["status"] for entry in report["memories"]}) >= 6
    page = text_of(access_page(report))
    assert jargon_in(page) == []
    assert all(topic in page for topic in ("What we hold", "Who has received it", "Your rights", "You can complain"))
    assert jargon_in("It faded from the scope; see 1a2b3c4d5e6f7a8b") == ["faded", "scope", "1a2b3c4d5e6f7a8b"]


def test_right_to_left_lines_run_that_way_and_hidden_characters_are_spelled_out(agent, reviewer):
    agent.remember("می\u200cخواهد جواب را بداند\nplain \u202e", subjects=[JOHN])
    page = access_page(reviewer.access_report(JOHN))
    assert re.findall('dir="(...)">(.*?)<', page) == [("rtl", "می\u200cخواهد جواب را بداند"), ("ltr", "plain ⟦U+202E⟧")]


def test_saving_leaves_the_request_open_and_an_unchecked_identity_marks_the_report(store, notes):
    saved, draft = [], draft_for(store, names=[JOHN, *LEEDS["aliases"]])
    request = release_report(store, "dana", draft, saved.append)
    assert (request.is_open, request.resolution, request.undecided) == (True, "disclosed", 3)
    assert DO_NOT_SEND in access_page(saved[0])


def test_it_covers_the_other_stores_of_a_request(store, tmp_path, clock):
    with Store.open(tmp_path / "support.ebbing", clock=clock) as other:
        other.agent("desk").remember("John Smith phoned")
        other.agent("desk").remember("John Smith phoned about Tom")
    (table := tmp_path / "notes.csv").write_text("text\nJohn Smith pays monthly\nJohn Smith owes Olga money\nOther\n")
    report = draft_for(store, stores=[tmp_path / "support.ebbing"], products=[str(table)]).report()
    assert (texts(report), withheld(report)) == (["John Smith phoned", "John Smith pays monthly"], {"other people": 2})
    assert [bool(entry["created"]) for entry in report["memories"]] == [True, False]


@pytest.mark.parametrize("name", in_place.WITHOUT_EXTRAS)
def test_it_covers_other_products(store, tmp_path, name):
    copy = in_place.copy_of(name, tmp_path)
    draft = draft_for(store, names=[copy.subject], products=[str(copy.path)])
    listed = "\n".join(item.text for item in draft.items)
    assert [text for text in copy.hers if text.splitlines()[-1] not in listed] == []
    assert texts(report := draft.report())
    assert [text for text in copy.others if text in texts(report)] == []
    assert jargon_in(text_of(access_page(report), quotes=False)) == []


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
    assert texts(reviewer.access_report("Ana"))[1:] == [
        "We have deleted 1 older note. Only labels remain, such as whom it was about.",
        "The claimant seems unreliable",
    ]


def test_a_note_tagged_only_with_a_shared_name_is_withheld_until_ticked(agent, reviewer, notes):
    tagged = agent.remember("The rent is overdue", subjects=[JOHN])
    assert "The rent is overdue" not in texts(reviewer.access_report(JOHN, **LEEDS))
    assert "The rent is overdue" in texts(reviewer.access_report(JOHN, take=[tagged.id], **LEEDS))
