"""Chroma saves uninitialised memory in the unused bytes of an index. Here her name is put there on purpose."""

import numpy as np
import pytest

from support.files import sql
from support.in_place import erase, failed, words_left
from support.peers import DIMENSIONS, real_chroma

pytestmark = pytest.mark.peers

COUNT = 30
VECTORS = np.random.default_rng(1).random((COUNT, DIMENSIONS), np.float32)
IDS = [f"note-{number}" for number in range(COUNT)]


def with_saved_index(folder, space):
    with real_chroma(folder) as client:
        settings = {"hnsw": {"space": space, "sync_threshold": 10, "batch_size": 10}}
        owners = [{"user_id": "ben" if number else "mira"} for number in range(COUNT)]
        client.create_collection("notes", configuration=settings).add(IDS, VECTORS, owners, IDS)
    return next(folder.glob("*/index_metadata.pickle")).parent


def put(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset, 2 if offset < 0 else 0)
        file.write(data)


def assert_the_others_are_whole(folder):
    with real_chroma(folder) as client:
        collection = client.get_collection("notes")
        kept = collection.get(include=["embeddings"])
        assert kept["ids"] == IDS[1:]
        np.testing.assert_allclose(kept["embeddings"], VECTORS[1:], rtol=1e-5)
        assert sorted(collection.query(VECTORS[:1], n_results=COUNT)["ids"][0]) == sorted(IDS[1:])


@pytest.mark.parametrize("space", ["l2", "ip", "cosine"])
def test_unused_bytes_lose_her_name_and_the_others_keep_their_vectors(tmp_path, space):
    index = with_saved_index(folder := tmp_path / "chroma", space)
    put(index / "data_level0.bin", -4, b"mira")
    put(index / "length.bin", COUNT * 4, b"mira")
    if space != "cosine":
        put(index / "length.bin", 4, b"mira")

    assert erase(folder, subject="mira").complete

    assert words_left(folder, "mira") == []
    assert_the_others_are_whole(folder)


def test_lengths_stay_where_only_an_older_versions_metadata_says_cosine(tmp_path):
    index = with_saved_index(folder := tmp_path / "chroma", "cosine")
    sql(folder / "chroma.sqlite3", "UPDATE collections SET schema_str = NULL")
    older = "INSERT INTO segment_metadata (segment_id, key, str_value) VALUES (?, 'hnsw:space', 'cosine')"
    sql(folder / "chroma.sqlite3", older, index.name)

    assert erase(folder, subject="mira").complete

    assert_the_others_are_whole(folder)


def test_an_index_of_unknown_layout_is_left_alone_and_fails_the_check(tmp_path):
    index = with_saved_index(folder := tmp_path / "chroma", "l2")
    put(index / "header.bin", 100, b"more")
    put(index / "data_level0.bin", -4, b"kept")

    assert failed(erase(folder, subject="mira")) == ["Vector index cleaned"]
    assert (index / "data_level0.bin").read_bytes().endswith(b"kept")
