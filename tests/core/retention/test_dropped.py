"""A sweep scrubs the words of what agents have deleted."""

import pytest

from ebbing.entries.store import EntryStore
from ebbing.storage.sqlite import scrub
from support.files import files_holding

WORD = "xylophonequartz"


def drop_a_message(agent):
    with agent.run("Settle") as run:
        run.remember(f"The code is {WORD}", kind="working")


def delete_an_item(agent):
    entries = EntryStore(agent, "test")
    for value in (WORD, "another"):
        entries.put(("code",), {"code": value})
    entries.delete([("code",)])


@pytest.mark.parametrize("delete", [drop_a_message, delete_an_item])
def test_a_sweep_with_nothing_to_take_scrubs_them_once(tmp_path, store, agent, delete, monkeypatch):
    for _ in range(2):
        delete(agent)
        assert files_holding(tmp_path, WORD)
        assert store.sweep().scrubbed
        assert not files_holding(tmp_path, WORD)
    monkeypatch.delattr(scrub.SqliteScrubber, "merge_index")
    assert store.sweep().scrubbed
    assert store.verify().ok
