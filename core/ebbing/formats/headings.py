"""Moved to fields.headings."""

from ebbing.formats.fields.headings import bare

__all__ = ["bare"]
