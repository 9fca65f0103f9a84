import json


def test_people_are_listed_merged_split_and_taken_back(run, path, ids):
    def names():
        return [[each["name"] for each in one["names"]] for one in json.loads(run("people", path, "--json").stdout)]

    assert run("people", path).stdout.splitlines()[1].split() == ["Ana", "1", "tag"]
    assert (
        "Merge 1: Ana and ana@example.com are one person."
        in run("people", "merge", path, "Ana", "ana@example.com").stdout
    )
    assert names() == [["Ana", "ana@example.com"]]
    run("people", "split", path, "Ana", "ana@example.com")
    assert names() == [["Ana"], ["ana@example.com"]]
    assert run("people", "undo", path, 2).stdout == "Split 2 is taken back.\n"
    assert names() == [["Ana", "ana@example.com"]]
    assert "No merge or split" in run("people", "undo", path, 2, status=2).stderr
    assert run("people", "list", path, "--name", "zed").stdout == "0 people.\n"


def test_a_table_is_listed_too(run, tmp_path):
    (table := tmp_path / "notes.csv").write_text("text\nMaria Kowalska has asthma\n")
    (person,) = json.loads(run("people", table, "--json").stdout)
    assert (person["name"], person["sensitivity"]) == ("Maria Kowalska", {"health": 1})
