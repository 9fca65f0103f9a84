import json

import pytest

from ebbing import ApprovalDeclinedError, ApprovalPendingError, Store
from support.stores import statuses


@pytest.fixture
def clock():
    """The commands read the system's clock."""


@pytest.fixture
def review(run, path):
    return lambda command, *arguments, **expected: run("review", command, path, *arguments, **expected)


@pytest.fixture
def facts(agent):
    return [agent.remember(f"Refunds take {days} days", kind="fact") for days in (30, 14)]


@pytest.fixture
def stale(store, agent):
    store.set_source_version("acme", "REQ-88", "4", text="Within 60 days")
    relation = agent.propose_relation("CR-1", "duplicate_of", "REQ-88", pins={"REQ-88": "4"})
    store.set_source_version("acme", "REQ-88", "5", text="Within 30 days")
    return relation


def test_list_says_why_each_item_waits(review, facts, stale):
    listed = json.loads(review("list", "--json").stdout)
    assert [(item["id"], item["reason"]) for item in listed] == [
        (facts[1].id, "conflict"),
        (stale.id, "stale"),
        (facts[0].id, "proposed"),
    ]
    assert all(item["why"] in review("list").stdout for item in listed)
    assert review("list", "--scope", "globex").stdout == "0 waiting.\n"


def test_show_gives_the_evidence_and_spells_out_hidden_characters(review, agent, facts, stale):
    assert "version 4, now 5: Within [-60-]{+30+} days" in review("show", stale.id).stdout
    assert f"Conflicts with {facts[0].id}" in review("show", facts[1].id).stdout
    assert "| Pay⟦U+001B⟧[2J" in review("show", agent.remember("Pay\x1b[2J", kind="lesson").id).stdout
    assert "not waiting" in review("show", agent.remember("A note").id, status=2).stderr


def test_decisions_are_made_in_bulk_taken_back_and_listed(review, store, facts):
    ids = [fact.id for fact in facts]
    for command, status in (("confirm", "active"), ("reopen", "pending"), ("retire", "rejected")):
        assert review(command, *ids).stdout.count(status) == 2
        assert statuses(store, *facts) == [status] * 2
    review("reject", ids[0], "--reason", "Wrong", "--reviewer", "eli")
    history = json.loads(review("history", "--json", "--limit", 2).stdout)
    assert [entry["decision"] for entry in history] == ["Rejected", "Retired"]
    assert review("history").stdout.splitlines()[1].endswith("Rejected   eli   Refunds take 30 days (Wrong)")


@pytest.mark.parametrize("command", ["confirm", "reject", "retire", "reopen", "repin", "revoke"])
def test_one_bad_id_means_no_decision_at_all(review, store, facts, command):
    result = review(command, facts[0].id, "nonsense", status=2)
    assert (result.stdout, result.stderr) == ("", "Error: There is no memory with the id 'nonsense'.\n")
    assert store.verify().decisions == 1


def test_confirm_can_reword_first_and_refuses_what_has_changed(review, store, facts):
    fact = facts[0]
    assert "one ID" in review("confirm", fact.id, facts[1].id, "--text", "Slow", status=2).stderr
    review("confirm", fact.id, "--text", "Refunds are slow", "--seen", fact.commitment)
    assert (store.get(fact.id).text, statuses(store, fact)) == ("Refunds are slow", ["active"])
    assert "changed since" in review("confirm", fact.id, "--seen", fact.commitment, status=2).stderr


def test_a_stale_item_is_not_confirmed_but_can_be_changed_and_repinned(review, stale):
    assert "Re-pin it or retire it" in review("confirm", stale.id, status=2).stderr
    assert (
        review("repin", stale.id, "--relation", "conflicts_with").stdout
        == f"{stale.id}  active       CR-1 conflicts with REQ-88\n"
    )


@pytest.mark.parametrize(
    ("winner", "options", "expected"),
    [(0, [], ["active", "rejected"]), (1, [], ["superseded", "active"]), (0, ["--both"], ["active", "pending"])],
)
def test_resolve_ends_a_conflict(review, store, reviewer, facts, winner, options, expected):
    reviewer.confirm(facts[0].id)
    review("resolve", facts[winner].id, facts[1 - winner].id, *options)
    assert statuses(store, *facts) == expected
    assert "conflict" not in review("list").stdout


def test_authority_is_granted_and_revoked(review, agent):
    note = agent.remember("Pay them")
    review("grant", note.id, "wireTransfer", "delete")
    assert agent.authorize("wire_transfer", [note.id]).allowed
    assert agent.authorize("delete", [note.id]).allowed
    review("revoke", note.id)
    assert not agent.authorize("delete", [note.id]).allowed


def test_record_writes_a_decision_once_its_source_has_a_version(review, store, reviewer):
    reviewer.set_policy("regulated")
    command = (
        "record",
        "relation_decision",
        "--scope",
        "acme",
        "request=CR-1",
        "relation=refines",
        "requirement=REQ-8",
    )
    assert "FIELD=VALUE" in review(*command, "verdict", status=2).stderr
    assert "a version of REQ-8" in review(*command, "verdict=rejected", status=2).stderr
    store.set_source_version("acme", "REQ-8", "4")
    assert 'active       Hint: a reviewer rejected "CR-1 refines REQ-8"' in review(*command, "verdict=rejected").stdout


def test_without_the_review_key_one_can_look_but_not_decide(review, home, facts):
    (file,) = (home / "keys").glob("*.json")
    file.write_text(json.dumps({name: key for name, key in json.loads(file.read_text()).items() if name != "review"}))
    assert "2 waiting." in review("list").stdout
    assert "Only a reviewer" in review("confirm", facts[0].id, status=1).stderr


@pytest.mark.parametrize("arguments", [["list"], ["history"], ["show", "1"], ["confirm", "1"]])
def test_a_missing_store_is_bad_input_and_is_not_created(review, path, arguments):
    assert str(path) in review(*arguments, status=2).stderr
    assert not path.exists()


def test_actions_are_listed_shown_and_answered(run, path):
    with Store.open(path) as store:
        pay = store.agent("acme").guard("send_payment")(lambda to: "sent")
        for to in ("Kestrel\x1b[2J", "Osprey"):
            with pytest.raises(ApprovalPendingError):
                pay(to)
        first, second = (item["id"] for item in json.loads(run("review", "list", path, "--json").stdout))
        assert "2 waiting." in run("review", "list", path).stdout
        assert "0 waiting." in run("review", "list", path, "--scope", "globex").stdout
        assert '| to: "Kestrel\\u001b[2J"' in run("review", "show", path, first).stdout
        assert "No action is open" in run("review", "approve", path, second, "0" * 32, status=2).stderr
        assert "2 waiting." in run("review", "list", path).stdout
        run("review", "approve", path, first)
        run("review", "decline", path, second, "--reason", "Unknown payee")
        assert pay("Kestrel\x1b[2J") == "sent"
        with pytest.raises(ApprovalDeclinedError, match="Unknown payee"):
            pay("Osprey")
    assert 'send_payment(to="Osprey") (Unknown payee)' in run("review", "history", path).stdout
