import json

from ebbing.transfer.importing import import_memories
from ebbing.transfer.locating import locate
from support.files import SAMPLES


def imported(engine, file, scope="acme"):
    return import_memories(engine, locate(file), scope)


def expected(name):
    """What the program that wrote the sample reads back from it."""
    return json.loads((SAMPLES / name / "expected.json").read_bytes())
