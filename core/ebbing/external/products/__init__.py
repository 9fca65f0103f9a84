"""One module a product. To add a format, write one with `recognise(candidate) -> Source | None` and list it here."""

from ebbing.external.products import (
    agent_json,
    agentcore,
    crewai_lance,
    decay_json,
    dynamodb,
    letta,
    mcp_memory_service,
    yourmemory,
)
from ebbing.external.products.chroma import reader
from ebbing.external.products.claude_memory import reader as claude_memory_reader
from ebbing.external.products.langgraph import reader as langgraph_reader
from ebbing.external.products.mcp_memory import reader as mcp_memory_reader
from ebbing.external.products.mem0 import export
from ebbing.external.products.mem0 import reader as mem0_reader
from ebbing.external.products.openai_agents import reader as openai_agents_reader

# The first to answer wins.
FORMATS = (
    langgraph_reader,
    mem0_reader,
    reader,
    openai_agents_reader,
    mcp_memory_service,
    yourmemory,
    crewai_lance,
    mcp_memory_reader,
    letta,
    export,
    agentcore,
    dynamodb,
    decay_json,
    agent_json,
    claude_memory_reader,
)
