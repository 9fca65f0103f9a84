"""The byte search behind a receipt: it must see what is left, and nothing else."""

import random
import sqlite3

import pytest

from ebbing import Store
from ebbing.demo.builder import build_demo
from ebbing.erasure import byte_search, hash_set
from ebbing.erasure import fragments as fragments_module
from ebbing.erasure.byte_search import occurring
from ebbing.erasure.fragments import Fragments
from ebbing.storage.sqlite import scrub
from support.files import files_holding, sql

SECRET = "xylophonequartz7391"


@pytest.fixture(params=["in memory", "hashed"])
def either_way(request, monkeypatch):
    """Also as for a large erasure, whose hashes fill several runs on disk."""
    if request.param == "hashed":
        monkeypatch.setattr(fragments_module, "_MOST_IN_MEMORY", 5)
        monkeypatch.setattr(hash_set, "_AT_ONCE", 16)


def failed(receipt):
    return [check["name"] for check in receipt.document["checks"] if not check["passed"]]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("step", ["merge_index", "truncate_log"])
def test_residue_is_reported_when_a_scrub_step_does_nothing(tmp_path, agent, reviewer, monkeypatch, step):
    monkeypatch.setattr(scrub.SqliteScrubber, step, lambda database: (0, 0))
    monkeypatch.setattr(
        "ebbing.storage.sqlite.supervisor._TICK_SECONDS", 3_600
    )  # or an idle log would be emptied anyway
    receipt = reviewer.erase(id=agent.remember(f"The code is {SECRET}").id)
    assert files_holding(tmp_path, SECRET)
    assert (receipt.complete, failed(receipt)) == (False, ["Bytes searched"])


@pytest.mark.usefixtures("either_way")
def test_a_copy_in_a_foreign_table_is_reported_and_finishing_does_not_wave_it_through(path, agent, reviewer):
    note = agent.remember(f"The code is {SECRET}")
    sql(path, "CREATE TABLE spare AS SELECT text FROM revisions")
    assert failed(reviewer.erase(id=note.id)) == ["Bytes searched"]
    assert [receipt.complete for receipt in reviewer.finish_erasures()] == [False]
    sql(path, "DROP TABLE spare")
    assert [receipt.complete for receipt in reviewer.finish_erasures()] == [True]


@pytest.mark.usefixtures("either_way")
def test_text_shared_with_a_survivor_is_not_residue(agent, reviewer):
    twins = [agent.remember(f"The code is {SECRET}") for _ in range(2)]
    assert reviewer.erase(id=twins[0].id).complete


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("offset", [0, 1, 2, 3, byte_search._BLOCK_BYTES - 6, byte_search._BLOCK_BYTES])
@pytest.mark.parametrize(("length", "found"), [(12, 1), (11, 0)])
def test_twelve_bytes_are_found_wherever_they_lie(offset, length, found):
    fragments = Fragments()
    fragments.add([SECRET])
    assert fragments.search(lambda: [bytes(offset) + SECRET.encode()[3 : 3 + length]], list).unexplained == found


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("cut", [1, 6, 11])
def test_a_fragment_is_found_across_two_chunks(cut):
    fragments, piece = Fragments(), SECRET.encode()[:12]
    fragments.add([SECRET])
    assert fragments.search(lambda: [bytes(byte_search._BLOCK_BYTES) + piece[:cut], piece[cut:]], list).unexplained == 1


@pytest.mark.parametrize("seed", range(1, 5))
@pytest.mark.slow
def test_erasing_the_demo_person_by_person_raises_no_false_alarm(path, seed):
    build_demo(path, 200, seed)
    with Store.open(path) as store:
        people = sorted({subject for memory in store.memories() for subject in memory.subjects})
        aims = [{"subject": person} for person in random.Random(seed).sample(people, 6)]
        for aim in (*aims, {"request": "CR-4410"}, {"scope": "demo-claims"}):
            assert failed(store.reviewer("dana").erase(**aim)) == [], aim
        assert store.verify().ok


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("seed", range(20))
def test_the_search_agrees_with_trying_every_piece_at_every_place(seed, monkeypatch):
    monkeypatch.setattr(byte_search, "_BLOCK_BYTES", 64)
    monkeypatch.setattr(fragments_module, "_HASHED_BLOCK_BYTES", 64)
    chance = random.Random(seed)

    def text(length):
        return "".join(chance.choices("ab", k=length)).encode()

    erased, kept, file = text(300), [text(chance.randrange(40)) for _ in range(12)], text(chance.randrange(2_000))
    pieces = {erased[start : start + 12] for start in range(len(erased) - 11)}
    starts, ends = {value[:8] for value in kept}, {value[-8:] for value in kept}
    left = [
        piece
        for piece in pieces
        if piece in file
        and not any(piece in value for value in kept)
        and not any(piece[n + 1 : n + 9] in starts or piece[n : n + 8] in ends for n in range(4))
    ]
    survivors = [b"\xff".join([b"", *kept, b""])]
    for known_first in ([], survivors):
        fragments = Fragments()
        fragments.add([erased.decode()])
        fragments.set_aside(known_first.copy)
        findings = fragments.search([file].copy, survivors.copy)
        assert (findings.searched, findings.unexplained) == (len(pieces), len(left))


def test_survivors_too_large_to_join_are_read_one_by_one(engine, agent):
    texts = [agent.remember(f"{word} " * 2_000 + "end").text for word in ("alpha", "omega")]
    with engine.database.read_connection() as connection:
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 20_000)
    assert set(texts) <= set(b"".join(engine.database.scrubber.surviving_chunks()).decode("latin-1").split("\xff"))


def test_occurring_agrees_with_a_plain_search():
    chance = random.Random(4)
    stream = chance.randbytes(600_000)
    starts = [*range(524_100, 524_300, 7), *chance.sample(range(599_000), 200)]
    needles = [stream[start : start + chance.randint(8, 400)] for start in starts]
    needles += [needle[:-1] + bytes([needle[-1] ^ 1]) for needle in needles]
    pieces = (stream[start : start + 1024] for start in range(0, len(stream), 1024))
    assert occurring(needles, pieces) == [needle in stream for needle in needles]
