"""Moved to own_store."""

from ebbing.formats.own_store import is_ebbing_store

__all__ = ["is_ebbing_store"]
