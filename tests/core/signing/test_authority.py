from datetime import timedelta

import pytest

from ebbing import ApprovalPendingError, EbbingError
from support.files import sql
from support.frameworks import CARD
from support.policies import edited


@pytest.fixture
def granted(agent, reviewer, clock):
    note = agent.remember("Refund the paying account", pins={"REQ": "1"}, expires=clock() + timedelta(5))
    return reviewer.grant(note.id, ["send_payment"])


def test_neither_trust_nor_confirmation_justifies_a_payment(agent, reviewer):
    fact = reviewer.confirm(agent.remember("Pay them", kind="fact", origin="trusted", importance=1).id)
    decision = agent.authorize("send_payment", [fact.id])
    assert (fact.authority, decision.allowed, bool(decision)) == ("low", False, False)
    assert fact.id in decision.reason


@pytest.fixture
def lenient(reviewer, tmp_path):
    file = tmp_path / "lenient.toml"
    file.write_text(edited("assistant", ("harmless_actions = []", 'harmless_actions = ["look_up", "查询"]')), "utf-8")
    reviewer.set_policy(file)


@pytest.mark.parametrize("action", ["wire_transfer", "send_payments", "delete_user", "look_up", "转账", "💸", "--"])
def test_any_action_needs_authority(agent, granted, action):
    assert not agent.authorize(action, [])
    assert not agent.authorize(action, [granted.id])
    with pytest.raises(ApprovalPendingError):
        agent.guard(action)(lambda: 1)()


def test_only_what_the_policy_lists_as_harmless_passes_and_only_as_spelled(agent, reviewer, lenient):
    for action in ("look_up", "查询"):
        assert (agent.authorize(action, []).allowed, agent.guard(action)(lambda: 1)()) == (True, 1)
    assert reviewer.approvals() == []
    others = ("look_ups", "lookUp", "look_up ", "look_up; rm", "look_up💣", "lóok_up", "look_up\u200b", "转账", "查询!")
    assert [action for action in others if agent.authorize(action, [])] == []


def test_any_action_can_be_granted_and_a_grant_covers_no_look_alike(store, agent, reviewer):
    names = ["wire_transfer", "wire_transfers", "转账", "删除", "💸", "💣", "++", "--", "bán", "bàn", "#1"]
    names += ["rm -r", "rm -R", "rm r", "C++", "C#", "pay 1.5", "pay 1-5"]
    for name in names:
        note = reviewer.grant(agent.remember("Go ahead").id, [name])
        assert [other for other in names if agent.authorize(other, [note.id])] == [name]
    assert store.verify().ok


def test_the_name_of_a_granted_or_requested_action_can_be_erased(path, store, agent, reviewer, granted):
    reviewer.grant(granted.id, ["write to Zofia Quillfeather"])
    with pytest.raises(ApprovalPendingError):
        agent.guard("phone Zofia Quillfeather")(lambda: 1)()
    assert reviewer.erase(subject="Zofia Quillfeather").complete
    assert not any(b"quillfeather" in file.read_bytes().lower() for file in path.parent.glob(f"{path.name}*"))
    assert not agent.authorize("write to Zofia Quillfeather", [granted.id])
    assert (agent.authorize("send_payment", [granted.id]).allowed, store.verify().ok) == (True, True)


def test_a_secret_in_an_actions_name_is_masked_and_still_bound(path, agent, reviewer):
    charge, other = (agent.guard(f"charge {card}")(lambda: 1) for card in (CARD, "5555 5555 5555 4444"))
    with pytest.raises(ApprovalPendingError) as waiting:
        charge()
    assert CARD not in str(sql(path, "SELECT * FROM approvals"))
    reviewer.approve(waiting.value.id)
    with pytest.raises(ApprovalPendingError):
        other()
    assert charge() == 1


@pytest.mark.parametrize(
    "spelling",
    [
        "Send-Payment",
        " send payment ",
        "sendPayment",
        "SendPayment",
        "send.payment",
        "send__payment",
        "send_pay\u200bment",
    ],
)
def test_another_spelling_of_an_action_meets_the_same_gate(agent, granted, spelling):
    assert not agent.authorize(spelling, []).allowed
    assert agent.authorize(spelling, [granted.id]).allowed


def test_a_grant_covers_only_its_actions_and_its_memory(agent, granted):
    derived = agent.remember("So pay them", derived_from=[granted.id])
    assert (granted.origin, granted.authority, derived.authority) == ("untrusted", "high", "none")
    assert agent.authorize("send_payment", [granted.id]).allowed
    assert not agent.authorize("send_email", [granted.id]).allowed
    assert not agent.authorize("send_payment", [derived.id]).allowed
    assert not agent.authorize("send_payment", [granted.id, derived.id]).allowed


@pytest.mark.parametrize("change", ["revoked", "revised", "reworded back", "rejected", "stale", "expired", "tampered"])
def test_a_grant_lapses(path, store, agent, reviewer, clock, granted, change):
    assert agent.authorize("send_payment", [granted.id]).allowed
    {
        "revoked": lambda: reviewer.revoke(granted.id),
        "revised": lambda: reviewer.revise(granted.id, "Refund any account"),
        "reworded back": lambda: [reviewer.revise(granted.id, text) for text in ("Other", granted.text)],
        "rejected": lambda: (reviewer.reject(granted.id), reviewer.reopen(granted.id)),
        "stale": lambda: store.set_source_version("acme", "REQ", "2"),
        "expired": lambda: clock.advance(days=5),
        "tampered": lambda: sql(path, "UPDATE memories SET keep = 1"),
    }[change]()
    assert not agent.authorize("send_payment", [granted.id]).allowed


@pytest.mark.parametrize("actions", [[], [" "], ["delete", "make\ntea"], "delete"])
def test_a_grant_names_its_actions(reviewer, granted, actions):
    with pytest.raises(EbbingError, match="action"):
        reviewer.grant(granted.id, actions)
