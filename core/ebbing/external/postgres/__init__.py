"""LangGraph and mem0 on a PostgreSQL server."""
