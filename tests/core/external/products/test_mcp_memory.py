import json

import pytest

from ebbing.external.detection import detect
from ebbing.external.tables.choices import TableChoices
from ebbing.transfer.importer import import_memories
from support.files import sample
from support.importing import expected, imported

TRUTH = expected("mcp_server_memory")


@pytest.fixture
def source(tmp_path):
    return sample("mcp_server_memory", tmp_path)


def entity(*observations):
    return json.dumps({"type": "entity", "name": "Ben", "observations": observations}, ensure_ascii=False).encode()


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_a_real_file_imports_as_the_server_reads_it_however_it_was_saved(engine, store, source, encoding, newline):
    source.write_text(source.read_text(encoding="utf-8"), encoding=encoding, newline=newline)
    before = source.read_bytes()
    report = import_memories(engine, detect(source, TableChoices(encoding="utf-16") if encoding == "utf-16" else None))
    assert [row.where for row in report.skipped] == ["line 4"]  # an entity with no observations
    notes, relations = ([m for m in store.memories() if m.kind == kind] for kind in ("note", "relation"))
    assert [(m.text, *m.subjects) for m in notes] == [(m["text"], m["owner"]) for m in TRUTH["memories"]]
    assert [(m.fields["source"], m.fields["target"], m.fields["relation"]) for m in relations] == [
        (relation["from"], relation["to"], relation["relationType"]) for relation in TRUTH["relations"]
    ]
    assert {(m.origin, m.status) for m in relations} == {("untrusted", "pending")}
    assert source.read_bytes() == before


def test_a_repeat_adds_nothing_even_after_lines_have_moved(engine, source):
    imported(engine, source)
    source.write_bytes(b"\n".join(reversed(source.read_bytes().split(b"\n"))))
    again = imported(engine, source)
    assert (again.added, again.already_there) == (0, 21)


@pytest.mark.parametrize(
    "line",
    [
        entity("Torn in the middle")[:-9],
        entity("cafe").replace(b"cafe", b"caf\xe9"),
        entity(None),
        b'{"type": "entity", "name": 7, "observations": ["x"]}',
        b'{"type": "relation", "from": "Ben"}',
        b"[1, 2]",
        b"[" * 5000,
    ],
    ids=len,
)
def test_a_bad_line_is_reported_by_number_and_the_rest_load(engine, store, source, line):
    source.write_bytes(b"\n".join([entity("First"), b"", line, entity("Last")]))
    assert [row.where[:6] for row in imported(engine, source).skipped] == ["line 3"]
    assert [memory.text for memory in store.memories()] == ["First", "Last"]


def test_unicode_line_separators_stay_inside_their_text(engine, store, source):
    source.write_bytes(entity("one\u2028two\x85three"))
    imported(engine, source)
    assert [memory.text for memory in store.memories()] == ["one\u2028two\x85three"]
