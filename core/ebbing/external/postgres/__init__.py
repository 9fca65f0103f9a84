"""Connecting to a PostgreSQL server, and reading its tables."""
