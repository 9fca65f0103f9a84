"""Memory ids: random, so they say nothing about a memory, and shown as 16 hexadecimal digits."""

import os
import re

from ebbing.model.errors import UnknownMemoryError

_ID = re.compile("[0-7][0-9a-f]{15}")


def new_id() -> int:
    return id_from(int.from_bytes(os.urandom(8)))


def id_from(random_64_bits: int) -> int:
    return random_64_bits >> 1 or 1


def format_id(stored: int) -> str:
    return f"{stored:016x}"


def parse_id(shown: object) -> int:
    if not isinstance(shown, str) or not _ID.fullmatch(shown.strip().lower()):
        raise UnknownMemoryError(shown)
    return int(shown, 16)
