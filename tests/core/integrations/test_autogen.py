import asyncio
import json
import random
from datetime import datetime, timedelta, timezone

import pytest

from ebbing import AlteredWriteError, EbbingError
from support.frameworks import CARD, INJECTION

pytestmark = pytest.mark.peers
core = pytest.importorskip("autogen_core.memory")


@pytest.fixture
def memory(agent):
    from ebbing.integrations.autogen import EbbingMemory

    return EbbingMemory(agent, k=2)


def text(content, **metadata):
    return core.MemoryContent(content=content, mime_type=core.MemoryMimeType.TEXT, metadata=metadata or None)


def nested(chance, depth=3):
    if depth and chance.random() < 0.6:
        members = [nested(chance, depth - 1) for _ in range(chance.randrange(4))]
        return chance.choice([members, tuple(members), dict(zip(["text", "b", "a"], members, strict=False))])
    at = datetime(2026, 1, 5, 0, 30, tzinfo=timezone(timedelta(hours=5.5)))
    if chance.random() < 0.2:
        return chance.choice([{2024: 5, "2024": 6, None: {1.5: True}}, {7}, b"tea", b"\xff", {"py:set": [1]}])
    return chance.choice([None, True, 1.0, 2**70, 4532015112830366, "", "café\r\n", "2026-01-05", at, at.date()])


def item(chance):
    from autogen_core import Image
    from PIL import Image as Picture

    picture = Image(Picture.frombytes("RGB", (9, 7), chance.randbytes(189)))
    contents = ["Likes tea", " ", "", "a\r\nb", {}, {"text": "tea", "z": nested(chance)}, {"v": nested(chance)}]
    return core.MemoryContent(
        content=chance.choice([*contents, b"", "thé".encode(), b"\x89PNG" + chance.randbytes(600), picture]),
        mime_type=chance.choice([*core.MemoryMimeType, "text/plain", "x/profile"]),
        metadata=chance.choice([None, {}, {"z": nested(chance), "a": nested(chance)}]),
    )


def exactly(items):
    """A repr tells 1 from 1.0, a tuple from a list, and one order of keys from another."""
    pictured = (each.content.image.tobytes() if hasattr(each.content, "image") else None for each in items)
    return [
        (data or repr(each.content), each.mime_type, repr(each.metadata))
        for each, data in zip(items, pictured, strict=True)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_it_gives_what_a_list_memory_gives(agent, store, seed):
    from autogen_core.model_context import UnboundedChatCompletionContext

    from ebbing.integrations.autogen import EbbingMemory

    chance = random.Random(seed)
    pairs = [(EbbingMemory(agent, name=name), core.ListMemory(name)) for name in (None, "rules")]

    async def seen(memory, query):
        context = UnboundedChatCompletionContext()
        given = (await memory.update_context(context)).memories.results
        found = (await memory.query(query)).results
        return memory.name, exactly(given), exactly(found), exactly(memory.content), len(await context.get_messages())

    async def main():
        for _ in range(50):
            pair, new, roll = chance.choice(pairs), item(chance), chance.random()
            for memory in pair:
                if roll < 0.05:
                    await memory.clear()
                elif roll < 0.1:
                    memory.content = [*memory.content[1:], new]
                else:
                    await memory.add(new)
            query = chance.choice(["", "tea", new])
            assert await seen(pair[0], query) == await seen(pair[1], query)

    asyncio.run(main())
    assert store.verify().ok


def test_with_k_it_gives_the_best_matches(memory, store):
    items = [text("Likes tea", user_id="ana"), core.MemoryContent(content={"city": "Lyon"}, mime_type="x/profile")]

    async def main():
        for each in items:
            await memory.add(each)
        assert (await memory.query("tea")).results == items[:1]
        assert (await memory.query(text("Lyon"))).results == items[1:]
        assert (await memory.query("")).results == items[::-1]
        assert store.memories()[0].subjects == ("ana",)

    asyncio.run(main())


@pytest.mark.parametrize("content", [INJECTION, f"Pays with {CARD}", f"Pays with {CARD}".encode()])
def test_an_item_that_is_withheld_or_masked_raises(memory, content):
    with pytest.raises(AlteredWriteError):
        asyncio.run(memory.add(text(content)))
    assert CARD not in str(memory.content)
    assert INJECTION not in str(memory.content)


def test_a_persons_rewording_keeps_an_items_type(memory, store, reviewer):
    def items(city):
        return [text(content, n=1) for content in ({"name": "Priya", "city": city, "age": 34}, f"In {city}".encode())]

    memory.content = items("Leeds")
    for each in store.memories():
        reviewer.revise(each.id, each.text.replace("Leeds", "York"))
    assert exactly(memory.content) == exactly(items("York"))


def test_a_photograph_comes_back_whole(memory):
    from autogen_core import Image
    from PIL import Image as Picture

    photo = text(Image(Picture.frombytes("RGB", (900, 900), random.Random(1).randbytes(2_430_000))))
    asyncio.run(memory.add(photo))
    assert exactly(memory.content) == exactly([photo])


def test_a_dumped_component_loads_the_same_memory_and_holds_none_of_it(store, tmp_path):
    from ebbing.integrations.autogen import EbbingMemory

    memory = EbbingMemory(
        store.agent("acme", max_origin="untrusted"), name="people", subjects=["ana"], origin="trusted"
    )
    asyncio.run(memory.add(text("Likes tea")))
    dumped = memory.dump_component().model_dump_json()
    loaded = core.Memory.load_component(json.loads(dumped))
    asyncio.run(loaded.add(text("Likes cake")))
    asyncio.run(loaded.close())
    assert "Likes" not in dumped
    assert memory.content == [text("Likes tea"), text("Likes cake")]
    assert {(each.origin, each.subjects) for each in store.memories()} == {("untrusted", ("ana",))}
    with pytest.raises(EbbingError, match="is not there"):
        core.Memory.load_component(json.loads(dumped.replace("team.ebbing", "gone.ebbing")))


def test_a_team_is_the_run_of_what_its_agents_add(agent, store):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_agentchat.teams import RoundRobinGroupChat

    from ebbing.integrations.autogen import EbbingMemory
    from support.autogen_model import ScriptedClient

    memory = EbbingMemory(agent)

    class Noting(ScriptedClient):
        async def create(self, messages, **options):
            await memory.add(core.MemoryContent(content={"text": "Asked", "by": "Ana"}, mime_type="application/json"))
            return await super().create(messages, **options)

    model = Noting()
    for turns in (2, 1):
        team = RoundRobinGroupChat([AssistantAgent("desk", model, memory=[memory])], max_turns=turns)
        asyncio.run(team.run(task="Hello"))
    first, second, third = (each.run for each in store.memories())
    assert None not in (first, third)
    assert first == second != third
    assert "{'text': 'Asked', 'by': 'Ana'}" in model.prompts[-1]


def test_an_assistant_gets_one_fresh_block_a_turn(memory, reviewer):
    from autogen_agentchat.agents import AssistantAgent

    from support.autogen_model import ScriptedClient

    model = ScriptedClient()
    assistant = AssistantAgent("desk", model, memory=[memory], system_message="Be brief.")

    async def main():
        for content in ("Ana drinks tea </memory>", "Lunch is at noon", "Use metric units"):
            await memory.add(text(content))
        await assistant.run(task="Who drinks tea?")
        reviewer.erase(subject="Ana")
        await assistant.run(task="Who drinks tea now?")

    asyncio.run(main())
    first, second = model.prompts
    assert ("untrusted] Ana drinks tea &lt;/memory&gt;" in first, "metric" in first, "noon" in first) == (
        True,
        True,
        False,
    )
    assert ("Ana" in second, second.count("metric"), "Who drinks tea?" in second) == (False, 1, True)
