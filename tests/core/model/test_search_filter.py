import pytest

from ebbing import EbbingError
from ebbing.model.search_filter import SearchFilter, SearchTerm
from ebbing.queries.frame import ViewFilter
from ebbing.queries.inspector import Inspector


def test_each_term_selects_what_it_says(engine, store, agent, clock):
    first = agent.remember("Invoices by post", importance=0.95, origin="trusted", subjects=["Ana Ruiz"], run="r1")
    agent.remember("Meet at the café", importance=0.2, request="CR-1")
    store.agent("acme", "intake").remember("Invoice rule", kind="lesson", importance=0.5, pins={"REQ": "1"})
    agent.recall("post")
    clock.advance(days=5)
    expected = {
        "": [1, 2, 3],
        "invoice": [1, 3],
        "voice": [],
        "CAFE meet": [2],
        "invoice tier:semantic": [1],
        "kind:lesson": [3],
        "layer:short": [2, 3],
        "Status:Pending,faded": [3],
        "origin:trusted": [1],
        "is:kept": [1],
        "strength<20%": [2],
        "importance>=.5": [1, 3],
        "fades<7": [2],
        "fades<5": [],
        "recalls>0": [1],
        f"id:{first.id}": [1],
        "id:nonsense": [],
        'subject:"ana ruiz"': [1],
        "request:CR-1": [2],
        "run:r1": [1],
        "writer:intake": [3],
        "source:REQ": [3],
    }
    frames = {query: Inspector(engine).frame(ViewFilter(filter=SearchFilter.parse(query))) for query in expected}
    assert {query: frame.snapshot.timeline.numbers[frame.shown].tolist() for query, frame in frames.items()} == expected


@pytest.mark.parametrize("query", ["tier:gold", "strength:0.2", "strength<nan", "fades<soon", "kind<3", "a " * 33])
def test_a_bad_filter_is_explained(query):
    with pytest.raises(EbbingError, match=r"takes|as in|up to"):
        SearchFilter.parse(query)


@pytest.mark.parametrize("value", ["plain", "two words", 'a "quote"', '"'])
def test_a_filter_survives_being_written_out(value):
    written = SearchFilter(
        "see https://example.com", (SearchTerm("subject", ":", value), SearchTerm("strength", "<=", "0.2"))
    )
    assert SearchFilter.parse(str(written)) == written
