"""Moved to text.decoding."""

from ebbing.formats.text.decoding import with_plain_line_ends

__all__ = ["with_plain_line_ends"]
