import threading
import time

import numpy as np
import pytest

from ebbing import EbbingError, Store
from ebbing.embedding.embedder import dots
from ebbing.recall.ranking import rank
from support.embedders import WordEmbedder
from support.files import contents, sql
from support.stores import recalled


@pytest.fixture
def model():
    return WordEmbedder()


@pytest.fixture
def store(home, path, clock, model):
    with Store.open(path, clock=clock, embedder=model) as opened:
        yield opened


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def fill(path, count):
    with Store.open(path) as store, store._engine.write():
        return [store.agent("acme").remember(f"Invoices number{number}").id for number in range(count)]


def test_meaning_finds_other_words_and_an_unrelated_query_nothing(store, agent):
    note = agent.remember("Invoices by post")
    agent.remember("The vehicle is blue")
    store.embed()
    (hit,) = agent.recall("bills mail")
    assert (hit.id, hit.parts.words, hit.parts.meaning) == (note.id, 0, 1)
    assert agent.recall("zebra crossing") == []


def test_a_near_miss_in_meaning_is_explained(path, clock):
    def model(texts):
        return [[0.27, 0.963] if text == "query" else [1, 0] for text in texts]

    with Store.open(path, clock=clock, embedder=model) as store:
        store.agent("acme").remember("Note")
        store.embed()
        with store._engine.read() as tx:
            (miss,) = rank(tx, "acme", "query", 5, explain=True).passed_over
    assert miss.reason == "It shares no word with the query, and is 27% alike in meaning; 30% is needed."


def test_keywords_work_while_embedding_catches_up_in_the_background(path):
    ids, free = fill(path, 3), threading.Event()
    with Store.open(path, embedder=lambda texts: free.wait(30) and WordEmbedder()(texts)) as store:
        agent = store.agent("acme")
        assert recalled(agent, "number1") == [ids[1]]
        assert recalled(agent, "bills") == []
        free.set()
        eventually(lambda: len(recalled(agent, "bills")) == 3)
        fill(path, 1)  # as another process would
        eventually(lambda: len(recalled(agent, "bills")) == 4)
    assert [thread for thread in threading.enumerate() if thread.name == "ebbing-embed"] == []


def test_another_model_gets_a_message_keywords_and_a_way_to_embed_again_that_resumes(path, caplog):
    ids = fill(path, 150)
    with Store.open(path, embedder=WordEmbedder()) as store:
        store.embed()

    class Flaky(WordEmbedder):
        def __call__(self, texts):
            if len(self.seen) > 60:
                raise ConnectionError(texts[0])
            return super().__call__(texts)

    with Store.open(path, embedder=Flaky(seed=1)) as store:
        assert recalled(store.agent("acme"), "bills number7") == [ids[7]]
        assert "made by the model WordEmbedder, not by Flaky. store.embed(replace=True)" in caplog.text
        assert store.embedding_status().problem in caplog.text
        with pytest.raises(EbbingError, match="replace=True"):
            store.embed()
        with pytest.raises(EbbingError, match=r"^The embedder Flaky failed with ConnectionError\.$"):
            store.embed(replace=True)
    with Store.open(path, embedder=(second := WordEmbedder(seed=1))) as store:
        store.embed(replace=True)
        assert len([text for text in second.seen if text.startswith("Invoices")]) == 150 - 64
        assert store.embedding_status().summary == "150 of 150 memories embedded with Flaky."
        assert len(recalled(store.agent("acme"), "bills")) == 100
    assert sql(path, "SELECT DISTINCT model FROM vectors") == sql(path, "SELECT number FROM embedding_model")


def test_without_its_embedder_a_store_goes_by_keywords_and_says_so(path, clock, store, agent, caplog):
    note = agent.remember("Invoices by post")
    store.embed()
    with Store.open(path, clock=clock) as plain:
        assert [recalled(plain.agent("acme"), query) for query in ("bills", "invoices")] == [[], [note.id]]
    assert caplog.text.count("only a program that passes it to Store.open") == 1


def test_a_function_of_one_text_plugs_in_too(path):
    (id_,) = fill(path, 1)
    with Store.open(path, embedder=lambda text: WordEmbedder().vector(text).tolist()) as store:
        store.embed()
        assert recalled(store.agent("acme"), "bills") == [id_]


@pytest.mark.parametrize(
    "answer", [None, [], "words", [[1, 2]], [[1, 2], [1]], [[float("nan"), 1]] * 2, [[1] * 9_000] * 2]
)
def test_a_bad_embedder_is_named_and_costs_no_recall(path, answer):
    (id_,) = fill(path, 1)
    with Store.open(path, embedder=lambda texts: answer if isinstance(texts, list) else None) as store:
        with pytest.raises(EbbingError, match="The embedder <lambda>"):
            store.embed()
        assert recalled(store.agent("acme"), "invoices") == [id_]


def test_what_is_not_a_function_is_refused_before_a_store_is_made(path):
    with pytest.raises(EbbingError, match="must be a function"):
        Store.open(path, embedder="all-MiniLM-L6-v2")
    assert not path.exists()


def test_the_built_in_model_is_not_downloaded_unasked(path, home):
    with Store.open(path) as store, pytest.raises(EbbingError, match=r"download=True|`embed` extra"):
        store.embed()
    assert not (home / "models").exists()


def test_a_vector_of_an_earlier_revision_is_not_used(path, clock, store, agent):
    note = agent.remember("Invoices by post")
    store.embed()
    assert recalled(agent, "bills") == [note.id]
    store._engine.recall_cache.embeddings.background.close()
    agent.revise(note.id, "The vehicle is blue")
    assert (recalled(agent, "bills"), store.embedding_status().waiting) == ([], 1)
    store.embed()
    assert (recalled(agent, "bills"), recalled(agent, "car")) == ([], [note.id])


def test_a_restricted_memory_goes_to_no_model(path, model):
    with Store.open(path) as plain:
        note = plain.agent("acme").remember("Invoices by post")
        restriction = plain.reviewer("dana").restrict(id=note.id)
    with Store.open(path, embedder=model) as store:
        store.embed()
        assert note.text not in model.seen
        store.reviewer("dana").release(restriction)
        store.embed()
        assert note.text in model.seen


def test_forged_vectors_admit_nothing(path, clock, store, agent, model):
    wanted = agent.remember("Invoices by post")
    store.agent("globex").remember("Their secret"), agent.remember("Unconfirmed", kind="fact")
    agent.remember("To be altered"), agent.remember("Cut short")
    store.embed()
    sql(path, "UPDATE vectors SET vector = iif(memory = 5, x'01', (SELECT vector FROM vectors WHERE memory = 1))")
    sql(path, "UPDATE revisions SET text = 'Altered' WHERE memory = 4")
    sql(path, "UPDATE memories SET scope = (SELECT scope FROM memories WHERE number = 1)")
    with Store.open(path, clock=clock, embedder=model) as fresh:
        assert recalled(fresh.agent("acme"), "bills") == [wanted.id]


def test_an_erasure_elsewhere_takes_the_vector_from_the_file_and_from_memory(tmp_path, path, clock, store, agent):
    note = agent.remember("Invoices by post")
    store.embed()
    assert recalled(agent, "bills") == [note.id]
    ((vector,),) = sql(path, "SELECT vector FROM vectors")
    with Store.open(path, clock=clock) as other:
        other.reviewer("dana").erase(id=note.id)
    eventually(lambda: not store._engine.recall_cache._scopes)
    assert recalled(agent, "bills") == []
    assert not any(vector[:32] in raw for raw in contents(tmp_path).values())


def test_a_text_that_the_model_refuses_holds_up_no_other(path):
    fill(path, 70)

    def model(texts):
        if "Invoices number69" in texts:
            raise ValueError
        return WordEmbedder()(texts)

    with Store.open(path, embedder=model) as store:
        with pytest.raises(EbbingError, match="failed with ValueError"):
            store.embed()
        assert store.embedding_status().summary == "69 of 70 memories embedded with model."


def test_a_memory_erased_while_the_model_works_gets_no_vector(path):
    (id_,) = fill(path, 1)

    def model(texts):
        if texts[0].startswith("Invoices"):
            with Store.open(path) as other:
                other.reviewer("dana").erase(id=id_)
        return WordEmbedder()(texts)

    with Store.open(path, embedder=model) as store:
        store.embed()
        assert store.memories() == []
    assert sql(path, "SELECT * FROM vectors") == []


def test_what_changes_while_the_model_works_is_not_embedded_as_it_was(path):
    ids, seen = fill(path, 70), []

    def model(texts):
        seen.extend(texts)
        if "Invoices number69" in texts:
            with Store.open(path) as other:
                other.reviewer("dana").restrict(id=ids[0])
                other.agent("acme").revise(ids[69], "The vehicle is blue")
        return WordEmbedder()(texts)

    with Store.open(path, embedder=model) as store:
        store.embed()
        store.embed()
        assert "Invoices number0" not in seen
        assert recalled(store.agent("acme"), "car") == [ids[69]]


@pytest.mark.parametrize(("rows", "size"), [(1, 2), (2, 2), (3, 33), (500, 384), (2, 8_192)])
def test_products_of_byte_vectors_are_exact(rows, size):
    vectors = np.random.default_rng(0).integers(-127, 128, (rows, size), np.int8)
    assert dots(vectors[0], vectors) == pytest.approx(vectors.astype(np.int64) @ vectors[0].astype(np.int64))
