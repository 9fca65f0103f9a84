import sqlite3
from contextlib import closing

import pytest

from ebbing import Store
from ebbing.model.ids import parse_id
from ebbing.model.moments import DAY, to_moment
from ebbing.recall.ranking import rank
from ebbing.retention.sweep import sweep
from ebbing.service.recall import recall_history, recall_json, recalls_with_hits
from ebbing.service.stores import OpenStore
from support.files import files_holding, sql
from support.policies import policy_file


def logged(engine, scope=None, **narrowing):
    store = OpenStore(engine)
    numbers = recall_history(store, scope, **narrowing).numbers.tolist()
    return [recall_json(*pair) for pair in recalls_with_hits(store, numbers)]


def queries(path):
    return [query for (query,) in sql(path, "SELECT query FROM recalls")]


def test_the_log_says_who_asked_what_and_got_which_wording(engine, agent, reviewer, clock):
    note = agent.remember("Invoices by post", importance=0.5)
    with agent.run("Bill the client", request="CR-1") as run:
        (hit,) = run.recall("invoices")
    clock.advance(days=1)
    reviewer.revise(note.id, "Invoices by mail")
    agent.recall("parking", reinforce=False)
    empty, found = logged(engine)
    assert (empty["query"], empty["hits"], empty["run"]) == ("parking", [], None)
    assert [found[key] for key in ("agent", "run", "request", "query")] == ["triage", run.id, "CR-1", "invoices"]
    assert [(given["text"], given["score"]) for given in found["hits"]] == [(note.text, pytest.approx(hit.score))]
    assert logged(engine, memory=note.id) == logged(engine, containing="INVOICE triage") == [found]
    assert logged(engine, until=to_moment(clock()) - 1) == [found]
    assert logged(engine, "globex") == []
    with engine.read() as tx:
        assert tx.tables.recalls.given_to([parse_id(note.id)]) == [
            (parse_id(note.id), "triage", run.id, to_moment(clock()) - DAY)
        ]


def test_a_context_block_is_logged_and_looking_is_not(engine, agent):
    note = agent.remember("Invoices by post")
    with engine.read() as tx:
        rank(tx, "acme", "invoices", 5)
    with agent.run("Send the invoices") as run:
        assert (run.context(), note.id in run.context(notes=True)) == ("", True)
    assert [(entry["context"], len(entry["hits"])) for entry in logged(engine)] == [(True, 1), (True, 0)]


def test_empty_results_are_counted_by_day(engine, agent, clock):
    agent.remember("Invoices by post")
    midnight = to_moment(clock().replace(hour=0))
    for day in (["invoices", "parking"], [], ["parking", "canteen"]):
        for query in day:
            agent.recall(query)
        clock.advance(days=1)
    series = recall_history(OpenStore(engine), "acme").per_day(midnight)
    assert [values.tolist() for values in series] == [[midnight, midnight + 2 * DAY], [1, 0], [1, 2]]


@pytest.mark.parametrize("found", [True, False])
def test_an_erased_code_leaves_the_log_whichever_revision_was_sought(tmp_path, path, agent, reviewer, found):
    note = agent.remember("The code is marzipanlantern4410")
    agent.remember("The canteen has a code too")
    agent.revise(note.id, "Now obsidianferry8802")
    agent.revise(note.id, "Now juniperkettle5517")
    code = "juniperkettle5517" if found else "marzipanlantern4410"
    assert bool(agent.recall(code)) is found
    agent.recall("canteen code")
    assert reviewer.erase(id=note.id).document["status"] == "complete"
    assert (files_holding(tmp_path, code), queries(path)[-1]) == ([], "canteen code")


def test_asking_for_what_was_just_erased_does_not_write_it_back(store, path, agent, reviewer, clock):
    agent.remember("Ben has asthma")
    agent.remember("Zofia Quennell has asthma")
    store.agent("quennell").remember("A scope of her own")
    reviewer.erase(subject="Zofia Quennell"), reviewer.erase(scope="quennell")
    agent.recall("Has Zofia Quennell asthma?"), store.agent("quennell").recall("asthma")
    clock.advance(hours=2)
    agent.recall("parking")
    assert queries(path) == ["Has … … asthma?", "parking"]


def test_a_sweep_takes_the_queries_that_repeat_what_it_took(engine, path, agent, clock):
    agent.remember("Claim code marzipanlantern4410", importance=0.1)
    agent.remember("A claim that stays", importance=0.9)
    clock.advance(days=60)
    agent.recall("marzipanlantern4410"), agent.recall("claim")
    sweep(engine)
    assert queries(path) == ["", "claim"]


def test_secrets_are_masked_and_long_queries_cut(path, agent):
    agent.recall("x " * 245 + "card 4111 1111 1111 1111 and more " * 20)
    agent.recall("refund to 4111 1111 1111 1111")
    long, short = queries(path)
    assert (len(long), "4111" in long + short, short.startswith("refund to ")) == (500, False, True)


def test_a_policy_without_free_text_logs_no_query(path):
    with Store.open(path, policy="regulated") as store:
        store.agent("acme", "intake").recall("Ana Ruiz wants a refund")
    assert sql(path, "SELECT agent, query, memories FROM recalls") == [("intake", "", "[]")]


@pytest.mark.parametrize(("most", "kept"), [(3, ["q2", "q3", "q4"]), (0, [])])
def test_the_policy_bounds_the_log(tmp_path, path, most, kept):
    policy = policy_file(tmp_path, "assistant", ("[limits]", f"[limits]\nlogged_recalls = {most}"))
    with Store.open(path, policy=policy) as store:
        for number in range(5):
            store.agent("acme").recall(f"q{number}")
    assert queries(path) == kept


def test_old_entries_go(path, agent, clock):
    for query in ("first", "second", "third"):
        agent.recall(query)
        clock.advance(days=50)
    assert queries(path) == ["second", "third"]


def test_a_recall_that_changes_nothing_works_while_the_store_is_locked(path, agent, caplog):
    agent.remember("Invoices by post")
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert len(agent.recall("invoices", reinforce=False)) == 1
    assert "A recall was not logged" in caplog.text


@pytest.mark.parametrize(
    "change", ["memories = '{'", "memories = '[1e999, \"a\"]'", "scores = x'01'", "memories = '[2]'"]
)
def test_a_damaged_entry_still_reads(engine, path, agent, change):
    agent.remember("Invoices by post")
    agent.recall("invoices")
    sql(path, f"UPDATE recalls SET {change}")
    assert [entry["query"] for entry in logged(engine)] == ["invoices"]


def test_a_sweep_keeps_a_query_whose_words_come_from_different_memories(engine, path, agent, clock):
    for word in ("storm", "flood", "roof"):
        agent.remember(f"Old {word}", importance=0.1)
    clock.advance(days=40)
    agent.remember("A storm and a flood took the roof")
    agent.recall("storm flood roof")
    assert (sweep(engine).counts, queries(path)) == ({"faded": 3}, ["storm flood roof"])
