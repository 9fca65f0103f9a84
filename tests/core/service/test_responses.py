import csv
import json
from contextlib import closing
from datetime import date

import pytest

from ebbing import EbbingError, Store
from ebbing.engine.engine import Engine
from ebbing.erasure.selector import Choices, Selector
from ebbing.model.progress import no_progress
from ebbing.model.requests import RequestKind, Resolution
from ebbing.privacy import holds, register
from ebbing.privacy.organisation import set_organisation
from ebbing.privacy.request_stores import split_locations
from ebbing.service import requests, responses
from ebbing.service.access_reports import draft_report, release_report
from ebbing.service.backups import scrub_backup
from ebbing.service.erasure import preview_erasure
from ebbing.service.letters import reply_letter
from ebbing.service.requests import export_register
from support.files import files_holding
from support.stores import statuses

NAME = "Anastasia Ruiz"
SPARE_REST, TAKE_REST = Choices.of(spare_possible=True), Choices.of(take_possible=True)


def enter(engine, kind, *names, reference="R-1", **more):
    draft = register.new_request(kind, names or [NAME], reference, date(2026, 2, 27), **more)
    return register.enter_requests(engine, "dana", [draft])[0]


def current(engine):
    with engine.browse() as tx:
        return register.find_request(tx, "R-1")


def letter(store, to=None):
    return reply_letter(store, "R-1", to).text


def disclose(store, count):
    for number in range(count):
        store.agent("acme").remember(f"{NAME} ordered parcel {number}")
    draft = draft_report(store, Selector.of(subject=NAME), "R-1")
    return release_report(store, "dana", draft, lambda report: None)


ANSWERS = {
    "erasure": responses.answer_by_erasing,
    "objection": responses.answer_by_erasing,
    "restriction": responses.answer_by_restricting,
    "rectification": lambda *request, **more: responses.answer_by_correcting(*request, {}, **more),
}


@pytest.mark.parametrize("kind", ANSWERS)
def test_a_request_that_matches_nothing_closes_only_by_choice(engine, store, agent, kind):
    agent.remember("Ayşe Doğan has asthma")
    enter(engine, kind, "Ayþe Doðan")
    enter(engine, kind, "Quentin Marsh", reference="R-2")
    with pytest.raises(EbbingError, match="stays open"):
        ANSWERS[kind](store, "dana", "R-2")
    ANSWERS[kind](store, "dana", "R-2", nothing_found=True)
    with engine.browse() as tx:
        assert [(r.status, r.resolution) for r in register.sorted_requests(tx)] == [
            ("open", ""),
            ("closed", "nothing-found"),
        ]
    assert "found no personal data" in reply_letter(store, "R-2").text


def test_a_plain_erasure_that_matches_nothing_leaves_the_request_open(engine, reviewer):
    enter(engine, "erasure")
    reviewer.erase(subject=NAME)
    assert (current(engine).status, current(engine).names) == ("open", (NAME,))


def test_an_erasure_stays_open_until_each_possible_mention_is_decided(engine, store, agent, tmp_path):
    agent.remember(f"{NAME} has asthma")
    agent.remember("Anastasia's daughter starts school")
    enter(engine, "erasure")
    first = responses.answer_by_erasing(store, "dana", "R-1")
    assert (first.complete, first.count, current(engine).status, current(engine).undecided) == (False, 1, "open", 1)
    assert "We have erased" not in letter(store)

    whole = responses.answer_by_erasing(store, "dana", "R-1", choices=TAKE_REST)
    assert (whole.complete, whole.count, whole.document["withheld"]) == (True, 2, [])
    assert whole.document["possible"] == {"taken": 1, "spared": 0, "undecided": 0}
    assert (current(engine).status, current(engine).resolution, store.memories()) == ("closed", "erased", [])
    assert files_holding(tmp_path, "Anastasia") == []


def test_an_undecided_mention_in_another_store_keeps_the_request_open(engine, store, agent, tmp_path, clock):
    agent.remember(f"{NAME} has asthma")
    with Store.open(tmp_path / "support.ebbing", clock=clock) as other:
        other.agent("support").remember("Anastasia's daughter starts school")
        enter(engine, "erasure", stores=[tmp_path / "support.ebbing"])
        assert not responses.answer_by_erasing(store, "dana", "R-1").complete
        assert (current(engine).status, current(engine).names) == ("open", (NAME,))
        assert responses.answer_by_erasing(store, "dana", "R-1", choices=TAKE_REST).complete
        assert (current(engine).status, other.memories()) == ("closed", [])


def test_a_restriction_answered_twice_is_one_restriction(engine, store, agent):
    certain, possible = agent.remember(f"{NAME} has asthma"), agent.remember("Anastasia's daughter starts school")
    enter(engine, "objection")
    assert responses.answer_by_restricting(store, "dana", "R-1").is_open
    with pytest.raises(EbbingError, match="not been answered in full"):
        requests.close_request(store, "dana", "R-1")
    assert responses.answer_by_restricting(store, "dana", "R-1", TAKE_REST).outcome == "Restricted 2 memories."
    assert (statuses(store, certain, possible), current(engine).status) == (["restricted"] * 2, "closed")
    with engine.browse() as tx:
        assert len(holds.orders_in_force(tx)) == 1


def test_a_rectification_corrects_what_is_wrong_and_withdraws_what_is_untrue(engine, store, agent):
    wrong, untrue = agent.remember(f"{NAME} lives in Leeds"), agent.remember(f"{NAME} owes us money")
    agent.remember("Anastasia from accounts is on leave")
    agent.recall("Leeds")
    enter(engine, "rectification")
    with pytest.raises(EbbingError, match="Correct at least one"):
        responses.answer_by_correcting(store, "dana", "R-1", {})
    done = responses.answer_by_correcting(store, "dana", "R-1", {wrong.id: f"{NAME} lives in York", untrue.id: ""})
    assert (done.status, done.undecided, done.outcome) == ("open", 1, "Corrected 1 memory, and withdrew 1.")
    done = responses.answer_by_correcting(store, "dana", "R-1", {}, SPARE_REST)
    assert (done.status, done.resolution) == ("closed", "corrected")
    assert done.notify == ("The agent “triage” recalled 1 memory, last on 2026-03-02.",)
    assert [hit.text for hit in agent.recall("Ruiz")] == [f"{NAME} lives in York"]
    assert store.verify().ok


def test_one_refused_correction_leaves_every_memory_as_it_was(engine, store, agent):
    first, second = agent.remember(f"{NAME} lives in Leeds"), agent.remember(f"{NAME} is a vet")
    enter(engine, "rectification")
    for bad in ({second.id: "x" * 1_000_001}, {"0" * len(second.id): "Unknown"}):
        with pytest.raises(EbbingError):
            responses.answer_by_correcting(store, "dana", "R-1", {first.id: f"{NAME} lives in York", **bad})
    assert ([m.text for m in store.memories()], current(engine).status) == ([first.text, second.text], "open")


def test_a_disclosure_is_closed_and_announced_only_after_an_identity_check(engine, store):
    enter(engine, "access")
    assert disclose(store, 3).is_open
    assert ("confirm your identity" in letter(store), "enclosed" in letter(store)) == (True, False)
    with pytest.raises(EbbingError, match="has not been checked"):
        requests.close_request(store, "dana", "R-1")
    checked = requests.record_identity(store, "dana", "R-1", "email", by="Sam", on=date(2026, 3, 1))
    assert checked.identity_text == "Replied from the address on record. Checked by Sam on 2026-03-01."
    assert "The enclosed report" in letter(store)
    assert requests.close_request(store, "dana", "R-1").outcome == "Reported 3 memories."


def test_an_edit_moves_the_deadline_and_another_person_needs_another_check(engine, store):
    enter(engine, "access")
    requests.record_identity(store, "dana", "R-1", "account")
    disclose(store, 3)
    edited = requests.edit_request(store, "dana", "R-1", received=date(2026, 2, 10), assignee="Sam")
    assert (edited.deadline, edited.assignee, edited.is_ready_to_close) == (date(2026, 3, 10), "Sam", True)
    wider = requests.edit_request(store, "dana", "R-1", names=[NAME, "ana@example.com"])
    assert (wider.may_disclose, wider.is_ready_to_close) == (True, False)
    assert not requests.edit_request(store, "dana", "R-1", names=["Ben Okafor"]).may_disclose


def test_a_closed_erasure_keeps_no_name_in_any_field_and_reopens_only_with_it(engine, store, agent, tmp_path):
    agent.remember(f"{NAME} has asthma")
    enter(engine, "erasure", note="From Quarrington Lane", assignee="Sam")
    requests.record_identity(store, "dana", "R-1", "document", note="Passport 5519034, Ruiz")
    requests.extend_request(store, "dana", "R-1", "Ms Ruiz has two accounts")
    responses.answer_by_erasing(store, "dana", "R-1")
    assert f"Dear {NAME}," in letter(store, NAME)
    assert [text for text in ("Anastasia", "Ruiz", "Quarrington", "5519034") if files_holding(tmp_path, text)] == []
    assert (current(engine).assignee, current(engine).identity_method) == ("Sam", "document")

    for names, refusal in (([], "Give their names again"), (["Ben Okafor"], "None of those names")):
        with pytest.raises(EbbingError, match=refusal):
            requests.reopen_request(store, "dana", "R-1", "She wrote again", names)
    agent.remember("Write to ana@example.com")
    reopened = requests.reopen_request(store, "dana", "R-1", f"{NAME} has another address", [NAME, "ana@example.com"])
    assert (reopened.status, reopened.deadline) == ("open", date(2026, 5, 27))
    assert responses.answer_by_erasing(store, "dana", "R-1").count == 2
    assert (current(engine).status, files_holding(tmp_path, "Anastasia"), store.verify().ok) == ("closed", [], True)


@pytest.mark.parametrize("kind", RequestKind)
@pytest.mark.parametrize(
    ("resolution", "said"),
    [
        (Resolution.REFUSED, "Our reasons: <Fraud> checks"),
        (Resolution.WITHDRAWN, "withdrawn"),
        (None, "<Fraud> checks"),
    ],
)
def test_every_letter_gives_the_outcome_and_the_right_to_complain(engine, store, kind, resolution, said):
    enter(engine, kind)
    assert "will answer by 27 March 2026" in letter(store)
    requests.close_request(store, "dana", "R-1", "<Fraud> checks", resolution=resolution)
    written = reply_letter(store, "R-1")
    assert (said in written.text, "right to complain" in written.text, "<Fraud>" in written.page) == (True, True, False)


def test_a_letter_is_signed_by_the_organisation_or_says_what_to_fill_in(engine, store):
    enter(engine, "access")
    assert reply_letter(store, "R-1").gaps == ["your organisation", "your contact details"]
    set_organisation(engine, "dana", {"name": "Acme", "contact": "privacy@example.com", "authority": "the ICO"})
    assert letter(store).endswith("Acme\nprivacy@example.com\n")
    assert ("Ours is the ICO." in letter(store), reply_letter(store, "R-1").gaps) == (True, [])


def test_the_letter_for_a_partial_erasure_says_what_is_kept_and_why(engine, store, agent, reviewer):
    held = agent.remember(f"{NAME} disputes the bill")
    reviewer.hold(id=held.id, ground="legal-claims", owner="Legal", review_on=date(2027, 1, 1))
    enter(engine, "erasure")
    responses.answer_by_erasing(store, "dana", "R-1")
    assert "keep some of your personal data to bring or defend legal claims" in letter(store)


def test_the_export_is_safe_in_a_spreadsheet_and_exact_as_json(engine, tmp_path):
    request = enter(engine, "access", "Ayşe Doğan", "+44 7700 900123", note='=HYPERLINK("x")', assignee="@sam")
    for name in ("register.csv", "register.json"):
        export_register([request], date(2026, 4, 1), tmp_path / name)
    (row,) = csv.DictReader((tmp_path / "register.csv").read_text("utf-8-sig").splitlines())
    assert [row[column] for column in ("name", "aliases", "note", "assignee", "deadline", "overdue")] == [
        *("Ayşe Doğan", "'+44 7700 900123", '\'=HYPERLINK("x")', "'@sam", "2026-03-27", "yes")
    ]
    (entry,) = json.loads((tmp_path / "register.json").read_text("utf-8"))
    assert (entry["names"], entry["note"]) == (list(request.names), request.note)


@pytest.fixture
def graph(tmp_path):
    people = ((NAME, "Has asthma"), ("Ben Okafor", "Prefers tea"))
    entities = ({"type": "entity", "name": n, "entityType": "person", "observations": [said]} for n, said in people)
    (file := tmp_path / f"{NAME}.jsonl").write_text("".join(json.dumps(entity) + "\n" for entity in entities))
    return file


def test_an_erasure_covers_another_product_under_one_receipt(engine, store, agent, graph, tmp_path):
    agent.remember(f"{NAME} phoned")
    unrelated = agent.remember("The office closes at five")
    enter(engine, "erasure", **split_locations([graph]))
    with pytest.raises(EbbingError, match="also covers"):
        responses.answer_by_erasing(store, "dana", "R-1", previewed={})
    with pytest.raises(EbbingError, match="not in this erasure's preview"):
        responses.answer_by_erasing(store, "dana", "R-1", choices=Choices.of(spare=[unrelated.id]))
    assert "asthma" in graph.read_text()

    receipt = responses.answer_by_erasing(store, "dana", "R-1")
    assert (receipt.complete, len(receipt.document["parts"]), current(engine).status) == (True, 2, "closed")
    assert (files_holding(tmp_path, "Anastasia"), "Prefers tea" in graph.read_text()) == ([], True)


def test_a_name_added_later_must_be_erased_in_the_other_product_too(engine, store, graph):
    request = enter(engine, "erasure", **split_locations([graph]))
    found, _ = responses.preview_product_erasures(request, no_progress)
    responses.erase_in_products(store, "dana", request, found, Choices())
    requests.add_names(store, "dana", "R-1", ["ana@example.com"])
    with pytest.raises(EbbingError, match="also covers"):
        responses.answer_by_erasing(store, "dana", "R-1", previewed={})
    assert (responses.answer_by_erasing(store, "dana", "R-1").complete, current(engine).resolution) == (
        True,
        "erased",
    )


def test_a_possible_mention_in_another_product_keeps_the_request_open(engine, store, graph):
    school = {"type": "entity", "name": "School", "entityType": "place", "observations": ["Anastasia's son goes here"]}
    graph.write_text(graph.read_text() + json.dumps(school) + "\n")
    request = enter(engine, "erasure", **split_locations([graph]))
    found, _ = responses.preview_product_erasures(request, no_progress)
    (possible,) = (finding for finding in found if not finding.is_certain)
    assert not responses.answer_by_erasing(store, "dana", "R-1").complete
    assert (current(engine).status, current(engine).undecided) == ("open", 1)
    assert responses.answer_by_erasing(store, "dana", "R-1", choices=Choices().deciding([possible.id], True)).complete
    assert (current(engine).status, "Anastasia" in graph.read_text()) == ("closed", False)


@pytest.mark.parametrize(("text", "status"), [("Ben phoned", "closed"), ("Anastasia's son phoned", "open")])
def test_a_replay_closes_a_request_only_if_its_erasure_did(engine, store, agent, tmp_path, clock, text, status):
    agent.remember(text)
    enter(engine, "erasure")
    store.backup(backup := tmp_path / "monday.ebbing")
    responses.answer_by_erasing(store, "dana", "R-1", nothing_found=True)
    scrub_backup(Store(engine), "dana", backup)
    with closing(Engine.open(backup, clock=clock)) as old:
        assert (current(old).status, current(old).names) == (status, current(engine).names)


@pytest.mark.parametrize("spared", [0, 1])
def test_a_choice_on_an_entry_applies_in_its_own_store_only(tmp_path, engine, store, clock, spared):
    with Store.open(tmp_path / "support.ebbing", clock=clock) as support:
        for each, word in ((store, "sarcoidosis"), (support, "dementia")):
            each.set_source_version("acme", "CALLS", "1", text=f"{NAME} has {word}")
    request = enter(engine, "erasure", stores=[tmp_path / "support.ebbing"])
    ids = [preview.entries[0].id for preview in preview_erasure(store, responses.selector_of(request), request)]
    responses.answer_by_erasing(store, "dana", "R-1", choices=Choices.of(spare=[ids[spared]]))
    assert [bool(files_holding(tmp_path, word)) for word in ("sarcoidosis", "dementia")] == [not spared, bool(spared)]


def test_a_request_s_receipt_counts_each_taken_mention_once(engine, store, agent):
    agent.remember(f"{NAME} wants mornings")
    ids = [agent.remember(f"Ruiz {said}").id for said in ("was late", "has paid", "moved house")]
    enter(engine, "erasure")
    for id_ in ids:
        receipt = responses.answer_by_erasing(store, "dana", "R-1", choices=Choices.of(take=[id_]))
    assert receipt.document["possible"] == {"taken": 3, "spared": 0, "undecided": 0}
