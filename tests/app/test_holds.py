import json
from contextlib import closing

import pytest

from ebbing import Store
from ebbing.engine.engine import Engine
from ebbing.erasure import pipeline
from ebbing.erasure.selector import Selector

MARIA = ("--subject", "Maria Kowalska")
TERMS = ("--ground", "legal-claims", "--owner", "Legal", "--review", "2099-01-01")


def write(path, text):
    with Store.open(path) as store:
        return store.agent("acme").remember(text).id


def test_a_hold_names_its_person_shows_the_held_wording_and_asks_about_possible_mentions(run, path):
    held, possible = write(path, "Maria Kowalska was overcharged"), write(path, "Maria's daughter called")
    run("request", "add", path, "access", "Maria Kowalska", "--reference", "R-7")
    placed = run("hold", "place", path, *MARIA, *TERMS).stdout
    assert "It is about Maria Kowalska, for request R-7." in placed
    assert possible in placed
    (order,) = json.loads(run("hold", "list", path, "--json").stdout)
    assert (order["names"], order["request"], order["undecided"]) == (["Maria Kowalska"], "R-7", 1)
    with Store.open(path) as store:
        store.agent("acme").revise(held, "Nothing happened")
    assert "Maria Kowalska was overcharged" in run("hold", "show", path, order["number"]).stdout
    run("hold", "amend", path, order["number"], status=2)
    assert "covers 2 memories" in run("hold", "amend", path, order["number"], "--take", possible).stdout
    shown = json.loads(run("hold", "show", path, order["number"], "--json").stdout)
    assert ([memory["change"] for memory in shown["memories"]], shown["possible"]) == (["reworded", None], [])


def test_the_officer_is_told_of_new_memories_about_an_erased_person(run, path):
    write(path, "Maria Kowalska has asthma")
    run("erase", path, *MARIA, "--yes")
    assert "who was erased" not in run("request", "list", path).stderr
    back = write(path, "Maria Kowalska lives at 4 Elm Street")
    assert "1 new memory names someone who was erased" in run("request", "list", path).stderr
    assert [row["id"] for row in json.loads(run("erased", path, "--json", status=1).stdout)] == [back]
    assert "Nothing new" in run("erased", path, "--dismiss", back).stdout


def test_the_preview_lists_a_source_and_takes_its_id(run, path):
    with Store.open(path) as store:
        store.set_source_version("acme", "ROTA", "1", text="Monday: Maria Kowalska and Tom")
    assert "leaves Monday: [redacted] and Tom" in run("erase", path, *MARIA).stdout
    (entry,) = json.loads(run("erase", path, *MARIA, "--spare", "source:1", "--json").stdout)["entries"]
    assert (entry["id"], entry["fate"], entry["after"]) == ("source:1", "spared", entry["text"])


@pytest.mark.parametrize("command", ["restore", "replay"])
def test_a_backup_s_unfinished_erasure_is_not_called_complete(run, tmp_path, path, command):
    write(path, "Maria Kowalska has asthma")
    with closing(Engine.open(path)) as engine:
        pipeline.delete(engine, "dana", Selector.of(subject="Maria Kowalska"), "")
        engine.database.copy_to(copy := tmp_path / "copy.ebbing")
    run("backup", path, backup := tmp_path / "backup.ebbing")
    run("erase", path, "--finish")
    if command == "restore":
        said = json.loads(run("restore", path, backup, "--yes", "--json").stdout)
        assert (said["status"], said["erasures"]) == ("restored", "unsearched")
    else:
        said = json.loads(run("replay", copy, "--yes", "--json", status=1).stdout)
        assert said["status"] == "unsearched"
    assert "unsearched" in said["summary"]
