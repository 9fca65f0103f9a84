"""What to paste into an agent's program or an MCP client to use one store."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ebbing.service.keys import KEYS_FILE, PASSPHRASE_FILE

# An MCP client starts its servers with a bare environment, and these say where the keys are.
_KEY_VARIABLES = (
    "EBBING_HOME",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    KEYS_FILE,
    PASSPHRASE_FILE,
)


class Integration(NamedTuple):
    extra: str
    imports: str
    use: str  # Python that follows the line that makes `agent`
    next_step: str


_GUARDED = """

@agent.guard("send_payment", wait=600)
def pay(to, amount):
    print(f"Paid {amount} to {to}")


pay("Kestrel Roofing", 120)  # waits until you answer it in Review"""

MCP = "MCP client"
INTEGRATIONS = {
    MCP: Integration("mcp", "", "", "Add this to the client's MCP configuration. Whatever it writes is untrusted."),
    "Python": Integration(
        "", "", 'agent.remember("Invoices go out on Fridays")\nprint(agent.context("When do invoices go out?"))', ""
    ),
    "LangGraph": Integration(
        "langgraph", "langgraph import EbbingStore", "store = EbbingStore(agent)", "builder.compile(store=store)"
    ),
    "OpenAI Agents": Integration(
        "openai-agents",
        "openai_agents import EbbingSession",
        'session = EbbingSession(agent, "chat-1")',
        "await Runner.run(assistant, text, session=session)",
    ),
    "Claude's memory tool": Integration(
        "claude",
        "claude import EbbingMemoryTool",
        "memory = EbbingMemoryTool(agent)",
        "client.beta.messages.tool_runner(tools=[memory], ...)",
    ),
    "AutoGen": Integration(
        "autogen", "autogen import EbbingMemory", "memory = EbbingMemory(agent)", "AssistantAgent(..., memory=[memory])"
    ),
    "CrewAI": Integration(
        "crewai",
        "crewai import EbbingStorage",
        "storage = EbbingStorage(agent)",
        "Crew(..., memory=Memory(storage=storage))",
    ),
    "mem0": Integration("", "mem0 import Memory", "memory = Memory(agent)", 'memory.add("Likes tea", user_id="u1")'),
    "A guarded action": Integration("", "", _GUARDED, ""),
}


def snippet(title: str, store: Path, scope: str) -> str:
    if title == MCP:
        return _mcp_configuration(store, scope)
    integration = INTEGRATIONS[title]
    lines = [
        "from ebbing import Store",
        *([f"from ebbing.integrations.{integration.imports}"] if integration.imports else []),
        "",
        f"agent = Store.open({_literal(str(store))}).agent({_literal(scope)})",
        integration.use,
        *([f"# Then: {integration.next_step}"] if integration.next_step else []),
    ]
    return "\n".join(lines) + "\n"


def advice(title: str) -> str:
    integration = INTEGRATIONS[title]
    if title == MCP:
        return integration.next_step
    package = f"ebbing[{integration.extra}]" if integration.extra else "ebbing"
    install = f"Install {package} where the agent runs, and paste this in."
    home = os.environ.get("EBBING_HOME")
    return f"{install} Run it under this account{f', with EBBING_HOME={home}' if home else ''}, so it finds the keys."


def obstacle(title: str) -> str:
    """Why this integration would not work yet, if it would not."""
    if title == MCP and find_spec("mcp") is None:
        return "This copy of Ebbing cannot serve MCP yet. Install ebbing[mcp] beside it first."
    return ""


def _literal(text: str) -> str:
    quoted = repr(text)
    return quoted if '"' in quoted else f'"{quoted[1:-1]}"'


def _mcp_configuration(store: Path, scope: str) -> str:
    start = [] if getattr(sys, "frozen", False) else ["-m", "ebbing_app"]
    server: dict[str, object] = {"command": sys.executable, "args": [*start, "mcp", str(store), "--scope", scope]}
    if environment := {name: os.environ[name] for name in _KEY_VARIABLES if os.environ.get(name)}:
        server["env"] = environment
    settings = ",\n".join(f'      "{name}": {json.dumps(value)}' for name, value in server.items())
    return f'{{\n  "mcpServers": {{\n    "ebbing": {{\n{settings}\n    }}\n  }}\n}}\n'
