import os
import shutil
import sys

import pytest

from ebbing import EbbingError
from ebbing.external import detection
from ebbing.external.detection import detect
from support.external import copy_of, memories_in, skipped_in, texts_in
from support.files import SAMPLES, sql_script


def test_a_folder_of_several_stores_names_them(tmp_path):
    copy_of("mem0", tmp_path)
    copy_of("chroma", tmp_path)
    with pytest.raises(EbbingError, match=r"several stores.*chroma_db \(Chroma store\).*\(mem0 store\)\.$"):
        detect(tmp_path)


def test_a_folder_with_one_table_opens_it(tmp_path):
    (tmp_path / "export.csv").write_text("text,user\nAna likes tea,ana\n")
    assert texts_in(tmp_path) == ["Ana likes tea"]


def test_a_folder_named_memories_can_hold_another_store(tmp_path):
    (folder := tmp_path / "memories").mkdir()
    shutil.copy(SAMPLES / "mcp_server_memory" / "memory.jsonl", folder)
    assert detect(folder).name == "mcp-memory"


def test_a_search_stops_at_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(detection, "MAX_ENTRIES", 3)
    for number in range(5):
        (tmp_path / f"{number}.png").write_bytes(b"\x89PNG\0\0")
    with pytest.raises(EbbingError, match="limit of 3 files"):
        detect(tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7 text,user", "PDF"),
        (bytes(range(256)) * 9, "not a store"),
        (b"Dear Ana,\n\nThank you for the parcel, which came today.\nYours, Ben\n", "not a store"),
        (b'{"name": "app", "version": 3}', "not a store"),
        (b"[1, 2, 3]", "not a store"),
        (b"PK\x03\x04 and no more", "damaged or truncated workbook"),
        (b'[{"text": "One two three"},\n{"text": "Fo', "cut short.* line 2"),
        (
            b'[{"text": "One two three"}\n{"text": "Four"},\n{"text": "Five"},\n{"text": "Six"},\n]',
            "not valid JSON.* line 2",
        ),
        (b"[" * 100_000, "nested more than 16"),
        (b'{"a":' * 100_000, "nested more than 16"),
        (b"[" * 50 + b"]" * 50, "nested more than 16"),
        (b'{"a":' * 50 + b"1" + b"}" * 50, "nested more than 16"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_no_store_is_refused_with_the_cause(tmp_path, content, cause):
    (file := tmp_path / "file").write_bytes(content)
    with pytest.raises(EbbingError, match=cause):
        memories_in(file)


@pytest.mark.parametrize("file", ["chroma/chroma_db/chroma.sqlite3", "mem0/history.db", "langgraph_sqlite/store.db"])
def test_a_truncated_database_is_refused_also_from_its_folder(tmp_path, file):
    (tmp_path / "cut.db").write_bytes((SAMPLES / file).read_bytes()[:-5000])
    for picked in (tmp_path / "cut.db", tmp_path):
        with pytest.raises(EbbingError, match="truncated"):
            detect(picked)


def test_a_database_with_a_garbled_column_name_is_called_damaged(tmp_path):
    (tmp_path / "a.db").write_bytes((SAMPLES / "mem0/history.db").read_bytes().replace(b"actor_id", b"actor\xa0id"))
    with pytest.raises(EbbingError, match="damaged"):
        detect(tmp_path / "a.db")


def test_a_view_is_never_run(tmp_path):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i, i, i, i FROM n"
    sql_script(tmp_path / "a.db", f"CREATE VIEW store (prefix, key, value, created_at) AS {endless}")
    with pytest.raises(EbbingError, match="no table of text"):
        detect(tmp_path / "a.db")


@pytest.mark.parametrize(("module", "extra"), [("lancedb", "lance"), ("duckdb", "yourmemory")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    if module == "lancedb":
        copy_of("crewai_lancedb", tmp_path)
    else:
        (tmp_path / "memories.duckdb").write_bytes(bytes(8) + b"DUCK" + bytes(100))
    with pytest.raises(EbbingError, match=rf"ebbing\[{extra}\]"):
        detect(tmp_path)


def test_claudes_files_are_read_as_they_are_at_any_depth(tmp_path):
    files = {".hidden": b"Dot", "ana/a/b/c/d.xml": b"<b>One</b>\r\nTwo\r", "top.json": b'[{"text": "x y z"}]'}
    for name, content in {**files, "empty.md": b"", "photo.png": b"\x89PNG", "long.md": b"x" * 1_000_001}.items():
        (tmp_path / "memories" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "memories" / name).write_bytes(content)
    memories = memories_in(tmp_path)
    assert {memory.ref["path"]: memory.text.encode() for memory in memories} == files
    assert [memory.owners for memory in memories] == [(), ("ana",), ()]
    assert skipped_in(tmp_path) == {
        "empty.md": "The text is empty.",
        "long.md": "It is larger than the limit of 1,000,000 bytes.",
        "photo.png": "It is not UTF-8 text.",
    }


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs links and pipes")
def test_links_and_pipes_in_claudes_folder_are_reported_and_not_opened(tmp_path):
    (folder := tmp_path / "memories").mkdir()
    (tmp_path / "outside.md").write_text("Not a memory")
    (folder / "file.md").symlink_to(tmp_path / "outside.md")
    (folder / "up").symlink_to(tmp_path)
    os.mkfifo(folder / "pipe")
    assert (texts_in(folder), list(skipped_in(folder))) == ([], ["file.md", "pipe", "up"])


def test_claudes_folder_is_found_from_above_though_it_holds_only_json(tmp_path):
    (folder := tmp_path / "memory" / "memories").mkdir(parents=True)
    (folder / "prefs.json").write_text('{"theme": "dark"}')
    assert [row.text for row in detect(folder.parent).rows()] == ['{"theme": "dark"}']


@pytest.mark.parametrize("name", [".git", ".hg", ".svn", ".jj"])
def test_version_control_s_files_are_not_claudes_memories(tmp_path, name):
    (tmp_path / "memories" / name).mkdir(parents=True)
    (tmp_path / "memories" / name / "config").write_text("Not a memory")
    (tmp_path / "memories" / "ana.md").write_text("Likes tea")
    assert (texts_in(tmp_path / "memories"), list(skipped_in(tmp_path / "memories"))) == (["Likes tea"], [name])
