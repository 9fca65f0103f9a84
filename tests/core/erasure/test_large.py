"""Much text is erased in little memory, and none of it is written anywhere on the way."""

import errno
import io
import random
import tempfile
import tracemalloc

import pytest

from ebbing import EbbingError, Store
from ebbing.erasure import byte_search, fragments, hash_set, name_variants
from ebbing.erasure.selector import Selector
from ebbing.service.erasure import preview_erasure
from ebbing.storage import batches, word_scan
from ebbing.storage.sqlite import scrub, text_index
from support.files import sql


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    """Every limit is far under its real size."""
    for module in (batches, scrub):
        monkeypatch.setattr(module, "BATCH_BYTES", 20_000)
    for limit, size in (("_MOST_KEPT", 160_000), ("_MOST_WORDS_JUDGED", 500)):
        monkeypatch.setattr(word_scan, limit, size)
    monkeypatch.setattr(text_index, "_MOST_BYTES", 40_000)
    monkeypatch.setattr(name_variants, "_MOST_WORDS_JUDGED", 500)
    monkeypatch.setattr(scrub, "_CHUNK_BYTES", 16_384)
    monkeypatch.setattr(byte_search, "_BLOCK_BYTES", 16_384)
    monkeypatch.setattr(fragments, "_MOST_IN_MEMORY", 10_000)
    monkeypatch.setattr(fragments, "_HASHED_BLOCK_BYTES", 4_096)
    monkeypatch.setattr(fragments, "_MOST_FILTER_BITS", 17)
    monkeypatch.setattr(hash_set, "_AT_ONCE", 40_000)
    monkeypatch.setattr(hash_set, "_BUCKETS", 256)


def texts(count):
    """Of 10 KB each."""
    chance = random.Random(0)
    return [" ".join(chance.randbytes(50).hex() for _ in range(100)) for _ in range(count)]


def items(count):
    return [{"text": text, "importance": 0.1, "subjects": ["Ana Ruiz"]} for text in texts(count)]


@pytest.mark.slow
@pytest.mark.parametrize("how", ["erase", "redact", "sweep", "erase beside much that stays"])
def test_peak_memory_does_not_grow_with_the_text(tmp_path, clock, monkeypatch, how):
    monkeypatch.setattr("ebbing.storage.sqlite.zero_fill._PAGES_A_READ", 8)

    def peak(count):
        with Store.open(tmp_path / f"{count}.ebbing", clock=clock) as store:
            ids = store.agent("acme").remember_many(items(count))
            clock.advance(days=35)
            tracemalloc.start()
            try:
                if how == "sweep":
                    assert len(store.sweep().swept) == count
                else:
                    aim = {"id": ids[0]} if "stays" in how else {"subject": "Ana Ruiz"}
                    aim |= {"redact": ids} if how == "redact" else {}
                    preview_erasure(store, Selector.of(**aim))
                    assert store.reviewer("dana").erase(**aim).complete
                return tracemalloc.get_traced_memory()[1]
            finally:
                tracemalloc.stop()

    peak(2)  # what is loaded on first use
    assert peak(160) - peak(40) < 600_000  # half of the added text


def test_a_short_copy_is_found_among_much_erased_text(path, agent, reviewer):
    agent.remember_many(items(12))
    sql(path, "CREATE TABLE spare AS SELECT CAST(x'ff' AS TEXT) || substr(text, 5000, 12) FROM revisions LIMIT 1")
    (search,) = (check for check in reviewer.erase(subject="Ana Ruiz").document["checks"] if not check["passed"])
    assert ": 1 left over" in search["detail"]


@pytest.mark.slow
def test_the_temporary_files_hold_no_text_and_nothing_that_another_key_would_give(tmp_path, clock, monkeypatch):
    class Kept(io.BytesIO):
        closed = True

        def close(self):
            pass

    def written(name):
        files = []
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: files.append(Kept()) or files[-1])
        with Store.open(tmp_path / name, clock=clock) as store:
            store.agent("acme").remember_many(items(12))
            assert store.reviewer("dana").erase(subject="Ana Ruiz").complete
        return b"".join(file.getvalue() for file in files)

    first, second = written("first.ebbing"), written("second.ebbing")
    assert len(first) > 400_000
    assert not any(word[:6].encode() in first for word in texts(1)[0].split())
    assert set(memoryview(first).cast("Q")).isdisjoint(memoryview(second).cast("Q"))


@pytest.mark.slow
def test_without_room_for_the_proof_nothing_is_erased(store, agent, reviewer, tmp_path, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    agent.remember_many(items(20))
    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(EbbingError, match="needs temporary space") as refusal:
        reviewer.erase(subject="Ana Ruiz")
    assert str(tmp_path) in str(refusal.value)
    assert (len(store.memories()), store.verify().ok) == (20, True)
