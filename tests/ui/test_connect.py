import asyncio
import json
import os

import pytest
from PySide6.QtWidgets import QApplication

from ebbing import ApprovalPendingError
from ebbing_ui.connect.snippets import MCP, snippet
from support.frameworks import switch_off_telemetry
from support.processes import python

AWKWARD = 'o\'neil "and" \\ sons'


def test_the_dialog_gives_code_that_writes_to_the_open_store_and_overview_shows_it(look, store):
    user = look("Overview")
    card = user.view.activity
    user.click(user.view.empty_state.button)
    dialog = user.dialog
    user.type(dialog.scope.lineEdit(), " ")
    assert not dialog.yes.isEnabled()
    user.type(dialog.scope.lineEdit(), AWKWARD)
    dialog.way.setCurrentText("Python")
    user.click(dialog.yes)
    user.click(dialog.no)
    assert "Fridays" in python("-c", QApplication.clipboard().text()).stdout
    assert [memory.scope for memory in store.memories()] == [AWKWARD]
    user.until(lambda: len(card.table.rows.keys) == 2)


def test_live_activity_follows_agents_the_scope_and_erasures(look, agent, store, reviewer, clock):
    store.agent("globex", "sales").remember("Ben likes cake")
    user = look("Overview")
    card = user.view.activity
    reviewer.confirm(agent.remember("Quillfeather likes tea").id)
    agent.recall("tea")
    with pytest.raises(ApprovalPendingError):
        agent.guard("delete")(lambda: None)()
    user.until(lambda: card.summary.text() == "● Last 5 minutes: 2 agents, 2 writes, 1 memory recalled")
    user.desk.workspace.look_through(scope="acme")
    user.until(lambda: len(card.table.rows.keys) == 3)
    assert [card.table.rows.fetched(row).about for row in range(3)] == ["delete()", *["Quillfeather likes tea"] * 2]
    clock.advance(minutes=5)
    reviewer.erase(subject="Quillfeather")
    user.until(lambda: card.summary.text().startswith("Quiet"))
    assert "Quillfeather" not in user.all_text()


@pytest.mark.parametrize(
    "title",
    [
        "mem0",
        *(
            pytest.param(t, marks=pytest.mark.peers)
            for t in ("LangGraph", "OpenAI Agents", "Claude's memory tool", "AutoGen")
        ),
        pytest.param("CrewAI", marks=pytest.mark.crewai),
    ],
)
def test_each_snippet_runs(title, path, tmp_path):
    switch_off_telemetry()
    result = python("-c", snippet(title, path, "acme"), XDG_DATA_HOME=str(tmp_path))
    assert (result.returncode, path.exists()) == (0, True), result.stderr


@pytest.mark.peers
def test_the_mcp_configuration_reaches_the_stores_keys_from_a_bare_environment(store, path):
    from mcp import Client, StdioServerParameters

    settings = json.loads(snippet(MCP, path, AWKWARD))["mcpServers"]["ebbing"]
    settings["env"] |= {
        name: os.environ[name] for name in ("PYTHONPATH", "PYTHON_KEYRING_BACKEND") if name in os.environ
    }

    async def main():
        async with Client(StdioServerParameters(**settings)) as client:
            await client.call_tool("store_memory", {"text": "Likes tea"})

    asyncio.run(main())
    assert [(memory.scope, memory.integrity) for memory in store.memories()] == [(AWKWARD, "verified")]
