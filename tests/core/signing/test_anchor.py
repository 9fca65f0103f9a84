import shutil

import pytest

from ebbing import EbbingError, Store
from ebbing.model.errors import TamperedError
from ebbing.storage.sqlite.database import SqliteDatabase
from support.files import sql_script


def write(path, text):
    with Store.open(path) as store:
        store.agent("acme").remember(text)


@pytest.fixture(params=["cut", "rolled back", "diverged"])
def shortened(request, tmp_path, path):
    write(path, "first note")
    backup = shutil.copy(path, tmp_path / "backup.ebbing")
    write(path, "second note")
    if request.param == "cut":
        sql_script(
            path,
            """DELETE FROM events WHERE memory = 2; DELETE FROM memories WHERE number = 2;
               DELETE FROM revisions WHERE memory = 2; DELETE FROM search WHERE rowid = 2""",
        )
        return path
    if request.param == "diverged":
        write(backup, "another second")
        write(backup, "and a third")
    return shutil.copy(backup, path)


def test_a_changed_history_stops_agents_until_a_person_accepts_it(shortened):
    with Store.open(shortened) as store:
        agent, result = store.agent("acme"), store.verify()
        assert (result.status, result.anchor, result.needs_acceptance) == ("tampered", "broken", True)
        assert store.memories()[0].text == "first note"
        for call in (agent.remember, agent.recall):
            with pytest.raises(TamperedError, match="accept"):
                call("note")
        store.reviewer("dana").accept_history()
        assert [hit.text for hit in agent.recall("note")] == ["first note"]
    with Store.open(shortened) as store:
        assert (store.verify().status, store.verify().anchor) == ("verified", "matches")


def test_a_fresh_copy_has_no_anchor_and_passes(tmp_path, path):
    write(path, "first note")
    with Store.open(shutil.copy(path, tmp_path / "copy.ebbing")) as copy:
        result = copy.verify()
    assert (result.status, result.anchor) == ("verified", "absent")
    assert "rollback cannot be ruled out" in result.anchor_note


def test_a_history_that_runs_ahead_of_its_anchor_is_clean(home, path):
    write(path, "first note")
    (anchor,) = (home / "anchors").glob("*.json")
    earlier = anchor.read_bytes()
    write(path, "second note")
    anchor.write_bytes(earlier)
    with Store.open(path) as store:
        assert (store.verify().status, store.verify().anchor) == ("verified", "matches")


def test_a_decision_is_anchored_before_the_call_returns(path, agent, reviewer):
    reviewer.reject(agent.remember("A note").id)
    sql_script(path, "DELETE FROM events WHERE decision = 2; DELETE FROM decisions WHERE seq = 2")
    with Store.open(path) as other:
        assert other.verify().anchor == "broken"


def test_a_damaged_anchor_is_explained(home, path):
    write(path, "first note")
    next((home / "anchors").glob("*.json")).write_text("{")
    with Store.open(path) as store, pytest.raises(EbbingError, match="Delete it to start a new one"):
        store.verify()


def verified(path):
    with Store.open(path) as store:
        return store.verify()


def test_an_older_copy_beside_the_store_says_so_and_still_works(tmp_path, path, caplog):
    write(path, "first note")
    copy = shutil.copy(path, tmp_path / "copy.ebbing")
    for number in range(3):
        write(path, f"later note {number}")
    for _ in ("fresh", "written to"):
        result = verified(copy)
        assert (result.ok, result.older_copy) == (True, True)
        assert f"seen with a longer history at {path}" in result.summary
        write(copy, "in the copy")
    assert "older copy" in caplog.text


def test_what_is_done_in_a_copy_never_counts_against_the_store_wherever_it_moves(tmp_path, path):
    write(path, "first note")
    copy = shutil.copy(path, tmp_path / "copy.ebbing")
    write(copy, "in the copy")
    copy.unlink()
    for file in (path, tmp_path / "renamed.ebbing"):
        result = verified(path.rename(file))
        assert (result.ok, result.anchor, result.older_copy) == (True, "matches", False)


@pytest.mark.parametrize("name", ["third.ebbing", "team.ebbing"])
def test_the_anchor_follows_the_store_from_path_to_path(tmp_path, path, name):
    write(path, "first note")
    second = path.rename(tmp_path / "second.ebbing")
    write(second, "second note")
    earlier = second.read_bytes()
    write(second, "third note")
    second.unlink()
    (tmp_path / name).write_bytes(earlier)
    assert verified(tmp_path / name).anchor == "broken"


def test_an_anchor_from_before_paths_were_listed_still_tells_of_a_longer_history(home, tmp_path, path):
    write(path, "first note")
    copy = shutil.copy(path, tmp_path / "copy.ebbing")
    write(path, "second note")
    next((home / "ledgers").glob("*.files.json")).unlink()
    assert "seen with a longer history at another path" in verified(copy).summary


def test_a_copy_that_is_tried_before_the_renamed_store_is_opened_does_not_stop_it(tmp_path, path):
    write(path, "first note")
    renamed = path.rename(tmp_path / "renamed.ebbing")
    write(copy := shutil.copy(renamed, tmp_path / "copy.ebbing"), "in the copy")
    copy.unlink()
    assert (verified(renamed).ok, verified(renamed).anchor) == (True, "matches")


def test_a_new_store_at_the_former_path_does_not_hide_a_loss(tmp_path, path):
    write(path, "first note")
    earlier = path.read_bytes()
    write(path, "second note")
    path.rename(tmp_path / "renamed.ebbing").write_bytes(earlier)
    write(path, "in a new store")
    assert verified(tmp_path / "renamed.ebbing").anchor == "broken"


def test_verifying_anchors_what_other_accounts_wrote(home, path):
    write(path, "first note")
    (anchor,) = (home / "anchors").glob("*.json")
    earlier_anchor, earlier_store = anchor.read_bytes(), path.read_bytes()
    write(path, "second note")
    anchor.write_bytes(earlier_anchor)
    assert verified(path).ok
    path.write_bytes(earlier_store)
    assert verified(path).anchor == "broken"


@pytest.mark.parametrize("late", ["saved afterwards", "still unsaved", "saved in the middle"])
def test_a_write_just_before_a_restore_does_not_make_it_look_like_a_rollback(tmp_path, monkeypatch, path, store, late):
    monkeypatch.setattr("ebbing.signing.anchor._SAVE_AFTER_SECONDS", 3_600)
    agent = store.agent("acme")
    store.backup(backup := tmp_path / "backup.ebbing")
    for number in range(20):
        agent.remember(f"Note {number}")
    replace_with = SqliteDatabase.replace_with

    def replace_and_verify(database, other):
        store._engine.anchor.save()
        replace_with(database, other)
        assert store.verify().problems == ()

    if late == "saved in the middle":
        monkeypatch.setattr(SqliteDatabase, "replace_with", replace_and_verify)
    Store.restore(path, backup, reviewer="dana")
    if late == "saved afterwards":
        store._engine.anchor.save()
    agent.remember("After the restore")
    assert (store.verify().problems, [memory.text for memory in store.memories()]) == ((), ["After the restore"])


def test_a_read_that_began_just_before_a_restore_is_not_told_of_a_rollback(tmp_path, monkeypatch, path, store, agent):
    store.backup(backup := tmp_path / "backup.ebbing")
    agent.remember("A note")
    anchor = store._engine.anchor
    anchor.save()
    answers = [anchor.known()]
    Store.restore(path, backup, reviewer="dana")
    monkeypatch.setattr(anchor, "known", lambda known=anchor.known: answers.pop() if answers else known())
    assert (agent.recall("note"), answers) == ([], [])
