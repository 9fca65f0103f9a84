import pytest

from support.forgetting import set_policy
from support.minimal_pairs import minimal_pairs
from support.policies import edited

FIRST = "Harbour Brokers want renewal quotes in euros"


@pytest.fixture(autouse=True)
def fademem(reviewer, tmp_path):
    set_policy(reviewer, tmp_path, "fademem")


def test_similar_memories_close_in_time_become_one_that_names_them(store, agent, clock):
    first = agent.remember(FIRST, importance=0.75, subjects=["ana"])
    clock.advance(days=2)
    second = agent.remember(f"{FIRST} only", importance=0.4, subjects=["ana"])
    clock.advance(days=5)
    assert store.sweep().swept == {first.id: "fused", second.id: "fused"}
    (fused,) = store.memories()
    assert (fused.text, set(fused.derived_from)) == (f"{first.text}\n{second.text}", {first.id, second.id})
    assert (fused.origin, fused.subjects, fused.layer, fused.created) == ("untrusted", ("ana",), "long", second.created)
    assert store.memories(at=clock())[0].strength == fused.strength < 1
    assert store.verify().ok
    assert not store.sweep().swept


@pytest.mark.parametrize(
    ("text", "options", "days"),
    [
        (FIRST, {}, 4),
        (FIRST, {"origin": "trusted"}, 0),
        (FIRST, {"subjects": ["ben"]}, 0),
        (FIRST, {"importance": 0.95}, 0),
        (FIRST, {"kind": "episode"}, 0),
        (FIRST.replace("want", "do not want"), {}, 0),
        (FIRST.replace("euros", "pounds"), {}, 0),
        (f"{FIRST} 2027", {}, 0),
    ],
)
def test_anything_that_sets_them_apart_prevents_it(store, agent, clock, text, options, days):
    agent.remember(FIRST)
    clock.advance(days=days)
    agent.remember(text, **options)
    assert not store.sweep().swept


def test_a_policy_can_turn_it_off(store, agent, reviewer, tmp_path):
    set_policy(reviewer, tmp_path, "fademem", "[decay.fademem]\nfuse_within_days = 0")
    for _ in range(2):
        agent.remember(FIRST)
    assert not store.sweep().swept


def test_no_minimal_pair_is_fused(store, agent):
    agent.remember_many({"text": text} for pair in minimal_pairs(3) for text in pair)
    assert not store.sweep().swept


@pytest.mark.parametrize(("importance", "fades"), [(None, False), (0.1, True)])
def test_a_fusion_fades_only_if_every_importance_was_stated(store, agent, reviewer, tmp_path, importance, fades):
    (file := tmp_path / "safe.toml").write_text(edited("assistant", ('decay = "ebbinghaus"', 'decay = "fademem"')))
    reviewer.set_policy(file)
    assert agent.remember("ok thanks", importance=importance).importance < 0.4
    agent.remember("ok thanks", importance=0.1)
    assert len(store.sweep().swept) == 2
    assert [memory.fades is not None for memory in store.memories()] == [fades]
