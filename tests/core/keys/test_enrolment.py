import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ebbing import Store
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.receipt import is_genuine, read_public_key
from ebbing.lab.copy_bench import copy_of
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError, KeysUnavailableError
from ebbing.service.key_files import export_recovery, issue_credential
from ebbing.service.keys import enrol_reviewer, key_status, request_enrolment, reviewer_public_key, withdraw_reviewer
from ebbing.signing.roles import GRANTABLE, allows
from support.accounts import PASSPHRASE
from support.files import sql
from support.stores import named, recalled

DEEDS = {
    "review": lambda reviewer, fact: reviewer.confirm(fact.id),
    "compliance": lambda reviewer, fact: reviewer.erase(id=fact.id),
    "policy": lambda reviewer, fact: reviewer.set_policy("regulated"),
    "owner": lambda reviewer, fact: reviewer.rotate_write_key(),
    "owner, accepting": lambda reviewer, fact: reviewer.accept_history(),
}


@pytest.fixture
def fact(agent):
    return agent.remember("Invoices by post", kind="fact")


def key_of(engine):
    return engine.keys().own_key_id()


def sign_regardless(engine, action, memory_id=None, **detail):
    """As a program would that skips the check of roles."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ReadTransaction, "require_role", lambda *_: None)
        with engine.write() as tx:
            record = tx.record(memory_id) if memory_id else None
            return tx.decide(action, "ben", record=record, detail=detail).seq


@pytest.mark.parametrize("role", GRANTABLE)
def test_a_role_allows_its_own_decisions_and_others_change_nothing(engine, store, path, accounts, fact, role):
    ben = accounts.enrol(engine, "ben", role)
    reviewer, keys = Store(ben).reviewer("ben"), ben.vault.path.read_text()
    before = sql(path, "SELECT * FROM events")
    for other in DEEDS.keys() - {role}:
        with pytest.raises(KeysUnavailableError, match=rf"Only .*{other.split(',')[0]}.* roles are: {role}\."):
            DEEDS[other](reviewer, fact)
    assert (sql(path, "SELECT * FROM events"), ben.vault.path.read_text()) == (before, keys)
    DEEDS[role](reviewer, fact)
    assert sql(path, "SELECT key FROM decisions")[-1] == (key_of(ben),)
    assert store.verify().ok


def test_an_agent_that_pins_only_the_owner_accepts_an_enrolled_reviewer(engine, accounts, credential, fact):
    agent = Store(accounts.install("service", credential)).agent("acme")
    assert recalled(agent, "invoices") == []
    Store(accounts.enrol(engine, "ben", "review")).reviewer("ben").confirm(fact.id)
    assert recalled(agent, "invoices") == [fact.id]


@pytest.mark.parametrize(
    ("role", "action", "detail"),
    [
        ("compliance", Action.CONFIRMED, {}),
        ("review", Action.HELD, {"ids": [1]}),
        ("review", Action.POLICY_SET, {}),
        ("policy", Action.WITHDRAWN, {"key_id": "x"}),
        ("review", Action.EXPORTED, {"policy": "x"}),
        ("compliance", Action.COPY_RESTORED, {"gaps": [2]}),
        ("compliance", Action.COPY_RESTORED, {"write_key": 1}),
    ],
)
def test_a_decision_outside_the_keys_roles_is_forged(engine, store, agent, accounts, fact, role, action, detail):
    seq = sign_regardless(accounts.enrol(engine, "ben", role), action, None if detail else fact.id, **detail)
    assert ("decision", str(seq)) in named(store.verify())
    assert recalled(agent, "invoices") == []


def test_every_role_may_export_and_sweep_and_none_may_touch_keys():
    for action in (Action.EXPORTED, Action.SWEEP):
        assert [allows(frozenset(roles), action) for roles in ([], *zip(GRANTABLE))] == [False, True, True, True]
    for action in (Action.CREATED, Action.KEY_ROTATED, Action.HISTORY_ACCEPTED, Action.ENROLLED, Action.WITHDRAWN):
        assert not allows(frozenset(GRANTABLE), action)


def test_after_withdrawal_earlier_decisions_stand_and_later_ones_are_forged(engine, store, agent, accounts, fact):
    ben = accounts.enrol(engine, "ben", "review")
    reviewer, later = Store(ben).reviewer("ben"), agent.remember("Invoices are due monthly", kind="fact")
    reviewer.confirm(fact.id)
    withdraw_reviewer(Store(engine), "dana", key_of(ben).upper())
    for refused in (lambda: reviewer.confirm(later.id), lambda: Store(ben).reviewer("ben")):
        with pytest.raises(KeysUnavailableError, match="was withdrawn"):
            refused()
    assert store.verify().ok
    seq = sign_regardless(ben, Action.CONFIRMED, later.id)
    assert (recalled(agent, "invoices"), ("decision", str(seq)) in named(store.verify())) == ([fact.id], True)


def test_a_rotation_reaches_enrolled_reviewers_and_not_the_withdrawn(engine, store, accounts, fact):
    ben, cleo = (accounts.enrol(engine, name, "review") for name in ("ben", "cleo"))
    withdraw_reviewer(Store(engine), "dana", key_of(ben), rotate=True)
    with copy_of(cleo) as bench:
        assert bench.store.verify().ok
    Store(cleo).reviewer("cleo").confirm(fact.id)
    with pytest.raises(KeysUnavailableError, match="was rotated"):
        Store(ben).agent("acme").remember("Still here")
    assert store.verify().ok


def test_a_receipt_is_checked_with_the_key_it_names_even_after_withdrawal(engine, accounts, fact):
    ben = accounts.enrol(engine, "ben", "compliance")
    receipt = Store(ben).reviewer("ben").erase(id=fact.id)
    withdraw_reviewer(Store(engine), "dana", key_of(ben))
    assert is_genuine(receipt, reviewer_public_key(Store(engine), receipt.document["key"]))
    assert not is_genuine(receipt, reviewer_public_key(Store(engine)))


def test_only_the_compliance_role_gets_the_ledgers_key_and_needs_it(engine, accounts, fact, tmp_path):
    ben = accounts.enrol(engine, "ben", "review", "policy")
    Store(ben).reviewer("ben").reject(fact.id)
    assert not ben.ledger.has_key
    enrol_reviewer(
        Store(engine), "dana", read_public_key(tmp_path / "ben.pem"), "Ben", ["compliance"], tmp_path / "more"
    )
    with pytest.raises(KeysUnavailableError, match="admission file"):
        Store(ben).reviewer("ben").erase(id=fact.id)
    accounts.install("ben", tmp_path / "more")
    assert (key_status(Store(ben)).roles, ben.ledger.name_hash("Ana")) == (
        ("compliance",),
        engine.ledger.name_hash("Ana"),
    )


def test_a_reviewer_recovers_their_own_key_but_hands_out_none(engine, accounts, tmp_path):
    ben = accounts.enrol(engine, "ben", *GRANTABLE)
    export_recovery(Store(ben), tmp_path / "ben.json", PASSPHRASE)
    assert key_status(Store(accounts.install("laptop", tmp_path / "ben.json"))).roles == GRANTABLE
    key = Ed25519PrivateKey.generate().public_key()
    for refused in (
        lambda: issue_credential(Store(ben), tmp_path / "no", PASSPHRASE),
        lambda: enrol_reviewer(Store(ben), "ben", key, "Cleo", ["review"], tmp_path / "no"),
        lambda: withdraw_reviewer(Store(ben), "ben", key_of(ben)),
    ):
        with pytest.raises(KeysUnavailableError, match="Only the store's owner"):
            refused()
    assert not (tmp_path / "no").exists()


def test_asking_is_not_enough_and_an_admission_opens_only_for_its_key(engine, accounts, credential, tmp_path):
    accounts.enrol(engine, "ben", "review")
    assert accounts.request("cleo").read_text() == accounts.request("cleo").read_text()
    with pytest.raises(KeysUnavailableError, match="not enrolled"):
        Store(accounts.install("cleo", credential)).reviewer("cleo")
    with pytest.raises(InvalidInputError, match="does not hold"):
        accounts.install("cleo", tmp_path / "ben-admission.json")


def test_bad_enrolments_and_withdrawals_sign_nothing(engine, store, accounts, tmp_path):
    key, owner, file = Ed25519PrivateKey.generate().public_key(), engine.keys().owner, tmp_path / "admission"
    weak = [Ed25519PublicKey.from_public_bytes(y.to_bytes(32, "little")) for y in (0, 1, 2**255 - 20)]
    for arguments, message in (
        ((key, " ", ["review"], file), "name is empty"),
        ((key, "Ben", [], file), "one or more"),
        ((key, "Ben", ["owner"], file), "one or more"),
        ((key, "Ben", ["review"], tmp_path / "no" / "folder"), "cannot be written"),
        ((owner, "Ben", ["review"], file), "owner's key"),
        *(((point, "Ben", ["review"], file), "Anyone could sign") for point in weak),
    ):
        with pytest.raises(InvalidInputError, match=message):
            enrol_reviewer(Store(engine), "dana", *arguments)
    for key_id, message in ((key_of(engine), "owner's key"), ("abc", "not enrolled")):
        with pytest.raises(InvalidInputError, match=message):
            withdraw_reviewer(Store(engine), "dana", key_id)
    with pytest.raises(InvalidInputError, match="owns the store"):
        request_enrolment(Store(engine), file)
    assert (store.verify().decisions, file.exists()) == (1, False)


def test_an_altered_name_is_not_shown(engine, path, accounts):
    accounts.enrol(engine, "ben", "review")
    assert [(person.title, person.powers) for person in key_status(Store(engine)).reviewers] == [
        ("Owner", "every role"),
        ("ben", "review"),
    ]
    sql(path, "UPDATE notes SET reason = 'The auditor' WHERE decision = 2")
    assert key_status(Store(engine)).reviewers[1].name == ""
