import json

from ebbing import Store
from support.embedders import WordEmbedder
from support.files import sql


def test_recall_shows_score_parts_and_the_block_and_leaves_no_trace(run, path, ids):
    shown = json.loads(run("recall", path, 'invoices" OR', "--scope", "acme", "--json").stdout)
    assert [(hit["id"], hit["parts"]["words"]) for hit in shown["hits"]] == [(ids[0], shown["hits"][0]["relevance"])]
    assert [entry["reason"] for entry in shown["withheld"]] == ["No person has confirmed it."]
    assert "= words " in run("recall", path, "invoices", "--scope", "acme").stdout
    block = run("recall", path, "invoices", "--scope", "acme", "--context").stdout
    with Store.open(path) as store:
        assert (store.get(ids[0]).recalls, sql(path, "SELECT * FROM recalls")) == (0, [])
        with store.agent("acme").run("invoices") as task:
            assert task.context(notes=True).splitlines()[1:-1] == block.splitlines()[1:-1] != []


def test_recalls_lists_the_log_as_text_and_narrows_it(run, path, ids):
    with Store.open(path) as store:
        store.agent("acme", "triage").recall("invoices")
        store.agent("globex").recall("parking \x1b[31m")
    printed = run("recalls", path).stdout
    assert "2 recalls in the log, of which 1 found nothing." in printed
    assert "1. Ana wants invoices by post" in printed
    assert "\x1b" not in printed
    for options, scope in (
        (["--empty"], "globex"),
        (["--limit", 1], "globex"),
        (["--id", ids[0]], "acme"),
        (["--containing", "triage"], "acme"),
        (["--scope", "acme"], "acme"),
    ):
        assert [entry["scope"] for entry in json.loads(run("recalls", path, "--json", *options).stdout)] == [scope]


def test_another_models_vectors_are_explained_and_not_replaced_unasked(run, path, ids, home):
    assert "No memory has been embedded" in run("embed", path, "--status").stdout
    with Store.open(path, embedder=WordEmbedder()) as store:
        store.embed()
    shown = run("recall", path, "invoices", "--scope", "acme", "--json")
    assert (len(json.loads(shown.stdout)["hits"]), "Ranked by keywords alone" in shown.stderr) == (1, True)
    assert "`ebbing embed --replace`" in run("embed", path, status=2).stderr
    assert json.loads(run("embed", path, "--status", "--json").stdout)["embedded"] == 3
    assert not (home / "models").exists()
