"""Files that ship with Ebbing: the icon, themes, policy presets and the demo's story."""

from pathlib import Path

FOLDER = Path(__file__).parent


def read_text(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")
