import pytest
from PySide6.QtCore import Qt

from ebbing import Store
from ebbing.embedding import minilm
from ebbing.entries.store import EntryStore
from ebbing.retention.sweep import sweep
from support.embedders import WordEmbedder
from support.files import sql


def test_a_hit_has_its_parts_an_omission_its_reason_and_the_block_is_the_agents(agent, path, look):
    agent.remember("Refunds take <b>a week</b>", importance=0.5)
    agent.remember("Refunds are free", kind="fact")
    user = look("Recall")
    page = user.view.query
    user.search("refunds take")
    assert page.why.title.text() == "Why it scores 1.10"
    assert [page.why.bars.lines[name][2].text() for name in ("words", "meaning", "strength")] == ["1.00", "–", "0.10"]
    user.click_row(page.withheld, "Refunds are free")
    assert page.why.reason.text() == "No person has confirmed it."
    assert sql(path, "SELECT * FROM recalls") == []
    shown = page.context.block.toPlainText()
    with agent.run("refunds take") as run:
        assert run.context(notes=True).splitlines()[1:-1] == shown.splitlines()[1:-1] != []
    page.context.notes.setChecked(False)
    user.wait()
    assert "a week" not in page.context.block.toPlainText()


@pytest.mark.slow
def test_the_log_follows_agents_and_an_erasure_clears_both_pages(agent, reviewer, look):
    note = agent.remember("The code is marzipan")
    agent.remember("Something else")
    agent.recall("marzipan")
    user = look("Recall")
    log = user.view.log
    user.click(user.view.tabs[1])
    assert user.column(log.given) == ["The code is marzipan"]
    agent.recall("parking")
    user.until(lambda: len(log.table.rows.keys) == 2)
    assert user.column(log.table, "Query") == ["parking", "marzipan"]
    assert (log.chart.answered.tolist(), log.chart.empty.tolist()) == ([1], [1])
    user.click(log.again)
    assert user.column(user.view.hits) == ["The code is marzipan"]
    user.search("code")
    reviewer.erase(id=note.id)
    user.until(lambda: "marzipan" not in user.all_text())


def test_the_log_shows_reads_by_key_and_why_one_missed(agent, look):
    entries = EntryStore(agent, "test")
    entries.put(("users", "ana", "drink"), {"text": "tea"})
    for user in ("ana", "anna"):
        entries.read(("users", user, "drink"))
    user = look("Recall")
    log = user.view.log
    user.click(user.view.tabs[1])
    assert user.column(log.table, "Query") == ["Key: users/anna/drink", "Key: users/ana/drink"]
    assert "Nothing is stored under that namespace" in user.all_text()
    user.qtbot.keyClick(log.table, Qt.Key.Key_Down)
    user.wait()
    assert user.column(log.given) == ["tea"]
    assert (log.bars.isVisible(), log.again.isVisible()) == (False, False)


def test_another_models_vectors_are_named_and_embedding_again_is_offered(agent, path, clock, look):
    agent.remember("Invoices by post")
    with Store.open(path, clock=clock, embedder=WordEmbedder()) as other:
        other.embed()
    user = look("Recall")
    user.search("invoices")
    assert user.column(user.view.hits) == ["Invoices by post"]
    assert "made by the model WordEmbedder" in user.view.embedding.state.text()
    user.click(user.view.embedding.offer)
    assert "discards the vectors of WordEmbedder" in user.all_text()
    user.click(user.dialog.no)
    assert not minilm.is_installed()


def test_the_graph_shows_associates_and_swept_ancestors(store, agent, clock, look):
    root = agent.remember("The root", importance=0.9)
    passing = agent.remember("A passing remark", importance=0.1, derived_from=[root.id])
    agent.remember("Trip: passport", importance=0.9, derived_from=[passing.id])
    agent.remember("Trip: adapter", importance=0.9)
    clock.advance(days=60)
    sweep(store._engine)
    agent.recall("trip")
    user = look("Provenance")
    user.click_row(user.view.table, "Trip: passport")
    graph = user.view.graph
    assert sorted(item.node.title for item in graph.nodes.values()) == ["Swept", "The root", "Trip: passport"]
    assert [item.node.title for item in graph.associates] == ["Trip: adapter"]


@pytest.mark.peers
def test_the_model_is_downloaded_on_a_yes_and_then_used(agent, look):
    pytest.importorskip("tokenizers")
    agent.remember("My automobile broke down")
    user = look("Recall")
    user.search("car")
    assert user.column(user.view.hits) == []
    user.click(user.view.embedding.offer)
    user.click(user.dialog.yes)
    user.until(lambda: user.view.embedding.state.text() == "1 of 1 memory embedded with all-MiniLM-L6-v2.")
    assert user.column(user.view.hits) == ["My automobile broke down"]
