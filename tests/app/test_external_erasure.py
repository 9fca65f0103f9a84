import json

from support.files import contents
from support.in_place import MIRA, copy_of, put, words_left


def test_the_preview_lists_what_list_does_and_changes_nothing(run, tmp_path):
    store = copy_of("mem0", tmp_path)
    before = contents(store.folder)
    listed = {memory["id"]: memory for memory in json.loads(run("list", store.path, "--json").stdout)}

    preview = json.loads(run("erase", store.path, "--subject", MIRA, "--json").stdout)

    assert (preview["status"], preview["count"], len(preview["other_rows"])) == ("preview", 5, 8)
    for memory in preview["memories"]:
        assert memory.keys() == {*listed[memory["id"]], "why", "also_concerns"}
        assert (memory["text"], memory["subjects"]) == (listed[memory["id"]]["text"], [MIRA])
    assert "Add --yes" in run("erase", store.path, "--subject", MIRA).stdout
    assert contents(store.folder) == before


def test_the_preview_has_the_keys_of_an_ebbing_stores(run, tmp_path, path, ids):
    places = (path, copy_of("mcp_server_memory", tmp_path).path)
    ours, theirs = (json.loads(run("erase", place, "--subject", "Ana", "--json").stdout) for place in places)
    assert theirs.keys() - {"other_rows", "threads", "notes"} == ours.keys()


def test_possible_mentions_keep_the_erasure_incomplete_until_each_is_decided(run, tmp_path):
    store = copy_of("langgraph_sqlite", tmp_path)
    for key, text in enumerate(["Ana Ruiz keeps bees", "Ruiz has asthma", "Ana plays the oboe"]):
        put(store.path, f"team{key}", "note", {"text": text})
    erase = ("erase", store.path, "--subject", "Ana Ruiz")
    possible = {found["text"]: found["id"] for found in json.loads(run(*erase, "--json").stdout)["possible"]}
    assert possible.keys() == {"Ruiz has asthma", "Ana plays the oboe"}
    assert f"{possible['Ruiz has asthma']}  possible: " in run(*erase).stdout

    assert "2 undecided" in run(*erase, "--yes", status=1).stdout
    assert words_left(store.folder, "bees", "asthma") == ["asthma"]
    done = run(*erase, "--yes", "--json", "--take", possible["Ruiz has asthma"], "--spare-possible")

    assert json.loads(done.stdout)["possible"] == {"taken": 1, "spared": 1, "undecided": 0}
    assert words_left(store.folder, "asthma", "oboe") == ["oboe"]


def test_the_receipt_is_never_saved_over_the_store(run, tmp_path):
    file = copy_of("mcp_server_memory", tmp_path).path
    refusal = run("erase", file, "--subject", "Mira", "--yes", "--receipt", file, status=2).stderr
    assert "part of the store that is being read" in refusal


def test_the_receipt_is_checked_with_the_accounts_key(run, tmp_path):
    store, receipt, key = copy_of("langgraph_sqlite", tmp_path), tmp_path / "receipt.json", tmp_path / "public.pem"
    printed = run("erase", store.path, "--subject", "mira", "--yes", "--json", "--receipt", receipt).stdout
    key.write_text(run("key", "public", store.path).stdout)

    assert json.loads(printed) == json.loads(receipt.read_text())
    assert run("key", "public").stdout == key.read_text()
    assert "The signature is valid" in run("check-receipt", receipt, "--key", key).stdout
    assert words_left(tmp_path, "mira", "quokka") == []
    receipt.write_text(receipt.read_text().replace('"memories": 5', '"memories": 6'))
    run("check-receipt", receipt, "--key", key, status=1)


def test_an_incomplete_erasure_exits_with_1_and_bad_input_with_2(run, tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path / "none"))
    store = copy_of("mem0", tmp_path)
    (store.folder / "history.db").unlink()
    assert "INCOMPLETE" in run("erase", store.path, "--subject", MIRA, "--yes", status=1).stdout
    assert "Run the same erasure again" in run("erase", store.path, "--finish", status=2).stderr
    assert "no memory with the id" in run("erase", store.path, "--id", "0123456789abcdef", "--yes", status=2).stderr
