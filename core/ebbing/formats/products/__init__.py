"""One module a product. To add a format, write one with `recognise(candidate) -> Source | None` and list it here."""

from ebbing.formats.products import (
    agent_json,
    agentcore,
    chroma,
    claude_memory,
    crewai_lance,
    decay_json,
    dynamodb,
    langgraph,
    letta,
    mcp_memory,
    mcp_memory_service,
    mem0,
    mem0_export,
    openai_agents,
    yourmemory,
)

# The first to answer wins.
FORMATS = (
    langgraph,
    mem0,
    chroma,
    openai_agents,
    mcp_memory_service,
    yourmemory,
    crewai_lance,
    mcp_memory,
    letta,
    mem0_export,
    agentcore,
    dynamodb,
    decay_json,
    agent_json,
    claude_memory,
)
