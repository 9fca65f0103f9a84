import json
import os
import pickle
from fractions import Fraction

import pytest

from ebbing.external.detection import detect
from ebbing.model.errors import StoreFileError
from ebbing.model.ids import format_id
from support.files import contents, sql
from support.in_place import MIRA, copy_of, erase, failed, preview, texts, words_left


@pytest.fixture
def mem0(tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path / "far" / "away" / "mem0"))
    return copy_of("mem0", tmp_path)


def add_history(store, memory, *events):
    for number, (event, old, new) in enumerate(events):
        insert = "INSERT INTO history (id, memory_id, event, old_memory, new_memory) VALUES (?, ?, ?, ?, ?)"
        sql(store.folder / "history.db", insert, f"{memory}-{number}", memory, event, old, new)


def add_deleted(store, memory, text):
    add_history(store, memory, ("ADD", None, text), ("DELETE", text, None))


def move_history(store, folder):
    folder.mkdir(parents=True)
    return (store.folder / "history.db").rename(folder / "history.db")


def test_deleted_history_with_no_owner_goes_unless_it_names_someone_else(mem0):
    add_deleted(mem0, "a", "User is afraid of heights")
    add_deleted(mem0, "b", "Kenji plays the oboe")
    add_history(mem0, "c", ("ADD", None, "A live memory of another store about kayaks"))

    receipt = erase(mem0.path, subject=MIRA)

    assert words_left(mem0.folder, "quokka", "heights", "oboe", "kayaks") == ["oboe", "kayaks"]
    assert [entry["count"] for entry in receipt.document["withheld"]] == [2]
    assert (receipt.complete, receipt.undecided) == (False, 1)
    assert erase(mem0.path, subject=MIRA, with_offered=True).complete
    assert words_left(mem0.folder, "oboe", "kayaks") == []


def test_history_of_a_memory_in_another_vector_store_is_neither_missed_nor_taken_by_a_first_name(mem0):
    add_history(mem0, "a", ("ADD", None, f"{MIRA} is afraid of heights"))
    add_history(mem0, "b", ("ADD", None, "Mira Santos plays the oboe"))
    receipt = erase(mem0.path, subject=MIRA)
    assert (failed(receipt), receipt.undecided) == (["Memories erased"], 1)
    assert words_left(mem0.folder, "heights", "oboe") == ["oboe"]


def test_a_misspelt_subject_takes_nobodys_history(mem0):
    add_deleted(mem0, "a", "User is afraid of heights")
    assert preview(mem0.path, subject="user_99").is_empty


def test_erasing_someone_else_leaves_her_deleted_history(mem0):
    assert erase(mem0.path, subject="kenji.hoshino@example.com").count == 6
    assert words_left(mem0.folder, "quokka", "kenji") == ["quokka"]


def test_an_earlier_wording_that_names_her_goes_without_the_memory(mem0):
    ((memory,),) = sql(mem0.folder / "history.db", "SELECT memory_id FROM history WHERE new_memory LIKE '%statistics%'")
    add_history(
        mem0, memory, ("UPDATE", f"Shares a course with {MIRA}", "Lucía is taking an evening statistics course.")
    )
    assert erase(mem0.path, subject=MIRA).complete
    assert words_left(mem0.folder, "Shares a course") == []
    assert texts(detect(mem0.path)) == mem0.others


def test_raw_messages_go_with_their_user(mem0):
    insert = "INSERT INTO messages (id, session_scope, content) VALUES (?, ?, ?)"
    sql(mem0.folder / "history.db", insert, "1", f"agent_id=helper&user_id={MIRA}", "I have a twin sister")
    sql(mem0.folder / "history.db", insert, "2", "agent_id=helper&user_id=kenji", "I collect stamps")
    assert erase(mem0.path, subject=MIRA).complete
    assert words_left(mem0.folder, "twin sister", "stamps") == ["stamps"]


def test_a_point_that_may_not_be_loaded_is_still_found(mem0):
    point = pickle.dumps({"user_id": MIRA, "data": "Keeps bees on the roof", "share": Fraction(1, 3)})
    sql(mem0.folder / "qdrant/collection/mem0/storage.sqlite", "INSERT INTO points VALUES ('x', ?)", point)
    assert erase(mem0.path, subject=MIRA).complete
    assert words_left(mem0.folder, "bees") == []


def test_the_history_is_found_in_mem0s_own_folder(mem0, tmp_path):
    history = move_history(mem0, tmp_path / "far" / "away" / "mem0")
    assert str(history) in preview(mem0.folder / "qdrant", subject=MIRA).notes[0]
    assert erase(mem0.folder / "qdrant", subject=MIRA).complete
    assert words_left(history.parent, "mira") == []


def test_without_the_history_the_receipt_is_incomplete_until_it_is_named(mem0, tmp_path):
    history = move_history(mem0, tmp_path / "some" / "where" / "else")
    assert "history file was not found" in preview(mem0.path, subject=MIRA).warnings[0]
    assert failed(erase(mem0.path, subject=MIRA)) == ["History erased"]
    assert erase(mem0.path, subject=MIRA, history=history).complete
    assert words_left(history.parent, "mira", "kenji") == ["kenji"]


def test_a_file_that_is_no_history_is_refused(mem0, tmp_path):
    with pytest.raises(StoreFileError, match="is not mem0's history file"):
        erase(mem0.path, subject=MIRA, history=copy_of("langgraph_sqlite", tmp_path).path)


def test_a_history_on_its_own_says_that_the_memories_are_elsewhere(mem0, tmp_path):
    history = move_history(mem0, tmp_path / "some" / "where" / "else")
    receipt = erase(history, subject="Mira")
    assert (receipt.count, words_left(history.parent, "mira")) == (5, [])
    assert failed(receipt) == ["Memories erased"]


def test_a_tool_call_goes_with_its_output_and_its_reasoning(tmp_path):
    store = copy_of("openai_agents_session", tmp_path)
    for item in (
        {"type": "reasoning", "id": "rs_1", "summary": [{"text": "Look up the colleague"}]},
        {"type": "function_call", "call_id": "c", "name": "find", "arguments": json.dumps({"name": "Zoë Adler"})},
        {"type": "function_call_output", "call_id": "c", "output": "Works on the ninth floor"},
        {"role": "assistant", "content": "Anything else today?"},
    ):
        sql(store.path, "INSERT INTO agent_messages (session_id, message_data) VALUES ('s', ?)", json.dumps(item))
    assert preview(store.path, subject="assistant").is_empty
    assert erase(store.path, subject="Zoë Adler").complete
    assert words_left(store.folder, "colleague", "Adler", "ninth floor", "Anything else") == ["Anything else"]


@pytest.mark.parametrize(("start", "ending"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
def test_the_mcp_file_keeps_every_other_byte(start, ending, tmp_path):
    ben = '{"type":"entity","name":"Ben","entityType":"person","observations":["Likes\u2028tea"%s],"seen":3}'
    kept = [b'{"type": "entity", "name": "Kestrel", "observations": []}', b'{"torn']
    works = b'{"type":"relation","from":"%s","to":"Kestrel","relationType":"works_at"}'
    ana = b'{"type":"entity","name":"Ana Ruiz","entityType":"person","observations":[]}'
    file = tmp_path / "memory.jsonl"
    lines = [ana, (ben % ',"Met Ana Ruiz"').encode(), *kept, b'{"name":"Ana Ruiz', works % b"Ana Ruiz", works % b"Ben"]
    file.write_bytes(start + ending.join(lines))
    file.chmod(0o640)
    mode = file.stat().st_mode

    assert erase(file, subject="Ana Ruiz").complete

    assert file.read_bytes() == ending.join([(ben % "").encode(), *kept, works % b"Ben"])
    assert file.stat().st_mode == mode


def test_equal_observations_have_ids_of_their_own_and_go_together(tmp_path):
    file = tmp_path / "memory.jsonl"
    file.write_text('{"type":"entity","name":"Ben","observations":["Likes tea","Likes tea","Rows"]}')
    first, second, _ = preview(file, subject="Ben").memories
    assert second.id == first.id + 1
    assert erase(file, id=format_id(second.id)).count == 2
    assert texts(detect(file)) == ["Rows"]


def test_hidden_files_names_and_empty_folders_of_claudes_go_too(tmp_path):
    store = copy_of("claude_memory_tool", tmp_path)
    (store.path / ".draft").write_text("Ask Mira about the badge", encoding="utf-16")
    (store.path / "kenji" / "mira-notes.md").write_text("")
    (store.path / "old" / "mira").mkdir(parents=True)
    assert erase(store.path, subject="mira").complete
    assert sorted(path.name for path in store.path.iterdir()) == ["kenji", "lucia"]
    assert words_left(store.folder, "mira") == []


@pytest.mark.skipif(os.name != "posix", reason="links")
def test_links_out_of_claudes_folder_are_not_followed(tmp_path):
    store, outside = copy_of("claude_memory_tool", tmp_path), tmp_path / "outside"
    outside.mkdir()
    (outside / "letter.md").write_text("Dear Mira")
    (store.path / "shared").symlink_to(outside)
    (store.path / "letter.md").symlink_to(outside / "letter.md")
    assert erase(store.path, subject="mira").count == 5
    assert (outside / "letter.md").read_text() == "Dear Mira"


def test_version_control_is_left_alone_and_makes_the_receipt_incomplete(tmp_path):
    store = copy_of("claude_memory_tool", tmp_path)
    (store.path / ".git").mkdir()
    (store.path / ".git" / "index").write_text("mira")
    assert failed(erase(store.path, subject="mira")) == ["No earlier versions"]
    assert (store.path / ".git" / "index").exists()


def test_a_folder_that_only_looks_like_claudes_is_refused(tmp_path):
    folder = copy_of("claude_memory_tool", tmp_path).path.rename(tmp_path / "Documents")
    before = contents(folder)
    with pytest.raises(StoreFileError, match="may be any folder of notes"):
        erase(folder, subject="mira")
    assert contents(folder) == before
