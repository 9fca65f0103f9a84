"""Copies of the sample stores, to erase from."""

import json
import shutil
from typing import NamedTuple

from ebbing.erasure.selector import Selector
from ebbing.external.detection import detect
from ebbing.external.erasure import pipeline
from ebbing.external.source import ExternalMemory
from support.files import SAMPLES, contents, sql

MIRA = "mira.okafor@example.com"
# What each sample calls her.
SUBJECTS = {
    "langgraph_sqlite": "mira",
    "langgraph_sqlite_vector": "mira",
    "mem0": MIRA,
    "chroma": MIRA,
    "openai_agents_session": MIRA,
    "openai_agents_session_wal": MIRA,
    "mcp_server_memory": "Mira Okafor",
    "claude_memory_tool": "mira",
}
WITHOUT_EXTRAS = [name for name in SUBJECTS if name != "chroma"]


class Copy(NamedTuple):
    folder: object
    path: object
    subject: str
    hers: list
    others: list


def copy_of(name, tmp_path):
    folder = shutil.copytree(SAMPLES / name, tmp_path / name, ignore=shutil.ignore_patterns("expected.json"))
    expected = json.loads((SAMPLES / name / "expected.json").read_text(encoding="utf-8"))
    subject = SUBJECTS[name]
    hers, others = (
        sorted(memory["text"] for memory in expected["memories"] if (memory["owner"] == subject) is wanted)
        for wanted in (True, False)
    )
    return Copy(folder, folder / expected["open"], subject, hers, others)


def erase(path, *, history=None, previewed=None, **aim):
    selector = Selector.of(**aim)
    return pipeline.erase(detect(path), "dana", selector, history=history, previewed=previewed, only_store=True)


def preview(path, *, history=None, **aim):
    return pipeline.preview(detect(path), Selector.of(**aim), history=history)


def texts(source):
    return sorted(row.text for row in source.rows() if isinstance(row, ExternalMemory) and not row.relation)


def words_left(folder, *words):
    """In any file's bytes or name, as UTF-8 or escaped for JSON."""
    everything = b"\n".join([*contents(folder).values(), *(path.name.encode() for path in folder.rglob("*"))]).lower()
    forms = {word: (word.encode(), json.dumps(word)[1:-1].encode()) for word in words}
    return [word for word in words if any(form.lower() in everything for form in forms[word])]


def put(path, prefix, key, value):
    raw = value if isinstance(value, bytes) else json.dumps(value).encode()
    sql(path, "INSERT INTO store (prefix, key, value) VALUES (?, ?, ?)", prefix, key, raw)


def faults(receipt):
    return " ".join(check["detail"] for check in receipt.document["checks"] if not check["passed"])


def failed(receipt):
    return [check["name"] for check in receipt.document["checks"] if not check["passed"]]
