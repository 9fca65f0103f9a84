import json

from ebbing.external.detection import locate
from ebbing.external.source import ExternalMemory, ExternalSource
from ebbing.model.progress import Skipped
from ebbing.transfer.importer import import_memories
from support.files import SAMPLES


def imported(engine, file, scope="acme"):
    return import_memories(engine, locate(file), scope)


def expected(name):
    """What the program that wrote the sample reads back from it."""
    return json.loads((SAMPLES / name / "expected.json").read_bytes())


def made_up(*given, **more):
    """A source of these rows. A text alone stands for a row with nothing else."""

    def rows():
        for place, row in enumerate(given, 1):
            yield row if isinstance(row, ExternalMemory | Skipped) else ExternalMemory(f"row {place}", "here", row)

    return ExternalSource("made-up", "made-up store", "nowhere", rows, **more)
