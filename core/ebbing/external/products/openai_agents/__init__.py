"""The OpenAI Agents SDK's sessions."""
