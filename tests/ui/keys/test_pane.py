import pytest
from PySide6.QtWidgets import QCheckBox, QLineEdit

from ebbing import Store
from ebbing.service.key_files import export_recovery
from ebbing.service.keys import key_status
from ebbing.service.stores import open_store
from support.accounts import PASSPHRASE, other_accounts
from support.stores import opened
from support.window import User, facts


@pytest.fixture
def accounts(path, clock):
    with other_accounts(path, clock) as others:
        yield others


@pytest.fixture
def owner(look, accounts):
    user = look("Audit")
    user.click(user.view.tabs[1])
    return user


@pytest.fixture
def newcomer(qtbot, window, store, path, clock, tmp_path, monkeypatch, accounts):
    """The window on an account that has no keys."""

    def arrive():
        monkeypatch.setenv("EBBING_HOME", str(tmp_path / "newcomer"))
        user = User(qtbot, window, window.show_store(open_store(path, clock=clock)))
        user.go("Audit")
        return user

    return arrive


def answer(user, **texts):
    fields = {
        field.accessibleName().split()[-1].lower(): field
        for field in user.dialog.findChildren(QLineEdit)
        if field.isVisible()
    }
    for name, text in texts.items():
        user.type(fields[name.rstrip("_")], str(text))
    user.click(user.dialog.yes)


def pick(user, file):
    dialog = user.dialog
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(file))
    dialog.accept()
    user.wait()


def tick(user, words):
    next(box for box in user.dialog.findChildren(QCheckBox) if words in box.text() and box.isVisible()).click()


def test_a_recovery_file_is_saved_once_the_passphrases_agree(owner, accounts, tmp_path):
    pane = owner.view.keys
    assert "No recovery file" in pane.warning.text()
    owner.click(pane.save_recovery)
    answer(owner, passphrase=PASSPHRASE, again="something else", as_=tmp_path / "r.json")
    assert owner.dialog.state.text() == "The two passphrases differ."
    answer(owner, again=PASSPHRASE)
    assert (pane.warning.isVisible(), "Recovery file" in facts(pane.places)) == (False, True)
    assert PASSPHRASE not in owner.all_text()
    assert Store(accounts.install("laptop", tmp_path / "r.json")).verify().ok


def test_a_new_machine_opens_on_the_keys_tab_and_recovers(newcomer, path, tmp_path):
    with opened(path) as (engine, _):
        export_recovery(Store(engine), tmp_path / "r.json", PASSPHRASE)
    user = newcomer()
    assert user.view.verdict.text().startswith("Unverifiable")
    user.click(user.view.keys.request)
    answer(user, as_=tmp_path / "mine.pem")
    assert "PUBLIC KEY" in (tmp_path / "mine.pem").read_text()
    user.click(user.view.keys.import_keys)
    pick(user, tmp_path / "r.json")
    answer(user, passphrase="not the passphrase")
    assert "passphrase is wrong" in user.dialog.state.text()
    answer(user, passphrase=PASSPHRASE)
    assert "different review key" in user.dialog.state.text()
    tick(user, "aside")
    answer(user)
    assert user.view.verdict.text().startswith("Verified")
    assert ("owns the store" in user.view.keys.account.text(), user.page.workspace.store.can_change) == (True, True)


def test_a_credential_is_issued_and_a_rotation_ends_it(owner, accounts, tmp_path):
    pane = owner.view.keys
    owner.click(pane.issue)
    answer(owner, passphrase=PASSPHRASE, again=PASSPHRASE, as_=tmp_path / "agent.json")
    service, first = Store(accounts.install("service", tmp_path / "agent.json")), facts(pane.write_keys)["Write key"]
    assert service.verify().ok
    owner.click(pane.rotate)
    answer(owner)
    assert (facts(pane.write_keys)["1 earlier key"], service.verify().status) == (first[:8], "unverifiable")


def test_a_reviewer_is_enrolled_given_other_roles_and_withdrawn(owner, accounts, tmp_path):
    pane = owner.view.keys
    owner.click(pane.enrol)
    pick(owner, accounts.request("ben"))
    assert key_status(Store(accounts("ben"))).own_key in owner.all_text()
    answer(owner, name="<b>Ben</b>", as_=tmp_path / "admission.json")
    assert owner.column(pane.reviewers) == ["Owner (this account)", "<b>Ben</b>"]
    ben = accounts.install("ben", tmp_path / "admission.json")
    owner.click_row(pane.reviewers, "Owner")
    assert not pane.withdraw.isEnabled()
    owner.click_row(pane.reviewers, "Ben")
    owner.click(pane.change_roles)
    tick(owner, "Policy")
    answer(owner, as_=tmp_path / "admission.json")
    assert key_status(Store(ben)).roles == ("review", "policy")
    owner.click(pane.withdraw)
    answer(owner)
    assert (owner.column(pane.reviewers, "Roles"), key_status(Store(ben)).roles) == (["Every role", "Withdrawn"], ())
