"""Moved to formats/scratch.py."""

from ebbing.formats.scratch import remove_abandoned

__all__ = ["remove_abandoned"]
