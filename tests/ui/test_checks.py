import shutil
import sqlite3
from contextlib import closing

from ebbing import Store
from ebbing.service.stores import open_store
from support.window import User


def test_recall_shows_the_hits_and_why_the_rest_is_withheld(agent, look):
    agent.remember("Refunds take a week")
    agent.propose_procedure("refund", "Pay refunds at once", ["Pay"])
    user = look("Recall")
    user.search('refund" OR')
    assert user.column(user.view.hits) == ["Refunds take a week"]
    assert user.view.withheld.rows.cell(user.view.withheld.rows.index(0, 0)).caption == "No person has confirmed it."


def test_the_audit_log_lists_every_change_newest_first(agent, reviewer, look):
    note = agent.remember("Invoices by post")
    agent.recall("invoices")
    reviewer.keep(note.id)
    user = look("Audit")
    assert user.column(user.view.log, "What") == ["Kept", "Recalled", "Written", "Store created"]
    assert user.column(user.view.log, "Who") == ["dana", "triage", "triage", ""]
    assert user.view.verdict.text() == "Verified: 1 memory, 4 events and 2 decisions."


def test_verifying_names_each_bad_row(agent, path, look):
    removed, altered, _ = (agent.remember(f"Note {number}") for number in range(3))
    user = look("Audit")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM memories WHERE number = 1")
        connection.execute("UPDATE memories SET trusted = 1 WHERE number = 2")
    user.click(user.view.verify)
    assert sorted(user.column(user.view.problems)) == sorted([f"Memory {removed.id}", f"Memory {altered.id}"])
    assert user.page.status_line.verdict.text() == "✕ Tampered: 2 problems"


def test_a_locked_keyring_can_be_browsed_and_is_never_green(system_keyring, agent, look):
    agent.remember("Invoices by post")
    system_keyring.locked = True
    user = look()
    assert user.column(user.view.table) == ["Invoices by post"]
    assert ("unverifiable", "amber") in user.view.pane.pills.pills
    assert user.page.status_line.verdict.text() == "Unverifiable"
    system_keyring.locked = False
    user.click(user.go("Audit").verify)
    assert "Verified" in user.page.status_line.verdict.text()
    assert user.page.status_line.keys.text() == "Keys in the system keyring"


def test_a_rolled_back_file_is_reported_and_a_person_can_accept_it(window, qtbot, tmp_path):
    path, old = tmp_path / "rolled.ebbing", tmp_path / "old"
    Store.open(path).close()
    shutil.copy(path, old)
    with Store.open(path) as store:
        store.agent("acme").remember("Written after the copy")
    shutil.copy(old, path)
    user = User(qtbot, window, window.show_store(open_store(path)))
    user.go("Audit")
    assert "rolled back" in user.column(user.view.problems, "What is wrong")[0]
    user.click(user.view.accept)
    user.click(user.dialog.yes)
    assert user.view.verdict.text().startswith("Verified")
