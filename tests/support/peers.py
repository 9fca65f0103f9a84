"""The real libraries that write other products' stores, offline and with their telemetry off."""

import hashlib
from contextlib import contextmanager
from unittest.mock import patch

import pytest

DIMENSIONS = 16


def embed(text):
    return [byte / 255 for byte in hashlib.sha256(text.encode()).digest()[:DIMENSIONS]]


def langgraph_index():
    return {"dims": DIMENSIONS, "embed": lambda texts: list(map(embed, texts))}


class _Embedder:
    def embed(self, text, memory_action=None):
        return embed(text)

    def embed_batch(self, texts, memory_action=None):
        return list(map(embed, texts))


@contextmanager
def real_mem0(history, provider, **settings):
    """Only its language model and its embedding model are stood in for."""
    # Both are read at import. They are put back before mem0 starts threads: libpq, reading the environment on one of
    # them while it changes, crashes the process.
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("MEM0_TELEMETRY", "False")
        environment.setenv("MEM0_DIR", str(history.parent))
        mem0 = pytest.importorskip("mem0")
    assert not mem0.memory.telemetry.MEM0_TELEMETRY
    sized = {} if provider == "chroma" else {"embedding_model_dims": DIMENSIONS}
    store = {"provider": provider, "config": {**sized, **settings}}
    with (
        patch("mem0.memory.main.EmbedderFactory.create", return_value=_Embedder()),
        patch("mem0.memory.main.LlmFactory.create"),
    ):
        memory = mem0.Memory.from_config({"vector_store": store, "history_db_path": str(history)})
    try:
        yield memory
    finally:
        memory.db.close()
        for opened in filter(None, (memory.vector_store, memory._entity_store)):
            if provider in ("qdrant", "chroma"):
                opened.client.close()
            elif provider == "pgvector":
                opened.connection_pool.close()
            else:
                opened.db.disconnect()


def mem0_texts(memory, *users):
    found = (memory.get_all(filters={"user_id": user}, top_k=1000, show_expired=True)["results"] for user in users)
    return sorted(item["memory"] for items in found for item in items)


@contextmanager
def real_chroma(folder):
    chromadb = pytest.importorskip("chromadb")
    with chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False)) as client:
        yield client
