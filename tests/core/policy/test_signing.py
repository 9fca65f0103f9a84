import pytest

from ebbing import EbbingError, Store
from ebbing.engine.policies import policy_versions
from ebbing.model.errors import OutdatedError, PolicyError, TamperedError
from ebbing.policy.parser import policy_text
from ebbing.review.store_decisions import set_policy
from support.files import sql
from support.policies import policy_file
from support.stores import named, recalled


def test_each_version_is_kept_with_its_signer(engine, store, reviewer):
    assert [reviewer.set_policy("regulated"), store.reviewer("eli").set_policy("assistant")] == [2, 3]
    with engine.browse() as tx:
        versions = policy_versions(tx.tables, tx.chain)
    texts = [policy_text(name) for name in ("assistant", "regulated", "assistant")]
    assert [(v.text, v.signed_by) for v in versions] == list(zip(texts, ("", "dana", "eli"), strict=True))
    assert store.verify().ok


def test_an_agent_that_is_running_meets_a_new_policy_at_once(path, clock, store, agent):
    note = agent.remember("Invoices by post")
    with Store.open(path, clock=clock) as other:
        other.reviewer("dana").set_policy("regulated")
    with pytest.raises(PolicyError, match="regulated policy"):
        agent.remember("Receipts by post")
    assert (recalled(agent, "invoices"), store.get(note.id).status) == ([], "pending")


def test_an_unsound_policy_or_an_edit_of_an_old_version_is_not_signed(tmp_path, engine, reviewer):
    with pytest.raises(EbbingError, match="no such key"):
        reviewer.set_policy(policy_file(tmp_path, "assistant", ("fades", "fade")))
    assert reviewer.set_policy("regulated") == 2
    with pytest.raises(OutdatedError, match="Version 2"):
        set_policy(engine, "eli", policy_text("assistant"), replacing=1)


@pytest.mark.parametrize(
    "change",
    ["UPDATE policies SET text = replace(text, 'confirmation = true', 'confirmation = false')", "DELETE FROM policies"],
)
def test_a_tampered_policy_stops_agents_is_named_and_can_be_replaced(path, store, agent, reviewer, change):
    note, fact = agent.remember("Invoices by post"), agent.remember("Invoices are free", kind="fact")
    sql(path, change)
    for call in (agent.remember, agent.recall, lambda action: agent.authorize(action, [])):
        with pytest.raises(TamperedError, match="not the one that was signed"):
            call("invoices")
    assert named(store.verify()) == {("policy", "version 1")}
    assert store.get(fact.id).status == "pending"
    assert reviewer.set_policy("assistant") == 2
    assert recalled(agent, "invoices") == [note.id]


def test_opening_a_store_under_another_policy_than_its_own_is_an_error(tmp_path, path, reviewer):
    with pytest.raises(EbbingError, match="is under the policy assistant, not regulated"):
        Store.open(path, policy="regulated")
    with pytest.raises(EbbingError, match=r"missing\.toml cannot be read"):
        Store.open(path, policy=tmp_path / "missing.toml")
    Store.open(path, policy="assistant").close()
    reviewer.set_policy("regulated")
    Store.open(path).close()
    with pytest.raises(EbbingError, match="is under the policy regulated, not assistant"):
        Store.open(path, policy="assistant")


def test_a_policy_file_must_have_been_signed_but_a_person_may_have_edited_it_since(tmp_path, path):
    first, edited = tmp_path / "first.toml", tmp_path / "edited.toml"
    first.write_text(policy_text("assistant"))
    edited.write_text(policy_text("assistant").replace('"send_payment"', '"send_payment", "wire"'))
    with Store.open(path, policy=first) as store:
        with pytest.raises(EbbingError, match="another version of the policy assistant"):
            Store.open(path, policy=edited)
        store.reviewer("dana").set_policy(edited)
    for policy in (first, edited):
        Store.open(path, policy=policy).close()
