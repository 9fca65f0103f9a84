"""The few calls to Chroma's own library. It is never open while Ebbing's SQLite has the file."""

import importlib.util
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ebbing.formats.products.chroma import FILE_NAME
from ebbing.in_place.sqlite_files import exclusively
from ebbing.model.errors import EbbingError, StoreFileError

_BATCH = 1_000


class ChromaLibrary:
    def __init__(self, database: Path) -> None:
        if not importlib.util.find_spec("chromadb"):
            raise EbbingError(
                "Erasing from Chroma needs its own library. Install Ebbing's chroma extra: ebbing[chroma]."
            )
        if database.name != FILE_NAME:
            raise StoreFileError(f"Chroma opens only a file called {FILE_NAME}. Rename {database}, then erase again.")
        self._database = database

    def check(self) -> None:
        with self._client():
            pass

    def delete(self, collection_id: str, ids: Sequence[str], *, overwrite: bool = True) -> None:
        """The index only marks a vector as deleted, so it is first overwritten with noise."""
        with exclusively(self._database) as connection:
            query = """SELECT c.name, c.dimension, d.tenant_id, d.name FROM collections c
                JOIN databases d ON d.id = c.database_id WHERE c.id = ?"""
            found = connection.execute(query, [collection_id]).fetchone()
        if not found:
            return
        name, dimension, tenant, database = found
        noise = np.random.default_rng()
        with self._client(tenant=tenant, database=database) as client:
            collection = client.get_collection(name, embedding_function=None)
            for start in range(0, len(ids), _BATCH):
                batch = list(ids[start : start + _BATCH])
                if overwrite and dimension and (live := collection.get(batch, include=[])["ids"]):
                    collection.update(live, embeddings=noise.standard_normal((len(live), dimension), np.float32))
                collection.delete(batch)

    @contextmanager
    def _client(self, **place: str) -> Iterator[Any]:
        import chromadb

        # Spelled out, or the environment could send the calls to a server. A migration could lock the owner out.
        settings = chromadb.Settings(
            _env_file=None,
            chroma_api_impl="chromadb.api.rust.RustBindingsAPI",
            anonymized_telemetry=False,
            chroma_otel_collection_endpoint="",
            migrations="validate",
        )
        try:
            client = chromadb.PersistentClient(self._database.parent, settings, **place)
            try:
                yield client
            finally:
                client.close()
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in its Rust core is not an Exception
            raise StoreFileError(
                f"Chroma {chromadb.__version__} could not change {self._database.parent}: {error}. "
                "If another version of Chroma wrote the store, install that one."
            ) from error
