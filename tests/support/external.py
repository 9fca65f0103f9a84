"""Reading other products' stores without importing them."""

import shutil

from ebbing.external.detection import detect
from ebbing.external.source import ExternalMemory
from ebbing.model.progress import Skipped
from support.files import SAMPLES


def copy_of(name, folder):
    """A private copy of a sample's whole folder."""
    return shutil.copytree(SAMPLES / name, folder / name)


def memories_in(path, choices=None):
    return [row for row in detect(path, choices).rows() if isinstance(row, ExternalMemory)]


def texts_in(path, choices=None):
    return [memory.text for memory in memories_in(path, choices)]


def skipped_in(path, choices=None):
    return {row.where: row.reason for row in detect(path, choices).rows() if isinstance(row, Skipped)}


def leftovers_in(path):
    """The texts found, by the kind of trace."""
    found = {}
    for leftover in leftovers(detect(path)):
        found.setdefault(leftover.kind, []).append(leftover.text)
    return found


def leftovers(source):
    return list(source.leftovers()) if source.leftovers else []
