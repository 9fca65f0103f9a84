"""Files that ship with Ebbing: the icon, themes, policy presets and the demo's story."""

from importlib.resources import files


def read_text(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
