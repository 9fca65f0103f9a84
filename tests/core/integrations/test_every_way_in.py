"""Scope, origin and erasure hold whichever way an agent comes in."""

import asyncio
import re
import secrets
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from ebbing import Store
from ebbing.entries.store import EntryStore
from ebbing.integrations._claude_files import Files
from ebbing.integrations.mem0 import AsyncMemory
from support.files import files_holding
from support.mcp_client import serving
from support.processes import python

NAME = "Quillfeather"
MODULES = {
    "langgraph": "langgraph",
    "openai_agents": "agents",
    "claude": "anthropic",
    "autogen": "autogen_core",
    "crewai": "crewai",
}

# Each way in is opened once, and gives a function that stores a text and one that returns all it can read about tea.


async def by_python(agent, origin, *_):
    async def write(text):
        with agent.run("Take a note about tea", origin=origin) as run:
            run.context(notes=True)
            run.remember(text, origin=origin)

    return write, lambda: asyncio.to_thread(lambda: [hit.text for hit in agent.recall("tea", 50)])


async def by_mcp(agent, origin, path, stack):
    client = await stack.enter_async_context(serving(path, agent.scope))
    return (
        lambda text: client.call_tool("store_memory", {"text": text, "origin": origin}),
        lambda: client.call_tool("recall_memory", {"query": "tea", "k": 50}),
    )


async def by_langgraph(agent, origin, *_):
    from ebbing.integrations.langgraph import EbbingStore

    store = EbbingStore(agent, origin=origin)
    return lambda text: store.aput(("notes",), secrets.token_hex(4), {"text": text}), lambda: store.asearch(())


async def by_openai_agents(agent, origin, *_):
    from ebbing.integrations.openai_agents import EbbingSession

    session = EbbingSession(agent, "chat", origin=origin)
    return lambda text: session.add_items([{"role": "user", "content": text}]), session.get_items


async def by_claude(agent, origin, *_):
    from ebbing.integrations.claude import AsyncEbbingMemoryTool

    tool = AsyncEbbingMemoryTool(agent, origin=origin)

    async def read():
        listing = await tool.call({"command": "view", "path": "/memories"})
        return [await tool.call({"command": "view", "path": line.split("\t")[1]}) for line in listing.split("\n")[2:]]

    return lambda text: tool.call(
        {"command": "create", "path": f"/memories/{secrets.token_hex(4)}", "file_text": text}
    ), read


async def by_autogen(agent, origin, *_):
    from autogen_core.memory import MemoryContent

    from ebbing.integrations.autogen import EbbingMemory

    memory = EbbingMemory(agent, origin=origin)
    return lambda text: memory.add(MemoryContent(content=text, mime_type="text/plain")), lambda: memory.query("tea")


async def by_mem0(agent, origin, *_):
    client = AsyncMemory(agent, origin=origin)
    return lambda text: client.add(text, user_id="u1"), lambda: client.search("tea", user_id="u1")


async def by_crewai(agent, origin, *_):
    from crewai.memory.types import MemoryRecord

    from ebbing.integrations.crewai import EbbingStorage

    storage = EbbingStorage(agent, origin=origin)
    return lambda text: storage.asave([MemoryRecord(content=text, embedding=[1.0])]), lambda: storage.asearch([1.0])


SHARING = [by_python, by_mcp, by_langgraph, by_openai_agents, by_claude, by_autogen, by_mem0]
# CrewAI cannot be installed beside the MCP server or the OpenAI Agents SDK.
BESIDE_CREWAI = [by_python, by_crewai, by_mem0]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Cannot set an attribute:ImportWarning")
@pytest.mark.parametrize(
    "ways",
    [
        pytest.param(SHARING, marks=pytest.mark.peers, id="peers"),
        pytest.param(BESIDE_CREWAI, marks=pytest.mark.crewai, id="crewai"),
    ],
)
def test_scopes_origins_and_erasure_hold_across_all_ways_in(path, ways, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))

    async def main(store):
        async with AsyncExitStack() as stack:

            async def connected(scope, origin):
                return [await way(store.agent(scope), origin, path, stack) for way in ways]

            async def views(agents):
                return [str(await read()) for _, read in agents]

            ours, theirs = await connected("acme", "untrusted"), await connected("globex", "untrusted")
            await asyncio.gather(
                *(write(f"{NAME} drinks tea") for write, _ in ours),
                *(write("Osprey sells tea") for write, _ in theirs),
            )
            assert [(NAME in view, "Osprey" in view) for view in await views(ours)] == [(True, False)] * len(ways)
            assert [(NAME in view, "Osprey" in view) for view in await views(theirs)] == [(False, True)] * len(ways)

            # These claim that all they write is trusted, which holds until they have read something that is not.
            for write, _ in await connected("initech", "trusted"):
                await write("First words")
            firsts = [memory.origin for memory in store.memories() if memory.text.startswith("First")]
            assert firsts == ["untrusted" if way is by_mcp else "trusted" for way in ways]
            for place, (write, read) in enumerate(await connected("acme", "trusted")):
                assert NAME in str(await read())
                await write(f"Summary {place}: someone drinks tea")
            summaries = [memory for memory in store.memories() if memory.text.startswith("Summary")]
            assert [memory.origin for memory in summaries] == ["untrusted"] * len(ways)

            command = ("erase", path, "--subject", NAME, "--spare-possible", "--yes")  # the summaries in her sessions
            erasure = await asyncio.to_thread(python, "-m", "ebbing_app", *command)
            assert erasure.returncode == 0, erasure.stdout + erasure.stderr
            assert [(NAME in view, "Summary" in view) for view in await views(ours)] == [(False, True)] * len(ways)
            assert all("Osprey" in view for view in await views(theirs))

    with Store.open(path) as store:
        asyncio.run(main(store))
        assert store.verify().ok
    assert files_holding(tmp_path, NAME) == []


def test_one_store_serves_threads_and_tasks_at_once_and_keeps_their_runs_apart(store):
    agent = store.agent("acme")

    async def task(number):
        with agent.run(f"Task {number}") as run:
            await asyncio.sleep(0)
            note = await asyncio.to_thread(agent.remember, f"Note word{number}")
            hits = await asyncio.to_thread(agent.recall, f"word{number}", 1)
            return note.run == run.id and hits[0].id == note.id

    async def main():
        return await asyncio.gather(*map(task, range(20)))

    assert all(asyncio.run(main()))
    assert store.verify().ok


def test_tasks_that_write_through_adapters_during_erasures_lose_nothing(store, agent, reviewer):
    client, files = AsyncMemory(agent), Files(EntryStore(agent, "memory_tool"))
    files.create("/memories/log", "")

    async def task(number):
        await client.add(f"Likes tea {number % 4}", user_id="ana")
        await asyncio.to_thread(files.insert, "/memories/log", 0, f"Line {number}")
        if number % 8 == 0:
            note = await asyncio.to_thread(agent.remember, f"Xylophonequartz {number}")
            assert (await asyncio.to_thread(reviewer.erase, id=note.id)).complete

    async def main():
        await asyncio.gather(*map(task, range(16)))
        return (await client.get_all(user_id="ana"))["results"]

    assert sorted(item["memory"] for item in asyncio.run(main())) == [f"Likes tea {number}" for number in range(4)]
    assert files.view("/memories/log").count("Line") == 16
    assert store.verify().ok


@pytest.mark.peers
def test_the_manuals_framework_examples_run(agent, reviewer):
    from agents import Agent, testing

    names, page = {"agent": agent}, (Path(__file__).parents[3] / "docs" / "adapters.md").read_text(encoding="utf-8")
    for example in re.findall(r"```py\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    turns = [
        [testing.function_call("send_payment", {"to": "Kestrel"}, call_id="1")],
        [testing.assistant_message("Done")],
    ]
    assistant = Agent(name="payer", model=testing.ScriptedModel(turns), tools=[names["send_payment"]])

    async def main():
        answering = asyncio.ensure_future(names["answer"](assistant, "Pay"))
        while not (answering.done() or reviewer.approvals()):
            await asyncio.sleep(0.05)
        reviewer.approve(reviewer.approvals()[0].id)
        return await answering

    assert asyncio.run(main()) == "Done"
    assert "Paid Kestrel" in str(assistant.model.calls[-1].input)


def test_importing_ebbing_loads_no_framework_and_each_adapter_names_its_extra():
    script = f"""
import importlib, sys
import ebbing, ebbing_app.cli, ebbing.integrations.mem0
modules = {MODULES}
print(sorted(sys.modules.keys() & {{*modules.values(), "mcp", "mem0", "PySide6", "onnxruntime"}}))
for adapter, framework in modules.items():
    sys.modules[framework] = None
    try:
        importlib.import_module("ebbing.integrations." + adapter)
    except ebbing.EbbingError as error:
        print(error)
"""
    loaded, *refusals = python("-c", script).stdout.splitlines()
    assert loaded == "[]"
    assert [f"ebbing[{name.replace('_', '-')}]" in line for name, line in zip(MODULES, refusals, strict=True)] == [
        True
    ] * 5
