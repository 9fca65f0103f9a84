"""Builds the main project with its Qt dependencies moved to the extra `window`."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

_ROOT = Path(__file__).resolve().parents[2]
_MAIN = tomllib.loads((_ROOT / "pyproject.toml").read_text(encoding="utf-8"))
_QT = ("pyside6", "pyqtgraph")


class MetadataHook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        project = _MAIN["project"]
        metadata.update({field: project[field] for field in metadata["dynamic"]})
        qt = [requirement for requirement in project["dependencies"] if requirement.lower().startswith(_QT)]
        metadata["dependencies"] = [requirement for requirement in project["dependencies"] if requirement not in qt]
        metadata["optional-dependencies"] = {**project["optional-dependencies"], "window": qt}


class BuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for package in _MAIN["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
            build_data["force_include"][str(_ROOT / package)] = Path(package).name
        build_data["extra_metadata"][str(_ROOT / "LICENSE")] = "LICENSE"
