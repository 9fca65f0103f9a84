"""The four stores behind the same calls. Each keeps its own defaults, and imports its library only when opened."""

import hashlib
import logging
import os
import sqlite3
import uuid
import warnings
from contextlib import closing
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.util import find_spec
from types import SimpleNamespace
from unittest.mock import patch

from peers_corpus import DIMENSIONS, PERSON

SCOPE, FILE = "acme", "store.ebbing"
K = 10


class Contender:
    """`add_many`, `add` and `search` are what is timed. A search returns texts."""

    top_up = None  # an untimed way to load what `add_many` had no time for

    def finish_writing(self):
        """Returns once all that was added can be found by its vector."""

    def other_searches(self):
        return {}


class Ebbing(Contender):
    def __init__(self, folder, embed):
        from ebbing import Store

        self.store = Store.open(folder / FILE, embedder=embed)
        self._agent = self.store.agent(SCOPE)

    def add_many(self, texts):
        self._agent.remember_many([{"text": text, "subjects": [PERSON]} if PERSON in text else text for text in texts])

    def add(self, text):
        self._agent.remember(text)

    def finish_writing(self):
        self.store.embed()

    def search(self, query, reinforce=False):
        return [hit.text for hit in self._agent.recall(query, K, reinforce=reinforce)]

    def other_searches(self):
        return {"reinforcing": lambda query: self.search(query, reinforce=True)}

    def count(self):
        return self.store.embedding_status().embedded

    def describe(self):
        with self.store._engine.database.writer() as connection:
            sync = _sync_of(connection)
        return (
            f"Ebbing {version('ebbing')}: `remember_many`, `remember` and `recall` (keywords and vectors), with the "
            f"write gate, signing and the audit chain. {sync}. Vectors are kept as a byte a dimension and are written "
            "after their texts; the clock runs until the last is on disk."
        )

    def close(self):
        self.store.close()


class LangGraph(Contender):
    def __init__(self, folder, embed):
        from langgraph.store.base import PutOp
        from langgraph.store.sqlite import SqliteStore

        driver = sqlite3
        if not hasattr(sqlite3.Connection, "enable_load_extension"):  # which its vector search needs
            import pysqlite3 as driver

        # As its own `from_conn_string` connects.
        self._connection = driver.connect(folder / "store.db", check_same_thread=False, isolation_level=None)
        index = {"dims": DIMENSIONS, "embed": lambda texts: embed(texts).tolist()}
        self._store, self._put = SqliteStore(self._connection, index=index), PutOp
        # It embeds a value's JSON unless told which field holds the text.
        self._fields = ["text"]
        self._store.setup()
        self._written = self._connection.execute("SELECT count(*) FROM store").fetchone()[0]

    def add_many(self, texts):
        self._store.batch([self._put((SCOPE,), self._key(), {"text": text}, self._fields) for text in texts])

    def add(self, text):
        self._store.put((SCOPE,), self._key(), {"text": text}, self._fields)

    def search(self, query):
        return [item.value["text"] for item in self._store.search((SCOPE,), query=query, limit=K)]

    def count(self):
        return self._connection.execute("SELECT count(*) FROM store_vectors").fetchone()[0]

    def describe(self):
        return (
            f"LangGraph's SqliteStore {version('langgraph-checkpoint-sqlite')}: `batch`, `put` and `search` in a "
            f"namespace (vectors only). {_sync_of(self._connection)}."
        )

    def close(self):
        self._connection.close()

    def _key(self):
        self._written += 1
        return f"{self._written:08}"  # in order, which suits its index best


class Chroma(Contender):
    def __init__(self, folder, embed):
        import chromadb

        self._embed = embed
        self._client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
        self._collection = self._client.get_or_create_collection("memories", embedding_function=None)
        self._written = self._collection.count()

    def add_many(self, texts):
        ids = [f"{number:08}" for number in range(self._written, self._written + len(texts))]
        self._written += len(texts)
        self._collection.add(ids, self._embed(texts), [{"scope": SCOPE}] * len(texts), texts)

    def add(self, text):
        self.add_many([text])

    def search(self, query, scoped=True):
        where = {"scope": SCOPE} if scoped else None
        return self._collection.query(self._embed([query]), n_results=K, where=where)["documents"][0]

    def other_searches(self):
        return {"unfiltered": lambda query: self.search(query, scoped=False)}

    def count(self):
        return self._collection.count()

    def describe(self):
        return (
            f"Chroma {version('chromadb')}, embedded: `add`, and `query` with the scope as a `where` filter (vectors "
            "only, approximate). Its sync setting cannot be read from outside; a trace of 1.5.9 shows two synced "
            "SQLite commits a call, with a rollback journal."
        )

    def close(self):
        self._client.close()


class Mem0(Contender):
    def __init__(self, folder, embed):
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder.parent / "mem0-settings"))
        logging.getLogger("mem0").setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", ".*[Ll]ocal (mode|Qdrant)")
        from mem0 import Memory

        self._embed = embed
        model = SimpleNamespace(embed=lambda text, *_, **__: embed([text])[0].tolist())
        qdrant = {"provider": "qdrant", "config": {"path": str(folder / "qdrant"), "embedding_model_dims": DIMENSIONS}}
        with (
            patch("mem0.memory.main.EmbedderFactory.create", return_value=model),
            patch("mem0.memory.main.LlmFactory.create", return_value=None),
        ):
            self._memory = Memory.from_config({"vector_store": qdrant, "history_db_path": str(folder / "history.db")})
        self._vectors = self._memory.vector_store
        self._points = self._vectors.client._client.collections[self._vectors.collection_name].storage.storage

    def add_many(self, texts):
        self._memory.add([{"role": "user", "content": text} for text in texts], user_id=SCOPE, infer=False)

    def add(self, text):
        self._memory.add(text, user_id=SCOPE, infer=False)

    def top_up(self, texts):
        """The rows that `add` would write, through its own storage classes, without waiting for the disk."""
        self._points.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
        now, ids = datetime.now(UTC).isoformat(), [str(uuid.uuid4()) for _ in texts]
        shared = {"role": "user", "created_at": now, "updated_at": now}
        payloads = [
            {"user_id": SCOPE, "data": text, "hash": hashlib.md5(text.encode()).hexdigest(), "text_lemmatized": text}
            for text in texts
        ]
        self._vectors.insert(self._embed(texts).tolist(), [payload | shared for payload in payloads], ids)
        added = zip(ids, texts, strict=True)
        self._memory.db.batch_add_history(
            [{"memory_id": i, "new_memory": t, "event": "ADD", **shared} for i, t in added]
        )

    def search(self, query):
        return [item["memory"] for item in self._memory.search(query, filters={"user_id": SCOPE}, top_k=K)["results"]]

    def count(self):
        return self._vectors.client.count(self._vectors.collection_name).count

    def describe(self):
        ranking = "keywords and vectors" if find_spec("fastembed") else "vectors only, as installed without extras"
        return (
            f"mem0 {version('mem0ai')} on its default, local Qdrant: `add(infer=False)` with many messages or one, "
            f"and `search` for a user ({ranking}). It commits every memory to two files. {_sync_of(self._points)}."
        )

    def close(self):
        self._vectors.client.close()
        self._memory.close()


def _sync_of(connection):
    with closing(connection.cursor()) as cursor:
        asked = ("SELECT sqlite_version()", "PRAGMA journal_mode", "PRAGMA synchronous")
        release, journal, level = (cursor.execute(query).fetchone()[0] for query in asked)
    return (
        f"SQLite {release}, `journal_mode={journal.upper()}`, `synchronous={('OFF', 'NORMAL', 'FULL', 'EXTRA')[level]}`"
    )


STORES = {"Ebbing": Ebbing, "LangGraph": LangGraph, "Chroma": Chroma, "mem0": Mem0}
