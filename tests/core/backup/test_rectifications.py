"""A restore never takes back a correction that a privacy request asked for."""

from datetime import date

import pytest

from ebbing import Store
from ebbing.backup.backups import back_up
from ebbing.backup.restore import preview_restore, restore
from ebbing.erasure.selector import Choices
from ebbing.privacy import register
from ebbing.service.responses import answer_by_correcting

WRONG, RIGHT = "Anastasia Ruiz and Benedict Ode live in Leeds", "Anastasia Ruiz and Benedict Ode live in Tadcaster"


@pytest.fixture
def note(agent):
    return agent.remember(WRONG).id


@pytest.fixture
def backup(engine, note, tmp_path):
    back_up(engine, file := tmp_path / "monday.ebbing")
    return file


@pytest.fixture
def correct(engine, store, note, backup, clock):
    def answer(wording, reference="R-1"):
        clock.advance(hours=1)
        request = register.new_request("rectification", ["Anastasia Ruiz"], reference, date(2026, 2, 27))
        register.enter_requests(engine, "dana", [request])
        answer_by_correcting(store, "dana", reference, {note: wording}, Choices.of(spare_possible=True))
        clock.advance(hours=1)

    return answer


def restored(path, backup, clock):
    summary = restore(path, backup, "dana", clock).replay.summary
    with Store.open(path, clock=clock) as store:
        assert store.verify().ok
        return summary, [hit.text for hit in store.agent("acme").recall("Ruiz")]


def test_the_last_correction_is_previewed_and_made_again(path, store, note, backup, correct, clock):
    correct("Anastasia Ruiz lives in York")
    correct(RIGHT, "R-2")
    assert [change.what for change in preview_restore(path, backup, clock).changes] == [f"Memory {note} corrected"]
    for _ in range(2):
        assert restored(path, backup, clock) == ("Replayed 1 correction.", [RIGHT])
    assert "Tadcaster" not in store._engine.ledger.to_text()


def test_other_revisions_go_back_with_the_restore(path, agent, reviewer, note, backup, correct, clock):
    correct(RIGHT)
    reviewer.revise(note, "Anastasia Ruiz lives on the Moon")
    assert restored(path, backup, clock)[1] == [RIGHT]


def test_a_corrected_memory_that_was_then_redacted_keeps_both(path, store, reviewer, note, backup, correct, clock):
    correct(RIGHT)
    reviewer.erase(subject="Benedict Ode", redact=[note])
    (text,) = (memory.text for memory in store.memories())
    assert ("Tadcaster" in text, "Benedict" in text) == (True, False)
    assert restored(path, backup, clock)[1] == [text]


@pytest.mark.parametrize(
    ("has_newer_backup", "outcome"),
    [
        (True, ("Replayed 1 correction.", [RIGHT])),
        (False, ("Replayed 1 correction by rejecting the wrong wording.", [])),
    ],
)
def test_with_the_store_lost_the_wrong_wording_stays_away(
    path, store, backup, correct, clock, has_newer_backup, outcome
):
    correct(RIGHT)
    if has_newer_backup:
        back_up(store._engine, backup.with_name("tuesday.ebbing"))
    store.close()
    path.unlink()
    assert restored(path, backup, clock) == outcome
