"""Moved to text.delimited."""

from ebbing.formats.text.delimited import Row, read_table

__all__ = ["Row", "read_table"]
