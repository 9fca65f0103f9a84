"""Moved to fields.namespaces."""

from ebbing.formats.fields.namespaces import owners_of

__all__ = ["owners_of"]
