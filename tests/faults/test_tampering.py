"""Every column of every table is changed, and rows are inserted, deleted and swapped, behind Ebbing's back."""

import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

from ebbing import ApprovalPendingError, EbbingError, Store
from ebbing.entries.store import EntryStore
from ebbing.privacy import register
from faults.form import SEED, counts, times
from support.embedders import WordEmbedder
from support.exports import fill
from support.files import sql

pytestmark = pytest.mark.slow
QUERY = "invoices post refunds cover lift Ben Cleo cocoa entry duplicate lesson"
# Where verification need not notice a change: a table, or one of its columns or kinds of change.
# docs/faults.md says why.
EXEMPT = {
    *("vectors", "embedding_model", "entry_vectors", "associations"),
    *("search_data", "search_idx", "search_docsize", "search_config", "claims", "claims_indexed"),
    *("checkpoint", "repeat_recalls", "recalls", "carried_ledger", "sqlite_sequence", "_sqlite_migrations"),
    *("approvals.used", "approvals.delete", "stubs.parents", "stubs.subjects"),
    *("source_versions.number", "source_versions.swap"),
}


def fill_every_table(store, clock):
    agent, reviewer = store.agent("acme"), store.reviewer("dana")
    for number in range(2):
        old = agent.remember(f"Soon forgotten {number}", importance=0.1, subjects=["Dev"])
        agent.remember("And what came of it", importance=0.1, derived_from=[old.id])
    clock.advance(days=100)
    store.sweep()
    reviewer.set_policy("assistant")
    fill(store, clock)
    store.set_source_version("acme", "REQ-90", "1", text="Cover starts at once")
    agent.remember("Cover starts at once", pins={"REQ-90": "1"})
    agent.remember("A lesson that waits", kind="lesson")
    for number in range(2):
        reviewer.erase(id=agent.remember(f"To be erased {number}").id)
        register.enter_requests(
            store._engine, "dana", [register.new_request("access", [f"Kit {number}"], None, clock().date())]
        )
        EntryStore(agent, "langgraph").put(
            (f"key {number}",), {"text": f"An entry {number}"}, vector=bytes([number] * 8)
        )
        with pytest.raises(ApprovalPendingError):
            pay(agent, number)
    for approval in reviewer.approvals():
        reviewer.approve(approval.id)
    pay(agent, 0)
    for number in range(32):
        reviewer.confirm(agent.remember(f"Invoice {number} is for 10 euros", kind="fact").id)
    store.embed()
    for _ in range(3):
        agent.recall(QUERY)


def pay(agent, amount):
    return agent.guard("send_payment")(lambda amount: "paid")(amount)


def given_to_agents(store, ids):
    """All that agents are told or allowed. An error gives them nothing."""
    given = set()
    for scope in ("acme", "globex"):
        agent = store.agent(scope)
        with suppress(EbbingError):
            for hit in agent.recall(QUERY, k=100, reinforce=False):
                memory = store.get(hit.id)
                given.add((scope, hit.id, hit.text, repr(memory.fields), memory.origin, memory.subjects, memory.kind))
        for id_ in ids:
            with suppress(EbbingError):
                given.update([(scope, id_, "allowed")] * agent.authorize("send_email", [id_]).allowed)
    for amount in range(3):
        with suppress(EbbingError):
            given.add((pay(store.agent("acme"), amount), amount))
    return given


def altered(value, chance):
    match value:
        case int():
            return value ^ 1 if chance.random() < 0.5 else value + 1_000
        case float():
            return value + 0.25
        case str() if value and chance.random() < 0.5:
            place = chance.randrange(len(value))
            return value[:place] + ("8" if value[place] == "7" else "7") + value[place + 1 :]
        case str():
            return value + "x"
    place = chance.randrange(len(value or b"\0"))
    return value[:place] + bytes([value[place] ^ 1]) + value[place + 1 :] if value else b"\1"


def changes(path, table, chance):
    """The column, or the verb for a whole row, and the statements that make the change."""
    described = sql(path, "SELECT name, pk FROM pragma_table_info(?)", table)
    names, rows = [name for name, _ in described], sql(path, f"SELECT * FROM {table}")
    keys = [place for place, (_, key) in enumerate(described) if key] or [0]
    where = " AND ".join(f'"{names[place]}" IS ?' for place in keys)

    def delete(row):
        return f"DELETE FROM {table} WHERE {where}", [row[place] for place in keys]

    def insert(row):
        return f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row

    if not rows:
        yield "insert", [insert(["x"] * len(names))]
    for row in chance.sample(rows, min(len(rows), times(1, 6))):
        for place, name in enumerate(names):
            update = f'UPDATE OR REPLACE {table} SET "{name}" = ? WHERE {where}'
            yield name, [(update, [altered(row[place], chance), *delete(row)[1]])]
        yield "delete", [delete(row)]
        fresh = [
            place in keys[:1] or names[place] in ("id", "memory", "name") or table == "labels"
            for place in range(len(row))
        ]
        yield "insert", [insert([_unused(value) if new else value for value, new in zip(row, fresh, strict=True)])]
        other = chance.choice([other for other in rows if other != row] or [row])
        swapped = [[a[p] if p == keys[0] else b[p] for p in range(len(row))] for a, b in ((row, other), (other, row))]
        if {*map(tuple, swapped)} != {row, other}:
            yield "swap", [delete(row), delete(other), *map(insert, swapped)]


def _unused(value):
    return value + {int: 5_000, str: "x", bytes: b"x"}[type(value)]


def test_a_change_is_found_or_exempt_and_agents_never_get_it(tmp_path, path, clock):
    chance, original, unnoticed, leaks = random.Random(SEED), tmp_path / "original", set(), []
    with Store.open(path, clock=clock, embedder=WordEmbedder()) as store:
        fill_every_table(store, clock)
        ids = [memory.id for memory in store.memories()]
    original.mkdir()
    shutil.copy(path, original)
    shutil.copytree(tmp_path / "home", original / "home")

    def outcome(statements):
        shutil.copy(original / path.name, path)
        shutil.copytree(original / "home", tmp_path / "home", dirs_exist_ok=True)
        with closing(sqlite3.connect(path)) as connection, connection:
            for statement in statements:
                connection.execute(*statement)
        try:
            with Store.open(path, clock=clock, embedder=WordEmbedder()) as store:
                found = store.verify().ok, given_to_agents(store, ids)
                with suppress(EbbingError):  # people can still look, or are told why not
                    store.memories()
                    store.reviewer("dana").access_report("Ben")
                return found
        except EbbingError:
            return False, set()

    clean, rightly_given = outcome([])
    assert clean
    assert {item[-1] for item in rightly_given} >= {"note", "procedure", "allowed", 1}
    tables = [name for (name,) in sql(path, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'search'")]
    assert [table for table in tables if not sql(path, f"SELECT 1 FROM {table}")] == ["carried_ledger"]
    for table in tables:
        for what, statements in list(changes(original / path.name, table, chance)):
            print(table, what, statements)
            try:
                passed, given = outcome(statements)
            except sqlite3.IntegrityError:
                continue  # SQLite itself refuses it
            leaks += [(table, what, item) for item in given - rightly_given]
            unnoticed.update([(table, what)] * passed)
            counts["tampering: " + ("exempt from verification" if passed else "found")] += 1
    counts["tampering: tables"] = len(tables)
    assert leaks == []
    unexplained = sorted(f"{t}.{what}" for t, what in unnoticed if EXEMPT.isdisjoint({t, f"{t}.{what}"}))
    assert not unexplained, " ".join(unexplained)
