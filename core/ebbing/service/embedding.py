"""Embedding memories with the built-in model, so that recall also goes by meaning."""

from pathlib import Path

from ebbing.embedding import minilm
from ebbing.engine.embeddings import EmbeddingStatus
from ebbing.model.progress import Progress
from ebbing.service.stores import OpenStore, engine_of

__all__ = ["EmbeddingStatus"]

MODEL_NAME, MODEL_REPOSITORY, MODEL_DOWNLOAD = minilm.NAME, minilm.REPOSITORY, minilm.DOWNLOAD
is_model_installed, installed_model_folder = minilm.is_installed, minilm.folder


def embed_memories(store: OpenStore, progress: Progress, folder: Path | None, *, replace: bool, wait: bool) -> int:
    """Embed with the built-in model, from `folder` or downloaded. Unless `wait`, it goes on in the background."""
    embeddings = engine_of(store).recall_cache.embeddings
    return embeddings.embed(progress, download=True, model_folder=folder, replace=replace, wait=wait)


def resume_embedding(store: OpenStore) -> EmbeddingStatus:
    """Embed new memories in the background, if the store can be changed, and say how far embedding has got."""
    if store.can_change:
        engine_of(store).recall_cache.embeddings.keep_up()
    return store.embedding_status()


def embedding_progress(store: OpenStore) -> tuple[int, int] | None:
    """How many are done of how many, while embedding runs in the background. It does no I/O."""
    return engine_of(store).recall_cache.embeddings.background.progress
