"""Fuzzing the parsers with damaged input: each refuses it with an EbbingError, or reads what it says."""

import base64
import json
import random
import re
from contextlib import suppress
from datetime import date

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from ebbing import EbbingError
from ebbing.erasure.receipt import is_genuine, read_public_key, read_receipt
from ebbing.model import search_filter
from ebbing.privacy.request_lists import read_requests
from ebbing.queries.frame import ViewFilter
from ebbing.queries.inspector import Inspector
from ebbing.signing.key_file import KeyFile
from faults.form import SEED, counts, times
from support.exports import fill
from support.files import SAMPLES
from support.importing import imported
from support.stores import opened

pytestmark = pytest.mark.slow
_SPLICES = (
    b'"',
    b",",
    b";",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"\\",
    b"\\ud800",
    b"[" * 2_000,
    b"9" * 5_000,
    b"\xef\xbb\xbf",
)
_ODD = (None, True, -1, 2**70, 1e308, float("nan"), "", " ", "\ud800", "\0", "0000-00-00", "9999-12-31T23:59:59-23:00")
_ODD += ([], {}, [[]], [None], {"a": {}}, "x" * 5_000)
TABLE = b"""reference,type,name,email,received,text,created,importance
R-1,erasure,"Ruiz, Ana",ana@example.com,2026-01-05,Wants invoices by post,2026-01-05T09:00:00Z,0.5
R-2,access,Zo\xc3\xab,+44 20 7946 0958,25/01/2026,"Says ""no"" twice",1767603600,1
"""


def mutated(raw, chance):
    """Half of the time, JSON stays well formed and one of its values turns odd."""
    if chance.random() < 0.5:
        for parts in ([raw], raw.splitlines()):
            with suppress(ValueError):
                values, place = [json.loads(part) for part in parts], chance.randrange(len(parts))
                values[place] = _with_an_odd_value(values[place], chance)
                return "\n".join(map(json.dumps, values)).encode()
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(raw) + 1)
        end = chance.choice((start, start, start + 1, start + chance.randrange(40), len(raw)))
        raw = raw[:start] + chance.choice((b"", chance.randbytes(1), raw[start:end] * 2, *_SPLICES)) + raw[end:]
    return raw


def _with_an_odd_value(value, chance):
    if not (value and isinstance(value, dict | list)) or chance.random() < 0.1:
        return chance.choice(_ODD)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = _with_an_odd_value(value[key], chance)
    return value


def fuzz(kind, raw, file, read, rounds):
    chance = random.Random(f"{SEED} {file.name}")
    file.write_bytes(raw)
    read(file)
    for _ in range(rounds):
        file.write_bytes(mutated(raw, chance))  # after a failure, the file holds the input
        with suppress(EbbingError):
            read(file)
        counts[f"fuzzed {kind}"] += 1


def test_filters(path, clock):
    keys = st.sampled_from([*search_filter.CHOICES, *search_filter.FREE_TEXT, *search_filter.NUMERIC, "http"])
    values = st.text(st.characters(), max_size=8) | st.sampled_from(
        ['"a b"', '""', "0.5", "9" * 400, "5%", "active", "%"]
    )
    terms = st.tuples(keys, st.sampled_from([":", "<", ">=", "::"]), values).map("".join)
    with opened(path, clock) as (engine, store):
        fill(store, clock)
        inspector = Inspector(engine)

        @seed(SEED)
        @settings(max_examples=times(300, 5_000), deadline=None, database=None, suppress_health_check=list(HealthCheck))
        @given(st.lists(terms | values, max_size=4).map(" ".join))
        def search(query):
            counts["fuzzed filters"] += 1
            with suppress(EbbingError):
                inspector.frame(ViewFilter(filter=search_filter.SearchFilter.parse(query)))

        search()


@seed(SEED)
@settings(max_examples=times(300, 5_000), deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(search_filter.FREE_TEXT), st.text(min_size=1, max_size=8)), max_size=4))
def test_a_filter_reads_back_as_it_was_written(pairs):
    written = search_filter.SearchFilter("green tea", tuple(search_filter.SearchTerm(k, ":", v) for k, v in pairs))
    assert search_filter.SearchFilter.parse(str(written)) == written


@pytest.mark.parametrize(
    "sample",
    [
        "table.csv",
        "export_1/export.jsonl",
        "mcp_server_memory/memory.jsonl",
        "mem0_export/get_all.json",
        "decay_memory_json/decay_memory/memories.json",
        "langgraph_sqlite/store.db",
    ],
)
def test_imports(tmp_path, path, clock, sample):
    raw = TABLE.replace(b"25/01/2026", b"2026-01-25") if sample == "table.csv" else (SAMPLES / sample).read_bytes()
    with opened(path, clock) as (engine, store):

        def check(file):
            before = {memory.id for memory in store.memories()}
            imported(engine, file)
            added = [memory for memory in store.memories() if memory.id not in before]
            assert [m.text for m in added if m.kind != "relation" and not is_in(m.text, file.read_bytes())] == []

        fuzz("imports", raw, tmp_path / sample.split("/")[-1], check, times(40, 500))
        assert store.verify().ok
        assert store.memories()


def is_in(text, raw):
    """Whether a file has each of the text's words in ASCII, which no format spells in another way."""
    words = [word for word in re.findall(r"[\w\ufffd]+", text) if word.isascii()]
    return all(word.lower().encode() in raw.lower() for word in words)


def test_lists_of_requests(tmp_path):
    (file := tmp_path / "list.csv").write_bytes(TABLE)
    sound = dict(zip(TABLE.splitlines()[1:], summaries(file), strict=True))

    def check(file):
        """A row that the damage missed is read as before."""
        found, (header, *rows) = summaries(file), file.read_bytes().splitlines()
        if header == TABLE.splitlines()[0]:
            assert [row for row in rows if row in sound and sound[row] not in found] == []

    fuzz("request lists", TABLE, file, check, times(300, 5_000))


def summaries(file):
    return [(r.reference, r.kind, r.names, r.received) for r in read_requests(file, date(2026, 3, 2)).requests]


def test_receipts(tmp_path):
    key, original = read_public_key(SAMPLES / "format_1" / "public.pem"), SAMPLES / "format_1" / "receipt.json"

    def check(file):
        receipt = read_receipt(file)
        said, signed = (json.dumps(each.document, sort_keys=True) for each in (receipt, read_receipt(original)))
        assert is_genuine(receipt, key) == (said == signed)

    fuzz("receipts", original.read_bytes(), tmp_path / "receipt.json", check, times(500, 10_000))


def test_key_files(tmp_path):
    def check_header(file):
        header, said = KeyFile.parse(file.read_bytes(), "it").header, json.loads(file.read_bytes())
        assert header[:3] == (said["kind"], str(said["store"]), str(said["holder"]))

    def check_key(file):
        key = read_public_key(file).public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        assert base64.b64encode(key).rstrip(b"=")[:-1] in b"".join(file.read_bytes().split())

    raw = (SAMPLES / "keys_1" / "recovery.json").read_bytes()
    fuzz("key files", raw, tmp_path / "keys.json", check_header, times(300, 5_000))
    raw = (SAMPLES / "format_1" / "public.pem").read_bytes()
    fuzz("key files", raw, tmp_path / "public.pem", check_key, times(100, 1_000))
