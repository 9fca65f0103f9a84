"""The licences of whatever went into a bundle, gathered from the packages that the files came from."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

_HERE = Path(__file__).parent
_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice|authors", re.IGNORECASE)


def write_notices(sources: set[Path], folder: Path) -> None:
    """`sources` are the files that were bundled."""
    shutil.copytree(_HERE / "licences", folder, dirs_exist_ok=True)
    shutil.copy(_HERE.parent / "LICENSE", folder / "Ebbing.txt")
    shutil.copy(_HERE / "NOTICES.md", folder / "README.md")
    places = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    shutil.copy(next(file for place in places if (file := place / "LICENSE.txt").exists()), folder / "Python.txt")
    (folder / "Packages.txt").write_text("\n\n".join(_packages(sources)), encoding="utf-8")
    if libraries := list(_system_libraries(sources)):
        (folder / "System libraries.txt").write_text("\n\n".join(libraries), encoding="utf-8")


def _packages(sources: set[Path]) -> Iterator[str]:
    for package in sorted(metadata.distributions(), key=lambda package: package.name.lower()):
        files = [Path(str(file.locate())) for file in package.files or ()]
        if package.name == "ebbing" or sources.isdisjoint(files):
            continue
        yield f"{'=' * 79}\n{package.name} {package.version}"
        for field in ("License-Expression", "License", "Author", "Author-email", "Home-page", "Project-URL"):
            if values := package.metadata.get_all(field):
                yield "\n".join(f"{field}: {value}" for value in values)
        for file in files:
            if _LICENCE_FILE.search(file.name) and file.suffix not in (".py", ".pyc", ".pyi"):
                yield file.read_text(encoding="utf-8", errors="replace")


def _system_libraries(sources: set[Path]) -> Iterator[str]:
    """Debian and Ubuntu keep each package's terms in a known place."""
    patterns = [f"*/{file.name}" for file in sources if file.parts[1:2] in (("lib",), ("usr",)) and ".so" in file.name]
    if not (patterns and shutil.which("dpkg-query")):
        return
    owners = subprocess.run(["dpkg-query", "--search", *patterns], capture_output=True, text=True, check=False).stdout
    for name in sorted({line.partition(":")[0] for line in owners.splitlines()}):
        if (terms := Path("/usr/share/doc", name, "copyright")).exists():
            yield f"{'=' * 79}\n{name}\n\n{terms.read_text(encoding='utf-8', errors='replace')}"
