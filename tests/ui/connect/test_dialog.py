import asyncio
import json
import os
import sys
from datetime import UTC, datetime

import pytest
from PySide6.QtWidgets import QApplication

from ebbing import ApprovalPendingError
from ebbing_ui.connect.snippets import MCP, snippet
from support.frameworks import switch_off_telemetry
from support.processes import python, running

AWKWARD = 'o\'neil "and" \\ sons'


@pytest.mark.slow
def test_the_dialog_gives_code_that_writes_to_the_open_store_and_overview_shows_it(look, store):
    user = look("Overview")
    card = user.view.activity
    user.click(user.view.empty_state.button)
    dialog = user.dialog
    user.type(dialog.scope.lineEdit(), " ")
    assert not dialog.yes.isEnabled()
    user.type(dialog.scope.lineEdit(), AWKWARD)
    dialog.integration.setCurrentText("Python")
    user.click(dialog.yes)
    user.click(dialog.no)
    assert "Fridays" in python("-c", QApplication.clipboard().text()).stdout
    assert [memory.scope for memory in store.memories()] == [AWKWARD]
    user.until(lambda: len(card.table.rows.keys) == 2)


@pytest.mark.slow
def test_live_activity_follows_agents_the_scope_and_erasures(look, agent, store, reviewer, clock):
    store.agent("globex", "sales").remember("Ben likes cake")
    user = look("Overview")
    card = user.view.activity
    reviewer.confirm(agent.remember("Quillfeather likes tea").id)
    agent.recall("tea")
    with pytest.raises(ApprovalPendingError):
        agent.guard("delete")(lambda: None)()
    user.until(lambda: "2 agents, 2 writes, 1 " in card.summary.text())
    user.page.workspace.set_filter(scope="acme")
    user.until(lambda: len(card.table.rows.keys) == 3)
    assert [card.table.rows.fetched(row).about for row in range(3)] == ["delete()", *["Quillfeather likes tea"] * 2]
    clock.advance(minutes=5)
    reviewer.erase(subject="Quillfeather")
    user.until(lambda: card.summary.text().startswith("Quiet"))
    assert "Quillfeather" not in user.all_text()


@pytest.mark.slow
def test_the_guarded_snippet_waits_until_its_action_is_approved_in_review(look, store, path, clock):
    clock.now = datetime.now(UTC)
    store.agent("acme").remember("Ana likes tea")
    with running(snippet("A guarded action", path, "acme")) as program:
        user = look("Overview")
        rows = user.view.activity.table.rows
        user.until(lambda: len(rows.keys) == 2 and rows.fetched(0))
        user.view.activity.table.opened.emit(0)
        user.until(lambda: user.view.title == "Review" and user.view.actions_list.open)
        user.click_row(user.view.actions_list.table, "Kestrel")
        user.press("c")
        assert program.stdout.readline() == "Paid 120 to Kestrel Roofing\n"


def test_the_dialog_says_when_the_mcp_extra_is_missing(look, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    user = look("Overview")
    user.click(user.view.empty_state.button)
    assert "ebbing[mcp]" in user.dialog.warning.text()
    user.dialog.integration.setCurrentText("Python")
    assert not user.dialog.warning.isVisible()
    user.click(user.dialog.no)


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
@pytest.mark.slow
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
