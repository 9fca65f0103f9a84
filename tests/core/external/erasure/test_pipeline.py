import os

import pytest

from ebbing.erasure.receipt import is_genuine
from ebbing.erasure.selector import Selector
from ebbing.external.detection import detect
from ebbing.external.erasure import pipeline, receipts
from ebbing.external.products.langgraph.sqlite import LangGraphEraser
from ebbing.external.store import ExternalStore
from ebbing.model.errors import InvalidInputError, OutdatedError, StoreFileError, UnknownMemoryError
from ebbing.queries.memory_list import each_memory
from ebbing.transfer.importer import import_memories
from support.files import SAMPLES, contents, sql, sql_script
from support.in_place import MIRA, WITHOUT_EXTRAS, copy_of, erase, failed, preview, put, texts, words_left

HER_WORDS = ("mira", "okafor", "peanuts", "glasgow", "quokka", "towpath")


def listed(path):
    visit = ExternalStore(detect(path))
    try:
        return list(each_memory(visit.engine, None, None))
    finally:
        visit.close()


@pytest.mark.parametrize("name", WITHOUT_EXTRAS)
def test_nothing_of_the_subject_is_left_not_even_what_the_product_had_deleted(name, tmp_path, home):
    store = copy_of(name, tmp_path)
    before = contents(store.folder)
    plan = preview(store.path, subject=store.subject)
    assert sorted(taken.memory.text for taken in plan.memories if not taken.memory.relation) == store.hers
    assert contents(store.folder) == before

    receipt = erase(store.path, subject=store.subject, previewed=plan)

    assert (receipt.complete, receipt.count) == (True, len(plan.memories))
    assert words_left(store.folder, *HER_WORDS) == []
    assert texts(detect(store.path)) == store.others
    assert is_genuine(receipt, receipts.account_key().public_key())
    assert receipts.saved_receipts(detect(store.path)) == [receipt]
    assert words_left(home, *HER_WORDS) == []


@pytest.mark.parametrize("name", ["langgraph_sqlite_vector", "mem0", "openai_agents_session", "mcp_server_memory"])
def test_one_memory_is_erased_by_the_id_that_list_shows(name, tmp_path):
    store = copy_of(name, tmp_path)
    (memory,) = (memory for memory in listed(store.path) if "Turrón" in memory.text)
    assert words_left(store.folder, "Turrón 🐕")

    receipt = erase(store.path, id=memory.id)

    assert (receipt.complete, receipt.count) == (True, 1)
    assert words_left(store.folder, "Turrón", "greyhound") == []
    assert texts(detect(store.path)) == sorted({*store.hers, *store.others} - {memory.text})
    with pytest.raises(UnknownMemoryError):
        erase(store.path, id=memory.id)


def test_a_person_who_is_only_mentioned_is_erased_through_escapes_and_accents(tmp_path):
    store = copy_of("openai_agents_session", tmp_path)
    receipt = erase(store.path, subject="begona", aliases=["健二さん"], spare_possible=True)
    assert (receipt.complete, receipt.count) == (True, 2)
    assert words_left(store.folder, "Begoña", "日本語") == []


def test_the_user_is_possible_in_her_namespace_and_not_in_another_users(tmp_path):
    path = copy_of("langgraph_sqlite", tmp_path).path
    put(path, "memories.u17", "a", {"text": "The user is called Ana Ruiz"})
    put(path, "memories.u17", "b", {"text": "User is in chemotherapy"})
    put(path, "memories.u18", "a", {"text": "User plays the oboe"})
    assert [found.text for found in preview(path, subject="Ana Ruiz").possible] == ["User is in chemotherapy"]
    assert [erase(path, subject="Ana Ruiz").undecided for _ in range(2)] == [1, 1]


def test_a_spared_namesake_stays_and_can_still_be_imported(tmp_path, engine, store):
    copy = copy_of("langgraph_sqlite", tmp_path)
    put(copy.path, "memories.ana@example_com", "a", {"text": "Ana Ruiz keeps bees"})
    put(copy.path, "memories.ruiz@example_org", "a", {"text": "Ana Ruiz (ruiz@example.org) plays the oboe"})
    put(copy.path, "memories.u9", "a", {"text": "Ana Santos rows on Sundays"})
    receipt = erase(copy.path, subject="Ana Ruiz", aliases=["ana@example.com", "Ana"], spare_possible=True)
    assert (receipt.complete, receipt.document["possible"]["spared"]) == (True, 2)
    assert words_left(copy.folder, "bees", "oboe", "Sundays") == ["oboe", "Sundays"]
    import_memories(engine, detect(copy.path))
    assert sum("Ana " in memory.text for memory in store.memories()) == 2


def test_the_whole_store_is_one_scope(tmp_path):
    store = copy_of("langgraph_sqlite_vector", tmp_path)
    assert erase(store.path, subject="mira", scope="acme").count == 0
    assert erase(store.path, scope="default").count == 17
    assert sql(store.path, "SELECT count(*) FROM store UNION SELECT count(*) FROM store_vectors") == [(0,)]


def test_text_in_unused_space_goes_even_when_no_row_matches(tmp_path):
    store = copy_of("langgraph_sqlite", tmp_path)
    assert words_left(store.folder, "quokka")
    assert erase(store.path, subject="nobody").count == 0
    assert words_left(store.folder, "quokka") == []
    assert texts(detect(store.path)) == sorted(store.hers + store.others)


def test_a_numbered_user_is_not_found_in_other_peoples_times_and_counters(tmp_path):
    path = copy_of("langgraph_sqlite", tmp_path).path
    put(path, "users.42", "a", {"text": "Likes sailing on Sundays"})
    put(path, "users.7", "42", {"text": "Likes chess", "at": "2026-01-01T08:42:00Z", "turn": 42, "score": 0.42})
    assert [taken.memory.text for taken in preview(path, subject="42").memories] == ["Likes sailing on Sundays"]


def test_a_row_that_the_reader_skips_is_erased_too(tmp_path):
    store = copy_of("langgraph_sqlite", tmp_path)
    sql(store.path, "INSERT INTO store (prefix, key, value) VALUES ('notes', 'torn', ?)", b'{"text": "Mira owes 40')
    sql(store.path, "INSERT INTO store (prefix, key, value) VALUES ('notes', 'deep', ?)", "[" * 5000 + '"Mira"')
    assert erase(store.path, subject="mira").document["counts"] == {"memories": 5, "derived": 0, "other_rows": 2}
    assert words_left(store.folder, "mira") == []


def test_a_copy_in_another_programs_table_makes_the_receipt_incomplete_every_time(tmp_path):
    store = copy_of("langgraph_sqlite", tmp_path)
    sql_script(store.path, "CREATE TABLE checkpoints (state); INSERT INTO checkpoints VALUES ('Mira is allergic')")

    assert failed(erase(store.path, subject="mira")) == ["Other copies searched", "Bytes searched"]
    assert not erase(store.path, subject="mira").complete
    assert sql(store.path, "SELECT * FROM checkpoints") == [("Mira is allergic",)]


def test_the_checks_notice_rows_and_bytes_that_were_not_removed(tmp_path, monkeypatch):
    store = copy_of("langgraph_sqlite", tmp_path)
    monkeypatch.setattr(LangGraphEraser, "delete", lambda self, rows: None)
    assert failed(erase(store.path, subject="mira")) == ["Rows deleted"]

    carelessly = "PRAGMA secure_delete = OFF; DELETE FROM store WHERE prefix LIKE '%mira%'"
    monkeypatch.setattr(LangGraphEraser, "delete", lambda self, rows: sql_script(store.path, carelessly))
    monkeypatch.setattr(LangGraphEraser, "compact", lambda self: [])
    assert failed(erase(store.path, subject="mira")) == ["Bytes searched"]


def test_a_row_that_the_preview_did_not_show_stops_the_erasure(tmp_path):
    store = copy_of("langgraph_sqlite", tmp_path)
    plan = preview(store.path, subject="mira")
    put(store.path, "memories.kenji", "lunch", {"text": "Lunch with Mira"})
    with pytest.raises(OutdatedError, match="1 row that the preview did not show"):
        erase(store.path, subject="mira", previewed=plan)
    assert len(texts(detect(store.path))) == 18


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"request": "CR-1"}, "records no requests"),
        ({"subject": "mira", "spare": ["0000000000000001"]}, "not in the preview"),
        ({"subject": "mira", "redact": ["0000000000000001"]}, "cannot be redacted"),
        ({"subject": "mira", "history": SAMPLES / "mem0" / "history.db"}, "Only mem0 has a history"),
    ],
)
def test_what_does_not_apply_is_refused(arguments, cause, tmp_path):
    store = copy_of("langgraph_sqlite", tmp_path)
    before = contents(store.folder)
    with pytest.raises(InvalidInputError, match=cause):
        erase(store.path, **arguments)
    assert contents(store.folder) == before


def test_the_reference_may_not_name_the_subject(tmp_path):
    with pytest.raises(InvalidInputError, match="must not name the subject"):
        pipeline.erase(detect(copy_of("mem0", tmp_path).path), "dana", Selector.of(subject=MIRA), reference=MIRA)


@pytest.mark.parametrize("path", ["mem0_export/get_all.json", "mcp_memory_service/sqlite_vec.db"])
def test_other_formats_are_refused(path):
    with pytest.raises(StoreFileError, match=r"cannot erase from the .* in place"):
        preview(SAMPLES / path, subject="mira")


@pytest.mark.skipif(os.name != "posix", reason="mode bits")
def test_a_read_only_store_is_refused_whole(tmp_path):
    store = copy_of("claude_memory_tool", tmp_path)
    (store.path / "mira" / "travel.md").chmod(0o444)
    with pytest.raises(StoreFileError, match=r"travel\.md is read-only"):
        erase(store.path, subject="mira")
    assert len(texts(detect(store.path))) == 17


def test_the_key_is_made_once_and_kept_in_the_keyring(system_keyring, home):
    assert receipts.account_key().private_bytes_raw() == receipts.account_key().private_bytes_raw()
    assert not (home / "keys" / "account.json").exists()
