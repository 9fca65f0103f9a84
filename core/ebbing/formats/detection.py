"""Telling what a file or a folder is, by its content."""

from functools import partial
from pathlib import Path

from ebbing.formats.foreign import Source
from ebbing.formats.langgraph import LANGGRAPH
from ebbing.formats.mcp_memory import MCP_MEMORY
from ebbing.formats.table_guess import TableChoices
from ebbing.model.errors import StoreFileError
from ebbing.storage import header


def detect(path: Path, choices: TableChoices | None = None) -> Source:
    """With `choices`, the file is read as a plain table, whatever else it is."""
    start = header.first_bytes(path)
    if header.is_ebbing(start):
        raise StoreFileError(f"{path} is an Ebbing store already. Open it instead of importing it.")
    for candidate, role in ((LANGGRAPH, "database"), (MCP_MEMORY, "file")):
        if candidate.recognises(path, start):
            return Source(candidate.name, candidate.title, str(path), partial(candidate.read, path), paths={role: path})
    raise StoreFileError(f"{path} is not a store that Ebbing can read.")
