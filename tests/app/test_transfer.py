import json
import shlex

import pytest

from ebbing import Store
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


def test_import_names_what_the_gate_touched_and_ends_with_the_code_to_use(run, tmp_path, path):
    (folder := tmp_path / "memories").mkdir()
    (folder / "card.md").write_text("Card 4111 1111 1111 1111")
    said = run("import", path, folder).stdout.splitlines()
    assert (said[0].split(" in ")[0], said[-1]) == ("card.md: Masked (card)", "tool = EbbingMemoryTool(agent)")
    report = json.loads(run("import", path, folder, "--scope", "other", "--json").stdout)
    assert ([row["where"] for row in report["notices"]], "agent('other')" in report["code"]) == (["card.md"], True)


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
    assert run("import", path, source, status=2).stderr.startswith(f"Error: {source}")
    assert contents(tmp_path) == before


@pytest.fixture
def table(tmp_path):
    (file := tmp_path / "notes.csv").write_text("Note;Who;Created\nLikes tea a lot;Ana;03/04/2026\n;Ben;04/04/2026\n")
    return file


def test_an_ambiguous_table_makes_no_store_and_names_the_option(run, path, table):
    assert "--day-first" in run("import", path, table, status=2).stderr
    assert not path.exists()


def test_options_correct_a_table_and_json_lists_what_was_skipped(run, path, table):
    options = ("--month-first", "--column", "owner=who", "--owners-as-scopes", "--json")
    report = json.loads(run("import", path, table, *options).stdout)
    assert (report["added"], [row["where"] for row in report["skipped"]]) == (1, ["line 3"])
    (memory,) = json.loads(run("list", path, "--json").stdout)
    assert (memory["scope"], memory["created"]) == ("Ana", "2026-03-04T00:00:00Z")
    assert "ROLE" in run("list", table, "--column", "colour=Who", status=2).stderr


def test_another_products_store_is_listed_and_examined_without_importing_it(run, tmp_path):
    source = sample("mcp_server_memory", tmp_path)
    result = run("list", source, "--json")
    assert {(m["integrity"], m["created"]) for m in json.loads(result.stdout)} == {("unsigned", None)}
    assert "Skipped line 4" in result.stderr
    assert json.loads(run("health", source, "--json").stdout)["checks"]["personal_data"]["count"] == 3
    assert "Personal data: 3" in run("health", source).stdout


def test_an_export_moves_to_a_store_that_has_enrolled_its_key(run, path, tmp_path, ids):
    file, pem, new = tmp_path / "old.jsonl", tmp_path / "old.pem", tmp_path / "new.ebbing"
    assert "signed" in run("export", path, file).stdout
    pem.write_text(run("key", "public", path).stdout)
    Store.open(new).close()
    run("key", "enrol", new, pem, tmp_path / "admission.json", "--name", "Old store", "--role", "review")
    run("import", new, file)
    listed = [run("list", store, "--json", "--at", "2100-01-01").stdout for store in (path, new)]
    assert listed[0] == listed[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["all.txt"], ".jsonl"), (["missing/all.csv"], "does not exist"), (["all.csv", "--scope", "nobody"], "no scope")],
)
def test_a_refused_export_writes_nothing(run, path, tmp_path, ids, arguments, cause):
    before = set(tmp_path.iterdir())
    assert cause in run("export", path, tmp_path / arguments[0], *arguments[1:], status=2).stderr
    assert set(tmp_path.iterdir()) == before


def test_import_makes_no_store_inside_its_source(run, tmp_path):
    (folder := tmp_path / "memories").mkdir()
    (folder / "tea.md").write_text("Likes tea")
    assert "part of the store" in run("import", folder / "new.ebbing", folder, status=2).stderr
    assert [file.name for file in folder.iterdir()] == ["tea.md"]


def test_the_command_that_opens_the_demo_can_be_pasted(run, tmp_path):
    store = tmp_path / "my demo.ebbing"
    command = run("demo", store, "--memories", "1").stdout.partition("Open it with: ")[2]
    assert shlex.split(command) == ["ebbing", str(store)]
