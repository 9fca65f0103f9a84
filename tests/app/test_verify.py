import json

from ebbing import Store
from support.files import sql


def test_verify_passes_a_clean_store(run, path, ids):
    assert run("verify", path).stdout == "Verified: 3 memories, 4 events and 1 decision.\n"
    report = json.loads(run("verify", path, "--json").stdout)
    assert (report["ok"], report["status"], report["problems"]) == (True, "verified", [])


def test_verify_names_a_removed_memory_and_exits_with_1(run, path, ids):
    sql(path, "DELETE FROM memories WHERE number = 3")
    assert f"Memory {ids[2]} is missing" in run("verify", path, status=1).stdout
    report = json.loads(run("verify", path, "--json", "--accept", status=1).stdout)
    assert [problem["id"] for problem in report["problems"]] == [ids[2]]


def test_a_rolled_back_store_fails_until_it_is_accepted(run, path, ids):
    earlier = path.read_bytes()
    with Store.open(path) as store:
        store.reviewer("dana").reject(ids[0])
    path.write_bytes(earlier)
    assert "--accept" in run("verify", path, status=1).stdout
    assert "--accept" in run("recall", path, "invoices", "--scope", "acme", status=1).stderr
    assert json.loads(run("verify", path, "--accept", "--json").stdout)["ok"]


def test_a_locked_keyring_is_unverifiable_and_exits_with_1(system_keyring, run, path, ids):
    system_keyring.locked = True
    assert json.loads(run("verify", path, "--json", status=1).stdout)["status"] == "unverifiable"
    for command in (("test", path), ("key", "public", path), ("erase", path, "--scope", "acme", "--yes")):
        assert "locked" in run(*command, status=1).stderr
