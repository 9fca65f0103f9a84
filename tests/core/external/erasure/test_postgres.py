"""Reading and erasing on a real server, filled by the real libraries."""

import json
import zlib
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from ebbing.erasure.selector import Selector
from ebbing.external.detection import locate
from ebbing.external.erasure import pipeline
from ebbing.external.health import health_report
from ebbing.external.postgres import PAGE_ROWS, ServerAddress
from ebbing.external.store import ExternalStore
from ebbing.model.errors import StoreFileError
from ebbing.model.ids import format_id
from ebbing.model.progress import Skipped
from support.graphs import CONVERSATIONS, converse, remembered
from support.in_place import MIRA, failed, faults, texts, words_left
from support.peers import langgraph_index, mem0_texts, real_mem0
from support.postgres import PASSWORD, run_sql, running_server
from support.processes import python

pytestmark = pytest.mark.peers

BENS = ["Ben likes tea", "本は設備清单を更新しました"]


@pytest.fixture(scope="module")
def server():
    pytest.importorskip("psycopg")
    with running_server() as running:
        yield running


@pytest.fixture
def url(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path / "no-mem0"))
    return server.url(server.new_database())


def langgraph(url):
    return pytest.importorskip("langgraph.store.postgres").PostgresStore.from_conn_string(url, index=langgraph_index())


@pytest.fixture
def filled(url):
    with langgraph(url) as store:
        store.setup()
        store.put(("memories", "mira"), "diet", {"content": "Allergic to peanuts"}, ttl=60)
        store.put(("memories", "ben"), "lunch", {"content": "Had lunch with Mira"})
        for key, text in enumerate(BENS):
            store.put(("memories", "ben"), str(key), {"content": text})
    return url


def erase(url, *, history=None, **aim):
    return pipeline.erase(locate(url), "dana", Selector.of(**aim), history=history)


def test_langgraph_is_read_with_owners_and_times_and_nothing_changes(filled):
    before = run_sql(filled, "SELECT xmin::text, * FROM store")
    source = locate(filled + "?options=-cTimeZone%3DAsia/Shanghai%20-cDateStyle%3DGerman")
    rows = {row.text: row for row in source.rows()}

    assert len(rows) == 4
    diet = rows["Allergic to peanuts"]
    assert (diet.owners, diet.where) == (("mira",), "public.store, memories.mira/diet")
    assert abs(diet.created - datetime.now(UTC)) < timedelta(minutes=5)
    assert abs(diet.expires - diet.created - timedelta(hours=1)) < timedelta(minutes=1)
    assert run_sql(filled, "SELECT xmin::text, * FROM store") == before
    with (
        pytest.raises(StoreFileError, match="read-only transaction"),
        ServerAddress.of(filled).connected() as connection,
    ):
        connection.execute("DELETE FROM store")


def test_the_health_report_does_not_call_the_servers_files_clean(filled):
    with closing(ExternalStore(locate(filled))) as external:
        checks = health_report(external).as_json()["checks"]
    assert (checks["deleted_text"]["count"], checks["orphaned_vectors"]["count"]) == (None, 0)


def test_rows_come_in_pages_and_bad_ones_are_reported(filled):
    many = (
        f"SELECT 'bulk', n::text, jsonb_build_object('text', 'Note ' || n) FROM generate_series(1, {3 * PAGE_ROWS}) n"
    )
    bad = (
        "('x', 'huge', to_jsonb(repeat('a', 9000000))), ('x', 'deep', (repeat('[', 3000) || repeat(']', 3000))::jsonb)"
    )
    run_sql(filled, f"INSERT INTO store (prefix, key, value) {many} UNION ALL VALUES {bad}")
    rows = locate(filled).rows()

    first = next(rows)
    ((statement,),) = run_sql(filled, "SELECT query FROM pg_stat_activity WHERE application_name = 'ebbing'")
    rest = list(rows)

    assert statement.startswith(f"FETCH FORWARD {PAGE_ROWS} ")
    assert (first.text, len(rest)) == ("Note 1", 3 * PAGE_ROWS + 5)
    assert [row.where for row in rest if isinstance(row, Skipped)] == ["public.store, x/deep", "public.store, x/huge"]


def test_langgraph_rows_and_vectors_are_deleted_and_the_receipt_claims_no_more(filled):
    receipt = erase(filled, subject="mira")

    assert (receipt.complete, receipt.count) == (True, 2)
    assert [check["name"] for check in receipt.document["checks"]] == ["Rows deleted", "Other copies searched"]
    assert receipt.document["limits"][0].startswith("Bytes on the server are unchecked.")
    assert run_sql(filled, "SELECT key FROM store_vectors ORDER BY key") == [("0",), ("1",)]
    with langgraph(filled) as store:
        assert sorted(item.value["content"] for item in store.search((), query="tea")) == BENS


def test_one_row_is_erased_by_id(filled):
    (taken,) = pipeline.preview(locate(filled), Selector.of(subject="tea")).memories
    assert erase(filled, id=format_id(taken.id)).count == 1
    assert len(texts(locate(filled))) == 3


def test_a_row_that_another_session_is_changing_stops_the_whole_erasure(filled):
    import psycopg

    with psycopg.connect(filled) as other:
        other.execute("UPDATE store SET ttl_minutes = 1 WHERE key = 'lunch'")
        with pytest.raises(StoreFileError, match="lock timeout"):
            erase(filled, subject="mira")
    assert len(texts(locate(filled))) == 4


@pytest.mark.parametrize("provider", ["pgvector", "supabase"])
def test_mem0_is_read_and_erased_with_its_history(provider, url, tmp_path, monkeypatch):
    if provider == "supabase":
        # It needs psycopg2, which SQLAlchemy 2.1 no longer takes by default, and mem0 accepts no URL that says so.
        vecs = pytest.importorskip("vecs")
        monkeypatch.setattr(vecs, "create_client", lambda url: vecs.Client(url.replace(":", "+psycopg2:", 1)))
    (folder := tmp_path / "mem0").mkdir()

    def opened():
        return real_mem0(folder / "history.db", provider, connection_string=url)

    with opened() as memory:
        (cat,) = memory.add("Has a cat called Biscuit", user_id=MIRA, infer=False)["results"]
        memory.update(cat["id"], "Has two cats")
        memory._upsert_entity("Biscuit", "PROPER", cat["id"], {"user_id": MIRA})
        memory.add(BENS[0], user_id="ben", infer=False, expiration_date="2040-01-31")
        memory.add(BENS[1], user_id="ben", infer=False)
    run_sql(url, """CREATE TABLE pages (id int, vector text, payload jsonb); INSERT INTO pages VALUES (1, '', '{}')""")
    rows = {row.text: row for row in locate(url).rows() if not isinstance(row, Skipped)}
    assert {text: row.owners for text, row in rows.items()} == {
        "Has two cats": (MIRA,),
        **dict.fromkeys(BENS, ("ben",)),
    }
    assert rows[BENS[0]].expires == datetime(2040, 2, 1, tzinfo=UTC)
    assert failed(erase(url, subject="nobody")) == ["History erased"]

    receipt = erase(url, subject=MIRA, history=folder / "history.db")

    assert receipt.complete
    assert receipt.document["counts"] == {"memories": 1, "derived": 0, "other_rows": 3}
    assert words_left(folder, "biscuit", "two cats", "likes tea") == ["likes tea"]
    assert not any(isinstance(row, Skipped) for row in locate(url).rows())
    with opened() as memory:
        assert mem0_texts(memory, MIRA, "ben") == BENS


def test_every_schema_is_read_unless_the_url_sets_a_search_path(filled):
    run_sql(filled, 'CREATE SCHEMA "100% test"; CREATE TABLE "100% test".store AS TABLE store')
    assert len(texts(locate(filled))) == 8
    assert erase(filled + "?options=-csearch_path%3Dpublic", subject="mira").count == 2
    assert erase(filled, subject="mira").count == 2


def test_an_account_that_cannot_see_or_delete_every_row_is_refused(filled, server):
    database = filled.rpartition("/")[2]
    run_sql(filled, f"CREATE ROLE {database} LOGIN PASSWORD 'x'; GRANT SELECT ON store, store_vectors TO {database}")
    limited = server.url(database, database, "x")
    with pytest.raises(StoreFileError, match="permission denied"):
        erase(limited, subject="mira")
    run_sql(filled, "ALTER TABLE store ENABLE ROW LEVEL SECURITY")
    assert "Row-level security may hide rows of public.store." in locate(limited).caveats
    with pytest.raises(StoreFileError, match=r"may not see every row of public\.store"):
        erase(limited, subject="mira")


@pytest.mark.parametrize("schema", ["public", "agents"])
def test_her_threads_go_from_a_database_that_has_only_checkpoints(schema, url):
    run_sql(url, f"CREATE SCHEMA IF NOT EXISTS {schema}")
    library = pytest.importorskip("langgraph.checkpoint.postgres")
    with library.PostgresSaver.from_conn_string(f"{url}?options=-csearch_path%3D{schema}") as saver:
        saver.setup()
        graph = converse(saver)

        first = erase(url, subject="Ana Ruiz", aliases=["ana@example.com"])
        assert (failed(first), first.undecided, first.document["counts"]["threads"]) == ([], 2, 3)
        assert remembered(graph) == ["bens", "maybe", "other"]
        assert erase(url, subject="Ana Ruiz", take_possible=True).complete
        assert remembered(graph) == ["other"]
        assert (
            graph.get_state({"configurable": {"thread_id": "other"}}).values["messages"][0].content
            == (CONVERSATIONS["other"][1])
        )
    for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
        assert run_sql(url, f"SELECT DISTINCT thread_id FROM {schema}.{table}") == [("other",)]


def test_another_table_that_names_her_or_cannot_be_read_fails_a_check(filled):
    packed = zlib.compress(b"Mira rang about her results").hex()
    run_sql(filled, f"CREATE TABLE calls AS SELECT 1 AS id, '\\x{packed}'::bytea AS body")
    run_sql(filled, "CREATE TABLE sealed AS SELECT sha512('a') || sha256('b') AS body")
    run_sql(filled, "CREATE MATERIALIZED VIEW cached AS SELECT value FROM store")
    said = faults(erase(filled, subject="mira"))
    assert "public.calls names the subject" in said
    assert "public.cached holds erased text" in said
    assert "public.sealed could not be read" in said


def test_a_database_without_memories_says_so(url):
    with pytest.raises(StoreFileError, match="has no table of LangGraph's store or of mem0"):
        locate(url)


def test_a_password_that_works_goes_to_the_keyring(filled, server, system_keyring):
    database = filled.rpartition("/")[2]
    bare = server.url(database, password="")
    with pytest.raises(StoreFileError, match="no password supplied"):
        locate(bare)
    assert locate(filled).location == bare
    with pytest.raises(StoreFileError, match="password authentication failed") as refusal:
        locate(server.url(database, password="wrong-one"))
    assert "wrong-one" not in str(refusal.value)
    assert len(texts(locate(bare))) == 4


def test_no_command_prints_or_saves_the_password(filled, home, tmp_path):
    commands = (
        ("list", filled, "--json"),
        ("import", tmp_path / "team.ebbing", filled),
        ("erase", filled, "--subject", "mira"),
        ("erase", filled, "--subject", "mira", "--yes", "--receipt", tmp_path / "receipt.json"),
    )
    runs = [python("-m", "ebbing_app", *command) for command in commands]

    assert [run.returncode for run in runs] == [0] * 4, [run.stderr for run in runs]
    assert len(json.loads(runs[0].stdout)) == 4
    assert "Bytes on the server are unchecked" in runs[3].stdout
    assert not any(PASSWORD[:6] in run.stdout + run.stderr for run in runs)
    assert words_left(tmp_path, PASSWORD[:6]) == []
