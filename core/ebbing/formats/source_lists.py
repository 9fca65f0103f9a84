"""Moved to sources.lists."""

from ebbing.formats.sources.lists import read_sources

__all__ = ["read_sources"]
