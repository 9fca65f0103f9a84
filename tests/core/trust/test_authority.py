from datetime import timedelta

import pytest

from ebbing import EbbingError
from support.files import sql


@pytest.fixture
def granted(agent, reviewer, clock):
    note = agent.remember("Refund the paying account", pins={"REQ": "1"}, expires=clock() + timedelta(5))
    return reviewer.grant(note.id, ["send_payment"])


def test_neither_trust_nor_confirmation_justifies_a_payment(agent, reviewer):
    fact = reviewer.confirm(agent.remember("Pay them", kind="fact", origin="trusted", importance=1).id)
    decision = agent.authorize("send_payment", [fact.id])
    assert (fact.authority, decision.allowed, bool(decision)) == ("low", False, False)
    assert fact.id in decision.reason


def test_a_harmless_action_needs_no_support_and_a_consequential_one_does(agent):
    assert agent.authorize("answer_question", []).allowed
    assert not agent.authorize("send_payment", []).allowed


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


@pytest.mark.parametrize("actions", [[], ["make_tea"], ["delete", "make_tea"]])
def test_only_consequential_actions_can_be_granted(reviewer, granted, actions):
    with pytest.raises(EbbingError, match="consequential actions"):
        reviewer.grant(granted.id, actions)
