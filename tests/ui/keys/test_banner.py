import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QPushButton

from support.accounts import PASSPHRASE
from support.files import files_holding
from support.window import User


def press(user, words):
    user.click(next(button for button in user.dialog.findChildren(QPushButton) if words in button.text()))


@pytest.fixture
def keyless(look, store, agent, home):
    agent.remember_many(["Zenobia Quillfeather likes tea", "Ben likes coffee"])
    store.close()
    shutil.rmtree(home)
    user = look()
    assert "does not exist" in user.page.keys_banner.warning.text()
    user.click(user.page.keys_banner.lost)
    return user


def test_the_banner_stays_until_a_recovery_file_is_saved(look, tmp_path, monkeypatch):
    monkeypatch.setattr("ebbing.signing.key_file.SCRYPT_COST", 16)
    user = look()
    user.click(user.page.keys_banner.save)
    texts = (PASSPHRASE, PASSPHRASE, str(tmp_path / "recovery.json"))
    for field, text in zip(user.dialog.findChildren(QLineEdit), texts, strict=True):
        user.type(field, text)
    user.click(user.dialog.yes)
    assert ((tmp_path / "recovery.json").exists(), user.page.keys_banner.isVisible()) == (True, False)
    assert not look().page.keys_banner.isVisible()


def test_the_demo_has_no_banner(demo):
    assert not demo.page.keys_banner.isVisible()


def test_a_locked_keyring_is_not_taken_for_lost_keys(system_keyring, look):
    system_keyring.locked = True
    user = look()
    user.click(user.page.keys_banner.lost)
    assert user.dialog.accessibleName() == "The keys may not be lost"
    press(user, "Close")


def test_erasing_without_keys(keyless, tmp_path):
    press(keyless, "Erase from")
    question = keyless.dialog
    assert not question.yes.isEnabled()
    keyless.type(question.form.value, "Zenobia Quillfeather")
    keyless.qtbot.keyClick(question.form.value, Qt.Key.Key_Return)
    keyless.wait()
    assert keyless.column(question.table) == ["Zenobia Quillfeather likes tea"]
    keyless.click(question.yes)
    keyless.until(lambda: "The erasure is complete" in keyless.all_text())
    press(keyless, "Close")
    assert "Quillfeather" not in keyless.all_text()
    keyless.window.close_store()
    assert files_holding(tmp_path, "Quillfeather") == []


def test_adopting_opens_the_new_store_with_its_memories_marked(keyless, qtbot, window):
    press(keyless, "Adopt into")
    qtbot.mouseClick(keyless.dialog.yes, Qt.MouseButton.LeftButton)
    qtbot.waitUntil(lambda: "team-adopted" in window.windowTitle(), timeout=20_000)
    user = User(qtbot, window, window.page)
    press(user, "Close")
    view = user.go("Memories")
    user.click_row(view.table, "Ben likes")
    assert "Adopted from a store whose keys were lost" in user.all_text()
    assert user.page.keys_banner.save.isVisible()
