"""The footing that every adapter stands on. It needs no framework."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from ebbing import AlteredWriteError, EbbingError, Store
from ebbing.entries import reader
from ebbing.entries.store import EntryStore
from ebbing.queries.inspector import Inspector
from ebbing.service.recall import get_recalls, recall_history
from ebbing.service.stores import OpenStore
from ebbing.write.entry import random_label
from support.files import files_holding, sql
from support.frameworks import CARD, INJECTION, statuses

KEY = ("users", "ana", "taste")


@pytest.fixture
def entries(agent):
    return EntryStore(agent, "test")


def altered(entries, path, value):
    with pytest.raises(AlteredWriteError) as raised:
        entries.put(path, value)
    return raised.value


def text_at(entries, path=KEY):
    entry = entries.get(path)
    return entry and entry.value["text"]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"text": " tea\r\n", "n": 1.0, "big": 2**70, "none": None}, " tea\r\n"),
        ({"content": [{"type": "output_text", "text": "Hello"}]}, "Hello"),
        (
            {"name": "Ana", "home": {"city": "Lyon"}, "pets": ["cat", "dog"]},
            "name: Ana\nhome.city: Lyon\npets: cat\npets: dog",
        ),
        ({"image": "data:image/png;base64," + "iVB0" * 300}, "image: data:image/png;base64,(1,200 characters of data)"),
        ({"text": ""}, "(empty)"),
        ({}, "(empty)"),
        ({"text": "设备\0清单", "": False}, "设备\0清单"),
    ],
)
def test_a_value_comes_back_as_it_went_in_and_reads_as_text(entries, store, value, text):
    memory = entries.put(KEY, value)
    assert entries.get(KEY).value == value
    assert (memory.text, memory.origin, memory.flags) == (text, "untrusted", ())
    assert store.verify().ok


@pytest.mark.parametrize(
    "value",
    [[1], {"a": object()}, {1: "a"}, {"a": {1}}, {"a": b"x"}, {"a": 10**5_000}, {"a": {"password": "x"}}],
    ids=range(7),
)
def test_a_value_that_cannot_be_kept_is_refused_and_the_old_one_stays(entries, value):
    entries.put(KEY, {"text": "tea"})
    with pytest.raises(EbbingError):
        entries.put(KEY, value)
    assert text_at(entries) == "tea"


def test_a_random_key_is_never_taken_for_a_card_number(entries, monkeypatch):
    monkeypatch.setattr("secrets.token_hex", lambda _: CARD.replace(" ", ""))
    assert entries.put(("chat", random_label()), {"text": "tea"}).flags == ()


def test_a_filter_verifies_only_what_may_match_and_follows_corrections(entries, store, path, monkeypatch):
    written = [entries.put((str(number),), {"text": "tea" if number in (3, 4) else "cake"}) for number in range(30)]
    store.agent("acme").revise(written[5].id, "tea")
    sql(path, "UPDATE revisions SET text = 'tea' WHERE memory = 10")
    verified, describe = [], reader.describe
    monkeypatch.setattr(reader, "describe", lambda at, records: verified.extend(records) or describe(at, records))
    assert [entry.path for entry in entries.listed(where=lambda value: value["text"] == "tea")] == [
        ("5",),
        ("4",),
        ("3",),
    ]
    assert len(verified) == 4


def test_keys_are_exact_and_apart_by_scope_and_framework(entries, store, agent):
    paths = [("a", "b"), ("a", "b", "c"), ("a/b",), ("A", "b"), ("ab", "b"), ("a", "")]
    for path in paths:
        entries.put(path, {"text": repr(path)})
    assert [text_at(entries, path) for path in paths] == list(map(repr, paths))
    assert [entry.path for entry in entries.listed(("a",))] == [("a", ""), ("a", "b", "c"), ("a", "b")]
    assert EntryStore(agent, "other").listed() == EntryStore(store.agent("globex"), "test").listed() == []


def test_overwriting_keeps_the_history_and_rejecting_the_new_value_brings_back_the_old(entries, store, reviewer, clock):
    first = entries.put(KEY, {"text": "tea"}, subjects=["ana"])
    clock.advance(days=1)
    second = entries.put(KEY, {"text": "coffee"})
    assert statuses(store) == [("tea", "superseded"), ("coffee", "active")]
    assert (entries.get(KEY).created, entries.get(KEY).updated) == (first.created, second.created)
    assert (second.subjects, second.flags) == (("ana",), ())
    reviewer.reject(second.id)
    assert text_at(entries) == "tea"
    with pytest.raises(AlteredWriteError, match="a person has rejected"):
        entries.put(KEY, {"text": "coffee"})
    assert text_at(entries) == "tea"


def test_deleting_takes_every_value_the_key_had(entries, store):
    for text in ("tea", "coffee"):
        entries.put(KEY, {"text": text})
    altered(entries, KEY, {"text": INJECTION})
    entries.delete([KEY, ("never", "written")])
    assert store.memories() == []
    assert store.verify().ok


@pytest.mark.parametrize("decide", ["confirm", "set_read_only"])
def test_what_a_person_vouched_for_cannot_be_deleted_or_displaced(entries, store, reviewer, decide):
    memory = entries.put(KEY, {"text": "tea"})
    entries.put(("other",), {"text": "cake"})
    getattr(reviewer, decide)(memory.id)
    with pytest.raises(EbbingError, match=memory.id):
        entries.clear()
    assert entries.put(KEY, {"text": "tea"}).id == memory.id
    if decide == "set_read_only":
        with pytest.raises(EbbingError, match="read-only"):
            entries.put(KEY, {"text": "coffee"})
    else:
        altered(entries, KEY, {"text": "cocoa"})
        entries.put(KEY, {"text": "tea"})
        assert reviewer.queue() == []
        waiting = altered(entries, KEY, {"text": "coffee"}).memory
        assert (waiting.status, text_at(entries)) == ("quarantined", "tea")
        reviewer.confirm(waiting.id)
        assert text_at(entries) == "coffee"
    assert text_at(entries, ("other",)) == "cake"


def test_a_keep_and_a_persons_importance_follow_the_key(entries, store, reviewer, clock):
    first = entries.put(KEY, {"text": "tea"})
    reviewer.keep(first.id)
    reviewer.set_importance(first.id, 0.77)
    for text in ("coffee", "cocoa", "milk", "water"):
        memory = entries.put(KEY, {"text": text}, importance=0.1)
        assert (text_at(entries), memory.status, memory.keep, memory.importance) == (text, "active", True, 0.77)
    with pytest.raises(EbbingError, match="vouched"):
        entries.delete([KEY])
    clock.advance(days=60)
    store.sweep()
    assert [memory.text for memory in store.memories()] == ["tea", "milk", "water"]
    reviewer.keep(memory.id, False)
    assert not entries.put(KEY, {"text": "juice"}).keep
    assert store.verify().ok


def test_a_persons_setting_does_not_stop_a_term_from_being_renewed(entries, store, reviewer, clock):
    reviewer.set_importance(entries.put(KEY, {"text": "tea"}, ttl_minutes=10).id, 0.7)
    clock.advance(minutes=8)
    assert entries.read(KEY, renew=True)
    clock.advance(minutes=8)
    assert store.verify().ok
    assert text_at(entries) == "tea"
    entries.put(KEY, {"text": "tea"}, ttl_minutes=10)
    clock.advance(minutes=8)
    assert text_at(entries) == "tea"


def test_one_error_after_the_commit_covers_all_that_was_altered(entries):
    def put_three():
        with entries.together():
            for text in (INJECTION, "tea", f"Card {CARD}"):
                entries.put((str(len(text)),), {"text": text})

    with pytest.raises(AlteredWriteError, match="1 more") as raised:
        put_three()
    assert [memory.status for memory in raised.value.memories] == ["quarantined", "active"]
    assert [entry.value["text"] for entry in entries.listed()] == ["Card [card]", "tea"]


def test_reads_by_key_are_logged_with_the_reason_for_a_miss(entries, engine, reviewer, clock, tmp_path):
    entries.put(KEY, {"text": "tea"})
    entries.put(("brief",), {"text": "cake"}, ttl_minutes=1)
    altered(entries, ("odd",), {"text": INJECTION})
    reviewer.reject(entries.put(("wrong",), {"text": "soup"}).id)
    clock.advance(minutes=2)
    for path in (KEY, ("users", "ana", "tast"), ("users", "Quillfeather", "taste"), ("brief",), ("odd",), ("wrong",)):
        entries.read(path, run="thread-1")
    entries.recall(("user",), "tea", None, 5)

    def logged():
        opened = OpenStore(engine)
        recalls = get_recalls(opened, recall_history(opened, None).numbers.tolist()[::-1]).values()
        return [(recall.query, recall.kind.name, len(recall.ids), recall.run) for recall in recalls]

    expected = [
        ("users/ana/taste", "KEY", 1, "thread-1"),
        ("users/ana/tast", "NO_KEY", 0, "thread-1"),
        ("users/Quillfeather/taste", "NO_FOLDER", 0, "thread-1"),
        ("brief", "EXPIRED", 0, "thread-1"),
        ("odd", "AWAITS_REVIEW", 0, "thread-1"),
        ("wrong", "REJECTED", 0, "thread-1"),
        ("user/", "NO_FOLDER", 0, ""),
    ]
    assert logged() == expected
    reviewer.erase(subject="Quillfeather")
    entries.read(("users", "Quillfeather", "taste"))
    assert logged() == [*expected[:2], *expected[3:], ("users/…/taste", "NO_FOLDER", 0, "")]
    assert files_holding(tmp_path, "uillfeather") == []


def test_a_held_entry_goes_out_of_use_and_is_not_destroyed(entries, store, reviewer):
    memory = entries.put(KEY, {"text": "tea"})
    reviewer.hold(id=memory.id, ground="legal-claims", owner="Legal", review_on=date(2027, 1, 1))
    entries.delete([KEY])
    assert (text_at(entries), statuses(store)) == (None, [("tea", "superseded")])
    assert store.verify().ok


def test_erasure_still_reaches_what_derives_from_a_deleted_entry(entries, agent, store, reviewer):
    agent.remember("Someone likes tea", derived_from=[entries.put(KEY, {"text": "tea"}).id])
    entries.delete([KEY])
    assert text_at(entries) is None
    reviewer.erase(subject="ana")
    assert store.memories() == []


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (("users", "Quillfeather", "k"), {"text": "tea"}),
        (("k",), {"text": "tea", "with": [{"friend": "Quillfeather"}]}),
        (("k",), {"Quillfeather": 3}),
        (("k",), {"arguments": '{"body": "Dear\\n\\u0051uillfeather"}'}),
    ],
)
def test_erasing_a_subject_finds_it_in_keys_and_values(entries, reviewer, tmp_path, key, value):
    entries.put(key, value)
    assert reviewer.erase(subject="Quillfeather").complete
    assert entries.get(key) is None
    assert files_holding(tmp_path, "uillfeather") == []


def test_erasing_an_entry_by_id_takes_its_earlier_values(entries, store, reviewer):
    entries.put(KEY, {"text": "The door code is 4471"})
    reviewer.erase(id=entries.put(KEY, {"text": "The door code is 4471, twice"}).id)
    assert store.memories() == []


def test_a_faded_entry_is_not_recalled_but_its_key_finds_and_revives_it(entries, clock):
    entries.put(KEY, {"text": "green tea"}, importance=0.2)
    clock.advance(days=40)
    assert entries.recall((), "tea", None, 5) == []
    assert entries.get(KEY).memory.status == "faded"
    entries.hand_over([entries.get(KEY)], reinforce=True)
    assert [entry.path for entry in entries.recall((), "tea", None, 5)] == [KEY]


def test_the_gate_masks_values_and_refuses_keys_it_would_mask(entries, store):
    error = altered(entries, KEY, {"text": "tea", "card": CARD})
    assert "masked (card)" in str(error)
    assert error.memory == entries.get(KEY).memory
    assert CARD not in entries.get(KEY).value["card"]
    with pytest.raises(EbbingError, match="key holds"):
        entries.put((CARD,), {"text": "tea"})
    assert len(store.memories()) == 1


def test_a_quarantined_value_waits_under_each_of_its_keys(entries, reviewer):
    entries.put(KEY, {"text": "tea"})
    for path in (KEY, KEY, ("other",)):
        told = str(altered(entries, path, {"text": INJECTION}))
    assert (text_at(entries), text_at(entries, ("other",))) == ("tea", None)
    assert "until a person has reviewed it" in told
    assert INJECTION not in told
    assert len(reviewer.queue()) == 2
    for item in reviewer.queue():
        reviewer.confirm(item.memory.id)
    assert text_at(entries) == text_at(entries, ("other",)) == INJECTION


def test_a_persons_correction_is_what_the_framework_reads(entries, reviewer):
    reviewer.revise(entries.put(KEY, {"text": "tea", "n": 1}).id, "coffee")
    reviewer.revise(entries.put(("profile",), {"name": "Ana", "illness": "asthma"}).id, "name: Ana")
    assert entries.get(KEY).value == {"text": "coffee", "n": 1}
    assert entries.get(("profile",)).value == {"name": "Ana"}


def test_a_renewed_term_is_the_memorys_own_expiry_everywhere(entries, store, engine, clock):
    inspector = Inspector(engine)
    memory = entries.put(KEY, {"text": "tea"}, ttl_minutes=10)
    inspector.present(None)
    for _ in range(3):
        clock.advance(minutes=8)
        assert entries.hand_over([entries.get(KEY)], reinforce=False, renew=True)
    assert store.get(memory.id).status == "active"
    assert inspector.present(None).states.has("active").all()
    clock.advance(minutes=10)
    assert (entries.get(KEY), store.get(memory.id).status) == (None, "expired")
    assert store.verify().ok


def test_renewing_does_not_undo_a_confirmation(entries, reviewer, store, clock):
    confirmed = reviewer.confirm(entries.put(KEY, {"text": "tea"}, ttl_minutes=10).id)
    clock.advance(minutes=5)
    entries.hand_over([entries.get(KEY)], reinforce=True, renew=True)
    assert store.get(confirmed.id).commitment == confirmed.commitment


def test_a_row_moved_to_another_key_is_not_served(entries, path, store):
    entries.put(("mine",), {"text": "tea"})
    sql(path, "UPDATE memories SET fingerprint = ?", entries.key(KEY))
    assert (entries.get(KEY), entries.listed()) == (None, [])
    assert not store.verify().ok


def test_trust_must_be_asked_for_and_ends_with_the_first_untrusted_read(store, entries):
    entries.put(KEY, {"text": "tea"})
    agent = store.agent("acme")
    trusting = EntryStore(agent, "other", origin="trusted")
    assert trusting.put(("a",), {"text": "cake"}).origin == "trusted"
    agent.recall("tea")
    assert trusting.put(("b",), {"text": "cake"}).origin == "untrusted"
    capped = EntryStore(store.agent("acme", max_origin="untrusted"), "other", origin="trusted")
    assert capped.put(("c",), {"text": "cake"}).origin == "untrusted"


@pytest.mark.parametrize("kind", ["note", "working"])
def test_the_regulated_policy_refuses_by_name(tmp_path, kind):
    with Store.open(tmp_path / "regulated.ebbing", policy="regulated") as store:
        with pytest.raises(EbbingError, match=f"regulated policy refuses .* no kind '{kind}'"):
            EntryStore(store.agent("acme"), "test", kind=kind).put(KEY, {"text": "tea"})
        assert store.memories() == []


def test_threads_that_change_one_key_lose_no_update(entries, store):
    entries.put(KEY, {"count": 0})

    def increase(_):
        with entries.together():
            entries.put(KEY, {"count": entries.get(KEY).value["count"] + 1})
        return entries.get(KEY) is not None

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(increase, range(30)))
    assert [entry.value for entry in entries.listed()] == [{"count": 30}]
    assert store.verify().ok
