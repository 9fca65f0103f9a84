"""Moved to fields.spellings."""

from ebbing.formats.fields.spellings import OrderUnknownError, cleaned, day_comes_first, spelled_time

__all__ = ["OrderUnknownError", "cleaned", "day_comes_first", "spelled_time"]
