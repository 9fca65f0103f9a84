import pytest

from ebbing import Store
from ebbing.keys.files import read_key_file
from ebbing.model.errors import InvalidInputError, KeysUnavailableError
from ebbing.service.key_files import export_recovery, issue_credential
from support.accounts import PASSPHRASE
from support.stores import recalled


def test_it_holds_write_keys_and_public_halves_alone(recovery, credential):
    held = read_key_file(credential).unlock(PASSPHRASE)
    assert ({name.split("/")[0] for name in held.secrets}, held.ledger) == ({"write", "reviewers"}, "")


def test_the_agent_writes_and_verifies_but_cannot_review_or_pass_keys_on(agent, reviewer, accounts, credential):
    fact = reviewer.confirm(agent.remember("Invoices by post", kind="fact").id)
    engine = accounts.install("service", credential)
    store = Store(engine)
    store.agent("acme").remember("Another note")
    assert (recalled(store.agent("acme"), "invoices"), store.verify().ok) == ([fact.id], True)
    for refused in (issue_credential, export_recovery, lambda *_: store.reviewer("triage")):
        with pytest.raises(KeysUnavailableError, match="Only a reviewer"):
            refused(store, credential.with_name("more.json"), PASSPHRASE)


def test_a_rotation_stops_a_running_agent_until_it_has_a_new_credential(engine, store, reviewer, accounts, credential):
    running = Store(accounts.install("service", credential)).agent("acme")
    running.remember("Before")
    reviewer.rotate_write_key()
    for call in (running.remember, running.recall):
        with pytest.raises(KeysUnavailableError, match=r"was rotated.*new credential"):
            call("During")
    assert Store(accounts("service")).verify().status == "unverifiable"
    with pytest.raises(InvalidInputError, match="out of date"):
        accounts.install("second", credential)
    issue_credential(Store(engine), credential, PASSPHRASE)
    accounts.install("service", credential)
    running.remember("After")
    assert ([memory.text for memory in store.memories()], store.verify().ok) == (["Before", "After"], True)


def test_a_restriction_covers_what_an_agent_with_only_the_write_key_adds(store, agent, reviewer, accounts, credential):
    running = Store(accounts.install("service", credential)).agent("acme")
    running.remember("Maria Kowalska disputes the invoice")
    reviewer.restrict(subject="Maria Kowalska")
    running.remember("The invoice of Maria Kowalska is late")
    assert (recalled(running, "invoice"), recalled(agent, "invoice"), store.verify().ok) == ([], [], True)
