import hashlib
import json
import random

import pytest

from ebbing import Store
from ebbing.erasure.receipt import read_receipt
from ebbing.privacy import timestamps
from support.timestamps import make_root, running_authority


@pytest.fixture
def authority(tmp_path):
    with running_authority(tmp_path / "authority") as server:
        yield server


@pytest.fixture
def file(tmp_path):
    return tmp_path / "receipt.json"


@pytest.fixture
def erase(run, path, ids, file):
    return lambda *more, **status: run("erase", path, "--id", ids[0], "--yes", "--receipt", file, *more, **status)


def checked(file, certificate):
    return timestamps.check_timestamp(read_receipt(file), file, certificate)


def test_openssl_accepts_the_timestamp_and_only_a_hash_was_sent(erase, authority, file, path):
    result = erase("--timestamp", authority.url, "--reference", "DSR-7 é", "--json")
    values = json.dumps(json.loads(result.stdout), sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    digest = hashlib.sha256(values.encode())
    said = authority.openssl(
        "ts", "-verify", "-digest", digest.hexdigest(), "-in", f"{file}.tsr", "-CAfile", "root.pem"
    )
    assert b"Verification: OK" in said
    (query,) = authority.queries
    assert digest.digest() in query
    assert len(query) < 80
    with Store.open(path) as store:
        assert store.verify().ok


def test_nothing_is_sent_for_a_preview_or_unasked(run, erase, authority, path, ids, file):
    assert "nothing was sent" in run("erase", path, "--id", ids[0], "--timestamp", authority.url).stderr
    erase()
    assert authority.queries == []
    assert not timestamps.timestamp_file(file).exists()


def test_the_store_keeps_a_later_timestamp_and_saves_it_with_the_receipt(run, erase, authority, path, tmp_path):
    number = json.loads(erase("--json").stdout)["erasure"]
    run("receipts", path, number, "--timestamp", authority.url)
    run("receipts", path, number, "--receipt", tmp_path / "again.json")
    assert len(authority.queries) == 1
    assert checked(tmp_path / "again.json", authority.root).passed


def test_a_check_says_what_it_did_not_check(run, erase, authority, file, tmp_path):
    erase()
    assert checked(file, None) == (None, checked(file, authority.root).text)
    assert checked(file, authority.root).passed is False
    run("timestamp", file, authority.url)
    file.write_text(json.dumps(json.loads(file.read_text()), indent=7, sort_keys=True))
    passed, text = checked(file, None)
    assert (passed, "Who signed it was NOT checked" in text) == (None, True)
    passed, text = checked(file, authority.root)
    assert (passed, "revoked was not checked" in text) == (True, True)
    make_root(tmp_path / "other.pem")
    assert checked(file, tmp_path / "other.pem").passed is False
    file.write_text(json.dumps({**json.loads(file.read_text()), "reference": "DSR-8"}))
    assert checked(file, None) == (False, "The timestamp is NOT valid: receipt.json.tsr is for another receipt.")


def test_checking_a_receipt_checks_its_timestamp(run, erase, authority, file, path, tmp_path):
    erase("--timestamp", authority.url)
    (key := tmp_path / "public.pem").write_text(run("key", "public", path).stdout)
    make_root(other := tmp_path / "other.pem")
    check = ("check-receipt", file, "--key", key)
    assert "NOT checked" in run(*check).stdout
    assert "The timestamp is valid" in run(*check, "--certificate", authority.root).stdout
    assert "The timestamp is NOT valid" in run(*check, "--certificate", other, status=1).stdout
    assert "not an X.509 certificate" in run(*check, "--certificate", key, status=2).stderr
    rows = json.loads(run("audit", "report", path, "--json").stdout)
    assert [row["timestamp"].endswith(" UTC") for row in rows if row["section"] == "erasure"] == [True]


def test_no_damage_to_a_timestamp_crashes_the_check_or_passes_with_another_time(erase, authority, file):
    erase("--timestamp", authority.url)
    stamp, good, chance = timestamps.timestamp_file(file), checked(file, authority.root), random.Random(3)
    whole = stamp.read_bytes()
    for place in range(len(whole)):
        stamp.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << chance.randrange(8)]) + whole[place + 1 :])
        result = checked(file, authority.root)
        assert result.passed is False or result == good


def _flipped(query, place):
    return query[:place] + bytes([query[place] ^ 1]) + query[place + 1 :]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda server, query: (200, server.reply(_flipped(query, len(query) - 4))), "wrong nonce"),
        (lambda server, query: (200, server.reply(_flipped(query, 30))), "another hash"),
        (lambda server, query: (200, server.reply(query, "sha512")), "refusal: Message digest algorithm is not"),
        (lambda server, query: server.over.wait() and None, "did not finish answering"),
        (lambda server, query: (307, b""), "Redirects are not followed"),
        (lambda server, query: (200, b"<html>"), "not an RFC 3161 timestamp"),
        (lambda server, query: (200, bytes(200_000)), "larger than the limit"),
        (lambda server, query: None, "broke off"),
    ],
)
def test_a_failing_authority_costs_only_the_timestamp(run, erase, authority, file, path, monkeypatch, answer, cause):
    monkeypatch.setattr(timestamps, "TIMEOUT", 1.0 if "finish" in cause else 60.0)
    saved_by_then = []

    def answering(query):
        saved_by_then.append(read_receipt(file).complete)
        return answer(authority, query)

    authority.answer = answering
    result = erase("--timestamp", authority.url, status=1)
    assert cause in result.stderr
    assert "The erasure is complete." in result.stdout
    assert saved_by_then == [True]
    assert not timestamps.timestamp_file(file).exists()
    assert len(json.loads(run("receipts", path, "--json").stdout)) == 1


@pytest.mark.parametrize("url", ["", "tsa.example", "file:///tmp/x", "http://me:secret@127.0.0.1/"])
def test_a_bad_url_is_refused_before_anything_is_erased(run, erase, path, url):
    assert "timestamp authority's URL" in erase("--timestamp", url, status=2).stderr
    assert json.loads(run("receipts", path, "--json").stdout) == []


def test_another_products_receipt_is_timestamped_beside_its_file(run, authority, tmp_path, file):
    graph = tmp_path / "graph" / "memory.jsonl"
    graph.parent.mkdir()
    graph.write_text('{"type":"entity","name":"Ana Ruiz","entityType":"person","observations":["Likes tea"]}\n')
    erase = ("erase", graph, "--subject", "Ana Ruiz", "--yes", "--timestamp", authority.url)
    assert "Add --receipt" in run(*erase, status=2).stderr
    run(*erase, "--receipt", file)
    assert checked(file, authority.root).passed
