import json

from ebbing.formats.importing import detect, import_memories
from support.files import SAMPLES


def imported(engine, file, scope="acme"):
    return import_memories(engine, file, detect(file), scope)


def expected(name):
    """What the program that wrote the sample reads back from it."""
    return json.loads((SAMPLES / name / "expected.json").read_bytes())
