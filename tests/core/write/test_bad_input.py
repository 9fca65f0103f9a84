from datetime import datetime

import pytest

from ebbing import EbbingError
from support.files import files_holding, sql

CYCLE = []
CYCLE.append(CYCLE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": ""}, "empty"),
        ({"text": " \n\t"}, "empty"),
        ({"text": None}, "must be a string"),
        ({"text": "\ud800"}, "surrogate"),
        ({"text": "x" * 1_000_001}, "limit"),
        *(({"importance": bad}, "from 0 to 1") for bad in (float("nan"), float("inf"), -0.01, 1.01, "0.5", True)),
        ({"kind": "dream"}, "no kind 'dream'"),
        ({"origin": "verified"}, "origin"),
        ({"subjects": "ana"}, "must be a list"),
        ({"subjects": [""]}, "empty"),
        ({"derived_from": ["0123456789abcdef"], "pins": {"REQ": "1"}}, "no memory"),
        ({"derived_from": [7]}, "no memory"),
        ({"pins": ["REQ"]}, "must be a dict"),
        ({"pins": {"REQ": None}}, "version"),
        ({"fields": {"topic": float("nan")}}, "finite"),
        ({"fields": {"topic": CYCLE}}, "nested"),
        ({"expires": datetime.fromisoformat("2030-01-01")}, "time zone"),
    ],
)
def test_a_bad_write_is_explained_and_changes_nothing(store, agent, arguments, message):
    before = store.verify()
    with pytest.raises(EbbingError, match=message):
        agent.remember(**{"text": "Invoices by post", **arguments})
    assert store.verify() == before


def test_a_field_outside_the_allowed_list_never_reaches_the_disk(tmp_path, agent):
    agent.remember("Allowed", fields={"topic": "wolframite-ledger"})
    with pytest.raises(EbbingError, match="requester_name") as refusal:
        agent.remember("Refused", fields={"requester_name": "Bartholomew Quince"})
    assert "Quince" not in str(refusal.value)
    assert files_holding(tmp_path, "wolframite-ledger")
    assert not files_holding(tmp_path, "Bartholomew Quince")


@pytest.mark.parametrize("steps", [[], "one step", [""], [3]])
def test_a_procedure_needs_a_list_of_steps(agent, steps):
    with pytest.raises(EbbingError, match="step"):
        agent.propose_procedure("intake", "Check cover", steps)


@pytest.mark.parametrize("unknown", ["0123456789abcdef", "f" * 16, "", "1; DROP TABLE memories", None])
def test_an_unknown_id_is_explained_on_every_path(path, store, agent, reviewer, unknown):
    for call in (
        *(store.get, reviewer.confirm, reviewer.reject, reviewer.reopen, reviewer.revoke, reviewer.keep),
        lambda id_: reviewer.revise(id_, "New text"),
        lambda id_: reviewer.set_importance(id_, 0.5),
        lambda id_: reviewer.grant(id_, ["delete"]),
        lambda id_: agent.authorize("delete", [id_]),
    ):
        with pytest.raises(EbbingError, match="no memory with the id"):
            call(unknown)
    assert sql(path, "SELECT count(*) FROM events") == [(1,)]
