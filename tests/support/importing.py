import json

from ebbing.formats.foreign import ForeignMemory, Skipped, Source
from ebbing.transfer.importing import import_memories
from ebbing.transfer.locating import locate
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
            yield row if isinstance(row, ForeignMemory | Skipped) else ForeignMemory(f"row {place}", "here", row)

    return Source("made-up", "made-up store", "nowhere", rows, **more)
