import json
from datetime import UTC, datetime

import pytest

from ebbing import EbbingError
from ebbing.external.detection import detect
from ebbing.external.tables.choices import ColumnRole, TableChoices
from ebbing.text_files import json_stream
from support.external import copy_of, memories_in, skipped_in, texts_in
from support.files import SAMPLES
from support.importing import imported

NOON = datetime(2026, 5, 4, 12, tzinfo=UTC)
AGENT_FILE = {
    "agents": [
        {
            "name": "planner",
            "block_ids": ["block-0", "block-1"],
            "secrets": {"KEY": "hush-1"},
            "tool_exec_environment_variables": {"KEY": "hush-2"},
            "messages": [{"role": "system", "content": [{"type": "text", "text": "Ana likes tea"}]}],
        },
        {"name": "writer", "block_ids": ["block-0"]},
    ],
    "blocks": [
        {"id": "block-0", "label": "human", "value": "\nAna likes tea\n"},
        {"id": "block-1", "label": "notes", "value": ""},
        {"id": "block-2", "label": "spare", "value": "Used by nobody"},
    ],
    "tools": [{"source_code": "raise SystemExit"}],
}


@pytest.fixture
def saved(tmp_path):
    def save(*documents, indent=4, encoding="utf-8"):
        text = "\n".join(json.dumps(document, indent=indent, ensure_ascii=False) for document in documents)
        (tmp_path / "saved").write_text(text, encoding=encoding)
        return tmp_path / "saved"

    return save


@pytest.mark.parametrize("document", [AGENT_FILE, json.dumps(AGENT_FILE)], ids=["once", "twice"])
def test_an_agent_file_gives_its_blocks_and_no_secret_however_often_it_is_encoded(saved, document):
    file = saved(document)
    memories = memories_in(file)
    assert [(m.text, m.owners) for m in memories] == [
        ("\nAna likes tea\n", ("planner", "writer")),
        ("Used by nobody", ()),
    ]
    assert list(skipped_in(file)) == ["block 2", "agent planner"]
    assert "hush" not in repr(list(detect(file).rows()))


def record(number, namespace="/users/ana/facts", created="2026-05-04T14:00:00+02:00"):
    content = {"text": f"Café {number}"}
    return {"memoryRecordId": f"mem-{number}", "content": content, "namespaces": [namespace], "createdAt": created}


@pytest.mark.parametrize(
    "documents",
    [
        [{"memoryRecordSummaries": [record(1), record(2)]}],
        [{"memoryRecordSummaries": [record(1)], "nextToken": "t"}, {"memoryRecordSummaries": [record(2)]}],
        [{"memoryRecord": record(1)}, {"memoryRecord": record(2, created=NOON.timestamp())}],
        [[record(1), record(2)]],
    ],
    ids=["list", "pages", "get", "query"],
)
@pytest.mark.parametrize(("indent", "encoding"), [(4, "utf-8"), (None, "utf-8"), (4, "utf-16"), (4, "cp1252")])
def test_agentcore_records_read_however_they_were_printed(saved, documents, indent, encoding):
    choices = TableChoices(encoding=encoding) if encoding != "utf-8" else None
    memories = memories_in(saved(*documents, indent=indent, encoding=encoding), choices)
    assert [(m.text, m.owners, m.created) for m in memories] == [(f"Café {n}", ("ana",), NOON) for n in (1, 2)]


@pytest.mark.parametrize(
    "namespace",
    ["/strategies/s-1/actors/ana/sessions/9", "/summaries/ana/9", "support/customer/ana/preferences", "/ana/facts"],
)
def test_the_actor_is_found_in_the_usual_namespaces(saved, namespace):
    assert memories_in(saved([record(1, namespace)]))[0].owners == ("ana",)


ITEM = {
    "PK": {"S": "USER#ana"},
    "SK": {"S": "MEMORY#1"},
    "content": {"S": "Ana likes tea"},
    "importance": {"N": "0.75"},
    "ttl": {"N": str(int(NOON.timestamp()))},
    "tags": {"L": [{"S": "drink"}, {"M": {"sure": {"BOOL": True}}}]},
    "gone": {"NULL": True},
}


@pytest.mark.parametrize(
    "document", [{"Items": [ITEM], "Count": 1}, {"Item": ITEM}, [ITEM], {"Responses": {"t": [ITEM]}}]
)
def test_dynamodb_items_lose_their_types_and_keep_their_values(saved, document):
    (memory,) = memories_in(saved(document))
    assert (memory.text, memory.owners, memory.importance, memory.expires) == ("Ana likes tea", ("ana",), 0.75, NOON)
    assert memory.extra == {"PK": "USER#ana", "SK": "MEMORY#1", "tags": ["drink", {"sure": True}]}


def test_a_dynamodb_listing_can_be_corrected_and_says_if_it_is_one_page(saved):
    file = saved({"Items": [ITEM], "LastEvaluatedKey": {"PK": ITEM["PK"]}})
    assert "may be incomplete" in detect(file).caveats[-1]
    assert texts_in(file, TableChoices(columns={ColumnRole.TEXT: "sk"})) == ["MEMORY#1"]


def test_repeated_ids_missing_fractions_and_not_a_number_do_not_lose_a_hand_rolled_memory(saved):
    item = {"memory_id": "same", "content": "One", "importance": float("nan"), "created_at": "2026-05-04T12:00:00"}
    memories = memories_in(saved({"lml": [], "sml": [item, {**item, "content": "Two"}]}))
    assert [(m.text, m.created, m.importance) for m in memories] == [("One", NOON, None), ("Two", NOON, None)]


def test_a_time_past_the_last_in_utc_does_not_stop_an_import(saved, engine):
    document = json.loads((SAMPLES / "mem0_export" / "get_all.json").read_text(encoding="utf-8"))
    document["results"][0]["created_at"] = "9999-12-31T23:59:59-23:00"
    assert imported(engine, saved(document)).added == len(document["results"])


def test_a_conversation_alone_is_not_taken_to_name_its_user(tmp_path):
    file = copy_of("agent_memory_json", tmp_path) / "agent_memory/conversations_episodic.json"
    first = memories_in(file.rename(tmp_path / "chat.json"))[0]
    assert (first.text[:9], first.owners, first.extra) == ("Lucía has", (), {"agent": "Noted."})


@pytest.mark.parametrize("chunk", [1, 7, 50, 1000])
def test_a_document_reads_the_same_wherever_its_chunks_end(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(json_stream, "_CHUNK", chunk)
    items = [12345.678e9, 'a "quoted" ] \\ é 🍵' * 9, None, {"a": [True, {"b": []}], "c": "d" * 80}, -1] * 5
    (file := tmp_path / "a.json").write_text(json.dumps({"before": items, "x": {"list": items}, "n": 1}, indent=1))
    assert [value for _, _, value in json_stream.members(file, "utf-8", ("x", "list"))] == items


def test_a_value_past_the_limit_is_refused_with_the_limit(saved, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_LINE_CHARACTERS", 300_000)
    with pytest.raises(EbbingError, match="limit of 300,000 characters at line 3"):
        detect(saved([{"text": "word " * 200_000}]))
