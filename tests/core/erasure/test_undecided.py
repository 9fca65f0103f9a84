from datetime import date
from types import SimpleNamespace

import pytest

from ebbing import EbbingError, Store
from ebbing.erasure.history import receipts_of
from ebbing.erasure.selector import Selector
from ebbing.service.erasure import preview_erasure
from support.files import files_holding

MARIA = {"subject": "Maria Kowalska", "aliases": ["maria@example.com"]}


@pytest.fixture
def notes(agent):
    agent.remember("Maria Kowalska (CUS-00417) rang", run="call")
    ill = agent.remember("User is in chemotherapy", run="call")
    return SimpleNamespace(
        ill=ill.id,
        derived=agent.remember("Avoid morning appointments", derived_from=[ill.id]).id,
        debt=agent.remember("CUS-00417 was referred to debt collection").id,
        namesake=agent.remember("Maria Kowalska in Bristol keeps bees", subjects=["mk@bristol.example"]).id,
    )


def ids(memories):
    return {memory.id for memory in memories}


def test_deciding_each_mention_completes_it(store, reviewer, notes, tmp_path):
    receipt = reviewer.erase(**MARIA, spare=[notes.namesake], take_possible=True)
    assert receipt.document["possible"] == {"taken": 2, "spared": 1, "undecided": 0}
    assert receipt.summary.endswith("2 taken, 1 judged to be someone else's. The erasure is complete.")
    assert ids(store.memories()) == {notes.namesake}
    assert files_holding(tmp_path, "chemotherapy") == files_holding(tmp_path, "morning") == []


def test_a_group_is_decided_at_once(engine, agent):
    for text in ("Maria rang", "Ring maria back", "Maria Santos rang"):
        agent.remember(text)
    selector = Selector.of(**MARIA)
    plan = preview_erasure(Store(engine), selector)[0].plan
    part, other = dict.fromkeys(plan.possible.values())
    theirs = [plan.ids[number] for number, mention in plan.possible.items() if mention == part]
    assert (part.why, other.term) == ("has “Maria”, a part of the name", "Maria Santos")
    choices = selector.choices.deciding(theirs, True)
    plan = preview_erasure(Store(engine), Selector(selector.by, selector.value, choices=choices))[0].plan
    assert plan.mention_counts == {"taken": 2, "spared": 0, "undecided": 1}


def test_the_undecided_outlast_the_clues_that_led_to_them(engine, store, reviewer, notes):
    first = reviewer.erase(**MARIA, spare=[notes.namesake])
    assert (first.count, first.undecided, first.document["status"]) == (1, 2, "incomplete")
    assert ids(reviewer.possible_mentions("Maria Kowalska")) == {notes.ill, notes.debt}
    assert reviewer.erase(**MARIA, take=[notes.debt]).undecided == 1
    assert reviewer.finish_erasures() == []
    last = reviewer.erase(subject="Maria Kowalska", take_possible=True)
    assert (last.complete, last.document["possible"]) == (True, {"taken": 2, "spared": 1, "undecided": 0})
    assert ids(store.memories()) == {notes.namesake}
    with engine.read() as tx:
        assert receipts_of(tx, first.document["erasure"])[-1] == last
    assert reviewer.preview_erasure(subject="Maria Kowalska") == []
    assert store.verify().ok


def test_finishing_decides_them_without_the_name(store, reviewer, notes):
    reviewer.erase(**MARIA, reference="R-1")
    with pytest.raises(EbbingError, match="not an undecided mention"):
        reviewer.finish_erasures(take=[notes.derived])
    (step,) = reviewer.finish_erasures(spare=[notes.namesake])
    assert step.undecided == 2
    (last,) = reviewer.finish_erasures(take_possible=True)
    assert (last.complete, last.document["reference"]) == (True, "R-1")
    assert last.document["possible"] == {"taken": 2, "spared": 1, "undecided": 0}
    assert ids(store.memories()) == {notes.namesake}


def test_a_namesake_spared_while_finishing_may_be_imported(engine, reviewer, notes):
    reviewer.erase(**MARIA)
    row = ("Maria Kowalska sells honey", ["mk@bristol.example"])
    assert engine.ledger.erased().match(*row)
    reviewer.finish_erasures(spare_possible=True)
    assert not engine.ledger.erased().match(*row)


@pytest.mark.parametrize("by_name", [True, False])
def test_what_the_first_step_spared_stays_in_the_next(store, agent, reviewer, notes, by_name):
    store.set_source_version("acme", "minutes", "1", text="Maria Kowalska chaired")
    kept = agent.remember("Maria Kowalska, the poet, died in 1901").id
    reviewer.erase(**MARIA, spare=[kept, notes.namesake, "source:1"])
    (last,) = [reviewer.erase(**MARIA, take_possible=True)] if by_name else reviewer.finish_erasures(take_possible=True)
    assert (last.complete, last.document["counts"]["sources"]) == (True, 0)
    assert ids(store.memories()) == {kept, notes.namesake}


def test_a_hold_on_a_taken_mention_leaves_the_last_step_partial(store, reviewer, notes):
    hold = reviewer.hold(id=notes.debt, ground="legal-claims", owner="legal", review_on=date(2099, 1, 1))
    assert reviewer.erase(**MARIA, take=[notes.debt]).document["status"] == "incomplete"
    assert reviewer.erase(**MARIA, spare_possible=True).document["status"] == "partial"
    assert [receipt.complete for receipt in reviewer.release(hold)] == [True]
    assert notes.debt not in ids(store.memories())


def test_an_older_ledger_keeps_no_first_name_out(engine, reviewer):
    ledger = engine.ledger
    ledger.start()
    names = [ledger.name_hash(name) for name in ("Zeynep Kaya", "Zeynep")]
    erased = ledger.erased([{"ids": [], "texts": [], "names": names, "name_sizes": [1, 2]}])
    assert erased.match("Kaya, Zeynep has moved")
    assert not erased.match("Zeynep Demir rang, and so did zeynep", ["Zeynep"])


def test_all_that_are_left_must_belong_to_one_erasure(agent, reviewer, notes):
    agent.remember("Mr Okafor rang")
    reviewer.erase(**MARIA)
    reviewer.erase(subject="Ben Okafor")
    with pytest.raises(EbbingError, match="2 erasures wait"):
        reviewer.finish_erasures(take_possible=True)


def test_a_narrower_erasure_does_not_settle_other_scopes(store, reviewer, notes):
    reviewer.erase(**MARIA)
    reviewer.erase(**MARIA, scope="globex", spare_possible=True)
    assert len(reviewer.possible_mentions("Maria Kowalska")) == 3


@pytest.mark.parametrize("decided", [True, False])
def test_a_restore_repeats_the_decisions_and_no_more(store, reviewer, notes, tmp_path, decided):
    store.backup(tmp_path / "old.ebbing")
    reviewer.erase(**MARIA, take=[notes.debt])
    if decided:
        reviewer.erase(**MARIA, take=[notes.ill], spare_possible=True)
    with Store.open(tmp_path / "old.ebbing") as old:
        old.reviewer("dana").accept_history(with_copies=True)
        assert ids(old.memories()) == ids(store.memories())
        (*_, last) = old.reviewer("dana").finish_erasures(spare_possible=True) or [None]
        assert last is None if decided else last.document["possible"] == {"taken": 1, "spared": 2, "undecided": 0}


def test_imports_let_a_spared_namesake_and_other_marias_in(engine, reviewer, notes):
    reviewer.erase(subject="Maria Kowalska", aliases=["maria@example.com", "Maria", "mkow"], spare_possible=True)
    match = engine.ledger.erased().match
    assert match("Maria Kowalska has moved")
    assert match("Likes tea", ["mkow"])
    assert match("Maria Kowalska, maria@example.com", ["mk@bristol.example"])
    assert not match("Maria Kowalska in Bristol keeps bees")
    assert not match("Maria Kowalska sells honey", ["mk@bristol.example"])
    assert not match("Maria is away", ["Maria", "maria"])
    assert not match("Present: Anna Kowalska, Maria Santos")


def test_redacting_a_possible_mention_strikes_what_it_was_listed_for(store, agent, reviewer, notes):
    shared = agent.remember("Tom odwiedzi Marii Kowalskiej")
    with pytest.raises(EbbingError, match="no name to mask"):
        reviewer.erase(**MARIA, redact=[notes.ill])
    assert reviewer.erase(**MARIA, redact=[shared.id, notes.debt], spare_possible=True).complete
    texts = {memory.text for memory in store.memories()}
    assert {"Tom odwiedzi [redacted] [redacted]", "[redacted] was referred to debt collection"} < texts


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"take_possible": True, "spare_possible": True}, "not both"),
        ({"take": ["0123456789abcdef"], "spare": ["0123456789abcdef"]}, "not both"),
        ({"take": ["0123456789abcdef"]}, "not in this erasure's preview"),
    ],
)
def test_choices_that_make_no_sense_erase_nothing(store, reviewer, notes, choices, message):
    with pytest.raises(EbbingError, match=message):
        reviewer.erase(**MARIA, **choices)
    assert len(list(store.memories())) == 5
