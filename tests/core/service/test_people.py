import random
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from ebbing import EbbingError
from ebbing.engine.engine import Engine
from ebbing.engine.signed_records import IDENTITY, save_signed_record
from ebbing.erasure.selector import Selector
from ebbing.model.enums import Action
from ebbing.model.moments import day_of
from ebbing.privacy import holds, register
from ebbing.privacy.people.name_detection import NameSource, detect_people
from ebbing.service.erasure import preview_erasure
from ebbing.service.people import PeopleDirectory, merge_names, split_names, undo_identity_change


@pytest.fixture
def engine(store, path, clock):
    with closing(Engine.open(path, clock=clock)) as opened:
        yield opened


def people(store, directory=None):
    return {person.name: person for person in (directory or PeopleDirectory()).people(store)}


def counts(store, directory=None):
    return {name: len(person.numbers) for name, person in people(store, directory).items()}


def texts(memories):
    return {memory.text for memory in memories}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Maria Kowalska wants invoices by post", ["Maria Kowalska"]),
        ("Called Maria A. Kowalska on Monday", ["Maria Kowalska"]),
        ("Escalated Jürgen Müller's case to Ayşe Doğan", ["Jürgen Müller", "Ayşe Doğan"]),
        ("Refer them to Dr Oyelaran Fashola", ["Oyelaran Fashola"]),
        ("Customer Xiadani Quispe is in Lima", ["Xiadani Quispe"]),
        ("Thandiwe Mokoena asked for a refund", ["Thandiwe Mokoena"]),
        ("Met Pieter van der Berg and Sean O'Brien", ["Pieter van der Berg", "Sean O'Brien"]),
        ("Jean-Luc Moreau-Petit is away", ["Jean-Luc Moreau-Petit"]),
        ("Дмитрий Волков живёт в Казани", ["Дмитрий Волков"]),
        ("Harbour Brokers asked for quotes in New York", []),
        ("Deploy to Google Cloud with Visual Studio Code", []),
        ("Ships to Victoria Street, Santa Monica", []),
        ("Will Check the queue. Mark Done when finished", []),
        ("Maria is away", []),
        ("Spoke With Jürgen Müller re: Budget Review", ["Jürgen Müller"]),
        ("Client Meeting Notes: Sarah Connor Interview", ["Sarah Connor"]),
        ("Contact Details Updated. User Notification Settings are off", []),
    ],
)
def test_full_names_are_told_from_other_capitalised_words(text, names):
    assert [found.name for found in detect_people(text)[0] if found.source is NameSource.TEXT] == names


@pytest.mark.parametrize(
    ("text", "subjects"),
    [
        ("She starts chemotherapy and is a union rep", {"health", "trade union"}),
        ("Needs kosher meals; was convicted in 2019", {"religion", "criminal record"}),
        ("Pays from GB82 WEST 1234 5698 7654 32", {"bank account"}),
        ("The health check of the union type failed in the archive", set()),
    ],
)
def test_what_is_sensitive(text, subjects):
    assert detect_people(text)[1] == subjects


def test_each_person_comes_with_sources_counts_sensitivity_requests_and_holds(engine, store, agent):
    agent.remember("Wants invoices by post", subjects=["Ana Ruiz"])
    agent.remember("Ana Ruiz has asthma")
    agent.remember("ana ruiz paid by card 4111 1111 1111 1111")
    agent.remember("Call Tom Becker on +44 20 7946 0958, or write to info@example.com")
    register.enter_requests(engine, "dpo", [register.new_request("access", ["Li Na"], "R-1", day_of(engine.now()))])
    hold = holds.place_hold(
        engine, "dpo", Selector.of(subject="Tom Becker"), holds.HoldTerms("legal-claims", "Legal", date.max, ""), None
    )
    found = people(store)
    assert counts(store) == {"Ana Ruiz": 3, "Tom Becker": 1, "+44 20 7946 0958": 1, "Li Na": 0}
    assert found["Ana Ruiz"].sources == [NameSource.TAG, NameSource.TEXT]
    assert found["Ana Ruiz"].sensitivity == {"health": 1, "payment card": 1}
    assert found["Li Na"].privacy_notes == ["access request R-1, open"]
    assert (found["Tom Becker"].privacy_notes, found["Ana Ruiz"].privacy_notes) == ([f"hold {hold.number}"], [])
    assert found["Tom Becker"].suggestions == [("+44 20 7946 0958", "side by side in 1 memory")]


def test_following_writes_gives_what_reading_afresh_gives(store, agent, reviewer):
    chance, directory, written = random.Random(16), PeopleDirectory(), []
    names = ["Ana Ruiz", "ana ruiz", "tom becker", "Tom Becker", "tom@example.com", "nobody", "zed qux", "Dr Zed Qux"]
    for step in range(60):
        text = f"Note {step}: {chance.choice(names)} and {chance.choice(names)} {chance.choice(['rang', 'asthma'])}"
        if written and step % 5 == 0:
            reviewer.revise(chance.choice(written).id, text)
        elif step == 33:
            reviewer.erase(id=written.pop().id)
        else:
            written.append(agent.remember(text, subjects=chance.choice([[], [], ["Zed Qux"]])))
        assert people(store, directory) == people(store)
    assert len(people(store)) == 4


def test_a_merge_is_only_suggested_then_used_by_actions_and_can_be_taken_back(engine, store, agent, reviewer):
    agent.remember("Ana Ruiz (flamenca@example.com) rang")
    agent.remember("Send the forms to flamenca@example.com")
    assert counts(store) == {"flamenca@example.com": 2, "Ana Ruiz": 1}
    change = merge_names(store, "dpo", ["Ana Ruiz", people(store)["Ana Ruiz"].suggestions[0].name])
    assert counts(store) == {"Ana Ruiz": 2}
    assert len(reviewer.preview_erasure(subject="Ana Ruiz")) == 2
    assert len(holds.restrict(engine, "dpo", Selector.of(subject="Ana Ruiz")).memory_ids) == 2
    undo_identity_change(store, "dpo", change.number)
    assert len(reviewer.preview_erasure(subject="Ana Ruiz")) == 1
    assert store.verify().ok


def test_a_split_takes_one_name_out_and_is_not_suggested_again(store, agent):
    agent.remember("Ana Ruiz (tom@example.com) rang")
    merge_names(store, "dpo", ["Ana Ruiz", "tom@example.com", "CUS-00417"])
    split_names(store, "dpo", "Ana Ruiz", ["tom@example.com"])
    found = people(store)
    assert {name: (person.aliases, person.suggestions) for name, person in found.items()} == {
        "Ana Ruiz": (["CUS-00417"], []),
        "tom@example.com": ([], []),
    }
    assert counts(store) == {"Ana Ruiz": 1, "tom@example.com": 1}


def test_an_address_that_was_split_off_is_not_offered_as_an_alias(store, agent):
    agent.remember("Ana Ruiz (tom@example.com) rang")
    selector = Selector.of(subject="Ana Ruiz")
    assert preview_erasure(store, selector)[0].other_people.possible_aliases == ["tom@example.com"]
    split_names(store, "dpo", "Ana Ruiz", ["tom@example.com"])
    assert preview_erasure(store, selector)[0].other_people.possible_aliases == []


def test_a_namesake_keeps_their_memories_when_the_other_is_erased(store, agent, reviewer):
    agent.remember("John Smith lives in Leeds")
    agent.remember("John Smith (js@bristol.example) has a boat")
    chosen = agent.remember("John Smith moors in Bristol")
    split_names(store, "dpo", "John Smith", ["js@bristol.example"], memory_ids=[chosen.id])
    later = agent.remember("John Smith wrote from js@bristol.example")
    assert counts(store) == {"js@bristol.example": 3, "John Smith": 1}
    assert len(reviewer.preview_erasure(subject="js@bristol.example")) == 3
    assert reviewer.erase(subject="John Smith").complete
    assert texts(store.memories()) == {"John Smith (js@bristol.example) has a boat", chosen.text, later.text}


def test_actions_on_a_labelled_namesake_and_on_the_other_person_keep_apart(engine, store, agent, reviewer):
    first, second = agent.remember("John Smith keeps bees"), agent.remember("John Smith has a boat")
    split_names(store, "dpo", "John Smith", ["John Smith (Bristol)"], memory_ids=[second.id])
    for subject, memory in (("John Smith", first), ("John Smith (Bristol)", second)):
        assert texts(reviewer.preview_erasure(subject=subject)) == {memory.text}
        assert [each["text"] for each in reviewer.access_report(subject)["memories"]] == [memory.text]
        assert holds.restrict(engine, "dpo", Selector.of(subject=subject)).memory_ids == (memory.id,)


def test_a_namesake_is_still_spared_when_an_incomplete_erasure_goes_on(store, agent, reviewer):
    agent.remember("John Smith keeps bees")
    agent.remember("John rang about the hives")
    theirs = agent.remember("John Smith has a boat")
    split_names(store, "dpo", "John Smith", ["John Smith (Bristol)"], memory_ids=[theirs.id])
    assert not reviewer.erase(subject="John Smith").complete
    assert reviewer.erase(subject="John Smith", take_possible=True).complete
    assert texts(store.memories()) == {theirs.text}


def test_a_namesakes_request_does_not_reach_the_other_persons_address(store, agent, reviewer):
    agent.remember("Invoices go to john@leeds.example")
    merge_names(store, "dpo", ["John Smith", "john@leeds.example"])
    split_names(store, "dpo", "John Smith", ["js@bristol.example"], namesake=True)
    assert reviewer.preview_erasure(subject="John Smith", aliases=["js@bristol.example"]) == []


@pytest.mark.parametrize("notes", [["Ana Ruiz rang"], []])
def test_merges_and_splits_go_with_the_person(engine, store, agent, reviewer, notes):
    for note in notes:
        agent.remember(note)
    merge_names(store, "dpo", ["Ana Ruiz", "flamenca@example.com"])
    merge_names(store, "dpo", ["Tom Becker", "tb@example.com"])
    split_names(store, "dpo", "Tom Becker", ["Ana Ruiz"])
    directory = PeopleDirectory()
    assert "Ana Ruiz" in people(store, directory)
    assert reviewer.erase(subject="Ana Ruiz").complete
    stored = engine.database.raw.read(0, 10_000_000)
    assert (b"Ruiz" in stored, b"flamenca" in stored) == (False, False)
    assert {name: person.aliases for name, person in people(store, directory).items()} == {
        "Tom Becker": ["tb@example.com"]
    }
    assert store.verify().ok


def test_a_merge_that_no_reviewer_signed_or_that_was_altered_counts_for_nothing(engine, store, path):
    merge_names(store, "dpo", ["Ana Ruiz", "ana@example.com"])
    with engine.write() as tx:
        body = {"kind": "merge", "names": ["Tom Becker", "Li Na"], "other": "", "memory_ids": []}
        save_signed_record(tx, Action.EXPORTED, IDENTITY, body, None)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE papers SET body = replace(body, 'ana@', 'tom@')")
    assert people(store) == {}
    assert len(store.verify().problems) == 2


def test_what_cannot_be_done_is_explained(store):
    first = merge_names(store, "dpo", ["Ana Ruiz", "ana@example.com"])
    merge_names(store, "dpo", ["Ana Ruiz", "CUS-00417"])
    for attempt, message in (
        (lambda: merge_names(store, "dpo", ["Li Na", "li na"]), "two different names"),
        (lambda: merge_names(store, "dpo", ["CUS-00417", "ana@example.com"]), "one person already"),
        (lambda: merge_names(store, "dpo", ["Ana Ruiz", *(f"a{n}@example.com" for n in range(49))]), "limit is 50"),
        (lambda: split_names(store, "dpo", "Ana Ruiz", ["ana ruiz"]), "tells the other person apart"),
        (lambda: split_names(store, "dpo", "Ana Ruiz", ["Other"], memory_ids=["nonsense"]), "no memory"),
        (lambda: undo_identity_change(store, "dpo", 99), "No merge or split"),
        (lambda: undo_identity_change(store, "dpo", first.number), "builds on this one"),
    ):
        with pytest.raises(EbbingError, match=message):
            attempt()
