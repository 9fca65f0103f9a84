import json

import pytest

from support.files import contents, sample, sql


def test_demo_writes_a_store_that_verifies(run, path):
    assert "Wrote 50 memories" in run("demo", path, "--memories", 50, "--seed", 3).stdout
    assert run("verify", path).stdout.startswith("Verified: 50 memories")


@pytest.mark.parametrize("spelling", ["team.ebbing", "~/team.ebbing"])
def test_demo_never_touches_an_existing_store(run, tmp_path, ids, monkeypatch, spelling):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    before = contents(tmp_path)
    assert "already exists" in run("demo", spelling, "--memories", 1, status=2).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("name", "count"), [("langgraph_sqlite", 17), ("mcp_server_memory", 21)])
def test_import_creates_the_store_and_a_repeat_adds_nothing(run, tmp_path, path, name, count):
    command = ("import", path, sample(name, tmp_path), "--scope", "acme")
    assert f"Imported {count} memories" in run(*command).stdout
    assert f"; {count} already there" in run(*command).stdout
    assert [memory["scope"] for memory in json.loads(run("list", path, "--json").stdout)] == ["acme"] * count


@pytest.mark.parametrize("fault", ["missing", "empty", "truncated", "damaged", "garbled", "text", "other database"])
def test_importing_a_bad_file_creates_no_store(run, tmp_path, path, fault):
    source = sample("langgraph_sqlite", tmp_path)
    whole = source.read_bytes()
    {
        "missing": source.unlink,
        "empty": lambda: source.write_bytes(b""),
        "truncated": lambda: source.write_bytes(whole[:9000]),
        "damaged": lambda: source.write_bytes(whole[:8192] + b"\x55" * (len(whole) - 8192)),
        "garbled": lambda: source.write_bytes(whole.replace(b"TABLE store", b"\x90ABLE store")),
        "text": lambda: source.write_text("name,age\nBen,40\n"),
        "other database": lambda: sql(source, "DROP TABLE store"),
    }[fault]()
    before = contents(tmp_path)
    assert run("import", path, source, status=2).stderr.startswith(f"Error: {source} ")
    assert contents(tmp_path) == before
